"""Likelihoods that are only estimated, and which drive the general samplers all the same."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from explorer.core.abandoning import stop_if_abandoned
from explorer.core.plotting import Listed
from explorer.core.result import Result, Work
from explorer.core.settings import Settings
from explorer.likelihoods.lanes import Lane, built_in, evaluate_one
from explorer.likelihoods.target import Likelihood, Target
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream
from explorer.priors.prior import Prior

#: Above this standard deviation of the log-likelihood, a sampler cannot be trusted.
GRAVE_NOISE = 3.0
TRIALS = 32


class Estimator(Settings):
    """The settings of a way to estimate the likelihood. A sampler takes one as its `likelihood`."""

    needs: ClassVar[frozenset[str]]
    plots: ClassVar[tuple[Listed, ...]] = ()

    def estimates(self, problem: Any, seed: int, threads: int) -> "Estimates":
        raise NotImplementedError


class Estimates(ABC):
    """One run's use of an estimator: it prepares, serves a pilot run, and is tuned where the pilot ends."""

    #: Metropolis moves between the pilot's particles. Adapting them would chase noise that no move can remove.
    pilot_moves: ClassVar[int]
    #: Whether the estimates that are not zero differ so little that tempering them changes almost nothing.
    nearly_flat: ClassVar[bool] = False

    @property
    @abstractmethod
    def ready(self) -> bool: ...

    @abstractmethod
    def prepare(self) -> None:
        """Take one step towards being ready."""

    @abstractmethod
    def pilot_target(self) -> Target: ...

    def review(self, z: Floats, centre: Floats) -> None:  # noqa: B027
        """Look over the pilot's particles, before tuning."""

    @abstractmethod
    def tuned_target(self, pilot: Target, centre: Floats) -> Target:
        """For the run itself, given a point z at the heart of the posterior. It may be the pilot's."""

    @property
    @abstractmethod
    def work(self) -> Work: ...

    @abstractmethod
    def annotate(self, result: Result) -> None:
        """Say what was really targeted, and add any doubts."""


class OwnDataTarget(Target):
    """For one of our compiled likelihoods that needs working space, so that each lane has data of its own.

    `owner` is a `Simulations` or a `Filtering`. A lane's data are `header`, `room` numbers of working space, and then
    one of its sources. Its `fail` is given the parameters and the stream at a fault, and raises the error for it.
    """

    def __init__(
        self, owner: Any, function: Callable, header: Floats, room: int, cost: float, noisy: bool = True
    ) -> None:
        self.owner, self.function, self.header, self.room, self.noisy = owner, function, header, room, noisy
        self.problem, self.own_cost = owner.problem, cost
        super().__init__(*self._made_again(), owner.seed, owner.threads, owner.problem)

    def _made_again(self) -> tuple[Prior, Likelihood]:
        compiled = built_in(self.function)
        return self.problem.prior, Likelihood(compiled=compiled, cost=self.own_cost, points=self.problem.points)

    def _own_data(self) -> Floats:
        return self.owner.source(self.header, self.room)

    def _in_python(self, data: Floats, stream: Stream) -> Callable[[Floats], float]:
        return partial(evaluate_one, self.likelihood.compiled.address, data, stream)

    def call(self, kernel: Callable, lane: Lane, *arguments: Any) -> None:
        stop_if_abandoned()  # with many simulations or particles, one step can take many seconds
        super().call(kernel, lane, *arguments)

    def _fail(self, lane: Lane, theta: Floats, raised: BaseException | None) -> None:
        self.owner.fail(theta, lane.stream)


def noise_at(target: Target, z: Floats) -> float:
    """The standard deviation of the log-likelihood's estimates at one point."""
    values = target.log_likelihood(np.tile(z, (TRIALS, 1)))
    return float(values.std(ddof=1)) if np.isfinite(values).all() else math.inf


def two_figures(size: float) -> int:
    return math.ceil(float(f"{size:.2g}"))
