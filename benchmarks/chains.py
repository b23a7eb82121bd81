"""What Markov chains cost: CPU time for each thousand effective draws of the slowest parameter."""

import numpy as np

from benchmarks.figures import timed
from explorer.numerics.ranks import ess_and_rhat

UNIT = "ms for 1,000 effective draws"


def least_ess(draws):
    """Of (chains, draws, parameters)."""
    return min(ess_and_rhat(np.ascontiguousarray(each))[0] for each in np.moveaxis(draws, 2, 0))


def cost(seconds, runs, reference):
    """The runs' means and spreads must first match the `reference` draws', within five standard errors."""
    effective, draws = sum(map(least_ess, runs)), np.concatenate(runs)
    scores = (draws - reference.mean(axis=(0, 1))) / reference.std(axis=(0, 1))
    gap = max(np.abs(scores.mean(axis=(0, 1))).max(), np.abs(scores.std(axis=(0, 1)) - 1).max() / 2)
    if gap > 5 * np.sqrt(1 / effective + 1 / least_ess(reference)):
        raise AssertionError(f"The two sides differ by {gap:.2g} standard deviations.")
    return 1e6 * seconds / effective


def ours(problem, method, reference, runs=1):
    """With any pilot, scouts and warm-up, and without compiling."""
    timed(problem, method.replace(warmup=20, sweeps=20), seed=0)
    results, seconds = zip(*(timed(problem, method, seed=seed + 1) for seed in range(runs)), strict=True)
    return cost(sum(seconds), [result.points for result in results], reference)
