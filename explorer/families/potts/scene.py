"""What was seen of a lattice: its labels, or pixels that hint at them."""

from dataclasses import dataclass, field

import numpy as np

from explorer.errors import InputError
from explorer.families.potts.layout import MOST_LABELS, WORD_BY_WORD, Bytes, Lattice
from explorer.families.potts.simulating import course
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream

USUAL_LABELS = 3
#: Enough to forget the start, even at the transition. Very large lattices make do with the second.
SETTLING, LEAST_SETTLING, SETTLING_SITES = 300, 100, 3e7
_GLANCE = 2000


@dataclass(frozen=True, eq=False)
class Scene:
    """`labels` are observed if there are no `pixels`. Otherwise they are a simulation's truth, or None.

    `pixels` (channels, rows, columns) are measured from `centre` in units of `unit`, and are 0 outside the lattice.
    """

    lattice: Lattice
    labels: Bytes | None = None
    pixels: np.ndarray | None = None
    centre: Floats = field(default_factory=lambda: np.zeros(1))
    unit: Floats = field(default_factory=lambda: np.ones(1))

    @property
    def hidden(self) -> bool:
        return self.pixels is not None

    @property
    def channels(self) -> int:
        return 0 if self.pixels is None else len(self.pixels)

    def values(self, rows: slice = slice(None), columns: slice = slice(None)) -> Floats:
        """In the user's units (channels, rows, columns), with NaN outside the lattice."""
        if self.pixels is None:
            values = np.asarray(self.labels, float)[None, rows, columns]
        else:
            values = self.centre[:, None, None] + self.unit[:, None, None] * self.pixels[:, rows, columns]
        return np.where(self.lattice.inside[rows, columns], values, np.nan)


def drawn(lattice: Lattice, beta: float, stream: Stream) -> Bytes:
    """Labels from the model. The first label is no likelier than any other to take over."""
    sweeps = int(np.clip(SETTLING_SITES / lattice.sites, LEAST_SETTLING, SETTLING))
    course(lattice.data(numbers={WORD_BY_WORD: 1}), state := lattice.auxiliary(), beta, sweeps, stream, restart=True)
    return np.where(lattice.inside, lattice.labels_of(state), 0).astype(np.uint8)


def scene_of(values: Floats, inside: np.ndarray, labels: int | None, hidden: bool | None, name: str) -> Scene:
    """Unless told, a few distinct values are labels, if they are whole numbers or each is common."""
    if not Lattice(inside, 2).edges:
        raise InputError(f"No two pixels of {name} that are in use are neighbours, so it says nothing about beta.")
    seen = values[:, inside]
    distinct = _distinct(seen)
    if hidden is None:
        few = distinct is not None and distinct.shape[1] <= (labels or MOST_LABELS)
        hidden = not (few and ((seen % 1 == 0).all() or seen.shape[1] >= 10 * np.shape(distinct)[1]))  # type: ignore[arg-type]
    if hidden:
        return noisy(Lattice(inside, labels or USUAL_LABELS), values, name)
    if distinct is None or distinct.shape[1] > (labels or MOST_LABELS):
        count = f"more than {MOST_LABELS}" if distinct is None else distinct.shape[1]
        raise InputError(f"{name} has {count} distinct values, which is too many labels. Raise labels, or set hidden.")
    codes = np.zeros(inside.shape, np.uint8)
    for code, value in enumerate(distinct.T):
        codes[(values == value[:, None, None]).all(axis=0)] = code
    return Scene(Lattice(inside, labels or max(2, distinct.shape[1])), codes)


def _distinct(seen: Floats) -> Floats | None:
    """The distinct columns in order, or None if there are too many to be labels."""
    found, rest = list[Floats](), seen
    if np.unique(seen[:, :: 1 + seen.shape[1] // _GLANCE], axis=1).shape[1] > MOST_LABELS:
        return None
    while rest.size and len(found) <= MOST_LABELS:
        found.append(rest[:, 0].copy())
        rest = rest[:, (rest != rest[:, :1]).any(axis=0)]
    return np.unique(found, axis=0).T if len(found) <= MOST_LABELS else None


def noisy(lattice: Lattice, values: Floats, name: str, truth: Bytes | None = None) -> Scene:
    """A channel that is constant, or repeats another, would have no noise, so it is left out."""
    seen, kept = values[:, lattice.inside], list[int]()
    for channel, own in enumerate(seen):
        if np.ptp(own) > 0 and not any(np.array_equal(own, seen[other]) for other in kept):
            kept.append(channel)
    if not kept:
        raise InputError(f"Every pixel of {name} has the same value, so there is nothing to segment.")
    if np.abs(seen).max() > 1e30:
        raise InputError(f"{name} has values beyond 1e30. If they stand for missing pixels, mask them.")
    centre, unit = (np.array([measure(seen[channel]) for channel in kept]) for measure in (np.mean, np.std))
    return standardised(lattice, [values[channel] for channel in kept], centre, unit, truth)


def standardised(lattice: Lattice, values: list[Floats], centre: Floats, unit: Floats, truth: Bytes | None) -> Scene:
    pixels = np.zeros((len(values), *lattice.inside.shape), np.float32)
    for channel, own in enumerate(values):
        np.copyto(pixels[channel], (own - centre[channel]) / unit[channel], "same_kind", lattice.inside)
    return Scene(lattice, truth, pixels, centre, unit)
