"""Counting planets: beside kima and RadVel on 51 Pegasi, and default runs on the bundled stars."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, timed
from benchmarks.peers import run_python
from explorer.families.planets.kepler import true_anomalies

#: kima's task. Its amplitudes are uniform below the knee, where ours thin out, which moves the evidence by 0.02.
ONE_OR_NONE = {
    **{"data": "51-pegasi", "most_planets": 1, "shortest_period": 1, "longest_period": 1000, "offset_range": 100},
    **{"most_amplitude": 200, "amplitude_knee": 1, "most_jitter": 100, "jitter_knee": 1},
    **{"most_eccentricity": 0.99, "eccentricity_shape": 1},
}
KIMA_SAVES, RADVEL_STEPS = 5000, 1500


@cache
def our_runs(count):
    timed(ex.Planets(), ex.BirthDeathNested(moves=100_000))[0].summary()  # loads the kernels
    return [timed(ex.Planets(**ONE_OR_NONE), seed=seed) for seed in range(count)]


def our_draw():
    runs = our_runs(3)
    return 1e3 * sum(spent for _, spent in runs) / sum(result.summary()["ess"].min() for result, _ in runs)


def their_draw(package, steps):
    result = our_runs(3)[0][0]
    seen, amplitude = result.problem.seen, result.extras["orbits"][0]["amplitude"]["q50"]
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder) / "star.rv", np.c_[seen.time, seen.velocity, seen.error])
        found = run_python(package, f"{package}_driver", path, steps, 1)
    assert not found or abs(found["amplitude"] - amplitude) < 0.25  # its sd is 0.5
    return found and 1e3 * found["seconds"] / found["effective"]


def kepler(count=1024, repeats=4000):
    """Each call is long enough to hide its cost, and short enough for the cache."""
    times, room = np.random.default_rng(1).uniform(-500, 500, count), np.empty((2, count))
    seconds = least_cpu(lambda: [true_anomalies(times, 0.07, 1.0, 0.3, *room) for _ in range(repeats)])
    return 1e9 * seconds / (repeats * len(times))


CONTESTS = [
    Contest(
        "Planets",
        "51 Pegasi, 0 or 1 planet, an effective draw",
        "ms",
        our_draw,
        {"kima": lambda: their_draw("kima", KIMA_SAVES), "RadVel": lambda: their_draw("radvel", RADVEL_STEPS)},
        "RadVel",
    )
]
# A division and a square root in single precision count as one division.
HOT_KERNELS = [
    HotKernel("Kepler's equation", "time", kepler, {"multiply-add": 50, "single multiply-add": 25, "division": 3})
]


def measure():
    runs = our_runs(10)
    evidences = [result.log_evidence.value for result, _ in runs]
    yield Figure("51 Pegasi, 0 or 1 planet: a whole run", np.mean([spent for _, spent in runs]), "s", most=5)
    yield Figure(f"… range of ten log evidences about {np.mean(evidences):.2f}", np.ptp(evidences), "", most=0.3)
    first, seconds = timed(ex.Planets(data="51-pegasi"), steps=8)
    assert any(abs(orbit["period"]["q50"] - 4.2308) < 1e-3 for orbit in first.extras["orbits"])
    yield Figure("51 Pegasi b found, among 0 to 10 planets", seconds, "s", most=5)
    for name in ex.Planets.datasets:
        result, seconds = timed(ex.Planets(data=name))
        yield Figure(f"{name}, default run, to a log evidence of {result.log_evidence}", seconds, "s", most=60)
    for method in ("birth-death-nested", "tempering", "nested"):
        result, seconds = timed(ex.Planets(), method)
        yield Figure(f"Two simulated planets by {method}, to {result.log_evidence}", seconds, "s")
    result, seconds = timed(ex.Planets(visits=2500, baseline=3000))
    yield Figure(f"2,500 velocities, to {result.log_evidence}", seconds, "s", most=60)
