"""A normal sample's mean and standard deviation: two parameters, sufficient summaries and a skewed exact posterior."""

import math

import numpy as np
import param
from scipy import special, stats

from explorer.core.problem import Exact
from explorer.core.settings import Count, Positive
from explorer.families.quadrature import Grid
from explorer.families.simulated.base import BuiltIn
from explorer.likelihoods.differentiating import by_duals
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.problem import LikelihoodProblem
from explorer.likelihoods.target import Likelihood
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats, local
from explorer.numerics.random import Stream, fill_normal
from explorer.numerics.vector import copy, dot, total
from explorer.priors.prior import Prior
from explorer.simulators.problem import summaries_setting
from explorer.simulators.source import DONE

NAMES = "mean", "sd"
PRIOR = Prior({"mu": stats.uniform(-4, 8), "sigma": stats.uniform(0.1, 4.9)})


def _simulate(theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    y = local(int(data[0]))
    fill_normal(stream, y)
    mean = total(y) / len(y)
    out[0], out[1] = theta[0] + theta[1] * mean, theta[1] * math.sqrt((dot(y, y) - len(y) * mean**2) / (len(y) - 1))
    for i in range(len(y)):
        y[i] = theta[0] + theta[1] * y[i]
    copy(y[: len(out) - len(NAMES)], out[len(NAMES) :])
    return DONE


def _log_likelihood(theta: Floats, data: Floats, _: Stream) -> float:
    squares = data[0] * (theta[0] - data[1]) ** 2 + (data[0] - 1) * data[2] ** 2
    return -data[0] * (HALF_LOG_2PI + math.log(theta[1])) - squares / theta[1] ** 2 / 2


class MeanAndSpread(LikelihoodProblem, BuiltIn):
    """The mean and standard deviation of a normal sample, under uniform priors.

    The sample is made to have the mean and standard deviation that the settings give.
    """

    abilities = LikelihoodProblem.abilities | BuiltIn.abilities
    data_kind = "sample"
    simulate = _simulate
    generative = "explorer.families.simulated.generative:NormalData"

    sample_size = Count(12, bounds=(3, 10_000), softbounds=(4, 200), doc="The number of observations in the sample.")
    sample_mean = param.Number(1.0, bounds=(-100, 100), softbounds=(-3, 3), doc="The mean of the data.")
    sample_sd = Positive(
        1.5, bounds=(1e-6, 100), softbounds=(0.3, 4), label="Sample sd", doc="The standard deviation of the data."
    )
    summaries = summaries_setting(NAMES, NAMES)

    @property
    def cost(self) -> float:
        return 30.0 + 2 * self.sample_size

    def make_prior(self) -> Prior:
        return PRIOR

    def observed_data(self) -> Floats:
        scores = special.ndtri((np.arange(self.sample_size) + 0.5) / self.sample_size)
        return self.sample_mean + self.sample_sd * scores / scores.std(ddof=1)

    def observed_summaries(self) -> Floats:
        return np.array([self.sample_mean, self.sample_sd], float)

    def simulator_data(self) -> Floats:
        return np.array([self.sample_size])

    def likelihood(self) -> Likelihood:
        data = np.r_[self.sample_size, self.observed_summaries()]
        return Likelihood(compiled=built_in(_log_likelihood), gradient=by_duals(_log_likelihood), data=data, cost=20.0)

    @property
    def grid(self) -> Grid:
        return self.remember("grid", lambda: Grid(self.target(0, 1)))

    def exact(self) -> Exact | None:
        return Exact(self.grid.log_evidence, "quadrature") if self.grid.checked else None

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        return self.grid.density(index, values) if self.grid.checked else None
