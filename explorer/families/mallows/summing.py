"""Under the footrule, the ranks that ties and gaps leave open are summed out, and never filled in.

A block's items must be matched to its ranks. Walk along the places, meeting each item where the consensus has it, and
each rank. Whatever is still unmatched adds 1 to the distance at every step. The *gap* between the items and the ranks
that have been met is forced, so the walk's state is only the number of further pairs that wait for a partner.

Assessors who left the same block open share one sum, and many blocks are walked at once.
"""

import numpy as np

from explorer.datasets.rankings import Rankings, Ranks
from explorer.families.mallows.distances import whole
from explorer.families.mallows.state import OpenBlocks, no_ranks
from explorer.numerics.jit import Floats, Integers, kernel, kernel_part, local, local_integers, local_matrix
from explorer.numerics.packs import WIDTH, pack, repeated, unpack
from explorer.numerics.vector import dot, exp, log

#: Items. They must fit the bits of one word.
MOST_SUMMED = 60
BATCH = 64
#: A set of items that every block splits.
EVERY_BLOCK = whole(-1)


def open_blocks(rankings: Rankings) -> OpenBlocks:
    blocks, (assessors, count) = np.asarray(rankings.blocks), rankings.ranks.shape
    of_ranks = blocks + count * np.arange(assessors)[:, None]
    of_items = np.take_along_axis(of_ranks, rankings.ranks, axis=1)
    sizes, sets = np.bincount(of_ranks.ravel(), minlength=blocks.size), np.zeros((2, blocks.size), np.int64)
    for bits, keys in zip(sets, (of_ranks, of_items), strict=True):
        np.add.at(bits, keys.ravel(), np.tile(1 << np.arange(count), assessors))
    found = np.flatnonzero(sizes > 1)
    distinct, which, counts = np.unique(
        np.vstack([sizes[found], sets[:, found]]), axis=1, return_inverse=True, return_counts=True
    )
    stated = np.where(sizes[of_items] > 1, np.int16(-1), rankings.ranks)
    sizes, ranks, items = np.ascontiguousarray(distinct)
    return OpenBlocks(stated, sizes, ranks, items, counts.astype(float), found // count, which.ravel())


def no_blocks(items: int) -> OpenBlocks:
    none = np.zeros(0, np.int64)
    return OpenBlocks(no_ranks(0, items), none, none, none, np.zeros(0), none, none)


def summing_cost(blocks: OpenBlocks) -> float:
    """Of all their sums, in rough nanoseconds."""
    return blocks.stated.shape[1] * float(np.sum(0.6 + blocks.sizes / 25) + 20)


@kernel_part
def _walk(blocks: OpenBlocks, chosen: Integers, order: Ranks, theta: float, logs: Floats) -> None:
    """For each chosen block, the log of Σ exp(-theta × distance) over its matchings. The last is the largest."""
    count, most_waiting, lanes = len(order), blocks.sizes[chosen[-1]] // 2, -(-len(chosen) // WIDTH) * WIDTH
    items, ranks = local_integers(BATCH), local_integers(BATCH)
    leads, forced, widens, narrows, gaps = local(BATCH), local(BATCH), local(BATCH), local(BATCH), local(BATCH)
    sums, step = local_matrix(most_waiting + 2, BATCH), exp(-2 * theta)
    for j in range(lanes):
        block = chosen[min(j, len(chosen) - 1)]
        items[j], ranks[j], leads[j], forced[j] = blocks.items[block], blocks.ranks[block], 0.0, 0.0
    for waiting in range(len(sums)):
        for j in range(lanes):
            sums[waiting, j] = waiting == 0
    for place in range(count):
        # A meeting widens the gap or narrows it. An item and a rank at one place do first one and then the other.
        own, here = 1 << order[place], 1 << place
        for j in range(lanes):
            item, rank = 1.0 if items[j] & own else 0.0, 1.0 if ranks[j] & here else 0.0
            before, after = abs(leads[j]), abs(leads[j] + item - rank)
            widens[j], narrows[j] = 1.0 if after > before else item * rank, 1.0 if after < before else item * rank
            leads[j], gaps[j], forced[j] = leads[j] + item - rank, after, forced[j] + after
        for j in range(0, lanes, WIDTH):
            widen, narrow, gap = pack(widens[j:]), pack(narrows[j:]), pack(gaps[j:])
            now, fewer, weight = pack(sums[0, j:]), repeated(0.0), 1.0
            for waiting in range(min(place + 1, count - 1 - place, most_waiting) + 1):
                more, pairs = pack(sums[waiting + 1, j:]), repeated(float(waiting))
                widened = now + widen * (pairs * more + more)
                unpack(repeated(weight) * (widened + narrow * (fewer + (pairs + gap) * widened)), sums[waiting, j:])
                now, fewer, weight = more, widened, weight * step
    for j in range(lanes):
        forced[j] = log(sums[0, j]) - theta * forced[j]
    for j in range(len(chosen)):
        logs[chosen[j]] = forced[j]


@kernel
def sum_blocks(blocks: OpenBlocks, counts: Floats, order: Ranks, theta: float, moved: int, logs: Floats) -> float:
    """Bring `logs` up to date, and give their total over `counts` of each block.

    Only a block that holds some but not all of the `moved` items can have changed.
    """
    chosen, found = local_integers(BATCH), 0
    for block in range(len(logs)):
        shared, chosen[found] = blocks.items[block] & moved, block
        found += (counts[block] > 0) & (shared != 0) & (shared != moved)
        if found == BATCH or (found and block == len(logs) - 1):
            _walk(blocks, chosen[:found], order, theta, logs)
            found = 0
    return dot(counts, logs)
