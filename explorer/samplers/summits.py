"""The summits of a posterior, found by climbing from many places at once, and Laplace's approximation at each."""

import math
from collections.abc import Callable

import numpy as np

from explorer.likelihoods.target import Target
from explorer.numerics.gaussian import normals, uniforms
from explorer.numerics.jit import Floats
from explorer.numerics.random import streams
from explorer.samplers.proposals import EVEN_SHARE, PRIOR_SHARE, Proposals, student_mixture

SCOUTS, MOST_STEPS, MEMORY = 48, 100, 6
#: A scout stops once a step promises to gain less than this. No step moves any z by more than `LONGEST`.
LEAST_GAIN, LONGEST = 1e-3, 1.0
#: A fall in the log density that is not just rounding, and the places on a line at which one is looked for.
VALLEY, WAY = 1.0, np.linspace(0, 1, 9)[1:-1]
#: A summit is passed over if it lies below the best by this much and by one for each dimension, since it may be wider.
NEGLIGIBLE = 20.0
#: Of a mixture: its most components, the least share of the heaviest's mass, and the least curvature. The prior's is 1.
MOST_SUMMITS, FAINTEST, FLATTEST = 8, 1e-3, 0.25
SPACING = 1e-4

#: The heights and slopes at rows of z. A height is the log-likelihood less half the squared length of z.
Survey = Callable[[Floats], tuple[Floats, Floats]]


def heights_at(target: Target, z: Floats) -> Floats:
    return target.log_likelihood(z) - dots(z, z) / 2


def heights_of(states: Floats) -> Floats:
    """Of rows that hold a log-likelihood and then its z."""
    return states[:, 0] - dots(states[:, 1:], states[:, 1:]) / 2


def rises_towards(target: Target, states: Floats, goal: Floats, spacing: float = SPACING) -> Floats:
    """What each state's tangent gains on the way to `goal`. It takes one call, in any dimension."""
    z = states[:, 1:]
    with np.errstate(over="ignore"):
        return (heights_at(target, z + spacing * (goal - z)) - heights_of(states)) / spacing


def probes(target: Target, centre: Floats, curvature: Floats, count: int) -> Floats:
    """States from a Gaussian posterior at temperatures between the prior's and its own.

    Under a vague prior, no draw of the prior itself comes near a mode that lies a few spreads from the centre.
    """
    stream, (curvatures, axes) = streams(target.seed, "probes", 1)[0], np.linalg.eigh(curvature)
    curvatures = np.maximum(curvatures, 1)
    betas = curvatures[-1] ** -uniforms(stream, count)[:, None]
    precisions = 1 + betas * (curvatures - 1)
    centres = betas * curvatures * (centre @ axes) / precisions
    z = (centres + normals(stream, count, len(centre)) / np.sqrt(precisions)) @ axes.T
    states = np.column_stack([target.log_likelihood(z), z])
    return states[states[:, 0] > -np.inf]


class Summits:
    """Where scouts that set out from the rows `starts` have ended."""

    def __init__(self, target: Target, survey: Survey, starts: Floats) -> None:
        self.target, self.survey = target, survey
        self.ends, self.heights = _climbed(self._along_continuous, starts)

    def send(self, starts: Floats) -> None:
        ends, heights = _climbed(self._along_continuous, starts)
        self.ends, self.heights = np.vstack([self.ends, ends]), np.concatenate([self.heights, heights])

    def _along_continuous(self, z: Floats) -> tuple[Floats, Floats]:
        """A scout keeps the discrete values that it set out with."""
        heights, slopes = self.survey(z)
        return heights, slopes * ~self.target.prior.discrete

    def apart(self) -> list[int]:
        """One scout for each summit that matters, the highest first."""
        left = np.argsort(-self.heights)
        left, found = left[self.heights[left] > self.heights.max() - NEGLIGIBLE - self.ends.shape[1]], list[int]()
        while len(left) and len(found) < MOST_SUMMITS:
            found.append(int(left[0]))
            left = left[1:][self._beyond_a_valley(left[0], left[1:])]
        return found

    def _beyond_a_valley(self, top: int, others: np.ndarray) -> np.ndarray:
        lines = self.ends[top] + WAY[:, None, None] * (self.ends[others] - self.ends[top])
        heights = heights_at(self.target, lines.reshape(-1, lines.shape[2]))
        return heights.reshape(len(WAY), -1).min(axis=0) < self.heights[others] - VALLEY

    def mixture(self, fewest: int = 2, log_evidence: float = -math.inf) -> Proposals | None:
        """Laplace's approximation at each summit that is rounded and holds some mass, if there are enough such."""
        if len(apart := self.apart()) < fewest:
            return None
        curvatures = np.array([self._curvature(self.ends[each]) for each in apart])
        if (rounded := np.linalg.eigvalsh(curvatures)[:, 0] > FLATTEST).sum() < fewest:
            return None
        means, roots = self.ends[apart][rounded], np.linalg.cholesky(np.linalg.inv(curvatures[rounded]))
        log_masses = self.heights[apart][rounded] + np.log(np.einsum("cii->ci", roots)).sum(axis=1)
        masses = np.exp(log_masses - max(log_masses.max(), log_evidence))
        if (kept := masses > FAINTEST).sum() < fewest:
            return None
        weights = (1 - EVEN_SHARE) * masses[kept] / masses[kept].sum() + EVEN_SHARE / kept.sum()
        return student_mixture(weights, means[kept], roots[kept], PRIOR_SHARE)

    def _curvature(self, z: Floats) -> Floats:
        steps = SPACING * np.eye(len(z))
        below, above = (self.survey(z + sign * steps)[1] for sign in (-1, 1))
        return (below - above + (below - above).T) / (4 * SPACING)


def dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->i", a, b)


def _climbed(survey: Survey, starts: Floats) -> tuple[Floats, Floats]:
    """L-BFGS for all rows at once. A step that falls is tried again at a quarter of its length."""
    z, (heights, slopes) = starts.copy(), survey(starts)
    shares, past = np.ones(len(z)), list[tuple[Floats, Floats, Floats]]()
    with np.errstate(all="ignore"):
        # Polyak's step. A longer first one could leap from a narrow hill onto a wide one.
        scales = np.fmin(1, np.fmax(heights.max() - heights, 1) / dots(slopes, slopes))
        for _ in range(MOST_STEPS):
            steps = _newton(slopes, scales, past)
            steps *= (shares / np.maximum(1, np.abs(steps).max(axis=1) / LONGEST))[:, None]
            if not len(going := np.flatnonzero(dots(steps, slopes) > LEAST_GAIN)):
                break
            new_heights, new_slopes = heights.copy(), slopes.copy()
            new_heights[going], new_slopes[going] = survey((z + steps)[going])
            rose, changes = new_heights > heights, slopes - new_slopes
            bends = dots(steps, changes)
            useful = rose & (bends > 0) & np.isfinite(bends)
            scales = np.where(useful, bends / dots(changes, changes), scales)
            pair = (np.where(useful[:, None], each, 0.0) for each in (steps, changes))
            past = [(*pair, np.where(useful, 1 / bends, 0.0)), *past[: MEMORY - 1]]  # type: ignore[list-item]
            z[rose], heights[rose], slopes[rose] = (z + steps)[rose], new_heights[rose], new_slopes[rose]
            shares = np.where(rose, 1.0, shares / 4)
    return z, heights


def _newton(slopes: Floats, scales: Floats, past: list[tuple[Floats, Floats, Floats]]) -> Floats:
    """The two-loop recursion. `past` holds steps, falls in slope and the inverses of their products, latest first."""
    if not past:
        return scales[:, None] * slopes
    step, change, inverse = past[0]
    along = (inverse * dots(step, slopes))[:, None]
    inner = _newton(slopes - along * change, scales, past[1:])
    return inner + step * (along - (inverse * dots(change, inner))[:, None])
