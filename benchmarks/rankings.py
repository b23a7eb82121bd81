"""The Mallows sampler against BayesMallows, and at scale, in CPU time on one thread.

Our times include reading the rankings, the search for modes and the warm-up.
"""

import os
import time
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, timed
from benchmarks.peers import run_r
from explorer.core.diagnostics import summarise
from explorer.families.mallows.summing import EVERY_BLOCK, sum_blocks

EXTERNAL = Path(os.environ.get("BAYES_EXPLORER_EXTERNAL_DATA", ""))


class Task(NamedTuple):
    """The peer has its `iterations`, and a `step` of log alpha."""

    data: Path | np.ndarray
    sweeps: int
    iterations: int
    step: float
    clusters: int = 1


def noisy_ranks(assessors, items, noise):
    """Each assessor sorts the items by their number plus a normal error."""
    scores = np.arange(items) + noise * np.random.default_rng(1).standard_normal((assessors, items))
    return scores.argsort(axis=1).argsort(axis=1) + 1


def top_of(ranks, top):
    return np.where(ranks > top, np.nan, ranks)


TASKS = {
    "12 rankings of 20 potatoes": Task(EXTERNAL / "potato_visual.csv", 100_000, 200_000, 0.15),
    "200 top fives of 20": Task(top_of(noisy_ranks(200, 20, 5), 5), 10_000, 8000, 0.05),
    "5,000 sushi rankings, 5 clusters": Task(EXTERNAL / "sushi_rankings.csv", 5000, 2000, 0.05, 5),
}


def worth(alphas):
    """The effective size of one chain's draws (draws, clusters), for the median cluster."""
    return np.median([summarise(each[None].copy())["ess"] for each in alphas.T])


@cache
def our_run(name):
    """The same chain is run again with every draw kept, to find its worth."""
    task = TASKS[name]
    timed(ex.Mallows(top=3, clusters=2), steps=2)
    data = ex.read_table(task.data) if isinstance(task.data, Path) else task.data
    problem = ex.Mallows(data=data, clusters=task.clusters, alpha_rate=0.001)
    method = ex.Gibbs(chains=1, sweeps=task.sweeps)
    seconds, result = timed(problem, method)[1], timed(problem, method.replace(keep=task.sweeps))[0]
    return result.problem, result.posterior["alpha"].reshape(-1, task.clusters), seconds


def our_draw(name):
    _, alphas, seconds = our_run(name)
    return 1e6 * seconds / worth(alphas)


def their_draw(name):
    task, (problem, ours, _) = TASKS[name], our_run(name)
    ranks = problem.rankings.ranks + 1 if problem.rankings.complete else task.data
    settings = {"iterations": task.iterations, "clusters": task.clusters, "step": task.step}
    if not (found := run_r("BayesMallows", ranks=ranks, shape=ranks.shape, **settings)):
        return None
    alphas = found["alpha"].reshape(task.clusters, -1).T[task.iterations // 5 :]
    assert task.clusters > 1 or abs(alphas.mean() - ours.mean()) < ours.std()  # a mixture's chain may miss the mode
    return 1e6 * found["seconds"][0] / (worth(alphas) * task.iterations / len(alphas))


def mixture_sweep(assessors=5000, clusters=5, sweeps=500):
    problem = ex.Mallows(data=noisy_ranks(assessors, 10, 4), clusters=clusters)
    run = ex.Gibbs(chains=1, search=False, warmup=0, sweeps=10**6, keep=10 * sweeps).begin(problem, 1, 1)
    return 1e9 * least_cpu(lambda: run.advance(sweeps)) / (run.steps / 5) / assessors


def block_sum():
    blocks, order = ex.Mallows(data=top_of(noisy_ranks(20_000, 20, 5), 5)).model.blocks, np.arange(20, dtype=np.int16)
    logs = np.zeros(len(blocks.sizes))
    seconds = least_cpu(lambda: [sum_blocks(blocks, blocks.counts, order, 0.2, EVERY_BLOCK, logs) for _ in range(200)])
    return 1e9 * seconds / 200 / len(logs)


CONTESTS = [
    Contest(
        "Mallows",
        f"{name}, an effective draw",
        "µs",
        partial(our_draw, name),
        {"BayesMallows": partial(their_draw, name)},
    )
    for name, task in TASKS.items()
    if not isinstance(task.data, Path) or task.data.is_file()
]
HOT_KERNELS = [
    HotKernel(
        "Mallows mixture, 5 clusters of 10 items",
        "assessor",
        mixture_sweep,
        {"exp": 6, "division": 1, "uniform": 1, "multiply-add": 45, "scattered increment": 10},
    ),
    # The walk has 111 states of five steps each, and each of its 20 places takes six to follow the gap.
    HotKernel("Sum over 15 open ranks of 20", "block", block_sum, {"multiply-add": 5 * 111 + 6 * 20, "log": 1}),
]


def at_scale(assessors, items, noise, top=None):
    ranks = noisy_ranks(assessors, items, noise)
    began = time.process_time()
    result, _ = timed(ex.Mallows(data=top_of(ranks, top) if top else ranks))
    verdict = "passes its checks" if result.verdict.trusted else "FAILS ITS CHECKS"
    task = f"Default run and summary, {assessors:,} assessors of {items:,} items{f', top {top}' * bool(top)}: {verdict}"
    yield Figure(task, time.process_time() - began, "s", most=60)


def measure():
    ex.run(ex.Mallows(), steps=20, progress=False).summary()
    yield from at_scale(20, 1000, 80)
    yield from at_scale(100_000, 20, 5)
    yield from at_scale(100_000, 20, 5, top=5)
