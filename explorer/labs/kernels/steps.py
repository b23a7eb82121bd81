"""The lead plot: both kernels' latest steps, each on a map and in a ledger."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from explorer.labs.kernels import chart, ledger
from explorer.labs.kernels.chart import Chart
from explorer.labs.kernels.recipes import recipe_of
from explorer.labs.kernels.scene import Scene
from explorer.labs.kernels.sketch import Sketch
from explorer.plots.layers import Dots, Lines, Raster, Shapes, Text, rasters
from explorer.plots.panels import written
from explorer.plots.plot import Axis, Frame, Plot, message, short
from explorer.plots.theme import BLUE, MUTED, RED
from explorer.samplers.pairing.ground import has_landmarks

WINE = 8
COLOURS = BLUE, WINE
#: In pixels.
FOOT, TITLE, GAP, BETWEEN = 18.0, 24.0, 8.0, 16.0
BESIDE_MAPS = 2 * (GAP + ledger.WIDTH) + BETWEEN
WIDTH, HEIGHT = 2 * chart.SIDE + BESIDE_MAPS, FOOT + chart.SIDE + TITLE
NARROWEST_MAP = 170.0
WAITING = "No step has been taken yet"


def names_of(result: Any, most: int = 2) -> list[str]:
    """Of the first few parameters."""
    return [written(result, name) for name in list(result.draws)[: min(most, result.points.shape[2])]]


def charts_of(result: Any, aspect: float = math.inf) -> list[Chart]:
    """Where room is short, the maps give way before the words do."""
    width = max((min(aspect * HEIGHT, WIDTH) - BESIDE_MAPS) // 2, NARROWEST_MAP)
    ground, nested = result.traces["ground"], result.problem.key == "one-or-two"
    lefts = 0, width + GAP + ledger.WIDTH + BETWEEN
    return [Chart(ground, complex(left, FOOT), nested, width) for left in lefts]


class Steps(Plot):
    title = "One step"
    caption = (
        "Every kernel draws, maps, takes a ratio and decides. Step goes on by one phase. Click to start elsewhere."
    )
    paper_caption = "Each kernel's latest step, over the draws of its first chain and the posterior."
    to_scale = True
    layers: ClassVar = {
        "shading": Raster(),
        "ground": Lines(width=1, alpha=0.4),
        "wash": Shapes(alpha=0.1),
        "haze": Shapes(alpha=0.14),
        "draws": Dots(size=4, alpha=0.32),
        "trail": Lines(width=1, alpha=0.5),
        "fine": Lines(width=1.3),
        "bold": Lines(width=2.1),
        "beads": Dots(size=5, alpha=1),
        "solid": Shapes(alpha=1),
        "balls": Dots(size=13, alpha=1),
        "title": Text(baseline="middle", size=16),
        "heading": Text(baseline="middle", size=14),
        "total": Text(align="right", baseline="middle", size=14),
        "text": Text(baseline="middle", size=ledger.SIZE),
        "figure": Text(align="right", baseline="middle", size=ledger.SIZE),
        "note": Text(baseline="middle", size=11),
        "tick": Text(align="center", baseline="middle", size=11),
    }

    def __init__(self, moment: float | None = None) -> None:
        """`moment` is how far the step has unfolded: 0.25 after the draw, 0.5 after the map, and 1 at its end."""
        self.moment = moment
        self._backdrop: tuple = (None,)

    def frame(self, result: Any) -> Frame:
        if not result.steps:
            return message("", "", WAITING)
        moment = result.moment if self.moment is None else self.moment
        sketch, charts, names, panels = Sketch(), charts_of(result, self.aspect), names_of(result), []
        width = charts[0].width
        half = width + GAP + ledger.WIDTH
        if self._backdrop[0] is not charts[0].ground or self._backdrop[3] != width:
            self._backdrop = (
                charts[0].ground,
                rasters(*(each.shading() for each in charts)),
                charts[0].contours(has_landmarks(result.problem)),
                width,
            )
        for own, side, colour in zip(charts, result.traces["sides"], COLOURS, strict=True):
            recipe, top = recipe_of(side), own.corner + 1j * chart.SIDE
            own.draw_axes(sketch, names)
            sketch.line("ground", own.corner + self._backdrop[2], MUTED)
            sketch.write("title", top + 13j, short(recipe.title, 30), colour)
            if side.broken:
                sketch.write(
                    "total", top + half + 13j, f"broken: no {' or '.join(side.broken)}".replace("jac", "Jac"), RED
                )
            elif math.isfinite(side.step_size):
                sketch.write("figure", top + half - ledger.INDENT + 12j, f"step size {side.step_size:.2g}", MUTED)
            Scene(sketch, own, side, recipe, colour, moment).draw()
            ledger.write_ledger(sketch, top + width + GAP, side, recipe, colour, moment)
            panels.append(own.panel(names, recipe.title + ", broken" * bool(side.broken)))
        return Frame(
            Axis("", 0, 2 * half + BETWEEN, {}, (0.002, 0)),
            Axis("", 0, HEIGHT, {}, (0, 0)),
            sketch.marks() | {"shading": self._backdrop[1]},
            panels=tuple(panels),
            scaffolding=("wash", *(name for name, layer in self.layers.items() if isinstance(layer, Text))),
            narrowest=2.0,
            square=True,
        )

    def clicked(self, result: Any, x: float, y: float) -> Mapping[str, Any] | None:
        starts = [each.point_at(complex(x, y)) for each in charts_of(result, self.aspect)] if result.steps else []
        return next(({"start": start} for start in starts if start), None)
