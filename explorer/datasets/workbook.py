"""Tables in workbooks: .xlsx, .xls and .ods. Formulas give their saved values, and nothing is run."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from typing import TYPE_CHECKING
from xml.parsers.expat import ExpatError

import numpy as np

from explorer.datasets.archive import check_archive, is_open_document
from explorer.datasets.body import has_content, read_body
from explorer.datasets.cells import as_text, decimal_mark, is_number
from explorer.datasets.layout import EDGE_ROWS, Row, find_layout, sample_lines
from explorer.datasets.limits import check_shape
from explorer.datasets.phrases import counted, first_few
from explorer.datasets.places import Origin
from explorer.datasets.table import Table, find_name
from explorer.errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

Ranges = list[tuple[tuple[int, int], tuple[int, int]]]  # the first and last cell of each, as (row, column)

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ABOUT = re.compile(r"notes?|read ?me|about|info(rmation)?|meta ?data|legend|key|cover|contents|instructions", re.I)
_DAMAGE = (zipfile.BadZipFile, zlib.error, ExpatError, EOFError, OSError, RuntimeError, ValueError)


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_EXCEL))


def read_workbook(content: bytes, name: str, sheet: str | int | None, day_first: bool | None) -> Table:
    """Read the chosen sheet, or else the first visible one that holds data."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(_ZIP):
            check_archive(content, name)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            merges = not (content.startswith(_ZIP) and is_open_document(content))  # which calamine cannot read there
            chosen, note, sheets = _choose_sheet(book, sheet, name, merges)
            table = _read_sheet(chosen, name, note, day_first, chosen.merged_cell_ranges if merges else [])
            return replace(table, sheets=sheets)
    except InputError:
        raise
    except (CalamineError, *_DAMAGE) as error:
        raise InputError(
            f"{name} cannot be opened as a workbook ({error}). Save it again as .xlsx or CSV, without a password."
        ) from error


def _choose_sheet(
    book: "CalamineWorkbook", wanted: str | int | None, name: str, merges: bool
) -> tuple["CalamineSheet", str, tuple[str, ...]]:
    """A sheet, a note on what the others hold, and the names of all that hold something."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    entries = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    hidden = {entry.name for entry in entries if entry.visible != SheetVisibleEnum.Visible}
    title = None if wanted is None else _named_sheet(wanted, book.sheet_names, name)
    holds: dict[str, str] = {}
    chosen, best = None, (False, False, False)
    for entry in entries:
        sheet = book.get_sheet_by_name(entry.name, load_merged_cells=merges)
        if not (held := _contents(sheet)):
            continue
        holds[entry.name] = held
        merit = (entry.name not in hidden, held == "numbers", not _ABOUT.fullmatch(entry.name.strip()))
        if entry.name == title or (title is None and merit[0] and merit > best):
            chosen, best = sheet, merit
    others = [
        f"{other!r} ({held}{', hidden' * (other in hidden)})"
        for other, held in holds.items()
        if not chosen or other != chosen.name
    ]
    also = f" Other sheets with data: {first_few(others, len(others), 10)}." if others else ""
    if chosen is None:
        raise InputError(f"{name} has nothing in {'any visible sheet' if title is None else f'sheet {title!r}'}.{also}")
    return chosen, f"Read sheet {chosen.name!r}.{also}", tuple(holds)


def _named_sheet(wanted: str | int, titles: list[str], name: str) -> str:
    """A number is a position, and so is a string of digits that is no sheet's name."""
    text = str(wanted).strip()
    is_position = text in map(str, range(1, len(titles) + 1))
    if is_position and not (isinstance(wanted, str) and wanted in titles):
        return titles[int(text) - 1]
    if re.fullmatch(r"-?\d+", text) and text not in titles:
        listed = ", ".join(f"{position} is {title!r}" for position, title in enumerate(titles, start=1))
        raise InputError(f"{name} has no sheet {text}. Its sheets count from 1: {listed}.")
    return find_name("sheet", str(wanted), titles)


def _contents(sheet: "CalamineSheet") -> str:
    """What the top of a sheet holds: "numbers", "words" or nothing."""
    cells = [text for row in sheet.to_python(nrows=EDGE_ROWS) for cell in row if (text := as_text(cell))]
    return "numbers" if any(map(is_number, cells)) else "words" if cells else ""


def _read_grid(sheet: "CalamineSheet", name: str) -> np.ndarray:
    """Every cell of a sheet from A1 on."""
    from python_calamine import CellError

    if sheet.end is None:
        return np.empty((0, 0), dtype=object)
    check_shape(name, sheet.end[0] + 1, sheet.end[1] + 1)
    grid = np.array(sheet.to_python(skip_empty_area=False, preserve_errors=True), dtype=object)
    errors = np.array([type(cell) is CellError for cell in grid.flat]).reshape(grid.shape)
    grid[errors] = [cell.value for cell in grid[errors]]  # #DIV/0! must not pass for an empty cell
    return grid


def _sample_rows(grid: np.ndarray) -> list[Row]:
    numbers = sample_lines(len(grid), lambda number: bool(has_content(grid[number - 1]).any()))
    return [Row(number, [as_text(cell) for cell in grid[number - 1]]) for number in numbers]


def _read_sheet(sheet: "CalamineSheet", name: str, note: str, day_first: bool | None, merged: Ranges) -> Table:
    grid = _read_grid(sheet, name)
    layout = find_layout(_sample_rows(grid), "row")
    if not layout.body:
        raise InputError(f"{name} has no rows of data in sheet {sheet.name!r}.")
    numbers = np.arange(layout.body[0].line, layout.body[-1].line + 1)
    numbers = numbers[np.any([has_content(column) for column in grid[numbers - 1].T], axis=0)]
    notes = [note, *layout.notes, *_fill_merged_labels(merged, grid, numbers[0] - 1)]
    # Only numbers stored as text have a decimal mark.
    mark = decimal_mark(cell for row in layout.body for cell in grid[row.line - 1] if isinstance(cell, str))
    origin = Origin(name, numbers, "row", mark, day_first=day_first, sheet=sheet.name)
    return read_body(origin, layout.header, layout.units, list(grid[numbers - 1].T), notes)


def _fill_merged_labels(ranges: Ranges, grid: np.ndarray, first_row: int) -> list[str]:
    """A word or a date that spans rows belongs to each. A number may be one measurement, so it is not repeated."""
    filled = 0
    for (top, left), (bottom, _) in ranges:
        spans_rows = first_row <= top < min(bottom, len(grid)) and left < grid.shape[1]
        if spans_rows and (label := as_text(grid[top, left])) and not is_number(label):
            grid[top : bottom + 1, left] = label
            filled += 1
    return [f"Repeated the labels of {counted(filled, 'merged cell')} in each of their rows."] if filled else []
