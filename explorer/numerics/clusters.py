"""Covering a cloud of points with a few Gaussians or ellipsoids."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part, local, local_integers
from explorer.numerics.threads import mapped
from explorer.numerics.triangular import cholesky, log_determinant, solve
from explorer.numerics.vector import dot, total, weighted_dot

MOST_DEPTH = 7
ROUNDS, CACHED_POINTS = 6, 512
VALUES_WORTH_SHARING = 40_000


class Clusters(NamedTuple):
    """Cluster c has the points ``labels == c``, and covariance ``roots[c] @ roots[c].T``."""

    labels: Integers
    sizes: Integers
    means: Floats
    roots: Floats


class Tree(NamedTuple):
    """Node n has the points ``order[slice(*spans[n])]``, and the children 2n and 2n + 1. Node 1 is the whole cloud.

    Its place in `roots` holds its scatter at first.
    """

    points: Floats
    precision: Floats  # of the whole cloud, along each axis
    order: Integers
    spans: Integers
    means: Floats
    roots: Floats


def cluster(points: Floats, threads: int = 1) -> Clusters:
    """Halve the cloud again and again, then keep the cuts that fit it better.

    No single cut helps with a grid of modes, so cuts are judged only once all have been made.
    """
    count, dimension = points.shape
    nodes = 2 ** (1 + min(MOST_DEPTH, max(0, int(math.log2(count / (dimension + 2))) + 2)))
    spans, labels, leaves = np.zeros((nodes, 2), np.int64), np.empty(count, np.int64), np.empty(nodes, np.int64)
    means, roots = np.zeros((nodes, dimension)), np.zeros((nodes, dimension, dimension))
    order, spans[1, 1] = np.arange(count), count
    _grow(Tree(np.ascontiguousarray(points), np.empty(dimension), order, spans, means, roots), threads, 1)
    leaves = leaves[: _prune(spans, roots, order, labels, leaves)]
    return Clusters(labels, np.bincount(labels), means[leaves], roots[leaves])


def _grow(tree: Tree, threads: int, top: int) -> None:
    nodes, dimension = tree.means.shape
    size = int(tree.spans[top, 1] - tree.spans[top, 0])
    shared = threads > 1 and size * dimension > VALUES_WORTH_SHARING and 2 * top < nodes
    end = top + 1 if shared else nodes
    _cut(tree, top, end, np.empty((dimension + 1, size)))
    if shared:
        mapped(partial(_grow, tree, threads), [2 * top, 2 * top + 1], threads)
    _pool(top, end, tree.spans, tree.means, tree.roots)


@kernel
def _prune(spans: Integers, roots: Floats, order: Integers, labels: Integers, leaves: Integers) -> int:
    """List and count the nodes of the cheapest cover. A point pays for its cluster's volume, and for naming it."""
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
    node, count = 1, 0
    while node:  # from left to right
        while not whole[node]:
            node *= 2
        for place in range(spans[node, 0], spans[node, 1]):
            labels[order[place]] = count
        leaves[count], count = node, count + 1
        while node % 2:
            node //= 2
        node += node > 0
    return count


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


@kernel_inline
def _is_under(node: int, top: int) -> bool:
    while node > top:
        node >>= 1
    return node == top


@kernel
def _cut(tree: Tree, top: int, end: int, offsets: Floats) -> None:
    """Halve the node `top`, and its descendants up to the number `end`. Those that stay whole get their scatter.

    `offsets` is working space with a row for each coordinate, so that the long loops run over points.
    """
    points, precision, order, spans, means, scatters = tree
    dimension, fewest = points.shape[1], points.shape[1] + 3
    for node in range(top, end):
        if not (_is_under(node, top) and spans[node, 1]):
            continue
        first, last = spans[node, 0], spans[node, 1]
        _centre(points, order[first:last], offsets, means[node])
        if node == 1:
            for i in range(dimension):
                precision[i] = 1 / _variance(dot(offsets[i], offsets[i]), last, means[1, i])
        middle = first
        if 2 * node < len(means) and last - first >= 2 * fewest:
            middle += _halve(offsets[:dimension], order[first:last], precision, offsets[dimension])
        if first + fewest <= middle <= last - fewest:
            spans[2 * node, 0], spans[2 * node, 1] = first, middle
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, last
        else:
            _add_scatter(offsets, last - first, scatters[node])


@kernel
def _pool(top: int, end: int, spans: Integers, means: Floats, roots: Floats) -> None:
    """Going back up, a node's scatter follows from its halves', which can then give way to their roots."""
    for node in range(min(end, len(spans) // 2) - 1, top - 1, -1):
        if not (_is_under(node, top) and spans[2 * node, 1]):
            continue
        left, right = 2 * node, 2 * node + 1
        on_left, on_right = spans[left, 1] - spans[left, 0], spans[right, 1] - spans[right, 0]
        for i in range(means.shape[1]):
            apart = (means[left, i] - means[right, i]) * on_left * on_right / (on_left + on_right)
            for j in range(i + 1):
                roots[node, i, j] = roots[left, i, j] + roots[right, i, j] + apart * (means[left, j] - means[right, j])
        _take_root(roots[left], on_left, means[left])
        _take_root(roots[right], on_right, means[right])
    if top == 1:
        _take_root(roots[1], spans[1, 1], means[1])


@kernel_inline
def _variance(scatter: float, count: int, mean: float) -> float:
    """Copies of one point still get a width."""
    return scatter / max(count - 1, 1) * (1 + 1e-12) + 1e-30 * (1 + mean**2)


@kernel_part
def _take_root(scatter: Floats, count: int, mean: Floats) -> None:
    """Replace it by the root of the covariance."""
    share = 1 / max(count - 1, 1)
    for i in range(len(mean)):
        for j in range(i):
            scatter[i, j] *= share
        scatter[i, i] = _variance(scatter[i, i], count, mean[i])
    cholesky(scatter)


@kernel_part
def _centre(points: Floats, members: Integers, offsets: Floats, mean: Floats) -> None:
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


@kernel_part
def _add_scatter(offsets: Floats, count: int, scatter: Floats) -> None:
    for first in range(0, count, CACHED_POINTS):
        last = min(first + CACHED_POINTS, count)
        for i in range(len(scatter)):
            for j in range(i + 1):
                scatter[i, j] += dot(offsets[i, first:last], offsets[j, first:last])


@kernel_part
def _halve(offsets: Floats, members: Integers, precision: Floats, spare: Floats) -> int:
    """Put one half of a 2-means split first, and give its size. Each axis has the whole cloud's `precision`."""
    dimension, count = len(offsets), len(members)
    left, sides = local(dimension), spare[:count]
    sides[:] = 0.0
    for i in range(dimension):
        row, weight = offsets[i], precision[i]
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
