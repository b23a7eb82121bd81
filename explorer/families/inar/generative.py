"""Series drawn from an INAR model. It shares no code with the filter or the likelihood, so as to check them."""

from typing import Any

import numpy as np
from scipy import stats

from explorer.core.generative import Dataset, pinned
from explorer.likelihoods.generative import FromPrior
from explorer.numerics.jit import Floats


class CountData(FromPrior):
    """Counts that the likelihood takes as given stay as they were observed."""

    kind = "series"
    summary_names = ("share of zeros", "variance over mean")

    def _observed(self) -> Dataset:
        return _summarised(self.problem.series.values)

    def thetas(self, points: Floats) -> Floats:
        thetas, order = points.copy(), self.problem.order
        thetas[:, 1:order] /= 1 - np.cumsum(points[:, : max(order - 1, 0)], axis=1)
        return thetas

    def simulate(self, point: Floats, rng: np.random.Generator) -> Dataset:
        problem, counted = self.problem, self.problem.counted()
        chances, (rate, *inflation) = np.split(point, [problem.order + problem.ma_order])
        counts, zero = self.observed.values.copy(), float(sum(inflation))
        arrivals = rng.poisson(rate, len(counts)) * (rng.random(len(counts)) >= zero)
        for t in np.flatnonzero(counted).tolist():
            for given in range(t - problem.ma_order, t) if not counted[t - 1] else ():
                logs = stats.poisson.logpmf(np.arange(counts[given] + 1), rate) + np.log1p(-zero)
                logs[0] = np.logaddexp(logs[0], np.log(zero)) if zero else logs[0]
                arrivals[given] = np.argmax(logs + rng.gumbel(size=len(logs)))
            sizes = [*counts[t - problem.order : t][::-1], *arrivals[t - problem.ma_order : t][::-1]]
            counts[t] = arrivals[t] + sum(map(rng.binomial, map(int, sizes), chances))
        return _summarised(counts)

    def given(self, data: Dataset) -> Any:
        """The prior is part of the model, although by default it follows the data."""
        series = self.problem.series._replace(values=data.values)
        problem = pinned(self.problem, {"lambda_mean": self.problem.expected_lambda}, series=series)
        problem.check()
        return problem


def _summarised(counts: Floats) -> Dataset:
    known = counts[np.isfinite(counts)]
    return Dataset(counts, np.array([np.mean(known == 0), known.var() / known.mean() if known.any() else 0.0]))
