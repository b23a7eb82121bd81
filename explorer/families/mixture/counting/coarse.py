"""A few weighted points that stand in for a large sample, in any sum of a smooth function over its rows.

Moves with the labels summed out are *rehearsed* on them, where each costs little. A sequence of random moves is
reversible for that stand-in, so one Metropolis-Hastings test of where it ends, on all the rows, makes the whole exact.
"""

import numpy as np

from explorer.numerics.jit import Floats

#: By the number of columns. With more columns than are listed, cells small enough would be nearly as many as rows.
CELLS = {1: 120, 2: 500, 3: 1500}
#: The rows must be this many times the points, or little is saved.
LEAST_SAVING = 8
#: The share of sweeps that use the coarse points. The others keep a chain moving where those fit badly.
REHEARSED = 0.9


def coarse_size(columns: int, rows: int) -> int:
    """The number of points, or 0 if there are to be none."""
    points = 2 * columns * CELLS.get(columns, 0)
    return points if LEAST_SAVING * points <= rows else 0


def coarsened(data: Floats) -> tuple[Floats, Floats]:
    """Points (columns, points) and their counts. Each cell of rows gives a cross with its mean and covariance."""
    columns = len(data)
    if not coarse_size(*data.shape):
        return np.zeros((columns, 0)), np.zeros(0)
    cells = _cells(data, CELLS[columns])
    sizes, means = np.array([cell.shape[1] for cell in cells]), np.array([cell.mean(axis=1) for cell in cells])
    variances, axes = np.linalg.eigh([np.atleast_2d(np.cov(cell, bias=True)) for cell in cells])
    arms = axes * np.sqrt(columns * np.maximum(variances, 0))[:, None]
    return np.hstack(means[..., None] + np.dstack([arms, -arms])), np.repeat(sizes / (2 * columns), 2 * columns)


def _cells(data: Floats, count: int) -> list[Floats]:
    """Halve the fullest cell, so that even a narrow group gets several, and later the one that errs most."""
    cells, sizes, widths = [data], np.zeros(count), np.zeros(count)
    sizes[0], widths[0] = data.shape[1], np.ptp(data, axis=1).max()
    while len(cells) < count and widths.any():
        chosen = int(np.argmax(sizes * (widths > 0) if 3 * len(cells) < count else sizes**0.25 * widths))
        cell = cells[chosen]
        values = cell[np.ptp(cell, axis=1).argmax()]
        upper = values > np.clip(values.mean(), values.min(), np.nextafter(values.max(), -np.inf))
        cells[chosen] = cell.compress(~upper, axis=1)
        cells.append(cell.compress(upper, axis=1))
        for place in (chosen, len(cells) - 1):
            sizes[place], widths[place] = cells[place].shape[1], np.ptp(cells[place], axis=1).max()
    return cells
