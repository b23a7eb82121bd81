"""The posterior of any problem with a prior and a likelihood."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from explorer.errors import InputError, unknown
from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Dots, Lines, Shapes, Text, band, joined, paths, points, words
from explorer.plots.panels import (
    Scale,
    density_axis,
    exact_density,
    omitted,
    parameters,
    prior_draws,
    reported,
    written,
)
from explorer.plots.picture import Picture
from explorer.plots.plot import Axis, Frame, Panel, Plot, evenly, message
from explorer.plots.theme import BLUE, FAINT, INK, MUTED, ORANGE, series_colours

MOST_NAMED = 20
MOST_DOTS = 1200
CELL = 0.92
#: In inches: the least that a corner plot on paper gives each quantity, unless they were chosen by name.
SMALLEST_CELL = 0.65


class OfQuantities(Plot):
    """A plot of the quantities in `names`, or else of the first few. A vector's name stands for all its numbers."""

    #: How many fit on the page, and on paper.
    most: int = 3
    most_on_paper: ClassVar[int] = 12

    def __init__(self, names: Iterable[str] | str | None = None) -> None:
        self.names = None if names is None else list(names) if _is_list(names) else [names]

    def offered(self, result: Any) -> list[str]:
        return list(result.draws)

    def chosen(self, result: Any, most: int) -> tuple[list[str], str]:
        """The names to draw, and words for any that there was no room for."""
        offered = self.offered(result)
        if self.names is None:
            return offered[:most], omitted(len(offered), most)
        chosen: list[str] = []
        for name in self.names:
            if not (found := [each for each in offered if name in (each, each.partition("[")[0])]):
                raise unknown("quantity", name, offered)
            chosen += [each for each in found if each not in chosen]
        if not 1 <= len(chosen) <= MOST_NAMED:
            raise InputError(f"names must choose from 1 to {MOST_NAMED} numbers, not {len(chosen)}.")
        return chosen, ""

    def frame(self, result: Any) -> Frame:
        return self.frame_of(result, *self.chosen(result, self.most))

    def frame_of(self, result: Any, names: list[str], note: str) -> Frame:
        raise NotImplementedError

    def paint(self, figure: Any, picture: Picture, any_height: bool) -> None:
        from explorer.plots.painter import paint_frame

        frame = self.frame_of(picture.subject, *self.chosen(picture.subject, self.most_on_paper))
        paint_frame(figure, frame, self.all_layers, any_height)


def _is_list(names: Any) -> bool:
    return isinstance(names, Iterable) and not isinstance(names, str)


def _heaps(result: Any, name: str, scale: Scale, samples: dict[str, Floats], base: float, height: float) -> dict:
    """The density of each sample and any "exact" one, as curves on one vertical scale, and its "top"."""
    curves = {kind: scale.density(sample) for kind, sample in samples.items()}
    if (exact := exact_density(result, name, scale.grid())) is not None:
        curves["exact"] = scale.grid(), exact
    top = max(heights.max() for _, heights in curves.values()) or 1.0
    return {"top": top} | {kind: (scale.place(x), base + height * y / top) for kind, (x, y) in curves.items()}


def _of_kind(heaps: list[dict], kind: str) -> list:
    return [curves[kind] for curves in heaps if kind in curves]


def _clear_of(x: Floats, heights: Floats) -> float:
    """Where a name can start: at the left of a heap's panel, unless the heap peaks there."""
    left = np.nanmin(x)
    return left + (0.6 * CELL if x[heights.argmax()] < left + 0.3 * CELL else 0.02)


class Corner(OfQuantities):
    title = "Corner"
    caption = "Each parameter's posterior on the diagonal, and each pair below it. Any dashes are exact."
    paper_caption = (
        "On the diagonal, each posterior with its median and its middle 90%; any dashes are exact. "
        "Below it, the draws of each pair, under contours that hold 50% and 90% of them."
    )
    layers: ClassVar = {
        "frames": Lines(width=1),
        "heaps": Shapes(alpha=0.4),
        "draws": Dots(size=3.5, alpha=0.4),
        "exact": EXACT,
        "names": Text(baseline="top", size=13),
    }
    most = 4

    def paint(self, figure: Any, picture: Picture, any_height: bool) -> None:
        from explorer.plots.corner import paint_corner

        most = int(np.clip(figure.get_figwidth() / SMALLEST_CELL, 2, self.most_on_paper))
        paint_corner(figure, picture.subject, *self.chosen(picture.subject, most), any_height)

    def frame_of(self, result: Any, names: list[str], note: str) -> Frame:
        shown, labels = [(name, result.draws[name]) for name in names], [written(result, name) for name in names]
        size = len(shown)
        across = [Scale.around(values, column, CELL) for column, (_, values) in enumerate(shown)]
        up = [scale._replace(start=size - 1 - row) for row, scale in enumerate(across)]
        pairs = [(row, column) for row in range(size) for column in range(row)]
        some = [values.ravel()[evenly(values.size, MOST_DOTS // max(len(pairs), 2))] for _, values in shown]
        heaps = [
            _heaps(result, name, across[i], {"posterior": values}, up[i].start, 0.85 * CELL)
            for i, (name, values) in enumerate(shown)
        ]
        corners = np.array([[0, 0, CELL, np.nan], [CELL, 0, 0, np.nan]])
        cells = [(column, up[row].start) for row in range(size) for column in range(row + 1)]
        frames = np.concatenate([corners + np.reshape(cell, (2, 1)) for cell in cells], axis=1)
        marks = {
            "frames": paths(frames[:1], frames[1:], FAINT),
            "heaps": joined(_of_kind(heaps, "posterior"), BLUE),
            "exact": joined(_of_kind(heaps, "exact"), INK),
            "names": words(
                *[(_clear_of(*heaps[i]["posterior"]), up[i].start + CELL, text, INK) for i, text in enumerate(labels)]
            ),
        }
        if pairs:
            x, y = zip(*((across[c].place(some[c]), up[r].place(some[r])) for r, c in pairs), strict=True)
            marks["draws"] = points(np.array(x), np.array(y), BLUE)
        x_ticks, y_ticks = (
            {at: text for scale in scales for at, text in scale.ticks().items()} for scales in (across, up[1:])
        )
        end, padding = size - 1 + CELL, (0.005, 0.01)
        return Frame(Axis(note, 0, end, x_ticks, padding), Axis("", 0, end, y_ticks, padding), marks)


class Marginals(OfQuantities):
    title = "Prior and posterior"
    caption = "Priors in orange, under their posteriors."
    layers: ClassVar = {
        "priors": Shapes(alpha=0.45),
        "posteriors": Shapes(alpha=0.35),
        "outlines": Lines(width=1.5),
        "exact": EXACT,
        "names": Text(align="center", baseline="top"),
        "lows": Text(baseline="top", size=11),
        "highs": Text(align="right", baseline="top", size=11),
    }

    def frame_of(self, result: Any, names: list[str], note: str) -> Frame:
        prior = dict(zip(parameters(result), prior_draws(result.problem).T, strict=False))  # some go unreported
        heaps, labels, lows, highs, panels = [], [], [], [], []
        for index, name in enumerate(names):
            samples, base = {"posterior": (values := result.draws[name])}, len(names) - 1 - index
            scale, label = Scale.around(values, 0, 1), written(result, name)
            if name in prior:
                samples["prior"], wide = prior[name], Scale.around(prior[name], 0, 1)
                if not values.size or wide.high - wide.low < 3 * (scale.high - scale.low):  # room for the prior too
                    scale = Scale(min(scale.low, wide.low), max(scale.high, wide.high), 0, 1) if values.size else wide
            heaps.append(_heaps(result, name, scale, samples, base, 0.6))
            labels.append((0.5, base, label, INK))
            lows.append((0, base, scale.text(scale.low), MUTED))
            highs.append((1, base, scale.text(scale.high), MUTED))
            panels.append(Panel(scale.axis(label), density_axis(heaps[-1]["top"]), (0, 1), (base, base + 0.6)))
        priors, posteriors = _of_kind(heaps, "prior"), _of_kind(heaps, "posterior")
        marks = {
            "priors": joined(priors, ORANGE),
            "posteriors": joined(posteriors, BLUE),
            "outlines": joined(priors + posteriors, np.repeat([ORANGE, BLUE], [len(priors), len(posteriors)])),
            "exact": joined(_of_kind(heaps, "exact"), INK),
            "names": words(*labels),
            "lows": words(*lows),
            "highs": words(*highs),
        }
        x = Axis(note, 0, 1, {}, (0.01, 0.01))
        y = Axis("density", -0.12 * len(names), len(names) - 0.38, {}, (0.03, 0.01))
        scaffolding = "names", "lows", "highs"
        return Frame(x, y, marks, panels=tuple(panels), scaffolding=scaffolding, narrowest=1.6, note=note)


class Traces(OfQuantities):
    title = "Traces"
    caption = "Chains should overlap; a population should narrow."
    layers: ClassVar = {"bands": Shapes(alpha=0.25), "lines": Lines(width=1.2, alpha=0.8), "names": Text(size=12)}
    most_on_paper = 8

    def offered(self, result: Any) -> list[str]:
        """A population's past holds parameters alone."""
        return parameters(result) if len(result.traces.get("stages", ())) > 1 else list(result.draws)

    def frame_of(self, result: Any, names: list[str], note: str) -> Frame:
        stages, count = result.traces.get("stages", ()), result.points.shape[1]
        spread = _spread_by_stage(result, stages, names) if len(stages) > 1 else None
        if spread is None and not count:
            return message("draws", "value", "No draws yet")
        label = "draws" if spread is None else "from the prior on: median and 90%"
        x = Axis(label, 0, 1, {}, (0.01, 0.01))
        counted = Axis(label, 0, count, padding=x.padding) if spread is None else x
        bands, lines, colours, labels, panels = [], [], [], [], []
        for index, name in enumerate(names):
            series = result.draws[name][:4, evenly(count, 100)] if spread is None else spread[..., index]
            scale, label = Scale.around(series, len(names) - 1 - index, 0.7), written(result, name)
            time, placed = np.linspace(0, 1, series.shape[1]), scale.place(np.clip(series, scale.low, scale.high))
            if spread is not None:
                bands.append(band(time, placed[0], placed[2]))
                placed = placed[1:2]
            lines += [(time, line) for line in placed]
            colours += list(series_colours(len(placed)))
            text = f"{label}, from {scale.text(scale.low)} to {scale.text(scale.high)}"
            labels.append((0, scale.start + 0.7, text, INK))
            panels.append(Panel(counted, scale.axis(label), (0, 1), scale.span))
        marks = {"bands": joined(bands, BLUE), "lines": joined(lines, colours), "names": words(*labels)}
        y = Axis("value", 0, len(names) - 0.3, {}, (0.02, 0.14))
        return Frame(x, y, marks, panels=tuple(panels), scaffolding=("names",), note=note)


def _spread_by_stage(result: Any, stages: list, names: list[str]) -> Floats:
    """The 5%, 50% and 95% points of a population, as (3, stages, names)."""
    problem, columns = result.problem, [parameters(result).index(name) for name in names]
    most_stages, most_points = (6, 12) if problem.prior.in_python else (30, 120)
    chosen = [stages[index] for index in np.unique(np.linspace(0, len(stages) - 1, most_stages).astype(int))]
    z = np.array([stage.states[np.linspace(0, len(stage.states) - 1, most_points).astype(int), 1:] for stage in chosen])
    return np.quantile(reported(problem, z)[..., columns], [0.05, 0.5, 0.95], axis=1)
