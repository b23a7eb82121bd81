"""A plot styled once by HoloViews and then redrawn by writing to its Bokeh data sources, twenty times faster."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from bokeh.core.properties import value
from bokeh.models import BasicTicker, FixedTicker, LinearColorMapper, PlainText, Text

from explorer.plots.blank import blank_figure
from explorer.plots.layers import Marks, same
from explorer.plots.lettering import fit_words
from explorer.plots.plot import Axis, Frame, Plot, plain_ticks
from explorer.plots.theme import MUTED

GHOST, GHOST_ALPHA = "ghost", 0.45
LOOSEST_FIT, HEADROOM = 1.3, 0.2
LONGEST_LIST = 128
CLEARANCE = {"bottom": -2, "middle": 0, "top": 4}


class LiveFigure:
    def __init__(self, plot: Plot) -> None:
        self.plot = plot
        self.layers = ({GHOST: plot.layers[plot.ghost]} if plot.ghost else {}) | plot.all_layers
        self.figure = blank_figure(self.layers.values())
        self._renderers = dict(zip(self.layers, self.figure.renderers, strict=True))
        #: Called when a diagram's room changes shape, since it may then want drawing again.
        self.on_reshape: Callable[[], None] = lambda: None
        self._dark = False
        self._square: Frame | None = None
        self._pixels = {"inner_width": 0, "inner_height": 0}
        for side in self._pixels:
            self.figure.on_change(side, self._resized)
        self._shown: dict[str, Marks] = {}
        self._axes = (
            _LiveAxis(self.figure.xaxis[0], self.figure.x_range),
            _LiveAxis(self.figure.yaxis[0], self.figure.y_range),
        )
        sizes = {}
        for name, renderer in self._renderers.items():
            if isinstance(renderer.glyph, Text):  # keep words clear of the line they name
                renderer.glyph.update(
                    text_font=value("Roboto, sans-serif"), y_offset=CLEARANCE[renderer.glyph.text_baseline]
                )
                renderer.level = "annotation"  # which may run into the margins, where a glyph would be cut off
                sizes[renderer.glyph] = self.layers[name].size  # type: ignore[attr-defined]
            if name == GHOST:
                filled = "fill_color" in renderer.glyph.properties()
                renderer.glyph.update(**{"fill_alpha" if filled else "line_alpha": GHOST_ALPHA})
        fit_words(self.figure, {} if plot.to_scale else sizes)

    def show(self, frame: Frame, pinned: Frame | None = None, hold_axes: bool = False, dark: bool = False) -> None:
        """Draw a frame over the ghost of a pinned one. Held axes move only if the picture would leave them."""
        marks, across, up = dict(frame.marks), *self._axes
        # A new run has no picture at first. Clearing the axes for that moment would flicker, and cost two layouts.
        waiting = hold_axes and frame.blank and across.shows(frame.x) and up.shows(frame.y)
        if waiting:
            marks["message"] = marks["message"] | {"x": np.array([across.middle]), "y": np.array([up.middle])}
        ghost = pinned.marks.get(self.plot.ghost) if pinned and self.plot.ghost else None
        if ghost is not None:
            marks[GHOST] = ghost | {"color": np.full_like(ghost["color"], MUTED)}
        for name, layer in self.layers.items():
            renderer = self._renderers[name]
            renderer.visible = name in marks
            if name not in marks and name in self._shown:  # emptying it too would be one more change to send
                continue
            columns = layer.source_data(marks.get(name))
            shown, self._shown[name] = self._shown.get(name, {}), columns
            changed = {key: _for_sending(values) for key, values in columns.items() if not same(shown.get(key), values)}
            if len(changed) == len(columns):
                renderer.data_source.data = changed
            elif changed:
                renderer.data_source.data.update(changed)
        if not waiting and not (frame.square and self._square and _same_axes(frame, self._square)):
            across.show(frame.x, pinned.x if pinned and ghost else None, hold_axes)
            up.show(frame.y, pinned.y if pinned and ghost else None, hold_axes)
            self._square = frame if frame.square else None
            self._keep_square()
        if dark != self._dark:
            self._dark = dark
            for name, layer in self.layers.items():
                for mapper in self._renderers[name].select({"type": LinearColorMapper}):
                    mapper.palette = layer.palette(dark)

    def _resized(self, side: str, _: Any, pixels: int) -> None:
        self._pixels[side] = pixels
        self._keep_square()
        width, height = self._pixels.values()
        if self.plot.to_scale and width > 0 and height > 0:
            self.plot.aspect = width / height
            self.on_reshape()

    def _keep_square(self) -> None:
        """Widen one axis until units are square. Only the browser knows the figure's size, and tells it late."""
        pixels = list(self._pixels.values())
        if self._square and all(pixels):
            limits = np.array([self._square.x.limits(), self._square.y.limits()])
            reach = np.multiply(pixels, np.max(np.ptp(limits, axis=1) / pixels)) / 2
            for axis, middle, half in zip(self._axes, limits.mean(axis=1).tolist(), reach.tolist(), strict=True):
                axis.limits.update(start=middle - half, end=middle + half)
            if self.plot.to_scale:
                self._scale_words(pixels[0] / (2 * reach[0]))

    def _scale_words(self, factor: float) -> None:
        for name, layer in self.layers.items():
            if isinstance(glyph := self._renderers[name].glyph, Text):
                glyph.text_font_size = f"{layer.size * factor:.1f}px"  # type: ignore[attr-defined]


class _LiveAxis:
    """Bokeh's own automatic ranges lay the whole page out again as they follow the data, so these are set by hand."""

    def __init__(self, axis: Any, limits: Any) -> None:
        self.axis, self.limits = axis, limits
        self.numbers, self.fixed, self.label = (
            BasicTicker(desired_num_ticks=4, num_minor_ticks=0),
            FixedTicker(),
            PlainText(""),
        )
        axis.formatter.power_limit_high = 8
        axis.update(major_tick_out=0, major_tick_in=0, minor_tick_out=0)
        axis.axis_label = self.label  # a plain string would be typeset if it held dollar signs
        self.shown: Axis | None = None
        #: Each tick that has had a name, as a number. Bokeh shows a withdrawn name until another replaces it.
        self.unnamed: dict[float, str] = {}

    @property
    def middle(self) -> float:
        return (self.limits.start + self.limits.end) / 2

    def shows(self, wanted: Axis) -> bool:
        return self.shown is not None and self.shown.label == wanted.label

    def show(self, wanted: Axis, pinned: Axis | None, hold: bool) -> None:
        if pinned and pinned.ticks is None and wanted.ticks is None:
            low, high = min(wanted.low, pinned.low), max(wanted.high, pinned.high)
            wanted = Axis(wanted.label, low, high, None, wanted.padding)
        if hold and self.shown and wanted.ticks and wanted.ticks.items() <= (self.shown.ticks or {}).items():
            wanted = replace(wanted, ticks=self.shown.ticks)  # a few spare ticks are cheaper than a layout
        growing = self.shows(wanted) and not wanted.bare and wanted.high > self.limits.end
        changed = self.shown is None or (self.shown.label, self.shown.ticks) != (wanted.label, wanted.ticks)
        if changed:
            self.label.text = wanted.label
            self.fixed.ticks = list(wanted.ticks or ())
            self.unnamed |= {at: f"{at:g}".replace("-", "−") for at in self.fixed.ticks}
            self.axis.update(
                visible=not wanted.bare,
                ticker=self.fixed if wanted.ticks else self.numbers,
                major_label_text_alpha=0 if wanted.ticks == {} else 1,  # cheaper than a change of ticker
                major_label_overrides=dict(self.unnamed) if wanted.ticks is None else plain_ticks(wanted),
            )
        repadded = self.shown is not None and self.shown.padding != wanted.padding  # words may need the new room
        self.shown = wanted
        start, end = wanted.limits()
        fits = self.limits.start <= wanted.low and wanted.high <= self.limits.end
        snug = hold or self.limits.end - self.limits.start <= LOOSEST_FIT * (end - start)
        if growing and start == self.limits.start:  # each move costs a layout
            end += HEADROOM * (end - start)
        if changed or repadded or not (fits and snug):
            self.limits.update(start=start, end=end)


def _same_axes(one: Frame, other: Frame) -> bool:
    return (one.x, one.y) == (other.x, other.y)


def _for_sending(values: Any) -> Any:
    """Each array travels as two messages of its own, so short ones are cheaper as lists."""
    if isinstance(values, np.ndarray):
        return values.tolist() if values.size <= LONGEST_LIST and values.ndim == 1 else values
    return [_for_sending(item) for item in values] if isinstance(values, list) else values
