"""Reading a file in a process of its own, under a cap on memory and time.

The libraries for workbooks and HDF5 believe the sizes that a file states, and end the process if they cannot have the
room. No check beforehand can foresee every way to ask for it.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from explorer.datasets.limits import FILE_LIMITS, MB, FileLimits, TooLarge

Value = TypeVar("Value")

#: On a busy machine, a reader's time on the clock may be this many times its time on the processor.
SLOWEST = 8

_is_reader = False


def apart(read: Callable[[], Value], name: str) -> Value:
    """What `read` returns or raises. It and its result must pickle. `name` is the file's, for a refusal."""
    if _is_reader:
        return read()
    limits = FILE_LIMITS.get()
    command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"]
    # Each of BLAS's threads would reserve memory.
    surroundings = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    with suppress(subprocess.TimeoutExpired, subprocess.CalledProcessError):
        reply = subprocess.run(
            command,
            input=pickle.dumps((limits, read)),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=surroundings,
            timeout=SLOWEST * limits.reader_seconds,
            check=True,
        )
        value, error = pickle.loads(reply.stdout)
        if error:
            raise error
        return value
    raise TooLarge(
        f"{name} is too large, or is damaged: it could not be read within the limits of {limits.reader_bytes // MB:,} "
        f"MB of memory and {limits.reader_seconds} seconds. Save only the part that you need in a new file."
    )


def _serve() -> None:
    """Anything but an ordinary exception ends the process with a failure, as passing a cap does."""
    global _is_reader
    _is_reader = True
    limits, read = pickle.load(sys.stdin.buffer)
    FILE_LIMITS.set(limits)
    _cap(limits)
    try:
        reply = pickle.dumps((read(), None), protocol=5)
    except MemoryError:
        sys.exit(1)
    except Exception as error:
        reply = pickle.dumps((None, error))
    if len(reply) > limits.result_bytes:
        sys.exit(1)
    sys.stdout.buffer.write(reply)


def _cap(limits: FileLimits) -> None:
    if sys.platform != "win32":
        import resource as r

        for kind, most in (
            (r.RLIMIT_DATA, limits.reader_bytes),
            (r.RLIMIT_CPU, limits.reader_seconds),
            (r.RLIMIT_CORE, 0),
        ):
            with suppress(ValueError):  # a lower one is in force
                r.setrlimit(kind, (most, most))
