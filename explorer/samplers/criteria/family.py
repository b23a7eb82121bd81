"""What the criteria need of a problem: its model at each of several sizes, each containing the one before."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from explorer.core.problem import Exact
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream
from explorer.samplers.tempering import Tempered

#: The ability of a problem whose ``family(method)`` gives a `Family`.
NESTED_SIZES = "nested sizes"


class Fit(NamedTuple):
    """The greatest likelihood found at one size. It is `bounded` if a constraint held it back."""

    size: int
    log_likelihood: float
    point: Floats
    bounded: bool = False


class Family(ABC):
    """It is stored with a run, so it holds only arrays and plain values."""

    #: What a size is called, and whether `coefficient` is ``"known"`` or only a ``"bound"``.
    size_name = "size"
    coefficients = "known"
    fits_by_search = False
    #: The size that the problem's settings name.
    own: int

    @property
    @abstractmethod
    def sizes(self) -> range: ...

    @property
    @abstractmethod
    def observations(self) -> int: ...

    @property
    def rows(self) -> int:
        """How many of the observations `pointwise` can see."""
        return self.observations

    @property
    def truth(self) -> int | None:
        """The size that made the data, if that is known."""
        return None

    @abstractmethod
    def dimension(self, size: int) -> int:
        """The number of parameters that the data can identify."""

    @abstractmethod
    def coefficient(self, size: int, truth: int) -> tuple[float, int]:
        """The learning coefficient λ and its multiplicity, for data from a model of size `truth` ≤ `size`."""

    @abstractmethod
    def fit(self, size: int, smaller: Fit | None, rng: np.random.Generator, threads: int = 1) -> Fit:
        """Maximum likelihood. `smaller` is the fit of the size before."""

    @abstractmethod
    def tempered(self, size: int, start: Fit) -> Tempered | None:
        """Moves that begin from a fit of this size or a smaller one. None if there are no parameters to move."""

    @abstractmethod
    def pointwise(self, size: int, points: Floats, rows: int) -> Floats:
        """The log-likelihoods (points, rows) of the first rows, which must stand for all."""

    @abstractmethod
    def simulated(self, fit: Fit, rng: np.random.Generator) -> "Family":
        """The family on data drawn from a fit, as many as suit an estimate of the learning coefficient."""

    @abstractmethod
    def first(self, observations: int) -> "Family":
        """The family on fewer observations, under the same prior."""

    def at_mean(self, size: int, points: Floats) -> float | None:
        """The log-likelihood at the mean of what the points identify. None where no such mean is a model."""
        return None

    def exact(self, size: int) -> Exact | None:
        return None

    def occupied(self, size: int, points: Floats, stream: Stream) -> Floats | None:
        """For a mixture, the share of these draws in which 0, 1, ..., `size` components hold observations."""
        return None
