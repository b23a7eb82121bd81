"""The one Metropolis-Hastings move of the general samplers: a jump to a fitted mixture, or a random-walk step.

It leaves prior × likelihood^β invariant, or the prior above a floor on the likelihood. States are rows of the
log-likelihood followed by z. The current log-likelihood is never recomputed, so an unbiased estimate will do.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.likelihoods.lanes import Lane, evaluate
from explorer.likelihoods.target import Target
from explorer.numerics.acceptance import accept, acceptance_probability
from explorer.numerics.jit import (
    Floats,
    Integers,
    kernel,
    kernel_inline,
    kernel_part,
    kernel_pasted,
    kernel_reduction,
    local,
    local_integers,
    local_matrix,
)
from explorer.numerics.random import Stream, uniform
from explorer.numerics.vector import copy
from explorer.samplers.proposals import Proposals, draw, fill_log_densities, log_density, random_step

STEPS, STEPS_TAKEN, JUMPS, JUMPS_TAKEN = range(4)
NO_FLOOR = math.nan
BEST_ACCEPTANCE = 0.28
ROWS_AT_ONCE = 64
#: With fewer jumps in a batch, it is quicker to find their densities one by one than to find every member's.
JUMPS_WORTH_PACKING = 3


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


@kernel_inline
def forget(densities: Floats) -> None:
    for place in range(len(densities)):
        densities[place] = np.nan


@kernel_reduction
def _log_prior_ratio(new: Floats, z: Floats) -> float:
    result = 0.0
    for i in range(len(z)):
        result += (z[i] - new[i]) * (z[i] + new[i])
    return result / 2


@kernel_pasted
def _propose(proposals: Proposals, tuning: Tuning, mixture: int, z: Floats, stream: Stream, new: Floats) -> int:
    """Give the kind of move."""
    if uniform(stream) < tuning.jump_shares[mixture]:
        draw(proposals, mixture, stream, new)
        return JUMPS
    # Lengths vary, because a target's scale often does.
    length = tuning.step_sizes[mixture] * 2.38 / math.sqrt(len(z)) * math.exp(0.6 - 3.5 * uniform(stream) ** 3)
    random_step(proposals, mixture, z, length, stream, new)
    return STEPS


@kernel_part
def move(
    lane: Lane,
    proposals: Proposals,
    tuning: Tuning,
    betas: Floats,
    floor: float,
    states: Floats,
    members: Integers,
    densities: Floats,
    counts: Integers,
) -> None:
    """Move the states `members` once, in one batch of likelihood calls. They share one β and mixture, or none.

    `densities` carries each member's log density under its mixture from move to move. `forget` them at the start, and
    whenever anything else moves a member.
    """
    size, stream = len(members), lane.stream
    proposed, new_densities, values = local_matrix(size, states.shape[1] - 1), local(size), local(size)
    log_ratios, chances, places, kinds = local(size), local(size), local_integers(size), local_integers(size)
    # The two routes round differently, so the choice must not depend on where a chunk of moves begins.
    in_packs = len(betas) == 1 and size * tuning.jump_shares[0] >= JUMPS_WORTH_PACKING
    if in_packs and np.isnan(densities[0]):
        for place in range(size):
            copy(states[members[place], 1:], proposed[place])
        fill_log_densities(proposals, proposed, densities)

    for place in range(size):
        mixture = min(place, len(betas) - 1)
        kinds[place] = _propose(proposals, tuning, mixture, states[members[place], 1:], stream, proposed[place])
        counts[mixture, kinds[place]] += 1
        chances[place], new_densities[place] = uniform(stream) if betas[mixture] == 0 else 0.0, np.nan
    if in_packs:
        fill_log_densities(proposals, proposed, new_densities)

    waiting = 0
    for place in range(size):
        mixture, z, new = min(place, len(betas) - 1), states[members[place], 1:], proposed[place]
        log_ratio = _log_prior_ratio(new, z)
        if kinds[place] == JUMPS:
            if np.isnan(densities[place]):
                densities[place] = log_density(proposals, mixture, z)
            if not in_packs:
                new_densities[place] = log_density(proposals, mixture, new)
            log_ratio += densities[place] - new_densities[place]
        if betas[mixture] == 0:  # the prior alone can reject, which saves a call
            if not chances[place] < acceptance_probability(log_ratio):
                continue
            log_ratio = 0.0
        if waiting < place:
            copy(new, proposed[waiting])
        log_ratios[waiting], places[waiting] = log_ratio, place
        waiting += 1

    evaluate(lane, proposed[:waiting], values[:waiting])
    for row in range(waiting):
        place = places[row]
        mixture, state = min(place, len(betas) - 1), states[members[place]]
        heated = betas[mixture] * (values[row] - state[0]) if betas[mixture] else 0.0
        if not values[row] <= floor and accept(stream, log_ratios[row] + heated):
            state[0], densities[place] = values[row], new_densities[place]
            copy(proposed[row], state[1:])
            counts[mixture, kinds[place] + 1] += 1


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
    members, densities = local_integers(last - first), local(last - first)
    forget(densities)
    for place in range(len(members)):
        members[place] = first + place
    for stop in range(len(trail)):
        for _ in range(moves):
            for start in range(0, len(members), ROWS_AT_ONCE):
                batch = slice(start, start + ROWS_AT_ONCE)
                move(lane, proposals, tuning, beta, floor, states, members[batch], densities[batch], counts)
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
