"""The examples that networks learn from: a simulated curve, or a table's rows in standard units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.datasets import Table
from explorer.datasets.table import find_name
from explorer.errors import InputError
from explorer.numerics.jit import Floats

CURVE_NOISE = 0.1
FEWEST_ROWS, MOST_INPUTS, MOST_HELD_OUT = 3, 200, 1000
#: A value is pointed out if it is this many interquartile ranges from its column's median.
WILD = 20


class Examples(NamedTuple):
    """`x` is (rows, inputs). `centres` and `spreads` undo the standard units of the inputs and then the response."""

    x: Floats
    y: Floats
    held_x: Floats
    held_y: Floats
    centres: Floats
    spreads: Floats
    names: tuple[str, ...] = ("x", "y")
    labels: tuple[str, ...] = ("x", "y")
    notes: tuple[str, ...] = ()

    def along(self, first: Floats) -> Floats:
        """Inputs with these standard values of the first, and every other at its mean."""
        inputs = np.zeros((len(first), self.x.shape[1]))
        inputs[:, 0] = first
        return inputs

    def as_input(self, first: Floats) -> Floats:
        return self.centres[0] + self.spreads[0] * first

    def as_response(self, outputs: Floats) -> Floats:
        return self.centres[-1] + self.spreads[-1] * outputs


def simulated(points: int, frequency: float, seed: int) -> Examples:
    """A noisy sine, seen on either side of a gap."""
    even = np.linspace(-1.5, 1.5, points)
    x = even + np.where(even < 0, -0.5, 0.5)
    y = np.sin(frequency * x) + CURVE_NOISE * np.random.default_rng(seed).standard_normal(points)
    return Examples(x[:, None], y, np.empty((0, 1)), np.empty(0), np.zeros(2), np.ones(2))


def read_examples(table: Table, columns: Sequence[str] | None, response: str | None, most_rows: int) -> Examples:
    usual, notes = table.default_columns()
    target = find_name("column", response, table) if response else usual[-1]
    offered = [find_name("column", name, table) for name in columns] if columns else [*usual]
    if not columns and offered == [target]:  # a series, perhaps against its dates or the count of its rows
        offered, notes = [*table.time_columns[:1], *table.numeric_columns], []
    inputs = [name for name in offered if name != target]
    if not 1 <= len(inputs) <= MOST_INPUTS:
        raise InputError(
            f"A network predicts {target!r} from 1 to {MOST_INPUTS} other columns, not {len(inputs)}. "
            "Name the inputs with columns, and what to predict with response."
        )
    for name in set(inputs) & set(table.time_columns):
        table = table.with_numbers(name, table.days(name), "days")
    selection = table.select([*inputs, target])
    values, notes = selection.values, [*notes * (not columns), *selection.notes]
    if len(values) < FEWEST_ROWS:
        raise InputError(f"A network needs at least {FEWEST_ROWS} complete rows, but {table.name} has {len(values)}.")
    if not np.abs(values).max() < 1e100:
        raise InputError(f"{table.name} holds {np.abs(values).max():g}, which is too large to fit.")
    centres, spreads = values.mean(axis=0), values.std(axis=0)
    for name, column in zip(selection.columns, values.T, strict=True):
        if np.ptp(column) < 1e-100:
            raise InputError(f"Every value of {name!r} is {column[0]:g}, so it can take no part in a regression.")
        lower, median, upper = np.quantile(column, [0.25, 0.5, 0.75])
        furthest = column[np.abs(column - median).argmax()]
        if 0 < WILD * (upper - lower) < abs(furthest - median):
            notes.append(
                f"{name!r} holds {furthest:g}, so far from the rest that their detail may be lost. "
                "Remove it if it is a mistake, or take logs."
            )
    # Sorted first, so that the order of the file's rows does not decide which are held out.
    standard = (values[np.lexsort(values.T[::-1])] - centres) / spreads
    order = np.random.default_rng(0).permutation(len(values))
    seen, held = standard[np.sort(order[:most_rows])], standard[order[most_rows:][:MOST_HELD_OUT]]
    if len(held):
        notes.append(
            f"The fit uses {most_rows:,} of {len(values):,} rows, drawn at random, and is scored on {len(held):,} "
            "others. Raise most_rows to fit more."
        )
    labels = tuple(map(table.label, selection.columns))
    parts = seen[:, :-1], seen[:, -1], held[:, :-1], held[:, -1]
    x, y, held_x, held_y = map(np.ascontiguousarray, parts)
    return Examples(x, y, held_x, held_y, centres, spreads, selection.columns, labels, tuple(notes))
