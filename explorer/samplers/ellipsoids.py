"""Ellipsoids around live points in the unit cube, and uniform draws from their union."""

import math
from typing import NamedTuple

import numpy as np

from explorer.numerics.clusters import cluster, squared_distance
from explorer.numerics.gaussian import cdf, log_ball_volume, quantile
from explorer.numerics.jit import Floats, Integers, kernel, local
from explorer.numerics.random import Stream, categorical, normal, uniform
from explorer.numerics.weights import log_total, normalised

WIDER, LARGER = 1.03, 1.8  # each axis, and then each volume: regions are seldom quite ellipsoids


class Ellipsoids(NamedTuple):
    """The images of the unit ball under ``means + roots @ x``. `log_volume` counts overlaps as often as they occur."""

    means: Floats
    roots: Floats
    shares: Floats
    log_volume: float

    def draw(self, stream: Stream, count: int, most_trials: int) -> tuple[Floats, int]:
        """Up to `count` points as z, and the trials that they took: a density of trials / volume over the union."""
        z = np.empty((count, self.means.shape[1]))
        found, trials = _draw(self, stream, most_trials, z)
        return z[:found], trials


def in_cube(z: Floats) -> Floats:
    _fill_cube(z, u := np.empty(z.shape))
    return u


@kernel
def _fill_cube(z: Floats, u: Floats) -> None:
    for row in range(len(z)):
        for i in range(z.shape[1]):
            u[row, i] = cdf(z[row, i])


def bounding(u: Floats) -> Ellipsoids:
    """Each ellipsoid would hold every point of its cluster even if it had been fitted without that point."""
    labels, sizes, means, roots = cluster(u)
    dimension, farthest = u.shape[1], np.zeros(len(sizes))
    _farthest(u, labels, means, roots, farthest)
    leverage = np.minimum(sizes * farthest / (sizes - 1) ** 2, 0.95)
    left_out = farthest * sizes**2 * (sizes - 2) / (sizes - 1) ** 3 / (1 - leverage)
    # The farthest of n points leaves 1 / n of a region outside, so small clusters need more room.
    roots = roots * (WIDER * np.sqrt(left_out) * (LARGER + 12 / sizes) ** (1 / dimension))[:, None, None]
    log_volumes = log_ball_volume(dimension) + np.log(np.einsum("cii->ci", roots)).sum(axis=1)
    return Ellipsoids(means, roots, normalised(log_volumes), log_total(log_volumes))


@kernel
def _farthest(u: Floats, labels: Integers, means: Floats, roots: Floats, out: Floats) -> None:
    scratch = local(u.shape[1])
    for row, label in enumerate(labels):
        out[label] = max(out[label], squared_distance(u[row], means[label], roots[label], scratch))


@kernel
def _draw(ellipsoids: Ellipsoids, stream: Stream, most_trials: int, z: Floats) -> tuple[int, int]:
    means, roots, shares, _ = ellipsoids
    dimension, found, trials = z.shape[1], 0, 0
    ball, u = local(dimension), local(dimension)
    while found < len(z) and trials < most_trials:
        trials += 1
        chosen, squares = categorical(stream, shares), 0.0
        for i in range(dimension):
            ball[i] = normal(stream)
            squares += ball[i] ** 2
        scale, usable = uniform(stream) ** (1 / dimension) / math.sqrt(squares), True
        for i in range(dimension):
            u[i] = means[chosen, i]
            for j in range(i + 1):
                u[i] += scale * roots[chosen, i, j] * ball[j]
            usable &= 0 < u[i] < 1
        for earlier in range(chosen):  # an overlap belongs to the first ellipsoid that covers it
            usable = usable and squared_distance(u, means[earlier], roots[earlier], ball) > 1
        if usable:
            for i in range(dimension):
                z[found, i] = quantile(u[i])
            found += 1
    return found, trials
