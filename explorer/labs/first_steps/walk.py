"""The walk itself: its latest step in close-up, and every chain's trace."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from explorer.core.result import Result
from explorer.families.coin.walk import EDGE, RECENT, Moves
from explorer.labs.first_steps.curves import BIAS, curve, filled
from explorer.plots.layers import EXACT, Dots, Lines, Marks, Shapes, Text, paths, points, words
from explorer.plots.plot import Axis, Frame, Plot
from explorer.plots.theme import BLUE, FAINT, GREEN, INK, MUTED, RED, series_colours

# In heights of the curve's peak.
DEPTH, TOP = 0.7, 1.42
NAME = 0.12  # about the width of a name, along the axis
TRACE_POINTS = 128


class Walk(Plot):
    title = "The walk"
    caption = (
        "One chain proposes a step and compares two heights. Its past steps sink below the curve. "
        "Click to start it somewhere else, or choose a faster Pace."
    )
    layers: ClassVar = {
        "hill": Shapes(alpha=0.1),
        "ground": Lines(width=1),
        "exact": EXACT,
        "refusals": Lines(width=1, alpha=0.45),
        "path": Lines(width=1.8),
        "past": Dots(size=6, alpha=0.9),
        "heights": Lines(width=3),
        "ends": Dots(size=12, alpha=1),
        "left": Text(align="right", size=13),
        "right": Text(size=13),
        "proposed": Text(align="right", baseline="top", size=15),
        "verdict": Text(baseline="top", size=15),
    }
    ghost = "exact"
    exact_layers = ("exact", "hill")

    def frame(self, result: Any) -> Frame:
        grid, density = curve(result.problem)
        peak, moves = density.max(), result.traces["moves"]
        marks = {
            "hill": filled(grid, density, BLUE),
            "ground": paths([[0, 1]], [[0, 0]], FAINT),
            "exact": paths([grid], [density], INK),
        }
        if result.steps:
            marks |= _past(moves, peak) | _latest(result, peak)
        ticks = {0.5 * peak: "posterior", -DEPTH / 2 * peak: "past steps"}
        return Frame(BIAS, Axis("", -DEPTH * peak, TOP * peak, ticks, padding=(0.02, 0)), marks)

    def clicked(self, result: Result, x: float, y: float) -> Mapping[str, Any]:
        return {"start": min(max(round(x, 2), EDGE), 1 - EDGE)}


def _past(moves: Moves, peak: float) -> dict[str, Marks]:
    """The newest position is on the ground, and each earlier one a row lower. Refused proposals branch off."""
    visited = np.append(moves.origin[0], np.where(moves.accepted, moves.proposal, moves.origin))
    rows = -DEPTH * peak / RECENT * np.arange(len(visited))[::-1]
    refused = np.flatnonzero(moves.accepted == 0)
    gaps = np.full(len(refused), np.nan)
    across = np.column_stack([moves.origin[refused], moves.proposal[refused], gaps]).ravel()
    down = np.column_stack([rows[refused], rows[refused + 1], gaps]).ravel()
    colours = [RED] * len(refused) + [BLUE] * len(visited)
    return {
        "refusals": paths([np.append(across, np.nan)], [np.append(down, np.nan)], RED),
        "path": paths([visited], [rows], BLUE),
        "past": points(np.append(moves.proposal[refused], visited), np.append(rows[refused + 1], rows), colours),
    }


def _latest(result: Any, peak: float) -> dict[str, Marks]:
    origin, proposal, accepted = (column[-1] for column in result.traces["moves"])
    here, there = result.problem.density(np.array([origin, proposal])).tolist()
    places, colours = np.clip([origin, proposal], -0.01, 1.01), [BLUE, GREEN if accepted else RED]
    heights = np.minimum([here, there], 1.05 * peak)
    names = f"here {here:.3g}", f"proposal {there:.3g}"
    # The names clear the curve and point away from each other, unless that would take one off the plot.
    leftward = [places[end] > 1 - NAME or NAME < places[end] < places[1 - end] for end in (0, 1)]
    beneath = places[:, None] + np.where(leftward, -NAME, NAME)[:, None] * np.linspace(0, 0.8, 20)
    levels = np.minimum(result.problem.density(beneath).max(axis=1), peak) + 0.02 * peak
    if leftward[0] == leftward[1] and abs(levels[0] - levels[1]) < 0.14 * peak:
        levels[1] = levels[0] + 0.14 * peak
    entries = list(zip(places + np.where(leftward, -0.008, 0.008), levels, names, colours, strict=True))
    proposed = f"Step {result.steps:,}: from {origin:.2f}, propose {proposal:.2f}."
    return {
        "heights": paths([[place] * 2 for place in places], [[0, height] for height in heights], colours),
        "ends": points(places, heights, colours),
        "left": words(*(entry for entry, left in zip(entries, leftward, strict=True) if left)),
        "right": words(*(entry for entry, left in zip(entries, leftward, strict=True) if not left)),
        "proposed": words((0.34, TOP * peak, proposed, INK)),
        "verdict": words((0.35, TOP * peak, _reason(proposal, here, there, bool(accepted)), colours[1])),
    }


def _reason(proposal: float, here: float, there: float, accepted: bool) -> str:
    if not 0 < proposal < 1:
        return "No coin has that chance, so the height is 0. Rejected: stay."
    outcome = "Accepted: move." if accepted else "Rejected: stay."
    if not here:
        return f"Both heights are too small to show. {outcome}"
    ratio = there / here
    chance = "under 1%" if ratio < 0.01 else "over 99%" if ratio > 0.99 else f"{ratio:.0%}"
    rule = "Uphill is always taken." if ratio >= 1 else f"Downhill, so its chance is {chance}."
    return f"Ratio {there:.3g} ÷ {here:.3g} = {ratio:.3g}. {rule} {outcome}"


class Traces(Plot):
    title = "Traces"
    caption = "Chains that forget their starts overlap: R-hat nears 1."
    layers: ClassVar = {"burn-in": Shapes(alpha=0.6), "chains": Lines(width=1.2, alpha=0.85), "name": Text(size=11)}

    def frame(self, result: Any) -> Frame:
        """Time runs as its square root, so that the burn-in stays in sight however long the run."""
        steps, trail = result.traces["trail"]
        some = np.unique(np.round(np.linspace(0, math.sqrt(len(steps) - 1), TRACE_POINTS) ** 2).astype(int))
        length = max(steps[-1], 50)
        burnt, colours = math.sqrt(result.method.warmup), series_colours(len(trail))
        marks = {  # the first chain is drawn last, because it is the one being followed
            "chains": paths([np.sqrt(steps[some])] * len(trail), trail[::-1, some], colours[::-1]),
        }
        if burnt:
            marks["burn-in"] = paths([[0, burnt, burnt, 0]], [[0, 0, 1, 1]], FAINT)
            marks["name"] = words((0, 1, "burn-in", MUTED))
        rounds = (size * 10**power for power in range(1, 13) for size in (1, 4))
        ticks = {0.0: "0"} | {math.sqrt(at): f"{at:,}" for at in rounds if length / 25 < at <= length}
        x = Axis("step, with early ones stretched", 0, math.sqrt(length), ticks, padding=(0, 0.03))
        return Frame(x, Axis("chance of heads", 0, 1, {0: "0", 0.5: "0.5", 1: "1"}, padding=(0.02, 0.16)), marks)
