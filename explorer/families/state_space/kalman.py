"""Kalman's filter and smoother for one hidden number: x[t] = slope[t] x[t-1] + N(0, variance[t]), y = x + noise."""

import math

import numpy as np

from explorer.filters.problem import ExactStates
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats, kernel, kernel_inline


@kernel_inline
def update(mean: float, variance: float, y: float, noise: float) -> tuple[float, float, float]:
    """Take in an observation, which may be NaN. Give the new mean and variance, and its log density."""
    if np.isnan(y):
        return mean, variance, 0.0
    spread, gap = variance + noise, y - mean
    return (
        mean + variance / spread * gap,
        variance * noise / spread,
        -HALF_LOG_2PI - (math.log(spread) + gap**2 / spread) / 2,
    )


@kernel
def _both_ways(y: Floats, slopes: Floats, variances: Floats, noise: float, out: Floats) -> float:
    mean = variance = result = 0.0
    for t in range(len(y)):
        mean, variance, log_density = update(slopes[t] * mean, slopes[t] ** 2 * variance + variances[t], y[t], noise)
        out[0, t], out[1, t], result = mean, variance, result + log_density
    out[2, -1], out[3, -1] = mean, variance
    for t in range(len(y) - 2, -1, -1):
        ahead = slopes[t + 1] ** 2 * out[1, t] + variances[t + 1]
        gain = out[1, t] * slopes[t + 1] / ahead
        out[2, t] = out[0, t] + gain * (out[2, t + 1] - slopes[t + 1] * out[0, t])
        out[3, t] = out[1, t] + gain**2 * (out[3, t + 1] - ahead)
    return result


def exact_states(y: Floats, level: float, slopes: Floats, variances: Floats, noise: float) -> ExactStates:
    """About `level`. The first of the `variances` is that of the first state, and `noise` is a variance too."""
    log_likelihood = _both_ways(y - level, slopes, variances, noise, out := np.empty((4, len(y))))
    return ExactStates(log_likelihood, level + out[0], out[1] ** 0.5, level + out[2], out[3] ** 0.5, "Kalman filter")
