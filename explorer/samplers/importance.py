"""Importance sampling from a mixture fitted to a pilot run, and fitted again to a first batch of its own draws."""

import math
from typing import Any

import numpy as np

from explorer.core.result import Estimate, Result
from explorer.core.settings import Count, Positive
from explorer.likelihoods.target import Target
from explorer.numerics.gaussian import log_densities
from explorer.numerics.jit import Floats
from explorer.numerics.weights import effective_size, log_total, normalised, pareto_k, worth_for_means
from explorer.samplers.chains import MOST_COST
from explorer.samplers.general import LikelihoodMethod, pilot_setting
from explorer.samplers.pilot import Piloted, piloted
from explorer.samplers.population import PopulationRun
from explorer.samplers.proposals import Proposals, fitted
from explorer.samplers.smc import SMCRun

BATCH_COST, MOST_KEPT = 8e6, 4_000_000  # nanoseconds; numbers
FIRST_DRAWS = 4096
MOST_DRAWS = 5_000_000
HIGHEST_K, MOST_FITS = 0.7, 4


class Importance(LikelihoodMethod):
    """Importance sampling from a mixture fitted to a pilot run."""

    key = "importance"
    refines = True
    cites = "geweke1989, vehtari2024, dau2022"
    plots = ("evidence",)

    draws = Count(
        None,
        bounds=(10, 10**12),
        softbounds=(100, 1_000_000),
        doc="Draws from the proposal. By default their number doubles until the precision is reached.",
    )
    precision = Positive(0.005, bounds=(1e-6, 1), doc="The standard error of the log evidence at which to stop.")
    proposal_width = Positive(
        1.0, bounds=(0.01, 100), softbounds=(0.1, 10), doc="The proposal's spread against the fitted one. Try 0.1."
    )
    pilot = pilot_setting()

    def begin(self, problem: Any, seed: int, threads: int) -> Piloted:
        return piloted(problem, self, seed, threads)

    def after(self, pilot: SMCRun) -> "ImportanceRun":
        return ImportanceRun(self, pilot)


def weighted_draws(target: Target, proposals: Proposals, count: int) -> tuple[Floats, Floats]:
    """States drawn from the proposal, and their log weights."""
    z = proposals.draw(target.stream, count)
    states = np.column_stack([target.log_likelihood(z), z])
    return states, log_weights(states, proposals)


def log_weights(states: Floats, proposals: Proposals) -> Floats:
    return states[..., 0] + log_densities(states[..., 1:]) - proposals.log_density(states[..., 1:])


class ImportanceRun(PopulationRun):
    """A step is one batch. The evidence uses every draw; the posterior and Pareto k use as many as can be kept."""

    def __init__(self, method: Importance, pilot: SMCRun) -> None:
        super().__init__(pilot.problem, method, pilot.target)
        self.pilot, self.proposals = pilot, pilot.covering(fitted(pilot.states[:, 1:]))
        self.batch = 2 ** int(math.log2(np.clip(BATCH_COST / (self.target.cost + 300), 16, 4096)))
        self.fits = 0
        self._start(max(2 * FIRST_DRAWS, 300 * self.target.dimension))

    def _start(self, draws: int) -> None:
        self.kept: list[tuple[Floats, Floats]] = []
        self.count, self.log_sum, self.log_squares = 0, -math.inf, -math.inf
        self._plan(draws)

    def _plan(self, draws: int) -> None:
        self.wanted, self.planned = draws, self.steps + math.ceil((draws - self.count) / self.batch)

    def _advance(self, most: int) -> None:
        states, weights = weighted_draws(self.target, self.proposals, min(self.batch, self.wanted - self.count))
        if self.count * states.shape[1] < MOST_KEPT:
            self.kept.append((states, weights))
        self.count, self.steps = self.count + len(states), self.steps + 1
        self.log_sum = np.logaddexp(self.log_sum, log_total(weights))
        self.log_squares = np.logaddexp(self.log_squares, log_total(2 * weights))
        self._note_estimate(estimate := self.estimate())
        if self.count < self.wanted:
            return
        spent = 2 * self.count > min(MOST_DRAWS, MOST_COST / 4 / (self.target.cost + 300))
        automatic = not self.method.draws and self.method.proposal_width == 1
        # Heavy weights mark a part of the posterior that the proposal lacks, and which a new fit can take in.
        if self.adapting or (automatic and self.fits < MOST_FITS and not spent and heavy_tail(self._draws()[1])):
            self._refit()
            return
        self.finished = bool(self.method.draws or spent or (estimate and estimate.se <= self.method.precision))
        if not self.finished:
            self._plan(2 * self.count)

    def _refit(self) -> None:
        states, weights = self._draws()
        if weights.max() > -np.inf and effective_size(weights) > 60 * self.target.dimension + 400:
            self.proposals = self.pilot.covering(fitted(states[:, 1:], weights))
        self.proposals, self.fits = self.proposals.widened(self.method.proposal_width), self.fits + 1
        self._start(self.method.draws or (FIRST_DRAWS if self.fits == 1 else self.count))

    @property
    def adapting(self) -> bool:
        return not self.fits

    def extend(self) -> None:
        if self.finished:
            self.finished = False
            self._plan(2 * self.count)

    def _draws(self) -> tuple[Floats, Floats]:
        states, weights = zip(*(self.kept or [(np.empty((0, 1 + self.target.dimension)), np.empty(0))]), strict=True)
        return np.concatenate(states), np.concatenate(weights)

    def estimate(self) -> Estimate | None:
        if self.adapting or self.log_sum == -math.inf:
            return None
        variance = math.exp(self.log_squares - 2 * self.log_sum) - 1 / self.count
        return Estimate(float(self.log_sum - math.log(self.count)), math.sqrt(max(variance, 0)))

    def result(self, most_draws: int | None = None) -> Result:
        states, weights = self._draws()
        # An estimate is noisiest in the tails, where uneven weights cost a mean the most.
        worth = worth_for_means(states[:, 1:], weights) if self.target.noisy else np.inf
        result = self._weighted_result(
            states, weights, self.estimate(), most_draws, "Raise draws or pilot, or use smc.", worth
        )
        if not result.log_evidence:
            result.doubts.append("The proposal is still being fitted, so there is no evidence yet.")
            return result
        result.extras["pareto_k"] = shape = pareto_k(weights)
        if heavy_tail(weights):
            result.doubts.append(
                f"Pareto k is {shape:.2f}: a few weights dominate, so the evidence and its error may both be wrong. "
                "Use smc or nested."
            )
        return result


def heavy_tail(weights: Floats) -> bool:
    """A heavy tail can be fitted to the top of weights that are all alike, so it must hold some variance too."""
    if not pareto_k(weights) > HIGHEST_K:
        return False
    excess = np.maximum(normalised(weights) - 1 / len(weights), 0) ** 2
    return bool(np.partition(excess, -10)[-10:].sum() > 0.25 * excess.sum())
