"""The surrogate on a grid of the first two parameters, with any others at their posterior means."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.panels import Scale, cell_centres, prior_draws, reported
from explorer.samplers.surrogate.process import Sites
from explorer.samplers.surrogate.surfaces import Distances

#: Points across and up, and along a curve.
COLUMNS, ROWS, CURVE = 44, 30, 160
#: The view closes in once the surrogate's points span less than this share of the prior.
ZOOM = 1 / 3
TABLE = np.linspace(-5, 5, 41)


class View(NamedTuple):
    """Arrays are (rows, columns), with row 0 at the bottom, and NaN where the prior rules a point out."""

    scales: tuple[Scale, ...]
    z: Floats
    log_likelihood: Floats
    sd: Floats


def _scales(problem: Any, fitted: Floats) -> tuple[Scale, ...]:
    def whole() -> Floats:
        ends = np.quantile(prior_draws(problem)[:, :2], [0.0005, 0.9995], axis=0)
        return np.array(
            [[float(f"{end:.2g}") for end in pair] if np.ptp(pair) > abs(pair[0]) else pair for pair in ends.T]
        )

    scales = []
    for (low, high), values in zip(problem.remember("surrogate's view", whole), fitted.T, strict=False):
        own = Scale.around(values, 0, 1) if len(values) else Scale(low, high, 0, 1)
        inside = own.high - own.low > ZOOM * (high - low) and (not len(values) or low <= np.median(values) <= high)
        scales.append(Scale(low, high, 0, 1) if inside else own)
    return tuple(scales)


def _inverse(problem: Any, scales: tuple[Scale, ...], fitted: Floats, centre: Floats) -> Floats:
    """The z of each cell. The first parameter rises with its own z alone, and the second with its own, given that."""
    counts = (COLUMNS, ROWS) if len(scales) > 1 else (CURVE,)
    z = np.tile(centre, (1, 1, 1))
    for axis, (scale, count) in enumerate(zip(scales, counts, strict=True)):
        low, high = fitted[:, axis].min(), fitted[:, axis].max()
        table = np.union1d(TABLE, np.linspace(2 * low - high, 2 * high - low, 40))
        tried = np.repeat(z[0, :, None], len(table), axis=1)
        tried[..., axis] = table
        own = reported(problem, np.nan_to_num(tried))[..., axis]
        wanted = cell_centres(scale.low, scale.high, count)
        found = np.array([np.interp(wanted, each, table, np.nan, np.nan) for each in own])
        z = np.repeat(z, count, axis=1 - axis)
        z[..., axis] = found.T if axis else found
    return z


@lru_cache(maxsize=1)
def view_of(result: Any) -> View:
    """Two plots of one result share it."""
    problem, belief, sites = result.problem, result.traces["belief"], result.traces["sites"]
    if not belief:
        return View(_scales(problem, np.empty((0, sites.z.shape[1]))), *[np.empty((0, 0))] * 3)
    fitted = sites.rows(belief.used)
    scales = _scales(problem, fitted.own)
    z = _inverse(problem, scales, fitted.z, result.traces.get("z", fitted.z).mean(axis=0))
    allowed, (log_likelihood, sd) = ~np.isnan(z).any(axis=2), np.full((2, *z.shape[:2]), np.nan)
    reading = belief.read(Sites(z[allowed], reported(problem, z[allowed])))
    log_likelihood[allowed] = reading.log_likelihood - reading.log_likelihood.max(initial=-1e300)
    in_distances = isinstance(belief.surface, Distances)
    sd[allowed] = reading.sd / (np.sqrt(belief.surface.fit.noises[0]) if in_distances else 1)
    return View(scales, z, log_likelihood, sd)


def exact_log_likelihood(problem: Any, view: View) -> Floats | None:
    """On the same grid, for a small problem whose likelihood is known and costs nothing."""
    if view.z.shape[2] > 2 or "a likelihood" not in problem.abilities or hasattr(problem, "definition"):
        return None

    def find() -> Floats:
        allowed, found = ~np.isnan(view.sd), np.full(view.sd.shape, -np.inf)
        found[allowed] = problem.target(0, 1).log_likelihood(view.z[allowed])
        return found - found.max()

    return problem.remember(f"exact in {view.scales}", find)
