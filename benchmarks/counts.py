"""Low counts: the alive filter and the exact likelihood, against vectorised NumPy."""

from functools import cache, partial

import numpy as np
from scipy import special, stats

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, Race, least_cpu, timed
from explorer.families.inar.factored import ZEROS
from explorer.likelihoods.target import Target
from explorer.priors.prior import Prior

PARTICLES, CAP, BATCH = 100, 10_000, 256
BASELINE, BATCHES = "vectorised NumPy", (50, 200, 1000, 4000)
#: Near the posterior mean.
POLIO = 0.188, 1.098


def numpy_convolution(before, after):
    """A function from alpha and lambda, or arrays of them, to the chance of each step. It prepares all that it can."""
    kept, powers = np.arange(np.minimum(before, after).max() + 1)[:, None], np.arange(max(*before, *after) + 1)
    lost, new = np.maximum(before - kept, 0), np.maximum(after - kept, 0)
    ways = special.comb(before, kept) * (kept <= after) / special.factorial(new)

    def chances(alpha, rate):
        alpha, rate = np.asarray(alpha)[..., None], np.asarray(rate)[..., None]
        terms = (alpha**powers)[..., kept] * ((1 - alpha) ** powers)[..., lost] * (rate**powers)[..., new]
        return np.einsum("...ks,ks->...s", terms, ways) * np.exp(-rate)

    return chances


def numpy_alive(counts, convolution, alpha, rate, rng):
    """At tolerance 0 the steps are independent, so all are simulated at once, in rounds. Rare ones are computed."""
    before, after = counts[:-1], counts[1:]
    chances = convolution(alpha, rate)
    waiting = np.flatnonzero(chances > PARTICLES / CAP)
    found, made = np.zeros(len(after), int), np.zeros(len(after), int)
    while len(waiting):
        size = len(waiting), BATCH
        matched = rng.binomial(before[waiting, None], alpha, size) + rng.poisson(rate, size) == after[waiting, None]
        running = found[waiting, None] + matched.cumsum(axis=1)
        made[waiting] += (running <= PARTICLES).sum(axis=1)
        found[waiting] = running[:, -1]
        waiting = waiting[found[waiting] <= PARTICLES]
    return np.log(np.where(made > 0, PARTICLES / np.maximum(made, 1), chances)).sum()


@cache
def polio():
    return ex.INAR()


def z_of(alpha, rate):
    laws = polio().prior.laws.values()
    return special.ndtri([law.frozen({}).cdf(value) for law, value in zip(laws, (alpha, rate), strict=True)])


def our_alive(calls=200):
    target = ex.AliveFilter(particles=PARTICLES, cap=CAP).estimates(polio(), 1, 1).pilot_target()
    return partial(target.log_likelihood, np.tile(z_of(*POLIO), (calls, 1))), calls


def alive_milliseconds():
    action, calls = our_alive()
    return 1e3 * least_cpu(action) / calls


def numpy_alive_milliseconds(calls=25):
    counts, rng = polio().observed_data().astype(int), np.random.default_rng(1)
    convolution = numpy_convolution(counts[:-1], counts[1:])

    def filters():
        return [numpy_alive(counts, convolution, *POLIO, rng) for _ in range(calls)]

    assert abs(np.mean(our_alive()[0]()) - np.mean(filters())) < 1, "the two must estimate the same thing"
    return 1e3 * least_cpu(filters, 3) / calls


def simulation_nanoseconds(calls=200):
    estimates = ex.AliveFilter(particles=PARTICLES, cap=CAP).estimates(polio(), 1, 1)
    target = estimates.pilot_target()
    spent = least_cpu(lambda: target.log_likelihood(np.tile(z_of(*POLIO), (calls, 1))), repeats := 5)
    return 1e9 * spent * repeats / estimates.work.count


def numpy_factored(data):
    """Our own algebra, to show how much of the gain is the algebra's and how much the compiler's."""
    steps, falls, rises, count, factorials, _ = data[:ZEROS]
    zeros, repeats = np.unique(data[ZEROS:][: int(count)], return_counts=True)

    def log_likelihood(alpha, rate):
        factors = repeats @ np.log(np.multiply.outer(zeros, alpha) + (1 - alpha) * rate)
        return factors + falls * np.log1p(-alpha) + rises * np.log(rate) - steps * rate - factorials

    return log_likelihood


@cache
def exact():
    """Points across the posterior, and our likelihood of them."""
    target, z = polio().target(1, 1), z_of(*POLIO) + 0.15 * np.random.default_rng(1).standard_normal((4000, 2))
    bare = Target(Prior({"alpha": stats.norm(), "lambda": stats.norm()}), target.likelihood, 1, 1)  # z is the point
    return target.points(z), bare


def nanoseconds(function, sizes=BATCHES):
    """For each point, in whichever size of batch suits it best."""
    (points, target), costs = exact(), []
    for size in sizes:
        batches = points[:200] if size == 1 else np.split(points, len(points) // size)
        assert np.allclose(function(batches[0]), target.log_likelihood(points[:size]))
        costs.append(least_cpu(lambda batches=batches: [function(each) for each in batches]) / (len(batches) * size))
    return 1e9 * min(costs)


def exact_nanoseconds():
    return nanoseconds(exact()[1].log_likelihood)


def numpy_nanoseconds(sizes):
    counts = polio().observed_data().astype(int)
    steps, repeats = np.unique([counts[:-1], counts[1:]], axis=1, return_counts=True)
    convolution = numpy_convolution(*steps)  # of distinct steps only
    return nanoseconds(lambda points: np.log(convolution(*points.T)) @ repeats, sizes)


CONTESTS = [
    Contest("Low counts", "Polio, an alive filter", "ms", alive_milliseconds, {BASELINE: numpy_alive_milliseconds}),
    *(
        Contest("Low counts", words, "ns", exact_nanoseconds, {BASELINE: partial(numpy_nanoseconds, sizes)})
        for words, sizes in (("Exact INAR(1), as a chain asks", [1]), ("Exact INAR(1), in batches", BATCHES))
    ),
]
HOT_KERNELS = [
    # A simulation takes 32 random bits for its arrivals and, two times in three, as many for its survivors.
    HotKernel("Alive filter of an INAR(1)", "simulation", simulation_nanoseconds, {"uniform": 0.8}),
    HotKernel(
        "Exact INAR(1) of polio", "likelihood", exact_nanoseconds, {"multiply-add": 2 * 100, "log": 4, "division": 1}
    ),
]


def measure():
    factored = numpy_factored(exact()[1].likelihood.data)
    theirs = nanoseconds(lambda points: factored(*points.T))
    yield Race("Exact likelihood, polio, in batches", exact_nanoseconds(), "NumPy with our factors", theirs, "ns")
    ex.start("inar", "alive-pmmh", threads=1).advance(200)
    yield Figure("`alive-pmmh`, polio: stops by itself", timed("inar", "alive-pmmh")[1], "CPU s", most=10)
    long = ex.INAR(data=np.tile(ex.INAR().observed_data(), 10))
    target = ex.AliveFilter(particles=10 * PARTICLES).estimates(long, 1, 1).pilot_target()
    spent = least_cpu(lambda: target.log_likelihood(z_of(*POLIO)[None]))
    yield Figure("Alive filter, ten times the counts and the particles", spent * 1e3, "CPU ms")
