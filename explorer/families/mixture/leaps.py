"""A Metropolis-Hastings leap to a draw from the Gaussian that a chain's warm-up suggests.

Where components overlap, allocations and parameters hold each other back, however many rows there are. But with many
rows the posterior is nearly Gaussian, in log ratios of weights, means, and whiteners with their diagonals as logs.
A `fit` has that Gaussian's Cholesky factor in its first rows and its mean in the last.
"""

import math

import numpy as np

from explorer.families.mixture.conditionals import log_prior
from explorer.families.mixture.layout import LOG_DET, LOG_WEIGHT, MEAN, SHARED, Model
from explorer.families.mixture.likelihood import log_likelihood_of
from explorer.numerics.acceptance import accept
from explorer.numerics.jit import Floats, kernel, kernel_part, local, local_matrix
from explorer.numerics.random import Stream, normal
from explorer.numerics.triangular import solve
from explorer.numerics.vector import copy, dot, log_add

NO_FIT = np.zeros((0, 0))
DRAWS_PER_DIMENSION, TRIALS = 10, 32
#: A proposal is centred this share of the way beyond the Gaussian's mean. More would help means, but harm variances.
OVERSHOOT = 0.3
#: A leap needs no allocations, so it costs less than a Gibbs update. Those free a chain from the tails, and give
#: the terms of the evidence.
LEAPS_PER_UPDATE = 2
#: Leaps take the place of some updates, so they must plainly multiply the effective draws.
LEAST_GAIN = 2.5
#: A chain that would remember more than this is far from Gaussian, and a few lucky trials could overrate its leaps.
MOST_MEMORY = 0.8


def dimension(model: Model) -> int:
    whiteners = 1 if model.form == SHARED else model.components
    return model.components * (1 + model.columns) - 1 + whiteners * model.columns * (model.columns + 1) // 2


@kernel_part
def _flatten(theta: Floats, model: Model, point: Floats) -> float:
    """Fill in `point`, and give the log Jacobian from the measure that `conditionals` uses."""
    columns, place, log_jacobian = model.columns, len(theta) - 1, 0.0
    for k in range(len(theta)):
        if k:
            point[k - 1] = theta[k, LOG_WEIGHT] - theta[0, LOG_WEIGHT]
        for row in range(columns):
            point[place] = theta[k, MEAN + row]
            place += 1
            if k == 0 or model.form != SHARED:
                copy(theta[k, MEAN + columns + row * columns :][: row + 1], point[place:])
                point[place + row] = math.log(point[place + row])
                log_jacobian += (row + 1 - columns) * point[place + row]
                place += row + 1
    return log_jacobian


@kernel_part
def _unflatten(point: Floats, model: Model, theta: Floats) -> float:
    """The inverse of `_flatten`, which gives the same log Jacobian."""
    columns, place, log_total, log_jacobian = model.columns, len(theta) - 1, 0.0, 0.0
    for k in range(len(theta) - 1):
        log_total = log_add(log_total, point[k])
    theta[0] = 0.0
    for k in range(len(theta)):
        copy(theta[0], theta[k])  # for the zeros, and any whitener that is shared
        theta[k, LOG_WEIGHT], log_det = (point[k - 1] if k else 0.0) - log_total, 0.0
        for row in range(columns):
            theta[k, MEAN + row] = point[place]
            place += 1
            if k == 0 or model.form != SHARED:
                entries = theta[k, MEAN + columns + row * columns :]
                copy(point[place : place + row], entries)
                entries[row] = math.exp(point[place + row])
                theta[k, LOG_DET] = log_det = log_det + point[place + row]
                log_jacobian += (row + 1 - columns) * point[place + row]
                place += row + 1
    return log_jacobian


@kernel
def leap(theta: Floats, log_likelihood: float, model: Model, data: Floats, stream: Stream, fit: Floats) -> float:
    """Try to replace `theta`. It takes and gives the log-likelihood.

    The proposal leaves the Gaussian invariant, so the ratio is that of posterior over Gaussian.
    """
    proposal, point, whitened = local_matrix(theta.shape[0], theta.shape[1]), local(fit.shape[1]), local(fit.shape[1])
    log_weight = log_likelihood + log_prior(theta, model) + _flatten(theta, model, point)
    for i in range(len(point)):
        whitened[i] = point[i] - fit[-1, i]
    solve(fit, whitened)
    log_weight += dot(whitened, whitened) / 2
    for i in range(len(point)):
        whitened[i] = math.sqrt(1 - OVERSHOOT**2) * normal(stream) - OVERSHOOT * whitened[i]
    for i in range(len(point)):
        point[i] = fit[-1, i] + dot(fit[i], whitened)
    log_jacobian = _unflatten(point, model, proposal)
    proposed = log_likelihood_of(proposal, model, data)
    if not accept(
        stream, proposed + log_prior(proposal, model) + log_jacobian + dot(whitened, whitened) / 2 - log_weight
    ):
        return log_likelihood
    copy(proposal, theta)
    return proposed


@kernel
def _flatten_draws(thetas: Floats, model: Model, points: Floats) -> None:
    for draw in range(len(thetas)):
        _flatten(thetas[draw], model, points[draw])


def fit_to(thetas: Floats, model: Model) -> tuple[Floats, float]:
    """The fit to one chain's draws, and the highest correlation of any direction with itself a draw later."""
    _flatten_draws(thetas, model, points := np.empty((len(thetas), dimension(model))))
    whitened, triangle = np.linalg.qr(points - points.mean(axis=0))
    lagged = whitened[1:].T @ whitened[:-1]
    fit = np.vstack([triangle.T / math.sqrt(len(points) - points.shape[1]), points.mean(axis=0)])
    return np.ascontiguousarray(fit), float(np.linalg.eigvalsh(lagged + lagged.T)[-1] / 2)


def worthwhile_fit(thetas: Floats, log_likelihood: Floats, model: Model, data: Floats, stream: Stream) -> Floats:
    """`NO_FIT` unless leaps would pay. The draws' first half makes a trial fit, and leaps start from their second."""
    if len(thetas) < 2 * DRAWS_PER_DIMENSION * dimension(model):
        return NO_FIT
    trial = fit_to(thetas[: len(thetas) // 2], model)[0]
    refused = [
        leap(thetas[draw].copy(), log_likelihood[draw], model, data, stream, trial) == log_likelihood[draw]
        for draw in np.linspace(len(thetas) // 2, len(thetas) - 1, TRIALS, dtype=int)
    ]
    fit, before = fit_to(thetas, model)
    after = before * np.mean(refused)
    gains = (1 + before) * (1 - after) > LEAST_GAIN * (1 - before) * (1 + after)
    return fit if gains and after < MOST_MEMORY else NO_FIT
