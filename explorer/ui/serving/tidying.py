"""Keeping the garbage collector's pauses short, and giving freed memory back to the system."""

import ctypes
import gc
import os
import platform
import sys
from functools import cache
from typing import Any

#: glibc's option for the number of heaps. By default each thread has its own, and what one frees no other can use.
ARENA_MAX = -8
#: It keeps freed memory unless it is asked, and then gives back every page that is free.
GLIBC = platform.libc_ver()[0] == "glibc"


def start_again_with_malloc() -> None:
    """Replace the `serve` command by the same one, with glibc's allocator for Python's own objects too.

    Python's gives back a megabyte only when nothing is left in it, and so keeps half of what a class used.
    """
    if GLIBC and "PYTHONMALLOC" not in os.environ:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONMALLOC": "malloc"})


@cache
def keep_tidy() -> None:
    """For a process that does nothing but serve, as it starts."""
    gc.freeze()  # the libraries will never be garbage, so no collection need look at them
    if GLIBC:
        libc = ctypes.CDLL(None)
        libc.mallopt(ARENA_MAX, 2)

        def trim(phase: str, collection: dict[str, Any]) -> None:
            if phase == "stop" and collection["generation"] == 2:
                libc.malloc_trim(0)

        gc.callbacks.append(trim)
