"""Where the chains of a volatility start: at the nearest summits of Laplace's approximation, in z for rho and sigma.

A return of exactly 0 has a density that grows without bound as its variance vanishes, so with any of them the
posterior rises again at absurdly large sigma. A few leave a deep valley on the way, which a climb must not leap.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from explorer.errors import InputError
from explorer.families.state_space.whitening import Returns, Whitening, laplace
from explorer.numerics.jit import Floats
from explorer.priors.transform import Transform

MOST_STEPS, LONGEST_STEP, LEAST_GAIN, SPACING = 40, 0.5, 0.01, 1e-3
#: Under the usual prior, sigma is then above 8.
ABSURD_Z = 6.0
ZEROS = (
    "So many returns are exactly 0 that sigma has no posterior: the larger it is, the better a vanishing variance "
    "explains them. Mark days without trade as missing, or give the returns to more digits."
)


def ruined_by_zeros(returns: Returns, z: Floats) -> bool:
    return bool(z[1] > ABSURD_Z and np.any(returns.half_squares[returns.halves > 0] == 0))


def summits(returns: Returns, prior: Transform, starts: list[Floats]) -> tuple[Floats, Floats, Floats]:
    """For each start, a place and the root of a covariance. Then the mode of the path at the highest of them.

    The quadratics in `returns` are left fitted to that path.
    """
    squares = 2 * returns.half_squares
    path, whitening = np.log(np.maximum(squares, squares.mean())), Whitening.blank(len(squares))

    def height(z: Floats) -> float:
        return laplace(returns, prior, np.array([0.0, *z]), whitening, path)

    climb = partial(_climb, height, partial(ruined_by_zeros, returns))
    if not (usual := climb(np.zeros(2))):  # from the prior's median, so that no seed decides it
        raise InputError(ZEROS)
    found = [climb(start) or usual for start in starts]
    best = max(found, key=lambda each: height(each[0]))
    height(best[0])
    places, roots = np.zeros((len(starts), 3)), np.tile(np.eye(3), (len(starts), 1, 1))
    for place, root, each in zip(places, roots, found, strict=True):
        place[1:], root[1:, 1:] = each
    return places, roots, path


def _climb(
    height: Callable[[Floats], float], ruined: Callable[[Floats], bool], z: Floats
) -> tuple[Floats, Floats] | None:
    """Newton's method, in short steps. It gives the summit and the root of a covariance, or None if it runs away."""
    level = height(z)
    for _ in range(MOST_STEPS):
        slope, covariance = _shape(height, z, level)
        step = covariance @ slope
        step /= max(1, np.abs(step).max() / LONGEST_STEP)
        while step @ slope > LEAST_GAIN and not (higher := height(z + step)) > level:
            step /= 2
        if not step @ slope > LEAST_GAIN:
            break
        z, level = z + step, higher
        if ruined(z):
            return None
    return z, np.linalg.cholesky(covariance).astype(float)


def _shape(height: Callable[[Floats], float], z: Floats, level: float) -> tuple[Floats, Floats]:
    """The slope, and the inverse of the curvature. That is made positive, and no wider than the prior."""
    moves = SPACING * np.array([[1, 0], [0, 1], [1, 1]])
    above, below = (np.array([height(z + sign * move) for move in moves]) for sign in (1, -1))
    first, second, both = np.nan_to_num((2 * level - above - below) / SPACING**2)
    across = (both - first - second) / 2
    bends, axes = np.linalg.eigh([[first, across], [across, second]])
    return (above - below)[:2] / (2 * SPACING), axes / np.maximum(np.abs(bends), 1) @ axes.T
