"""Metropolis moves on an association, each of which changes two tracks at most.

A conditional filter seldom changes the early sightings. These moves reach all of them alike. Each starts from one
sighting and a partner, which is usually a neighbour.
"""

import math

import numpy as np

from explorer.families.tracking.model import (
    CLUTTER,
    FOUND,
    KEPT_DENSITY,
    TIME,
    Law,
    X,
    Y,
    log_density,
    log_labels,
    log_places,
    misfit,
)
from explorer.numerics.acceptance import accept
from explorer.numerics.jit import Floats, Integers, kernel_inline, kernel_part
from explorer.numerics.random import Stream, integer, uniform
from explorer.numerics.vector import exp

NEIGHBOURS = 12
#: In choosing neighbours, the whole span of time counts as this many standard deviations of place.
TIME_AS_PLACE = 0.2
#: The chances that a partner is any sighting at all; and that a sighting is offered a new track, or likewise none.
ANYWHERE, ALONE = 0.1, 0.15
#: The kinds of move, as the upper ends of their shares. The rest split or merge.
MOVE, EXCHANGE, CROSS, CUT = 0.45, 0.55, 0.65, 0.8
#: A move whose places fit worse by this much for each sighting involved is judged on those first, which is quicker.
HOPELESS = 2.0


def neighbours_of(rows: Floats) -> Integers:
    from scipy.spatial.distance import cdist

    scaled = rows[:, [TIME, X, Y]] * [TIME_AS_PLACE, 1, 1]
    distances, count = cdist(scaled, scaled, "sqeuclidean"), min(NEIGHBOURS, len(rows) - 1)
    np.fill_diagonal(distances, np.inf)
    return np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1).astype(np.int64)


@kernel_part
def _offer(i: int, label: int, labels: Integers, sizes: Integers, near: Integers) -> float:
    """The chance that sighting i, were it elsewhere, would be offered this label."""
    others = 0 if label == CLUTTER else sizes[label] - (labels[i] == label)
    if not others:
        return ALONE
    close = 0
    for k in near:
        close += labels[k] == label
    return (1 - 2 * ALONE) * ((1 - ANYWHERE) * close / len(near) + ANYWHERE * others / (len(labels) - 1))


@kernel_part
def _affinity(row: Floats, anchor: Floats, law: Law) -> float:
    apart = law.noise + law.roaming * (1 - exp(-law.reversion * abs(row[TIME] - anchor[TIME])))
    return log_density(misfit(row, law, anchor[X], anchor[Y], 2 * apart, 2 * apart))


@kernel_inline
def _split_or_merge(
    rows: Floats, law: Law, i: int, j: int, other: int, members: Integers, stream: Stream, labels: Integers
) -> float:
    """A split gives j the label `other`, and each sighting follows whichever of i and j it is more like."""
    own, splitting, log_chance = labels[i], labels[i] == labels[j], 0.0
    for k in members:
        leaves = k == j
        if k != i and k != j:
            lean = _affinity(rows[k], rows[i], law) - _affinity(rows[k], rows[j], law)
            chance = 0.01 + 0.98 / (1 + exp(min(lean, 50.0)))
            leaves = uniform(stream) < chance if splitting else labels[k] == other
            log_chance += math.log(chance if leaves else 1 - chance)
        labels[k] = other if splitting and leaves else own
    return -log_chance if splitting else log_chance


@kernel_inline
def _cut_or_join(i: int, j: int, other: int, members: Integers, labels: Integers) -> float:
    """Start a new track at the later of the two, or undo just such a cut."""
    own, cutting, later, fits = labels[i], labels[i] == labels[j], max(i, j), True
    tail = labels[later]
    for k in members:
        fits = fits and (cutting or (labels[k] == tail) == (k >= later))
        labels[k] = other if cutting and k >= later else own
    return 0.0 if fits else -np.inf


@kernel_part
def relink(
    rows: Floats,
    law: Law,
    neighbours: Integers,
    outlook: Floats,
    moves: int,
    stream: Stream,
    beliefs: Floats,
    spare: Integers,
    labels: Integers,
) -> None:
    """`beliefs` and `spare`, which holds five numbers for each sighting, are working space."""
    n = len(labels)
    proposed, sizes, found, tallies = spare[:n], spare[n : 2 * n], spare[2 * n : 3 * n], spare[3 * n :]
    for k in range(n):
        proposed[k], sizes[k], found[k] = labels[k], 0, k
    log_places(rows, law, labels, found, beliefs)
    for k in range(n):
        beliefs[k, KEPT_DENSITY] = beliefs[k, FOUND]
        sizes[max(labels[k], 0)] += labels[k] != CLUTTER
    log_prior = log_labels(rows, law, labels, outlook, tallies)
    for _ in range(moves):
        i, kind, way = integer(stream, n), uniform(stream), uniform(stream)
        j = neighbours[i, integer(stream, neighbours.shape[1])]
        if uniform(stream) < ANYWHERE:
            j = (i + 1 + integer(stream, n - 1)) % n
        own, other, fresh = labels[i], labels[j], False
        if kind < MOVE and way < ALONE:
            other, fresh = own, own == CLUTTER or sizes[own] > 1
        elif kind < MOVE and way < 2 * ALONE:
            other = CLUTTER
        elif (other == CLUTTER and not MOVE <= kind < EXCHANGE) or (own == CLUTTER and kind >= EXCHANGE):
            continue
        elif kind >= CROSS:
            fresh = own == other
        if fresh:
            other = 0
            while sizes[other]:
                other += 1
        if own == other:
            continue
        count = 0
        for k in range(n):
            found[np.uint64(count)] = k
            count += (labels[k] == own) | (labels[k] == other)
        members, log_ratio = found[:count], 0.0
        if kind < MOVE:
            proposed[i], near = other, neighbours[i]
            log_ratio = math.log(_offer(i, own, labels, sizes, near) / _offer(i, other, labels, sizes, near))
        elif kind < EXCHANGE:
            proposed[i], proposed[j] = other, own
        elif kind < CROSS:  # the two tracks swap all that came before the pair, or all that came after
            for k in members:
                if k < min(i, j) if way < 0.5 else k > max(i, j):
                    proposed[k] = own + other - labels[k]
        elif kind < CUT:
            log_ratio = _cut_or_join(i, j, other, members, proposed)
        else:
            log_ratio = _split_or_merge(rows, law, i, j, other, members, stream, proposed)
        taken = False
        if log_ratio > -np.inf:
            gain = log_places(rows, law, proposed, members, beliefs)
            for k in members:
                gain -= beliefs[k, KEPT_DENSITY]
            # Accepting in two stages keeps detailed balance, since the reverse move has the opposite `excess`.
            excess = math.copysign(max(abs(gain) - HOPELESS * (count + 4), 0.0), gain)
            if excess >= 0 or accept(stream, excess):
                new_prior = log_labels(rows, law, proposed, outlook, tallies)
                taken = accept(stream, log_ratio + gain - excess + new_prior - log_prior)
                log_prior = new_prior if taken else log_prior
        for k in members:
            if taken:
                sizes[max(labels[k], 0)] -= labels[k] != CLUTTER
                sizes[max(proposed[k], 0)] += proposed[k] != CLUTTER
                labels[k], beliefs[k, KEPT_DENSITY] = proposed[k], beliefs[k, FOUND]
            proposed[k] = labels[k]
