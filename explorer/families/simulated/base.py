"""What the built-in simulators share, and how those that take a user's series read it."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
import param

from explorer.datasets import Table
from explorer.errors import InputError
from explorer.likelihoods.lanes import built_in
from explorer.numerics.jit import Floats, Integers
from explorer.numerics.random import Stream
from explorer.simulators.problem import Simulator, SimulatorProblem
from explorer.simulators.source import SIGNATURE, simulate_one

#: A series is simulated on the stack.
LONGEST = 100_000
#: A step in time this many times the usual one has skipped an observation.
SKIP = 1.5


class BuiltIn(SimulatorProblem):
    """Its `simulate` has `source.SIGNATURE`. Given room after the summaries, it writes the data there too."""

    simulate: ClassVar[Callable]

    def observed_summaries(self) -> Floats:
        raise NotImplementedError

    def simulator_data(self) -> Floats:
        raise NotImplementedError

    @property
    def cost(self) -> float:
        raise NotImplementedError

    def simulator(self) -> Simulator:
        def make() -> Simulator:
            names, compiled = tuple(self.declared()["summaries"].objects), built_in(type(self).simulate, SIGNATURE)
            data = np.asarray(self.simulator_data(), float)
            return Simulator(
                names=names, observed=self.observed_summaries(), compiled=compiled, data=data, cost=self.cost
            )

        return self.remember("simulator", make)

    def simulated_data(self, theta: Floats, stream: Stream) -> Floats:
        simulator, observed = self.simulator(), self.observed_data()
        out = np.full(len(simulator.names) + observed.size, np.nan)
        simulate_one(simulator.compiled.address, np.array(theta, float), simulator.data, stream, out)
        return out[len(simulator.names) :].reshape(observed.shape)

    @property
    def observations(self) -> int:
        return len(self.observed_data())

    def response_values(self) -> Floats:
        return self.observed_data().ravel()


class Series(NamedTuple):
    column: str
    values: Floats
    notes: tuple[str, ...]


class FromColumn(BuiltIn):
    """Its data are one column of a table."""

    data: Table
    shortest: ClassVar[int] = 16

    columns = param.List(
        None, item_type=str, bounds=(1, 1), doc="The column to fit. By default, the one that holds measurements."
    )

    @property
    def series(self) -> Series:
        return self.remember("series", self._read)

    def _read(self) -> Series:
        table, notes = self.data, list[str]()
        names = list(self.columns or ())
        if not names:
            offered, notes = table.default_columns()
            names = [name for name in offered if not _is_clock(table[name])] or list(offered)
        if len(names) != 1:
            raise InputError(f"{self.key} fits one column. Choose one of {', '.join(names)} with columns.")
        selection = table.select(names)
        (column,), values = selection.columns, selection.values[:, 0].copy()
        present = np.flatnonzero(~np.isnan(table[column]))
        if self.data_kind == "series" and len(values) < present[-1] - present[0] + 1:
            line = selection.left_out[int(present[0])].line
            raise InputError(f"{column!r} has a gap on line {line}, and {self.key} needs an unbroken series.")
        if not self.shortest <= len(values) <= LONGEST:
            raise InputError(f"{self.key} takes from {self.shortest} to {LONGEST:,} values, not {len(values):,}.")
        if np.ptp(values) == 0:
            raise InputError(f"Every value of {column!r} is {values[0]:g}, so there is nothing to fit.")
        breaks = _breaks(table, column, present) if self.data_kind == "series" else []
        return Series(column, values, (*breaks, *notes, *selection.notes))

    def check(self) -> None:
        _ = self.series, self.prior

    def observed_data(self) -> Floats:
        return self.series.values

    def used_columns(self) -> tuple[str, ...]:
        return (self.series.column,)

    def provenance(self) -> list[str]:
        return [f"{self.data.name}: {len(self.series.values):,} values of {self.series.column}.", *self.data.notes]

    def notes(self) -> list[str]:
        return list(self.series.notes)


def _is_clock(values: Floats) -> bool:
    """Years or times rise in steps that are nearly equal, but for a few that skip."""
    steps = np.diff(values[~np.isnan(values)])
    return len(steps) > 1 and bool(steps.min() > 0.5 * np.quantile(steps, 0.8) > 0)


def _breaks(table: Table, column: str, rows: Integers) -> list[str]:
    """A note on any sign of a gap that left no empty cell. It may be mere layout, so it is not refused."""
    clocks = {name: table[name][rows] for name in table.numeric_columns if name != column and _is_clock(table[name])}
    for name, times in (clocks or {"": table.lines[rows]}).items():
        steps = np.diff(times)
        if (skips := np.flatnonzero(steps > SKIP * np.median(steps))).size:
            before, after = times[skips[0] :][:2]
            sign = f"{name!r} jumps from {before:.10g} to {after:.10g}" if name else f"Line {before + 1} has no value"
            return [f"{sign}, but {column!r} is fitted as an unbroken series."]
    return []
