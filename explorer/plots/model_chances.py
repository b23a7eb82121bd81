"""The posterior over nested models."""

from typing import Any, ClassVar

import numpy as np

from explorer.plots.counts import bars, chance_whiskers
from explorer.plots.layers import EXACT, Key, Lines, Shapes, paths
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.series import key
from explorer.plots.theme import BLUE, INK


class ModelChances(Plot):
    title = "Which model?"
    caption = "A model's chance is the share of its time that the chain spends there. Whiskers are two errors each way."
    layers: ClassVar = {"bars": Shapes(alpha=0.8), "errors": Lines(width=1.2), "exact": EXACT, "key": Key()}
    ghost = "bars"

    def frame(self, result: Any) -> Frame:
        nest = result.view.nest
        if not (chances := result.extras.get("chances")):
            return message(nest.name, "probability", "A pilot run is finding each model's posterior")
        heights, places = np.array(list(chances.values())), np.arange(len(chances), dtype=float)
        errors = np.nan_to_num(list(result.extras["chances_se"].values()))
        ticks = {float(place): nest.labels.get(value, str(value)) for place, value in enumerate(chances)}
        x, entries = Axis(nest.name, -0.5, len(places) - 0.5, ticks, (0.01, 0.01)), [("visits", BLUE)]
        marks = {
            "bars": bars(places - 0.35, places + 0.35, heights, BLUE),
            "errors": chance_whiskers(places, heights, errors),
        }
        if (exact := result.view.exact_chances) is not None:
            marks["exact"] = paths(np.c_[places - 0.42, places + 0.42], np.c_[exact, exact], INK)
            entries.append(("- - from exact evidences", INK))
        marks["key"] = key(x, 1.03, entries, 44)
        return Frame(x, Axis("probability", 0, 1, padding=(0, 0.14)), marks)
