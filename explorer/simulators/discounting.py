"""How far to believe a normal that is fitted to many summaries.

It finds information in how their covariance changes, and if they are not normal, much of that is false. Each
parameter's regression on them (Fearnhead and Prangle 2012) is a weighted sum, and so far nearer to normal. The density
is split into that of these sums and that of the rest given them, and the log of the second is discounted.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from explorer.core.abandoning import stop_if_abandoned
from explorer.core.result import Estimate
from explorer.numerics.gaussian import HALF_LOG_2PI, log_densities, normals
from explorer.numerics.jit import Floats
from explorer.numerics.weights import resample
from explorer.simulators import sharpness
from explorer.simulators.simulations import Simulations
from explorer.simulators.survey import Survey, succeeded

#: A trial's points, the simulations held out at each, and the share of those that is asked about.
POINTS, HELD_OUT, ASKED = 48, 32, 0.5
#: The points spread this many times as widely as the posterior, which may be too narrow.
WIDENING = 2.5
#: The points that set the discounted density's level, and their spread against the posterior's.
LEVELLING_POINTS, LEVELLING_SPREAD = 96, 1.5
#: A little of the rest always counts, since it rules out distant points where only the sums happen to match.
DISCOUNTS = 0.3, 0.5, 0.7, 0.8, 0.9


class Discount(NamedTuple):
    """`weights` are (informative summaries, all summaries), with the sums first. `offset` restores the log density's
    level near the posterior, so that an evidence is still that of the summaries."""

    share: float
    weights: Floats
    offset: Estimate


class Trial(NamedTuple):
    """The discount, if any, and about how many times too wide the posterior then is."""

    discount: Discount | None
    width: Estimate | None


class Normal(NamedTuple):
    """Of the summaries' gaps from the data's, at one point. `log_share` is that of the simulations that succeed."""

    mean: Floats
    covariance: Floats
    log_share: float

    def log_densities(self, gaps: Floats, weights: Floats, sums: int) -> Floats:
        """For each row of gaps, that of its sums, and that of the rest given them."""
        covariance = weights @ self.covariance @ weights.T
        root = np.linalg.cholesky(covariance + 1e-10 * (covariance.trace() + 1e-10) * np.eye(len(weights)))
        scores = np.linalg.solve(root, weights) @ (gaps - self.mean).T
        terms = -(scores**2) / 2 - np.log(root.diagonal())[:, None] - HALF_LOG_2PI
        return np.stack([terms[:sums].sum(axis=0) + self.log_share, terms[sums:].sum(axis=0)])


def sums_first(covariance: Floats, with_parameters: Floats) -> Floats:
    """Rows of weights that make summaries uncorrelated. The first span the parameters' regressions on them."""
    variances, axes = np.linalg.eigh(covariance)
    whitener = axes.T / np.sqrt(np.maximum(variances, 1e-12 * variances[-1] + 1e-24))[:, None]
    return np.linalg.svd(whitener @ with_parameters)[0].T @ whitener


def _spread_out(z: Floats) -> Floats:
    """No further than the prior's own spread."""
    factors = np.clip(1 / (z.std(axis=0) + 1e-300), 1, WIDENING)
    return z.mean(axis=0) + factors * (z[resample(np.zeros(len(z)), POINTS, 0.5)] - z.mean(axis=0))


def _simulated(simulations: Simulations, survey: Survey, z: Floats, size: int) -> list[tuple[Floats, Normal, Floats]]:
    """Each point where enough simulations succeed, with its normal and the gaps that were held out."""
    found, count = [], len(survey.places)
    for point in z:
        stop_if_abandoned()
        parts = np.split(simulations.at(point, HELD_OUT + size), [HELD_OUT])
        held, gaps = ((succeeded(each)[:, survey.places] - survey.observed) / survey.scales for each in parts)
        if len(gaps) > 2 * count + 2 and len(held) > 1:
            covariance = np.cov(gaps.T).reshape(count, count)
            found.append((point, Normal(gaps.mean(axis=0), covariance, math.log(len(gaps) / size)), held))
    return found


def _offset(
    simulations: Simulations, survey: Survey, z: Floats, size: int, weights: Floats, share: float
) -> Estimate | None:
    """The log evidence that a discount takes away, by importance sampling. Its error is the jackknife's."""
    centre, scores = z.mean(axis=0), normals(simulations.stream, LEVELLING_POINTS, z.shape[1])
    _, lengths, axes = np.linalg.svd((z - centre) / math.sqrt(len(z)), full_matrices=False)
    logs, data = [], np.zeros((1, len(survey.places)))
    for score in scores:
        point = centre + LEVELLING_SPREAD * (score[: len(axes)] * lengths) @ axes
        for _, normal, _ in _simulated(simulations, survey, point[None], size):
            of_sums, of_rest = normal.log_densities(data, weights, z.shape[1])[:, 0]
            logs.append(log_densities(point) - log_densities(score) + of_sums + np.array([1, 1 - share]) * of_rest)
    if len(logs) < POINTS // 4:
        return None
    # The last row leaves no point out.
    whole, discounted = logsumexp(np.transpose(logs)[:, None], axis=2, b=1 - np.eye(len(logs) + 1, len(logs)))
    offsets = whole - discounted
    return Estimate(offsets[-1], math.sqrt(len(logs) - 1) * offsets[:-1].std())


def trial(simulations: Simulations, survey: Survey, z: Floats, size: int, share: float | None) -> Trial:
    """Unless its `share` is given, take the discount that best tells where held-out simulations came from.

    `z` are draws from the posterior, and `survey` is of simulations at its centre.
    """
    if len(found := _simulated(simulations, survey, _spread_out(z), size)) < POINTS // 4:
        return Trial(None, None)
    (points, fits, held), count, sums = zip(*found, strict=True), len(survey.places), z.shape[1]
    between = np.cov(np.hstack([[each.mean for each in fits], points]).T)[:count]
    within = np.mean([each.covariance for each in fits], axis=0)
    weights = sums_first(within + between[:, :count], between[:, count:])

    asked = sharpness.nearest(gaps := np.vstack(held), ASKED)
    makers = np.repeat(np.arange(len(held)), [len(each) for each in held])[asked]
    of_sums, of_rest = np.stack([each.log_densities(gaps[asked], weights, sums) for each in fits], axis=2)

    def losses(share: float) -> Floats:
        return sharpness.losses(of_sums + (1 - share) * of_rest, makers)

    if share is None:
        best = min(DISCOUNTS, key=lambda each: losses(each).sum())
        share = best if sharpness.predicts_better(losses(best), losses(0)) else 0
    offset = _offset(simulations, survey, z, size, weights, share) if share and count > sums else None
    width = sharpness.width(of_sums + (1 - share if offset else 1) * of_rest, makers)
    if not offset:
        return Trial(None, width)
    every = np.zeros((count, simulations.width))
    every[:, survey.places] = weights = weights / survey.scales
    offset = Estimate(offset.value + np.linalg.slogdet(weights)[1], offset.se)
    return Trial(Discount(share, every, offset), width)


def described(share: float) -> str:
    return (
        f"What the summaries say beyond each parameter's regression on them is discounted by {share:.0%}, "
        "since that better tells where held-out simulations came from. "
        "The posterior may be a little wider than the summaries allow."
    )
