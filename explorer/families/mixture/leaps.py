"""A Metropolis-Hastings leap to a draw from the Gaussian that a chain's warm-up suggests.

Where components overlap, allocations and parameters hold each other back, however many rows there are. But with many
rows the posterior is nearly Gaussian, in log ratios of weights, means, and whiteners with their diagonals as logs.
A `fit` has that Gaussian's Cholesky factor in its first rows and its mean in the last.
"""

import math

import numpy as np

from explorer.families.mixture.conditionals import log_prior
from explorer.families.mixture.layout import LOG_DET, LOG_WEIGHT, MEAN, SHARED, Model
from explorer.families.mixture.likelihood import ALLOCATE, summarise
from explorer.numerics.acceptance import accept
from explorer.numerics.jit import Floats, kernel, kernel_part, local, local_matrix
from explorer.numerics.random import Stream, fill_normal
from explorer.numerics.triangular import solve
from explorer.numerics.vector import copy, dot, log_add

NO_FIT = np.zeros((0, 0))
DRAWS_PER_DIMENSION, TRIALS = 10, 32
#: A leap at most doubles a sweep's cost, so it must multiply the effective draws by more than that.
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
def _unflatten(point: Floats, model: Model, theta: Floats) -> None:
    columns, place, log_total = model.columns, len(theta) - 1, 0.0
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
                place += row + 1


@kernel_part
def _log_weight(theta: Floats, model: Model, fit: Floats) -> float:
    """Of prior over proposal."""
    point = local(fit.shape[1])
    log_jacobian = _flatten(theta, model, point)
    for i in range(len(point)):
        point[i] -= fit[-1, i]
    solve(fit, point)
    return log_prior(theta, model) + log_jacobian + dot(point, point) / 2


@kernel
def leap(
    theta: Floats, stats: Floats, log_likelihood: float, model: Model, data: Floats, stream: Stream, fit: Floats
) -> float:
    """Try to replace `theta`, and with it the `stats` of an allocation. It takes and gives the log-likelihood."""
    proposal, drawn = local_matrix(theta.shape[0], theta.shape[1]), local_matrix(stats.shape[0], stats.shape[1])
    noise, point = local(fit.shape[1]), local(fit.shape[1])
    fill_normal(stream, noise)
    for i in range(len(point)):
        point[i] = fit[-1, i] + dot(fit[i], noise)
    _unflatten(point, model, proposal)
    proposed = summarise(proposal, model, data, stream, ALLOCATE, drawn)
    log_ratio = proposed + _log_weight(proposal, model, fit) - log_likelihood - _log_weight(theta, model, fit)
    if not accept(stream, log_ratio):
        return log_likelihood
    copy(proposal, theta)
    copy(drawn, stats)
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
    trial, stats = fit_to(thetas[: len(thetas) // 2], model)[0], model.blank_stats()
    refused = [
        leap(thetas[draw].copy(), stats, log_likelihood[draw], model, data, stream, trial) == log_likelihood[draw]
        for draw in np.linspace(len(thetas) // 2, len(thetas) - 1, TRIALS, dtype=int)
    ]
    fit, before = fit_to(thetas, model)
    after = before * np.mean(refused)
    gains = (1 + before) * (1 - after) > LEAST_GAIN * (1 - before) * (1 + after)
    return fit if gains and after < MOST_MEMORY else NO_FIT
