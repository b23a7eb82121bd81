"""The compiled loop of a run: a kernel's sweep, any jump between modes, the tuning of step sizes and the record."""

import math
from typing import NamedTuple

import numpy as np

from explorer.likelihoods.terrain import Terrain, from_normal, height, to_normal
from explorer.numerics.acceptance import accept
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, Integers, any_integer, kernel, kernel_inline, kernel_part, local, local_matrix
from explorer.numerics.vector import copy, dot
from explorer.samplers.hamiltonian.leapfrog import ENERGY
from explorer.samplers.kernels.program import Program, Walker, sweep
from explorer.samplers.kernels.step import DIVERGENCES, LATEST
from explorer.samplers.proposals import Proposals, draw, log_density

#: What the history holds of a draw after its z: the divergences so far, and its energy.
FURTHER = 2
SHORTEST_STEP = 1e-12


class Tuner(NamedTuple):
    """For each part of one chain's program: its goal or NaN, longest step, latest error and changes of its sign."""

    goals: Floats
    longest: Floats
    errors: Floats
    turns: Floats


@kernel_inline
def _tune(tuner: Tuner, walker: Walker) -> None:
    """Robbins-Monro on the log step size. By Kesten's rule it slows down only once it overshoots, so it can go far."""
    for part in range(len(tuner.goals)):
        error = walker.tallies[part, LATEST] - tuner.goals[part]
        if not np.isnan(error):
            tuner.turns[part] += error * tuner.errors[part] < 0
            tuner.errors[part] = error
            changed = walker.step_sizes[part] * math.exp(error / (1 + tuner.turns[part]) ** 0.75)
            walker.step_sizes[part] = min(max(changed, SHORTEST_STEP), tuner.longest[part])


@kernel_part
def _jump(terrain: Terrain, modes: Proposals, state: Floats, z: Floats) -> bool:
    """An independent proposal from the mixture that the pilot fitted."""
    new, x, only = local(len(z)), local(len(z)), any_integer(0)
    draw(modes, only, terrain.lane.stream, new)
    from_normal(terrain, new, x)
    there = height(terrain, x)
    if not accept(terrain.lane.stream, there - state[0] + log_density(modes, only, z) - log_density(modes, only, new)):
        return False
    state[0], state[1 + len(z)] = there, np.nan
    copy(x, state[1:])
    copy(new, z)
    return True


@kernel
def recorded_sweeps(
    terrain: Terrain,
    program: Program,
    walker: Walker,
    tuner: Tuner,
    modes: Proposals,
    jumps: Integers,
    tape: Tape,
    count: int,
) -> None:
    """`jumps` counts those that were taken, or is empty if there are to be none."""
    size, state = len(walker.state) // 2, walker.state
    row, no_trace = local(size + FURTHER), local_matrix(0, 0)
    for step in range(count):
        sweep(terrain, program, walker, no_trace)
        _tune(tuner, walker)
        to_normal(terrain, state[1 : 1 + size], row[:size])
        if len(jumps):
            jumps[0] += _jump(terrain, modes, state, row[:size])
        row[size:] = 0.0
        for part in range(len(walker.tallies)):
            row[size] += walker.tallies[part, DIVERGENCES]
            row[size + 1] = walker.tallies[part, ENERGY] or row[size + 1]
        record(tape, step, row, state[0] + dot(row[:size], row[:size]) / 2, row[:0])
