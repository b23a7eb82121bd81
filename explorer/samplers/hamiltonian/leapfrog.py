"""Hamiltonian Monte Carlo's step. The auxiliary draw is a momentum, and the involution is leapfrogs and a flip.

With one leapfrog it is MALA: the proposal is N(x + ε² slope / 2, ε²), and the change in kinetic energy is exactly
the log ratio of the two proposal densities.

A leapfrog is a kick, a drift and a kick. Whatever their lengths, it keeps volume and the flip reverses it.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.likelihoods.terrain import Terrain, height_and_slope, out_of_reach
from explorer.numerics.jit import Floats, kernel_inline, kernel_part, local
from explorer.numerics.random import Stream, fill_normal, normal, uniform
from explorer.numerics.vector import copy, dot
from explorer.samplers.kernels.step import (
    DIVERGENCES,
    DRAW,
    EVENTS,
    NO_FLIP,
    PATH,
    VELOCITY,
    Chain,
    Tuning,
    chance,
    decide,
    displace,
    known_slope,
    move_to,
    note,
    position,
)

#: A path whose energy rises by this much has diverged.
DIVERGENT = 1000.0
#: Further places in a tally: paths that left the likelihood's support, and the energy of the latest state.
EDGES, ENERGY = EVENTS + 1, EVENTS + 2
#: Places in the options. With no number of leapfrogs, each path's duration is drawn afresh.
HARMONIC, LEAPFROGS, JITTER, PERSISTENCE = range(4)
#: On a standard normal, these durations leave the next draw uncorrelated with the last.
SHORTEST, LONGEST = 0.3, 2.9
#: Of a path of random duration. One that needs more is still `STABLE` if its energy rises by less than this.
MOST_LEAPFROGS, STABLE = 256, 20.0
CHECKED_LEAPFROGS = 3


class Stride(NamedTuple):
    kick: float
    drift: float


@kernel_inline
def stride_of(tuning: Tuning, time: float) -> Stride:
    """On a normal of unit variances, harmonic lengths rotate x and the momentum by `time`, as the true path does."""
    if tuning.options[HARMONIC]:
        return Stride(math.tan(time / 2), math.sin(time))
    return Stride(time / 2, time)


@kernel_inline
def leapfrog(terrain: Terrain, stride: Stride, x: Floats, momentum: Floats, slope: Floats) -> float:
    """In place. Gives the new height."""
    displace(momentum, stride.kick, slope, momentum)
    displace(x, stride.drift, momentum, x)
    height = height_and_slope(terrain, x, slope)
    displace(momentum, stride.kick, slope, momentum)
    return height


@kernel_inline
def set_out(chain: Chain, x: Floats, slope: Floats) -> None:
    """Copy the chain's position and slope, which another kernel's move may have left unknown."""
    if np.isnan(known_slope(chain)[0]):
        height_and_slope(chain.terrain, position(chain), known_slope(chain))
    copy(position(chain), x)
    copy(known_slope(chain), slope)


@kernel_inline
def arrive(chain: Chain, x: Floats, slope: Floats, height: float) -> None:
    move_to(chain, x, height)
    copy(slope, known_slope(chain))


@kernel_part
def count_break(chain: Chain, x: Floats, height: float) -> None:
    """A path that breaks off at x has either diverged, or merely met the edge of the likelihood's support."""
    chain.tally[DIVERGENCES if height > -np.inf or out_of_reach(chain.terrain, x) else EDGES] += 1


@kernel_inline
def _refresh(stream: Stream, persistence: float, momentum: Floats) -> None:
    """Half of a partial refreshment. One on each side of the path makes the whole step skew-reversible."""
    for i in range(len(momentum)):
        momentum[i] = math.sqrt(persistence) * momentum[i] + math.sqrt(1 - persistence) * normal(stream)


@kernel_part
def step(chain: Chain, tuning: Tuning) -> float:
    size, stream, persistence = len(chain.state) // 2, chain.terrain.lane.stream, tuning.options[PERSISTENCE]
    x, slope, momentum = local(size), local(size), local(size)
    kept = chain.kept[1 : 1 + size] if persistence else local(size)
    if not (persistence and chain.kept[0]):
        fill_normal(stream, kept)
    if persistence:
        chain.kept[0] = 1.0
        note(chain, VELOCITY, kept, 0.0, 0, 0)
        _refresh(stream, persistence, kept)
    note(chain, DRAW, kept, 0.0, 0, 0)
    copy(kept, momentum)
    set_out(chain, x, slope)
    step_size = tuning.step_size * (1 + tuning.options[JITTER] * (2 * uniform(stream) - 1))
    leapfrogs = tuning.options[LEAPFROGS] or min(
        max(np.rint((SHORTEST + (LONGEST - SHORTEST) * uniform(stream)) / step_size), 1.0), MOST_LEAPFROGS
    )
    height = first_height = chain.state[0]
    kinetic = first_kinetic = dot(momentum, momentum) / 2
    gain, stride = -np.inf, stride_of(tuning, step_size)
    for place in range(1, int(leapfrogs) + 1):
        height = leapfrog(chain.terrain, stride, x, momentum, slope)
        kinetic = dot(momentum, momentum) / 2
        note(chain, PATH, x, height - kinetic, place, 0)
        if not height - kinetic > first_height - first_kinetic - DIVERGENT:
            count_break(chain, x, height)
            # Shorter steps would reach an edge all the same, so tuning goes by the path up to it.
            gain, height = -np.inf if height > -np.inf else gain, height if place == leapfrogs else -np.inf
            break
        gain = height - kinetic - (first_height - first_kinetic)
    accepted, _ = decide(chain, tuning, x, height - first_height, first_kinetic - kinetic, 0.0)
    if accepted:
        arrive(chain, x, slope, height)
    chain.tally[ENERGY] = (kinetic if accepted else first_kinetic) - chain.state[0]
    if persistence:  # the involution's flip, and then one more: so only a rejection turns back
        for i in range(size):
            kept[i] = momentum[i] if accepted else kept[i] if tuning.faults & NO_FLIP else -kept[i]
        _refresh(stream, persistence, kept)
        note(chain, VELOCITY, kept, 0.0, 0, 1)
    # No step is short enough for a jump in the likelihood, so tuning must not shorten them for ever.
    capped = leapfrogs == MOST_LEAPFROGS and not tuning.options[LEAPFROGS]
    return 1.0 if capped and gain > -STABLE else chance(tuning, gain)


@kernel_part
def involution(chain: Chain, tuning: Tuning) -> float:
    """For the checker: a few leapfrogs and the flip, of the position and a kept momentum. Its log Jacobian is 0."""
    x, slope = position(chain), known_slope(chain)
    momentum = chain.kept[1 : 1 + len(x)]
    height_and_slope(chain.terrain, x, slope)
    for _ in range(CHECKED_LEAPFROGS):
        leapfrog(chain.terrain, stride_of(tuning, tuning.step_size), x, momentum, slope)
    for i in range(len(x)):
        momentum[i] = -momentum[i]
    return 0.0
