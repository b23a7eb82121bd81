"""Nested sampling's accounts: the prior mass that each dead point stands for, the evidence, and its error.

While points are drawn from regions of known volume, their density ρ in the prior is known too, and each stands for
a mass of 1 / ρ. That is the importance summation of Feroz, Hobson, Cameron and Pettitt (2019), and has far less
error than inferring the mass from how the live points thin out. Once Markov chains make the new points, that
inference is all there is.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.core.result import Estimate
from explorer.numerics.jit import Floats, Integers
from explorer.numerics.weights import log_total


class Shell(NamedTuple):
    """The points that died together, out of `live`."""

    states: Floats
    births: Integers  # the batch of trials in which each was drawn
    live: int
    log_density: float
    by_shrinkage: bool


def log_masses(shells: list[Shell]) -> Floats:
    return np.repeat([-shell.log_density for shell in shells], [len(shell.states) for shell in shells])


def evidence(shells: list[Shell], trials: list[int]) -> Estimate:
    """Z = Σ likelihood × mass, with the delta method's error. The last shell holds the live points.

    `trials` counts the draws in each batch.
    """
    sizes, live, _, shrinking = map(np.array, zip(*((len(each.states), *each[2:]) for each in shells), strict=True))
    log_terms = np.concatenate([shell.states[:, 0] for shell in shells]) + log_masses(shells)
    log_evidence = log_total(log_terms)
    shares, known = np.exp(log_terms - log_evidence), sizes[~shrinking].sum()
    # Each batch is a fixed number of trials, of which a few are hits.
    births = np.concatenate([shell.births for shell in shells])[:known]
    variance = shares[:known] @ shares[:known] - np.sum(np.bincount(births, shares[:known], len(trials)) ** 2 / trials)
    if shrinking.any():
        sizes, live, shares = sizes[shrinking], live[shrinking], shares[known:]
        totals = np.add.reduceat(shares, np.cumsum(sizes) - sizes)
        beyond = totals[::-1].cumsum()[::-1] - totals
        # The mass that was left when the chains took over is itself an estimate.
        variance += totals.sum() ** 2 / live[0] * (1 - live[0] * math.exp(-shells[-len(live)].log_density))
        variance += shares @ shares - np.sum(totals**2 / sizes)  # the scatter of likelihoods within each shell
        # How many of the live points lie in a shell is binomial.
        survivors = np.maximum(live - sizes, 1)
        variance += np.sum((beyond / survivors - totals / sizes) ** 2 * sizes * (live - sizes) / live)
    return Estimate(log_evidence, math.sqrt(max(variance, 0)))


def by_shrinkage_alone(shells: list[Shell], first_trials: int) -> list[Shell]:
    """The same run accounted for as Skilling did, with no use of the regions' volumes."""
    first_hits = sum(np.count_nonzero(shell.births == 0) for shell in shells)  # later batches may have topped them up
    log_left, result = math.log(first_hits / first_trials), []
    for shell in shells:
        result.append(shell._replace(log_density=math.log(shell.live) - log_left, by_shrinkage=True))
        log_left += math.log(max(shell.live - len(shell.states), 1) / shell.live)
    return result
