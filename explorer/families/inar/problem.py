"""The problem `inar`."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
import param
from scipy import special, stats

from explorer.core.plotting import Listed
from explorer.core.problem import Exact
from explorer.core.settings import Data, Positive
from explorer.errors import InputError
from explorer.families.inar.dynamics import dynamics
from explorer.families.inar.factored import factored
from explorer.families.inar.first_order import transitions
from explorer.families.inar.laws import MOST_COUNT, MOST_MA_ORDER, MOST_ORDER
from explorer.families.inar.likelihood import MOST_STATES, log_likelihood, rows_of
from explorer.families.quadrature import FINE, Grid
from explorer.families.series import OneColumn, breaks
from explorer.filters.counting import COUNTS, CountProblem, check_counts
from explorer.filters.problem import Dynamics
from explorer.filters.source import SIGNATURE
from explorer.likelihoods.differentiating import by_duals
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.problem import LikelihoodProblem
from explorer.likelihoods.target import Likelihood
from explorer.numerics.jit import Floats
from explorer.priors.prior import Prior
from explorer.samplers.jumping.problem import NESTED, Nest

USUAL_HIGHEST_ORDER = 3
#: Nanoseconds: the dearest likelihood that is integrated on a grid, by dimension.
DEAREST_GRID = {1: 1e6, 2: 2e5, 3: 2e4}
#: In units of the prior's mean, the lambda at which the prior starts to pull hard, and where a grid loses it.
PULLED, OFF_THE_GRID = 5, 40
#: The most chance that a series which follows the model has a count that is called an outlier.
FALSE_OUTLIER = 1e-4


class INAR(OneColumn, CountProblem, LikelihoodProblem):
    """A series of low counts, in which some of each count survive to the next and new ones arrive.

    Count t is the sum of Binomial(count t - i, alpha i), Binomial(arrivals t - j, beta j) and arrivals t.
    """

    key = "inar"
    cites = "alosh1987"
    abilities = frozenset({"a likelihood", COUNTS, NESTED})
    default_method = "smc"
    matches_exactly = True
    datasets = ("polio", "discoveries")
    generative = "explorer.families.inar.generative:CountData"
    plots: ClassVar[tuple[Listed, ...]] = ("corner", "marginals", "traces", "count-bias")

    data = Data("polio", doc="A series of counts: a bundled name, a file or numbers. It may have gaps.")
    order = param.Integer(
        1, bounds=(0, MOST_ORDER), softbounds=(0, 3), doc="How many earlier counts leave survivors in each new one."
    )
    ma_order = param.Integer(
        0,
        bounds=(0, MOST_MA_ORDER),
        label="Moving-average order",
        doc="How many earlier batches of arrivals leave survivors too.",
    )
    innovations = param.Selector(
        default="poisson",
        objects=["poisson", "zero-inflated"],
        doc="The law of the arrivals. Zero-inflated ones are 0 with probability zero_chance, and otherwise Poisson.",
    )
    condition = param.Integer(
        None,
        bounds=(1, 1000),
        doc="Counts that are taken as given, at the start and after a gap. By default, the longest lag. "
        "Evidences can be compared only if it is the same.",
    )
    lambda_mean = Positive(
        None,
        bounds=(1e-3, 1e4),
        doc=f"The mean of lambda's exponential prior. By default 1, or the median positive count if over {PULLED}.",
    )
    orders = param.List(
        None, doc="The orders that reversible-jump weighs. By default from 0 to 3, or to order if that is above 1."
    )

    @property
    def given_counts(self) -> int:
        return self.condition or max(self.order, self.ma_order, 1)

    @property
    def expected_lambda(self) -> float:
        """The default follows the counts alone, so that rival orders share it and no outlier sways it."""
        if self.lambda_mean:
            return self.lambda_mean
        positive = self.series.values[self.series.values > 0]
        usual = float(np.median(positive)) if len(positive) else 0.0
        return usual if usual > PULLED else 1.0

    def check(self) -> None:
        super().check()
        counts, name = self.series.values, repr(self.series.column)
        check_counts(counts, f"The values of {name}", self.data.lines[self.series.rows])
        most = min(MOST_COUNT, round(MOST_STATES ** (1 / max(self.ma_order, 1))) - 1)
        if np.nanmax(counts) > most:
            kind = f"With ma_order={self.ma_order}, inar" if most < MOST_COUNT else "inar"
            raise InputError(f"{kind} takes counts up to {most:,}, but {name} reaches {np.nanmax(counts):,.0f}.")
        if self.given_counts < (lag := max(self.order, self.ma_order)):
            raise InputError(f"condition must be at least the longest lag, which is {lag}.")
        if not self.observations:
            raise InputError(f"No count of {name} follows {self.given_counts} known ones, so there is nothing to fit.")

    def observed_data(self) -> Floats:
        return self.series.values

    def counted(self) -> np.ndarray:
        gaps = np.r_[np.zeros(self.given_counts + 1), np.cumsum(np.isnan(self.series.values))]
        lately = gaps[self.given_counts + 1 :] - gaps[: len(self.series.values)]
        return (lately == 0) & (np.arange(len(lately)) >= self.given_counts)

    def make_prior(self) -> Prior:
        return _prior(self.order, self.ma_order, self.innovations, self.expected_lambda)

    def points(self, thetas: Floats) -> Floats:
        """Each of the prior's alphas is a share of what those before it leave, which is uniform where Σ alpha < 1."""
        points = thetas.copy()
        points[..., 1 : self.order] *= np.cumprod(1 - thetas[..., : max(self.order - 1, 0)], axis=-1)
        return points

    def _shape(self) -> list[float]:
        return [self.order, self.ma_order, self.innovations != "poisson", np.nanmax(self.series.values)]

    @property
    def _is_plain(self) -> bool:
        """Whether it is a Poisson INAR(1)."""
        return (self.order, self.ma_order, self.innovations) == (1, 0, "poisson")

    def likelihood(self) -> Likelihood:
        self.check()  # the kernels' room rests on its limits
        counts, times = self.series.values, np.flatnonzero(self.counted())
        if self._is_plain and (quick := factored(counts[times - 1], counts[times])):
            return quick
        rows = rows_of(counts, self.counted(), self.order, self.ma_order)
        terms = (rows[:, 2] + 2) ** (1 + (self.ma_order or (self.order > 1)))
        cost = float(np.sum((100 if self.ma_order else 25) + terms * (2 + self.order)))
        return Likelihood(
            compiled=built_in(log_likelihood),
            gradient=by_duals(log_likelihood),
            data=np.r_[self._shape(), rows.ravel()],
            cost=cost,
        )

    def dynamics(self) -> Dynamics:
        self.check()
        data = np.r_[self._shape(), np.c_[self.series.values, self.counted()].ravel()]
        width = max(self.order, 1) + self.ma_order
        cost = (1.0 + 2 * width) * (1 + np.nanmean(self.series.values) / 30)
        return Dynamics(compiled=built_in(dynamics, SIGNATURE), data=data, width=width, cost=float(cost))

    def nested(self) -> Nest:
        orders = self.orders or range(1 + (self.order if self.order > 1 else USUAL_HIGHEST_ORDER))
        if any(order not in range(MOST_ORDER + 1) for order in orders) or len(set(orders)) < 2:
            raise InputError(f"orders must be two or more whole numbers from 0 to {MOST_ORDER}, not {self.orders}.")
        orders = sorted({int(order) for order in orders})
        condition = self.condition or max(*orders, self.ma_order)
        models = {order: self.replace(order=order, condition=condition) for order in orders}
        return Nest("order", models, idle=("order",) * bool(self.orders))

    def shared(self, name: Hashable, compute: Callable[[], Any]) -> Any:
        """Compute something once for all problems with this model and these counts."""
        shelf = _shelf(self.series.values.tobytes(), self.given_counts, *self._shape(), self.expected_lambda)
        if name not in shelf:
            shelf[name] = compute()
        return shelf[name]

    @property
    def grid(self) -> Grid | None:
        def lay() -> Grid | None:
            dimension = self.prior.dimension
            within = np.nanmean(self.series.values) < OFF_THE_GRID * self.expected_lambda
            affordable = dimension in FINE and self.likelihood().cost < DEAREST_GRID[dimension]
            return Grid(self.target(0, 1)).checked if affordable and within else None

        return self.shared("grid", lay)

    def exact(self) -> Exact | None:
        return Exact(self.grid.log_evidence, "convolution and quadrature") if self.grid else None

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        """A later alpha depends on several of the grid's axes."""
        return self.grid.density(index, values) if self.grid and not 0 < index < self.order else None

    def exact_moments(self) -> tuple[Floats, Floats] | None:
        return self.grid.moments() if self.grid and self.order < 2 else None

    def step_chances(self, point: Floats) -> Floats | None:
        """Of each count given the last, with NaN for those not fitted, if this is a Poisson INAR(1)."""
        if not self._is_plain:
            return None
        counts, times = self.series.values, np.flatnonzero(self.counted())
        table, chances = transitions(point[None], int(np.nanmax(counts)))[..., 0], np.full(len(counts), np.nan)
        chances[times] = np.maximum(table[counts[times - 1].astype(int), counts[times].astype(int)], 1e-300)
        return chances

    def provenance(self) -> list[str]:
        first, *rest = super().provenance()
        given = (
            f" The first {self.given_counts} are taken as given, so rival evidences need condition={self.given_counts}."
        )
        scaled = f" The prior of lambda has mean {self.expected_lambda:g}, the median positive count."
        chosen = not self.lambda_mean and self.expected_lambda > 1
        return [first + given * (self.given_counts > 1) + scaled * chosen, *rest]

    def notes(self) -> list[str]:
        counts, notes = self.series.values, super().notes()
        notes += [f"{note} Write NA for a missing count." for note in breaks(self.data, self.series)]
        if (unfitted := np.isfinite(counts).sum() - self.observations - self.given_counts) > 0:
            notes.append(f"The series starts afresh after each gap, so {unfitted} more of its counts went unfitted.")
        if len(outliers := self._outliers()):
            worst = outliers[counts[outliers].argmax()]
            others = f", and so are {len(outliers) - 1:,} more" * (len(outliers) > 1)
            notes.append(
                f"Observation {worst + 1} (count {counts[worst]:.0f}) is far beyond what this model can give{others}. "
                "One such count can decide the whole fit, so check it, and write NA if it is a mistake."
            )
            counts = np.delete(counts, outliers)
        # An INAR(1) has lambda = mean × (1 - autocorrelation), which is about half the mean square of its changes.
        changes = np.diff(counts[np.isfinite(counts)])
        if (rate := min(np.mean(changes**2) / 2, np.nanmean(counts))) > PULLED * self.expected_lambda:
            notes.append(
                f"The counts suggest a lambda near {rate:.0f}, but its prior has mean {self.expected_lambda:g} and "
                f"pulls it down. Raise lambda_mean to about {rate:.0f}."
            )
        return notes

    def _outliers(self) -> np.ndarray:
        """Counts out of reach even if the largest of their lags survived whole, and a usual count arrived as well."""
        counts, times = self.series.values, np.flatnonzero(self.counted())
        lags = counts[times[:, None] - np.arange(1, max(self.order, self.ma_order, 1) + 1)]
        tails = special.gammainc(counts[times], lags.max(axis=1) + np.nansum(counts) / max(int(np.sum(counts > 0)), 1))
        return times[tails < FALSE_OUTLIER / len(times)]


@lru_cache(maxsize=16)
def _shelf(*_: Hashable) -> dict[Hashable, Any]:
    return {}


@lru_cache(maxsize=32)
def _prior(order: int, ma_order: int, innovations: str, lambda_mean: float) -> Prior:
    laws = {
        "alpha": stats.beta(1, np.arange(order, 0, -1.0)) if order > 1 else stats.uniform(),
        "beta": stats.uniform(np.zeros(ma_order) if ma_order > 1 else 0),
        "lambda": stats.expon(scale=lambda_mean),
        "zero_chance": stats.uniform(),
    }
    wanted = order, ma_order, True, innovations != "poisson"
    return Prior({name: law for (name, law), used in zip(laws.items(), wanted, strict=True) if used})
