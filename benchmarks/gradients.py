"""NUTS on logistic regressions, built in and as a user's model, beside BlackJAX and nutpie."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import stats

import explorer as ex
from benchmarks import chains
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, Race, least_cpu, on_cpu, timed
from benchmarks.peers import run_python
from benchmarks.peers.nuts_tasks import TASKS, WARMUP, logistic_data
from explorer.likelihoods.terrain import Terrains

SMALL = TASKS["small"]
#: For each peer, its driver and the package that marks its Python. nutpie gets its model from PyMC.
PEERS = {"BlackJAX": ("blackjax", "blackjax"), "nutpie": ("nutpie", "pymc")}


def built_in(task):
    x, y = logistic_data(task)
    return ex.LogisticRegression(data=pd.DataFrame(x[:, 1:]).add_prefix("x").assign(y=y), prior_width=1)


def users(task, with_gradient=True):
    """Its functions are new each time, and so are compiled again."""

    def log_likelihood(theta, data):
        eta = data["x"] @ theta
        return np.sum(data["y"] * eta - np.log1p(np.exp(eta)))

    def gradient(theta, data):
        return data["x"].T @ (data["y"] - 1 / (1 + np.exp(-(data["x"] @ theta))))

    x, y = logistic_data(task)
    prior = {"beta": ex.Vector(stats.norm(), x.shape[1])}
    return ex.Model(prior, log_likelihood, gradient=gradient if with_gradient else None, data={"x": x, "y": y})


@cache
def reference(task):
    return timed(built_in(task), ex.HMC(sweeps=task.draws), seed=0)[0].points


def ours(make, task, kernel=ex.NUTS):
    return chains.ours(make(task), kernel(warmup=WARMUP, sweeps=task.draws), reference(task), task.runs)


@cache
def peers_runs(driver, package):
    return run_python(package, "nuts_drivers", driver)


def theirs(peer, size):
    found = peers_runs(*PEERS[peer])
    return found and chains.cost(found[size]["seconds"], np.array(found[size]["draws"]), reference(TASKS[size]))


def contest(size, make, words=""):
    task = TASKS[size]
    title, peers = f"Logistic, {task.rows:,} × {task.predictors}{words}", {"nutpie": partial(theirs, "nutpie", size)}
    return Contest("NUTS", title, chains.UNIT, partial(ours, make, task), peers, usual="nutpie")


CONTESTS = [
    contest("small", built_in),
    contest("large", built_in),
    contest("small", users, ", a user's model"),
    contest("small", partial(users, with_gradient=False), ", a user's, no gradient"),
]


def nanoseconds_a_row(task, make=built_in):
    terrains = Terrains(make(task).target(1, 1), 1)
    x = np.random.default_rng(1).standard_normal((1_000_000 // task.rows, 1 + task.predictors))
    return 1e9 * least_cpu(lambda: terrains.heights_and_slopes(x)) / (len(x) * task.rows)


# In single precision, an exp or a division counts as a half.
HOT_KERNELS = [
    HotKernel(
        f"Logistic gradient, {task.rows:,} × {task.predictors}",
        "row",
        partial(nanoseconds_a_row, task),
        {"single multiply-add": 2 * (1 + task.predictors), "exp": 0.5, "division": 0.5},
    )
    for task in TASKS.values()
] + [
    HotKernel(
        f"Automatic gradient of a user's logistic, {SMALL.rows:,} × {SMALL.predictors}",
        "row",
        partial(nanoseconds_a_row, SMALL, partial(users, with_gradient=False)),
        {"multiply-add": 2 * (1 + SMALL.predictors), "exp": 1, "log": 1, "division": 1},
    )
]


def first_thousand():
    run = ex.start(users(SMALL), "nuts", seed=1, threads=1)
    while not run.finished and not (
        (result := run.result()).verdict.trusted and chains.least_ess(result.points) > 1000
    ):
        run.advance(100)


def measure():
    timed(ex.Model({"t": stats.norm()}, lambda theta: -(theta[0] ** 2), gradient=lambda theta: -2 * theta), "nuts")
    timed(built_in(SMALL), "nuts")
    for which in ("The first model that multiplies matrices", "A later one"):
        yield Figure(f"{which}: to 1,000 effective draws, with compiling", on_cpu(first_thousand)[1], "s", most=2)
    for size, task in TASKS.items():  # BlackJAX is well behind nutpie, so the contests leave it out
        yield Race(
            f"`nuts`, {task.rows:,} rows", ours(built_in, task), "BlackJAX", theirs("BlackJAX", size), chains.UNIT
        )
    for name, kernel in (
        ("`nuts` with plain leapfrogs", partial(ex.NUTS, integrator="leapfrog")),
        ("`hmc`", ex.HMC),
        ("`mala`", ex.MALA),
    ):
        for task in TASKS.values():
            yield Figure(f"{name}, {task.rows:,} rows", ours(built_in, task, kernel), chains.UNIT)
