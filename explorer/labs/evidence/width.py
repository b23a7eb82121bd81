"""The evidence against the width of the prior."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Dots, paths, points
from explorer.plots.plot import Axis, Frame, Plot, logarithmic, message
from explorer.plots.theme import INK, series_colours


class PriorWidth(Plot):
    title = "The price of a vague prior"
    caption = "Evidence falls as the prior widens. Dashes are exact."
    layers: ClassVar = {
        "exact": EXACT,
        "estimates": Dots(size=9, alpha=0.9),
    }
    ghost = "estimates"

    def __init__(self) -> None:
        self._curve: tuple[Any, Floats] = None, np.empty(0)

    def frame(self, result: Any) -> Frame:
        problem = result.problem
        if "prior_width" not in problem.declared():
            return message("prior width", "log evidence", "This problem's prior is fixed")
        low, high = np.log10(problem.declared()["prior_width"].softbounds)
        x = np.linspace(low, high, 14)
        if self._curve[0] != (others := (problem.key, problem.values() | {"prior_width": None})):
            known = [problem.replace(prior_width=10**width).exact() for width in x] if result.exact else []
            self._curve = others, np.array([exact.log_evidence for exact in known])
        curve, race = self._curve[1], result.traces["race"]
        estimates = np.array([course.value[-1] if len(course.value) else np.nan for course in race.values()])
        marks = {"estimates": points(math.log10(problem.prior_width), estimates, series_colours(len(race)))}
        if len(curve):
            marks["exact"] = paths([x], [curve], INK)
        ended = [each.value for finals in result.extras["repeats"].values() for each in finals[:1]]
        shown = np.r_[curve, ended] if len(curve) or ended else np.zeros(1)
        return Frame(
            logarithmic("prior width", x[0], x[-1]), Axis("log evidence", shown.min() - 1, shown.max() + 2), marks
        )
