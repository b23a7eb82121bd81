"""Bud a component off another, or fold one back in, so that the two keep their joint weight, mean and covariance.

Among many rows a duplicate drifts for thousands of sweeps, and no other allocation of its rows is likely enough to
merge it. This move leaves allocations out of its ratio, and hardly changes the fitted density. Raw moments add up,
so in them it has no Jacobian. A component counts as idle if its weight is under one row's.
"""

# NumPy scalars stand for literals, for each of which numba would compile a kernel anew.

import math

from explorer.families.mixture.conditionals import log_density, log_prior, update
from explorer.families.mixture.counting.moments import add_moments, from_moments, log_jacobian
from explorer.families.mixture.counting.overfitted.pairs import choose_pair, log_choice
from explorer.families.mixture.counting.overfitted.repulsion import log_pair_repulsion
from explorer.families.mixture.counting.summed import Summed, weigh
from explorer.families.mixture.layout import COUNT, LOG_WEIGHT, Model, stats_width
from explorer.families.mixture.likelihood import ALLOCATE, summarise
from explorer.numerics.acceptance import accept
from explorer.numerics.jit import Floats, any_integer, kernel_part, local, local_integers, local_matrix
from explorer.numerics.random import Stream, uniform
from explorer.numerics.vector import copy

#: A bud is drawn as if it had seen a number of its parent's rows between these.
FEWEST_SEEN, MOST_SEEN = 0.5, 100.0


@kernel_part
def _in_use(theta: Floats, log_least: float, odds: Floats) -> None:
    for k in range(len(theta)):
        odds[k] = theta[k, LOG_WEIGHT] >= log_least


@kernel_part
def _propose(stream: Stream, theta: Floats, model: Model, rows: int, reach: float, proposal: Floats) -> float:
    """Fill in `proposal`, and give the log of the acceptance ratio but for the likelihood. It may not be finite."""
    (components, wide), columns, log_least = theta.shape, model.columns, -math.log(rows)
    odds, order, budding = local(components), local_integers(components), uniform(stream) < 0.5
    _in_use(theta, log_least, odds)
    if not choose_pair(stream, odds, budding, order):
        return -math.inf
    moved, rest = local_matrix(components, wide), local(stats_width(columns))
    for k in range(components):
        copy(theta[order[k]], moved[k])
    joint, parent = local_matrix(1, len(rest)), local_matrix(1, wide)
    joint[:] = 0.0
    for k in range(2):
        add_moments(moved[k], columns, 1.0, joint[0])
    from_moments(joint[0], columns, parent[0])
    seen = FEWEST_SEEN * (MOST_SEEN / FEWEST_SEEN) ** uniform(stream) / joint[0, COUNT]
    alpha, span, one, log_ratio = model.concentration, parent[0, LOG_WEIGHT] - log_least, any_integer(1), 0.0

    for sign in (-1.0, 1.0):  # the present state's side of the ratio, and then the proposal's
        has_bud = budding == (sign > 0)
        if sign > 0:
            copy(parent, moved[1])
            update(stream, moved[1:2], joint, one, seen * has_bud, model)
            place = uniform(stream)
            moved[1, LOG_WEIGHT] = log_least + (span * place if has_bud else math.log(1 - place) / alpha)
            copy(joint, rest)
            add_moments(moved[1], columns, -1.0, rest)
            from_moments(rest, columns, moved[0])
        _in_use(moved, log_least, odds)
        side = log_prior(moved[:2], model) + log_pair_repulsion(moved, columns, reach) + log_choice(odds)
        side += log_jacobian(moved[0], columns) - moved[0, LOG_WEIGHT]  # the prior's density is of log weights
        side -= log_density(moved[1:], parent, joint, one, seen * has_bud, model)
        side -= -math.log(span) if has_bud else math.log(alpha) + alpha * (moved[1, LOG_WEIGHT] - log_least)
        log_ratio += sign * side
    for k in range(components):
        copy(moved[k], proposal[order[k]])
    return log_ratio


@kernel_part
def bud_or_fold(
    stream: Stream,
    theta: Floats,
    stats: Floats,
    model: Model,
    data: Floats,
    coarse: Summed,
    rehearsals: int,
    reach: float,
    log_likelihood: float,
) -> None:
    """Try one move, or so many `rehearsals`, for components with covariances of their own.

    If `theta` changes, `stats` are drawn afresh.
    """
    moved, trial = local_matrix(len(theta), theta.shape[1]), local_matrix(len(theta), theta.shape[1])
    drawn, rows = local_matrix(len(theta), stats.shape[1]), data.shape[1]
    if rehearsals:
        copy(theta, moved)
        current = start = weigh(model, theta, coarse)
        for _ in range(rehearsals):
            log_ratio = _propose(stream, moved, model, rows, reach, trial)
            if math.isfinite(log_ratio):
                proposed = weigh(model, trial, coarse)
                if accept(stream, log_ratio + proposed - current):
                    current = proposed
                    copy(trial, moved)
        log_ratio = start - current
    else:
        log_ratio = _propose(stream, theta, model, rows, reach, moved)
    if not math.isfinite(log_ratio):
        return
    if accept(stream, log_ratio + summarise(moved, model, data, stream, ALLOCATE, drawn) - log_likelihood):
        copy(moved, theta)
        copy(drawn, stats)
