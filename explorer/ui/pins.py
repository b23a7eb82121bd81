"""The pinned run. One that comes in a link or a scene is run again from its seed, within bounded work."""

import time
from collections.abc import Callable

from explorer.core.result import Result
from explorer.core.run import Run
from explorer.core.running import start
from explorer.errors import InputError
from explorer.ui import limits, sharing
from explorer.ui.board import Board
from explorer.ui.compiling import is_compiling
from explorer.ui.frames import Frames
from explorer.ui.job import Job
from explorer.ui.scene import Pin
from explorer.ui.session import Session
from explorer.ui.turns import Seat, Share

MOST_SECONDS = 10.0


def repeated(chosen: sharing.Chosen, steps: int | None, share: Share, unwanted: Callable[[], bool]) -> Result | None:
    """The run after these steps, or as far as it got, thinned as it is on a page. None if it is no longer wanted."""
    problem, method, seed = chosen
    while not unwanted() and is_compiling(problem, method):
        time.sleep(0.2)
    if unwanted():
        return None
    with Seat(share) as seat, limits.allowance().charged():
        run = start(problem, method, seed=seed, threads=1)

        def over(seconds: float) -> bool:
            seat.give_way()
            return seconds > MOST_SECONDS or unwanted()

        while not (_is_whole(run, steps) or run.cut_short or over(run.seconds)):
            run.extend()
            run.advance(run.chunk() if steps is None else min(run.chunk(), steps - run.steps), over)
        draws = max(8, problem.live_draws // (getattr(method, "chains", 1) or 4))
        return None if unwanted() else Job(problem, method, seed, run=run).result(draws)


def _is_whole(run: Run | Result, steps: int | None) -> bool:
    return run.finished if steps is None else run.steps >= steps


class Pins:
    """`remark` says why a pin is not yet, or not quite, what was asked for."""

    def __init__(self, session: Session, board: Board, frames: Frames) -> None:
        self._session, self._board, self._frames = session, board, frames
        #: The pin that is being run again.
        self._awaited: tuple[sharing.Chosen, int | None] | None = None
        self.remark = ""

    @property
    def _pinned(self) -> tuple[sharing.Chosen, int | None] | None:
        result = self._board.pinned
        return (sharing.Chosen(result.problem, result.method, result.seed), result.steps) if result else self._awaited

    def __bool__(self) -> bool:
        return self._pinned is not None

    def keep(self, result: Result | None) -> None:
        self._awaited, self.remark = None, ""
        self._board.pin(result)

    def drop_if_foreign(self) -> None:
        """A ghost in other units would mean nothing."""
        if self._pinned and not sharing.same_data(self._pinned[0].problem, self._session.job.problem):
            self.keep(None)

    def described(self) -> Pin | None:
        """How to repeat it, unless that would take a visitor's own data."""
        if not self._pinned:
            return None
        (chosen, steps), lab = self._pinned, self._session.lab
        private = sharing.private_settings(lab, chosen.problem, chosen.method)
        return None if private else Pin(sharing.as_texts(lab, *chosen), steps)

    def repeat(self, pin: Pin | None) -> None:
        if pin and pin == self.described():
            return
        self.keep(None)
        if pin is None:
            return
        if self._session.slow or self._session.stage.frozen:
            raise InputError("The pin of a slow or stored model is not run again.")
        self._awaited = awaited = sharing.chosen_by(self._session.lab, pin.settings), pin.steps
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
                if result and not _is_whole(result, pin.steps):
                    self.remark = f"The pinned run was cut short, at {result.steps:,} {result.method.step_unit}."

        self._frames.errand(lambda: repeated(*awaited, self._session.share, unwanted), arrived)
