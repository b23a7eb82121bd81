"""The ways to give a problem a student's data. Each makes ordinary settings, so scripts and run files need no more.

Truths are drawn from stated ranges, never from a fit, and numbers are rounded. So no machine's last digit matters.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from explorer.core.generative import Dataset, Generative
from explorer.core.problem import Problem
from explorer.datasets import Table, as_table
from explorer.errors import InputError
from explorer.numerics.jit import Floats

Truth = dict[str, Any]
Ranges = Mapping[str, tuple[float, float]]
#: A simulation can fail, or give data that its own problem refuses, as when a population dies out.
ATTEMPTS = 20


class Drawn(NamedTuple):
    problem: Problem
    truth: Truth


#: From a problem and a student's number.
Recipe = Callable[[Any, int], Drawn]


def within(ranges: Ranges, rng: np.random.Generator) -> dict[str, float]:
    """Each is rounded to about a hundredth of its range."""
    return {name: float(rounded(rng.uniform(low, high), high - low, 2)) for name, (low, high) in ranges.items()}


def rounded(values: Any, scale: float, digits: int = 4) -> Any:
    return np.round(values, max(0, digits - math.floor(math.log10(scale)))) if scale > 0 else values


def _shortened(values: Floats) -> Floats:
    return rounded(values, float(np.nanstd(values)))


def with_table(problem: Any, columns: Mapping[str, Any], number: int) -> Problem:
    """The problem with these columns of its table replaced. Covariates and times stay."""
    table: Table = problem.data
    for name, values in columns.items():
        table = table.with_numbers(name, _shortened(values), table.units.get(name, ""))
    return problem.replace(data=_named(table, number, like=table.name))


def _named(table: Table, number: int, like: str) -> Table:
    about = f"Simulated from your seed, in place of {like}."
    return replace(table, name=f"seed {number}", description=about, credit="", path=None, options={}, notes=())


def in_used_columns(problem: Any, data: Dataset, number: int) -> Problem:
    columns = data.values.reshape(len(data.values), -1).T
    return with_table(problem, dict(zip(problem.used_columns(), columns, strict=True)), number)


def in_own_data(problem: Any, data: Dataset, number: int) -> Problem:
    """For a teacher's model, whose data came with it as an array or as named columns."""
    own, names, rows = problem.given_data, problem.definition.imitated, len(data.values)
    if isinstance(own, Table | Mapping):
        if not names:
            raise InputError("Say which column of the data the model simulates, with observed.")
        kept = {name: own[name] for name in own if np.shape(own[name]) == (rows,)}
        table = as_table(kept | dict(zip(names, map(_shortened, data.values.reshape(rows, -1).T), strict=True)))
    else:
        table = as_table(_shortened(data.values))
    return problem.replace(data=_named(table, number, like="the model's own data"))


@dataclass(frozen=True)
class Simulated:
    """Data from the problem's `Generative`, at a point within `ranges`, which are in the point's order.

    `known` are settings that the lab's own data implied, and that other data must be told.
    """

    ranges: Ranges
    known: Mapping[str, Any] = field(default_factory=dict)
    place: Callable[[Any, Dataset, int], Problem] = in_used_columns

    def __call__(self, problem: Any, number: int) -> Drawn:
        problem, rng = problem.replace(**self.known), np.random.default_rng(number)
        generative = Generative.of(problem)
        point: Floats = np.array(list(within(self.ranges, rng).values()))
        truth = {name: values[0].tolist() for name, values in generative.quantities(point[None]).items()}
        refusal = "every simulation failed"
        for _ in range(ATTEMPTS):
            if data := generative.simulate(point, rng):
                try:
                    (made := self.place(problem, data, number)).check()
                    return Drawn(made, truth)
                except InputError as error:
                    refusal = str(error)
        raise InputError(f"No data could be simulated for {problem.key}: {refusal}")


@dataclass(frozen=True)
class Reseeded:
    """For a problem that simulates its own data. Its `truth` is some of its settings, and whatever `further` finds."""

    truth: tuple[str, ...] = ()
    further: Callable[[Any], Truth] = lambda _: {}
    seed: str = "data_seed"
    #: Settings that differ from student to student too.
    ranges: Ranges = field(default_factory=dict)

    def __call__(self, problem: Any, number: int) -> Drawn:
        made = problem.replace(**{self.seed: number}, **within(self.ranges, np.random.default_rng([number, 1])))
        return Drawn(made, {name: getattr(made, name) for name in (*self.ranges, *self.truth)} | self.further(made))
