"""The g-and-k distribution, which is defined by its quantiles and so is easy to draw from but has no handy density."""

import math

import numpy as np
from scipy import stats

from explorer.core.settings import Data
from explorer.errors import InputError
from explorer.families.simulated.base import FromColumn
from explorer.numerics.gaussian import quantile
from explorer.numerics.jit import Floats, kernel, kernel_inline, local
from explorer.numerics.random import Stream, log_gamma, normal
from explorer.priors.prior import Prior
from explorer.simulators.problem import summaries_setting
from explorer.simulators.source import DONE

NAMES = "median", "spread", "skewness", "kurtosis"
OCTILES = 7
ASYMMETRY = 0.8  # the usual c


@kernel_inline
def _value(theta: Floats, z: float) -> float:
    return theta[0] + theta[1] * (1 + ASYMMETRY * math.tanh(theta[2] * z / 2)) * (1 + z * z) ** theta[3] * z


@kernel
def _summarise(octiles: Floats, out: Floats) -> None:
    """Drovandi and Pettitt's (2011) robust measures."""
    spread = octiles[5] - octiles[1]
    out[0], out[1], out[2] = octiles[3], spread, (octiles[5] + octiles[1] - 2 * octiles[3]) / spread
    out[3] = (octiles[6] - octiles[4] + octiles[2] - octiles[0]) / spread


def _simulate(theta: Floats, spacings: Floats, stream: Stream, out: Floats) -> float:
    """Uniform order statistics are ratios of sums of gammas, so no sample is drawn or sorted."""
    octiles, total = local(OCTILES + 1), 0.0
    for i in range(OCTILES + 1):
        octiles[i] = total = total + math.exp(log_gamma(stream, spacings[i]))
    for i in range(OCTILES):
        octiles[i] = _value(theta, quantile(octiles[i] / total))
    _summarise(octiles, out)
    for i in range(len(NAMES), len(out)):
        out[i] = _value(theta, normal(stream))
    return DONE


class GAndK(FromColumn):
    """The g-and-k distribution: a location a, a scale b, a skewness g and a tail weight k."""

    key = "g-and-k"
    label = "g-and-k"
    data_kind = "sample"
    datasets = ("g-and-k-sample", "enzyme")
    simulate = _simulate
    cost = 700.0

    data = Data(datasets[0], doc="A sample: a bundled name, a file or numbers.")
    summaries = summaries_setting(NAMES, NAMES)

    def _ranks(self) -> np.ndarray:
        return np.round(np.arange(1, OCTILES + 1) * (len(self.series.values) + 1) / (OCTILES + 1)).astype(int)

    def observed_summaries(self) -> Floats:
        _summarise(np.sort(self.series.values)[self._ranks() - 1], out := np.empty(len(NAMES)))
        if not out[1]:
            raise InputError(f"Half of the values of {self.series.column!r} are equal. g-and-k needs continuous data.")
        return out

    def make_prior(self) -> Prior:
        """It follows the data's units, and is wide in them."""
        median, spread = self.observed_summaries()[:2]
        laws = {"a": stats.uniform(median - 2 * spread, 4 * spread), "b": stats.uniform(0, 2 * spread)}
        return Prior(laws | {"g": stats.uniform(-6, 12), "k": stats.uniform(0, 3)})

    def simulator_data(self) -> Floats:
        return np.diff([0, *self._ranks(), len(self.series.values) + 1])
