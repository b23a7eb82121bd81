"""The information criteria as the sample grows."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.criteria import COLOURS, SHORT_NAMES, whiskers
from explorer.plots.layers import EXACT, Dots, Lines, Shapes, Text, band, joined, paths, points, words
from explorer.plots.plot import Axis, Frame, Plot, logarithmic, message
from explorer.plots.theme import BLUE, FAINT, GREEN, INK, MUTED, ORANGE
from explorer.samplers.criteria.reading import errors
from explorer.samplers.criteria.scorecard import COEFFICIENT, SCALES

ROWS = "sample size n"


def _places(result: Any) -> Floats:
    return np.log10([sample["observations"] for sample in result.extras["growth"]])


def _rows_axis(places: Floats, padding: tuple[float, float]) -> Axis:
    """Short ticks, since a million has to fit a small plot."""
    axis = logarithmic(ROWS, places[0], places[-1], padding)
    counts = [factor * 10**power for power in range(10) for factor in ((1,) if np.ptp(places) > 2 else (1, 2, 5))]
    inside = [count for count in counts if places[0] - 1e-9 <= math.log10(count) <= places[-1] + 1e-9]
    ticks = {math.log10(count): _short(count) for count in inside or [round(10 ** places[-1])]}
    return Axis(ROWS, axis.low, axis.high, ticks, padding)


def _short(count: int) -> str:
    return f"10{'⁴⁵⁶⁷⁸⁹'[len(str(count)) - 5]}" if count >= 10**4 and str(count).strip("0") == "1" else f"{count:,}"


def _spread_out(heights: Floats, gap: float) -> Floats:
    """The nearest heights, in the same order, that are at least `gap` apart."""
    from scipy.optimize import isotonic_regression

    order, steps = np.argsort(heights), gap * np.arange(len(heights))
    return (isotonic_regression(heights[order] - steps).x + steps)[np.argsort(order)]


class Errors(Plot):
    title = "Each criterion's error, as the sample grows"
    caption = "A flat line has the right penalty. Bands are Monte Carlo error. DIC and WAIC are multiplied by -1/2."
    layers: ClassVar = {
        "bands": Shapes(alpha=0.16),
        "exact": EXACT,
        "broad": Lines(width=6, alpha=0.55),
        "curves": Lines(width=2),
        "dots": Dots(size=6, alpha=1),
        "names": Text(baseline="middle", size=13),
    }
    ghost = "curves"
    exact_layers = ()  # its dashes are only a guide

    def frame(self, result: Any) -> Frame:
        places, found = _places(result), [errors(sample["scores"]) for sample in result.extras["growth"]]
        rows = {
            name: np.array(
                [(at, each[name].value, each[name].se) for at, each in zip(places, found, strict=True) if name in each]
            ).T
            for name in SCALES
            if any(name in each for each in found)
        }
        if not rows:
            return message(ROWS, "criterion - log evidence", "The errors follow the first fits")
        x, colours = _rows_axis(places, (0.03, 0.17)), [COLOURS[name] for name in rows]
        every = np.hstack(list(rows.values()))
        low, high = min(every[1].min(), -2), max(every[1].max(), 2)
        heights = _spread_out(np.array([0, *(row[1, -1] for row in rows.values())]), 0.068 * (high - low))
        beside = places[-1] + 0.02 * (np.ptp(places) or 1e-3)
        names = [(SHORT_NAMES.get(name, name), COLOURS[name]) for name in ("evidence", *rows)]
        broad = [name for name in ("sBIC", "DIC") if name in rows]  # each often lies under another
        spreads = [(at, value, 2 * np.nan_to_num(se)) for at, value, se in rows.values()]
        marks = {
            "bands": joined([band(at, value - spread, value + spread) for at, value, spread in spreads], colours),
            "exact": paths([places[[0, -1]]], [[0, 0]], INK),
            "broad": joined([rows[name][:2] for name in broad], [COLOURS[name] for name in broad]),
            "curves": joined([row[:2] for row in rows.values()], colours),
            "dots": points(every[0], every[1], np.repeat(colours, [row.shape[1] for row in rows.values()])),
            "names": words(*((beside, height, *name) for height, name in zip(heights, names, strict=True))),
        }
        return Frame(x, Axis("criterion - log evidence", min(low, heights.min()), max(high, heights.max())), marks)


class Choices(Plot):
    title = "The size that each picks"
    caption = "Orange: under the truth, or BIC's last pick. Blue: over."
    layers: ClassVar = {"cells": Shapes(alpha=0.4), "sizes": Text(align="center", baseline="middle", size=11)}

    def frame(self, result: Any) -> Frame:
        places, samples = _places(result), result.extras["growth"]
        names = [name for name in SCALES if name != "evidence"][::-1]
        truth = result.extras["true size"]
        truth = samples[-1]["chosen"].get("BIC") if truth is None else truth
        half = 0.5 * (np.ptp(places) or 1) / max(len(places) - 1, 1)
        cells, colours, sizes = [], [], []
        for at, sample in zip(places, samples, strict=True):
            for row, name in enumerate(names):
                if (size := sample["chosen"].get(name)) is not None:
                    cells.append((at + 0.94 * half * np.array([-1, -1, 1, 1]), row + 0.45 * np.array([-1, 1, 1, -1])))
                    colours.append(FAINT if truth in (None, size) else ORANGE if size < truth else BLUE)
                    sizes.append((at, row, str(size), INK))
        if not cells:
            return message(ROWS, "", "The first picks are on their way")
        x = Axis(ROWS, places[0] - half, places[-1] + half, _rows_axis(places, (0, 0)).ticks, (0, 0))
        ticks = {float(row): SHORT_NAMES.get(name, name) for row, name in enumerate(names)}
        y = Axis("", -0.5, len(names) - 0.5, ticks, (0, 0))
        return Frame(x, y, {"cells": joined(cells, colours), "sizes": words(*sizes)})


class BestTemperature(Plot):
    title = "1 / log n and the best temperature"
    caption = "On the whole sample. The curve crosses log Z at β*."
    layers: ClassVar = {
        "exact": EXACT,
        "curve": Lines(),
        "marks": Dots(size=9, alpha=1),
        "above": Text(align="right", size=11),
        "below": Text(baseline="top", size=11),
    }
    ghost = "curve"
    exact_layers = ()  # its dashes are only a guide

    def frame(self, result: Any) -> Frame:
        whole, best = result.extras["growth"][-1], result.extras["best temperature"]
        if math.isnan(best):
            return message("inverse temperature β", "mean log L - log Z", "The curve follows the fits")
        (betas, means), scores = (each[1:] for each in result.traces["heat"]), whole["scores"]
        guess, heights = 1 / math.log(whole["observations"]), means - scores["evidence"].value
        left, right = min(best, guess) / 1.8, min(max(best, guess) * 2.6, 1.0)
        shown = np.geomspace(left, right, 60)
        curve = np.interp(-1 / shown, -1 / betas, heights)
        found = [(math.log10(best), 0.0, f"β* = {best:.2g}", BLUE)]
        found.append((math.log10(guess), errors(scores)["WBIC"].value, f"1 / log n = {guess:.2g}", GREEN))
        (hot, *hot_mark), (cold, *cold_mark) = sorted(found)
        nudge, ticks = (
            0.025 * math.log10(right / left),
            [factor * 10.0**power for power in range(-6, 1) for factor in (1, 2, 5)],
        )
        inside = {math.log10(beta): f"{beta:g}" for beta in ticks if left <= beta <= right}
        low, high = curve.min(), max(curve.max(), 1)
        marks = {
            "exact": paths([np.log10([left, right])], [[0, 0]], INK),
            "curve": paths([np.log10(shown)], [curve], MUTED),
            "marks": points(*np.array([(at, height, colour) for at, height, _, colour in found]).T),
            "above": words((cold - nudge, cold_mark[0] + 0.03 * (high - low), *cold_mark[1:])),
            "below": words((hot + nudge, hot_mark[0] - 0.03 * (high - low), *hot_mark[1:])),
        }
        x = Axis("inverse temperature β", math.log10(left), math.log10(right), inside)
        return Frame(x, Axis("mean log L - log Z", low, high + 0.1 * (high - low)), marks)


class LearningCoefficient(Plot):
    title = "Imai's estimate of λ"
    caption = "BIC charges d/2 for each unit of log n. The evidence, λ."
    layers: ClassVar = {
        "exact": EXACT,
        "lines": Lines(width=1.5),
        "dots": Dots(size=7, alpha=1),
        "names": Text(baseline="middle", size=11),
    }
    ghost = "dots"
    exact_parts: ClassVar = {"names": INK}

    def frame(self, result: Any) -> Frame:
        extras, places = result.extras, _places(result)
        found = {
            at: each["scores"][COEFFICIENT]
            for at, each in zip(places, extras["growth"], strict=True)
            if COEFFICIENT in each["scores"]
        }
        if not found:
            return message(ROWS, "λ", "Imai's estimate needs draws")
        half, known, ends = extras["half dimension"], extras["coefficient"], places[[0, -1]]
        values, levels = [each.value for each in found.values()], [(half, "d/2", MUTED)]
        if known is not None:
            levels.append((known, "known" if extras["coefficients are"] == "known" else "bound", INK))
        every = [*values, *(level for level, *_ in levels)]
        low, high = max(min(every) - 0.15 * half, 0), max(every) + 0.1 * half
        heights = _spread_out(np.array([level for level, *_ in levels]), 0.14 * (high - low))
        beside = places[-1] + 0.04 * (np.ptp(places) or 1e-3)
        marks = {
            "exact": joined([(ends, [level] * 2) for level, *_ in levels[1:]], INK),
            "lines": joined(
                [(ends, [half] * 2), *whiskers(list(found), list(found.values()))], [MUTED] + [GREEN] * len(found)
            ),
            "dots": points(list(found), values, GREEN),
            "names": words(*((beside, height, *level[1:]) for height, level in zip(heights, levels, strict=True))),
        }
        return Frame(_rows_axis(places, (0.05, 0.26)), Axis("λ", low, high), marks)
