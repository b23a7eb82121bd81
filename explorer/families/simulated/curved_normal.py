"""N(θ, θ²): a scientific model that is one curve inside the family N(μ, σ²)."""

import math
from typing import Any

import numpy as np
import param
from scipy import special, stats

from explorer.core.settings import Count, Positive
from explorer.families.simulated.fitted import Fitted
from explorer.numerics.jit import Floats, kernel_part
from explorer.numerics.random import Stream, fill_normal, log_gamma
from explorer.priors.prior import Prior
from explorer.simulators.auxiliary.families import FAMILIES
from explorer.simulators.auxiliary.indirect import MOST_VALUES
from explorer.simulators.problem import summaries_setting
from explorer.simulators.source import DONE

CURVE = "a curve of normal laws"
LOW, HIGH = 0.5, 5.0
#: Below this a gamma's shape is so large that rounding would show.
LEAST_SKEWNESS = 1e-3


@kernel_part
def _fill(theta: float, skewness: float, stream: Stream, out: Floats) -> None:
    if skewness < LEAST_SKEWNESS:
        fill_normal(stream, out)
    else:
        for i in range(len(out)):
            out[i] = math.exp(log_gamma(stream, 4 / skewness**2)) * skewness / 2 - 2 / skewness
    for i in range(len(out)):
        out[i] = theta * (1 + out[i])


def _sample(theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    _fill(theta[0], data[0], stream, out)
    return DONE


def normal_log_likelihood(size: int, mean: Any, sd: Any, mu: Floats, sigma: Floats) -> Floats:
    """Up to a constant, of N(mu, sigma²) for samples with these estimates. The arguments broadcast."""
    return -size * (np.log(sigma) + (sd**2 + (mean - mu) ** 2) / (2 * sigma**2))


class CurvedNormal(Fitted):
    """A sample whose mean and standard deviation are both theta, fitted through the family of all normal laws.

    The sample is made to have the mean and variance that the settings give.
    """

    key = "curved-normal"
    abilities = Fitted.abilities | {CURVE}
    default_method = "scientific-model"
    data_kind = "sample"
    auxiliary = "normal"
    sample = _sample
    generative = "explorer.families.simulated.generative:CurvedData"

    sample_size = Count(
        20, bounds=(2, MOST_VALUES), softbounds=(5, 200), doc="The number of observations in the sample."
    )
    sample_mean = param.Number(2.2, bounds=(-1e3, 1e3), softbounds=(0.5, 4), doc="The mean of the data.")
    sample_variance = Positive(
        3.0,
        bounds=(1e-12, 1e6),
        softbounds=(0.25, 12),
        doc="The mean square of the data about their mean. The model says that it is about the square of the mean.",
    )
    skewness = param.Number(
        0.0,
        bounds=(0, 10),
        softbounds=(0, 3),
        doc="The skewness of the simulator's noise, which above 0 is a shifted gamma. No normal law then holds.",
    )
    summaries = summaries_setting(FAMILIES["normal"], FAMILIES["normal"])

    @property
    def value_cost(self) -> float:  # type: ignore[override]
        return 3.0 if self.skewness < LEAST_SKEWNESS else 30.0

    def make_prior(self) -> Prior:
        return Prior({"theta": stats.uniform(LOW, HIGH - LOW)})

    def simulator_data(self) -> Floats:
        return np.array([self.skewness])

    def observed_data(self) -> Floats:
        levels, skewed = (np.arange(self.sample_size) + 0.5) / self.sample_size, self.skewness >= LEAST_SKEWNESS
        scores = special.gammaincinv(4 / self.skewness**2, levels) if skewed else special.ndtri(levels)
        return self.sample_mean + math.sqrt(self.sample_variance) * (scores - scores.mean()) / scores.std()

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        if self.skewness >= LEAST_SKEWNESS:
            return None
        grid = np.linspace(LOW, HIGH, 1501)
        logs = normal_log_likelihood(self.sample_size, self.sample_mean, math.sqrt(self.sample_variance), grid, grid)
        heights = np.exp(logs - logs.max())
        return np.interp(values, grid, heights / np.trapezoid(heights, grid), left=0, right=0)
