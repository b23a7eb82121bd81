"""The one pilot run from which particle methods that run side by side all start."""

from collections import deque
from typing import Any

from explorer.core.lazy import lazy
from explorer.errors import InputError
from explorer.filters.likelihood import ParticleFilter
from explorer.numerics.jit import Floats
from explorer.samplers.proposals import fitted
from explorer.samplers.smc import SMCRun, few_particles, pilot_of

#: The last pilot on an exact likelihood. While a method's slider is dragged, it would come out the same every time.
_latest: deque[SMCRun] = deque(maxlen=1)


class Scout:
    """It uses the exact likelihood if there is one, and then ends in a single step."""

    def __init__(self, problem: Any, seed: int, threads: int, most: int | None = None) -> None:
        """`most` limits the particles of a pilot that has to run filters."""
        self.exact = "a likelihood" in problem.abilities
        self._estimates = None if self.exact else ParticleFilter().estimates(problem, seed, threads)
        target = self._estimates.pilot_target() if self._estimates else problem.target(seed, 1)
        particles = most if most and not self.exact else few_particles(target.dimension)
        self.run = SMCRun(problem, pilot_of(particles, moves=2), target)
        #: The log-likelihood's noise at the centre, by particles and Euler steps, so that each is measured once.
        self.noises: dict[tuple[int, int | None], float] = {}

    def advance(self) -> bool:
        """Take a step, and say whether the posterior has been found."""
        self.run = next((run for run in list(_latest) if _origin(run) == _origin(self.run)), self.run)
        self.run.advance(10**9 if self.exact else 1)
        if self.run.finished and not self.run.cooled:
            raise InputError(self.run.search.doubts()[0])
        if self.run.finished and self.exact:
            _latest.append(self.run)
        return self.run.finished

    def usable(self, threads: int) -> int:
        return self._estimates.filtering.usable(threads) if self._estimates else threads

    @property
    def work(self) -> int:
        return self._estimates.work.count if self._estimates else 0

    @lazy
    def centre(self) -> Floats:
        """A point z at the heart of the posterior."""
        z = self.run.states[:, 1:]
        return z[fitted(z).log_density(z).argmax()]

    @lazy
    def points(self) -> Floats:
        return self.run.target.points(self.run.states[:, 1:])


def _origin(run: SMCRun) -> tuple:
    return type(run.problem), run.problem.values(), run.seed
