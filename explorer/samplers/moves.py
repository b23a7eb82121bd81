"""The one Metropolis-Hastings move of the general samplers: a jump to a fitted mixture, or a random-walk step.

It leaves prior × likelihood^β invariant, or the prior above a floor on the likelihood. States are rows of the
log-likelihood followed by z. The current log-likelihood is never recomputed, so an unbiased estimate will do.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.likelihoods.lanes import Lane, evaluate
from explorer.likelihoods.target import Target
from explorer.numerics import gaussian
from explorer.numerics.acceptance import accept
from explorer.numerics.jit import Floats, Integers, kernel, kernel_part, local, local_integers, local_matrix
from explorer.numerics.random import uniform
from explorer.numerics.vector import copy
from explorer.samplers.proposals import Proposals, draw, log_density, random_step

STEPS, STEPS_TAKEN, JUMPS, JUMPS_TAKEN = range(4)
NO_FLOOR = math.nan
BEST_ACCEPTANCE = 0.28
ROWS_AT_ONCE = 64


class Tuning(NamedTuple):
    """For each mixture: the length of a step against the usual 2.38 / √d, and the share of moves that are jumps."""

    step_sizes: Floats
    jump_shares: Floats

    @classmethod
    def first(cls, step_size: float = 1.0, jump_share: float = 0.5) -> "Tuning":
        return cls(np.array([step_size]), np.array([jump_share]))

    def adapted(self, counts: Integers, target: Target) -> "Tuning":
        """Aim steps at their best acceptance rate, and favour whichever kind of move travels further."""
        stepping = (counts[:, STEPS_TAKEN] + BEST_ACCEPTANCE) / (counts[:, STEPS] + 1)
        jumping = (counts[:, JUMPS_TAKEN] + 0.1) / (counts[:, JUMPS] + 1)
        step_sizes = np.minimum(self.step_sizes * np.clip(stepping / BEST_ACCEPTANCE, 0.1, 2.5) ** 0.7, 3.0)
        travel = np.minimum(step_sizes, 1) ** 2 / target.dimension
        if target.noisy:  # noise rejects moves of any length, so shortening them would only slow the chain
            step_sizes, travel = self.step_sizes, np.minimum(stepping / BEST_ACCEPTANCE, 1) / target.dimension
            jumping = (counts[:, JUMPS_TAKEN] + 0.5) / (counts[:, JUMPS] + 1)
        return Tuning(step_sizes, np.clip(jumping / (jumping + travel / 2), 0.1, 0.85))


@kernel_part
def move(
    lane: Lane,
    proposals: Proposals,
    tuning: Tuning,
    betas: Floats,
    floor: float,
    states: Floats,
    members: Integers,
    counts: Integers,
) -> None:
    """Move the states `members` once, in one batch of likelihood calls. They share one β and mixture, or none."""
    dimension, stream = states.shape[1] - 1, lane.stream
    proposed, values = local_matrix(len(members), dimension), local(len(members))
    log_ratios, places, kinds = local(len(members)), local_integers(len(members)), local_integers(len(members))
    waiting = 0
    for place in range(len(members)):
        mixture, z, new = min(place, len(betas) - 1), states[members[place], 1:], proposed[waiting]
        if uniform(stream) < tuning.jump_shares[mixture]:
            draw(proposals, mixture, stream, new)
            kind, log_ratio = JUMPS, log_density(proposals, mixture, z) - log_density(proposals, mixture, new)
        else:  # lengths vary, because a target's scale often does
            length = (
                tuning.step_sizes[mixture] * 2.38 / math.sqrt(dimension) * math.exp(0.6 - 3.5 * uniform(stream) ** 3)
            )
            random_step(proposals, mixture, z, length, stream, new)
            kind, log_ratio = STEPS, 0.0
        counts[mixture, kind] += 1
        log_ratio += gaussian.log_density(new) - gaussian.log_density(z)
        if betas[mixture] == 0:  # the prior alone can reject, which saves a call
            if not accept(stream, log_ratio):
                continue
            log_ratio = 0.0
        log_ratios[waiting], places[waiting], kinds[waiting] = log_ratio, place, kind
        waiting += 1
    evaluate(lane, proposed[:waiting], values[:waiting])
    for row in range(waiting):
        mixture, state = min(places[row], len(betas) - 1), states[members[places[row]]]
        heated = betas[mixture] * (values[row] - state[0]) if betas[mixture] else 0.0
        if not values[row] <= floor and accept(stream, log_ratios[row] + heated):
            state[0] = values[row]
            copy(proposed[row], state[1:])
            counts[mixture, kinds[row] + 1] += 1


@kernel
def _walk(
    lane: Lane,
    proposals: Proposals,
    tuning: Tuning,
    beta: Floats,
    floor: float,
    states: Floats,
    first: int,
    last: int,
    moves: int,
    trail: Floats,
    counts: Integers,
) -> None:
    members = local_integers(last - first)
    for place in range(len(members)):
        members[place] = first + place
    for stop in range(len(trail)):
        for _ in range(moves):
            for start in range(0, len(members), ROWS_AT_ONCE):
                move(lane, proposals, tuning, beta, floor, states, members[start : start + ROWS_AT_ONCE], counts)
        copy(states[first:last], trail[stop, first:last])


def walk(
    target: Target,
    proposals: Proposals,
    tuning: Tuning,
    beta: float,
    floor: float,
    states: Floats,
    moves: int,
    trail: Floats,
) -> Integers:
    """Move a population in place, noting it in a row of `trail` after every `moves` moves. Give the move counts."""
    tallies = []

    def task(lane: Lane, rows: slice) -> None:
        tallies.append(counts := np.zeros((1, 4), np.int64))
        where = np.array([float(beta)]), floor, states, rows.start, rows.stop
        target.call(_walk, lane, proposals, tuning, *where, moves, trail, counts)

    target.share_out(len(states), 32 * moves, task)
    return np.sum(tallies, axis=0)
