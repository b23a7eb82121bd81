"""What Euler's steps do to the posterior, however well it is sampled."""

from typing import Any, ClassVar

import numpy as np

from explorer.plots.layers import EXACT, Lines, Shapes, Text, paths
from explorer.plots.panels import written
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.series import key
from explorer.plots.theme import BLUE, INK

VOLATILITY = 1


class EulerBias(Plot):
    title = "Euler's bias"
    caption = "Both are exact. No sampler can close the gap."
    layers: ClassVar = {
        "heap": Shapes(alpha=0.3),
        "outline": Lines(),
        "exact": EXACT,
        "key": Text(baseline="top", size=11),
    }
    ghost = "outline"

    def __init__(self) -> None:
        self._process: Any = None  # kept, since the number of steps does not change it

    def frame(self, result: Any) -> Frame:
        problem, index = result.problem, result.traces.get("watched", VOLATILITY)
        name = written(result, problem.prior.names[index])
        if (process := self._process) is None or process.values() != problem.values() | {"euler_steps": 0}:
            process = self._process = problem.replace(euler_steps=0)
        if not (process.exact() and problem.exact()):
            return message(name, "", "The posterior is too thin a ridge for an exact answer")
        mean, sd = (each[index] for each in process.exact_moments())
        values = np.linspace(max(mean - 3.5 * sd, 0), mean + 3.5 * sd, 100)
        true, gridded = (np.r_[0, each.exact_density(index, values), 0] for each in (process, problem))
        x, top = Axis(name, values[0], values[-1], padding=(0.01, 0.01)), 1.25 * max(true.max(), gridded.max())
        values, steps = np.r_[values[0], values, values[-1]], problem.steps_between
        entries = [(f"{steps} step{'s' * (steps != 1)}", BLUE)] * bool(steps) + [("the true process", INK)]
        marks = {
            "heap": paths([values], [gridded], BLUE),
            "outline": paths([values[1:-1]], [gridded[1:-1]], BLUE),
            "exact": paths([values[1:-1]], [true[1:-1]], INK),
            "key": key(x, top, entries, 40),
        }
        return Frame(x, Axis("density", 0, top, {}, (0.01, 0.01)), marks)
