"""Particle chains are dear, so the usual budget would often stop them just short of an answer."""

from explorer.numerics.batch_means import relative_error
from explorer.samplers.chains import MOST_COST, ChainRun

#: How many budgets they may spend, and the error in a mean, as a share of its spread, that will do after the first.
BUDGETS, ROUGH_PRECISION = 6, 0.035


class Patient(ChainRun):
    def _affordable(self, cost: float) -> float:
        return super()._affordable(BUDGETS * cost if cost == MOST_COST else cost)

    def _settled(self) -> bool:
        if 2 * BUDGETS * self.history.steps <= self._affordable(MOST_COST):
            return super()._settled()
        return relative_error(self._points(self.history.draws()[0])) <= ROUGH_PRECISION
