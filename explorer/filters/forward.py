"""The particle filter (Gordon, Salmond and Smith 1993). At each time, `step` does four things.

1. If too few particles are effective, resample them, and make their weights equal again.
2. Move each by the model. Or move it by a guide, and weigh it by the model's density over the guide's.
3. Weigh each by the density of the observation.
4. Estimate the likelihood so far: its value at the last resampling, times the mean weight. That is unbiased.

A filter's whole state is one flat array, so it can be copied and needs no history.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.filters.resampling import resample
from explorer.filters.source import FAULT, GUIDE, MOVE, OBSERVE, START, WIDTH, WORK, is_observed, perform
from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part, kernel_reduction
from explorer.numerics.random import Stream
from explorer.numerics.vector import copy, exp, highest, sort_together

#: A filter's options. It resamples when the effective share of its particles is at most THRESHOLD.
PARTICLES, SCHEME, THRESHOLD, GUIDED, SORTED, OPTIONS = range(6)
#: A filter's state starts with these. BANKED is the log-likelihood at the last resampling, and TOTAL the weights' sum.
LOG_LIKELIHOOD, BANKED, TOTAL, ESS, RESAMPLED, _FIRST = 0, 1, 2, 3, 4, 8


class Swarm(NamedTuple):
    """Views of a filter's state. Log weights run from the last resampling, and weights are scaled to at most 1."""

    figures: Floats
    log_weights: Floats
    weights: Floats
    states: Floats


class Bench(NamedTuple):
    """Views of the working space, which filters on one thread can share."""

    old: Floats
    spare: Floats
    ancestors: Integers


def swarm_size(particles: int, width: int) -> int:
    return _FIRST + particles * (2 + width)


def bench_size(particles: int, width: int) -> int:
    return particles * (2 + width) + 2


@kernel_inline
def swarm_in(block: Floats, particles: int) -> Swarm:
    rest = block[_FIRST:]
    return Swarm(block[:_FIRST], rest[:particles], rest[particles : 2 * particles], rest[2 * particles :])


@kernel_inline
def bench_in(block: Floats, particles: int) -> Bench:
    whole = block[particles + 1 : 2 * particles + 2].view(np.int64)
    return Bench(block[2 * particles + 2 :], block[: particles + 1], whole)


@kernel_reduction
def _sums(weights: Floats) -> tuple[float, float]:
    total = squares = 0.0
    for i in range(len(weights)):
        total, squares = total + weights[i], squares + weights[i] * weights[i]
    return total, squares


@kernel_part
def weigh(source: Floats, t: int, log_weights: Floats, weights: Floats) -> tuple[float, float, float]:
    """Fill `weights`. Give the log of the mean weight, the sum of the scaled ones, and their effective number."""
    shift = highest(log_weights)
    if shift == -np.inf:
        return shift, 0.0, 0.0
    for i in range(len(weights)):
        weights[i] = exp(log_weights[i] - shift)
    total, squares = _sums(weights)
    if not 0 < total < np.inf:  # a NaN or +inf among them
        source[FAULT] = source[FAULT] or t + 1
    return shift + math.log(total / len(weights)), total, total * total / squares


@kernel_part
def gather(states: Floats, ancestors: Integers, width: int, out: Floats) -> None:
    if width == 1:
        for i in range(len(out)):
            out[i] = states[np.uint64(ancestors[i])]
        return
    for i in range(len(out) // width):
        for column in range(width):
            out[i * width + column] = states[ancestors[i] * width + column]


@kernel_inline
def _bucket(value: float, low: float, scale: float, count: int) -> np.uint64:
    place = (value - low) * scale
    return np.uint64(int(place) if 0 <= place < count else count - 1)


@kernel_inline
def _roughly_sort(values: Floats, starts: Integers, out: Floats, order: Integers) -> None:
    """Into as many equal buckets as there are values. It leaves a true sort few branches to mispredict."""
    count, low, high = len(values), np.inf, -np.inf
    for i in range(count):
        starts[i], low, high = 0, min(low, values[i]), max(high, values[i])
    scale, end = count / (high - low), 0
    for i in range(count):
        starts[_bucket(values[i], low, scale, count)] += 1
    for bucket in range(count):
        starts[bucket], end = end, end + starts[bucket]
    for i in range(count):
        own = _bucket(values[i], low, scale, count)
        place = np.uint64(starts[own])
        out[place], order[place], starts[own] = values[i], i, starts[own] + 1


@kernel_part
def _sort(swarm: Swarm, bench: Bench, width: int) -> None:
    """By their last coordinate, so that a small change in the weights gives a particle a neighbour as its parent."""
    order, count = bench.ancestors, len(swarm.weights)
    _roughly_sort(swarm.states[width - 1 : count * width : width], bench.old.view(np.int64), bench.spare, order)
    sort_together(bench.spare[:count], order)
    copy(swarm.states, bench.old)
    gather(bench.old, order, width, swarm.states)
    copy(swarm.weights, bench.spare)
    gather(bench.spare, order, 1, swarm.weights)


@kernel_part
def step(source: Floats, options: Floats, theta: Floats, stream: Stream, swarm: Swarm, bench: Bench, t: int) -> None:
    """Take the filter to time `t`, leaving each particle's parent in the bench if it was resampled."""
    figures, log_weights, count, width = swarm.figures, swarm.log_weights, len(swarm.weights), int(source[WIDTH])
    if t and figures[LOG_LIKELIHOOD] == -np.inf:
        figures[RESAMPLED] = 0
        return
    figures[RESAMPLED] = t > 0 and figures[ESS] <= options[THRESHOLD] * count * (1 + 1e-9) and options[THRESHOLD] > 0
    if figures[RESAMPLED]:
        if options[SORTED]:
            _sort(swarm, bench, width)
        resample(int(options[SCHEME]), swarm.weights, figures[TOTAL], stream, bench.spare, bench.ancestors)
        gather(swarm.states, bench.ancestors, width, bench.old)
    elif t:
        copy(swarm.states, bench.old)
    if figures[RESAMPLED] or not t:
        figures[BANKED] = figures[LOG_LIKELIHOOD] if t else 0.0
        for i in range(count):
            log_weights[i] = 0.0
    task = START if not t else GUIDE if options[GUIDED] and is_observed(source, t) else MOVE
    perform(source, task, t, theta, stream, bench.old, swarm.states, log_weights)
    if is_observed(source, t) and not source[FAULT]:
        perform(source, OBSERVE, t, theta, stream, bench.old, swarm.states, log_weights)
    log_mean, figures[TOTAL], figures[ESS] = weigh(source, t, log_weights, swarm.weights)
    figures[LOG_LIKELIHOOD] = figures[BANKED] + log_mean
    source[WORK] += count


@kernel
def run_filter(
    source: Floats, options: Floats, theta: Floats, stream: Stream, block: Floats, room: Floats, first: int, last: int
) -> float:
    """Take the filter in `block` through times `first` to `last` - 1. Give its log-likelihood, or +inf at a fault."""
    swarm, bench = swarm_in(block, int(options[PARTICLES])), bench_in(room, int(options[PARTICLES]))
    for t in range(first, last):
        step(source, options, theta, stream, swarm, bench, t)
        if source[FAULT]:
            return np.inf
    return block[LOG_LIKELIHOOD]
