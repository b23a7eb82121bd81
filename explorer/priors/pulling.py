"""The chain rule through a prior's transform: from a gradient in the parameters to one in the standard normals."""

import math

import numpy as np

from explorer.numerics.gaussian import HALF_LOG_2PI, cdf
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, local
from explorer.priors import margins
from explorer.priors.prior import Prior
from explorer.priors.transform import (
    ALONE,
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
    transform_point,
)

#: In standard normals, for a prior that is a Python function.
SPACING = 1e-5


def scoring(transform: Transform) -> Transform:
    """The first half of a transform, which puts ordered normals in order. It is empty if none are."""
    codes, ordered = transform.codes.copy(), transform.codes[:, JOINT] == ORDERED
    codes[:, KIND], codes[:, [LOC_FROM, SCALE_FROM]], codes[~ordered, JOINT] = margins.NORMAL, -1, ALONE
    rows = len(codes) * ordered.any()
    return Transform(codes[:rows], np.tile([0.0, 1.0], (rows, 1)), transform.tables)


@kernel_inline
def _density(z: float) -> float:
    return math.exp(-z * z / 2 - HALF_LOG_2PI)


@kernel_inline
def _mills_ratio(z: float) -> float:
    z = min(max(z, -margins.FARTHEST), margins.FARTHEST)
    return cdf(-z) / _density(z)


@kernel_part
def _margin(kind: int, table: Floats, z: float) -> tuple[float, float]:
    """`margins.from_normal`, and its derivative."""
    value = margins.from_normal(kind, table, z)
    if kind == margins.UNIFORM:
        return value, _density(z)
    if kind == margins.LOGNORMAL:
        return value, table[0] * value
    if kind == margins.INTEGER or kind == margins.STEPS:
        return value, 0.0
    slope = margins.spline_at(table, z)[1] * table[margins.KNOTS_PER_UNIT] / math.sqrt(1 + z * z)
    lower, upper = table[margins.LOWER], table[margins.UPPER]
    if kind == margins.REAL:
        return value, slope * math.hypot(1.0, value)
    if kind == margins.ABOVE:
        return value, slope * (value - lower)
    if kind == margins.BELOW:
        return value, slope * (upper - value)
    return value, slope * (value - lower) * (upper - value) / (upper - lower)


@kernel_part
def pull_back(transform: Transform, scores_from: Transform, z: Floats, theta: Floats, gradient: Floats) -> None:
    """Replace a gradient at `theta` by that at its `z`. It goes backwards, since numbers depend on earlier ones."""
    codes, affine, tables = transform
    scores, later = z, 0.0
    if len(scores_from.codes):
        scores = local(len(z))
        transform_point(scores_from, z, scores)
    for i in range(len(z) - 1, -1, -1):
        joint, place = codes[i, JOINT], codes[i, PLACE]
        last = place == codes[i, SIZE] - 1
        if joint == SIMPLEX and last:
            mean = 0.0
            for other in range(i - place, i + 1):
                mean += theta[other] * gradient[other]
            for other in range(i - place, i + 1):
                gradient[other] = theta[other] * (gradient[other] - mean)
        value, slope = scores[i], 1.0
        if codes[i, KIND] != margins.NORMAL:
            value, slope = _margin(codes[i, KIND], tables[codes[i, START] : codes[i, STOP]], scores[i])
        if codes[i, LOC_FROM] >= 0:
            gradient[codes[i, LOC_FROM]] += gradient[i]
        if codes[i, SCALE_FROM] >= 0:
            gradient[codes[i, SCALE_FROM]] += gradient[i] * affine[i, 1] * value
            slope *= theta[codes[i, SCALE_FROM]]
        gradient[i] *= affine[i, 1] * slope
        if joint == ORDERED:  # each normal pushes up its own number and all that follow
            later = gradient[i] * _mills_ratio(scores[i]) + (0.0 if last else later)
            gradient[i] = later / _mills_ratio(z[i]) / (codes[i, SIZE] - place)
        elif joint == CORRELATED and not place:  # by the Cholesky factor's transpose
            for column in range(codes[i, SIZE]):
                total = 0.0
                for row in range(i + column, i + codes[i, SIZE]):
                    total += tables[codes[row, START] + column] * gradient[row]
                gradient[i + column] = total


@kernel
def _pull_back_one(transform: Transform, scores_from: Transform, z: Floats, theta: Floats, gradient: Floats) -> None:
    pull_back(transform, scores_from, z, theta, gradient)


def pulled_back(prior: Prior, scores_from: Transform, z: Floats, theta: Floats, gradient: Floats) -> Floats:
    """`pull_back` for any prior. One that is a Python function is differenced, in a single batch."""
    if prior.in_python:
        steps = SPACING * np.eye(len(z))
        above, below = prior.from_normal(np.stack([z + steps, z - steps]))
        return (above - below) @ gradient / (2 * SPACING)
    _pull_back_one(prior.transform, scores_from, z, theta, pulled := np.array(gradient, float))
    return pulled
