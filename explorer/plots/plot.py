"""What a plot is: named layers, and a function from a result to their marks."""

import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from explorer.core.result import Result
from explorer.plots.layers import Layer, Marks, Text, same, words
from explorer.plots.picture import Picture
from explorer.plots.theme import MUTED

#: Ticks for a chance.
PERCENT = {0: "0", 0.5: "50%", 1: "100%"}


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
class Panel:
    """A part of a frame with axes of its own, whose `low` and `high` lie at the ends of `across` and `up`."""

    x: Axis
    y: Axis
    across: tuple[float, float]
    up: tuple[float, float]
    title: str = ""


@dataclass(frozen=True)
class Frame:
    """One picture. Layers with no entry in `marks` are empty.

    A plot that put off slow work gives as `again_in` the seconds after which it wants to be drawn again.

    The page draws one pair of axes, and imitates any others with the layers named in `scaffolding`. On paper,
    `panels` replace those, as many side by side as can be `narrowest` inches wide, with any `note` beneath.

    If it is `square`, a unit is as long across as it is up, as the pixels of an image must be.
    """

    x: Axis
    y: Axis
    marks: Mapping[str, Marks] = field(default_factory=dict)
    again_in: float = 0.0
    panels: tuple[Panel, ...] = ()
    scaffolding: tuple[str, ...] = ()
    narrowest: float = math.inf
    note: str = ""
    square: bool = False

    @property
    def blank(self) -> bool:
        """Whether it has only a message."""
        return list(self.marks) == ["message"]

    def looks_like(self, other: "Frame | None") -> bool:
        return other is not None and (self.x, self.y) == (other.x, other.y) and same(self.marks, other.marks)

    def filled(self, names: Iterable[str]) -> dict[str, Marks]:
        """The marks of those layers that have any, in the order given."""
        return {name: self.marks[name] for name in names if name in self.marks and len(self.marks[name]["color"])}


class Plot:
    """A subclass gives a `title`, its `layers`, and a `frame` that fills them."""

    title: ClassVar[str]
    #: What to notice.
    caption: ClassVar[str] = ""
    #: For a report, if the saved figure differs from the page's.
    paper_caption: ClassVar[str] = ""
    #: From back to front.
    layers: ClassVar[Mapping[str, Layer]]
    #: The layer that stays behind in grey when a result is pinned.
    ghost: ClassVar[str | None] = None
    #: The layers that would give away an exact answer, or a simulation's truth, while the page hides it.
    exact_layers: ClassVar[tuple[str, ...]] = ("exact", "truth")
    #: For other layers, which of their marks would: those of one colour, or a slice of them.
    exact_parts: ClassVar[Mapping[str, int | slice]] = {}
    #: For a diagram whose frames are `square` and measured in pixels. Its words then grow and shrink with it.
    to_scale: ClassVar[bool] = False
    #: The width of such a diagram's room over its height, which a page sets. Drawn no wider, it keeps its words large.
    aspect: float = math.inf

    @property
    def all_layers(self) -> dict[str, Layer]:
        """Its own, and the one that `message` writes to."""
        return {"message": Text(align="center", baseline="middle"), **self.layers}

    def frame(self, result: Any) -> Frame:
        raise NotImplementedError

    def clicked(self, result: Result, x: float, y: float) -> Mapping[str, Any] | None:
        """The settings that a click at this point of the live plot asks for. With None, the plot is enlarged."""
        return None

    def draw(self, subject: Any) -> Picture:
        """The plot of a result, or of whatever else `frame` takes, to show or to save."""
        picture = Picture(self, subject)
        return picture.as_overlay() if "holoviews" in sys.modules else picture

    def paint(self, figure: Any, picture: Picture, any_height: bool) -> None:
        """Fill an empty Matplotlib figure. With `any_height`, also choose its height."""
        from explorer.plots.painter import paint_frame

        paint_frame(figure, picture.frame, self.all_layers, any_height)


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


def plain_ticks(axis: Axis) -> dict[float, Any]:
    """For Bokeh, which would typeset a name between dollars. A model for every label would slow each frame."""
    from bokeh.models import PlainText

    return {at: PlainText(text) if "$" in text or "\\" in text else text for at, text in (axis.ticks or {}).items()}


def short(name: str, longest: int = 14) -> str:
    return name if len(name) <= longest else name[: longest - 1] + "…"
