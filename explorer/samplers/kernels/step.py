"""What every kernel's compiled step is made of.

A step is a `kernel_part`, ``step(chain, tuning) -> float``. It moves the chain once, and gives the acceptance
probability by which its length is tuned. It reads nothing else, so the run, the checker and the lab call the same code.
Steps move a `Terrain`'s whitened x, and so need only a step size.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.likelihoods.terrain import Terrain
from explorer.numerics.acceptance import acceptance_probability
from explorer.numerics.jit import Floats, any_integer, kernel_inline, kernel_part, kernel_pasted, usually
from explorer.numerics.random import uniform
from explorer.numerics.vector import copy, log_add

#: Bits of `Tuning.faults`, each of which breaks a kernel on purpose.
NO_JACOBIAN, NO_AUXILIARY, NO_FLIP, WRONG_SECOND_STAGE, NO_CORRECTION = 1, 2, 4, 8, 16
#: In ``kept[0]``: the checker has put the auxiliary draw after it. The step then draws none, goes on to its last stage,
#: and gives the probability that it would have moved by that stage.
GIVEN = 2.0
#: Places in `Chain.tally`. The driver keeps the first four, and a step the others.
STEPS, ACCEPTANCE, LATEST, MOVES, DIVERGENCES, TOO_DEEP, EVENTS = range(7)
TALLY_WIDTH = 16  # padded, so that no two chains share a cache line
#: What a row of a trace holds. The first two are vectors, and the others points.
DRAW, VELOCITY, PATH, TRY, REFERENCE, DISCARDED, TURN, DECISION = range(8)
#: Columns of a trace, which the vector or the point follows. A decision has its three terms in the first three.
ROLE, PART, PLACE, GROUP, VALUE, PROBABILITY, UNIFORM, ACCEPTED, HEAD = range(9)


class KernelFault(Exception):
    """A user's function failed inside a step. Compiled code cannot say how, so the step's source is asked."""


class Chain(NamedTuple):
    """All that a step may change."""

    terrain: Terrain
    state: Floats  # the height, x, then the slope, whose first number is NaN while it is unknown
    kept: Floats  # this kernel's own: 0 until it has drawn its velocity, then 1 and the velocity
    tally: Floats
    trace: Floats  # no rows, or else a first row that counts the others


class Tuning(NamedTuple):
    """All that a step may only read."""

    step_size: float
    options: Floats
    faults: int
    barker: bool


@kernel_pasted
def position(chain: Chain) -> Floats:
    return chain.state[1 : 1 + len(chain.state) // 2]


@kernel_pasted
def known_slope(chain: Chain) -> Floats:
    return chain.state[1 + len(chain.state) // 2 :]


@kernel_inline
def move_to(chain: Chain, x: Floats, height: float) -> None:
    """A step that knows the slope there writes it afterwards."""
    chain.state[0], chain.state[1 + len(x)] = height, np.nan
    copy(x, position(chain))


@kernel_inline
def displace(origin: Floats, length: float, velocity: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = origin[i] + length * velocity[i]


@kernel_inline
def chance(tuning: Tuning, log_ratio: float) -> float:
    """min(1, r), or Barker's r / (1 + r). A ratio that is undefined counts as 0."""
    if tuning.barker and log_ratio > -np.inf:
        log_ratio = -log_add(0.0, -log_ratio) if log_ratio < np.inf else 0.0
    return acceptance_probability(log_ratio)


@kernel_inline
def decide(
    chain: Chain, tuning: Tuning, proposal: Floats, target: float, auxiliary: float, jacobian: float
) -> tuple[bool, float]:
    """The one rule, from the three terms of log r. Gives the decision and its probability, and moves nothing."""
    return decide_by(uniform(chain.terrain.lane.stream), chain, tuning, proposal, target, auxiliary, jacobian)


@kernel_pasted
def decide_by(
    drawn: float, chain: Chain, tuning: Tuning, proposal: Floats, target: float, auxiliary: float, jacobian: float
) -> tuple[bool, float]:
    """For a step that has drawn its uniform beforehand."""
    if not usually(tuning.faults == 0):
        auxiliary = 0.0 if tuning.faults & NO_AUXILIARY else auxiliary
        jacobian = 0.0 if tuning.faults & NO_JACOBIAN else jacobian
    probability = chance(tuning, target + auxiliary + jacobian)
    accepted = drawn < probability or (tuning.faults & NO_CORRECTION != 0 and math.isfinite(target + auxiliary))
    if not usually(len(chain.trace) == 0):
        note_decision(chain.trace, proposal, target, auxiliary, jacobian, probability, drawn, accepted)
    return accepted, probability


@kernel_pasted
def note(chain: Chain, role: int, vector: Floats, value: float, place: int, group: int) -> None:
    """Add a row to the trace, if there is one. For a point, `value` is its height, or else minus its energy."""
    if not usually(len(chain.trace) == 0):
        _new_row(chain.trace, any_integer(role), vector, value, 1.0 * place, 1.0 * group)


@kernel_part
def note_decision(
    trace: Floats,
    proposal: Floats,
    target: float,
    auxiliary: float,
    jacobian: float,
    probability: float,
    drawn: float,
    accepted: bool,
) -> None:
    if len(trace):
        row = _new_row(trace, any_integer(DECISION), proposal, jacobian, target, auxiliary)
        trace[row, PROBABILITY], trace[row, UNIFORM], trace[row, ACCEPTED] = probability, drawn, accepted


@kernel_part
def _new_row(trace: Floats, role: int, vector: Floats, value: float, place: float, group: float) -> int:
    """Once the trace is full, its last row is written over, so that a step's final decision is never lost."""
    trace[0, ROLE] = row = min(int(trace[0, ROLE]) + 1, len(trace) - 1)
    trace[row, ROLE], trace[row, PART] = role, trace[0, PART]
    trace[row, PLACE], trace[row, GROUP], trace[row, VALUE] = place, group, value
    for i in range(trace.shape[1] - HEAD):
        trace[row, HEAD + i] = vector[i] if i < len(vector) else np.nan
    return row
