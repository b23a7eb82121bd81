"""What a plot is: named layers, and a function from a result to their marks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from bokeh.models import PlainText

from explorer.core.result import Result
from explorer.plots.layers import Layer, Marks, Text, holoviews, words
from explorer.plots.notebook import prepare_notebook
from explorer.plots.theme import MUTED


@dataclass(frozen=True)
class Axis:
    """An axis that must show `low` to `high`. `ticks` replaces the usual numbers, and may be empty."""

    label: str
    low: float = 0
    high: float = 1
    ticks: Mapping[float, str] | None = None
    padding: tuple[float, float] = (0.05, 0.05)

    @property
    def bare(self) -> bool:
        """With nothing to say, it takes no room."""
        return not self.label and self.ticks == {}

    def limits(self) -> tuple[float, float]:
        span = self.high - self.low or abs(self.high) * 1e-3 or 1.0
        return float(self.low - self.padding[0] * span), float(self.high + self.padding[1] * span)


@dataclass(frozen=True)
class Frame:
    """One picture. Layers with no entry in `marks` are empty.

    A plot that put off slow work gives as `again_in` the seconds after which it wants to be drawn again.
    """

    x: Axis
    y: Axis
    marks: Mapping[str, Marks] = field(default_factory=dict)
    again_in: float = 0.0

    @property
    def blank(self) -> bool:
        """Whether it has only a message."""
        return list(self.marks) == ["message"]


class Plot:
    title: ClassVar[str]
    #: What to notice.
    caption: ClassVar[str]
    #: From back to front.
    layers: ClassVar[Mapping[str, Layer]]
    #: The layer that stays behind in grey when a result is pinned.
    ghost: ClassVar[str | None] = None

    @property
    def all_layers(self) -> dict[str, Layer]:
        """Its own, and the one that `message` writes to."""
        return {"message": Text(align="center", baseline="middle"), **self.layers}

    def frame(self, result: Result) -> Frame:
        raise NotImplementedError

    def clicked(self, result: Result, x: float, y: float) -> Mapping[str, Any] | None:
        """The settings that a click at this point of the live plot asks for. With None, the plot is enlarged."""
        return None

    def draw(self, result: Result) -> Any:
        """The plot of one result, as a HoloViews overlay."""
        prepare_notebook()
        hv, frame, layers = holoviews(), self.frame(result), self.all_layers
        filled = [name for name in layers if name in frame.marks and len(frame.marks[name]["color"])]
        overlay = hv.Overlay([layers[name].element(frame.marks[name]) for name in filled] or [hv.Points([])])
        options: dict[str, Any] = {}
        for name, axis in (("x", frame.x), ("y", frame.y)):
            options |= {f"{name}label": axis.label, f"{name}lim": axis.limits()}
            if axis.ticks is not None:
                options[f"{name}ticks"] = list(axis.ticks.items()) or 0
            if axis.bare:
                options[f"{name}axis"] = None

        def keep_labels_plain(rendered: Any, _: Any) -> None:  # Bokeh would typeset a column named between dollars
            rendered.state.xaxis.axis_label, rendered.state.yaxis.axis_label = map(
                PlainText, (frame.x.label, frame.y.label)
            )

        return overlay.opts(
            title=self.title, width=720, height=400, hooks=[keep_labels_plain], backend="bokeh", **options
        )


def evenly(count: int, most: int) -> slice:
    """At most `most` of `count` items, evenly spaced."""
    skip = max(1, -(-count // max(most, 1)))
    return slice(skip - 1, None, skip)


def logarithmic(label: str, low: float, high: float, padding: tuple[float, float] = (0.03, 0.03)) -> Axis:
    """An axis for values that are given as their logs to base ten."""
    powers = range(math.ceil(low - 1e-9), math.floor(high + 1e-9) + 1)
    ticks = {
        float(power): f"{10**power:,}" if -4 <= power <= 6 else f"1e{power}"
        for power in powers[:: 1 + len(powers) // 6]
    }
    return Axis(label, low, high, ticks, padding)


def message(x_label: str, y_label: str, text: str) -> Frame:
    """Words in place of a picture. Any plot can return it."""
    return Frame(Axis(x_label, ticks={}), Axis(y_label, ticks={}), {"message": words((0.5, 0.5, text, MUTED))})
