"""Kernels on the logistic regression of pima, and the checker.

Each peer is given the posterior's covariance and a start within it for nothing. Our times include finding those.
"""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import special, stats

import explorer as ex
from benchmarks import chains
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, on_cpu, timed
from benchmarks.peers import run_python, run_r

PIMA = ex.LogisticRegression()
SIZE, ROWS = PIMA.signed_columns().shape
SWEEPS, ZIG_ZAG_SWEEPS = 20_000, 1250
ALARM_LEVEL, ALARM_CHECKS = 0.05, 200


def users():
    def log_likelihood(theta, data):
        return -np.sum(np.logaddexp(0, -theta @ data))

    prior = {"beta": ex.Vector(stats.norm(0, PIMA.prior_width), SIZE)}
    return ex.Model(prior, log_likelihood, data=PIMA.signed_columns())


@cache
def reference():
    return timed(PIMA, ex.HMC(), seed=0)[0].points


def ours(kind, make=lambda: PIMA, sweeps=SWEEPS):
    return chains.ours(make(), kind(sweeps=sweeps, keep=sweeps), reference(), runs=2)


@cache
def given():
    draws = reference().reshape(-1, SIZE)
    shape = {"centre": draws.mean(axis=0), "root": np.linalg.cholesky(np.cov(draws.T))}
    return {"signed": PIMA.signed_columns(), "precision": PIMA.prior_width**-2} | shape


@cache
def in_python(package):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "given.npz", **given())
        found = run_python(package, "walk_drivers", package, path)
    return found and chains.cost(found["seconds"], [np.array(found["draws"])], reference())


@cache
def in_r(package):
    found = run_r(package, **given())
    return found and chains.cost(found["seconds"][0], [found["draws"].reshape(1, -1, SIZE)], reference())


def numpy_zig_zag(count, signed, precision, centre, root):
    """Our process and bound, as a researcher would write them."""

    def slope_at(x):
        theta = centre + root @ x
        return (signed @ special.expit(-theta @ signed) - precision * theta) @ root

    bound = root.T @ (signed @ signed.T / 4 + precision * np.eye(SIZE)) @ root
    x, v, rng = np.zeros(SIZE), np.ones(SIZE), np.random.default_rng(1)
    slope = slope_at(x)
    for _ in range(count):
        left = 2.0
        while left > 0:
            rates, growths = -v * slope, np.sqrt(bound.diagonal() * (v @ bound @ v))
            reached = np.sqrt(np.maximum(rates, 0) ** 2 + 2 * growths * rng.exponential(size=SIZE))
            times = (reached - rates) / growths
            time = min(times[which := times.argmin()], left)
            x, left = x + time * v, left - time
            slope = slope_at(x)
            if left > 0 and rng.random() * reached[which] < -v[which] * slope[which]:
                v[which] *= -1
        yield centre + root @ x


def zig_zag_in_numpy():
    draws, seconds = on_cpu(partial(list, numpy_zig_zag(2 * ZIG_ZAG_SWEEPS, **given())))
    return chains.cost(seconds, [np.array([draws])], reference())


WALKS = {
    "BlackJAX's random walk": partial(in_python, "blackjax"),
    "R's mcmc": partial(in_r, "mcmc"),
    "emcee": partial(in_python, "emcee"),
}
CONTESTS = [
    Contest("Metropolis", "`pima`, a user's model", chains.UNIT, partial(ours, ex.Metropolis, users), WALKS, "emcee"),
    Contest(
        "Random walk", "`pima`, a user's model", chains.UNIT, partial(ours, ex.GaussianWalk, users), WALKS, "emcee"
    ),
    *(
        Contest(family, "`pima`", chains.UNIT, partial(ours, kind), WALKS, "emcee")
        for family, kind in (
            ("Random walk", ex.GaussianWalk),
            ("Delayed rejection", ex.DelayedRejection),
            ("Multiple-try", ex.MultipleTry),
            ("Lifted walk", ex.Lifted),
        )
    ),
    Contest(
        "Zig-zag",
        "`pima`",
        chains.UNIT,
        partial(ours, ex.ZigZag, sweeps=ZIG_ZAG_SWEEPS),
        {"RZigZag": partial(in_r, "RZigZag"), "a NumPy loop": zig_zag_in_numpy},
    ),
]


def nanoseconds_a_step():
    run = ex.start(PIMA, ex.GaussianWalk(sweeps=10**9), seed=1, threads=1)
    run.advance(2000)
    return 1e9 * least_cpu(lambda: run.main.stepper.advance(0, 1, SWEEPS)) / SWEEPS


#: The likelihood is in single precision, where an exp counts as a half.
STEP = {"single multiply-add": SIZE * ROWS, "multiply-add": SIZE**2 / 2, "exp": ROWS / 2, "normal": SIZE}
HOT_KERNELS = [HotKernel("Random walk on `pima`", "step", nanoseconds_a_step, STEP)]


def measure():
    for kind, time in ((ex.Bouncy, "continuous"), (ex.Bouncy, "discrete"), (ex.ZigZag, "discrete")):
        yield Figure(f"`{kind.key}`, {time}", ours(partial(kind, time=time), sweeps=5000), chains.UNIT)

    timed(ex.Gaussian(), ex.Involution(lambda theta, u: (theta - u, -u), stats.norm(), sweeps=10))
    shape = stats.multivariate_normal(cov=2.38**2 / SIZE * given()["root"] @ given()["root"].T)
    own = ex.Involution(lambda theta, u: (theta + u, -u), shape)
    yield Figure("A new ex.Involution, to its first draws", timed(PIMA, own.replace(sweeps=10))[1], "s")
    yield Figure("The random walk as an ex.Involution", ours(own.replace), chains.UNIT)

    ex.check_kernel("lifted", seed=0, chains=100)
    yield Figure("check_kernel of lifted, 100,000 chains", on_cpu(lambda: ex.check_kernel("lifted", seed=1))[1], "s")
    kernels = ("delayed-rejection", "lifted", "zig-zag", "metropolis")
    alarms = sum(
        not ex.check_kernel(kernels[seed % len(kernels)], seed=seed, chains=2000, false_alarm=ALARM_LEVEL)
        for seed in range(ALARM_CHECKS)
    )
    task = f"False alarms in {ALARM_CHECKS} checks at false_alarm={ALARM_LEVEL}"
    yield Figure(task, 100 * alarms / ALARM_CHECKS, "%", most=100 * ALARM_LEVEL)
