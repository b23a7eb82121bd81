"""A mixture as a prior and a likelihood, for the general samplers.

Its parameters are the independent numbers behind a draw from the prior: log gammas for the weights, standard
normals for the means, and Bartlett's log gammas and normals for each precision.
"""

import math
from typing import Any

import numpy as np
from scipy import stats

from explorer.families.mixture.layout import (
    CONJUGATE,
    COUNT,
    LOG_DET,
    LOG_WEIGHT,
    MEAN,
    SHARED,
    SUM,
    Model,
    stats_width,
    theta_width,
    unpack,
)
from explorer.families.mixture.likelihood import SHARE_OUT, log_likelihood_of, summarise
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.target import Likelihood, Target, by_formula
from explorer.numerics.jit import Floats, kernel, kernel_part, local_matrix, local_words
from explorer.numerics.random import Stream
from explorer.numerics.triangular import solve
from explorer.numerics.vector import copy, log_sum
from explorer.priors.laws import Vector
from explorer.priors.prior import Prior

_SCALARS = len(Model._fields) - 1


def target(problem: Any, seed: int, threads: int) -> Target:
    model, data, cost = problem.model, problem.sample.standardised, problem.cost
    components, columns = model.components, model.columns
    precisions = 1 if model.form == SHARED else components
    laws = {
        "weights": Vector(stats.loggamma(model.concentration), components),
        "means": Vector(stats.norm(), components * columns),
        "diagonals": stats.loggamma(np.tile((model.dof - columns + 1 + np.arange(columns)) / 2, precisions)),
    }
    if columns > 1:
        laws["below"] = Vector(stats.norm(), precisions * columns * (columns - 1) // 2)

    def points(numbers: Floats) -> Floats:
        thetas = np.empty((*numbers.shape[:-1], components, theta_width(columns)))
        _assemble_rows(numbers.reshape(-1, numbers.shape[-1]), model, thetas.reshape(-1, *thetas.shape[-2:]))
        return thetas.reshape(*numbers.shape[:-1], components * theta_width(columns))

    packed = np.concatenate([model.pack(), data.ravel()])
    likelihood = Likelihood(
        compiled=built_in(_log_likelihood), gradient=by_formula(_gradient), data=packed, cost=cost, points=points
    )
    return Target(Prior(laws), likelihood, seed, threads, problem)


@kernel_part
def _assemble(numbers: Floats, model: Model, theta: Floats) -> None:
    components, columns = model.components, model.columns
    diagonals = numbers[components * (1 + columns) :]
    below = diagonals[(1 if model.form == SHARED else components) * columns :]
    root, log_total = local_matrix(columns, columns), log_sum(numbers[:components])
    for k in range(components):
        own, mean = 0 if model.form == SHARED else k, theta[k, MEAN : MEAN + columns]
        theta[k, LOG_WEIGHT], theta[k, LOG_DET], root[:] = numbers[k] - log_total, 0.0, 0.0
        for row in range(columns):
            log_diagonal = (diagonals[own * columns + row] + math.log(2 / model.scale)) / 2
            root[row, row] = math.exp(log_diagonal)
            theta[k, LOG_DET] += log_diagonal
            for column in range(row):
                place = (own * columns * (columns - 1) + row * (row - 1)) // 2 + column
                root[row, column] = below[place] / math.sqrt(model.scale)
            mean[row] = numbers[components + k * columns + row] / math.sqrt(model.mean_precision)
        if model.form == CONJUGATE:
            solve(root, mean)
        for row in range(columns):
            mean[row] += model.centre[row]
        copy(root, theta[k, MEAN + columns :])


@kernel
def _assemble_rows(numbers: Floats, model: Model, thetas: Floats) -> None:
    for row in range(len(numbers)):
        _assemble(numbers[row], model, thetas[row])


def _log_likelihood(numbers: Floats, packed: Floats, _: Stream) -> float:
    columns = int(packed[1])
    model = unpack(packed[: _SCALARS + columns])
    theta = local_matrix(model.components, theta_width(columns))
    _assemble(numbers, model, theta)
    return log_likelihood_of(theta, model, packed[_SCALARS + columns :].reshape((columns, -1)))


@kernel_part
def _add_slopes(
    component: Floats, stats: Floats, model: Model, means: Floats, diagonals: Floats, below: Floats
) -> None:
    """In one component's numbers. By Fisher's identity, those of its expected complete-data log-likelihood will do."""
    columns, count = model.columns, stats[COUNT]
    mean, root = component[MEAN : MEAN + columns], component[MEAN + columns :]
    sums, squares = stats[SUM : SUM + columns], stats[SUM + columns :]
    for row in range(columns):
        pull = 0.0  # on the whitened mean
        for j in range(row + 1):
            pull += model.power * root[row * columns + j] * (sums[j] - count * mean[j])
        for column in range(row + 1):
            slope, entry = 0.0, root[row * columns + column]
            for j in range(row + 1):
                scatter = squares[max(j, column) * columns + min(j, column)] - mean[j] * sums[column]
                slope -= model.power * root[row * columns + j] * (scatter - (sums[j] - count * mean[j]) * mean[column])
            if model.form == CONJUGATE:
                slope -= pull * (mean[column] - model.centre[column])
            weight = 1.0 * (column == row) if model.form == CONJUGATE else entry
            means[column] += pull * weight / math.sqrt(model.mean_precision)
            if column < row:
                below[row * (row - 1) // 2 + column] += slope / math.sqrt(model.scale)
            else:
                diagonals[row] += (slope * entry + model.power * count) / 2


def _gradient(numbers: Floats, packed: Floats, out: Floats) -> float:
    columns = int(packed[1])
    model, data = unpack(packed[: _SCALARS + columns]), packed[_SCALARS + columns :].reshape((columns, -1))
    components, out[:] = model.components, 0.0
    theta, shares = local_matrix(components, theta_width(columns)), local_matrix(components, stats_width(columns))
    _assemble(numbers, model, theta)
    value = summarise(theta, model, data, local_words(4), SHARE_OUT, shares)
    diagonals = out[components * (1 + columns) :]
    below = diagonals[(1 if model.form == SHARED else components) * columns :]
    for k in range(components):
        own, out[k] = (
            0 if model.form == SHARED else k,
            shares[k, COUNT] - data.shape[1] * math.exp(theta[k, LOG_WEIGHT]),
        )
        mine = out[components + k * columns :], diagonals[own * columns :], below[own * columns * (columns - 1) // 2 :]
        _add_slopes(theta[k], shares[k], model, *mine)
    return value
