"""From the evidences of fixed counts 1, ..., top to one posterior over components and clusters.

The data speak of K only through the number of clusters t that they occupy (Nobile 2004). So what the runs find for
each t also gives its part in every K above the top, by the known p(K | t). Only t above the top is missed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.core.result import Estimate
from explorer.families.mixture.counting.points import width, write_point
from explorer.families.mixture.counting.priors import PartitionPrior
from explorer.families.mixture.layout import COUNT, Model, stats_width
from explorer.families.mixture.likelihood import ALLOCATE, allocate_draws, summarise
from explorer.numerics.jit import Floats, kernel, local_matrix
from explorer.numerics.ledger import COMPONENTS, WATCHED_ROWS
from explorer.numerics.random import Stream

BATCHES, DRAWS, ALLOCATIONS = 16, 1000, 400


@kernel
def _cluster_sizes(thetas: Floats, model: Model, data: Floats, stream: Stream, sizes: Floats) -> None:
    stats = local_matrix(model.components, stats_width(model.columns))
    for draw in range(len(thetas)):
        summarise(thetas[draw], model, data, stream, ALLOCATE, stats)
        for k in range(model.components):
            sizes[draw, k] = stats[k, COUNT]


class Fitted(NamedTuple):
    """What the run for one count has found. `shares` (batches, K + 1) is how often each t came up."""

    evidence: Estimate
    shares: Floats
    thetas: Floats
    sizes: Floats
    log_likelihood: Floats

    @classmethod
    def of(
        cls, evidence: Estimate, points: Floats, log_likelihood: Floats, model: Model, data: Floats, stream: Stream
    ) -> "Fitted":
        thetas = np.ascontiguousarray(model.thetas(points.reshape(-1, points.shape[-1])))
        _cluster_sizes(thetas, model, data, stream, sizes := np.zeros(thetas.shape[:2]))
        batches = np.array_split(np.count_nonzero(sizes, axis=1), min(BATCHES, len(sizes)))
        shares = np.array([np.bincount(batch, minlength=model.components + 1) / len(batch) for batch in batches])
        some = np.arange(0, len(sizes), max(1, len(sizes) // DRAWS))
        return cls(evidence, shares, thetas[some], sizes[some], log_likelihood.ravel()[some])


class Pooled:
    """The posterior over both counts, with errors by the delta method.

    Attributes
    ----------
    counts
        By name, the probability of each count from 0 up, and its standard error.
    blame
        For each fixed count, its part in the variance of the roughest of those probabilities.
    """

    def __init__(self, fits: Sequence[Fitted], prior: PartitionPrior) -> None:
        top, given = len(fits), prior.components_given_clusters(len(fits))
        within = given[:, : top + 1].sum(axis=1)
        #: Row t: for each unit of mass found at t, the mass that lies at each K above the top.
        self.beyond = given / np.where(within > 0, within, np.inf)[:, None] * (np.arange(given.shape[1]) > top)
        self.gain = 1 + self.beyond.sum(axis=1)
        logs = np.asarray(prior.log_counts)[1 : top + 1] + [fit.evidence.value for fit in fits]
        weights = np.exp(logs - logs.max())

        masses = []  # for each fixed count: (batches, cells), the cells of clusters and then those of components
        for count, (fit, weight) in enumerate(zip(fits, weights, strict=True), 1):
            found = weight * np.pad(fit.shares, ((0, 0), (0, top - count)))
            components = found @ self.beyond
            components[:, count] = weight
            masses.append(np.hstack([found * self.gain, components]))
        totals = [mass[:, : top + 1].sum(axis=1) for mass in masses]
        whole = sum(total.mean() for total in totals)
        cells = np.sum([mass.mean(axis=0) for mass in masses], axis=0) / whole

        variances = []  # of each cell, and last of the log evidence
        for fit, mass, total in zip(fits, masses, totals, strict=True):
            pull = np.column_stack([mass - total[:, None] * cells, total]) / whole
            variances.append((pull.mean(axis=0) * fit.evidence.se) ** 2 + pull.var(axis=0) / max(len(pull) - 1, 1))
        errors = np.sqrt(np.sum(variances, axis=0))
        self.weights = weights / whole
        self.counts = {
            "clusters": (cells[: top + 1], errors[: top + 1]),
            "components": (cells[top + 1 :], errors[top + 1 : -1]),
        }
        self.worst_error = float(errors[:-1].max())
        self.blame = np.array(variances)[:, errors[:-1].argmax()]
        self.evidence = Estimate(float(logs.max()) + math.log(whole), float(errors[-1]))


class Resampled(NamedTuple):
    """Draws across all counts, as `points` lays them out, and labels of the first rows."""

    points: Floats
    log_likelihood: Floats
    allocations: np.ndarray
    effective: float

    @classmethod
    def none(cls, data: Floats) -> "Resampled":
        rows = min(data.shape[1], WATCHED_ROWS)
        return cls(np.zeros((0, width(len(data)))), np.zeros(0), np.zeros((0, rows), np.int16), 0.0)

    @classmethod
    def of(
        cls, fits: Sequence[Fitted], pooled: Pooled, model: Model, data: Floats, stream: Stream, seed: int
    ) -> "Resampled":
        rng, clusters = np.random.default_rng(seed), [np.count_nonzero(fit.sizes, axis=1) for fit in fits]
        weights = np.concatenate([w * pooled.gain[t] / len(t) for w, t in zip(pooled.weights, clusters, strict=True)])
        weights /= weights.sum()
        chosen = rng.permutation(np.searchsorted(weights.cumsum()[:-1], (np.arange(DRAWS) + rng.random()) / DRAWS))
        watched, draws = np.ascontiguousarray(data[:, :WATCHED_ROWS]), chosen.copy()
        points, labels = np.zeros((DRAWS, width(len(data)))), np.zeros((DRAWS, watched.shape[1]), np.int8)
        for count, fit in enumerate(fits, 1):
            places = np.flatnonzero((draws >= 0) & (draws < len(fit.sizes)))
            thetas, sizes = fit.thetas[draws[places]], fit.sizes[draws[places]]
            for place, own_sizes, theta in zip(places, sizes, thetas, strict=True):
                write_point(points[place], count, own_sizes, theta)
            allocate_draws(thetas, model._replace(components=count), watched, stream, found := labels[places])
            labels[places] = found
            draws -= len(fit.sizes)
        above = pooled.beyond.cumsum(axis=1)[np.concatenate(clusters)[chosen]]
        shares = rng.random(DRAWS) * (1 + above[:, -1])
        raised = shares < above[:, -1]  # these draws stand for counts beyond the top
        points[raised, COMPONENTS] = (above <= shares[:, None]).sum(axis=1)[raised]
        log_likelihood = np.concatenate([fit.log_likelihood for fit in fits])[chosen]
        effective = min(DRAWS, 1 / float(weights @ weights))
        return cls(points, log_likelihood, labels[:ALLOCATIONS].astype(np.int16), effective)
