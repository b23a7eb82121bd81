"""A star's radial velocities, and how a user's table becomes some."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.datasets import Table
from explorer.datasets.phrases import counted, first_few, quoted
from explorer.datasets.table import find_name
from explorer.errors import InputError, unknown
from explorer.families.planets.headings import MOST_INSTRUMENTS, Roles, find_roles
from explorer.families.planets.scales import check_one_unit, in_metres, on_one_origin, with_days
from explorer.numerics.jit import Floats, Integers

UNITS = ("auto", "m/s", "km/s")
FEWEST_VELOCITIES, MOST_VELOCITIES = 3, 10_000
LIGHT = 299_792_458.0
UNNAMED = "unnamed"


class Velocities(NamedTuple):
    """In order of time, which is in days from the file's own origin. Velocities and their errors are in m/s.

    `instrument` gives each one's place among `instruments`, and `lines` its line in the file.
    """

    time: Floats
    velocity: Floats
    error: Floats
    instrument: Integers
    instruments: tuple[str, ...]
    notes: tuple[str, ...] = ()
    lines: Integers | None = None
    columns: tuple[str, ...] = ()


def read_velocities(
    table: Table, units: str = "auto", columns: Sequence[str] | None = None, star: str | None = None
) -> Velocities:
    """Find the times, velocities, errors and instruments in a table.

    Parameters
    ----------
    units
        Of the velocities and errors. With "auto", the file's headings decide, or else the size of its numbers.
    columns
        The time, the velocity, its error and any instrument. By default they are found by name or by position.
    star
        Whose rows to take, if the table has several stars. "all" takes every row.
    """
    if units not in UNITS:
        raise unknown("unit", units, UNITS)
    notes: list[str] = []
    roles = find_roles(table, columns, notes)
    table = with_days(table, roles.time, notes)
    selection = table.select(roles[:3])
    notes += selection.notes
    rows = np.flatnonzero(~np.isin(table.lines, selection.left_out.lines))
    if np.mean(selection.values[:, 2] < 0) > 0.2:
        raise InputError(
            f"Column {roles.error!r} of {table.name} is often negative, so it cannot hold the errors. "
            "Name the time, the velocity and its error with columns."
        )
    kept = _usable(table, roles, star, selection.values, rows, notes)
    values, rows = selection.values[kept], rows[kept]
    if not FEWEST_VELOCITIES <= len(values) <= MOST_VELOCITIES:
        limits = f"A fit takes from {FEWEST_VELOCITIES} to {MOST_VELOCITIES:,} velocities"
        advice = ["Average those of each night."] if len(values) > MOST_VELOCITIES else notes[1:]
        raise InputError(" ".join([f"{limits}, but {table.name} has {counted(len(values), 'usable row')}.", *advice]))

    lines = table.lines[rows]
    instrument, names = _instruments(table, roles.instrument, rows, notes)
    for index in range(len(names)):
        check_one_unit(table.name, values[instrument == index, 2], lines[instrument == index])
    time = on_one_origin(table, roles.time, values[:, 0], lines, notes)
    if np.ptp(time) == 0:
        raise InputError(f"Every time in {table.name} is {time[0]:.10g}, so no orbit can show.")
    velocity, error = in_metres(table, roles, units, values[:, 1:], instrument, names, notes).T
    order = np.lexsort((velocity, instrument, time))
    used = tuple(name for name in roles[:4] if name)
    return Velocities(
        time[order], velocity[order], error[order], instrument[order], names, tuple(notes), lines[order], used
    )


def _usable(table: Table, roles: Roles, star: str | None, values: Floats, rows: Integers, notes: list[str]) -> Integers:
    """Which of the complete rows are this star's measurements, each taken once."""
    kept = _of_star(table, roles.star, star, notes)[rows]
    first = np.zeros(len(rows), bool)
    first[np.flatnonzero(kept)[np.unique(values[kept], axis=0, return_index=True)[1]]] = True
    faults = {
        "whose error is not above zero": values[:, 2] <= 0,
        "with a mark for no value, such as -99999": _is_mark(values[:, 1], kept) | _is_mark(values[:, 2], kept),
        "that failed the pipeline's quality check": _failed(table, roles.quality)[rows],
        "with the very time and velocity of another": ~first,
    }
    for reason, faulty in faults.items():
        if count := int(np.sum(faulty & kept)):
            places = first_few(map(str, table.lines[rows[faulty & kept]]), count)
            notes.append(f"Left out {counted(count, 'row')} {reason}: line {places}.")
        kept = kept & ~faulty
    if (impossible := kept & (np.abs(values[:, 1:]) > LIGHT).any(axis=1)).any():
        line = table.lines[rows[impossible.argmax()]]
        raise InputError(f"{table.name}, line {line}: the velocity or its error is faster than light. Correct it.")
    return np.flatnonzero(kept)


def _is_mark(values: Floats, among: np.ndarray) -> np.ndarray:
    """Runs of nines, as in 999.99 or -99999, that stand far from every real value."""
    size = np.abs(values)
    nines = np.isin(size, [round(10.0**whole - 10.0**-part, part) for whole in range(2, 11) for part in range(5)])
    real = values[among & ~nines]
    for mark in np.unique(values[nines]) if len(real) else ():
        if np.abs(real - mark).min() < abs(mark) / 4:
            nines &= values != mark
    return nines if len(real) else np.zeros_like(nines)


def _failed(table: Table, column: str | None) -> np.ndarray:
    words = table.words(column) if column else np.full(table.rows, "")
    return np.isin([word.lower() for word in words], ["false", "0", "failed"])


def _of_star(table: Table, column: str | None, star: str | None, notes: list[str]) -> np.ndarray:
    if star == "all":
        return np.ones(table.rows, bool)
    codes, stars = table.codes(column) if column else (np.zeros(table.rows, int), ())
    if star and not stars:  # on the page, it must be set before the catalogue can be chosen
        notes.append(f"{table.name} has no column of stars' names, so star has no effect.")
    elif star:
        return codes == stars.index(find_name("star", star, stars))
    # A name for every row is a spectrum's, and HD 1234 and HD1234 are one star.
    if 1 < len({"".join(filter(str.isalnum, name.lower())) for name in stars}) <= table.rows / 2:
        some = first_few(map(quoted, stars), len(stars))
        raise InputError(
            f"Column {column!r} of {table.name} names {len(stars):,} stars: {some}. "
            "Choose one with the setting star, or set it to all if they are one star."
        )
    return np.ones(table.rows, bool)


def _instruments(
    table: Table, column: str | None, rows: Integers, notes: list[str]
) -> tuple[Integers, tuple[str, ...]]:
    codes, levels = table.codes(column) if column else (np.full(table.rows, -1), ())
    present, instrument = np.unique(codes[rows], return_inverse=True)
    if len(present) > MOST_INSTRUMENTS:
        raise InputError(
            f"Column {column!r} of {table.name} names {len(present):,} instruments. The limit is {MOST_INSTRUMENTS}."
        )
    if len(present) > 1 and present[0] < 0:
        count = counted(int(np.sum(instrument == 0)), "row")
        notes.append(f"No instrument is given for {count}, which share an offset and a jitter as {UNNAMED!r}.")
    return instrument.astype(np.int64), tuple(levels[code] if code >= 0 else UNNAMED for code in present)
