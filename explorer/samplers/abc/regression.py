"""Regressing accepted parameters on their summaries: to adjust them, and to measure what the tolerance costs."""

import numpy as np

from explorer.numerics.jit import Floats
from explorer.numerics.weights import effective_size, normalised
from explorer.simulators.accepted import Draws, Generation

#: Rows for each coefficient, below which a regression would mostly fit noise.
ROWS_EACH = 10
BLUR_ROWS = 2000


def gaps_of(draws: Draws, generation: Generation) -> Floats:
    survey = generation.metric.survey
    return draws.summaries[:, survey.places] - survey.observed


def can_regress(generation: Generation) -> bool:
    return generation.accepted.size >= ROWS_EACH * (1 + len(generation.metric.survey.names))


def one_sided(generation: Generation) -> list[str]:
    """The summaries for which a regression would have to reach beyond every accepted simulation."""
    gaps, survey = gaps_of(generation.accepted, generation), generation.metric.survey
    return survey.named((np.all(gaps > 0, axis=0) | np.all(gaps < 0, axis=0)) & ~survey.constant)


def _explained(values: Floats, gaps: Floats, weights: Floats) -> tuple[Floats, int]:
    """The part of the values that is linear in the gaps, and the number of slopes that it took."""
    centred = gaps - weights @ gaps
    spreads = np.sqrt(weights @ centred**2)
    spreads[spreads <= 1e-9 * np.abs(weights @ gaps)] = np.inf
    standard = centred / spreads
    products = standard.T * weights
    slopes, _, rank, _ = np.linalg.lstsq(products @ standard, products @ (values - weights @ values), rcond=1e-11)
    return gaps / spreads @ slopes, int(rank)


def adjusted(generation: Generation, movable: np.ndarray) -> Draws:
    """Beaumont, Zhang and Balding's (2002) local-linear adjustment, made on z so that no bound can be crossed."""
    draws = generation.accepted
    log_weights = draws.log_weights + np.log1p(-((draws.distances / generation.tolerance / (1 + 1e-6)) ** 2))
    shifts, _ = _explained(draws.z, gaps_of(draws, generation), normalised(log_weights))
    return draws._replace(z=draws.z - shifts * movable, log_weights=log_weights)


def blur(generation: Generation) -> Floats:
    """For each parameter, the share of its spread that the accepted summaries still explain.

    It uses ranks, so that a narrow peak counts beside a wide one. Distances from the median rank catch changes of
    scale. What the tolerance adds to a posterior's variance is about this share of it.
    """
    draws = generation.accepted.rows(slice(BLUR_ROWS))
    weights, ranks = normalised(draws.log_weights), draws.z.argsort(axis=0).argsort(axis=0) / draws.size
    values = np.hstack([ranks, np.abs(ranks - 0.5)])
    fitted, slopes = _explained(values, np.column_stack([gaps_of(draws, generation), draws.distances]), weights)
    left, whole = (weights @ (each - weights @ each) ** 2 for each in (values - fitted, values))
    by_chance = min(slopes / effective_size(draws.log_weights), 0.5)
    return np.maximum(1 - left / (whole + 1e-300) / (1 - by_chance), 0).reshape(2, -1).max(axis=0)
