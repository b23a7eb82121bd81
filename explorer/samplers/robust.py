"""Robust BSL (Frazier and Drovandi 2021): a BSL move of the parameters, then slice updates of the adjustments."""

import math

import numpy as np

from explorer.core.result import Result
from explorer.likelihoods.lanes import Lane, evaluate
from explorer.numerics.history import History, Tape, record
from explorer.numerics.jit import Floats, Integers, kernel, local, local_integers
from explorer.numerics.vector import copy
from explorer.samplers.estimated import Driven, EstimatedRun, short_warmup
from explorer.samplers.metropolis import POSTERIOR, Metropolis, MetropolisRun
from explorer.samplers.moves import JUMPS_TAKEN, NO_FLOOR, STEPS_TAKEN, Tuning, move
from explorer.samplers.proposals import Proposals
from explorer.samplers.smc import SMCRun
from explorer.simulators.adjustments import update_adjustments
from explorer.simulators.moments import COUNT, parts
from explorer.simulators.survey import listed
from explorer.simulators.synthetic import Robust

#: Under either prior, the size of an adjustment exceeds this many times its mean once in twenty.
RARE = -math.log(0.05)
FIRST_UPDATES = 20


class RobustBSL(Driven, Robust, Metropolis):
    """Synthetic likelihood that keeps moving when the model is wrong, and names the summaries it cannot match."""

    key = "robust-bsl"
    label = "Robust BSL"

    warmup = short_warmup()

    def begin(self, problem: object, seed: int, threads: int) -> EstimatedRun:
        return _NamingRun(problem, self, seed, threads, self.estimates(problem, seed, threads))

    def after(self, pilot: SMCRun) -> "RobustRun":
        return RobustRun(self, pilot)


class RobustRun(MetropolisRun):
    """The history holds z and then the adjustments."""

    def __init__(self, method: RobustBSL, pilot: SMCRun) -> None:
        self.count = int(pilot.target.lanes("counting", 1)[0].data[COUNT])
        super().__init__(method, pilot)
        for lane, (state,) in zip(self.walkers.lanes, (chain.states for chain in self.replicas), strict=True):
            self.target.call(evaluate, lane, state[None, 1:], state[:1])
            for _ in range(FIRST_UPDATES if state[0] > -np.inf else 0):
                state[0] = update_adjustments(lane.data, True, lane.stream)

    def _new_history(self) -> History:
        return History(self.method.chains, self.method.keep, self.target.dimension + self.count, 0)

    def _sweep(self, chain: int, count: int) -> None:
        walkers, history = self.walkers, self.history
        self.target.call(
            *(_sweeps, walkers.lanes[chain], walkers.proposals, walkers.tuning, walkers.counts[chain], POSTERIOR),
            *(self.replicas[chain].states, history.tape(chain), count),
        )

    def _annotate(self, result: Result) -> None:
        super()._annotate(result)
        result.traces["adjustments"] = self.history.draws(result.points.shape[1])[0][..., self.target.dimension :]


class _NamingRun(EstimatedRun):
    def result(self, most_draws: int | None = None) -> Result:
        result = super().result(most_draws)
        if (draws := result.traces.get("adjustments")) is None or not draws.size:
            return result
        names, draws = result.extras["summaries"], draws.reshape(-1, draws.shape[2])
        strained = np.median(np.abs(draws), axis=0) > RARE * self.method.adjustment_scale
        strained |= cloud.unmatched if (cloud := result.traces.get("cloud")) else False
        result.extras["adjustments"] = {
            name: dict(zip(("mean", "q05", "q95"), (each.mean(), *np.quantile(each, [0.05, 0.95])), strict=True))
            for name, each in zip(names, draws.T, strict=True)
        }
        result.extras["unmatched"] = unmatched = [name for name, flag in zip(names, strained, strict=True) if flag]
        if unmatched:
            result.remarks.insert(0, f"The model cannot match {listed(unmatched)}, so the fit leans on the rest.")
        return result


@kernel
def _sweeps(
    lane: Lane,
    proposals: Proposals,
    tuning: Tuning,
    counts: Integers,
    beta: Floats,
    states: Floats,
    tape: Tape,
    count: int,
) -> None:
    adjustments, dimension, members = parts(lane.data).adjustments, states.shape[1] - 1, local_integers(1)
    point, members[0] = local(dimension + len(adjustments)), 0
    for step in range(count):
        taken = counts[0, STEPS_TAKEN] + counts[0, JUMPS_TAKEN]
        move(lane, proposals, tuning, beta, NO_FLOOR, states, members, counts)
        if states[0, 0] > -np.inf:
            moved = counts[0, STEPS_TAKEN] + counts[0, JUMPS_TAKEN] > taken
            states[0, 0] = update_adjustments(lane.data, moved, lane.stream)
        copy(states[0, 1:], point)
        copy(adjustments, point[dimension:])
        record(tape, step, point, states[0, 0], point[:0])
