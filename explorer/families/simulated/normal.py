"""The mean of a normal sample: the one problem on which everything about ABC is known exactly."""

import math
from typing import NamedTuple

import numpy as np
import param
from scipy import special, stats

from explorer.core.problem import Exact
from explorer.core.settings import Count, Positive
from explorer.families.series import LONGEST
from explorer.families.simulated.base import BuiltIn
from explorer.families.simulated.normal_family import OneMean
from explorer.likelihoods.differentiating import by_duals
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.problem import LikelihoodProblem
from explorer.likelihoods.target import Likelihood
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats, kernel_inline
from explorer.numerics.random import Stream, fill_normal, log_gamma, normal
from explorer.priors.prior import Prior
from explorer.samplers.criteria.family import NESTED_SIZES
from explorer.simulators.problem import summaries_setting
from explorer.simulators.source import DONE

NAMES = "mean", "variance", "first value", "noise"


@kernel_inline
def _summarise(theta: float, size: int, stream: Stream, out: Floats) -> None:
    """From the first value and the mean and spread of the others, so that the cost does not grow with the sample."""
    first, rest = normal(stream), normal(stream) / math.sqrt(size - 1)
    squares = 2 * math.exp(log_gamma(stream, (size - 2) / 2)) + (first - rest) ** 2 * (size - 1) / size
    out[0], out[1], out[2] = theta + rest + (first - rest) / size, squares / (size - 1), theta + first
    out[3] = normal(stream)


def _simulate(theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    _summarise(theta[0], int(data[0]), stream, out)
    fill_normal(stream, out[len(NAMES) :])
    for i in range(len(NAMES), len(out)):
        out[i] += theta[0]
    return DONE


def _log_likelihood(theta: Floats, data: Floats, _: Stream) -> float:
    return -data[0] * (HALF_LOG_2PI + (theta[0] - data[1]) ** 2 / 2) - (data[0] - 1) * data[2] / 2


class ExactABC(NamedTuple):
    acceptance: float
    mean: float
    sd: float


class NormalMean(LikelihoodProblem, BuiltIn):
    """The mean of a normal sample of known variance 1, with exact posteriors at every tolerance.

    The sample is made to have the mean and standard deviation that the settings give.
    """

    key = "normal-mean"
    abilities = LikelihoodProblem.abilities | BuiltIn.abilities | {NESTED_SIZES}
    data_kind = "sample"
    simulate = _simulate
    generative = "explorer.families.simulated.generative:NormalData"
    cost = 40.0

    sample_size = Count(10, bounds=(3, LONGEST), softbounds=(3, 1000), doc="The number of observations in the sample.")
    sample_mean = param.Number(1.0, bounds=(-1e6, 1e6), softbounds=(-4, 4), doc="The mean of the data.")
    sample_sd = param.Number(
        1.0,
        bounds=(1e-3, 1e3),
        softbounds=(0.5, 2.5),
        label="Sample sd",
        doc="The standard deviation of the data. The model says that it is about 1.",
    )
    prior_width = Positive(1.0, bounds=(1e-3, 1e6), softbounds=(0.1, 100), doc="The prior standard deviation.")
    summaries = summaries_setting(NAMES, ["mean"])

    def make_prior(self) -> Prior:
        return Prior({"theta": stats.norm(0, self.prior_width)})

    def observed_data(self) -> Floats:
        scores = special.ndtri((np.arange(self.sample_size) + 0.5) / self.sample_size)
        return self.sample_mean + self.sample_sd * np.roll(scores / scores.std(ddof=1), self.sample_size // 3)

    def observed_summaries(self) -> Floats:
        return np.array([self.sample_mean, self.sample_sd**2, self.observed_data()[0], 0.0])

    def simulator_data(self) -> Floats:
        return np.array([self.sample_size])

    def likelihood(self) -> Likelihood:
        data = np.array([self.sample_size, self.sample_mean, self.sample_sd**2], float)
        return Likelihood(compiled=built_in(_log_likelihood), gradient=by_duals(_log_likelihood), data=data, cost=20.0)

    def family(self, method: object) -> OneMean:
        return OneMean(np.random.default_rng(0).permutation(self.observed_data()), float(self.prior_width))

    def _posterior(self) -> tuple[float, float]:
        variance = 1 / (self.sample_size + self.prior_width**-2)
        return variance * self.sample_size * self.sample_mean, math.sqrt(variance)

    def exact(self) -> Exact:
        (mean, sd), data = self._posterior(), self.likelihood().data
        ordinates = stats.norm.logpdf(mean, [0, mean], [self.prior_width, sd])
        return Exact(float(_log_likelihood(np.array([mean]), data, data) + ordinates[0] - ordinates[1]), "closed form")  # type: ignore[arg-type]

    def exact_density(self, index: int, values: Floats) -> Floats:
        return stats.norm.pdf(values, *self._posterior())

    def exact_abc(self, tolerance: float) -> ExactABC:
        """When the mean alone is matched to within the tolerance. Given that summary, theta is normal."""
        spread, (mean, sd) = math.hypot(self.prior_width, self.sample_size**-0.5), self._posterior()
        if tolerance < 1e-4 * spread:
            return ExactABC(2 * tolerance * float(stats.norm.pdf(self.sample_mean, 0, spread)), mean, sd)
        low, high = (abs(self.sample_mean) + np.array([-tolerance, tolerance])) / spread
        acceptance, pull = float(special.ndtr(-low) - special.ndtr(-high)), self.prior_width**2 / spread
        centre, variance = stats.truncnorm.stats(low, high, moments="mv")
        return ExactABC(acceptance, math.copysign(pull * centre, mean), math.sqrt(sd**2 + pull**2 * variance))

    def exact_abc_density(self, tolerance: float, values: Floats) -> Floats:
        if not tolerance > 1e-6 or not (acceptance := self.exact_abc(tolerance).acceptance):
            return self.exact_density(0, values)
        gaps, root = np.abs(self.sample_mean - values), math.sqrt(self.sample_size)
        within = special.ndtr(root * (tolerance - gaps)) - special.ndtr(root * (-tolerance - gaps))
        return stats.norm.pdf(values, 0, self.prior_width) * within / acceptance


class MisspecifiedNormal(NormalMean):
    """A normal model of variance 1, fitted by its mean and variance to data that are more spread out."""

    key = "misspecified-normal"
    default_method = "robust-bsl"

    sample_size = Count(100)
    sample_sd = param.Number(2.0)
    prior_width = Positive(3.0)
    summaries = summaries_setting(NAMES, ["mean", "variance"])
