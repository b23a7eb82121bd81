"""A k-d tree whose splits sort the rows into leaves, each stored column by column.

A whole leaf of queries meets one other leaf at a time, so every inner loop is a short vector in the cache.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part, kernel_reduction, local
from explorer.numerics.vector import highest

LEAF = 64
#: So many of the first columns, counting the offsets, have splits and bounding boxes, and so many are in the leaves.
BOXED, HELD = 16, 32


class Tree(NamedTuple):
    """Node k has children 2k and 2k + 1, and the box from `low[k]` to `high[k]`. The last half are the leaves."""

    points: Floats
    order: Integers
    leaves: Floats
    low: Floats
    high: Floats


def tree_of(points: Floats, offsets: Floats) -> Tree:
    """`offsets` is one more column, which is split before the others."""
    (rows, columns), count = points.shape, -(-len(points) // LEAF)
    low = np.full((2 << (count - 1).bit_length(), min(BOXED, columns + 1)), np.inf)
    leaves = np.zeros((count, min(HELD, 4 * (columns // 4 + 1)), LEAF))
    tree = Tree(np.ascontiguousarray(points), np.arange(rows), leaves, low, -low)
    _split(tree.points, offsets, tree.order, np.empty(rows))
    _pack(tree, offsets)
    return tree


@kernel_part
def _select(keys: Floats, rows: Integers, wanted: int) -> None:
    """Bring the `wanted` least keys to the front, with their rows. The inner loop has no branch to mispredict."""
    low, high = 0, len(keys)
    while low < wanted < high:
        a, b, c = keys[low], keys[(low + high) // 2], keys[high - 1]
        pivot, front = max(min(a, b), min(max(a, b), c)), low
        for ties_too in range(2):  # needed only if the pivot is the least
            for i in range(low, high):
                key, row = keys[i], rows[i]
                keys[i], rows[i] = keys[front], rows[front]
                keys[front], rows[front] = key, row
                front += (key < pivot) | ((key == pivot) & (ties_too == 1))
            if front > low:
                break
        if front <= wanted:
            low = front
        elif ties_too:
            return
        else:
            high = front


@kernel
def _split(points: Floats, offsets: Floats, order: Integers, keys: Floats) -> None:
    """Sort the rows so that leaves whose numbers differ only in their last few bits make a subtree."""
    half = LEAF
    while 2 * half < len(order):
        half *= 2
    while half >= LEAF:
        for first in range(0, len(order) - half, 2 * half):
            rows, widest, width = order[first : first + 2 * half], 0, -1.0
            for c in range(min(points.shape[1], BOXED - 1)):
                low, high = np.inf, -np.inf
                for i in range(0, len(rows), 1 + len(rows) // 48):
                    low, high = min(low, points[rows[i], c]), max(high, points[rows[i], c])
                if high - low > width:
                    widest, width = c, high - low
            for i in range(len(rows)):
                keys[i] = offsets[rows[i]] + points[rows[i], widest]
            _select(keys[: len(rows)], rows, half)
        half //= 2


@kernel
def _pack(tree: Tree, offsets: Floats) -> None:
    points, order, leaves, low, high = tree
    for number in range(len(leaves)):
        leaf, rows, node = leaves[number], order[number * LEAF : (number + 1) * LEAF], len(low) // 2 + number
        for j in range(LEAF):
            leaf[0, j] = offsets[rows[j]] if j < len(rows) else np.inf
        for j in range(len(rows)):
            for c in range(min(points.shape[1], HELD - 1)):
                leaf[c + 1, j] = points[rows[j], c]
        for j in range(len(rows)):
            for c in range(low.shape[1]):
                low[node, c], high[node, c] = min(low[node, c], leaf[c, j]), max(high[node, c], leaf[c, j])
    for node in range(len(low) - 1, 1, -1):
        for c in range(low.shape[1]):
            low[node // 2, c] = min(low[node // 2, c], low[node, c])
            high[node // 2, c] = max(high[node // 2, c], high[node, c])


@kernel_inline
def enter(best: Floats, places: Integers, square: float, place: int) -> None:
    """Among a row's neighbours so far, if it is near enough. Ties go by place, so the order of entry has no effect."""
    rank = len(best)
    while rank and (square < best[rank - 1] or (square == best[rank - 1] and place < places[rank - 1])):
        if rank < len(best):
            best[rank], places[rank] = best[rank - 1], places[rank - 1]
        rank -= 1
    if rank < len(best):
        best[rank], places[rank] = square, place


@kernel_reduction
def square_between(a: Floats, b: Floats) -> float:
    square = 0.0
    for c in range(len(a)):
        square += (a[c] - b[c]) ** 2
    return square


@kernel_reduction
def _between_boxes(tree: Tree, one: int, other: int) -> float:
    low, high, square = tree.low, tree.high, 0.0
    for c in range(low.shape[1]):
        square += max(low[other, c] - high[one, c], low[one, c] - high[other, c], 0.0) ** 2
    return square


@kernel_inline
def _reaching(queries: Floats, reaches: Floats, low: Floats, high: Floats, gaps: Floats) -> int:
    """A bit for each query that has a box within its reach."""
    gaps[:], bits = 0.0, 0
    for c in range(len(low)):
        column, left, right = queries[c], low[c], high[c]
        for i in range(LEAF):
            gaps[i] += (column[i] - min(max(column[i], left), right)) ** 2
    for i in range(LEAF):
        bits |= (gaps[i] < reaches[i]) << i
    return bits


@kernel_inline
def _least(squares: Floats) -> int:
    """Its place rides in the last bits of each, so that this is a minimum of integers, which vectorises."""
    least = np.int64(2**63 - 1)
    for j in range(LEAF):
        least = min(least, np.float64(squares[j]).view(np.int64) & -LEAF | j)
    return int(least & (LEAF - 1))


@kernel_inline
def _measure(queries: Floats, i: int, leaf: Floats, reach: float, squares: Floats) -> None:
    """The squared distances from one query to a leaf's rows. It gives up once none can be within reach."""
    squares[:] = 0.0
    for c in range(0, len(leaf), 4):
        if c == BOXED and squares[_least(squares)] >= reach:
            return
        a0, a1, a2, a3 = queries[c, i], queries[c + 1, i], queries[c + 2, i], queries[c + 3, i]
        b0, b1, b2, b3 = leaf[c], leaf[c + 1], leaf[c + 2], leaf[c + 3]
        for j in range(LEAF):
            d0, d1, d2, d3 = b0[j] - a0, b1[j] - a1, b2[j] - a2, b3[j] - a3
            squares[j] = squares[j] + d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3


@kernel_inline
def _enter_nearest(tree: Tree, row: int, first: int, squares: Floats, best: Floats, places: Integers) -> None:
    """From the nearest of a leaf's rows on, so that few enter only to be put out. Their further columns count now."""
    points, order, j = tree.points, tree.order, _least(squares)
    while squares[j] < best[-1]:
        if points.shape[1] >= HELD:
            squares[j] += square_between(points[order[row]][HELD - 1 :], points[order[first + j]][HELD - 1 :])
        enter(best, places, squares[j], first + j)
        squares[j] = np.inf
        j = _least(squares)


@kernel
def search_leaves(tree: Tree, numbers: Integers, best: Floats, places: Integers) -> None:
    """For each row of these leaves in turn, fill in its neighbours' squared distances and places in `order`."""
    leaves, span = tree.leaves, len(tree.low) // 2
    reaches, squares = local(LEAF), local(LEAF)
    for done in range(len(numbers)):
        own, turn, widest = numbers[done], 0, np.inf
        for i in range(LEAF):
            reaches[i] = np.inf if own * LEAF + i < len(tree.order) else 0.0
        while turn < span:
            # The nearest in the tree come first. The next `size` are a subtree, which is halved while it is near.
            other, size = own ^ turn, max(turn & -turn, 1)
            while size and _between_boxes(tree, span + own, (span + other) // size) < widest:
                size //= 2
            turn += max(size, 1)
            if size:
                continue
            bits = _reaching(leaves[own], reaches, tree.low[span + other], tree.high[span + other], squares)
            while bits:
                i = trailing_zeros(bits)
                bits ^= 1 << i
                _measure(leaves[own], i, leaves[other], reaches[i], squares)
                if other == own:
                    squares[i] = np.inf
                slot = done * LEAF + i
                _enter_nearest(tree, own * LEAF + i, other * LEAF, squares, best[slot], places[slot])
                reaches[i] = best[slot, -1]
            widest = highest(reaches)
