"""Hidalgo's sampler of labels (Allegra et al. 2020), with the classes' weights and dimensions summed out.

Neighbours reward one another for sharing a label, as in a Potts model. A graph of nearest neighbours falls into knots
that no change of one label can turn, so each sweep also relabels Swendsen and Wang's clusters.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import comb, gammaln

from explorer.numerics.acceptance import accept
from explorer.numerics.bursts import fill_burst
from explorer.numerics.forests import join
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
    """Working space.

    Attributes
    ----------
    growth
        By a class's size, what one more row adds to its log weight, if its dimension is not summed out.
    fields
        (classes, rows): the rest of each row's log weight in each class.
    draws, parents
        Random bits for each link, and the forest of clusters.
    sizes, sums, large
        At each cluster's root, its rows and the sum of their log ratios. And the roots of the large ones.
    """

    growth: Floats
    fields: Floats
    draws: Stream
    parents: np.ndarray
    sizes: Integers
    sums: Floats
    large: Integers


def bench_for(model: Model, graph: Graph) -> Bench:
    rows = len(graph.logs)
    return Bench(
        growth=np.diff(model.by_size) - np.log(model.shape + np.arange(rows)),
        fields=np.empty((model.classes, rows)),
        draws=np.empty(max(rows, graph.nearest.size // 2 + 1), np.uint64),
        parents=np.empty(rows, np.uint32),
        sizes=np.empty(rows, np.int64),
        sums=np.empty(rows),
        large=np.empty(math.isqrt(LARGE * rows) + 1, np.int64),
    )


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
    """Draw a class for a cluster of class `old`. `gains` is working space."""
    sizes, totals, scores, joined = classes
    without, top = _score(model, sizes[old] - size, totals[old] - total), -np.inf
    for k in range(model.classes):
        joined[k] = scores[k] if k == old else _score(model, sizes[k] + size, totals[k] + total)
        gains[k] = joined[k] - (without if k == old else scores[k])
        top = max(top, gains[k])
    running = 0.0
    for k in range(model.classes):
        running += exp(gains[k] - top)
        gains[k] = running
    new, chosen = 0, uniform(stream) * running
    for k in range(model.classes):
        new += gains[k] <= chosen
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
def _relabel_rows(model: Model, graph: Graph, chain: Chain, classes: tuple, bench: Bench) -> None:
    """With dimensions drawn for the moment, each row in turn takes the class of highest log weight plus Gumbel noise.

    All of that but the classes' sizes is worked out beforehand, in vector steps.
    """
    (sizes, totals, scores, _), labels, fields, logs = classes, chain.labels, bench.fields, graph.logs
    for k in range(model.classes):
        log_dimension = log_gamma(chain.stream, model.shape + sizes[k]) - math.log(model.rate + totals[k])
        dimension, field, draws = math.exp(log_dimension), fields[k], bench.draws[: len(labels)]
        fill_burst(chain.stream, draws)
        for i in range(len(labels)):
            field[i] = -log((np.int64(draws[i] >> np.uint64(12)) + 0.5) * 2.0**-52)
        for i in range(len(labels)):
            field[i] = log_dimension - dimension * logs[i] - log(field[i])
    for i in range(len(labels)):
        for other in graph.nearest[i]:
            fields[labels[other], i] += model.pull
            fields[labels[i], other] += model.pull
    for i in range(len(labels)):
        old, new, top = any_integer(labels[i]), 0, -np.inf
        for k in range(model.classes):
            weight = fields[k, i] + bench.growth[np.uint64(sizes[k] - (k == old))]
            new, top = k if weight > top else new, max(weight, top)
        if new != old:
            labels[i] = new
            for k, sign in ((old, -1), (new, 1)):
                sizes[k], totals[k] = sizes[k] + sign, totals[k] + sign * logs[i]
                for link in range(graph.starts[i], graph.starts[i + 1]):
                    fields[k, graph.ends[link]] += sign * model.pull
    for k in range(model.classes):
        scores[k] = _score(model, sizes[k], totals[k])


@kernel_part
def _grow_clusters(model: Model, graph: Graph, chain: Chain, bench: Bench) -> None:
    """Bond rows of one class along their links at random. Each row's parent is then the root of its cluster."""
    labels, parents, (rows, links) = chain.labels, bench.parents, graph.nearest.shape
    fill_burst(chain.stream, bench.draws[: rows * links // 2 + 1])
    draws, threshold = bench.draws.view(np.uint32), np.uint32(-math.expm1(-model.pull) * (2**32 - 1))
    for i in range(rows):
        parents[i], bench.sizes[i], bench.sums[i] = i, 0, 0.0
    for link in range(links):  # in this order, one join seldom waits for the last
        for i in range(rows):
            other = graph.nearest[i, link]
            bonded = (labels[other] == labels[i]) & (draws[np.uint64(link * rows + i)] < threshold)
            join(parents, i, i + bonded * (other - i))  # joining a row to itself is cheaper than a branch
    for i in range(rows):
        parents[i] = root = parents[parents[i]]
        bench.sizes[root] += 1
        bench.sums[root] += graph.logs[i]


@kernel_part
def _relabel_clusters(model: Model, chain: Chain, classes: tuple, bench: Bench) -> None:
    labels, gains, large = chain.labels, local(model.classes), any_integer(0)
    for root in range(len(labels)):
        old, size, total = any_integer(labels[root]), bench.sizes[root], bench.sums[root]
        if size:
            labels[root] = _move(model, chain.stream, classes, gains, old, size, total)
            if size**2 * LARGE > len(labels):
                bench.large[large] = root
                large += 1
    _trade_clusters(model, chain, classes, bench, large)
    for i in range(len(labels)):
        labels[i] = labels[bench.parents[i]]


@kernel_part
def _trade_clusters(model: Model, chain: Chain, classes: tuple, bench: Bench, large: int) -> None:
    """The model keeps the classes near their sizes, so a large cluster can leave only as another takes its place."""
    (sizes, totals, scores, _), labels = classes, chain.labels
    for _trade in range(TRADES * large):
        one, other = bench.large[integer(chain.stream, large)], bench.large[integer(chain.stream, large)]
        a, b = labels[one], labels[other]
        if a == b:
            continue
        size, total = bench.sizes[other] - bench.sizes[one], bench.sums[other] - bench.sums[one]
        of_a, of_b = (
            _score(model, sizes[a] + size, totals[a] + total),
            _score(model, sizes[b] - size, totals[b] - total),
        )
        if accept(chain.stream, of_a + of_b - scores[a] - scores[b]):
            sizes[a], totals[a], scores[a], labels[one] = sizes[a] + size, totals[a] + total, of_a, b
            sizes[b], totals[b], scores[b], labels[other] = sizes[b] - size, totals[b] - total, of_b, a


@kernel
def sweep(model: Model, graph: Graph, chain: Chain, bench: Bench, count: int, tape: Tape, snapshots: Tape) -> None:
    """A point holds the classes' dimensions, their weights and the watched labels."""
    number, labels = model.classes, chain.labels
    sizes, totals = local_integers(number), local(number)
    classes = sizes, totals, local(number), local(number)
    point = local(2 * number + len(graph.watched))
    _tally(model, graph, labels, classes)
    for step in range(count):
        _relabel_rows(model, graph, chain, classes, bench)
        _grow_clusters(model, graph, chain, bench)
        _relabel_clusters(model, chain, classes, bench)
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
