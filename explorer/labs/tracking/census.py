"""The number of targets, and whether the chains agree before they are merged."""

from typing import Any, ClassVar

import numpy as np

from explorer.core.diagnostics import HIGHEST_RHAT, all_but_rest, summarise
from explorer.labs.tracking.learnt import ROW_LAYERS, Row, stacked
from explorer.plots.counts import bars, chance_whiskers, whole_axis
from explorer.plots.layers import EXACT, Key, Lines, Shapes, paths
from explorer.plots.panels import Scale, written
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.series import key
from explorer.plots.theme import BLUE, GREEN, INK, MUTED, RED, series_colours

MARGIN, MOST_CHAINS = 2, 8


class TargetCount(Plot):
    title = "How many targets?"
    caption = "Of those seen. Whiskers are two Monte Carlo errors."
    layers: ClassVar = {"bars": Shapes(alpha=0.8), "errors": Lines(width=1.2), "exact": EXACT, "key": Key()}
    ghost = "bars"

    def frame(self, result: Any) -> Frame:
        if not (chances := result.extras.get("targets")):
            return message("targets", "probability", "No draws yet")
        counts, heights = np.array(list(chances)), np.array(list(chances.values()))
        errors = np.array(list(result.extras["targets_se"].values()))
        shown, names = counts[heights > 0.01 * heights.max()].tolist(), []
        marks = {
            "bars": bars(counts - 0.42, counts + 0.42, heights, BLUE),
            "errors": chance_whiskers(counts, heights, errors),
        }
        top = np.max(marks["errors"]["ys"], initial=heights.max())
        if known := result.problem.exact_posterior:
            every, top = np.arange(len(known.targets)), max(top, known.targets.max())
            marks["exact"] = paths(every[:, None] + [-0.42, 0.42], np.c_[known.targets, known.targets], INK)
            names = [("- - exact", INK)]
        elif (truth := result.extras.get("true_targets")) is not None:
            marks["exact"], names = paths([[truth, truth]], [[0, 1.03 * top]], INK), [(f"- - truth: {truth}", INK)]
            shown.append(truth)
        x = whole_axis("targets", max(0, min(shown) - MARGIN), max(shown) + MARGIN)
        marks["key"] = key(x, 1.05 * top, [("posterior", BLUE), *names], 44)
        return Frame(x, Axis("probability", 0, top, padding=(0, 0.25)), marks)


class ChainAgreement(Plot):
    title = "Chain by chain"
    caption = "Merge them only if the colours overlap."
    layers: ClassVar = ROW_LAYERS

    def frame(self, result: Any) -> Frame:
        if result.effective is not None or result.points.shape[1] < 2:
            return message("value", "density", "No chains to compare" + " yet" * (not result.finished))
        names = [name for name in ("targets", "volatility", "noise_sd", *result.problem.free) if name in result.draws]
        return stacked([_row(result, name) for name in list(dict.fromkeys(names))[:3]], "value")


def _row(result: Any, name: str) -> Row:
    draws = result.traces.get("unthinned", {}).get(name, result.draws[name])
    if name == "targets":
        counts = np.arange(draws.min() - 1, draws.max() + 2)
        scale, shifted = Scale(counts[0], counts[-1], 0, 1), (draws[:MOST_CHAINS] - counts[0]).astype(int)
        curves = [(counts, np.bincount(chain, minlength=len(counts)) / len(chain)) for chain in shifted]
    else:
        scale = Scale.around(draws, 0, 1)
        curves = [scale.density(chain) for chain in draws[:MOST_CHAINS]]
    rhat = np.nan if all_but_rest(draws) else summarise(draws)["rhat"]
    verdict = ("no R-hat", MUTED) if np.isnan(rhat) else (f"R-hat {rhat:.3f}", GREEN if rhat <= HIGHEST_RHAT else RED)
    ends = scale.text(scale.low), scale.text(scale.high)
    return Row(written(result, name), verdict, scale, ends, curves, series_colours(len(curves)).tolist())
