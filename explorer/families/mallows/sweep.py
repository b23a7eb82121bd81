"""One sweep of the sampler for a mixture of Mallows models (Vitelli et al. 2018).

1. Redraw the ranks that the assessors left open, unless they are summed out.
2. With several clusters, draw each assessor's cluster, and then the clusters' weights.
3. Move each cluster's consensus by leaps and swaps, and now and then by a jump between modes.
4. Move each cluster's alpha, with log Z read from a table.
"""

import math

import numpy as np

from explorer.datasets.rankings import Ranks
from explorer.families.mallows.allocation import allocate, draw_weights, tally
from explorer.families.mallows.collapsed import move_collapsed
from explorer.families.mallows.completion import carry, refill
from explorer.families.mallows.consensus import jump, members_total, move_alpha, move_consensus
from explorer.families.mallows.constants import interpolated
from explorer.families.mallows.costs import table_total, tabulate
from explorer.families.mallows.distances import CAYLEY, invert, taken, whole
from explorer.families.mallows.state import ALPHA, RANKS, SIZE, TOTAL, Chain, Model
from explorer.numerics.history import Tape
from explorer.numerics.jit import Integers, kernel, kernel_part, kernel_pasted, local, local_integers
from explorer.numerics.random import integer
from explorer.numerics.vector import copy

SWEEPS_PER_JUMP = 4
#: One cluster's alpha seldom needs its random walk. One of several may be nearly empty, and far from normal.
SWEEPS_PER_WALK, MANY_STEPS = 4, 8


@kernel_part
def _total(distance: int, chain: Chain, cluster: int, order: Ranks, work: Integers) -> float:
    if distance < CAYLEY:
        return table_total(distance, chain.tables[cluster], order, chain.point[cluster, SIZE])
    return members_total(distance, chain.rankings, chain.labels, cluster, order, work)


@kernel_pasted
def _fill_gaps(model: Model, chain: Chain, work: Integers) -> None:
    clusters = len(chain.orders)
    refill(model.distance, model.gaps, chain, work)
    for turn in range((model.carries + 1) * clusters):
        carry(model.distance, model.gaps, chain, turn % clusters, turn < clusters, work)
    for item in range(len(chain.columns)):
        for assessor in range(len(chain.rankings)):
            chain.columns[item, assessor] = chain.rankings[assessor, item]


@kernel_pasted
def _move_cluster(model: Model, chain: Chain, cluster: int, modes: Ranks, gain: float, work: Integers) -> float:
    """Given complete rankings and their total. It gives the members' log-likelihood."""
    stream, row, order, tuning = chain.stream, chain.point[cluster], chain.orders[cluster], chain.tuning[cluster]
    if len(modes) > 1:
        jump(stream, modes, order, chain.spare)
        there = _total(model.distance, chain, cluster, chain.spare[0], work)
        if taken(stream, row[ALPHA] / len(order) * (there - row[TOTAL])):
            row[TOTAL], chain.known[:] = there, np.nan
            copy(chain.spare[0], order)
    settings = model.distance, model.moves, model.leap, model.proposals
    members, table = (chain.rankings, chain.labels, cluster), chain.tables[cluster]
    accepted = move_consensus(stream, settings, members, table, chain.known, row, order, tuning, gain, work)
    chain.stale[cluster] |= accepted
    chain.counts[1] += accepted
    steps = MANY_STEPS if len(chain.orders) > 1 else 1 + (integer(stream, SWEEPS_PER_WALK) == 0)
    log_z = move_alpha(stream, model.constant, model.rate, len(order), row, tuning, gain, steps)
    return -row[ALPHA] / len(order) * row[TOTAL] - row[SIZE] * log_z


@kernel
def sweep(model: Model, chain: Chain, modes: Ranks, count: int, gain: float, tape: Tape) -> None:
    """`modes` are orders to jump between, and `gain` is the pace of tuning, or 0."""
    (clusters, items), distance, point = chain.orders.shape, model.distance, chain.point
    work, log_constants = local_integers(2 * items), local(clusters)
    has_gaps, summed = len(model.gaps.blocks) > 0 or len(model.gaps.starts) > 0, len(model.blocks.sizes) > 0
    changing = has_gaps or clusters > 1
    for step in range(count):
        log_likelihood, jumps = 0.0, modes[: len(modes) * ((tape.first + step) % SWEEPS_PER_JUMP == 0)]
        if has_gaps:
            _fill_gaps(model, chain, work)
        if has_gaps or summed:
            chain.stale[:] = 1
        if clusters > 1:
            for cluster in range(clusters):
                stretched = math.log1p(point[cluster, ALPHA] / items / model.constant.unit)
                log_constants[cluster] = interpolated(model.constant, stretched)[0]
            log_likelihood = allocate(model, chain, log_constants)
            draw_weights(chain, model.concentration)
        if changing and distance < CAYLEY:
            tabulate(distance, chain.rankings, chain.labels, chain.tables)
        for cluster in range(clusters):
            if summed:
                own = move_collapsed(model, chain, cluster, jumps, gain)
            else:
                if changing:
                    point[cluster, TOTAL] = _total(distance, chain, cluster, chain.orders[cluster], work)
                own = _move_cluster(model, chain, cluster, jumps, gain, work)
            log_likelihood += own if clusters == 1 else 0.0
            chain.counts[0] += model.proposals
            invert(chain.orders[cluster], chain.ranks[cluster], whole(0), items - 1)
        if clusters > 1:
            tally(chain)
        if (tape.first + step + 1) % tape.stride == 0:
            flat = tape.points[(tape.first + step) // tape.stride]
            flat[0] = log_likelihood
            for cluster in range(clusters):
                for place in range(RANKS + items):
                    value = point[cluster, place] if place < RANKS else chain.ranks[cluster, place - RANKS]
                    flat[1 + cluster * (RANKS + items) + place] = value
