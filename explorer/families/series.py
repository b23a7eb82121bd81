"""Choosing one column of a table as a series or a sample."""

from typing import NamedTuple

import numpy as np
import param

from explorer.datasets import Table
from explorer.errors import InputError
from explorer.likelihoods.problem import PriorProblem
from explorer.numerics.jit import Floats

#: Some series are simulated on the stack.
LONGEST = 100_000
#: A step in time this many times the usual one has skipped an observation.
SKIP = 1.5


class Series(NamedTuple):
    """From the first value to the last, with NaN in any gaps. `rows` are its places in the table."""

    column: str
    values: Floats
    rows: slice
    clocks: tuple[str, ...]
    notes: tuple[str, ...]


class OneColumn(PriorProblem):
    """Its data are one column of a table."""

    data: Table
    shortest = 3

    columns = param.List(
        None, item_type=str, bounds=(1, 1), doc="The column to fit. By default, the one that holds measurements."
    )

    @property
    def series(self) -> Series:
        return self.remember("series", self._read)

    def _usual_columns(self, names: list[str]) -> list[str]:
        return names

    def _read(self) -> Series:
        table, notes = self.data, list[str]()
        clocks = [name for name in table.numeric_columns if is_clock(name, table.raw(name))]
        if not (names := list(self.columns or ())):
            offered, notes = table.default_columns()
            if all(name in clocks and names_a_time(name) for name in offered):
                raise InputError(f"{table.name} has times in {offered[0]!r}, but no column of values to fit.")
            names = self._usual_columns([name for name in offered if name not in clocks] or list(offered))
        if len(names) != 1:
            raise InputError(f"{self.key} fits one column. Choose one of {', '.join(names)} with columns.")
        selection = table.select(names)
        (column,), count = selection.columns, len(selection.values)
        if not self.shortest <= count <= LONGEST:
            raise InputError(f"{self.key} takes from {self.shortest} to {LONGEST:,} values, not {count:,}.")
        if np.ptp(selection.values) == 0:
            raise InputError(f"Every value of {column!r} is {selection.values[0, 0]:g}, so there is nothing to fit.")
        present = np.flatnonzero(~np.isnan(table[column]))
        rows = slice(present[0], present[-1] + 1)
        clocks = [each for each in clocks if each != column]
        notes += [
            f"The times in {each!r} are not used. {table.problem(each)}" for each in clocks if table.problem(each)
        ]
        usable = tuple(each for each in clocks if not table.problem(each))
        return Series(column, table[column][rows].copy(), rows, usable, tuple(notes))

    def check(self) -> None:
        _ = self.series, self.prior

    def used_columns(self) -> tuple[str, ...]:
        return (self.series.column,)

    def provenance(self) -> list[str]:
        missing = int(np.isnan(self.series.values).sum())
        count = f"{len(self.series.values) - missing:,} values of {self.series.column}"
        return [f"{self.data.name}: {count}{f', with {missing:,} missing' * bool(missing)}.", *self.data.notes]

    def notes(self) -> list[str]:
        return list(self.series.notes)


def breaks(table: Table, series: Series) -> list[str]:
    """A note on any sign of a gap that left no empty cell. It may be mere layout, so it is not refused."""
    for name, times in ({name: table[name] for name in series.clocks} or {"": table.lines}).items():
        steps = np.diff(times := times[series.rows])
        if (skips := np.flatnonzero(steps > SKIP * np.median(steps))).size:
            before, after = times[skips[0] :][:2]
            sign = f"{name!r} jumps from {before:.10g} to {after:.10g}" if name else f"Line {before + 1} has no value"
            return [f"{sign}, but {series.column!r} is fitted as an unbroken series."]
    return []


def is_clock(name: str, values: Floats) -> bool:
    """Times only rise, and either say what they are or rise in steps that are nearly equal but for a few."""
    steps = np.diff(values[~np.isnan(values)])
    return len(steps) > 1 and bool(steps.min() > (0 if names_a_time(name) else 0.5 * np.quantile(steps, 0.8)) >= 0)


def names_a_time(name: str) -> bool:
    return name.strip().lower().split(" ")[0].split("_")[0].removesuffix("s") in _CLOCKS


_CLOCKS = "t", "time", "year", "month", "week", "day", "hour", "minute", "second", "date", "age"
