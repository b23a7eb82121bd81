"""Prior parallel tempering of an overfitted mixture (van Havre, White, Rousseau and Mengersen 2015).

Each rung has its own concentration. It redraws its parameters, allocates the rows, and may try to bud, fold, split or
merge components. Neighbouring rungs are then offered exact swaps.

An empty component's log weight is near -1 / concentration, so states that carry their weights could never swap.
Here the weights are integrated out of each swap, and drawn again before they are next used.

A replica's state is ``theta`` and then its statistics.
"""

# NumPy scalars stand for literals, for each of which numba would compile a kernel anew.

import math
from typing import NamedTuple

import numpy as np

from explorer.families.mixture.counting.overfitted.budding import bud_or_fold
from explorer.families.mixture.counting.overfitted.regrouping import split_or_merge
from explorer.families.mixture.counting.overfitted.repulsion import update_repelled
from explorer.families.mixture.counting.points import write_point
from explorer.families.mixture.counting.summed import Summed
from explorer.families.mixture.layout import COUNT, LOG_WEIGHT, SHARED, Model, stats_width, theta_width
from explorer.families.mixture.likelihood import ALLOCATE, allocate_draws, summarise
from explorer.numerics.acceptance import acceptance_probability
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, any_integer, kernel, kernel_inline, local
from explorer.numerics.ledger import Ledger, enter, is_kept
from explorer.numerics.random import Stream, uniform
from explorer.numerics.vector import exp, sort
from explorer.samplers.swaps import Replicas, offer_swaps


class Moves(NamedTuple):
    """Each is 0 if it is not wanted. A `rehearsed` share of the tries to bud or fold are `rehearsals` in a row."""

    repulsion_range: float
    regroup_every: int
    rehearsed: float
    rehearsals: int


class Tallies(NamedTuple):
    """Sums over one chain's sweeps, with a row for each rung."""

    weights: Floats  # in rising order
    clusters: Floats  # how often each count from 0 was seen

    @classmethod
    def of(cls, rungs: int, components: int) -> "Tallies":
        return cls(np.zeros((rungs, components)), np.zeros((rungs, components + 1)))


@kernel_inline
def _at(model: Model, concentration: float) -> Model:
    components, columns, form, _, mean_precision, dof, scale, power, log_jacobian, centre = model
    return Model(components, columns, form, concentration, mean_precision, dof, scale, power, log_jacobian, centre)


@kernel_inline
def _log_gain(stats: Floats, old: float, new: float) -> float:
    """How an allocation's log prior changes with the concentration, less terms that cancel in a swap."""
    gain, for_each = 0.0, math.lgamma(old) - math.lgamma(new)
    for k in range(len(stats)):
        if stats[k, COUNT]:
            gain += math.lgamma(stats[k, COUNT] + new) - math.lgamma(stats[k, COUNT] + old) + for_each
    return gain


@kernel
def sweeps(
    model: Model,
    data: Floats,
    watched: Floats,
    coarse: Summed,
    concentrations: Floats,
    moves: Moves,
    replicas: Replicas,
    tallies: Tallies,
    stream: Stream,
    labels: np.ndarray,
    room: Floats,
    tape: Tape,
    ledger: Ledger,
    count: int,
) -> None:
    """`concentrations` include the model's. `watched` are the first rows. `labels` and `room` are working space."""
    components, rungs, (reach, regroup_every, rehearsed, rehearsals) = model.components, len(concentrations), moves
    size = components * theta_width(model.columns)
    point, log_ratios = local(tape.points.shape[1] - 1), local(rungs - 1)
    weights, sizes = local(components), local(components)
    target = 0
    for rung in range(rungs):
        target = rung if concentrations[rung] == model.concentration else target
    for step in range(count):
        log_ratios[:] = 0.0
        for rung in range(rungs):
            state, own = replicas.states[replicas.on_rung[rung]], _at(model, concentrations[rung])
            theta = state[:size].reshape((components, theta_width(model.columns)))
            stats = state[size:].reshape((components, stats_width(model.columns)))
            update_repelled(stream, theta, stats, own, reach)
            log_likelihood, clusters = summarise(theta, own, data, stream, ALLOCATE, stats), 0
            for k in range(components):
                weights[k], sizes[k] = exp(theta[k, LOG_WEIGHT]), stats[k, COUNT]
                clusters += stats[k, COUNT] > 0
            sort(weights)
            for k in range(components):
                tallies.weights[rung, k] += weights[k]
            tallies.clusters[rung, clusters] += 1
            if rung == target:
                if (ledger.first + step + 1) % ledger.stride == 0:  # `summarise` keeps no labels, so draw some
                    allocate_draws(theta.reshape((1, *theta.shape)), own, watched, stream, labels)
                enter(ledger, step, clusters, 0, labels[0])
                if is_kept(tape, step):
                    write_point(point, any_integer(0), sizes, theta)
                    record(tape, step, point, log_likelihood, point[:0])
            if regroup_every and model.form != SHARED and (rehearsals or (tape.first + step) % 2 == 0):
                tries = rehearsals if rehearsals and uniform(stream) < rehearsed else 0
                bud_or_fold(stream, theta, stats, own, data, coarse, tries, reach, log_likelihood)
            if regroup_every and (tape.first + step + 1) % regroup_every == 0:
                split_or_merge(stream, theta, stats, own, data, reach, labels, room)
            if rung:
                log_ratios[rung - 1] += _log_gain(stats, concentrations[rung], concentrations[rung - 1])
            if rung < rungs - 1:
                log_ratios[rung] += _log_gain(stats, concentrations[rung], concentrations[rung + 1])
        for pair in range(rungs - 1):
            replicas.rejection[pair] += 1 - acceptance_probability(log_ratios[pair])
        offer_swaps(log_ratios, (tape.first + step) % 2, replicas, stream, tape.first + step)
