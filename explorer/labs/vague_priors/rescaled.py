"""A prior's density over its value at one point, beside the limit."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.plots.layers import EXACT, Key, Lines, Shapes, band, joined, paths
from explorer.plots.plot import Axis, Frame, Plot
from explorer.plots.series import key
from explorer.plots.theme import BLUE, INK, MUTED, ORANGE

EARLIER = 1, 2, 10


class Rescaled(Plot):
    title = "The prior, rescaled"
    caption = "The density itself sinks to nothing. Divided by its value at one point, it settles on a shape."
    layers: ClassVar = {
        "density": Shapes(alpha=0.4),
        "earlier": Lines(width=1, alpha=0.6),
        "rescaled": Lines(width=3.5),
        "limit": EXACT,
        "key": Key(baseline="top"),
    }
    ghost = "rescaled"
    exact_layers = ("limit",)
    exact_parts: ClassVar = {"key": INK}

    def frame(self, result: Any) -> Frame:
        family, n = result.problem.family, result.problem.n
        low, high = family.view
        theta = low + (high - low) * (1 - np.cos(np.linspace(0.03, math.pi - 0.03, 241))) / 2
        top = 1.4 if family.limit == "flat" else 6.0

        def shape(n: float) -> np.ndarray:
            heights = np.exp(family.log_shape(theta, n))
            return np.where(heights <= top, heights, np.nan)

        density = np.minimum(np.exp(family.log_shape(theta, n) + family.log_height(n)), top)
        across, earlier = Axis("θ", low, high, padding=(0.02, 0.02)), [each for each in EARLIER if each < n]
        entries = [(f"{family.name}, rescaled", BLUE), (f"limit: {family.limit}", INK), ("the density itself", ORANGE)]
        entries += [(f"n = {', '.join(map(str, earlier))}", MUTED)] * bool(earlier)
        marks = {
            "density": joined([band(theta, 0 * theta, density)], ORANGE),
            "earlier": paths([theta] * len(earlier), [shape(each) for each in earlier], MUTED),
            "rescaled": paths([theta], [shape(n)], BLUE),
            "limit": paths([theta], [shape(math.inf)], INK),
            "key": key(across, 1.13 * top, entries, 140),
        }
        return Frame(across, Axis(f"π(θ) / π({family.anchor:g})", 0, 1.13 * top, padding=(0, 0)), marks)
