"""Laplace's approximation: a Gaussian at the posterior's highest point, where the prior is standard normal."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.core.result import Estimate, Result
from explorer.errors import InputError
from explorer.numerics.clusters import cluster
from explorer.numerics.gaussian import HALF_LOG_2PI, log_densities, normals
from explorer.numerics.jit import Floats
from explorer.samplers.general import LikelihoodMethod, pilot_setting
from explorer.samplers.pilot import Piloted, piloted
from explorer.samplers.population import PopulationRun
from explorer.samplers.smc import SMCRun

DRAWS = 4000
#: Of finite differences, in posterior standard deviations: the usual, the widest, and that at which noise is measured.
SPACING, WIDEST_SPACING, FINE_SPACING = 0.01, 0.3, 1e-3


class Laplace(LikelihoodMethod):
    """Laplace's approximation at the highest mode, checked against a pilot run."""

    key = "laplace"
    cites = "tierney1986, dau2022"
    plots = ("evidence",)

    pilot = pilot_setting()

    def begin(self, problem: Any, seed: int, threads: int) -> Piloted:
        if discrete := problem.discrete():
            raise InputError(f"laplace needs derivatives, but {discrete[0]} is discrete. Use smc or nested.")
        return piloted(problem, self, seed, threads)

    def after(self, pilot: SMCRun) -> "LaplaceRun":
        return LaplaceRun(self, pilot)


def gaussian_at_peak(
    log_density: Callable[[Floats], Floats], start: Floats, root: Floats, spacing: float
) -> tuple[Floats, Floats] | None:
    """Its mean and a root of its covariance, given rough ones. None if there is no smooth peak."""
    from scipy.optimize import minimize

    dimension, axes = len(start), spacing * np.eye(len(start))

    def depth(x: Floats) -> tuple[float, Floats]:
        heights = log_density(start + np.vstack([x, x + axes / 100, x - axes / 100]) @ root.T)
        return -heights[0], (heights[1 + dimension :] - heights[1 : 1 + dimension]) * 50 / spacing

    with np.errstate(all="ignore"):
        peak = start + root @ minimize(depth, np.zeros(dimension), jac=True, method="BFGS").x
        curvature = np.zeros((dimension, dimension))
        for row, axis in enumerate(axes):
            for first, second in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                heights = log_density(peak + (first * axis + second * axes) @ root.T)
                curvature[row] -= first * second * heights / (4 * spacing**2)
    if not np.isfinite(curvature).all() or np.linalg.eigvalsh(curvature).min() <= 0:
        return None
    return peak, root @ np.linalg.inv(np.linalg.cholesky(curvature)).T


def _spacing_for(log_density: Callable[[Floats], Floats], start: Floats, root: Floats) -> float:
    """Wide enough that the noise of single precision or of an adaptive solver does not swamp second differences."""
    line = start + FINE_SPACING * np.arange(16)[:, None] * root.sum(axis=1)
    with np.errstate(invalid="ignore"):
        noise = np.median(np.abs(np.diff(log_density(line), 4)))
    return float(np.clip(1.5 * noise**0.25, SPACING, WIDEST_SPACING)) if np.isfinite(noise) else SPACING


class LaplaceRun(PopulationRun):
    """It takes one step."""

    def __init__(self, method: Laplace, pilot: SMCRun) -> None:
        super().__init__(pilot.problem, method, pilot.target)
        self.pilot, self.planned = pilot, 1
        self.states, self.log_evidence = pilot.states[:0], math.nan

    def _heights(self, z: Floats) -> Floats:
        return self.target.log_likelihood(z) + log_densities(z)

    def _advance(self, most: int) -> None:
        if not self.steps:
            self._fit()
        self.steps, self.finished = self.steps + 1, True

    def _fit(self) -> None:
        states, dimension = np.unique(self.pilot.states, axis=0), self.target.dimension
        best = np.argmax(states[:, 0] + log_densities(states[:, 1:]))
        clusters = cluster(states[:, 1:])
        rough = self._heights, states[best, 1:], clusters.roots[clusters.labels[best]]
        found = gaussian_at_peak(*rough, _spacing_for(*rough))
        if found is None:
            return
        peak, root = found
        self.log_evidence = float(self._heights(peak[None])[0] + dimension * HALF_LOG_2PI + np.linalg.slogdet(root)[1])
        z = peak + normals(self.target.stream, DRAWS, dimension) @ root.T
        self.states = np.column_stack([self.target.log_likelihood(z), z])
        self._note_estimate(Estimate(self.log_evidence, 0.0))

    def estimate(self) -> Estimate | None:
        """Its error is a bias, which has no standard error."""
        return Estimate(self.log_evidence, math.nan) if len(self.states) else None

    def result(self, most_draws: int | None = None) -> Result:
        result = self._weighted_result(
            self.states, np.zeros(len(self.states)), self.estimate(), most_draws, "Use smc or nested."
        )
        pilot = self.pilot.estimate()
        if not result.log_evidence:
            result.doubts.append("The posterior has no smooth peak, so Laplace's method fails. Use smc or nested.")
        elif pilot and abs(pilot.value - self.log_evidence) > 4 * pilot.se + 0.05:
            result.doubts.append(f"The posterior is not one Gaussian: a pilot run found {pilot}. Use smc or nested.")
        result.remarks.append("These draws and this evidence are those of a Gaussian approximation.")
        return result
