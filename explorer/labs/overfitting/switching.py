"""What Zswitch makes of each count's draws, and what that costs."""

import math
from functools import cache
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

from explorer.core.running import run
from explorer.families.mixture.counting.overfitted.method import Overfitted
from explorer.families.mixture.problem import Mixture
from explorer.numerics.jit import Floats
from explorer.plots.data_axis import data_axis
from explorer.plots.layers import Dots, Key, Lines, Shapes, Text, joined, paths, points, words
from explorer.plots.plot import Axis, Frame, Plot, evenly, message
from explorer.plots.series import key
from explorer.plots.theme import BLUE, FAINT, INK, MUTED, ORANGE, series_colours

MOST_ROWS, GRID, CURVE_DRAWS, ROW_HEIGHT = 3, 160, 60, 0.5
GAPS = (0.5, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 7.0)
GROUP_ROWS, FAR_GROUP = 50, 15.0


def _first_column(draws: dict[str, Floats]) -> list[Floats]:
    """Weights, means and sds, each (draws, count)."""
    return [draws[name].reshape(*draws["weight"].shape, -1)[..., 0] for name in ("weight", "mean", "sd")]


def _likeliest(result: Any) -> list[int]:
    return sorted(sorted(result.traces["by_count"], key=result.extras["clusters"].get)[-MOST_ROWS:])


class ByCount(Plot):
    title = "Zswitch, count by count"
    caption = "Dots: draws of each mean, after relabelling."
    layers: ClassVar = {
        "floors": Lines(width=1),
        "components": Shapes(alpha=0.6),
        "means": Dots(size=3, alpha=0.5),
        "headings": Text(size=11, baseline="top"),
    }

    def frame(self, result: Any) -> Frame:
        if not (counts := _likeliest(result)):
            return message("data", "", "The likelihood is off" if result.method.prior_only else "No draws yet")
        x = data_axis(result.problem, 0)
        grid = np.linspace(*x.limits(), GRID)
        shapes, colours, dots, headings = [], [], [], []
        for floor, count in enumerate(reversed(counts)):
            draws = _first_column(result.traces["by_count"][count])
            weight, mean, sd = (each[evenly(len(each), CURVE_DRAWS), :, None] for each in draws)
            curves = (weight / sd * np.exp(-0.5 * np.minimum(((grid - mean) / sd) ** 2, 100))).mean(axis=0)
            heights = floor + np.pad(ROW_HEIGHT * curves / curves.max(), ((0, 0), (1, 1)))
            shapes += [(np.pad(grid, 1, mode="edge"), each) for each in heights]
            colours += series_colours(count).tolist()
            dots.append(
                points(mean[..., 0], floor - np.linspace(0.03, 0.13, len(mean))[:, None], series_colours(count))
            )
            chance, ambiguous = result.extras["clusters"][count], result.extras["by_count"][count]["ambiguous"]
            headings.append((grid[2], floor + 0.85, f"{count} in use: {chance:.0%}   ({ambiguous:.0%} ambiguous)", INK))
        marks = {
            "floors": paths([x.limits()] * len(counts), [[floor] * 2 for floor in range(len(counts))], FAINT),
            "components": joined(shapes, colours),
            "means": {column: np.concatenate([each[column] for each in dots]) for column in dots[0]},
            "headings": words(*headings),
        }
        return Frame(x, Axis("", -0.17, len(counts) - 0.13, {}, (0, 0)), marks)


@cache
def cost_by_gap() -> Floats:
    """For each of `GAPS` between two of three equal groups: the share of ambiguous draws, and the mean labellings."""
    group = np.array([NormalDist().inv_cdf((row + 0.5) / GROUP_ROWS) for row in range(GROUP_ROWS)])
    method, found = Overfitted(chains=1, warmup=60, sweeps=400, tempering=False), []
    for gap in GAPS:
        values = np.r_[group, group + gap, group + FAR_GROUP]
        problem = Mixture(data=values, components=3, concentration=4.0, prior_unit=3)
        described = run(problem, method, seed=1, threads=1, progress=False).extras["by_count"][3]
        found.append([described["ambiguous"], described["labellings"]])
    return np.array(found)


def nearest_gap(draws: dict[str, Floats]) -> float:
    """How many sds lie between the two closest components, in a typical draw."""
    shape = (*draws["weight"].shape, -1)
    means, variances = draws["mean"].reshape(shape), draws["sd"].reshape(shape) ** 2
    one, other = np.triu_indices(shape[1], 1)
    squares = 2 * (means[:, one] - means[:, other]) ** 2 / (variances[:, one] + variances[:, other])
    return math.sqrt(np.median(squares.sum(axis=2).min(axis=1)))


class ZswitchCost(Plot):
    title = "Zswitch's cost"
    caption = (
        "As two means approach, allocations stop settling the labels. "
        "Numbers: the labellings that the published search would then score, for an average draw."
    )
    layers: ClassVar = {
        "curve": Lines(),
        "points": Dots(size=8, alpha=0.9),
        "labellings": Text(align="right", baseline="top", size=11),
        "own": Text(size=12),
        "key": Key(),
    }

    def frame(self, result: Any) -> Frame:
        x = Axis("gap between the two closest means, in sds", 0, GAPS[-1] + 1, padding=(0.02, 0.16))
        ambiguous, labellings = cost_by_gap().T
        own = [
            (min(nearest_gap(result.traces["by_count"][count]), x.high), count, result.extras["by_count"][count])
            for count in _likeliest(result)
            if count > 1
        ]
        notes, height = [], -math.inf
        for gap, count, each in sorted(own, key=lambda entry: entry[2]["ambiguous"]):
            clear = max(each["ambiguous"], np.interp(gap, GAPS, ambiguous)) + 0.04
            height = max(clear, height + 0.09)  # so that none covers the curve or another
            notes.append((gap + 0.1, height, f"{count} in use: {each['labellings']:,.1f}", ORANGE))
        marks = {
            "curve": paths([GAPS], [ambiguous], BLUE),
            "points": points(
                [*GAPS, *(gap for gap, _, _ in own)],
                [*ambiguous, *(each["ambiguous"] for _, _, each in own)],
                [BLUE] * len(GAPS) + [ORANGE] * len(own),
            ),
            "labellings": words(
                *[(GAPS[j] - 0.05, ambiguous[j] - 0.02, f"{labellings[j]:.1f}", MUTED) for j in range(len(GAPS))]
            ),
            "own": words(*notes),
            "key": key(x, 1.3, [("three simulated groups", BLUE), ("this run", ORANGE)], 60),
        }
        quarters = {share: f"{share:.0%}" for share in (0, 0.25, 0.5, 0.75, 1.0)}
        return Frame(x, Axis("ambiguous draws", 0, 1, quarters, (0.12, 0.42)), marks)
