"""The pinned run. One that comes in a link or a scene is run again from its seed, within bounded work."""

import time
from collections.abc import Callable

from explorer.core.result import Result
from explorer.errors import InputError
from explorer.ui.panels.board import Board
from explorer.ui.parts.frames import Frames
from explorer.ui.running import limits
from explorer.ui.running.chosen import Chosen, same_data
from explorer.ui.running.compiling import is_compiling
from explorer.ui.running.effort import is_whole, taking_turns
from explorer.ui.running.links import as_texts, chosen_by, private_settings
from explorer.ui.running.scene import Pin
from explorer.ui.running.session import Session
from explorer.ui.running.turns import Share

MOST_SECONDS = 10.0


def repeated(chosen: Chosen, steps: int | None, share: Share, unwanted: Callable[[], bool]) -> Result | None:
    """None if it is no longer wanted."""
    while not unwanted() and is_compiling(chosen.problem, chosen.method):
        time.sleep(0.2)
    with taking_turns(share, unwanted) as effort, limits.allowance().charged():
        return effort.repeat(chosen, steps, MOST_SECONDS)
    return None


class Pins:
    """`remark` says why a pin is not yet, or not quite, what was asked for."""

    def __init__(self, session: Session, board: Board, frames: Frames) -> None:
        self._session, self._board, self._frames = session, board, frames
        #: The pin that is being run again.
        self._awaited: tuple[Chosen, int | None] | None = None
        self.remark = ""

    @property
    def _pinned(self) -> tuple[Chosen, int | None] | None:
        result = self._board.pinned
        return (Chosen(result.problem, result.method, result.seed), result.steps) if result else self._awaited

    def __bool__(self) -> bool:
        return self._pinned is not None

    def keep(self, result: Result | None) -> None:
        self._awaited, self.remark = None, ""
        self._board.pin(result)

    def drop_if_foreign(self) -> None:
        """A ghost in other units would mean nothing."""
        if self._pinned and not same_data(self._pinned[0].problem, self._session.job.problem):
            self.keep(None)

    def described(self) -> Pin | None:
        """How to repeat it, unless that would take a visitor's own data."""
        if not self._pinned:
            return None
        (chosen, steps), lab = self._pinned, self._session.lab
        private = private_settings(lab, chosen.problem, chosen.method)
        return None if private else Pin(as_texts(lab, *chosen), steps)

    def repeat(self, pin: Pin | None) -> None:
        if pin and pin == self.described():
            return
        self.keep(None)
        if pin is None:
            return
        if self._session.slow or self._session.stage.frozen:
            raise InputError("The pin of a slow or stored model is not run again.")
        chosen = chosen_by(self._session.lab, pin.settings)
        self._session.check_stored(chosen.problem, chosen.method)
        self._awaited = awaited = chosen, pin.steps
        self.remark = "Running the pinned settings again…"

        def unwanted() -> bool:
            return self._awaited is not awaited or self._frames.closed

        def arrived(outcome: Callable[[], Result | None]) -> None:
            if unwanted():
                return
            try:
                self.keep(result := outcome())
            except InputError as error:
                self.keep(None)
                self.remark = f"The pin could not be run again. {error}"
            else:
                if result and not is_whole(result, pin.steps):
                    self.remark = f"The pinned run was cut short, at {result.steps:,} {result.method.step_unit}."

        self._frames.errand(lambda: repeated(*awaited, self._session.share, unwanted), arrived)
