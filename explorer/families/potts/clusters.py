"""Swendsen and Wang's sweep: bond like neighbours at random, and give each cluster a new label."""

import math

import numpy as np

from explorer.families.potts.layout import OUTSIDE, Bytes, Model, fill_bits
from explorer.numerics.jit import kernel_inline, kernel_part, local_words
from explorer.numerics.random import Stream

BLOCK = 1024
_LEFT, _UP = 1, 2


@kernel_inline
def _root(parents: np.ndarray, site: np.uint32) -> np.uint32:
    site = parents[parents[site]]  # nearly always enough, so the loop's branch is well predicted
    while parents[site] != site:
        parents[site] = parents[parents[site]]
        site = parents[site]
    return site


@kernel_part
def sweep(model: Model, labels: Bytes, parents: np.ndarray, beta: float, stream: Stream) -> None:
    """`parents` is working space: a forest in which no site's parent comes after it."""
    space = local_words(BLOCK + BLOCK // 2 + BLOCK // 8 + 1)
    bits, joins = space[:BLOCK].view(np.uint32), space[BLOCK:].view(np.uint32)
    bonds = space[BLOCK + BLOCK // 2 + 1 :].view(np.uint8)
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
        # Runs along a row need no search. Bonds between rows are listed first, since a branch on each is a coin toss.
        own, found = parents[first:], np.uint64(0)
        for j in range(count):
            run = max(run, np.uint32((first + j) * (1 - (bonds[j] & _LEFT))))
            own[j], joins[found] = run, first + j
            found += np.uint64(bonds[j] >> 1)
        for j in range(np.int64(found)):
            start, above = parents[joins[j]], parents[np.uint32(joins[j] - stride)]
            a, b = _root(parents, start), _root(parents, above)
            parents[max(a, b)] = parents[start] = parents[above] = min(a, b)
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
