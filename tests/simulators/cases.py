"""Small simulators whose answers are known without simulating, and checks against those answers."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special, stats

import explorer as ex
from tests.support import SIGMAS, run


class Answer(NamedTuple):
    mean: float
    sd: float
    log_evidence: float = math.nan


def on_grid(grid, density):
    """The moments and the total of an unnormalised density at the centres of equal cells."""
    mean = np.average(grid, weights=density)
    sd = math.sqrt(np.average((grid - mean) ** 2, weights=density))
    return Answer(mean, sd, math.log(density.sum() * (grid[1] - grid[0])))


def normal_answer(tolerance):
    """For `ex.NormalMean` as it comes: theta ~ N(0, 1), and the mean of ten N(theta, 1) draws is 1."""
    grid = np.linspace(-8, 8, 8001)
    mean = stats.norm(grid, 10**-0.5)
    within = (mean.cdf(1 + tolerance) - mean.cdf(1 - tolerance)) / (2 * tolerance) if tolerance else mean.pdf(1)
    return on_grid(grid, stats.norm.pdf(grid) * within)


@cache
def waiting_times():
    """Skewed: rate ~ Exp(1), and two waits add up to 1.5."""
    return ex.Model({"rate": stats.expon()}, simulate=lambda theta, rng: rng.gamma(2.0, 1 / theta[0]), data=1.5)


def waiting_answer(tolerance):
    grid = np.arange(0.001, 30, 0.002)
    within = special.gammainc(2, grid * (1.5 + tolerance)) - special.gammainc(2, grid * (1.5 - tolerance))
    return on_grid(grid, np.exp(-grid) * within / (2 * tolerance))


def solve(problem, method=None, seed=1, **options):
    return run(problem, method, seed, threads=1, **options)


def standard_error(result, values):
    """Of the mean of values (chains, draws), by the effective sample size that the result reports."""
    from arviz_stats.base import array_stats

    return values.std() / math.sqrt(result.effective) if result.effective else float(array_stats.mcse(values))


def assert_expectation(result, values, truth, truth_se=0.0):
    values = np.asarray(values, float)
    se = math.hypot(standard_error(result, values), truth_se)
    assert abs(values.mean() - truth) <= SIGMAS * se + 1e-12 * abs(truth), f"{values.mean()} ± {se} vs {truth}"


def assert_follows(result, answer, name=None):
    draws = result.draws[name] if name else next(iter(result.draws.values()))
    assert_expectation(result, draws, answer.mean)
    assert_expectation(result, ((draws - answer.mean) / answer.sd) ** 2, 1)
    if result.log_evidence and not math.isnan(answer.log_evidence):
        found = result.log_evidence
        assert abs(found.value - answer.log_evidence) <= SIGMAS * found.se, f"{found} vs {answer.log_evidence}"


def assert_standard(scores):
    """Errors over their reported sizes are centred, and no larger than standard normals."""
    assert abs(np.mean(scores)) < SIGMAS / math.sqrt(len(scores))
    assert np.sum(np.square(scores)) < stats.chi2.isf(stats.norm.sf(SIGMAS), len(scores))


def says(result, words):
    return any(words in warning for warning in result.warnings)
