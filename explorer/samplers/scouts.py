"""Looking for the modes that a finished run has lost.

Scouts need only one draw in a mode's basin. They climb by differences, so the model needs no gradient.
"""

from functools import partial
from typing import Any

import numpy as np

from explorer.likelihoods.target import Target
from explorer.numerics.jit import Floats
from explorer.samplers.proposals import Proposals
from explorer.samplers.summits import SCOUTS, Summits, heights_at, heights_of, probes, rises_towards

#: Of differences in z. A scout keeps within the second figure, or 1 beyond the best particle, lest the model overflow.
SPACING, REACH = 1e-6, 6.0
#: There is a scout for each time that the run has made the calls for this many slopes. One needs a few dozen.
SLOPES_PER_SCOUT, FEWEST_SCOUTS = 500, 4
#: Draws of a Gaussian lie d / 2 below its summit. A summit this much higher still is not the particles' own.
OVERLOOKED = 3.0
#: A Gaussian's tangent gains twice the height that is left to climb. One that gains this much is on another hill.
STEEP = 6.0
NARROWEST = 1e-12
#: In standard errors: how far draws around the summits must move a run's evidence to overrule it.
OVERRULING = 2.0


def worth_scouting(problem: Any, target: Target) -> bool:
    return getattr(problem, "may_hide_modes", False) and not (target.noisy or target.prior.discrete.all())


def scouted(target: Target, draws: Floats, particles: Floats, log_evidence: float) -> Proposals | None:
    """Laplace's approximations, if there are several summits or one that the particles are far below."""
    heights = heights_of(particles)
    best = particles[heights.argmax(), 1:]
    count = int(np.clip(target.calls // (SLOPES_PER_SCOUT * (1 + len(best))), FEWEST_SCOUTS, SCOUTS))
    draws = np.vstack([draws, _nearer_draws(target, particles[:, 1:], len(draws))])
    starts = np.vstack([best, _leading_elsewhere(target, draws, best, heights.max())[:count]])
    summits = Summits(target, partial(_by_differences, target, np.maximum(REACH, abs(best) + 1)), starts)
    overlooked = summits.heights.max() > heights.mean() + len(best) / 2 + OVERLOOKED
    return summits.mixture(1 if overlooked else 2, log_evidence)


def _nearer_draws(target: Target, z: Floats, count: int) -> Floats:
    covariance = np.atleast_2d(np.cov(z.T, bias=True)) + NARROWEST**2 * np.eye(z.shape[1])
    return probes(target, z.mean(axis=0), np.linalg.pinv(covariance, hermitian=True).astype(float), count)


def _leading_elsewhere(target: Target, draws: Floats, best: Floats, top: float) -> Floats:
    """The z of those draws from which the way to the best particle starts downhill, and then too steeply uphill."""
    falls = top - heights_of(draws)  # on one concave hill, a draw above that particle loses no more than this
    rises = (rises_towards(target, draws, best, SPACING) - np.minimum(falls, 0)) / np.maximum(falls, 1)
    order = np.argsort(rises)
    return draws[np.r_[order[rises[order] < 0], order[rises[order] > STEEP][::-1]], 1:]


def _by_differences(target: Target, reach: Floats, z: Floats) -> tuple[Floats, Floats]:
    """A `Survey`, in one batch of calls. At the very edge of the likelihood it is flat."""
    within, size = (abs(z) < reach).all(axis=1), z.shape[1]
    heights = np.full((len(z), 1 + size), -np.inf)
    nearby = z[within, None] + SPACING * np.eye(1 + size, size, -1)
    heights[within] = heights_at(target, nearby.reshape(-1, size)).reshape(-1, 1 + size)
    with np.errstate(invalid="ignore"):
        slopes = (heights[:, 1:] - heights[:, :1]) / SPACING
    return heights[:, 0], np.where(np.isfinite(slopes), slopes, 0.0)
