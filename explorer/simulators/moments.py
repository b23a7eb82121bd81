"""The compiled synthetic likelihood: simulate, take the summaries' moments, and score the data against them.

Moments are kept standardised, as the data's z-scores and the summaries' correlations, so that the adjustments of the
robust forms can be updated with no new simulations.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.gram import TILE, tile
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part
from explorer.numerics.random import Stream
from explorer.numerics.triangular import cholesky, log_determinant, solve
from explorer.numerics.vector import dot, total
from explorer.simulators.source import simulate

#: A lane's data start with these, and go on as `parts` says. GUESSING puts each adjustment near its mode. With a
#: DISCOUNT (see `discounting`), weighted sums take the summaries' place, and only the first SUMS count in full.
SIZE, COUNT, WIDTH, FORM, SHRINKAGE, SPREAD, GUESSING, DISCOUNT, SUMS, OFFSET, _FIRST = range(11)
PLAIN, UNBIASED, MEAN, VARIANCE = range(4)
#: The first row of a matrix of moments holds the z-scores, and its last entry minus the log of the standard
#: deviations' product. The rest is the lower triangle of the correlations.
RIDGE = 1e-10
#: Numbers in a line of the cache. Products are half again as slow unless rows begin on one.
LINE = 8


class Parts(NamedTuple):
    summaries: Floats  # rows of places, observed values and units
    weights: Floats  # of the sums, if any
    adjustments: Floats
    latest: Floats  # the moments of the last estimate
    current: Floats  # those of the chain's state
    root: Floats
    scores: Floats
    simulated: Floats
    centred: Floats  # with spare rows, for the last tile
    source: Floats


def room(size: int, count: int, width: int) -> int:
    """The working space that follows the header, the summaries and the weights."""
    return 2 * count + 2 * (count + 1) ** 2 + count**2 + size * width + (count + TILE) * (size + LINE) + LINE


@kernel_inline
def _cut(data: Floats, rows: int, columns: int) -> tuple[Floats, Floats]:
    return data[: rows * columns].reshape(rows, columns), data[rows * columns :]


@kernel_part
def parts(data: Floats) -> Parts:
    size, count = int(data[SIZE]), int(data[COUNT])
    summaries, rest = _cut(data[_FIRST:], 3, count)
    weights, rest = _cut(rest, count * (data[DISCOUNT] > 0), int(data[WIDTH]))
    vectors, rest = _cut(rest, 2, count)
    latest, rest = _cut(rest, count + 1, count + 1)
    current, rest = _cut(rest, count + 1, count + 1)
    root, rest = _cut(rest, count, count)
    simulated, rest = _cut(rest, size, int(data[WIDTH]))
    centred, _ = _cut(rest[-np.int64(rest.ctypes.data) // 8 % LINE :], count + TILE, size + -size % LINE)
    source = rest[(count + TILE) * (size + LINE) + LINE :]
    return Parts(summaries, weights, vectors[0], latest, current, root, vectors[1], simulated, centred, source)


@kernel
def fewest_simulations(count: int, form: int, shrinkage: float) -> int:
    return 3 if shrinkage else count + (4 if form == UNBIASED else 2)


@kernel_inline
def _gather(own: Parts) -> int:
    """Fill the columns of `own.centred` with gaps from the data, and count the simulations that succeeded."""
    places, observed, units, kept = own.summaries[0], own.summaries[1], own.summaries[2], 0
    for values in own.simulated:
        if not np.isnan(values[0]):
            for j in range(len(places)):
                value = dot(own.weights[j], values) if len(own.weights) else values[np.uint64(places[j])]
                own.centred[j, np.uint64(kept)] = (value - observed[j]) * units[j]
            kept += 1
    return kept


@kernel_inline
def _correlate(centred: Floats, count: int, kept: int, factor: float, out: Floats) -> None:
    """Fill the lower triangle of `out`, from rows of unit length."""
    for first in range(0, count, TILE):
        for column in range(0, min(first + TILE, count) - 1, 2):
            for place, product in enumerate(tile(centred[first:], centred[column, :kept], centred[column + 1])):
                if column + place % 2 < first + place // 2 < count:
                    out[first + place // 2, column + place % 2] = factor * product
    for j in range(count):
        out[j, j] = 1 + RIDGE


@kernel_inline
def _take_moments(data: Floats, own: Parts) -> int:
    """Fill `own.latest`. Give the number of simulations that succeeded, or 0 if the likelihood is zero."""
    count, kept, moments, centred = len(own.scores), _gather(own), own.latest, own.centred
    if kept < fewest_simulations(count, int(data[FORM]), data[SHRINKAGE]):
        return 0
    moments[0, count] = data[OFFSET] + math.log(kept / len(own.simulated))  # failures count as rejections
    for j in range(count):
        values = centred[j, :kept]
        mean = total(values) / kept
        for row in range(kept):
            values[row] -= mean
        spread = math.sqrt(dot(values, values) / (kept - 1))
        stretch = 1 / (spread * math.sqrt(kept - 1))
        if not 1e-12 * abs(mean) < spread < np.inf:
            if not abs(mean) < 1e-9:
                return 0
            spread, stretch = 1 / math.sqrt(kept), 0.0  # all match the data: as if one had been a unit away
        for row in range(kept):
            values[row] *= stretch
        moments[0, j] = -mean / spread
        moments[0, count] -= math.log(spread / own.summaries[2, j]) * (1 - data[DISCOUNT] * (j >= data[SUMS]))
    _correlate(centred, count, kept, 1 - data[SHRINKAGE], moments[1:])
    return kept


@kernel_part
def whiten(form: int, moments: Floats, own: Parts) -> float:
    """Fill `own.root` and `own.scores`, with any adjustments made. Give the log of the normal's constant factor."""
    count = len(own.scores)
    for j in range(count):
        for other in range(j + 1):
            own.root[j, other] = moments[1 + j, other]
        own.root[j, j] += own.adjustments[j] ** 2 if form == VARIANCE else 0.0
        own.scores[j] = moments[0, j] - (own.adjustments[j] if form == MEAN else 0.0)
    cholesky(own.root)
    solve(own.root, own.scores)
    return moments[0, count] - log_determinant(own.root) - count * HALF_LOG_2PI


@kernel_inline
def _guess_adjustments(form: int, spread: float, own: Parts) -> float:
    """Near their modes if the summaries were uncorrelated. Give their log prior, but for a constant."""
    log_prior = 0.0
    for j in range(len(own.scores)):
        score = own.latest[0, j]
        shift = math.copysign(max(abs(score) - 1 / spread, 0.0), score)
        own.adjustments[j] = shift if form == MEAN else max(spread, (spread * score**2) ** (1 / 3) - 0.5)
        log_prior -= abs(own.adjustments[j]) / spread
    return log_prior


@kernel_part
def _estimate(theta: Floats, data: Floats, stream: Stream) -> float:
    own, form = parts(data), int(data[FORM])
    if not simulate(own.source, stream, theta.reshape(1, -1), own.simulated):
        return np.inf
    kept = _take_moments(data, own)
    if not kept:
        return -np.inf
    result = _guess_adjustments(form, data[SPREAD], own) if data[GUESSING] else 0.0
    result += whiten(form, own.latest, own)
    squares, count = dot(own.scores, own.scores), len(own.scores)
    for j in range(int(data[SUMS]), count * (data[DISCOUNT] > 0)):
        result += data[DISCOUNT] * (math.log(own.root[j, j]) + own.scores[j] ** 2 / 2 + HALF_LOG_2PI)
    if form != UNBIASED:
        return result - squares / 2 if squares < np.inf else -np.inf
    # Ghurye and Olkin's (1969) estimator, with its ratio of multivariate gamma functions telescoped.
    share = squares * kept / (kept - 1) ** 2
    if not share < 1:
        return -np.inf
    result += math.lgamma((kept - 1) / 2) - math.lgamma((kept - count - 1) / 2)
    return result + count / 2 * math.log(2 * kept / (kept - 1) ** 2) + (kept - count - 3) / 2 * math.log1p(-share)


def log_likelihood(theta: Floats, data: Floats, stream: Stream) -> float:
    return _estimate(theta, data, stream)
