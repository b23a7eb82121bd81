"""Contours of heights on a grid."""

from collections.abc import Sequence

import numpy as np
from contourpy import contour_generator

from explorer.numerics.jit import Floats


def contours(x: Floats, y: Floats, heights: Floats, *levels: float) -> list[Floats]:
    """Of heights (y, x), each as (2, vertices)."""
    generator = contour_generator(x, y, heights)
    return [np.asarray(line).T for level in levels for line in generator.lines(level)]


def levels_holding(shares: Sequence[float], heights: Floats, masses: Floats) -> Floats:
    """For each share, the height at or above which the cells hold that much of their total mass."""
    falling = np.argsort(-heights, axis=None)
    held = masses.ravel()[falling].cumsum()
    return heights.ravel()[falling[np.searchsorted(held / held[-1], shares)]]
