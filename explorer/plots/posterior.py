"""The posterior of any problem with a prior and a likelihood."""

from typing import Any, ClassVar

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Dots, Lines, Shapes, Text, band, joined, paths, points, words
from explorer.plots.panels import Scale, leading, omitted, prior_draws, reported
from explorer.plots.plot import Axis, Frame, Plot, evenly
from explorer.plots.theme import BLUE, FAINT, INK, MUTED, ORANGE, series_colours

CORNER_SIZE, ROWS = 4, 3
MOST_DOTS = 1200
CELL = 0.92


def _heaps(result: Any, index: int, scale: Scale, samples: list[Floats], base: float, height: float) -> list[tuple]:
    """The density of each sample and then any exact one, as curves on one vertical scale."""
    curves = [scale.density(sample) for sample in samples]
    if (exact := result.problem.exact_density(index, scale.grid())) is not None:
        curves.append((scale.grid(), exact))
    tallest = max(heights.max() for _, heights in curves) or 1.0
    return [(scale.place(values), base + height * heights / tallest) for values, heights in curves]


def _clear_of(x: Floats, heights: Floats) -> float:
    """Where a name can start: at the left of a heap's panel, unless the heap peaks there."""
    left = np.nanmin(x)
    return left + (0.6 * CELL if x[heights.argmax()] < left + 0.3 * CELL else 0.02)


class Corner(Plot):
    title = "Corner"
    caption = "Each parameter's posterior on the diagonal, and each pair below it. Any dashes are exact."
    layers: ClassVar = {
        "frames": Lines(width=1),
        "heaps": Shapes(alpha=0.4),
        "draws": Dots(size=3.5, alpha=0.4),
        "exact": EXACT,
        "names": Text(baseline="top", size=13),
    }

    def frame(self, result: Any) -> Frame:
        shown = leading(result, CORNER_SIZE)
        size = len(shown)
        across = [Scale.around(values, column, CELL) for column, (_, values) in enumerate(shown)]
        up = [scale._replace(start=size - 1 - row) for row, scale in enumerate(across)]
        pairs = [(row, column) for row in range(size) for column in range(row)]
        some = [values.ravel()[evenly(values.size, MOST_DOTS // max(len(pairs), 2))] for _, values in shown]
        heaps = [
            _heaps(result, i, across[i], [values], up[i].start, 0.85 * CELL) for i, (_, values) in enumerate(shown)
        ]
        corners = np.array([[0, 0, CELL, np.nan], [CELL, 0, 0, np.nan]])
        cells = [(column, up[row].start) for row in range(size) for column in range(row + 1)]
        frames = np.concatenate([corners + np.reshape(cell, (2, 1)) for cell in cells], axis=1)
        marks = {
            "frames": paths(frames[:1], frames[1:], FAINT),
            "heaps": joined([curves[0] for curves in heaps], BLUE),
            "exact": joined([curves[1] for curves in heaps if len(curves) > 1], INK),
            "names": words(
                *[(_clear_of(*heaps[i][0]), up[i].start + CELL, name, INK) for i, (name, _) in enumerate(shown)]
            ),
        }
        if pairs:
            x, y = zip(*((across[c].place(some[c]), up[r].place(some[r])) for r, c in pairs), strict=True)
            marks["draws"] = points(np.array(x), np.array(y), BLUE)
        x_ticks, y_ticks = (
            {at: text for scale in scales for at, text in scale.ticks().items()} for scales in (across, up[1:])
        )
        end, padding = size - 1 + CELL, (0.005, 0.01)
        return Frame(
            Axis(omitted(result, CORNER_SIZE), 0, end, x_ticks, padding), Axis("", 0, end, y_ticks, padding), marks
        )


class Marginals(Plot):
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

    def frame(self, result: Any) -> Frame:
        shown, prior = leading(result, ROWS), prior_draws(result.problem)
        heaps, names, lows, highs = [], [], [], []
        for index, (name, values) in enumerate(shown):
            scale, wide = Scale.around(values, 0, 1), Scale.around(prior[:, index], 0, 1)
            if not values.size or wide.high - wide.low < 3 * (scale.high - scale.low):  # room for the prior too
                scale = Scale(min(scale.low, wide.low), max(scale.high, wide.high), 0, 1) if values.size else wide
            base = len(shown) - 1 - index
            heaps.append(_heaps(result, index, scale, [prior[:, index], values], base, 0.6))
            names.append((0.5, base, name, INK))
            lows.append((0, base, scale.text(scale.low), MUTED))
            highs.append((1, base, scale.text(scale.high), MUTED))
        marks = {
            "priors": joined([curves[0] for curves in heaps], ORANGE),
            "posteriors": joined([curves[1] for curves in heaps], BLUE),
            "outlines": joined(
                [curves[index] for index in (0, 1) for curves in heaps], np.repeat([ORANGE, BLUE], len(heaps))
            ),
            "exact": joined([curves[2] for curves in heaps if len(curves) > 2], INK),
            "names": words(*names),
            "lows": words(*lows),
            "highs": words(*highs),
        }
        y = Axis("density", -0.12 * len(shown), len(shown) - 0.38, {}, (0.03, 0.01))
        return Frame(Axis(omitted(result, ROWS) or "value", 0, 1, {}, (0.01, 0.01)), y, marks)


class Traces(Plot):
    title = "Traces"
    caption = "Chains should overlap; a population should narrow."
    layers: ClassVar = {"bands": Shapes(alpha=0.25), "lines": Lines(width=1.2, alpha=0.8), "names": Text(size=12)}

    def frame(self, result: Any) -> Frame:
        shown, stages = leading(result, ROWS), result.traces.get("stages", ())
        spread = _spread_by_stage(result.problem, stages) if len(stages) > 1 else None
        bands, lines, colours, names = [], [], [], []
        for index, (name, values) in enumerate(shown):
            series = values[:4, evenly(values.shape[1], 100)] if spread is None else spread[..., index]
            scale = Scale.around(series, len(shown) - 1 - index, 0.7)
            time, placed = np.linspace(0, 1, series.shape[1]), scale.place(np.clip(series, scale.low, scale.high))
            if spread is not None:
                bands.append(band(time, placed[0], placed[2]))
                placed = placed[1:2]
            lines += [(time, line) for line in placed]
            colours += list(series_colours(len(placed)))
            names.append(
                (0, scale.start + 0.7, f"{name}, from {scale.text(scale.low)} to {scale.text(scale.high)}", INK)
            )
        marks = {"bands": joined(bands, BLUE), "lines": joined(lines, colours), "names": words(*names)}
        label = "draws" if spread is None else "from the prior on: median and 90%"
        return Frame(Axis(label, 0, 1, {}, (0.01, 0.01)), Axis("value", 0, len(shown), {}, (0.02, 0.04)), marks)


def _spread_by_stage(problem: Any, stages: list) -> Floats:
    """The 5%, 50% and 95% points of a population, as (3, stages, parameters)."""
    most_stages, most_points = (6, 12) if problem.prior.in_python else (30, 120)
    chosen = [stages[index] for index in np.unique(np.linspace(0, len(stages) - 1, most_stages).astype(int))]
    z = np.array([stage.states[np.linspace(0, len(stage.states) - 1, most_points).astype(int), 1:] for stage in chosen])
    return np.quantile(reported(problem, z)[..., :ROWS], [0.05, 0.5, 0.95], axis=1)
