"""The dimension at each scale, and the law of the ratios at one."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from explorer.families.dimension.ratios import quantiles
from explorer.families.dimension.two_nn import interval
from explorer.plots.layers import EXACT, Dots, Lines, Shapes, Text, band, joined, paths, points, words
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.theme import BLUE, INK, MUTED, ORANGE, series_colours

WAITING = "The search for neighbours is under way"
DOTS = 100
ACROSS = "scale: neighbours are sought among one row in this many"


class ByScale(Plot):
    title = "Dimension at each scale"
    caption = "With its 95% interval. Noise lifts the left, and a level stretch is the manifold. Click to pick a scale."
    paper_caption = "The estimate at each scale, with its 95% interval. Any dashes are the manifold's dimension."
    layers: ClassVar = {
        "band": Shapes(alpha=0.18),
        "columns": Lines(width=1, dash="dotted"),
        "exact": EXACT,
        "curve": Lines(width=2.4),
        "estimates": Dots(size=8, alpha=1),
        "interval": Lines(width=4),
        "chosen": Dots(size=13, alpha=1),
        "names": Text(align="right", size=13),
        "value": Text(size=14),
    }
    ghost = "curve"

    def frame(self, result: Any) -> Frame:
        if "by_scale" not in result.traces:
            return message(ACROSS, "dimension", WAITING)
        scales = [each.scale for each in result.traces["by_scale"]]
        found = list(map(result.method.posterior, result.traces["by_scale"]))
        x, means, (low, high) = (
            np.log2(scales),
            np.array([each.mean for each in found]),
            np.transpose(list(map(interval, found))),
        )
        here, columns, truth = scales.index(result.extras["scale"]), result.problem.cloud.columns, result.problem.truth
        right = max(x[-1], 1.0)
        # On a grid the finest estimates are absurd, and would flatten the rest.
        top = max(min(high.max(), 2 * columns), high[here], truth or 0)
        bottom = max(0, math.floor(min(low.min(), truth or math.inf) - 0.3))
        marks = {
            "band": joined([band(x, low, high)], BLUE),
            "curve": paths([x], [means], BLUE),
            "estimates": points(x, means, BLUE),
            "interval": paths([[x[here]] * 2], [[low[here], high[here]]], ORANGE),
            "chosen": points(x[here], means[here], ORANGE),
        }
        names = []
        if truth != columns <= 1.6 * top:
            top = max(top, columns)
            marks["columns"] = paths([[0, right]], [[columns] * 2], MUTED)
            names.append((right, columns, "number of columns", MUTED))
        if truth:
            marks["exact"] = paths([[0, right]], [[truth] * 2], INK)
            names.append((right, bottom + 0.01 * top, f"╍ true dimension, {truth}", INK))
        marks["names"] = words(*names)
        marks["value"] = words((x[here] - 0.02 * right, high[here] + 0.02 * top, f"{means[here]:.2f}", ORANGE))
        powers = range(0, math.floor(right) + 1, 1 + int(right) // 10)
        across = Axis(ACROSS, 0, right, {float(power): f"{2**power:,}" for power in powers}, (0.04, 0.04))
        return Frame(across, Axis("dimension", bottom, top, padding=(0, 0.12)), marks)

    def clicked(self, result: Any, x: float, y: float) -> Mapping[str, Any] | None:
        scales = [each.scale for each in result.traces.get("by_scale", ())]
        return {"scale": min(scales, key=lambda scale: abs(math.log2(scale) - x))} if scales else None


class RatioLine(Plot):
    title = "The law of the ratios"
    caption = "Each dimension gives a line, and is its slope."
    layers: ClassVar = {"lines": Lines(width=1.5), "ratios": Dots(size=4.5, alpha=0.6)}
    ghost = "ratios"

    def frame(self, result: Any) -> Frame:
        if "quantiles" in result.traces:
            classes, slopes = [result.traces["quantiles"]], [result.method.posterior(result.traces["ratios"]).mean]
        elif "chances" in result.traces:
            slopes, likeliest = result.posterior["dimension"].mean(axis=(0, 1)), result.traces["chances"].argmax(axis=1)
            classes = [quantiles(result.traces["log_ratios"][likeliest == k], DOTS) for k in range(len(slopes))]
        else:
            return message("log μ", "−log(share above)", "No draws yet")
        heights = [-np.log1p(-(np.arange(len(logs)) + 0.5) / len(logs)) for logs in classes]
        x, y, colours = np.concatenate(classes), np.concatenate(heights), series_colours(len(classes))
        ends = [[0, y.max() / slope] for slope in slopes]
        marks = {
            "lines": paths(ends, [[0, y.max()]] * len(ends), colours),
            "ratios": points(x, y, np.repeat(colours, list(map(len, classes)))),
        }
        return Frame(Axis("log μ", 0, max(np.max(ends), x.max())), Axis("−log(share above)", 0, y.max()), marks)
