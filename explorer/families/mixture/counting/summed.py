"""The likelihood of a mixture with its labels summed out, and how a few changed components alter it."""

from typing import NamedTuple

import numpy as np

from explorer.families.mixture.layout import Model
from explorer.families.mixture.likelihood import LANES, load_block, log_densities, scaled_densities
from explorer.numerics.jit import Floats, kernel_inline, kernel_part, kernel_reduction, local, local_matrix
from explorer.numerics.vector import dot, exp, log

BLOCK = 256
#: Blocks are sized so that this many anchors need no further one.
USUAL_ANCHORS = 12


class Summed(NamedTuple):
    """Points that each stand for `counts` rows. The mixture's density at one is exp(scale) × sum.

    After the first `size` comes a place for each cluster's anchor, if any, whose count of -1 takes that row out again.
    """

    points: Floats
    counts: Floats
    scales: Floats
    sums: Floats
    proposed: Floats
    membership: Floats
    size: int

    @classmethod
    def of(cls, points: Floats, counts: Floats | float, slots: int) -> "Summed":
        (columns, size), usual = points.shape, points.shape[1] + USUAL_ANCHORS
        block = -(-usual // (-(-usual // BLOCK) * LANES)) * LANES
        arrays = np.zeros((columns + 4, -(-(size + slots) // block) * block))
        arrays[:columns, :size], arrays[columns, :size] = points, counts
        return cls(arrays[:columns], arrays[-4], arrays[-3], arrays[-2], arrays[-1], np.empty((slots, block)), size)


@kernel_inline
def set_anchor(data: Floats, summed: Summed, k: int, row: int, log_density: float) -> None:
    """Take a row out as cluster k's anchor, given the mixture's density there."""
    place = summed.size + k
    for column in range(len(summed.points)):
        summed.points[column, place] = data[column, row]
    summed.counts[place], summed.scales[place], summed.sums[place] = -1.0, log_density, 1.0


@kernel_reduction
def _counted(counts: Floats, logs: Floats) -> float:
    """Places that are not in use may hold anything."""
    result = 0.0
    for i in range(len(logs)):
        result += counts[i] * logs[i] if counts[i] else 0.0
    return result


@kernel_part
def weigh(model: Model, theta: Floats, summed: Summed) -> float:
    """Fill in the mixture's density at every point, and give the log-likelihood."""
    size, result = summed.membership.shape[1], 0.0
    block, logs = local_matrix(len(summed.points), size), local(size)
    for first in range(0, summed.size, size):
        load_block(summed.points, first, block)
        scales, sums = summed.scales[first : first + size], summed.sums[first : first + size]
        scaled_densities(theta, model, block, summed.membership, scales, sums)
        for i in range(size):
            logs[i] = scales[i] + log(sums[i])
        result += dot(logs[: summed.size - first], summed.counts[first:])
    return result


@kernel_part
def propose(model: Model, family: Floats, signs: Floats, clusters: int, summed: Summed) -> float:
    """Fill `proposed` with the sums after adding each of `family` by its sign, and give the log-likelihood's gain."""
    size, gain = summed.membership.shape[1], 0.0
    block, logs, spare = local_matrix(len(summed.points), size), local(size), local(size)
    for first in range(0, summed.size + clusters, size):
        load_block(summed.points, first, block)
        scales, sums, proposed = summed.scales[first:], summed.sums[first:], summed.proposed[first : first + size]
        proposed[:] = 0.0
        for member in range(len(family)):
            log_densities(family[member], model, block, spare, logs)
            for i in range(size):  # this bound and the next are met only by ratios too extreme to decide anything
                proposed[i] += signs[member] * exp(min(logs[i] - scales[i], 600.0))
        for i in range(size):
            proposed[i] = max(sums[i] + proposed[i], 1e-14 * sums[i])
            logs[i] = log(proposed[i] / sums[i])
        gain += _counted(summed.counts[first:], logs)
    return gain
