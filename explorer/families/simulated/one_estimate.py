"""Four models of one parameter, each summarised by one estimate whose large-sample law is known.

Their data are simulated at a known value, and a longer sample begins with the shorter.
"""

import math
from typing import Any, ClassVar

import numpy as np
import param
from scipy import special, stats

from explorer.core.settings import Count
from explorer.errors import InputError
from explorer.families.simulated.fitted import Fitted
from explorer.likelihoods.lanes import built_in
from explorer.numerics.jit import Floats, kernel_part
from explorer.numerics.random import Stream, fill_normal, fill_uniform, normal, streams
from explorer.numerics.vector import log
from explorer.priors.prior import Prior
from explorer.simulators.auxiliary.families import FAMILIES
from explorer.simulators.auxiliary.indirect import MOST_VALUES
from explorer.simulators.problem import summaries_setting
from explorer.simulators.source import DONE, SIGNATURE, simulate_one

KNOWN_LIMIT = "an estimator with a known limit"
EXPONENTIAL, UNIFORM, CORRELATED, MOVING = range(4)
CORRELATION = 0.6


@kernel_part
def _fill(theta: float, kind: int, stream: Stream, out: Floats) -> None:
    if kind == EXPONENTIAL:
        fill_uniform(stream, out)
        for i in range(len(out)):
            out[i] = log(1 - out[i]) * (-1 / theta)
    elif kind == UNIFORM:
        fill_uniform(stream, out)
        for i in range(len(out)):
            out[i] *= theta
    else:
        last = normal(stream)
        fill_normal(stream, out)
        for i in range(len(out)):
            if kind == MOVING:
                out[i], last = out[i] + theta * last, out[i]
            else:
                last = CORRELATION * last + math.sqrt(1 - CORRELATION**2) * out[i]
                out[i] = theta + last


def _sample(theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    _fill(theta[0], int(data[0]), stream, out)
    return DONE


class Estimated(Fitted):
    """The prior is uniform. The first of the chosen summaries is the estimate."""

    abilities = Fitted.abilities | {KNOWN_LIMIT}
    sample = _sample
    kind: ClassVar[int]
    truth: ClassVar[float]
    #: The prior's usual ends, and those beyond which the model means nothing.
    ends: ClassVar[tuple[float, float]]
    domain: ClassVar[tuple[float, float]] = 0.0, math.inf
    data_kind = "sample"

    sample_size = Count(
        50, bounds=(4, MOST_VALUES), softbounds=(5, 2000), doc="The number of observations in the sample."
    )
    data_seed = param.Integer(
        1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives another simulated sample."
    )
    prior_low = param.Number(None, bounds=(-1e6, 1e6), doc="The lower end of the uniform prior, if not the usual one.")
    prior_high = param.Number(None, bounds=(-1e6, 1e6), doc="The upper end of the uniform prior, if not the usual one.")

    def limit(self, theta: Any) -> Any:
        """What the estimate tends to. It rises with theta."""
        return theta

    def error(self, theta: Any) -> Any:
        """The estimate's standard deviation in a large sample."""
        raise NotImplementedError

    def claimed_error(self) -> float | None:
        """What the curvature of a pseudo-likelihood says that it is, where that is wrong."""
        return None

    @property
    def prior_ends(self) -> tuple[float, float]:
        low = self.ends[0] if self.prior_low is None else self.prior_low
        return low, self.ends[1] if self.prior_high is None else self.prior_high

    def make_prior(self) -> Prior:
        (low, high), (least, most) = self.prior_ends, self.domain
        if not least <= low < high <= most:
            raise InputError(
                f"The prior's ends must be in order and within {least:g} to {most:g}, not {low:g} and {high:g}."
            )
        return Prior({"theta": stats.uniform(low, high - low)})

    def simulator_data(self) -> Floats:
        return np.array([self.kind], float)

    def observed_data(self) -> Floats:
        out, stream = np.empty(self.sample_size), streams(self.data_seed, "data", 1)[0]
        simulate_one(built_in(_sample, SIGNATURE).address, np.array([self.truth]), self.simulator_data(), stream, out)
        return out

    @property
    def estimate(self) -> float:
        return float(self.simulator().observed[self.chosen()[0]])

    def normal_limit(self) -> tuple[float, float]:
        """The mean and standard deviation that the Bernstein-von Mises theorem promises, by the delta method."""
        grid = np.linspace(*self.ends, 2001)
        limits = self.limit(grid)
        centre = float(np.interp(self.estimate, limits, grid))
        return centre, float(self.error(centre) / np.interp(centre, grid, np.gradient(limits, grid)))

    def _within_prior(self, values: Floats, density: Floats, cumulative: Any) -> Floats | None:
        low, high = self.prior_ends
        mass = cumulative(high) - cumulative(low)
        return np.where((low <= values) & (values <= high), density / mass, 0) if mass > 1e-12 else None


class ExponentialRate(Estimated):
    """The rate of an exponential sample, summarised by its maximum-likelihood estimate."""

    key = "exponential-rate"
    kind, truth, ends, auxiliary = EXPONENTIAL, 1.0, (0.05, 5.0), "exponential"
    summaries = summaries_setting(FAMILIES["exponential"], FAMILIES["exponential"])

    def error(self, theta: Any) -> Any:
        return theta / math.sqrt(self.sample_size)

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        size, whole = self.sample_size, self.sample_size / self.estimate
        density = whole * np.exp(
            special.xlogy(size, whole * np.abs(values)) - whole * np.abs(values) - math.lgamma(size + 1)
        )
        return self._within_prior(values, density, lambda end: special.gammainc(size + 1, whole * end))


class UniformBound(Estimated):
    """The upper end of a uniform sample, summarised by its maximum, which never becomes normal."""

    key = "uniform-bound"
    kind, truth, ends, auxiliary = UNIFORM, 1.0, (0.05, 5.0), "uniform"
    summaries = summaries_setting(FAMILIES["uniform"], FAMILIES["uniform"])

    def error(self, theta: Any) -> Any:
        return theta / self.sample_size

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        size, top = self.sample_size, self.estimate
        density = (values >= top) * (size - 1) / top * (top / np.maximum(values, top)) ** size
        return self._within_prior(values, density, lambda end: 1 - (top / max(end, top)) ** (size - 1))


class CorrelatedMean(Estimated):
    """The mean of a correlated series, summarised by a pseudo-likelihood that takes its values for independent."""

    key = "correlated-mean"
    kind, truth, ends, auxiliary = CORRELATED, 1.0, (-4.0, 6.0), "normal"
    domain, data_kind = (-math.inf, math.inf), "series"
    summaries = summaries_setting(FAMILIES["normal"], ["mean"])

    def error(self, theta: Any) -> Any:
        return math.sqrt((1 + CORRELATION) / (1 - CORRELATION) / self.sample_size) + 0 * theta

    def claimed_error(self) -> float:
        return float(self.simulator().observed[1] / math.sqrt(self.sample_size))

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        """By generalised least squares, in which only the two ends weigh differently."""
        y = self.indirect().fitter.observed[0]
        weight = len(y) * (1 - CORRELATION) + 2 * CORRELATION
        mean = ((1 - CORRELATION) * y.sum() + CORRELATION * (y[0] + y[-1])) / weight
        sd = math.sqrt((1 + CORRELATION) / weight)
        density = np.exp(-(((values - mean) / sd) ** 2) / 2) / (sd * math.sqrt(2 * math.pi))
        return self._within_prior(values, density, lambda end: special.ndtr((end - mean) / sd))


class MA1(Estimated):
    """A moving average of order one, summarised by the slope of an autoregression, which tends to another value."""

    key = "ma1"
    label = "MA(1)"
    kind, truth, ends, auxiliary = MOVING, 0.5, (-0.9, 0.9), "autoregression"
    domain, data_kind = (-1.0, 1.0), "series"
    summaries = summaries_setting(FAMILIES["autoregression"], ["slope"])

    def limit(self, theta: Any) -> Any:
        return theta / (1 + theta**2)

    def error(self, theta: Any) -> Any:
        """Bartlett's formula."""
        return np.sqrt((1 - 3 * self.limit(theta) ** 2 + 4 * self.limit(theta) ** 4) / self.sample_size)
