"""Keeping the garbage collector's pauses short, and giving freed memory back to the system."""

import ctypes
import gc
import platform
from functools import cache
from typing import Any

#: glibc's option for the number of heaps. By default each thread has its own, and what one frees no other can use.
ARENA_MAX = -8


@cache
def keep_tidy() -> None:
    """For a process that does nothing but serve, as it starts."""
    gc.freeze()  # the libraries will never be garbage, so no collection need look at them
    if platform.libc_ver()[0] == "glibc":  # which keeps freed memory unless it is asked
        libc = ctypes.CDLL(None)
        libc.mallopt(ARENA_MAX, 2)

        def trim(phase: str, collection: dict[str, Any]) -> None:
            if phase == "stop" and collection["generation"] == 2:
                libc.malloc_trim(0)

        gc.callbacks.append(trim)
