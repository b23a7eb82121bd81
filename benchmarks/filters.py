"""Particle filters against JAX and `particles`, for each particle and step, and the methods built on them."""

import statistics
import time
import tracemalloc

import numpy as np

import explorer as ex
from assets.models import volatility as written
from benchmarks.figures import Figure, Race
from benchmarks.peers import filter_tasks as task
from benchmarks.peers import run_python

AT = {"mu": task.MU, "rho": task.RHO, "sigma": task.SIGMA}
FAST_PEERS = "jax_scan", "particles_numba"


def nanoseconds(problem, particles, repeats):
    """Of whole runs on one thread, with the first filter's record and the result."""
    method, times = ex.Filter(particles=particles, threshold=1, repeats=max(repeats, 400_000 // particles // 10)), []
    for seed in range(4):
        began = time.process_time()
        result = ex.run(problem, method, seed=seed, threads=1, progress=False)
        times.append(1e9 * (time.process_time() - began) / result.work.count)
    return statistics.median(times[1:])


def races():
    peers = {
        name: run_python(name.partition("_")[0], "filter_drivers", name) for name in (*FAST_PEERS, "particles_stock")
    }
    built_in = ex.StochasticVolatility(data=task.returns(), **AT)
    functions = written.initial, written.transition, written.log_observation
    users = ex.StateSpaceModel(written.model.prior, *functions, task.returns(), **AT)
    exact = built_in.exact_states(built_in.fixed_theta()).log_likelihood
    for particles, repeats in task.SIZES.items():
        found = {name: rows[str(particles)] for name, rows in peers.items() if rows}
        fastest = min((name for name in FAST_PEERS if name in found), key=found.get, default=FAST_PEERS[0])
        best, stock = (found.get(name, [None])[0] for name in (fastest, "particles_stock"))
        own = nanoseconds(built_in, particles, repeats)
        yield Race(f"{particles:,} particles, built in", own, fastest, best, "ns", 3)
        yield Race("…", own, "particles_stock", stock, "ns", 10 if particles <= 1000 else None)
        yield Race("… written by a user", nanoseconds(users, particles, repeats), fastest, best, "ns", 2)
    for name, (_, estimate) in found.items():
        yield Figure(f"{name}'s error with {particles:,} particles", abs(estimate - exact), "")


def methods():
    for name, data in (("pmmh", "gbp-usd"), ("smc2", "gbp-usd"), ("particle-gibbs", "gbp-usd"), ("pmmh", "sp500")):
        ex.run("local-level", name, seed=0, progress=False)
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
    yield from races()
    yield from methods()
    yield from memory()
