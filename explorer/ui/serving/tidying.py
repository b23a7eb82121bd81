"""Keeping the garbage collector's pauses short, and giving freed memory back to the system."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import psutil

#: glibc's option for the number of heaps. By default each thread has its own, and what one frees no other can use.
ARENA_MAX = -8
#: It keeps freed memory unless it is asked, and then gives back every page that is free.
GLIBC = platform.libc_ver()[0] == "glibc"
#: A full collection stops every page, for some 30 ms for each that is open. With more pages, it waits for more garbage.
FEW_PAGES, WORTH_COLLECTING_BYTES = 4, 500 * 10**6


def start_again_with_malloc() -> None:
    """Replace the `serve` command by the same one, with glibc's allocator for Python's own objects too.

    Python's gives back a megabyte only when nothing is left in it, and so keeps half of what a class used.
    """
    if GLIBC and "PYTHONMALLOC" not in os.environ:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONMALLOC": "malloc"})


def when_worthwhile(collect: Callable[[], None], open_pages: Callable[[], int]) -> Callable[[], None]:
    """So that one student's closing a tab does not freeze the whole class."""
    tidy_bytes = _bytes_in_use()

    def collect_or_wait() -> None:
        nonlocal tidy_bytes
        if open_pages() <= FEW_PAGES:
            collect()
        elif _bytes_in_use() > tidy_bytes + WORTH_COLLECTING_BYTES:
            gc.collect()  # Panel's own would wait for a lull, which a class may never have
        else:
            return
        tidy_bytes = _bytes_in_use()

    return collect_or_wait


def _bytes_in_use() -> int:
    return psutil.Process().memory_info().rss


@cache
def keep_tidy() -> None:
    """For a process that does nothing but serve, as it starts."""
    from panel.io import document  # slow to import, and `serve` needs this module first

    from explorer.ui.running.holdings import SESSIONS

    if collect := getattr(document, "_garbage_collect", None):  # which Panel calls whenever a tab has closed
        document._garbage_collect = when_worthwhile(collect, lambda: len(SESSIONS.all()))
    gc.freeze()  # the libraries will never be garbage, so no collection need look at them
    if GLIBC:
        libc = ctypes.CDLL(None)
        libc.mallopt(ARENA_MAX, 2)

        def trim(phase: str, collection: dict[str, Any]) -> None:
            if phase == "stop" and collection["generation"] == 2:
                libc.malloc_trim(0)

        gc.callbacks.append(trim)
