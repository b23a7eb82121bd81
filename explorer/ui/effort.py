"""Long work for a download, done beside a page's own run: it takes turns, says how far it is, and can be dropped."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.run import Run
from explorer.core.running import start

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
    _began: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        """Spent so far, without waiting for turns."""
        return time.monotonic() - self._began

    def pause(self) -> None:
        before = time.monotonic()
        self.give_way()
        self._began += time.monotonic() - before

    def start(self, problem: Problem, method: Method, seed: int) -> Run:
        self.pause()
        return start(problem, method, seed=seed, threads=self.threads, workers=self.workers)

    def advance(self, run: Run, until: float, steps: int | None = None) -> None:
        """Take at least one step, and go on to `steps` or the run's end, or until `seconds` reads `until`."""
        while True:
            chunk = run.chunk(CHUNK_SECONDS)
            run.advance(min(chunk, steps - run.steps) if steps else chunk, lambda _: self.seconds > until)
            self.pause()
            if run.finished or run.cut_short or self.seconds > until or (steps and run.steps >= steps):
                return
