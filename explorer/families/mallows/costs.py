"""Tables that take the assessors out of the loop over a consensus's moves.

For the footrule, Spearman and Hamming distances, an entry is the cost of putting an item at a rank. For Kendall's, it
is the margin by which the assessors prefer one item to another. Cayley's and Ulam's have no such table.
"""

import numpy as np

from explorer.datasets.rankings import Ranks
from explorer.families.mallows.distances import FOOTRULE, HAMMING, KENDALL
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, local_integers

BLOCK = 256


@kernel
def tabulate(distance: int, rankings: Ranks, labels: Ranks, tables: Floats) -> None:
    """Fill a table (items, items) for each cluster, from the rankings that have its label. A rank of -1 is open."""
    count = rankings.shape[1]
    tables[:] = 0.0
    if distance != KENDALL:
        _count_ranks(rankings, labels, tables.reshape(tables.size))
        for cluster in range(len(tables)):
            for item in range(count):
                _costs_from_counts(distance, tables[cluster, item])
        return
    for row in range(len(rankings)):
        ranks, table = rankings[row], tables[np.uint64(labels[row])]
        for item in range(count):
            own, margins = ranks[item], table[item]
            for other in range(count):
                margins[other] += (1.0 if own < ranks[other] else 0.0) - (1.0 if own > ranks[other] else 0.0)


@kernel_inline
def _count_ranks(rankings: Ranks, labels: Ranks, cells: Floats) -> None:
    """The inner loop runs down a block of assessors, and counts in whole numbers, which is twice as quick."""
    count, counts, starts = rankings.shape[1], cells.view(np.int64), local_integers(BLOCK)
    for first in range(0, len(rankings), BLOCK):
        block, own = rankings[first : first + BLOCK], labels[first:]
        for row in range(len(block)):
            starts[row] = own[row] * count * count
        for item in range(count):
            of_item = counts[item * count :]
            for row in range(len(block)):
                rank = block[row, item]
                of_item[np.uint64(starts[row] + max(rank, 0))] += rank >= 0
    for cell in range(len(cells)):
        cells[cell] = counts[cell]


@kernel_part
def _costs_from_counts(distance: int, row: Floats) -> None:
    size = sum_ = squares = below = 0.0
    for rank in range(len(row)):
        size, sum_, squares = size + row[rank], sum_ + row[rank] * rank, squares + row[rank] * rank * rank
    footrule = sum_
    for rank in range(len(row)):
        below += row[rank]
        if distance == FOOTRULE:
            row[rank], footrule = footrule, footrule + 2 * below - size
        else:
            row[rank] = size - row[rank] if distance == HAMMING else squares - 2 * rank * sum_ + size * rank * rank


@kernel_part
def table_total(distance: int, table: Floats, order: Ranks, size: float) -> float:
    """The distance of `order` from all `size` rankings in the table."""
    count, found = len(order), 0.0
    for place in range(count):
        if distance == KENDALL:
            for later in range(place + 1, count):
                found += (size - table[order[place], order[later]]) / 2
        else:
            found += table[order[place], place]
    return found


@kernel_inline
def table_change(distance: int, table: Floats, order: Ranks, proposal: tuple) -> float:
    start, end, swap = proposal
    own, other, step = order[start], order[end], 1 if end > start else -1
    if distance == KENDALL:
        found = table[own, other]
        for place in range(start + step, end, step):
            found += table[own, order[place]] - swap * table[other, order[place]]
        return step * found
    found = table[own, end] - table[own, start]
    if swap:
        return found + table[other, start] - table[other, end]
    for place in range(start, end, step):
        passed = order[place + step]
        found += table[passed, place] - table[passed, place + step]
    return found
