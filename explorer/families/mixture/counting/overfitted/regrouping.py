"""Split a cluster into an empty component, or merge two, under any of the mixture's priors.

Gibbs updates cannot empty a cluster that the data support, however much a tiny concentration charges for it, and
neither can swaps. This is the move of Jain and Neal (2007), with a blocked scan: a short chain fits two components to
the points concerned, and those allocate them. The probability of that allocation needs only sufficient statistics.
"""

# NumPy scalars stand for literals, for each of which numba would compile a kernel anew.

import math

import numpy as np

from explorer.families.mixture.conditionals import log_density, log_prior, update
from explorer.families.mixture.counting.moments import tally
from explorer.families.mixture.counting.overfitted.pairs import choose_pair, log_choice
from explorer.families.mixture.counting.overfitted.repulsion import log_pair_repulsion
from explorer.families.mixture.layout import COUNT, LOG_DET, LOG_WEIGHT, MEAN, SUM, Model, whitener
from explorer.families.mixture.likelihood import ALLOCATE, HALF_LOG_2PI, SHARE_OUT, allocate_draws, summarise
from explorer.families.mixture.search import scatter
from explorer.numerics.jit import (
    Floats,
    any_integer,
    kernel_inline,
    kernel_part,
    kernel_pasted,
    local,
    local_integers,
    local_matrix,
)
from explorer.numerics.random import Stream, uniform
from explorer.numerics.vector import copy, log_add

#: The short chain takes this many sweeps over the first few points, and then a few over all of them.
FIRST_POINTS, FIRST_SWEEPS, FULL_SWEEPS = 192, 5, 3
#: Its prior and its data count this many times over, so that it climbs to a mode instead of scattering about one.
SHARPNESS = 16.0
#: Each cluster's odds of being chosen are its share of the rows plus this.
SMALL_SHARE = 0.05


@kernel_part
def _log_joint(component: Floats, stats: Floats, model: Model) -> float:
    """The log probability that the points behind `stats` choose this component and take their values."""
    columns, count, squares = model.columns, stats[COUNT], 0.0
    if not count:
        return 0.0
    for row in range(columns):
        for column in range(row + 1):
            precision = 0.0
            for inner in range(row, columns):
                precision += whitener(component, columns, inner, row) * whitener(component, columns, inner, column)
            moment = stats[SUM + columns + row * columns + column] - stats[SUM + row] * component[MEAN + column]
            moment -= component[MEAN + row] * (stats[SUM + column] - count * component[MEAN + column])
            squares += (1 if row == column else 2) * precision * moment
    log_height = component[LOG_DET] - columns * HALF_LOG_2PI
    return count * component[LOG_WEIGHT] + model.power * (count * log_height - squares / 2)


@kernel_inline
def _odds(stats: Floats, odds: Floats) -> None:
    """Large clusters are chosen most, since Gibbs updates are slowest to divide or join those."""
    rows = 0.0
    for k in range(len(stats)):
        rows += stats[k, COUNT]
    for k in range(len(stats)):
        odds[k] = stats[k, COUNT] + SMALL_SHARE * rows * (stats[k, COUNT] > 0)


@kernel_part
def _score(stream: Stream, theta: Floats, stats: Floats, model: Model, reach: float, redraw: bool | np.bool_) -> float:
    """A state's side of the acceptance ratio, but for the division. `redraw` first proposes the two components."""
    centred = local_matrix(theta.shape[0], theta.shape[1])  # so that the proposal ignores where the two were
    copy(theta, centred)
    for k in range(2):
        for column in range(model.columns):
            centred[k, MEAN + column] = stats[k, SUM + column] / max(stats[k, COUNT], 1.0)
    if redraw:
        copy(centred, theta)
        update(stream, theta, stats, any_integer(2), 1.0, model)
    score = log_prior(theta[:2], model) - log_density(theta, centred, stats, any_integer(2), 1.0, model)
    for k in range(len(theta)):
        score += _log_joint(theta[k], stats[k], model)
    odds = local(len(theta))
    _odds(stats, odds)
    return score + log_pair_repulsion(theta, model.columns, reach) + log_choice(odds)


@kernel_pasted  # its one caller has no loop around it, so its working space is safe
def _division(stream: Stream, members: Floats, model: Model, stats: Floats, divide: bool, guide: Floats) -> float:
    """The log probability of dividing `members` as the first two `stats` do, which `divide` fills in first."""
    _, columns, form, _, mean_precision, dof, scale, power, _, centre = model
    sharp = SHARPNESS * mean_precision, SHARPNESS * dof, SHARPNESS * scale
    pair = Model(any_integer(2), columns, form, SHARPNESS, sharp[0], sharp[1], sharp[2], power, 0.0, centre)
    few = local_matrix(columns, min(members.shape[1], FIRST_POINTS))
    spread, drawn = local(columns), local_matrix(2, stats.shape[1])
    for column in range(columns):
        copy(members[column, : few.shape[1]], few[column])
        spread[column] = few[column].std() + math.sqrt(model.scale / model.dof)
    guide[:] = 0.0
    scatter(guide, few, spread, uniform(stream) < 0.5, stream)
    for sweep in range(FIRST_SWEEPS + FULL_SWEEPS * (members.shape[1] > FIRST_POINTS)):
        summarise(guide, pair, few if sweep < FIRST_SWEEPS else members, stream, SHARE_OUT, drawn)
        update(stream, guide, drawn, pair.components, SHARPNESS, pair)
    log_likelihood = summarise(guide, pair, members, stream, ALLOCATE, drawn)
    if divide:
        first = int(uniform(stream) < 0.5)
        copy(drawn[first], stats[0])
        copy(drawn[1 - first], stats[1])
    straight = _log_joint(guide[0], stats[0], model) + _log_joint(guide[1], stats[1], model)
    crossed = _log_joint(guide[1], stats[0], model) + _log_joint(guide[0], stats[1], model)
    return log_add(straight, crossed) - math.log(2.0) - log_likelihood


@kernel_inline
def _gather(data: Floats, labels: np.ndarray, one: int, other: int, members: Floats) -> None:
    filled = 0
    for i in range(len(labels)):
        if labels[i] == one or labels[i] == other:
            for column in range(len(data)):
                members[column, filled] = data[column, i]
            filled += 1


@kernel_part
def split_or_merge(
    stream: Stream,
    theta: Floats,
    stats: Floats,
    model: Model,
    data: Floats,
    reach: float,
    labels: np.ndarray,
    room: Floats,
) -> None:
    """Allocate the data afresh and try one move. `labels` (1, n) and `room`, as large as `data`, are working space."""
    components, wide = theta.shape
    allocate_draws(theta.reshape((1, components, wide)), model, data, stream, labels)
    stats[:] = 0.0
    for row in range(data.shape[1]):
        tally(data, row, 1.0, stats[labels[0, row]])

    odds, order, splitting = local(components), local_integers(components), uniform(stream) < 0.5
    _odds(stats, odds)
    if not choose_pair(stream, odds, splitting, order):
        return
    new_theta, new_stats = local_matrix(components, wide), local_matrix(components, stats.shape[1])
    for k in range(components):
        copy(theta[order[k]], new_theta[k])
        copy(stats[order[k]], new_stats[k])
    count, guide = int(new_stats[0, COUNT] + new_stats[1, COUNT]), local_matrix(2, wide)
    threshold = math.log(1 - uniform(stream)) + _score(stream, new_theta, new_stats, model, reach, np.False_)
    divided = local_matrix(2, stats.shape[1])
    copy(new_stats[:2], divided)

    if not splitting:
        for entry in range(stats.shape[1]):
            new_stats[0, entry], new_stats[1, entry] = divided[0, entry] + divided[1, entry], 0.0
        threshold -= _score(stream, new_theta, new_stats, model, reach, not splitting)
        if threshold > 0:  # no probability of dividing them again could make up for it
            return
    members = room[: len(data) * count].reshape((len(data), count))
    _gather(data, labels[0], order[0], order[1], members)
    log_division = _division(stream, members, model, divided, splitting, guide)
    if splitting:
        if not divided[0, COUNT] * divided[1, COUNT]:
            return
        copy(divided, new_stats[:2])
        threshold -= _score(stream, new_theta, new_stats, model, reach, splitting)
    if (-log_division if splitting else log_division) > threshold:
        for k in range(components):
            copy(new_theta[k], theta[order[k]])
            copy(new_stats[k], stats[order[k]])
