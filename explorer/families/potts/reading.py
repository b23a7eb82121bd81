"""From an image or a table to a value at each site, with NaN where there is none."""

import re
from collections.abc import Callable

import numpy as np

from explorer.datasets import Table
from explorer.datasets.categories import coded, folded
from explorer.datasets.cells import is_number
from explorer.datasets.images import pixels_of
from explorer.datasets.limits import check_pixels
from explorer.datasets.phrases import quoted
from explorer.errors import InputError
from explorer.numerics.jit import Floats

_ROW_NAMES, _COLUMN_NAMES = {"row", "y", "i"}, {"column", "col", "x", "j"}
#: A mask with more values than this has soft edges, or has been through JPEG.
MOST_MASK_VALUES = 16

_ANSWERS = {"true": 1, "yes": 1, "false": 0, "no": 0, "": 0}
#: Turns words into numbers.
Coder = Callable[[np.ndarray], Floats]


def _in_order(words: np.ndarray) -> Floats:
    codes = coded(words, False)[0]
    return np.where(codes < 0, np.nan, codes)


def _as_answers(words: np.ndarray) -> Floats:
    if not {word.lower() for word in words} <= set(_ANSWERS):
        raise InputError("A mask must hold 1 or true for the pixels to keep, and 0 or false for the others.")
    return np.array([_ANSWERS[word.lower()] for word in words], float)


def site_values(table: Table, code: Coder = _in_order) -> tuple[Floats, list[str]]:
    """Values (channels, rows, columns), and anything that was assumed. Words become whole numbers."""
    if table.grid:
        return pixels_of(table), []
    names = list(table.columns)
    places = [[name for name in names if name.lower() in known] for known in (_ROW_NAMES, _COLUMN_NAMES)]
    if all(places):
        return _listed(table, places[0][0], places[1][0], code)[None], []
    notes, columns = [], table._columns
    headed = any(column.named for column in columns.values())
    top = [re.sub(r"_\d+$", "", name) if columns[name].named else "" for name in names]
    labels = list(filter(is_number, top))
    if table.numeric_columns and len(set(labels)) < len(labels):  # which no heading would repeat
        stray = next((name for name in top if not is_number(name)), "")
        raise InputError(
            f"The first row of {table.name} has {quoted(stray)} among its numbers. Correct it or empty it."
        )
    if headed and len(names) > 1 and (not columns[names[0]].named or table._counts_rows(names[0])):
        notes.append(f"The first column of {table.name} was taken to name the rows, and is no part of the lattice.")
        del names[0], top[0]
    lines = table.lines
    if all(name in table.numeric_columns or not any(table.words(name)) for name in names):
        values = np.column_stack([table[name] if name in table.numeric_columns else lines * np.nan for name in names])
        if not headed and _numbers_columns(values):
            notes.append(f"The first row of {table.name} was taken to number the columns.")
            values, lines = values[1:], lines[1:]
    else:
        if numeric := [name for name in names if name in table.numeric_columns]:
            wordy = next(name for name in names if name not in numeric and any(table.words(name)))
            mixed = f"{table.name} has numbers in column {numeric[0]!r}, but words in {wordy!r}"
            raise InputError(f"{mixed}. Every column of a lattice must hold the same kind of label.")
        words = np.column_stack([table.words(name) for name in names])
        # A row of words looks like a header to the reader.
        if headed and {*map(folded, top)} & {*map(folded, np.unique(words))} - {""}:
            words, lines = np.vstack([np.array(top, object), words]), np.r_[lines[0] - 1, lines]
        values = code(words.ravel()).reshape(words.shape)
    positions = [place.position if (place := columns[name].place) else at for at, name in enumerate(names)]
    spaced = _with_gaps(_with_gaps(values, lines).T, np.array(positions)).T
    if spaced.shape != values.shape:
        notes.append(f"{table.name} has an empty row or column, and the cells on its two sides are not neighbours.")
    return spaced[None], notes


def _numbers_columns(values: Floats) -> bool:
    first, rest = values[0], values[1:]
    counts = len(first) > 2 and first[0] in (0, 1) and bool((np.diff(first) == 1).all())
    # Among very few cells, one label could be confined to the first row by chance.
    return counts and len(rest) > 1 and not np.isin(first[-1 if rest.size >= 12 else -2 :], rest).any()


def _with_gaps(values: Floats, places: np.ndarray) -> Floats:
    """The reader drops an empty row, which must not make neighbours of those on either side of it."""
    steps = np.diff(places)
    return np.insert(values, 1 + np.flatnonzero(steps > steps.min(initial=2**31)), np.nan, axis=0)


def _listed(table: Table, row: str, column: str, code: Coder) -> Floats:
    """A table with a line for each site."""
    others = [name for name in table if name not in (row, column) and not table._counts_rows(name)]
    if len(others) != 1:
        raise InputError(f"Besides {row} and {column}, {table.name} must have one column, not {len(others)}.")
    places = np.array([table._numbers(row), table._numbers(column)])
    if (places % 1 != 0).any():
        raise InputError(f"Every {row} and {column} in {table.name} must be a whole number.")
    places -= places.min(axis=1, keepdims=True)
    check_pixels(table.name, int(places[0].max() + 1) * int(places[1].max() + 1))
    if np.unique(places, axis=1).shape[1] < table.rows:
        raise InputError(f"{table.name} gives one {row} and {column} more than once.")
    values = np.full(places.max(axis=1).astype(int) + 1, np.nan)
    listed = table[others[0]] if others[0] in table.numeric_columns else code(table.words(others[0]))
    values[tuple(places.astype(int))] = listed
    return values


def kept_by(mask: Table, shape: tuple[int, ...]) -> np.ndarray:
    values = np.nan_to_num(site_values(mask, _as_answers)[0]).max(axis=0)
    if values.shape != shape:
        sizes = [f"{each[1]:,} wide and {each[0]:,} high" for each in (values.shape, shape)]
        raise InputError(f"The mask is {sizes[0]}, but the image is {sizes[1]}.")
    return values > (values.max() / 2 if len(np.unique(values)) > MOST_MASK_VALUES else 0)
