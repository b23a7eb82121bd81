"""Stand-ins for the log densities and special functions of SciPy that likelihoods use most, so that those compile.

Like SciPy's, they broadcast, give -inf outside the support, and give NaN for arguments that make no distribution.
"""

import math
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numba
import numpy as np
import scipy
from numba import types
from numba.extending import overload, register_jitable
from scipy import special, stats

from explorer.numerics.gaussian import HALF_LOG_2PI

LOG_2, NAN, NEVER = math.log(2), math.nan, -math.inf
#: From here, the terms of Stirling's series after the first are below rounding.
STIRLING = 1e5

_compiled = register_jitable(error_model="numpy")


def _elementwise(formula: Callable) -> Callable:
    """A function of numbers, for arrays too. Nothing is built until a model uses it."""
    _compiled(formula)
    ufunc = cache(lambda: numba.vectorize(formula))

    def stand_in(*given: Any) -> Any:
        raise NotImplementedError

    @overload(stand_in, strict=False)
    def choose(*given: Any) -> Any:
        chosen = ufunc() if any(isinstance(each, types.Array) for each in given) else formula
        return lambda *given: chosen(*given)

    vars(stand_in)["formula"] = formula
    return stand_in


@_compiled
def _log_power(power: float, x: float) -> float:
    return 0.0 if power == 0 and x == x else power * np.log(x)


@_compiled
def _log_power_1p(power: float, x: float) -> float:
    return 0.0 if power == 0 and x == x else power * np.log1p(x)


@_compiled
def _log_beta(a: float, b: float) -> float:
    small, large = min(a, b), max(a, b)
    if not (large > STIRLING and small > 0):
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    # Stirling's series, since the two large log-gammas would cancel to rounding noise.
    total = float(large) + small
    rise = (large - 0.5) * np.log1p(small / large) + small * (np.log(total) - 1) + (1 / total - 1 / large) / 12
    return math.lgamma(small) - rise


@_compiled
def _scaled(proper: bool, z: float, scale: float, inside: bool, log_density: float) -> float:
    if not (proper and scale > 0) or z != z:
        return NAN
    return log_density - np.log(scale) if inside else NEVER


@_compiled
def _counted(proper: bool, k: float, log_mass: float) -> float:
    return _scaled(proper, k, 1.0, k >= 0 and k == np.floor(k), log_mass)


@_elementwise
def _norm(x: float, loc: float, scale: float) -> float:
    z = (x - loc) / scale
    return _scaled(True, z, scale, True, -0.5 * z * z - HALF_LOG_2PI)


@_elementwise
def _t(x: float, df: float, loc: float, scale: float) -> float:
    z = (x - loc) / scale
    shape = -_log_beta(0.5, df / 2) - 0.5 * np.log(df) - (df + 1) / 2 * np.log1p(z * z / df)
    return _scaled(df > 0, z, scale, True, shape if df < 1e9 else -0.5 * z * z - HALF_LOG_2PI)


@_elementwise
def _laplace(x: float, loc: float, scale: float) -> float:
    z = (x - loc) / scale
    return _scaled(True, z, scale, True, -abs(z) - LOG_2)


@_elementwise
def _lognorm(x: float, s: float, loc: float, scale: float) -> float:
    z = (x - loc) / scale
    return _scaled(s > 0, z, scale, z > 0, -0.5 * (np.log(z) / s) ** 2 - np.log(s * z) - HALF_LOG_2PI)


@_elementwise
def _gamma(x: float, a: float, loc: float, scale: float) -> float:
    z = (x - loc) / scale
    return _scaled(a > 0, z, scale, z >= 0, _log_power(a - 1, z) - z - math.lgamma(a))


@_elementwise
def _beta(x: float, a: float, b: float, loc: float, scale: float) -> float:
    z = (x - loc) / scale
    shape = _log_power(a - 1, z) + _log_power_1p(b - 1, -z) - _log_beta(a, b)
    return _scaled(a > 0 and b > 0, z, scale, 0 <= z <= 1, shape)


@_elementwise
def _poisson(k: float, mu: float) -> float:
    return _counted(mu >= 0, k, _log_power(k, mu) - mu - math.lgamma(k + 1))


@_elementwise
def _binom(k: float, n: float, p: float) -> float:
    mass = -np.log1p(n) - _log_beta(k + 1, n - k + 1) + _log_power(k, p) + _log_power_1p(n - k, -p)
    return _counted(n >= 0 and n == np.floor(n) and 0 <= p <= 1, k, NEVER if k > n else mass)


@_elementwise
def _nbinom(k: float, n: float, p: float) -> float:
    ways = -np.log(n + k) - _log_beta(n, k + 1)
    return _counted(n > 0 and 0 < p <= 1, k, ways + n * np.log(p) + _log_power_1p(k, -p))


#: With SciPy's names for their arguments.
_DENSITIES: dict[str, Callable] = {
    "norm": lambda x, loc=0.0, scale=1.0: _norm(x, loc, scale),
    "t": lambda x, df, loc=0.0, scale=1.0: _t(x, df, loc, scale),
    "cauchy": lambda x, loc=0.0, scale=1.0: _t(x, 1.0, loc, scale),
    "laplace": lambda x, loc=0.0, scale=1.0: _laplace(x, loc, scale),
    "lognorm": lambda x, s, loc=0.0, scale=1.0: _lognorm(x, s, loc, scale),
    "gamma": lambda x, a, loc=0.0, scale=1.0: _gamma(x, a, loc, scale),
    "expon": lambda x, loc=0.0, scale=1.0: _gamma(x, 1.0, loc, scale),
    "beta": lambda x, a, b, loc=0.0, scale=1.0: _beta(x, a, b, loc, scale),
    "poisson": lambda k, mu: _poisson(k, mu),
    "binom": lambda k, n, p: _binom(k, n, p),
    "bernoulli": lambda k, p: _binom(k, 1.0, p),
    "nbinom": lambda k, n, p: _nbinom(k, n, p),
}
_SPECIAL = {
    "gammaln": _elementwise(lambda x: math.lgamma(x)),
    "betaln": _elementwise(lambda a, b: _log_beta(a, b)),
    "xlogy": _elementwise(lambda power, x: _log_power(power, x)),
    "xlog1py": _elementwise(lambda power, x: _log_power_1p(power, x)),
    "expit": _elementwise(lambda x: 1 / (1 + np.exp(-x))),
    "logit": _elementwise(lambda p: np.log(p / (1 - p))),
    "erf": _elementwise(lambda x: math.erf(x)),
    "erfc": _elementwise(lambda x: math.erfc(x)),
    "ndtr": _elementwise(lambda x: 0.5 * math.erfc(-x / math.sqrt(2))),
}


def _module(name: str, **contents: Any) -> ModuleType:
    """What it lacks is None. numba names the line that misuses a None, but not one that meets an `AttributeError`."""

    def lacking(attribute: str) -> None:
        if attribute.startswith("_") and attribute != "__call__":
            raise AttributeError(attribute)

    vars(module := ModuleType(f"compiled_{name}")).update(contents, __getattr__=lacking)
    return module


def scipy_stand_ins(adapted: Callable[[Callable], Callable]) -> dict[int, Any]:
    """By the identity of SciPy's modules, families and functions, stand-ins made of our `adapted` ones."""
    families = {
        name: _module(name, **{"logpmf" if hasattr(getattr(stats, name), "pmf") else "logpdf": adapted(own)})
        for name, own in _DENSITIES.items()
    }
    functions = {name: adapted(own) for name, own in _SPECIAL.items()}
    modules = {"stats": _module("stats", **families), "special": _module("special", **functions)}
    return (
        {id(scipy): _module("scipy", **modules), id(stats): modules["stats"], id(special): modules["special"]}
        | {id(getattr(stats, name)): family for name, family in families.items()}
        | {id(getattr(special, name)): function for name, function in functions.items()}
    )


SCIPY_STAND_INS = scipy_stand_ins(lambda function: function if hasattr(function, "formula") else _compiled(function))
