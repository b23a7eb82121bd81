"""Which strains differ, and by how much."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.families.yeast.findings import THRESHOLD
from explorer.labs.yeast.verdicts import chances, colours, effect_draws, selected, truly_differ
from explorer.plots.counts import bars
from explorer.plots.layers import Dots, Lines, Shapes, Text, paths, points, words
from explorer.plots.plot import PERCENT, Axis, Frame, Plot, message, short
from explorer.plots.theme import FAINT, INK, MUTED, ORANGE

MOST_BARS = 100
NAME_WIDTH, NAME_HEIGHT = 0.15, 0.1  # as shares of the plot
#: The ratios to mark, by the widest span of logs that they suit.
TICKS = {
    0.8: (0.8, 1, 1.25),
    1.6: (0.35, 0.5, 0.7, 1, 1.4, 2),
    4: (0.1, 0.25, 0.5, 1, 2, 4),
    np.inf: (0.01, 0.1, 1, 10),
}
HALF_BAR = 0.38


class Chances(Plot):
    title = "Chance of differing"
    caption = "A strain is selected above the line. ★ truly differs."
    layers: ClassVar = {
        "bars": Shapes(alpha=0.75),
        "threshold": Lines(width=1),
        "tops": Dots(size=4, alpha=1),
        "truth": Text(align="center", size=11),
    }
    ghost = "tops"

    def frame(self, result: Any) -> Frame:
        heights, colour = chances(result), colours(result)
        place = np.arange(1, len(heights) + 1)
        marks = {
            "threshold": paths([[0.4, place[-1] + 0.6]], [[THRESHOLD] * 2], MUTED),
            "tops": points(place, heights, colour),
            "truth": words(*[(x, 1.02, "★", INK) for x in place[truly_differ(result)]]),
        }
        if len(heights) <= MOST_BARS:
            marks["bars"] = bars(place - HALF_BAR, place + HALF_BAR, heights, colour)
        up = Axis("chance", 0, 1, PERCENT, (0.03, 0.16))
        return Frame(Axis("strain", 0.4, place[-1] + 0.6, padding=(0, 0)), up, marks)


def _ratio_axis(label: str, logs: np.ndarray) -> Axis:
    """Its ends are whole quarters, so that they hold still during a run."""
    low, high = math.floor(4 * logs.min() - 0.3) / 4, math.ceil(4 * logs.max() + 0.3) / 4
    ratios = next(ratios for span, ratios in TICKS.items() if high - low < span)
    return Axis(label, low, high, {math.log(ratio): f"×{ratio:g}" for ratio in ratios}, (0.02, 0.02))


def _with_room(order: np.ndarray, x: np.ndarray, y: np.ndarray) -> list[int]:
    """The points to name, in this order of preference, so that no name covers another."""
    named: list[int] = []
    for i in order:
        if all(abs(x[i] - x[j]) > NAME_WIDTH or abs(y[i] - y[j]) > NAME_HEIGHT for j in named):
            named.append(i)
    return named


class Effects(Plot):
    title = "Effects"
    caption = "Means, with 90% intervals if selected. ★ is the truth."
    layers: ClassVar = {
        "usual": Lines(width=1),
        "intervals": Lines(width=1.5),
        "means": Dots(size=7, alpha=0.85),
        "truth": Text(align="center", baseline="middle", size=11),
        "names": Text(size=11),
    }
    ghost = "means"

    def frame(self, result: Any) -> Frame:
        if not len(draws := effect_draws(result)):
            return message("rate", "capacity", "No draws yet")
        plate, chosen, means = result.problem.plate, np.flatnonzero(selected(result)), draws.mean(axis=0)
        (x, y), (low, high) = means[:, chosen], np.quantile(draws[..., chosen], [0.05, 0.95], axis=0)
        truth = np.empty((2, 0)) if plate.true_effects is None else plate.true_effects[:, truly_differ(result)]
        across, up = map(_ratio_axis, ("rate", "capacity"), np.hstack([means, low, high, truth, np.zeros((2, 1))]))
        gap, nudge = np.full_like(x, np.nan), 0.02 * (across.high - across.low)
        crosses = (low[0], high[0], gap, x, x, gap), (y, y, gap, low[1], high[1], gap)
        named = _with_room(np.argsort(-np.hypot(x, y)), x / (across.high - across.low), y / (up.high - up.low))
        marks = {
            "usual": paths([[across.low, across.high], [0, 0]], [[0, 0], [up.low, up.high]], FAINT),
            "means": points(means[0], means[1], colours(result)),
            "truth": words(*[(a, b, "★", INK) for a, b in truth.T]),
            "names": words(*[(x[i] + nudge, y[i], short(plate.strains[chosen[i]], 12), INK) for i in named]),
        }
        if len(chosen):
            xs, ys = (np.column_stack(ends).ravel() for ends in crosses)
            marks["intervals"] = paths([xs], [ys], ORANGE)
        return Frame(across, up, marks)
