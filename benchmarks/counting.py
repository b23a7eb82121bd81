"""The Dirichlet process against BNPmix, and whole answers, in CPU time on one thread."""

import time
import tracemalloc
from functools import cache, partial

import explorer as ex
from benchmarks.figures import Figure, timed
from benchmarks.mixtures import draw_contest, galaxy, gaps, same_prior, sampled, three_groups
from benchmarks.peers import run_r
from explorer.core.registry import METHODS

SAMPLERS = {"MAR": "marginal", "ICS": "importance conditional", "SLI": "slice"}
#: Each task's data, and the sweeps of each of BNPmix's samplers. On more points its chains are too short to judge.
TASKS = {
    "galaxy": (galaxy, (20_000, 10_000, 10_000)),
    "1,000 points": (partial(three_groups, 1000), (0, 12_000, 20_000)),
}


@cache
def our_counts(task, sweeps=20_000):
    result, spent = sampled(same_prior(TASKS[task][0]()), ex.DirichletProcess(chains=1, sweeps=sweeps, keep=sweeps))
    return result.posterior["clusters"][0], spent


@cache
def bnpmix(task):
    return run_r("BNPmix", y=TASKS[task][0](), sweeps=TASKS[task][1])


def peers_counts(task, sampler):
    """It drops its own warm-up, a fifth, which is not charged."""
    return (peer := bnpmix(task)) and (peer[sampler], 0.8 * peer[f"{sampler}_seconds"][0])


def sides(task):
    used = [sampler for sampler, sweeps in zip(SAMPLERS, TASKS[task][1], strict=True) if sweeps]
    return partial(our_counts, task), {f"BNPmix, {SAMPLERS[key]}": partial(peers_counts, task, key) for key in used}


CONTESTS = [draw_contest("Dirichlet process", f"An effective count, {task}", *sides(task)) for task in TASKS]


def settling():
    for method in ("mfm", "dirichlet-process"):
        reference = timed(ex.Mixture(), METHODS[method](sweeps=20_000), seed=0)[0].extras["clusters"]
        result, seconds = timed(ex.Mixture(), method)
        gap = max(abs(result.extras["clusters"].get(count, 0) - chance) for count, chance in reference.items())
        yield Figure(f"Default `{method}` run, galaxy", seconds, "s", most=2)
        yield Figure("… largest gap from a run four times as long", gap, "", most=0.02)


def large():
    problem = ex.Mixture(data=three_groups(100_000))
    for method in ("mfm", "dirichlet-process"):
        tracemalloc.start()
        began, run = time.process_time(), ex.start(problem, method, seed=1, threads=1)
        run.advance(1)
        yield Figure(f"First step of `{method}`, 100,000 points", time.process_time() - began, "s")
        began = time.process_time()
        run.advance(20)
        yield Figure("… each later step of all four chains", 1e3 * (time.process_time() - began) / 20, "ms", most=100)
        yield Figure("… most memory in arrays", tracemalloc.get_traced_memory()[1] / 1e6, "MB")
        tracemalloc.stop()


def measure():
    for task in TASKS:
        yield from gaps(f"Mean count, {task}", *sides(task))
    yield from settling()
    yield from large()
