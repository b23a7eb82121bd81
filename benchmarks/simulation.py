"""ABC and BSL through `ex.Model`, against ELFI, pyABC and R's BSL, as CPU time for each effective draw."""

import resource
import subprocess
import sys
import time
from typing import NamedTuple

import numba
import numpy as np
from scipy import stats

import explorer as ex
from benchmarks.figures import Figure, Race, median_seconds
from benchmarks.peers import run_python, run_r
from benchmarks.peers.simulation_tasks import OBSERVED, PARTICLES, TOLERANCE, autocovariances
from explorer.core.diagnostics import statistics
from explorer.numerics.generator import generator
from explorer.numerics.random import streams
from explorer.simulators.accepted import Draws

SERIES_LENGTH, R_STEPS = 50, 2000
#: Uniform on the triangle, with the first coefficient as a share of its range.
PRIOR = {"share": stats.uniform(-1, 2), "second": stats.triang(1, -1, 2)}


def simulate(theta, rng):
    return autocovariances(rng, theta["share"] * (1 + theta["second"]), theta["second"])


def simulate_series(theta, rng):
    noise = rng.standard_normal(SERIES_LENGTH + 2)
    return noise[2:] + theta["share"] * (1 + theta["second"]) * noise[1:-1] + theta["second"] * noise[:-2]


class Outcome(NamedTuple):
    """Means over seeds. `cost` is in microseconds for each effective draw."""

    cost: float
    effective: float
    simulations: float
    mean: np.ndarray
    sd: np.ndarray


def outcome(rows, chained=False):
    """From rows of (points, weights or effective size, CPU seconds, simulations). Peers' weights are judged as ours."""
    if rows is None:
        return None
    found = []
    for points, weights, seconds, simulations in rows:
        points, known = np.array(points), isinstance(weights, float)
        shares = np.ones(len(points)) if known or weights is None else np.array(weights)
        worth = weights if known else Draws(points, points, shares, np.log(shares)).worth
        if chained and not known:
            worth = min(float(statistics().ess(each[None])) for each in points.T)
        mean = np.average(points, axis=0, weights=shares)
        found.append([seconds, worth, simulations, *mean, *np.average((points - mean) ** 2, 0, shares) ** 0.5])
    seconds, worth, simulations, *moments = np.mean(found, axis=0)
    return Outcome(1e6 * seconds / worth, worth, simulations, np.array(moments[:2]), np.array(moments[2:]))


def ours(problem, method, seeds):
    """On one thread, with the result made and its pilot and warm-up counted."""
    rows = []
    for seed in range(seeds + 1):
        began = time.process_time()
        result = ex.run(problem, method, seed=seed, threads=1, progress=False)
        seconds, points = time.process_time() - began, result.points.reshape(-1, 2).copy()
        if "share" in result.draws:
            points[:, 0] *= 1 + points[:, 1]
        rows.append([points, float(result.summary()["ess"].min()), seconds, result.work.count])
    return outcome(rows[1:])  # the first loads kernels


def race(task, own, peer, theirs, target):
    yield Race(task, own.cost, peer, theirs and theirs.cost, "µs", target)
    if theirs:
        yield Figure("… means apart, in standard deviations", np.max(np.abs(own.mean - theirs.mean) / own.sd), "")


def peer(name, seeds):
    return outcome(run_python(name.partition("_")[0], "simulation_drivers", name, seeds), chained="bsl" in name)


def abc(model):
    own = ours(model, ex.ABCSMC(tolerance=TOLERANCE, particles=PARTICLES), 40)
    yield from race("`abc-smc`", own, "ELFI's SMC", peer("elfi_smc", 10), 10)
    yield from race("`abc-smc`", own, "pyABC", pyabc := peer("pyabc_smc", 3), 100)
    yield Race("… simulations", own.simulations, "pyABC", pyabc and pyabc.simulations, "", 1)
    yield Race(
        "… for each effective draw",
        own.simulations / own.effective,
        "pyABC",
        pyabc and pyabc.simulations / pyabc.effective,
        "",
        1,
    )
    rejection, elfi = ex.ABCRejection(tolerance=TOLERANCE, simulations=110_000), peer("elfi_rejection", 10)
    yield from race("`abc-rejection`", own := ours(model, rejection, 20), "ELFI's rejection", elfi, None)
    alone = simulator_seconds()  # straight after, since the machine's speed drifts
    yield from race("`abc-rejection` on `ma2`", ours("ma2", rejection, 20), "ELFI's rejection", elfi, 2)
    yield Figure("The simulator alone, in a compiled loop", 1e9 * alone, "ns")
    whole = 1e-6 * own.cost * own.effective / own.simulations
    yield Figure("`abc-rejection`'s time outside it", 100 * (1 - alone / whole), "%", most=10)


def simulator_seconds(count=500_000):
    compiled = numba.njit(autocovariances, boundscheck=True)

    @numba.njit
    def loop(stream):
        return sum([sum(compiled(generator(stream), 0.6, 0.2)) for _ in range(count)])

    return median_seconds(lambda: loop(streams(1, "loop", 1)[0])) / count


def bsl(model):
    for size, target in ((50, 20), (500, 5)):
        own = ours(model, ex.BSL(simulations=size), 3)
        yield from race(f"`bsl`, {size} simulations", own, "ELFI", peer(f"elfi_bsl{size}", 3), target)
    series = simulate_series({"share": 0.5, "second": 0.2}, np.random.default_rng(1))
    own = ours(ex.Model(PRIOR, simulate=simulate_series, data=series), ex.BSL(simulations=500), 2)
    exact = ex.run(ex.MA2(data=series, level=0, noise=1), seed=1, progress=False).points[0]
    found = run_r("BSL", y=series, size=500, steps=R_STEPS, start=exact.mean(axis=0), covariance=np.cov(exact.T))
    theirs = found and outcome([[found["draws"].reshape(2, -1).T, None, found["seconds"][0], 0]], chained=True)
    yield from race("`bsl`, 500 simulations of 50 summaries", own, "R's BSL", theirs, 5)


def scale():
    for count in (10**7, 10**8):
        command = [sys.executable, "-m", "explorer", "run", "normal-mean", "abc-rejection", "--set"]
        began = time.perf_counter()
        subprocess.run([*command, f"simulations={count}"], check=True, capture_output=True)
        yield Figure(f"{count:,} simulations of `normal-mean`, from the command line", time.perf_counter() - began, "s")
        yield Figure("… peak memory", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, "MB")


def measure():
    yield from scale()  # first, since the peak memory is that of any child so far
    model = ex.Model(PRIOR, simulate=simulate, data=OBSERVED)
    yield from abc(model)
    yield from bsl(model)
