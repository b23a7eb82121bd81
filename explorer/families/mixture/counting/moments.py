"""Weighted raw moments, of rows or of a component. They add up when components merge."""

import math

from explorer.families.mixture.layout import COUNT, LOG_DET, LOG_WEIGHT, MEAN, SUM
from explorer.numerics.jit import Floats, kernel_inline, kernel_part, local, local_matrix
from explorer.numerics.triangular import cholesky, log_determinant, solve, solve_transposed


@kernel_inline
def tally(data: Floats, row: int, sign: float, stats: Floats) -> None:
    """Add a row to one cluster's statistics, or with a sign of -1 take it out."""
    columns = len(data)
    stats[COUNT] += sign
    for column in range(columns):
        value = sign * data[column, row]
        stats[SUM + column] += value
        for other in range(column + 1):
            stats[SUM + columns + column * columns + other] += value * data[other, row]


@kernel_part
def add_moments(component: Floats, columns: int, sign: float, moments: Floats) -> None:
    """Add a component's weight and its weighted raw moments, which are laid out as statistics are."""
    weight, covariances = sign * math.exp(component[LOG_WEIGHT]), local(columns)
    whitener = component[MEAN + columns :].reshape((columns, columns))
    moments[COUNT] += weight
    for row in range(columns):
        covariances[:] = 0.0
        covariances[row] = 1.0
        solve_transposed(whitener, covariances)
        solve(whitener, covariances)
        moments[SUM + row] += weight * component[MEAN + row]
        for column in range(row + 1):
            moment = covariances[column] + component[MEAN + row] * component[MEAN + column]
            moments[SUM + columns + row * columns + column] += weight * moment


@kernel_part
def from_moments(moments: Floats, columns: int, component: Floats) -> None:
    """If no Gaussian has these moments, the result is undefined or all but singular, and so is refused."""
    root = local_matrix(columns, columns)
    for row in range(columns):
        component[MEAN + row] = moments[SUM + row] / moments[COUNT]
        for column in range(row + 1):
            moment = moments[SUM + columns + row * columns + column] / moments[COUNT]
            root[row, column] = moment - component[MEAN + row] * component[MEAN + column]
    cholesky(root)
    component[LOG_WEIGHT], component[LOG_DET] = math.log(moments[COUNT]), -log_determinant(root)
    for row in range(columns):
        entries = component[MEAN + columns + row * columns :][:columns]
        entries[:] = 0.0
        entries[row] = 1.0
        solve_transposed(root, entries)


@kernel_inline
def log_jacobian(component: Floats, columns: int) -> float:
    """Turns a log density in the weight, the mean and the invariant measure on covariances into one in moments."""
    return (columns + 1) * component[LOG_DET] - columns * (columns + 3) / 2 * component[LOG_WEIGHT]
