"""Fitting a plate of yeast. No peer fits this model, so the baseline is its likelihood in NumPy, across colonies."""

from functools import cache, partial

import numpy as np

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, median_seconds
from explorer.families.yeast.likelihood import log_likelihoods
from explorer.families.yeast.model import rough_traits

NOISES, STRAINS = np.array([0.3, 0.1]), (24, 240)


def numpy_log_likelihoods(times, log_sizes, traits, noises):
    """Everything but the Kalman recursion is computed for all scans at once."""
    (r, capacity, first), (s, noise), t = np.exp(traits), noises, times[:, None]
    a, rising = r - s**2 / 2, r / capacity * first
    level, e = a - rising, np.exp(a * t)
    g, area = level + rising * e, level**2 * t + 2 * level * rising * e / a + (rising * e) ** 2 / (2 * a)
    slopes, added = np.vstack([g[:1], g[:-1]]) / g, s**2 * np.diff(area, axis=0, prepend=area[:1]) / g**2
    mean = variance = result = 0
    for y, slope, more in zip(log_sizes - np.log(a * first * e / g), slopes, added, strict=True):
        mean, variance = slope * mean, slope**2 * variance + more
        gap, spread = y - mean, variance + noise**2
        result = result - (np.log(2 * np.pi * spread) + gap**2 / spread) / 2
        mean, variance = mean + variance / spread * gap, variance * noise**2 / spread
    return result


@cache
def plate_of(strains):
    problem = ex.YeastGrowth(strains=strains, differing=strains // 4)
    return problem, (problem.plate.log_sizes, rough_traits(problem.plate), NOISES)


def microseconds(strains):
    problem, data = plate_of(strains)
    return 1e6 * least_cpu(partial(log_likelihoods, problem.plate.gaps, *data), 200)


def numpy_microseconds(strains):
    problem, data = plate_of(strains)
    baseline = partial(numpy_log_likelihoods, problem.plate.times, *data)
    assert np.allclose(baseline(), log_likelihoods(problem.plate.gaps, *data))
    return 1e6 * least_cpu(baseline, 200)


CONTESTS = [
    Contest(
        "Yeast plates",
        f"The likelihoods of {4 * strains} colonies",
        "µs",
        partial(microseconds, strains),
        {"vectorised NumPy": partial(numpy_microseconds, strains)},
    )
    for strains in STRAINS
]
HOT_KERNELS = [
    HotKernel(
        "Linear noise filter of yeast",
        "colony and scan",
        lambda: 1e3 * microseconds(240) / plate_of(240)[0].plate.log_sizes.size,
        {"exp": 1, "log": 1, "division": 2, "multiply-add": 28},
    )
]


def one_plate(strains):
    problem = plate_of(strains)[0]
    name = f"{len(problem.plate.colonies)} colonies"
    yield Figure(f"{name}: from settings to the first sweep", 1e3 * median_seconds(lambda: first_sweep(problem)), "ms")
    result = ex.run(problem, seed=1, progress=False)
    yield Figure(f"{name}: a default run", result.seconds, "s")
    yield Figure(f"{name}: its least effective sample size", result.summary()["ess"].min(), "draws", least=400)


def first_sweep(problem):
    ex.start(problem, seed=1).advance(1)


def measure():
    for strains in STRAINS:
        yield from one_plate(strains)
