"""ABC's posterior against its normal limit, on the scale where that limit holds still."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Dots, Key, Lines, Shapes, Text, joined, paths, points, words
from explorer.plots.panels import Scale, density_axis
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.theme import BLUE, GREEN, INK, MUTED, ORANGE

SCORES = np.linspace(-2.5, 2.5, 41)
REACH, FEWEST = 5.0, 20


def standardised(result: Any) -> Floats:
    limit = result.extras["limit"]
    return (result.points.ravel() - limit["mean"]) / limit["sd"]


def _bell(x: Floats, sd: float = 1.0) -> Floats:
    return np.exp(-((x / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))


class NormalLimit(Plot):
    title = "Posterior and limit"
    caption = "θ is measured in the limit's standard deviations, so the orange curve never moves. Does ABC fill it?"
    layers: ClassVar = {
        "posterior": Shapes(alpha=0.4),
        "truth": Lines(width=1.2, alpha=0.8),
        "limits": Lines(width=2.4),
        "exact": EXACT,
        "notes": Text(baseline="top"),
        "key": Key(baseline="top", size=13),
    }
    ghost = "posterior"

    def frame(self, result: Any) -> Frame:
        problem, draws = result.problem, standardised(result)
        centre, sd = result.extras["limit"].values()
        reach = max(REACH, REACH * np.ceil(np.quantile(np.abs(draws), 0.98) / REACH) if len(draws) else 0)
        x = np.unique(np.r_[np.linspace(-REACH, REACH, 301), -reach, reach])
        heap = Scale(-reach, reach, 0, 1).close_density(draws)
        limits, key = [(x, _bell(x))], [("ABC", BLUE), ("normal limit", ORANGE)]
        if claimed := problem.claimed_error():
            limits.append((x, _bell(x, claimed / sd)))
            key.append(("the pseudo-likelihood's own", GREEN))
        marks = {"posterior": joined([heap], BLUE), "limits": joined(limits, [ORANGE, GREEN][: len(limits)])}
        top = max(0.45, *(1.1 * heights.max() for _, heights in limits))
        if (exact := problem.exact_density(0, centre + sd * x)) is not None:
            marks["exact"], top = joined([(x, sd * exact)], INK), max(top, 1.05 * sd * exact.max())
            key.append(("exact, in dashes", INK))
        top, truth = max(top, min(heap[1].max(), 1.3 * top)), (problem.truth - centre) / sd
        marks["truth"], marks["notes"] = paths([[truth] * 2], [[0, top]], MUTED), words((truth, top, " truth", MUTED))
        marks["key"] = words(*[(-0.98 * reach, top * (1 - 0.09 * row), *each) for row, each in enumerate(key)])
        across = Axis("(θ − the limit's mean) / the limit's sd", -reach, reach, None, (0, 0))
        return Frame(across, density_axis(top), marks)


class NormalQuantiles(Plot):
    title = "Quantiles"
    caption = "Steep is too wide, and bent is not normal."
    layers: ClassVar = {"limit": Lines(width=2), "quantiles": Dots(size=5, alpha=0.85)}
    ghost = "quantiles"

    def frame(self, result: Any) -> Frame:
        if len(draws := standardised(result)) < FEWEST:
            return message("the limit's quantiles", "ABC's quantiles", "Too few draws")
        found = np.quantile(draws, special.ndtr(SCORES))
        reach = max(4.0, np.ceil(np.abs(found).max()))
        marks = {"limit": paths([[-3, 3]], [[-3, 3]], ORANGE), "quantiles": points(SCORES, found, BLUE)}
        across, up = Axis("the limit's quantiles", -3, 3, None, (0, 0)), Axis("ABC's quantiles", -reach, reach)
        return Frame(across, up, marks)
