"""Poisson or geometric? The total is sufficient within each model, and yet cannot choose between them.

The example is from Grelaud et al. (2009) and Robert, Cornuet, Marin and Pillai (2011).
"""

import math

import numpy as np
import param
from numba.np.random.distributions import random_poisson, random_standard_exponential
from scipy import special, stats

from explorer.core.result import Result
from explorer.errors import InputError
from explorer.families.simulated.base import BuiltIn
from explorer.models.choice import Choice
from explorer.numerics.generator import generator
from explorer.numerics.jit import Floats, kernel, local
from explorer.numerics.random import Stream
from explorer.numerics.vector import copy
from explorer.priors.prior import Prior
from explorer.simulators.problem import summaries_setting
from explorer.simulators.source import DONE

NAMES = "total", "log factorials"
MOST_COUNTS, TABULATED = 1000, 256
_LOG_FACTORIALS = special.gammaln(np.arange(TABULATED) + 1.0)


@kernel
def _summarise(counts: Floats, out: Floats) -> None:
    out[0] = out[1] = 0.0
    for count in counts:
        out[0] += count
        out[1] += _LOG_FACTORIALS[int(count)] if count < TABULATED else math.lgamma(count + 1)


def _simulate(theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    counts, bits, decay = local(int(data[0])), generator(stream).bit_generator, -math.log1p(-theta[2])
    for i in range(len(counts)):
        counts[i] = np.floor(random_standard_exponential(bits) / decay) if theta[0] else random_poisson(bits, theta[1])
    _summarise(counts, out)
    copy(counts[: len(out) - len(NAMES)], out[len(NAMES) :])
    return DONE


class PoissonOrGeometric(Choice, BuiltIn):
    """Are these counts Poisson or geometric? ABC on their total alone gives the wrong answer."""

    key = "poisson-or-geometric"
    label = "Poisson or geometric"
    labels = "Poisson", "geometric"
    data_kind = "sample"
    simulate = _simulate
    generative = "explorer.families.simulated.generative:CountData"

    counts = param.List([0, 0, 0, 1, 9], item_type=(int, float), doc="The counts that the two models must explain.")
    summaries = summaries_setting(NAMES, NAMES)

    @property
    def cost(self) -> float:
        return 50.0 + 20 * len(self.counts)

    def check(self) -> None:
        counts = self.observed_data()
        if not (0 < len(counts) <= MOST_COUNTS and np.all((counts >= 0) & (counts < 1e9) & (counts % 1 == 0))):
            raise InputError(f"counts must be from 1 to {MOST_COUNTS:,} whole numbers, none below 0.")

    def make_prior(self) -> Prior:
        return Prior({"model": stats.randint(0, 2), "Poisson: rate": stats.expon(), "geometric: p": stats.uniform()})

    def observed_data(self) -> Floats:
        return np.array(self.counts, float)

    def observed_summaries(self) -> Floats:
        _summarise(self.observed_data(), out := np.empty(len(NAMES)))
        return out

    def simulator_data(self) -> Floats:
        return np.array([len(self.counts)])

    def exact_log_bayes_factor(self, total_only: bool = False) -> float:
        """For Poisson, given the whole data or just their total."""
        size, (total, log_factorials) = len(self.counts), self.observed_summaries()
        poisson = math.lgamma(total + 1) - (total + 1) * math.log(size + 1)
        geometric = special.betaln(size + 1, total + 1)
        if total_only:  # each model's chance of the total, over all the ways to split it
            log_factorials = math.lgamma(total + 1) - total * math.log(size)
            geometric += math.lgamma(total + size) - math.lgamma(total + 1) - math.lgamma(size)
        return float(poisson - log_factorials - geometric)

    def conclude(self, result: Result) -> None:
        super().conclude(result)
        result.extras["exact_log_bayes_factor"] = self.exact_log_bayes_factor()
