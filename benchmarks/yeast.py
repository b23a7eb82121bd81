"""Fitting a plate of yeast. No peer fits this model, so the baseline is its likelihood in NumPy, across colonies."""

import numpy as np

import explorer as ex
from benchmarks.figures import Figure, Race, median_seconds
from explorer.families.yeast.likelihood import log_likelihoods
from explorer.families.yeast.model import rough_traits

NOISES = np.array([0.3, 0.1])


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


def one_plate(strains):
    problem = ex.YeastGrowth(strains=strains, differing=strains // 4)
    plate, traits = problem.plate, rough_traits(problem.plate)
    name, data = f"{len(plate.colonies)} colonies", (plate.log_sizes, traits, NOISES)
    gaps = plate.gaps
    assert np.allclose(log_likelihoods(gaps, *data), numpy_log_likelihoods(plate.times, *data))
    ours = median_seconds(lambda: log_likelihoods(gaps, *data), 200)
    theirs = median_seconds(lambda: numpy_log_likelihoods(plate.times, *data), 200)
    yield Race(f"{name}: the likelihood of every one", 1e6 * ours, "NumPy", 1e6 * theirs, "µs")

    yield Figure(f"{name}: from settings to the first sweep", 1e3 * median_seconds(lambda: first_sweep(problem)), "ms")
    result = ex.run(problem, seed=1, progress=False)
    yield Figure(f"{name}: a default run", result.seconds, "s")
    yield Figure(f"{name}: its least effective sample size", result.summary()["ess"].min(), "draws", least=400)


def first_sweep(problem):
    ex.start(problem, seed=1).advance(1)


def measure():
    for strains in (24, 240):
        yield from one_plate(strains)
