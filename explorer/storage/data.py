"""Tables and users' data, in the group ``observed_data``, and how they differ from others."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from explorer.datasets import Table, read_table
from explorer.datasets.images import pixels_of
from explorer.datasets.limits import check_pixels, check_shape
from explorer.datasets.phrases import file_name
from explorer.datasets.places import Origin, Place
from explorer.datasets.table import Column
from explorer.errors import InputError
from explorer.storage.netcdf import Group

GROUP, INTERNALS = "observed_data", "internals"
Read = Callable[[str, str], np.ndarray]
_DETAILS = ("problem", "mark", "named", "label", "unit")
_ABOUT = ("notes", "credit", "description", "sheet", "options")
_OPTIONS = ("sheet", "day_first", "lists", "several_columns", "columns")
_ORIGIN = ("name", "line_word", "shown_mark", "usual_mark", "day_first", "sheet")


def store_values(group: Group, name: str, values: np.ndarray) -> dict[str, Any]:
    """Words become their places among `levels`, and dates and times become counts of their unit."""
    if values.dtype.kind in "Mm":
        stored = group.add(name, values.view(np.int64), numpy_type=values.dtype.name)
        return {"variable": stored, "time": values.dtype.str}
    if values.dtype.kind in "biuf":
        return {"variable": group.add(name, values)}
    levels: dict[str, int] = {}
    codes = np.array([levels.setdefault(str(word), len(levels)) for word in values.flat], np.int32)
    stored = group.add(name, codes.reshape(values.shape), levels=json.dumps(list(levels)))
    return {"variable": stored, "levels": list(levels)}


def read_values(read: Read, entry: Mapping[str, Any]) -> np.ndarray:
    values = read(GROUP, entry["variable"])
    if "levels" in entry:
        return np.array(list(map(str, entry["levels"])), object)[values]
    if "time" in entry and np.dtype(str(entry["time"])).kind in "Mm":
        return values.astype(np.int64).view(entry["time"])
    return values


def store_table(groups: Mapping[str, Group], table: Table) -> dict[str, Any]:
    def described(name: str, column: Column) -> dict[str, Any]:
        place = column.place and {
            "column": column.place.column,
            "position": column.place.position,
            "origin": {field: getattr(column.place.origin, field) for field in _ORIGIN},
        }
        details = {field: getattr(column, field) for field in _DETAILS}
        strays = [[int(row), text] for row, text in column.strays.items()]
        return store_values(groups[GROUP], name, column.values) | details | {"strays": strays, "place": place}

    return {field: getattr(table, field) for field in ("name", *_ABOUT)} | {
        "path": table.path and str(table.path),
        "location": table.path and str(Path(table.path).expanduser().absolute()),
        "lines": groups[INTERNALS].add("lines", table.lines),
        "line_word": table._line_word,
        "grid": table.grid,
        "preamble": table.preamble,
        "columns": {name: described(name, column) for name, column in table._columns.items()},
    }


def stored_table(read: Read, entry: Mapping[str, Any], with_path: bool) -> Table:
    """A table from an upload has no path, so that nothing can be led to open one."""
    lines = read(INTERNALS, entry["lines"])
    name, grid = file_name(entry["name"]), entry.get("grid")
    if not with_path and grid:
        check_pixels(name, len(lines))
    check_shape(name, 1 if with_path or grid else len(lines), len(entry["columns"]))
    lines = lines.astype(np.int64)

    def column(own: Mapping[str, Any]) -> Column:
        values, place = read_values(read, own), own["place"]
        if values.shape != (len(lines),):
            raise ValueError("the columns differ in length")
        origin = place and Origin(lines=lines, **{field: place["origin"][field] for field in _ORIGIN})
        return Column(
            values if values.dtype.kind in "OMm" else values.astype(float),
            strays=dict(own["strays"]),
            place=place and Place(origin, place["column"], place["position"]),
            **{field: own[field] for field in _DETAILS},
        )

    path = entry["path"] if with_path else None
    if path and str(Path(path).expanduser().absolute()) != entry["location"]:  # it was named from another folder
        path = entry["location"]
    about: Any = {field: entry[field] for field in _ABOUT} | {"notes": tuple(map(str, entry["notes"]))}
    about["options"] = {name: value for name, value in entry["options"].items() if name in _OPTIONS}
    about["preamble"] = tuple(map(str, entry.get("preamble", ())))
    columns = {name: column(own) for name, own in entry["columns"].items()}
    if grid:
        about["grid"] = np.empty(len(lines), bool).reshape(int(grid[0]), int(grid[1])).shape  # which checks it
    return Table(name, columns, lines, entry["line_word"], path=path, **about)


def changes_on_disk(table: Table) -> list[str]:
    """How the file that a table came from now differs from it. One that is gone has not changed."""
    if not table.path or not Path(table.path).expanduser().is_file():
        return []
    places = {name: column.place for name, column in table._columns.items() if column.place}
    try:
        options = {
            name: table.options[name] for name in ("day_first", "lists", "several_columns") if name in table.options
        }
        now = read_table(Path(table.path), sheet=table.sheet, **options)
    except InputError as error:
        return [f"it can no longer be read ({str(error).rstrip('.')})"]
    if table.grid:
        images = [np.moveaxis(pixels_of(each), 0, 2) for each in (table, now) if each.grid]
        change = first_change(images[0], images[1]) if now.grid else "is gone"
        return [f"the image {change}"] * bool(change)
    found = []
    for name, place in places.items():
        if place.column not in now.columns:
            found.append(f"the column {place.column!r} is gone")
            continue
        same_kind = table.raw(name).dtype == now.raw(place.column).dtype and not table.problem(name)
        cells = [each.raw(key) if same_kind else each.words(key) for each, key in ((table, name), (now, place.column))]
        if change := first_change(cells[0], cells[1], now.lines, now._line_word):
            found.append(f"the column {place.column!r} {change}")
    return found


def first_change(before: np.ndarray, now: np.ndarray, lines: np.ndarray | None = None, word: str = "row") -> str:
    """Such as "had 1.5 in row 3, and has 2.5", or "" if the values are the same."""
    if before.shape != now.shape:
        sizes = [" × ".join(f"{size:,}" for size in each.shape) or "1" for each in (before, now)]
        return f"had {sizes[0]} values, and has {sizes[1]}"
    before, now = np.atleast_1d(before, now)
    differs = (before != now) & ((before == before) | (now == now))
    if not differs.any():
        return ""
    place, others = tuple(np.argwhere(differs)[0]), int(differs.sum()) - 1
    row = place[0] + 1 if lines is None else lines[place[0]]
    return f"had {before[place]} in {word} {row}, and has {now[place]}" + f" ({others:,} more differ)" * bool(others)


def users_data(problem: Any) -> dict[str, np.ndarray]:
    """The arrays of numbers, words and dates among the data of a user's model. Models in a choice share theirs."""
    definition = getattr(next(iter(getattr(problem, "models", ())), problem), "definition", None)
    given = getattr(definition, "data", None)
    named = dict(given) if isinstance(given, Mapping) else {"data": given}
    plain = np.ndarray | np.generic | int | float | str
    arrays = {str(name): np.asarray(each) for name, each in named.items() if isinstance(each, plain)}
    return {name: each for name, each in arrays.items() if each.dtype.kind in "biufMmUO"}
