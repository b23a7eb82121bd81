"""How often intervals hold the truth, against how often they claim to."""

from typing import Any, ClassVar

import numpy as np

from explorer.families.simulated.asymptotics import coverage
from explorer.plots.layers import EXACT, Key, Lines, joined, paths, words
from explorer.plots.plot import Axis, Frame, Plot
from explorer.plots.theme import INK, series_colours

LEVELS = np.linspace(0, 1, 41)
PERCENT = {0: "0", 0.5: "50%", 0.9: "90%"}


class Coverage(Plot):
    title = "Coverage"
    caption = "Below the dashes, intervals are too narrow."
    layers: ClassVar = {"exact": EXACT, "curves": Lines(width=2.2), "key": Key(baseline="top")}
    ghost = "curves"
    exact_layers = ()  # its dashes are only a guide

    def frame(self, result: Any) -> Frame:
        tested = result.traces["coverage"]
        colours, curves = series_colours(len(tested)), [(LEVELS, coverage(ranks, LEVELS)) for ranks in tested.values()]
        key = [(0, 1 - 0.12 * place, name, colours[place]) for place, name in enumerate(tested) if len(tested) > 1]
        marks = {"exact": paths([[0, 1]], [[0, 1]], INK), "curves": joined(curves, colours), "key": words(*key)}
        return Frame(Axis("claimed", 0, 1, PERCENT, (0.03, 0.03)), Axis("covered", 0, 1, PERCENT, (0.03, 0.03)), marks)
