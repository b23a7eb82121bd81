"""Scatter plots side by side in one figure, each with axes of its own that are drawn as marks."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.layers import Layer, Lines, Marks, Text, paths, words
from explorer.plots.panels import Scale, round_step
from explorer.plots.plot import Axis, Frame, Panel
from explorer.plots.theme import FAINT, INK, MUTED

GAP = 0.1
#: How far a scale follows a heavy tail, in widths of the middle half.
FENCE = 2.0

#: A plot of insets ends its layers with these.
AXES: dict[str, Layer] = {
    "frames": Lines(width=1),
    "under": Text(align="center", baseline="top"),
    "beside": Text(align="right", baseline="middle"),
    "upright": Text(align="center", angle=90),
    "titles": Text(size=13),
}


class Side(NamedTuple):
    """One axis of an inset. `ticks` replaces the usual numbers."""

    name: str
    low: float
    high: float
    ticks: Mapping[float, str] | None = None

    @classmethod
    def around(cls, name: str, values: Floats, *also: float, margin: float = 0.4) -> "Side":
        """It holds the bulk of the values, and every one of `also`. `margin` is in steps between round numbers."""
        values = values[np.isfinite(values)]
        least, lower, upper, most = (
            np.quantile(values, [0.003, 0.25, 0.75, 0.997]) if values.size else [(*also, 0)[0]] * 4
        )
        reach = FENCE * (upper - lower) or math.inf
        low, high = min((max(least, lower - reach), *also)), max((min(most, upper + reach), *also))
        span = high - low or abs(high) or 1.0
        step = round_step(span / 30)  # round ends hold still from one frame to the next
        margin += low == high
        return cls(name, step * math.floor(low / step - margin), step * math.ceil(high / step + margin))

    def axis(self) -> Axis:
        return Axis(self.name, self.low, self.high, self.ticks, (0, 0))

    def marked(self) -> Mapping[float, str]:
        if self.ticks is not None:
            return self.ticks
        step, scale = round_step((self.high - self.low) / 7.5), Scale(self.low, self.high, 0, 1)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {step * multiple: scale.text(step * multiple) for multiple in multiples}


class Inset(NamedTuple):
    title: str
    x: Side
    y: Side
    start: float = 0.0
    length: float = 1.0

    def place(self, x: Floats | float, y: Floats | float) -> Floats:
        """As (2, points), with NaN for any that do not fit."""
        return np.stack(
            np.broadcast_arrays(
                Scale(self.x.low, self.x.high, self.start, self.length).place(np.asarray(x)),
                Scale(self.y.low, self.y.high, 0, 1).place(np.asarray(y)),
            )
        )

    def confine(self, x: Floats | float, y: Floats | float) -> Floats:
        """An outline, pressed against the edges where it would cross them."""
        return self.place(np.clip(x, self.x.low, self.x.high), np.clip(y, self.y.low, self.y.high))


def in_a_row(insets: Sequence[Inset], gap: float = GAP) -> list[Inset]:
    length = (1 - gap * (len(insets) - 1)) / len(insets)
    return [inset._replace(start=place * (length + gap), length=length) for place, inset in enumerate(insets)]


def ellipse(centre: Floats, covariance: Floats) -> Floats:
    """The points (2, vertices) one standard deviation from the centre."""
    variances, directions = np.linalg.eigh(covariance)
    turn = np.linspace(0, 2 * math.pi, 61)
    return centre[:, None] + directions * np.sqrt(np.maximum(variances, 0)) @ [np.cos(turn), np.sin(turn)]


def framed(insets: Sequence[Inset], marks: Mapping[str, Marks], margin: float = 0.07, narrowest: float = 2.6) -> Frame:
    """The marks with the insets' axes. Blank lines and spaces set words apart by the same pixels at any size."""
    under, beside, upright = [], [], []
    for inset in insets:
        under += [(inset.confine(at, inset.y.low)[0], 0, text, MUTED) for at, text in inset.x.marked().items()]
        under.append((inset.start + inset.length / 2, 0, f" \n{inset.x.name}", INK))
        beside += [
            (inset.start, inset.confine(inset.x.low, at)[1], f"{text}  ", MUTED)
            for at, text in inset.y.marked().items()
        ]
        upright.append((inset.start, 0.5, f"{inset.y.name}\n \n \n ", INK))
    corners = [[inset.start, inset.start, inset.start + inset.length] for inset in insets]
    axes = {
        "frames": paths(corners, [[1, 0, 0]] * len(insets), FAINT),
        "under": words(*under),
        "beside": words(*beside),
        "upright": words(*upright),
        "titles": words(*[(inset.start, 1.02, inset.title, INK) for inset in insets]),
    }
    panels = tuple(
        Panel(inset.x.axis(), inset.y.axis(), (inset.start, inset.start + inset.length), (0, 1), inset.title)
        for inset in insets
    )
    x, y = Axis("", 0, 1, {}, (margin, 0.015)), Axis("", 0, 1, {}, (0.19, 0.13))
    return Frame(x, y, {**marks, **axes}, panels=panels, scaffolding=tuple(AXES), narrowest=narrowest)
