"""Swendsen and Wang's sweep: bond like neighbours at random, and give each cluster a new label."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from explorer.families.potts.layout import OUTSIDE, Bytes, Model, fill_bits
from explorer.numerics.forests import join
from explorer.numerics.jit import kernel_inline, kernel_part, local_words
from explorer.numerics.random import Stream

BLOCK = 1024
_LEFT, _UP = 1, 2
_EACH_BYTE, _GATHER = np.uint64(0x0101010101010101), np.uint64(0x0102040810204080)


@kernel_inline
def _as_bits(bonds: Stream, kind: int) -> np.uint64:
    """A bit for each of the first 64 sites that has this kind of bond. `bonds` has eight sites in a word."""
    bits = np.uint64(0)
    for word in range(8):
        ones = (bonds[word] // np.uint64(kind)) & _EACH_BYTE
        bits |= ((ones * _GATHER) >> np.uint64(56)) << np.uint64(8 * word)
    return bits


@kernel_part
def sweep(model: Model, labels: Bytes, parents: np.ndarray, beta: float, stream: Stream) -> None:
    """`parents` is working space: a forest of the clusters."""
    space, packed = local_words(BLOCK), local_words(BLOCK // 8)
    bits, bonds = space.view(np.uint32), packed.view(np.uint8)
    stride, end = model.stride, len(labels) - model.stride
    threshold, run = np.uint32(-math.expm1(-beta) * (2**32 - 1)), np.uint32(0)
    for first in range(stride + 1, end, BLOCK):
        count = min(BLOCK, end - first)
        here, left, up, later = labels[first:], labels[first - 1 :], labels[first - stride :], bits[count:]
        fill_bits(model, stream, space[:count])
        for j in range(count):
            inside = here[j] != OUTSIDE
            across = inside & (here[j] == left[j]) & (bits[j] < threshold)
            bonds[j] = _LEFT * across + _UP * (inside & (here[j] == up[j]) & (later[j] < threshold))
        bonds[count:] = 0
        # A site's first parent is the start of its run along the row, so only bonds between rows need a search.
        for done in range(0, count, 64):
            site, size, own = first + done, min(64, count - done), parents[first + done :]
            starts, upward = ~_as_bits(packed[done // 8 :], _LEFT), _as_bits(packed[done // 8 :], _UP)
            for j in range(size):
                earlier = starts << np.uint64(63 - j)
                own[j] = np.uint32(site + j - np.int64(leading_zeros(earlier))) if earlier else run
            run = own[size - 1]
            while upward:
                below = site + np.int64(trailing_zeros(upward))
                upward &= upward - np.uint64(1)
                join(parents, below, below - stride)
    for first in range(stride + 1, end, BLOCK):
        count = min(BLOCK, end - first)
        here, own = labels[first:], parents[first:]
        fill_bits(model, stream, space[: (count + 1) // 2])
        for j in range(count):
            fresh = np.uint8((np.uint64(bits[j]) * np.uint64(np.uint32(model.labels))) >> np.uint64(32))
            here[j] = fresh if here[j] != OUTSIDE else np.uint8(OUTSIDE)
        for j in range(count):
            here[j] = labels[own[j]]


@kernel_part
def agreements(model: Model, labels: Bytes) -> int:
    statistic, here, left = 0, labels[model.stride :], labels[model.stride - 1 :]
    for j in range(len(here)):
        inside = here[j] != OUTSIDE
        statistic += (inside & (here[j] == left[j])) + (inside & (here[j] == labels[j]))
    return statistic
