"""The posterior's shape, as a lower triangular root of its covariance or as a vector of scales.

The covariance is the inverse of the mass matrix.
"""

import numpy as np

from explorer.numerics.jit import Floats

#: In more dimensions a full matrix is noisy and dear, so it has only the directions that are stretched this much.
ALWAYS_FULL, WORTH_STRETCHING = 100, 1.5
RIDGE = 1e-5
#: What the earlier shape is worth, in independent draws for each dimension.
EARLIER_WORTH = 10


def _of_eigenvalues(matrix: Floats, power: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-14 * values[-1]) ** power) @ vectors.T


def within_chains(rows: Floats) -> Floats:
    """The covariance of (chains, draws, dimension) about each chain's own mean, since they may be in other modes."""
    offsets = (rows - rows.mean(axis=1, keepdims=True)).reshape(-1, rows.shape[2])
    return offsets.T @ offsets / len(offsets)


def _scales(spread: Floats, steepness: Floats) -> Floats:
    return (spread.diagonal() / steepness.diagonal()) ** 0.25


def from_slopes(spread: Floats, steepness: Floats, root: Floats) -> Floats | None:
    """The geometric mean of the draws' covariance and the inverse of their slopes', both in an earlier `root`'s x.

    On a Gaussian it is exact after a few more draws than dimensions, however little they have moved.
    """
    if not (np.isfinite(steepness).all() and spread.diagonal().min() > 0 < steepness.diagonal().min()):
        return None
    scales, ridge = _scales(spread, steepness), RIDGE * np.diag(np.sqrt(spread.diagonal() * steepness.diagonal()))
    wide, steep = spread / np.outer(scales, scales) + ridge, steepness * np.outer(scales, scales) + ridge
    half = _of_eigenvalues(steep, 0.5)
    full = (root * scales) @ _of_eigenvalues(steep, -0.5) @ _of_eigenvalues(half @ wide @ half, 0.25)
    if len(root) <= ALWAYS_FULL:
        return _triangular(full)
    inverse = np.linalg.inv(root)
    scales = _scales(root @ spread @ root.T, inverse.T @ steepness @ inverse)
    directions, stretches, _ = np.linalg.svd(full / scales[:, None])
    if not (stretched := np.abs(np.log(stretches)) > np.log(WORTH_STRETCHING)).any():
        return scales
    return _triangular(scales[:, None] * directions * np.where(stretched, stretches, 1.0))


def _triangular(root: Floats) -> Floats:
    """The Cholesky factor of root rootᵀ, without the loss of digits in forming that."""
    lower = np.asarray(np.linalg.qr(root.T, mode="r")).T
    return lower * np.sign(lower.diagonal())


def from_draws(x: Floats, root: Floats, piloted: bool) -> Floats | None:
    """From draws (chains, draws, dimension) in the coordinates of an earlier `root`, with which it is blended."""
    spread, dimension = within_chains(x), x.shape[2]
    if not spread.diagonal().min() > 0:
        return None
    # For a random walk, the squared distance travelled counts the independent draws.
    travel = np.square(np.diff(x, axis=1)).sum(axis=(0, 1)) / spread.diagonal() / 4
    share = 1 / (1 + EARLIER_WORTH * dimension / travel.min())
    earlier = np.eye(dimension) if piloted else np.diag(spread.diagonal())
    return root @ np.linalg.cholesky(share * spread + (1 - share) * earlier)
