"""Runs made for a pin or a download, beside a page's own: they take turns, say how far they are, and can be dropped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.result import Result
from explorer.core.run import Run
from explorer.core.running import start
from explorer.core.stopping import OVERDUE, CutShort, holding, stop_if_overdue
from explorer.numerics.jit import clock
from explorer.ui.running.chosen import Chosen
from explorer.ui.running.job import Job
from explorer.ui.running.turns import Seat, Share

CHUNK_SECONDS = 0.02


@dataclass
class Effort:
    """The defaults suit a script.

    Attributes
    ----------
    tell
        Is given the share that is done, and what is being done.
    give_way
        Is called between chunks of work. It may wait, or raise to end the work.
    """

    tell: Callable[[float, str], None] = lambda share, text: None
    give_way: Callable[[], None] = lambda: None
    threads: int | None = None
    workers: Any = None
    _began: float = field(default_factory=clock)

    @property
    def seconds(self) -> float:
        """Spent so far, without compiling or waiting for turns."""
        return clock() - self._began

    def pause(self) -> None:
        before = clock()
        self.give_way()
        self._began += clock() - before

    def start(self, problem: Problem, method: Method, seed: int) -> Run:
        self.pause()
        return start(problem, method, seed=seed, threads=self.threads, workers=self.workers)

    def advance(self, run: Run, until: float, steps: int | None = None) -> None:
        """Take at least one step, and go on to `steps` or the run's end, or until `seconds` reads `until`."""
        unwanted = OVERDUE.get()
        while True:
            chunk = run.chunk(CHUNK_SECONDS)
            run.advance(min(chunk, steps - run.steps) if steps else chunk, lambda _: self.seconds > until or unwanted())
            self.pause()
            if run.finished or run.cut_short or self.seconds > until or (steps and run.steps >= steps):
                return

    def repeat(self, chosen: Chosen, steps: int | None, seconds: float) -> Result:
        """A pinned run, which may have been paused or extended, or as much of it as there is time for."""
        until, run = self.seconds + seconds, self.start(*chosen)
        while not (is_whole(run, steps) or run.cut_short or (run.steps and self.seconds > until)):
            run.extend()
            self.advance(run, until, steps)
        return Job(*chosen, run=run).thinned()


def is_whole(run: Run | Result, steps: int | None) -> bool:
    return run.finished if steps is None else run.steps >= steps


@contextmanager
def taking_turns(share: Share, unwanted: Callable[[], bool], **options: Any) -> Iterator[Effort]:
    """An effort on a visitor's share of the cores. Once it is `unwanted`, the rest of the block is skipped."""

    def give_way() -> None:
        stop_if_overdue()
        seat.give_way()

    with Seat(share) as seat, suppress(CutShort), holding(OVERDUE, unwanted):
        yield Effort(give_way=give_way, threads=1, **options)
