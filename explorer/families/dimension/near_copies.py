"""Rows that repeat another but for their last digits. One such pair outweighs dozens of ratios."""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from explorer.families.dimension.cloud import Cloud
from explorer.families.dimension.ratios import SURELY, spacings
from explorer.numerics.jit import Floats, Integers
from explorer.numerics.neighbours import ProductIndex, squares_between

#: Each row is judged by so many neighbours, of which up to half may be its copies.
NEIGHBOURS = 20
#: A leap is the ratio of one neighbour's distance to that of the one before. These are the least that ends a row's
#: copies, the least that raises suspicion, and one that is rare even on a curve.
LEAST_LEAP, NOTABLE_LEAP, VAST_LEAP = 3, 8, 1000
#: A leap is suspect if the row's further neighbours give it less chance than this.
UNLIKELY = 0.002
#: Of the usual distance between copies, and of the usual reach of a row's neighbours.
SPREAD, SMALL = 2.5, 0.1
#: A large table is searched in full only if about this many of its rows, or its closest two, suggest copies.
PROBED = 1500


def without_near_copies(cloud: Cloud) -> Cloud:
    """Copies show as too many rows whose first neighbours are far nearer than their next would have them be."""
    count = min(NEIGHBOURS, cloud.rows - 1)
    # Even on a curve, the closest two rows' leap is seldom ten times the number of rows.
    spared = cloud.rows > PROBED and _closest_leap(cloud) < 10 * cloud.rows
    if spared and (_has_no_leaps(cloud) or not _has_copies(cloud.index.probe(count, PROBED))):
        return cloud
    distances, nearest = cloud.search(count).found()
    if not _has_copies(distances):
        return cloud
    # Copies are about equally near, so the plain ones give away those in whose corner the data are dense.
    leaps = _leaps(distances)
    suspect = _suspect(distances) | (leaps > VAST_LEAP)
    within = distances[:, : leaps.shape[1]]
    reach = np.median(within[suspect]) * np.where(suspect, SPREAD**2, SPREAD)
    ends = ((leaps > LEAST_LEAP) & (within <= reach)) | (leaps > VAST_LEAP)
    rows, ranks = np.nonzero(np.logical_or.accumulate(ends[:, ::-1], axis=1)[:, ::-1])
    return cloud.without_copies(_originals(cloud.rows, rows, nearest[rows, ranks]), "almost duplicate row")


def _originals(rows: int, ones: Integers, others: Integers) -> Integers:
    links = coo_array((np.ones(len(ones)), (ones, others)), shape=(rows, rows))
    groups = connected_components(links, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]


def _leaps(distances: Floats) -> Floats:
    floored = np.maximum(distances[..., : NEIGHBOURS // 2 + 1], 1e-150)
    return floored[..., 1:] / floored[..., :-1]


def _suspect(distances: Floats, unlikely: float = UNLIKELY) -> np.ndarray:
    """Whether each row's leap after each of its first neighbours is too wide for the dimension around it.

    A spacing is more than a share s of itself and the m after it with chance (1 - s)^m, whatever the dimension is.
    """
    gaps, leaps = spacings(distances), _leaps(distances)
    onward = np.cumsum(gaps[:, ::-1], axis=1)[:, ::-1] + 1e-12
    chances = np.maximum(1 - gaps / onward, 0) ** np.arange(gaps.shape[1])[::-1]
    small = distances[:, :-1] < SMALL * np.median(distances[:, -1])
    return ((chances < unlikely) & small)[:, : leaps.shape[1]] & (leaps > NOTABLE_LEAP)


def _has_copies(distances: Floats) -> bool:
    widest = _leaps(distances).max(axis=1)
    # By chance, even on a curve, leaps a tenth as wide are nine times as many.
    if 3 * np.sum(widest > VAST_LEAP) > np.sum(widest > VAST_LEAP / 10):
        return True
    # On a curve each of the first three leaps can be suspect by chance, and then is so for about three rows.
    by_chance = 3 * UNLIKELY * len(distances)
    too_many = _suspect(distances).any(axis=1).sum() > 3 + by_chance + SURELY * math.sqrt(3 * by_chance)
    return bool(too_many or _suspect(distances, UNLIKELY / len(distances)).any())


def _has_no_leaps(cloud: Cloud) -> bool:
    """Whether the sketch alone shows that no probed row has a notable leap, as is usual in many dimensions.

    No leap exceeds the distance to the furthest of enough other rows, over that to the nearest of all.
    """
    if cloud.sketch is None or not isinstance(cloud.index, ProductIndex):  # a tree probes quickly enough
        return False
    index = ProductIndex(cloud.sketch, np.zeros(cloud.rows, np.int64))
    nearest, rows = index.probe(1, PROBED)[:, 0], index.rows_of(index.probed(PROBED))
    others = (rows[:, None] + np.arange(1, NEIGHBOURS // 2 + 2)) % cloud.rows
    squares = squares_between(cloud.points, np.repeat(rows, others.shape[1]), others.ravel()).reshape(others.shape)
    return bool((np.sqrt(squares.max(axis=1)) < NOTABLE_LEAP * nearest).all())


def _closest_leap(cloud: Cloud) -> float:
    """Along a random direction the closest copies lie side by side, however few they are."""
    points = cloud.points
    in_line = np.argsort(points @ np.random.default_rng(0).standard_normal(cloud.columns))
    closest = in_line[squares_between(points, in_line[:-1], in_line[1:]).argmin()]
    around = squares_between(points, np.full(cloud.rows, closest), np.arange(cloud.rows))
    return float(_leaps(np.sqrt(np.sort(around)[1:])).max())
