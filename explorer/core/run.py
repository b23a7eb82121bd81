"""A run is one method at work on one problem."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextvars import ContextVar
from time import perf_counter
from typing import Any

from explorer.core.result import Estimate, Result, Work
from explorer.numerics.jit import clock

CHUNK_SECONDS = 0.005
#: How long a step is given to end by itself, before a wish to stop cuts it short.
PATIENCE_SECONDS = 0.5


class CutShort(BaseException):
    """Raised between two calls of a user's Python function. It is no failure of theirs, so it is no `Exception`."""


_overdue: ContextVar[Callable[[], bool]] = ContextVar("overdue", default=lambda: False)


def stop_if_overdue() -> None:
    if _overdue.get()():
        raise CutShort


class Run(ABC):
    """Explicit state, random streams included, advanced in short chunks.

    What a run holds depends on its seed and its step count alone, never on chunks, threads or clocks.

    Attributes
    ----------
    steps
        Steps taken so far.
    planned
        The step count at which the run will next consider stopping.
    seconds
        Time spent computing, without compilation.
    """

    def __init__(self, problem: Any, method: Any, seed: int, threads: int) -> None:
        self.problem, self.method, self.seed, self.threads = problem, method, seed, threads
        self.steps = 0
        self.planned = 0
        self.seconds = 0.0
        self.finished = False
        #: Whether a step was ever abandoned. The run stays valid, but its seed will not repeat what follows.
        self.cut_short = False
        self._steps_per_second = 0.0

    @abstractmethod
    def _advance(self, most: int) -> None:
        """Take between 1 and `most` steps, keeping `steps`, `planned` and `finished` up to date."""

    @abstractmethod
    def extend(self) -> None:
        """Let a finished run go on for as long again."""

    @abstractmethod
    def result(self, most_draws: int | None = None) -> Result:
        """What is known so far, as a copy. `most_draws` thins each chain, for a quick look."""

    @property
    @abstractmethod
    def work(self) -> Work: ...

    @abstractmethod
    def estimate(self) -> Estimate | None:
        """The log evidence as it stands, more cheaply than by `result`."""

    def advance(self, steps: int, stop: Callable[[float], bool] | None = None) -> None:
        """Take this many steps, or fewer if the run finishes first.

        One step of a slow Python model can take minutes. It is abandoned once `stop` says so, given the run's seconds.
        """
        began, by_the_wall, first = clock(), perf_counter(), self.steps

        def overdue() -> bool:
            spent = clock() - began
            return stop is not None and spent > PATIENCE_SECONDS and stop(self.seconds + spent)

        token = _overdue.set(overdue if stop else _overdue.get())
        try:
            while self.steps < first + steps and not self.finished:
                self._advance(first + steps - self.steps)
        except CutShort:
            if stop is None:  # this run is part of another
                raise
            self.cut_short = True
        finally:
            _overdue.reset(token)
            self.seconds += clock() - began
        if self.steps > first:  # `clock` also stands still while another run compiles, and would inflate the rate
            self._steps_per_second = (self.steps - first) / max(perf_counter() - by_the_wall, 1e-9)

    def chunk(self, seconds: float = CHUNK_SECONDS) -> int:
        """A number of steps that should take about this long."""
        return max(1, min(int(self._steps_per_second * seconds), 16 * self.steps))
