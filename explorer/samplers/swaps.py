"""The compiled heart of parallel tempering: move on every rung, then swap neighbours."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import types

from explorer.numerics.acceptance import accept, acceptance_probability
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part, local, typed
from explorer.numerics.random import Stream, uniform

_VECTOR, _MATRIX, _STREAM = types.float64[::1], types.float64[:, ::1], types.uint64[::1]

#: ``move(state, beta, data, settings, stream)`` changes `state` in place and leaves prior × likelihood^beta
#: invariant. ``state[0]`` is its log-likelihood, the point follows, and anything after that is the move's own.
MOVE = types.void(_VECTOR, types.float64, _MATRIX, _VECTOR, _STREAM)

UNSEEN, COOLING, HEATING = range(3)
RECENT_SWEEPS = 600


class Replicas(NamedTuple):
    """One chain of parallel tempering. A replica keeps its state and changes rung."""

    states: Floats  # (replicas, width)
    on_rung: Integers  # the replica on each rung, hottest first
    heading: Integers  # COOLING since it last left the prior, HEATING since it last reached the posterior
    round_trips: Integers  # one number
    rejection: Floats  # each pair's probability of rejecting a swap, summed over sweeps
    recent: Integers  # a ring of the last values of `on_rung`

    @classmethod
    def of(cls, states: Floats) -> "Replicas":
        rungs = len(states)
        counts = np.zeros(rungs, np.int64), np.zeros(1, np.int64)
        recent = np.zeros((RECENT_SWEEPS, rungs), np.int64)
        return cls(states, np.arange(rungs), counts[0], counts[1], np.zeros(rungs - 1), recent)

    def travels(self, steps: int) -> Integers:
        """Each replica's rung (sweeps, replicas) in the last few of `steps` sweeps."""
        return np.argsort(self.recent[np.arange(max(0, steps - RECENT_SWEEPS), steps) % RECENT_SWEEPS], axis=1)


@kernel_part
def exchange(
    betas: Floats,
    alternate: bool,
    replicas: Replicas,
    stream: Stream,
    tape: Tape,
    done: int,
) -> None:
    """Record the coldest point, followed by every rung's log-likelihood, and then offer swaps."""
    states, on_rung, rungs = replicas.states, replicas.on_rung, len(betas)
    stones, coldest, width = local(rungs - 1), states[on_rung[-1]], tape.points.shape[1] - rungs
    step = tape.first + done
    for rung in range(rungs - 1):
        stones[rung] = (betas[rung + 1] - betas[rung]) * states[on_rung[rung], 0]
    record(tape, done, coldest[1:width], coldest[0], stones)
    for rung in range(rungs):
        tape.points[step // tape.stride, width + rung] = states[on_rung[rung], 0]

    parity = step % 2 if alternate else int(uniform(stream) < 0.5)
    log_ratios = stones
    for pair in range(rungs - 1):
        if stones[pair] > -np.inf:  # no ladder could rescue a draw of zero likelihood, so it should not shape one
            log_ratios[pair] -= (betas[pair + 1] - betas[pair]) * states[on_rung[pair + 1], 0]
            replicas.rejection[pair] += 1 - acceptance_probability(log_ratios[pair])
    offer_swaps(log_ratios, parity, replicas, stream, step)


@kernel_inline
def offer_swaps(log_ratios: Floats, parity: int, replicas: Replicas, stream: Stream, step: int) -> None:
    """Offer a swap to every other pair of neighbours, and keep track of the replicas' journeys."""
    on_rung, heading, rungs = replicas.on_rung, replicas.heading, len(replicas.on_rung)
    for pair in range(parity, rungs - 1, 2):
        if accept(stream, log_ratios[pair]):
            on_rung[pair], on_rung[pair + 1] = on_rung[pair + 1], on_rung[pair]

    replicas.round_trips[0] += heading[on_rung[0]] == HEATING
    heading[on_rung[0]] = COOLING
    if heading[on_rung[-1]] == COOLING:
        heading[on_rung[-1]] = HEATING
    for rung in range(rungs):
        replicas.recent[step % RECENT_SWEEPS, rung] = on_rung[rung]


@kernel
def _sweeps(
    move: Callable,
    moves: int,
    data: Floats,
    settings: Floats,
    betas: Floats,
    alternate: bool,
    replicas: Replicas,
    stream: Stream,
    tape: Tape,
    count: int,
) -> None:
    for step in range(count):
        for rung in range(len(betas)):
            for _ in range(moves if rung else 1):  # the prior needs only one fresh draw
                move(replicas.states[replicas.on_rung[rung]], betas[rung], data, settings, stream)
        exchange(betas, alternate, replicas, stream, tape, step)


@cache
def compiled_sweeps() -> Callable:
    """The kernel, taking its move as a function pointer."""
    count, counts = types.int64, types.int64[::1]
    replicas = types.NamedTuple([_MATRIX, counts, counts, counts, _VECTOR, types.int64[:, ::1]], Replicas)
    model = types.FunctionType(MOVE), count, _MATRIX, _VECTOR
    tape = types.NamedTuple([_MATRIX, _MATRIX, count, count], Tape)
    return typed(_sweeps, types.void(*model, _VECTOR, types.boolean, replicas, _STREAM, tape, count))
