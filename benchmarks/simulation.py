"""ABC and BSL through `ex.Model`, against ELFI, pyABC and R's BSL, as CPU time for each effective draw."""

import resource
import subprocess
import sys
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import stats

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, Race, least_cpu, seconds, timed
from benchmarks.peers import run_python, run_r
from benchmarks.peers import simulation_tasks as task
from benchmarks.peers.simulation_tasks import SERIES_LENGTH, autocovariances
from explorer.core.diagnostics import statistics
from explorer.simulators.accepted import Draws
from explorer.simulators.simulations import Simulations

R_STEPS = 2000
#: Uniform on the triangle, with the first coefficient as a share of its range.
PRIOR = {"share": stats.uniform(-1, 2), "second": stats.triang(1, -1, 2)}


def simulate(theta, rng):
    return autocovariances(rng, theta["share"] * (1 + theta["second"]), theta["second"])


def simulate_series(theta, rng):
    noise = rng.standard_normal(SERIES_LENGTH + 2)
    return noise[2:] + theta["share"] * (1 + theta["second"]) * noise[1:-1] + theta["second"] * noise[:-2]


@cache
def model(whole=False):
    if whole:
        return ex.Model(PRIOR, simulate=simulate_series, data=task.SERIES)
    return ex.Model(PRIOR, simulate=simulate, data=task.OBSERVED)


def coefficients(result):
    share, second = result.points.reshape(-1, 2).T
    return np.c_[share * (1 + second), second]


class Outcome(NamedTuple):
    """Means over seeds. `cost` is in microseconds for each effective draw."""

    cost: float
    effective: float
    simulations: float
    mean: np.ndarray
    sd: np.ndarray


def outcome(rows):
    """From rows of (points, weights, effective size, CPU seconds, simulations)."""
    found = []
    for points, weights, *figures in rows:
        mean = np.average(points, axis=0, weights=weights)
        found.append([*figures, *mean, *np.average((points - mean) ** 2, 0, weights) ** 0.5])
    worth, spent, simulations, *moments = np.mean(found, axis=0)
    return Outcome(1e6 * spent / worth, worth, simulations, np.array(moments[:2]), np.array(moments[2:]))


#: Whether the series is left whole, our method and its seeds.
TASKS = {
    "rejection": (False, ex.ABCRejection(tolerance=task.TOLERANCE, simulations=110_000), 20),
    "smc": (False, ex.ABCSMC(tolerance=task.TOLERANCE, particles=task.PARTICLES), 20),
    "bsl": (False, ex.BSL(simulations=50), 3),
    "series": (True, ex.BSL(simulations=500), 1),
}


@cache
def ours(name):
    """On one thread, with the result made and its pilot and warm-up counted."""
    (whole, method, seeds), rows = TASKS[name], []
    timed(model(whole), method.replace(simulations=60, pilot=100, warmup=0, sweeps=10) if whole else method, seed=0)
    for seed in range(1, 1 + seeds):
        result, spent = timed(model(whole), method, seed=seed)
        rows.append([coefficients(result), None, result.summary()["ess"].min(), spent, result.work.count])
    return outcome(rows)


@cache
def found_by(package):
    if package != "BSL":
        return run_python(package, "simulation_drivers", package)
    found = run_r("BSL", y=task.SERIES, size=500, steps=R_STEPS, start=task.SERIES_START, step=task.SERIES_STEP)
    return found and {"BSL_series": [[found["draws"].reshape(2, -1).T, None, found["seconds"][0], 500 * R_STEPS]]}


def theirs(package, name):
    """A peer's weights and chains are judged as ours are."""
    if not (found := found_by(package)):
        return None
    rows = []
    for points, weights, *figures in found[f"{package}_{name}"]:
        points, weights = np.array(points), np.array(weights or [1.0] * len(points))
        if name in ("bsl", "series"):
            worth = min(float(statistics().ess(each[None])) for each in points.T)
        else:
            worth = Draws(points, points, weights, np.log(weights)).worth
        rows.append([points, weights, worth, *figures])
    peer, own = outcome(rows), ours(name)
    error = own.sd * np.sqrt(1 / own.effective + 1 / peer.effective)
    assert np.all(np.abs(own.mean - peer.mean) < 4 * error), "the two must find the same posterior"
    return peer


def cost(package, name):
    return (found := theirs(package, name)) and found.cost


def contest(family, words, name, usual, **packages):
    peers = {label: partial(cost, package, name) for package, label in packages.items()}
    return Contest(family, words, "µs", lambda: ours(name).cost, peers, usual)


def simulation_nanoseconds(count=100_000):
    simulations = Simulations(model(), 1, 1)
    z, out = np.random.default_rng(1).standard_normal((count, 2)), np.zeros((count, 2))
    return 1e9 * least_cpu(lambda: simulations.fill(z, out)) / count


def synthetic_nanoseconds(size=500, calls=200):
    target = ex.SyntheticLikelihood(simulations=size).estimates(model(True), 1, 1)
    while not target.ready:
        target.prepare()
    target = target.pilot_target()
    return 1e9 * least_cpu(lambda: target.log_likelihood(np.zeros((calls, 2)))) / (calls * size)


CONTESTS = [
    contest("ABC rejection", "MA(2), an effective draw", "rejection", "ELFI", elfi="ELFI"),
    contest("ABC-SMC", "MA(2), an effective draw", "smc", "pyABC", elfi="ELFI", pyabc="pyABC"),
    contest("Synthetic likelihood", "2 summaries, an effective draw", "bsl", "ELFI", elfi="ELFI"),
    contest("Synthetic likelihood", "50 summaries, an effective draw", "series", "ELFI", elfi="ELFI", BSL="R's BSL"),
]
HOT_KERNELS = [
    HotKernel(
        "A user's MA(2), with its prior",
        "simulation",
        simulation_nanoseconds,
        {"normal": task.LENGTH + 2, "multiply-add": 4 * task.LENGTH},
    ),
    HotKernel(
        "Synthetic likelihood of 50 summaries",
        "simulation",
        synthetic_nanoseconds,
        {"normal": SERIES_LENGTH + 2, "multiply-add": SERIES_LENGTH * (SERIES_LENGTH + 9) / 2},
    ),
]


def measure():
    for count in (10**7, 10**8):  # first, since the peak memory is that of any child so far
        command = [sys.executable, "-m", "explorer", "run", "normal-mean", "abc-rejection", "--set"]
        spent = seconds(partial(subprocess.run, [*command, f"simulations={count}"], check=True, capture_output=True))
        yield Figure(f"{count:,} simulations of `normal-mean`, from the command line", spent, "s")
        yield Figure("… peak memory", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, "MB")
    own, pyabc = (each and each.simulations / each.effective for each in (ours("smc"), theirs("pyabc", "smc")))
    yield Race("`abc-smc`: simulations for each effective draw", own, "pyABC", pyabc, "", 1)
