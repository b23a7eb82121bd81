"""Linear regression under the conjugate prior, whose evidence and posterior are known."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import param
from scipy import stats

from explorer.core.problem import Exact
from explorer.core.settings import Data, Positive
from explorer.errors import InputError
from explorer.families.regression.design import Regression
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.target import Likelihood, by_formula
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream
from explorer.numerics.vector import dot
from explorer.priors.laws import Given
from explorer.priors.prior import Prior

FINEST_UNIT = 1e-6


class Conjugate(NamedTuple):
    """σ² ~ InverseGamma(shape, scale), and coefficients ~ N(mean, σ² (rootᵀ root)⁻¹)."""

    shape: float
    scale: float
    mean: Floats
    root: Floats


class LinearRegression(Regression):
    """Linear regression with Gaussian noise, under the conjugate prior.

    Predictors are centred, so the intercept is the response at their means. The default prior follows the data's units.
    """

    key = "linear-regression"
    datasets = ("faithful", "pima")
    generative = "explorer.families.regression.generative:LinearData"

    data = Data("faithful", doc="A bundled data set, a file or a data frame.")
    prior_width = Positive(
        10.0,
        bounds=(1e-3, 1e8),
        softbounds=(0.3, 2000),
        doc="A coefficient's prior standard deviation, in sigmas for each standard deviation of its predictor.",
    )
    prior_mean = param.List(
        None,
        item_type=(int, float),
        doc="The prior means of the intercept and each slope. By default, the response's mean and zeros.",
    )
    prior_precision = param.List(
        None,
        item_type=(int, float),
        doc="The prior precisions of the intercept and each slope, in units of 1 / sigma². It overrides prior_width.",
    )
    variance_shape = Positive(0.5, bounds=(0.1, 1e6), doc="The shape of the inverse gamma prior on sigma².")
    variance_scale = Positive(
        None,
        bounds=(1e-200, 1e200),
        doc="The scale of the prior on sigma², in the response's units squared. By default, 1% of its variance.",
    )

    def _triangle(self) -> Floats:
        """R of the QR factors of [1, x, y - ȳ]: all that the likelihood needs."""

        def factor() -> Floats:
            design = self.design
            columns = np.vstack([np.ones(len(design.y)), design.centred, design.y - design.y.mean()])
            triangle = np.linalg.qr(columns.T, mode="r")
            return np.pad(triangle, ((0, len(columns) - len(triangle)), (0, 0)))

        return self.remember("triangle", factor)

    def _prior(self) -> Conjugate:
        """Of the coefficients once the response's mean is taken from the intercept."""
        design, size = self.design, 1 + len(self.design.predictors)
        for name in ("prior_mean", "prior_precision"):
            values = getattr(self, name)
            if values is not None and (len(values) != size or not np.isfinite(values).all()):
                raise InputError(f"{name} needs {size} numbers: for {', '.join(design.coefficients)}.")
        if self.prior_precision and min(self.prior_precision) <= 0:
            raise InputError("Every prior_precision must be above 0.")
        # Where the fit is nearly perfect, a prior on the scale of the response would inflate sigma.
        spread, spare = design.y.std(ddof=1), len(design.y) - size
        residual = abs(self._triangle()[-1, -1]) / math.sqrt(spare) if spare > 2 else spread
        unit = float(np.clip(10 * residual, FINEST_UNIT * spread, spread))
        roots = np.r_[1, design.spreads] * unit / (self.prior_width * spread)
        mean = np.array(self.prior_mean or np.zeros(size), float)
        mean[0] -= design.y.mean() if self.prior_mean else 0
        root = np.diag(np.sqrt(self.prior_precision) if self.prior_precision else roots)
        return Conjugate(self.variance_shape, self.variance_scale or 0.01 * unit**2, mean, root)

    def _posterior(self) -> Conjugate:
        shape, scale, mean, root = self._prior()
        stacked = np.vstack([self._triangle(), np.column_stack([root, root @ mean])])
        triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
        mean = np.linalg.solve(triangle[:-1, :-1], triangle[:-1, -1])
        return Conjugate(shape + self.observations / 2, scale + triangle[-1, -1] ** 2 / 2, mean, triangle[:-1, :-1])

    def _offsets(self) -> Floats:
        return np.r_[self.design.y.mean(), np.zeros(len(self.design.predictors))]

    def make_prior(self) -> Prior:
        shape, scale, mean, root = self._prior()
        coefficients = {
            name: replace(Given(stats.norm, loc=centre, scale="sigma"), factor=1 / precision_root)
            for name, centre, precision_root in zip(
                self.design.coefficients, mean + self._offsets(), root.diagonal(), strict=True
            )
        }
        return Prior({"sigma": _sigma(shape, scale)} | coefficients)

    def likelihood(self) -> Likelihood:
        data = np.r_[self.observations, self.design.y.mean(), self._triangle().ravel()]
        return Likelihood(
            compiled=built_in(_log_likelihood), gradient=by_formula(_gradient), data=data, cost=50.0 + len(data)
        )

    def exact(self) -> Exact:
        def log_constant(law: Conjugate) -> float:
            return math.lgamma(law.shape) - law.shape * math.log(law.scale) - np.log(np.abs(law.root.diagonal())).sum()

        value = log_constant(self._posterior()) - log_constant(self._prior()) - self.observations * HALF_LOG_2PI
        return Exact(float(value), "closed form")

    def exact_density(self, index: int, values: Floats) -> Floats:
        shape, scale, mean, root = self._posterior()
        if index == 0:
            return _sigma(shape, scale).pdf(values)
        spread = math.sqrt(scale / shape) * np.linalg.norm(np.linalg.inv(root)[index - 1])
        return stats.t.pdf(values, 2 * shape, (mean + self._offsets())[index - 1], spread)


def _sigma(shape: float, scale: float) -> stats.distributions.rv_frozen:
    """The law of the square root of an inverse gamma."""
    return stats.gengamma(shape, -2, scale=math.sqrt(scale))


def _log_likelihood(theta: Floats, data: Floats, _: Stream) -> float:
    size, squares = len(theta), 0.0
    for row in range(size):
        entries = data[2 + row * size :]
        residual = entries[size - 1] + entries[0] * data[1]
        for column in range(row, size - 1):
            residual -= entries[column] * theta[1 + column]
        squares += (residual / theta[0]) ** 2
    return -0.5 * squares - data[0] * (math.log(theta[0]) + HALF_LOG_2PI)


def _gradient(theta: Floats, data: Floats, out: Floats) -> float:
    size, sigma, out[:] = len(theta), theta[0], 0.0
    for row in range(size):
        entries = data[2 + row * size : 2 + (row + 1) * size]
        residual = (entries[-1] + entries[0] * data[1] - dot(entries[row:-1], theta[1 + row :])) / sigma
        out[0] += residual**2 / sigma
        for column in range(row, size - 1):
            out[1 + column] += entries[column] * residual / sigma
    out[0] -= data[0] / sigma
    return math.nan
