"""Likelihoods that are only estimated, and which drive the general samplers all the same."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from explorer.core.result import Result, Work
from explorer.core.settings import Settings
from explorer.likelihoods.target import Target
from explorer.numerics.jit import Floats


class Estimator(Settings):
    """The settings of a way to estimate the likelihood. A sampler takes one as its `likelihood`."""

    needs: ClassVar[frozenset[str]]
    plots: ClassVar[tuple[str, ...]] = ()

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

    @abstractmethod
    def tuned_target(self, pilot: Target, centre: Floats) -> Target:
        """For the run itself, given a point z at the heart of the posterior. It may be the pilot's."""

    @property
    @abstractmethod
    def work(self) -> Work: ...

    @abstractmethod
    def annotate(self, result: Result) -> None:
        """Say what was really targeted, and add any doubts."""
