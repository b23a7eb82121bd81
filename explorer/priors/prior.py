"""A whole prior."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special, stats

from explorer.core.lazy import lazy
from explorer.errors import InputError, unknown
from explorer.numerics.gaussian import normals
from explorer.numerics.jit import Floats
from explorer.numerics.random import streams
from explorer.priors.laws import Law, as_law, counts, shape_names
from explorer.priors.margins import NORMAL, margin
from explorer.priors.named import Layout, Theta
from explorer.priors.transform import CORRELATED, SIMPLEX, Transform, transform_rows

MOST_NUMBERS, MOST_CHECKED = 500, 8


class Prior:
    """Named parameters with their laws. It gives draws, the density, and maps from the unit cube and from normals.

    Parameters
    ----------
    laws
        For each name, a frozen SciPy distribution, an `ex.Vector`, `ex.Ordered` or `ex.Given`, or a function from
        the earlier parameters to a frozen distribution.
    """

    def __init__(self, laws: Mapping[str, Any]) -> None:
        if not isinstance(laws, Mapping) or not laws or not all(isinstance(name, str) for name in laws):
            raise InputError('A prior is a dict from names to distributions, such as {"rate": stats.gamma(2)}.')
        self.laws: dict[str, Law] = {}
        self.layout: Layout = {}
        self.dimension = 0
        for name, given in laws.items():
            try:
                law = self._checked(as_law(given))
            except InputError as error:
                raise InputError(f"The prior of {name!r}: {error}") from None
            first, self.dimension = self.dimension, self.dimension + (law.size or 1)
            self.laws[name], self.layout[name] = law, slice(first, self.dimension) if law.size else first
        if self.dimension > MOST_NUMBERS:
            raise InputError(f"A prior can have at most {MOST_NUMBERS} numbers, not {self.dimension:,}.")
        self.in_python = any(law.in_python for law in self.laws.values())

    def _checked(self, law: Law) -> Law:
        numbers = dict(law.arguments)
        for argument, source in law.arguments.items():
            if isinstance(source, str):
                if source not in self.laws:
                    raise InputError(f"its {argument} {source!r} must be a parameter that comes before it.")
                sizes = {size for size in (law.size, self.laws[source].size) if size}
                if len(sizes) > 1 or (self.laws[source].size and law.joint):
                    raise InputError(f"its {argument} {source!r} is a vector that does not fit it.")
                if argument == "scale" and _can_be_negative(self.laws[source]):
                    raise InputError(f"its scale {source!r} can be negative. Give that a prior on positive numbers.")
                law, numbers[argument] = replace(law, size=min(sizes, default=None)), 1.0
        if law.joint == SIMPLEX and not numbers["alpha"].min() > 0:
            raise InputError("every alpha of a Dirichlet distribution must be above 0.")
        if not law.in_python and law.joint not in (CORRELATED, SIMPLEX):
            proper = all(np.isfinite(numbers[name]).all() for name in ("loc", "scale") if name in numbers)
            if not proper or np.isnan(law.family.support(**numbers)).any():
                written = ", ".join(f"{name}={value}" for name, value in law.arguments.items())
                raise InputError(f"stats.{law.family.name}({written}) is not a proper distribution.")
        return law

    def arguments(self) -> dict[str, float]:
        """Each number that defines the prior, under a name such as ``rate.scale`` or ``slope.loc[2]``."""
        return {f"{name}.{key}": value for name, law in self.laws.items() for key, value in law.numbers().items()}

    def replace(self, arguments: Mapping[str, float]) -> "Prior":
        """A copy with some of `arguments()` changed."""
        laws = dict(self.laws)
        for key, value in arguments.items():
            name, _, argument = key.rpartition(".")
            laws[name] = laws[name].with_number(argument, float(value))
        return Prior(laws)

    def named(self, thetas: Floats) -> dict[str, Floats]:
        return {name: thetas[..., place] for name, place in self.layout.items()}

    @property
    def names(self) -> list[str]:
        """Of each number, such as ``slope[0]``."""
        return [
            name + f"[{place}]" * bool(law.size) for name, law in self.laws.items() for place in range(law.size or 1)
        ]

    def place_of(self, name: str) -> int:
        """Among the `names`."""
        if name not in self.names:
            raise unknown("parameter", name, self.names)
        return self.names.index(name)

    @lazy
    def discrete(self) -> np.ndarray:
        """Which of the numbers have a discrete law. A Python function is asked at the prior's median."""
        median = Theta.of(self.from_normal(np.zeros(self.dimension)), self.layout)
        flags = [counts(law.frozen(median)) if law.in_python else law.discrete for law in self.laws.values()]
        return np.repeat(flags, [law.size or 1 for law in self.laws.values()])

    def draw(self, count: int, seed: int = 0) -> Floats:
        """Independent draws (count, dimension)."""
        return self.from_normal(normals(streams(seed, "prior", 1)[0], count, self.dimension))

    @lazy
    def typical(self) -> Floats:
        """Enough draws to plot."""
        return self.draw(200 if self.in_python else max(2000, 40_000 // self.dimension))

    def log_density(self, theta: Any) -> float:
        named, result = Theta.of(np.array(theta, float), self.layout), 0.0
        for name, law in self.laws.items():
            result += law.log_density(named[name], named)
            if result == -np.inf:  # a later law may make no sense here
                break
        return result

    def from_cube(self, u: Any) -> Floats:
        """Parameters from points (..., dimension) of the unit cube."""
        return self.from_normal(special.ndtri(np.clip(u, 1e-300, 1 - 1e-16)))

    def from_normal(self, z: Any) -> Floats:
        """Parameters from unconstrained points (..., dimension), on which the prior is standard normal."""
        rows = np.ascontiguousarray(z, float).reshape(-1, self.dimension)
        thetas = np.empty_like(rows)
        if not self.in_python:
            transform_rows(self.transform, rows, thetas)
            return thetas.reshape(np.shape(z))
        # A number found in Python enters the kernel as a standard normal, so that later ones can depend on it.
        rows = rows.copy()
        for name, law in self.laws.items():
            if law.in_python:
                transform_rows(self.transform, rows, thetas)
                thetas[:, np.r_[self.layout[name]][0] :] = np.nan
                rows[:, self.layout[name]] = found = self._quantiles(name, thetas, rows[:, self.layout[name]])
                if np.isnan(found).any():
                    where = self.describe(thetas[np.argwhere(np.isnan(found))[0, 0]])
                    raise InputError(f"The prior of {name!r} is not a proper distribution at {where}.")
        transform_rows(self.transform, rows, thetas)
        return thetas.reshape(np.shape(z))

    def _quantiles(self, name: str, thetas: Floats, scores: Floats) -> Floats:
        """Of a law that is a Python function. Freezing takes a millisecond, so it is offered all the rows at once.

        That is kept only if it agrees with single calls on the rows where each earlier parameter is most extreme.
        """

        def solved(theta: Floats, score: Floats) -> Floats:
            frozen = self.laws[name].frozen(Theta.of(theta, self.layout))
            tail = np.maximum(special.ndtr(-np.abs(score)), 1e-300)  # at 0, a count would fall below its support
            with np.errstate(divide="ignore"):
                upper = frozen.isf(tail)
            if (lost := ~np.isfinite(upper)).any():  # SciPy often goes by 1 - tail, which has rounded to 1
                upper = np.where(lost, frozen.isf(np.maximum(tail, np.finfo(float).eps)), upper)
            return np.where(score < 0, frozen.ppf(tail), upper)

        earlier = thetas[:, : min(np.r_[self.layout[name]][0], MOST_CHECKED)]
        if len(thetas) > 4 * earlier.shape[1] + 2:
            with suppress(Exception), np.errstate(all="ignore"):
                found, ends = solved(thetas.T.copy(), scores.T).T, {0, *earlier.argmin(axis=0), *earlier.argmax(axis=0)}
                if found.shape == scores.shape and all(
                    np.allclose(found[row], solved(thetas[row], scores[row]), rtol=1e-10, atol=0) for row in ends
                ):
                    return found
        return np.reshape([solved(*row) for row in zip(thetas, scores, strict=True)], scores.shape)

    def describe(self, theta: Floats) -> str:
        """One point, as ``rate=1.5, n=2``."""
        texts = {
            name: f"{values:.6g}" if np.ndim(values) == 0 else np.array2string(values, threshold=12, separator=", ")
            for name, values in self.named(theta).items()
            if not np.isnan(values).any()
        }
        return ", ".join(f"{name}={text}" for name, text in texts.items())

    def strained(self, z: Floats) -> str | None:
        """The first parameter, if any, whose draws lie beyond where its distribution could be tabulated."""
        low, high = np.transpose([reach for *_, reach in self._numbers])
        beyond = ((z < low) | (z > high)).reshape(-1, self.dimension).sum(axis=0) > 0.01 * z.size / self.dimension
        return next((name for name, flags in self.named(beyond).items() if flags.any()), None)

    @lazy
    def transform(self) -> Transform:
        codes, affine, tables, starts = [], [], [np.zeros(1)], {}
        for (kind, *ties), placement, table, _ in self._numbers:
            if id(table) not in starts:
                starts[id(table)] = sum(map(len, tables))
                tables.append(table)
            codes.append([kind, starts[id(table)], starts[id(table)] + len(table), *ties])
            affine.append(placement)
        return Transform(np.array(codes, np.int64), np.array(affine, float), np.concatenate(tables))

    @lazy
    def _numbers(self) -> list[tuple]:
        return [number for law in self.laws.values() for number in self._numbers_of(law)]

    def _numbers_of(self, law: Law) -> Iterator[tuple]:
        """For each number: its codes, its loc and scale, its table and its faithful range."""
        size, arguments = law.size or 1, law.arguments
        for place in range(size):
            own = {key: v[place] if isinstance(v, np.ndarray) else v for key, v in arguments.items()}
            kind, table, reach = NORMAL, np.empty(0), (-np.inf, np.inf)
            if law.joint == CORRELATED:
                table, own = np.linalg.cholesky(arguments["cov"])[place], {"loc": own["mean"]}
            elif law.joint == SIMPLEX:
                kind, table, reach = margin(stats.loggamma, (own["alpha"],))
            elif not law.in_python:
                kind, table, reach = margin(law.family, tuple(own[name] for name in shape_names(law.family)))
            placement = [own.get("loc", 0.0), own.get("scale", 1.0)]
            sources = [self._index(value, place) if isinstance(value, str) else -1 for value in placement]
            placement = [law.factor if isinstance(value, str) else value for value in placement]
            yield (kind, *sources, law.joint, place, size), placement, table, reach

    def _index(self, name: str, place: int) -> int:
        where = self.layout[name]
        return where.start + place if isinstance(where, slice) else where


def _can_be_negative(law: Law) -> bool:
    if law.in_python or law.joint == SIMPLEX:
        return False
    if law.joint == CORRELATED or isinstance(law.arguments["loc"], str):
        return True
    numbers = {name: 1.0 if isinstance(value, str) else value for name, value in law.arguments.items()}
    return bool(np.min(law.family.support(**numbers)[0]) < 0)
