import numpy as np
import pytest

from explorer.numerics.clusters import cluster


@pytest.mark.parametrize(("count", "dimension"), [(300, 2), (20_000, 6)])
def test_groups_that_lie_apart_are_found_and_described_on_any_number_of_threads(count, dimension):
    rng = np.random.default_rng(1)
    groups = rng.choice(3, count, p=[0.5, 0.3, 0.2])
    points = rng.standard_normal((count, dimension)) @ np.tri(dimension) + 1e3 * np.array([0, 1, 5])[groups, None]
    found = cluster(points)
    assert len(found.sizes) == len(set(zip(groups, found.labels, strict=True))) == 3
    for label, (mean, root) in enumerate(zip(found.means, found.roots, strict=True)):
        np.testing.assert_allclose(mean, points[found.labels == label].mean(axis=0))
        np.testing.assert_allclose(root @ root.T, np.cov(points[found.labels == label].T))
    for one, two in zip(found, cluster(points, threads=2), strict=True):
        np.testing.assert_array_equal(one, two)
