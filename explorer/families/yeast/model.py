"""The hierarchical model of a plate, as the plain arrays that kernels take.

A colony's log rate, log capacity and log first size are normal about the plate's levels, with the plate's spreads.
A strain that differs adds a normal effect to the first two. Any other adds exactly 0.
"""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

import math
from typing import NamedTuple

import numpy as np

from explorer.families.yeast.plate import Plate
from explorer.numerics.jit import Floats, Integers

#: A point holds three levels, three log spreads, the logs of the process and measurement noises, the share of
#: strains that differ, every strain's effect on the log rate, and then every strain's effect on the log capacity.
LEVELS, SPREADS, NOISES, SHARE, EFFECTS = 0, 3, 6, 8, 9
AFFECTED = 2


class Priors(NamedTuple):
    """Levels and log noises are normal, with `centres` and `widths` at their places in a point.

    Squared spreads are inverse gamma, the share is Beta(1, `share_b`), and an effect is N(0, `slab`²).
    """

    centres: Floats
    widths: Floats
    spread_shape: float
    spread_scale: float
    share_b: float
    slab: float


class Model(NamedTuple):
    gaps: Floats
    log_sizes: Floats
    strain_of: Integers
    replicates: Integers
    #: The strain that never differs, or -1.
    control: int
    priors: Priors


def effects_in(points: Floats) -> Floats:
    """As (..., 2, strains)."""
    return points[..., EFFECTS:].reshape(*points.shape[:-1], AFFECTED, (points.shape[-1] - EFFECTS) // AFFECTED)


def rough_traits(plate: Plate) -> Floats:
    """Each colony's log rate, capacity and first size, read off its curve: (3, colonies)."""
    sizes, elapsed = plate.log_sizes, plate.times - plate.times[0]
    first = sizes[np.isnan(sizes).argmin(axis=0), np.arange(sizes.shape[1])]
    top = np.nanmax(sizes, axis=0)
    rise = np.maximum(top - first, 0.2)
    half_time = elapsed[np.maximum((sizes >= (first + top) / 2).argmax(axis=0), 1)]
    return np.array([np.log(rise / 2 / half_time), top, first])


def vague_priors(plate: Plate, expected_share: float, slab: float) -> Priors:
    """Centred on the plate's own scales, so that the units of time and size do not matter."""
    levels = np.median(rough_traits(plate), axis=1)
    centres = np.r_[levels, np.zeros(3), math.log(0.15) + levels[0] / 2, math.log(0.05)]
    return Priors(centres, np.full(SHARE, 1.5), 1.0, 0.05**2, 1 / expected_share - 1, float(slab))
