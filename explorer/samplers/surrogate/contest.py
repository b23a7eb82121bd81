"""GPO beside PMMH, with the same filter and the same number of particle-steps."""

from dataclasses import replace
from typing import Any

from explorer.core.result import Result, Work
from explorer.filters.likelihood import FilterEstimates, ParticleFilter
from explorer.filters.problem import HIDDEN_STATE
from explorer.samplers.particle.entrants import Entrant, Entry, marginal
from explorer.samplers.particle.scout import Scout
from explorer.samplers.surrogate.gpo import GPORun, Optimising

SHOWN_DRAWS, TURNS = 1000, 40
#: For each parameter. The usual pilot would take longer than the contest.
PILOT_PARTICLES = 40


class GPOContest(Optimising):
    """GPO beside PMMH at equal cost. PMMH is given its pilot run and its start for nothing."""

    key = "gpo-contest"
    label = "GPO and PMMH"
    needs = frozenset({HIDDEN_STATE})
    cites = "andrieu2010, gordon1993, dau2022"
    plots = ("equal-cost", *Optimising.plots)

    def begin(self, problem: Any, seed: int, threads: int) -> "GPOContestRun":
        return GPOContestRun(problem, self, seed, threads)


class GPOContestRun(GPORun):
    """GPO runs, then PMMH's pilot, and then PMMH until it has spent as much as GPO. The draws are GPO's."""

    estimates: FilterEstimates

    def __init__(self, problem: Any, method: GPOContest, seed: int, threads: int) -> None:
        estimates = ParticleFilter(particles=method.particles).estimates(problem, seed, threads)
        super().__init__(problem, method, seed, threads, estimates)
        self.scout = Scout(problem, seed, threads, PILOT_PARTICLES * problem.prior.dimension)
        self.rival: Entrant | None = None

    @property
    def work(self) -> Work:
        return Work("particle-steps", super().work.count + self.scout.work + (self.rival.work if self.rival else 0))

    def _forecast(self) -> None:
        super()._forecast()
        self.planned += 2 * TURNS

    def _advance(self, most: int) -> None:
        if self.calls < self.budget:
            super()._advance(most)
            self.finished = False
            return
        if self.rival:
            spent = self.estimates.work.count
            wanted = min(self.rival.work + spent / TURNS, spent)
            self.rival.spend(wanted, wanted == spent)
            self.finished = wanted == spent
        elif self.scout.advance():
            self.rival = marginal(Entry("pmmh", self.estimates.particles), self.problem, self.scout, 0, jumps=False)
        self.steps += 1
        self._expect_at_least(self.steps + 1)

    def result(self, most_draws: int | None = None) -> Result:
        result = super().result(most_draws)
        if self.rival and self.rival.work:
            run = self.rival.run
            result.traces["pmmh"] = run.target.points(run.history.draws(SHOWN_DRAWS)[0][..., : run.target.dimension])
            result.extras["pmmh"] = replace(self.rival.standing, work=self.rival.work)
        result.extras["gpo_work"] = self.estimates.work.count
        return result
