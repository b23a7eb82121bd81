"""The search for neighbours, against all pairs."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from explorer.numerics import neighbours
from explorer.numerics.neighbours import Axes, ProductIndex, Search, TreeIndex, index_of


def awkward(rng):
    """Any shape, with columns of unlike sizes, and sometimes ties, copies, a far outlier or two far clumps."""
    rows, columns = rng.choice([8, 63, 64, 65, 129, 200, 330]), rng.choice([1, 2, 3, 4, 15, 16, 17, 31, 32, 40])
    points = rng.standard_normal((rows, columns)) * 10 ** rng.uniform(-2, 1, columns)
    points[0] += 1e6 * (rng.random() < 0.3)
    points[::2] += 1e4 * (rng.random() < 0.3)
    return points.round(rng.choice([0, 1, 12]))


@pytest.mark.parametrize("kind", [TreeIndex, ProductIndex])
@pytest.mark.parametrize("seed", range(30))
def test_it_finds_what_all_pairs_do(kind, seed, monkeypatch):
    monkeypatch.setattr(neighbours, "TILE_ROWS", 100)
    monkeypatch.setattr(neighbours, "TILE_OTHERS", 150)
    rng = np.random.default_rng(seed)
    points, count = awkward(rng), int(rng.integers(1, 6))
    groups = rng.permutation(len(points)) % (1 + len(points) // 30) * (seed % 2)
    apart = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    apart[groups[:, None] != groups] = np.inf
    search = Search(index := kind(points, groups), count)
    search.advance(1, 1)
    distances, nearest = search.found(threads=1 + seed % 3)
    np.testing.assert_allclose(distances, np.sort(apart)[:, :count], rtol=1e-12)
    np.testing.assert_allclose(np.take_along_axis(apart, nearest, axis=1), distances, rtol=1e-12)
    assert all(len(set(row)) == count for row in nearest.tolist())
    probed = index.order[index.rows_of(np.arange(0, index.leaf_count, 2))]
    np.testing.assert_allclose(index.probe(count, len(points) // 2), distances[probed], rtol=1e-12)
    assert np.array_equal(Search(index, count).found()[1], nearest), "ties depend on the threads or the steps"


def test_distances_wrap_round_in_the_columns_that_have_a_period():
    points, groups = np.random.default_rng(0).random((90, 3)), np.arange(90) % 2
    gaps = abs(points[:, None] - points)
    gaps[..., :2] = np.minimum(gaps, 1 - gaps)[..., :2]
    apart = np.where(groups[:, None] == groups, np.linalg.norm(gaps, axis=2), np.inf)
    search = Search(index_of(points, groups, np.array([1.0, 1, 0])), 2)
    np.testing.assert_allclose(search.found()[0], np.sort(apart)[:, 1:3])


def test_principal_axes_keep_distances_and_come_longest_first():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((50, 6)) @ rng.standard_normal((6, 6)) + 100
    np.testing.assert_allclose(pdist(Axes(points).coordinates()), pdist(points))
    assert (np.diff(Axes(points).coordinates().std(axis=0)) < 0).all()
