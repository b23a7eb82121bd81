"""The mean log-likelihood against the inverse temperature."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.core.result import Result
from explorer.plots.layers import EXACT, Dots, Lines, Text, paths, points, words
from explorer.plots.plot import Axis, Frame, Plot, logarithmic, message
from explorer.plots.theme import BLUE, GREEN, INK, MUTED, ORANGE


def stage_on_show(result: Result) -> Any:
    """The population at the scrubber's moment, if the method keeps any."""
    stages = result.traces.get("stages")
    return stages[round(result.moment * (len(stages) - 1))] if stages else None


class HeatCurve(Plot):
    title = "Mean log-likelihood"
    caption = "It equals log Z at one temperature, β*."
    layers: ClassVar = {
        "exact": EXACT,
        "curve": Lines(),
        "marks": Dots(size=9, alpha=1),
        "below": Text(baseline="top"),
        "above": Text(align="right"),
        "level": Text(),
    }
    ghost = "curve"

    def frame(self, result: Result) -> Frame:
        betas, means = result.traces.get("heat", (np.empty(0), np.empty(0)))
        x, y = np.log10(betas[betas > 0]), means[betas > 0]
        if not len(x):
            return message("inverse temperature β", "mean log-likelihood", "The curve follows the first temperature")
        level = (
            result.exact.log_evidence if result.exact else result.log_evidence.value if result.log_evidence else y[-1]
        )
        top = max(y.max(), level + 1)
        bottom = level - 2.5 * (top - level) - 2
        left = min(-1.0, math.floor(np.interp(bottom, np.maximum.accumulate(y), x)))
        marks, dots = {"curve": paths([x], [y], BLUE)}, []
        if result.exact:
            marks |= {
                "exact": paths([[left, 0]], [[level] * 2], INK),
                "level": words((left, level, "exact log Z", INK)),
            }
        if single := result.extras.get("single_temperature"):
            dots.append((math.log10(single), np.interp(math.log10(single), x, y), GREEN))
            marks["below"] = words((dots[-1][0] + 0.03, dots[-1][1], f"β* = {single:.2g}", GREEN))
        if (wbic := result.extras.get("wbic")) is not None and result.problem.observations:
            dots.append((-math.log10(math.log(result.problem.observations)), wbic, MUTED))
            marks["above"] = words((dots[-1][0] - 0.03, wbic, "WBIC", MUTED))
        if stage := stage_on_show(result):
            now = stage.states[:, 0].mean()
            dots.append((max(left, np.interp(now, np.maximum.accumulate(y), x)), np.clip(now, bottom, y.max()), ORANGE))
        if dots:
            marks["marks"] = points(*np.transpose(dots))
        return Frame(logarithmic("inverse temperature β", left, 0), Axis("mean log-likelihood", bottom, top), marks)
