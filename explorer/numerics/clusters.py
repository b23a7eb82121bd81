"""Covering a cloud of points with a few Gaussians or ellipsoids."""

import math
from typing import NamedTuple

import numpy as np

from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part, local, local_integers
from explorer.numerics.threads import mapped
from explorer.numerics.triangular import cholesky, log_determinant, solve
from explorer.numerics.vector import dot, total, weighted_dot

MOST_DEPTH = 7
ROUNDS, CACHED_POINTS = 6, 512
VALUES_WORTH_SHARING = 15_000


class Clusters(NamedTuple):
    """Cluster c has the points ``labels == c``, and covariance ``roots[c] @ roots[c].T``."""

    labels: Integers
    sizes: Integers
    means: Floats
    roots: Floats


def cluster(points: Floats, threads: int = 1) -> Clusters:
    """Halve the cloud again and again, then keep the cuts that fit it better.

    No single cut helps with a grid of modes, so cuts are judged only once all have been made.
    """
    count, dimension = points.shape
    nodes = 2 ** (1 + min(MOST_DEPTH, max(0, int(math.log2(count / (dimension + 2))) + 2)))
    order, spans = np.arange(count), np.zeros((nodes, 2), np.int64)  # node n has the children 2n and 2n + 1
    means, roots, kept = (
        np.zeros((nodes, dimension)),
        np.zeros((nodes, dimension, dimension)),
        np.zeros(nodes, np.bool_),
    )
    points, spans[1, 1] = np.ascontiguousarray(points), count

    def grow(top: int, end: int = nodes) -> None:
        offsets = np.empty((dimension + 1, spans[top, 1] - spans[top, 0]))
        _grow(points, top, end, offsets, order, spans, means, roots)

    grow(1, end=2)
    mapped(grow, range(2, min(4, nodes)), threads if points.size > VALUES_WORTH_SHARING else 1)
    _prune(spans, roots, kept)
    leaves = np.flatnonzero(kept)
    leaves = leaves[np.argsort(spans[leaves, 0])]
    sizes, labels = spans[leaves, 1] - spans[leaves, 0], np.empty(count, np.int64)
    labels[order] = np.repeat(np.arange(len(leaves)), sizes)
    return Clusters(labels, sizes, means[leaves], roots[leaves])


@kernel
def _prune(spans: Integers, roots: Floats, kept: np.ndarray) -> None:
    """Mark the nodes that make the cheapest cover. A point pays for its cluster's volume, and for naming it."""
    dimension, costs, whole = roots.shape[1], local(len(spans)), local_integers(len(spans))
    for node in range(len(spans) - 1, 0, -1):
        size, whole[node] = spans[node, 1] - spans[node, 0], 1
        if size:  # small clusters understate their volume, which the last factor allows for
            costs[node] = size * (log_determinant(roots[node]) - math.log(size))
            costs[node] += (dimension * (dimension + 3) / 2 + 3) * (1 + 2 * dimension / size)
        # Hard cuts through one Gaussian or one ball gain a little, so a cut must gain clearly.
        if (
            2 * node < len(spans)
            and spans[2 * node, 1]
            and costs[2 * node] + costs[2 * node + 1] < costs[node] - size / 20
        ):
            costs[node], whole[node] = costs[2 * node] + costs[2 * node + 1], 0
    kept[1] = True
    for node in range(1, len(spans)):
        if kept[node] and not whole[node]:
            kept[node], kept[2 * node], kept[2 * node + 1] = False, True, True


@kernel_inline
def squared_distance(point: Floats, mean: Floats, root: Floats, scratch: Floats) -> float:
    """Mahalanobis's."""
    for i in range(len(point)):
        scratch[i] = point[i] - mean[i]
    solve(root, scratch)
    result = 0.0
    for i in range(len(point)):
        result += scratch[i] * scratch[i]
    return result


@kernel
def _grow(
    points: Floats, top: int, end: int, offsets: Floats, order: Integers, spans: Integers, means: Floats, roots: Floats
) -> None:
    """Describe and halve the node `top`, and its descendants up to the number `end`.

    `offsets` is working space with a row for each coordinate, so that the long loops run over points.
    """
    dimension, fewest, width = points.shape[1], points.shape[1] + 3, 1
    while top * width < end:
        for node in range(top * width, (top + 1) * width):
            first, last = spans[node, 0], spans[node, 1]
            if last > first:
                _describe(points, order[first:last], offsets, means[node], roots[node])
            if 2 * node < len(means) and last - first >= 2 * fewest:
                middle = first + _halve(offsets[:dimension], order[first:last], roots[1], offsets[dimension])
                if first + fewest <= middle <= last - fewest:
                    spans[2 * node, 0], spans[2 * node, 1] = first, middle
                    spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, last
        width *= 2


@kernel_part
def _describe(points: Floats, members: Integers, offsets: Floats, mean: Floats, root: Floats) -> None:
    """It leaves the members' offsets from their mean at the start of each row."""
    dimension, count = len(mean), len(members)
    for place in range(count):
        point = points[members[place]]
        for i in range(dimension):
            offsets[i, place] = point[i]
    for i in range(dimension):
        row = offsets[i, :count]
        mean[i] = centre = total(row) / count
        for place in range(count):
            row[place] -= centre
    for first in range(0, count, CACHED_POINTS):
        last = min(first + CACHED_POINTS, count)
        for i in range(dimension):
            for j in range(i + 1):
                root[i, j] += dot(offsets[i, first:last], offsets[j, first:last])
    for i in range(dimension):
        for j in range(i + 1):
            root[i, j] /= max(count - 1, 1)
        root[i, i] = root[i, i] * (1 + 1e-12) + 1e-30 * (1 + mean[i] ** 2)  # copies of one point still get a width
    cholesky(root)


@kernel_part
def _halve(offsets: Floats, members: Integers, whole: Floats, spare: Floats) -> int:
    """Put one half of a 2-means split first, and give its size. Each axis is scaled by the whole cloud's spread."""
    dimension, count = len(offsets), len(members)
    precision, left, sides = local(dimension), local(dimension), spare[:count]
    sides[:] = 0.0
    for i in range(dimension):
        precision[i] = weight = 1 / dot(whole[i, : i + 1], whole[i, : i + 1])
        row = offsets[i]
        for place in range(count):
            sides[place] += weight * row[place] ** 2
    farthest = sides.argmax()
    for i in range(dimension):
        left[i] = offsets[i, farthest]
    balance = 1.0  # the halves' means are `left` and -balance × left
    for _ in range(ROUNDS):
        sides[:] = -(1 - balance) / 2 * weighted_dot(precision, left, left)
        for i in range(dimension):
            row, weight = offsets[i], precision[i] * left[i]
            for place in range(count):
                sides[place] += weight * row[place]
        for place in range(count):
            sides[place] = sides[place] > 0
        size = total(sides)
        if size == 0 or size == count:
            break
        balance, before = size / (count - size), balance
        moved = balance != before
        for i in range(dimension):
            centre = dot(sides, offsets[i]) / size
            moved, left[i] = moved | (centre != left[i]), centre
        if not moved:
            break
    ahead = 0
    for place in range(count):
        members[place], members[ahead] = members[ahead], members[place]
        ahead += int(sides[place])
    return ahead
