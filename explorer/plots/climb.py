"""EM's way to the maximum of the likelihood."""

from typing import Any, ClassVar

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Lines, Text, paths, words
from explorer.plots.panels import Scale, written
from explorer.plots.plot import Axis, Frame, Panel, Plot, evenly, message
from explorer.plots.theme import GREEN, INK

ROWS, MOST_CHAINS, MOST_POINTS, HEIGHT = 4, 4, 160, 0.75


def exact_maximum(problem: Any) -> Floats | None:
    return problem.remember("maximum", problem.exact_maximum)


class EMCourse(Plot):
    title = "EM's course"
    caption = "Independent runs, whose steps shrink. Any dashes are the exact maximum."
    layers: ClassVar = {"courses": Lines(width=1.2, alpha=0.7), "exact": EXACT, "names": Text()}

    def frame(self, result: Any) -> Frame:
        if "course" not in result.traces:
            return message("iterations", "value", "EM has yet to start")
        (iterations, course), exact = result.traces["course"], exact_maximum(result.problem)
        names = [written(result, name) for name in result.problem.prior.names[:ROWS]]
        some = np.unique(np.r_[0, np.arange(len(iterations))[evenly(len(iterations), MOST_POINTS)]])
        end, lines, levels, texts = max(int(iterations[-1]), 10), [], [], []
        ticks: dict[float, str] = {}
        x, panels = Axis("iterations", 0, end, padding=(0, 0.01)), []
        for index, name in enumerate(names):
            values, late = course[:MOST_CHAINS, some, index], course[:, len(iterations) // 2 :, index].mean()
            target = np.empty(0) if exact is None else exact[index : index + 1]
            scale = Scale.around(np.r_[values.ravel(), target.repeat(len(some))], len(names) - 1 - index, HEIGHT)
            lines += list(scale.place(np.clip(values, scale.low, scale.high)))
            levels += [[level] * 2 for level in scale.place(target)]
            ticks |= scale.ticks()
            text = f"{name} = {scale.text(late)}" + "".join(f", exact {scale.text(value)}" for value in target)
            texts.append((0, scale.start + HEIGHT, text, INK))
            panels.append(Panel(x, scale.axis(name), (0, end), scale.span, text))
        marks = {
            "courses": paths([iterations[some]] * len(lines), lines, GREEN),
            "exact": paths([[0, end]] * len(levels), levels, INK),
            "names": words(*texts),
        }
        y = Axis("value", 0, len(names), ticks, (0.02, 0.02))
        return Frame(x, y, marks, panels=tuple(panels), scaffolding=("names",))
