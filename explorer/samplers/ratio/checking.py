"""Whether the classifiers' ratios are as sharp as they should be, judged on simulations that none of them saw."""

import numpy as np

from explorer.core.result import Estimate
from explorer.samplers.ratio.rounds import Round
from explorer.simulators import sharpness

MOST_POINTS, FEWEST_POINTS, ASKED = 1000, 50, 0.25


def width(fits: Round) -> Estimate | None:
    """About how many times too wide the posterior is, by the one simulation that was held back at each point."""
    places = np.sort(fits.order[fits.log_weights > -np.inf])
    if len(places) < FEWEST_POINTS:
        return None
    places = np.random.default_rng(0).permutation(places)[:MOST_POINTS]
    held, features = fits.found["held_out"][places], fits.features
    asked = sharpness.nearest((features.standard(held) - features.standard(features.observed[None])).T, ASKED)
    if len(asked) < int(ASKED * FEWEST_POINTS):
        return None
    return sharpness.width(features.of(held[asked]).T @ fits.found["coefficients"][places].T, asked)


def doubts(found: Estimate | None) -> list[str]:
    if found and sharpness.too_wide(found):
        return [
            f"On held-out simulations the posterior is about {found.value:.2g} times too wide: the classifiers are "
            "too blunt. Raise simulations or degree, use fewer summaries, or leave penalty unset."
        ]
    if found and sharpness.too_narrow(found):
        return [
            "On held-out simulations the ratios are too sure of themselves, so the posterior may be wrong. Raise "
            "simulations or degree, or check it by abc-smc."
        ]
    return []
