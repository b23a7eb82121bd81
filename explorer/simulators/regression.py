"""Regressing accepted parameters on their summaries: to adjust them, and to measure what the tolerance costs."""

import numpy as np
from scipy.stats import rankdata

from explorer.numerics.jit import Floats
from explorer.numerics.weights import effective_size, normalised
from explorer.priors.prior import Prior
from explorer.simulators.accepted import Draws, Generation

#: Rows for each coefficient, below which a regression would mostly fit noise.
ROWS_EACH = 10
BLUR_ROWS = 2000
#: With more summaries than this, a tolerance that is not checked is almost surely too wide.
MANY_SUMMARIES = 10
#: Shares of a parameter's variance that are the tolerance's: worth adjusting for, grave, and too much to adjust.
NOTABLE_BLUR, GRAVE_BLUR, OVERWHELMING_BLUR = 0.05, 0.25, 0.8


def gaps_of(draws: Draws, generation: Generation) -> Floats:
    survey = generation.metric.survey
    return draws.summaries[:, survey.places] - survey.observed


def can_regress(generation: Generation) -> bool:
    enough = generation.accepted.size >= ROWS_EACH * (1 + len(generation.metric.survey.names))
    return enough and 0 < generation.tolerance < np.inf


def one_sided(generation: Generation) -> list[str]:
    """The summaries for which a regression would have to reach beyond every accepted simulation."""
    gaps, survey = gaps_of(generation.accepted, generation), generation.metric.survey
    return survey.named((np.all(gaps > 0, axis=0) | np.all(gaps < 0, axis=0)) & ~survey.constant)


def _scaled(gaps: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The gaps over their spreads, the same centred, and their correlations. One that does not vary becomes 0."""
    centred = gaps - weights @ gaps
    spreads = np.sqrt(weights @ centred**2)
    spreads[spreads <= 1e-9 * np.abs(weights @ gaps)] = np.inf
    standard = centred / spreads
    return gaps / spreads, standard, (standard.T * weights) @ standard


def _explained(values: Floats, gaps: Floats, weights: Floats) -> tuple[Floats, int]:
    """The part of the values that is linear in the gaps, and the number of slopes that it took."""
    scaled, standard, correlations = _scaled(gaps, weights)
    slopes, _, rank, _ = np.linalg.lstsq(correlations, (standard.T * weights) @ (values - weights @ values), 1e-11)
    return scaled @ slopes, int(rank)


def adjusted(generation: Generation, movable: np.ndarray) -> Draws:
    """Beaumont, Zhang and Balding's (2002) local-linear adjustment, made on z so that no bound can be crossed."""
    draws = generation.accepted
    log_weights = draws.log_weights + np.log1p(-((draws.distances / generation.tolerance / (1 + 1e-6)) ** 2))
    shifts, _ = _explained(draws.z, gaps_of(draws, generation), normalised(log_weights))
    return draws._replace(z=draws.z - shifts * movable, log_weights=log_weights)


def slope_cost(draws: Draws, generation: Generation) -> float:
    """The factor by which error in the slopes raises the variance of an adjusted mean.

    All the draws share that error, and it counts for more the further the data lie from the accepted summaries' centre.
    """
    weights = normalised(draws.log_weights)
    scaled, standard, correlations = _scaled(gaps_of(draws, generation), weights)
    pulls = weights * (1 - standard @ np.linalg.lstsq(correlations, weights @ scaled, 1e-11)[0])
    return max(float(pulls @ pulls / (weights @ weights)), 1.0)


def blur(generation: Generation, prior: Prior) -> Floats:
    """For each parameter, the share of its spread that the accepted summaries still explain.

    It uses ranks, so that a narrow peak counts beside a wide one. Distances from the median rank catch changes of
    scale. What the tolerance adds to a posterior's variance is about this share of it.
    """
    draws = generation.accepted.rows(slice(max(BLUR_ROWS, ROWS_EACH * len(generation.metric.survey.names))))
    # Where z lies within one step of a discrete law is pure noise, which would hide the blur.
    ranked = np.where(prior.discrete, prior.from_normal(draws.z), draws.z) if prior.discrete.any() else draws.z
    weights, ranks = normalised(draws.log_weights), (rankdata(ranked, axis=0) - 0.5) / draws.size
    values = np.hstack([ranks, np.abs(ranks - 0.5)])
    fitted, slopes = _explained(values, np.column_stack([gaps_of(draws, generation), draws.distances]), weights)
    left, whole = (weights @ (each - weights @ each) ** 2 for each in (values - fitted, values))
    by_chance = min(slopes / effective_size(draws.log_weights), 0.5)
    shares = np.maximum(1 - left / (whole + 1e-300) / (1 - by_chance), 0) * (whole > 1e-20)
    return shares.reshape(2, -1).max(axis=0)


def is_advisable(generation: Generation, prior: Prior) -> bool:
    """Whether to adjust unasked. A discrete parameter cannot move, and moving the rest would break their ties to it."""
    if prior.discrete.any() or not can_regress(generation) or one_sided(generation):
        return False
    return bool(blur(generation, prior).max() > NOTABLE_BLUR)


def unchecked(generation: Generation) -> list[str]:
    """A doubt, if there are too many summaries for the blur to be measured."""
    count = len(generation.metric.survey.names)
    if count <= MANY_SUMMARIES or not 0 < generation.tolerance < np.inf or can_regress(generation):
        return []
    return [
        f"With {count:,} summaries, few simulations come near in them all, and too few were accepted to measure "
        "what that costs. The posterior may be far too wide. Use fewer summaries, or bsl."
    ]


def too_wide(blur: Floats, prior: Prior, advice: str) -> list[str]:
    """A doubt, if the blur is grave."""
    if not blur.max(initial=0) > GRAVE_BLUR:
        return []
    return [
        f"The tolerance accounts for about {blur.max():.0%} of the variance of {prior.names[blur.argmax()]}, "
        f"so the posterior is too wide. {advice}"
    ]
