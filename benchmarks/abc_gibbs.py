"""ABC-Gibbs against the same algorithm in vectorised NumPy, in CPU time on one thread."""

from functools import cache, partial

import numpy as np

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, on_cpu, timed

CHAINS, CANDIDATES, SWEEPS, WARMUP = 4, 30, 500, 20


def in_numpy(problem, candidates, sweeps):
    """Each update is one array operation over chains, groups and candidates. Like ours, it draws means directly."""
    rng, means, groups = np.random.Generator(np.random.SFC64(1)), problem.sample.means[:, None], problem.groups
    alpha, draws = rng.standard_normal(CHAINS), np.empty((CHAINS, sweeps, 1 + groups))

    def nearest(tried, noise, wanted):
        gaps = np.abs(tried + noise * rng.standard_normal(tried.shape) - wanted)
        return np.take_along_axis(tried, gaps.argmin(axis=-1, keepdims=True), -1)[..., 0]

    for sweep in range(sweeps):
        tried = alpha[:, None, None] + rng.standard_normal((CHAINS, groups, candidates))
        mu = nearest(tried, problem.group_size**-0.5, means)
        alpha = nearest(rng.standard_normal((CHAINS, candidates)), groups**-0.5, mu.mean(axis=1, keepdims=True))
        draws[:, sweep, 0], draws[:, sweep, 1:] = alpha, mu
    return draws


@cache
def ours(groups):
    """The CPU seconds, with its tuning, and the error."""
    runs = [timed(ex.HierarchicalNormal(groups=groups), ex.ABCGibbs(sweeps=SWEEPS), seed=seed) for seed in range(4)]
    return min(spent for _, spent in runs), np.mean([result.extras["error"] for result, _ in runs])


def numpy_seconds(groups):
    """A fixed count must serve the hardest update. It is doubled until it is nearly as accurate, and charged once."""
    problem = ex.HierarchicalNormal(groups=groups)
    for candidates in CANDIDATES * 2 ** np.arange(6):
        draws, spent = on_cpu(partial(in_numpy, problem, candidates, WARMUP + SWEEPS))
        if problem.error_of(draws[:, WARMUP:]) <= 1.25 * ours(groups)[1]:
            break
    return spent


def candidate_nanoseconds(groups=20):
    problem, method = ex.HierarchicalNormal(groups=groups), ex.ABCGibbs(candidates=CANDIDATES, warmup=0, sweeps=10**6)
    run = ex.start(problem, method, seed=1, threads=1)
    return 1e9 * least_cpu(lambda: run.advance(SWEEPS)) / (CHAINS * SWEEPS * (groups + 1) * CANDIDATES)


CONTESTS = [
    Contest(
        "ABC-Gibbs",
        f"{groups} groups, 2,000 draws",
        "s",
        lambda groups=groups: ours(groups)[0],
        {"vectorised NumPy": partial(numpy_seconds, groups)},
    )
    for groups in (20, 200)
]
HOT_KERNELS = [
    HotKernel("ABC-Gibbs, 30 to an update", "candidate", candidate_nanoseconds, {"normal": 2, "multiply-add": 4})
]


def measure():
    timed("hierarchical-normal", steps=100)  # loads the kernels
    for groups in (20, 200):
        result, seconds = timed(ex.HierarchicalNormal(groups=groups))
        yield Figure(f"{groups} groups, by default (error {result.extras['error']:.3f})", seconds, "s")
