"""The velocities with the fit: against time, folded on each period, and what is left over."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.families.planets.findings import STEADY
from explorer.families.planets.model import AMPLITUDE, COUNT, FREQUENCY, LONGITUDE
from explorer.families.planets.periodogram import periodogram
from explorer.families.planets.simulating import true_orbits, velocities_of
from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Dots, Key, Lines, Text, joined, paths, points, words
from explorer.plots.plot import Axis, Frame, Plot, evenly, logarithmic, message, short
from explorer.plots.series import key
from explorer.plots.theme import BLUE, GREEN, INK, MUTED, ORANGE, RED, series_colours

CURVES, CURVE_POINTS, MOST_CYCLES, MOST_DOTS = 8, 600, 24, 800
MOST_FOLDED, PERIOD_BINS, CLIMBERS = 4, 400, 2
INSTRUMENT_COLOURS = INK, ORANGE, GREEN, RED, 3, 6


def best_fit(result: Any) -> tuple[Floats, Floats, Floats] | None:
    """Of the draws with the likeliest count, the best: its point, its orbits by period, and its residuals."""
    likeliest, problem, seen = result.traces["likeliest"], result.problem, result.problem.seen
    if not len(likeliest["points"]):
        return None
    best = int(result.log_likelihood[result.points[..., COUNT] == likeliest["points"][0, COUNT]].argmax())
    point = likeliest["points"][best]
    return point, likeliest["orbits"][best], _levelled(problem, point) - problem.curves(point[None], seen.time)[0]


def _levelled(problem: Any, point: Floats) -> Floats:
    """The velocities, each less its instrument's offset."""
    return problem.seen.velocity - (problem.scales.zeros + problem.offsets_of(point))[problem.seen.instrument]


def _busiest(times: Floats, length: float) -> tuple[float, float]:
    """The stretch of this length with the most nights in it."""
    if times[-1] - times[0] <= 1.25 * length:
        return times[0], times[-1]
    nights = times[np.r_[True, np.diff(times) > length / 200]]
    first = nights[np.argmax(np.searchsorted(nights, nights + length) - np.arange(len(nights)))]
    return first, first + length


class Velocities(Plot):
    title = "The star's velocity"
    caption = "Each blue curve is one draw from the posterior, with its own number of planets. Any truth is dashed."
    layers: ClassVar = {
        "climbers": Lines(width=1.1, alpha=0.6),
        "curves": Lines(width=1.3, alpha=0.4),
        "exact": Lines(width=1.2, dash=EXACT.dash, alpha=0.8),
        "errors": Lines(width=1.2, alpha=0.7),
        "data": Dots(size=6, alpha=0.95),
        "key": Key(),
    }
    ghost = "curves"

    def frame(self, result: Any) -> Frame:
        if not (fit := best_fit(result)):
            return message("time (days)", "velocity (m/s)", "No draws yet")
        problem, seen, (point, orbits, _) = result.problem, result.problem.seen, fit
        period = 1 / orbits[orbits[:, AMPLITUDE].argmax(), FREQUENCY] if len(orbits) else math.inf
        first, last = _busiest(seen.time, max(MOST_CYCLES * period, 0.0 if problem.data is not None else 300.0))
        origin = 1000 * math.floor(first / 1000) if abs(first) > 10_000 else 0
        grid, every = np.linspace(first, last, CURVE_POINTS), result.points.reshape(-1, result.points.shape[-1])

        def curves_of(draws: Floats) -> Floats:
            shifts = (problem.offsets_of(draws) - problem.offsets_of(point)).mean(axis=1)
            return problem.curves(draws, grid) + shifts[:, None]

        curves = curves_of(every[evenly(len(every), CURVES)])
        rows = np.flatnonzero((seen.time >= first) & (seen.time <= last))
        rows = rows[evenly(len(rows), MOST_DOTS)]
        times, values, errors = seen.time[rows] - origin, _levelled(problem, point)[rows], seen.error[rows]
        marks = {
            "curves": paths([grid - origin] * len(curves), curves, BLUE),
            "errors": paths(
                [np.repeat(times, 3)], [np.c_[values - errors, values + errors, values * np.nan].ravel()], MUTED
            ),
            "data": points(times, values, np.resize(INSTRUMENT_COLOURS, len(seen.instruments))[seen.instrument[rows]]),
        }
        if problem.true_count is not None:
            level = problem.scales.zeros[0] + problem.offsets_of(point)[0]
            marks["exact"] = paths([grid], [velocities_of(grid, true_orbits(problem)).sum(axis=0) - level], INK)
        x = Axis(
            f"time (days{f' from {origin:,}' * bool(origin)})", first - origin, last - origin, padding=(0.02, 0.02)
        )
        low, high = np.quantile(curves, [0.002, 0.998])
        low, high = min(low, (values - errors).min()), max(high, (values + errors).max())
        names = [
            (f"● {short(name)}", colour) for name, colour in zip(seen.instruments, INSTRUMENT_COLOURS, strict=False)
        ]
        stretch = [(f"the busiest {last - first:,.0f} days of {problem.scales.span:,.0f}", MUTED)]
        entries = names * (len(names) > 1) + stretch * bool(last - first < problem.scales.span)
        if len(climbers := result.traces.get("climbers", ())[:CLIMBERS]):
            climbing = curves_of(climbers)
            climbing[(climbing < low) | (climbing > high)] = np.nan
            marks["climbers"] = paths([grid - origin] * len(climbing), climbing, ORANGE)
            entries.append(("particles, on their way up the levels", ORANGE))
        marks["key"] = key(x, high + 0.02 * (high - low), entries, 110)
        return Frame(x, Axis("velocity (m/s)", low, high, padding=(0.04, 0.1)), marks)


class FoldedOrbits(Plot):
    title = "Each orbit, folded"
    caption = "The data, less every other planet."
    layers: ClassVar = {
        "data": Dots(size=3.5, alpha=0.6),
        "curves": Lines(width=2),
        "names": Text(baseline="top", size=11),
    }

    def frame(self, result: Any) -> Frame:
        fit, summaries = best_fit(result), result.extras["orbits"]
        if not fit or not summaries:
            return message("phase", "velocity", "No planet to fold on" if fit else "No draws yet")
        _, orbits, residuals = fit
        steady = [planet for planet, each in enumerate(summaries) if each["steadiness"] >= STEADY]
        shown = sorted(
            sorted(steady or range(len(orbits)), key=lambda planet: -orbits[planet, AMPLITUDE])[:MOST_FOLDED]
        )
        some, phases = evenly(len(residuals), MOST_DOTS // 2), np.linspace(0, 1, 97)
        times, residuals = result.problem.seen.time[some] - result.problem.scales.epoch, residuals[some]
        dots, curves, names = [], [], []
        for row, planet in enumerate(reversed(shown)):
            orbit, turns = orbits[planet], orbits[planet, LONGITUDE] / (2 * math.pi) + 0.5
            curve = velocities_of((phases - turns) / orbit[FREQUENCY], orbit)
            middle, reach = (curve.max() + curve.min()) / 2, orbit[AMPLITUDE] + 2 * residuals.std()
            heights = (residuals + velocities_of(times, orbit) - middle) / reach
            dots.append(
                (
                    (times * orbit[FREQUENCY] + turns) % 1,
                    row + 0.42 + 0.4 * np.where(abs(heights) < 1.1, heights, np.nan),
                )
            )
            curves.append((phases, row + 0.42 + 0.4 * (curve - middle) / reach))
            period, amplitude = (summaries[planet][name]["q50"] for name in ("period", "amplitude"))
            names.append((0, row + 1, f"{period:.5g} d, {amplitude:.3g} m/s", series_colours(len(orbits))[planet]))
        marks = {
            "data": points([x for x, _ in dots], [y for _, y in dots], MUTED),
            "curves": joined(curves, [name[3] for name in names]),
            "names": words(*names),
        }
        return Frame(
            Axis("phase", 0, 1, padding=(0.02, 0.02)), Axis("velocity", 0, len(shown), {}, (0.01, 0.01)), marks
        )


class Periodogram(Plot):
    title = "Periodogram of the residuals"
    caption = "A peak above the dashes would be worth a planet."
    layers: ClassVar = {"found": Lines(width=2), "power": Lines(width=1), "bar": EXACT}
    ghost = "power"

    def frame(self, result: Any) -> Frame:
        if not (fit := best_fit(result)):
            return message("period (days)", "gain in log L", "No draws yet")
        problem, seen, scales, (point, orbits, residuals) = (
            result.problem,
            result.problem.seen,
            result.problem.scales,
            fit,
        )
        weights, lowest = (
            1 / (seen.error**2 + problem.jitters_of(point)[seen.instrument] ** 2),
            1 / scales.longest_period,
        )
        gains = periodogram(seen.time - scales.epoch, weights, residuals, lowest, scales.cell, scales.cells)[0]
        edges = np.geomspace(lowest, 1 / scales.shortest_period, PERIOD_BINS)[:-1]
        starts = np.unique(((edges - lowest) / scales.cell).astype(int))
        periods, peaks = -np.log10(lowest + scales.cell * starts), np.maximum.reduceat(gains, starts)
        # Noise passes it somewhere about once in a hundred data sets, since four cells make an independent frequency.
        bar, ends = math.log(100 * max(scales.cells / 4, 1)), np.log10([scales.shortest_period, scales.longest_period])
        top, found = 1.15 * max(bar, peaks.max()), -np.log10(orbits[:, FREQUENCY])
        marks = {
            "found": paths(np.c_[found, found], [[0.93 * top, top]] * len(found), series_colours(len(found))),
            "power": paths([periods], [peaks], MUTED),
            "bar": paths([ends], [[bar, bar]], INK),
        }
        return Frame(logarithmic("period (days)", *ends), Axis("gain in log L", 0, top, padding=(0, 0.02)), marks)
