"""The studies of one visit. It knows nothing of widgets."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from explorer.core.stopping import SEAT, holding, stop_if_overdue
from explorer.errors import InputError
from explorer.ui.running import limits
from explorer.ui.running.turns import Seat, Share

STUDIES_KEPT = 8
NAP_SECONDS = 0.1


class StudySeat(Seat):
    """It stands empty, from the end of a step, for as long as its study is `held`. So no work is lost."""

    def __init__(self, share: Share, held: Callable[[], bool]) -> None:
        super().__init__(share)
        self._held, self.seconds_away = held, 0.0

    def give_way(self) -> None:
        while self._held():
            self.leave()
            began = time.monotonic()
            time.sleep(NAP_SECONDS)
            self.seconds_away += time.monotonic() - began
            stop_if_overdue()
        super().give_way()


@dataclass(eq=False)
class Entry:
    """A `Study`, or anything that works like one, under the name of its kind."""

    kind: str
    title: str
    study: Any
    #: Which version of a model's file it is about, and whether that model is slow.
    version: str
    slow: bool
    seat: StudySeat | None = None


class Studies:
    """One runs at a time. The others stay as they were left, and can go on later."""

    def __init__(self, workers: Any, share: Share, held: Callable[[], bool]) -> None:
        self._workers, self._share, self._held = workers or 1, share, held
        self.entries: list[Entry] = []

    @property
    def running(self) -> Entry | None:
        return next((entry for entry in self.entries if entry.study.running), None)

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == kind]

    def start(self, entry: Entry) -> None:
        """Begin a study, or go on with one. If there are too many, the one that cost least is dropped."""
        if other := self.running:
            raise InputError(f"One study runs at a time. Stop the one under {other.kind}, or let it finish.")
        entry.seat = entry.seat or StudySeat(self._share, self._held)
        with holding(SEAT, entry.seat):
            entry.study.start(1 if limits.current().shared else self._workers)  # see `limits.guard`
        if entry not in self.entries:
            if len(self.entries) >= STUDIES_KEPT:
                self.entries.remove(min(self.entries, key=lambda each: each.study.seconds))
            self.entries.append(entry)

    def stop(self) -> None:
        if entry := self.running:
            entry.study.stop()
