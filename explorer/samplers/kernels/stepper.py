"""A kernel set up on one target: its program, and the state of each chain."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from explorer.core.lazy import lazy
from explorer.core.linked import Linked
from explorer.likelihoods.lanes import CALLS
from explorer.likelihoods.terrain import GRADIENTS, Terrain, Terrains
from explorer.numerics.jit import Floats
from explorer.samplers.kernels.method import BREAKAGES, Kernel, Part
from explorer.samplers.kernels.program import (
    ADDRESS,
    END,
    FORK,
    WHICH,
    Program,
    Table,
    Walker,
    address_of,
    measure,
    sweeps,
)
from explorer.samplers.kernels.step import DIVERGENCES, HEAD, ROLE, TALLY_WIDTH, Chain, KernelFault, Tuning
from explorer.samplers.kernels.tracing import Traced, read_trace

NO_TRACE = np.zeros((0, HEAD))
LONGEST_STEP = 1e3
TRACE_ROWS = 2100  # the deepest usual tree of NUTS fits twice over


class Stepper(Linked):
    """Nothing here adapts: step sizes and coordinates change only when its owner changes them.

    Attributes
    ----------
    goals
        For each part, the mean acceptance that tuning should aim for, or NaN if its step size is to be left alone.
    """

    live = ("parts", "program", "longest")

    def __init__(self, method: Kernel, terrains: Terrains) -> None:
        self.method, self.terrains = method, terrains
        both = list(zip(method.given_step_sizes(), self.parts, strict=True))
        self.goals = np.array([np.nan if size else part.best_acceptance or np.nan for size, part in both])
        sizes, kept = [float(size or part.step_size) for size, part in both], max(part.kept for part in self.parts)
        self.walkers = [
            Walker(
                np.zeros(1 + 2 * terrains.target.dimension),
                np.array(sizes),
                np.zeros((len(sizes), 1 + kept)),
                np.zeros((len(sizes), TALLY_WIDTH)),
            )
            for _ in terrains.lanes
        ]

    @classmethod
    def of(cls, method: Kernel, problem: Any, seed: int, chains: int = 1) -> "Stepper":
        """With no pilot and no warm-up, so x is z. Its chains must be given a `place`."""
        return cls(method, method.terrains(problem.target(seed, 1), chains))

    def relink(self) -> None:
        """All that is live is made on first use."""

    def usable(self, threads: int) -> int:
        return 1 if any(part.in_python for part in self.parts) else threads

    @lazy
    def parts(self) -> list[Part]:
        return [each.part(self.terrains.target) for each in self.method.leaves()]

    @lazy
    def longest(self) -> Floats:
        """For each part, the longest step that tuning may give it."""
        return np.minimum([part.longest for part in self.parts], LONGEST_STEP)

    @lazy
    def program(self) -> Program:
        return self.program_of(self.method, self.parts)

    def program_of(self, method: Kernel, parts: list[Part]) -> Program:
        method.laid_out(table := Table(len(parts)), END)
        rows, leaves = np.array(table.rows), list(method.leaves())
        options = [np.asarray(part.options, float) for part in parts]
        ends = np.cumsum([0, *map(len, options)])
        for row in rows:
            if (which := row[WHICH]) != FORK:
                leaf, address = leaves[which], _address(parts[which].step, self.terrains[0])
                faults = BREAKAGES[leaf.broken][0] if leaf.broken in BREAKAGES else 0
                row[ADDRESS:] = address, faults, leaf.acceptance == "barker", ends[which], ends[which + 1]
        return Program(rows, np.array(table.chances), np.concatenate(options))

    def call(self, kernel: Callable, chain: int, *arguments: Any) -> None:
        """As `Terrains.call`, but a failure in a user's kernel names their line too."""
        try:
            self.terrains.call(kernel, chain, *arguments)
        except KernelFault:
            for part in self.parts:
                if hasattr(part.source, "explain"):
                    part.source.explain()
            raise

    def states_at(self, x: Floats, chain: int = 0) -> Floats:
        """A state for each row."""
        states = np.zeros((len(x), len(self.walkers[0].state)))
        states[:, 1 : 1 + x.shape[1]] = x
        self.call(measure, chain, states)
        return states

    def place(self, x: Floats) -> None:
        """Put each chain at a row of x. Velocities stay as they are."""
        for chain, (walker, row) in enumerate(zip(self.walkers, x, strict=True)):
            walker.state[:] = self.states_at(row[None], chain)[0]

    def advance(self, chain: int, count: int, moves: int = 1, trace: Floats = NO_TRACE) -> Floats:
        """The height and x after each of `count` rounds of `moves` steps."""
        trail = np.empty((count, 1 + self.terrains.target.dimension))
        self.call(sweeps, chain, self.program, self.walkers[chain], trace, trail, moves)
        return trail

    def traced(self, chain: int) -> Traced:
        """Take one step, exactly as `advance` would, and tell all that happened in it."""
        walker, tally, dimension = self.walkers[chain], self.terrains.lanes[chain].tally, self.terrains.target.dimension
        trace = np.empty((TRACE_ROWS, HEAD + max(dimension, walker.kept.shape[1] - 1)))
        trace[0] = 0.0
        start, before, diverged = (
            walker.state[1 : 1 + dimension].copy(),
            tally.copy(),
            walker.tallies[:, DIVERGENCES].sum(),
        )
        end = self.advance(chain, 1, trace=trace)[0, 1:]
        spent = tally - before
        return read_trace(
            trace[1 : 1 + int(trace[0, ROLE])],
            np.array([start, end]),
            self.terrains,
            np.array([part.in_parameters for part in self.parts]),
            calls=int(spent[CALLS]),
            gradients=int(spent[GRADIENTS]),
            divergent=bool(walker.tallies[:, DIVERGENCES].sum() > diverged),
        )


_TYPES: list[Any] = []


def _address(step: Callable, terrain: Terrain) -> int:
    if not _TYPES:  # every terrain has the same type, which takes longer to find than many steps do
        vector = np.zeros(1)
        chain, tuning = Chain(terrain, vector, vector, vector, NO_TRACE), Tuning(1.0, vector, 0, False)
        _TYPES[:] = numba.typeof(chain), numba.typeof(tuning)
    return address_of(step, *_TYPES)
