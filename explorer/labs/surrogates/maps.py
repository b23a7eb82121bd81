"""The surrogate's mean and its uncertainty, with the calls so far and the next one."""

from functools import cache
from typing import Any, ClassVar

import numpy as np

from explorer.labs.surrogates.view import View, exact_log_likelihood, view_of
from explorer.likelihoods.problem import PriorProblem
from explorer.numerics.jit import Floats
from explorer.plots.contours import contours
from explorer.plots.layers import EXACT, Dots, Key, Lines, Marks, Raster, Shapes, band, joined, points, raster, words
from explorer.plots.panels import cell_centres, parameter_labels
from explorer.plots.plot import Axis, Frame, Plot, evenly, message
from explorer.plots.theme import BLUE, INK, ORANGE, RED

#: The mean's bands end this many standard deviations out, as a normal likelihood would count them.
BANDS, FINER, MOST_DOTS = 5, 5, 600
#: The uncertainty's bands each span this factor.
DOUBT_STEP = 1.6
DEEPEST = 12.0


@cache
def _spreader(count: int) -> Floats:
    """Linear interpolation from the centres of cells to those of finer ones."""
    places = (np.arange(count * FINER) + 0.5) / FINER - 0.5
    return np.maximum(1 - np.abs(places.clip(0, count - 1)[:, None] - np.arange(count)), 0)


def _finer(values: Floats) -> Floats:
    up, across, known = _spreader(len(values)), _spreader(values.shape[1]).T, ~np.isnan(values)
    shares = up @ known @ across
    return np.where(shares > 0.5, up @ np.where(known, values, 0) @ across / np.maximum(shares, 0.5), np.nan)


def _deviations(log_likelihood: Floats) -> Floats:
    return np.sqrt(-2 * log_likelihood).clip(0, BANDS + 1)


class _Map(Plot):
    layers: ClassVar = {
        "field": Raster(),
        "band": Shapes(alpha=0.25),
        "curve": Lines(width=2.5),
        "exact": EXACT,
        "calls": Dots(size=4.5, alpha=0.6),
        "halo": Dots(size=22, alpha=0.3),
        "next": Dots(size=9, alpha=1),
        "key": Key(baseline="top", size=13),
    }
    next_colour: ClassVar[int]

    def _strengths(self, result: Any, view: View, marks: dict[str, Marks]) -> tuple[int, Floats]:
        raise NotImplementedError

    def _curves(self, result: Any, view: View, x: Floats, marks: dict[str, Marks]) -> Axis:
        raise NotImplementedError

    def frame(self, result: Any) -> Frame:
        if not isinstance(result.problem, PriorProblem) or "next" not in result.traces:
            return message("", "", "There is no map of this surrogate")
        view, names, marks = view_of(result), parameter_labels(result), dict[str, Marks]()
        x, *others = [scale.axis(name) for scale, name in zip(view.scales, names, strict=False)]
        if others:
            y = others[0]
            if view.sd.size:
                colour, strengths = self._strengths(result, view, marks)
                marks["field"] = raster(colour, strengths[::-1], (x.low, x.high), (y.low, y.high))
        elif view.sd.size:
            y = self._curves(result, view, cell_centres(x.low, x.high, view.sd.size), marks)
        else:
            y = Axis("", 0, 1, {})
        return Frame(x, y, marks | self._dots(result, x, y, bool(others)), note=_slice(names))

    def _dots(self, result: Any, x: Axis, y: Axis, flat: bool) -> dict[str, Marks]:
        def placed(own: Floats, colour: Any) -> Marks:
            up = own[:, 1] if flat else np.full(len(own), y.low)
            seen = (own[:, 0] >= x.low) & (own[:, 0] <= x.high) & (up >= y.low) & (up <= y.high)
            return points(own[seen, 0], up[seen], np.broadcast_to(colour, len(own))[seen])

        own, coming = result.traces["sites"].own, placed(result.traces["next"].own, self.next_colour)
        some = evenly(len(own), MOST_DOTS)
        marks = {"calls": placed(own[some], np.where(result.traces["failed"][some], RED, INK))}
        if not result.finished:
            marks["key"] = words(
                (x.low + 0.015 * (x.high - x.low), y.high - 0.02 * (y.high - y.low), "● next", self.next_colour)
            )
        return marks | {"halo": coming, "next": coming}


def _slice(names: list[str]) -> str:
    return "The other parameters are at their posterior means." * (len(names) > 2)


class Surrogate(_Map):
    title = "What the surrogate has learnt"
    caption = (
        "Its likelihood, and a dot for each call. On a map, each shade is one standard deviation. Any dashes are exact."
    )
    next_colour = ORANGE

    def _strengths(self, result: Any, view: View, marks: dict[str, Marks]) -> tuple[int, Floats]:
        if (exact := exact_log_likelihood(result.problem, view)) is not None:
            rows, columns = exact.shape
            sizes = zip(view.scales, (columns, rows), strict=True)
            x, y = (cell_centres(scale.low, scale.high, size) for scale, size in sizes)
            marks["exact"] = joined(contours(x, y, _deviations(exact) ** 2, 1, 4), INK)
        steps = np.floor(np.sqrt(_finer(_deviations(view.log_likelihood) ** 2)))
        return BLUE, np.maximum(0.85 * (1 - steps.clip(0, BANDS) / BANDS) ** 1.6, 0.02)

    def _curves(self, result: Any, view: View, x: Floats, marks: dict[str, Marks]) -> Axis:
        heights, sd = view.log_likelihood[0], view.sd[0]
        seen = heights > -DEEPEST
        marks["curve"] = joined([(x, np.where(seen, heights, np.nan))], BLUE)
        low, high = (np.nan_to_num(heights + side * sd, nan=-DEEPEST).clip(-DEEPEST, 2) for side in (-2, 2))
        marks["band"] = joined([band(x, low, high)], BLUE)
        if (exact := exact_log_likelihood(result.problem, view)) is not None:
            marks["exact"] = joined([(x, np.where(exact[0] > -DEEPEST, exact[0], np.nan))], INK)
        return Axis("log-likelihood, from its peak", -DEEPEST, 2, padding=(0.03, 0))


class SurrogateUncertainty(_Map):
    title = "Where it is unsure"
    caption = "It is surest where the calls are thickest."
    layers: ClassVar = _Map.layers | {"calls": Dots(size=2.5, alpha=0.6), "halo": Dots(size=16, alpha=0.3)}
    next_colour = BLUE

    def _strengths(self, result: Any, view: View, marks: dict[str, Marks]) -> tuple[int, Floats]:
        logs = np.log(view.sd + 1e-100)
        steps = np.floor(_finer(logs) / np.log(DOUBT_STEP)) - np.floor(
            np.nanmin(logs, initial=700) / np.log(DOUBT_STEP)
        )
        return ORANGE, 0.04 + 0.1 * steps.clip(0, 7)

    def _curves(self, result: Any, view: View, x: Floats, marks: dict[str, Marks]) -> Axis:
        top = 6 * np.nanmin(view.sd, initial=1e100)
        marks["band"] = joined([band(x, 0 * x, np.nan_to_num(view.sd[0]).clip(0, top))], ORANGE)
        marks["curve"] = joined([(x, np.where(view.sd[0] < top, view.sd[0], np.nan))], ORANGE)
        return Axis("standard deviation", 0, top, padding=(0.03, 0))
