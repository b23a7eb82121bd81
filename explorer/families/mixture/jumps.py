"""A Metropolis-Hastings jump between the modes that the search found.

Two groupings can both deserve weight while no Gibbs path joins them: with two components, the galaxy velocities
have one mode with two thirds of the mass and another with the rest. The jump proposes from the conjugate laws of
the modes' statistics. It works on components in order of their means and hands back the labels in their old order,
so it switches no labels itself.
"""

import math

import numpy as np

from explorer.families.mixture.conditionals import log_density, log_prior, update
from explorer.families.mixture.layout import MEAN, Model
from explorer.families.mixture.likelihood import SHARE_OUT, summarise
from explorer.families.mixture.search import TRIAL_OBSERVATIONS, Trial, relocations, trial_from
from explorer.numerics.acceptance import accept
from explorer.numerics.jit import Floats, Integers, kernel_pasted
from explorer.numerics.random import Stream, integer
from explorer.numerics.vector import copy, log_add

SWEEPS_PER_JUMP = 32
MOST_MODES = 6
DEEPEST_MODE = 8.0  # how far below the best log posterior a mode may lie
STRENGTH = 0.7  # below 1, because the posterior is wider than its conditionals


def rival_modes(trials: list[Trial], model: Model, data: Floats, stream: Stream) -> list[Trial]:
    """The distinct modes that may hold real mass, the best first."""
    if data.shape[1] > TRIAL_OBSERVATIONS:  # scores from part of the data are rough, so the likely modes see all of it
        likely = _distinct(trials, model, DEEPEST_MODE + math.sqrt(TRIAL_OBSERVATIONS))
        trials = [trial_from(trial.theta, model, data, stream) for trial in likely]
    best = max(trials, key=lambda trial: trial.score)
    return _distinct(trials + relocations(best, model, data, stream), model, DEEPEST_MODE)


def with_ways_out(modes: list[Trial], thetas: list[Floats], model: Model, data: Floats, stream: Stream) -> list[Trial]:
    """Add any mode in which a chain now sits: a jump can only leave a place that it could also propose."""
    modes = list(modes)
    for theta in thetas:
        stats = model.blank_stats()
        summarise(theta, model, data, stream, SHARE_OUT, stats)
        _add_if_new(Trial(-np.inf, theta, stats), modes, model)
    return modes


def _distinct(trials: list[Trial], model: Model, depth: float) -> list[Trial]:
    modes = list[Trial]()
    for trial in sorted(trials, key=lambda trial: -trial.score):
        if len(modes) == MOST_MODES or (modes and trial.score < modes[0].score - depth):
            break
        _add_if_new(trial, modes, model)
    return modes


def _add_if_new(trial: Trial, modes: list[Trial], model: Model) -> None:
    order = np.argsort(trial.theta[:, MEAN])
    trial = Trial(trial.score, trial.theta[order], trial.stats[order])
    reach = 3 + trial.theta.size / 2  # how far a draw's log density falls below the peak
    own, *others = (log_density(trial.theta, *law[1:], len(order), STRENGTH, model) for law in (trial, *modes))
    if all(other < own - reach for other in others):
        modes.append(trial)


@kernel_pasted
def jump(
    theta: Floats,
    model: Model,
    data: Floats,
    stream: Stream,
    mode_thetas: Floats,
    mode_stats: Floats,
    stats: Floats,
    spare: Floats,
    rank: Integers,
) -> None:
    """Try to replace `theta` by a draw from near one of the modes.

    `stats`, `spare` with room for two thetas, and `rank` are working space.
    """
    components = len(theta)
    current, proposal = spare[:components], spare[components:]
    mode = integer(stream, len(mode_thetas))
    copy(mode_thetas[mode], proposal)
    update(stream, proposal, mode_stats[mode], components, STRENGTH, model)
    for k in range(components):
        if k and proposal[k, MEAN] <= proposal[k - 1, MEAN]:
            return
        rank[k] = 0
        for other in range(components):
            rank[k] += (theta[other, MEAN], other) < (theta[k, MEAN], k)
        copy(theta[k], current[rank[k]])

    log_ratio = 0.0
    for sign, point in ((1, proposal), (-1, current)):
        log_proposal = -np.inf
        for mode in range(len(mode_thetas)):
            from_mode = log_density(point, mode_thetas[mode], mode_stats[mode], components, STRENGTH, model)
            log_proposal = log_add(log_proposal, from_mode)
        log_likelihood = summarise(point, model, data, stream, SHARE_OUT, stats)
        log_ratio += sign * (log_likelihood + log_prior(point, model) - log_proposal)
    if accept(stream, log_ratio):
        for k in range(components):
            copy(proposal[rank[k]], theta[k])
