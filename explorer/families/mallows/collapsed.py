"""Moves of one cluster's consensus and alpha, with its members' open ranks summed out."""

import math

from explorer.datasets.rankings import Ranks
from explorer.families.mallows.consensus import ALPHA_ACCEPTANCE, jump, propose, reaches_of, tune_reach, walk_from
from explorer.families.mallows.constants import interpolated
from explorer.families.mallows.costs import table_total
from explorer.families.mallows.distances import move, taken, whole
from explorer.families.mallows.state import ALPHA, SIZE, STEP, TOTAL, Chain, Model
from explorer.families.mallows.summing import EVERY_BLOCK, sum_blocks
from explorer.numerics.jit import Floats, kernel_part
from explorer.numerics.random import integer, normal
from explorer.numerics.vector import copy, exp

ALPHA_STEPS = 3
#: The rows of a chain's `sums`: its members' count of each block, their logs, and those of a proposal.
MEMBERS, LOGS, TRIED = range(3)
#: In the stretched theta, for differences.
NUDGE = 0.01


@kernel_part
def _log_fit(model: Model, chain: Chain, cluster: int, order: Ranks, theta: float, moved: int, logs: Floats) -> float:
    """The members' log-likelihood, but for the constant."""
    stated = table_total(model.distance, chain.tables[cluster], order, 0.0)
    return sum_blocks(model.blocks, chain.sums[MEMBERS], order, theta, moved, logs) - theta * stated


@kernel_part
def _move_consensus(model: Model, chain: Chain, cluster: int, modes: Ranks, gain: float) -> float:
    """The first proposal is a jump, if there are `modes`. It gives the fit."""
    stream, order, trial, tuning = chain.stream, chain.orders[cluster], chain.spare[0], chain.tuning[cluster]
    count, logs, tried = len(order), chain.sums[LOGS], chain.sums[TRIED]
    theta, reaches = chain.point[cluster, ALPHA] / count, reaches_of(model.leap, tuning)
    fit = _log_fit(model, chain, cluster, order, theta, EVERY_BLOCK, logs)
    for turn in range(model.proposals):
        start, end, swap, tuned = propose(stream, model.moves, model.leap, reaches, count)
        copy(order, trial)
        if not turn and len(modes) > 1:
            tuned = False
            jump(stream, modes, order, chain.spare)
        elif 0 <= end < count:
            move(trial, start, end, swap)
        moved, accepted = whole(0), False
        for place in range(count):
            moved |= whole(trial[place] != order[place]) << order[place]
        if moved:
            copy(logs, tried)
            new_fit = _log_fit(model, chain, cluster, trial, theta, moved, tried)
            accepted = taken(stream, fit - new_fit)
            if accepted:
                fit = new_fit
                copy(tried, logs)
                copy(trial, order)
        chain.counts[1] += accepted
        if gain and tuned:
            tune_reach(tuning, swap, accepted, gain / math.sqrt(model.proposals), count)
    return fit


@kernel_part
def move_collapsed(model: Model, chain: Chain, cluster: int, modes: Ranks, gain: float) -> float:
    """Move the consensus, and then alpha by a random walk. It gives the members' log-likelihood."""
    stream, row, order, tuning = chain.stream, chain.point[cluster], chain.orders[cluster], chain.tuning[cluster]
    blocks, members, tried, unit = model.blocks, chain.sums[MEMBERS], chain.sums[TRIED], model.constant.unit
    if len(chain.orders) > 1:
        members[:] = 0.0
        for entry in range(len(blocks.owners)):
            members[blocks.owned[entry]] += chain.labels[blocks.owners[entry]] == cluster
    fit, theta = _move_consensus(model, chain, cluster, modes, gain), row[ALPHA] / len(order)
    here = math.log1p(theta / unit)
    log_z = interpolated(model.constant, here)[0]
    for _ in range(ALPHA_STEPS):
        tuned = integer(stream, 8) > 0
        there = walk_from(here, tuning, normal(stream), tuned)
        new_theta, new_log_z = unit * (exp(min(there, 100.0)) - 1), interpolated(model.constant, there)[0]
        new_fit = _log_fit(model, chain, cluster, order, new_theta, EVERY_BLOCK, tried)
        loss = fit - new_fit + row[SIZE] * (new_log_z - log_z) + model.rate * len(order) * (new_theta - theta)
        moved = taken(stream, loss - (there - here))
        if moved:
            here, theta, fit, log_z = there, new_theta, new_fit, new_log_z
        if gain and tuned:
            tuning[STEP] += gain * (moved - ALPHA_ACCEPTANCE)
    # The fit's slope and curvature are the mean and variance of the total distance, which only plots need.
    width = NUDGE * (theta + unit)
    below = _log_fit(model, chain, cluster, order, theta - width, EVERY_BLOCK, tried)
    above = _log_fit(model, chain, cluster, order, theta + width, EVERY_BLOCK, tried)
    spread = math.sqrt(max(below - 2 * fit + above, 0.0))
    row[ALPHA], row[TOTAL] = theta * len(order), max((below - above) / 2 + spread * normal(stream), 0.0) / width
    return fit - row[SIZE] * log_z
