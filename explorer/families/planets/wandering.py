"""One particle's walk among the levels of diffusive nested sampling (Brewer, Pártay and Csányi 2011).

A sweep makes some moves that leave the mixture of levels invariant, births and deaths of planets among them, and then
tries one shortcut. The state, divided by its weight in that mixture, adds a term to the evidence of its count.
"""

from typing import NamedTuple

import numpy as np

from explorer.families.planets.model import COUNT, MOST, point_of
from explorer.families.planets.moves import KINDS, MOVES_A_SWEEP, Ensemble, move, weigh
from explorer.families.planets.shortcuts import Shortcuts, leap
from explorer.numerics.acceptance import accept
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, Integers, kernel, local
from explorer.numerics.random import Stream
from explorer.numerics.vector import copy

#: A particle's counters: its visits to the posterior, how many of those make one kept draw, whether it has been to the
#: prior since the last, and its journeys from the prior to the posterior.
VISITS, STRIDE, FRESH, JOURNEYS = range(4)


class Particle(NamedTuple):
    state: Floats
    spare: Floats  # room for another state
    stream: Stream
    counters: Integers
    draws: Floats  # from the posterior: a log-likelihood, then a point
    best: Floats  # the same for the highest likelihood with each count
    tried: Integers  # by shell, kind of move, and whether it was accepted

    @classmethod
    def at(cls, state: Floats, stream: Stream, keep: int, width: int, most: int) -> "Particle":
        counters, best = np.zeros(16, np.int64), np.zeros((most + 1, 1 + width))  # no two counters share a cache line
        counters[STRIDE], best[:, 0] = 1, -np.inf
        draws, tried = np.zeros((keep // 2 * 2, 1 + width)), np.zeros((1, KINDS, 2), np.int64)
        return cls(state.copy(), state.copy(), stream, counters, draws, best, tried)

    @property
    def held(self) -> Floats:
        return self.draws[: self.counters[VISITS] // self.counters[STRIDE]]


@kernel
def wander(
    particle: Particle,
    data: Floats,
    settings: Floats,
    ensemble: Ensemble,
    shortcuts: Shortcuts,
    tape: Tape,
    values: Floats,
) -> None:
    """Make a sweep for each row of `values`, which gets the log-likelihood and the count.

    The tape gets the count, and terms whose means are in proportion to each count's evidence and to the prior's mass.
    """
    state, spare, stream, counters, draws, best, tried = particle
    point, terms = point_of(state, settings), local(int(settings[MOST]) + 2)
    shift = np.inf
    for each in ensemble.shifts:
        shift = min(shift, each)
    for sweep in range(len(values)):
        for _ in range(MOVES_A_SWEEP):
            shell, kind, accepted = move(state, data, settings, ensemble, stream)
            tried[shell, kind, int(accepted)] += 1
        shell, kind, accepted = leap(state, spare, data, settings, ensemble, shortcuts, stream)
        tried[shell, kind, int(accepted)] += 1
        values[sweep, 0], values[sweep, 1] = state[0], point[COUNT]
        if state[0] > best[int(point[COUNT]), 0]:
            copy(state[: best.shape[1]], best[int(point[COUNT])])
        shell, log_weight, _ = weigh(ensemble, state[0], point[COUNT])
        for count in range(len(terms) - 1):
            terms[count] = state[0] - log_weight if count == point[COUNT] else -np.inf
        terms[-1] = -log_weight
        record(tape, sweep, point[:1], state[0], terms)
        counters[FRESH] |= shell == 0
        # The posterior is one part of the mixture. Given that a state belongs to that part, it is a posterior draw.
        if accept(stream, state[0] + shift - log_weight):
            counters[JOURNEYS] += counters[FRESH]
            counters[FRESH] = 0
            if counters[VISITS] == len(draws) * counters[STRIDE]:
                for slot in range(len(draws) // 2):
                    copy(draws[2 * slot + 1], draws[slot])
                counters[STRIDE] *= 2
            copy(state[: draws.shape[1]], draws[counters[VISITS] // counters[STRIDE]])
            counters[VISITS] += 1
