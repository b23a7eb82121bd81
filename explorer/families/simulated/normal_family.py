"""The normal mean as a family of one regular model, on which every criterion has a closed form to check."""

import math
from dataclasses import dataclass, replace

import numpy as np

from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats, kernel
from explorer.numerics.random import Stream, normal
from explorer.samplers.criteria.family import Family, Fit
from explorer.samplers.tempering import Tempered

SIMULATED_ROWS = 10_000


@kernel
def _move(state: Floats, beta: float, data: Floats, settings: Floats, stream: Stream) -> None:
    """An exact draw. `settings` are the count, the mean, the greatest log-likelihood and the prior's width."""
    variance = 1 / (beta * settings[0] + settings[3] ** -2)
    state[1] = variance * beta * settings[0] * settings[1] + math.sqrt(variance) * normal(stream)
    state[0] = settings[2] - settings[0] * (state[1] - settings[1]) ** 2 / 2


@dataclass
class OneMean(Family):
    values: Floats
    width: float

    size_name, own = "means", 1

    @property
    def sizes(self) -> range:
        return range(1, 2)

    @property
    def observations(self) -> int:
        return len(self.values)

    def dimension(self, size: int) -> int:
        return 1

    def coefficient(self, size: int, truth: int) -> tuple[float, int]:
        return 0.5, 1

    def fit(self, size: int, smaller: Fit | None, rng: np.random.Generator, threads: int = 1) -> Fit:
        point = self.values.mean(keepdims=True)
        return Fit(size, self.at_mean(size, point[None]), point)

    def tempered(self, size: int, start: Fit) -> Tempered:
        mean = self.values.mean()
        settings = np.array([self.observations, mean, self.at_mean(size, np.array([[mean]])), self.width])
        return Tempered(_move, np.zeros((1, 1)), settings, lambda _: np.array([settings[2], mean]), 1, 1, 100.0)

    def pointwise(self, size: int, points: Floats, rows: int) -> Floats:
        return -((self.values[:rows] - points) ** 2) / 2 - HALF_LOG_2PI

    def at_mean(self, size: int, points: Floats) -> float:
        return float(self.pointwise(size, points.mean(axis=0, keepdims=True), self.observations).sum())

    def simulated(self, fit: Fit, rng: np.random.Generator) -> "OneMean":
        return replace(self, values=fit.point + rng.standard_normal(SIMULATED_ROWS))

    def first(self, observations: int) -> "OneMean":
        return replace(self, values=self.values[:observations])
