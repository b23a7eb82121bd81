"""The overfitted mixture against plain Gibbs sampling and against its authors' Zmix, and Zswitch's cost."""

from functools import cache

import numpy as np

import explorer as ex
from benchmarks.figures import Figure, Race, median_seconds, timed
from benchmarks.mixtures import after_warmup, draw_contest, galaxy, gaps, sampled, three_groups
from benchmarks.peers import run_r
from explorer.core.diagnostics import summarise
from explorer.families.mixture.counting.overfitted.by_count import configurations

PEER_SWEEPS, PEER_WARMUP = 700, 100


def authors_prior():
    return ex.Mixture(prior_unit=galaxy().std(ddof=1), mean_spread=10, variance_shape=2.5, variance_scale=0.5)


@cache
def our_counts():
    result, spent = sampled(authors_prior(), ex.Overfitted(sweeps=2500, keep=2500))
    return result.posterior["clusters"].ravel(), spent


@cache
def bayesms_counts():
    prior = {"components": 10, "concentration": 0.01, "variance_shape": 2.5, "variance_scale": galaxy().var(ddof=1) / 2}
    peer = run_r("bayesm", y=galaxy(), sweeps=80_000, thinning=20, **prior)
    return peer and after_warmup(peer["clusters"], peer["seconds"])


SIDES = our_counts, {"bayesm": bayesms_counts}
CONTESTS = [draw_contest("Overfitted mixtures", "An effective count, galaxy", *SIDES)]


def against_zmix():
    """It is too slow for a contest: this chain takes it twenty seconds."""
    values, problem = galaxy(), authors_prior()
    peer = run_r("Zmix", y=values, sweeps=PEER_SWEEPS)
    plain, spent = timed(problem, ex.Overfitted(highest_concentration=30, rungs=12, split_merge=False, sweeps=1000))
    theirs = peer and 1e6 * peer["seconds"][0] / (PEER_SWEEPS * peer["rungs"][0])
    yield Race("One rung's sweep, galaxy, 10 components", 1e6 * spent / plain.work.count, "Zmix", theirs, "µs")

    result, spent = timed(problem, ex.Overfitted(sweeps=10_000, keep=10_000))
    counts = peer and peer["clusters"][None, PEER_WARMUP:]
    theirs = peer and 1e3 * peer["seconds"][0] * (1 - PEER_WARMUP / PEER_SWEEPS) / summarise(counts)["ess"]
    yield Race(
        "An effective draw of the count", 1e3 * spent / result.summary()["ess"]["clusters"], "Zmix", theirs, "ms"
    )
    if peer:
        gap = abs(counts.mean() - result.posterior["clusters"].mean())
        error = counts.std() / np.sqrt(summarise(counts)["ess"])
        yield Figure("… gap between the two sides' mean counts", gap / error, "of its standard errors")


def settling():
    result, _ = timed(ex.Mixture(), ex.Overfitted(), seconds=2)
    yield Figure("Largest standard error of a count after 2 s, galaxy", max(result.extras["clusters_se"].values()), "")
    for name, concentration in ("three groups", 0.01), ("ten duplicates", 4.0):
        problem = ex.Mixture(data="three-groups", sample_size=200, concentration=concentration)
        result, _ = timed(problem, ex.Overfitted(tempering=False, sweeps=1000))
        draws = sum(each["draws"] for each in result.extras["by_count"].values())
        spent = median_seconds(lambda result=result: configurations(result), 3)
        yield Figure(f"Zswitch with its allocations, for one draw of {name}", 1e6 * spent / draws, "µs")


def large_samples():
    for rows in 100_000, 1_000_000:
        problem = ex.Mixture(data=three_groups(rows))
        problem.check()
        _, spent = timed(problem, ex.Overfitted(), steps=60)
        yield Figure(f"{rows:,} points: the first 60 sweeps, with their result", 1e3 * spent, "ms")
        result, _ = timed(problem, ex.Overfitted(warmup=0, sweeps=8))
        yield Figure("… then a sweep of one chain over all the points", 1e3 * result.seconds / result.work.count, "ms")


def measure():
    timed(ex.Mixture(), ex.Overfitted(warmup=20, sweeps=20))[0].summary()
    yield from gaps("Mean count", *SIDES)
    yield from against_zmix()
    yield from settling()
    yield from large_samples()
