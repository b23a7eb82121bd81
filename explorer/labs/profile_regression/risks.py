"""Each group's risk."""

from typing import Any, ClassVar

import numpy as np

from explorer.families.profile.findings import largest_groups
from explorer.labs.profile_regression import shown
from explorer.plots.layers import Dots, Lines, Text, paths, points, words
from explorer.plots.plot import PERCENT, Axis, Frame, Plot, message, short
from explorer.plots.theme import FAINT, INK, RED

BESIDE = 0.22


class Risks(Plot):
    title = "Risks"
    caption = "Means and 90% intervals. × is the group's raw average."
    layers: ClassVar = {
        "overall": Lines(width=1.5),
        "intervals": Lines(width=2.5),
        "means": Dots(size=8, alpha=1),
        "observed": Text(align="center", baseline="middle", size=13),
    }
    ghost = "means"

    def frame(self, result: Any) -> Frame:
        if "groups" not in result.extras:
            return message("group", "risk", shown.WAITING)
        cohort, groups = result.problem.cohort, largest_groups(result, shown.MOST_GROUPS)
        mean, low, high, seen = (result.extras["groups"][key][groups] for key in ("risk", "q05", "q95", "observed"))
        x, overall = np.arange(len(groups)), cohort.outcome_centre + cohort.outcome_unit * np.nanmean(cohort.outcome)
        marks = {
            "overall": paths([[-0.5, len(x) - 0.5]], [[overall] * 2], FAINT),
            "intervals": paths(np.c_[x, x], np.c_[low, high], RED),
            "means": points(x, mean, RED),
            "observed": words(*[(place + BESIDE, y, "×", INK) for place, y in enumerate(seen) if np.isfinite(y)]),
        }
        if cohort.binary:
            up = Axis("risk", 0, 1, PERCENT)
        else:
            farthest = np.nanmax(np.abs(np.r_[low, high, seen] - overall))
            reach = cohort.outcome_unit * np.ceil(farthest / cohort.outcome_unit)  # so that it holds still
            up = Axis(short(cohort.outcome_name), overall - reach, overall + reach)
        ticks = {float(place): str(group) for place, group in enumerate(groups)}
        return Frame(Axis("group", -0.5, len(x) - 0.5, ticks, (0, 0)), up, marks)
