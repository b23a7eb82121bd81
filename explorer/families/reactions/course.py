"""Reading time courses: one for each cell, with a column for each quantity that the network observes."""

from typing import NamedTuple

import numpy as np

from explorer.datasets import Table
from explorer.errors import InputError
from explorer.families.reactions.language import Network
from explorer.families.series import is_clock, names_a_time
from explorer.numerics.jit import Floats, Integers

SHORTEST, LONGEST = 3, 20_000


class Course(NamedTuple):
    """The cells' rows, one cell after another. `values` are (rows, quantities), and no row is all NaN."""

    values: Floats
    times: Floats
    cells: Integers
    columns: tuple[str, ...]
    clock: str | None

    @property
    def firsts(self) -> np.ndarray:
        """Which rows begin a cell."""
        return np.diff(self.cells, prepend=-1) > 0

    @property
    def gaps(self) -> Floats:
        return np.diff(self.times)[~self.firsts[1:]]

    @property
    def steps(self) -> Floats:
        """For each quantity, the root mean square change from one value to the next."""
        return np.array([np.sqrt(np.mean(np.diff(each[~np.isnan(each)]) ** 2)) for each in self.values.T])


def read_course(table: Table, network: Network, columns: list[str] | None, time: str | None) -> Course:
    width = len(network.observed)
    given = table.only(columns).columns if columns else ()
    clock = table.only([time]).columns[0] if time else _usual_clock(table, width, given)
    names = given or _usual_columns(table, network, clock)
    if clock in names:
        raise InputError(f"{clock!r} cannot hold both the times and the values.")
    if len(names) % width:
        raise InputError(f"The network observes {width} quantities, so give {width} columns for each cell.")
    for name in names:
        table.select([name])  # which explains any column that is not numbers
    times = _times(table, clock)
    values = np.column_stack([table[name] for name in names]).reshape(table.rows, -1, width).swapaxes(0, 1)
    cells, rows = np.nonzero(~np.isnan(values).all(axis=2))
    course = Course(values[cells, rows], times[rows], cells, names, clock)
    fewest = min(np.sum(~np.isnan(course.values), axis=0).min(), np.bincount(cells).max())
    if fewest < SHORTEST or len(rows) > LONGEST:
        count = fewest if fewest < SHORTEST else len(rows)
        raise InputError(f"A time course takes from {SHORTEST} to {LONGEST:,} values of each quantity, not {count:,}.")
    if (wrong := np.isnan(course.times) | ~(course.firsts | (np.diff(course.times, prepend=0) > 0))).any():
        raise InputError(
            f"The times in {clock!r} must rise from each row to the next, with none missing, unlike on line "
            f"{table.lines[rows[wrong.argmax()]]}. If there are several cells, give each a column of its own."
        )
    return course


def _usual_clock(table: Table, width: int, taken: tuple[str, ...]) -> str | None:
    """A rising level looks like a clock too, so one that does not say so must come first, and be spare."""
    names = [name for name in table.numeric_columns if name not in taken]
    spare = names[:1] * bool(taken or len(names) > width)
    plain = [name for name in spare if is_clock(name, table.raw(name))]
    return next(iter([*filter(names_a_time, names), *table.time_columns, *plain]), None)


def _usual_columns(table: Table, network: Network, clock: str | None) -> tuple[str, ...]:
    names, width = [name for name in table.default_columns()[0] if name != clock], len(network.observed)
    by_species = {name.lower(): name for name in names}
    wanted = [" + ".join(terms).lower() for terms in network.observed]
    if len(set(wanted)) == width and all(name in by_species for name in wanted):
        return tuple(by_species[name] for name in wanted)
    if len(names) != width:
        raise InputError(
            f"The network observes {', '.join(' + '.join(terms) for terms in network.observed)}, but besides any "
            f"times {table.name} has {', '.join(names[:12]) or 'no numbers'}. Name the values with columns, and the "
            "times with time. Further columns are taken as further cells."
        )
    return tuple(names)


def _times(table: Table, clock: str | None) -> Floats:
    if clock is None:
        return np.arange(1.0, table.rows + 1)
    if clock in table.time_columns:
        return table.days(clock)
    table.select([clock])
    return table[clock]
