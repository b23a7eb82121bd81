"""What the samplers with a population of weighted points share."""

from typing import Any, NamedTuple

import numpy as np

from explorer.core.result import Estimate, Result, Work
from explorer.core.run import Run
from explorer.likelihoods.target import Target
from explorer.numerics.batch_means import RunningEstimate
from explorer.numerics.gaussian import normals
from explorer.numerics.jit import Floats
from explorer.numerics.random import streams
from explorer.numerics.weights import effective_size, resample
from explorer.priors.prior import Prior
from explorer.samplers.proposals import fitted

MOST_DRAWS = 20_000
MOST_STAGES, STAGE_POINTS = 160, 400
FEWEST_VALID = 400
#: A solver's failure matters if the posterior is denser there than at this share of its draws.
NEAR_FAILURE = 0.01
MOST_PRIOR_DRAWS, SEARCH_COST, STEP_COST = 4_000_000, 1e10, 1e7


class Stage(NamedTuple):
    """A population as it once stood, for a scrubber. `level` is β, or the log of the prior mass that was left."""

    level: float
    states: Floats


class PriorSearch:
    """Draws from the prior until enough have a likelihood above zero, or the budget is spent."""

    def __init__(self, target: Target, wanted: int) -> None:
        self.target, self.wanted = target, wanted
        self.trials = self.valid = 0
        self._found = [np.empty((0, 1 + target.dimension))]

    def step(self, batch: int) -> None:
        if self.valid < self.trials / 2:
            batch = max(
                batch, min(self.trials // 8, 100_000 // self.target.dimension, int(STEP_COST / self.target.cost))
            )
        states = self._states(batch)
        self._found.append(states[states[:, 0] > -np.inf])
        self.trials, self.valid = self.trials + batch, self.valid + len(self._found[-1])

    def _states(self, batch: int) -> Floats:
        z = normals(self.target.stream, batch, self.target.dimension)
        return np.column_stack([self.target.log_likelihood(z), z])

    @property
    def done(self) -> bool:
        budget = max(self.wanted, min(MOST_PRIOR_DRAWS, SEARCH_COST / self.target.cost))
        enough = self.valid >= (self.wanted if self.trials < 20 * self.wanted else min(self.wanted, FEWEST_VALID))
        return enough or self.trials >= budget

    @property
    def states(self) -> Floats:
        return np.concatenate(self._found)

    def doubts(self) -> list[str]:
        if self.valid or not self.done:
            return []
        return [
            f"No valid point was found: the likelihood was zero at all {self.trials:,} draws from the prior, "
            "so there is no evidence. Check the likelihood, or move the prior to where it is not zero. "
            "If it overflows there, standardise any predictors, or use nuts, which starts near the prior's centre."
        ]


class PopulationRun(Run):
    """A run whose draws are weighted rather than chained."""

    def __init__(self, problem: Any, method: Any, target: Target) -> None:
        super().__init__(problem, method, target.seed, target.threads)
        self.target = target
        self.stages: list[Stage] = []
        self._stages_seen = 0
        self._course: list[tuple[int, float, float]] = []

    @property
    def work(self) -> Work:
        return Work("likelihood calls", self.target.calls)

    def extend(self) -> None:
        self.finished = False

    def _note_stage(self, level: float, states: Floats) -> None:
        """Keep an even spread of stages, always ending with the latest."""
        spacing = 1 << (self._stages_seen // MOST_STAGES).bit_length()
        if self._stages_seen % spacing != 1 % spacing and self.stages:
            self.stages.pop()
        if len(self.stages) > MOST_STAGES:
            self.stages = self.stages[::2]
        self.stages.append(Stage(level, states[:: -(-len(states) // STAGE_POINTS)].copy()))
        self._stages_seen += 1

    def _note_estimate(self, estimate: Estimate | None) -> None:
        if estimate:
            self._course = self._course[:: 1 + (len(self._course) > 400)]
            self._course.append((self.target.calls, estimate.value, estimate.se))

    def _weighted_result(
        self,
        states: Floats,
        log_weights: Floats,
        log_evidence: Estimate | None,
        most_draws: int | None,
        advice: str,
        most_effective: float = np.inf,
    ) -> Result:
        """Resample to equal weights, in an order that the seed alone decides."""
        effective = 0.0
        if len(states) and log_weights.max() > -np.inf:
            effective = effective_size(log_weights)
            count = min(most_draws or MOST_DRAWS, len(states) if np.ptp(log_weights) == 0 else int(4 * effective))
            rng = np.random.default_rng(streams(self.seed, "report", 1)[0, :4])
            states = states[rng.permutation(resample(log_weights, count, rng.random()))]
            effective = min(effective, count, most_effective)
        else:
            states = states[:0]
        result = self.result_of(
            self.target.points(states[None, :, 1:]),
            states[None, :, 0],
            effective=effective,
            log_evidence=log_evidence,
            advice=advice,
        )
        result.traces |= {"z": states[:, 1:], "stages": list(self.stages), "evidence axis": "likelihood calls"}
        if self._course:
            result.traces["evidence"] = {self.method.key: RunningEstimate(*np.array(self._course).T)}
        report_on_target(result, self.target, states[:, 1:])
        return result


def report_on_target(result: Result, target: Target, z: Floats) -> None:
    result.remarks += target.remarks()
    failures = target.unsolved() if isinstance(target, Target) else np.empty(0)
    if len(failures) and len(z := z.reshape(-1, target.dimension)[:2000]):
        density = fitted(z).log_density
        if (near := density(failures) > np.quantile(density(z), NEAR_FAILURE)).any():
            example = target.prior.describe(target.prior.from_normal(failures[near][0]))
            result.doubts.append(
                f"The solver fails close to the posterior, as at {example}, "
                "so part of it may be missing. Use a solver that copes there, such as solve_ivp with LSODA."
            )
    report_on_prior(result, target.prior, z)


def report_on_prior(result: Result, prior: Prior, z: Floats) -> None:
    if name := prior.strained(z):
        result.doubts.append(
            f"The draws of {name} lie so far out in its prior's tail that the prior is only approximate there. "
            "The prior and the data conflict: widen the prior."
        )
