"""The compiled way from parameters to simulated summaries.

A *source* is one flat array: a header, then the simulator's data. So it fits inside the data of a likelihood.
Each thread has a copy, which also counts its simulations.
"""

import numpy as np
from numba import types

from explorer.numerics.foreign import call_for_float
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, local_matrix, local_words
from explorer.numerics.random import KEY_WORDS, STATE_WORDS, Stream, new_keys, unlock, word
from explorer.priors.transform import Transform, transform_rows

_VECTOR = types.float64[::1]
#: ``simulate(theta, data, stream, out)`` writes summaries and gives one of the three outcomes below.
SIGNATURE = types.float64(_VECTOR, _VECTOR, types.uint64[::1], _VECTOR)
DONE, RAISED, MISSHAPEN = 0.0, 1.0, 2.0

#: The header. POINT is the address of a function with `SIGNATURE`, or else BATCH is that of Python's ``callback(thetas,
#: their number, stream, out, its rows, where to count those done)``. FAULT is one more than the row at fault.
POINT, BATCH, REJECTS, CALLS, FAILURES, FAULT = range(6)
HEADER = 16
#: Simulations that share working space on the stack.
TURN = 16


@kernel_part
def _compiled(source: Floats, stream: Stream, thetas: Floats, out: Floats) -> int:
    address, data, key, own = np.int64(source[POINT]), source[HEADER:], local_words(KEY_WORDS), local_words(STATE_WORDS)
    for row in range(len(out)):
        new_keys(stream, key)
        unlock(key, own)
        outcome = call_for_float(address, (thetas[min(row, len(thetas) - 1)], data, own, out[row]))
        if outcome == RAISED and source[REJECTS]:
            out[row, 0] = np.nan
        elif outcome != DONE:
            unlock(key, stream)  # so that Python can replay it
            return row + 1
    return 0


@kernel_inline
def _is_finite(values: Floats) -> bool:
    faults = 0
    for i in range(len(values)):
        faults += not abs(values[i]) < np.inf
    return faults == 0


@kernel
def simulate(source: Floats, stream: Stream, thetas: Floats, out: Floats) -> bool:
    """Fill each row of `out`, from one row of `thetas` or as many. A row that fails starts with NaN.

    Each takes only a key from the stream, so they can be made in any order. False means a fault that stops the run.
    """
    if source[BATCH]:
        given = np.int64(thetas.ctypes.data), len(thetas), np.int64(stream.ctypes.data)
        source[FAULT], wanted = 0, (np.int64(out.ctypes.data), len(out), np.int64(source[FAULT:].ctypes.data))
        failed = call_for_float(np.int64(source[BATCH]), (*given, *wanted))
        source[FAULT] = failed * (source[FAULT] + 1)
    else:
        source[FAULT] = _compiled(source, stream, thetas, out)
    if source[FAULT]:
        return False
    for row in range(len(out)):
        if not _is_finite(out[row]):
            out[row, 0] = np.nan
            source[FAILURES] += 1
    source[CALLS] += len(out)
    return True


@kernel
def simulate_rows(source: Floats, stream: Stream, transform: Transform, mapped: bool, z: Floats, out: Floats) -> int:
    """Give any row at fault. `z` holds standard normals, unless it is already `mapped` to parameters."""
    room, turn = local_matrix(TURN, z.shape[1]), max(len(z), 1) if mapped else TURN
    for low in range(0, len(z), turn):
        high = min(low + turn, len(z))
        thetas = z[low:high] if mapped else room[: high - low]
        if not mapped:
            transform_rows(transform, z[low:high], thetas)
        if not simulate(source, stream, thetas, out[low:high]):
            return low + int(source[FAULT]) - 1
    return -1


@kernel
def draw_keys(stream: Stream, keys: Stream) -> None:
    new_keys(stream, keys)


@kernel
def pass_over(stream: Stream, simulations: int) -> None:
    """Leave the stream as that many simulations would."""
    for _ in range(KEY_WORDS * simulations):
        word(stream)


@kernel
def simulate_one(address: int, theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    return call_for_float(address, (theta, data, stream, out))
