"""The conditional particle filter, and the joint density of a path and the data.

A model gives no density for its first state. So a path holds the random key that made that state rather than the
state itself, which then follows the parameters.
"""

from typing import NamedTuple

import numpy as np

from explorer.filters.filtering import Filtering
from explorer.filters.forward import bench_in, bench_size, gather, weigh
from explorer.filters.resampling import draw_ancestors
from explorer.filters.source import BRIDGE, FAULT, MOVE, OBSERVE, REPLAY, SHOCKS, START, WORK, is_observed, perform
from explorer.likelihoods.estimator import OwnDataTarget
from explorer.numerics.jit import Floats, Integers, any_integer, kernel, kernel_inline, kernel_part, local, local_words
from explorer.numerics.random import KEY_WORDS, STATE_WORDS, Stream, categorical, new_keys, unlock
from explorer.numerics.vector import copy, total

#: A lane's data start with these, and go on as `parts` says. With PINNED 0 the filter is an ordinary one.
PARTICLES, LENGTH, WIDTH, DIMENSION, ANCESTORS, PINNED, SWEEPS, _FIRST = range(8)


class Parts(NamedTuple):
    path: Floats  # (times, width)
    tallies: Floats  # for each time, how often its state changed, and the sums of its shown value and its square
    theta: Floats  # at which the density was last taken
    keys: Stream  # the path's, and then each particle's
    states: Floats  # (times, particles × width)
    parents: Integers
    weights: Floats  # their logs, and then themselves
    bench: Floats
    source: Floats


def path_target(filtering: Filtering, particles: int, ancestors: bool) -> OwnDataTarget:
    """Its log-likelihood is that of each lane's own path and the data together."""
    length, width, dimension = filtering.length, filtering.width, filtering.prior.dimension
    room = length * (width + 3 + particles * (width + 1)) + dimension + KEY_WORDS * (particles + 1)
    room += 2 * particles + bench_size(particles, width)
    before = np.array([particles, length, width, dimension, ancestors, 0, 0], float)
    return filtering.target(_log_density, before, room, 0.6 * filtering.cost(0) + filtering.cost(1), noisy=False)


def path_in(data: Floats) -> tuple[Floats, Floats]:
    """A lane's path and its tallies, for Python."""
    length, width = int(data[LENGTH]), int(data[WIDTH])
    path, tallies = np.split(data[_FIRST : _FIRST + length * (width + 3)], [length * width])
    return path.reshape(length, width), tallies.reshape(3, length)


@kernel_inline
def _cut(data: Floats, size: int) -> tuple[Floats, Floats]:
    return data[:size], data[size:]


@kernel_inline
def _copy_key(keys: Stream, source: int, target: int) -> None:
    for word in range(KEY_WORDS):
        keys[KEY_WORDS * target + word] = keys[KEY_WORDS * source + word]


@kernel_part
def parts(data: Floats) -> Parts:
    count, length, width = int(data[PARTICLES]), int(data[LENGTH]), int(data[WIDTH])
    path, rest = _cut(data[_FIRST:], length * width)
    tallies, rest = _cut(rest, 3 * length)
    theta, rest = _cut(rest, int(data[DIMENSION]))
    keys, rest = _cut(rest, KEY_WORDS * (count + 1))
    states, rest = _cut(rest, length * count * width)
    parents, rest = _cut(rest, length * count)
    weights, rest = _cut(rest, 2 * count)
    bench, source = _cut(rest, count * (2 + width) + 2)
    by_time = states.reshape(length, -1), parents.view(np.int64).reshape(length, -1)
    shaped = path.reshape(length, -1), tallies.reshape(3, -1)
    return Parts(shaped[0], shaped[1], theta, keys.view(np.uint64), by_time[0], by_time[1], weights, bench, source)


@kernel_part
def _start(own: Parts, key: Stream, state: Floats) -> None:
    stream = local_words(STATE_WORDS)
    unlock(key, stream)
    perform(own.source, START, 0, own.theta, stream, state, state, own.weights[:1])


@kernel_part
def _density(theta: Floats, data: Floats, stream: Stream) -> float:
    own, summed = parts(data), local(1)
    copy(theta, own.theta)
    if not data[PINNED]:
        return -np.inf
    _start(own, own.keys, own.path[0])
    summed[0] = 0.0
    for t in range(len(own.path)):
        if t:
            perform(own.source, BRIDGE, t, theta, stream, own.path[t - 1], own.path[t], summed)
        if is_observed(own.source, t):
            perform(own.source, OBSERVE, t, theta, stream, own.path[t], own.path[t], summed)
        if own.source[FAULT] or not summed[0] < np.inf:
            own.source[FAULT] = own.source[FAULT] or t + 1
            return np.inf
        if summed[0] == -np.inf:
            break
    own.source[WORK] += len(own.path)
    return summed[0]


def _log_density(theta: Floats, data: Floats, stream: Stream) -> float:
    return _density(theta, data, stream)


@kernel_part
def _on_whole_path(data: Floats, task: int, theta: Floats, stream: Stream) -> float:
    """Between filters, the particles' room holds the shocks and the observations' log densities."""
    own = parts(data)
    room = own.states.reshape(-1)
    logs = room[own.path.size :][: len(own.path)]
    perform(own.source, task, 0, theta, stream, room, own.path.reshape(-1), logs)
    own.source[WORK] += len(own.path)
    return total(logs) if task == REPLAY else 0.0


@kernel_part
def hold_shocks(data: Floats, theta: Floats, stream: Stream) -> None:
    """Find the random numbers that would have made the path at these parameters."""
    own = parts(data)
    copy(theta, own.theta)
    _start(own, own.keys, own.path[0])  # it may still be the first state of a proposal that was refused
    _on_whole_path(data, any_integer(SHOCKS), theta, stream)


@kernel_part
def replay(data: Floats, theta: Floats, stream: Stream) -> float:
    """Make the path again from the shocks that are held, and give the log density of the data given it."""
    return _on_whole_path(data, any_integer(REPLAY), theta, stream)


@kernel_part
def _forwards(data: Floats, own: Parts, pinned: bool, stream: Stream) -> bool:
    """The pinned particle is the last. False means a fault, or that every particle died."""
    source, theta, count, width = own.source, own.theta, int(data[PARTICLES]), int(data[WIDTH])
    bench, log_weights, weights = bench_in(own.bench, count), own.weights[:count], own.weights[count:]
    free = count - pinned
    new_keys(stream, own.keys[KEY_WORDS:])
    if pinned:
        _copy_key(own.keys, 0, count)
    for i in range(count):
        _start(own, own.keys[KEY_WORDS * (i + 1) :], own.states[0, i * width : (i + 1) * width])
    for t in range(len(own.path)):
        states = own.states[t]
        if t:
            draw_ancestors(weights, stream, bench.spare, bench.ancestors[:free])
            bench.ancestors[free] = free
            if pinned and data[ANCESTORS]:  # Lindsten, Jordan and Schön (2014)
                perform(source, BRIDGE, t, theta, stream, own.states[t - 1], own.path[t], log_weights)
                if weigh(source, t, log_weights, weights)[1] > 0:
                    bench.ancestors[free] = categorical(stream, weights)
            for i in range(count):
                own.parents[t, i] = bench.ancestors[i]
            gather(own.states[t - 1], bench.ancestors, width, bench.old)
            perform(source, MOVE, t, theta, stream, bench.old, states, log_weights[:free])
            copy(own.path[t, : width * pinned], states[free * width :])
        for i in range(count):
            log_weights[i] = 0.0
        if is_observed(source, t) and not source[FAULT]:
            perform(source, OBSERVE, t, theta, stream, bench.old, states, log_weights)
        alive = weigh(source, t, log_weights, weights)[1] > 0
        source[WORK] += count
        if source[FAULT] or not alive:
            return False
    return True


@kernel
def renew_path(data: Floats, conditional: bool, shown: int, stream: Stream) -> bool:
    """Draw a new path at the parameters whose density was last taken. False means that it is left as it was."""
    own, count, width = parts(data), int(data[PARTICLES]), int(data[WIDTH])
    if not _forwards(data, own, conditional and data[PINNED] != 0, stream):
        return False
    chosen = categorical(stream, own.weights[count:])
    for t in range(len(own.path) - 1, -1, -1):
        state = own.states[t, chosen * width : (chosen + 1) * width]
        own.tallies[0, t] += state[shown] != own.path[t, shown]
        own.tallies[1, t] += state[shown]
        own.tallies[2, t] += state[shown] ** 2
        copy(state, own.path[t])
        chosen = own.parents[t, chosen] if t else chosen
    _copy_key(own.keys, chosen + 1, 0)
    data[PINNED], data[SWEEPS] = 1, data[SWEEPS] + 1
    return True
