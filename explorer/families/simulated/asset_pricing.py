"""Returns when investors are paid for risk, and risk comes and goes: Campbell and Hentschel's volatility feedback.

The variance v moves towards its mean at a steady rate, with lognormal shocks. The expected excess return is γ v. So
news of more variance raises every later discount rate, and by the log-linear present value the price falls at once:

    r[t] = γ v[t] + √v[t] e[t] - γ δ / (1 - δ ρ) (v[t+1] - E v[t+1]).

The shock e is z + tails z³ for a normal z, scaled to variance 1. Only the returns are seen, so
there is no likelihood in closed form.
"""

import math

import numpy as np
import param
from scipy import stats

from explorer.core.settings import Data, Positive
from explorer.errors import InputError
from explorer.families.simulated.base import FromColumn
from explorer.families.simulated.fitted import Fitted
from explorer.numerics.jit import Floats, kernel_part, local
from explorer.numerics.random import Stream, fill_normal
from explorer.numerics.vector import exp
from explorer.priors.prior import Prior
from explorer.simulators.auxiliary.families import FAMILIES, MEAN, built_in_formula
from explorer.simulators.auxiliary.indirect import Functional
from explorer.simulators.problem import summaries_setting
from explorer.simulators.source import DONE

#: δ is that of daily returns, with dividends of 5% a year. It matters only if the variance lasts for hundreds of steps.
DISCOUNT, BLOCK = 0.9998, 256
#: Returns with a larger standard deviation are taken for percentages.
WIDEST_FRACTIONS = 0.15


@kernel_part
def _fill(theta: Floats, whole: float, stream: Stream, out: Floats) -> None:
    """`whole` is 100 for percentages. The variance starts at its mean, as the GARCH model's does."""
    aversion, usual, persistence, variation = theta[0] / whole, theta[1] ** 2, theta[2], 1 + theta[3] ** 2
    shock = math.sqrt(math.log(variation / (1 + (persistence * theta[3]) ** 2)))
    feedback, factors = aversion * DISCOUNT / (1 - DISCOUNT * persistence), local(BLOCK)
    variance = usual
    fill_normal(stream, out)
    cubic, linear = theta[4], 1 / math.sqrt(1 + 6 * theta[4] + 15 * theta[4] ** 2)
    for first in range(0, len(out), BLOCK):
        returns = out[first : first + BLOCK]
        fill_normal(stream, factors[: len(returns)])
        for t in range(len(returns)):
            factors[t] = exp(shock * (factors[t] - shock / 2))
            returns[t] *= linear * (1 + cubic * returns[t] ** 2)
        for t in range(len(returns)):
            expected = persistence * variance + (1 - persistence) * usual
            news = expected * (factors[t] - 1)
            returns[t] = aversion * variance + math.sqrt(variance) * returns[t] - feedback * news
            variance = expected * factors[t]


def _sample(theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    _fill(theta, data[0], stream, out)
    return DONE


class AssetPricing(FromColumn, Fitted):
    """Excess returns when investors are paid for a risk that comes and goes, fitted through a GARCH model."""

    key = "asset-pricing"
    cites = "campbell1992, bollerslev1987"
    default_method = "scientific-model"
    datasets = ("sp500", "gbp-usd", "gbp-usd-1980s")
    shortest = 100
    auxiliary = "garch"
    sample = _sample
    value_cost = 12.0
    generative = "explorer.families.simulated.generative:ReturnsData"

    data = Data(datasets[0], doc="Returns, not prices: a bundled name, a file or numbers.")
    units = param.Selector(
        default="auto",
        objects=["auto", "percent", "fractions"],
        doc="The returns' units, on which risk aversion depends. By default, percent if their sd is above 0.15.",
    )
    mean_return = param.Number(
        None,
        bounds=(-100, 100),
        softbounds=(0, 0.1),
        doc="The centre of a normal prior on the model's long-run mean return, in the data's units. By default, none.",
    )
    mean_return_sd = Positive(
        None,
        bounds=(1e-12, 100),
        softbounds=(0.005, 0.1),
        label="Mean return sd",
        doc="The sd of the prior on the long-run mean return. By default, the standard error of the data's mean.",
    )
    summaries = summaries_setting(FAMILIES["garch"], FAMILIES["garch"])

    def idle(self) -> tuple[str, ...]:
        return ("mean_return_sd",) * (self.mean_return is None)

    @property
    def units_in_use(self) -> str:
        guess = "percent" if self.series.values.std() > WIDEST_FRACTIONS else "fractions"
        return guess if self.units == "auto" else self.units

    def _usual_columns(self, names: list[str]) -> list[str]:
        return [name for name in names if np.nanmin(self.data.raw(name), initial=0) < 0] or names

    def make_prior(self) -> Prior:
        """Volatility is the root of the mean variance, and turbulence is the variance's coefficient of variation."""
        if (returns := self.series.values).min() >= 0:
            raise InputError(f"{self.series.column!r} is never negative, so it is no series of returns. Give those.")
        laws = {"risk_aversion": stats.norm(3, 5), "volatility": stats.lognorm(0.5, scale=returns.std())}
        laws |= {"persistence": stats.beta(10, 1), "turbulence": stats.uniform(0, 2)}
        return Prior(laws | {"tails": stats.uniform(0, 0.25)})

    def simulator_data(self) -> Floats:
        return np.array([100 if self.units_in_use == "percent" else 1])

    def functional_names(self) -> tuple[str, ...]:
        return ("mean return",) * (self.mean_return is not None)

    def functionals(self) -> tuple[Functional, ...]:
        spread = self.mean_return_sd or self.series.values.std() / math.sqrt(len(self.series.values))
        return tuple(
            Functional(name, built_in_formula(MEAN), stats.norm(self.mean_return, spread))
            for name in self.functional_names()
        )

    def notes(self) -> list[str]:
        guessed = self.units == "auto" and not self.data.credit
        return super().notes() + [f"The returns are taken to be in {self.units_in_use}. If not, set units."] * guessed
