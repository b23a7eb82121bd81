"""BOLFI against ELFI's, and against rejection. An error is the largest gap between marginal distribution functions."""

from functools import cache

import numpy as np

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, Race, least_cpu, timed
from benchmarks.peers import run_python
from benchmarks.simulation import coefficients, model
from explorer.samplers.surrogate.process import Process, Shape, Sites

SHORT, SEEDS = 100, range(1, 6)
SIZES, KEPT = (3000, 10_000, 30_000, 100_000, 300_000), (30, 100, 300, 1000)
LEVELS = np.linspace(0.02, 0.98, 49)


def error(points, cuts, weights=None):
    """`cuts` are the true quantiles, as (levels, parameters)."""
    return np.abs(np.average(points[:, None] <= cuts, axis=0, weights=weights) - LEVELS[:, None]).max()


@cache
def ours():
    """The CPU seconds and the draws of each seed."""
    runs = [timed(model(), ex.BOLFI(simulations=SHORT), seed=seed) for seed in (0, *SEEDS)][1:]
    return [spent for _, spent in runs], [coefficients(result) for result, _ in runs]


@cache
def elfi():
    """Its CPU seconds, its error and ours."""
    if not (found := run_python("elfi", "bolfi_driver", SHORT)):
        return None
    reference = timed(model(), ex.ABCRejection(simulations=1_000_000, quantile=0.005, adjust=True))[0]
    cuts, (seconds, grid, densities) = np.quantile(coefficients(reference), LEVELS, axis=0), found
    theirs, own = error(np.array(grid), cuts, densities), np.mean([error(each, cuts) for each in ours()[1]])
    assert own <= theirs, "ours must be at least as accurate"
    return seconds, theirs, own


def covariance_nanoseconds(known=300, asked=512):
    z = np.random.default_rng(1).standard_normal((known + asked, 2))
    process = Process(Sites(z, z).rows(slice(known)), Shape(np.ones(2), np.ones(2), np.zeros(2, bool)))
    fit, sites = process.fit(z[:known]), Sites(z, z).rows(slice(known, None))
    return 1e9 * least_cpu(lambda: process.predict(sites, fit), 20) / (known * asked)


CONTESTS = [
    Contest(
        "BOLFI",
        "MA(2), 100 acquisitions",
        "s",
        lambda: np.mean(ours()[0]),
        {"ELFI": lambda: elfi() and elfi()[0]},
        "ELFI",
    )
]
HOT_KERNELS = [
    HotKernel(
        "A Gaussian process's two forecasts from 300 sites",
        "pair of points",
        covariance_nanoseconds,
        # Each of the two outputs has its own noise, and so its own triangular solve. A square root costs a division.
        {"multiply-add": 2 * 150 + 14, "exp": 1, "division": 1},
    )
]


def against_rejection(problem, least):
    """Rejection is given, for each size of table, the tolerance that turned out best."""
    grid = problem.grid
    shares = [each.cumsum() - each / 2 for each in grid.margins]
    cuts = np.transpose([np.interp(LEVELS, *each) for each in zip(shares, grid.values, strict=True)])
    runs = [timed(problem, ex.BOLFI(simulations=300), seed=seed) for seed in SEEDS]
    ours, task = np.mean([error(result.points[0], cuts) for result, _ in runs]), f"Mean and sd of {problem.sample_size}"
    yield Figure(f"{task}, error after 300 simulations", ours, "")
    errors = np.empty((2, len(SIZES), len(KEPT), len(SEEDS)))
    for row, size in enumerate(SIZES):
        for place, seed in enumerate(SEEDS):
            table = timed(problem, ex.ABCRejection(simulations=size), seed=seed)[0]
            for adjust, column in np.ndindex(2, len(KEPT)):
                revised = table.revise(quantile=KEPT[column] / size, adjust=bool(adjust))
                errors[adjust, row, column, place] = error(revised.points[0], cuts)
    for name, found in zip(("rejection", "rejection with regression"), errors.mean(axis=3).min(axis=2), strict=True):
        needed = np.exp(np.interp(-np.log(ours), -np.log(np.minimum.accumulate(found)), np.log(SIZES)))
        unit = "simulations or more" if ours < found.min() else "simulations"
        yield Figure(f"{task}, what {name} needs to match it", needed, unit, least=least)


def measure():
    if found := elfi():
        yield Race("MA(2), error after 100", found[2], "ELFI", found[1], "", 1)
    yield from against_rejection(ex.MeanAndSpread(sample_size=100), 30_000)
    yield from against_rejection(ex.MeanAndSpread(), -np.inf)  # its posterior fills much more of its prior
