"""What each observation costs the alive filter."""

from typing import Any, ClassVar

import numpy as np

from explorer.plots.layers import EXACT, Dots, Key, Lines, paths, points
from explorer.plots.plot import Axis, Frame, Plot, logarithmic, message
from explorer.plots.series import MOST_TIMES, key
from explorer.plots.theme import BLUE, INK, MUTED, ORANGE, RED

#: The counts lie beneath the simulations, in a strip of this share of their height.
STRIP = 0.3
HIGHEST_POWER = 12


class AliveSimulations(Plot):
    title = "The simulations that each observation needs"
    caption = "The filter simulates until it has enough matches, so a surprising count is dear. The counts are beneath."
    layers: ClassVar = {
        "counts": Lines(width=2.6, alpha=0.75),
        "stems": Lines(width=2.6, alpha=0.85),
        "beyond": Lines(width=1.4, dash="dotted"),
        "needs": Dots(size=5, alpha=0.9),
        "cap": EXACT,
        "key": Key(baseline="top"),
    }
    ghost = "stems"
    exact_layers = ("needs", "beyond")

    def frame(self, result: Any) -> Frame:
        tallies, counts = result.traces["alive"], result.problem.observed_data()
        capped, particles, cap = tallies["capped"] > 0.5, result.extras["particles"], np.log10(result.extras["cap"])
        if not len(times := np.flatnonzero(capped | (tallies["simulations"] > 0))):
            return message("observation", "simulations", "No filter has run yet")
        heights = np.where(capped, cap, np.log10(np.maximum(tallies["simulations"], 1)))
        times = np.sort(times[np.argsort(-heights[times])[:MOST_TIMES]])  # of a long series, the dearest
        floor, top, marks = np.floor(np.log10(particles)), cap, {}
        at_cap = {"rescue": ("computed exactly", ORANGE), "count": ("capped", RED), "reject": ("capped", RED)}
        word, colour = at_cap[result.extras["at_cap"]]
        entries = [("simulated", BLUE), (word, colour), ("- - the cap", INK)]
        if (chances := _exact_chances(result)) is not None:
            needs, rare = np.minimum(np.log10((particles + 1) / chances), HIGHEST_POWER), times[capped[times]]
            marks["needs"], top = points(times + 1, needs[times], INK), max(top, needs[times].max())
            marks["beyond"] = _stems(rare, cap, np.maximum(needs[rare], cap), colour)
            entries.append(("● exact need", INK))
        span, x = top - floor, Axis("observation", 1, len(counts), padding=(0.012, 0.012))
        known = np.flatnonzero(counts > 0)
        known, bottom = known[np.argsort(-counts[known])[:MOST_TIMES]], floor - STRIP * span
        marks |= {
            "counts": _stems(known, bottom, bottom + 0.88 * STRIP * span * counts[known] / np.nanmax(counts), MUTED),
            "stems": _stems(times, floor, heights[times], np.where(capped[times], colour, BLUE)),
            "cap": paths([[1, len(counts)]], [[cap, cap]], INK),
            "key": key(x, top + 0.16 * span, entries, 80),
        }
        ticks = {bottom + 0.4 * STRIP * span: "counts"} | dict(logarithmic("", floor, top).ticks or {})
        return Frame(x, Axis("simulations", bottom, top + 0.16 * span, ticks, (0.01, 0.01)), marks)


def _stems(times: np.ndarray, low: float, high: np.ndarray, colour: Any) -> Any:
    """One broken line for each colour, which paints far faster than a line for each stem."""
    colours, gaps = np.broadcast_to(colour, times.shape), np.full(len(times), np.nan)
    xs, ys, kinds = np.c_[times + 1, times + 1, gaps], np.c_[np.full(len(times), low), high, gaps], np.unique(colours)
    return paths(
        [xs[colours == kind].ravel() for kind in kinds], [ys[colours == kind].ravel() for kind in kinds], kinds
    )


def _exact_chances(result: Any) -> np.ndarray | None:
    """Of an exact match at the mean of the draws, where the problem knows them."""
    if result.method.tolerance or not result.points.size or not hasattr(result.problem, "step_chances"):
        return None
    return result.problem.step_chances(result.points.mean(axis=(0, 1)))
