"""Abandoning a step of a slow Python model between two of its calls, and giving way to a server's other visitors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

#: How long a step is given to end by itself, before a wish to stop cuts it short.
PATIENCE_SECONDS = 0.5

OVERDUE: ContextVar[Callable[[], bool]] = ContextVar("overdue", default=lambda: False)
#: On a server, a study's claim on a core.
SEAT: ContextVar[Any] = ContextVar("seat", default=None)


class CutShort(BaseException):
    """Raised between two calls of a user's Python function. It is no failure of theirs, so it is no `Exception`."""


def stop_if_overdue() -> None:
    if OVERDUE.get()():
        raise CutShort


def give_way() -> None:
    if seat := SEAT.get():
        seat.give_way()


@contextmanager
def seated(seat: Any) -> Iterator[None]:
    """For a thread that takes turns wherever it calls `give_way`. With None it never waits."""
    try:
        with holding(SEAT, seat):
            yield
    finally:
        if seat:
            seat.leave()


@contextmanager
def holding(variable: ContextVar, value: Any) -> Iterator[None]:
    """Set a variable for a while. None leaves it as it is, so that a run inside another keeps the outer one's."""
    token = variable.set(variable.get() if value is None else value)
    try:
        yield
    finally:
        variable.reset(token)
