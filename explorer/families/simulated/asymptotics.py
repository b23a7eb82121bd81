"""ABC on one estimate against its large-sample limit, at the problem's sample size and at a ladder of others."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import param
from scipy import special

from explorer.core.method import Method
from explorer.core.result import Result, Work
from explorer.core.run import Run, seed_of
from explorer.core.settings import Count, Positive
from explorer.errors import InputError
from explorer.families.simulated.one_estimate import KNOWN_LIMIT, Estimated
from explorer.numerics.jit import Floats
from explorer.numerics.threads import mapped
from explorer.samplers.abc.rejection import ABCRejection
from explorer.samplers.population import MOST_DRAWS

SIZES = (8, 32, 128, 512, 2048)
ROUNDS, TRIALS, LADDER_SHARE, LEVEL = 50, 1000, 0.25, 0.9
#: Parameters are simulated only if their estimates and the data's could come within the tolerance, by straying this
#: many standard errors each.
REACH = 3.5
FEWEST_DRAWS, TOO_WIDE = 50, 1.15


def coverage(ranks: Floats, level: Any = LEVEL) -> Any:
    """The share of central intervals that hold the truth, from the posterior probabilities below it."""
    return np.mean(np.abs(ranks - 0.5) <= np.asarray(level)[..., None] / 2, axis=-1) if len(ranks) else level * math.nan


class Asymptotics(Method):
    """ABC by rejection on one estimate, beside its normal limit, with the coverage of its intervals as samples grow."""

    key = "asymptotics"
    cites = "frazier2018, pritchard1999"
    needs = frozenset({KNOWN_LIMIT, "a simulator"})
    plots = ("normal-limit", "normal-quantiles", "coverage-by-size", "distance-by-size", "coverage")

    tolerance = Positive(
        0.05, bounds=(1e-9, 1e3), softbounds=(0.002, 1), doc="The largest gap between two estimates to accept."
    )
    decay = param.Number(
        0.0,
        bounds=(0, 2),
        softbounds=(0, 1.2),
        doc="At other sample sizes n, the tolerance is scaled in proportion to 1 / n to this power.",
    )
    simulations = Count(
        200_000,
        bounds=(4 * ROUNDS, 4_000_000),
        softbounds=(10_000, 1_000_000),
        doc="Simulations at the problem's sample size. Each of the others has a quarter as many.",
    )

    def begin(self, problem: Any, seed: int, threads: int) -> "AsymptoticsRun":
        low, high = problem.prior_ends
        if not low < problem.truth < high:
            raise InputError(f"Coverage is measured at theta = {problem.truth:g}, so the prior must include that.")
        if problem.summaries != (usual := problem.declared()["summaries"].default):
            raise InputError(f"The limit is known only when {usual[0]!r} is the one summary.")
        return AsymptoticsRun(problem, self, seed, threads)


class Standing(NamedTuple):
    """At one sample size. `distance` is Kolmogorov's, from the normal limit."""

    size: int
    tolerance: float
    coverage: float
    distance: float


class Rung:
    """One table of simulations serves the data, and a thousand other samples from the truth."""

    def __init__(self, problem: Estimated, tolerance: float, simulations: float, seed: int, threads: int) -> None:
        self.batch = batch = int(simulations) // ROUNDS
        self.size, self.tolerance, self.place = problem.sample_size, tolerance, int(problem.chosen()[0])
        self.estimate, self.limit = problem.estimate, problem.normal_limit()
        near = _narrowed(problem, tolerance)
        self.run = ABCRejection(simulations=ROUNDS * batch).begin(near, seed, threads)
        low, high = near.prior.from_normal([[-9.0], [9.0]])[:, 0]
        self.truth = special.ndtri((problem.truth - low) / (high - low))
        self.trials = self.run.simulations.at(np.array([self.truth]), TRIALS)[:, self.place]
        self.draws = self.ranks = np.empty(0)

    def advance(self, batches: int) -> None:
        for _ in range(batches):
            self.run.extend()
            self.run.advance(self.batch)
        table = self.run.table
        z, estimates = table.z[: table.rows, 0], table.summaries[: table.rows, self.place]
        accepted = z[np.abs(estimates - self.estimate) <= self.tolerance][:MOST_DRAWS]
        self.draws = self.run.simulations.points(accepted[:, None])[:, 0]
        below, above = (self._hits(np.sort(estimates[side])) for side in (z < self.truth, z >= self.truth))
        enough = np.median(below + above) >= FEWEST_DRAWS
        self.ranks = (below + 0.5) / (below + above + 1) if enough else np.empty(0)

    def _hits(self, ordered: Floats) -> np.ndarray:
        ends = np.searchsorted(ordered, [self.trials - self.tolerance, self.trials + self.tolerance])
        return ends[1] - ends[0]

    @property
    def standing(self) -> Standing:
        (centre, sd), count, distance = self.limit, len(self.draws), math.nan
        if count >= FEWEST_DRAWS:
            gaps = special.ndtr((np.sort(self.draws) - centre) / sd) - (np.arange(count) + 0.5) / count
            distance = float(np.abs(gaps).max() + 0.5 / count)
        return Standing(self.size, self.tolerance, float(coverage(self.ranks)), distance)


def _narrowed(problem: Estimated, tolerance: float) -> Estimated:
    """With the part of the prior cut away from which nothing would be accepted."""
    low, high = sorted([problem.limit(problem.truth), problem.estimate])
    grid = np.linspace(*problem.prior_ends, 4001)
    reach = tolerance + REACH * (problem.error(problem.truth) + problem.error(grid))
    near = np.flatnonzero(np.abs(problem.limit(grid) - (low + high) / 2) <= reach + (high - low) / 2)
    near = np.r_[near, np.searchsorted(grid, problem.truth)]
    return problem.replace(prior_low=grid[max(near.min() - 1, 0)], prior_high=grid[min(near.max() + 1, len(grid) - 1)])


class AsymptoticsRun(Run):
    """A step adds a batch of simulations to one table, and they take turns. The first is at the problem's own size."""

    def __init__(self, problem: Estimated, method: Asymptotics, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        self.rungs = [Rung(problem, method.tolerance, method.simulations, seed, threads)]
        self.standings: dict[int, Standing] = {}
        self.planned = ROUNDS * (1 + len(SIZES)) + len(SIZES)

    def _advance(self, most: int) -> None:
        method = self.method
        if self.steps and (turn := len(self.rungs)) <= len(SIZES):
            tolerance = method.tolerance * (self.problem.sample_size / SIZES[turn - 1]) ** method.decay
            other = self.problem.replace(sample_size=SIZES[turn - 1])
            self.rungs.append(
                Rung(other, tolerance, LADDER_SHARE * method.simulations, seed_of(self.seed, turn), self.threads)
            )
            self.steps += 1
        else:
            steps = range(self.steps, min(self.steps + most, self.planned) if self.steps else 1)
            turns = Counter(max(step - len(SIZES), 0) % len(self.rungs) for step in steps)
            mapped(lambda turn: self.rungs[turn].advance(turns[turn]), sorted(turns), self.threads)
            self.standings |= {turn: self.rungs[turn].standing for turn in turns}
            self.steps = steps.stop
        self.finished = self.steps >= self.planned

    @property
    def work(self) -> Work:
        return Work("simulations", sum(rung.run.simulations.calls for rung in self.rungs))

    def result(self, most_draws: int | None = None) -> Result:
        own, problem = self.rungs[0], self.problem
        draws, (centre, sd) = own.draws[: most_draws and 4 * most_draws], own.limit
        result = self.result_of(draws[None, :, None], np.zeros((1, len(draws))), effective=float(len(draws)))
        result.targeted = f"the posterior given that the estimate comes within {own.tolerance:.4g} of the data's"
        result.evidence_of, result.advice = "summaries", "Raise simulations or tolerance."
        standing, ladder = (
            self.standings.get(0) or own.standing,
            [self.standings[k] for k in sorted(self.standings) if k],
        )
        errors = own.tolerance / float(problem.error(centre))
        result.extras = standing._asdict() | {"limit": {"mean": centre, "sd": sd}, "tolerance_in_errors": errors}
        result.extras["ladder"] = [each._asdict() for each in ladder]
        result.traces["coverage"] = {"ABC": own.ranks}
        if (widening := math.sqrt(1 + errors**2 / 3)) > TOO_WIDE:
            result.doubts.append(
                f"The tolerance is {errors:.2g} standard errors of the estimate, which makes the posterior up to "
                f"{widening:.1f} times too wide. Lower it."
            )
        return result
