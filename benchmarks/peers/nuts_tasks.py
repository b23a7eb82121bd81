"""The logistic regressions on which every NUTS is timed. Their coefficients are standard normal a priori."""

from typing import NamedTuple

import numpy as np

CHAINS, WARMUP = 4, 400


class Task(NamedTuple):
    rows: int
    predictors: int
    seed: int
    draws: int = 2500
    runs: int = 1


TASKS = {"small": Task(500, 10, 1, runs=2), "large": Task(5000, 40, 2, draws=1000)}


def logistic_data(task):
    """The predictors are standardised and follow a column of ones, as in `ex.LogisticRegression`."""
    rng = np.random.default_rng(task.seed)
    x = rng.standard_normal((task.rows, task.predictors))
    y = rng.random(task.rows) < 1 / (1 + np.exp(-x @ rng.standard_normal(task.predictors)))
    return np.column_stack([np.ones(task.rows), (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)]), y.astype(float)
