"""Simulations that came close enough, and what a result says about them."""

from typing import NamedTuple

import numpy as np

from explorer.core.result import Result
from explorer.numerics.jit import Floats
from explorer.numerics.weights import normalised
from explorer.simulators.distance import Metric

SHOWN = 1500


class Draws(NamedTuple):
    """Simulations, one to a row: standard normals, every summary on offer, distances and log weights."""

    z: Floats
    summaries: Floats
    distances: Floats
    log_weights: Floats

    @classmethod
    def unweighted(cls, z: Floats, summaries: Floats, distances: Floats) -> "Draws":
        return cls(z, summaries, distances, np.zeros(len(z)))

    @classmethod
    def joined(cls, parts: list["Draws"]) -> "Draws":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.z)

    @property
    def worth(self) -> float:
        """In independent draws, for the worst mean. Heavy weights lie in the tails, where they cost most."""
        if not self.size or not np.ptp(self.log_weights):
            return self.size
        weights = normalised(self.log_weights)
        squares = (self.z - weights @ self.z) ** 2
        for_means = (weights @ squares + 1e-300) / (weights**2 @ squares + 1e-300)
        return float(min(for_means.min(), 1 / np.sum(weights**2)))

    def rows(self, which: slice | np.ndarray) -> "Draws":
        return Draws(*(column[which] for column in self))


class Generation(NamedTuple):
    """One tolerance at work.

    Attributes
    ----------
    tried
        The first few simulations, accepted or not.
    accepted
        Those within the tolerance, or the first of them if there are very many.
    hits, trials
        How many were accepted, and out of how many.
    simulations
        All that the run had made by the end of this generation.
    """

    metric: Metric
    tolerance: float
    tried: Draws
    accepted: Draws
    hits: int
    trials: int
    simulations: int

    @property
    def acceptance(self) -> float:
        return self.hits / max(self.trials, 1)


def describe_target(result: Result, metric: Metric, tolerance: float) -> None:
    survey = metric.survey
    closeness = f"come within {tolerance:.4g} of the data's ({metric.kind} distance)" if tolerance else "match exactly"
    result.targeted = f"the posterior given that the summaries {closeness}"
    result.evidence_of = (
        "ABC",
        tolerance,
        metric.kind,
        tuple(survey.observed.tolist()),
        tuple(metric.factors.tolist()),
    )
    result.extras.update(tolerance=tolerance, distance=metric.kind, summaries=survey.names)
    result.extras["scales"] = dict(zip(survey.named(metric.used), 1 / np.asarray(metric.factors), strict=True))
    result.remarks += metric.remarks()
