"""Simulating graphs, and the pseudo-likelihood.

Single ties alone cannot carry a chain between sparse graphs and nearly complete ones, though a model may weigh both
alike. So each sweep makes two offers that can: the far extreme itself, and the complement.
"""

import math
from typing import Any

import numpy as np
from numba import carray

from explorer.families.network.graph import (
    DEGREES_ONLY,
    DEPTH,
    JUMPS,
    NODES,
    OBSERVED_EDGES,
    PAIRED,
    PROPOSALS,
    TERMS,
    TRIANGLES,
    Graph,
    Model,
    add,
    clear,
    count_terms,
    ends_of,
    flip,
    gain,
    graph_at,
    invert,
    model_at,
    paired,
    partners,
    tied,
    views,
    weigh,
)
from explorer.families.network.terms import BY_DEGREE, BY_EDGE_PARTNERS
from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part
from explorer.numerics.random import STATE_WORDS, Stream, uniform, word
from explorer.numerics.vector import dot, exp

#: The rows of a graph's weights that follow the three summed tables.
_DEGREE_ODDS, _PARTNER_ODDS = 3, 4
_STEEPEST = 600.0


@kernel_inline
def _any_pair(bits: np.uint64, size: int) -> tuple[Any, Any]:
    """From all but the lowest bit."""
    i = (np.int64(bits >> np.uint64(32)) * size) >> 32
    j = (np.int64(bits & np.uint64(0xFFFFFFFE)) * (size - 1)) >> 32
    return i, j + (j >= i)


@kernel_part
def _tabulate_odds(model: Model, graph: Graph) -> bool:
    """Whether a tie's odds are a product of factors for its ends' degrees and its partners. It fills those in."""
    weights, tame = graph.weights, model.head[DEPTH] <= TRIANGLES and not model.head[PAIRED]
    for count in range((weights.shape[1] - 1) * tame):
        by_degree = weights[BY_DEGREE, count + 1] - weights[BY_DEGREE, count]
        by_partners = 3 * weights[BY_EDGE_PARTNERS, count]
        weights[_DEGREE_ODDS, count], weights[_PARTNER_ODDS, count] = exp(by_degree), exp(by_partners)
        tame &= max(abs(by_degree), abs(by_partners)) < _STEEPEST / 3
    return tame


@kernel_inline
def _odds(model: Model, theta: Floats, graph: Graph, tabulated: bool, i: int, j: int, present: Any) -> float:
    """Of a tie between two nodes, given all other pairs."""
    depth, odds_by = int(model.head[DEPTH]), graph.weights
    if not tabulated:
        return exp(min(gain(model, theta, graph, depth, model.head[PAIRED] > 0, i, j, present), _STEEPEST))
    odds = odds_by[_DEGREE_ODDS, np.uint64(graph.degrees[np.uint64(i)] - present)]
    odds *= odds_by[_DEGREE_ODDS, np.uint64(graph.degrees[np.uint64(j)] - present)]
    return odds * odds_by[_PARTNER_ODDS, np.uint64(partners(graph, i, j))] if depth else odds


@kernel_part
def _toggle(model: Model, theta: Floats, graph: Graph, stream: Stream, tabulated: bool) -> None:
    """Half the proposals add a tie to any pair, and half remove one of the edges, which suits sparse graphs.

    The kind of a proposal is known early, so a branch on it costs little. Masks decide whether it is taken.
    """
    size, count, edges = len(graph.degrees), graph.listed[0], graph.edges
    per_dyad = 2 / (size * (size - 1))
    for _ in range(int(model.head[PROPOSALS])):
        bits, luck = word(stream), uniform(stream)
        if not bits & np.uint64(1):
            i, j = _any_pair(bits, size)
            present = tied(graph, i, j)
            odds = _odds(model, theta, graph, tabulated, i, j, present)
            added = np.int64(luck * ((count + 1) * per_dyad) < odds) & ~present
            flip(graph, i, j, added)
            edges[np.uint64(count)] = (i << 32) | j  # beyond the list, unless it was added
            count += added
        elif count:
            place = np.uint64((np.int64(bits >> np.uint64(32)) * count) >> 32)
            edge, last = edges[place], edges[np.uint64(count - 1)]
            i, j = ends_of(edge)
            removed = np.int64(luck * _odds(model, theta, graph, tabulated, i, j, np.int64(1)) < count * per_dyad)
            flip(graph, i, j, -removed)
            edges[place] = edge ^ ((edge ^ last) & -removed)
            count -= removed
    graph.listed[0] = count


@kernel_part
def _log_offered(model: Model, edges: int, dyads: int) -> float:
    """The chance of being offered one graph: its size from a Cauchy law about the observed, and its ties at random."""
    apart, width = edges - model.head[OBSERVED_EDGES], _width(model, dyads)
    chance = math.atan2(width, width**2 + apart**2 - 0.25) / math.pi
    return math.log(chance) - math.lgamma(dyads + 1) + math.lgamma(edges + 1) + math.lgamma(dyads - edges + 1)


@kernel_inline
def _width(model: Model, dyads: int) -> float:
    return 1 + math.sqrt(min(model.head[OBSERVED_EDGES], dyads - model.head[OBSERVED_EDGES]))


@kernel_part
def _scatter(graph: Graph, edges: int, dyads: int, stream: Stream) -> None:
    """Make it any graph with so many edges, each as likely as the next."""
    clear(graph)
    while graph.listed[0] < min(edges, dyads - edges):
        i, j = _any_pair(word(stream), len(graph.degrees))
        if not tied(graph, i, j):
            add(graph, i, j)
    if 2 * edges > dyads:
        invert(graph)


@kernel_part
def _offer_pole(model: Model, theta: Floats, graph: Graph, stream: Stream, statistic: Floats) -> None:
    """A Metropolis-Hastings jump to whichever of the complete and empty graphs is further from the data, or back."""
    dyads = len(graph.degrees) * (len(graph.degrees) - 1) // 2
    pole = dyads if 2 * model.head[OBSERVED_EDGES] < dyads else 0
    height, luck = dot(theta, model.complete if pole else model.empty), math.log(1 - uniform(stream))
    if graph.listed[0] != pole:
        count_terms(model, graph, statistic)
        rise = height - dot(theta, statistic)
        if luck < rise and luck < rise + _log_offered(model, graph.listed[0], dyads):
            _scatter(graph, pole, dyads, stream)
        return
    edges = np.rint(model.head[OBSERVED_EDGES] + _width(model, dyads) * math.tan(math.pi * (uniform(stream) - 0.5)))
    if 0 <= edges <= dyads and edges != pole:
        _scatter(graph, int(edges), dyads, stream)
        count_terms(model, graph, statistic)
        if luck >= dot(theta, statistic) - height - _log_offered(model, int(edges), dyads):
            _scatter(graph, pole, dyads, stream)


@kernel_part
def _offer_complement(model: Model, theta: Floats, graph: Graph, stream: Stream) -> None:
    """Stars make two phases that mirror each other. Barker's rule stops the chain from merely alternating."""
    size, rise = len(graph.degrees), 0.0
    for degree in graph.degrees:
        rise += graph.weights[BY_DEGREE, size - 1 - degree] - graph.weights[BY_DEGREE, degree]
    for term in range(len(theta)):
        if model.pairings[term]:
            rise += theta[term] * model.complete[term]
            for place in range(graph.listed[0]):
                rise -= 2 * theta[term] * paired(model, term, *ends_of(graph.edges[place]))
    if uniform(stream) * (1 + math.exp(-rise)) < 1:
        invert(graph)


def simulate(
    theta: Any, sweeps: int, restart: int, data: Any, observed: Any, auxiliary: Any, stream: Any, statistic: Any
) -> float:
    model = model_at(data)
    size, width = int(model.head[NODES]), int(model.head[TERMS])
    graph, coefficients, out = graph_at(auxiliary, size), carray(theta, width), carray(statistic, width)
    randoms = carray(stream, STATE_WORDS)
    if restart:
        start = graph_at(observed, size)
        clear(graph)
        for place in range(start.listed[0]):
            add(graph, *ends_of(start.edges[place]))
    weigh(model, coefficients, graph)
    tabulated = _tabulate_odds(model, graph)
    for _ in range(sweeps):
        if model.head[JUMPS] and model.head[DEPTH] == DEGREES_ONLY:
            _offer_complement(model, coefficients, graph, randoms)
        _toggle(model, coefficients, graph, randoms, tabulated)
        if model.head[JUMPS]:
            _offer_pole(model, coefficients, graph, randoms, out)
    count_terms(model, graph, out)
    return 0.0


def pseudo(theta: Any, data: Any, observed: Any) -> float:
    """A logistic regression of each tie on what it would add to S. Equal rows are counted together."""
    cases, result = model_at(data).cases, 0.0
    for case in range(cases.shape[1]):
        logit = 0.0
        for term in range(len(cases) - 2):
            logit += theta[term] * cases[term, case]
        result += cases[-2, case] * logit - cases[-1, case] * (max(logit, 0.0) + math.log1p(exp(-abs(logit))))
    return result


@kernel
def fill_gains(data: Floats, state: Integers, theta: Floats, out: Floats) -> None:
    """For every pair, in the order of `numpy.tril_indices`."""
    model, graph = views(data, state)
    depth, pairs = int(model.head[DEPTH]), model.head[PAIRED] > 0
    weigh(model, theta, graph)
    for i in range(len(graph.degrees)):
        for j in range(i):
            out[i * (i - 1) // 2 + j] = gain(model, theta, graph, depth, pairs, i, j, tied(graph, i, j))
