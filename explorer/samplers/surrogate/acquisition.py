"""Where to call the model next."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from explorer.numerics.gaussian import log_densities, normals, uniforms
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream
from explorer.samplers.surrogate.belief import Cloud

RULES = "posterior", "uncertainty", "confidence-bound", "improvement", "prior"
#: The uncertainty rule takes the least certain of this many draws.
SHORTLIST = 4
#: Gutmann and Corander's δ, and the gain that Dahlin, Villani and Schön ask of an improvement.
RISK, LEAST_GAIN = 0.1, 0.01


def latin_hypercube(stream: Stream, count: int, dimension: int) -> Floats:
    """Standard normals, with one in each of `count` equally likely slices of every axis."""
    keys, offsets = uniforms(stream, 2 * count * dimension).reshape(2, count, dimension)
    return ndtri((keys.argsort(axis=0) + offsets.clip(0.01, 0.99)) / count)


def confidence_bound(height: Floats, sd: Floats, calls: int, dimension: int) -> Floats:
    """BOLFI's rule: √β standard deviations above the mean, where β = 2 log(t^(2d + 2) π² / 3δ) as in ELFI."""
    beta = 2 * ((2 * dimension + 2) * math.log(calls) + math.log(math.pi**2 / (3 * RISK)))
    return height + sd * math.sqrt(beta)


def expected_improvement(height: Floats, sd: Floats, best: float) -> Floats:
    """GPO's rule: the mean of max(0, log posterior - `best` - `LEAST_GAIN`) under the surrogate."""
    score = (height - best - LEAST_GAIN) / (sd + 1e-100)
    return sd * (score * ndtr(score) + np.exp(log_densities(score[:, None])))


def acquire(rule: str, cloud: Cloud, appeal: Floats, count: int, calls: int, best: float, stream: Stream) -> Floats:
    """The next points, from among the cloud's. `appeal` holds their log weights under a widened posterior."""
    z, (_, height, sd, *_) = cloud.sites.z, cloud.reading
    if rule == "prior":
        return normals(stream, count, z.shape[1])
    if rule in RULES[2:]:
        bound = rule == "confidence-bound"
        merit = confidence_bound(height, sd, calls, z.shape[1]) if bound else expected_improvement(height, sd, best)
        return np.tile(z[np.where(appeal > -np.inf, merit, -np.inf).argmax()], (count, 1))
    order = np.argsort(np.log(-np.log1p(-uniforms(stream, len(z))) + 1e-300) - appeal)  # draws, without replacement
    lists = np.resize(order, (SHORTLIST if rule == "uncertainty" else 1, count))
    return z[lists[np.where(appeal > -np.inf, sd, -1)[lists].argmax(axis=0), np.arange(count)]]
