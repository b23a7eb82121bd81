"""One SciPy distribution as a compiled map from a standard normal, z → F⁻¹(Φ(z)), before its loc and scale.

The commonest families have a closed form. Any other is tabulated once from SciPy's own quantile function.
"""

import math
import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special, stats
from scipy.interpolate import CubicSpline

from explorer.errors import InputError
from explorer.numerics.gaussian import cdf
from explorer.numerics.jit import Floats, kernel_inline

NORMAL, UNIFORM, LOGNORMAL, INTEGER, STEPS, REAL, ABOVE, BELOW, BETWEEN = range(9)
#: Φ(-37) is nearly the smallest float.
FARTHEST = 37.0
KNOTS = 641
MOST_STEPS = 1_000_000
#: A spline's table starts with these. Four coefficients for each piece follow, the highest power first.
FIRST_KNOT, KNOTS_PER_UNIT, LOWER, UPPER, _HEADER = range(5)


def margin(family: Any, shapes: tuple[float, ...]) -> tuple[int, Floats, tuple[float, float]]:
    """The kind, the table and the range of z within which the map is faithful."""
    known = getattr(stats, family.name, None)
    if type(known) is type(family):  # each frozen distribution has a copy of its family, which would miss the cache
        family = known
    return _margin(family, shapes)


@lru_cache(maxsize=512)
def _margin(family: Any, shapes: tuple[float, ...]) -> tuple[int, Floats, tuple[float, float]]:
    everywhere = -math.inf, math.inf
    closed = {stats.norm: NORMAL, stats.uniform: UNIFORM, stats.lognorm: LOGNORMAL, stats.randint: INTEGER}
    if family in closed:
        return closed[family], np.array(shapes, float), everywhere
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return _steps(family, shapes) if isinstance(family, stats.rv_discrete) else _spline(family, shapes)


def _steps(family: Any, shapes: tuple[float, ...]) -> tuple[int, Floats, tuple[float, float]]:
    law = family(*shapes)
    if hasattr(family, "xk"):
        values = np.asarray(family.xk, float)
    else:
        low, high = law.support()
        centre = law.median()
        for reach in (10**2, 10**4, MOST_STEPS // 2):  # not by ppf, which can search for ever in a heavy tail
            values = np.arange(max(low, centre - reach), min(high, centre + reach) + 1.0)
            mass = law.pmf(values)
            if all(values[end] == bound or mass[end] < 1e-200 for end, bound in ((0, low), (-1, high))):
                break
    mass = law.pmf(values)
    if not mass.sum() > 1 - 1e-6:
        raise InputError(f"{family.name}{shapes} spreads over more than {MOST_STEPS:,} values. Use a continuous prior.")
    values, mass = values[mass > 0], mass[mass > 0] / mass.sum()
    below, above = mass.cumsum()[:-1], mass[::-1].cumsum()[-2::-1]
    edges = np.where(below < 0.5, special.ndtri(below), -special.ndtri(above))
    return STEPS, np.concatenate([edges, values]), (-FARTHEST, FARTHEST)


def _spline(family: Any, shapes: tuple[float, ...]) -> tuple[int, Floats, tuple[float, float]]:
    """A cubic spline from arcsinh z to the value on a scale with no bounds."""
    searched = type(family)._ppf is stats.rv_continuous._ppf  # SciPy's generic root-finding fails far out
    knots = np.linspace(-1, 1, KNOTS) * math.asinh(5.5 if searched else FARTHEST)
    z, (low, high) = np.sinh(knots), family.support(*shapes)
    tails = special.ndtr(-np.abs(z))
    values = np.concatenate([family.ppf(tails[z < 0], *shapes), family.isf(tails[z >= 0], *shapes)])
    kind = (REAL, BELOW, ABOVE, BETWEEN)[2 * math.isfinite(low) + math.isfinite(high)]
    free = np.arcsinh(values) if kind == REAL else np.zeros(KNOTS)
    free += np.log(values - low) if kind in (ABOVE, BETWEEN) else 0
    free -= np.log(high - values) if kind in (BELOW, BETWEEN) else 0
    # Far enough out, quantiles underflow or round to a bound. Keep the longest stretch that still rises.
    breaks = np.flatnonzero(~np.r_[False, np.isfinite(np.diff(free)) & (np.diff(free) > 0), False])
    longest = np.diff(breaks).argmax()
    kept = slice(breaks[longest], breaks[longest + 1])
    if kept.stop - kept.start < 8:
        raise InputError(f"SciPy gives no usable quantiles for {family.name}{shapes}. Choose a less extreme prior.")
    pieces = CubicSpline(np.arange(kept.stop - kept.start), free[kept]).c.T
    table = np.concatenate([[knots[kept.start], 1 / (knots[1] - knots[0]), low, high], pieces.ravel()])
    ends = [
        sign * math.inf if abs(values[end] - bound) <= 1e-12 * abs(bound) + 1e-200 and math.isfinite(bound) else z[end]
        for sign, end, bound in ((-1, kept.start, low), (1, kept.stop - 1, high))
    ]
    return kind, table, (ends[0], ends[1])


@kernel_inline
def piece_count(table: Floats) -> int:
    return (len(table) - _HEADER) // 4


@kernel_inline
def piece_start(table: Floats, piece: int) -> float:
    return table[_HEADER + 4 * piece + 3]


@kernel_inline
def along_piece(table: Floats, piece: int, t: float) -> tuple[float, float]:
    """The spline and its slope, t knots on from the piece's start. Beyond the table it is a straight line."""
    cubic, within = table[_HEADER + 4 * piece :], min(max(t, 0.0), 1.0)
    a, b, c = cubic[0], cubic[1], cubic[2]
    slope = (3 * a * t + 2 * b) * t + c if t == within else a + b + c
    return ((a * within + b) * within + c) * within + cubic[3] + (t - within) * (a + b + c), slope


@kernel_inline
def spline_at(table: Floats, z: float) -> tuple[float, float]:
    """The value on the scale with no bounds, and its slope for each knot."""
    arcsinh = math.copysign(math.log(abs(z) + math.sqrt(1 + z * z)), z)  # libm's takes twice as long
    place = (arcsinh - table[FIRST_KNOT]) * table[KNOTS_PER_UNIT]
    piece = int(min(place if place > 0 else 0.0, piece_count(table) - 1.0))
    return along_piece(table, piece, place - piece)


@kernel_inline
def from_normal(kind: int, table: Floats, z: float) -> float:
    if kind == NORMAL:
        return z
    if kind == UNIFORM:
        return cdf(z)
    if kind == LOGNORMAL:
        return math.exp(table[0] * z)
    if kind == INTEGER:
        return min(np.floor(table[0] + (table[1] - table[0]) * cdf(z)), table[1] - 1)
    if kind == STEPS:
        low, high = 0, len(table) // 2
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if table[middle] < z else (low, middle)
        return table[len(table) // 2 + low]
    free = min(max(spline_at(table, z)[0], -700.0), 700.0)
    if kind == REAL:
        return math.sinh(free)
    if kind == ABOVE:
        return table[LOWER] + math.exp(free)
    if kind == BELOW:
        return table[UPPER] - math.exp(-free)
    return table[LOWER] + (table[UPPER] - table[LOWER]) / (1 + math.exp(-free))
