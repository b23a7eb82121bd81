"""What one core of this machine charges for each kind of arithmetic, when it does nothing else."""

from functools import cache

import numba
import numpy as np

from benchmarks.figures import least_cpu
from explorer.numerics import random, vector

IN_CACHE, IN_MEMORY, ROUNDS = 1024, 40_000_000, 4000


def filling(fill):
    @numba.njit(fastmath={"contract"}, error_model="numpy")
    def repeat(stream, values, out):
        for _ in range(ROUNDS):
            fill(stream, values, out)

    arrays = random.streams(1, "machine", 1)[0], np.linspace(0.5, 2, IN_CACHE), np.empty(IN_CACHE)
    return least_cpu(lambda: repeat(*arrays)) / (ROUNDS * IN_CACHE)


def mapping(function):
    @numba.njit(fastmath={"contract"}, error_model="numpy")
    def fill(_, values, out):
        for i in range(len(out)):
            out[i] = function(values[i])

    return filling(fill)


def product(dtype, size=768):
    square = np.ones((size, size), dtype)
    return least_cpu(lambda: square @ square) / size**3


def reading():
    values = np.ones(IN_MEMORY)
    return least_cpu(lambda: values @ values) / values.nbytes


#: Multiply-adds are BLAS's. The functions and random numbers are our own, alone in a loop that fits the cache.
OPERATIONS = {
    "multiply-add": lambda: product(np.float64),
    "single multiply-add": lambda: product(np.float32),
    "division": lambda: mapping(numba.njit(lambda x: 1 / x, error_model="numpy")),
    "exp": lambda: mapping(vector.exp),
    "log": lambda: mapping(vector.log),
    "uniform": lambda: filling(numba.njit(lambda stream, _, out: random.fill_uniform(stream, out))),
    "normal": lambda: filling(numba.njit(lambda stream, _, out: random.fill_normal(stream, out))),
    "byte from memory": reading,
}


@cache
def price(operation):
    """In nanoseconds."""
    return 1e9 * OPERATIONS[operation]()


def limit(needs):
    return sum(count * price(operation) for operation, count in needs.items())
