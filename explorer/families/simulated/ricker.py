"""Ricker's map, N[t+1] = r N[t] exp(-N[t] + noise), counted with Poisson error. It is chaotic when r is large."""

import math

import numpy as np
from numba.np.random.distributions import random_poisson
from scipy import stats

from explorer.core.settings import Data
from explorer.errors import InputError
from explorer.families.simulated.base import FromColumn
from explorer.numerics.generator import generator
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, local
from explorer.numerics.random import Stream, normal
from explorer.numerics.vector import copy, dot, sort, total
from explorer.priors.prior import Prior
from explorer.simulators.problem import summaries_setting
from explorer.simulators.source import DONE

LAGS, POWERS, TABULATED, BURN_IN = 6, 3, 512, 30
NAMES = (
    *("mean", "zeros", *(f"lag {lag}" for lag in range(LAGS))),
    *(*(f"steps {power}" for power in range(1, POWERS + 1)), "growth", "crowding"),
)
_ROOTS = np.arange(TABULATED) ** 0.3


@kernel_part
def _autoregression(y: Floats, out: Floats) -> None:
    """Of y[t+1]^0.3 on y[t]^0.3 and y[t]^0.6, with a slight ridge for series that are nearly all zero."""
    roots = local(len(y))
    for t in range(len(y)):
        roots[t] = _ROOTS[int(y[t])] if y[t] < TABULATED else y[t] ** 0.3
    second = third = fourth = linear = square = 0.0
    for t in range(len(y) - 1):
        x, following = roots[t], roots[t + 1]
        second, third, fourth = second + x**2, third + x**3, fourth + x**4
        linear, square = linear + x * following, square + x**2 * following
    second, fourth = second + 1e-3, fourth + 1e-3
    determinant = second * fourth - third**2
    out[0], out[1] = (fourth * linear - third * square) / determinant, (second * square - third * linear) / determinant


@kernel_inline
def _ordered_steps(y: Floats, steps: Floats) -> None:
    for t in range(len(steps)):
        steps[t] = y[t + 1] - y[t]
    sort(steps)


@kernel
def _summarise(y: Floats, projection: Floats, out: Floats) -> None:
    """Wood's (2010) thirteen. `projection` regresses ordered steps on powers of the observed ones."""
    length, centred, steps = len(y), local(len(y)), local(len(y) - 1)
    out[0], out[1] = total(y) / length, 0
    for t in range(length):
        centred[t] = y[t] - out[0]
        out[1] += y[t] == 0
    for lag in range(LAGS):
        out[2 + lag] = dot(centred[lag:], centred) / length
    _ordered_steps(y, steps)
    for power in range(POWERS):
        out[2 + LAGS + power] = dot(steps, projection[power * len(steps) :])
    _autoregression(y, out[2 + LAGS + POWERS :])


def _simulate(theta: Floats, projection: Floats, stream: Stream, out: Floats) -> float:
    y, log_size, bits = local(len(projection) // POWERS + 1), 0.0, generator(stream).bit_generator
    for t in range(-BURN_IN, len(y)):
        size = math.exp(log_size)
        if t >= 0:
            y[t] = random_poisson(bits, theta[2] * size)
        log_size += theta[0] - size + theta[1] * normal(stream)
    _summarise(y, projection, out)
    copy(y[: len(out) - len(NAMES)], out[len(NAMES) :])
    return DONE


class Ricker(FromColumn):
    """Counts of a population that booms and crashes: its log growth rate, its noise, and the scale of the counts."""

    key = "ricker"
    datasets = ("ricker-counts",)
    default_method = "bsl"
    simulate = _simulate

    data = Data(datasets[0], doc="A series of counts: a bundled name, a file or numbers.")
    summaries = summaries_setting(NAMES, NAMES)

    @property
    def cost(self) -> float:
        return 500.0 + 80 * len(self.series.values)

    def make_prior(self) -> Prior:
        """In the long run the mean count is phi × log r, which sets the range of phi."""
        column, counts = self.series[:2]
        if (wrong := counts[(counts < 0) | (counts != np.round(counts)) | (counts > 1e12)]).size:
            raise InputError(f"ricker needs counts, but {column!r} has the value {wrong[0]:g}.")
        phi = stats.loguniform(1, 100, scale=counts.mean() / 10)
        return Prior({"log_r": stats.uniform(0.2, 4.8), "sigma": stats.uniform(0, 1), "phi": phi})

    def simulator_data(self) -> Floats:
        steps = np.sort(np.diff(self.series.values))
        powers = (steps / np.abs(steps).max())[:, None] ** np.arange(1, POWERS + 1)
        return np.linalg.pinv(powers).ravel()

    def observed_summaries(self) -> Floats:
        _summarise(self.series.values, self.simulator_data(), out := np.empty(len(NAMES)))
        return out
