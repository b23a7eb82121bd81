"""Priors over posteriors, on log scales, and the rows of curves that such plots are made of."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from explorer.families.tracking.problem import CHANCES
from explorer.families.tracking.scenes import SCENES
from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Layer, Lines, Shapes, Text, joined, words
from explorer.plots.panels import Scale, written
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.theme import BLUE, INK, MUTED, ORANGE

#: A row's curves take this much of its height, and the middle of its width.
HEIGHT, LEFT, RIGHT = 0.6, 0.11, 0.89
PRIOR_REACH = 3.0
ROW_LAYERS: dict[str, Layer] = {
    "heaps": Shapes(alpha=0.16),
    "outlines": Lines(width=1.5),
    "truth": EXACT,
    "left": Text(size=11),
    "right": Text(align="right", size=11),
}


class Row(NamedTuple):
    name: str
    verdict: tuple[str, int]
    scale: Scale
    ends: tuple[str, str]
    curves: list[tuple[Floats, Floats]]
    colours: list[int]
    truth: float = math.nan


def stacked(rows: list[Row], label: str) -> Frame:
    curves, truths, left, right = [], [], [], []
    for base, row in enumerate(reversed(rows)):
        scale, top = row.scale._replace(start=LEFT, length=RIGHT - LEFT), max(y.max() for _, y in row.curves) or 1.0
        curves += [(scale.place(x), base + HEIGHT * y / top) for x, y in row.curves]
        truths += [(scale.place(np.full(2, row.truth)), [base, base + HEIGHT])] * math.isfinite(row.truth)
        left += [(0, base + HEIGHT, row.name, INK), (0, base, row.ends[0], MUTED)]
        right += [(1, base + HEIGHT, *row.verdict), (1, base, row.ends[1], MUTED)]
    heaps = joined(curves, [colour for row in reversed(rows) for colour in row.colours])
    marks = {
        "heaps": heaps,
        "outlines": heaps,
        "truth": joined(truths, INK),
        "left": words(*left),
        "right": words(*right),
    }
    return Frame(Axis(label, 0, 1, {}, (0.01, 0.01)), Axis("density", 0, len(rows), {}, (0.03, 0.01)), marks)


class Learnt(Plot):
    title = "Prior and posterior"
    caption = "Orange priors, blue posteriors; any truth is dashed."
    layers: ClassVar = ROW_LAYERS

    def frame(self, result: Any) -> Frame:
        if not result.points.size:
            return message("value", "density", "No draws yet")
        z = result.problem.normals(result.points[..., :-1])
        return stacked([_row(result, place, z[..., place]) for place in range(min(3, z.shape[2]))], "log scale")


def _row(result: Any, place: int, z: Floats) -> Row:
    problem = result.problem
    name, truth = problem.free[place], math.nan
    unit, centre, width = problem.laws[name]
    if problem.seen.truth is not None and name not in CHANCES and (value := getattr(SCENES[problem.scene], name, 0)):
        truth = (math.log(value) - unit - centre) / width
    reach = np.array([-PRIOR_REACH, PRIOR_REACH, truth, *np.percentile(z, [1, 99])])
    scale = Scale(math.floor(np.nanmin(reach)), math.ceil(np.nanmax(reach)), 0, 1)
    grid = scale.grid(41)
    prior = grid, np.r_[0, np.exp(-(grid[1:-1] ** 2) / 2), 0] / math.sqrt(2 * math.pi)
    low, high = problem.points(np.array([[scale.low], [scale.high]]))[:, place]
    ends = f"{float(f'{low:.2g}'):g}", f"{float(f'{high:.2g}'):g}"
    verdict = f"{z.std():.0%} as wide as the prior", MUTED
    return Row(written(result, name), verdict, scale, ends, [prior, scale.close_density(z)], [ORANGE, BLUE], truth)
