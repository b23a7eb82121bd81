"""Whether a likelihood is as sharp as it should be, judged on simulations that it was not fitted to.

Given one such simulation, the likelihood says which of several points made it. Only those nearest the data are asked
about, which is fair because that choice does not depend on where they came from.
"""

import math

import numpy as np
from scipy import optimize, special

from explorer.core.result import Estimate
from explorer.numerics.jit import Floats, Integers

POWERS = 0.02, 20.0
#: A posterior this many times too wide or too narrow, beyond chance, is distrusted.
GRAVE, SIGMAS = 1.25, 2.0


def nearest(gaps: Floats, share: float) -> Integers:
    """The rows to ask about, by their standardised gaps from the data. A failure's are NaN, and sort last."""
    distances = np.sum(gaps**2, axis=1)
    return np.argsort(distances, kind="stable")[: int(share * np.isfinite(distances).sum())]


def losses(log_likelihoods: Floats, makers: Integers, power: float = 1.0) -> Floats:
    """For each row of (simulations, points), minus the log of the chance that it gives to the point that made it."""
    scaled = power * log_likelihoods
    return special.logsumexp(scaled, axis=1) - scaled[np.arange(len(makers)), makers]


def width(log_likelihoods: Floats, makers: Integers) -> Estimate | None:
    """About how many times too wide the posterior is, from the power of the likelihood that predicts best."""

    def loss(log_power: float) -> float:
        return losses(log_likelihoods, makers, math.exp(log_power)).sum()

    power = math.exp(optimize.minimize_scalar(loss, bounds=np.log(POWERS), options={"xatol": 0.01}).x)
    chances = special.softmax(power * log_likelihoods, axis=1)
    information = np.sum(chances * (log_likelihoods - np.sum(chances * log_likelihoods, axis=1, keepdims=True)) ** 2)
    if not information * power**2 > 1:  # the summaries say next to nothing
        return None
    return Estimate(math.sqrt(power), 0.5 / math.sqrt(power * information))


def too_wide(found: Estimate) -> bool:
    return found.value - SIGMAS * found.se > GRAVE


def too_narrow(found: Estimate) -> bool:
    return found.value + SIGMAS * found.se < 1 / GRAVE


def predicts_better(challenger: Floats, holder: Floats) -> bool:
    """Whether the challenger's losses on the same simulations are less, beyond chance."""
    gains = holder - challenger
    return bool(gains.mean() > SIGMAS * gains.std() / math.sqrt(len(gains)))
