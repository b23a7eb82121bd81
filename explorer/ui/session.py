"""One person's visit to a lab: their settings, their run and its history. It knows nothing of widgets."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from explorer.core.lab import Lab
from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.result import Result
from explorer.core.settings import Settings, checked_integer, share_out
from explorer.ui.pace import Pace
from explorer.ui.worker import Job, Snapshot, Worker

LONG_WORK_SECONDS = 60.0  # beyond this, changes wait for the Apply button
WORTH_KEEPING_SECONDS = 0.5
HISTORY_LENGTH = 6
DRAG_SECONDS = 0.6


class Session:
    """The settings on the controls, and the job that was started from them or from earlier ones."""

    def __init__(self, lab: Lab, seed: int, picture: Callable[[Result], Any], notify: Callable[[], None]) -> None:
        self.lab, self.seed = lab, seed
        self.problem, self.method = lab.setup({})
        self.pace = Pace.named(lab.pace)
        self.history: list[Job] = []
        self.worker = Worker(picture, notify)
        self.job = Job(self.problem, self.method, seed)
        #: Whether the controls have moved on from the job, and await `restart`.
        self.pending = False
        self._remembered: dict[str, Settings] = {}
        self._dragged: list[Job] = []
        self._dragged_at = 0.0
        self._taken: Job | None = None

    @property
    def dragging(self) -> bool:
        return time.monotonic() < self._dragged_at + DRAG_SECONDS

    def values(self) -> dict[str, Any]:
        choices = {"problem": self.problem.key, "method": self.method.key, "seed": self.seed}
        return self.problem.values() | self.method.values() | choices

    def open_with(self, changes: Mapping[str, Any]) -> None:
        """Change the settings with which the page opens."""
        self._choose(changes)
        self.job = Job(self.problem, self.method, self.seed)

    def _choose(self, changes: Mapping[str, Any]) -> None:
        """Change settings by bare name without running. A refused change raises `InputError` and changes nothing."""
        changes = dict(changes)
        seed = checked_integer("seed", changes.pop("seed", self.seed), 0)
        problem, _ = self.lab.opening(changes.setdefault("problem", self.problem.key))
        if any(method.key == self.method.key for method in self.lab.methods_for(problem)):
            changes.setdefault("method", self.method.key)
        self._adopt(*self.lab.setup(changes, self._remembered), seed)

    def change(self, changes: Mapping[str, Any], dragged: bool = False, pace: Pace = Pace.FULL_SPEED) -> None:
        """Change settings and run again, unless that would end long work."""
        self._choose(changes)
        if self._needs_no_run(changes):
            self._revise(changes, dragged)
        elif self.job.seconds > LONG_WORK_SECONDS:
            self.pending = True
        else:
            self.restart(pace, dragged)

    def _needs_no_run(self, changes: Mapping[str, Any]) -> bool:
        job = self.job
        alike = (job.problem.key, job.method.key) == (self.problem.key, self.method.key)
        failed = self.worker.job is not job
        return alike and not failed and set(changes) <= {*job.problem.reporting, *job.method.reporting}

    def _revise(self, changes: Mapping[str, Any], dragged: bool) -> None:
        job = self.job
        for_problem, for_method = share_out(changes, type(job.problem), type(job.method))
        if for_problem:  # otherwise it keeps what it has worked out, such as its exact posterior
            job.problem = job.problem.replace(**for_problem)
        job.method, job.ordered = job.method.replace(**for_method), time.monotonic()
        self._dragged_at = job.ordered if dragged else 0.0
        self.worker.order()

    def try_settings(self, settings: Mapping[str, Any]) -> None:
        """Run the lab's opening state with these changes."""
        self._adopt(*self.lab.setup(settings), self.seed)
        self.restart(Pace.FULL_SPEED)

    def restart(self, pace: Pace | None = None, dragged: bool = False, playing: bool = True) -> None:
        self._switch(Job(self.problem, self.method, self.seed), dragged)
        self.worker.order(job=self.job, playing=playing, pace=pace or self.pace)

    def restore(self, job: Job) -> None:
        """Go back to a run in the history, as it was left."""
        self.history.remove(job)
        self._adopt(job.problem, job.method, job.seed)
        self._switch(job, dragged=False)
        self.worker.order(job=job, playing=False)

    def play(self, playing: bool) -> None:
        self.worker.order(playing=playing, pace=self.pace)

    def set_pace(self, pace: Pace) -> None:
        self.pace = pace
        self.worker.order(pace=pace)

    def scrub(self, moment: float) -> None:
        """Show the run as it was, from 0 at its start to 1 for the present."""
        self.job.moment = moment
        self.worker.order()

    def take(self) -> Snapshot | None:
        """The newest snapshot, unless its job was replaced. In a drag, a position not yet shown still counts."""
        snapshot = self.worker.take()
        if snapshot and (
            snapshot.job is self.job or (snapshot.job in self._dragged and snapshot.job is not self._taken)
        ):
            self._taken = snapshot.job
            return snapshot
        return None

    def close(self) -> None:
        self.worker.order(job=None, playing=False)

    def _adopt(self, problem: Problem, method: Method, seed: int) -> None:
        self._remembered.update(zip(self.lab.memory_keys(problem, method), (problem, method), strict=True))
        self.problem, self.method, self.seed = problem, method, seed

    def _switch(self, job: Job, dragged: bool) -> None:
        if self.job.seconds >= WORTH_KEEPING_SECONDS:
            self.history.append(self.job)
            if len(self.history) > HISTORY_LENGTH:
                self.history.remove(min(self.history[:-1], key=lambda old: old.seconds))
        self._dragged = [*self._dragged[-15:], self.job] if dragged else []
        self._dragged_at = time.monotonic() if dragged else 0.0
        self.job, self.pending = job, False
