"""What the classifiers found, over the first two parameters."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from explorer.labs.ratio_estimation.shown import SEARCHING, focus_of
from explorer.numerics.jit import Floats, Integers
from explorer.plots.contours import contours, levels_holding
from explorer.plots.layers import EXACT, Dots, Marks, Raster, Text, joined, points, raster, rasters, words
from explorer.plots.panels import cell_centres, parameter_labels
from explorer.plots.plot import Axis, Frame, Plot, message, short
from explorer.plots.theme import BLUE, FAINT, GREEN, INK, ORANGE, RED
from explorer.samplers.ratio.method import Classified

PIXELS, REACH, MOST_TILES = 36, 0.06, 8
#: The exact contours hold these shares of the posterior.
SHARES = 0.5, 0.95


class Mosaic(NamedTuple):
    """Pixels (up, across) that each show the nearest point, if it is `done`. `box` is (lower and upper, 2)."""

    nearest: Integers
    done: np.ndarray
    box: Floats

    @classmethod
    def of(cls, fits: Classified) -> "Mosaic":
        values, count = fits.points[:, :2], fits.side or PIXELS
        ends = np.quantile(values, [0, 1] if fits.side else [0.005, 0.995], axis=0)
        ends[1] += ends[1] == ends[0]
        box = ends + np.diff(ends, axis=0) / (count - 1) * [[-0.5], [0.5]]
        centres = np.stack(np.meshgrid(*[(np.arange(count) + 0.5) / count] * values.shape[1]), axis=-1)
        gaps, nearest = KDTree((values - box[0]) / (box[1] - box[0])).query(centres)
        finished = np.zeros(len(values), bool)
        finished[fits.done] = True
        return cls(np.atleast_2d(nearest), np.atleast_2d(finished[nearest] & (gaps < max(REACH, 1 / count))), box)

    def painted(self, strengths: Floats, colour: int, x: Any, y: Any) -> Marks:
        """A point that is done but has no strength is grey."""
        own = strengths[self.nearest]
        shades = np.where(self.done, np.where(own > 0, own, 0.45), np.nan)
        return raster(np.where(own > 0, colour, FAINT)[::-1], shades[::-1], tuple(x), tuple(y))


def _relative(log_values: Floats, done: Integers) -> Floats:
    """Against the highest of those that are done, and 0 for the rest."""
    values = np.zeros(len(log_values))
    values[done] = np.exp(log_values[done] - max(log_values[done].max(), -1e300))
    return values


class RatioMap(Plot):
    title = "The odds at the data"
    caption = "Click for a point's classes. Dashes are exact."
    paper_caption = "The estimated likelihood. Any dashes are the exact one's."
    layers: ClassVar = {
        "ratios": Raster(),
        "each": Dots(size=5),
        "exact": EXACT,
        "focus": Dots(size=9, alpha=1),
    }

    def frame(self, result: Any) -> Frame:
        if (fits := result.traces.get("classified")) is None:
            return message("parameter", "", SEARCHING)
        names, place = parameter_labels(result), focus_of(result, fits)
        ratios = _relative(fits.found["at_data"], fits.done)
        exact = _relative(fits.found["exact"], fits.done) if "exact" in fits.found else None
        if len(names) == 1:
            x, rising = fits.points[:, 0], fits.done[np.argsort(fits.points[fits.done, 0])]
            marks = {"each": points(x[rising[:2000]], ratios[rising[:2000]], BLUE)}
            marks["focus"] = points(x[place], ratios[place], RED)
            if exact is not None:
                exact *= ratios.sum() / max(exact.sum(), 1e-300)
                marks["exact"] = joined([(x[rising], exact[rising])], INK)
            return Frame(Axis(names[0], x.min(), x.max()), Axis("likelihood", 0, 1.1, {}), marks)
        mosaic = Mosaic.of(fits)
        marks = {
            "ratios": mosaic.painted(np.where(ratios > 0.01, 0.12 + 0.88 * ratios, 0), BLUE, *mosaic.box.T),
            "focus": points(fits.points[place, 0], fits.points[place, 1], RED),
        }
        if exact is not None and fits.side and exact.any():
            levels = levels_holding(SHARES, exact, exact)
            x, y = (cell_centres(low, high, fits.side) for low, high in mosaic.box.T)
            marks["exact"] = joined(contours(x, y, exact[mosaic.nearest] * mosaic.done, *levels), INK)
        across, up = (
            Axis(name, ends[0], ends[1], None, (0.01, 0.01)) for name, ends in zip(names[:2], mosaic.box.T, strict=True)
        )
        return Frame(across, up, marks)

    def clicked(self, result: Any, x: float, y: float) -> dict[str, Any]:
        return {"focus": [float(f"{value:.6g}") for value in (x, y)[: result.points.shape[2]]]}


class SelectedSummaries(Plot):
    title = "Summaries selected"
    caption = "Stronger where used more. Grey is left out."
    paper_caption = "Each tile spans the first parameters. A summary is stronger where used more, and grey if left out."
    layers: ClassVar = {"tiles": Raster(), "names": Text(size=11)}

    def frame(self, result: Any) -> Frame:
        if (fits := result.traces.get("classified")) is None:
            return message("parameter", "", SEARCHING)
        uses, real = fits.found["uses"], len(fits.names) - result.method.useless
        shares = uses / (uses.sum(axis=1, keepdims=True) + 1e-300)
        kept = np.sort(
            np.argsort(-shares[:, :real].sum(axis=0), kind="stable")[: MOST_TILES - (real < len(fits.names))]
        )
        tiles = [(short(fits.names[each], 11), shares[:, each], GREEN) for each in kept]
        if real < len(fits.names):
            tiles.append((f"{result.method.useless} useless", shares[:, real:].sum(axis=1), ORANGE))
        mosaic, rows = Mosaic.of(fits), 1 + (len(tiles) > 2)
        columns, painted, names = math.ceil(len(tiles) / rows), [], []
        for place, (name, share, colour) in enumerate(tiles):
            left, bottom = place % columns, rows - 1 - place // columns
            top = bottom + 1 - 0.11 * rows
            strengths = np.where(share > 0, 0.06 + 0.94 * np.minimum(1.4 * share, 1), 0)
            painted.append(mosaic.painted(strengths, colour, (left, left + 0.94), (bottom, top)))
            names.append((left, top, name, INK))
        first, *others = parameter_labels(result)
        label = f"{first} across" + (f", {others[0]} up" if others else "")
        marks = {"tiles": rasters(*painted), "names": words(*names)}
        return Frame(Axis(label, 0, columns - 0.06, {}, (0.01, 0.01)), Axis("", 0, rows, {}, (0.01, 0)), marks)
