"""CSV, TSV and whitespace-separated text. A sample of lines decides the layout, and pandas reads the body."""

import csv
import io
import re
from dataclasses import replace
from typing import Any

import numpy as np

from explorer.datasets.body import has_content, read_body
from explorer.datasets.cells import MISSING, decimal_mark, is_measurement, is_number
from explorer.datasets.columns import build_table
from explorer.datasets.layout import EDGE_ROWS, Layout, Row, find_layout, is_rule
from explorer.datasets.limits import check_shape
from explorer.datasets.lines import Lines
from explorer.datasets.phrases import counted, quoted
from explorer.datasets.places import Heading, Origin
from explorer.datasets.separators import NAMES, ONE_COLUMN, SPACES, find_separator, split
from explorer.datasets.table import Table
from explorer.datasets.units import bare_unit, is_unit
from explorer.errors import InputError

_MISSING_SPELLINGS = sorted({*MISSING, *map(str.upper, MISSING), *map(str.title, MISSING), "NaN"})


def read_text(text: str, name: str, day_first: bool | None, several_columns: bool = False) -> Table:
    """Read a table from the text of a file."""
    lines = Lines(_unwrapped(text), name)
    sample = lines.sample()
    if not sample:
        raise InputError(f"{name} has no rows of data.")
    try:
        if len(sample) == 1 and (table := _read_single_line(sample, name)):
            return table
        separator = lines.declared_separator or find_separator(sample, name, several_columns)
        if remarks := separator == SPACES and lines.empty_remarks(sample.values()):
            sample = lines.sample()
        rows = _split_rows(sample, separator, name)
    except csv.Error as error:
        raise InputError(f"{name} does not look like a table: {error}.") from error
    layout = find_layout(rows, "line") if rows else None
    if not layout or not layout.body:
        raise InputError(f"{name} has no rows of data.")
    header = _header(layout, lines, separator)

    shown_mark = decimal_mark(cell for row in layout.body for cell in row.cells)
    usual_mark = "," if separator == ";" else "."
    mark = shown_mark or usual_mark
    numbers, cells = _read_cells(lines, layout, separator, mark)
    _check_row_lengths(lines, numbers, cells, header, separator)

    notes = [f"Cells are separated by {NAMES[separator]}."] if separator in NAMES else []
    if mark == "," and any("," in cell and is_number(cell) for row in layout.body for cell in row.cells):
        notes.append("Commas in numbers were read as decimal marks.")
    if lines.comments:
        notes.append(f"Skipped {counted(len(lines.comments), 'comment line')}.")
    if remarks:
        notes.append(f"Skipped {counted(remarks, 'comment')} after a row.")
    # Between spaces, a unit that is left out or has two words would shift the others.
    units = layout.units if separator != SPACES or len(layout.units) == len(header) else []
    origin = Origin(name, numbers, "line", shown_mark, usual_mark, day_first)
    table = read_body(origin, header, units, cells, notes + layout.notes)
    above = {**lines.comments, **sample}.items()
    preamble = [line[:200] for number, line in sorted(above) if number < layout.body[0].line]
    return replace(table, preamble=tuple(preamble[:EDGE_ROWS]))


def _unwrapped(text: str) -> str:
    """A vector that R or NumPy printed over several lines, on one. Anything else is left as it is."""
    if re.match(r"\s*\[1\] ", text):
        return re.sub(r"\[\d+\]|[\r\n]", " ", text)
    if found := re.fullmatch(r"\s*+(?:(?:array\()?\[|c\()([^\[\]()]*+)[\])]{1,2}\s*", text):
        return " ".join(found[1].split())
    return text


def _split_rows(sample: dict[int, str], separator: str, name: str) -> list[Row]:
    rows = []
    for number, line in sample.items():
        cells = split(line, separator)
        check_shape(name, 1, len(cells))
        if any(cells):
            rows.append(Row(number, cells))
    return rows


def _read_single_line(sample: dict[int, str], name: str) -> Table | None:
    """Read numbers pasted on one line, perhaps as a list from Python or R, as one column."""
    [(number, line)] = sample.items()
    line = re.sub(r"^c?[(\[]|[)\]]$", "", line.strip())
    separator = "," if ", " in line[:1000] and ";" not in line else find_separator({number: line}, name)
    cells = split(line.rstrip(separator), separator)
    if len(cells) < 2 or 2 * sum(map(is_measurement, cells[:1000])) <= len(cells[:1000]):
        return None
    check_shape(name, len(cells), 1)
    origin = Origin(name, np.arange(1, len(cells) + 1), "item", usual_mark="," if separator == ";" else ".")
    return build_table(
        origin, [Heading("", 0)], [np.array(cells, dtype=object)], ["Read the one line of numbers as a column."]
    )


def _header(layout: Layout, lines: Lines, separator: str) -> list[str]:
    """The header, which may be in a comment or, between spaces, have names of several words."""
    first = layout.body[0]
    if layout.short_header:
        # R quotes row names. Without quotes, 1,2,5 may stand for 1 and 2.5.
        if separator == "," and lines[first.line][0].isdigit():
            raise _uneven_row(lines, first.line, "more")
        layout.notes.append("The header is one name short, so the first column was taken for row names.")
    if layout.header and (separator != SPACES or len(layout.header) == len(first.cells)):
        return layout.header
    if not layout.header:
        return _commented_header(layout, lines, SPACES if separator == ONE_COLUMN else separator)
    above = [line for number, line in lines.sample().items() if number < first.line and not is_rule(line)]
    line = above[-1 - bool(layout.units)]
    if not (names := _fitting(_spaced_names(line), len(first.cells))):
        layout.notes.append(f"Skipped {quoted(line)}, which does not give one name to each column.")
    return names


def _spaced_names(line: str) -> list[list[str]]:
    """Ways to cut names of several words: at wide gaps, or at any space that is not before or within brackets."""
    return [re.split(r"\s{2,}|\t", line.strip()), re.split(r"(?<!\s)\s++(?![(\[]|[^()\[\]]{0,40}[)\]])", line.strip())]


def _fitting(candidates: list[list[str]], width: int) -> list[str]:
    fitting = (names for names in candidates if len(names) == width and any(names) and not any(map(is_number, names)))
    return next(fitting, [])


def _commented_header(layout: Layout, lines: Lines, separator: str) -> list[str]:
    """The names in the last comment above the data, leaving aside rules and a row of units."""
    first = layout.body[0]
    above = [text for number, text in lines.comments.items() if number < first.line and not is_rule(text)]

    def names_in(line: str) -> list[str]:
        several_words = _spaced_names(line)[1:] if separator == SPACES and len(first.cells) > 1 else []
        return _fitting([split(line, separator), *several_words], len(first.cells))

    *earlier, before, last = map(names_in, ["", "", *above[-EDGE_ROWS:]])
    if before and last and 2 * sum(map(is_unit, last)) > len(last) and not any(map(is_unit, before[1:])):
        layout.units = list(map(bare_unit, last))
        return before
    # Further up, a line of the right length is more likely a sentence, unless its words are spelt as names.
    spelt = (each for each in (before, *earlier[::-1]) if sum("_" in name for name in each) > 1)
    if names := [] if last else next((each for each in spelt if not re.search("[=:]", "".join(each))), []):
        layout.notes.append(f"Took the columns' names from the comment {quoted(' '.join(names))}.")
    return last or names


def _read_cells(lines: Lines, layout: Layout, separator: str, mark: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """The line numbers and the columns of the body's non-empty rows. Plain columns of numbers come back as such."""
    import pandas as pd

    first, last = layout.body[0].line, layout.body[-1].line
    width = max(len(layout.header), *(len(row.cells) for row in layout.body))
    check_shape(lines.name, last - first + 1, width)
    # Among words, a mark such as "none" may be a level.
    worded = {at for at in range(width) if not any(is_number(row.cell(at)) for row in layout.body)}
    options: dict[str, Any] = {
        "sep": r"\s+" if separator == SPACES else separator,
        "names": range(width),
        "decimal": mark,
        "na_values": {at: [""] if at in worded else _MISSING_SPELLINGS for at in range(width)},
        "keep_default_na": False,
        "skipinitialspace": True,
        "skip_blank_lines": False,  # keeps rows in step with lines
        "low_memory": False,  # one type for a whole column
    }
    try:
        frame = pd.read_csv(io.BytesIO(lines.between(first, last)), **options)
    except (pd.errors.ParserError, OverflowError) as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _uneven_row(lines, first + int(found[1]) - 1, "more") from error
        raise InputError(f"{lines.name} does not look like a table: {str(error).strip()}.") from error
    if len(frame) != last - first + 1:
        raise InputError(f"{lines.name} has a quote mark that is never closed. Close it or remove it.")
    numbers = np.arange(first, last + 1)
    cells = [column.to_numpy() for _, column in frame.items()]
    # pandas cannot tell an empty row, which is ignored, from a row of NA, which is reported.
    empty = np.arange(len(numbers))
    for column in sorted(cells, key=lambda column: column.dtype == object):  # numbers are quicker to rule out
        empty = empty[~has_content(column[empty])]
    empty = np.array([row for row in empty if not any(split(lines[numbers[row]], separator))], dtype=int)
    if not len(empty):
        return numbers, cells
    return np.delete(numbers, empty), [np.delete(column, empty) for column in cells]


def _check_row_lengths(
    lines: Lines, numbers: np.ndarray, cells: list[np.ndarray], header: list[str], separator: str
) -> None:
    """Refuse rows whose cells may have slid into the wrong columns."""
    width = len(header) or len(split(lines[numbers[0]], separator))
    for column in cells[width:]:
        if (extra := has_content(column)).any():
            raise _uneven_row(lines, numbers[extra.argmax()], "more")
    if separator == SPACES:
        for number in numbers[~has_content(cells[width - 1])]:
            if len(split(lines[number], separator)) < width:
                raise _uneven_row(lines, number, "fewer")


def _uneven_row(lines: Lines, number: int, comparison: str) -> InputError:
    advice = {
        "more": "Give every column a name, and put quotes around any cell that contains the separator.",
        "fewer": "Write NA for a missing value, so that it is clear which column lacks it.",
    }
    return InputError(
        f"{lines.name}, line {number}: {quoted(lines[number])} has {comparison} cells than the table has columns. "
        + advice[comparison]
    )
