"""Tables of the mean of S against beta.

A small lattice is simulated over the whole range. On a large one the posterior is far too narrow for that, and a
smaller lattice is no stand-in: near the transition its edges shift beta by several posterior standard deviations. So a
small tile only says where to look, and the lattice itself, mask and all, is simulated there.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import isotonic_regression

from explorer.core.abandoning import stop_if_abandoned
from explorer.families.potts.layout import BOTH, GIBBS, MOVE, Lattice
from explorer.families.potts.simulating import course
from explorer.numerics.jit import Floats
from explorer.numerics.random import streams
from explorer.numerics.ranks import ess_and_rhat
from explorer.numerics.threads import for_each
from explorer.samplers.constants.tables import Curve

MOST_SITES_FOR_WHOLE, POINTS = 64 * 64, 40
#: Site updates for a whole table, and for the last round of a focused one.
WHOLE_EFFORT, FOCUSED_EFFORT = 2e8, 3e8
MOST_SWEEPS, MOST_FOCUSED_SWEEPS, FEWEST_SWEEPS = 8000, 2000, 130
TILE, TILE_SWEEPS, HIGHEST = 40, 60, 5.0
#: How far in beta the tile's curve may be from a large lattice's.
TILE_ERROR = 0.02
MOST_PROBES = 5
#: This far from the transition, Gibbs sweeps forget sooner for their cost than cluster sweeps do.
CALM, GIBBS_FOR_ONE = 0.15, 3


def _side(lattice: Lattice) -> float:
    """That of the square with as much edge for its area."""
    return 2 * lattice.sites / (2 * lattice.sites - lattice.edges)


def measured(lattice: Lattice, betas: Floats, sweeps: int, threads: int, purpose: str = "") -> Curve:
    """Each chain starts in the phase that is stable at its beta, so that no phase is dragged across the transition."""
    rows, lanes = np.zeros((len(betas), 4)), streams(0, f"potts table {purpose}", len(betas))
    data = {move: lattice.data(numbers={MOVE: move}) for move in (BOTH, GIBBS)}

    def measure(point: int) -> None:
        stop_if_abandoned()
        calm = abs(betas[point] - lattice.critical) > CALM + 6 / _side(lattice)
        count = sweeps * (GIBBS_FOR_ONE if calm else 1)
        series = course(data[GIBBS if calm else BOTH], lattice.auxiliary(), betas[point], count, lanes[point], True)
        kept = series[min(count // 2, 40 + count // 8) :]
        worth = min(ess_and_rhat(kept[None].copy())[0], len(kept)) if np.ptp(kept) else len(kept)
        variance = max(kept.var(), 1 / len(kept))
        rows[point] = kept.mean(), variance, math.sqrt(variance / worth), count

    for_each(measure, len(betas), threads)
    return Curve(np.array(betas), rows[:, 0], rows[:, 1], rows[:, 2], int(rows[:, 3].sum()))


def whole_curve(lattice: Lattice, highest: float, threads: int, sweeps: int | None = None) -> Curve:
    """Points crowd round the transition, which free edges move to a little above the critical value."""
    side, chance = _side(lattice), 1 / lattice.labels
    centre, width = lattice.critical + 1 / side, 3 / side
    first, last = np.arcsinh((np.array([0, highest]) - centre) / width)
    betas = centre + width * np.sinh(np.linspace(first, last, POINTS))
    betas[[0, -1]] = 0, highest
    curve = measured(lattice, betas, sweeps or min(int(WHOLE_EFFORT / POINTS / lattice.sites), MOST_SWEEPS), threads)
    curve.mean[0], curve.variance[0] = lattice.edges * chance, lattice.edges * chance * (1 - chance)
    curve.error[0] = 0
    return curve._replace(mean=isotonic_regression(curve.mean).x, first=lattice.sites * math.log(lattice.labels))


@lru_cache(64)
def _sketch(tile: Lattice) -> Curve:
    return whole_curve(tile, HIGHEST, 1, TILE_SWEEPS)


def rough_curve(lattice: Lattice) -> Curve:
    """From short runs. A large lattice's is a tile's, in proportion to the edges."""
    tile = lattice if lattice.inside.size <= MOST_SITES_FOR_WHOLE else Lattice.square(TILE, lattice.labels)
    curve = _sketch(tile)
    scale = lattice.edges / tile.edges
    variance = scale * curve.variance
    work = math.ceil(curve.work * tile.sites / lattice.sites)
    return Curve(curve.grid, scale * curve.mean, variance, scale * curve.error + TILE_ERROR * variance, work)


def beta_at(curve: Curve, statistic: float, highest: float) -> float:
    """Where the mean of S is this."""
    return min(float(np.interp(statistic, curve.mean, curve.grid)), highest)


def _amended(curve: Curve, new: Curve) -> Curve:
    """The old points outside the new ones' span stay, if they keep the mean rising and are not too close to tell."""
    mean, margin = isotonic_regression(new.mean).x, 0.25 * np.diff(new.grid).mean()
    below = (curve.grid < new.grid[0] - margin) & (curve.mean + curve.error < mean[0])
    above = (curve.grid > new.grid[-1] + margin) & (curve.mean - curve.error > mean[-1])
    below[0], above[-1] = new.grid[0] > curve.grid[0], new.grid[-1] < curve.grid[-1]
    grid, mean, variance, error = (
        np.r_[old[below], own, old[above]] for old, own in zip(curve[:4], (new.grid, mean, *new[2:4]), strict=True)
    )
    return Curve(grid, np.maximum.accumulate(mean), variance, error, curve.work + new.work)


def focused_curve(lattice: Lattice, highest: float, settled: Callable[[Curve], float], threads: int) -> Curve:
    """`settled` gives the observed S. For a hidden field that depends on beta, and so on the curve so far.

    Pairs of short runs close in on it, and long ones then straddle it.
    """
    curve, reach = rough_curve(lattice), TILE_ERROR
    points = 2 * int(np.clip(FOCUSED_EFFORT / (2 * 2 * FEWEST_SWEEPS * lattice.sites), 1, 3))
    sweeps = int(np.clip(FOCUSED_EFFORT / (points * lattice.sites), FEWEST_SWEEPS, MOST_FOCUSED_SWEEPS))

    def around(beta: float, offsets: Floats) -> Floats:
        return offsets + np.clip(beta, -offsets[0], max(highest - offsets[-1], -offsets[0]))

    beta = beta_at(curve, settled(curve), highest)
    for probe in range(MOST_PROBES):
        pair = measured(lattice, around(beta, np.array([-reach, reach])), sweeps // 5, threads, f"probe {probe}")
        curve = _amended(curve, pair)
        last, beta = beta, beta_at(curve, settled(curve), highest)
        spread = math.sqrt(2 * reach / max(pair.mean[1] - pair.mean[0], pair.variance.min() * reach))
        if abs(beta - last) <= reach <= 12 * spread:
            break
        reach = max(3 * spread, reach / 3, abs(beta - last) / 3)
    offsets = spread * np.linspace(-1, 1, points) * (3 + points / 2)
    curve = _amended(curve, measured(lattice, around(beta, offsets), sweeps, threads))
    # A short run's variance is poor, and the slope between its mean and the next is better.
    slopes = PchipInterpolator(curve.grid, curve.mean).derivative()(curve.grid)
    return curve._replace(variance=np.maximum(slopes, curve.variance / 4))
