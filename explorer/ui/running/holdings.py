"""The memory that all the sessions' runs hold together."""

import threading
import time
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING
from weakref import WeakSet

from explorer.ui.running import limits
from explorer.ui.running.job import Job

if TYPE_CHECKING:
    from explorer.ui.running.session import Session

#: On a computer of one's own, it is what one run may hold, if that is more.
MOST_BYTES = 1500 * 10**6
CHECK_SECONDS = 0.2
DISCARDED = "The server was short of memory, and this run held the most. Make a setting smaller, or restart it later."


class Sessions:
    """Every session of this process, from any thread."""

    def __init__(self) -> None:
        self._sessions: WeakSet[Session] = WeakSet()
        self._lock = threading.RLock()
        self._check_due = 0.0

    def add(self, session: "Session") -> None:
        with self._lock:
            self._sessions.add(session)

    def discard(self, session: "Session") -> None:
        with self._lock:
            self._sessions.discard(session)

    def all(self) -> list["Session"]:
        with self._lock:
            return list(self._sessions)

    def make_room(self) -> None:
        """Past the limit, whoever holds most loses their largest run in History, or at last a run on show."""
        if time.monotonic() < self._check_due:
            return
        with self._lock:
            self._check_due = time.monotonic() + CHECK_SECONDS
            runs: dict[str, list[tuple[Session, Job]]] = defaultdict(list)
            held: dict[str, int] = defaultdict(int)
            for session in self._sessions:
                held[session.share.visitor] += sum(limits.held_by(entry.study) for entry in session.studies.entries)
                for job in (session.job, *session.history):
                    if job.error != DISCARDED:
                        held[session.share.visitor] += job.memory.held
                        if _can_go(session, job):
                            runs[session.share.visitor].append((session, job))
            while sum(held.values()) > max(MOST_BYTES, limits.current().run_bytes) and any(runs.values()):
                visitor = max(filter(runs.get, held), key=held.__getitem__)
                session, job = max(runs[visitor], key=lambda pair: (pair[1] is not pair[0].job, pair[1].memory.held))
                runs[visitor].remove((session, job))
                held[visitor] -= job.memory.held
                with suppress(ValueError):
                    session.history.remove(job)
                session.worker.discard(job, DISCARDED)


def _can_go(session: "Session", job: Job) -> bool:
    """A slow model's draws are few, and dear."""
    return not job.slow and (job is not session.job or limits.current().shared)


SESSIONS = Sessions()
