"""Particle filters against JAX and `particles`, and a volatility's posterior against stochvol and BlackJAX."""

import tempfile
import tracemalloc
from functools import cache, partial
from pathlib import Path

import numpy as np

import explorer as ex
from assets.models import volatility as written
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, timed
from benchmarks.peers import filter_tasks as task
from benchmarks.peers import run_python, run_r
from explorer.core.diagnostics import summarise
from explorer.samplers.particle.paths import Paths

AT = {"mu": task.MU, "rho": task.RHO, "sigma": task.SIGMA}
DRIVERS = {"JAX": "jax_scan", "particles, with numba": "particles_numba", "particles": "particles_stock"}
SAMPLERS = {
    "Particle Gibbs": ex.ParticleGibbs(chains=2, warmup=500, sweeps=6000),
    "Whole-path HMC": ex.PathHMC(chains=2, warmup=500, sweeps=5000, keep=5000),
}


@cache
def problem(users=False):
    if not users:
        return ex.StochasticVolatility(data=task.returns(), **AT)
    functions = written.initial, written.transition, written.log_observation
    return ex.StateSpaceModel(written.model.prior, *functions, task.returns(), **AT)


@cache
def nanoseconds(particles, users=False):
    """Of whole runs on one thread, with the first filter's record and the result."""
    method = ex.Filter(particles=particles, threshold=1, repeats=max(2, 50_000 // particles))
    runs = [timed(problem(users), method, seed=seed) for seed in range(3)]
    return min(1e9 * spent / result.work.count for result, spent in runs)


@cache
def filtered_by(driver):
    return run_python(driver.partition("_")[0], "filter_drivers", driver)


def peers_nanoseconds(driver, particles):
    if not (found := filtered_by(driver)):
        return None
    each, estimates = found[str(particles)]
    variance = task.LENGTH / 4 / particles  # about that of an estimate, whose log is too low by half of it
    gap = np.mean(estimates) + variance / 2 - problem().exact_states(problem().fixed_theta()).log_likelihood
    assert abs(gap) < 5 * np.sqrt(variance / len(estimates)), "it must estimate the exact likelihood"
    return each


def conditional_milliseconds():
    paths = Paths(problem(), ex.ParticleGibbs(particles=task.CONDITIONAL_PARTICLES), 1, 1, 1)
    state = paths.first_state(paths.lanes[0], np.zeros(3))
    return 1e3 * least_cpu(lambda: [paths.renew(paths.lanes[0], state, True) for _ in range(50)]) / 50


def peers_conditional_milliseconds(driver):
    if not (found := run_python(driver.partition("_")[0], "conditional_drivers", driver)):
        return None
    each, means = found
    gap = np.mean(means) - problem().exact_states(problem().fixed_theta()).smoothed_mean.mean()
    assert abs(gap) < 4 * np.std(means) * np.sqrt(4 / len(means)), "its paths must follow the exact smoother"
    return each


@cache
def posterior(name):
    """The milliseconds for each effective draw of the slowest parameter, and the summary."""
    timed("stochastic-volatility", SAMPLERS[name].replace(sweeps=2))  # only a whole warm-up loads every kernel
    result, spent = timed("stochastic-volatility", SAMPLERS[name])
    return 1e3 * spent / result.summary()["ess"].min(), result.summary()


def sweep_nanoseconds(sweeps=1000):
    running = ex.start("stochastic-volatility", ex.PathHMC(chains=1, sweeps=10 * sweeps), seed=1, threads=1)
    running.advance(running.method.warmup + 1)
    assert running.leaps == 2
    return 1e9 * least_cpu(lambda: running.advance(sweeps)) / sweeps / len(daily_returns()["y"])


def peers_milliseconds(spent, draws):
    theirs = [summarise(each[None]) for each in draws]
    for peer, own in (pair for name in SAMPLERS for pair in zip(theirs, posterior(name)[1].itertuples(), strict=True)):
        error = own.sd * np.sqrt(1 / own.ess + 1 / peer["ess"])
        assert abs(peer["mean"] - own.mean) < 4 * error, "the two must find the same posterior"
    return 1e3 * spent / min(peer["ess"] for peer in theirs)


def daily_returns():
    y = ex.StochasticVolatility().observed_data()
    return {"y": y, "centre": np.log(np.mean(y**2))}


@cache
def stochvol():
    found = run_r("stochvol", sweeps=30_000, **daily_returns())
    return found and peers_milliseconds(found["seconds"][0], found["draws"].reshape(3, -1))


@cache
def blackjax():
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "returns.npz", **daily_returns())
        found = run_python("blackjax", "volatility_driver", path)
    return found and peers_milliseconds(found[0], np.transpose(found[1]))


CONTESTS = [
    *(
        Contest(
            "Particle filter",
            f"A particle-step, {particles:,} particles, " + ("a user's model" if users else "built in"),
            "ns",
            partial(nanoseconds, particles, users),
            {name: partial(peers_nanoseconds, driver, particles) for name, driver in DRIVERS.items()},
            "particles",
        )
        for particles in task.SIZES
        for users in (False, True)
    ),
    Contest(
        "Particle Gibbs",
        "A conditional filter, 20 particles by 500 steps",
        "ms",
        conditional_milliseconds,
        {name: partial(peers_conditional_milliseconds, DRIVERS[name]) for name in ("JAX", "particles")},
        "particles",
    ),
    *(
        Contest(
            name,
            "Volatility of 750 returns, an effective draw",
            "ms",
            lambda name=name: posterior(name)[0],
            {"stochvol": stochvol, "BlackJAX's NUTS": blackjax},
            "BlackJAX's NUTS",
        )
        for name in SAMPLERS
    ),
]
HOT_KERNELS = [
    HotKernel(
        "Bootstrap filter of a volatility, 1,000 particles",
        "particle and step",
        partial(nanoseconds, 1000),
        {"normal": 1, "exp": 2, "multiply-add": 10},
    ),
    # Two leaps and two moves make five paths, two pushes, and two filters with two dependent steps for each return.
    HotKernel(
        "Whole-path HMC of a volatility",
        "return and sweep",
        sweep_nanoseconds,
        {"normal": 1, "exp": 5, "division": 4, "dependent multiply-add": 11},
    ),
]


def methods():
    pairs = [(name, "gbp-usd") for name in ("path-hmc", "pmmh", "smc2", "particle-gibbs")]
    for name, data in (*pairs, ("path-hmc", "sp500"), ("pmmh", "sp500")):
        ex.run(ex.StochasticVolatility(data=task.returns()[:20]), name, seed=0, progress=False)
        result = ex.run(ex.StochasticVolatility(data=data), name, seed=1, progress=False)
        worth = result.summary()["ess"].min()
        most = 30 if (name, data) == ("pmmh", "gbp-usd") else np.inf
        yield Figure(
            f"`{name}` on `{data}`, by default, for {worth:.0f} effective draws", result.seconds, "s", most=most
        )


def memory():
    for length in (1000, 10_000):
        problem = ex.StochasticVolatility(data=np.resize(task.returns(), length), **AT)
        tracemalloc.start()
        current = ex.start(problem, ex.Filter(particles=100_000, repeats=1), seed=1, threads=1)
        current.advance(length)
        yield Figure(
            f"100,000 particles through {length:,} steps: memory", tracemalloc.get_traced_memory()[1] / 1e6, "MB"
        )
        tracemalloc.stop()


def measure():
    yield from methods()
    yield from memory()
