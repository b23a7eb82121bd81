"""One generation of ABC-SMC under way, which also takes up every earlier simulation that meets its tolerance.

Each draw is weighted as if it came from the mixture of all the proposals (Veach and Guibas's balance heuristic). The
wider, earlier ones then cover the tails, where the last alone would give a few draws huge weights.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.numerics.gaussian import log_densities
from explorer.numerics.jit import Floats
from explorer.samplers.proposals import Proposals
from explorer.simulators.accepted import SHOWN, Draws
from explorer.simulators.distance import GRACE, Metric

#: A run remembers this many numbers of unselected simulations, from this many generations.
MOST_NUMBERS, MOST_REMEMBERED = 6_000_000, 8


class Batch(NamedTuple):
    """Unselected simulations from one proposal, or with None from the prior."""

    proposals: Proposals | None
    z: Floats
    summaries: Floats


class Attempt:
    """The first has no metric or proposals, and accepts all that succeed."""

    def __init__(
        self, metric: Metric | None, tolerance: float, proposals: Proposals | None, rate: float, past: list[Batch]
    ) -> None:
        self.metric, self.tolerance, self.proposals, self.rate, self.past = metric, tolerance, proposals, rate, past
        self.accepted = [self._near(self._measured(batch.z, batch.summaries)) for batch in past]
        self.inherited = sum(each.size for each in self.accepted)
        self._first: list[Draws] = []
        self.hits = self.trials = 0

    def _measured(self, z: Floats, summaries: Floats) -> Draws:
        distances = self.metric(summaries) if self.metric else np.where(np.isnan(summaries[:, 0]), np.inf, 0)
        return Draws.unweighted(z, summaries, distances)

    def _near(self, draws: Draws) -> Draws:
        return draws.rows(np.flatnonzero(draws.distances <= min(self.tolerance * GRACE, np.finfo(float).max)))

    def missing(self, wanted: int) -> int:
        """A quarter are always new, so that every generation learns something."""
        return max(wanted - self.inherited, -(-wanted // 4)) - self.hits

    def take(self, z: Floats, summaries: Floats) -> float:
        """Give the smallest distance among them."""
        draws = self._measured(z, summaries)
        if self.trials < max(SHOWN, MOST_NUMBERS // 2 // (z.shape[1] + summaries.shape[1])):
            self._first.append(draws)
        self.accepted.append(self._near(draws))
        self.hits, self.trials = self.hits + self.accepted[-1].size, self.trials + draws.size
        self.rate = (self.hits + 1) / (self.trials + 1)
        return float(draws.distances.min())

    def tried(self) -> Draws:
        """The first few simulations, accepted or not."""
        return Draws.joined([each.rows(slice(SHOWN)) for each in self._first]).rows(np.arange(min(SHOWN, self.trials)))

    def weighted(self) -> Draws:
        """All that were accepted, its own and those taken up."""
        draws = Draws.joined(self.accepted)
        if not self.past and self.proposals is None:
            return draws
        log_prior = log_densities(draws.z)
        parts = [(batch.proposals, len(batch.z)) for batch in self.past] + [(self.proposals, self.trials)]
        log_counts = [math.log(count) + (each.log_density(draws.z) if each else log_prior) for each, count in parts]
        return draws._replace(log_weights=log_prior - np.logaddexp.reduce(log_counts))

    def own_log_weights(self) -> Floats:
        z = np.concatenate([each.z for each in self.accepted[len(self.past) :]])
        return log_densities(z) - self.proposals.log_density(z) if self.proposals else np.zeros(1)

    def remembered(self) -> list[Batch]:
        """For the next attempt. The oldest are forgotten first."""
        if not self._first:
            return self.past
        first = Draws.joined(self._first)
        batches = [Batch(self.proposals, first.z, first.summaries), *reversed(self.past)][:MOST_REMEMBERED]
        fitting = np.cumsum([batch.z.size + batch.summaries.size for batch in batches]) <= MOST_NUMBERS
        return batches[: int(fitting.sum())][::-1]
