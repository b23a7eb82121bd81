"""Sessions that outlive their tabs, so that a visitor who comes back finds their work."""

import re
import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from explorer.core.problem import Problem
from explorer.ui.running.session import Session
from explorer.ui.running.stage import Stage

COOKIE = "bayes-explorer-visitor"
#: Sessions with no tab. Beyond this many, the one that has cost least is dropped, unless it is still running.
MOST_KEPT = 8


def visitor_of(cookies: Mapping[str, str]) -> str:
    """A visitor is a browser, known by a secret that nobody else can guess."""
    token = cookies.get(COOKIE, "")
    return token if re.fullmatch(r"[0-9a-f]{32}", token) else secrets.token_hex(16)


def _upload_awaits(session: Session) -> bool:
    return session.cut_off and session.uploaded is not None


@dataclass(eq=False)
class _Entry:
    visitor: str
    session: Session


class Keeper:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._lock = threading.Lock()

    def claim(self, visitor: str, stage: Stage) -> Session:
        """The visitor's session of this model, if it holds work that a new one would lose. Otherwise a new one."""
        with self._lock:
            own = [entry for entry in self._entries if entry.visitor == visitor]
            same = [entry for entry in own if entry.session.stage.name == stage.name]
            renamed = [entry for entry in own if entry.session.stage.name not in stage.models]
            found = [entry for entry in (*renamed, *same) if self._awaits(entry.session, stage)]
            entry = max(found[::-1], key=lambda each: each.session.dear, default=None)
            entry = entry or _Entry(visitor, Session(stage))
            spent = [each for each in same if not (each.session.watcher or each.session.dear)]
            self._entries = [each for each in self._entries if each not in (entry, *spent)] + [entry]
            return entry.session

    @staticmethod
    def _awaits(session: Session, stage: Stage) -> bool:
        saved_since = (session.stage.version, session.stage.fault) != (stage.version, stage.fault)
        return session.dear or saved_since or bool(session.left_for or stage.fault or _upload_awaits(session))

    def knows(self, visitor: str) -> bool:
        return bool(self.sessions_of(visitor))

    def left_for(self, visitor: str, name: str) -> Problem | None:
        """The problem that the visitor has just left for the model of this name, if it holds their upload."""
        for entry in self._entries[::-1]:
            if entry.visitor == visitor and entry.session.left_for == name:
                entry.session.left_for = "another"
                return entry.session.uploaded
        return None

    def sessions_of(self, visitor: str) -> dict[str, Session]:
        """The visitor's latest session of each model, by name."""
        return {entry.session.stage.name: entry.session for entry in self._entries if entry.visitor == visitor}

    def release(self, session: Session, watcher: Any) -> None:
        """A tab has closed. Slow work goes on, and any other waits."""
        with self._lock:
            if not session.leave(watcher):
                return
            alone = [entry.session for entry in self._entries if not entry.session.watcher]
            idle = sorted((each for each in alone if not each.busy), key=lambda each: each.seconds)
            empty = [each for each in idle if not (each.seconds or _upload_awaits(each))]
            dropped = empty or idle[: max(len(alone) - MOST_KEPT, 0)]
            for each in dropped:
                each.close()
            self._entries = [entry for entry in self._entries if entry.session not in dropped]
