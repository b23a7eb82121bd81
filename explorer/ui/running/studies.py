"""The studies of one visit. It knows nothing of widgets."""

from dataclasses import dataclass
from typing import Any

from explorer.core.stopping import SEAT, holding
from explorer.errors import InputError
from explorer.ui.running.turns import Seat, Share

STUDIES_KEPT = 8


@dataclass(eq=False)
class Entry:
    """A `Study`, or anything that works like one, under the name of its kind."""

    kind: str
    title: str
    study: Any
    #: Which version of a model's file it is about, and whether that model is slow.
    version: str
    slow: bool


class Studies:
    """One runs at a time. The others stay as they were left, and can go on later."""

    def __init__(self, workers: Any, share: Share) -> None:
        self._workers, self._share = workers or 1, share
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
        with holding(SEAT, Seat(self._share)):
            entry.study.start(self._workers)
        if entry not in self.entries:
            if len(self.entries) >= STUDIES_KEPT:
                self.entries.remove(min(self.entries, key=lambda each: each.study.seconds))
            self.entries.append(entry)

    def stop(self) -> None:
        if entry := self.running:
            entry.study.stop()
