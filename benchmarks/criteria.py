"""The information criteria. Nearly all of the R package sBIC's time on mixtures goes to mclust, so that is a peer."""

import tracemalloc
from functools import cache, partial

import numpy as np

import explorer as ex
from benchmarks.contests import Contest
from benchmarks.figures import Figure, least_cpu, timed
from benchmarks.mixtures import in_python
from benchmarks.peers import run_r

#: Each task's data, its largest size, and the starts for each size.
TASKS = {"galaxy": ("galaxy", 10, 50), "10,000 points": ("three-groups", 5, 20)}


def warm(problem, method):
    ex.run(problem, method, seed=0, seconds=0.2, threads=1, progress=False)  # loads the kernels
    return timed(problem, method)


@cache
def our_maxima(task):
    """The peers put no floor under a variance, so ours is all but lifted. Either side may find the higher spike."""
    data, largest, restarts = TASKS[task]
    pair = ex.Mixture(data=data), ex.Criteria(sampling=False, largest=largest, restarts=restarts, narrowest=0.01)
    maxima = timed(*pair)[0].extras["criteria"]["max log-likelihood"]
    return {"maxima": list(maxima.values()), "seconds": least_cpu(lambda: timed(*pair), 3)}


@cache
def peers_maxima(peer, task):
    data, largest, restarts = TASKS[task]
    values, settings = ex.Mixture(data=data).sample.values()[0], {"largest": largest, "restarts": restarts}
    if peer == "mclust":
        return run_r("mclust", y=values, **settings)
    return (found := in_python("sklearn", "sklearn", [values], **settings)) and found[0]


def milliseconds(side, *arguments):
    return (found := side(*arguments)) and 1e3 * float(np.sum(found["seconds"]))


PEERS = "mclust", "scikit-learn"
CONTESTS = [
    Contest(
        "Information criteria",
        f"BIC of 1 to {largest} components, {task}",
        "ms",
        partial(milliseconds, our_maxima, task),
        {peer: partial(milliseconds, peers_maxima, peer, task) for peer in PEERS},
        "scikit-learn",
    )
    for task, (_, largest, _) in TASKS.items()
]


def maxima():
    for task in TASKS:
        for peer in filter(lambda peer, task=task: peers_maxima(peer, task), PEERS):
            leads = np.subtract(our_maxima(task)["maxima"], peers_maxima(peer, task)["maxima"])
            yield Figure(f"The least by which our maxima exceed {peer}'s, {task}", leads.min(), "in log L")
            yield Figure("… and the most", leads.max(), "in log L")


def measure():
    yield from maxima()
    yield Figure("Every criterion and the evidence, galaxy", warm(ex.Mixture(), ex.Criteria())[1], "s")
    for rows in (200, 10**6):
        seconds = warm(ex.ReducedRankRegression(sample_size=rows), ex.Criteria())[1]
        yield Figure(f"The same, reduced-rank regression of {rows:,} rows", seconds, "s")
    rng = np.random.default_rng(1)
    large = ex.Mixture(data=rng.standard_normal(100_000) + rng.choice([-4.0, 0, 5], 100_000))
    tracemalloc.start()
    seconds = warm(large, ex.Criteria(largest=4))[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Figure("Every criterion, 100,000 points, 1 to 4 components", seconds, "s")
    yield Figure("Its peak memory", peak / 1e6, "MB")
