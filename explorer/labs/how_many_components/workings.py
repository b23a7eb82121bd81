"""How two of the methods reach their answers: reversible jump's moves, and each fixed count's evidence."""

from typing import Any, ClassVar

import numpy as np

from explorer.plots.counts import bars
from explorer.plots.layers import Dots, Lines, Shapes, Text, paths, points, words
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.theme import BLUE, INK, ORANGE

#: Evidences further below the best than this are off the scale.
DEPTH = 8.0


class JumpRates(Plot):
    title = "Moves accepted"
    caption = "Splits act on data. Births add only empty components."
    layers: ClassVar = {"bars": Shapes(alpha=0.85), "figures": Text(align="center")}
    ghost = "bars"

    def frame(self, result: Any) -> Frame:
        if not (rates := {name: 100 * rate for name, rate in result.extras["acceptance"].items()}):
            return message("move", "accepted (%)", "No move has been tried")
        places, heights = np.arange(len(rates)), np.array(list(rates.values()))
        colours = [BLUE if name in ("split", "merge") else ORANGE for name in rates]
        marks = {
            "bars": bars(places - 0.35, places + 0.35, heights, colours),
            "figures": words(*((place, rate, f"{rate:.1f}%", INK) for place, rate in enumerate(rates.values()))),
        }
        up = Axis("accepted (%)", 0, 5 * (1 + max(rates.values()) // 5), padding=(0, 0.15))
        return Frame(Axis("move", -0.5, len(rates) - 0.5, dict(enumerate(rates))), up, marks)


class CountEvidence(Plot):
    title = "Evidence of each count"
    caption = "Bars are two standard errors each way."
    layers: ClassVar = {"curve": Lines(width=1, alpha=0.5), "bars": Lines(), "dots": Dots(size=7, alpha=1)}
    ghost = "dots"

    def frame(self, result: Any) -> Frame:
        if not (evidences := result.extras["evidences"]):
            return message("components", "log evidence", "The first evidence is on its way")
        counts = np.array(list(evidences))
        value, se = np.array([(each.value, each.se) for each in evidences.values()]).T
        marks = {
            "curve": paths([counts], [value], BLUE),
            "bars": paths(np.c_[counts, counts], np.c_[value - 2 * se, value + 2 * se], BLUE),
            "dots": points(counts, value, BLUE),
        }
        ticks = {count: str(count) for count in counts[:: 1 + len(counts) // 12].tolist()}
        low, high = np.floor(max(value.min(), value.max() - DEPTH) - 0.5), np.ceil(value.max() + 0.5)
        return Frame(Axis("components", 0.5, len(counts) + 0.5, ticks), Axis("log evidence", low, high), marks)
