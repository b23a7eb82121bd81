"""The standard normal law, for kernels and for arrays."""

import math

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address
from scipy import special

from explorer.numerics.jit import Floats, kernel, kernel_inline, usually
from explorer.numerics.random import Stream, fill_normal, fill_uniform

HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)
#: Its standard deviation over its median absolute deviation.
MAD_TO_SD = 1.4826

# By name rather than by address, so that the kernels which call it can be cached.
add_symbol("explorer_ndtri", get_cython_function_address("scipy.special.cython_special", "ndtri"))
_ndtri = types.ExternalFunction("explorer_ndtri", types.float64(types.float64, types.intc))

_TABULATED, _KNOTS_TO_A_UNIT, _TERMS = 4, 32, 8


def _cdf_series() -> Floats:
    """Taylor coefficients about each knot. They are right to a relative 1e-14, at a third of erfc's cost."""
    knots = np.linspace(-_TABULATED, _TABULATED, 2 * _TABULATED * _KNOTS_TO_A_UNIT + 1)
    density = np.exp(-(knots**2) / 2 - HALF_LOG_2PI)
    derivatives = [density * special.eval_hermitenorm(order, -knots) for order in range(_TERMS - 1)]
    return np.column_stack([special.ndtr(knots), *derivatives]) / special.factorial(np.arange(_TERMS))


_CDF_SERIES = _cdf_series()


@kernel_inline
def cdf(z: float) -> float:
    if not usually(abs(z) < _TABULATED):
        return 0.5 * math.erfc(-z / math.sqrt(2.0))
    knot = np.uint64((z + _TABULATED) * _KNOTS_TO_A_UNIT + 0.5)
    offset, result = z - (knot / _KNOTS_TO_A_UNIT - _TABULATED), 0.0
    for power in range(_TERMS - 1, -1, -1):
        result = result * offset + _CDF_SERIES[knot, power]
    return result


@kernel_inline
def quantile(probability: float) -> float:
    return _ndtri(probability, 0)


@kernel_inline
def log_density(z: Floats) -> float:
    squares = 0.0
    for i in range(len(z)):
        squares += z[i] * z[i]
    return -0.5 * squares - len(z) * HALF_LOG_2PI


def log_densities(z: Floats) -> Floats:
    """Of each row."""
    return -0.5 * np.einsum("...i,...i", z, z) - z.shape[-1] * HALF_LOG_2PI


def normals(stream: Stream, *shape: int) -> Floats:
    fill_normals(stream, out := np.empty(shape))
    return out


def fill_normals(stream: Stream, out: Floats) -> None:
    _fill(stream, out.reshape(-1), True)


def uniforms(stream: Stream, count: int) -> Floats:
    out = np.empty(count)
    _fill(stream, out, False)
    return out


@kernel
def _fill(stream: Stream, out: Floats, gaussian: bool) -> None:
    if gaussian:
        fill_normal(stream, out)
    else:
        fill_uniform(stream, out)


def log_ball_volume(dimension: int) -> float:
    """Of the unit ball."""
    return dimension / 2 * math.log(math.pi) - math.lgamma(dimension / 2 + 1)
