"""Every criterion for each size of a family, on one set of data."""

import math
from collections.abc import Mapping

import numpy as np

from explorer.core.problem import Exact
from explorer.core.result import Estimate
from explorer.numerics.jit import Floats
from explorer.numerics.random import streams
from explorer.numerics.weights import normalised
from explorer.samplers.criteria.family import Family, Fit
from explorer.samplers.criteria.singular_bic import singular_bic
from explorer.samplers.criteria.tower import FEWEST_EFFECTIVE, Effort, Tower
from explorer.samplers.tempering import POOR_SWAP_RATE

ESTIMATED, COEFFICIENT = "sBIC (estimated)", "learning coefficient"
#: What turns each criterion into the scale of the log evidence, on which higher is better.
SCALES = {"BIC": 1.0, "sBIC": 1.0, ESTIMATED: 1.0, "WBIC": 1.0, "evidence": 1.0, "DIC": -0.5, "WAIC": -0.5}
#: With no largest size given, sizes are added until this many follow sBIC's choice, and the last has this chance.
BEYOND_BEST, NEGLIGIBLE = 3, 0.01
CLOSE = 2.0  # standard errors
#: A missed maximum matters if a draw beats it by this much, and would then bring sBIC this near to its best.
BEATEN_BY, IN_CONTENTION = 1.0, 5.0

Scores = dict[str, dict[int, Estimate]]


class Scorecard:
    """Sizes are fitted one at a time. Each may then be given a `Tower`."""

    def __init__(self, family: Family, largest: int | None, seed: int) -> None:
        self.family, self.largest, self.seed = family, largest, seed
        self.fits: list[Fit] = []
        self.towers: dict[int, Tower] = {}
        self.exact: dict[int, Exact] = {}
        self.singular, self.fitted = np.empty(0), False

    @property
    def sizes(self) -> list[int]:
        return [fit.size for fit in self.fits]

    def fit_next(self, threads: int) -> None:
        family, size = self.family, self.family.sizes[len(self.fits)]
        smaller = self.fits[-1] if self.fits else None
        self.fits.append(family.fit(size, smaller, np.random.default_rng([self.seed, 0, size]), threads))
        maxima = np.array([fit.log_likelihood for fit in self.fits])
        self.singular = singular_bic(maxima, *self.theory(), family.observations)
        passed = self.singular.argmax() + BEYOND_BEST < len(maxima) and normalised(self.singular)[-1] < NEGLIGIBLE
        self.fitted = bool(size == family.sizes[-1] or (passed if self.largest is None else size >= self.largest))

    def theory(self) -> tuple[Floats, Floats]:
        """Coefficients and multiplicities, each (model, truth)."""
        pairs = [[self.family.coefficient(size, min(size, truth)) for truth in self.sizes] for size in self.sizes]
        coefficients, multiplicities = np.moveaxis(np.array(pairs, float), -1, 0)
        return coefficients, multiplicities

    def raise_tower(self, fit: Fit, full: bool, effort: Effort) -> None:
        if full and (exact := self.family.exact(fit.size)):
            self.exact[fit.size] = exact
        if self.family.dimension(fit.size):
            stream = streams(self.seed, f"tower {fit.size} {self.family.observations}", 1)[0]
            self.towers[fit.size] = Tower(self.family, fit, stream, full, effort)

    def scores(self) -> Scores:
        """By criterion and size, as far as they are known."""
        found: Scores = {name: {} for name in (*SCALES, COEFFICIENT)}
        for (size, maximum, *_), singular in zip(self.fits, self.singular.tolist(), strict=True):
            dimension = self.family.dimension(size)
            own = {"BIC": maximum - dimension / 2 * math.log(self.family.observations), "sBIC": singular}
            if not dimension:
                own |= {name: maximum / SCALES[name] for name in ("WBIC", "evidence", "DIC", "WAIC")} | {COEFFICIENT: 0}
            if size in self.exact:
                own["evidence"] = self.exact[size].log_evidence
            sampled = self.towers[size].scores if size in self.towers else {}
            for name, score in (sampled | {name: Estimate(float(value), 0.0) for name, value in own.items()}).items():
                found[name][size] = score
        return found

    def choices(self, scores: Scores) -> dict[str, list[int]]:
        """Each complete criterion's best size, and then any that it cannot tell from that one."""
        complete = [name for name in SCALES if self.fits and len(scores[name]) == len(self.fits)]
        return {name: _contenders(scores[name], SCALES[name]) for name in complete}

    def doubts(self) -> list[str]:
        doubts = []
        for size, tower in self.towers.items():
            where = f"At {self.family.size_name} = {size}, on {self.family.observations:,} rows"
            excess = tower.highest - tower.fit.log_likelihood
            behind = self.singular.max() - self.singular[self.sizes.index(size)]
            if excess > max(BEATEN_BY, behind - IN_CONTENTION) and not tower.fit.bounded:
                doubts.append(
                    f"{where}, a draw beat the best fit by {excess:.1f}, so BIC and "
                    "sBIC are too low there. Raise restarts."
                )
            if tower.lowest_swap_rate < POOR_SWAP_RATE and size not in self.exact:
                doubts.append(
                    f"{where}, only {tower.lowest_swap_rate:.1%} of swaps succeed between two rungs, so the evidence "
                    "and its error may both be wrong. Use tempering for it."
                )
            if tower.worth < FEWEST_EFFECTIVE:
                doubts.append(
                    f"{where}, the draws are worth only {tower.worth:.0f} independent ones, so WBIC, DIC and WAIC "
                    "may be further out than their errors say. Raise effort."
                )
        return doubts


def _contenders(scores: Mapping[int, Estimate], scale: float) -> list[int]:
    best, *others = sorted(scores, key=lambda size: -scale * scores[size].value)
    top = scores[best]
    close = [
        size for size in others if abs(top.value - scores[size].value) < CLOSE * math.hypot(top.se, scores[size].se)
    ]
    return [best, *sorted(close)]
