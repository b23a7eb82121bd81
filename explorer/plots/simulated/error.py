"""How far an ABC posterior lies from a reference: the largest gap between their distribution functions."""

from typing import Any, NamedTuple

import numpy as np

from explorer.numerics.jit import Floats
from explorer.numerics.weights import normalised
from explorer.plots.panels import prior_draws, reported
from explorer.plots.simulated.moment import exact_probabilities
from explorer.simulators.accepted import Draws

MOST_PARAMETERS, FINE = 4, 4001
LEVELS = np.linspace(0.02, 0.98, 25)


def _below(values: Floats, weights: Floats, cuts: Floats) -> Floats:
    """The share of the weight at or below each cut."""
    return np.bincount(np.searchsorted(cuts, values), weights, len(cuts) + 1).cumsum()[:-1]


class Reference(NamedTuple):
    """For each of the first parameters, some cuts and the probability at or below each.

    The cuts of an exact one are in the reported parameters. Any other's are in standard normals, which cost nothing.
    """

    cuts: list[Floats]
    shares: list[Floats]
    exact: bool

    @classmethod
    def known(cls, problem: Any) -> "Reference | None":
        return problem.remember("reference", lambda: cls._exact(problem))

    @classmethod
    def _exact(cls, problem: Any) -> "Reference | None":
        if (probabilities := exact_probabilities(problem)) is not None:
            return cls([np.array([0.5])], [probabilities[:1]], True)
        cuts = []
        for index, values in enumerate(prior_draws(problem).T[:MOST_PARAMETERS]):
            # The data may put the posterior beyond every draw from the prior.
            grid = np.linspace(values.min() - np.ptp(values) / 2, values.max() + np.ptp(values) / 2, FINE)
            if (density := problem.exact_density(index, grid)) is None or not density.any():
                break
            cuts.append(np.interp(LEVELS, (density.cumsum() - density / 2) / density.sum(), grid))
        return cls(cuts, [LEVELS] * len(cuts), True) if cuts else None

    @classmethod
    def like(cls, draws: Draws, parameters: int) -> "Reference":
        columns, weights = draws.z.T[: min(parameters, MOST_PARAMETERS)], normalised(draws.log_weights)
        cuts = [np.quantile(column, LEVELS) for column in columns]
        return cls(cuts, [_below(column, weights, at) for column, at in zip(columns, cuts, strict=True)], False)

    def error(self, problem: Any, draws: Draws) -> float:
        """In the worst parameter."""
        if not draws.size:
            return np.nan
        columns, weights = (reported(problem, draws.z) if self.exact else draws.z).T, normalised(draws.log_weights)
        each = zip(columns, self.cuts, self.shares, strict=False)
        return max(float(np.abs(_below(column, weights, cuts) - shares).max()) for column, cuts, shares in each)
