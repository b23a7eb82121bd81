"""Where the prior's and the posterior's mass lies, for either of the lab's problems."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.families.vague.point_null import PointNull
from explorer.families.vague.problem import VAGUEST
from explorer.labs.vague_priors.paradox import CHANCE, chances
from explorer.plots.layers import EXACT, Dots, Key, Lines, paths, points
from explorer.plots.plot import PERCENT, Axis, Frame, Plot
from explorer.plots.series import key
from explorer.plots.theme import BLUE, GREEN, INK, ORANGE

CUMULATIVE = Axis("chance of θ or less", 0, 1, PERCENT, (0.04, 0.04))
LEAST_POWER = -14


def _grid(low: float, high: float) -> tuple[Axis, np.ndarray]:
    """With points just either side of 0 and 1, so that a jump there is upright."""
    across = Axis("θ", low, high)
    jumps = [each + (high - low) * side for each in (0, 1) for side in (-1e-9, 0, 1e-9) if low <= each <= high]
    return across, np.union1d(np.linspace(*across.limits(), 200), jumps)


class PriorMass(Plot):
    title = "The prior's mass"
    caption = "A jump is a point mass. A flat stretch holds nothing."
    layers: ClassVar = {"prior": Lines(width=2.5), "limit": EXACT}
    ghost = "prior"
    exact_layers = ("limit",)

    def frame(self, result: Any) -> Frame:
        problem = result.problem
        across, theta = _grid(*((-6.0, 6.0) if isinstance(problem, PointNull) else problem.family.view))
        marks = {"prior": paths([theta], [problem.laws()["prior"].cdf(theta)], ORANGE)}
        if getattr(problem, "sequence", "") == "beta":
            marks["limit"] = paths([theta], [(theta >= 0) / 2 + (theta >= 1) / 2], INK)
        return Frame(across, CUMULATIVE, marks)


class PosteriorMass(Plot):
    title = "The posterior"
    caption = "Dashed: its limit as the prior grows vague."
    layers: ClassVar = {"posterior": Lines(width=2.5), "limit": EXACT}
    ghost = "posterior"
    exact_layers = ("limit",)

    def frame(self, result: Any) -> Frame:
        problem, laws = result.problem, result.problem.laws()
        if isinstance(problem, PointNull):
            mean, sd = problem.alternative(math.inf)
            low, high = min(mean - 3.5 * sd, -sd), max(mean + 3.5 * sd, sd)
        elif problem.sequence == "beta":
            low, high = problem.family.view
        else:
            mean, sd = laws["limit"].mean, laws["limit"].sd or 0.5
            low, high = max(mean - 4 * sd, 0 if "count" in problem.family.uses else -math.inf), mean + 4 * sd
        across, theta = _grid(low, high)
        marks = {
            name: paths([theta], [laws[name].cdf(theta)], role) for name, role in (("posterior", BLUE), ("limit", INK))
        }
        return Frame(across, CUMULATIVE, marks)


class TowardsTheLimit(Plot):
    title = "Out to a trillion"
    caption = "The dot marks the present settings."
    layers: ClassVar = {"curves": Lines(width=2.5), "here": Dots(size=9, alpha=1), "key": Key(baseline="top")}
    ghost = "curves"

    def frame(self, result: Any) -> Frame:
        problem, x = result.problem, np.linspace(0, math.log10(VAGUEST), 121)
        ticks = {0.0: "1", 4.0: "1e4", 8.0: "1e8", 12.0: "1e12"}
        if isinstance(problem, PointNull):
            across = Axis("sample size N, with z held", 0, x[-1], ticks)
            return Frame(across, CHANCE, chances(problem, x, problem.prior_width, 10**x, problem.sample_size))
        family, across = problem.family, Axis("n", 0, x[-1], ticks)

        def powers(n: Any) -> np.ndarray:
            return np.maximum(np.array([family.log_mass(n), family.log_evidence(n)]) / math.log(10), 2 * LEAST_POWER)

        window = "mass in [{:g}, {:g}]".format(*family.window)
        marks = {
            "curves": paths([x, x], powers(10**x), [ORANGE, GREEN]),
            "here": points(math.log10(problem.n), powers(problem.n), [ORANGE, GREEN]),
            "key": key(across, 3, [(window, ORANGE), ("evidence", GREEN)], 36),
        }
        return Frame(across, Axis("chance", LEAST_POWER, 3, {0.0: "1", -6.0: "1e-6", -12.0: "1e-12"}, (0, 0)), marks)
