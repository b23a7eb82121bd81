"""From columns of raw cells to a `Table`: which hold numbers, and which cell stops one from being used."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, repeat

import numpy as np

from explorer.datasets.categories import merging_note
from explorer.datasets.cells import (
    MISSING,
    SPREADSHEET_ERROR,
    as_text,
    decimal_mark,
    is_measurement,
    is_number,
    to_number,
)
from explorer.datasets.censoring import has_limit, is_censored
from explorer.datasets.dates import is_date, is_time, to_time
from explorer.datasets.limits import shortened
from explorer.datasets.moments import coarsest, read_dates, read_times
from explorer.datasets.phrases import UNPRINTABLE, printable, quoted
from explorer.datasets.places import Heading, Origin, Place
from explorer.datasets.table import Column, Table
from explorer.datasets.units import is_date_format, is_unit, split_quantity, split_unit, stated_day_first
from explorer.errors import InputError


def build_table(
    origin: Origin, header: Sequence[Heading], cells: Sequence[np.ndarray], notes: Sequence[str] = ()
) -> Table:
    """Make a table of equally long columns of numbers, strings or both. An empty name is made up."""
    if not len(origin.lines) or not len(cells):
        raise InputError(f"{origin.name} has no rows of data.")
    header = list(map(_plain, header))
    notes, taken = list(notes), {heading.name for heading in header}
    columns: dict[str, Column] = {}
    for number, ((given, position, unit), raw) in enumerate(zip(header, cells, strict=True), start=1):
        name = given or ("x" if len(header) == 1 else f"x{number}")
        while name in columns or (name != given and name in taken):
            name += f"_{number}"
        if given and name != given:
            notes.append(f"The name {given!r} is repeated, so column {number} is called {name!r}.")
        unit = unit or split_unit(given)[1]
        column, note = _read_column(raw, Place(origin, name, position), unit)
        is_format = is_date_format(unit) or (column.values.dtype == object and not is_unit(unit))  # as "text" is
        columns[name] = replace(column, named=bool(given), unit=column.unit or ("" if is_format else unit))
        notes += [note] if note else []
    return Table(origin.name, columns, origin.lines, origin.line_word, tuple(notes), sheet=origin.sheet)


def _plain(heading: Heading) -> Heading:
    name, unit = shortened([printable(heading.name), printable(heading.unit)])
    return heading._replace(name=name, unit=unit)


def _read_column(cells: np.ndarray, place: Place, unit: str) -> tuple[Column, str]:
    """A column, and anything that the user should know about how it was read."""
    if cells.dtype.kind in "Mm" and not np.isnat(cells).all():
        return Column(coarsest(cells), place=place), ""
    values, text_rows, text = _sort_cells(cells)
    ready = int(np.count_nonzero(~np.isnan(values)))
    if not ready and not text:
        problem = f"Column {place.column!r} of {place.origin.name} has no values."
        return Column(np.full(len(cells), "", dtype=object), problem), ""

    def most(found: int) -> bool:
        return bool(text) and found * len(text) / len(sample) >= (ready + len(text)) / 2

    sample = _spread(text)
    dates = most(sum(map(is_date, sample)))
    times = any(map(is_time, sample)) and most(sum(to_time(cell) is not None for cell in sample))
    if not dates and not times and _holds_numbers(ready, text):
        return _read_numbers(values, text_rows, text, place)
    if not ready and (shared := _shared_unit(sample, text)) and unit in ("", shared):
        column, note = _read_numbers(values, text_rows, [split_quantity(cell)[0] for cell in text], place)
        return replace(column, unit=shared), note or f"Every cell of column {place.column!r} is a number in {shared}."
    words = Column(values).words() if ready else np.full(len(cells), "", dtype=object)
    words[text_rows] = text
    if dates:
        stated = stated_day_first(unit)
        return read_dates(words, place, place.origin.day_first if stated is None else stated)
    return read_times(words, place) if times else _read_words(words, cells, place)


def _read_words(words: np.ndarray, cells: np.ndarray, place: Place) -> tuple[Column, str]:
    distinct = set(words.tolist())
    if UNPRINTABLE.search("".join(distinct)):
        words = np.array(list(map(printable, words.tolist())), object)
    # Beside "low" and "high", "none" is a level, and so is "-" beside "+".
    levels = {"none", *("-–−" if "+" in distinct else "")}
    for row in np.flatnonzero(words == "").tolist():
        if (cell := as_text(cells[row])).lower() in levels:
            words[row] = cell
    if errors := {word for word in distinct if word[:1] == "#" and SPREADSHEET_ERROR.fullmatch(word)}:
        strays = {row: word for row, word in enumerate(words.tolist()) if word in errors}
        words[list(strays)] = ""
        problem = place.refusal(strays, "is a spreadsheet's error. Correct it or empty it.")
        return Column(words, problem, strays, place), problem
    return Column(words, place=place), merging_note(place.column, words.tolist())


def _read_numbers(values: np.ndarray, text_rows: np.ndarray, text: list[str], place: Place) -> tuple[Column, str]:
    shown = decimal_mark(_spread(text)) or place.origin.shown_mark or decimal_mark(text)
    mark, written = shown or place.origin.usual_mark, dict(zip(text_rows.tolist(), text, strict=True))
    if not shown:
        thousands = "," if mark == "." else "."
        for row, cell in written.items():
            if thousands in cell and is_number(cell):
                problem = f"{place.cell(row, cell)} {_two_meanings(cell)}"
                return Column(np.where(np.isinf(values), np.nan, values), problem, written, place), problem
    values[text_rows] = [to_number(cell, mark) for cell in text]

    unusable = np.isinf(values)
    unusable[text_rows] = ~np.isfinite(values[text_rows])
    if unusable.any():
        strays = {row: written.get(row) or as_text(values[row]) for row in np.flatnonzero(unusable).tolist()}
        problem = place.refusal(strays, _complaint(strays, place.column))
        return Column(np.where(unusable, np.nan, values), problem, strays, place, shown), problem
    example = next((cell for cell in text if "," in cell or (mark == "," and "." in cell)), None)
    if not example:
        return Column(values, place=place), ""
    note = f"In column {place.column!r}, {quoted(example)} was read as {to_number(example, mark):.15g}."
    return Column(values, place=place), note


def _complaint(strays: dict[int, str], column: str) -> str:
    row, cell = next(iter(strays.items()))
    if is_censored(cell):
        return (
            "is censored, so it is neither a number nor a gap. "
            f"To model that, table.censored({column!r}) gives the limits and their sides."
        )
    as_unit = " If it is the column's unit, put it in brackets." * (row == 0 and not re.search(r"(?i)[\d#∞]|inf", cell))
    return f"is not a finite number. Correct it, or empty it to leave its row out.{as_unit}"


def _sort_cells(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The cells that are already numbers (NaN elsewhere), then the positions and contents of those with text."""
    if cells.dtype.kind in "fiu":
        return cells.astype(float), np.empty(0, int), []
    cells = cells.astype(object, copy=False)
    ready = np.fromiter(map(isinstance, cells.tolist(), repeat(float)), bool, len(cells))
    others = cells[~ready].tolist()
    text = shortened(list(map(str.strip if set(map(type, others)) == {str} else as_text, others)))
    filled = ~np.fromiter(map(MISSING.__contains__, map(str.lower, text)), bool, len(text))
    values = np.where(ready, cells, np.nan).astype(float)
    return values, np.flatnonzero(~ready)[filled], list(compress(text, filled.tolist()))


def _spread(text: list[str]) -> list[str]:
    return text[:: max(1, len(text) // 1000)]


def _holds_numbers(ready: int, text: list[str]) -> bool:
    """Whether a column has a number, and at least half of its cells are numbers or attempts at one."""
    sample = _spread(text)
    if not ready and not any(map(is_number, sample)):
        return any(map(has_limit, sample)) and all(map(is_censored, sample))
    attempts = (
        len(text) * sum(is_measurement(cell) or bool(split_quantity(cell)[1]) for cell in sample) / max(1, len(sample))
    )
    return ready + attempts >= (ready + len(text)) / 2


def _shared_unit(sample: list[str], text: list[str]) -> str:
    """The unit that follows the number in every cell, if there is one."""
    unit = split_quantity(sample[0])[1]
    return unit if unit and all(split_quantity(cell)[1] == unit for cell in set(text)) else ""


def _two_meanings(cell: str) -> str:
    small, large = sorted((to_number(cell, mark) for mark in ".,"), key=abs)
    return (
        f"could mean {small:g} or {large:g}. If it is {large:g}, save the column without thousands separators; "
        f"if it is {small:g}, write this one cell as {cell}0."
    )
