"""Two claims for likelihood-free nested sampling, put to the test: that it is unbiased, and that it is efficient."""

import math
from typing import Any

import numpy as np
import param
from scipy.integrate import cumulative_trapezoid

from explorer.core.registry import METHODS
from explorer.core.result import Estimate, Result, Work
from explorer.core.run import seed_of
from explorer.core.settings import Count
from explorer.filters.likelihood import particles_setting
from explorer.numerics.jit import Floats
from explorer.samplers.noisy_nested.method import LFNested, NoisyNested
from explorer.samplers.noisy_nested.run import BATCH_COST
from explorer.samplers.particle.entrants import CHAINS, ENDLESS
from explorer.samplers.particle.pmmh import PMMH
from explorer.samplers.turns import TurnsRun
from explorer.simulators.problem import SimulatorProblem

RIVALS = "lf-nested", "pmmh", "abc-smc"
LEVELS = (np.arange(400) + 0.5) / 400
SMALL_STEPS = 5
DEAR_FILTER = 2e5  # nanoseconds
#: PMMH's pilot has a particle, and its warm-up a sweep, for this many filters of its budget.
FILTERS_A_PARTICLE = 40
#: ABC-SMC begins no generation that it might not finish. Told this many times its budget, it spends about that.
ABC_ALLOWANCE = 1.5


class LFTrial(NoisyNested):
    """One nested run, many small ones that show its weights' bias, and a contest with PMMH and ABC-SMC."""

    key = "lf-trial"
    label = "On trial"
    cites = "mikelson2020, gordon1993, andrieu2010, sisson2007"
    needs = LFNested.needs | SimulatorProblem.abilities
    plots = ("live-points", "weights-bias", "equal-cost-errors", "dead-and-live", "evidence", "ranks")

    particles = particles_setting(64)
    live_points = Count(
        1000, bounds=(10, 100_000), softbounds=(50, 3000), doc="Live points in the run that gives the result."
    )
    few_points = Count(10, bounds=(10, 10_000), softbounds=(10, 100), doc="Live points in each of the small runs.")
    small_runs = Count(100, bounds=(2, 10**6), softbounds=(10, 2000), doc="Runs whose evidences are averaged.")
    contest_points = Count(
        100,
        bounds=(20, 100_000),
        softbounds=(25, 1000),
        doc="Live points of lf-nested in the contest. Each rival then gets as many particle-steps as that run took.",
    )
    repeats = param.Integer(
        6, bounds=(1, 1000), softbounds=(1, 30), doc="How many times the contest is run, with different seeds."
    )

    def nested(self, live_points: int) -> LFNested:
        shared = {name: getattr(self, name) for name in (*NoisyNested.declared(), "particles")}
        return LFNested(**shared | {"live_points": live_points})

    def begin(self, problem: Any, seed: int, threads: int) -> "LFTrialRun":
        return LFTrialRun(problem, self, seed, threads)


class LFTrialRun(TurnsRun):
    """Steps go in turn to the run on show, the small runs and the contest."""

    def __init__(self, problem: Any, method: LFTrial, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        self.shown = method.nested(method.live_points).begin(problem, seed, threads)
        self.threads = self.shown.threads  # a Python model may allow just one
        self.length, self.quota = len(problem.counted()), math.ceil(BATCH_COST / problem.dynamics().cost)
        self.small: Any = None
        self.rival: Any = None
        self.small_runs: int = self.method.small_runs
        self.bouts: int = len(RIVALS) * self.method.repeats
        #: Of each small run, by the unbiased weights and by the authors'.
        self.evidences: list[Floats] = []
        #: Of each rival in each round: its posterior's quantiles (levels, parameters), and its cost.
        self.quantiles: list[Floats] = []
        self.costs: list[int] = []
        self.small_work, self.planned = 0, 11 * self.small_runs + 45 * self.bouts

    def _advance(self, most: int) -> None:
        super()._advance(most)
        self._expect_at_least(self.steps + 20)

    def _threads_for_turns(self) -> int:
        """With a quick filter, turns are mostly Python, and side by side they would only queue for the GIL."""
        dear = self.method.particles * self.length * BATCH_COST / self.quota > DEAR_FILTER
        return self.threads if dear else 1

    def _next_round(self) -> list[int]:
        left = not self.shown.finished, len(self.evidences) < self.small_runs, len(self.costs) < self.bouts
        return [part for part in range(3) if left[part]]

    def _take_turn(self, taker: int) -> None:
        (lambda: self.shown.advance(1), self._small_step, self._contest_step)[taker]()

    def _end_round(self) -> bool:
        return not self._next_round()

    def _small_step(self) -> None:
        if not self.small:
            method = self.method.nested(self.method.few_points)
            self.small = method.begin(
                self.problem, seed_of(self.seed, 2 * len(self.evidences)), self._threads_for_turns()
            )
        self.small.advance(SMALL_STEPS)
        if self.small.finished:
            self.evidences.append(self.small.both_evidences() if len(self.small.live) else np.full(2, -np.inf))
            self.small, self.small_work = None, self.small_work + self.small.work.count

    def _contest_step(self) -> None:
        place = len(self.costs) % len(RIVALS)
        budget = self.costs[-place] if place else ENDLESS
        if not self.rival:
            seed = seed_of(self.seed, 2 * len(self.costs) + 1)
            self.rival = self._entry(RIVALS[place], budget).begin(self.problem, seed, self._threads_for_turns())
        rival, until, simulates = self.rival, min(budget, self._rival_work + self.quota), RIVALS[place] == "abc-smc"
        if simulates:  # a path by itself is slower than one of many
            rival.advance(math.ceil(self.quota / self.length / 2))
        while not simulates and self._rival_work < until and not rival.finished:
            rival.advance(1)
        if rival.finished or (self._rival_work >= budget and not simulates):
            points = rival.result().points.reshape(-1, self.problem.prior.dimension)
            self.quantiles.append(np.quantile(points, LEVELS, axis=0) if len(points) else points)
            self.costs.append(self._rival_work)
            self.rival = None

    def _entry(self, name: str, budget: int) -> Any:
        """Each is sized to its budget, and pays for its own pilot and warm-up."""
        if name == "lf-nested":
            return self.method.nested(self.method.contest_points)
        if name == "abc-smc":
            simulations = max(round(ABC_ALLOWANCE * budget / self.length), 100)
            particles = int(np.clip(simulations // 170, 50, 5000))
            return METHODS[name](simulations=simulations, particles=particles, survival=0.5, least_acceptance=1e-9)
        size = max(32, budget // (self.length * self.method.particles * FILTERS_A_PARTICLE))
        return PMMH(particles=self.method.particles, chains=CHAINS, pilot=size, warmup=size, sweeps=ENDLESS)

    @property
    def _rival_work(self) -> int:
        """A simulation moves one particle past every observation."""
        work = self.rival.work if self.rival else Work("", 0)
        return work.count * (self.length if work.unit == "simulations" else 1)

    @property
    def work(self) -> Work:
        small = self.small_work + (self.small.work.count if self.small else 0)
        return Work("particle-steps", self.shown.work.count + small + sum(self.costs) + self._rival_work)

    def extend(self) -> None:
        if self.finished:
            self.finished, self.planned = False, 2 * self.steps
            self.small_runs, self.bouts = 2 * self.small_runs, 2 * self.bouts

    def estimate(self) -> Estimate | None:
        return self.shown.estimate()

    def result(self, most_draws: int | None = None) -> Result:
        """Without an exact answer, the run on show stands in for it."""
        result = self.adopted(self.shown.result(most_draws))
        exact = self.problem.exact() if self.evidences or self.quantiles else None
        known = bool(exact or (self.shown.finished and result.log_evidence))
        ratios, errors = np.empty((0, 2)), []
        if known:
            truth = exact.log_evidence if exact else result.extras["unbiased_log_evidence"]
            ratios = np.exp(np.minimum(np.reshape(self.evidences, (-1, 2)) - truth, 50))
            curves = self.problem.remember("exact cdfs", self._exact_cdfs) if exact else _cdfs(result.points[0])
            errors = [_distance(each, curves) for each in self.quantiles]
        result.traces["ratios"] = ratios
        result.extras["errors"] = {name: errors[place :: len(RIVALS)] for place, name in enumerate(RIVALS)}
        result.extras["costs"] = {name: self.costs[place :: len(RIVALS)] for place, name in enumerate(RIVALS)}
        if len(ratios) > 1:
            means, ses = ratios.mean(axis=0), ratios.std(axis=0, ddof=1) / math.sqrt(len(ratios))
            found = zip(("unbiased", "authors"), means.tolist(), ses.tolist(), strict=True)
            result.extras["mean_evidence_ratio"] = {name: Estimate(mean, se) for name, mean, se in found}
        return result

    def _exact_cdfs(self) -> list[tuple[Floats, Floats]]:
        problem, curves = self.problem, []
        z = np.tile(np.linspace(-5, 5, 1500)[:, None], problem.prior.dimension)
        for index, values in enumerate(problem.prior.from_normal(z).T):
            masses = cumulative_trapezoid(problem.exact_density(index, values), values, initial=0)
            curves.append((values, masses / masses[-1]))
        return curves


def _cdfs(points: Floats) -> list[tuple[Floats, Floats]]:
    return [(each, LEVELS) for each in np.quantile(points, LEVELS, axis=0).T]


def _distance(quantiles: Floats, cdfs: list[tuple[Floats, Floats]]) -> float:
    """Kolmogorov's: the largest error in the chance that any parameter is below any value."""
    if not len(quantiles):
        return 1.0
    return max(float(np.abs(np.interp(own, *cdf) - LEVELS).max()) for own, cdf in zip(quantiles.T, cdfs, strict=True))
