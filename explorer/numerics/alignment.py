"""Arrays that suit vector loads."""

from typing import Any

import numpy as np

CACHE_LINE = 64  # bytes


def aligned(size: int, dtype: Any = np.float64) -> np.ndarray:
    """Zeros that begin on a line of the cache, so that vectors seldom straddle two."""
    padded = np.zeros(size + CACHE_LINE, dtype)
    return padded[-padded.ctypes.data % CACHE_LINE // padded.itemsize :][:size]
