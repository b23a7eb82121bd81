"""Running kernels side by side. They release the GIL, so threads need no forking or pickling."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from explorer.numerics.lgamma import use_reentrant_lgamma

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

Item = TypeVar("Item")
Value = TypeVar("Value")

_pool = ThreadPoolExecutor(max(CORES, 8), thread_name_prefix="explorer-kernel")  # some may only wait for workers
#: Inside a shared call, a token for each thread that is at work on any part of the outermost one.
_AT_WORK: ContextVar[list[None] | None] = ContextVar("at work", default=None)
use_reentrant_lgamma()


def for_each(task: Callable[[int], object], count: int, threads: int) -> None:
    """Call `task` on 0, ..., count - 1, sharing the calls among at most `threads` threads, this one included.

    Each takes the next call when it is free, so neither a long call nor a busy core holds up the rest. A task's own
    `for_each` is joined by other threads only as they run out of calls, so the last long task does not work alone.
    """
    waiting = iter(range(count))

    def share() -> None:
        for index in waiting:
            task(index)

    at_work = _AT_WORK.get() or [None]
    for left in range(count, 0, -1):
        if (helpers := min(left - 1, threads - len(at_work))) > 0:
            _with_helpers(share, helpers, at_work)
            return
        task(next(waiting))


def mapped(task: Callable[[Item], Value], items: Sequence[Item], threads: int) -> list[Value]:
    """The task's value for each item, in their order, with the calls shared as by `for_each`."""
    values: list[Any] = [None] * len(items)

    def fill(place: int) -> None:
        values[place] = task(items[place])

    for_each(fill, len(items), threads)
    return values


def _with_helpers(work: Callable[[], None], helpers: int, at_work: list[None]) -> None:
    """Do the work here, and on each other thread that gets to it before this one is done."""
    at_work += [None] * helpers
    outer = _AT_WORK.set(at_work)

    def counted() -> None:
        try:
            work()
        finally:
            at_work.pop()

    others = [_pool.submit(copy_context().run, counted) for _ in range(helpers)]
    try:
        counted()
    finally:
        _AT_WORK.reset(outer)
        begun = [other for other in others if not other.cancel()]
        for _ in range(helpers - len(begun)):
            at_work.pop()
        failures = [other.exception() for other in begun]
        at_work.append(None)
    for failure in filter(None, failures):
        raise failure
