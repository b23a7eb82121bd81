"""Nested sampling that ends by looking for modes which its live points lost, and takes in any that it finds.

A mode dies out if at some floor it holds less than one live point's share of the prior, however much mass lies above.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_expit

from explorer.core.result import Estimate, Result
from explorer.likelihoods.target import Target
from explorer.numerics.jit import Floats
from explorer.numerics.weights import log_total, normalised, resample
from explorer.samplers.importance import heavy_tail, weighted_draws
from explorer.samplers.nested import CHEAP, Nested, NestedRun
from explorer.samplers.population import PriorSearch
from explorer.samplers.proposals import Proposals, fitted
from explorer.samplers.scouts import OVERRULING, Scouts, outlying

#: The first live points are too few for scouts to set out from, so this many times more are drawn.
QUICK_STARTS = 8
#: Probes for each live point. A slow likelihood with its live points named is taken to be short of calls.
PROBES, FRUGAL_PROBES = 20, 2
#: Draws around the summits, for each live point.
SLOW_DRAWS, QUICK_DRAWS = 2, 20


class Repair(NamedTuple):
    """Draws around the summits stand for each point's share in the summits' density, and the run's for the rest."""

    states: Floats
    log_masses: Floats
    log_evidence: Estimate
    uneven: bool


class ScoutedNestedRun(NestedRun):
    def __init__(self, problem: Any, method: Nested, target: Target) -> None:
        super().__init__(problem, method, target)
        self.scouts_due = False
        self.repair: Repair | None = None

    @property
    def _quick(self) -> bool:
        return self.target.cost < CHEAP

    def _advance(self, most: int) -> None:
        if not self.scouts_due:
            super()._advance(most)
            self.scouts_due = self.finished and bool(self.dead)
            self.finished &= not self.scouts_due
            return
        self.repair = self._scout()
        self._note_estimate(self.repair and self.repair.log_evidence)
        self.scouts_due, self.finished = False, True
        self.planned = self.steps = self.steps + 1

    def _scout(self) -> Repair | None:
        (states, log_masses), own = self._points(), self._own_estimate()
        log_weights = states[:, 0] + log_masses
        posterior = states[resample(log_weights, self.size, 0.5)]
        scouts, draws = Scouts.among(self.target, posterior), self._prior_draws()
        frugal = self.method.live_points and not self._quick
        probes = scouts.probes(self.size * (FRUGAL_PROBES if frugal else PROBES))
        scouts.follow(np.concatenate([draws, probes, outlying(states, scouts.expected(states[:, 1:])[1])]))
        if not (own and (summits := scouts.beyond(posterior, own.value))):
            return None
        repair = self._repaired(summits, fitted(states[:, 1:], log_weights), own)
        moved = abs(repair.log_evidence.value - own.value) > OVERRULING * repair.log_evidence.se
        return repair if moved or not repair.uneven else None

    def _prior_draws(self) -> Floats:
        more = PriorSearch(self.target, self.size * (QUICK_STARTS if self._quick else 1))
        more.step(more.wanted)
        return np.concatenate([self.search.states, more.states])

    def _repaired(self, summits: Proposals, fit: Proposals, own: Estimate) -> Repair:
        def log_odds(states: Floats) -> Floats:
            return summits.log_density(states[:, 1:]) - fit.log_density(states[:, 1:])

        count = self.size * (QUICK_DRAWS if self._quick else SLOW_DRAWS)
        new, log_weights = weighted_draws(self.target, summits, count)
        log_weights += log_expit(log_odds(new)) - math.log(count)
        valid, (old, old_masses) = new[:, 0] > -np.inf, self._points()
        states = np.concatenate([new[valid], old])
        log_masses = np.concatenate([log_weights[valid] - new[valid, 0], old_masses + log_expit(-log_odds(old))])
        log_terms = states[:, 0] + log_masses
        shares = normalised(log_terms)
        drawn = shares[: valid.sum()].sum()
        # The run's part has its share of the run's error, and the noise of resting on only some of its points.
        variance = shares @ shares - drawn**2 / count + ((1 - drawn) * own.se) ** 2
        return Repair(states, log_masses, Estimate(log_total(log_terms), math.sqrt(variance)), heavy_tail(log_weights))

    def _points(self) -> tuple[Floats, Floats]:
        return self.repair[:2] if self.repair else super()._points()

    def _better(self, own: Estimate | None) -> Estimate | None:
        return self.repair.log_evidence if self.repair else own

    def extend(self) -> None:
        self.repair = None
        super().extend()

    def result(self, most_draws: int | None = None) -> Result:
        result = super().result(most_draws)
        if self.repair:
            result.remarks.append(
                f"The live points alone gave a log evidence of {self._own_estimate()}. Scouts then climbed to the "
                "modes, and draws around those are counted too."
            )
        if self.repair and self.repair.uneven:
            result.doubts.append("A mode that was lost is far from Gaussian, so its mass is unsure. Use smc.")
        return result
