"""A population of points over the likelihood's contours."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
from contourpy import contour_generator
from scipy.special import ndtri

from explorer.numerics.jit import Floats
from explorer.plots.layers import Dots, Lines, Text, paths, points, words
from explorer.plots.panels import Scale, leading, parameter_labels
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.theme import BLUE, INK, MUTED, ORANGE

GRID, REACH = 101, 2.9
PANEL, MOST_POINTS = 0.94, 400
CONTOUR_ERROR = 0.001  # of a panel's side: about a third of a pixel
MASSES_INSIDE = np.array([0.6, 0.25, 0.08, 0.02])


class Surface(NamedTuple):
    """The log-likelihood over the first two parameters, with any others at their prior medians."""

    x: Floats
    y: Floats
    heights: Floats
    levels: Floats

    @classmethod
    def of(cls, problem: Any) -> "Surface":
        prior = problem.prior
        ends = prior.from_normal(np.outer([-8, 0, 8], np.ones(prior.dimension)))[:, 0]
        bounded = ends[2] - ends[1] < 2 * (prior.from_normal(np.full(prior.dimension, REACH))[0] - ends[1])
        line = ndtri(np.linspace(1e-9, 1 - 1e-9, GRID)) if bounded else np.linspace(-REACH, REACH, GRID)
        z = np.zeros((GRID, GRID, prior.dimension))
        z[..., 0], z[..., 1] = np.meshgrid(line, line)
        heights = problem.target(0, 1).log_likelihood(z.reshape(-1, prior.dimension)).reshape(GRID, GRID)
        thetas = prior.from_normal(z)
        return cls(thetas[0, :, 0], thetas[:, 0, 1], heights, np.quantile(heights, 1 - MASSES_INSIDE))

    def contours(self, levels: Any) -> Floats:
        """As one broken line (2, vertices)."""
        generator = contour_generator(self.x, self.y, self.heights, line_type="ChunkCombinedNan")
        lines: list[Any] = [generator.lines(level)[0][0] for level in levels]
        gap = np.full((1, 2), np.nan)
        line = np.concatenate([gap, *(part for line in lines if line is not None for part in (line, gap))])
        return line[_telling(line / [np.ptp(self.x), np.ptp(self.y)])].T


def _telling(line: Floats) -> np.ndarray:
    """Which vertices of a broken line are needed, since the browser strokes them all at every frame.

    A chord strays from an arc by an eighth of its length times its turn, so the root of that product is rationed.
    """
    steps = np.diff(line[:, 0] + 1j * line[:, 1])
    moving = steps != 0  # a contour through a grid point repeats it
    steps = steps[moving]
    bends = np.sqrt(abs(np.angle(steps[1:] * steps[:-1].conj())) * (abs(steps[1:]) + abs(steps[:-1])) / 2)
    rations = np.nancumsum(bends) // math.sqrt(8 * CONTOUR_ERROR)
    needed = np.r_[True, moving]
    needed[np.flatnonzero(moving)[:-1] + 1] = np.isnan(bends) | (np.diff(rations, prepend=0) > 0)
    return needed


class Population(Plot):
    title = "Population"
    caption = (
        "The points over the likelihood's contours: at the start, half-way, and at the moment on the slider below."
    )
    layers: ClassVar = {
        "contours": Lines(width=1.2, alpha=0.4),
        "points": Dots(size=4.5, alpha=0.7),
        "floors": Lines(width=1.8),
        "moments": Text(size=13),
    }
    ghost = "points"

    def frame(self, result: Any) -> Frame:
        problem, stages = result.problem, result.traces["stages"]
        if problem.prior.dimension < 2:
            return message("", "", "This map needs two parameters. Raise the dimension.")
        surface = problem.remember("surface", lambda: Surface.of(problem))
        contours = problem.remember("contours", lambda: surface.contours(surface.levels))
        panels = [Scale(surface.x[0], surface.x[-1], panel, PANEL) for panel in range(3)]
        up = Scale(surface.y[0], surface.y[-1], 0, 1)
        now = round(result.moment * (len(stages) - 1))
        dots, floors, moments = [np.empty((2, 0))], [], []
        for across, stage in zip(panels, [stages[0], stages[now // 2], stages[now]] if stages else [], strict=False):
            thetas = problem.prior.from_normal(stage.states[:MOST_POINTS, 1:])
            dots.append(np.stack([across.place(thetas[:, 0]), up.place(thetas[:, 1])]))
            moments.append((across.start, 1.02, _moment(result.method.key, stage.level), INK))
            if result.method.key == "nested" and problem.prior.dimension == 2 and stage.level < 0:
                x, y = surface.contours([stage.states[:, 0].min()])
                floors.append((across.place(x), up.place(y)))
        if not stages:  # the first population is still being drawn
            first, second = (values.ravel()[:MOST_POINTS] for _, values in leading(result, 2))
            dots.append(np.stack([panels[0].place(first), up.place(second)]))
            moments.append((0, 1.02, "Drawing from the prior", INK))
        x, y = np.concatenate(dots, axis=1)
        marks = {
            "contours": paths([across.place(contours[0]) for across in panels], [up.place(contours[1])] * 3, MUTED),
            "points": points(x, y, BLUE),
            "floors": paths([x for x, _ in floors], [y for _, y in floors], ORANGE),
            "moments": words(*moments),
        }
        names = parameter_labels(result)
        ticks = {at: text for across in panels for at, text in across.ticks().items()}
        return Frame(
            Axis(names[0], 0, 2 + PANEL, ticks, (0.005, 0.005)), Axis(names[1], 0, 1, up.ticks(), (0.03, 0.16)), marks
        )


def _share(log_share: float) -> str:
    powers = -log_share / math.log(10)
    if powers < 3:
        return f"{100 * math.exp(log_share):.3g}%"
    return f"1 part in {float(f'{10**powers:.2g}'):,.0f}" if powers < 9 else f"1 part in 1e{powers:.0f}"


def _moment(method: str, level: float) -> str:
    if method == "nested":
        return f"{_share(level)} of the prior is left"
    return f"β = {level:.3g}" + {0.0: ": the prior", 1.0: ": the posterior"}.get(level, "")
