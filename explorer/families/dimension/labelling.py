"""Hidalgo's sampler of labels (Allegra et al. 2020), with the classes' weights and dimensions summed out.

Neighbours reward one another for sharing a label, as in a Potts model. A graph of nearest neighbours falls into knots
that no change of one label can turn, so each sweep also relabels Swendsen and Wang's clusters.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import comb, gammaln

from explorer.numerics.acceptance import accept
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import (
    Floats,
    Integers,
    any_integer,
    kernel,
    kernel_inline,
    kernel_part,
    local,
    local_integers,
)
from explorer.numerics.random import Stream, integer, log_gamma, uniform
from explorer.numerics.vector import exp, log

#: Each draw keeps the labels of this many rows, by which it is relabelled.
WATCHED = 100
#: A cluster is large from √(rows / LARGE) rows on, and each such is offered this many trades of labels in a sweep.
LARGE, TRADES = 16, 8


class Graph(NamedTuple):
    """Row i's `nearest` (rows, q), and the `ends` from `starts[i]` on of all its links, whichever way they point."""

    logs: Floats
    nearest: np.ndarray
    starts: Integers
    ends: np.ndarray
    watched: Integers


class Model(NamedTuple):
    """`by_size` is the part of a class's log weight that depends on its size alone. `pull` is the logit of ζ."""

    classes: int
    shape: float
    rate: float
    pull: float
    by_size: Floats


class Chain(NamedTuple):
    stream: Stream
    labels: np.ndarray


class Bench(NamedTuple):
    """Working space. `spans` has each large cluster's start among the `members`, its size and its label."""

    reached: np.ndarray
    members: Integers
    spans: Integers
    sums: Floats


def bench_for(rows: int) -> Bench:
    most = math.isqrt(LARGE * rows) + 1
    return Bench(np.empty(rows, bool), np.empty(rows + 1, np.int64), np.empty((most, 3), np.int64), np.empty(most))


def graph_of(logs: Floats, nearest: Integers) -> Graph:
    rows, own = len(logs), np.indices(nearest.shape)[0].ravel()
    sources, targets = np.r_[own, nearest.ravel()], np.r_[nearest.ravel(), own]
    starts = np.r_[0, np.bincount(sources).cumsum()]
    watched = np.arange(rows) if rows <= WATCHED else np.random.default_rng(0).permutation(rows)[:WATCHED]
    ends = targets[np.argsort(sources, kind="stable")]
    return Graph(logs, np.ascontiguousarray(nearest, np.uint32), starts, ends.astype(np.uint32), watched)


def model_of(graph: Graph, classes: int, zeta: float, shape: float, rate: float) -> Model:
    """A class of N rows whose log ratios sum to S has the weight N! Γ(shape + N) / (rate + S)^(shape + N) / Z(N)^N.

    The first factors are what its share and its dimension leave when summed out. Z(N), the authors' constant for one
    row's neighbours, is `ways` but for a factor that every labelling shares.
    """
    (rows, count), odds = graph.nearest.shape, zeta / (1 - zeta)
    sizes = np.arange(rows + 1)
    ways = sum(
        comb(sizes[1:] - 1, alike) * comb(rows - sizes[1:], count - alike) * odds**alike for alike in range(count + 1)
    )
    by_size = gammaln(sizes + 1) + gammaln(sizes + shape) - sizes * np.r_[0, np.log(ways)]
    return Model(classes, float(shape), float(rate), math.log(odds), by_size)


@kernel_inline
def _score(model: Model, size: int, total: float) -> float:
    return model.by_size[size] - (model.shape + size) * log(model.rate + max(total, 0.0))


@kernel_inline
def _move(model: Model, stream: Stream, classes: tuple, gains: Floats, old: int, size: int, total: float) -> int:
    """Draw a class for some rows of class `old`. `gains` holds what their links add to each, and is cleared."""
    sizes, totals, scores, joined = classes
    without, top = _score(model, sizes[old] - size, totals[old] - total), -np.inf
    for k in range(model.classes):
        joined[k] = scores[k] if k == old else _score(model, sizes[k] + size, totals[k] + total)
        gains[k] += joined[k] - (without if k == old else scores[k])
        top = max(top, gains[k])
    running = 0.0
    for k in range(model.classes):
        running += exp(gains[k] - top)
        gains[k] = running
    new, chosen = 0, uniform(stream) * running
    for k in range(model.classes):
        new += gains[k] <= chosen
        gains[k] = 0.0
    if new != old:
        sizes[old], totals[old], scores[old] = sizes[old] - size, totals[old] - total, without
        sizes[new], totals[new], scores[new] = sizes[new] + size, totals[new] + total, joined[new]
    return new


@kernel_part
def _tally(model: Model, graph: Graph, labels: np.ndarray, classes: tuple) -> float:
    """Count the classes afresh, so that rounding errors never build up. Give the labels' log weight."""
    sizes, totals, scores, _ = classes
    sizes[:], totals[:] = 0, 0.0
    alike = 0
    for i in range(len(labels)):
        sizes[labels[i]] += 1
        totals[labels[i]] += graph.logs[i]
        for j in range(graph.nearest.shape[1]):
            alike += labels[graph.nearest[i, j]] == labels[i]
    weight = model.pull * alike
    for k in range(model.classes):
        scores[k] = _score(model, sizes[k], totals[k])
        weight += scores[k]
    return weight


@kernel_part
def _relabel_rows(model: Model, graph: Graph, chain: Chain, classes: tuple, gains: Floats) -> None:
    labels = chain.labels
    for i in range(len(labels)):
        for link in range(graph.starts[i], graph.starts[i + 1]):
            gains[labels[graph.ends[link]]] += model.pull
        labels[i] = _move(model, chain.stream, classes, gains, any_integer(labels[i]), any_integer(1), graph.logs[i])


@kernel_part
def _relabel_clusters(model: Model, graph: Graph, chain: Chain, classes: tuple, gains: Floats, bench: Bench) -> int:
    """Each cluster grows from its first row through bonds, drawn as it reaches them. Give the number of large ones."""
    labels, (reached, members, spans, sums) = chain.labels, bench
    bonding, end, large = 1 - math.exp(-model.pull), any_integer(0), 0
    reached[:] = False
    for first in range(len(labels)):
        if reached[first]:
            continue
        reached[first], members[end] = True, first
        old, start, done, total = any_integer(labels[first]), end, end, 0.0
        end += 1
        while done < end:
            row = members[done]
            done, total = done + 1, total + graph.logs[row]
            for link in range(graph.starts[row], graph.starts[row + 1]):
                other = graph.ends[link]
                joins = (not reached[other]) & (labels[other] == old) & (uniform(chain.stream) < bonding)
                members[end] = other
                reached[other] |= joins
                end += joins
        new = _move(model, chain.stream, classes, gains, old, end - start, total)
        for place in range(start, end if new != old else start):
            labels[members[place]] = new
        if (end - start) ** 2 * LARGE > len(labels):
            spans[large, 0], spans[large, 1], spans[large, 2], sums[large] = start, end - start, new, total
            large += 1
    return large


@kernel_part
def _trade_clusters(model: Model, chain: Chain, classes: tuple, bench: Bench, large: int) -> None:
    """The model keeps the classes near their sizes, so a large cluster can leave only as another takes its place."""
    (sizes, totals, scores, _), (_, members, spans, sums) = classes, bench
    for _trade in range(TRADES * large):
        one, other = integer(chain.stream, large), integer(chain.stream, large)
        a, b = spans[one, 2], spans[other, 2]
        if a == b:
            continue
        size, total = spans[other, 1] - spans[one, 1], sums[other] - sums[one]
        of_a, of_b = (
            _score(model, sizes[a] + size, totals[a] + total),
            _score(model, sizes[b] - size, totals[b] - total),
        )
        if accept(chain.stream, of_a + of_b - scores[a] - scores[b]):
            sizes[a], totals[a], scores[a], spans[one, 2] = sizes[a] + size, totals[a] + total, of_a, b
            sizes[b], totals[b], scores[b], spans[other, 2] = sizes[b] - size, totals[b] - total, of_b, a
    for cluster in range(large):
        for place in range(spans[cluster, 0], spans[cluster, 0] + spans[cluster, 1]):
            chain.labels[members[place]] = spans[cluster, 2]


@kernel
def sweep(model: Model, graph: Graph, chain: Chain, bench: Bench, count: int, tape: Tape, snapshots: Tape) -> None:
    """A point holds the classes' dimensions, their weights and the watched labels."""
    number, labels = model.classes, chain.labels
    sizes, totals = local_integers(number), local(number)
    classes = sizes, totals, local(number), local(number)
    gains, point = local(number), local(2 * number + len(graph.watched))
    gains[:] = 0.0
    _tally(model, graph, labels, classes)
    for step in range(count):
        _relabel_rows(model, graph, chain, classes, gains)
        _trade_clusters(model, chain, classes, bench, _relabel_clusters(model, graph, chain, classes, gains, bench))
        weight, shares = _tally(model, graph, labels, classes), 0.0
        for k in range(number):
            point[k] = math.exp(log_gamma(chain.stream, model.shape + sizes[k])) / (model.rate + totals[k])
            point[number + k] = math.exp(log_gamma(chain.stream, 1.0 + sizes[k]))
            shares += point[number + k]
        for k in range(number):
            point[number + k] /= shares
        for place in range(len(graph.watched)):
            point[2 * number + place] = labels[graph.watched[place]]
        record(tape, step, point, weight, point[:0])
        record(snapshots, step, labels, 0.0, point[:0])
