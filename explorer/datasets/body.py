"""The last step for a file or a sheet: drop the empty columns and the rows of sums, then make the table."""

import math
import re
from collections.abc import Sequence

import numpy as np

from explorer.datasets.cells import is_number
from explorer.datasets.columns import build_table
from explorer.datasets.phrases import counted, first_few, quoted
from explorer.datasets.places import Heading, Origin
from explorer.datasets.table import Table
from explorer.errors import InputError


def read_body(
    origin: Origin, header: list[str], units: list[str], cells: Sequence[np.ndarray], notes: list[str]
) -> Table:
    """Make a table of the cells under a header, which may be shorter than the rows or absent."""
    names, units = [*header, *[""] * len(cells)], [*units, *[""] * len(cells)]
    kept = [position for position, column in enumerate(cells) if names[position] or has_content(column).any()]
    headings = [Heading(names[position], position, units[position]) for position in kept]
    cells = [cells[position] for position in kept]
    if len(cells) == 1:
        _check_divided(origin, headings[0].name, cells[0])
    if _may_be_data(header):
        notes = [*notes, f"{quoted(' '.join(header))} was taken for the header. If it is data, correct its words."]
    if not header:
        notes = [*notes, "Found no header, so the first row is data and the columns are named by position."]
    table = build_table(origin, headings, cells, notes)
    sums = _subtotals(table)
    sums[-1] |= _ends_with_sums(table)
    if not sums.any():
        return table
    places = first_few((f"{origin.line_word} {line}" for line in origin.lines[sums]), int(sums.sum()))
    notes = [*notes, f"Skipped {counted(int(sums.sum()), 'row')} of totals: {places}."]
    return build_table(origin._replace(lines=origin.lines[~sums]), headings, [raw[~sums] for raw in cells], notes)


def _check_divided(origin: Origin, name: str, cells: np.ndarray) -> None:
    """A spreadsheet that expected another separator puts each whole line in one cell, where 3,1 would pass for 3.1."""
    if (found := re.search(r";|,(?! )", name)) and all(found[0] in str(cell) for cell in cells[:20]):
        raise InputError(
            f"{origin.name} has each whole row in one cell, under {quoted(name)}. "
            "Use the original CSV file, or divide the cells with the spreadsheet's Text to Columns."
        )


def _may_be_data(header: list[str]) -> bool:
    """As "about 5, 3.3, 1.5" may."""
    mention_numbers = all(any(map(is_number, name.split())) for name in header)
    return mention_numbers and any(map(is_number, header)) and not all(map(is_number, header))


def has_content(cells: np.ndarray) -> np.ndarray:
    """Which cells are neither blank nor NaN."""
    if cells.dtype != object:
        return ~np.isnan(cells)
    return np.array([cell == cell and (not isinstance(cell, str) or cell.strip() != "") for cell in cells], dtype=bool)


def _subtotals(table: Table) -> np.ndarray:
    """Which rows say that they are totals, in their first column of text or in place of a date."""
    found = np.zeros(table.rows, dtype=bool)
    texts = [table.raw(name) for name in table if table.raw(name).dtype == object]
    for labels in [*texts[:1], *(table.words(name) for name in table.time_columns if table.problem(name))]:
        if totals := {label for label in set(labels.tolist()) if label.lower() in ("total", "subtotal", "sub-total")}:
            found |= [label in totals for label in labels]
    return found if table.numeric_columns else np.zeros_like(found)


def _ends_with_sums(table: Table) -> bool:
    """Whether every number in the last row is its column's sum, over too many terms for that to be chance."""
    columns = [values for values in map(table.raw, table.numeric_columns) if not np.isnan(values[-1])]
    return bool(columns) and all(_is_sum(values[-1], values[:-1]) for values in columns)


def _is_sum(last: float, terms: np.ndarray) -> bool:
    could_be_chance = np.count_nonzero(np.abs(terms) > 0) < 5 or (last.is_integer() and (terms < 0).any())
    return not could_be_chance and math.isclose(np.nansum(terms), last, rel_tol=1e-9)
