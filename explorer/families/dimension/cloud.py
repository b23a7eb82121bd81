"""Points that are ready for a search for neighbours: distinct, and moved off the grid of any rounding."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from explorer.datasets.phrases import counted
from explorer.errors import InputError
from explorer.numerics.jit import Floats, Integers
from explorer.numerics.kd_tree import BOXED
from explorer.numerics.neighbours import Axes, Index, ProductIndex, Search, index_of, suits_tree

FEWEST_ROWS, MOST_ROWS = 4, 1_000_000
#: A column is taken to be rounded if this share of its values are repeats.
REPEATS = 0.02
#: Beside finer columns, one with so few values is a category. It cuts the data into sheets, and adds no dimension.
FEW_VALUES = 6
#: Rounding makes about as many pairs of equal rows as of rows one step apart. This many times more must be copies.
TOO_MANY_EQUAL = 1.5
#: Of a column's spread: differences below this come from floating-point arithmetic.
DUST = 1e-11
#: The principal axes in a sketch.
SKETCHED = 48
#: With this many rows for each column, turning them costs little beside a search of all pairs.
TALL = 30


@dataclass(frozen=True, eq=False)
class Cloud:
    """What the methods see of the data.

    Attributes
    ----------
    points
        (rows, columns), between which distances are measured.
    shown, labels
        Two coordinates for a picture, and their names.
    place_of
        For each row that was given, its place among the points. Copies share one.
    blur
        The root mean square of what rounding adds to the difference between two points.
    sketch
        If the points have many columns, their first principal coordinates, which bound distances from below.
    treeless
        Whether a tree is already known not to pay, even along the principal axes.
    """

    points: Floats
    shown: Floats
    labels: tuple[str, str]
    place_of: Integers
    blur: float
    notes: tuple[str, ...]
    periods: Floats | None = None
    sketch: Floats | None = None
    treeless: bool = False

    @property
    def rows(self) -> int:
        return len(self.points)

    @property
    def had_copies(self) -> bool:
        return len(self.place_of) > self.rows

    @property
    def columns(self) -> int:
        return self.points.shape[1]

    def check(self) -> None:
        if self.rows < FEWEST_ROWS:
            raise InputError(f"A dimension needs at least {FEWEST_ROWS} distinct rows, but there are {self.rows}.")

    def without_copies(self, originals: Integers, kind: str) -> "Cloud":
        """`originals` gives each point's own place, or that of the one which it repeats."""
        kept, places = np.unique(originals, return_inverse=True)
        notes = (*self.notes, f"Left out {counted(self.rows - len(kept), kind)} of {self.rows:,}.")
        by_row = {name: rows[kept] for name in ("points", "shown", "sketch") if (rows := vars(self)[name]) is not None}
        left = replace(self, place_of=places[self.place_of], notes=notes, **by_row)
        left.check()
        return left

    @cached_property
    def index(self) -> Index:
        if self.treeless:
            return ProductIndex(self.points, np.zeros(self.rows, np.int64))
        return index_of(self.points, periods=self.periods)

    def search(self, count: int) -> Search:
        return Search(self.index, count)


def cloud_of(
    values: Floats, shown: Floats | None, labels: tuple[str, str], notes: list[str], periods: Floats | None = None
) -> Cloud:
    """Leave out copies of rows. If neighbours feel a grid, spread the values over the cells that they stand for.

    By default the first two principal axes are `shown`.
    """
    cloud = Cloud(
        values, values[:, :2] if shown is None else shown, labels, np.arange(len(values)), 0.0, tuple(notes), periods
    )
    if (steps := rounding_steps(values)) is not None:
        originals, equal, adjacent = _coincidences(values, steps)
        if equal > TOO_MANY_EQUAL * adjacent:
            cloud = cloud.without_copies(originals, "duplicate row")
            steps = rounding_steps(cloud.points)
        if steps is not None:
            spread = adjacent and steps * (np.random.default_rng(0).random(cloud.points.shape) - 0.5)
            blur = math.sqrt(steps @ steps / (3 if adjacent else 6))
            cloud = replace(cloud, points=cloud.points + spread, blur=blur)
    cloud.check()
    if periods is not None:
        return replace(cloud, points=np.where(periods > 0, (cloud.points + 2) % 1, cloud.points))
    return _arranged(cloud, shown is None)


def _arranged(cloud: Cloud, show_axes: bool) -> Cloud:
    """A tree bounds only the first columns, so many columns are turned to their principal axes if that may help it."""
    points, wide = cloud.points, BOXED <= cloud.columns < cloud.rows / 2
    if not wide and not show_axes:
        return replace(cloud, points=np.ascontiguousarray(points))
    axes, treeless = Axes(points), False
    if wide and cloud.rows > TALL * cloud.columns:
        points = leading = axes.coordinates()
    else:
        leading = axes.coordinates(SKETCHED if wide else 2)
        treeless = wide and not suits_tree(points, leading)
        points = axes.coordinates() if wide and not treeless else np.ascontiguousarray(points)
    sketch = leading[:, :SKETCHED] if wide and cloud.columns > 2 * SKETCHED else None
    shown = leading[:, :2].copy() if show_axes else cloud.shown
    return replace(cloud, points=points, shown=shown, sketch=sketch, treeless=treeless)


def rounding_steps(values: Floats) -> Floats | None:
    """For each column, the step that it was rounded to, or 0. None if one with no repeats keeps every row apart."""
    levels, least = np.array(list(map(_levels, values.T))).T
    rounded = (levels > (FEW_VALUES if levels.max() > FEW_VALUES else 2)) & (levels <= (1 - REPEATS) * len(values))
    if levels.max() == len(values) and not rounded.any():
        return None
    return np.where(rounded, least, 0.0)


def _levels(column: Floats) -> tuple[int, float]:
    """How many values it has, and the least gap between them."""
    ordered = np.sort(column)
    gaps = ordered[1:] - ordered[:-1]
    real = gaps[gaps > DUST * (ordered[-1] - ordered[0])]
    return 1 + len(real), real.min(initial=np.inf)


def _coincidences(values: Floats, steps: Floats) -> tuple[Integers, int, int]:
    """Each row's first equal, the pairs of equal rows, and the most pairs that differ by one step in one column."""
    units = np.where(steps > 0, steps, DUST * np.ptp(values, axis=0) + np.finfo(float).tiny)
    cells = np.rint((values - values.min(axis=0)) / units).astype(np.uint64)
    # A row's cells become one number, to which a step in a column always adds the same.
    strides = np.random.default_rng(0).integers(0, 2**63, len(steps)).astype(np.uint64) * 2 + 1
    keys, firsts, which, sizes = np.unique(cells @ strides, True, True, True)
    adjacent = 0
    for stride in strides[steps > 0]:
        places = np.minimum(np.searchsorted(keys, keys + stride), len(keys) - 1)
        adjacent = max(adjacent, int(sizes @ (sizes[places] * (keys[places] == keys + stride))))
    return firsts[which], int(sizes @ (sizes - 1)), adjacent
