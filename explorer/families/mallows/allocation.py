"""The mixture's part of a sweep: which cluster each assessor is in, and the clusters' weights."""

import math

from explorer.datasets.rankings import Ranks
from explorer.families.mallows.collapsed import TRIED
from explorer.families.mallows.consensus import is_swap
from explorer.families.mallows.distances import CAYLEY, any_reach, landing, measure, measure_columns, move, taken
from explorer.families.mallows.state import ALPHA, SIZE, WEIGHT, Chain, Model
from explorer.families.mallows.summing import EVERY_BLOCK, sum_blocks
from explorer.numerics.jit import Floats, kernel_inline, kernel_part, kernel_pasted, local, local_integers, local_matrix
from explorer.numerics.permutations import best_assignment
from explorer.numerics.random import fill_uniform, integer, log_gamma
from explorer.numerics.vector import copy, exp, log_product, log_sum, product, total

#: Sums of chances lie between 1 and the number of clusters, so this many can be multiplied before one log is taken.
BLOCK = 128


@kernel_inline
def _theta(chain: Chain, cluster: int) -> float:
    """Never quite 0, since `_measure` divides by it."""
    return max(chain.point[cluster, ALPHA] / chain.orders.shape[1], 1e-100)


@kernel_part
def _weigh(chain: Chain, log_constants: Floats) -> float:
    """Fill in the chances of each cluster, and give the log-likelihood with the labels summed out."""
    (clusters, assessors), found = chain.chances.shape, 0.0
    tops, sums, bases = local(BLOCK), local(BLOCK), local(clusters)
    for cluster in range(clusters):
        bases[cluster] = math.log(chain.point[cluster, WEIGHT]) - log_constants[cluster]
    for first in range(0, assessors, BLOCK):
        size = min(BLOCK, assessors - first)
        tops[:], sums[:] = -math.inf, 0.0
        for cluster in range(clusters):
            base, theta = bases[cluster], _theta(chain, cluster)
            chances, distances = chain.chances[cluster, first:], chain.distances[cluster, first:]
            for i in range(size):
                chances[i] = base - theta * distances[i]
                tops[i] = chances[i] if chances[i] > tops[i] else tops[i]
        for cluster in range(clusters):
            chances = chain.chances[cluster, first:]
            for i in range(size):
                chances[i] = exp(chances[i] - tops[i])
                sums[i] += chances[i]
        found += total(tops[:size]) + math.log(product(sums[:size]))
        for i in range(size):
            sums[i] = 1 / sums[i]
        for cluster in range(clusters):
            chances = chain.chances[cluster, first:]
            for i in range(size):
                chances[i] *= sums[i]
    return found


@kernel_part
def _measure(model: Model, chain: Chain, cluster: int, order: Ranks, out: Floats) -> None:
    """Each assessor's distance. With open ranks summed out, it is the one that would give the same likelihood."""
    if model.distance >= CAYLEY:
        measure(model.distance, chain.rankings, order, out)
        return
    measure_columns(model.distance, chain.columns, order, out)
    blocks, logs, theta = model.blocks, chain.sums[TRIED], _theta(chain, cluster)
    sum_blocks(blocks, blocks.counts, order, theta, EVERY_BLOCK, logs)
    for entry in range(len(blocks.owners)):
        out[blocks.owners[entry]] -= logs[blocks.owned[entry]] * (1 / theta)


@kernel_part
def _move_unlabelled(model: Model, chain: Chain) -> bool:
    """Move one consensus with the labels summed out. Given its labels, a large cluster's consensus is frozen."""
    stream, count, trial = chain.stream, chain.orders.shape[1], chain.spare[0]
    cluster, start, swap = integer(stream, len(chain.orders)), integer(stream, count), is_swap(stream, model.moves)
    end = landing(stream, start, model.leap or (any_reach(stream, count) if integer(stream, 2) else 1))
    if not 0 <= end < count:
        return False
    order, chances, distances = chain.orders[cluster], chain.chances[cluster], chain.distances[cluster]
    there, ratios, theta, too_far = chain.trial[0], chain.trial[1], _theta(chain, cluster), False
    copy(order, trial)
    move(trial, start, end, swap)
    _measure(model, chain, cluster, trial, there)
    for assessor in range(len(there)):
        rise = theta * (distances[assessor] - there[assessor])
        too_far |= abs(rise) > 20  # beyond that a chance may be lost to rounding, in either direction
        ratios[assessor] = 1 + chances[assessor] * (exp(rise) - 1)
    if too_far or not taken(stream, -log_product(ratios)):
        return False
    copy(trial, order)
    copy(there, distances)
    return True


@kernel_part
def _draw_labels(chain: Chain) -> None:
    """A label counts the clusters that a uniform draw passes."""
    left, labels, reached = chain.trial[0], chain.labels, len(chain.labels)
    fill_uniform(chain.stream, left)
    labels[:] = 0
    for cluster in range(len(chain.orders) - 1):
        chances, passed = chain.chances[cluster], 0
        for assessor in range(len(labels)):
            left[assessor] -= chances[assessor]
            labels[assessor] += left[assessor] >= 0
            passed += left[assessor] >= 0
        chain.point[cluster, SIZE], reached = reached - passed, passed
    chain.point[-1, SIZE] = reached


@kernel_pasted
def allocate(model: Model, chain: Chain, log_constants: Floats) -> float:
    """Draw the labels and sizes. It gives the log-likelihood, with the labels summed out."""
    for cluster in range(len(chain.orders)):
        if chain.stale[cluster]:
            _measure(model, chain, cluster, chain.orders[cluster], chain.distances[cluster])
        chain.stale[cluster] = 0
    found = _weigh(chain, log_constants)
    if _move_unlabelled(model, chain):
        found = _weigh(chain, log_constants)
    _draw_labels(chain)
    return found


@kernel_part
def draw_weights(chain: Chain, concentration: float) -> None:
    logs = local(len(chain.point))
    for cluster in range(len(logs)):
        logs[cluster] = log_gamma(chain.stream, concentration + chain.point[cluster, SIZE])
    whole = log_sum(logs)
    for cluster in range(len(logs)):
        chain.point[cluster, WEIGHT] = max(math.exp(logs[cluster] - whole), 1e-300)


@kernel_part
def tally(chain: Chain) -> None:
    """Add each cluster's ranks and members to the sums of the cluster that it most resembles."""
    clusters, count = chain.ranks.shape
    gain, matched = local_matrix(clusters, clusters), local_integers(clusters)
    for kept in range(clusters):
        for cluster in range(clusters):
            gain[kept, cluster] = 0.0
            for item in range(count):
                gain[kept, cluster] += chain.rank_sums[kept, item] * chain.ranks[cluster, item]
    best_assignment(gain, matched)
    for kept in range(clusters):
        sums, chances = chain.chance_sums[kept], chain.chances[matched[kept]]
        for item in range(count):
            chain.rank_sums[kept, item] += chain.ranks[matched[kept], item]
        for assessor in range(len(sums)):
            sums[assessor] += chances[assessor]
