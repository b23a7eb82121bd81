"""One cluster of complete rankings, as the general methods for an unknown constant see it.

Their theta is alpha, and S is minus the total distance over the items. The consensus is the hidden state.
"""

import math
from functools import cache
from typing import Any

import numba
import numpy as np

from explorer.errors import InputError
from explorer.families.mallows.consensus import members_total, move_consensus
from explorer.families.mallows.costs import table_total
from explorer.families.mallows.distances import CAYLEY, between, change, distances_to, flag, usual_cost, whole
from explorer.families.mallows.simulating import wander
from explorer.families.mallows.starting import Starter, likeliest_alpha
from explorer.families.mallows.state import ALPHA, RANKS, SIZE, TOTAL, WEIGHT, Model
from explorer.likelihoods.lanes import built_in
from explorer.numerics.jit import Floats, kernel_pasted, local, local_integers, local_matrix
from explorer.numerics.random import STATE_WORDS
from explorer.numerics.vector import log_add
from explorer.samplers.constants.problem import PSEUDO, SIMULATE, UPDATE, Field
from explorer.samplers.constants.tables import Curve

#: The data begin with the distance, moves, leap, proposals, assessors and items.
HEAD = 6


def _packed(model: Model, table: Floats) -> Floats:
    """The head, the table, and then, as short integers: the rankings, a label of 0 for each, and the identity."""
    short = np.r_[model.rankings.ravel(), np.zeros(len(model.rankings)), np.arange(model.items), 0, 0, 0]
    head = model.distance, model.moves, model.leap, model.proposals, *model.rankings.shape
    return np.r_[head, table.ravel(), short[: len(short) // 4 * 4].astype(np.int16).view(np.float64)]


@kernel_pasted
def _unpacked(data: Any) -> tuple:
    head = numba.carray(data, HEAD, np.float64)
    distance, assessors, items = int(head[0]), int(head[4]), int(head[5])
    size, cells = items * (distance < CAYLEY), assessors * items
    table = numba.carray(data, HEAD + size * size, np.float64)[HEAD:].reshape(size, size)
    first = 4 * (HEAD + size * size)
    short = numba.carray(data, first + cells + assessors + items, np.int16)[first:]
    settings = distance, int(head[1]), int(head[2]), int(head[3])
    return settings, table, short[:cells].reshape(assessors, items), short[cells:-items], short[-items:]


def _simulate(
    theta: Any, sweeps: int, restart: int, data: Any, observed: Any, auxiliary: Any, stream: Any, statistic: Any
) -> float:
    """A sweep is a proposal for each item of each ranking."""
    settings, _, rankings, _, identity = _unpacked(data)
    items, orders = len(identity), numba.carray(auxiliary, rankings.shape, np.int16)
    if restart:
        order = numba.carray(observed, items, np.int16)
        for row in range(len(orders)):
            for place in range(items):
                orders[row, place] = rankings[row, order[place]]
    own = numba.carray(stream, STATE_WORDS)
    statistic[0] = -wander(settings[0], theta[0] / items, sweeps * items, own, identity, orders, flag(False)) / items
    return 0.0


def _update(
    theta: Any, wants_pseudo: int, data: Any, observed: Any, stream: Any, statistic: Any, reported: Any
) -> float:
    settings, table, rankings, labels, identity = _unpacked(data)
    distance, items, size = settings[0], len(identity), float(len(rankings))
    order, work, row, tuning = (
        numba.carray(observed, items, np.int16),
        local_integers(2 * items),
        local(RANKS),
        local(2),
    )
    row[ALPHA], row[WEIGHT], row[SIZE], tuning[:] = theta[0], 1.0, size, math.log(1.5 + items / 20)
    members, own = (rankings, labels, whole(0)), numba.carray(stream, STATE_WORDS)
    if distance < CAYLEY:
        row[TOTAL] = table_total(distance, table, order, size)
    else:
        row[TOTAL] = members_total(distance, rankings, labels, members[2], order, work)
    nothing = local_matrix(0, 0).reshape(0, 0, 0)
    move_consensus(own, settings, members, table, nothing, row, order, tuning, 0.0, work)
    for place in range(1, RANKS):
        reported[place - 1] = row[place]
    for place in range(items):
        reported[RANKS - 1 + order[place]] = place
    statistic[0] = -row[TOTAL] / items
    return 0.0


def _pseudo(theta: Any, data: Any, observed: Any) -> float:
    """Each part is which way round an assessor has two neighbours in the consensus, given the other items' ranks."""
    settings, _, rankings, _, identity = _unpacked(data)
    distance, items, found = settings[0], len(identity), 0.0
    order, work = numba.carray(observed, items, np.int16), local_integers(2 * items)
    for row in range(len(rankings)):
        now = between(distance, rankings[row], order, work)
        for place in range(items - 1):
            added = change(distance, rankings[row], order, place, place + 1, flag(True), now, work)
            found -= log_add(0.0, -theta[0] / items * added)
    return found


_compiled = cache(built_in)


def field_of(problem: Any) -> tuple[Field, float]:
    """The field, and the likeliest alpha at its first consensus."""
    if problem.clusters > 1 or not problem.rankings.complete:
        raise InputError(
            "The general methods for an unknown constant need one cluster of complete rankings. Use gibbs."
        )
    model = problem.model
    starter, (assessors, items) = Starter(model, 1), model.rankings.shape
    order = starter.search(0)[0].orders[0]
    total, one = distances_to(model.distance, model.rankings, order).sum(), usual_cost(model.distance, items)
    untabled = model.distance >= CAYLEY
    field = Field(
        simulate=_compiled(_simulate, SIMULATE),
        pseudo=_compiled(_pseudo, PSEUDO),
        update=_compiled(_update, UPDATE),
        data=_packed(model, starter.tables),
        statistic=np.array([-total / items]),
        new_observed=lambda *_: order.copy(),
        new_auxiliary=lambda: np.tile(np.arange(items, dtype=np.int16), (assessors, 1)),
        reported=RANKS - 1 + items,
        sweep_cost=assessors * items * (25 + one * untabled),
        pseudo_cost=assessors * items * (25 + one * untabled),
        update_cost=100 + model.proposals * (assessors * one if untabled else 20 + items / 5),
    )
    return field, max(likeliest_alpha(model, total, assessors), 1 / assessors)


def curve_of(problem: Any) -> Curve:
    """The table needs no simulation: it is the slope and the curvature of the constant that `gibbs` uses."""
    from scipy.interpolate import CubicSpline

    model = problem.model
    alphas, parts = model.constant.thetas * model.items, problem.sampled()[1:] if problem.is_sampled else ()
    whole, *others = (CubicSpline(alphas, len(model.rankings) * each.values) for each in (model.constant, *parts))
    error = np.std([each(alphas, 1) for each in others], axis=0, ddof=1) / len(parts) ** 0.5 if parts else 0 * alphas
    return Curve(alphas, whole(alphas, 1), np.maximum(whole(alphas, 2), 0), error, first=float(whole(0)))
