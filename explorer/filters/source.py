"""The compiled way to move and weigh a batch of particles.

A *source* is one flat array: a header, a flag for each time that was observed, and then the model's data. So it fits
inside the data of a likelihood. Each thread has a copy, which also counts its work.
"""

import numpy as np
from numba import types

from explorer.numerics.foreign import call_for_float
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, usually
from explorer.numerics.random import STATE_WORDS, Stream

_NUMBERS, _COUNT = types.CPointer(types.float64), types.int64
#: ``dynamics(task, t, count, theta, data, stream, old, new, log_weights)``, which gives 0 unless it raised.
#: `old` and `new` hold `count` states, one after another, and never overlap.
SIGNATURE = types.float64(_COUNT, _COUNT, _COUNT, _NUMBERS, _NUMBERS, types.CPointer(types.uint64), *[_NUMBERS] * 3)

#: The tasks. START and MOVE fill `new`. GUIDE does so with an eye on the observation, and adds log(transition /
#: proposal) to the weights. OBSERVE adds the log density of the observation. BRIDGE adds that of a move from each
#: of `old` to the first of `new`.
START, MOVE, GUIDE, OBSERVE, BRIDGE = range(5)
#: Two more, for dynamics that have `shocks`, whose batch is a whole path. SHOCKS fills `old` with the random numbers
#: that made the path in `new`. REPLAY makes the path from them, and sets each weight to its observation's log density.
SHOCKS, REPLAY = 5, 6

#: The header: the addresses of the compiled and the Python dynamics, either of which may be 0, and then sizes.
COMPILED, PYTHON, WIDTH, LENGTH, WORK, FAULT = range(6)
HEADER = 16


@kernel_inline
def is_observed(source: Floats, t: int) -> bool:
    return source[HEADER + t] != 0


@kernel_inline
def _call(which: int, source: Floats, task: int, t: int, count: int, arrays: tuple) -> float:
    theta, stream, old, new, log_weights = arrays
    data = np.int64(source.ctypes.data) + 8 * (HEADER + int(source[LENGTH]))
    given = np.int64(theta.ctypes.data), data, np.int64(stream.ctypes.data)
    particles = np.int64(old.ctypes.data), np.int64(new.ctypes.data), np.int64(log_weights.ctypes.data)
    return call_for_float(np.int64(source[which]), (np.int64(task), np.int64(t), np.int64(count)) + given + particles)  # noqa: RUF005


@kernel_part
def perform(
    source: Floats, task: int, t: int, theta: Floats, stream: Stream, old: Floats, new: Floats, log_weights: Floats
) -> None:
    """Do a task on as many particles as there are weights. A failure is noted in the source, with its time.

    Compiled code cannot say what it raised, so Python is given the same batch and the same random numbers.
    """
    arrays, count = (theta, stream, old, new, log_weights), len(log_weights)
    if source[COMPILED]:
        before = stream[0], stream[1], stream[2], stream[3], stream[4], stream[5]
        if usually(_call(COMPILED, source, task, t, count, arrays) == 0):
            return
        for place in range(STATE_WORDS):
            stream[place] = before[place]
    if source[FAULT]:
        return
    if not source[PYTHON] or _call(PYTHON, source, task, t, count, arrays) or source[COMPILED]:
        source[FAULT] = t + 1


@kernel
def perform_each(
    source: Floats, task: int, t: int, theta: Floats, stream: Stream, old: Floats, new: Floats, log_weights: Floats
) -> None:
    """`perform`, for checks made from Python. Each row of the last three arrays is a batch."""
    for row in range(len(log_weights)):
        perform(source, task, t, theta, stream, old[row], new[row], log_weights[row])
