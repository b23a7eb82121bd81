"""Profile regression against PReMiuM, on the same data and model, in CPU time on one thread."""

import time
from functools import cache

import numpy as np
from scipy.special import expit

import explorer as ex
from benchmarks.contests import HotKernel
from benchmarks.figures import Figure, timed
from benchmarks.mixtures import draw_contest, gaps
from benchmarks.peers import run_r

WARMUP, PEER_SWEEPS, THINNING, SWEEPS = 500, 6000, 10, 12_000
#: The design of PReMiuM's example `clusSummaryBernoulliDiscrete`: each cluster's odds, and its likeliest categories.
ODDS = 9, 2, 1, 1 / 2, 1 / 9
FAVOURITES = (0, 0, 0, 0, 0), (0, 0, 1, 1, 2), (1, 1, 1, 1, 1), (2, 1, 0, 2, 0), (2, 2, 2, 2, 2)


def five_clusters(rows=1000):
    """The fixed effects are standardised, so that the two sides' priors on them are the same."""
    rng, cluster = np.random.default_rng(1), np.arange(rows) % 5
    x = (np.array(FAVOURITES)[cluster] + rng.choice(3, (rows, 5), p=[0.8, 0.1, 0.1])) % 3
    w = rng.standard_normal((rows, 2))
    w = (w - w.mean(axis=0)) / w.std(axis=0)
    return x, w, (rng.random(rows) < expit(np.log(ODDS)[cluster] + w @ [0.1, -0.5])).astype(float)


def as_problem(x, w, y):
    data = {f"x{j}": each for j, each in enumerate(x.T)} | {"w0": w[:, 0], "w1": w[:, 1], "outcome": y}
    return ex.ProfileRegression(data=data, fixed_effects=["w0", "w1"], selection=False)


def swept(problem, method):
    """The time leaves out the best partition and the profiles, which PReMiuM finds in later calls."""
    began, started = time.process_time(), ex.start(problem, method, seed=1, threads=1)
    while not started.finished:
        started.advance(SWEEPS)
    spent = time.process_time() - began
    return started.result(), spent


@cache
def our_draws():
    problem = as_problem(*five_clusters())
    swept(problem, ex.Gibbs(chains=1, warmup=10, sweeps=10))
    result, spent = swept(problem, ex.Gibbs(chains=1, warmup=WARMUP, sweeps=SWEEPS, keep=SWEEPS))
    return np.column_stack([draws[0] for draws in result.posterior.values()]), spent


@cache
def premiums_draws():
    """Its label swaps can lower the last occupied label but never raise it, which lowers its concentration."""
    x, w, y = five_clusters()
    if peer := run_r("PReMiuM", x=x, w=w, y=y, warmup=WARMUP, sweeps=PEER_SWEEPS, thinning=THINNING):
        draws = np.column_stack([peer["clusters"], peer["concentration"], peer["effects"].reshape(-1, 2)])
        return draws, peer["seconds"][0] * PEER_SWEEPS / (WARMUP + PEER_SWEEPS)
    return None


SIDES = our_draws, {"PReMiuM": premiums_draws}
CONTESTS = [draw_contest("Profile regression", "An effective draw, 1,000 rows", *SIDES)]
#: About ten clusters each multiply five cells and divide by the outcome's odds. Outcomes take two more passes.
#: A fifth of the rows move, which changes a tally and two cells for each covariate of two clusters.
HOT_KERNELS = [
    HotKernel(
        "Profile regression's sweep",
        "row of 5 covariates",
        lambda: 1e9 * our_draws()[1] / ((WARMUP + SWEEPS) * 1000),
        {
            "uniform": 1,
            "division": 14,
            "exp": 2,
            "multiply-add": 100,
            "scattered increment": 6,
            "unpredictable branch": 0.4,
        },
    )
]


def measure():
    yield from gaps("Means", *SIDES)
    result, spent = swept(as_problem(*five_clusters(10_000)), ex.Gibbs(chains=1, warmup=100, sweeps=1000))
    yield Figure("Sweep, 10,000 rows of 5 covariates", 1e6 * spent / result.steps, "µs")
    yield Figure("Default run, simulated survey", timed(ex.ProfileRegression())[1], "CPU s")
