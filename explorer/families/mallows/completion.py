"""Filling in what the assessors left open: ties, missing ranks, and all that their pairs do not settle."""

import numpy as np

from explorer.datasets.rankings import Rankings, Ranks
from explorer.families.mallows.distances import (
    CAYLEY,
    SPEARMAN,
    any_reach,
    between,
    change,
    flag,
    invert,
    landing,
    move,
    taken,
    whole,
)
from explorer.families.mallows.state import ALPHA, SIZE, Chain, Gaps, no_ranks
from explorer.numerics.jit import Integers, kernel_inline, kernel_part, kernel_pasted
from explorer.numerics.random import Stream, integer, uniform

#: A bridge has this many steps for each unit of variance that the made-up ranks would add to its log ratio.
STEPS_PER_VARIANCE, LONGEST_BRIDGE = 0.4, 400


def no_gaps(items: int) -> Gaps:
    return Gaps._make([*[no_ranks(0, items)] * 4, np.zeros(0, np.int64), no_ranks(0)])


def gaps_of(rankings: Rankings) -> Gaps:
    (assessors, items), blocks, pairs = rankings.ranks.shape, rankings.blocks, rankings.pairs
    none = no_gaps(items)
    if pairs is not None:
        owners = np.r_[pairs[:, 0] * items + pairs[:, 1], pairs[:, 0] * items + pairs[:, 2]]
        partners = np.r_[pairs[:, 2], pairs[:, 1]][np.argsort(owners, kind="stable")].astype(np.int16)
        starts = np.r_[0, np.cumsum(np.bincount(owners, minlength=assessors * items))]
        return none._replace(starts=starts, partners=partners)
    if blocks is None:
        return none
    keys, slots = blocks + items * np.arange(assessors)[:, None], np.argsort(blocks, axis=1, kind="stable")
    counts = np.bincount(keys.ravel(), minlength=keys.size)
    firsts = (np.cumsum(counts) - counts)[keys] % items
    own = slots, firsts, np.argsort(slots, axis=1) - firsts, counts[keys]
    return Gaps._make([*(each.astype(np.int16) for each in own), *none[4:]])


@kernel_inline
def _room(gaps: Gaps, assessor: int, ranks: Ranks, item: int) -> tuple[int, int]:
    """The first and last ranks that an item can have between those it was compared with."""
    own, low, high, entry = ranks[item], 0, len(ranks) - 1, assessor * len(ranks) + item
    for place in range(gaps.starts[entry], gaps.starts[entry + 1]):
        other = ranks[gaps.partners[place]]
        low, high = (max(low, other + 1), high) if other < own else (low, min(high, other - 1))
    return low, high


@kernel_part
def _wander(
    distance: int, gaps: Gaps, assessor: int, ranks: Ranks, stream: Stream, theta: float, path: tuple, work: Integers
) -> float:
    """Move one assessor's free items: by swaps within a block, or by leaps that the pairs allow.

    `path` is (steps, spare, one, other), where `spare` holds the consensus's ranks, another's, and room for an order.
    With no steps, each item has a turn. Otherwise those two items move, while the first consensus fades into the
    second. It then gives the mean, on the way, of how much further the second lies.
    """
    (steps, spare, one, other), count, swap = path, len(ranks), len(gaps.blocks) > 0
    old, new, order, now, then, summed = spare[0], spare[1], spare[2], 0, 0, 0.0
    invert(ranks, order, whole(0), count - 1)
    if steps or distance >= CAYLEY:
        now = between(distance, old, order, work)
        then = between(distance, new, order, work) if steps else now
    for turn in range(steps or count):
        summed += then - now
        item = (one if integer(stream, 2) else other) if steps else turn
        start = whole(ranks[item])
        if swap:
            low, high, slot = 0, gaps.sizes[assessor, start] - 1, whole(gaps.places[assessor, start])
        else:
            (low, high), slot = _room(gaps, assessor, ranks, item), start
        if low == high:
            continue
        end = landing(stream, slot, any_reach(stream, high - low + 1))
        if not low <= end <= high:
            continue
        if swap:
            end = whole(gaps.slots[assessor, gaps.blocks[assessor, start] + end])
        added = change(distance, old, order, start, end, swap, now, work)
        to_new = change(distance, new, order, start, end, swap, then, work) if steps else added
        if taken(stream, theta * (added + (to_new - added) * (turn + 1) / (steps + 1))):
            move(order, start, end, swap)
            now, then = now + added, then + to_new
            ranks[order[start]], ranks[order[end]] = start, end
            if not swap:
                invert(order, ranks, min(start, end), max(start, end))
    return (summed + then - now) / (steps + 1)


@kernel_pasted
def refill(distance: int, gaps: Gaps, chain: Chain, work: Integers) -> None:
    count, none = chain.orders.shape[1], whole(0)
    for cluster in range(len(chain.orders)):
        invert(chain.orders[cluster], chain.spare[0], none, count - 1)
        theta, path = chain.point[cluster, ALPHA] / count, (none, chain.spare, none, none)
        for assessor in range(len(chain.rankings)):
            if chain.labels[assessor] == cluster:
                _wander(distance, gaps, assessor, chain.rankings[assessor], chain.stream, theta, path, work)


@kernel_inline
def _freedom(gaps: Gaps, assessor: int, ranks: Ranks, one: int, other: int, bridged: bool) -> tuple[bool, bool, bool]:
    """Whether two items can trade ranks, and whether each can move at all. The reverse move must find the same."""
    if len(gaps.blocks):
        blocks, sizes = gaps.blocks[assessor], gaps.sizes[assessor]
        return blocks[ranks[one]] == blocks[ranks[other]], sizes[ranks[one]] > 1, sizes[ranks[other]] > 1
    if bridged:  # a bridge changes the room that items have, but not whether they were compared
        starts = gaps.starts[assessor * len(ranks) :]
        return starts[one] == starts[one + 1] and starts[other] == starts[other + 1], True, True
    (low, high), (other_low, other_high) = _room(gaps, assessor, ranks, one), _room(gaps, assessor, ranks, other)
    return low <= ranks[other] <= high and other_low <= ranks[one] <= other_high, True, True


@kernel_inline
def bridge_steps(distance: int, count: int, theta: float, size: float) -> int:
    variance = theta**2 * (4 * min(count**2 / 12, 1 / theta) if distance == SPEARMAN else 1)
    return int(min(1 + STEPS_PER_VARIANCE * size * variance, LONGEST_BRIDGE))


@kernel_part
def carry(distance: int, gaps: Gaps, chain: Chain, cluster: int, bridged: bool, work: Integers) -> None:
    """Swap two items in a consensus, and carry along the made-up ranks, which would otherwise hold it where it is.

    A member who left both items free swaps them too, and is no further off. If the move is `bridged`, the other
    members follow in small steps, as in Neal's annealed importance sampling. Long bridges are tried seldom.
    """
    stream, order, count = chain.stream, chain.orders[cluster], chain.orders.shape[1]
    theta, start, steps = chain.point[cluster, ALPHA] / count, integer(stream, count), whole(0)
    end = landing(stream, start, 1 if bridged or integer(stream, 2) else any_reach(stream, count))
    if bridged:
        steps = bridge_steps(distance, count, theta, chain.point[cluster, SIZE])
    if not 0 <= end < count or uniform(stream) * steps > 2 * count:
        return
    one, other, added, spare = whole(order[start]), whole(order[end]), 0.0, chain.spare
    for row in range(2):
        invert(order, spare[row], whole(0), count - 1)
    spare[1, one], spare[1, other] = end, start
    for assessor in range(len(chain.rankings)):
        ranks, chain.trial[0, assessor] = chain.rankings[assessor], 0.0
        if chain.labels[assessor] != cluster:
            continue
        trades, one_free, other_free = _freedom(gaps, assessor, ranks, one, other, bridged)
        if trades:
            chain.trial[0, assessor] = 1.0
        elif bridged and (one_free or other_free):
            chain.trial[0, assessor], path = (
                -1.0,
                (steps, spare, one if one_free else other, other if other_free else one),
            )
            for item in range(count):
                chain.before[assessor, item] = ranks[item]
            added += _wander(distance, gaps, assessor, ranks, stream, theta, path, work)
        else:
            now = between(distance, ranks, order, work) if distance >= CAYLEY else whole(0)
            added += change(distance, ranks, order, start, end, flag(True), now, work)
    moved = taken(stream, theta * added)
    if moved:
        order[start], order[end] = other, one
    for assessor in range(len(chain.rankings) * (moved or bridged)):
        if moved and chain.trial[0, assessor] > 0:
            ranks = chain.rankings[assessor]
            ranks[one], ranks[other] = ranks[other], ranks[one]
        elif not moved and chain.trial[0, assessor] < 0:
            for item in range(count):
                chain.rankings[assessor, item] = chain.before[assessor, item]
