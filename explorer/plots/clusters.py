"""The data of a mixture whose count is open, coloured by a point partition, with the predictive density."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.families.mixture.counting.points import Slots
from explorer.numerics.jit import Floats, Integers
from explorer.plots.counts import bars
from explorer.plots.data_axis import data_axis
from explorer.plots.layers import Dots, Lines, Raster, Shapes, band, paths, points, raster
from explorer.plots.panels import cell_centres
from explorer.plots.plot import Axis, Frame, Plot, evenly, message
from explorer.plots.theme import INK, MUTED, series_colours

MOST_BINNED, MOST_SCATTERED, GROUP_DRAWS = 3000, 800, 12
CURVE_POINTS, CURVE_DRAWS = 240, 150
MAP_CELLS, MAP_DRAWS = 64, 20


class Clusters(Plot):
    title = "Data and groups"
    caption = "One best partition, and the predictive density."
    layers: ClassVar = {
        "density": Raster(),
        "histogram": Shapes(alpha=0.6),
        "data": Dots(size=4.5, alpha=0.85),
        "band": Shapes(alpha=0.2),
        "fit": Lines(width=1.8),
    }
    ghost = "fit"

    def frame(self, result: Any) -> Frame:
        if not (result.points.size and len(result.traces.get("allocations", ()))):
            return message("data", "density", "No draws yet")
        sample = result.problem.sample
        values = sample.values(MOST_BINNED if len(sample.columns) == 1 else MOST_SCATTERED)
        rows = values.shape[1]
        groups = np.zeros(rows, int) if result.method.prior_only else result.view.groups(result, rows, GROUP_DRAWS)[0]
        return (_along_a_line if len(values) == 1 else _in_a_plane)(result, values, groups)


def densities(result: Any, places: Floats, most: int) -> Floats:
    """Some draws' densities (draws, places) in the user's units, at places (columns, places) in the first columns."""
    sample, columns = result.problem.sample, len(places)
    draws = result.points.reshape(-1, result.points.shape[-1])
    slots = Slots.of(draws[evenly(len(draws), most)], len(sample.columns)).margin(columns)
    unit = sample.unit[:columns]
    used = slots.log_weights > -np.inf  # most draws fill far fewer slots than the fullest does
    terms = Slots(*(each[used] for each in slots)).log_terms((places - sample.location[:columns, None]) / unit[:, None])
    parts = np.exp(np.maximum(terms, -100))  # exp is many times slower where it underflows
    return np.add.reduceat(parts, np.flatnonzero(np.diff(np.nonzero(used)[0], prepend=-1))) / unit.prod()


def _along_a_line(result: Any, values: Floats, groups: Integers) -> Frame:
    x = data_axis(result.problem, 0)
    edges = np.linspace(x.low, x.high, 1 + int(np.clip(4 * math.sqrt(len(groups)), 12, 70)))
    counts = np.histogram2d(groups, np.clip(values[0], x.low, x.high), (np.arange(groups.max() + 2), edges))[0]
    heights = counts / (len(groups) * (edges[1] - edges[0]))
    group, place = np.nonzero(heights)
    colours, bottoms = series_colours(len(heights))[group], (heights.cumsum(axis=0) - heights)[group, place]
    grid = np.linspace(*x.limits(), CURVE_POINTS)
    curves = densities(result, grid[None], CURVE_DRAWS)
    low, high = np.quantile(curves, [0.05, 0.95], axis=0)
    outline, top = band(grid, low, high), max(heights.sum(axis=0).max(), curves.mean(axis=0).max())
    marks = {
        "histogram": bars(edges[place], edges[place + 1], heights[group, place], colours, bottoms),
        "band": paths([outline[0]], [outline[1]], MUTED),
        "fit": paths([grid], [curves.mean(axis=0)], INK),
    }
    return Frame(x, Axis("density", 0, top, padding=(0, 0.2)), marks)


def _in_a_plane(result: Any, values: Floats, groups: Integers) -> Frame:
    """The first two columns."""
    x, y = (data_axis(result.problem, column, padding=(0.12, 0.12)) for column in range(2))
    across, up = (cell_centres(*axis.limits(), MAP_CELLS) for axis in (x, y))
    density = densities(result, np.reshape(np.meshgrid(across, up[::-1]), (2, -1)), MAP_DRAWS).mean(axis=0)
    strength = 0.6 * np.sqrt(density / density.max()).reshape(MAP_CELLS, MAP_CELLS)
    marks = {
        "density": raster(MUTED, strength, x.limits(), y.limits()),
        "data": points(values[0], values[1], series_colours(groups.max() + 1)[groups]),
    }
    return Frame(x, y, marks)
