"""How the live points close in, and how the evidence passes from them to the dead."""

import math
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from explorer.numerics.jit import Floats
from explorer.plots.contours import contours, levels_holding
from explorer.plots.layers import EXACT, Dots, Key, Lines, Shapes, band, joined, paths, points
from explorer.plots.plot import Axis, Frame, Plot, evenly, message
from explorer.plots.series import key
from explorer.plots.theme import BLUE, GREEN, INK, MUTED, ORANGE

MOST_LIVE, MOST_DEAD, CELLS, HELD = 700, 900, 80, 0.95
HIGHEST_SHARE = 1.7


def _outlines(x: Floats, y: Floats, heights: Floats, level: float) -> list[Floats]:
    """Closed curves around where heights (x, y) pass a level, even where they meet the edge."""
    x, y = (np.r_[each[0] - 1e-9, each, each[-1] + 1e-9] for each in (x, y))
    heights = np.pad(np.maximum(heights, level - 50), 1, constant_values=level - 50)
    return contours(x, y, heights.T, level)


def _prior_axis(problem: Any, index: int, room: float = 0.01) -> Axis:
    """Even in the prior's probability, with ticks at round values."""
    u = np.linspace(1e-4, 1 - 1e-4, 200)
    z = np.zeros((len(u), problem.prior.dimension))
    z[:, index] = ndtri(u)
    values = problem.prior.from_normal(z)[:, index]
    wide = values[0] > 0 and values[-1] > 300 * values[0]
    rough = np.interp(np.linspace(0.06, 0.94, 7), u, values)
    digits = 1 if np.ptp(rough) > np.abs(rough).min() else 3
    rounded = 10 ** np.round(np.log10(rough)) if wide else [float(f"{each:.{digits}g}") for each in rough]
    low, high = values[[0, -1]] + 0.002 * np.abs(values[[0, -1]]) * [-1, 1]
    ticks = {float(np.interp(each, values, u)): f"{each:g}" for each in rounded if low <= each <= high}
    return Axis(problem.label_of(problem.prior.names[index]), 0, 1, ticks, (0.01, room))


class LivePoints(Plot):
    title = "The live points close in"
    caption = "Each axis spans the prior. Luck keeps some points alive far from the crowd, so the region must be wide."
    layers: ClassVar = {
        "region": Shapes(alpha=0.1),
        "edge": Lines(width=1.5),
        "dead": Dots(size=3, alpha=0.35),
        "live": Dots(size=4.5, alpha=0.75),
        "exact": EXACT,
        "key": Key(baseline="top"),
    }
    ghost = "edge"

    def frame(self, result: Any) -> Frame:
        problem, traces = result.problem, result.traces
        if "live" not in traces:
            return message("", "", "The live points follow the pilot run")
        live, dead = traces["live"][:MOST_LIVE], traces["dead"][evenly(len(traces["dead"]), MOST_DEAD)]
        x, names, marks = _prior_axis(problem, 0), [("● live", BLUE), ("● dead", MUTED)], {}
        if problem.prior.dimension == 1:
            low, high = np.quantile(np.r_[live[:, 0], dead[:, 0]], [0.25, 1])
            y = Axis("estimated log-likelihood", low, high + 0.1 * (high - low))
            heights, top = (live[:, 0], dead[:, 0]), y.high
        else:
            y, heights, top = _prior_axis(problem, 1, 0.13), (ndtr(live[:, 2]), ndtr(dead[:, 2])), 1.11
        if problem.prior.dimension == 2 and (support := traces["support"]):
            u = np.linspace(0, 1, CELLS)
            density = support.density.log_density(np.stack(np.meshgrid(u, u, indexing="ij"), axis=-1))
            marks["region"] = marks["edge"] = joined(_outlines(u, u, density, support.level), ORANGE)
            names.append(("region for new points", ORANGE))
        if problem.prior.dimension == 2 and (exact := problem.remember("outline", lambda: _exact_outline(problem))):
            marks["exact"] = joined(exact, INK)
            names.append((f"- - {HELD:.0%} of the exact posterior", INK))
        marks["live"], marks["dead"] = (
            points(ndtr(states[:, 1]), up, colour)
            for states, up, colour in zip((live, dead), heights, (BLUE, MUTED), strict=True)
        )
        return Frame(x, y, marks | {"key": key(x, top, names, 105)})


def _exact_outline(problem: Any) -> list[Floats]:
    if not (problem.exact() and (grid := getattr(problem, "grid", None))):
        return []
    (level,) = levels_holding([HELD], grid.log_likelihood, grid.shares)
    return _outlines(ndtr(np.sinh(grid.axes[0])), ndtr(np.sinh(grid.axes[1])), grid.log_likelihood, level)


class DeadAndLive(Plot):
    title = "Dead plus live"
    caption = "Their sum estimates the evidence at every round."
    layers: ClassVar = {
        "bands": Shapes(alpha=0.2),
        "curves": Lines(),
        "exact": EXACT,
        "key": Key(baseline="top", size=11),
    }
    ghost = "curves"

    def frame(self, result: Any) -> Frame:
        across = "log of the prior's shrinkage"
        if len(rounds := result.traces.get("rounds", ())) < 2:
            return message(across, "evidence", "The first points have yet to die")
        _, log_left, _, log_evidence, live_share, error, *_ = rounds[evenly(len(rounds), 200)].T
        truth = result.exact.log_evidence if result.exact else log_evidence[-1]
        total, depth = np.exp(np.minimum(log_evidence - truth, 50)), -log_left
        low, high, middle, dead = np.clip(total * [1 - 2 * error, 1 + 2 * error, 1 + 0 * error, 1 - live_share], 0, 3)
        x = Axis(across, 0, math.ceil(2 * depth[-1]) / 2, padding=(0, 0.02))
        y = Axis("evidence ÷ " + ("exact" if result.exact else "last"), 0, HIGHEST_SHARE, padding=(0.02, 0.02))
        marks = {
            "bands": joined([band(depth, low, high)], BLUE),
            "curves": paths([depth, depth], [middle, dead], [BLUE, GREEN]),
            "key": key(x, y.high, [(" dead + live", BLUE), ("dead alone", GREEN)], 40),
        }
        return Frame(x, y, marks | ({"exact": paths([[0, x.high]], [[1, 1]], INK)} if result.exact else {}))
