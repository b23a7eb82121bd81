"""Choosing ancestors in proportion to weights. Each scheme gives them in increasing order, with no search."""

import numpy as np
from numba.np.random.distributions import random_standard_exponential

from explorer.numerics.generator import generator
from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline
from explorer.numerics.random import Stream, fill_uniform, uniform

SCHEMES = "systematic", "stratified", "residual", "multinomial"
SYSTEMATIC, STRATIFIED, RESIDUAL, MULTINOMIAL = range(4)


@kernel_inline
def _fill_gaps(ancestors: Integers, count: int) -> None:
    """Each parent has marked its first child. One with no children was overwritten by the next."""
    latest = 0
    for child in range(count):
        latest = max(latest, ancestors[child])
        ancestors[child] = latest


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
    """Fill all but the last of `ancestors`, which is working space, as `spare` is. `total` is the weights' sum."""
    count = len(ancestors) - 1
    scale, reached = count / total, 0.0
    for child in range(count + 1):
        ancestors[child] = 0
    last = len(weights) - 1
    while last > 0 and not weights[last] > 0:  # so that rounding cannot give a child to a weight of zero
        last -= 1
    if scheme == SYSTEMATIC:
        offset = uniform(stream)
        for parent in range(last):
            reached += weights[parent]
            ancestors[np.uint64(min(int(reached * scale + offset), count))] = parent + 1
    elif scheme == STRATIFIED:
        fill_uniform(stream, spare[: count + 1])
        for parent in range(last):
            reached += weights[parent]
            place = min(reached * scale, count)
            ancestors[min(int(place + spare[int(place)]), count)] = parent + 1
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
            ancestors[min(placed + passed, count)] = parent + 1
    _fill_gaps(ancestors, count)
