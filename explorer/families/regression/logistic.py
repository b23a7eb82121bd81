"""Logistic regression."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from explorer.core.settings import Data, Positive
from explorer.datasets import Table
from explorer.datasets.cells import MISSING
from explorer.errors import InputError
from explorer.families.regression.design import Regression
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.target import Likelihood, by_formula
from explorer.numerics.alignment import aligned
from explorer.numerics.jit import Floats, kernel_inline, kernel_part, kernel_reduction, local, local_singles
from explorer.numerics.random import Stream
from explorer.numerics.vector import exp, product, total
from explorer.priors.prior import Prior

Singles = NDArray[np.float32]

BLOCK = 512  # a product of this many numbers up to 2 cannot overflow
#: The rows that a vectorised loop takes at once. Any left over would go one by one.
ROWS_AT_ONCE = 32
#: The relative error of a single, and the most by which that may move the log-likelihood unremarked.
ROUNDING, NEGLIGIBLE = 2.0**-24, 0.05


class LogisticRegression(Regression):
    """Logistic regression, with a normal prior on each coefficient.

    Predictors are standardised, so a coefficient is the change in log odds for one standard deviation.
    """

    key = "logistic-regression"
    datasets = ("pima",)
    generative = "explorer.families.regression.generative:LogisticData"

    data = Data("pima", doc="A bundled data set, a file or a data frame.")
    prior_width = Positive(
        10.0, bounds=(1e-3, 1e6), softbounds=(0.1, 1000), doc="The prior standard deviation of each coefficient."
    )

    def _usual_response(self, names: list[str]) -> str:
        for name in reversed(self.data.columns):
            if len(_levels(self.data, name)[1]) == 2:
                return name
        raise InputError(
            f"No column of {self.data.name} has just two values, as a logistic regression's response must."
        )

    def _coded(self, response: str) -> tuple[Table, list[str]]:
        if problem := self.data.problem(response):
            raise InputError(problem)
        values, levels = _levels(self.data, response)
        if len(levels) != 2:
            shown = ", ".join(map(repr, levels[:5])) + ", ..." * (len(levels) > 5)
            raise InputError(f"The response must have two values, but {response!r} has {len(levels):,}: {shown}.")
        coded = np.select([values == level for level in levels], [0, 1], np.nan)
        note = f"The model is of the odds that {response} is {levels[1]!r} rather than {levels[0]!r}."
        return self.data.with_numbers(response, coded), [note] * (levels != [0, 1])

    def make_prior(self) -> Prior:
        return Prior(dict.fromkeys(self.design.coefficients, stats.norm(0, self.prior_width)))

    def curvature(self) -> tuple[Floats, bool]:
        """A bound on minus the Hessian of the log-likelihood, since p (1 - p) is at most a quarter."""
        columns = self.signed_columns()
        return columns @ columns.T / 4, False

    def signed_columns(self) -> Floats:
        """Ones and the standardised predictors, negated where the response is 0.

        They are rounded to single precision, since a call on a large table waits on memory. Its sums stay in double.
        """
        design = self.design
        columns = np.vstack([np.ones(len(design.y)), design.centred / design.spreads[:, None]])
        return (columns * (2 * design.y - 1)).astype(np.float32).astype(float)

    def notes(self) -> list[str]:
        """Rounding errors add up as a random walk, times coefficients that only collinear predictors make huge."""
        harmless = NEGLIGIBLE / (ROUNDING * math.sqrt(self.observations))
        if self.prior_width <= harmless:
            return super().notes()
        least_spread = np.linalg.svd(self.signed_columns(), compute_uv=False)[-1] / math.sqrt(self.observations)
        rounded = (
            "Some predictors are all but collinear, and under so wide a prior their rounding to seven digits can move "
            f"the evidence. Leave one out, or lower prior_width below {harmless:,.0f}."
        )
        return super().notes() + [rounded] * bool(least_spread * harmless < 1)

    def likelihood(self) -> Likelihood:
        signed = self.signed_columns()
        return Likelihood(
            compiled=built_in(_log_likelihood),
            gradient=by_formula(_gradient),
            data=_packed(signed),
            cost=signed.shape[1] + signed.size / 4,
        )


def _packed(signed: Floats) -> Floats:
    """The columns as singles, each padded with zeros and starting a cache line. A last double undoes the padding."""
    padding = -signed.shape[1] % ROWS_AT_ONCE
    data = aligned(len(signed) * (signed.shape[1] + padding) // 2 + 1)
    data[:-1].view(np.float32).reshape(len(signed), -1)[:, : signed.shape[1]], data[-1] = signed, padding * math.log(2)
    return data


def _levels(table: Table, name: str) -> tuple[np.ndarray, list]:
    """A column's values, with text in lower case, and its distinct ones in order."""
    values = table.raw(name)
    if name in table.numeric_columns:
        return values, np.unique(values[~np.isnan(values)]).tolist()
    values = np.array([text.strip().lower() for text in table.words(name)], dtype=object)
    return values, sorted(set(values) - set(MISSING) - {""})


@kernel_inline
def _four_columns(values: Singles, rows: int) -> tuple[Singles, Singles, Singles, Singles]:
    return values, values[rows:], values[2 * rows :], values[3 * rows :]


@kernel_reduction
def _add_four_dots(weights: Singles, values: Singles, rows: int, out: Floats) -> None:
    a, b, c, d = _four_columns(values, rows)
    w = x = y = z = np.float32(0)
    for i in range(len(weights)):
        w, x, y, z = w + weights[i] * a[i], x + weights[i] * b[i], y + weights[i] * c[i], z + weights[i] * d[i]
    out[0], out[1], out[2], out[3] = out[0] + w, out[1] + x, out[2] + y, out[3] + z


@kernel_reduction
def _single_dot(weights: Singles, values: Singles) -> np.float32:
    result = np.float32(0)
    for i in range(len(weights)):
        result += weights[i] * values[i]
    return result


@kernel_part
def _block(theta: Floats, signed: Singles, rows: int, first: int, count: int, gradient: Floats | None) -> float:
    """The log-likelihood of some rows. Their derivatives, summed in single precision, are added to any `gradient`."""
    margins, terms, misses = local(count), local(count), local_singles(count)
    margins[:] = 0.0
    fours = len(theta) // 4 * 4  # columns go four at a time, since loads and stores cost more than the arithmetic
    for column in range(0, fours, 4):
        a, b, c, d = _four_columns(signed[column * rows + first :], rows)
        w, x, y, z = theta[column], theta[column + 1], theta[column + 2], theta[column + 3]
        for i in range(count):
            margins[i] = margins[i] + w * a[i] + x * b[i] + y * c[i] + z * d[i]
    for column in range(fours, len(theta)):
        values = signed[column * rows + first :]
        for i in range(count):
            margins[i] += theta[column] * values[i]
    for i in range(count):
        odds = exp(-abs(margins[i]))
        if gradient is not None:
            misses[i] = (odds if margins[i] > 0 else 1.0) / (1 + odds)
        terms[i], margins[i] = 1 + odds, min(margins[i], 0.0)
    if gradient is not None:
        for column in range(0, fours, 4):
            _add_four_dots(misses, signed[column * rows + first :], rows, gradient[column:])
        for column in range(fours, len(theta)):
            gradient[column] += _single_dot(misses, signed[column * rows + first :])
    return total(margins) - math.log(product(terms))


@kernel_inline
def _all_blocks(theta: Floats, packed: Floats, gradient: Floats | None) -> float:
    signed, result = packed[:-1].view(np.float32), packed[-1]
    rows = len(signed) // len(theta)
    for first in range(0, rows, BLOCK):
        result += _block(theta, signed, rows, first, min(BLOCK, rows - first), gradient)
    return result


def _log_likelihood(theta: Floats, packed: Floats, _: Stream) -> float:
    return _all_blocks(theta, packed, None)


def _gradient(theta: Floats, packed: Floats, out: Floats) -> float:
    out[:] = 0.0
    return _all_blocks(theta, packed, out)
