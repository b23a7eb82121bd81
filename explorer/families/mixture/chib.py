"""Chib's (1995) estimate of the evidence, with and without the correction for permutations.

At any point θ*, Z = L(θ*) π(θ*) / p(θ* | y), and the posterior density p(θ* | y) is the mean density with which a
Gibbs update would land on θ*. A chain that never switches labels sees one of K! equal modes and overstates that
density K! times (Neal 1999). Averaging over the permutations of θ* is right whether or not it switches (Berkhof,
van Mechelen and Gelman 2003), and that average is a permanent.
"""

import math

import numpy as np

from explorer.families.mixture.conditionals import (
    covariance_law,
    covariance_log_constant,
    covariance_log_shape,
    log_priors,
    mean_log_density,
    weight_shape,
)
from explorer.families.mixture.layout import LOG_WEIGHT, SHARED, Model, univariate
from explorer.families.mixture.likelihood import ALLOCATE, summarise
from explorer.families.mixture.relabelling import features
from explorer.numerics.jit import Floats, kernel, kernel_inline, local, local_matrix
from explorer.numerics.permutations import log_permanent
from explorer.numerics.random import Stream
from explorer.numerics.relabel import by_pivot
from explorer.numerics.weights import log_mean

MOST_COMPONENTS = 10
LARGEST_ERROR = 0.5  # the error of a log mean cannot exceed 1, however wrong the mean is
#: An anchor that the chains no longer reach makes the evidence too high. It shows as this much above a fresh one's.
LOST_ANCHOR = 4.0
CORRECTED, PLAIN = 0, 1
CANDIDATES, PILOT_DRAWS = 32, 64


def choose_anchors(
    thetas: Floats, log_likelihood: Floats, model: Model, data: Floats, stream: Stream
) -> tuple[Floats, float, float]:
    """Choose θ* from draws (chains, draws, K, width).

    Give it in each chain's labelling, with log L(θ*) π(θ*) and a rough log evidence from those draws.

    Every θ* gives the same answer in the long run. The highest draw can be a poor choice, a spike that few updates
    reach, so high and typical draws compete on how steady their terms are over some pilot draws.
    """
    heights = log_likelihood + log_priors(thetas, model)
    pooled, pooled_heights = thetas.reshape(-1, *thetas.shape[2:]), heights.ravel()
    ranked = np.argsort(-pooled_heights)
    typical = np.linspace(0, len(ranked) // 2, CANDIDATES // 2, dtype=int)
    candidates = np.union1d(ranked[: CANDIDATES // 2], ranked[typical])
    pilots = np.unique(np.linspace(0, len(pooled) - 1, PILOT_DRAWS, dtype=int))
    ordinates, stats = np.empty((len(pilots), len(candidates), 2)), model.blank_stats()
    for pilot, row in zip(pilots, ordinates, strict=True):
        summarise(pooled[pilot], model, data, stream, ALLOCATE, stats)
        log_ordinates(pooled[candidates], pooled[pilot], stats, model, row)
    terms = ordinates[..., CORRECTED]
    terms[pilots[:, None] == candidates] = -np.inf
    # Terms have the same mean for every candidate, so the steadiest has the largest mean fourth root.
    terms = terms - pooled_heights[candidates]
    best = candidates[steadiest := np.logaddexp.reduce(terms / 4).argmax()]

    highest = thetas[np.arange(len(thetas)), heights.argmax(axis=1)]
    described = features(np.concatenate([highest, pooled[best, None]]), model)
    anchors = pooled[best][np.argsort(by_pivot(described[:-1], described[-1]))]
    return anchors, float(pooled_heights[best]), -log_mean(terms[:, steadiest])


@kernel
def log_ordinates(anchors: Floats, theta: Floats, stats: Floats, model: Model, out: Floats) -> None:
    """The log density with which the next update takes `theta` to each anchor: under any labelling, and as labelled."""
    if model.columns == 1:
        _log_ordinates(anchors, theta, stats, univariate(model), out)
    else:
        _log_ordinates(anchors, theta, stats, model, out)


@kernel_inline
def _log_ordinates(anchors: Floats, theta: Floats, stats: Floats, model: Model, out: Floats) -> None:
    root, pull = local_matrix(model.columns, model.columns), local(model.columns)
    pairs = local_matrix(len(theta), len(theta))
    for index in range(len(anchors)):
        anchor = anchors[index]
        common, shapes, as_labelled = 0.0, 0.0, 0.0
        for k in range(len(theta)):
            shape = weight_shape(stats[k], 1.0, model)
            shapes += shape
            common -= math.lgamma(shape)
            for target in range(len(theta)):
                pairs[k, target] = shape * anchor[target, LOG_WEIGHT]
                pairs[k, target] += mean_log_density(anchor[target], stats[k], 1.0, model, root, pull)
            if k == 0 or model.form != SHARED:
                dof = covariance_law(theta, stats, k, 1.0, model, root)
                common += covariance_log_constant(dof, root)
                for target in range(len(theta)):
                    pairs[k, target] += covariance_log_shape(anchor[target], dof, root)
            as_labelled += pairs[k, k]
        common += math.lgamma(shapes)
        out[index, CORRECTED] = common + log_permanent(pairs) - math.lgamma(len(theta) + 1)
        out[index, PLAIN] = common + as_labelled
