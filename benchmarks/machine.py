"""What one core of this machine charges for each kind of step, when it does nothing else."""

from functools import cache, partial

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


@numba.njit
def following(places):
    place = np.uint32(0)
    for _ in range(ROUNDS * IN_CACHE):
        place = places[place]
    return place


def dependent_load():
    order, places = np.random.default_rng(1).permutation(IN_CACHE), np.empty(IN_CACHE, np.uint32)
    places[order] = np.roll(order, 1)
    return least_cpu(lambda: following(places)) / (ROUNDS * IN_CACHE)


@numba.njit(fastmath={"contract"})
def recurring(value, factor):
    for _ in range(ROUNDS * IN_CACHE):
        value = value * factor + factor
    return value


@numba.njit
def counting(places, counts):
    for _ in range(ROUNDS):
        for i in range(0, len(places), 4):
            for place in (places[i], places[i + 1], places[i + 2], places[i + 3]):
                counts[place] += np.int32(1)


def scattered_increment():
    arrays = np.random.default_rng(1).permutation(IN_CACHE).astype(np.uint32), np.zeros(IN_CACHE, np.int32)
    return least_cpu(lambda: counting(*arrays)) / (ROUNDS * IN_CACHE)


@numba.njit
def branching(tosses, counts):
    for i in range(len(tosses)):
        if tosses[i]:
            counts[counts[i & 7] & 7] = i  # a store to an unknown place, which only a real branch can skip


def coin_toss():
    """Beyond the cost of a branch that is foreseen. Half of the tosses are guessed wrongly."""
    tosses, counts = np.random.default_rng(1).random(ROUNDS * IN_CACHE) < 0.5, np.zeros(8, np.int64)
    mixed, ordered = (least_cpu(partial(branching, each, counts)) for each in (tosses, np.sort(tosses)))
    return (mixed - ordered) / len(tosses)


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
    # Count these only where the algorithm forces them: a dependent step is one that nothing else can overlap.
    "dependent load": dependent_load,
    "dependent multiply-add": lambda: least_cpu(lambda: recurring(1.0, 0.5)) / (ROUNDS * IN_CACHE),
    "scattered increment": scattered_increment,
    "unpredictable branch": coin_toss,
}


@cache
def price(operation):
    """In nanoseconds."""
    return 1e9 * OPERATIONS[operation]()


def limit(needs):
    return sum(count * price(operation) for operation, count in needs.items())
