"""Sharing the cores among visitors. Every thread that computes for a page holds a seat, and gives way between chunks.

The next seat goes to the visitor who has had least of late, so more tabs, longer steps and studies buy nothing.
"""

import math
import threading
import time
from asyncio import AbstractEventLoop
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex

from explorer.numerics.threads import CORES

#: Time on a seat counts against a visitor for about this long.
MEMORY_SECONDS = 2.0
#: Work that someone is waiting to see, such as a slider's first frame, is ranked as if they had had this much less.
HEAD_START_SECONDS = 0.5
#: A step cannot be interrupted. Once it has lasted this long, urgent or other work starts beside it.
URGENT_PATIENCE_SECONDS, PATIENCE_SECONDS = 0.03, 0.3
TURN_SECONDS = 0.01
#: A server's loop that takes longer than this to answer is short of the GIL, so only urgent work may start.
LAG_SECONDS = 0.01


@dataclass
class Share:
    """Whose account a page's work goes on. Until it is known, the page is a visitor of its own."""

    visitor: str = field(default_factory=token_hex)


class Seat:
    """One thread's claim on a core."""

    def __init__(self, share: Share, urgent: Callable[[], bool] = bool, turns: "Turns | None" = None) -> None:
        self.share, self.urgent, self._turns = share, urgent, turns or TURNS
        self.given = threading.Event()
        self._thread, self._taken_at = 0, -math.inf

    def __enter__(self) -> "Seat":
        self.take()
        return self

    def __exit__(self, *_: object) -> None:
        self.leave()

    def take(self) -> None:
        """Wait for a turn. If the seat is held already, let anyone who has had less go first."""
        self._turns.ask(self)
        while not self.given.wait(URGENT_PATIENCE_SECONDS if self.urgent() else PATIENCE_SECONDS):
            self._turns.deal()
        self._thread, self._taken_at = threading.get_ident(), time.monotonic()

    def give_way(self) -> None:
        """As `take`, but cheap enough for any loop. The threads that help a run are covered by its seat."""
        if self._thread in (0, threading.get_ident()) and time.monotonic() > self._taken_at + TURN_SECONDS:
            self.take()

    def leave(self) -> None:
        self._turns.release(self)


class Turns:
    """The queue for the seats.

    Attributes
    ----------
    loop
        The server's event loop, if there is one. It comes before any work that is not urgent.
    arriving
        How many pages are waiting for that loop to build them.
    """

    def __init__(self, seats: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.loop: AbstractEventLoop | None = None
        self.arriving = 0
        self._seats, self._clock = seats, clock
        self._lock = threading.RLock()
        self._waiting: list[Seat] = []
        self._held_since: dict[Seat, float] = {}
        self._used: dict[str, float] = defaultdict(float)
        self._charged_at = self._faded_at = self._called_at = clock()
        self._answered = True

    @property
    def urgent(self) -> bool:
        """Whether someone is waiting for a first frame."""
        with self._lock:
            return any(seat.urgent() for seat in (*self._waiting, *self._held_since))

    def ask(self, seat: Seat) -> None:
        """Join the queue. Any seat is given up in the same move, or short steps would lose out to long ones."""
        with self._lock:
            seat.given.clear()
            self._waiting.append(seat)
            self.release(seat)

    def release(self, seat: Seat) -> None:
        with self._lock:
            self._charge()
            self._held_since.pop(seat, None)
            self.deal()

    def deal(self) -> None:
        """Give out any free seats."""
        with self._lock:
            now = self._charge()
            while self._waiting:
                seat = min(self._waiting, key=self._rank)
                urgent = seat.urgent()
                patience = URGENT_PATIENCE_SECONDS if urgent else PATIENCE_SECONDS
                taken = sum(now - since < patience for since in self._held_since.values())
                if taken >= self._seats or (not urgent and self._loop_lags(now)):
                    return
                self._waiting.remove(seat)
                self._held_since[seat] = now
                seat.given.set()

    def _rank(self, seat: Seat) -> float:
        return self._used[seat.share.visitor] - HEAD_START_SECONDS * seat.urgent()

    def _charge(self) -> float:
        now = self._clock()
        for seat in self._held_since:
            self._used[seat.share.visitor] += now - self._charged_at
        self._charged_at = now
        if now > self._faded_at + MEMORY_SECONDS / 20:
            kept, self._faded_at = math.exp((self._faded_at - now) / MEMORY_SECONDS), now
            self._used = defaultdict(float, {name: used * kept for name, used in self._used.items() if used > 1e-4})
        return now

    def _loop_lags(self, now: float) -> bool:
        """Call the loop now and then, and see whether it answers in time."""
        if not (self.loop and self.loop.is_running()):
            return False
        if self._answered and now > self._called_at + LAG_SECONDS:
            with suppress(RuntimeError):  # it has just closed
                self.loop.call_soon_threadsafe(self._answer)
                self._called_at, self._answered = now, False
        return not self._answered and now > self._called_at + LAG_SECONDS

    def _answer(self) -> None:
        with self._lock:
            self._called_at, self._answered = self._clock(), True
            self.deal()


TURNS = Turns(CORES)
