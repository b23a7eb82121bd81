"""The moving average of order two, y[t] = e[t] + theta1 e[t-1] + theta2 e[t-2], whose likelihood is also known."""

import math

import numpy as np
import param
from scipy import special, stats

from explorer.core.problem import Exact
from explorer.core.settings import Data, Positive
from explorer.families.simulated.base import FromColumn
from explorer.likelihoods.differentiating import by_duals
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.problem import LikelihoodProblem
from explorer.likelihoods.target import Likelihood
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, kernel_reduction, local
from explorer.numerics.random import Stream, fill_normal
from explorer.numerics.vector import copy, total
from explorer.numerics.weights import log_total
from explorer.priors.prior import Prior
from explorer.simulators.problem import summaries_setting
from explorer.simulators.source import DONE

NAMES = tuple(f"lag {lag}" for lag in range(5))
OWN_SERIES = "ma2-series"
#: An unknown noise has a log-uniform prior between these multiples of the series' standard deviation.
NOISE_RANGE = 0.25, 2.0
COARSE, FINE, FAINT = 40, 100, 14.0


@kernel_inline
def _second(theta1: float, place: float) -> float:
    """theta2, which is uniform between the triangle's sloping side and its top."""
    return 1 - (2 - abs(theta1)) * (1 - place)


@kernel_reduction
def _products(y: Floats) -> tuple[float, ...]:
    lag0 = lag1 = lag2 = lag3 = lag4 = 0.0
    for t in range(len(y) - 4):
        lag0, lag1, lag2 = lag0 + y[t] * y[t], lag1 + y[t] * y[t + 1], lag2 + y[t] * y[t + 2]
        lag3, lag4 = lag3 + y[t] * y[t + 3], lag4 + y[t] * y[t + 4]
    return lag0, lag1, lag2, lag3, lag4


@kernel
def _autocovariances(padded: Floats, length: int, out: Floats) -> None:
    """Of a series that is followed by at least four zeros, so that one pass gives every lag."""
    for lag, total_product in enumerate(_products(padded)):
        out[lag] = total_product / (length - lag)


def _simulate(theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    length, noise = int(data[0]), data[1] or theta[2]
    e, padded = local(length + 2), local((length + 15) // 16 * 16 + 4)  # whole vectors
    y, zeros, theta1, theta2 = padded[:length], padded[length:], theta[0], _second(theta[0], theta[1])
    for t in range(len(zeros)):
        zeros[t] = 0.0
    fill_normal(stream, e)
    now, before = e[2:], e[1:]
    for t in range(length):
        y[t] = noise * (now[t] + theta1 * before[t] + theta2 * e[t])
    if data[2]:  # as the data were
        mean = total(y) / length
        for t in range(length):
            y[t] -= mean
    _autocovariances(padded, length, out)
    copy(y[: len(out) - len(NAMES)], out[len(NAMES) :])
    return DONE


@kernel_part
def _innovations(theta1: float, theta2: float, y: Floats, centred: bool) -> tuple[float, float]:
    """For unit noise: the log determinant of the covariance, and y's squared length under it, by banded Cholesky.

    If y was `centred`, they are those of its deviations from its mean, which have one dimension fewer.
    """
    variance, first = 1 + theta1**2 + theta2**2, theta1 * (1 + theta2)
    error1 = error2 = inverse1 = inverse2 = slope = log_determinant = squares = 0.0
    product = 1.0
    one1 = one2 = ones = cross = 0.0  # the same recursion, on a series of ones
    for t in range(len(y)):
        far, covariance = theta2 * inverse2, first - theta2 * slope
        slope = covariance * inverse1
        spread = variance - slope * covariance - far * theta2
        error1, error2 = y[t] - slope * error1 - far * error2, error1
        inverse1, inverse2 = 1 / spread, inverse1
        squares, product = squares + error1**2 * inverse1, product * spread
        if centred:
            one1, one2 = 1 - slope * one1 - far * one2, one1
            ones, cross = ones + one1**2 * inverse1, cross + one1 * error1 * inverse1
        if product > 1e200:
            log_determinant, product = log_determinant + math.log(product), 1.0
    if centred:
        product, squares = product * ones / len(y), squares - cross**2 / ones
    return log_determinant + math.log(product), squares


@kernel
def _on_grid(theta1: Floats, theta2: Floats, y: Floats, centred: bool, out: Floats) -> None:
    for i in range(len(theta1)):
        out[0, i], out[1, i] = _innovations(theta1[i], theta2[i], y, centred)


def _log_likelihood(theta: Floats, data: Floats, _: Stream) -> float:
    noise, y = data[0] or theta[2], data[2:]
    log_determinant, squares = _innovations(theta[0], _second(theta[0], theta[1]), y, data[1] > 0)
    return (data[1] - len(y)) * (HALF_LOG_2PI + math.log(noise)) - (log_determinant + squares / noise**2) / 2


class MA2(LikelihoodProblem, FromColumn):
    """A moving average of order two, with a uniform prior on the triangle where it is invertible."""

    key = "ma2"
    abilities = LikelihoodProblem.abilities | FromColumn.abilities
    label = "MA(2)"
    datasets = (OWN_SERIES,)
    simulate = _simulate
    generative = "explorer.families.simulated.generative:MA2Data"

    data = Data(OWN_SERIES, doc="A series: a bundled name, a file or numbers.")
    level = param.Number(
        None,
        bounds=(-1e300, 1e300),
        doc="The series' mean, if known. By default only the deviations from the sample mean are fitted, "
        "but the bundled series' is 0.",
    )
    noise = Positive(
        None,
        bounds=(1e-100, 1e100),
        doc="The noise's standard deviation, if known. By default it is a parameter, or 1 for the bundled series.",
    )
    summaries = summaries_setting(NAMES, NAMES[1:3])

    @property
    def _own(self) -> bool:
        return bool(self.data.credit) and self.data.name == OWN_SERIES

    @property
    def _centred(self) -> bool:
        return self.level is None and not self._own

    @property
    def _known_noise(self) -> float:
        """Or 0 if it is a parameter."""
        return float(self.noise or self._own)

    @property
    def cost(self) -> float:
        return 50.0 + 2.5 * len(self.series.values)

    def observed_data(self) -> Floats:
        values = self.series.values
        return values - (values.mean() if self._centred else self.level or 0.0)

    def chosen(self) -> np.ndarray:
        """Two summaries cannot fix three parameters, so by default an unknown noise brings in the variance."""
        usual = self.summaries == self.declared()["summaries"].default
        return np.arange(3) if usual and not self._known_noise else super().chosen()

    def _noise_range(self) -> Floats:
        return np.array(NOISE_RANGE) * math.sqrt(np.mean(self.observed_data() ** 2))

    def make_prior(self) -> Prior:
        laws = {"theta1": stats.triang(0.5, -2, 4), "theta2": stats.uniform()}
        if self._known_noise:
            return Prior(laws)
        low, _ = self._noise_range()
        return Prior(laws | {"noise": stats.loguniform(1, NOISE_RANGE[1] / NOISE_RANGE[0], scale=low)})

    def points(self, thetas: Floats) -> Floats:
        points = thetas.copy()
        points[..., 1] = _second.py_func(thetas[..., 0], thetas[..., 1])  # type: ignore[attr-defined]
        return points

    def observed_summaries(self) -> Floats:
        _autocovariances(np.r_[self.observed_data(), 0, 0, 0, 0], len(self.series.values), out := np.empty(len(NAMES)))
        return out

    def simulator_data(self) -> Floats:
        return np.array([len(self.series.values), self._known_noise, self._centred])

    def likelihood(self) -> Likelihood:
        data = np.r_[self._known_noise, self._centred, self.observed_data()]
        return Likelihood(
            compiled=built_in(_log_likelihood), gradient=by_duals(_log_likelihood), data=data, cost=50.0 + 6 * len(data)
        )

    def _log_masses(self, box: Floats, count: int) -> tuple[Floats, Floats]:
        """Cell centres (2, count) in a box of theta1 and theta2, and each cell's prior mass × likelihood."""
        y, widths = self.observed_data(), np.diff(box)[:, 0] / count
        centres = box[:, :1] + widths[:, None] * (np.arange(count) + 0.5)
        theta1, theta2 = (each.ravel() for each in np.meshgrid(*centres, indexing="ij"))
        inside = np.clip(0.5 + (theta2 + 1 - np.abs(theta1)) / widths.sum(), 0, 1)  # a cell may straddle a side
        _on_grid(theta1, np.maximum(theta2, np.abs(theta1) - 1), y, self._centred, found := np.empty((2, count**2)))
        (log_determinant, squares), length = found, len(y) - self._centred
        with np.errstate(divide="ignore"):
            log_masses = np.log(inside * widths.prod() / 4) - length * HALF_LOG_2PI - log_determinant / 2
            return centres, (log_masses + self._over_noise(squares, length)).reshape(count, count)

    def _over_noise(self, squares: Floats, length: int) -> Floats:
        if noise := self._known_noise:
            return -length * math.log(noise) - squares / noise**2 / 2
        ends = self._noise_range()
        within = -np.diff(special.gammainc(length / 2, squares[:, None] / ends**2 / 2))[:, 0]
        whole = math.lgamma(length / 2) - length / 2 * np.log(squares / 2) - math.log(2 * math.log(ends[1] / ends[0]))
        return whole + np.log(within)

    def _grid(self) -> tuple[Floats, Floats]:
        """It closes in on the posterior, however narrow a long series makes it."""
        whole = box = np.array([[-2.0, 2.0], [-1.0, 1.0]])
        for _ in range(3):
            centres, log_masses = self._log_masses(box, COARSE)
            heavy = log_masses >= log_masses.max() - FAINT  # a vast maximum swallows FAINT
            ends = np.array([centres[axis][heavy.any(axis=1 - axis)][[0, -1]] for axis in (0, 1)])
            box = np.clip(ends + np.diff(box) / COARSE * [-1.5, 1.5], whole[:, :1], whole[:, 1:])
        return self._log_masses(box, FINE)

    def exact(self) -> Exact:
        return Exact(log_total(self.remember("grid", self._grid)[1].ravel()), "quadrature")

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        if index > 1:
            return None
        centres, log_masses = self.remember("grid", self._grid)
        masses = np.exp(log_masses - log_masses.max()).sum(axis=1 - index)
        return np.interp(values, centres[index], masses / masses.sum() / np.diff(centres[index, :2]), left=0, right=0)
