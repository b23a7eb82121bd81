"""The data that a GAN imitates, and the modes by which an imitation is judged.

Everything is held in a box from −1 to 1 along each column, so that no setting depends on the data's units.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from explorer.datasets import Table
from explorer.datasets.phrases import counted, first_few, quoted
from explorer.errors import InputError
from explorer.numerics.jit import Floats, Integers

MODE_SD = 0.5
#: In a mode's standard deviations: how far a draw may lie and still count as its own, and the box's margin.
REACH, MARGIN = 3, 4
FEWEST_ROWS, MOST_JUDGED, REGIONS = 10, 5000, 8
#: A mode is covered if it gets this much of its due. One with less of the data than `SLIGHT` is not judged.
COVERED, SLIGHT = 0.25, 0.01
NARROWEST = 0.02
#: A column is bent if half of its distinct values lie within this share of its range.
CRAMPED = 1 / 25
#: A value is pointed out if it fills this share of a column.
TIED = 0.25


class Bend(NamedTuple):
    """The scale asinh((value − centre) / width), which draws in long tails. With no width, values stay as they are."""

    centre: float = 0.0
    width: float = 0.0

    @classmethod
    def suiting(cls, column: Floats) -> "Bend":
        """About the shortest stretch that holds a quarter of the distinct values."""
        distinct = np.unique(column)
        span, half, quarter = distinct[-1] - distinct[0], len(distinct) // 2, max(len(distinct) // 4, 1)
        if (distinct[half:] - distinct[:-half]).min() >= CRAMPED * span:
            return cls()
        widths = distinct[quarter:] - distinct[:-quarter]
        first = widths.argmin()
        return cls(distinct[first] + widths[first] / 2, max(widths[first], 1e-9 * span))

    def bent(self, values: Floats) -> Floats:
        return np.arcsinh((values - self.centre) / self.width) if self.width else values

    def straightened(self, bent: Floats) -> Floats:
        return self.centre + self.width * np.sinh(bent) if self.width else bent


@dataclass(frozen=True, eq=False)
class Modes:
    """Their centres (modes, columns), how far each reaches, and a typical one's standard deviation."""

    centres: Floats
    reaches: Floats
    sd: float

    def nearest(self, places: Floats) -> Integers:
        return _nearest(places, self.centres)[0]

    def shares(self, places: Floats, weights: Floats | None = None) -> Floats:
        """As (modes + 1, 2): within half of each mode's reach, and in the rest of it. Strays are in the last row."""
        nearest, distances = _nearest(places, self.centres)
        rings = np.digitize(distances / self.reaches[nearest], [0.5, 1])
        bins = np.where(rings < 2, 2 * nearest + rings, 2 * len(self.centres))
        counts = np.bincount(bins, weights, 2 * len(self.centres) + 2)
        return counts.reshape(-1, 2) / counts.sum()


class Standing(NamedTuple):
    """The `Modes.shares` of an imitation and of the data, and the effective number of generators."""

    shares: Floats
    due: Floats
    effective_generators: float

    @property
    def judged(self) -> np.ndarray:
        return self.due[:-1].sum(axis=1) >= SLIGHT

    @property
    def covered(self) -> np.ndarray:
        return self.judged & (self.shares.sum(axis=1) >= COVERED * self.due.sum(axis=1))[:-1]

    @property
    def misplaced(self) -> float:
        """The share of the imitation that would have to move, for every part of every mode to get its due."""
        return total_variation(self.shares, self.due)


def total_variation(one: Floats, other: Floats) -> float:
    return float(np.abs(one - other).sum() / 2)


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in random order. Once bent, values are ``middle + half * places``. Simulated modes have known `weights`."""

    places: Floats
    middle: Floats
    half: Floats
    modes: Modes
    shares: Floats
    weights: Floats | None = None
    columns: tuple[str, ...] = ()
    labels: tuple[str, ...] = ("x", "y")
    notes: tuple[str, ...] = ()
    bends: tuple[Bend, ...] = (Bend(), Bend())

    @property
    def dimension(self) -> int:
        return self.places.shape[1]

    def plotted(self, places: Floats) -> Floats:
        return self.middle + self.half * places

    def values(self, places: Floats) -> Floats:
        """In the user's units. A bent column ends with the box, beyond which it would grow exponentially."""
        reach = np.array([1 if bend.width else np.inf for bend in self.bends[: self.dimension]])
        columns = self.plotted(np.clip(places, -reach, reach)).T
        return np.column_stack([bend.straightened(each) for bend, each in zip(self.bends, columns, strict=False)])

    def true_density(self, places: Floats) -> Floats | None:
        if self.weights is None:
            return None
        squares = _squares(places, self.modes.centres) / self.modes.sd**2
        return np.exp(-squares / 2) @ self.weights / (math.sqrt(2 * math.pi) * self.modes.sd) ** self.dimension


def bent(bends: Sequence[Bend], values: Floats) -> Floats:
    return np.column_stack([bend.bent(column) for bend, column in zip(bends, values.T, strict=False)])


def _squares(places: Floats, centres: Floats) -> Floats:
    return reduce(np.add, (np.square(own - theirs[:, None]) for own, theirs in zip(places.T, centres.T, strict=True))).T


def _nearest(places: Floats, centres: Floats) -> tuple[Integers, Floats]:
    squares = _squares(places, centres)
    nearest = squares.argmin(axis=1)
    return nearest, np.sqrt(squares[np.arange(len(places)), nearest])


def simulated(shape: str, count: int, separation: float, imbalance: float, rows: int, seed: int) -> Sample:
    """A longer sample begins with a shorter one."""
    gap, steps = separation * MODE_SD, np.arange(count)
    if shape == "line":
        centres = gap * (steps - steps.mean())[:, None]
    else:
        radius, turns = gap / (2 * math.sin(math.pi / count)) if count > 1 else 0.0, 2 * np.pi * steps / count
        centres = radius * np.c_[np.cos(turns), np.sin(turns)]
    weights = np.geomspace(imbalance, 1, count)
    weights /= weights.sum()
    choosing, scattering = np.random.default_rng(seed).spawn(2)
    values = centres[choosing.choice(count, rows, p=weights)]
    values += MODE_SD * scattering.standard_normal(values.shape)
    half = max(np.abs(centres).max(), MARGIN * MODE_SD) + MARGIN * MODE_SD
    modes, places = Modes(centres / half, np.full(count, REACH * MODE_SD / half), MODE_SD / half), values / half
    ones = np.ones(centres.shape[1])
    return Sample(places, 0 * ones, half * ones, modes, modes.shares(places), weights)


def of_table(table: Table, columns: list[str] | None) -> Sample:
    selection = table.select(columns or None)
    names, values, notes = selection.columns, selection.values, list(selection.notes)
    if len(names) > 2:
        offered = first_few(map(quoted, names), len(names))
        raise InputError(f"These GANs imitate one column or two, not {len(names)}. Choose columns from {offered}.")
    if len(values) < FEWEST_ROWS:
        raise InputError(f"A GAN needs at least {FEWEST_ROWS} rows, but {table.name} has {len(values)}.")
    if np.abs(values).max() > 1e300:
        raise InputError(f"{table.name} has values beyond 1e300. Rescale them.")
    low, high = np.quantile(values, [0.02, 0.98], axis=0, method="nearest")
    far = ((high > low) & ((values < 3 * low - 2 * high) | (values > 3 * high - 2 * low))).any(axis=1)
    if far.any():
        notes.append(f"Left out {counted(int(far.sum()), 'row')} so far from the rest as to hide their shape.")
    values = np.random.default_rng(0).permutation(values[~far])
    low, high = values.min(axis=0), values.max(axis=0)
    if (low == high).any():
        flat = int(np.argmax(low == high))
        raise InputError(f"Every value of {quoted(names[flat])} is {low[flat]:g}, so there is no shape to imitate.")
    bends = tuple(map(Bend.suiting, values.T))
    for name, bend, column in zip(names, bends, values.T, strict=True):
        notes += _remarks(quoted(name), bend, column)
    values = bent(bends, values)
    low, high = values.min(axis=0), values.max(axis=0)
    middle, half = (low + high) / 2, 0.6 * (high - low)
    places = (values - middle) / half
    modes, labels = _regions(places[:MOST_JUDGED]), tuple(map(table.label, names))
    return Sample(places, middle, half, modes, modes.shares(places), None, names, labels, tuple(notes), bends)


def _remarks(name: str, bend: Bend, column: Floats) -> Iterator[str]:
    if bend.width:
        yield f"{name} has long tails, so it is imitated and plotted on a scale that draws them in."
    distinct, counts = np.unique(column, return_counts=True)
    if (share := counts.max() / len(column)) >= TIED:
        yield f"{share:.0%} of {name} is exactly {distinct[counts.argmax()]:g}. A GAN spreads such ties to both sides."


def _regions(places: Floats) -> Modes:
    """Nobody knows the modes of real data, so k-means regions stand in for them."""
    from scipy.cluster.vq import kmeans2

    count = min(REGIONS, len(places) // (FEWEST_ROWS // 2), len(np.unique(places, axis=0)))
    with warnings.catch_warnings(action="ignore"):  # of an empty region, which is dropped
        centres = kmeans2(places, count, 25, minit="++", rng=0)[0]
    centres = centres[np.unique(_nearest(places, centres)[0])]
    centres = centres[np.argsort(centres[:, 0])]
    nearest, distances = _nearest(places, centres)
    sds = np.sqrt(np.bincount(nearest, distances**2) / np.bincount(nearest) / places.shape[1])
    sd = max(math.sqrt(np.mean(distances**2) / places.shape[1]), NARROWEST)
    return Modes(centres, REACH * np.maximum(sds, sd), sd)


def lattice(count: int, dimension: int) -> Floats:
    """Evenly spaced places (count ** dimension, dimension) across the box. The last column varies fastest."""
    return np.linspace(-1, 1, count)[np.indices([count] * dimension).reshape(dimension, -1).T]
