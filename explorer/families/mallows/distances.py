"""Six distances between rankings, and how a move changes each.

Items and ranks count from 0. `ranks[item]` is an item's rank, and `order[rank]` is the item at a rank. Every distance
is symmetric and ignores the items' names, so it depends on ``ranks[order[0]], ranks[order[1]], ...`` alone.
"""

from typing import Any

import numpy as np

from explorer.datasets.rankings import Ranks
from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part, local_integers
from explorer.numerics.random import Stream, integer, uniform
from explorer.numerics.vector import exp

#: The first three add up a term for each item.
DISTANCES = ("footrule", "spearman", "hamming", "kendall", "cayley", "ulam")
FOOTRULE, SPEARMAN, HAMMING, KENDALL, CAYLEY, ULAM = range(6)
#: An argument passed through these is no literal, so the kernel that takes it is compiled only once.
whole: Any = np.int64
flag: Any = np.bool_


@kernel_inline
def _term(distance: int, gap: Any) -> Any:
    if distance == FOOTRULE:
        return abs(gap)
    return gap * gap if distance == SPEARMAN else min(abs(gap), 1)


@kernel_part
def _disorder(distance: int, count: int, work: Integers) -> int:
    """Kendall's, Cayley's or Ulam's distance of `work[:count]` from sorted. All of `work`, twice as long, is spoilt."""
    found = 0
    if distance == KENDALL:  # inversions, by a Fenwick tree of the values seen
        for place in range(count):
            work[count + place] = 0
        for place in range(count):
            found, node = found + place, work[place]
            while node > 0:
                found, node = found - work[count + node - 1], node & (node - 1)
            node = work[place] + 1
            while node <= count:
                work[count + node - 1] += 1
                node += node & -node
        return found
    if distance == CAYLEY:  # the swaps that sort it
        for place in range(count):
            while work[place] != place:
                value = work[place]
                work[place], work[value], found = work[value], value, found + 1
        return found
    for place in range(count):  # patience sorting has a pile for each term of the longest rising subsequence
        low, high = 0, found
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if work[count + middle] < work[place] else (low, middle)
        work[count + low], found = work[place], max(found, low + 1)
    return count - found


@kernel_part
def between(distance: int, ranks: Ranks, order: Ranks, work: Integers) -> int:
    """`work` holds two numbers for each item."""
    found = 0
    if distance < KENDALL:
        for place in range(len(order)):
            found += _term(distance, ranks[order[place]] - place)
        return found
    for place in range(len(order)):
        work[place] = ranks[order[place]]
    return _disorder(distance, len(order), work)


@kernel_inline
def move(order: Ranks | Integers, start: int, end: int, swap: bool) -> None:
    """The item at `start` goes to `end`. It swaps with the one there, or else those that it leaps over shift."""
    item, step = order[start], 1 if end > start else -1
    if swap:
        order[start] = order[end]
    else:
        for place in range(start, end, step):
            order[place] = order[place + step]
    order[end] = item


@kernel_inline
def invert(order: Ranks, ranks: Ranks, low: int, high: int) -> None:
    for place in range(low, high + 1):
        ranks[order[place]] = place


@kernel_part
def change(
    distance: int, ranks: Ranks, order: Ranks, start: int, end: int, swap: bool, now: int, work: Integers
) -> int:
    """What a `move` of `order` would add to its distance from `ranks`. Cayley's and Ulam's must be given as `now`."""
    own, other, step, found = ranks[order[start]], ranks[order[end]], 1 if end > start else -1, 0
    if distance < KENDALL:
        found = _term(distance, own - end) - _term(distance, own - start)
        if swap:
            return found + _term(distance, other - start) - _term(distance, other - end)
        for place in range(start, end, step):
            gap = ranks[order[place + step]] - place
            found += _term(distance, gap) - _term(distance, gap - step)
        return found
    if distance == KENDALL:
        for place in range(start + step, end, step):
            passed = ranks[order[place]]
            found += (1 if own < passed else -1) + (swap * (1 if passed < other else -1))
        return step * (found + (1 if own < other else -1))
    for place in range(len(order)):
        work[place] = ranks[order[place]]
    move(work, start, end, swap)
    return _disorder(distance, len(order), work) - now


@kernel_inline
def any_reach(stream: Stream, count: int) -> int:
    """A longest jump among `count` places, about uniform in its logarithm."""
    powers = 1
    while (1 << powers) < 2 * (count - 1):
        powers += 1
    return min(1 << integer(stream, powers), count - 1)


@kernel_inline
def landing(stream: Stream, start: int, reach: int) -> int:
    """Another place within `reach`. One beyond either end is refused, which keeps every proposal symmetric."""
    offset = integer(stream, 2 * reach) - reach
    return start + offset + (offset >= 0)


@kernel_inline
def taken(stream: Stream, loss: float) -> bool:
    """The Metropolis rule, with no work for the many proposals that are clearly better or hopeless."""
    if loss <= 0:
        return True
    drawn = uniform(stream)  # the cubic is below exp(loss), and far cheaper
    return drawn * (1 + loss + loss * loss * (0.5 + loss * (1 / 6))) < 1 and drawn < exp(-loss)


@kernel
def measure(distance: int, rankings: Ranks, order: Ranks, out: Floats) -> None:
    work = local_integers(2 * len(order))
    for row in range(len(rankings)):
        out[row] = between(distance, rankings[row], order, work)


@kernel_part
def measure_columns(distance: int, columns: Ranks, order: Ranks, out: Floats) -> None:
    """The same from ranks (items, assessors), in vector steps, but not for Cayley's or Ulam's. -1 adds nothing."""
    out[:] = 0.0
    for place in range(len(order)):
        own = columns[order[place]]
        if distance == KENDALL:
            for later in range(place + 1, len(order)):
                other = columns[order[later]]
                for row in range(len(out)):
                    out[row] += own[row] > other[row]
        else:
            for row in range(len(out)):
                out[row] += _term(distance, np.float64(own[row]) - place) if own[row] >= 0 else 0.0


def distances_to(distance: int, rankings: Ranks, order: np.ndarray) -> Floats:
    measure(distance, rankings, order.astype(np.int16), out := np.empty(len(rankings)))
    return out


def usual_cost(distance: int, items: int) -> float:
    """Of one distance, in rough nanoseconds."""
    return items * (1, 1, 1, 2 * np.log2(items), 5, 2 * np.log2(items))[distance]
