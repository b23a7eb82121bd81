"""What the data fix before any fit: the epoch, the instruments' zeros, and the scales of the default priors."""

import math
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import InputError
from explorer.families.planets import model
from explorer.families.planets.periodogram import periodogram
from explorer.families.planets.reading import Velocities
from explorer.numerics.jit import Floats

TRENDS = ("none", "linear", "quadratic")
#: In days. The second is for the rare star that varies faster than the first allows.
USUAL_SHORTEST_PERIOD, ULTRA_SHORT_PERIOD = 0.5, 0.15
MOST_CELLS = 2**20
#: For a signal that outlasts the usual longest period: how much higher that limit is, and those on velocities. The
#: data show only a short arc of such an orbit, so its amplitude can be far above their range.
LONGER, FASTER = 15, 50
#: Of the look for such signals: the most velocities, the most sinusoids, and the log odds that each must have.
MOST_LOOKED_AT, MOST_SINUSOIDS, WORTH_A_LOOK = 1000, 6, 3.0


class Scales(NamedTuple):
    """The priors' limits as they stand, given or not. Times are in days and velocities in m/s."""

    epoch: float
    span: float
    zeros: Floats
    #: A change of frequency that turns the phase of a typical time by half a radian.
    cell: float
    shortest_period: float
    longest_period: float
    most_amplitude: float
    amplitude_knee: float
    most_jitter: float
    jitter_knee: float
    offset_range: float

    @property
    def cells(self) -> int:
        return math.ceil((1 / self.shortest_period - 1 / self.longest_period) / self.cell)


def scales_of(problem: Any, seen: Velocities) -> Scales:
    each = [seen.velocity[seen.instrument == index] for index in range(len(seen.instruments))]
    span, error = float(np.ptp(seen.time)), float(np.median(seen.error))
    width = max(*(float(np.ptp(own)) for own in each), 5 * error)
    longest = problem.longest_period or 2 * max(span, problem.shortest_period or 0)
    scales = Scales(
        epoch=float(seen.time.mean()),
        span=span,
        zeros=np.array([own.mean() for own in each]),
        cell=1 / (4 * math.pi * float(seen.time.std())),
        shortest_period=problem.shortest_period or min(USUAL_SHORTEST_PERIOD, longest / 20),
        longest_period=longest,
        most_amplitude=problem.most_amplitude or 2 * width,
        amplitude_knee=problem.amplitude_knee or error,
        most_jitter=problem.most_jitter or width,
        jitter_knee=problem.jitter_knee or error,
        offset_range=problem.offset_range or 2 * width,
    )
    if not scales.shortest_period < scales.longest_period:
        raise InputError(f"shortest_period ({scales.shortest_period:g}) must be below longest_period ({longest:g}).")
    if scales.cells > MOST_CELLS:
        raise InputError(
            f"Over {span:,.0f} days, periods down to {scales.shortest_period:g} make {scales.cells:,} frequencies to "
            f"search, and the limit is {MOST_CELLS:,}. Raise shortest_period, or check that the times are in days."
        )
    return _widened(problem, seen, scales)


def _widened(problem: Any, seen: Velocities, scales: Scales) -> Scales:
    """Move any default limit on the period that a clear signal lies beyond."""
    searched = scales._replace(shortest_period=ULTRA_SHORT_PERIOD)
    if problem.shortest_period or scales.shortest_period <= ULTRA_SHORT_PERIOD or searched.cells > MOST_CELLS:
        searched = scales
    may_lengthen = not problem.longest_period and problem.trend == "none"
    if searched is scales and not may_lengthen:
        return scales
    found = _clear_frequencies(seen, searched)
    if np.any(found > 1 / scales.shortest_period):
        scales = searched
    if may_lengthen and np.any(found < 1 / scales.longest_period):
        return scales._replace(
            longest_period=LONGER * scales.longest_period,
            most_amplitude=problem.most_amplitude or FASTER * scales.most_amplitude,
            offset_range=problem.offset_range or FASTER * scales.offset_range,
        )
    return scales


def _clear_frequencies(seen: Velocities, scales: Scales) -> Floats:
    """Those of the clearest sinusoids, which are taken out one by one."""
    some = np.random.default_rng(0).permutation(len(seen.time))[:MOST_LOOKED_AT]
    times, variances, instrument = seen.time[some] - scales.epoch, seen.error[some] ** 2, seen.instrument[some]
    residuals = velocities = seen.velocity[some] - scales.zeros[instrument]
    frequencies = 1 / scales.longest_period + scales.cell * np.arange(scales.cells)
    log_priors, found = -np.log(frequencies * np.sum(1 / frequencies)), []
    design = instrument[:, None] == np.unique(instrument)
    for _ in range(MOST_SINUSOIDS):
        if (spare := len(times) - design.shape[1] - 3) <= 0 or not residuals.any():
            break
        weights = 1 / (variances + max(residuals.var() - variances.mean(), 0))
        gains = periodogram(times, weights, residuals, frequencies[0], scales.cell, scales.cells)[0]
        # With the size of the noise unknown, a peak is judged by the share of the misfit that it removes.
        odds = log_priors - spare / 2 * np.log(np.maximum(1 - 2 * gains / (weights @ residuals**2), 1e-12))
        if odds.max() < WORTH_A_LOOK:
            break
        first, step = frequencies[odds.argmax()] - scales.cell / 2, scales.cell / 16
        found.append(first + step * periodogram(times, weights, residuals, first, step, 17)[0].argmax())
        wave, roots = np.exp(2j * np.pi * found[-1] * times), np.sqrt(weights)
        waves = np.c_[wave, wave**2, wave * times / scales.span]  # for some eccentricity, and a shift of frequency
        design = np.c_[design, waves.real, waves.imag]
        residuals = velocities - design @ np.linalg.lstsq(design * roots[:, None], velocities * roots)[0]
    return np.array(found)


def packed(problem: Any) -> tuple[Floats, Floats]:
    """`data`, and `settings` up to its table of frequencies, as `model` describes them."""
    seen, scales = problem.seen, problem.scales
    sizes = np.bincount(seen.instrument, minlength=len(seen.instruments))
    edges = np.r_[0, np.cumsum(-(-sizes // model.LANES) * model.LANES)]
    order = np.argsort(seen.instrument, kind="stable")
    places = np.arange(len(order)) + np.repeat(edges[:-1] - (np.cumsum(sizes) - sizes), sizes)
    times, data = seen.time - scales.epoch, np.zeros((6, edges[-1]))
    line, data[model.VARIANCE] = 2 * times / scales.span, 1.0
    rows = times, seen.velocity - scales.zeros[seen.instrument], seen.error**2, np.ones(len(times)), line, line**2
    data[:, places] = np.array(rows)[:, order]

    degrees, constant = problem.degrees, -math.log(2 * math.pi) / 2
    if problem.noise == "student":
        constant = math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2) - math.log(degrees * math.pi) / 2
    settings = np.r_[np.zeros(model.EDGES), edges]
    for place, value in {
        model.INSTRUMENTS: len(sizes),
        model.FEWEST: problem.fewest_planets,
        model.MOST: problem.most_planets,
        model.TREND_TERMS: TRENDS.index(problem.trend),
        model.SOFTNESS: (problem.noise == "student") / degrees,
        model.LOG_CONSTANT: len(times) * constant,
        model.LISTENING: not problem.prior_only,
        model.LOWEST_FREQUENCY: 1 / scales.longest_period,
        model.HIGHEST_FREQUENCY: 1 / scales.shortest_period,
        model.LOG_FREQUENCY_RANGE: math.log(scales.longest_period / scales.shortest_period),
        model.AMPLITUDE_KNEE: scales.amplitude_knee,
        model.LOG_AMPLITUDE_RANGE: math.log1p((scales.most_amplitude / scales.amplitude_knee) ** 2),
        model.MOST_AMPLITUDE: scales.most_amplitude,
        model.MOST_ECCENTRICITY: problem.most_eccentricity,
        model.ECCENTRICITY_SHAPE: problem.eccentricity_shape,
        model.ECCENTRICITY_MASS: 1 - (1 - problem.most_eccentricity) ** problem.eccentricity_shape,
        model.JITTER_KNEE: scales.jitter_knee,
        model.LOG_JITTER_RANGE: math.log1p(scales.most_jitter / scales.jitter_knee),
        model.OFFSET_RANGE: scales.offset_range,
        model.CELL: scales.cell,
        model.JUMP_ODDS: 0.35,
    }.items():
        settings[place] = value
    return data, settings
