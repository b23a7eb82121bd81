"""Regressions of rank 0, 1, 2, ..., as the information criteria see them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from explorer.core.problem import Exact
from explorer.families.reduced_rank.exact import learning_coefficient, rank_one_log_evidence
from explorer.families.reduced_rank.moves import product, tempered
from explorer.families.reduced_rank.sample import Recipe, Sample
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats
from explorer.samplers.criteria.family import Family, Fit
from explorer.samplers.tempering import Tempered

#: Samples for Imai's estimate cost nothing, so they are this many times larger, and no smaller than this.
ENLARGEMENT, SMALLEST_SIMULATED = 100, 10**6


@dataclass
class Ranks(Family):
    sample: Sample
    width: float
    own: int
    recipe: Recipe | None

    size_name = "rank"

    @property
    def truth(self) -> int | None:
        return self.recipe.true_rank if self.recipe else None

    @property
    def sizes(self) -> range:
        return range(1 + min(self.sample.target.shape))

    @property
    def observations(self) -> int:
        return self.sample.observations

    @property
    def rows(self) -> int:
        return len(self.sample.x)

    def dimension(self, size: int) -> int:
        return size * (sum(self.sample.target.shape) - size)

    def coefficient(self, size: int, truth: int) -> tuple[float, int]:
        inputs, outputs = self.sample.target.shape
        return learning_coefficient(inputs, outputs, size, truth)

    def fit(self, size: int, smaller: Fit | None, rng: np.random.Generator, threads: int = 1) -> Fit:
        """The best approximation of this rank to the fitted values, shared evenly between the factors."""
        left, strengths, right = np.linalg.svd(self.sample.target)
        left = left[:, :size] * strengths[:size] / self.sample.scales[:, None]
        balance = np.sqrt(np.linalg.norm(left, axis=0) + 1e-100)
        height = self.sample.constant - np.square(strengths[size:]).sum() / 2
        return Fit(size, float(height), np.vstack([left / balance, right[:size].T * balance]).ravel())

    def _coefficients(self, size: int, points: Floats) -> Floats:
        return product(points, len(self.sample.scales), size) if size else np.zeros(self.sample.target.shape)

    def tempered(self, size: int, start: Fit) -> Tempered | None:
        rows = start.point.reshape(sum(self.sample.target.shape), start.size)
        return tempered(self.sample, size, self.width, rows) if size else None

    def pointwise(self, size: int, points: Floats, rows: int) -> Floats:
        sample, coefficients = self.sample, self._coefficients(size, points)
        x, middle = sample.x[:rows] @ sample.axes.T, coefficients.mean(axis=0)
        residuals, apart = sample.y[:rows] - x @ middle, coefficients - middle
        # Expanding the square makes it two matrix products, with no array of draws × rows × outputs.
        linear = apart.reshape(len(apart), -1) @ (x[:, :, None] * residuals[:, None]).reshape(rows, -1).T
        squares = (apart @ apart.swapaxes(1, 2)).reshape(len(apart), -1)
        linear -= squares @ (x[:, :, None] * x[:, None] / 2).reshape(rows, -1).T
        return linear + (sample.log_jacobian - (residuals**2 / 2 + HALF_LOG_2PI).sum(axis=1))

    def at_mean(self, size: int, points: Floats) -> float:
        return float(self.sample.log_likelihood(self._coefficients(size, points).mean(axis=0)))

    def simulated(self, fit: Fit, rng: np.random.Generator) -> "Ranks":
        sample = self.sample
        count = max(ENLARGEMENT * sample.observations, SMALLEST_SIMULATED)
        scales = sample.scales * math.sqrt(count / sample.observations)
        target = scales[:, None] * self._coefficients(fit.size, fit.point) + rng.standard_normal(sample.target.shape)
        return replace(self, sample=sample._replace(observations=count, scales=scales, target=target, constant=0.0))

    def first(self, observations: int) -> "Ranks":
        if self.recipe:
            return replace(self, sample=self.recipe.sample(observations))
        x, y = self.sample.x[:observations], self.sample.y[:observations]
        return replace(self, sample=Sample.of(x, y, self.sample.log_jacobian))

    def exact(self, size: int) -> Exact | None:
        if size != 1 or self.sample.scales[-1] < 1e-8 * self.sample.scales[0]:  # a few rows can leave an input constant
            return None
        return Exact(rank_one_log_evidence(self.sample, self.width), "quadrature")
