"""Parallel tempering for a problem that has only a likelihood. A pilot run supplies each rung's proposal."""

import numpy as np

from explorer.core.result import Result
from explorer.numerics.jit import Floats
from explorer.samplers.population import report_on_target
from explorer.samplers.smc import SMCRun
from explorer.samplers.swaps import Replicas
from explorer.samplers.tempering import LadderRun, Tempering
from explorer.samplers.walkers import Walkers

MOVE_COST = 2000  # more than a move takes, so that a short run is planned first


class GeneralLadderRun(LadderRun):
    def __init__(self, method: Tempering, pilot: SMCRun) -> None:
        self.target, self.walkers, self.width = pilot.target, Walkers(pilot, method.chains), pilot.target.dimension
        found = [stage.beta for stage in pilot.temperatures]
        betas = np.interp(np.linspace(0, len(found) - 1, method.rungs or max(3, len(found))), range(len(found)), found)
        super().__init__(pilot.problem, method, pilot.seed, self.target.threads, betas)
        self.replicas = [Replicas.of(self.walkers.starts(self.betas)) for _ in range(method.chains)]
        self.walkers.place(self.betas)

    def _sweep(self, chain: int, count: int) -> None:
        self.walkers.sweep(chain, self.replicas[chain], self.method.swaps == "alternating", self.history, count)

    def _adapt(self) -> None:
        super()._adapt()
        self.walkers.place(self.betas)

    def _points(self, stored: Floats) -> Floats:
        return self.target.points(super()._points(stored))

    def _sweep_cost(self) -> tuple[int, float]:
        calls = self.walkers.moves * len(self.betas)
        return calls, calls * (self.target.cost + MOVE_COST)

    def _annotate(self, result: Result) -> None:
        super()._annotate(result)
        report_on_target(result, self.target, self.history.draws(200)[0][..., : self.width])
