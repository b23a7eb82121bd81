"""Metropolis chains whose state holds more than the parameters, or whose estimate is made again at every step."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from explorer.core.linked import Linked
from explorer.likelihoods.lanes import Lane, built_in, evaluate
from explorer.numerics.foreign import call_for_float
from explorer.numerics.history import History, Tape, record
from explorer.numerics.jit import Floats, Integers, kernel, local, local_integers
from explorer.numerics.vector import copy
from explorer.samplers.metropolis import POSTERIOR, MetropolisRun
from explorer.samplers.moves import JUMPS_TAKEN, NO_FLOOR, STEPS_TAKEN, Tuning, forget, move
from explorer.samplers.proposals import Proposals
from explorer.samplers.smc import SMCRun

_VECTOR = types.float64[::1]
#: ``after(data, moved, log_likelihood, stream, carried)`` follows each move, told whether the lane's last estimate was
#: taken. It updates what the lane's data carry, writes any of it that is to be kept, and gives the log-likelihood.
AFTER = types.float64(_VECTOR, types.int64, types.float64, types.uint64[::1], _VECTOR)


class CarryingRun(MetropolisRun, Linked):
    """The history holds z, and then `carried` numbers. With no `after`, the current point is estimated afresh."""

    live = ("_after",)

    def __init__(self, method: Any, pilot: SMCRun, after: Callable | None, carried: int = 0) -> None:
        self.carried, self.after = carried, after
        self.relink()
        super().__init__(method, pilot)
        for lane, chain in zip(self.walkers.lanes, self.replicas, strict=True):
            self.target.call(_settle, lane, self._after, chain.states, np.empty(carried))

    def relink(self) -> None:
        self._after = built_in(self.after, AFTER).address if self.after else 0

    def _new_history(self) -> History:
        return History(self.method.chains, self.method.keep, self.target.dimension + self.carried, 0)

    def _sweep(self, chain: int, count: int) -> None:
        walkers = self.walkers
        self.target.call(
            *(_sweeps, walkers.lanes[chain], walkers.proposals, walkers.tuning, walkers.counts[chain], POSTERIOR),
            *(self._after, self.replicas[chain].states, self.history.tape(chain), count),
        )

    def _sweep_cost(self) -> tuple[int, float]:
        calls, cost = super()._sweep_cost()
        return calls, cost * (1 if self._after else 2)


@kernel
def _settle(lane: Lane, after: int, states: Floats, carried: Floats) -> None:
    """Estimate the current point in its own lane."""
    evaluate(lane, states[0, 1:].reshape(1, -1), states[0, :1])
    if after and states[0, 0] > -np.inf:
        states[0, 0] = call_for_float(after, (lane.data, np.int64(1), states[0, 0], lane.stream, carried))


@kernel
def _sweeps(
    lane: Lane,
    proposals: Proposals,
    tuning: Tuning,
    counts: Integers,
    beta: Floats,
    after: int,
    states: Floats,
    tape: Tape,
    count: int,
) -> None:
    dimension, members, point = states.shape[1] - 1, local_integers(1), local(tape.points.shape[1] - 1)
    members[0], density = 0, local(1)
    forget(density)
    for i in range(len(point)):
        point[i] = 0.0
    for step in range(count):
        taken = counts[0, STEPS_TAKEN] + counts[0, JUMPS_TAKEN]
        move(lane, proposals, tuning, beta, NO_FLOOR, states, members, density, counts)
        moved = counts[0, STEPS_TAKEN] + counts[0, JUMPS_TAKEN] - taken
        if not after:
            _settle(lane, after, states, point[dimension:])
        elif states[0, 0] > -np.inf:
            states[0, 0] = call_for_float(after, (lane.data, moved, states[0, 0], lane.stream, point[dimension:]))
        copy(states[0, 1:], point)
        record(tape, step, point, states[0, 0], point[:0])
