"""From a prior's parameters back to standard normals, with the prior's log density on the way.

The density is that of the compiled map itself, tables and all, so it agrees exactly with the samplers that move z.
"""

import math
from typing import Any

import numpy as np
from scipy import special

from explorer.errors import InputError
from explorer.numerics.gaussian import HALF_LOG_2PI, cdf, quantile, uniforms
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part
from explorer.numerics.random import Stream, uniform
from explorer.numerics.vector import log_add, total
from explorer.priors import margins
from explorer.priors.laws import counts
from explorer.priors.margins import ABOVE, BELOW, BETWEEN, INTEGER, LOGNORMAL, NORMAL, REAL, STEPS, UNIFORM
from explorer.priors.named import Theta
from explorer.priors.transform import (
    CORRELATED,
    JOINT,
    KIND,
    LOC_FROM,
    ORDERED,
    PLACE,
    SCALE_FROM,
    SIMPLEX,
    SIZE,
    START,
    STOP,
    Transform,
)

ROUNDING = 1e-9


def check_invertible(prior: Any) -> None:
    for name, law in prior.laws.items():
        if law.joint == ORDERED and law.discrete:
            raise InputError(f"{name} is ordered and discrete, so ties leave it with no density that a kernel can use.")


@kernel_inline
def _log_normal(z: float) -> float:
    return -z * z / 2 - HALF_LOG_2PI


@kernel_inline
def _inside(stream: Stream) -> float:
    """A fraction that keeps clear of the ends, where rounding could give a neighbouring value."""
    return ROUNDING + (1 - 2 * ROUNDING) * uniform(stream)


@kernel_inline
def _step_score(table: Floats, value: float, stream: Stream) -> tuple[float, float]:
    edges, low, high = len(table) // 2, 0, len(table) // 2
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if table[edges + middle] < value - ROUNDING else (low, middle)
    if not abs(table[edges + low] - value) <= ROUNDING:
        return 0.0, -np.inf
    left, right = table[low - 1] if low else -np.inf, table[low] if low < edges else np.inf
    side = -1.0 if left > 0 else 1.0  # the nearer tail keeps its digits
    start, end = cdf(side * left), cdf(side * right)
    return side * quantile(start + (end - start) * _inside(stream)), math.log(abs(end - start))


@kernel_inline
def _spline_score(kind: int, table: Floats, value: float) -> tuple[float, float]:
    above, below = value - table[margins.LOWER], table[margins.UPPER] - value
    if not (above > 0 and below > 0):
        return 0.0, -np.inf
    free, stretch = (math.asinh(value), 1 / math.hypot(1.0, value)) if kind == REAL else (0.0, 0.0)
    if kind in (ABOVE, BETWEEN):
        free, stretch = free + math.log(above), stretch + 1 / above
    if kind in (BELOW, BETWEEN):
        free, stretch = free - math.log(below), stretch + 1 / below
    low, high = 0, margins.piece_count(table) - 1
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if margins.piece_start(table, middle) <= free else (low, middle - 1)
    t, per_unit = 0.5, table[margins.KNOTS_PER_UNIT]
    for _ in range(20):  # Newton's method
        reached, slope = margins.along_piece(table, low, t)
        change = (reached - free) / slope
        t -= change
        if abs(change) < 1e-9:
            break
    grown = math.exp((low + t) / per_unit + table[margins.FIRST_KNOT])
    score = (grown - 1 / grown) / 2
    return score, _log_normal(score) + math.log(stretch * (grown + 1 / grown) / (2 * slope * per_unit))


@kernel_inline
def _score(kind: int, table: Floats, value: float, stream: Stream) -> tuple[float, float]:
    """The inverse of `margins.from_normal`, and the log density or mass."""
    if kind == NORMAL:
        return value, _log_normal(value)
    if kind == UNIFORM:
        return (quantile(value), 0.0) if 0 < value < 1 else (0.0, -np.inf)
    if kind == LOGNORMAL:
        score = math.log(value) / table[0]
        return score, _log_normal(score) - math.log(table[0] * value)
    if kind == INTEGER:
        whole, count = np.rint(value), table[1] - table[0]
        if not (abs(value - whole) <= ROUNDING and table[0] <= whole < table[1]):
            return 0.0, -np.inf
        return quantile((whole - table[0] + _inside(stream)) / count), -math.log(count)
    return _step_score(table, value, stream) if kind == STEPS else _spline_score(kind, table, value)


@kernel_part
def scores_of(transform: Transform, theta: Floats, z: Floats, stream: Stream) -> float:
    """Change z to a point that maps to theta, and give the log prior there. Where that is -inf, z is undefined.

    Many z give one whole number, and one of them is drawn. Many give one point of a simplex: the sum of its gammas is
    kept as z has it, and the density is right up to a factor that depends on that sum alone.
    """
    codes, affine, tables = transform
    result, log_above, log_sum = 0.0, 0.0, 0.0
    for i in range(len(z)):
        table, joint, place, size = (
            tables[codes[i, START] : codes[i, STOP]],
            codes[i, JOINT],
            codes[i, PLACE],
            codes[i, SIZE],
        )
        loc = theta[codes[i, LOC_FROM]] if codes[i, LOC_FROM] >= 0 else affine[i, 0]
        scale = affine[i, 1] * (theta[codes[i, SCALE_FROM]] if codes[i, SCALE_FROM] >= 0 else 1.0)
        value = theta[i] - loc
        if joint == CORRELATED:
            for other in range(place):
                value -= table[other] * z[i - place + other]
            scale = table[place]
        elif joint == SIMPLEX:
            if place == 0:
                log_sum = -np.inf if abs(total(theta[i : i + size]) - 1) <= ROUNDING else np.nan
                for j in range(i, i + size if log_sum < 0 else i):
                    own = tables[codes[j, START] : codes[j, STOP]]
                    log_sum = log_add(log_sum, margins.from_normal(codes[j, KIND], own, z[j]))
            result -= math.log(value)
            value = math.log(value) + log_sum
        score, log_density = _score(codes[i, KIND], table, value / scale, stream)
        result += log_density if scale == 1 else log_density - math.log(scale)
        if joint == ORDERED:
            last = log_above if place else 0.0
            log_above = math.log(cdf(-score)) if score > 0 else math.log1p(-cdf(score))
            gap = (log_above - last) * (size - place)
            score = -quantile(math.exp(gap)) if gap < -0.7 else quantile(-math.expm1(gap))
            result += math.log(size - place)
        if not (math.isfinite(result) and math.isfinite(score)):
            return -np.inf
        z[i] = score
    return result


@kernel
def _scores_of_rows(transform: Transform, thetas: Floats, z: Floats, stream: Stream, out: Floats) -> None:
    for row in range(len(z)):
        out[row] = scores_of(transform, thetas[row], z[row], stream)


def scores_of_rows(prior: Any, thetas: Floats, z: Floats, stream: Stream) -> Floats:
    """`scores_of` for each row, and for a prior with Python functions in it too."""
    _scores_of_rows(prior.transform, np.ascontiguousarray(thetas), z, stream, out := np.empty(len(z)))
    for name, law in prior.laws.items():
        for row in np.flatnonzero(out > -np.inf) if law.in_python else ():
            place, frozen = prior.layout[name], law.frozen(Theta.of(thetas[row].copy(), prior.layout))
            value = thetas[row, place]
            below, above = frozen.cdf(value), frozen.sf(value)
            if counts(frozen):
                share = frozen.pmf(value) * _fractions(stream, np.shape(value))
                below, above = below - share, above + share
            z[row, place] = np.where(below < 0.5, special.ndtri(below), -special.ndtri(above))
            # The compiled map took the number for a standard normal.
            own = frozen.logpmf(value) if counts(frozen) else frozen.logpdf(value)
            out[row] += np.sum(own + np.square(value) / 2 + HALF_LOG_2PI)
            if not (np.isfinite(out[row]) and np.isfinite(z[row]).all()):
                out[row] = -np.inf
    return out


def _fractions(stream: Stream, shape: tuple[int, ...]) -> Floats:
    return np.clip(uniforms(stream, math.prod(shape)), ROUNDING, 1 - ROUNDING).reshape(shape)
