"""The shadow of ABC's acceptance region on one or two summaries, counted among those that the metric uses."""

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.insets import ellipse
from explorer.simulators.distance import Metric

SQUARE = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])


def _rows(metric: Metric, columns: list[int]) -> Floats:
    """Of the matrix that maps the unit ball to the region at a tolerance of 1."""
    rows = np.linalg.inv(metric.whitener)[columns] if metric.kind == "mahalanobis" else np.eye(len(columns))
    return rows / metric.factors[columns, None]


def outline(metric: Metric, tolerance: float, columns: list[int]) -> Floats:
    """As (2, vertices)."""
    centre = metric.survey.observed[metric.used][columns]
    if metric.kind == "largest":
        return centre[:, None] + tolerance / metric.factors[columns, None] * SQUARE
    root = tolerance * _rows(metric, columns)
    return ellipse(centre, root @ root.T)


def half_width(metric: Metric, tolerance: float, column: int) -> float:
    return float(tolerance * np.linalg.norm(_rows(metric, [column])))
