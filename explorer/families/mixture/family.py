"""Mixtures of 1, 2, 3, ... components, as the information criteria see them."""

from copy import copy
from typing import Any

import numpy as np

from explorer.core.problem import Exact
from explorer.errors import InputError
from explorer.families.mixture import exact
from explorer.families.mixture.layout import CONJUGATE, LOG_WEIGHT, MEAN, SHARED, Model
from explorer.families.mixture.likelihood import SHARE_OUT, allocate_draws, summarise
from explorer.families.mixture.maximum import Floors, maximum, row_densities, with_twin
from explorer.families.mixture.search import trial_from
from explorer.families.mixture.tempered import tempered
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream
from explorer.numerics.weights import normalised
from explorer.samplers.criteria.family import Family, Fit
from explorer.samplers.tempering import Tempered

MOST_COMPONENTS = 30
#: In one column this gives the usual phi of (r + 1) / 2. In several, that is less than chance alone gains.
SPARE_SHARE = 0.75
SIMULATED_ROWS = 500
MOST_ALLOCATIONS = 1_000_000


class MixtureFamily(Family):
    size_name, coefficients = "components", "bound"
    fits_by_search = True

    def __init__(self, problem: Any, method: Any) -> None:
        if problem.temperature != 1:
            raise InputError(f"{method.key} scores the mixture itself, so temperature must be 1.")
        self.model: Model = problem.model
        self.data: Floats = problem.sample.standardised
        self.own, self.restarts = problem.components, method.restarts
        self.floors = Floors.of(self.data, method.narrowest)
        self.phi = method.phi or max(SPARE_SHARE * self._each(), problem.concentration)

    @property
    def observations(self) -> int:
        return self.data.shape[1]

    @property
    def sizes(self) -> range:
        """A size needs as many rows as it has parameters."""
        fitting = sum(self.dimension(size) <= self.observations for size in range(2, MOST_COMPONENTS + 1))
        return range(1, 2 + fitting)

    def _each(self) -> int:
        """The parameters that are a component's own, besides its weight."""
        columns = self.model.columns
        return columns if self.model.form == SHARED else columns * (columns + 3) // 2

    def _sized(self, size: int) -> Model:
        return self.model._replace(components=size)

    def dimension(self, size: int) -> int:
        columns = self.model.columns
        return columns * (columns + 3) // 2 + (size - 1) * (self._each() + 1)

    def coefficient(self, size: int, truth: int) -> tuple[float, int]:
        """A spare component can lose its weight, or copy another's parameters, whichever costs less."""
        return (self.dimension(truth) + (size - truth) * min(self.phi, self._each())) / 2, 1

    def fit(self, size: int, smaller: Fit | None, rng: np.random.Generator, threads: int = 1) -> Fit:
        before = self._sized(smaller.size).thetas(smaller.point) if smaller else None
        theta, height, bounded = maximum(self._sized(size), self.data, self.floors, before, self.restarts, rng, threads)
        return Fit(size, height, theta.ravel(), bounded)

    def tempered(self, size: int, start: Fit) -> Tempered:
        model = self._sized(size)

        def state(stream: Stream) -> Floats:
            theta, stats = self._sized(start.size).thetas(start.point), model.blank_stats()
            while len(theta) < size:
                theta = with_twin(theta, 0.02)
            # Tempered moves would stick at a fit that the prior all but forbids. Gibbs sweeps leave it at once.
            theta = trial_from(theta, model, self.data, stream).theta
            return np.r_[summarise(theta, model, self.data, stream, SHARE_OUT, stats), theta.ravel(), stats.ravel()]

        return tempered(model, self.data, model.cost(self.observations))._replace(start=state)

    def pointwise(self, size: int, points: Floats, rows: int) -> Floats:
        out = np.empty((len(points), rows))
        row_densities(self._sized(size).thetas(np.ascontiguousarray(points)), self._sized(size), self.data, out)
        out += self.model.log_jacobian / self.observations
        return out

    def _on(self, data: Floats) -> "MixtureFamily":
        other = copy(self)
        other.data = np.ascontiguousarray(data)
        other.model = self.model._replace(log_jacobian=self.model.log_jacobian * data.shape[1] / self.observations)
        return other

    def simulated(self, fit: Fit, rng: np.random.Generator) -> "MixtureFamily":
        theta, columns = self._sized(fit.size).thetas(fit.point), self.model.columns
        roots = np.linalg.inv(theta[:, MEAN + columns :].reshape(-1, columns, columns))
        labels = rng.choice(fit.size, SIMULATED_ROWS, p=normalised(theta[:, LOG_WEIGHT]))
        noise = np.einsum("nij,nj->ni", roots[labels], rng.standard_normal((SIMULATED_ROWS, columns)))
        return self._on((theta[labels, MEAN : MEAN + columns] + noise).T)

    def first(self, observations: int) -> "MixtureFamily":
        return self._on(self.data[:, :observations])

    def exact(self, size: int) -> Exact | None:
        if self.model.form != CONJUGATE or (size > 1 and self.observations > exact.MOST_OBSERVATIONS):
            return None
        return Exact(exact.log_evidence(self._sized(size), self.data), "closed form" if size == 1 else "enumeration")

    def occupied(self, size: int, points: Floats, stream: Stream) -> Floats:
        some = np.ascontiguousarray(points[:: 1 + len(points) * self.observations // MOST_ALLOCATIONS])
        model, allocations = self._sized(size), np.empty((len(some), self.observations), np.int8)
        allocate_draws(model.thetas(some), model, self.data, stream, allocations)
        counts = np.sum([(allocations == k).any(axis=1) for k in range(size)], axis=0)
        return np.bincount(counts, minlength=size + 1) / len(some)
