"""One pass over the data: the log-likelihood, and which component each observation belongs to.

Observations go through in blocks that fit the fastest cache, with every inner loop running along a block.
"""

import math

import numpy as np

from explorer.families.mixture.layout import COUNT, LOG_DET, LOG_WEIGHT, MEAN, SUM, Model, whitener
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, local, local_matrix
from explorer.numerics.random import Stream, categorical, fill_uniform
from explorer.numerics.vector import dot, exp, product, total, weighted_dot

BLOCK = 192  # a product of this many sums of 30 scaled densities cannot overflow
LANES = 32  # blocks are padded to a multiple of this, so that no loop ends in scalar code
# NumPy's booleans, because numba would compile a kernel anew for each of Python's.
ALLOCATE, SHARE_OUT = np.True_, np.False_
HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


@kernel_inline
def _block_size(observations: int) -> int:
    return min(BLOCK, -(-observations // LANES) * LANES)


@kernel_inline
def load_block(data: Floats, first: int, block: Floats) -> int:
    """Copy the observations from `first` on into `block`, and give their number."""
    count = min(block.shape[1], data.shape[1] - first)
    for column in range(len(data)):
        source, target = data[column, first:], block[column]
        for i in range(count):
            target[i] = source[i]
        target[count:] = 0.0
    return count


@kernel_inline
def log_densities(component: Floats, model: Model, block: Floats, residual: Floats, out: Floats) -> None:
    """One component's log weight plus its log density, at each observation. `residual` is working space."""
    columns, size = block.shape
    root_half_power = math.sqrt(model.power / 2)
    out[:] = component[LOG_WEIGHT] + model.power * (component[LOG_DET] - columns * HALF_LOG_2PI)
    for row in range(columns):
        for column in range(row + 1):
            factor = root_half_power * whitener(component, columns, row, column)
            mean, values = component[MEAN + column], block[column]
            for i in range(size):
                whitened = factor * (values[i] - mean) + (residual[i] if column else 0.0)
                if column < row:
                    residual[i] = whitened
                else:
                    out[i] -= whitened * whitened


@kernel_part
def scaled_densities(
    theta: Floats, model: Model, block: Floats, membership: Floats, highest: Floats, summed: Floats
) -> None:
    """Fill `membership` (K, block) with weighted densities over the highest, whose log and their sum are kept too."""
    size = block.shape[1]
    highest[:] = -np.inf
    for k in range(len(theta)):
        log_density = membership[k]
        log_densities(theta[k], model, block, summed, log_density)
        for i in range(size):
            highest[i] = max(highest[i], log_density[i])
    summed[:] = 0.0
    for k in range(len(theta)):
        density = membership[k]
        for i in range(size):
            density[i] = exp(density[i] - highest[i])
            summed[i] += density[i]


@kernel_inline
def _log_total(highest: Floats, summed: Floats, count: int) -> float:
    """A block's log-likelihood, after `scaled_densities`."""
    highest[count:], summed[count:] = 0.0, 1.0
    return total(highest) + math.log(product(summed))


@kernel_part
def _classify(theta: Floats, model: Model, block: Floats, count: int, membership: Floats) -> float:
    """Fill `membership` (K, block) with classification probabilities, and give the block's log-likelihood."""
    size = block.shape[1]
    highest, summed = local(size), local(size)
    scaled_densities(theta, model, block, membership, highest, summed)
    log_likelihood = _log_total(highest, summed, count)
    for i in range(size):
        summed[i] = 1 / summed[i]
    summed[count:] = 0.0
    for k in range(len(theta)):
        probability = membership[k]
        for i in range(size):
            probability[i] *= summed[i]
    return log_likelihood


@kernel_inline
def draw_members(stream: Stream, count: int, membership: Floats, remaining: Floats) -> None:
    """Replace each observation's probabilities by a 1 for the component drawn from them, and 0 elsewhere."""
    fill_uniform(stream, remaining[:count])
    remaining[count:] = -1.0
    membership[-1] = 1.0  # the last component takes whatever rounding leaves
    for k in range(len(membership)):
        member = membership[k]
        for i in range(len(remaining)):
            before = remaining[i]
            remaining[i] = before - member[i]
            member[i] = 1.0 if (before >= 0) & (remaining[i] < 0) else 0.0


@kernel_inline
def add_moments(member: Floats, block: Floats, stats: Floats) -> None:
    """Add a block's observations to one component's statistics, each by its share in `member`."""
    columns = len(block)
    stats[COUNT] += total(member)
    for row in range(columns):
        stats[SUM + row] += dot(member, block[row])
        for column in range(row + 1):
            stats[SUM + columns + row * columns + column] += weighted_dot(member, block[row], block[column])


@kernel
def summarise(theta: Floats, model: Model, data: Floats, stream: Stream, allocate: np.bool_, stats: Floats) -> float:
    """Fill `stats` with each component's sufficient statistics, and give the log-likelihood.

    `ALLOCATE` draws each observation into one component. `SHARE_OUT` divides it by its probabilities.
    """
    columns, size = len(data), _block_size(data.shape[1])
    block, membership, uniforms = local_matrix(columns, size), local_matrix(len(theta), size), local(size)
    stats[:] = 0.0
    log_likelihood = model.log_jacobian
    for first in range(0, data.shape[1], size):
        count = load_block(data, first, block)
        log_likelihood += _classify(theta, model, block, count, membership)
        if allocate:
            draw_members(stream, count, membership, uniforms)
        for k in range(len(theta)):
            add_moments(membership[k], block, stats[k])
    return log_likelihood


@kernel
def log_likelihood_of(theta: Floats, model: Model, data: Floats) -> float:
    """As `summarise` gives it, with no statistics."""
    size, log_likelihood = _block_size(data.shape[1]), model.log_jacobian
    block, densities = local_matrix(len(data), size), local_matrix(len(theta), size)
    highest, summed = local(size), local(size)
    for first in range(0, data.shape[1], size):
        count = load_block(data, first, block)
        scaled_densities(theta, model, block, densities, highest, summed)
        log_likelihood += _log_total(highest, summed, count)
    return log_likelihood


@kernel
def classify_draws(thetas: Floats, model: Model, data: Floats, probabilities: Floats) -> None:
    """Fill `probabilities` (draws, K, n) with each draw's classification of each observation."""
    size = _block_size(data.shape[1])
    block, membership = local_matrix(len(data), size), local_matrix(model.components, size)
    for first in range(0, data.shape[1], size):
        count = load_block(data, first, block)
        for draw in range(len(thetas)):
            _classify(thetas[draw], model, block, count, membership)
            for k in range(model.components):
                source, target = membership[k], probabilities[draw, k, first:]
                for i in range(count):
                    target[i] = source[i]


@kernel
def allocate_draws(thetas: Floats, model: Model, data: Floats, stream: Stream, allocations: np.ndarray) -> None:
    """Fill `allocations` (draws, n) with a draw of each observation's component under each theta."""
    size = _block_size(data.shape[1])
    block, membership = local_matrix(len(data), size), local_matrix(model.components, size)
    for first in range(0, data.shape[1], size):
        count = load_block(data, first, block)
        for draw in range(len(thetas)):
            _classify(thetas[draw], model, block, count, membership)
            for i in range(count):
                allocations[draw, first + i] = categorical(stream, membership[:, i])
