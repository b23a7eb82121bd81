"""The posterior over a number of clusters or components, and the chains' way through it."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Key, Lines, Marks, Shapes, joined, paths
from explorer.plots.plot import Axis, Frame, Plot, evenly, message
from explorer.plots.series import key
from explorer.plots.theme import BLUE, INK, ORANGE, series_colours

KINDS = {"clusters": BLUE, "components": ORANGE}
#: The share of each posterior that may lie off the axis. That of the components can have a very long tail.
HIDDEN = {"clusters": 0.001, "components": 0.05}
FEWEST_COUNTS, MOST_TICKS, TRACED = 6, 10, 250


def whole_axis(label: str, low: int, high: int) -> Axis:
    step = next(step for step in (1, 2, 5, 10, 20, 50, 100, math.inf) if (high - low) / step <= MOST_TICKS)
    ticks = {float(count): str(count) for count in range(low, high + 1) if count % step == 0}
    return Axis(label, low - 0.5, high + 0.5, ticks, (0.01, 0.01))


def bars(left: ArrayLike, right: ArrayLike, heights: Floats, colour: Any, bottoms: Floats | float = 0.0) -> Marks:
    """Marks for `Shapes`."""
    low = np.broadcast_to(bottoms, heights.shape)
    return paths(np.c_[left, left, right, right], np.c_[low, low + heights, low + heights, low], colour)


def chance_whiskers(places: ArrayLike, chances: Floats, errors: Floats, least: float = 0.0) -> Marks:
    """Marks for `Lines`: two errors each way, within 0 and 1, wherever the error is above `least`."""
    ends = np.clip(chances[:, None] + 2 * errors[:, None] * [-1, 1], 0, 1)
    return paths(np.c_[places, places][errors > least], ends[errors > least], INK)


def _last_shown(chances: Mapping[int, float], hidden: float) -> int:
    counts = list(chances)
    return counts[min(int(np.searchsorted(np.cumsum(list(chances.values())), 1 - hidden)), len(counts) - 1)]


class Counts(Plot):
    title = "How many groups?"
    caption = "Whiskers are two Monte Carlo errors each way."
    layers: ClassVar = {"bars": Shapes(alpha=0.8), "errors": Lines(width=1.2), "exact": EXACT, "key": Key()}
    ghost = "bars"

    def frame(self, result: Any) -> Frame:
        shown = {name: result.extras[name] for name in KINDS if result.extras.get(name)}
        if not shown:
            return message("count", "probability", "No sweeps yet")
        high = max(FEWEST_COUNTS, *(_last_shown(chances, HIDDEN[name]) + 1 for name, chances in shown.items()))
        low = max(1, min(shown["clusters"]) - FEWEST_COUNTS)
        counts, width = np.arange(low, high + 1), 0.84 / len(shown)
        left = np.concatenate([counts - 0.42 + place * width for place in range(len(shown))])
        heights, errors = (
            np.array([result.extras[name + suffix].get(count, 0.0) for name in shown for count in counts.tolist()])
            for suffix in ("", "_se")
        )
        marks = {
            "bars": bars(left, left + width, heights, np.repeat([KINDS[name] for name in shown], len(counts))),
            "errors": chance_whiskers(left + width / 2, heights, errors),
        }
        names, top = {name: KINDS[name] for name in shown}, np.max(marks["errors"]["ys"], initial=heights.max())
        if exact := getattr(result.view, "exact_counts", None):
            known = np.concatenate([np.pad(exact.chances[name], (0, high))[counts] for name in shown])
            marks["exact"] = paths(np.c_[left, left + width][known > 0], np.c_[known, known][known > 0], INK)
            names, top = names | {"exact": INK}, max(top, known.max())
        x = whole_axis("count" if len(shown) > 1 else "clusters", low, high)
        marks["key"] = key(x, 1.05 * top, list(names.items()), 44)
        return Frame(x, Axis("probability", 0, top, padding=(0, 0.2)), marks)


class CountTrace(Plot):
    title = "The count as it moves"
    caption = "Each colour is a chain. They should overlap."
    layers: ClassVar = {"lines": Lines(width=1.1, alpha=0.75)}
    counted, fewest = "clusters", 1

    def frame(self, result: Any) -> Frame:
        clusters = result.posterior[self.counted][:4]
        if not clusters.size:
            return message("draws", self.counted, "No draws yet")
        some = np.arange(clusters.shape[1])[evenly(clusters.shape[1], TRACED)]
        edges, clusters = np.repeat(np.r_[0, some + 1], 2)[1:-1], clusters[:, some]
        apart = 0.07 * (np.arange(len(clusters)) - (len(clusters) - 1) / 2)  # or one chain would hide the others
        lines = [(edges, np.repeat(chain, 2) + shift) for chain, shift in zip(clusters, apart, strict=True)]
        y = whole_axis(self.counted, max(self.fewest, int(clusters.min()) - 1), int(clusters.max()) + 1)
        x = Axis("draws", 0, edges[-1], padding=(0.01, 0.01))
        return Frame(x, y, {"lines": joined(lines, series_colours(len(lines)))})
