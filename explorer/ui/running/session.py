"""One person's visit to a lab: their settings, their run and its history. It knows nothing of widgets."""

import time
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakSet

from explorer.core.lab import Lab
from explorer.core.method import Method, method_named
from explorer.core.problem import SLOW_CALL_SECONDS, Problem
from explorer.core.result import Result
from explorer.core.running import without_preferred
from explorer.core.settings import checked_integer, share_out
from explorer.errors import InputError
from explorer.ui.running import limits
from explorer.ui.running.chosen import Chosen, table_of
from explorer.ui.running.holdings import SESSIONS
from explorer.ui.running.job import Job, Snapshot
from explorer.ui.running.pace import Pace
from explorer.ui.running.stage import Stage
from explorer.ui.running.studies import Entry, Studies
from explorer.ui.running.turns import Share
from explorer.ui.running.worker import Worker

LONG_WORK_SECONDS = 60.0  # beyond this, changes wait for the Apply button
WORTH_KEEPING_SECONDS = 0.5
HISTORY_LENGTH = 6
DRAG_SECONDS = 0.6
#: In the whole server, with studies of slow models. They may outlast their tabs, and they share one interpreter.
MOST_SLOW_RUNS = 4
#: For each visitor, at once. The second is for a shared server.
MOST_STUDIES, MOST_SLOW_RUNS_EACH = 3, 1


class Session:
    """The settings on the controls, and the job that was started from them or from earlier ones."""

    def __init__(self, stage: Stage) -> None:
        self.seed = stage.seed
        self._open(stage)
        self.history: list[Job] = []
        self.share = Share()
        self.worker = Worker(stage.workers, self.share)
        self.studies = Studies(stage.workers, self.share, self.worker.holds_everything)
        self.job = Job.opened(stage.stored) if stage.stored else self._new_job()
        #: Whether the controls have moved on from the job, and await `restart`.
        self.pending = False
        #: Who is told of news: one tab at a time.
        self.watcher: Callable[[], None] | None = None
        #: Whether it will outlive its tab, and for which of a file's models that tab was left.
        self.kept, self.left_for = False, ""
        #: Whether its last tab went without a goodbye, and so may be on its way back.
        self.cut_off = False
        #: A problem whose table is on its way to this one, and must not be lost meanwhile.
        self.arriving: Problem | None = None
        #: The visitor's sessions of the file's models, by name.
        self.siblings: Callable[[], Mapping[str, Session]] = dict
        self._dragged: WeakSet[Job] = WeakSet()  # weakly, or a drag would hold a run for each position
        self._dragged_at = 0.0
        self._taken: Job | None = None
        SESSIONS.add(self)

    def _open(self, stage: Stage) -> None:
        self.stage, problem = stage, stage.lab.problem
        self.problem, self.method = stage.lab.setup({})
        self._call_seconds = problem.call_seconds()
        self.usual_method = problem.usual_method()[0] if problem.slow else ""
        self.pace = self.usual_pace = Pace.FULL_SPEED if problem.slow else Pace.named(stage.lab.pace)
        self._remembered: dict[str, Any] = {}

    def _new_job(self) -> Job:
        return Job(self.problem, self.method, self.seed, self.stage.version, self._call_seconds)

    @property
    def lab(self) -> Lab:
        return self.stage.lab

    @property
    def slow(self) -> bool:
        return self._call_seconds >= SLOW_CALL_SECONDS or (self.job.slow and self.job.version == self.stage.version)

    @property
    def busy(self) -> bool:
        return self.worker.busy or self.studies.running is not None

    @property
    def held(self) -> bool:
        """Whether a run or a study stands still until the visitor returns."""
        worker = self.worker
        return (worker.playing and not worker.advancing) or (worker.holds_everything() and self.busy)

    @property
    def waiting(self) -> bool:
        """Whether a slow job has yet to be started."""
        return self.job.slow and not (self.job.begun or self.worker.busy or self.job.error)

    @property
    def seconds(self) -> float:
        """All the work that it holds."""
        runs = sum(job.seconds for job in (self.job, *self.history) if job.begun)
        return runs + sum(entry.study.seconds for entry in self.studies.entries)

    @property
    def dear(self) -> bool:
        """Whether it holds work that nobody would want to do twice."""
        work = [(job.slow, job.seconds) for job in (self.job, *self.history) if job.begun]
        work += [(entry.slow, entry.study.seconds) for entry in self.studies.entries]
        return (self.job.slow and self.busy) or any(slow or seconds > LONG_WORK_SECONDS for slow, seconds in work)

    @property
    def uploaded(self) -> Problem | None:
        """The problem, if its table is one that the visitor brought."""
        table = table_of(self.problem)
        brought = table and not table.credit and table is not table_of(self.lab.opening(self.problem.key)[0])
        return self.problem if brought else self.arriving

    def outdated(self, work: Job | Entry) -> bool:
        """Whether the model's file has been saved since."""
        return work.version != self.stage.version or bool(self.stage.fault)

    def watch(self, picture: Callable[[Result], Any], notify: Callable[[], None]) -> None:
        """Draw for a tab, in place of any other. That one is told, so that it can say so."""
        displaced, self.watcher, self.left_for = self.watcher, notify, ""
        self.worker.picture, self.worker.notify = picture, notify
        self.cut_off = False
        self.set_away("")
        self.worker.take()
        if displaced:
            displaced()

    def leave(self, watcher: Callable[[], None]) -> bool:
        """Stop drawing for a tab, unless another has taken its place. Only a lone user's slow work goes on."""
        if watcher != self.watcher:
            return False
        self.watcher = None
        self.worker.order(picture=None, notify=lambda: None)
        self.worker.take()
        shared = limits.current().shared
        if shared or not self.job.slow:
            self.play(False)
        if (entry := self.studies.running) and (shared or not entry.slow):
            self.studies.stop()
        return True

    def set_away(self, reason: str) -> None:
        """Say why nobody is looking, or with "" that they are back."""
        if not reason and self.busy and self.worker.holds_everything() and self._no_room_for_slow_work():
            self.play(False)  # its place was taken meanwhile
            self.studies.stop()
        if reason != self.worker.away:
            self.worker.order(away=reason)

    def prepare(self) -> None:
        """Draw the job as it stands, without starting or stopping it."""
        self.worker.order(
            **{} if self.worker.job is self.job else {"job": self.job, "playing": False, "pace": self.pace}
        )

    def renew(self, stage: Stage) -> None:
        """Turn to another version of the model's file. Dear work stays on show, and the rest goes into the history."""
        if stage.version == self.stage.version:
            self.stage = stage
            return
        self._open(stage)
        if not self.waiting and (self.job.slow or self.job.seconds > LONG_WORK_SECONDS):
            self.pending = True
        else:
            self.worker.order(job=None, playing=False)
            self._switch(self._new_job(), dragged=False)

    def restage(self, stage: Stage) -> None:
        """Turn to the same lab on other data, at its opening settings. Nothing runs yet."""
        pace = self.pace
        self._open(stage)
        self.pace = pace

    @property
    def dragging(self) -> bool:
        return time.monotonic() < self._dragged_at + DRAG_SECONDS

    def values(self) -> dict[str, Any]:
        choices = {"problem": self.problem.key, "method": self.method.key, "seed": self.seed}
        return self.problem.values() | self.method.values() | choices

    def method_named(self, key: str) -> Method:
        """With the settings that the visitor last gave it, or else the lab's, or else its own."""
        for method in self.lab.methods_for(self.problem):
            if method.key == key:
                return self._remembered.get(self.lab.memory_keys(self.problem, method)[1], method)
        return method_named(key, self.problem)()

    def open_with(self, changes: Mapping[str, Any]) -> None:
        """Change the settings with which the page opens. They do not end a run that was there before."""
        self._choose(changes)
        if self.job.begun or self.worker.busy:
            self.pending = self._moved_on()
        else:
            self.job = self._new_job()

    def _moved_on(self) -> bool:
        job, now = self.job, (self.problem, self.method)
        same = all(
            (a.key, a.values()) == (b.key, b.values()) for a, b in zip((job.problem, job.method), now, strict=True)
        )
        return not same or (job.seed, job.version) != (self.seed, self.stage.version)

    def _choose(self, changes: Mapping[str, Any]) -> None:
        """Change settings by bare name without running. A refused change raises `InputError` and changes nothing."""
        changes = dict(changes)
        seed = checked_integer("seed", changes.pop("seed", self.seed), 0)
        problem, _ = self.lab.opening(changes.setdefault("problem", self.problem.key))
        if any(method.key == self.method.key for method in self.lab.methods_for(problem)):
            changes.setdefault("method", self.method.key)
        problem, method = self.lab.changed(changes, self._remembered)
        self._adopt(*limits.admitted(self.lab, problem, method), seed)
        if method.prefers:  # keep whatever was typed, even if the method prefers the same
            self._remembered[problem.key] = problem

    def change(self, changes: Mapping[str, Any], dragged: bool = False, pace: Pace = Pace.FULL_SPEED) -> None:
        """Change settings and run again, unless that would end long work."""
        self._choose(changes)
        if self._needs_no_run(changes):
            self._revise(changes, dragged)
        else:  # whoever is watching one step unfold, and picks something from a menu, wants to go on watching
            self._run_or_wait(self.pace if self.worker.unfolds(self.job) and not dragged else pace, dragged)

    def use(self, problem: Problem) -> None:
        """Turn to a problem that was made elsewhere, as one on other data is, since that can be slow."""
        self.arriving = None
        if problem.key == self.problem.key:
            self._adopt(problem, self.method, self.seed)
            self._run_or_wait(Pace.FULL_SPEED)

    def _run_or_wait(self, pace: Pace, dragged: bool = False) -> None:
        if self.slow or self.job.slow or self.job.seconds > LONG_WORK_SECONDS:
            self.pending = self._moved_on()
        else:
            self.restart(pace, dragged)

    def _needs_no_run(self, changes: Mapping[str, Any]) -> bool:
        job = self.job
        alike = (job.problem.key, job.method.key) == (self.problem.key, self.method.key)
        alike &= job.version == self.stage.version
        failed = self.worker.job is not job
        return alike and not (failed or job.at_rest) and set(changes) <= {*job.problem.reporting, *job.method.reporting}

    def _revise(self, changes: Mapping[str, Any], dragged: bool) -> None:
        job = self.job
        for_problem, for_method = share_out(changes, type(job.problem), type(job.method))
        if for_problem:  # otherwise it keeps what it has worked out, such as its exact posterior
            job.problem = job.problem.replace(**for_problem)
        job.method, job.ordered = job.method.replace(**for_method), time.monotonic()
        self._dragged_at = job.ordered if dragged else 0.0
        self.worker.order()

    def try_settings(self, settings: Mapping[str, Any], pace: Pace = Pace.FULL_SPEED) -> None:
        """Run the lab's opening state with these changes, which may include the seed."""
        self._adopt(*Chosen.of(self.lab, settings, self.seed))
        self.restart(pace)

    def restart(self, pace: Pace | None = None, dragged: bool = False, playing: bool = True) -> None:
        self.check_stored(self.problem, self.method)
        if playing:
            self._take_turn()
        self._switch(self._new_job(), dragged)
        self.worker.order(job=self.job, playing=playing, pace=pace or self.pace)

    def restore(self, job: Job) -> None:
        """Go back to a run in the history, as it was left."""
        if job not in self.history:
            raise InputError("That run was dropped, because the server was short of memory.")
        self.history.remove(job)
        if job.version == self.stage.version:  # otherwise the controls belong to another model
            self._adopt(job.problem, job.method, job.seed)
        self._switch(job, dragged=False)
        self.pending, job.error = self._moved_on(), ""
        self.worker.order(job=job, playing=False)

    def play(self, playing: bool) -> None:
        if playing and self.waiting and self.pending:
            self.restart()
            return
        if playing:
            self._go_on()
        if playing and self.worker.job is self.job:
            self.job.error = ""
        self.worker.order(playing=playing, pace=self.pace)

    def step(self) -> None:
        self._go_on()
        self.worker.pace = self.pace
        self.worker.step()

    def _go_on(self) -> None:
        if (stored := self.job.at_rest) and not stored.restore:
            raise InputError(stored.hindrance)
        self.check_stored(self.problem, self.method)
        if self.job.spent:
            limits.check_work(self.job.seconds)
        self._take_turn()

    def check_stored(self, problem: Problem, method: Method) -> None:
        """A saved run's lab is made from its file, and so vouches for nothing."""
        if self.stage.stored:
            limits.check(None, problem, method)

    def start_study(self, entry: Entry) -> None:
        self._take_turn(entry)
        self.studies.start(entry)

    def _take_turn(self, study: Entry | None = None) -> None:
        """Refuse work that would go on unwatched, if there is too much of it already."""
        if refusal := self._no_room_for_slow_work():
            raise InputError(refusal)
        others = [each for each in SESSIONS.all() if each is not self] if study else []
        if sum(each.share == self.share and bool(each.studies.running) for each in others) >= MOST_STUDIES:
            raise InputError(f"You have {MOST_STUDIES} studies running in other tabs. Stop one, or let it finish.")

    def _no_room_for_slow_work(self) -> str:
        """Why not, if it is slow and there is none. Work that waits for its visitor takes no place."""
        others = [each for each in SESSIONS.all() if each is not self] if self.slow else []
        at_work = [each.share for each in others if each.slow and each.busy and not each.worker.holds_everything()]
        if limits.current().shared and at_work.count(self.share) >= MOST_SLOW_RUNS_EACH:
            return "You have a slow run or study going in another window. Pause it, or let it finish."
        if len(at_work) >= MOST_SLOW_RUNS:
            return f"The server is busy with {MOST_SLOW_RUNS} slow runs or studies. Try again when one ends."
        return ""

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
        self.studies.stop()
        SESSIONS.discard(self)

    def _adopt(self, problem: Problem, method: Method, seed: int) -> None:
        remembered = without_preferred(problem, method), method
        self._remembered.update(zip(self.lab.memory_keys(problem, method), remembered, strict=True))
        self.problem, self.method, self.seed = problem, method, seed

    def _switch(self, job: Job, dragged: bool) -> None:
        old = self.job
        if old.begun and (
            old.seconds >= WORTH_KEEPING_SECONDS or old.slow or old.stored or old.version != self.stage.version
        ):
            self.history.append(self.job)
            if len(self.history) > HISTORY_LENGTH:
                self.history.remove(min(self.history[:-1], key=lambda each: each.seconds))
        self._dragged = WeakSet([*self._dragged, self.job] if dragged else [])
        self._dragged_at = time.monotonic() if dragged else 0.0
        self.job, self.pending = job, False
