"""Compiled code draws what NumPy draws from the same stream."""

import numba
import numpy as np
import pytest
from scipy import special

import explorer.models.distributions  # noqa: F401
from explorer.numerics.gaussian import cdf, normals
from explorer.numerics.generator import PythonGenerator, generator
from explorer.numerics.random import streams
from explorer.numerics.vector import sort

SHARES, COVARIANCE = np.array([0.2, 0.3, 0.5]), np.array([[2, 0.5], [0.5, 1]])


def single(rng):
    real = rng.standard_normal() + rng.normal(1, 2) + rng.uniform(-1, 3) + rng.gamma(0.3) + rng.lognormal()
    whole = rng.poisson(3) + rng.poisson(300.0) + rng.integers(5) + rng.integers(2, 2**40) + rng.geometric(0.1)
    return np.array([real, whole, rng.exponential(2), rng.random(), rng.standard_t(3)])


def arrays(rng):
    return np.concatenate((rng.standard_normal(50), rng.normal(SHARES, 2), rng.normal(0, 1, size=2)))


def counts(rng):
    drawn = rng.poisson(40 * SHARES), rng.binomial(500, SHARES), rng.multinomial(50, SHARES), rng.geometric(SHARES)
    return np.concatenate((*drawn, rng.negative_binomial(3, 0.3, 2), rng.choice(3, 4, p=SHARES), rng.choice(9, 2)))


def vectors(rng):
    drawn = rng.dirichlet(SHARES), rng.dirichlet(SHARES / 10), rng.multivariate_normal(SHARES[:2], COVARIANCE)
    return np.concatenate((*drawn, rng.choice(SHARES, 2), rng.normal(SHARES, SHARES, (2, 3)).ravel()))


def on_stream(draw):
    compiled = numba.njit(draw)
    return numba.njit(lambda stream: compiled(generator(stream)))


@pytest.mark.parametrize(
    "draw", [single, arrays, *(pytest.param(each, marks=pytest.mark.long) for each in (counts, vectors))]
)
def test_the_same_draws_as_numpy(draw):
    compiled, ours = on_stream(draw), streams(1, "test", 1)[0]
    theirs = ours.copy()
    with PythonGenerator().drawing_from(theirs) as rng:
        for _ in range(500):
            assert compiled(ours) == pytest.approx(draw(rng), rel=1e-10)
    assert np.array_equal(ours[:5], theirs[:5])


def test_normals_are_numpys_out_into_the_tails():
    stream = streams(1, "test", 1)[0]
    with PythonGenerator().drawing_from(stream.copy()) as rng:
        expected = rng.standard_normal(300_000)
    assert np.abs(expected).max() > 4
    np.testing.assert_allclose(normals(stream, len(expected)), expected, rtol=1e-14)


def test_an_argument_out_of_range_raises_as_in_numpy():
    with pytest.raises(ValueError, match="out of range"):
        on_stream(lambda rng: rng.normal(0, -1))(streams(1, "test", 1)[0])


def test_the_tabulated_normal_cdf():
    z = np.linspace(-9, 6, 30_001)
    np.testing.assert_allclose(numba.vectorize(lambda z: cdf(z))(z), special.ndtr(z), rtol=1e-13)


def test_sort():
    compiled, rng = numba.njit(lambda values: sort(values)), np.random.default_rng(1)
    for length in (0, 1, 2, 9, 49, 1000):
        values = rng.integers(50, size=length).astype(float)
        expected = np.sort(values)
        compiled(values)
        assert np.array_equal(values, expected)
