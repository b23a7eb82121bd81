"""What happens to ABC's posterior as the sample grows."""

from typing import Any, ClassVar

import numpy as np

from explorer.families.simulated.asymptotics import LEVEL, SIZES
from explorer.plots.layers import EXACT, Dots, Lines, Marks, paths, points
from explorer.plots.plot import Axis, Frame, Plot, logarithmic
from explorer.plots.theme import BLUE, INK


class BySize(Plot):
    layers: ClassVar = {
        "exact": EXACT,
        "ladder": Lines(width=2),
        "rungs": Dots(size=6, alpha=1),
        "own": Dots(size=12, alpha=0.9),
    }
    ghost = "ladder"
    exact_layers = ()  # its dashes are only a guide

    def _parts(self, result: Any, figure: str, right: float) -> tuple[Axis, dict[str, Marks], list[float]]:
        """The axis of sizes, the marks, and the figures that are known."""
        own, ladder = result.extras, result.extras["ladder"]
        x, y = np.log10([each["size"] for each in ladder]), np.array([each[figure] for each in ladder])
        ends = np.log10([min(5, own["size"]), max(1.2 * SIZES[-1], own["size"])])
        marks = {
            "exact": paths([ends], [[right] * 2], INK),
            "ladder": paths([x], [y], BLUE),
            "rungs": points(x, y, BLUE),
        }
        marks["own"] = points(np.log10(own["size"]), own[figure], BLUE)
        return logarithmic("sample size", *ends), marks, [each for each in (*y, own[figure]) if np.isfinite(each)]


class CoverageBySize(BySize):
    title = "Coverage of 90% intervals"
    caption = "Over 1,000 samples. The big dot is your size."

    def frame(self, result: Any) -> Frame:
        across, marks, found = self._parts(result, "coverage", LEVEL)
        low = np.floor(10 * min([0.8, *found])) / 10
        ticks = {share: f"{share:.0%}" for share in (float(low), LEVEL, 1.0)}
        return Frame(across, Axis("covered", low, 1, ticks, (0.05, 0.08)), marks)


class DistanceBySize(BySize):
    title = "Distance from the limit"
    caption = "The largest gap in cumulative probability."

    def frame(self, result: Any) -> Frame:
        across, marks, found = self._parts(result, "distance", 0)
        return Frame(across, Axis("distance", 0, np.ceil(10 * max([0.2, *found])) / 10), marks)
