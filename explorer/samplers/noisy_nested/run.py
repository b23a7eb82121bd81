"""Nested sampling on pairs of a point and its likelihood's estimate, which stays with it for good.

The estimate is a function of the point and the filter's random numbers, whose law is free of the data. So this is
plain nested sampling in a larger space, where the evidence is the same.
"""

import math
from typing import Any

import numpy as np

from explorer.core.diagnostics import ENOUGH_ESS
from explorer.core.result import Estimate, Result
from explorer.likelihoods.target import Target
from explorer.numerics.gaussian import normals
from explorer.numerics.jit import Floats
from explorer.samplers import shells
from explorer.samplers.constrained import ConstrainedChains
from explorer.samplers.nested import MOST_SHELLS, NestedRun
from explorer.samplers.noisy_nested.accounts import account, as_published
from explorer.samplers.noisy_nested.support import Support, support_of
from explorer.samplers.shells import Shell

USUAL_PRECISION = 0.01
#: By default the run also goes on until its draws are worth this many, or half the live points.
WANTED_WORTH = 1.5 * ENOUGH_ESS
BATCH_COST, SMALLEST_BATCH, MOST_TRIALS = 1.5e6, 8, 20_000
#: Filters for each new point, and draws from the density for each filter, beyond which Markov chains take over.
MOST_FILTERS, MOST_DRAWS = 40, 2000
#: Until the prior has shrunk this much, in logs, a density would save little.
FIRST_FIT = -0.7
#: The rates of acceptance forget at this rate for each new point, in units of the live points.
FORGETTING = 4.0
#: A run gives up after this many filters for each live point. If they are dear, it may do so after the second number.
HOPELESS, DEAR_FILTERS, MOST_COST = 3000, 200, 2e11


class NoisyNestedRun(NestedRun):
    """The volumes are known only from how the live points thin out."""

    def __init__(self, problem: Any, method: Any, target: Target, size: int) -> None:
        super().__init__(problem, method.replace(live_points=size), target)
        self.method = method
        self.support: Support | None = None
        self.precision = float(method.precision or USUAL_PRECISION)
        self.wanted_worth = 0.0 if method.precision else min(WANTED_WORTH, size / 2)
        #: Of late: draws from the density, filters, and new points.
        self.recent = np.ones(3)
        #: At each round: the filters so far, the log volume, the floor, and the `Account`.
        self.rounds: list[tuple[float, ...]] = []
        self.settled = False
        self.most_filters = float(np.clip(MOST_COST / target.cost, DEAR_FILTERS * size, HOPELESS * size))

    def _dying_share(self) -> float:
        return float(self.method.dying)

    def _largest_batch(self) -> int:
        return max(SMALLEST_BATCH, int(BATCH_COST / self.target.cost))

    def _converged(self) -> bool:
        """The authors' rule: stop when going on for ever would take little off the error."""
        now = account(self._unbiased(), self.trials)
        self.rounds.append((self.target.calls, self.log_left, self.floor, *now))
        self.settled = now.error - now.least < self.precision and now.effective >= self.wanted_worth
        return self.settled or self.target.calls > self.most_filters

    def _refit(self) -> None:
        few = len(self.live) < self.target.dimension + 3
        if not (self.chains or few) and self.log_left < FIRST_FIT:
            self.support = support_of(self.live[:, 1:], self.method.cut)

    def _needs_chains(self) -> bool:
        draws, filters, found = self.recent
        # A few live points would otherwise change over by mere chance.
        dear = filters > MOST_FILTERS * (found + 3) or draws > MOST_DRAWS * (filters + 3)
        return self.method.sampling == "chains" or (self.method.sampling == "auto" and bool(dear or self._deep()))

    def _throw(self) -> None:
        """Draw a batch from the prior within the support, and keep the pairs above the floor."""
        missing, (draws, filters, found) = self.size - len(self.live), self.recent
        if missing > 0 and self._needs_chains():
            self.chains, self.support = ConstrainedChains(self.target, self.method.moves), None
            return self._walk(self.chains)
        if self.target.calls > self.most_filters or draws > 1e4 * MOST_DRAWS * filters:
            self.finished = True
            return None
        wanted = math.ceil((missing if missing > 0 else self.size) * filters / found)
        tried, trials = self._candidates(min(wanted, self._largest_batch()))
        states = tried[tried[:, 0] > self.floor]
        self.recent = self.recent * math.exp(-FORGETTING * len(states) / max(self.size, 100))
        self.recent += trials, len(tried), len(states)
        self.log_density += math.log1p(len(states) / len(self.live))
        return self._admit(states)

    def _candidates(self, count: int) -> tuple[Floats, int]:
        """About that many pairs, and the draws that it took."""
        if self.support:
            trials = min(math.ceil(count * self.recent[0] / self.recent[1]), MOST_TRIALS)
            z = self.support.draw(self.target.stream, trials)[: 2 * count]
        else:
            z, trials = normals(self.target.stream, count, self.target.dimension), count
        return np.column_stack([self.target.log_likelihood(z), z]) if len(z) else self.live[:0], trials

    def _unbiased(self) -> list[Shell]:
        """When r of N points die, each stands for 1 / N of the volume, and (N - r) / N of it is left."""
        return [shell._replace(by_shrinkage=True) for shell in super()._shells()]

    def _shells(self) -> list[Shell]:
        every = self._unbiased()
        return as_published(every) if self.method.weights == "authors" and len(self.live) else every

    def _own_estimate(self) -> Estimate | None:
        return shells.evidence(self._shells(), self.trials) if len(self.live) else None

    def both_evidences(self) -> Floats:
        """The log evidence by the unbiased weights, and by the authors'."""
        every = self._unbiased()
        return np.array([shells.evidence(each, self.trials).value for each in (every, as_published(every))])

    def share_left(self) -> float:
        return max(0.05, 1 - self.rounds[-1][4]) if self.rounds else 10.0

    def extend(self) -> None:
        if self.finished:
            self.finished, self.precision = False, self.precision / 4
            self.most_filters += self.target.calls

    def result(self, most_draws: int | None = None) -> Result:
        result = super().result(most_draws)
        if not result.log_evidence:
            return result
        del result.extras["shrinkage_evidence"]
        now, (unbiased, authors) = account(self._unbiased(), self.trials), self.both_evidences()
        result.extras.update(unbiased_log_evidence=unbiased, authors_log_evidence=authors, least_se=now.least)
        result.extras.update(live_points=self.size, live_share=now.live_share, filters=self.target.calls)
        result.extras.update(acceptance=self.recent[2] / self.recent[1], by_chains=bool(self.chains), focused=False)
        result.traces.update(rounds=np.reshape(self.rounds, (-1, 8)), live=self.live, support=self.support)
        result.traces["dead"] = np.concatenate([self.live[:0], *(shell.states for shell in self.dead)])
        if self.method.weights == "authors":
            biased = f"The authors' weights raise the log evidence by {authors - unbiased:.2g}."
            (result.doubts if authors - unbiased > result.log_evidence.se / 2 else result.remarks).append(biased)
        return result

    def _doubts(self, score: float, gap: float, gap_se: float, chained: float) -> list[str]:
        stalled = self.finished and not self.settled and np.ptp(self.live[:, 0]) > 0 and len(self.dead) < MOST_SHELLS
        if stalled:
            return ["So few new points passed the floor that the run gave up. Raise particles, or use pmmh."]
        if self.method.cut > 0.01:
            return ["So high a cut leaves out the tails, which narrows the posterior and raises the evidence."]
        return super()._doubts(score, 0.0, gap_se, chained * bool(self.chains))
