"""Choosing ancestors in proportion to weights."""

import numpy as np
from numba.np.random.distributions import random_standard_exponential

from explorer.numerics.generator import generator
from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, usually
from explorer.numerics.random import Stream, fill_uniform, uniform

SCHEMES = "systematic", "stratified", "residual", "multinomial"
SYSTEMATIC, STRATIFIED, RESIDUAL, MULTINOMIAL = range(4)
#: Few parents have more children than this.
FEW = 4


@kernel_inline
def _adopt(ancestors: Integers, parent: int, first: int, end: int) -> int:
    """Give a parent the children from `first` up to `end`, and give the next one's first.

    A loop of so uncertain a length would be mispredicted. So it writes a few, and later parents overwrite the excess.
    """
    if usually(end <= first + FEW <= len(ancestors)):
        for child in range(FEW):
            ancestors[np.uint64(first + child)] = parent
        return end
    end = min(end, len(ancestors))
    for child in range(first, end):
        ancestors[child] = parent
    return end


@kernel_inline
def _ordered_uniforms(stream: Stream, out: Floats) -> None:
    """Running sums of exponentials, over one more."""
    total, bits = 0.0, generator(stream).bit_generator
    for i in range(len(out)):
        out[i] = total = total + random_standard_exponential(bits)
    scale = 1 / (total + random_standard_exponential(bits))
    for i in range(len(out)):
        out[i] *= scale


@kernel
def resample(scheme: int, weights: Floats, total: float, stream: Stream, spare: Floats, ancestors: Integers) -> None:
    """Fill all but the last of `ancestors`, which is working space, as `spare` is. `total` is the weights' sum.

    Each scheme gives them in increasing order, with no search.
    """
    count = len(ancestors) - 1
    scale, reached, first = count / total, 0.0, 0
    last = len(weights) - 1
    while last > 0 and not weights[last] > 0:  # so that rounding cannot give a child to a weight of zero
        last -= 1
    if scheme == SYSTEMATIC:
        offset = uniform(stream)
        for parent in range(last):
            reached += weights[parent]
            first = _adopt(ancestors, parent, first, int(reached * scale + offset))
    elif scheme == STRATIFIED:
        fill_uniform(stream, spare[: count + 1])
        for parent in range(last):
            reached += weights[parent]
            place = min(reached * scale, count)
            first = _adopt(ancestors, parent, first, int(place + spare[int(place)]))
    else:
        share, sure, left = scale * (scheme == RESIDUAL), 0, 0.0
        for parent in range(last + 1):
            sure += int(weights[parent] * share)
            left += weights[parent] * scale - int(weights[parent] * share)
        points, placed, passed = spare[: max(count - sure, 0)], 0, 0
        _ordered_uniforms(stream, points)
        for parent in range(last):
            placed += int(weights[parent] * share)
            reached += weights[parent] * scale - int(weights[parent] * share)
            while passed < len(points) and points[passed] * left < reached:
                passed += 1
            first = _adopt(ancestors, parent, first, placed + passed)
    _adopt(ancestors, last, first, count)


@kernel
def draw_ancestors(weights: Floats, stream: Stream, spare: Floats, ancestors: Integers) -> None:
    """Independent draws, in no order. It turns `weights` into their running sums.

    All the children bisect those in step, which for a few is several times quicker than sorted draws.
    """
    total, marks, span = 0.0, spare[: len(ancestors)], len(weights)
    for parent in range(len(weights)):
        weights[parent] = total = total + weights[parent]
    fill_uniform(stream, marks)
    for child in range(len(ancestors)):
        ancestors[child], marks[child] = 0, marks[child] * total
    while span > 1:
        half = span // 2
        for child in range(len(ancestors)):
            ancestors[child] += half & -np.int64(weights[np.uint64(ancestors[child] + half - 1)] <= marks[child])
        span -= half
