"""Dropping long compiled work that nobody wants any more.

A mere pause must not do that, since the run's seed would no longer repeat it. Only slow Python models pay that price.
"""

from collections.abc import Callable
from contextvars import ContextVar

from explorer.core.stopping import OVERDUE, CutShort

#: Inside a step, whether whatever the run is a part of has been given up.
ABANDONED: ContextVar[Callable[[], bool] | None] = ContextVar("abandoned", default=None)


def stop_if_abandoned() -> None:
    if (ABANDONED.get() or OVERDUE.get())():
        raise CutShort
