"""Importance weights, given as logs that may be -inf."""

import math

import numpy as np

from explorer.numerics.jit import Floats, Integers


def log_total(log_weights: Floats) -> float:
    highest = log_weights.max(initial=-np.inf)
    return float(highest + math.log(np.exp(log_weights - highest).sum())) if highest > -np.inf else -np.inf


def log_mean(log_weights: Floats) -> float:
    return log_total(log_weights) - math.log(log_weights.size)


def normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def effective_size(log_weights: Floats) -> float:
    weights = normalised(log_weights).ravel()
    return float(1 / (weights @ weights))


def worth_for_means(values: Floats, log_weights: Floats) -> float:
    """In independent draws, for the worst mean of (draws, columns). Heavy weights in the tails cost the most."""
    if not log_weights.max(initial=-np.inf) > -np.inf:
        return 0.0
    if not np.ptp(log_weights):
        return len(values)
    weights = normalised(log_weights)
    squares = (values - weights @ values) ** 2
    for_means = (weights @ squares + 1e-300) / (weights**2 @ squares + 1e-300)
    return float(min(for_means.min(), 1 / np.sum(weights**2)))


def resample(log_weights: Floats, count: int, offset: float) -> Integers:
    """Systematic resampling, with an `offset` drawn from [0, 1). No index of zero weight is ever chosen."""
    cumulative = normalised(log_weights).cumsum()
    positions = (np.arange(count) + offset) / count * cumulative[-1]
    return np.searchsorted(cumulative, np.minimum(positions, np.nextafter(cumulative[-1], 0)), side="right")


def pareto_k(log_weights: Floats) -> float:
    """The shape of the weights' upper tail, by Zhang and Stephens' (2009) estimator as Vehtari et al. (2024) use it.

    Above 0.7 an average of the weights converges too slowly to trust. It is NaN if the tail is flat or too short.
    """
    count = math.ceil(min(len(log_weights) / 5, 3 * math.sqrt(len(log_weights))))
    if count < 5:
        return math.nan
    top = np.sort(np.partition(log_weights, -count - 1)[-count - 1 :])
    with np.errstate(invalid="ignore"):
        excess = np.exp(top[1:] - top[-1]) - np.exp(top[0] - top[-1])
    if not (quartile := excess[int(count / 4 + 0.5) - 1]) > 1e-300:
        return math.nan if excess[-1] < 0.5 else math.inf
    grid = 30 + int(math.sqrt(count))
    rates = 1 / excess[-1] + (1 - np.sqrt(grid / (np.arange(grid) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    rate = normalised(count * (np.log(-rates / shapes) - shapes - 1)) @ rates
    return float((count * np.log1p(-rate * excess).mean() + 5) / (count + 10))
