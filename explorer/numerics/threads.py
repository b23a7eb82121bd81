"""Running kernels side by side. They release the GIL, so threads need no forking or pickling."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from explorer.numerics.lgamma import use_reentrant_lgamma

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_pool = ThreadPoolExecutor(max(CORES, 8), thread_name_prefix="explorer-kernel")  # some may only wait for workers
use_reentrant_lgamma()


def for_each(task: Callable[[int], object], count: int, threads: int) -> None:
    """Call `task` on 0, ..., count - 1, sharing the calls among at most `threads` threads, this one included.

    Each takes the next call when it is free, so neither a long call nor a busy core holds up the rest.
    """
    waiting = iter(range(count))

    def share() -> None:
        for index in waiting:
            task(index)

    others = [_pool.submit(copy_context().run, share) for _ in range(1, min(threads, count))]
    try:
        share()
    finally:
        failures = [other.exception() for other in others if not other.cancel()]
    for failure in filter(None, failures):
        raise failure
