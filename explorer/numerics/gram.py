"""The dot products among a matrix's rows, a tile at a time. Rows should begin on lines of the cache."""

from typing import Any

import numpy as np

from explorer.numerics.alignment import CACHE_LINE, aligned
from explorer.numerics.jit import kernel_reduction

#: A tile is this many rows by two.
TILE = 4


@kernel_reduction
def tile(rows: np.ndarray, one: np.ndarray, other: np.ndarray) -> tuple:
    """Eight dot products in one pass. One at a time, they would wait on the cache."""
    a = b = c = d = e = f = g = h = rows.dtype.type(0)
    for i in range(len(one)):
        a, b = a + rows[0, i] * one[i], b + rows[0, i] * other[i]
        c, d = c + rows[1, i] * one[i], d + rows[1, i] * other[i]
        e, f = e + rows[2, i] * one[i], f + rows[2, i] * other[i]
        g, h = g + rows[3, i] * one[i], h + rows[3, i] * other[i]
    return a, b, c, d, e, f, g, h


def aligned_rows(rows: int, least: int, dtype: Any = np.float64) -> np.ndarray:
    """A matrix of zeros with at least so many columns, each of whose rows begins on a line."""
    columns = least + -least % (CACHE_LINE // np.dtype(dtype).itemsize)
    return aligned(rows * columns, dtype).reshape(rows, columns)
