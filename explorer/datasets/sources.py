"""The ways in: a path, an upload or pasted text, a bundled name, or numbers already in memory."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from explorer.datasets.apart import apart
from explorer.datasets.arrays import read_arrays
from explorer.datasets.bundled import BUNDLED, load_bundled
from explorer.datasets.catalogues import read_catalogue
from explorer.datasets.delimited import read_text
from explorer.datasets.images import is_image, read_image
from explorer.datasets.limits import check_bytes
from explorer.datasets.lines import decode
from explorer.datasets.orders import AS_RANKS, read_orders
from explorer.datasets.phrases import file_name
from explorer.datasets.strangers import refuse_strangers
from explorer.datasets.table import Table
from explorer.datasets.workbook import is_workbook, read_workbook
from explorer.errors import InputError, unknown

#: By this process. No export may replace one.
FILES_READ: set[Path] = set()


def as_table(source: Any, **reading: Any) -> Table:
    """Make a table of a bundled name, a path, an array, a list, a DataFrame, a Series or a dict of arrays.

    Arrays are copied, and a `Table` is returned as it is.
    """
    if isinstance(source, Table):
        return source
    return read_table(source, **reading) if isinstance(source, str | Path) else read_arrays(source)


def read_table(
    path: str | Path,
    *,
    sheet: str | int | None = None,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    day_first: bool | None = None,
    lists: bool = False,
    several_columns: bool = False,
) -> Table:
    """Read a CSV, TSV, whitespace-separated or Excel file, or an image. The table's `notes` say how.

    Parameters
    ----------
    path
        The file, whose content decides the format. A bundled data set's name wins over a file of the same name.
    sheet
        A workbook's sheet, by name or by position from 1. By default, the first visible one that holds data.
    columns
        The columns to keep, in order. A dict also renames them: ``{"cases": "In bed"}``. By default, all.
    day_first
        Whether 01/02/2024 is 1 February. It is needed only if nothing in the column or its heading settles that.
    lists
        Whether lines such as ``a > b``, or lists of words with unequal lengths, become a table of ranks.
    several_columns
        Whether a line such as 1,2 under no header is two numbers. Networks and lattices take it so unasked.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"read_table takes the path of a file, not a value of type {type(path).__name__}.")
    if day_first not in (None, True, False):
        raise InputError(f"day_first must be True or False, not {day_first!r}.")
    if isinstance(path, str) and (name := path.strip().lower()) in BUNDLED:
        table = load_bundled(name)
    else:
        table = _read_file(path, sheet=sheet, day_first=day_first, lists=lists, several_columns=several_columns)
    if columns is None:
        return table
    chosen = dict(columns) if isinstance(columns, Mapping) else list(table.only(columns))
    return replace(table.only(columns), options={**table.options, "columns": chosen})


def _read_file(path: str | Path, **reading: Any) -> Table:
    if isinstance(path, str) and not set(path) & set("./\\") and not os.path.isfile(path):  # noqa: PTH113 (long names)
        raise unknown("file or bundled data set", path, BUNDLED)
    try:
        file = Path(path).expanduser()
        if not file.is_file():
            raise _not_a_file(file)
        check_bytes(file.name, file.stat().st_size)
        content = file.read_bytes()
        FILES_READ.add(file.resolve())
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error
    return replace(parse_table(content, file.name, **reading), path=path)


def parse_table(
    content: bytes | str,
    name: str,
    *,
    sheet: str | int | None = None,
    day_first: bool | None = None,
    lists: bool = False,
    several_columns: bool = False,
) -> Table:
    """Read an upload or pasted text, as `read_table` reads a file. `name` is only a label: the disk is not touched."""
    name = file_name(name)
    check_bytes(name, len(content))
    if not isinstance(content, str) and is_workbook(content):
        table = apart(partial(read_workbook, content, name, sheet, day_first), name)
    elif sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheet {sheet!r}.")
    elif not isinstance(content, str) and is_image(content):
        table = read_image(content, name)
    else:
        refuse_strangers(content, name)
        text = content if isinstance(content, str) else decode(content, name)
        described = read_catalogue(text, name, day_first) or read_orders(text, name, lists)
        table = described or read_text(text, name, day_first, several_columns)
    # Only a file with no header can have been in doubt.
    bare = not table.grid and not table.sheet and not any(column.named for column in table._columns.values())
    options = {
        "sheet": sheet,
        "day_first": day_first,
        "lists": (lists and AS_RANKS in table.notes) or None,
        "several_columns": (several_columns and bare) or None,
    }
    return replace(table, options={option: value for option, value in options.items() if value is not None})


def _not_a_file(file: Path) -> InputError:
    if file.is_dir():
        return InputError(f"{file} is a folder. Name a file inside it.")
    neighbours = [other.name for other in file.parent.glob("*") if other.is_file()]
    nearest = get_close_matches(file.name, [*neighbours, *BUNDLED], n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"There is no file {str(file)!r}.{hint} The bundled data sets are: {', '.join(BUNDLED)}.")
