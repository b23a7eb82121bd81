"""The products of a matrix and a vector that a user's likelihood and gradient are given."""

import itertools
import math

import numpy as np
import pytest
from numba import njit
from scipy import stats

import explorer as ex
from explorer.models.array_maths import ArrayCompiler
from explorer.numerics.tiles import AVAILABLE

SIZES = 0, 1, 3, 4, 7, 8, 9, 16, 17, 63, 64, 65, 131


def each_way(matrix, across, down):
    return matrix @ across, down @ matrix, np.dot(matrix.T, down), np.dot(across, matrix.T)


def product(left, right):
    return left @ right, np.dot(left, right)


@pytest.fixture(scope="module")
def compiled():
    return njit(each_way, pipeline_class=ArrayCompiler)


def assert_same(ours, theirs):
    for pair in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(*pair, strict=True)


def test_every_shape_agrees_with_numpy(compiled):
    """Whole numbers add up exactly in any order. Whatever is read from beyond an array would spoil the answer."""
    rng = np.random.default_rng(1)

    def among_nans(*shape):
        numbers = np.pad(rng.integers(-99, 99, math.prod(shape)).astype(float), 32, constant_values=np.nan)
        return numbers[32:-32].reshape(shape)

    for rows, columns in (*itertools.product(SIZES, SIZES), (30_001, 3), (300, 301)):
        given = among_nans(rows, columns), among_nans(columns), among_nans(rows)
        assert_same(compiled(*given), each_way(*given))
    assert ("gemv" in compiled.inspect_llvm(compiled.signatures[0])) != AVAILABLE


def test_an_infinity_stays_in_its_row_and_column(compiled):
    matrix = np.ones((11, 5))
    matrix[3, 0], matrix[9, 4] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        assert_same(compiled(matrix, np.ones(5), np.ones(11)), [matrix.sum(axis) for axis in (1, 0, 0, 1)])


@pytest.mark.parametrize("lengths", [(4, 3), (2, 2), (3, 2)])
def test_mismatched_shapes_are_refused(compiled, lengths):
    with pytest.raises(ValueError, match="incompatible array sizes"):
        compiled(np.ones((3, 2)), *map(np.ones, lengths))


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::numba.NumbaPerformanceWarning")
def test_other_products_are_left_to_numba():
    x, compiled = np.arange(16.0).reshape(4, 4), njit(product, pipeline_class=ArrayCompiler)
    for given in (
        (x, x),
        (x[0], x[1]),
        (x, x[:, 1]),
        (x[::2], x[0]),
        (x.astype("f"), x[0].astype("f")),
        (1j * x, x[0] + 0j),
    ):
        assert_same(compiled(*given), product(*given))


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::numba.NumbaPerformanceWarning")
def test_products_in_loops_and_branches():
    def mixed(x, v):
        for i in range(3):
            v = x @ v if i else (x @ x)[:, 0]
        return np.dot(x, v, np.empty(len(x))), v @ x @ v

    given = np.arange(9.0).reshape(3, 3), np.ones(3)
    assert_same(njit(mixed, pipeline_class=ArrayCompiler)(*given), mixed(*given))


@pytest.mark.long
def test_a_mismatch_in_a_model_names_the_line():
    def log_likelihood(theta, data):
        return -np.sum((data @ (theta if theta[0] < 2.5 else theta[:1])) ** 2) / 1e4

    model = ex.Model({"beta": ex.Vector(stats.norm(), 2)}, log_likelihood, data=np.ones((5, 2)))
    with pytest.raises(ex.ModelError, match=r"(?s)ValueError.*data @|data @.*ValueError"):
        ex.run(model, "smc", seed=1)
