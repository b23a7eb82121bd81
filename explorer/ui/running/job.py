"""A run that a page wants, and what there is to show of it."""

import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from explorer.core.method import Method
from explorer.core.problem import SLOW_CALL_SECONDS, Problem
from explorer.core.result import Result
from explorer.core.run import Run
from explorer.numerics.memory import Allowance
from explorer.ui.running import limits
from explorer.ui.running.pace import Metronome


class Stored(NamedTuple):
    """A saved run's result, with the way to take up the run itself or else the reason that there is none."""

    result: Result
    restore: Callable[..., Run] | None
    hindrance: str


@dataclass(eq=False)
class Job:
    """A run that is wanted. Only the worker advances `run`. The settings may be swapped to report it anew."""

    problem: Problem
    method: Method
    seed: int
    #: Which version of a model's file the problem came from.
    version: str = ""
    #: What a call of the model takes. The worker times it, since that may mean compiling.
    call_seconds: float = 0.0
    run: Run | None = None
    ordered: float = field(default_factory=time.monotonic)
    #: The last full result, with its diagnostics already computed.
    audit: Result | None = None
    #: Where the scrubber stands.
    moment: float = 1.0
    #: How many times the draws in a picture have been halved, to keep up while it plays.
    halvings: int = 0
    metronome: Metronome = field(default_factory=Metronome)
    #: Why it stopped, if it failed.
    error: str = ""
    #: What it was opened from. That is shown until there is a `run`.
    stored: Stored | None = None
    #: Counts and limits the arrays of its run, pictures and audits.
    memory: Allowance = field(default_factory=limits.allowance)

    @classmethod
    def opened(cls, stored: Stored) -> "Job":
        result = stored.result
        return cls(result.problem, result.method, result.seed, audit=result, stored=stored)

    @property
    def _standing(self) -> Run | Result | None:
        return self.run or (self.stored.result if self.stored else None)

    @property
    def steps(self) -> int:
        return self._standing.steps if self._standing else 0

    @property
    def seconds(self) -> float:
        return self._standing.seconds if self._standing else 0.0

    @property
    def at_rest(self) -> Stored | None:
        """The saved run, as long as it has not been taken up."""
        return None if self.run else self.stored

    @property
    def slow(self) -> bool:
        return self.call_seconds >= SLOW_CALL_SECONDS

    @property
    def spent(self) -> bool:
        """Whether it has had all the time that a server gives to a quick model's run."""
        return not self.slow and self.seconds >= limits.current().run_seconds

    @property
    def begun(self) -> bool:
        return bool(self.stored or self.steps or (self.run and self.run.cut_short))

    @property
    def finished(self) -> bool:
        return self._standing is not None and self._standing.finished

    @property
    def begun_with(self) -> tuple[Problem, Method] | None:
        return (self.run.problem, self.run.method) if self.run else None

    def result(self, most_draws: int | None = None) -> Result:
        if stored := self.at_rest:
            result = copy(stored.result)
            result.moment = self.moment
            return result
        assert self.run is not None
        run, problem, method = self.run, self.problem, self.method
        if method.reporting:  # the run's own result, revised afterwards, would be twice the work
            run = copy(run)
            run.problem, run.method = problem, method
        result = run.result(most_draws)
        result.problem, result.method, result.moment = problem, method, self.moment
        return result

    def thinned(self, halvings: int = 0) -> Result:
        """To as many draws as a page shows, or fewer."""
        return self.result(max(8, (self.problem.live_draws >> halvings) // (getattr(self.method, "chains", 1) or 4)))

    @property
    def audited(self) -> bool:
        """Whether the audit is of the run as it stands."""
        return (audit := self.current_audit) is not None and audit.steps == self.steps

    @property
    def current_audit(self) -> Result | None:
        """The audit, unless the settings have been swapped since."""
        audit = self.audit
        return audit if audit and audit.problem is self.problem and audit.method is self.method else None


@dataclass(frozen=True)
class Snapshot:
    """What there is to show: a thinned result with its `picture`, or else a message."""

    job: Job
    result: Result | None = None
    picture: Any = None
    compiling: bool = False
    error: str = ""
    #: Whether the next follows so soon that some plots can wait for it.
    fleeting: bool = False

    def repeats(self, picture: Any) -> bool:
        """Whether it has plots, and each looks as it did in an earlier picture."""
        if not (self.picture and isinstance(self.picture, dict) and isinstance(picture, dict)):
            return False
        return all(frame.looks_like(picture.get(name)) for name, frame in self.picture.items())

    @property
    def blank(self) -> bool:
        """Whether the first of its plots has nothing to draw yet."""
        return isinstance(self.picture, dict) and any(frame.blank for frame in list(self.picture.values())[:1])
