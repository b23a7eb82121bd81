"""Lotka and Volterra's predators and prey, one birth, meal or death at a time (Gillespie's algorithm)."""

import math

import numpy as np
from numba.np.random.distributions import random_standard_exponential
from scipy import stats

from explorer.core.settings import Data
from explorer.errors import InputError
from explorer.families.simulated.base import BuiltIn
from explorer.numerics.generator import generator
from explorer.numerics.jit import Floats, kernel, local_matrix
from explorer.numerics.random import Stream, uniform
from explorer.numerics.vector import dot, total
from explorer.priors.prior import Prior
from explorer.simulators.problem import summaries_setting
from explorer.simulators.source import DONE

SPECIES = "prey", "predators"
NAMES = (*(f"{kind} {what}" for kind in SPECIES for what in ("mean", "spread", "lag 1", "lag 2")), "correlation")
START, INTERVAL, COUNTS = (50, 100), 0.5, 32
#: Once the predators die out the prey multiply without end. Such a simulation fails, and counts as a rejection.
MOST_PREY = 2000


@kernel
def _summarise(counts: Floats, out: Floats) -> None:
    """Each species' log mean, log variance and two autocorrelations, and their correlation."""
    scores = local_matrix(2, COUNTS)
    for kind in range(2):
        own, first = scores[kind], 4 * kind
        mean = total(counts[kind]) / COUNTS
        for t in range(COUNTS):
            own[t] = counts[kind, t] - mean
        squares = dot(own, own) + 1
        for t in range(COUNTS):
            own[t] /= math.sqrt(squares)
        out[first], out[first + 1] = math.log(1 + mean), math.log(squares / COUNTS)
        out[first + 2], out[first + 3] = dot(own[1:], own), dot(own[2:], own)
    out[8] = dot(scores[0], scores[1])


def _simulate(theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    counts, bits = local_matrix(2, COUNTS), generator(stream).bit_generator
    prey, predators, birth, predation, death = float(START[0]), float(START[1]), theta[0], theta[1], theta[2]
    for t in range(COUNTS):
        left = INTERVAL
        while True:
            births, meals = birth * prey, predation * prey * predators
            rate = births + meals + death * predators
            left -= random_standard_exponential(bits) / rate
            if not left > 0:  # waiting times have no memory, so the next interval can start afresh
                break
            pick = uniform(stream) * rate
            born, died = pick < births, pick >= births + meals
            prey, predators = prey + (2 * born + died - 1), predators + (1 - born - 2 * died)
            if prey > MOST_PREY:
                out[0] = np.nan
                return DONE
        counts[0, t], counts[1, t] = prey, predators
    _summarise(counts, out)
    for i in range(len(out) - len(NAMES)):
        out[len(NAMES) + i] = counts[i % 2, i // 2]
    return DONE


class PredatorPrey(BuiltIn):
    """Rates of birth, predation and death, from 32 counts of prey and predators."""

    key = "predator-prey"
    label = "Predator and prey"
    simulate = _simulate
    cost = 30_000.0
    datasets = ("predator-prey-counts",)

    data = Data(datasets[0], doc="32 counts of prey and predators, half a unit of time apart, from 50 and 100.")
    summaries = summaries_setting(NAMES, NAMES)

    def check(self) -> None:
        counts = self.observed_data()
        if len(counts) != COUNTS or counts.min() < 0 or not np.ptp(counts, axis=0).all():
            raise InputError(f"{self.key} needs {COUNTS} counts each of prey and predators, which vary.")
        super().check()

    def make_prior(self) -> Prior:
        lowest = {"birth": 0.25, "predation": 0.002, "death": 0.2}
        return Prior({name: stats.loguniform(1, 15, scale=low) for name, low in lowest.items()})

    def observed_data(self) -> Floats:
        return self.remember("counts", lambda: self.data.select(SPECIES).values)

    def observed_summaries(self) -> Floats:
        _summarise(np.ascontiguousarray(self.observed_data().T), out := np.empty(len(NAMES)))
        return out

    def simulator_data(self) -> Floats:
        return np.zeros(1)
