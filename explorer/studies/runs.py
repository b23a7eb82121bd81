"""One run as a part of a study."""

import math
from numbers import Real
from typing import Any

from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.result import Result
from explorer.core.run import Run
from explorer.core.running import SCRIPT_CHUNK_SECONDS, begin
from explorer.core.stopping import OVERDUE, give_way, stop_if_overdue
from explorer.errors import InputError


def checked_seconds(seconds: Any) -> float | None:
    if seconds is not None and (
        isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < float(seconds) < math.inf
    ):
        raise InputError(f"seconds must be a number above 0, not {seconds!r}.")
    return None if seconds is None else float(seconds)


def advance(run: Run, steps: int, seconds: float | None = None) -> None:
    """Take some steps, unless the study is stopped. A slow step is abandoned once the run has had `seconds`."""
    give_way()
    stopped = OVERDUE.get()
    run.advance(steps, None if seconds is None else lambda spent: spent >= seconds or stopped())
    stop_if_overdue()


def finished(problem: Problem, method: Method, seed: int, threads: int = 1, seconds: float | None = None) -> Result:
    """What `ex.run` gives, for a pair that `resolve` has passed, and without checking or copying them again."""
    run = begin(problem, method, seed, threads)
    while not (run.finished or run.cut_short or (seconds and run.steps and run.seconds >= seconds)):
        advance(run, run.chunk(min(SCRIPT_CHUNK_SECONDS, (seconds or 1) / 10)), seconds)
    return run.result()
