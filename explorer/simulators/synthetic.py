"""The synthetic likelihood (Wood 2010): a normal density for the summaries, with simulated moments."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import param

from explorer.core.plotting import Listed
from explorer.core.result import Estimate, Result
from explorer.core.settings import Count, Positive
from explorer.errors import InputError
from explorer.likelihoods.estimator import GRAVE_NOISE, Estimator, noise_at, two_figures
from explorer.likelihoods.target import Target
from explorer.numerics.jit import Floats
from explorer.simulators import moments, sharpness
from explorer.simulators.discounting import Discount, Trial, described, trial
from explorer.simulators.estimates import SimulatedEstimates
from explorer.simulators.survey import ROUNDING, Survey, listed, succeeded

MOST_SUMMARIES, MOST_NUMBERS = 300, 5_000_000
#: The standard deviation of the log-likelihood at the posterior's centre: aimed at, and good enough.
BEST_NOISE, FAIR_NOISE = 1.2, 1.5
TUNINGS, MOST_GROWTH = 3, 20
CLOUD_SIZE = 500
#: A trial of the normal takes this many times an estimate's simulations, so that their noise does not decide it.
TRIAL_GROWTH = 8
FAR_OUT, SKEWED, SUSPECT, HEAVY = 4.0, 2.0, 1.5, 2.5


class Synthetic(Estimator):
    """The settings of both the plain and the robust forms."""

    needs = frozenset({"a simulator"})
    cites = "wood2010, price2018, ghurye1969 if unbiased, dau2022"
    plots: ClassVar[tuple[Listed, ...]] = ("summary-cloud", "approximation", "simulated-data")

    simulations = Count(
        None,
        bounds=(3, 10**6),
        softbounds=(5, 2000),
        doc="Simulations for each estimate. By default, enough to bring the log-likelihood's noise under 1.5.",
    )
    shrinkage = param.Number(
        0.0,
        bounds=(0, 1),
        softbounds=(0, 1),
        doc="Shrink the summaries' correlations towards zero. It steadies the estimate, and changes the posterior.",
    )

    def form(self) -> tuple[int, float]:
        """A form from `moments`, and the spread of its adjustments' prior."""
        raise NotImplementedError

    def tried(self, normal: bool, trial: Callable[[float | None], Trial]) -> Trial:
        """Put the normal on trial, if there is cause. `normal` says whether the summaries look so."""
        return Trial(None, None)

    def estimates(self, problem: Any, seed: int, threads: int) -> "SyntheticEstimates":
        return SyntheticEstimates(self, problem, seed, threads)


class SyntheticLikelihood(Synthetic):
    """A normal density for the summaries, with its mean and covariance estimated from simulations."""

    key = "synthetic"

    unbiased = param.Boolean(False, doc="Use Ghurye and Olkin's estimate, which is exact if the summaries are normal.")
    discount = param.Number(
        None,
        bounds=(0, 1),
        softbounds=(0, 1),
        doc="How far to disbelieve what the summaries say beyond each parameter's regression on them. 0 is the "
        "published method. By default it is 0, unless they are far from normal and more predicts held-out simulations "
        "better.",
    )

    def form(self) -> tuple[int, float]:
        if sum(map(bool, (self.unbiased, self.shrinkage, self.discount))) > 1:
            raise InputError("Of unbiased, shrinkage and discount, each spoils the rest. Choose one or the other.")
        return moments.UNBIASED if self.unbiased else moments.PLAIN, 0.0

    def tried(self, normal: bool, trial: Callable[[float | None], Trial]) -> Trial:
        if self.shrinkage or (normal and not self.discount):
            return Trial(None, None)
        return trial(0 if self.unbiased else self.discount)


class Robust(Synthetic):
    """The synthetic likelihood with an adjustment for each summary."""

    plots: ClassVar[tuple[Listed, ...]] = ("summary-cloud", "adjustments", "approximation", "simulated-data")

    adjustment = param.Selector(
        default="variance",
        objects=["variance", "mean"],
        doc="Inflate each summary's variance, which mixes better, or shift its mean.",
    )
    adjustment_scale = Positive(
        0.5,
        bounds=(0.01, 100),
        softbounds=(0.05, 10),
        doc="The prior's mean size of an adjustment, in standard deviations. Larger ones widen the posterior.",
    )

    def form(self) -> tuple[int, float]:
        return moments.MEAN if self.adjustment == "mean" else moments.VARIANCE, self.adjustment_scale


class Cloud(NamedTuple):
    """The summaries in use, simulated at the posterior's centre."""

    names: list[str]
    observed: Floats
    values: Floats

    @property
    def scores(self) -> Floats:
        """How many standard deviations from their mean the data lie."""
        return (self.observed - self.values.mean(axis=0)) / np.maximum(self.values.std(axis=0), 1e-300)

    @property
    def unmatched(self) -> np.ndarray:
        beyond = (self.observed < self.values.min(axis=0)) | (self.observed > self.values.max(axis=0))
        return beyond & (np.abs(self.scores) > FAR_OUT)

    @property
    def skewed(self) -> np.ndarray:
        centred = self.values - self.values.mean(axis=0)
        return np.abs(np.mean((centred / np.maximum(centred.std(axis=0), 1e-300)) ** 3, axis=0)) > SKEWED

    @property
    def heaviness(self) -> float:
        """Of their joint tails: the variance of their squared Mahalanobis distances, against a normal's 2d."""
        centred = self.values - self.values.mean(axis=0)
        axes, lengths, _ = np.linalg.svd(centred / np.maximum(centred.std(axis=0), 1e-300), full_matrices=False)
        axes = axes[:, lengths > 1e-9 * lengths[0]]
        return float(np.var(len(axes) * np.sum(axes**2, axis=1)) / max(2 * axes.shape[1], 1))

    @property
    def normal(self) -> bool:
        return not (self.skewed.any() or self.heaviness > SUSPECT)


class SyntheticEstimates(SimulatedEstimates):
    pilot_moves = 2

    def __init__(self, settings: Synthetic, problem: Any, seed: int, threads: int) -> None:
        self.form, self.spread = settings.form()
        if (count := len(problem.chosen())) > MOST_SUMMARIES:
            raise InputError(f"A synthetic likelihood takes at most {MOST_SUMMARIES} summaries, not {count:,}.")
        super().__init__(settings, problem, seed, threads)
        self.most = MOST_NUMBERS // (self.simulations.width + count)
        self.cloud: Cloud | None = None
        self.noise = math.nan
        #: The pilot's draws, until they have been used.
        self.draws: Floats | None = None
        self.trial = Trial(None, None)
        if settings.simulations:
            self._check_size(count)

    def _check_size(self, count: int) -> None:
        size, fewest = self.settings.simulations, moments.fewest_simulations(count, self.form, self.settings.shrinkage)
        if size < fewest:
            raise InputError(
                f"{size} simulations cannot give a covariance for {count} summaries. Use at least {fewest}, "
                "leave simulations unset, choose fewer summaries, or set shrinkage."
            )
        if size > self.most:
            raise InputError(f"With {count} summaries, simulations can be at most {self.most:,}.")

    def _learn(self) -> None:
        self.survey.check_fittable()
        survey, used = self.survey, self.survey.informative
        # A unit is a small but real gap from the data, for when every simulation at a point matches them.
        gaps = np.abs(survey.values - survey.observed)[:, used]
        gaps[gaps <= ROUNDING * np.abs(survey.observed[used])] = np.nan
        self.used = np.stack([survey.places[used], survey.observed[used], 1 / np.nanquantile(gaps, 0.1, axis=0)])
        self.first_size = self.size = self.settings.simulations or min(max(50, 4 * int(used.sum())), self.most)

    def _target(self, form: int, guessing: bool) -> Target:
        simulations, count, used = self.simulations, self.used.shape[1], self.used
        share, weights, offset = self.trial.discount or Discount(0.0, np.empty(0), Estimate(0.0, 0.0))
        if share:
            used = np.stack([used[0], weights[:, used[0].astype(int)] @ used[1], np.ones(count)])
        settings = self.size, count, simulations.width, form, self.settings.shrinkage, self.spread, guessing
        room, cost = moments.room(self.size, count, simulations.width), self.size * (simulations.cost + count**2 / 8)
        header = np.r_[settings, share, simulations.dimension, offset.value, used.ravel(), weights.ravel()]
        return self._target_of(moments.log_likelihood, header, room, cost)

    def pilot_target(self) -> Target:
        """The unbiased form is zero over most of a prior, so the plain one finds the way."""
        return self._target(moments.PLAIN if self.form == moments.UNBIASED else self.form, bool(self.spread))

    def review(self, z: Floats, centre: Floats) -> None:
        self.draws, self.trial = z, Trial(None, None)

    def tuned_target(self, pilot: Target, centre: Floats) -> Target:
        places, made = self.used[0].astype(int), succeeded(self.simulations.at(centre, CLOUD_SIZE))
        if len(made) > 3:
            self.cloud = Cloud(self.survey.named(self.survey.informative), self.used[1], made[:, places])
        self._tune_size(pilot, centre)
        draws, self.draws, cloud = self.draws, None, self.cloud
        if draws is not None and cloud and not cloud.unmatched.any():
            size = min(max(TRIAL_GROWTH * self.size, 20 * len(places)), self.most)
            survey = Survey(self.simulations.simulator, places, made)
            self.trial = self.settings.tried(cloud.normal, partial(trial, self.simulations, survey, draws, size))
        if self.trial.discount:  # which also steadies the estimates
            self.size = self.first_size
            self._tune_size(self.pilot_target(), centre)
        elif self.form == moments.PLAIN and self.size == self.first_size:
            return pilot
        return self._target(self.form, False)

    def _tune_size(self, pilot: Target, centre: Floats) -> None:
        self.noise = noise_at(pilot, centre)
        for _ in range(0 if self.settings.simulations else TUNINGS):
            if self.noise <= FAIR_NOISE or self.size == (most := min(MOST_GROWTH * self.first_size, self.most)):
                break
            self.size = min(self._enough(), 4 * self.size, most)
            self.noise = noise_at(self.pilot_target(), centre)

    def _enough(self) -> int:
        """The variance falls as the simulations that are left once the covariance has been paid for."""
        spent = 0 if self.settings.shrinkage else self.used.shape[1]
        return two_figures(spent + (self.size - spent) * min(self.noise / BEST_NOISE, 1e3) ** 2)

    def _annotate(self, result: Result) -> None:
        names = self.survey.named(self.survey.informative)
        result.targeted = f"the posterior if the summaries were normal, from {self.size:,} simulations at each point"
        result.evidence_of = ("synthetic", tuple(self.used[1].tolist()))
        result.extras.update(simulations=self.size, log_likelihood_sd=self.noise, summaries=names)
        result.extras.update(discount=self.trial.discount.share if self.trial.discount else 0.0, width=self.trial.width)
        if (evidence := result.log_evidence) and (discount := self.trial.discount):
            result.log_evidence = Estimate(evidence.value, math.hypot(evidence.se, discount.offset.se))
        result.remarks += self.survey.remarks(dropping=True)
        result.advice = "Raise simulations or sweeps." if result.effective is None else result.advice
        if self.noise > GRAVE_NOISE:
            result.doubts.insert(
                0,
                f"The log-likelihood's noise is ± {self.noise:.3g}, so lucky estimates trap the sampler. "
                f"Raise simulations to about {self._enough():,}, or use fewer summaries.",
            )
        if (cloud := self.cloud) is None:
            return
        result.traces["cloud"] = cloud
        self._judge_normality(result, cloud)
        if not self.spread and cloud.unmatched.any():
            worst = int(np.argmax(np.abs(cloud.scores) * cloud.unmatched))
            result.doubts.insert(
                0,
                f"The model cannot match {names[worst]!r}: the data lie {abs(cloud.scores[worst]):.3g} standard "
                "deviations from its simulations. Use robust-bsl, or change the model.",
            )

    def _judge_normality(self, result: Result, cloud: Cloud) -> None:
        if discount := self.trial.discount:
            result.remarks.append(described(discount.share))
        elif skewed := [name for name, flag in zip(cloud.names, cloud.skewed, strict=True) if flag]:
            result.remarks.append(f"Far from normal, which can bias the posterior: {listed(skewed)}. Transform them.")
        elif cloud.heaviness > HEAVY:
            result.remarks.append(
                "Together the summaries have far heavier tails than a normal, which can shift the posterior and "
                "make it too narrow. Check it by abc-smc."
            )
        if (width := self.trial.width) and (sharpness.too_narrow(width) or sharpness.too_wide(width)):
            result.doubts.append(
                f"The summaries are far from normal, and on held-out simulations the posterior has about "
                f"{width.value:.0%} of the right width. Transform them, or use lfire."
            )
