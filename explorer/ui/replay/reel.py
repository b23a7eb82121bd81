"""Frames, as the states in which they leave a `LiveFigure`. The file's player only writes those states back."""

import json
import math
from typing import Any

import numpy as np
from bokeh.document import Document
from bokeh.models import BasicTicker, FixedTicker

from explorer.core.plotting import Listed, plot_class
from explorer.plots.live import LiveFigure
from explorer.plots.plot import Frame
from explorer.plots.theme import FAINT, INK, MUTED, palette
from explorer.ui.panels.board import RENDERER

#: Places are rounded to a ten-thousandth of their axis or less, which no screen can show.
DIGITS = 4
ACROSS, UP = ("x", "xs", "dw"), ("y", "ys", "dh")


class Pool:
    """Values as JSON. Each is kept once, however many pictures hold it, and is known by its place."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self.characters = 0

    def add(self, value: Any) -> int:
        text = json.dumps(value, separators=(",", ":"), allow_nan=False)
        self.characters += len(text) * (text not in self._places)
        return self._places.setdefault(text, len(self._places))

    def to_json(self) -> str:
        return f"[{','.join(self._places)}]"


class Reel:
    def __init__(self, plot: Listed, dark: bool, pool: Pool) -> None:
        self.plot, self._dark, self._pool = plot_class(plot)(), dark, pool
        self._live = RENDERER.submit(LiveFigure, self.plot).result()

    def state(self, frame: Frame, ghost: Frame | None) -> int:
        figure = self._live.figure
        self._live.show(frame, ghost, dark=self._dark)
        x, y = _axis(figure.xaxis[0], figure.x_range), _axis(figure.yaxis[0], figure.y_range)
        decimals = dict.fromkeys(ACROSS, _decimals(x)) | dict.fromkeys(UP, _decimals(y))
        layers = [
            {name: self._pool.add(_plain(column, decimals.get(name))) for name, column in each.data_source.data.items()}
            if each.visible
            else None
            for each in figure.renderers
        ]
        return self._pool.add({"layers": layers, "x": x, "y": y, "square": frame.square})

    def figure(self) -> dict[str, Any]:
        """Empty, and styled as the page's theme would. Its tags are both kinds of ticker for each axis."""
        figure, colours = self._live.figure, palette(self._dark)
        for layer, renderer in zip(self._live.layers.values(), figure.renderers, strict=True):
            renderer.data_source.data = layer.source_data(None)
        numbers = {"desired_num_ticks": 4, "num_minor_ticks": 0}
        tickers = [[BasicTicker(**numbers), FixedTicker()] for _ in "xy"]
        figure.update(background_fill_color=None, border_fill_color=None, sizing_mode="stretch_both", tags=tickers)
        for axis in (*figure.xaxis, *figure.yaxis):
            axis.update(axis_line_color=colours[FAINT], axis_label_text_font_style="normal")
            axis.update(major_label_text_color=colours[MUTED], axis_label_text_color=colours[INK])
        document = Document(
            title=""
        )  # `json_item` would warn of the figure's Python callbacks, which the player has too
        document.add_root(figure)
        item = {"doc": document.to_json(deferred=False), "root_id": figure.id}
        sizes = [getattr(layer, "size", 0) for layer in self._live.layers.values()]
        return {"item": item, "wordSizes": sizes if self.plot.to_scale else None}


def _axis(axis: Any, limits: Any) -> dict[str, Any]:
    ticks = axis.ticker.ticks if isinstance(axis.ticker, FixedTicker) else None
    names = {at: getattr(name, "text", name) for at, name in axis.major_label_overrides.items()}
    return {
        "label": axis.axis_label.text,
        "limits": [float(limits.start), float(limits.end)],
        "ticks": ticks and [[float(at), names[at]] for at in ticks],
        "visible": axis.visible,
        "numbered": axis.major_label_text_alpha,
    }


def _decimals(axis: dict[str, Any]) -> int:
    start, end = axis["limits"]
    return min(300, max(0, DIGITS - math.floor(math.log10(abs(end - start) or 1))))


def _plain(column: Any, decimals: int | None) -> Any:
    """Lists, with None for a break in a line. An image becomes its shape and its cells."""
    if isinstance(column, list) and column and isinstance(column[0], list | np.ndarray):
        return [_plain(item, decimals) for item in column]
    values = np.asarray(column)
    if values.ndim == 2:
        return {"shape": values.shape, "cells": values.ravel().tolist()}
    if values.dtype.kind != "f":
        return values.tolist()
    with np.errstate(over="ignore", invalid="ignore"):
        values = values.astype(float) if decimals is None else values.astype(float).round(decimals)
    finite = np.isfinite(values)
    return values.tolist() if finite.all() else np.where(finite, values, None).tolist()  # type: ignore[call-overload]
