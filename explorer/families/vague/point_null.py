"""The Jeffreys-Lindley paradox."""

import math
from typing import Any

import numpy as np
import param
from scipy import special

from explorer.core.problem import Exact
from explorer.core.settings import Count, Positive
from explorer.families.vague.method import Solved
from explorer.families.vague.problem import VAGUEST
from explorer.families.vague.sequences import HALF_LOG_2PI, Law, normal, point

NORMAL_95 = float(special.ndtri(0.975))


def _with_atom(log_odds: float, other: Law) -> Law:
    """A point mass at 0, at these odds against another law."""
    null, rest = special.expit([log_odds, -log_odds]).tolist()
    sd = math.sqrt(rest * (other.sd**2 + null * other.mean**2))
    name = f"{null:.3g} at 0, and otherwise {other.name}"
    return Law(name, rest * other.mean, sd, lambda theta: null * (theta >= 0) + rest * other.cdf(theta))


class PointNull(Solved):
    """A test of θ = 0 against θ ~ N(0, τ²), from a mean of N unit-variance values that is z standard errors out."""

    key = "point-null"
    label = "Jeffreys-Lindley paradox"
    cites = "lindley1957, robert1993 if weighting=rescaled"
    plots = ("null-chance", "prior-mass", "posterior-mass", "towards-the-limit", "alternative-interval")

    prior_width = Positive(
        10.0, bounds=(1e-6, VAGUEST), softbounds=(0.1, VAGUEST), doc="τ, the sd of θ under the alternative."
    )
    sample_size = Count(
        1,
        bounds=(1, int(VAGUEST)),
        softbounds=(1, int(VAGUEST)),
        doc="The sample size N. The mean stays z standard errors out as it changes.",
    )
    z = param.Number(
        1.96,
        bounds=(-30, 30),
        softbounds=(0, 5),
        label="z",
        doc="How far the sample's mean is from 0, in standard errors.",
    )
    weighting = param.Selector(
        default="fixed", objects=["fixed", "rescaled"], doc="The null's prior chance is fixed, or falls as τ grows."
    )
    null_weight = param.Number(
        0.5, bounds=(1e-9, 1 - 1e-9), softbounds=(0.01, 0.99), doc="ρ, the null's prior chance when that is fixed."
    )
    height = Positive(
        1.0,
        bounds=(1e-9, 1e9),
        softbounds=(0.01, 100),
        label="Height c",
        doc="When rescaled: the alternative's density at 0, for each unit of the null's mass.",
    )

    def log_prior_odds(self, width: Any, weighting: str) -> Any:
        if weighting == "fixed":
            return special.logit(self.null_weight) + 0 * width
        return -np.log(self.height * width) - HALF_LOG_2PI

    def log_factor(self, width: Any, size: Any) -> Any:
        """The log Bayes factor for the null. Like the next two, it accepts arrays."""
        spread = size * width**2
        return (np.log1p(spread) - self.z**2 * spread / (1 + spread)) / 2

    def null_chance(self, width: Any, size: Any, weighting: str) -> Any:
        return special.expit(self.log_prior_odds(width, weighting) + self.log_factor(width, size))

    def alternative(self, width: Any) -> tuple[Any, Any]:
        """The posterior mean and sd of θ, if it is not 0."""
        kept, error = 1 / (1 + 1 / (self.sample_size * width**2)), self.sample_size**-0.5
        return kept * self.z * error, np.sqrt(kept) * error

    @property
    def p_value(self) -> float:
        return float(2 * special.ndtr(-abs(self.z)))

    @property
    def _log_null_density(self) -> float:
        return (math.log(self.sample_size) - self.z**2) / 2 - HALF_LOG_2PI

    @property
    def _log_limiting_odds(self) -> float:
        return math.inf if self.weighting == "fixed" else self._log_null_density - math.log(self.height)

    def laws(self) -> dict[str, Law]:
        width, odds = self.prior_width, self._log_limiting_odds
        before, factor = self.log_prior_odds(width, self.weighting), self.log_factor(width, self.sample_size)
        return {
            "prior": _with_atom(before, normal(0.0, width)),
            "posterior": _with_atom(before + factor, normal(*self.alternative(width))),
            "limit": point(0.0) if odds == math.inf else _with_atom(odds, normal(*self.alternative(math.inf))),
        }

    def exact(self) -> Exact:
        before = self.log_prior_odds(self.prior_width, self.weighting)
        after = before + self.log_factor(self.prior_width, self.sample_size)
        return Exact(
            float(self._log_null_density + special.log_expit(before) - special.log_expit(after)), "closed form"
        )

    def answers(self) -> dict[str, float]:
        width, size = self.prior_width, self.sample_size
        mean, sd = self.alternative(width)
        answers = {
            "chance of the null": self.null_chance(width, size, self.weighting),
            "its limit as the prior widens": special.expit(self._log_limiting_odds),
            "prior chance of the null": special.expit(self.log_prior_odds(width, self.weighting)),
            "log Bayes factor for the null": self.log_factor(width, size),
            "p-value": self.p_value,
            "2.5% under the alternative": mean - NORMAL_95 * sd,
            "97.5% under the alternative": mean + NORMAL_95 * sd,
        }
        return {name: float(value) for name, value in answers.items()}

    def conclusion(self) -> str:
        if self.weighting == "fixed":
            return (
                "All exact. At a fixed weight the priors tend to the point mass alone, so the null must win in the end."
            )
        return (
            "All exact. Rescaled, the priors tend to the point mass plus c times a flat density, and the null's chance "
            f"tends to {special.expit(self._log_limiting_odds):.3g}. But c is arbitrary."
        )

    def provenance(self) -> list[str]:
        return [f"With N = {self.sample_size:,}, the mean is {self.z:g} standard errors from 0."]
