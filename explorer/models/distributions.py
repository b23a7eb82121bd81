"""What a compiled simulator's `rng` can do beyond numba's: arrays as arguments, NumPy's checks, and more methods.

Each takes the same random numbers in the same order as NumPy. Importing this module registers them.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, overload_method, register_jitable
from numba.np.numpy_support import is_nonelike
from numba.np.random import distributions as draws
from numba.np.random.random_methods import bounded_lemire_uint64, buffered_bounded_lemire_uint32

from explorer.numerics.generator import INLINED, GeneratorType, stream_of
from explorer.numerics.random import fill_normal, normal, uniform

_inlined = register_jitable(**INLINED)
MOST_RATE = 9.2e18


def _absent(value: Any) -> bool:
    return is_nonelike(value.value if isinstance(value, types.Omitted) else value)


def _single(*values: Any) -> bool:
    return all(isinstance(value, types.Number | types.Boolean | types.Omitted | int | float) for value in values)


@_inlined
def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("an argument of a random draw is out of range")


def _each(draw: Callable, rng: Any, first: Any, second: Any, size: Any, dtype: Any) -> Any:
    """One draw, or an array of them with the arguments broadcast."""


@overload(_each, jit_options=INLINED, strict=False)
def _compiled_each(draw: Any, rng: Any, first: Any, second: Any, size: Any, dtype: Any) -> Any:
    def alike(draw: Any, rng: Any, first: Any, second: Any, size: Any, dtype: Any) -> Any:
        out = np.empty(size, dtype)
        for i in range(out.size):
            out.flat[i] = draw(rng, first, second)
        return out

    def broadcast(draw: Any, rng: Any, first: Any, second: Any, size: Any, dtype: Any) -> Any:
        out = np.empty(size, dtype)
        firsts, seconds = np.broadcast_to(first, out.shape), np.broadcast_to(second, out.shape)
        for place in np.ndindex(out.shape):
            out[place] = draw(rng, firsts[place], seconds[place])
        return out

    def one_for_each(draw: Any, rng: Any, first: Any, second: Any, size: Any, dtype: Any) -> Any:
        return _each(draw, rng, first, second, np.broadcast_shapes(np.shape(first), np.shape(second)), dtype)

    if not _single(first, second):
        return one_for_each if _absent(size) else broadcast
    return (lambda draw, rng, first, second, size, dtype: draw(rng, first, second)) if _absent(size) else alike


def _method(call: Callable) -> None:
    """Make a function a method of `rng`, under its own name."""

    def typing(*arguments: Any, **named: Any) -> Callable:
        return call

    typing.__signature__ = inspect.signature(call)  # type: ignore[attr-defined]
    overload_method(GeneratorType, call.__name__, jit_options=INLINED, strict=False)(typing)


@_inlined
def _normal(rng: Any, loc: float, scale: float) -> float:
    _require(not scale < 0)
    return loc + scale * normal(stream_of(rng))


@_inlined
def _lognormal(rng: Any, mean: float, sigma: float) -> float:
    return math.exp(_normal(rng, mean, sigma))


@_inlined
def _uniform(rng: Any, low: float, high: float) -> float:
    _require(0 <= high - low < math.inf)
    return low + (high - low) * uniform(stream_of(rng))


@_inlined
def _exponential(rng: Any, scale: float, _: float) -> float:
    _require(not scale < 0)
    return scale * draws.random_standard_exponential(rng.bit_generator)


@_inlined
def _gamma(rng: Any, shape: float, scale: float) -> float:
    _require(not (shape < 0 or scale < 0))
    return math.nan if math.isnan(shape) else draws.random_gamma(rng.bit_generator, float(shape), float(scale))


@_inlined
def _beta(rng: Any, a: float, b: float) -> float:
    _require(not (a <= 0 or b <= 0))
    return math.nan if math.isnan(a + b) else draws.random_beta(rng.bit_generator, float(a), float(b))


@_inlined
def _poisson(rng: Any, lam: float, _: float) -> int:
    _require(0 <= lam <= MOST_RATE)
    return np.int64(draws.random_poisson(rng.bit_generator, float(lam)))  # type: ignore[return-value]


@_inlined
def _binomial(rng: Any, n: float, p: float) -> int:
    _require(n >= 0 and 0 <= p <= 1)
    return np.int64(draws.random_binomial(rng.bit_generator, np.int64(n), float(p)))  # type: ignore[return-value]


@_inlined
def _negative_binomial(rng: Any, n: float, p: float) -> int:
    _require(n > 0 and 0 < p <= 1)
    return _poisson(rng, _gamma(rng, n, (1 - p) / p), 0.0)


@_inlined
def _geometric(rng: Any, p: float, _: float) -> int:
    _require(0 < p <= 1)
    if p >= 1 / 3:
        return np.int64(draws.random_geometric_search(rng.bit_generator, float(p)))  # type: ignore[return-value]
    return math.ceil(min(-draws.random_standard_exponential(rng.bit_generator) / math.log1p(-p), MOST_RATE))


@_inlined
def _integer(rng: Any, low: float, high: float) -> int:
    least, reach = np.int64(low), np.int64(high) - np.int64(low) - 1
    _require(reach >= 0)
    if reach >= 2**32 - 1:
        return least + np.int64(bounded_lemire_uint64(rng.bit_generator, np.uint64(reach)))  # type: ignore[return-value]
    return least + (np.int64(buffered_bounded_lemire_uint32(rng.bit_generator, np.uint32(reach))) if reach else 0)  # type: ignore[return-value]


def _register_by_element() -> None:
    """Their names and arguments are NumPy's."""

    def normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _each(_normal, rng, loc, scale, size, np.float64)

    def lognormal(rng: Any, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return _each(_lognormal, rng, mean, sigma, size, np.float64)

    def uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return _each(_uniform, rng, low, high, size, np.float64)

    def exponential(rng: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return _each(_exponential, rng, scale, 0.0, size, np.float64)

    def gamma(rng: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return _each(_gamma, rng, shape, scale, size, np.float64)

    def beta(rng: Any, a: Any, b: Any, size: Any = None) -> Any:
        return _each(_beta, rng, a, b, size, np.float64)

    def poisson(rng: Any, lam: Any = 1.0, size: Any = None) -> Any:
        return _each(_poisson, rng, lam, 0.0, size, np.int64)

    def binomial(rng: Any, n: Any, p: Any, size: Any = None) -> Any:
        return _each(_binomial, rng, n, p, size, np.int64)

    def negative_binomial(rng: Any, n: Any, p: Any, size: Any = None) -> Any:
        return _each(_negative_binomial, rng, n, p, size, np.int64)

    def geometric(rng: Any, p: Any, size: Any = None) -> Any:
        return _each(_geometric, rng, p, 0.0, size, np.int64)

    def integers(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
        if high is None:
            return _each(_integer, rng, 0, low, size, np.int64)
        return _each(_integer, rng, low, high, size, np.int64)

    for call in list(locals().values()):
        _method(call)


_register_by_element()


@overload_method(GeneratorType, "standard_normal", jit_options=INLINED, strict=False)
def _standard_normal(rng: Any, size: Any = None) -> Any:
    def several(rng: Any, size: Any = None) -> Any:
        out = np.empty(size)
        fill_normal(stream_of(rng), out.reshape(-1))
        return out

    return (lambda rng, size=None: normal(stream_of(rng))) if _absent(size) else several


@overload_method(GeneratorType, "choice", strict=False)
def _choice(rng: Any, a: Any, size: Any = None, p: Any = None) -> Any:
    """With replacement. Without, the simulator runs as Python."""

    def evenly(rng: Any, a: Any, size: Any = None, p: Any = None) -> Any:
        return rng.integers(0, a, size)

    def by_weight(rng: Any, a: Any, size: Any = None, p: Any = None) -> Any:
        weights = np.asarray(p)
        cumulative = np.cumsum(weights)
        _require(len(weights) == a and weights.min() >= 0 and abs(cumulative[-1] - 1) < 1.5e-8)
        return np.searchsorted(cumulative / cumulative[-1], rng.random(size), side="right")

    if isinstance(a, types.Integer):
        return evenly if _absent(p) else by_weight
    return lambda rng, a, size=None, p=None: np.asarray(a)[rng.choice(len(a), size, p)]


@_method
def multinomial(rng: Any, n: Any, pvals: Any) -> Any:
    shares = np.asarray(pvals)
    _require(shares.min() >= 0 and shares[:-1].sum() <= 1 + 1e-12)
    out, left, share_left = np.zeros(len(shares), np.int64), np.int64(n), 1.0
    for i in range(len(shares) - 1):
        if left > 0:
            out[i] = _binomial(rng, left, min(shares[i] / share_left, 1.0))
            left, share_left = left - out[i], share_left - shares[i]
    out[-1] = left
    return out


@_method
def dirichlet(rng: Any, alpha: Any) -> Any:
    shapes = np.asarray(alpha)
    if shapes.max() >= 0.1:
        gammas = rng.gamma(shapes)
        return gammas / gammas.sum()
    out, left = np.empty(len(shapes)), 1.0  # by breaking a stick, since every gamma draw might underflow
    for i in range(len(shapes) - 1):
        share = _beta(rng, shapes[i], shapes[i + 1 :].sum())
        out[i], left = left * share, left * (1 - share)
    out[-1] = left
    return out


@overload_method(GeneratorType, "multivariate_normal", strict=False)
def _multivariate_normal(rng: Any, mean: Any, cov: Any, size: Any = None) -> Any:
    def several(rng: Any, mean: Any, cov: Any, size: Any = None) -> Any:
        axes, variances, _ = np.linalg.svd(np.asarray(cov) * 1.0)
        root = np.ascontiguousarray((axes * np.sqrt(variances)).T)
        return np.asarray(mean) + rng.standard_normal((size, len(mean))) @ root

    return (lambda rng, mean, cov, size=None: rng.multivariate_normal(mean, cov, 1)[0]) if _absent(size) else several
