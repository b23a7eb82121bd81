"""Rao-Blackwellised data association (Särkkä, Vehtari and Lampinen 2007).

Particles hold associations, and Kalman filters integrate the targets out.

Particles mostly agree about any one track, so each distinct track is a *node* that is scored once, and a particle is a
list of nodes. Every way to explain the next sighting is then weighed. Those that have a particle's share of the weight
or more are kept as they are, and the rest are thinned systematically. So no two particles are ever alike.

The comb that thins them runs node by node. Run particle by particle, it would fall in step with their equal weights,
and pick the same node in all of them.
"""

import math
from typing import Any

import numpy as np

from explorer.families.tracking.model import (
    BELIEF,
    CLUTTER,
    FAINTEST,
    LEAST_DENSITY,
    LOG_UNITS,
    NEW,
    TIME,
    Law,
    as_clutter,
    as_target,
    foresee,
    load,
    newborn,
    predicted,
    rows_of,
    store,
    updated,
)
from explorer.numerics.jit import Floats, Integers, any_integer, kernel_inline, kernel_part, usually
from explorer.numerics.random import Stream, categorical, uniform
from explorer.numerics.vector import exp

#: A node is a belief at its last sighting, and then these. `CHILD` is its successor, if that was made at step `BRED`.
KEPT, FADED, SEEN, WHEN, LAST, CHILD, BRED, NODE = range(BELIEF, BELIEF + 8)
#: Every list starts with these two nodes.
NEWCOMER, NOBODY = range(2)
#: A particle's row holds its own scores for those two, then its weight and what turns a score into a child's weight.
WEIGHT, SCALE = 2, 3
#: Rounding, and a reference that must survive, can each add a particle.
SPARE = 2
#: A living node scores at least this, which shows that it is in use and keeps slow denormal numbers away.
LEAST_SCORE = 1e-200


def room_for(sightings: int, particles: int) -> int:
    """The numbers of working space that `associate` needs. Little of it is ever touched."""
    return 2 * sightings + (NODE + 7) * (particles + SPARE) * (sightings + 4) + 4 * (particles + SPARE)


@kernel_inline
def _density(fit: tuple[float, float]) -> float:
    return exp(-0.5 * fit[0]) / math.sqrt(fit[1])


@kernel_inline
def _score(
    rows: Floats, k: int, fade: float, law: Law, nodes: Floats, live: np.ndarray, priors: Floats, scores: Floats
) -> None:
    """Each node's prior weight, which is 0 once it is dead, and that times the density of sighting k."""
    row = rows[k]
    kept = exp(law.reversion * (rows[max(k - 1, 0), TIME] - row[TIME]))
    for which in live[2:]:
        node = nodes[which]
        node[KEPT], node[FADED] = max(node[KEPT] * kept, 1e-30), max(node[FADED] * fade, FAINTEST)
        belief = predicted(load(node), law, node[KEPT])
        priors[which] = (1 + law.unevenness * node[SEEN]) * node[FADED] * (row[TIME] - node[WHEN] <= law.death_after)
        scores[which] = priors[which] * max(_density(as_target(row, law, belief)), LEAST_SCORE)


@kernel_inline
def _weigh(
    row: Floats,
    unseen: float,
    law: Law,
    priors: Floats,
    scores: Floats,
    lists: np.ndarray,
    starts: np.ndarray,
    swarm: Floats,
) -> float:
    """Fill in each particle's row of `swarm`, and give the total weight of all the ways on."""
    if_new = max(_density(as_target(row, law, newborn(law))), LEAST_DENSITY)
    if_false = law.clutter / (1 - law.clutter) * _density(as_clutter(row, law))
    total = 0.0
    for particle in range(len(swarm)):
        own, known, explained = swarm[particle], 0.0, 0.0
        for place in range(starts[particle] + np.uint32(2), starts[particle + 1]):
            known, explained = known + priors[lists[place]], explained + scores[lists[place]]
        fresh = unseen + law.birth_odds * known
        own[NEWCOMER], own[NOBODY] = fresh * if_new, (known + fresh) * if_false
        own[SCALE] = own[WEIGHT] * (1 - law.clutter) / (known + fresh)
        total += own[SCALE] * (own[NEWCOMER] + own[NOBODY] + explained)
    return total


@kernel_inline
def _lay_comb(
    share: float,
    forced: int,
    scores: Floats,
    lists: Any,
    starts: np.ndarray,
    swarm: Floats,
    live: Any,
    stream: Stream,
    gaps: Floats,
) -> int:
    """Set each node's distance to the next tooth, given that one falls on any `forced` place in the lists.

    Nodes that no particle holds any longer leave `live`. It gives how many remain.
    """
    for which in live:
        gaps[which] = 0.0
    tooth, held = share * uniform(stream), lists[max(forced, 0)]
    for particle in range(len(swarm)):
        scores[NEWCOMER], scores[NOBODY], scale = (
            swarm[particle, NEWCOMER],
            swarm[particle, NOBODY],
            swarm[particle, SCALE],
        )
        if starts[particle] <= forced < starts[particle + 1]:
            tooth = gaps[held] + min(scale * scores[held], share) * uniform(stream)
        for place in range(starts[particle], starts[particle + 1]):
            gaps[lists[place]] += min(scale * scores[lists[place]], share)
    for which in live[: len(live) * (forced >= 0)]:
        if which == held:
            break
        tooth += gaps[which]
    count = 0
    for which in live:
        length, gaps[which] = gaps[which], max(tooth - share * np.floor(tooth / share), 0.0)
        tooth, live[count] = tooth - length, which
        count += length > 0 or which <= NOBODY
    return count


@kernel_part
def associate(
    source: Floats, law: Law, particles: int, conditional: bool, stream: Stream, room: Floats, links: Integers
) -> float:
    """An unbiased estimate of the likelihood, as a log, and in `links` an association drawn by weight.

    If `conditional`, the association already in `links` survives every step, which makes this a Gibbs move.
    `room` is left starting with what `foresee` gives.
    """
    rows, most = rows_of(source), particles + SPARE
    size = most * (len(rows) + 4)
    outlook, room = room[: 2 * len(rows)], room[2 * len(rows) :]
    nodes, room = room[: NODE * size].reshape(-1, NODE), room[NODE * size :]
    swarm, room = room[: 4 * most].reshape(-1, 4), room[4 * most :]
    priors, scores, gaps, whole = room[:size], room[size:], room[2 * size :], room[3 * size :].view(np.uint32)
    lists, next_lists, live, starts, next_starts = (
        whole,
        whole[size:],
        whole[2 * size :],
        whole[3 * size :],
        whole[4 * size :],
    )
    parents, choices, weights = whole[5 * size :], whole[6 * size :], room[7 * size - most :]

    foresee(rows, law, outlook)
    store(newborn(law), nodes[NEWCOMER])
    nodes[NEWCOMER, KEPT], nodes[NEWCOMER, SEEN], nodes[NEWCOMER, BRED] = 1.0, 0.0, -1.0
    nodes[NEWCOMER, LAST], nodes[NOBODY, LAST] = NEW, CLUTTER
    lists[0], lists[1], live[0], live[1] = NEWCOMER, NOBODY, NEWCOMER, NOBODY
    starts[0], starts[1], swarm[0, WEIGHT] = 0, 2, 1.0
    result, count, made, alive, reference = source[LOG_UNITS], 1, 2, 2, 0
    for k in range(len(rows)):
        _score(rows, k, outlook[2 * k + 1], law, nodes, live[:alive], priors, scores)
        total = _weigh(rows[k], outlook[2 * k], law, priors, scores, lists, starts, swarm[:count])
        share, forced = total / particles, -1
        for place in range(np.int64(starts[reference]), np.int64(starts[reference + 1]) * conditional):
            if nodes[lists[place], LAST] == links[k]:
                forced = place
        alive = _lay_comb(share, forced, scores, lists, starts, swarm[:count], live[:alive], stream, gaps)
        child, end, total = 0, 0, 0.0
        for parent in range(count):
            scores[NEWCOMER], scores[NOBODY], scale = (
                swarm[parent, NEWCOMER],
                swarm[parent, NOBODY],
                swarm[parent, SCALE],
            )
            own, kept = lists[starts[parent] : starts[parent + 1]], forced - starts[parent]
            for slot in range(len(own)):
                taken = own[slot]
                gaps[taken] = gap = gaps[taken] - min(scale * scores[taken], share)
                if usually(gap >= 0 and slot != kept) or child == most:
                    continue
                gaps[taken], reference = gap + share, child if slot == kept else reference
                parents[k * most + child], choices[k * most + child] = parent, taken
                weights[child], next_starts[child] = max(scale * scores[taken], share), end
                total, child, node = total + weights[child], child + 1, nodes[taken]
                if taken != NOBODY and node[BRED] != k:
                    new = nodes[made]
                    store(updated(predicted(load(node), law, node[KEPT]), law, rows[k]), new)
                    new[KEPT], new[FADED], new[BRED] = 1.0, 1.0, -1.0
                    new[SEEN], new[LAST], new[WHEN] = node[SEEN] + 1, k, rows[k, TIME]
                    node[CHILD], node[BRED], live[alive], priors[made] = made, k, made, 1.0
                    made, alive = made + 1, alive + 1
                end += _inherit(own, slot, node[CHILD], priors, law, next_lists[end:])
        count, next_starts[child], result = child, end, result + math.log(total)
        lists, next_lists, starts, next_starts = next_lists, lists, next_starts, starts
        for child in range(count):
            swarm[child, WEIGHT] = weights[child] / total
    child = categorical(stream, weights[:count])
    for k in range(len(rows) - 1, -1, -1):
        links[k], child = int(nodes[choices[k * most + child], LAST]), any_integer(parents[k * most + child])
    return result


@kernel_inline
def _inherit(own: np.ndarray, slot: int, successor: float, priors: Floats, law: Law, out: np.ndarray) -> int:
    """Write a parent's list as it stands once the node in `slot` has taken the sighting, and give its length."""
    length = len(own)
    for place in range(length):
        out[place] = own[place]
    if slot != NOBODY:
        out[length if slot == NEWCOMER else slot], length = int(successor), length + (slot == NEWCOMER)
    if law.death_after < 1:
        listed, length = length, 2
        for place in range(2, listed):
            out[length], length = out[place], length + (priors[out[place]] > 0)
    return length
