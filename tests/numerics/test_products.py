"""Products of matrices, whose shapes end anywhere within a tile."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from explorer.numerics.products import Finish, multiply, multiply_by_transpose

SIDES = st.integers(1, 140)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(SIDES, SIDES, SIDES, st.sampled_from([np.float32, np.float64]))
@example(7, 1, 33, np.float32)
@example(5, 37, 2, np.float32)
@example(3, 1025, 9, np.float32)
def test_every_entry_is_exact_and_nothing_beyond_is_written(rows, terms, columns, real):
    rng = np.random.default_rng(0)
    left, right = (rng.integers(-9, 10, shape).astype(real) for shape in ((rows, terms), (terms, columns)))
    biases, gates = (rng.integers(-9, 10, size).astype(real) for size in (columns, rows * columns))
    plain, none = left @ right, biases[:0]
    for finish, expected in (
        (Finish(1.0, 0.0, 1.0, none, none), plain),
        (Finish(0.5, 2.0, 0.0, biases, none), np.maximum(0.5 * plain + 2 * biases, 0)),
        (Finish(1.0, 0.0, 0.25, none, gates), np.where(gates.reshape(plain.shape) > 0, plain, plain / 4)),
    ):
        for product, *matrices in (
            (multiply, left, right),
            (multiply, np.asfortranarray(left), right),
            (multiply_by_transpose, left, right.T.copy()),
        ):
            padded = np.full(rows * columns + 2000, np.nan, real)
            product(*matrices, out := padded[1000:-1000].reshape(rows, columns), finish)
            assert np.array_equal(out, expected) and np.isnan(padded).sum() == 2000


@pytest.mark.long
@pytest.mark.skipif(platform.machine() != "x86_64", reason="Only these processors have tiles.")
def test_so_it_is_with_vectors_half_as_wide():
    command = [sys.executable, "-m", "pytest", "-k", "every_entry", __file__]
    subprocess.run(command, env=os.environ | {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""}, check=True)
