"""Small problems whose evidence is known, each hard for samplers in its own way."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import param
from scipy import stats

from explorer.core.problem import Exact
from explorer.core.settings import Count, Positive
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.problem import LikelihoodProblem
from explorer.likelihoods.target import Likelihood, by_formula
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats, kernel_inline
from explorer.numerics.random import Stream
from explorer.numerics.vector import dot, log_add, total
from explorer.numerics.weights import log_mean, log_total
from explorer.priors.laws import Vector
from explorer.priors.prior import Prior

SHELL_RADIUS, SHELL_CENTRE, SHELL_BOX = 2.0, 3.5, 12.0
ONLY_A_SHAPE = "its likelihood is a shape to test samplers on, and no model of any data"


def _dimension(default: int, least: int = 1) -> param.Integer:
    return param.Integer(default, bounds=(least, 200), softbounds=(least, 30), doc="The number of parameters.")


def _prior_width(default: float) -> Positive:
    doc = "The prior standard deviation of each parameter."
    return Positive(default, bounds=(1e-3, 1e8), softbounds=(default / 10, default * 200), doc=doc)


def formula_likelihood(function: Callable, gradient: Callable, *data: float | Floats) -> Likelihood:
    numbers = np.hstack(data or [0.0]).astype(float)
    return Likelihood(compiled=built_in(function), gradient=by_formula(gradient), data=numbers, cost=50.0)


@kernel_inline
def _log_normal(squares: float, variance: float, dimension: int) -> float:
    return -0.5 * squares / variance - dimension * (0.5 * math.log(variance) + HALF_LOG_2PI)


class Gaussian(LikelihoodProblem):
    """The mean of a correlated Gaussian, in any dimension.

    The sample's mean is a fixed standard normal vector, and each observation has unit variances.
    """

    key = "gaussian"
    generative = "explorer.families.toy_data:GaussianData"

    dimension = _dimension(10)
    prior_width = _prior_width(5.0)
    correlation = param.Number(
        0.5, bounds=(0, 0.9999), softbounds=(0, 0.9), doc="The correlation between any two coordinates."
    )
    sample_size = Count(
        1, bounds=(1, 10**12), softbounds=(1, 10_000), doc="The number of observations. More narrow the posterior."
    )
    data_seed = param.Integer(1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives another sample mean.")

    @property
    def observations(self) -> int:
        return self.sample_size

    @property
    def observed(self) -> Floats:
        return np.random.default_rng(self.data_seed).standard_normal(self.dimension)

    def _variances(self) -> Floats:
        """Of the sample's mean, across the diagonal and along it."""
        return (1 + self.correlation * np.array([-1, self.dimension - 1])) / self.sample_size

    def make_prior(self) -> Prior:
        return Prior({"x": Vector(stats.norm(0, self.prior_width), self.dimension)})

    def likelihood(self) -> Likelihood:
        return formula_likelihood(_gaussian, _gaussian_gradient, self._variances(), self.observed)

    def curvature(self) -> tuple[Floats, bool]:
        """Minus the Hessian of the log-likelihood, which is exact. Continuous-time samplers need it."""
        across, along = 1 / self._variances()
        return across * np.eye(self.dimension) + (along - across) / self.dimension, True

    def exact(self) -> Exact:
        across, along = self._variances() + self.prior_width**2
        covariance = across * np.eye(self.dimension) + (along - across) / self.dimension
        return Exact(float(stats.multivariate_normal.logpdf(self.observed, cov=covariance)), "closed form")

    def exact_density(self, index: int, values: Floats) -> Floats:
        variances, y, share = self._variances(), self.observed, 1 / self.dimension
        pulls = self.prior_width**2 / (self.prior_width**2 + variances)
        mean = pulls @ [y[index] - y.mean(), y.mean()]
        return stats.norm.pdf(values, mean, math.sqrt(pulls * variances @ [1 - share, share]))


def _gaussian(x: Floats, data: Floats, _: Stream) -> float:
    shift, squares = (total(x) - total(data[2:])) / len(x), 0.0
    for i in range(len(x)):
        squares += (x[i] - data[2 + i] - shift) ** 2
    return _log_normal(squares, data[0], len(x) - 1) + _log_normal(len(x) * shift**2, data[1], 1)


def _gaussian_gradient(x: Floats, data: Floats, out: Floats) -> float:
    shift = (total(x) - total(data[2:])) / len(x)
    for i in range(len(x)):
        out[i] = (data[2 + i] + shift - x[i]) / data[0] - shift / data[1]
    return math.nan


class Eggbox(LikelihoodProblem):
    """Eighteen sharp peaks of equal height in a square."""

    key = "eggbox"
    no_data = ONLY_A_SHAPE

    def make_prior(self) -> Prior:
        return Prior({"x": Vector(stats.uniform(0, 10 * math.pi), 2)})

    def likelihood(self) -> Likelihood:
        return formula_likelihood(_eggbox, _eggbox_gradient)

    def exact(self) -> Exact:
        return Exact(_eggbox_evidence(), "quadrature")


@cache
def _eggbox_evidence() -> float:
    waves = np.cos((np.arange(200) + 0.5) / 200 * math.pi)  # each half period of the cosine is alike
    return log_mean((2 + np.outer(waves, waves)) ** 5)


def _eggbox(x: Floats, data: Floats, _: Stream) -> float:
    return (2 + math.cos(x[0] / 2) * math.cos(x[1] / 2)) ** 5


def _eggbox_gradient(x: Floats, data: Floats, out: Floats) -> float:
    outer = -2.5 * (2 + math.cos(x[0] / 2) * math.cos(x[1] / 2)) ** 4
    for i in range(2):
        out[i] = outer * math.sin(x[i] / 2) * math.cos(x[1 - i] / 2)
    return math.nan


class Shells(LikelihoodProblem):
    """Two thin, hollow shells."""

    key = "shells"
    no_data = ONLY_A_SHAPE

    dimension = _dimension(2, least=2)
    thickness = Positive(
        0.1, bounds=(1e-3, 0.1), softbounds=(0.01, 0.1), doc="The standard deviation across a shell's wall."
    )

    def make_prior(self) -> Prior:
        return Prior({"x": Vector(stats.uniform(-SHELL_BOX / 2, SHELL_BOX), self.dimension)})

    def likelihood(self) -> Likelihood:
        return formula_likelihood(_shells, _shells_gradient, self.thickness**2)

    def exact(self) -> Exact:
        radii, gap = np.linspace(
            SHELL_RADIUS - 15 * self.thickness, SHELL_RADIUS + 15 * self.thickness, 600, retstep=True
        )
        half = self.dimension / 2
        spheres = math.log(2) + half * math.log(math.pi) - math.lgamma(half) + (self.dimension - 1) * np.log(radii)
        one = log_total(spheres + stats.norm.logpdf(radii, SHELL_RADIUS, self.thickness)) + math.log(gap)
        return Exact(math.log(2) + one - self.dimension * math.log(SHELL_BOX), "quadrature")


def _shells(x: Floats, data: Floats, _: Stream) -> float:
    rest = dot(x[1:], x[1:])
    left, right = math.sqrt((x[0] + SHELL_CENTRE) ** 2 + rest), math.sqrt((x[0] - SHELL_CENTRE) ** 2 + rest)
    return log_add(
        _log_normal((left - SHELL_RADIUS) ** 2, data[0], 1), _log_normal((right - SHELL_RADIUS) ** 2, data[0], 1)
    )


def _shells_gradient(x: Floats, data: Floats, out: Floats) -> float:
    rest = dot(x[1:], x[1:])
    left, right = math.sqrt((x[0] + SHELL_CENTRE) ** 2 + rest), math.sqrt((x[0] - SHELL_CENTRE) ** 2 + rest)
    share = 1 / (1 + math.exp(((left - SHELL_RADIUS) ** 2 - (right - SHELL_RADIUS) ** 2) / (2 * data[0])))
    to_left, to_right = share * (SHELL_RADIUS / left - 1) / data[0], (1 - share) * (SHELL_RADIUS / right - 1) / data[0]
    for i in range(len(x)):
        out[i] = (to_left + to_right) * x[i]
    out[0] += (to_left - to_right) * SHELL_CENTRE
    return math.nan


class Funnel(LikelihoodProblem):
    """A funnel, in which one parameter v is the log variance of all the others."""

    key = "funnel"
    no_data = ONLY_A_SHAPE

    dimension = _dimension(4, least=2)
    depth = Positive(1.5, bounds=(0.1, 5), softbounds=(0.3, 4), doc="The likelihood's standard deviation of v.")
    prior_width = _prior_width(10.0)

    def make_prior(self) -> Prior:
        each = stats.norm(0, self.prior_width)
        return Prior({"v": stats.norm(0, 10), "x": Vector(each, self.dimension - 1)})

    def likelihood(self) -> Likelihood:
        return formula_likelihood(_funnel, _funnel_gradient, self.depth**2)

    def _log_mass(self, v: Floats) -> Floats:
        """Prior times likelihood, with all the other parameters integrated out."""
        others = (self.dimension - 1) * np.logaddexp(v, 2 * math.log(self.prior_width))
        own = (v / self.depth) ** 2 + (v / 10) ** 2
        return -(own + others) / 2 - math.log(10 * self.depth) - (self.dimension + 1) * HALF_LOG_2PI

    def _levels(self) -> tuple[Floats, float]:
        """The values of v that matter, evenly spaced, and their spacing."""
        coarse = np.linspace(-12 * self.depth - 40, 12 * self.depth, 2001)
        heights = self._log_mass(coarse)
        low, high = coarse[heights > heights.max() - 40][[0, -1]]
        return np.linspace(low, high, 201, retstep=True)

    def exact(self) -> Exact:
        v, gap = self._levels()
        return Exact(log_total(self._log_mass(v)) + math.log(gap), "quadrature")

    def exact_density(self, index: int, values: Floats) -> Floats:
        (v, gap), log_evidence = self._levels(), self.exact().log_evidence
        if index == 0:
            return np.exp(self._log_mass(values) - log_evidence)
        precisions = np.exp(-v) + self.prior_width**-2
        weights = gap * np.exp(self._log_mass(v) - log_evidence - HALF_LOG_2PI) * np.sqrt(precisions)
        return np.exp(-0.5 * np.square(values)[..., None] * precisions) @ weights

    def landmarks(self) -> Floats:
        """Three points: the lower corner of a box round the posterior, a place to start, and the upper corner."""
        v, _ = self._levels()
        shares = np.cumsum(self.exact_density(0, v))
        levels = np.interp([0.001, 0.5, 0.999], shares / shares[-1], v)
        narrow, wide = (np.exp(-levels[1:]) + self.prior_width**-2) ** -0.5
        reach = 0.6 * wide + 2 * narrow
        levels[1] += self.depth / 3
        return np.column_stack([levels, *[[-reach, narrow / 2, reach]] * (self.dimension - 1)])


def _funnel(x: Floats, data: Floats, _: Stream) -> float:
    variance = math.exp(min(max(x[0], -600), 600))
    return _log_normal(x[0] ** 2, data[0], 1) + _log_normal(dot(x[1:], x[1:]), variance, len(x) - 1)


def _funnel_gradient(x: Floats, data: Floats, out: Floats) -> float:
    variance = math.exp(min(max(x[0], -600), 600))
    for i in range(1, len(x)):
        out[i] = -x[i] / variance
    out[0] = (dot(x[1:], x[1:]) / variance - (len(x) - 1)) / 2 - x[0] / data[0]
    return math.nan


class PhaseTransition(LikelihoodProblem):
    """A narrow spike inside a broad hill. It takes over abruptly as the temperature falls."""

    key = "phase-transition"
    no_data = ONLY_A_SHAPE

    dimension = _dimension(4)
    spike_width = Positive(
        0.03, bounds=(1e-6, 0.3), softbounds=(0.002, 0.3), doc="The spike's width, against 0.3 for the hill."
    )
    spike_share = param.Number(
        0.9, bounds=(1e-6, 1 - 1e-6), softbounds=(0.05, 0.95), doc="The spike's share of the likelihood's mass."
    )

    def _parts(self) -> tuple[Floats, Floats]:
        return np.log([1 - self.spike_share, self.spike_share]), np.array([0.3, self.spike_width]) ** 2

    def make_prior(self) -> Prior:
        return Prior({"x": Vector(stats.norm(), self.dimension)})

    def likelihood(self) -> Likelihood:
        return formula_likelihood(_phase_transition, _phase_transition_gradient, *self._parts())

    def exact(self) -> Exact:
        log_shares, variances = self._parts()
        return Exact(
            log_total(log_shares + self.dimension * stats.norm.logpdf(0, 0, np.sqrt(1 + variances))), "closed form"
        )


def _phase_transition(x: Floats, data: Floats, _: Stream) -> float:
    squares = dot(x, x)
    return log_add(data[0] + _log_normal(squares, data[2], len(x)), data[1] + _log_normal(squares, data[3], len(x)))


def _phase_transition_gradient(x: Floats, data: Floats, out: Floats) -> float:
    squares = dot(x, x)
    hill, spike = data[0] + _log_normal(squares, data[2], len(x)), data[1] + _log_normal(squares, data[3], len(x))
    share = 1 / (1 + math.exp(spike - hill))
    for i in range(len(x)):
        out[i] = -x[i] * (share / data[2] + (1 - share) / data[3])
    return log_add(hill, spike)
