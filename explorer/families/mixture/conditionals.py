"""The law of a mixture's parameters given sufficient statistics: draws from it, and its density.

One update draws the weights, then each covariance, then each mean. The statistics count `strength` times over:
1 gives the Gibbs update, 0 gives the prior, and values between give the proposals of tempered moves.

Densities are with respect to log weights and the invariant measure on covariances, and leave out factors that
depend on the dimension alone. They are only ever compared with one another, and stay bounded as a weight vanishes.
"""

import math

import numpy as np

from explorer.families.mixture.layout import (
    CONJUGATE,
    COUNT,
    LOG_DET,
    LOG_WEIGHT,
    MEAN,
    SHARED,
    SUM,
    Model,
    squared_distance,
    stats_width,
    univariate,
    whitener,
)
from explorer.numerics.jit import Floats, kernel, kernel_inline, local, local_matrix
from explorer.numerics.random import Stream, log_gamma, normal
from explorer.numerics.triangular import cholesky, log_determinant, solve, solve_transposed
from explorer.numerics.vector import exp


@kernel_inline
def weight_shape(stats: Floats, strength: float, model: Model) -> float:
    """One component's parameter in the Dirichlet law of the weights."""
    return model.concentration + strength * stats[COUNT]


@kernel_inline
def covariance_law(theta: Floats, stats: Floats, k: int, strength: float, model: Model, root: Floats) -> float:
    """Give the degrees of freedom of covariance k's inverse Wishart law, and put its scale's Cholesky factor in `root`.

    A conjugate mean is integrated out. Otherwise the law is conditional on the means in `theta`.
    """
    columns, share, dof = model.columns, strength * model.power, model.dof
    for row in range(columns):
        for column in range(row + 1):
            root[row, column] = model.scale if row == column else 0.0
    for member in range(0 if model.form == SHARED else k, len(theta) if model.form == SHARED else k + 1):
        count, sums = share * stats[member, COUNT], stats[member, SUM:]
        about = model.centre if model.form == CONJUGATE else theta[member, MEAN:]
        dof += count
        for row in range(columns):
            row_sum = share * sums[row] - count * about[row]
            for column in range(row + 1):
                column_sum = share * sums[column] - count * about[column]
                moment = share * sums[columns + row * columns + column]
                root[row, column] += moment - share * sums[row] * about[column] - about[row] * column_sum
                if model.form == CONJUGATE:
                    root[row, column] -= row_sum * column_sum / (model.mean_precision + count)
    cholesky(root)
    return dof


@kernel_inline
def covariance_log_constant(dof: float, root: Floats) -> float:
    """The part of an inverse Wishart log density that does not depend on the covariance."""
    constant = dof * (log_determinant(root) - 0.5 * len(root) * math.log(2.0))
    for row in range(len(root)):
        constant -= math.lgamma((dof - row) / 2)
    return constant


@kernel_inline
def covariance_log_shape(component: Floats, dof: float, root: Floats) -> float:
    """The rest of that log density, at the covariance of `component`."""
    trace = 0.0
    for row in range(len(root)):
        for column in range(row + 1):
            entry = 0.0
            for inner in range(column, row + 1):
                entry += whitener(component, len(root), row, inner) * root[inner, column]
            trace += entry * entry
    return dof * component[LOG_DET] - trace / 2


@kernel_inline
def _draw_covariance(stream: Stream, dof: float, root: Floats, component: Floats) -> None:
    """W = A root⁻¹, where AᵀA is a standard Wishart matrix in Bartlett's triangular form."""
    columns = len(root)
    component[LOG_DET] = -log_determinant(root)
    for row in range(columns):
        entries = component[MEAN + columns + row * columns :][:columns]
        entries[:] = 0.0
        for column in range(row):
            entries[column] = normal(stream)
        log_diagonal = (log_gamma(stream, (dof - columns + 1 + row) / 2) + math.log(2.0)) / 2
        entries[row] = math.exp(log_diagonal)
        component[LOG_DET] += log_diagonal
        solve_transposed(root, entries[: row + 1])


@kernel_inline
def _mean_law(component: Floats, stats: Floats, strength: float, model: Model, root: Floats, pull: Floats) -> None:
    """The normal law of a mean given the covariance in `component`: rootᵀ (mean - centre) ~ N(pull, I)."""
    columns, share = model.columns, strength * model.power
    count = share * stats[COUNT]
    pull[:] = 0.0
    for row in range(columns):
        for column in range(columns):
            precision = 0.0
            for inner in range(max(row, column), columns):
                precision += whitener(component, columns, inner, row) * whitener(component, columns, inner, column)
            prior_precision = precision if model.form == CONJUGATE else 1.0 * (row == column)
            root[row, column] = model.mean_precision * prior_precision + count * precision
            pull[row] += precision * (share * stats[SUM + column] - count * model.centre[column])
    cholesky(root)
    solve(root, pull)


@kernel_inline
def mean_log_density(
    component: Floats, stats: Floats, strength: float, model: Model, root: Floats, pull: Floats
) -> float:
    """The log density of the mean in `component`, given its covariance. `root` and `pull` are working space."""
    _mean_law(component, stats, strength, model, root, pull)
    result = log_determinant(root)
    for column in range(model.columns):
        standardised = -pull[column]
        for row in range(column, model.columns):
            standardised += root[row, column] * (component[MEAN + row] - model.centre[row])
        result -= standardised * standardised / 2
    return result


@kernel_inline
def _log_total_weight(theta: Floats, chosen: int) -> float:
    highest, scaled = theta[0, LOG_WEIGHT], 0.0
    for k in range(1, chosen):
        highest = max(highest, theta[k, LOG_WEIGHT])
    for k in range(chosen):
        scaled += exp(theta[k, LOG_WEIGHT] - highest)
    return highest + math.log(scaled)


@kernel
def update(stream: Stream, theta: Floats, stats: Floats, chosen: int, strength: float, model: Model) -> None:
    """Redraw the first `chosen` components in place. They share out the weight that they hold together."""
    if model.columns == 1:
        _update(stream, theta, stats, chosen, strength, univariate(model))
    else:
        _update(stream, theta, stats, chosen, strength, model)


@kernel_inline
def _update(stream: Stream, theta: Floats, stats: Floats, chosen: int, strength: float, model: Model) -> None:
    columns = model.columns
    root, mean = local_matrix(columns, columns), local(columns)
    held = _log_total_weight(theta, chosen) if chosen < len(theta) else 0.0
    for k in range(chosen):
        theta[k, LOG_WEIGHT] = log_gamma(stream, weight_shape(stats[k], strength, model))
    drawn = _log_total_weight(theta, chosen)
    for k in range(chosen):
        theta[k, LOG_WEIGHT] += held - drawn
        if k == 0 or model.form != SHARED:
            _draw_covariance(stream, covariance_law(theta, stats, k, strength, model, root), root, theta[k])
    for k in range(1, len(theta) if model.form == SHARED else 0):
        theta[k, LOG_DET] = theta[0, LOG_DET]
        for entry in range(MEAN + columns, theta.shape[1]):
            theta[k, entry] = theta[0, entry]
    for k in range(chosen):
        _mean_law(theta[k], stats[k], strength, model, root, mean)
        for column in range(columns):
            mean[column] += normal(stream)
        solve_transposed(root, mean)
        for column in range(columns):
            theta[k, MEAN + column] = model.centre[column] + mean[column]


@kernel
def log_density(target: Floats, theta: Floats, stats: Floats, chosen: int, strength: float, model: Model) -> float:
    """The log density with which `update` takes `theta` to `target`."""
    if model.columns == 1:
        return _log_density(target, theta, stats, chosen, strength, univariate(model))
    return _log_density(target, theta, stats, chosen, strength, model)


@kernel_inline
def _log_density(target: Floats, theta: Floats, stats: Floats, chosen: int, strength: float, model: Model) -> float:
    root, pull = local_matrix(model.columns, model.columns), local(model.columns)
    held = _log_total_weight(target, chosen)
    result, shapes = 0.0, 0.0
    for k in range(chosen):
        shape = weight_shape(stats[k], strength, model)
        shapes += shape
        result += shape * (target[k, LOG_WEIGHT] - held) - math.lgamma(shape)
        result += mean_log_density(target[k], stats[k], strength, model, root, pull)
        if k == 0 or model.form != SHARED:
            dof = covariance_law(theta, stats, k, strength, model, root)
            result += covariance_log_constant(dof, root) + covariance_log_shape(target[k], dof, root)
    return result + math.lgamma(shapes)


@kernel
def log_prior(theta: Floats, model: Model) -> float:
    """`log_density` at no strength, less the dear terms that are the same for any `theta` of this many components."""
    result = -len(theta) * model.concentration * _log_total_weight(theta, len(theta))
    for k in range(len(theta)):
        component = theta[k]
        result += model.concentration * component[LOG_WEIGHT]
        if model.form == CONJUGATE:
            result += component[LOG_DET] - model.mean_precision * squared_distance(component, model.centre) / 2
        else:
            for column in range(model.columns):
                result -= model.mean_precision * (component[MEAN + column] - model.centre[column]) ** 2 / 2
        if k == 0 or model.form != SHARED:
            result += model.dof * component[LOG_DET]
            for row in range(model.columns):
                for column in range(row + 1):
                    result -= model.scale * whitener(component, model.columns, row, column) ** 2 / 2
    return result


def log_priors(thetas: Floats, model: Model) -> Floats:
    """The log prior density of each draw in (..., K, width), with every term."""
    out = np.empty(thetas.shape[:-2])
    _log_priors(np.ascontiguousarray(thetas).reshape(-1, *thetas.shape[-2:]), model, out.reshape(-1))
    return out


@kernel
def _log_priors(thetas: Floats, model: Model, out: Floats) -> None:
    stats = local_matrix(model.components, stats_width(model.columns))
    stats[:] = 0.0
    for draw in range(len(thetas)):
        out[draw] = log_density(thetas[draw], thetas[draw], stats, model.components, 0.0, model)
