"""Finding the posterior's modes. A Gibbs chain can sit in a poor one for ever, so many short chains compete."""

import math
from typing import NamedTuple

import numpy as np

from explorer.families.mixture.conditionals import log_prior, update
from explorer.families.mixture.layout import LOG_DET, LOG_WEIGHT, MEAN, Model, squared_distance
from explorer.families.mixture.likelihood import ALLOCATE, summarise
from explorer.numerics.jit import Floats, kernel, local, local_matrix
from explorer.numerics.random import Stream, categorical, uniform

TRIALS, TRIAL_SWEEPS, SCORED_SWEEPS = 16, 24, 8
TRIAL_OBSERVATIONS = 2000
TIED_TARGETS, LIGHTEST_MOVED = 4, 3
COMMON_TIE = 0.02  # of the observations
NARROWNESS = 100.0  # of a relocated component, against the prior's unit


class Trial(NamedTuple):
    """Where a short chain ended, with its log posterior and statistics averaged over its last sweeps."""

    score: float
    theta: Floats
    stats: Floats


def trials(model: Model, data: Floats, stream: Stream) -> list[Trial]:
    """Short chains from scattered starts, the best first. They see only part of the data if there are many."""
    part = np.ascontiguousarray(data[:, :TRIAL_OBSERVATIONS])
    spread = part.std(axis=1) + 1e-6
    found = []
    for index in range(TRIALS):
        theta = model.blank_theta()
        scatter(theta, part, spread, index % 2 == 0, stream)
        found.append(trial_from(theta, model, part, stream))
    return sorted(found, key=lambda trial: -trial.score)


def trial_from(start: Floats, model: Model, data: Floats, stream: Stream) -> Trial:
    theta, stats = start.copy(), model.blank_stats()
    return Trial(_short_chain(theta, model, data, stream, stats), theta, stats)


def relocations(best: Trial, model: Model, data: Floats, stream: Stream) -> list[Trial]:
    """Trials that move one component onto an outlier or a tied value, for as long as that finds a better mode.

    A narrow component there can hold nearly all the mass, and neither scattered starts nor Gibbs updates find it.
    """
    distinct, counts = np.unique(data[:, :TRIAL_OBSERVATIONS], axis=1, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:TIED_TARGETS]
    ties = list(distinct.T[common[counts[common] >= max(4, COMMON_TIE * counts.sum())]])
    found: list[Trial] = []
    for _ in range(model.components - 1):
        row, distance = _farthest(best.theta, data)
        outliers = [data[:, row]] * bool(distance > 2 * math.log(data.shape[1]) + 3 * model.columns + 12)
        lightest = np.argsort(best.theta[:, LOG_WEIGHT])[:LIGHTEST_MOVED]
        found += [
            trial_from(_moved(best.theta, k, target), model, data, stream)
            for target in outliers + ties
            for k in lightest
        ]
        better = max(found, key=lambda trial: trial.score, default=best)
        if better.score < best.score + 3:
            break
        best = better
    return found


def _moved(theta: Floats, k: int, target: Floats) -> Floats:
    moved = theta.copy()
    moved[k, LOG_DET] = len(target) * math.log(NARROWNESS)
    moved[k, MEAN:] = np.concatenate([target, NARROWNESS * np.eye(len(target)).ravel()])
    return moved


@kernel
def _farthest(theta: Floats, data: Floats) -> tuple[int, float]:
    """The observation farthest from every component, and its squared Mahalanobis distance from the nearest."""
    farthest, greatest = 0, 0.0
    for i in range(data.shape[1]):
        nearest = np.inf
        for k in range(len(theta)):
            nearest = min(nearest, squared_distance(theta[k], data[:, i]))
        if nearest > greatest:
            farthest, greatest = i, nearest
    return farthest, greatest


@kernel
def scatter(theta: Floats, data: Floats, spread: Floats, far_apart: bool, stream: Stream) -> None:
    """Put components on random observations: narrow and far apart as k-means++ would, or anywhere at any width."""
    columns, observations = data.shape
    odds = local(observations)
    odds[:] = 1.0
    for k in range(len(theta)):
        chosen = categorical(stream, odds)
        narrowness = 5.0 if far_apart else math.exp(3 * uniform(stream) - 1)
        theta[k, LOG_WEIGHT] = -math.log(len(theta))
        for column in range(columns):
            theta[k, MEAN + column] = data[column, chosen]
            theta[k, MEAN + columns + column * (columns + 1)] = narrowness / spread[column]
            theta[k, LOG_DET] += math.log(narrowness / spread[column])
        for i in range(observations if far_apart else 0):
            distance = 0.0
            for column in range(columns):
                distance += ((data[column, i] - data[column, chosen]) / spread[column]) ** 2
            odds[i] = min(odds[i], distance) if k else distance


@kernel
def _short_chain(theta: Floats, model: Model, data: Floats, stream: Stream, mean_stats: Floats) -> float:
    stats = local_matrix(mean_stats.shape[0], mean_stats.shape[1])
    score = 0.0
    for sweep in range(TRIAL_SWEEPS):
        log_likelihood = summarise(theta, model, data, stream, ALLOCATE, stats)
        if sweep >= TRIAL_SWEEPS - SCORED_SWEEPS:
            score += (log_likelihood + log_prior(theta, model)) / SCORED_SWEEPS
            for entry in range(stats.size):
                mean_stats.flat[entry] += stats.flat[entry] / SCORED_SWEEPS
        update(stream, theta, stats, model.components, 1.0, model)
    return score
