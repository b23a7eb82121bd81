"""A plate of colonies, whether read or simulated."""

import math
from dataclasses import dataclass

import numpy as np

from explorer.numerics.jit import Floats, Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class Plate:
    """Colonies of several strains, scanned at common times.

    Attributes
    ----------
    log_sizes
        (scans, colonies), with NaN where there is none.
    strain_of, places
        Each colony's index in `strains`, and its row and column as (2, colonies), counted from 0.
    placed
        Whether those are the colonies' real places, and not just a way to draw them.
    true_effects
        For a simulated plate, what each strain adds to the log rate and the log capacity: (2, strains).
    """

    times: Floats
    log_sizes: Floats
    colonies: tuple[str, ...]
    strains: tuple[str, ...]
    strain_of: Integers
    places: Integers
    placed: bool = True
    time_label: str = "days"
    columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    true_effects: Floats | None = None

    @property
    def gaps(self) -> Floats:
        """The time before each scan. Growth is counted from the first."""
        return np.diff(self.times, prepend=self.times[0])

    @property
    def replicates(self) -> Integers:
        return np.bincount(self.strain_of)


def on_rim(places: Integers) -> np.ndarray:
    return ((places == 0) | (places == places.max(axis=1, keepdims=True))).any(axis=0)


def in_rows(count: int) -> Integers:
    """Places for so many colonies on a grid shaped like a laboratory plate, filled row by row."""
    return np.array(np.divmod(np.arange(count), math.ceil(math.sqrt(1.5 * count))))
