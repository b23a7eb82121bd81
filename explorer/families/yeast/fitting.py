"""Quadratic sketches of every colony's log-likelihood, which give the chains their start and their proposals."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from explorer.families.yeast.likelihood import TRAITS, log_likelihoods
from explorer.families.yeast.model import NOISES, SHARE, Model
from explorer.numerics.jit import Floats

NUDGE = 1e-3
CLIMBS, LEASH = 6, 0.5  # the leash is the sd of a prior that holds a trait which the data do not
LENGTHS = 1.0, 0.3, 0.05


class Sketch(NamedTuple):
    """log L(x) ≈ pull · x - x · curvature · x / 2, with a row for each colony."""

    curvatures: Floats
    pulls: Floats


def sketch(model: Model, traits: Floats, noises: Floats) -> Sketch:
    """By central differences about `traits`. Directions that curve the wrong way are made flat."""

    def at(offset: Floats) -> Floats:
        return log_likelihoods(model.gaps, model.log_sizes, traits + NUDGE * offset[:, None], noises)

    axes, curvatures = np.eye(TRAITS), np.empty((traits.shape[1], TRAITS, TRAITS))
    with np.errstate(invalid="ignore"):
        here, up, down = at(0 * axes[0]), np.array([*map(at, axes)]), np.array([*map(at, -axes)])
        along, slopes = 2 * here - up - down, (up - down).T / (2 * NUDGE)
        curvatures[:, range(TRAITS), range(TRAITS)] = along.T
        for i, j in combinations(range(TRAITS), 2):
            both = 2 * here - at(axes[i] + axes[j]) - at(-axes[i] - axes[j])
            curvatures[:, i, j] = curvatures[:, j, i] = (both - along[i] - along[j]) / 2
    slopes, curvatures = (np.where(np.isfinite(each), each, 0.0) for each in (slopes, curvatures))
    values, vectors = np.linalg.eigh(curvatures / NUDGE**2)
    curvatures = (vectors * np.maximum(values, 0)[:, None]) @ vectors.transpose(0, 2, 1)
    return Sketch(curvatures, np.ascontiguousarray(slopes + np.einsum("cij,jc->ci", curvatures, traits)))


def climb(model: Model, rough: Floats) -> tuple[Floats, Floats]:
    """Traits and noises near their best, by Newton's steps on the first and a coarse search on the second."""
    traits, noises = rough.copy(), np.exp(model.priors.centres[NOISES:SHARE])

    def heights(trial: Floats) -> Floats:
        penalty = (((trial - rough) / LEASH) ** 2).sum(axis=0) / 2
        return log_likelihoods(model.gaps, model.log_sizes, trial, noises) - penalty

    def noise_height(trial: Floats) -> float:
        scores = (np.log(trial) - model.priors.centres[NOISES:SHARE]) / model.priors.widths[NOISES:SHARE]
        # A first size can match its scan exactly, which would reward a vanishing measurement noise without end.
        widths = traits.shape[1] * np.log(trial[1])
        return log_likelihoods(model.gaps, model.log_sizes, traits, trial).sum() + widths - scores @ scores / 2

    for turn in range(CLIMBS):
        for axis in np.eye(2):
            noises = max((noises * 3 ** (way * axis / (1 + turn)) for way in (0, -1, 1)), key=noise_height)
        curvatures, pulls = sketch(model, traits, noises)
        peaks = np.linalg.solve(curvatures + np.eye(TRAITS) / LEASH**2, (pulls + rough.T / LEASH**2)[..., None])
        step = np.clip(peaks[..., 0].T - traits, -2, 2)
        trials = np.array([traits + length * step for length in (0, *LENGTHS)])
        best = np.argmax([heights(trial) for trial in trials], axis=0)
        traits = np.ascontiguousarray(trials[best, :, np.arange(len(best))].T)
    return traits, noises
