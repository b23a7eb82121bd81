"""The bouncy particle and the zig-zag in continuous time. A step is a fixed stretch of time.

Along a straight line, a bound on the curvature gives a bound a + bt on each rate. Times are drawn from that bound and
thinned. On a Gaussian the bound is the rate itself, and every time is kept. The options are the rate of refreshment,
whether the bound is exact, and the bound on minus the Hessian in z.
"""

import math
from typing import Any

import numpy as np

from explorer.likelihoods.terrain import AXES, Terrain, height_and_slope
from explorer.numerics.jit import Floats, kernel_inline, kernel_part, local, local_matrix
from explorer.numerics.random import Stream, uniform
from explorer.numerics.vector import dot
from explorer.samplers.kernels.step import EVENTS, PATH, TURN, Chain, Tuning, displace, known_slope, note, position
from explorer.samplers.kernels.velocities import CORNERS, SPHERE, redraw, reflect, refresh, velocity

#: A place in the tally, for the times that were drawn from the bound.
CANDIDATES = EVENTS + 1


def is_concave(target: Any) -> bool:
    """Whether the log-likelihood is known to be."""
    return hasattr(target.problem, "curvature") and not target.noisy


def curvature_of(target: Any) -> Floats | None:
    """A problem's ``curvature()`` bounds minus the Hessian of a concave log-likelihood, and says if it is equal to it.

    Such a problem has independent normal priors.
    """
    if not is_concave(target):
        return None
    (bound, exact), scales = target.problem.curvature(), target.prior.transform.affine[:, 1]
    return np.r_[exact, (bound * np.outer(scales, scales) + np.eye(len(scales))).ravel()]


@kernel_inline
def first_arrival(stream: Stream, rate: float, growth: float) -> float:
    """In a Poisson process whose rate is max(0, rate + growth × t)."""
    needed, ready = -math.log1p(-uniform(stream)), max(rate, 0.0)
    squared = ready * ready + 2 * growth * needed
    if not squared > 0:
        return np.inf
    return (-rate / growth if rate < 0 else 0.0) + 2 * needed / (ready + math.sqrt(squared))


@kernel_inline
def _bent(terrain: Terrain, bound: Floats, v: Floats, along: Floats, out: Floats) -> float:
    """The bound times the direction in z of a velocity. Gives the bound on the curvature in that direction."""
    axes = terrain.frame[AXES:]
    for i in range(len(v)):
        along[i] = axes[0, i] * v[i] if len(axes) == 1 else 0.0
    for axis in range(len(axes) if len(axes) > 1 else 0):
        displace(along, v[axis], axes[axis], along)
    for i in range(len(v)):
        out[i] = dot(bound[i * len(v) : (i + 1) * len(v)], along)
    return dot(along, out)


@kernel_inline
def _travel(chain: Chain, v: Floats, time: float) -> None:
    x = position(chain)
    displace(x, time, v, x)
    chain.state[0] = height_and_slope(chain.terrain, x, known_slope(chain))


@kernel_part
def bouncy(chain: Chain, tuning: Tuning) -> float:
    """Gives the share of candidate times that were kept."""
    x, slope, stream, bound = position(chain), known_slope(chain), chain.terrain.lane.stream, tuning.options[2:]
    refresh(chain, 0.0, SPHERE)
    v, along, bent = velocity(chain), local(len(x)), local(len(x))
    left, tried, taken, growth = tuning.step_size, 0, 0, math.nan
    if math.isnan(slope[0]):
        _travel(chain, v, 0.0)
    while left > 0:
        if math.isnan(growth):
            growth = _bent(chain.terrain, bound, v, along, bent)
        rate = -dot(v, slope)
        bounce, renewal = first_arrival(stream, rate, growth), first_arrival(stream, tuning.options[0], 0.0)
        time = min(bounce, renewal, left)
        _travel(chain, v, time)
        left -= time
        tried += time == bounce
        if time == renewal:
            redraw(stream, v, SPHERE)
        elif time == bounce and uniform(stream) * (rate + growth * time) < -dot(v, slope):
            reflect(v, slope)
            taken += 1
        else:
            note(chain, PATH, x, chain.state[0], tried, 0)
            continue
        note(chain, TURN, x, chain.state[0], tried, time == renewal)
        growth = math.nan
    return _close(chain, tried, taken)


@kernel_inline
def _close(chain: Chain, tried: int, taken: int) -> float:
    refresh(chain, 0.0, SPHERE)
    chain.tally[CANDIDATES] += tried
    chain.tally[EVENTS] += taken
    return taken / tried if tried else 1.0


@kernel_part
def _whitened(terrain: Terrain, bound: Floats, out: Floats) -> None:
    """The bound in x."""
    axes, size = terrain.frame[AXES:], len(out)
    bent = local(size)
    for row in range(size):
        for i in range(size):
            line = bound[i * size : (i + 1) * size]
            bent[i] = line[row] * axes[0, row] if len(axes) == 1 else dot(line, axes[row])
        for i in range(size):
            out[row, i] = bent[i] * axes[0, i] if len(axes) == 1 else dot(bent, axes[i])


@kernel_part
def zig_zag(chain: Chain, tuning: Tuning) -> float:
    """If H is between 0 and the bound Q, then |(Hv)ᵢ| ≤ √(Qᵢᵢ vᵀQv). Gives the share of candidates that were kept."""
    x, slope, stream, exact = position(chain), known_slope(chain), chain.terrain.lane.stream, tuning.options[1] != 0
    refresh(chain, 0.0, CORNERS)
    v, bound, bent = velocity(chain), local_matrix(len(x), len(x)), local(len(x))
    _whitened(chain.terrain, tuning.options[2:], bound)
    left, tried, taken, stale = tuning.step_size, 0, 0, True
    if math.isnan(slope[0]):
        _travel(chain, v, 0.0)
    while left > 0:
        for i in range(len(x) if stale else 0):
            bent[i] = dot(bound[i], v)
        renewal, overall, stale = first_arrival(stream, tuning.options[0], 0.0), dot(v, bent), False
        time, which, ceiling = min(renewal, left), -1, 0.0
        for i in range(len(x)):
            rate, growth = -v[i] * slope[i], v[i] * bent[i] if exact else math.sqrt(bound[i, i] * overall)
            arrival = first_arrival(stream, rate, growth)
            if arrival < time:
                time, which, ceiling = arrival, i, rate + growth * arrival
        _travel(chain, v, time)
        left -= time
        tried += which >= 0
        if time == renewal:
            redraw(stream, v, CORNERS)
            stale = True
        elif which >= 0 and uniform(stream) * ceiling < -v[which] * slope[which]:
            v[which] = -v[which]
            displace(bent, 2 * v[which], bound[which], bent)
            taken += 1
        else:
            note(chain, PATH, x, chain.state[0], tried, 0)
            continue
        note(chain, TURN, x, chain.state[0], tried, stale)
    return _close(chain, tried, taken)
