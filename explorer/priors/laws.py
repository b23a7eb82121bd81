"""The prior of one named parameter: a SciPy family, its arguments, and how the numbers of a vector are tied."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import stats

from explorer.errors import InputError
from explorer.numerics.jit import Floats
from explorer.priors.transform import ALONE, CORRELATED, ORDERED, SIMPLEX

_DIRICHLET, _MULTIVARIATE_NORMAL = type(stats.dirichlet([1, 1])), type(stats.multivariate_normal())


@dataclass(frozen=True, eq=False)
class Law:
    """`arguments` hold numbers or vectors. A loc or scale may instead be the name of an earlier parameter.

    A `family` that is a plain function takes the earlier parameters and gives a frozen distribution.
    """

    family: Any
    arguments: Mapping[str, Any] = field(default_factory=dict)
    size: int | None = None
    joint: int = ALONE
    #: Multiplies a scale that is named.
    factor: float = 1.0

    @property
    def in_python(self) -> bool:
        return self.joint in (ALONE, ORDERED) and not isinstance(self.family, stats.rv_continuous | stats.rv_discrete)

    @property
    def discrete(self) -> bool:
        return isinstance(self.family, stats.rv_discrete)

    def numbers(self) -> dict[str, float]:
        """Its arguments, with a vector's entry by entry. A covariance matrix gives its variances."""
        found = {}
        for key, value in self.arguments.items():
            if isinstance(value, float):
                found[key] = value
            elif isinstance(value, np.ndarray):
                entries = (np.diag(value) if value.ndim == 2 else value).tolist()
                found |= {f"{key}[{place}]": float(entry) for place, entry in enumerate(entries)}
        return found

    def with_number(self, key: str, number: float) -> "Law":
        """A copy with one of `numbers()` changed. A new variance keeps the correlations."""
        key, _, place = key.removesuffix("]").partition("[")
        value = np.array(self.arguments[key], float) if place else number
        if isinstance(value, np.ndarray) and value.ndim == 2:
            if not number > 0:
                raise InputError(f"A variance must be above 0, not {number:g}.")
            stretch = np.where(np.arange(len(value)) == int(place), np.sqrt(number / np.diag(value)), 1)
            value *= np.outer(stretch, stretch)
        elif isinstance(value, np.ndarray):
            value[int(place)] = number
        return replace(self, arguments={**self.arguments, key: value})

    def frozen(self, earlier: Any) -> Any:
        if self.in_python:
            return self.family(earlier)
        arguments = dict(self.arguments)
        for key, factor in (("loc", 1.0), ("scale", self.factor)):
            if isinstance(arguments.get(key), str):
                arguments[key] = factor * earlier[arguments[key]]
        return self.family(**arguments)

    def log_density(self, value: Floats, earlier: Any) -> float:
        frozen = self.frozen(earlier)
        if self.joint == SIMPLEX and (value.min() <= 0 or abs(value.sum() - 1) > 1e-9):
            return -math.inf
        result = float(np.sum(frozen.logpmf(value) if counts(frozen) else frozen.logpdf(value)))
        if self.joint == ORDERED:
            return result + math.lgamma(len(value) + 1) if np.all(np.diff(value) >= 0) else -math.inf
        return result


def counts(frozen: Any) -> bool:
    return isinstance(getattr(frozen, "dist", None), stats.rv_discrete)


def shape_names(family: Any) -> list[str]:
    return [name.strip() for name in (family.shapes or "").split(",") if name.strip()]


def as_law(given: Any) -> Law:
    if isinstance(given, Law):
        return given
    if isinstance(given, _DIRICHLET):
        return Law(stats.dirichlet, {"alpha": given.alpha.astype(float)}, len(given.alpha), SIMPLEX)
    if isinstance(given, _MULTIVARIATE_NORMAL):
        return Law(stats.multivariate_normal, {"mean": given.mean, "cov": given.cov}, len(given.mean), CORRELATED)
    if isinstance(given, stats.distributions.rv_frozen):
        return Given(given.dist, *given.args, **given.kwds)
    if isinstance(given, stats.rv_continuous | stats.rv_discrete):
        return Given(given)
    if callable(given) and hasattr(given, "__code__"):
        return Law(given)
    raise InputError(f"A prior must be a frozen SciPy distribution, such as stats.norm(0, 1), not {given!r}.")


def Given(family: Any, *shapes: Any, **arguments: Any) -> Law:
    """A SciPy family whose loc or scale is an earlier parameter: ``Given(stats.norm, loc="mu", scale="tau")``."""
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise InputError(f"Given takes a SciPy family, such as stats.norm, not {family!r}.")
    defaults = {"loc": 0} if isinstance(family, stats.rv_discrete) else {"loc": 0.0, "scale": 1.0}
    names = [*shape_names(family), *defaults]
    values = defaults | dict(zip(names, shapes, strict=False)) | arguments
    if set(values) != set(names) or len(shapes) > len(names):
        raise InputError(f"stats.{family.name} takes the arguments {', '.join(names)}.")
    if any(isinstance(values[name], str) for name in shape_names(family)):
        raise InputError(f"Only loc and scale can be named. For a shape, write lambda theta: stats.{family.name}(...).")
    values = {name: v if isinstance(v := values[name], str) else _numbers(v) for name in names}
    sizes = {len(value) for value in values.values() if isinstance(value, np.ndarray)}
    if len(sizes) > 1:
        raise InputError(f"The arguments of stats.{family.name} have different lengths: {sorted(sizes)}.")
    return Law(family, values, min(sizes, default=None))


def _numbers(value: Any) -> Any:
    array = np.array(value, float)
    if array.ndim > 1:
        raise InputError(f"A prior's arguments must be numbers or vectors, not an array of shape {array.shape}.")
    return array if array.ndim else float(array)


def Vector(each: Any | Callable, size: int) -> Law:
    """`size` independent numbers with one prior."""
    law = as_law(each)
    if not isinstance(size, int | np.integer) or size < 1 or law.size not in (None, size):
        raise InputError(f"A vector's size must be a whole number above 0 that fits its arguments, not {size!r}.")
    return replace(law, size=int(size))


def Ordered(each: Any, size: int) -> Law:
    """`size` draws from one prior, in increasing order. It integrates to one, so ordering costs no evidence."""
    law = as_law(each)
    if law.size is not None or law.in_python:
        raise InputError("Ordered takes one distribution of a single number, such as stats.norm(0, 1).")
    return replace(Vector(law, size), joint=ORDERED)
