"""The thread that advances a page's run. Orders go in; only the latest snapshot comes out."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from explorer.core.diagnostics import statistics
from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.result import Result
from explorer.core.run import Run
from explorer.core.running import start
from explorer.errors import InputError
from explorer.numerics.threads import CORES
from explorer.samplers.estimated import EstimatedRun
from explorer.ui.compiling import is_compiling
from explorer.ui.pace import Pace

THREADS = max(1, CORES - 1)  # the browser needs a core too
FRAME_SECONDS = 0.045  # any faster, and the browser is always mid-paint when a slider moves
FIRST_FRAME_SECONDS = 0.015  # a new run gets this long to settle before it is shown
PREPARATION_SECONDS = 0.08  # and up to this long, if it has nothing to show yet
AUDIT_DELAY, AUDIT_SECONDS = 0.3, 1.5
SLOW_PICTURE_SECONDS = 0.3


@dataclass(eq=False)
class Job:
    """A run that is wanted. Only the worker advances `run`. The settings may be swapped to report it anew."""

    problem: Problem
    method: Method
    seed: int
    run: Run | None = None
    ordered: float = field(default_factory=time.monotonic)
    #: The last full result, with its diagnostics already computed.
    audit: Result | None = None
    #: Where the scrubber stands.
    moment: float = 1.0
    #: How many times the draws in a picture have been halved, to keep up while it plays.
    halvings: int = 0

    @property
    def seconds(self) -> float:
        return self.run.seconds if self.run else 0.0

    def result(self, most_draws: int | None = None) -> Result:
        assert self.run is not None
        run, problem, method = self.run, self.problem, self.method
        if method.reporting:  # the run's own result, revised afterwards, would be twice the work
            run = copy(run)
            run.problem, run.method = problem, method
        result = run.result(most_draws)
        result.problem, result.method, result.moment = problem, method, self.moment
        return result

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


def _preparing(run: Run) -> bool:
    """Whether a likelihood's estimator is still being surveyed and tuned, of which there is little to watch."""
    return isinstance(run, EstimatedRun) and not (run.piloted and run.piloted.main)


class Worker:
    """Runs one job at a time. Its thread exists only while there is something to do.

    Parameters
    ----------
    picture
        Turns a result into whatever the page draws. It is called here, off the page's thread.
    notify
        Called, from any thread, when `take` has something new.
    """

    def __init__(self, picture: Callable[[Result], Any], notify: Callable[[], None]) -> None:
        self._picture, self._notify = picture, notify
        self._lock = threading.Condition()
        self._alive = self._auditing = False
        self._outbox: deque[Snapshot] = deque(maxlen=1)
        self.job: Job | None = None
        self.playing = False
        self.pace = Pace.FULL_SPEED
        self._single_steps = 0
        self._redraw = False
        self._owed = self._paced_at = self._frame_due = self._audit_due = 0.0

    def order(self, **changes: Any) -> None:
        """Set `job`, `playing` or `pace`, and draw again. Playing a finished run extends it."""
        with self._lock:
            vars(self).update(changes)
            self.playing &= self.job is not None  # a failed run leaves nothing to play
            self._redraw = True
            self._owed, self._paced_at = 0.0, time.monotonic()
            if "job" in changes:
                self._single_steps = 0
            if changes.get("playing"):
                self._audit_due = time.monotonic() + AUDIT_SECONDS
            if not self._alive:
                self._alive = True
                threading.Thread(target=self._work, name="explorer-worker", daemon=True).start()
            self._lock.notify()

    def step(self) -> None:
        with self._lock:
            self._single_steps += 1
            self.order(playing=False)

    def take(self) -> Snapshot | None:
        with self._lock:
            return self._outbox.pop() if self._outbox else None

    def _publish(self, snapshot: Snapshot) -> None:
        with self._lock:
            self._outbox.append(snapshot)
        self._notify()

    def _work(self) -> None:
        while True:
            with self._lock:
                job = self.job
                if job is None or not (self.playing or self._redraw or self._single_steps or self._unaudited(job)):
                    self._alive = False
                    return
            try:
                self._turn(job)
            except Exception as error:
                self._fail(job, error)

    def _fail(self, job: Job, error: Exception) -> None:
        if not isinstance(error, InputError):
            logging.getLogger(__name__).error("A run failed", exc_info=error)
        with self._lock:
            if job is self.job:
                self.job, self.playing = None, False
        self._publish(Snapshot(job, error=str(error) or repr(error)))

    def _rest(self, seconds: float) -> None:
        with self._lock:
            if not self._redraw:
                self._lock.wait(seconds)

    def _turn(self, job: Job) -> None:
        """A few milliseconds of work on the job, then a snapshot if one is due."""
        with self._lock:
            redraw, self._redraw = self._redraw, False
            single_steps, self._single_steps = self._single_steps, 0
            playing = self.playing
        if job.run is None:
            if not self._begin(job):
                return
            redraw = True
        elif single_steps or playing:
            job.run.extend()
            job.run.advance(single_steps or self._steps_due(job.run), self._unwanted(job, single_steps))
            redraw |= job.run.finished or bool(single_steps)
        elif not redraw:
            self._rest(0.05)
        assert job.run is not None
        with self._lock:
            if job.run.finished and job is self.job:
                self.playing = False
        if redraw or (self.playing and not self._outbox and time.monotonic() > self._frame_due):
            self._draw(job)
        due = max(self._audit_due * self.playing, job.ordered + AUDIT_DELAY)
        if self._unaudited(job) and not self._auditing and time.monotonic() > due:
            self._auditing = True
            threading.Thread(target=self._audit, args=(job, job.result()), name="explorer-audit", daemon=True).start()

    def _unwanted(self, job: Job, single_steps: int) -> Callable[[float], bool]:
        """Whether to abandon a long step of a slow model."""
        return lambda _: self.job is not job or not (self.playing or single_steps)

    def _draw(self, job: Job) -> None:
        """Slow pictures are thinned and spaced out, so that they take at most a third of the time from the run."""
        began, draws = time.monotonic(), job.problem.live_draws >> (job.halvings if self.playing else 0)
        result = job.result(max(8, draws // getattr(job.method, "chains", 1)))
        self._publish(Snapshot(job, result, self._picture(result)))
        spent = time.monotonic() - began
        self._frame_due = began + max(FRAME_SECONDS, 3 * spent)
        if spent > SLOW_PICTURE_SECONDS and result.log_likelihood.size > draws / 4:
            job.halvings += 1

    def _begin(self, job: Job) -> bool:
        if is_compiling(job.problem, job.method):
            self._publish(Snapshot(job, compiling=True))
            self._rest(0.2)
            self._redraw = True
            return False
        run = start(job.problem, job.method, seed=job.seed, threads=THREADS)
        run.advance(1, self._unwanted(job, 1))
        settled = FIRST_FRAME_SECONDS
        while self.playing and self.pace is Pace.FULL_SPEED and run.seconds < settled and not run.finished:
            run.advance(run.chunk(0.003), self._unwanted(job, 0))
            if _preparing(run):
                settled = min(run.seconds + FIRST_FRAME_SECONDS / 2, PREPARATION_SECONDS)
        job.run, self._paced_at = run, time.monotonic()
        return True

    def _steps_due(self, run: Run) -> int:
        if (pace := self.pace) is Pace.FULL_SPEED or (_preparing(run) and pace is not Pace.STEP_BY_STEP):
            return run.chunk()
        if self._owed < 1:
            self._rest(0.01)
        now = time.monotonic()
        self._owed += (now - self._paced_at) * pace.steps_per_second(run.steps, run.planned)
        steps = min(int(self._owed), run.chunk())
        self._owed, self._paced_at = self._owed - steps, now
        return steps

    def _unaudited(self, job: Job) -> bool:
        audit, run = job.current_audit, job.run
        return run is not None and run.steps > 1 and (audit is None or audit.steps != run.steps)

    def _audit(self, job: Job, result: Result) -> None:
        """Diagnostics take far longer than a frame, so they have a thread of their own."""
        statistics()  # so that the first audit's time, which spaces the later ones, leaves out the import
        began = time.monotonic()
        try:
            _ = result.verdict
            job.audit = result
        except Exception as error:
            self._fail(job, error)
        with self._lock:
            self._auditing = False
            if job is self.job:
                self._audit_due = time.monotonic() + max(AUDIT_SECONDS, 8 * (time.monotonic() - began))
        self._notify()
