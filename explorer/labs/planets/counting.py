"""The number of planets: its posterior, its evidences and its trace, and what it does to their labels."""

from typing import Any, ClassVar

import numpy as np

from explorer.families.planets.findings import DECISIVE
from explorer.families.planets.model import FREQUENCY
from explorer.plots.counts import CountTrace, bars, chance_whiskers, whole_axis
from explorer.plots.layers import EXACT, Dots, Lines, Shapes, Text, paths, points, words
from explorer.plots.plot import Axis, Frame, Plot, evenly, logarithmic, message
from explorer.plots.theme import BLUE, FAINT, INK, MUTED, ORANGE, series_colours

#: How far below the best a log evidence is drawn to scale.
DEEPEST = 25.0
MOST_LABELLED = 240


class PlanetCount(Plot):
    title = "How many planets?"
    caption = "Whiskers are two errors. Any truth is dashed."
    layers: ClassVar = {"bars": Shapes(alpha=0.8), "errors": Lines(width=1.2), "exact": EXACT}
    ghost = "bars"

    def frame(self, result: Any) -> Frame:
        counts, chances = np.array(list(result.extras["planets"].items())).T
        errors = np.array(list(result.extras["planets_se"].values()))
        marks = {
            "bars": bars(counts - 0.4, counts + 0.4, chances, BLUE),
            "errors": chance_whiskers(counts, chances, errors, least=1e-4),
        }
        if (truth := result.extras.get("true_planets")) is not None:
            marks["exact"] = paths([[truth, truth]], [[0, 1]], INK)
        return Frame(
            whole_axis("planets", int(counts[0]), int(counts[-1])), Axis("probability", padding=(0, 0.03)), marks
        )


class PlanetEvidence(Plot):
    title = "Evidence by count"
    caption = (
        f"Against the best, with two errors each way. An orange step multiplies the evidence by {DECISIVE} or more. "
        "Numbers are off the scale, and ▼ is only an upper bound."
    )
    layers: ClassVar = {
        "steps": Lines(width=2),
        "errors": Lines(width=1.5),
        "evidences": Dots(size=8, alpha=1),
        "words": Text(align="center", size=11),
    }
    ghost = "evidences"

    def frame(self, result: Any) -> Frame:
        every = result.extras["log_evidence_by_count"]
        known = {count: each for count, each in every.items() if each["value"] is not None}
        if not known:
            return message("planets", "log evidence", "The evidence is on its way")
        counts, values, errors = np.array([(count, each["value"], each["se"]) for count, each in known.items()]).T
        best = values.max()
        bounds = {count: each["upper"] - best for count, each in every.items() if count not in known}
        low = max(-DEEPEST, min((values - 2 * errors).min() - best, *bounds.values(), -3.0))
        heights, deep = np.maximum(values - best, low), values - best < low
        rises = np.where(np.diff(values) > np.log(DECISIVE), ORANGE, FAINT)
        marks = {
            "steps": paths(np.c_[counts[:-1], counts[1:]], np.c_[heights[:-1], heights[1:]], rises),
            "errors": paths(
                np.c_[counts, counts][~deep], (heights[:, None] + 2 * errors[:, None] * [-1, 1])[~deep], INK
            ),
            "evidences": points(counts, heights, BLUE),
            "words": words(
                *[(count, 0.97 * low, f"{value - best:.0f}", INK) for count, value in np.c_[counts, values][deep]],
                *[(count, max(bound, low), "▼", MUTED) for count, bound in bounds.items()],
            ),
        }
        x = whole_axis("planets", result.problem.fewest_planets, result.problem.most_planets)
        return Frame(x, Axis(f"log evidence (0 is {best:.1f})", low, 1), marks)


class PlanetTrace(CountTrace):
    caption = "Each colour is one chain's visits to the posterior. They should overlap."
    counted, fewest = "planets", 0


class PeriodLabels(Plot):
    title = "Raw and relabelled periods"
    caption = "The same draws twice, coloured by label. The sampler's own order means nothing, so its colours mingle."
    layers: ClassVar = {"divide": Lines(width=1), "periods": Dots(size=4, alpha=0.8)}

    def frame(self, result: Any) -> Frame:
        likeliest, scales = result.traces["likeliest"], result.problem.scales
        if not likeliest["orbits"].size:
            return message("draws", "period (days)", "No planets to label")
        some, count = evenly(len(likeliest["orbits"]), MOST_LABELLED), likeliest["orbits"].shape[1]
        both = np.stack([result.problem.orbits_of(likeliest["points"])[some, :count], likeliest["orbits"][some]])
        across = np.linspace(0.03, 0.97, both.shape[1])[:, None] + np.array([0, 1])[:, None, None]
        ends = np.log10([scales.shortest_period, scales.longest_period])
        marks = {
            "divide": paths([[1, 1]], [ends], FAINT),
            "periods": points(across, -np.log10(both[..., FREQUENCY]), series_colours(count)),
        }
        x = Axis(f"draws whose count is {count}", 0, 2, {0.5: "as sampled", 1.5: "relabelled"}, (0, 0))
        return Frame(x, logarithmic("period (days)", *ends), marks)
