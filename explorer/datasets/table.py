"""A table as it was read, and the complete rows of numbers chosen from it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from explorer.datasets.phrases import counted, first_few, quoted
from explorer.errors import InputError, unknown

COUNTER_NAME = re.compile(
    r"(.*[ _.])?(id|index|idx|no|nr)\.?|i|#|row.*|obs(ervation)?|case|subject|unnamed: \d+|\.\.\.1|(?-i:X)", re.I
)


@dataclass(frozen=True, eq=False)
class Column:
    """One column: floats with NaN where there is no number, or strings."""

    values: np.ndarray
    problem: str = ""  # why it cannot be used as numbers, naming the first cell at fault
    named: bool = True
    label: str = ""

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind == "f"


class LeftOutRow(NamedTuple):
    line: int
    reason: str


@dataclass(frozen=True, eq=False)
class LeftOut(Sequence[LeftOutRow]):
    """The rows left out of a selection. Each is put into words only when it is asked for."""

    lines: np.ndarray
    _missing: np.ndarray = field(repr=False)
    _columns: tuple[str, ...] = field(repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        names = [repr(self._columns[column]) for column in np.flatnonzero(self._missing[index])]
        return LeftOutRow(int(self.lines[index]), f"no value for {first_few(names, len(names))}")


@dataclass(frozen=True, eq=False)
class Selection:
    """Numbers that are ready for a model.

    Attributes
    ----------
    values
        Finite floats, of shape (rows, columns).
    columns
        The names as the table spells them.
    left_out
        The `line` and `reason` of each row that lacks a value.
    notes
        What the user must be told: the rows left out and the columns skipped.
    """

    values: np.ndarray
    columns: tuple[str, ...]
    left_out: LeftOut
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns, with the place of each row in its source. `as_table` makes one.

    Attributes
    ----------
    name
        A bundled name, a file's base name, "pasted text" or "data".
    notes
        Sentences that say how the source was read.
    credit, description
        Empty except for bundled data.
    path
        The path as it was given, if the table was read from disk.
    """

    name: str
    _columns: Mapping[str, Column]
    _lines: np.ndarray
    _line_word: str = "line"
    notes: tuple[str, ...] = ()
    credit: str = ""
    description: str = ""
    path: str | Path | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self._columns)

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        """The columns that hold numbers, including any with a stray cell that `select` will refuse."""
        return tuple(name for name, column in self._columns.items() if column.is_numeric)

    @property
    def rows(self) -> int:
        return len(self._lines)

    @property
    def lines(self) -> np.ndarray:
        """Where each row stood in its source. Blank lines make no row, so they show only here."""
        return self._lines.copy()

    def __getitem__(self, column: str) -> np.ndarray:
        return self._columns[self._find(column)].values

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __repr__(self) -> str:
        return f"<Table {self.name!r}: {counted(self.rows, 'row')} of {first_few(self, len(self._columns), 10)}>"

    def label(self, column: str) -> str:
        """The text for this column's axis."""
        name = self._find(column)
        return self._columns[name].label or name

    def only(self, columns: Sequence[str]) -> "Table":
        """The same table with just these columns."""
        return replace(self, _columns={name: self._columns[name] for name in self._find_all(columns)})

    def with_numbers(self, column: str, values: np.ndarray) -> "Table":
        """The same table with one column replaced, as when its text has been coded."""
        return replace(self, _columns={**self._columns, self._find(column): Column(values.astype(float))})

    def select(self, columns: Sequence[str] | None = None) -> Selection:
        """Take the rows that have a number in each of `columns`: by default, every numeric one but row counters.

        Raises
        ------
        InputError
            If a column is unknown or has a cell that is neither a number nor missing, or if no row is complete.
        """
        names, notes = self.default_columns() if columns is None else (self._find_all(columns), [])
        for name in names:
            if problem := self._columns[name].problem:
                raise InputError(problem)
        values = np.column_stack([self[name] for name in names])
        missing = np.isnan(values)
        incomplete = missing.any(axis=1)
        left_out = LeftOut(self._lines[incomplete], missing[incomplete], names)
        if left_out:
            places = first_few((f"{self._line_word} {line} ({reason})" for line, reason in left_out), len(left_out))
            if incomplete.all():
                raise InputError(f"Every row of {self.name} lacks a value: {places}. Choose fewer columns.")
            notes.append(f"Left out {len(left_out):,} of {self.rows:,} rows: {places}.")
            values = values[~incomplete]
        return Selection(values, names, left_out, tuple(notes))

    def default_columns(self) -> tuple[tuple[str, ...], list[str]]:
        """The columns that hold measurements, and a note on any others."""
        numeric = self.numeric_columns
        if not numeric:
            raise InputError(f"{self.name} has no column of numbers. {self._columns[self.columns[0]].problem}")
        names = tuple(name for name in numeric if not self._counts_rows(name)) or numeric
        skipped = [f"{quoted(name)} ({self._why_skipped(name)})" for name in self if name not in names]
        notes = [f"Skipped {counted(len(skipped), 'column')}: {first_few(skipped, len(skipped), 10)}."]
        return names, notes if skipped else []

    def _counts_rows(self, name: str) -> bool:
        column = self._columns[name]
        if column.named and not COUNTER_NAME.fullmatch(name):
            return False
        return self.rows > 2 and column.values[0] in (0, 1) and bool(np.all(np.diff(column.values) == 1))

    def _why_skipped(self, name: str) -> str:
        if self._columns[name].is_numeric:
            return "counts the rows"
        example = next(filter(None, self[name]), None)
        return f"text such as {quoted(example)}" if example else "empty"

    def _find(self, column: str) -> str:
        return find_name("column", column, self._columns)

    def _find_all(self, columns: Sequence[str]) -> tuple[str, ...]:
        names = tuple(map(self._find, [columns] if isinstance(columns, str) else columns))
        if not names:
            raise InputError(f"Choose at least one column of {self.name}: {', '.join(self)}.")
        if len(set(names)) < len(names):
            raise InputError(f"Column {max(names, key=names.count)!r} is chosen more than once.")
        return names


def find_name(kind: str, name: str, choices: Iterable[str]) -> str:
    """Match a name exactly, or else ignoring letter case and surrounding space."""
    if isinstance(name, str) and name in choices:
        return name
    matches = [choice for choice in choices if choice.strip().casefold() == str(name).strip().casefold()]
    if len(matches) > 1:
        raise InputError(f"The {kind} {name!r} could be {' or '.join(map(repr, matches))}. Give its exact name.")
    if not matches:
        raise unknown(kind, name, choices)
    return matches[0]
