"""The information criteria of each size of a model."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from explorer.core.result import Estimate
from explorer.numerics.weights import normalised
from explorer.plots.counts import bars, whole_axis
from explorer.plots.layers import EXACT, Dots, Key, Lines, Marks, Shapes, joined, paths, points
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.series import key
from explorer.plots.theme import BLUE, GREEN, INK, MUTED, ORANGE, RED
from explorer.samplers.criteria.scorecard import COEFFICIENT, ESTIMATED, SCALES

PINK, SKY = 3, 4
COLOURS = {"BIC": RED, "sBIC": BLUE, ESTIMATED: SKY, "WBIC": GREEN, "DIC": PINK, "WAIC": ORANGE, "evidence": INK}
SHORT_NAMES = {ESTIMATED: "est. sBIC"}
#: The ticks of the scores plot, as depths below each criterion's best. It goes no deeper than the last.
DEPTHS = 0, 1, 3, 10, 30, 100, 300


def legend(x: Axis, y: Axis, names: Iterable[str], letters: int) -> Marks:
    return key(x, y.high, [(SHORT_NAMES.get(name, name), COLOURS[name]) for name in names], letters)


def whiskers(x: Sequence[float], estimates: Sequence[Estimate]) -> list[tuple]:
    """Two standard errors either side, as curves."""
    return [
        ([at, at], [each.value - 2 * each.se, each.value + 2 * each.se]) for at, each in zip(x, estimates, strict=True)
    ]


def size_axis(name: str, sizes: Sequence[int]) -> Axis:
    return whole_axis(name, sizes[0], sizes[-1])


class Scores(Plot):
    title = "Each criterion at each size"
    caption = "Each is measured down from its own best, the large dot. DIC and WAIC are multiplied by -1/2."
    layers: ClassVar = {
        "exact": EXACT,
        "curves": Lines(),
        "dots": Dots(size=5, alpha=1),
        "best": Dots(size=12, alpha=0.9),
        "key": Key(baseline="top"),
    }
    ghost = "curves"
    exact_parts: ClassVar = {"dots": INK, "best": INK, "key": INK}

    def frame(self, result: Any) -> Frame:
        criteria, chosen = result.extras["criteria"], result.extras["chosen"]
        if not chosen:
            return message(criteria["size"], "score", "The scores follow the first fit")
        sizes, curves = np.array(criteria["sizes"]), {}
        for place, name in enumerate(chosen):
            values = SCALES[name] * np.array([criteria[name][size].value for size in criteria["sizes"]])
            curves[name] = sizes + 0.045 * (place - (len(chosen) - 1) / 2), -np.arcsinh(values.max() - values)
        ticks = {-float(np.arcsinh(depth)): f"{-depth}" for depth in DEPTHS}
        low = max(min(ticks), min(-1.0, *(values.min() for _, values in curves.values())))
        x, y = size_axis(criteria["size"], criteria["sizes"]), Axis("score, less its best", low, -0.14 * low, ticks)
        colours, others = np.array([COLOURS[name] for name in curves]), [name for name in curves if name != "evidence"]
        across, up = np.moveaxis(np.array(list(curves.values())), 1, 0)
        marks = {
            "curves": joined([curves[name] for name in others], [COLOURS[name] for name in others]),
            "exact": joined([curves[name] for name in curves if name == "evidence"], INK),
            "dots": points(across, up, colours[:, None]),
            "best": points(across[np.arange(len(up)), up.argmax(axis=1)], 0, colours),
            "key": legend(x, y, curves, 70),
        }
        return Frame(x, y, marks)


class SizeChances(Plot):
    title = "The chance of each size"
    caption = "BIC and sBIC imply a posterior, as the evidence does."
    layers: ClassVar = {"bars": Shapes(alpha=0.85), "key": Key(baseline="top", size=11)}
    exact_parts: ClassVar = {"bars": INK, "key": INK}

    def frame(self, result: Any) -> Frame:
        criteria = result.extras["criteria"]
        names = [name for name in ("BIC", "sBIC", "evidence") if name in result.extras["chosen"]]
        if not names:
            return message(criteria["size"], "probability", "These follow the first fit")
        width = 0.8 / len(names)
        lefts = np.add.outer(width * np.arange(len(names)) - 0.4, criteria["sizes"]).ravel()
        values = np.array([[criteria[name][size].value for size in criteria["sizes"]] for name in names])
        chances = np.concatenate([normalised(row) for row in values])
        x = size_axis(criteria["size"], criteria["sizes"])
        y = Axis("probability", 0, 1.2, {0.0: "0", 0.5: "0.5", 1.0: "1"}, (0, 0.02))
        colours = np.repeat([COLOURS[name] for name in names], len(criteria["sizes"]))
        return Frame(x, y, {"bars": bars(lefts, lefts + width, chances, colours), "key": legend(x, y, names, 36)})


class EstimatedCoefficients(Plot):
    title = "Learning coefficient at each size"
    caption = "Theory takes sBIC's choice as the truth."
    layers: ClassVar = {
        "exact": EXACT,
        "lines": Lines(width=1.5),
        "dots": Dots(size=7, alpha=1),
        "key": Key(baseline="top", size=11),
    }
    ghost = "dots"
    exact_parts: ClassVar = {"key": INK}

    def frame(self, result: Any) -> Frame:
        criteria, sizes = result.extras["criteria"], result.extras["criteria"]["sizes"]
        if not (found := criteria.get(COEFFICIENT)):
            return message(criteria["size"], "λ", "Imai's estimate needs draws")
        truth, places = sizes.index(result.extras["chosen"]["sBIC"]), np.arange(len(sizes))
        halves = np.array([criteria["parameters"][size] / 2 for size in sizes])
        values = [each.value for each in found.values()]
        x, y = size_axis(criteria["size"], sizes), Axis("λ", 0, 1.25 * max(halves.max(), *values))
        theory = "known" if criteria["coefficients are"] == "known" else "bound"
        marks = {
            "exact": paths([sizes], [criteria["coefficients"][places, np.minimum(places, truth)]], INK),
            "lines": joined(
                [(sizes, halves), *whiskers(list(found), list(found.values()))], [MUTED] + [GREEN] * len(found)
            ),
            "dots": points(list(found), values, GREEN),
            "key": key(x, y.high, [("d/2", MUTED), (theory, INK), ("Imai", GREEN)], 36),
        }
        return Frame(x, y, marks)
