"""One sweep of the sampler for a mixture of Mallows models (Vitelli et al. 2018).

1. Redraw the ranks that the assessors left open.
2. With several clusters, draw each assessor's cluster, and then the clusters' weights.
3. Move each cluster's consensus by leaps and swaps, and now and then by a jump between modes.
4. Move each cluster's alpha, with log Z read from a table.
"""

import math

import numpy as np

from explorer.datasets.rankings import Ranks
from explorer.families.mallows.allocation import allocate, draw_weights, tally
from explorer.families.mallows.completion import carry, refill
from explorer.families.mallows.consensus import jump, members_total, move_alpha, move_consensus
from explorer.families.mallows.constants import interpolated
from explorer.families.mallows.costs import table_total, tabulate
from explorer.families.mallows.distances import CAYLEY, invert, taken, whole
from explorer.families.mallows.state import ALPHA, RANKS, SIZE, TOTAL, Chain, Model
from explorer.families.mallows.summing import swap_and_redraw
from explorer.numerics.history import Tape
from explorer.numerics.jit import Integers, kernel, kernel_part, local, local_integers
from explorer.numerics.random import integer

SWEEPS_PER_JUMP = 4
#: One cluster's alpha seldom needs its random walk. One of several may be nearly empty, and far from normal.
SWEEPS_PER_WALK, MANY_STEPS = 4, 8


@kernel_part
def _total(distance: int, chain: Chain, cluster: int, order: Ranks, work: Integers) -> float:
    if distance < CAYLEY:
        return table_total(distance, chain.tables[cluster], order, chain.point[cluster, SIZE])
    return members_total(distance, chain.rankings, chain.labels, cluster, order, work)


@kernel
def sweep(model: Model, chain: Chain, modes: Ranks, count: int, gain: float, tape: Tape) -> None:
    """`modes` are orders to jump between, and `gain` is the pace of tuning, or 0."""
    (clusters, items), distance, point, stream = chain.orders.shape, model.distance, chain.point, chain.stream
    work, log_constants = local_integers(2 * items), local(clusters)
    has_gaps = len(model.gaps.blocks) > 0 or len(model.gaps.starts) > 0
    summed = len(model.gaps.sorted_rows) > 0
    changing, settings = has_gaps or clusters > 1, (distance, model.moves, model.leap, model.proposals)
    for step in range(count):
        log_likelihood = 0.0
        if has_gaps:
            for cluster in range(clusters * summed):
                swap_and_redraw(model.gaps, chain, cluster, work)
            if not summed:
                refill(distance, model.gaps, chain, work)
            for turn in range(clusters * summed, (model.carries + 1) * clusters):
                carry(distance, model.gaps, chain, turn % clusters, turn < clusters, work)
            chain.stale[:] = 1
        if clusters > 1:
            for cluster in range(clusters):
                stretched = math.log1p(point[cluster, ALPHA] / items / model.constant.unit)
                log_constants[cluster] = interpolated(model.constant, stretched)[0]
            log_likelihood = allocate(settings, chain, log_constants, work)
            draw_weights(chain, model.concentration)
        if changing and distance < CAYLEY:
            tabulate(distance, chain.rankings, chain.labels, chain.tables)
        for cluster in range(clusters):
            row, order, tuning = point[cluster], chain.orders[cluster], chain.tuning[cluster]
            if changing:
                row[TOTAL] = _total(distance, chain, cluster, order, work)
            if len(modes) > 1 and (tape.first + step) % SWEEPS_PER_JUMP == 0:
                jump(stream, modes, order, chain.spare)
                there = _total(distance, chain, cluster, chain.spare[0], work)
                if taken(stream, row[ALPHA] / items * (there - row[TOTAL])):
                    row[TOTAL], chain.known[:] = there, np.nan
                    for place in range(items):
                        order[place] = chain.spare[0, place]
            members, table = (chain.rankings, chain.labels, cluster), chain.tables[cluster]
            accepted = move_consensus(stream, settings, members, table, chain.known, row, order, tuning, gain, work)
            chain.stale[cluster] |= accepted
            chain.counts[0] += model.proposals
            chain.counts[1] += accepted
            steps = MANY_STEPS if clusters > 1 else 1 + (integer(stream, SWEEPS_PER_WALK) == 0)
            log_z = move_alpha(stream, model.constant, model.rate, items, row, tuning, gain, steps)
            if clusters == 1:
                log_likelihood = -row[ALPHA] / items * row[TOTAL] - row[SIZE] * log_z
            invert(order, chain.ranks[cluster], whole(0), items - 1)
        if clusters > 1:
            tally(chain)
        if (tape.first + step + 1) % tape.stride == 0:
            flat = tape.points[(tape.first + step) // tape.stride]
            flat[0] = log_likelihood
            for cluster in range(clusters):
                for place in range(RANKS + items):
                    value = point[cluster, place] if place < RANKS else chain.ranks[cluster, place - RANKS]
                    flat[1 + cluster * (RANKS + items) + place] = value
