"""How far simulated summaries lie from the observed ones, and how near is near enough."""

import math
from copy import copy

import numpy as np
import param
from scipy.linalg import solve_triangular

from explorer.core.settings import Positive, Settings
from explorer.numerics.gaussian import log_ball_volume
from explorer.numerics.jit import Floats, kernel, kernel_inline
from explorer.simulators.survey import ROUNDING, Survey

#: A metric is one flat array: these three numbers, a (place, observed, factor) for each summary, then any whitener.
COUNT, LARGEST, WHITENED, _FIRST = range(4)
#: So that 0.3 - 0.2 is within a tolerance of 0.1.
GRACE = 1 + 1e-9
CLIPPED_AT = 6.0


class Closeness(Settings):
    """The settings that every ABC method has."""

    tolerance = Positive(
        None,
        bounds=(0, 1e300),
        softbounds=(0.005, 10),
        doc="The largest distance to accept. 0 means an exact match. By default the method chooses it.",
    )
    distance = param.Selector(
        default="auto",
        objects=["auto", "euclidean", "scaled", "mahalanobis", "largest"],
        doc="Euclidean, in the summaries' own units; scaled by their spreads; whitened; or the largest scaled gap. "
        "By default a tolerance that you give is in their own units, and otherwise several summaries are scaled.",
    )

    def idle(self) -> tuple[str, ...]:
        return ("quantile", "least_acceptance", "rescale") * (self.tolerance is not None)

    def metric(self, survey: Survey) -> "Metric":
        own_units = self.tolerance is not None or len(survey.names) == 1
        return Metric(survey, ("euclidean" if own_units else "scaled") if self.distance == "auto" else self.distance)


def quantile_setting() -> Positive:
    doc = "With no tolerance, the share of simulations from the prior to accept."
    return Positive(0.01, bounds=(1e-9, 1), softbounds=(1e-4, 1), doc=doc)


class Metric:
    def __init__(self, survey: Survey, kind: str) -> None:
        self.survey, self.kind = survey, kind
        self.used = ~survey.redundant if kind == "mahalanobis" else np.ones(len(survey.names), bool)
        self.factors = (np.ones(len(survey.names)) if kind == "euclidean" else 1 / survey.scales)[self.used]
        self.whitener = np.empty((0, 0))
        if kind == "mahalanobis":
            clipped = np.clip(survey.standardised[:, self.used], -CLIPPED_AT, CLIPPED_AT)
            clipped -= clipped.mean(axis=0)
            covariance = clipped.T @ clipped / len(clipped) + np.diag(1e-12 + survey.constant[self.used])
            self.whitener = solve_triangular(np.linalg.cholesky(covariance), np.eye(len(covariance)), lower=True)
        each = np.column_stack([survey.places[self.used], survey.observed[self.used], self.factors])
        self.packed = np.r_[len(each), kind == "largest", kind == "mahalanobis", each.ravel(), self.whitener.ravel()]

    def __call__(self, summaries: Floats) -> Floats:
        """The distance of each row. That of a failure is infinite."""
        count, packed = int(self.packed[COUNT]), self.packed  # which may come from a file, and the kernel trusts it
        places, size = packed[_FIRST::3][:count], _FIRST + count * (3 + count * bool(packed[WHITENED]))
        if not (count > 0 and len(packed) >= size and np.all((places >= 0) & (places < summaries.shape[1]))):
            raise ValueError("The metric does not fit these summaries.")
        _distances(self.packed, np.ascontiguousarray(summaries), out := np.empty(len(summaries)))
        return out

    def around(self, summaries: Floats) -> "Metric":
        """For distances from these summaries, in place of the data's."""
        moved = copy(self)
        moved.packed = self.packed.copy()
        moved.packed[_FIRST + 1 : _FIRST + 3 * len(self.factors) : 3] = summaries[self.survey.places[self.used]]
        return moved

    def log_volume(self, tolerance: float) -> float:
        """Of the acceptance region, in the summaries that vary. An exact match counts as 1."""
        varying = ~self.survey.constant[self.used]
        if not tolerance or not (count := int(varying.sum())):
            return 0.0
        ball = count * math.log(2) if self.kind == "largest" else log_ball_volume(count)
        stretch = np.log(self.factors[varying]).sum() + np.log(np.diag(self.whitener)).sum()
        return float(ball + count * math.log(tolerance) - stretch)

    def remarks(self) -> list[str]:
        return self.survey.remarks(dropping=self.kind == "mahalanobis")


def nearest_share(distances: Floats, count: int) -> float:
    """The tolerance that accepts this many, or as many as succeeded."""
    if not len(distances):
        return 0.0
    place = min(max(count, 1), len(distances)) - 1
    found = float(np.partition(distances, place)[place])
    return found if found < math.inf else float(distances.max(initial=0, where=distances < math.inf))


@kernel_inline
def _gap(metric: Floats, summaries: Floats, which: int) -> float:
    observed = metric[_FIRST + 3 * which + 1]
    gap = summaries[np.uint64(metric[_FIRST + 3 * which])] - observed
    return gap * metric[_FIRST + 3 * which + 2] if abs(gap) > ROUNDING * abs(observed) else 0.0


@kernel_inline
def distance(metric: Floats, summaries: Floats) -> float:
    if np.isnan(summaries[0]):
        return np.inf
    count, squares = int(metric[COUNT]), 0.0
    for which in range(count):
        if metric[WHITENED]:
            gap, row = 0.0, _FIRST + (3 + which) * count
            for other in range(which + 1):
                gap += metric[row + other] * _gap(metric, summaries, other)
        else:
            gap = _gap(metric, summaries, which)
        squares = max(squares, gap * gap) if metric[LARGEST] else squares + gap * gap
    return math.sqrt(squares)


@kernel
def _distances(metric: Floats, summaries: Floats, out: Floats) -> None:
    for row in range(len(out)):
        out[row] = distance(metric, summaries[row])
