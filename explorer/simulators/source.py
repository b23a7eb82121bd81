"""The compiled way from parameters to simulated summaries.

A *source* is one flat array: a header, then the simulator's data. So it fits inside the data of a likelihood.
Each thread has a copy, which also counts its simulations.
"""

import numpy as np
from numba import types

from explorer.numerics.foreign import call_for_float
from explorer.numerics.jit import Floats, kernel, kernel_inline, local_matrix
from explorer.numerics.random import STATE_WORDS, Stream
from explorer.priors.transform import Transform, transform_rows

_VECTOR = types.float64[::1]
#: ``simulate(theta, data, stream, out)`` writes summaries and gives one of the three outcomes below.
SIGNATURE = types.float64(_VECTOR, _VECTOR, types.uint64[::1], _VECTOR)
DONE, RAISED, MISSHAPEN = 0.0, 1.0, 2.0

#: The header. POINT is the address of a function with `SIGNATURE`, or else BATCH is that of Python's
#: ``callback(thetas, their number, stream, out, its rows)``. FAULT is one more than the row at fault.
POINT, BATCH, REJECTS, CALLS, FAILURES, FAULT = range(6)
HEADER = 16
#: Simulations are dealt to lanes in turns of this many.
TURN = 16


@kernel_inline
def _compiled(source: Floats, stream: Stream, thetas: Floats, out: Floats) -> int:
    address, data = np.int64(source[POINT]), source[HEADER:]
    for row in range(len(out)):
        before = stream[0], stream[1], stream[2], stream[3], stream[4], stream[5]
        outcome = call_for_float(address, (thetas[min(row, len(thetas) - 1)], data, stream, out[row]))
        if outcome == RAISED and source[REJECTS]:
            out[row, 0] = np.nan
        elif outcome != DONE:
            for place in range(STATE_WORDS):  # so that Python can replay it
                stream[place] = before[place]
            return row + 1
    return 0


@kernel
def simulate(source: Floats, stream: Stream, thetas: Floats, out: Floats) -> bool:
    """Fill each row of `out`, from one row of `thetas` or as many. A row that fails starts with NaN.

    False means a fault that must stop the run.
    """
    if source[BATCH]:
        given = np.int64(thetas.ctypes.data), len(thetas), np.int64(stream.ctypes.data)
        source[FAULT] = call_for_float(np.int64(source[BATCH]), (*given, np.int64(out.ctypes.data), len(out)))
    else:
        source[FAULT] = _compiled(source, stream, thetas, out)
    if source[FAULT]:
        return False
    for row in range(len(out)):
        check = 0.0
        for column in range(out.shape[1]):
            check += 0 * out[row, column]
        if check != 0:
            out[row, 0] = np.nan
            source[FAILURES] += 1
    source[CALLS] += len(out)
    return True


@kernel
def take_turns(
    source: Floats, stream: Stream, transform: Transform, mapped: bool, z: Floats, out: Floats, first: int, spacing: int
) -> int:
    """Simulate a turn of rows from `first`, which may be negative, and again every `spacing`. Give any row at fault.

    `z` holds standard normals, unless it is already `mapped` to parameters.
    """
    room = local_matrix(TURN, z.shape[1])
    for begin in range(first, len(z), spacing):
        low, high = max(begin, 0), min(begin + TURN, len(z))
        thetas = z[low:high] if mapped else room[: high - low]
        if not mapped:
            transform_rows(transform, z[low:high], thetas)
        if not simulate(source, stream, thetas, out[low:high]):
            return low + int(source[FAULT]) - 1
    return -1


@kernel
def simulate_one(address: int, theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    return call_for_float(address, (theta, data, stream, out))
