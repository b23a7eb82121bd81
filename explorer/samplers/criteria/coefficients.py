"""Imai's estimates of the learning coefficients, for sBIC where theory has none.

Entry (i, j) is β² times the variance of model i's log-likelihood at β = 1 / log n, averaged over data sets drawn
from model j's fit. Few entries sway the answer, so each new data set goes to the one that it would help most.
"""

import math

import numpy as np

from explorer.core.result import Estimate
from explorer.numerics.jit import Floats
from explorer.numerics.random import streams
from explorer.samplers.criteria.family import Family, Fit
from explorer.samplers.criteria.heated import imai, stay, watanabe_beta
from explorer.samplers.criteria.singular_bic import singular_bic, slopes

WARMUP, SWEEPS = 100, 800
PRECISION = 0.2
#: However unlikely a model looks, its error counts this much against that of the likeliest.
LEAST_INTEREST = 0.05


class Coefficients:
    """Arrays have an entry for each of `np.tril_indices`."""

    def __init__(self, family: Family, fits: list[Fit], seed: int, budget: float) -> None:
        self.family, self.fits, self.seed, self.budget = family, fits, seed, budget
        entries = len(fits) * (len(fits) + 1) // 2
        #: Over data sets: their number, and sums of the estimate, its square, its squared error and its cost.
        self.counts, self.sums, self.squares, self.errors, self.costs = np.zeros((5, entries))
        self.calls, self.fewest, self.next, self.finished = 0, 2 * entries, 0, False

    @property
    def spent(self) -> float:
        return float(self.costs.sum())

    @property
    def blocks(self) -> int:
        """Data sets, which are to it what blocks are to a tower."""
        return int(self.counts.sum())

    def extend(self) -> None:
        self.fewest, self.budget, self.finished = 2 * self.blocks, 2 * self.budget, False

    def table(self) -> tuple[Floats, Floats]:
        """The estimates and their standard errors, each (model, truth), with NaN where there is none."""
        found = np.full((2, len(self.fits), len(self.fits)), np.nan)
        with np.errstate(invalid="ignore"):
            found[:, *np.tril_indices(len(self.fits))] = self.sums / self.counts, np.sqrt(self._variances())
        return found[0], found[1]

    def _variances(self) -> Floats:
        """The scatter between data sets includes each chain's own error, but with few it can hide it by chance."""
        between = (self.squares - self.sums**2 / self.counts) / np.maximum(self.counts - 1, 1)
        return np.maximum(between, self.errors / self.counts) / self.counts

    def _singular_bic(self, fits: list[Fit], observations: int) -> tuple[Floats, Floats]:
        """Each size's, and what each entry adds to its variance."""
        maxima, table = np.array([fit.log_likelihood for fit in fits]), self.table()[0][: len(fits), : len(fits)]
        table = np.nan_to_num(table)
        shares = slopes(maxima, table, observations) ** 2
        return singular_bic(maxima, table, np.ones_like(table), observations), shares * self._variances()[
            : len(shares), None
        ]

    def scores(self, fits: list[Fit], observations: int) -> dict[int, Estimate]:
        """sBIC by size, for these fits to any sample. There is none until every entry has been measured."""
        if self.counts.min() == 0:
            return {}
        values, shares = self._singular_bic(fits, observations)
        errors = np.sqrt(shares.sum(axis=0))
        return {
            fit.size: Estimate(float(value), float(se)) for fit, value, se in zip(fits, values, errors, strict=True)
        }

    def advance(self) -> None:
        self._measure(self.next)
        if self.counts.min() == 0:
            self.next += 1
            return
        values, shares = self._singular_bic(self.fits, self.family.observations)
        errors = np.sqrt(shares.sum(axis=0))
        interest = np.clip(np.exp(np.minimum(values + 2 * errors - values.max(), 0)), LEAST_INTEREST, 1)
        self.next = int(np.argmax(shares @ interest / (1 + self.costs)))
        precise = self.counts.sum() >= self.fewest and (errors * interest).max() <= PRECISION
        self.finished = bool(precise or self.spent >= self.budget)

    def _measure(self, entry: int) -> None:
        model, truth = (self.fits[places[entry]] for places in np.tril_indices(len(self.fits)))
        number = int(self.counts[entry])
        # Models share each data set, so that its luck cancels when they are compared.
        family = self.family.simulated(truth, np.random.default_rng([self.seed, 1, truth.size, number]))
        found = Estimate(0.0, 0.0)
        if target := family.tempered(model.size, truth):
            stream, beta = streams(self.seed, f"coefficient {entry} {number}", 1)[0], watanabe_beta(family.observations)
            values = stay(target, beta, target.start(stream), stream, (WARMUP + SWEEPS) * target.moves)[:, 0]
            kept = values[WARMUP * target.moves :]
            found = imai(beta, kept, np.zeros(len(kept)))
            self.calls += len(values)
            self.costs[entry] += len(values) * target.cost
        self.counts[entry] += 1
        self.sums[entry] += found.value
        self.squares[entry] += math.pow(found.value, 2)
        self.errors[entry] += found.se**2
