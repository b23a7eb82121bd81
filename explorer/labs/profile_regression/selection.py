"""Which covariates the clusters use."""

from typing import Any, ClassVar

import numpy as np

from explorer.labs.profile_regression import shown
from explorer.plots.counts import bars
from explorer.plots.layers import Lines, Shapes, Text, paths, words
from explorer.plots.plot import PERCENT, Axis, Frame, Plot, message, short
from explorer.plots.theme import BLUE, INK, MUTED, ORANGE

MOST_NAMES = 16
HALF_BAR = 0.42


class Selection(Plot):
    title = "Selection probabilities"
    caption = "The chance that a covariate matters. The line is the prior."
    layers: ClassVar = {
        "bars": Shapes(alpha=0.5),
        "prior": Lines(width=1, dash="dotted"),
        "tops": Lines(width=1, alpha=0.35),
        "names": Text(baseline="middle", size=11, angle=90),
    }
    ghost = "tops"

    def frame(self, result: Any) -> Frame:
        if "selection" not in result.extras:
            return message("covariate", "chance", shown.WAITING if result.problem.selection else "Selection is off")
        names = result.problem.cohort.covariates
        order = shown.covariates_in_order(result, len(names))
        heights, x = shown.chances(result)[order], np.arange(len(names))
        colours = np.where(heights > shown.THRESHOLD, ORANGE, BLUE)
        marks = {
            "bars": bars(x - HALF_BAR, x + HALF_BAR, heights, colours),
            "prior": paths([[-0.5, len(x) - 0.5]], [[0.5] * 2], MUTED),
            "tops": paths(np.c_[x - HALF_BAR, x + HALF_BAR], np.c_[heights, heights], colours),
        }
        if len(names) <= MOST_NAMES:
            marks["names"] = words(*[(at, 0.03, short(names[j], 10), INK) for at, j in enumerate(order)])
        up = Axis("chance", 0, 1, PERCENT, (0.02, 0.05))
        return Frame(Axis("covariate", -0.5, len(x) - 0.5, {}, (0.01, 0.01)), up, marks)
