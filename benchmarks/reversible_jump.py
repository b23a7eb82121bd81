"""Reversible jump against Green's own program, how soon its answer settles, and how it copes with large samples."""

import statistics
from functools import cache, partial

import numpy as np

import explorer as ex
from benchmarks.figures import Figure, on_cpu
from benchmarks.mixtures import after_warmup, draw_contest, galaxy, gaps, sampled, three_groups
from benchmarks.peers import run_r

SEEDS, TOLERANCE = range(1, 6), 0.02
#: Richardson and Green's prior on the galaxies, from 3 to 10 components: a separate program's run of 500,000 sweeps.
GALAXY = dict(enumerate([0.062, 0.135, 0.186, 0.192, 0.158, 0.109, 0.069, 0.040], 3))
#: Each task's data, its sweeps, and how many of those make a stored draw.
TASKS = {"galaxy": (galaxy, 120_000, 10), "1,000 points": (partial(three_groups, 1000), 40_000, 10)}


@cache
def our_counts(task):
    values, sweeps, thinning = TASKS[task]
    method = ex.ReversibleJump(chains=1, most_components=30, sweeps=sweeps, keep=sweeps // thinning)
    result, spent = sampled(ex.Mixture(data=values()), method)
    return result.posterior["components"][0], spent


@cache
def greens_counts(task):
    values, sweeps, thinning = TASKS[task]
    peer = run_r("Nmix", y=values(), components=0, sweeps=sweeps, thinning=thinning)
    return peer and after_warmup(peer["components"], peer["seconds"])


def sides(task):
    return partial(our_counts, task), {"Nmix": partial(greens_counts, task)}


CONTESTS = [draw_contest("Reversible jump", f"An effective count, {task}", *sides(task)) for task in TASKS]


def seconds_to_settle(seed):
    """CPU seconds until every probability is within the tolerance, and stays so to the run's end."""
    run, spent = on_cpu(lambda: ex.start("mixture", "reversible-jump", seed=seed, threads=1))
    settled = None
    while not run.finished:
        spent += on_cpu(lambda: run.advance(500))[1]
        found = run.count_extras()["components"]
        close = all(abs(found.get(count, 0) - chance) <= TOLERANCE for count, chance in GALAXY.items())
        settled = (settled or spent) if close else None
    return settled or float("inf"), spent


def large_sample(rows):
    rng = np.random.default_rng(1)
    groups = rng.choice(3, rows, p=[0.45, 0.3, 0.25])
    problem = ex.Mixture(data=rng.normal(np.array([-4, 0, 5])[groups], np.array([1, 0.7, 1.2])[groups]))
    run, start = on_cpu(lambda: ex.start(problem, "reversible-jump", seed=1, threads=1))
    yield Figure(
        f"`reversible-jump`, {rows:,} rows: start and first sweep",
        1e3 * (start + on_cpu(lambda: run.advance(1))[1]),
        "ms",
    )
    run.advance(200)
    yield Figure(
        f"`reversible-jump`, {rows:,} rows: a sweep of four chains",
        1e3 * on_cpu(lambda: run.advance(50))[1] / 50,
        "ms",
        most=150,
    )


def measure():
    for task in TASKS:
        yield from gaps(f"Mean count, {task}", *sides(task))
    ex.run("mixture", ex.FixedCounts(most_components=2, sweeps=20), seed=1, progress=False)  # loads the kernels
    ex.start("mixture", "reversible-jump").advance(1)
    settled, ended = zip(*map(seconds_to_settle, SEEDS), strict=True)
    yield Figure("`reversible-jump`, galaxy: settles to ±0.02, slowest of five seeds", max(settled), "CPU s", most=2)
    yield Figure("`reversible-jump`, galaxy: stops by itself", statistics.median(ended), "CPU s")
    for rows in 10_000, 100_000:
        yield from large_sample(rows)
    spent = on_cpu(lambda: ex.run("mixture", "fixed-counts", seed=1, threads=1, progress=False))[1]
    yield Figure("`fixed-counts`, galaxy: stops by itself", spent, "CPU s")
