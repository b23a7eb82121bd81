"""The exact limit of Gibbs sampling in each order, the chains' visits, and where the conditionals clash."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.families.adversarial.conditionals import ORDERS, ROUNDING
from explorer.plots.layers import Lines, Raster, Text, paths, raster, rasters, words
from explorer.plots.plot import Axis, Frame, Panel, Plot
from explorer.plots.theme import BLUE, FAINT, GREEN, INK, MUTED, ORANGE

ACROSS, UP = 1.5, 1.3
#: Each panel's column and row: the two orders and the clash above, and the other orders and the chains below.
PLACES = (0, 1), (1, 1), (0, 0), (1, 0), (2, 0), (2, 1)


class ScanLimits(Plot):
    title = "One limit for each order"
    caption = (
        "If some joint law had both conditionals, the first two limits would be that law, and the clash would vanish."
    )
    layers: ClassVar = {
        "maps": Raster(),
        "frames": Lines(width=1),
        "titles": Text(size=13),
        "under": Text(align="center", baseline="top"),
        "upright": Text(align="center", angle=90),
    }
    exact_parts: ClassVar = {"maps": slice(len(ORDERS))}

    def frame(self, result: Any) -> Frame:
        problem, visits, scan = result.problem, result.traces["visits"], result.method.scan
        tables, clash = problem.tables, problem.tables.clash()
        laws, worst = [*problem.limits.values(), visits], np.abs(clash).max()
        colours: list[Any] = [
            *(GREEN if order == scan else BLUE for order in ORDERS),
            GREEN,
            np.where(clash.T[::-1] > 0, ORANGE, BLUE),
        ]
        strengths = [(law / (law.max() or 1.0)) ** 0.6 for law in laws] + [np.abs(clash) / max(worst, 0.1)]
        names = [*(f"Exact: {order}" for order in ORDERS), f"Chains: {scan}"]
        titles = [_titled(name, tables.correlation(law)) for name, law in zip(names, laws, strict=True)]
        titles.append("No clash" if worst < ROUNDING else f"The clash, up to {worst:.2g}")
        x, y = (problem.label_of(name) for name in "xy")
        spans = [((ACROSS * column, ACROSS * column + 1), (UP * row, UP * row + 1)) for column, row in PLACES]
        marks = {
            "maps": rasters(
                *(raster(c, s.T[::-1], *span) for c, s, span in zip(colours, strengths, spans, strict=True))
            ),
            "frames": paths(
                [np.take(a, [0, 0, 1, 1, 0]) for a, _ in spans], [np.take(b, [0, 1, 1, 0, 0]) for _, b in spans], FAINT
            ),
            "titles": words(*[(a[0], b[1] + 0.01, title, INK) for (a, b), title in zip(spans, titles, strict=True)]),
            "under": words(*[(a[0] + 0.5, b[0], x, MUTED) for a, b in spans]),
            "upright": words(*[(a[0] - 0.02, b[0] + 0.5, y, MUTED) for a, b in spans]),
        }
        axes = Axis(x, ticks={}, padding=(0, 0)), Axis(y, ticks={}, padding=(0, 0))
        return Frame(
            Axis("", 0, 2 * ACROSS + 1, {}, (0.04, 0.02)),
            Axis("", 0, UP + 1, {}, (0.06, 0.06)),
            marks,
            panels=tuple(Panel(*axes, *span, title) for span, title in zip(spans, titles, strict=True)),
            scaffolding=("frames", "titles", "under", "upright"),
            narrowest=1.9,
            square=True,
        )


def _titled(name: str, correlation: float) -> str:
    return name if math.isnan(correlation) else f"{name}, r = {round(correlation, 2) + 0:.2f}".replace("-", "−")
