"""Where each shortcut moves the posterior of a Poisson INAR(1), computed without simulating."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from explorer.families.inar.first_order import steady_mean, transitions, with_tolerance
from explorer.numerics.jit import Floats
from explorer.numerics.weights import normalised
from explorer.plots.layers import EXACT, Dots, Key, Lines, joined, points
from explorer.plots.plot import Axis, Frame, Plot, evenly, message
from explorer.plots.series import key
from explorer.plots.theme import BLUE, GREEN, INK, RED

Moments = tuple[Floats, Floats]
PINK = 3
TOLERANCES = {1: GREEN, 2: PINK}
HIGHEST_COUNT, MOST_DOTS = 60, 300
#: The grids have this many points each way, and reach this many standard deviations.
SIDE, REACH, ZOOMS = 30, 6.0, 3
#: The radius that holds nine tenths of a normal law in the plane.
NINETY = 2.146
LOG_CHANCES = np.r_[-700, np.linspace(-24, 0, 97)]


def _grid(around: Moments) -> Floats:
    mean, sd = around[0], np.sqrt(np.diag(around[1]))
    low, high = np.maximum(mean - REACH * sd, 0), np.minimum(mean + REACH * sd, [1, np.inf])
    axes = low + (high - low) * (np.arange(SIDE)[:, None] + 0.5) / SIDE
    return np.stack(np.meshgrid(*axes.T), axis=-1).reshape(-1, 2)


def _moments(problem: Any, grid: Floats, log_likelihood: Floats) -> Moments:
    weights = normalised(log_likelihood - grid[:, 1] / problem.expected_lambda)
    apart = grid - weights @ grid
    return weights @ grid, (apart.T * weights) @ apart + 1e-12 * np.eye(2)


def tolerant(problem: Any, tolerance: int) -> Moments:
    """The mean and covariance of alpha and lambda."""

    def close_in() -> Moments:
        mean, sd = problem.exact_moments()
        found = mean, np.diag((3 * sd) ** 2)
        for _ in range(ZOOMS):
            grid = _grid(found)
            found = _moments(problem, grid, with_tolerance(problem.observed_data(), problem.counted(), grid, tolerance))
        return found

    return problem.shared(("tolerance", tolerance), close_in)


def steady(problem: Any, particles: int, cap: int) -> Moments:
    """The same for the steady estimate, with no rescue."""

    def steps() -> tuple[Floats, np.ndarray, Floats]:
        counts, times, (mean, spread) = problem.observed_data(), np.flatnonzero(problem.counted()), tolerant(problem, 0)
        pairs, repeats = np.unique(np.c_[counts[times - 1], counts[times]].astype(int), axis=0, return_counts=True)
        grid = _grid((mean, 2 * spread))
        return grid, repeats, special.xlogy(1, transitions(grid, pairs.max())[pairs[:, 0], pairs[:, 1]])

    def weigh() -> Moments:
        grid, repeats, log_chances = problem.shared("steps", steps)
        log_means = np.log(steady_mean(np.exp(LOG_CHANCES), particles, cap))
        return _moments(problem, grid, repeats @ np.interp(log_chances, LOG_CHANCES, log_means))

    return problem.shared(("steady", particles, cap), weigh)


def _ring(moments: Moments) -> Floats:
    turns = np.linspace(0, 2 * np.pi, 49)
    circle = NINETY * np.array([np.cos(turns), np.sin(turns)])
    return np.maximum(moments[0][:, None] + np.linalg.cholesky(moments[1]) @ circle, 0)


class CountBias(Plot):
    title = "What each shortcut aims at"
    caption = "Rings hold about 90% of each target. Dots are this run's draws."
    layers: ClassVar = {
        "draws": Dots(size=3, alpha=0.45),
        "rings": Lines(width=2),
        "exact": EXACT,
        "key": Key(baseline="top", size=11),
    }
    ghost = "draws"

    def frame(self, result: Any) -> Frame:
        problem = result.problem
        plain = (problem.order, problem.ma_order, problem.innovations) == (1, 0, "poisson")
        if not (plain and np.nanmax(problem.observed_data()) <= HIGHEST_COUNT and problem.grid):
            return message("α", "λ", "Only for a Poisson INAR(1) of low counts")
        targets = {
            f"within {tolerance}": (tolerant(problem, tolerance), colour) for tolerance, colour in TOLERANCES.items()
        }
        if "cap" in result.extras:
            targets["steady"] = steady(problem, result.extras["particles"], result.extras["cap"]), RED
        exact, rings = _ring(tolerant(problem, 0)), [_ring(moments) for moments, _ in targets.values()]
        every, draws = np.hstack([exact, *rings]), result.points.reshape(-1, 2)
        draws = draws[evenly(len(draws), MOST_DOTS)]
        low, high = every.min(axis=1), every.max(axis=1)
        x, top = Axis("α", low[0], high[0], padding=(0.08, 0.08)), high[1] + 0.3 * (high[1] - low[1])
        entries = [("exact", INK), *((name, colour) for name, (_, colour) in targets.items())]
        marks = {
            "draws": points(draws[:, 0], draws[:, 1], BLUE),
            "rings": joined(rings, [colour for _, colour in targets.values()]),
            "exact": joined([exact], INK),
            "key": key(x, top, entries, 36),
        }
        return Frame(x, Axis("λ", low[1], top, padding=(0.05, 0.02)), marks)
