"""Random streams whose whole state is a plain array.

The generator is Doty-Humphrey's SFC64, seeded by NumPy and bit for bit equal to `numpy.random.SFC64`. A NumPy
`Generator` would hide its state from checkpoints and costs a call through a pointer for every number.
"""

import math
import zlib

import numpy as np
from numba.np.random import _constants as ziggurat
from numpy.typing import NDArray

from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part, usually

Stream = NDArray[np.uint64]

# Four words of state, then whether half a draw is left over and what it is, as NumPy keeps them for 32-bit integers.
HAS_SPARE, SPARE, STATE_WORDS = 4, 5, 6
KEY_WORDS = 3
STREAM_WORDS = 16  # padded, so that streams on different threads never share a cache line

_WIDTHS, _INSIDE, _HEIGHTS = ziggurat.wi_double, ziggurat.ki_double.astype(np.int64), ziggurat.fi_double
_SIGNED_WIDTHS = np.concatenate([_WIDTHS, -_WIDTHS])
_TAIL = ziggurat.ziggurat_nor_r


def streams(seed: int, purpose: str, lanes: int) -> Stream:
    """Independent streams, one a row. Each depends only on the seed, the purpose and its row number."""
    states = np.zeros((lanes, STREAM_WORDS), np.uint64)
    for lane in range(lanes):
        key = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), lane))
        states[lane, :4] = np.random.SFC64(key).state["state"]["state"]
    return states


@kernel_inline
def next_word(a: np.uint64, b: np.uint64, c: np.uint64, counter: np.uint64) -> tuple:
    bits = a + b + counter
    rotated = (c << np.uint64(24)) | (c >> np.uint64(40))
    return bits, b ^ (b >> np.uint64(11)), c + (c << np.uint64(3)), rotated + bits, counter + np.uint64(1)


@kernel_inline
def _fraction(bits: np.uint64) -> float:
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@kernel_inline
def word(stream: Stream) -> np.uint64:
    """64 random bits."""
    bits, stream[0], stream[1], stream[2], stream[3] = next_word(stream[0], stream[1], stream[2], stream[3])
    return bits


@kernel_inline
def uniform(stream: Stream) -> float:
    """A draw from [0, 1)."""
    return _fraction(word(stream))


@kernel_inline
def fill_uniform(stream: Stream, out: Floats) -> None:
    """The same numbers as repeated calls of `uniform`, with the state held in registers."""
    a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    for i in range(len(out)):
        bits, a, b, c, counter = next_word(a, b, c, counter)
        out[i] = _fraction(bits)
    stream[0], stream[1], stream[2], stream[3] = a, b, c, counter


@kernel_inline
def fill_words(stream: Stream, out: Stream) -> None:
    """The same for `word`."""
    a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    for i in range(len(out)):
        out[i], a, b, c, counter = next_word(a, b, c, counter)
    stream[0], stream[1], stream[2], stream[3] = a, b, c, counter


@kernel_inline
def new_keys(stream: Stream, keys: Stream) -> None:
    """`KEY_WORDS` random words make a key, which stands for all the draws of the stream that it unlocks."""
    for i in range(len(keys)):
        keys[i] = word(stream)


@kernel_inline
def unlock(key: Stream, stream: Stream) -> None:
    stream[0], stream[1], stream[2], stream[3], stream[HAS_SPARE], stream[SPARE] = key[0], key[1], key[2], 1, 0, 0


@kernel_inline
def integer(stream: Stream, count: int) -> int:
    """A draw from 0, ..., count - 1."""
    return int(uniform(stream) * count)


@kernel
def shuffle(stream: Stream, order: Integers) -> None:
    """Fill `order` with a random permutation."""
    for k in range(len(order)):
        place = integer(stream, k + 1)
        order[k] = order[place]
        order[place] = k


@kernel_part
def categorical(stream: Stream, weights: Floats) -> int:
    """An index drawn in proportion to `weights`."""
    remaining = uniform(stream) * weights.sum()
    for index in range(len(weights) - 1):
        remaining -= weights[index]
        if remaining < 0:
            return index
    return len(weights) - 1


@kernel_inline
def _across_layer(bits: np.uint64) -> tuple[float, bool]:
    """A point on one of the ziggurat's layers, and whether it is surely under the curve."""
    size = np.int64((bits >> np.uint64(9)) & np.uint64(2**52 - 1))
    return size * _SIGNED_WIDTHS[bits & np.uint64(511)], size < _INSIDE[bits & np.uint64(255)]


@kernel_part
def _near_curve(stream: Stream, bits: np.uint64) -> float:
    while True:
        x, inside = _across_layer(bits)
        layer = np.int64(bits & np.uint64(255))
        if inside:
            return x
        while layer == 0:
            beyond = -math.log1p(-uniform(stream)) / _TAIL
            if -2 * math.log1p(-uniform(stream)) > beyond * beyond:
                return -(_TAIL + beyond) if bits & np.uint64(1 << 17) else _TAIL + beyond
        if _HEIGHTS[layer] + uniform(stream) * (_HEIGHTS[layer - 1] - _HEIGHTS[layer]) < math.exp(-x * x / 2):
            return x
        bits = word(stream)


@kernel_inline
def normal(stream: Stream) -> float:
    """A standard normal draw by Marsaglia and Tsang's ziggurat, with NumPy's tables and so with its results."""
    bits = word(stream)
    x, inside = _across_layer(bits)
    return x if usually(inside) else _near_curve(stream, bits)


@kernel_part
def fill_normal(stream: Stream, out: Floats) -> None:
    """The same numbers as repeated calls of `normal`, with the state held in registers."""
    a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    for i in range(len(out)):
        bits, a, b, c, counter = next_word(a, b, c, counter)
        out[i], inside = _across_layer(bits)
        if not usually(inside):
            stream[0], stream[1], stream[2], stream[3] = a, b, c, counter
            out[i] = _near_curve(stream, bits)
            a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    stream[0], stream[1], stream[2], stream[3] = a, b, c, counter


@kernel_part
def log_gamma(stream: Stream, shape: float) -> float:
    """The log of a Gamma(shape, 1) draw, by Marsaglia and Tsang's method. It cannot underflow at tiny shapes."""
    boost = 0.0
    if shape < 1:
        boost = math.log(1 - uniform(stream)) / shape
        shape += 1
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        x = normal(stream)
        v = (1 + c * x) ** 3
        if v > 0:
            u = uniform(stream)
            if u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + d * (1 - v + math.log(v)):
                return math.log(d * v) + boost
