"""A test of a point null, and an interval, as the alternative's prior widens."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.families.vague.point_null import NORMAL_95
from explorer.plots.layers import Dots, Key, Lines, Marks, Shapes, band, joined, paths, points
from explorer.plots.plot import PERCENT, Axis, Frame, Plot, logarithmic
from explorer.plots.series import key
from explorer.plots.theme import BLUE, GREEN, MUTED, ORANGE

WEIGHTINGS = {"fixed": ORANGE, "rescaled": BLUE}
CHANCE = Axis("chance that θ = 0", 0, 1.15, PERCENT, (0.03, 0))


def chances(problem: Any, x: Any, widths: Any, sizes: Any, here: float) -> dict[str, Marks]:
    """The null's chance under each weighting, with a dot at the present settings."""
    now = problem.null_chance(problem.prior_width, problem.sample_size, problem.weighting)
    curves = [problem.null_chance(widths, sizes, name) for name in WEIGHTINGS]
    return {
        "curves": paths([x, x], curves, list(WEIGHTINGS.values())),
        "here": points(math.log10(here), now, WEIGHTINGS[problem.weighting]),
    }


def _widths(problem: Any) -> tuple[Axis, np.ndarray]:
    here = math.log10(problem.prior_width)
    low, high = min(-1 - math.ceil(math.log10(problem.sample_size) / 2), here), 4 if here <= 4 else 12
    return logarithmic("prior width τ", low, high), np.linspace(low, high, 200)


class NullChance(Plot):
    title = "The chance of the null"
    caption = (
        "The data never change. At a fixed weight a wide enough prior proves the null; rescaled, the answer settles."
    )
    layers: ClassVar = {
        "p": Lines(width=1.5, dash="dotted"),
        "curves": Lines(width=3),
        "here": Dots(size=12, alpha=1),
        "key": Key(baseline="top"),
    }
    ghost = "curves"

    def frame(self, result: Any) -> Frame:
        problem = result.problem
        across, x = _widths(problem)
        entries = [
            (f"fixed weight, ρ = {problem.null_weight:g}", ORANGE),
            (f"rescaled weight, c = {problem.height:g}", BLUE),
            ("p-value", MUTED),
        ]
        marks = chances(problem, x, 10**x, problem.sample_size, problem.prior_width)
        marks |= {
            "p": paths([x[[0, -1]]], [[problem.p_value] * 2], MUTED),
            "key": key(across, CHANCE.high, entries, 120),
        }
        return Frame(across, CHANCE, marks)


class AlternativeInterval(Plot):
    title = "The interval under the alternative"
    caption = (
        "Once the prior is wider than the likelihood, the 95% interval hardly moves. Only the test is at its mercy."
    )
    layers: ClassVar = {"interval": Shapes(alpha=0.3), "null": Lines(width=1), "mean": Lines(), "here": Lines(width=4)}
    ghost = "mean"

    def frame(self, result: Any) -> Frame:
        problem, (across, x) = result.problem, _widths(result.problem)
        mean, sd = problem.alternative(10**x)
        low, high = mean - NORMAL_95 * sd, mean + NORMAL_95 * sd
        ends = [result.extras[f"{level} under the alternative"] for level in ("2.5%", "97.5%")]
        marks = {
            "interval": joined([band(x, low, high)], GREEN),
            "null": paths([x[[0, -1]]], [[0, 0]], MUTED),
            "mean": paths([x], [mean], GREEN),
            "here": paths([[math.log10(problem.prior_width)] * 2], [ends], GREEN),
        }
        return Frame(across, Axis("θ", low.min(), high.max()), marks)
