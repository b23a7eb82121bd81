"""The count of a mixture from the evidence of each fixed count."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import param

from explorer.core.registry import METHODS
from explorer.core.result import Estimate, Result, Work
from explorer.core.run import Run, seed_of
from explorer.core.settings import Count, Positive
from explorer.errors import InputError
from explorer.families.mixture.counting.method import CountingMethod
from explorer.families.mixture.counting.pooling import Fitted, Pooled, Resampled
from explorer.families.mixture.counting.priors import CountPrior
from explorer.numerics.random import streams
from explorer.samplers.clustering import as_extras
from explorer.samplers.tempering import FEWEST_ROUND_TRIPS

if TYPE_CHECKING:
    from explorer.families.mixture.problem import Mixture

#: The first sweeps of each count's run, and the likelihood calls in a sweep of one chain for each component, roughly.
FIRST_SWEEPS = {"tempering": 128, "gibbs": 2000}
CALLS = {"tempering": 10.0, "gibbs": 0.3}
#: In units of a problem's `cost`, roughly nanoseconds: one step, and the most that a run spends unless told.
STEP_COST, MOST_COST = 5e6, 6e10
#: The batches of a short ladder are correlated, and its error too small. Where it is cheap, a first run is longer.
FIRST_COST, MOST_LENGTHENING = 5e7, 8
SCOUT_SWEEPS = 200
#: How far above the clusters in use the counts must reach, if higher ones hold much probability.
HEADROOM = 3
#: A ladder that few draws have crossed can be this much too low, beyond two standard errors.
UNMIXED_SHORTFALL = 1.0


class FixedCounts(CountPrior, CountingMethod):
    """The evidence of each fixed number of components, weighed into a posterior over that number."""

    key = "fixed-counts"
    label = "Fixed counts"
    cites = (
        "nobile2004, syed2022 if estimator=tempering, xie2011 if estimator=tempering, "
        "chib1995 if estimator=gibbs, berkhof2003 if estimator=gibbs"
    )
    plots = ("counts", "count-evidence", "clusters", "co-clustering", "cluster-sizes")
    step_unit = "steps"

    estimator = param.Selector(
        default="tempering",
        objects=list(FIRST_SWEEPS),
        doc="What finds each evidence. Chib's estimate, from gibbs, is quick but fails with spare components.",
    )
    precision = Positive(
        0.008, bounds=(1e-4, 0.5), softbounds=(0.002, 0.05), doc="The standard error wanted for every probability."
    )
    chains = param.Integer(2, doc="Independent chains or ladders for each count.")
    sweeps = Count(None, doc="Sweeps for each count. By default, more go to whichever count adds most to the error.")
    warmup = Count(128)
    keep = Count(2000)

    def idle(self) -> tuple[str, ...]:
        return super().idle() + ("prior_only",) * (not self.prior_only) + ("precision",) * bool(self.sweeps)

    def check(self, problem: "Mixture") -> None:
        super().check(problem)
        if self.prior_only:
            raise InputError("With the likelihood off every evidence is 1. Use reversible-jump or mfm with prior_only.")

    def gives_evidence(self, problem: Any) -> bool:
        return True

    def begin(self, problem: Any, seed: int, threads: int) -> "FixedCountsRun":
        return FixedCountsRun(problem, self, seed, threads)


class FixedCountsRun(Run):
    """Counts are added until more would not matter. Then the run that adds most to the error is doubled, and so on.

    The evidence can dip before it rises, so a short run of `mfm` first says how far the counts must go at least.
    """

    def __init__(self, problem: "Mixture", method: FixedCounts, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        self.prior = method.partition_prior(problem)
        self.allowed = len(method.log_count_prior()) - 1
        self.highest = min(self.allowed, problem.declared()["components"].bounds[1])
        scout = METHODS["mfm"](
            **{name: getattr(method, name) for name in CountPrior.declared()},
            **{"chains": 2, "warmup": SCOUT_SWEEPS, "sweeps": SCOUT_SWEEPS, "keep": 4},
        )
        self.scout: Run | None = scout.begin(problem.replace(prior="conjugate"), seed_of(seed, 0), threads)
        self.scouted = 1
        self.runs: list[Any] = []
        self.fits: list[Fitted] = []  # of the first runs, up to any that has no evidence
        self.active, self.stream = 0, streams(seed, "fixed counts", 1)[0]
        self.pooled: Pooled | None = None
        self.draws = Resampled.none(problem.sample.standardised)
        self.precision, self.budget, self.planned = self.method.precision, MOST_COST, 500

    def _advance(self, most: int) -> None:
        if self.scout:
            self._scout(self.scout)
        else:
            run = self.runs[self.active]
            sweeps = math.ceil(STEP_COST / self._sweep_cost(run.problem))
            count = max(min(most, math.ceil((run.planned - run.steps) / sweeps)), 1)
            run.advance(count * sweeps)
            self.steps += count - 1  # the last of them is counted below, once stock is taken
            if run.finished:
                self._take_stock(run)
                self._choose()
        self.steps += 1
        self._expect_at_least(math.ceil(1.1 * self.steps))

    def _sweep_cost(self, problem: "Mixture") -> float:
        return problem.cost * problem.components * CALLS[self.method.estimator] * self.method.chains

    def _scout(self, scout: Run) -> None:
        scout.advance(math.ceil(STEP_COST / (200 * self.problem.sample.standardised.size)))
        if scout.finished:
            self.scouted = max(count for count, chance in scout.result().extras["clusters"].items() if chance > 0.02)
            self.scout = None
            self._add_count()

    def _add_count(self) -> None:
        method, count = self.method, len(self.runs) + 1
        settings = {name: getattr(method, name) for name in ("chains", "warmup", "keep")}
        problem, fewest = self.problem.replace(components=count), FIRST_SWEEPS[method.estimator]
        sweeps = fewest * int(np.clip(FIRST_COST / (fewest * self._sweep_cost(problem)), 1, MOST_LENGTHENING))
        estimator = METHODS[method.estimator](**settings, sweeps=method.sweeps or sweeps)
        self.runs.append(estimator.begin(problem, seed_of(self.seed, count), self.threads))
        self.active = count - 1

    def _take_stock(self, run: Any) -> None:
        found, data = run.result(), self.problem.sample.standardised
        if found.log_evidence is None:
            del self.fits[self.active :]
        else:
            fit = Fitted.of(
                found.log_evidence, found.points, found.log_likelihood, run.problem.model, data, self.stream
            )
            self.fits[self.active : self.active + 1] = [fit]
        self.pooled, self.draws = None, Resampled.none(data)
        if self.fits:
            self.pooled = Pooled(self.fits, self.prior)
            seed = seed_of(self.seed, self.steps)
            self.draws = Resampled.of(self.fits, self.pooled, self.problem.model, data, self.stream, seed)

    def _far_enough(self) -> bool:
        """Whether counts above those fitted are allowed for by extrapolation, or not allowed at all."""
        if (top := len(self.fits)) == self.allowed:
            return True
        if not self.pooled or top <= self.scouted:
            return False
        clusters, components = (self.pooled.counts[name][0] for name in ("clusters", "components"))
        at_stake = min(clusters[top] + components[top + 1 :].sum(), clusters[max(top - HEADROOM + 1, 0) :].sum())
        return bool(at_stake < self.method.precision / 2)

    def _unmixed(self) -> list[int]:
        """The counts that could matter, but whose ladders too few draws have crossed."""
        if self.method.estimator != "tempering" or not self.pooled:
            return []
        return [
            count
            for count, (run, fit, weight) in enumerate(zip(self.runs, self.fits, self.pooled.weights, strict=False), 1)
            if weight > self.method.precision * math.exp(-2 * fit.evidence.se - UNMIXED_SHORTFALL)
            and count > 1  # one Gaussian has no mode to miss
            and sum(int(chain.round_trips[0]) for chain in run.replicas) < FEWEST_ROUND_TRIPS
        ]

    def _costs(self) -> list[float]:
        return [run.work.count * run.problem.cost for run in self.runs]

    def _choose(self) -> None:
        """Start a count, or double one's run, or finish."""
        costs, unmixed = self._costs(), self._unmixed()
        if len(self.fits) == len(self.runs) < self.highest and not self._far_enough() and sum(costs) < 2 * self.budget:
            self._add_count()
        elif self.pooled and not self.method.sweeps and (unmixed or self.pooled.worst_error > self.precision):
            worth = self.pooled.blame / costs[: len(self.fits)]
            self.active = min(unmixed, key=lambda count: costs[count - 1]) - 1 if unmixed else int(worth.argmax())
            self.finished = sum(costs) + costs[self.active] > self.budget
            if not self.finished:
                self.runs[self.active].extend()
        else:
            self.finished = True

    def extend(self) -> None:
        if self.finished:
            costs = self._costs()
            self.budget, self.planned, self.finished = 2 * sum(costs), 2 * self.steps, False
            self.precision = self.pooled.worst_error / math.sqrt(2) if self.pooled else self.precision
            self.active = int((self.pooled.blame / costs[: len(self.fits)]).argmax()) if self.pooled else 0
            self.runs[self.active].extend()

    @property
    def work(self) -> Work:
        return Work("likelihood calls", sum(run.work.count for run in self.runs))

    def estimate(self) -> Estimate | None:
        return self.pooled.evidence if self.pooled else None

    def result(self, most_draws: int | None = None) -> Result:
        points, log_likelihood, allocations, effective = self.draws
        result = self.result_of(points[None, :most_draws].copy(), log_likelihood[None, :most_draws].copy())
        result.effective, result.advice = effective, "Raise sweeps, or use mfm, which is much quicker."
        result.traces["allocations"] = allocations.copy()
        nothing = dict.fromkeys(("clusters", "components"), (np.zeros(0), np.zeros(0)))
        result.extras |= as_extras(self.pooled.counts if self.pooled else nothing)
        result.extras["evidences"] = {count: fit.evidence for count, fit in enumerate(self.fits, 1)}
        result.doubts = self._doubts(result.advice)
        return result

    def _doubts(self, advice: str) -> list[str]:
        top, doubts = len(self.fits), []
        if not self._far_enough():
            if top < len(self.runs) and self.runs[top].finished:
                advice = "Use estimator=tempering." if self.method.estimator == "gibbs" else advice
                return [f"There is no evidence for {top + 1} components, so higher counts are missing. {advice}"]
            ending = "Use mfm, which has no such limit." if self.finished else "More are on their way."
            doubts.append(f"Only counts up to {top} have been fitted, and higher ones may matter. {ending}")
        if unmixed := self._unmixed():
            doubts.append(
                f"Few draws have crossed the ladder for {', '.join(map(str, unmixed))} components, "
                f"so those evidences may be too low. {advice}"
            )
        if self.pooled and self.pooled.worst_error > 2 * self.method.precision:
            doubts.append(f"The probabilities of the counts are rough: ± {self.pooled.worst_error:.3f}. {advice}")
        return doubts
