"""Simulating a lattice with no data."""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

import math
from typing import Any

import numba
import numpy as np

from explorer.families.potts import chequerboard, clusters
from explorer.families.potts.layout import (
    BOTH,
    FROM_DATA,
    GIBBS,
    MOVE,
    OUTSIDE,
    STATISTIC,
    SWENDSEN_WANG,
    Bytes,
    opened,
    parts,
)
from explorer.likelihoods.lanes import built_in
from explorer.numerics.jit import Floats, local_matrix
from explorer.numerics.random import STATE_WORDS, Stream, integer
from explorer.samplers.constants.problem import SIMULATE
from explorer.samplers.constants.replica import Link, simulate_series

#: A bare address has no length. The data's header says how much lies behind it.
UNBOUNDED = 2**40
#: Gibbs sweeps are cheap, and undo the small patches that a cluster sweep is slow to.
GIBBS_SWEEPS = 2
#: Rough nanoseconds a site, for each of `MOVES`.
SITE_COSTS = (11.0, 2.0, 8.0)


def simulate(
    theta: Any, sweeps: int, restart: int, data: Any, observed: Any, auxiliary: Any, words: Any, statistic: Any
) -> float:
    """Unless told to start from the data, it starts in the phase that is stable at beta: all one label, or noise.

    An image's large patches take hundreds of sweeps to dissolve, and above four labels the wrong phase may never go.
    """
    model, stream = opened(numba.carray(data, UNBOUNDED, np.uint8)), numba.carray(words, STATE_WORDS)
    numbers, labels, rest = parts(model, numba.carray(auxiliary, UNBOUNDED, np.uint8))
    beta, move, no_pixels = theta[0], model.numbers[MOVE], local_matrix(0, 0)
    if restart:
        from_data = model.numbers[FROM_DATA] > 0
        given = parts(model, numba.carray(observed, UNBOUNDED, np.uint8))[1] if from_data else model.blank
        for site in range(len(labels)):
            labels[site] = given[site]
        if not from_data and beta < math.log1p(math.sqrt(model.labels)):
            for site in range(len(labels)):
                labels[site] = OUTSIDE if labels[site] == OUTSIDE else integer(stream, model.labels)
    for _ in range(sweeps):
        if move != GIBBS:
            clusters.sweep(model, labels, rest[: 4 * len(labels)].view(np.uint32), beta, stream)
        for _ in range(GIBBS_SWEEPS if move == BOTH else int(move == GIBBS)):
            numbers[STATISTIC] = chequerboard.sweep(model, labels, beta, no_pixels, no_pixels, stream)
    if move == SWENDSEN_WANG or not sweeps:
        numbers[STATISTIC] = clusters.agreements(model, labels)
    statistic[0] = numbers[STATISTIC]
    return 0.0


def simulator() -> Any:
    return built_in(simulate, SIMULATE)


def course(data: Bytes, state: Bytes, beta: float, sweeps: int, stream: Stream, restart: bool = False) -> Floats:
    """S after each of these sweeps of an auxiliary state."""
    link, out = Link(simulator().address, 0, 0, data.ctypes.data, *[state.ctypes.data] * 2), np.empty((sweeps, 1))
    simulate_series(link, np.array([float(beta)]), 1, int(restart), stream, out)
    return out[:, 0]
