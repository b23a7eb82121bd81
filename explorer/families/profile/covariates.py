"""A cluster's covariates, with their parameters integrated out.

Every probability here is relative to the covariate's distribution among all rows. So a gap counts as 1, and so does
a covariate that the cluster does not use.
"""

import math

import numpy as np

from explorer.families.profile.model import (
    AGAINST_NO,
    EFFECTS,
    LEVEL,
    NOISE,
    POWER,
    SCALE,
    SHAPE,
    SIZE,
    SPAN,
    WORTH,
    Bench,
    Chain,
    Model,
)
from explorer.numerics.jit import Floats, kernel_inline, kernel_part
from explorer.numerics.vector import log

#: So many factors cannot take a product out of range.
SAFE_FACTORS = 16


@kernel_inline
def enter(model: Model, tally: Floats, row: int, sign: float) -> None:
    """Add a row to a tally, or with a sign of -1 take it out."""
    tally[SIZE] += sign
    for j in range(model.cells.shape[1]):
        tally[model.cells[row, j]] += sign
    for j in range(model.values.shape[1]):
        x, first = model.values[row, j], model.firsts[-1] + SPAN * j
        if x == x:
            tally[first] += sign
            tally[first + 1] += sign * x
            tally[first + 2] += sign * x * x


@kernel_inline
def _scale(tally: Floats, first: int) -> float:
    """Of the posterior on a continuous covariate's variance."""
    return SCALE + max(tally[first + 2] - tally[first + 1] ** 2 / (WORTH + tally[first]), 0.0) / 2


@kernel_part
def refresh(model: Model, bench: Bench, slot: int, concentration: float) -> None:
    refresh_inlined(model, bench, slot, concentration)


@kernel_inline  # for loops over rows, where handing over the arguments would cost a fifth as much again
def refresh_inlined(model: Model, bench: Bench, slot: int, concentration: float) -> None:
    """Bring a slot's two tables up to date. With the second, a member need not leave its cluster to be weighed."""
    tally, uses = bench.tallies[slot], bench.uses[slot]
    outside, inside = bench.tables[0, :, slot], bench.tables[1, :, slot]
    size, discrete = tally[SIZE], model.cells.shape[1]
    outside[SIZE], inside[SIZE] = size if size else concentration, size - 1 if size > 1 else concentration
    outside[POWER], inside[POWER] = -SHAPE - (size + 1) / 2, SHAPE + (size - 1) / 2
    for j in range(discrete):
        first, gap = np.uint64(model.firsts[j]), np.uint64(model.firsts[j + 1] - 1)
        total = size - tally[gap] + (gap - first)
        share, own_share = (1 / total, 1 / (total - 1)) if uses[j] else (0.0, 0.0)
        for cell in range(first, gap):
            outside[cell] = (tally[cell] + 1) * share * model.rarity[cell] + (not uses[j])
            inside[cell] = tally[cell] * own_share * model.rarity[cell] + (not uses[j])
        outside[gap] = inside[gap] = 1.0
    for j in range(model.values.shape[1]):
        first = model.firsts[-1] + SPAN * j
        outside[first] = inside[first] = uses[discrete + j]
        if not uses[discrete + j]:
            outside[first + 2] = inside[first + 2] = outside[first + 3] = inside[first + 3] = 0.0
        else:
            count, scale = int(tally[first]), _scale(tally, first)
            worth, height, logs = WORTH + count, -log(scale) / 2, model.log_normalisers
            outside[first + 1] = inside[first + 1] = tally[first + 1] / worth
            outside[first + 2], inside[first + 2] = worth / (2 * scale * (worth + 1)), worth / (2 * scale * (1 - worth))
            outside[first + 3] = height + logs[count + 1] - logs[count]
            inside[first + 3] = height + logs[count] - logs[max(count - 1, 0)]
            outside[first + 4], inside[first + 4] = -SHAPE - (count + 1) / 2, SHAPE + (count - 1) / 2


@kernel_inline
def needs_logs(model: Model) -> bool:
    return model.values.shape[1] > 0 or model.cells.shape[1] > SAFE_FACTORS or (model.feedback and not model.binary)


@kernel_inline
def _cell(model: Model, row: int, covariate: int) -> np.uint64:
    """Past the last covariate it is a gap's cell, whose factor is 1."""
    return np.uint64(model.cells[row, covariate] if covariate < model.cells.shape[1] else model.firsts[1] - 1)


@kernel_inline
def weigh(model: Model, chain: Chain, bench: Bench, side: np.int64, row: int, first: int | np.int64, last: int) -> None:
    """A row's weight for each of some slots: the first row of `bench.weights`, times any exponential of the second.

    The innermost loops are over slots, and vectorise. Covariates with no gaps share the power in their t densities,
    and so one log.
    """
    table, discrete = bench.tables[side], model.cells.shape[1]
    low, high = np.uint64(first), np.uint64(last)  # unsigned, or a check for negative indices would get in the way
    weights, logs, products = bench.weights[0], bench.weights[1], bench.weights[2]
    relevance, outcome = chain.point[EFFECTS + len(model.fixed) :], model.outcome[row]
    against, tilts = bench.against[row] * model.feedback, table[AGAINST_NO + (outcome > 0)]
    for k in range(low, high):
        weights[k] = table[SIZE, k] / (1 + against * tilts[k])
    if needs_logs(model):
        residual = outcome - bench.offsets[row]
        half_precision = (model.feedback and not model.binary) * model.known[row] / (2 * chain.point[NOISE] ** 2)
        for k in range(low, high):
            logs[k], products[k] = -half_precision * (residual - table[LEVEL, k]) ** 2, 1.0
    for j in range(0, discrete, 4):  # four at a time, since starting a loop costs more than its few turns
        a, b = table[_cell(model, row, j)], table[_cell(model, row, j + 1)]
        c, d = table[_cell(model, row, j + 2)], table[_cell(model, row, j + 3)]
        for k in range(low, high):
            weights[k] *= (a[k] * b[k]) * (c[k] * d[k])
        if j >= SAFE_FACTORS and j % SAFE_FACTORS == 0:
            for k in range(low, high):
                logs[k], weights[k] = logs[k] + log(weights[k]), 1.0
    for j in range(model.values.shape[1]):
        x, own = model.values[row, j], table[model.firsts[-1] + SPAN * j :]
        if relevance[discrete + j] and x == x and model.has_gaps[j]:
            for k in range(low, high):
                logs[k] += own[3, k] + own[0, k] * x * x / 2 + own[4, k] * log(1 + own[2, k] * (x - own[1, k]) ** 2)
        elif relevance[discrete + j] and x == x:
            for k in range(low, high):
                logs[k] += own[3, k] + own[0, k] * x * x / 2
                products[k] *= 1 + own[2, k] * (x - own[1, k]) ** 2
        if (j + 1) % SAFE_FACTORS == 0 or j + 1 == model.values.shape[1]:
            for k in range(low, high):
                logs[k], products[k] = logs[k] + table[POWER, k] * log(products[k]), 1.0


@kernel_part
def log_gain(model: Model, tally: Floats, covariate: int) -> float:
    """The log Bayes factor for a cluster having its own distribution of one covariate."""
    if covariate >= model.cells.shape[1]:
        first = model.firsts[-1] + SPAN * (covariate - model.cells.shape[1])
        spread = (SHAPE + tally[first] / 2) * math.log(_scale(tally, first))
        return model.log_normalisers[int(tally[first])] - spread + tally[first + 2] / 2
    first, gap = model.firsts[covariate], model.firsts[covariate + 1] - 1
    free = gap - first - 1
    result = model.log_factorials[free] - model.log_factorials[int(tally[SIZE] - tally[gap]) + free]
    for cell in range(first, gap):
        if tally[cell]:
            result += model.log_factorials[int(tally[cell])] + tally[cell] * math.log(model.rarity[cell])
    return result


@kernel_inline
def log_mixed(gain: float, relevance: float) -> float:
    """log(relevance × e^gain + 1 - relevance)."""
    if relevance == 0 or relevance == 1:
        return relevance * gain
    if gain > 0:
        return gain + math.log(relevance + (1 - relevance) * math.exp(-gain))
    return math.log(relevance * math.exp(gain) + 1 - relevance)


@kernel_part
def log_marginal(model: Model, tally: Floats, relevance: Floats) -> float:
    """Of all a cluster's covariates, summed over which of them it uses."""
    result = 0.0
    for j in range(len(relevance)):
        if relevance[j] > 0:
            result += log_mixed(log_gain(model, tally, j), relevance[j])
    return result
