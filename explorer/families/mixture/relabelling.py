"""What each way of relabelling needs to know about a Gaussian mixture."""

import numpy as np

from explorer.core.stopping import stop_if_overdue
from explorer.families.mixture.conditionals import log_priors
from explorer.families.mixture.layout import LOG_WEIGHT, MEAN, Model
from explorer.families.mixture.likelihood import allocate_draws, classify_draws
from explorer.numerics import relabel
from explorer.numerics.jit import Floats, Integers
from explorer.numerics.random import streams

METHODS = ("none", "ordering", "pivot", "ecr", "stephens")
MOST_PROBES = 384


def permutations(
    method: str, thetas: Floats, log_likelihood: Floats, model: Model, data: Floats, seed: int
) -> Integers:
    """Permutations (draws, K) that undo label switching in `thetas` (draws, K, width)."""
    if method == "none" or model.components == 1 or not len(thetas):
        return relabel.identity(len(thetas), model.components)
    if method == "ordering":
        return relabel.by_ordering(thetas[..., MEAN])
    best = int(np.argmax(log_likelihood + log_priors(thetas, model)))
    if method == "pivot":
        described = features(thetas, model)
        return relabel.by_pivot(described, described[best])

    probes = probes_for(data, thetas[best])

    def probabilities(draws: slice) -> Floats:
        stop_if_overdue()
        out = np.empty((len(thetas[draws]), model.components, probes.shape[1]))
        classify_draws(thetas[draws], model, probes, out)
        return out

    pivot = probabilities(slice(best, best + 1))[0]
    if method == "stephens":
        return relabel.by_stephens(probabilities, len(thetas), pivot)
    # Runs do not store allocations, but drawing them again given each theta has the same joint law.
    allocations = np.empty((len(thetas), probes.shape[1]), np.int8)
    allocate_draws(thetas, model, probes, streams(seed, "ecr", 1)[0], allocations)
    return relabel.by_ecr(allocations, pivot.argmax(axis=0), model.components)


def features(thetas: Floats, model: Model) -> Floats:
    """Weights, means and log scales, each divided by its spread over all draws and components."""
    columns = model.columns
    log_scales = np.log(thetas[..., MEAN + columns :: columns + 1])
    values = np.concatenate([np.exp(thetas[..., LOG_WEIGHT, None]), thetas[..., MEAN : MEAN + columns], log_scales], 2)
    return (values - values.mean(axis=(0, 1))) / np.maximum(values.std(axis=(0, 1)), 1e-12)


def probes_for(data: Floats, theta: Floats) -> Floats:
    """The observations to classify. Of many, a random few, with each component's centre so that none is missed."""
    if data.shape[1] <= MOST_PROBES:
        return data
    centres = theta[:, MEAN : MEAN + len(data)].T
    return np.ascontiguousarray(np.concatenate([data[:, : MOST_PROBES - len(theta)], centres], axis=1))
