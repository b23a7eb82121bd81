"""The exact posterior as a curve: after each flip, and behind the histogram of the draws."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.families.coin.problem import Coin
from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Lines, Marks, Shapes, Text, paths, words
from explorer.plots.plot import Axis, Frame, Plot, evenly
from explorer.plots.theme import BLUE, INK, MUTED, ORANGE

BIAS = Axis("the coin's chance of heads", 0, 1, padding=(0.02, 0.02))
MOST_CURVES, MOST_LETTERS = 12, 12


def spread(coin: Coin) -> tuple[float, float]:
    """The posterior's mean and standard deviation."""
    a, b = coin.shapes()
    return a / (a + b), math.sqrt(a * b / (a + b + 1)) / (a + b)


def curve(coin: Coin) -> tuple[Floats, Floats]:
    """The posterior density, on a grid that is finer around its peak. It stops short of any pole at 0 or 1."""
    mean, sd = spread(coin)
    grid = np.union1d(np.linspace(0, 1, 65), mean + sd * np.linspace(-4, 4, 63))
    margin = min(0.004, sd / 10)
    grid = np.clip(grid, margin, 1 - margin)
    return grid, coin.density(grid)


def filled(x: Floats, y: Floats, colour: int) -> Marks:
    return paths([np.pad(x, 1, mode="edge")], [np.pad(y, 1)], colour)


class Flips(Plot):
    title = "Learning flip by flip"
    caption = "Drag Flips: each one turns a curve into the next."
    layers: ClassVar = {
        "between": Lines(width=1.2, alpha=0.4),
        "prior": Lines(),
        "posterior": EXACT,
        "names": Text(baseline="top"),
    }
    ghost = "posterior"
    exact_layers = ("posterior", "between")
    exact_parts: ClassVar = {"names": INK}

    def frame(self, result: Any) -> Frame:
        coin = result.problem
        seen, (grid, posterior) = coin.seen, curve(coin)
        prior = coin.density(grid, 0)
        between = [coin.density(grid, flips) for flips in range(1, len(seen))[evenly(len(seen) - 1, MOST_CURVES)]]
        top = 1.4 * np.max([prior, posterior, *between])
        letters = "…" * (len(seen) > MOST_LETTERS) + "".join("TH"[flip] for flip in seen[-MOST_LETTERS:].tolist())
        story = f"{letters}  heads: {seen.sum():,} of {len(seen):,}" if len(seen) else "no flips yet"
        marks = {
            "between": paths([grid] * len(between), between, BLUE),
            "prior": paths([grid], [prior], ORANGE),
            "posterior": paths([grid], [posterior], INK),
            "names": words((0, top, story, MUTED), (0, 0.85 * top, "prior", ORANGE), (0, 0.72 * top, "posterior", INK)),
        }
        return Frame(BIAS, Axis("density", 0, top, ticks={}, padding=(0, 0)), marks)


class Histogram(Plot):
    title = "Where the chains have been"
    caption = "The visits pile up into the exact posterior."
    layers: ClassVar = {"draws": Shapes(alpha=0.55), "exact": EXACT, "count": Text(baseline="top")}
    ghost = "draws"

    def frame(self, result: Any) -> Frame:
        kept, (grid, density) = result.traces["kept"], curve(result.problem)
        burning, highest = result.steps <= result.method.warmup, density.max()
        marks = {"exact": paths([grid], [density], INK)}
        if kept.size:
            bins = int(np.clip(3.5 / spread(result.problem)[1], 25, 200))
            heights, edges = np.histogram(kept, bins, (0, 1), density=True)
            marks["draws"] = filled(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2), MUTED if burning else BLUE)
            highest = max(highest, heights.max())
        count = "burn-in, to be thrown away" if burning else f"{kept.size:,} draws"
        marks["count"] = words((0, 1.2 * highest, count, MUTED))
        return Frame(BIAS, Axis("density", 0, 1.2 * highest, ticks={}, padding=(0, 0)), marks)
