"""A move that leaves prior × likelihood^β invariant, for parallel tempering.

Gibbs updates do not, because a power of a sum is no longer a mixture. But sharing each observation among the
components, and counting the shares β times, gives a conjugate law close to the tempered posterior. A few components
are proposed from it, and the Metropolis-Hastings rule corrects the difference. No step size needs tuning.

A state is the log-likelihood, then ``theta``, then the shared-out statistics at that ``theta``.
"""

import numpy as np

from explorer.families.mixture.conditionals import log_density, log_prior, update
from explorer.families.mixture.jumps import rival_modes
from explorer.families.mixture.layout import Model, stats_width, theta_width, unpack
from explorer.families.mixture.likelihood import SHARE_OUT, summarise
from explorer.families.mixture.search import trials
from explorer.numerics.acceptance import accept
from explorer.numerics.jit import Floats, kernel, local_integers, local_matrix
from explorer.numerics.random import Stream, integer, shuffle, uniform
from explorer.numerics.vector import copy
from explorer.samplers.tempering import Tempered

MOST_AT_ONCE = 4


def tempered(model: Model, data: Floats, cost: float) -> Tempered:
    def start(stream: Stream) -> Floats:
        theta, stats = rival_modes(trials(model, data, stream), model, data, stream)[0].theta, model.blank_stats()
        log_likelihood = summarise(theta, model, data, stream, SHARE_OUT, stats)
        return np.concatenate([[log_likelihood], theta.ravel(), stats.ravel()])

    width = model.components * theta_width(model.columns)
    return Tempered(move, data, model.pack(), start, width, moves=-(-model.components // 2), cost=cost)


@kernel
def move(state: Floats, beta: float, data: Floats, packed: Floats, stream: Stream) -> None:
    model = unpack(packed)
    components, wide, stats_wide = model.components, theta_width(model.columns), stats_width(model.columns)
    theta, proposal = local_matrix(components, wide), local_matrix(components, wide)
    stats, proposal_stats = local_matrix(components, stats_wide), local_matrix(components, stats_wide)
    stored_theta, stored_stats = state[1:], state[1 + theta.size :]

    order = local_integers(components)  # a random order, whose first few are updated
    shuffle(stream, order)
    for k in range(components):
        copy(stored_theta[order[k] * wide :][:wide], theta[k])
        copy(stored_stats[order[k] * stats_wide :][:stats_wide], stats[k])

    # At full strength the proposal has lighter tails than the target, and would stick there. Half strength cannot.
    # No strength proposes from the prior, which lets a spare component try somewhere new.
    kind = uniform(stream)
    strength = beta if kind < 0.6 else beta / 2 if kind < 0.85 else 0.0
    chosen = components if beta == 0 else 1 if strength == 0 else min(components, 2 + integer(stream, MOST_AT_ONCE - 1))

    copy(theta, proposal)
    update(stream, proposal, stats, chosen, strength, model)
    log_likelihood = summarise(proposal, model, data, stream, SHARE_OUT, proposal_stats)
    log_ratio = beta * (log_likelihood - state[0]) if beta else 0.0
    if strength:
        log_ratio += log_prior(proposal[:chosen], model) - log_prior(theta[:chosen], model)
        log_ratio += log_density(theta, proposal, proposal_stats, chosen, strength, model)
        log_ratio -= log_density(proposal, theta, stats, chosen, strength, model)
    if accept(stream, log_ratio):
        state[0] = log_likelihood
        for k in range(components):
            copy(proposal[k], stored_theta[order[k] * wide :])
            copy(proposal_stats[k], stored_stats[order[k] * stats_wide :])
