"""A map from independent normals to a volatility's whole path, which is nearly right at any parameters.

Each return's log likelihood is replaced by a quadratic in the log variance (Shephard and Pitt 1997). The model is
then linear and Gaussian, so Kalman's filter, followed by sampling backwards, turns noise into a path. The mean mu is
Gaussian there too, and is whitened in the same way. So a *place* is mu's noise, and then z for rho and sigma.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.numerics import gaussian
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, kernel_reduction, usually
from explorer.numerics.vector import copy, dot, exp, log_product, total, weighted_dot
from explorer.priors.transform import Transform, transform_point

MOST_NEWTON_STEPS, LONGEST_NEWTON_STEP, NEWTON_TOLERANCE = 200, 2.0, 1e-9


class Returns(NamedTuple):
    """By time. A log likelihood is -(half x + half_square e⁻ˣ), and its stand-in is slope x - curvature x² / 2."""

    halves: Floats  # 0 where a return is missing, as are the rest
    half_squares: Floats
    slopes: Floats
    curvatures: Floats

    @classmethod
    def of(cls, values: Floats) -> "Returns":
        return cls(0.5 * ~np.isnan(values), np.nan_to_num(values) ** 2 / 2, *np.zeros((2, len(values))))


class Whitening(NamedTuple):
    """At one place, x[t] - mu = gain[t] (x[t + 1] - mu) + offset[t] + spread[t] noise[t]."""

    z: Floats
    theta: Floats
    gains: Floats
    offsets: Floats
    spreads: Floats

    @classmethod
    def blank(cls, length: int) -> "Whitening":
        return cls(np.zeros(3), np.zeros(3), np.zeros(length), np.zeros(length), np.zeros(length))


@kernel_inline
def curvature_at(returns: Returns, t: int, x: float) -> float:
    return returns.half_squares[t] * exp(min(-x, 600.0))


@kernel
def match_slopes(returns: Returns, path: Floats) -> None:
    """Give each quadratic, whose curvature is set, the slope at `path` that goes with that curvature."""
    for t in range(len(path)):
        returns.slopes[t] = returns.curvatures[t] * (1 + path[t]) - returns.halves[t]


@kernel_inline
def _renewal(rho: float) -> float:
    """The share of the log variance's own variance that is new at each step."""
    return max(1 - rho**2, 1e-16)


@kernel_part
def whiten(returns: Returns, prior: Transform, place: Floats, out: Whitening) -> float:
    """Find the map at a place. It gives the log prior density of z, plus the log of the map's Jacobian."""
    z, theta, gains, offsets, spreads = out
    copy(place, z)
    z[0] = 1.0
    transform_point(prior, z, theta)
    above, z[0] = theta[0], 0.0
    transform_point(prior, z, theta)
    (centre, rho, sigma), width, length = (theta[0], theta[1], theta[2]), above - theta[0], len(gains)

    # The filter, in units of a step. Given mu, the state's precision times its mean is evidence - mu × weight.
    # That precision is kept as a fraction, so that no step waits for the last one's division.
    variances, weights, top, bottom, evidence, weight, gain = gains, spreads, _renewal(rho), 1.0, 0.0, 0.0, 0.0
    for t in range(length):
        top += sigma**2 * returns.curvatures[t] * bottom
        evidence, weight = returns.slopes[t] + gain * evidence, returns.curvatures[t] + gain * weight
        given_next = top + rho**2 * bottom if usually(t < length - 1) else top
        variances[t], offsets[t], weights[t] = bottom / given_next, evidence, weight
        bottom, gain = given_next, rho * variances[t]
        if not usually(bottom < 1e100):
            top, bottom = top / bottom, 1.0

    mu_slope = total(returns.slopes) - sigma**2 * weighted_dot(variances, weights, offsets)
    mu_curvature = total(returns.curvatures) - sigma**2 * weighted_dot(variances, weights, weights)
    z_variance = 1 / (1 + width**2 * max(mu_curvature, 0.0))
    z[0] = z_variance * width * (mu_slope - mu_curvature * centre) + math.sqrt(z_variance) * place[0]
    transform_point(prior, z, theta)
    mu = theta[0]
    for t in range(length):
        offsets[t] = sigma**2 * variances[t] * (offsets[t] - mu * weights[t])
        spreads[t], gains[t] = sigma * math.sqrt(variances[t]), rho * variances[t]
    return gaussian.log_density(z) + math.log(z_variance) / 2 + log_product(spreads)


@kernel_part
def colour(whitening: Whitening, noise: Floats, path: Floats) -> None:
    """Make the path that this noise stands for."""
    mu, deviation = whitening.theta[0], 0.0
    for back in range(len(path)):
        t = np.uint64(len(path) - 1 - back)
        deviation = whitening.gains[t] * deviation + (whitening.offsets[t] + whitening.spreads[t] * noise[t])
        path[t] = mu + deviation


@kernel_part
def push(returns: Returns, whitening: Whitening, path: Floats, time: float, momentum: Floats) -> None:
    """Apply for a time the force on the noise from what the quadratics leave out. It overwrites the path."""
    forces, carried = path, 0.0
    for t in range(len(path)):
        slope = curvature_at(returns, t, path[t]) - returns.halves[t]
        forces[t] = time * (slope - returns.slopes[t] + returns.curvatures[t] * path[t])
    gain = 0.0
    for t in range(len(path)):  # `colour`, transposed
        carried, gain = forces[t] + gain * carried, whitening.gains[t]
        momentum[t] += whitening.spreads[t] * carried


@kernel_reduction
def _squared_steps(path: Floats, drift: float, rho: float) -> float:
    later, result = path[1:], 0.0
    for t in range(len(later)):
        result += (later[t] - drift - rho * path[t]) ** 2
    return result


@kernel_part
def log_joint(returns: Returns, theta: Floats, path: Floats, curvatures: Floats) -> float:
    """The exact log density of a path and the returns. It leaves the log likelihoods' curvatures in `curvatures`."""
    mu, rho, sigma = theta[0], theta[1], theta[2]
    for t in range(len(path)):
        curvatures[t] = curvature_at(returns, t, path[t])
    squares = _renewal(rho) * (path[0] - mu) ** 2 + _squared_steps(path, mu * (1 - rho), rho)
    of_path = (math.log(_renewal(rho)) - squares / sigma**2) / 2 - len(path) * math.log(sigma)
    constant = (len(path) + 2 * total(returns.halves)) * gaussian.HALF_LOG_2PI
    return of_path - dot(returns.halves, path) - total(curvatures) - constant


@kernel
def laplace(returns: Returns, prior: Transform, place: Floats, whitening: Whitening, path: Floats) -> float:
    """Laplace's log posterior density of a place. Newton's method takes the path and the quadratics to the mode."""
    height, (_, theta, _, _, mode) = 0.0, whitening
    for _ in range(MOST_NEWTON_STEPS):
        log_joint(returns, theta, path, returns.curvatures)
        match_slopes(returns, path)
        height = whiten(returns, prior, place, whitening)
        for t in range(len(path)):
            mode[t] = 0.0
        colour(whitening, mode, mode)
        longest = 0.0
        for t in range(len(path)):
            longest = max(longest, abs(mode[t] - path[t]))
        share = min(1.0, LONGEST_NEWTON_STEP / longest)
        for t in range(len(path)):
            path[t] += share * (mode[t] - path[t])
        if not longest > NEWTON_TOLERANCE:
            break
    return height + log_joint(returns, theta, path, mode)
