"""The reduced-rank regression problem."""

import math
import re
from typing import Any

import numpy as np
import param
from scipy import stats

from explorer.core.problem import Exact, Explained
from explorer.core.settings import Count, Data, Positive
from explorer.errors import InputError
from explorer.families.reduced_rank import moves
from explorer.families.reduced_rank.family import Ranks
from explorer.families.reduced_rank.sample import MOST_COLUMNS, Recipe, Sample, Units, from_table
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.problem import LikelihoodProblem
from explorer.likelihoods.target import Likelihood, by_formula
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream
from explorer.numerics.vector import dot
from explorer.priors.laws import Vector
from explorer.priors.prior import Prior
from explorer.samplers.criteria.family import NESTED_SIZES
from explorer.samplers.tempering import FIRST_RUNGS, Tempered

OF_SIMULATED = "inputs", "outputs", "true_rank", "sample_size", "signal", "data_seed"


def _size(default: int, least: int, doc: str) -> param.Integer:
    return param.Integer(default, bounds=(least, MOST_COLUMNS), softbounds=(least, 8), doc=doc)


class ReducedRankRegression(LikelihoodProblem):
    """Several outputs regressed on several inputs, through a matrix of low rank.

    The matrix is a product A Bᵀ, whose factors have independent normal entries, and the noise is known. Only the
    product is reported: each `coefficient` in the data's units, and each `strength`, a singular value in units of
    the noise for one standard deviation of input.
    """

    key = "reduced-rank-regression"
    label = "Reduced-rank regression"
    abilities = LikelihoodProblem.abilities | {"tempered moves", NESTED_SIZES}
    default_method = "tempering"
    cites = "aoyagi2005"
    plots = ("traces", "corner")
    live_draws = 1000
    generative = "explorer.families.reduced_rank.generative:ReducedRankData"

    data = Data(None, doc="A file or a data frame. By default, data are simulated.")
    columns = param.List(None, item_type=str, doc="The inputs. By default, every column that is not an output.")
    responses = param.List(None, item_type=str, doc="The outputs. By default, the later half of the columns.")
    noise = Positive(
        None,
        bounds=(1e-100, 1e100),
        doc="The standard deviation of a table's noise. By default, its covariance is that of the full-rank fit.",
    )
    rank = _size(2, 1, "The rank of the model.")
    true_rank = _size(1, 0, "The rank of the matrix behind simulated data.")
    sample_size = Count(
        200, bounds=(3, 10**9), softbounds=(100, 10**8), doc="Simulated rows. Any number costs the same."
    )
    signal = Positive(
        1.0,
        bounds=(1e-6, 100),
        softbounds=(0.01, 3),
        doc="The true matrix's largest singular value. The others are a half of it, a third, and so on.",
    )
    prior_width = Positive(
        None,
        bounds=(1e-2, 1e4),
        softbounds=(0.3, 100),
        doc="The prior standard deviation of each entry of the factors. By default 1, or more for a table with "
        "large coefficients.",
    )
    inputs = _size(4, 1, "How many input columns are simulated.")
    outputs = _size(3, 1, "How many output columns are simulated.")
    data_seed = param.Integer(
        1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives other simulated data."
    )

    @property
    def recipe(self) -> Recipe | None:
        if self.data is not None:
            return None
        true_rank = min(self.true_rank, self.inputs, self.outputs)
        return Recipe(self.inputs, self.outputs, true_rank, float(self.signal), self.data_seed)

    def _read(self) -> tuple[Sample, Units]:
        if not (recipe := self.recipe):
            return from_table(self.data, self.columns, self.responses, self.noise)
        if self.sample_size < self.inputs:
            raise InputError(f"{self.inputs} inputs need a sample_size of at least {self.inputs}.")
        return recipe.sample(self.sample_size), Units.standard(self.inputs, self.outputs)

    @property
    def sample(self) -> Sample:
        return self.remember("data", self._read)[0]

    @property
    def units(self) -> Units:
        return self.remember("data", self._read)[1]

    @property
    def fitted_rank(self) -> int:
        return min(self.rank, *self.sample.target.shape)

    @property
    def width(self) -> float:
        if self.prior_width or self.data is None:
            return float(self.prior_width or 1)
        sample = self.sample  # the ridge keeps nearly collinear inputs from inflating the coefficients
        coefficients = sample.target * (sample.scales / (sample.scales**2 + 1))[:, None]
        return max(1.0, math.sqrt(np.linalg.norm(coefficients) / math.sqrt(coefficients.size)))

    def idle(self) -> tuple[str, ...]:
        return ("columns", "responses", "noise") if self.data is None else OF_SIMULATED

    def usual_method(self) -> tuple[str, dict[str, Any]]:
        """The first ladder must reach so near the prior that its draws, however badly they fit, are at home."""
        sample = self.sample
        misfit = np.square(sample.scales).sum() * sample.target.size * self.width**4 + np.square(sample.target).sum()
        power = math.ceil(math.log(misfit, FIRST_RUNGS - 1))
        return self.default_method, {"ladder_power": float(min(power, 30))} if power > 5 else {}

    def make_prior(self) -> Prior:
        inputs, outputs = self.sample.target.shape
        law, rank = stats.norm(0, self.width), self.fitted_rank
        return Prior({"A": Vector(law, inputs * rank), "B": Vector(law, outputs * rank)})

    def check(self) -> None:
        _ = self.sample

    def likelihood(self) -> Likelihood:
        data, settings = moves.packed(self.sample, self.fitted_rank, self.width)
        numbers = np.r_[len(data), settings, data.ravel()]
        return Likelihood(
            compiled=built_in(_log_likelihood),
            gradient=by_formula(_gradient),
            data=numbers,
            cost=50.0 + data.size * self.fitted_rank,
        )

    def family(self, method: Any = None) -> Ranks:
        return Ranks(self.sample, self.width, self.fitted_rank, self.recipe)

    def tempered(self) -> Tempered:
        family, rank = self.family(), self.fitted_rank
        start = family.fit(rank, None, np.random.default_rng(0)).point
        return moves.tempered(self.sample, rank, self.width, start.reshape(-1, rank))

    def coefficients(self, points: Floats) -> Floats:
        """Matrices (..., inputs, outputs) from standardised inputs to outputs in units of the noise."""
        return self.sample.axes.T @ moves.product(points, len(self.sample.scales), self.fitted_rank)

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        units, coefficients = self.units, self.coefficients(points)
        return {
            "strength": np.linalg.svd(coefficients, compute_uv=False)[..., : self.fitted_rank].astype(float),
            "coefficient": coefficients @ units.root / units.spreads[:, None],
        }

    def monitored(self, points: Floats) -> Floats:
        return self.coefficients(points).reshape(*points.shape[:-1], self.sample.target.size)

    def discrete(self) -> tuple[str, ...]:
        return ()

    def label_of(self, name: str) -> str:
        places = re.fullmatch(r"coefficient\[(\d+),(\d+)\]", name)
        return f"{self.units.outputs[int(places[2])]} on {self.units.inputs[int(places[1])]}" if places else name

    @property
    def observations(self) -> int:
        return self.sample.observations

    def explained(self) -> Explained:
        if len(self.sample.y) < self.observations:  # these stand for the rows that are not kept
            return Explained.of(np.r_[self.sample.constant, self.sample.target.ravel()])
        return Explained.of(self.units.centre + self.sample.y @ self.units.root)

    def exact(self) -> Exact | None:
        return self.family().exact(self.fitted_rank)

    def used_columns(self) -> tuple[str, ...]:
        return () if self.data is None else self.units.inputs

    def provenance(self) -> list[str]:
        units, rows = self.units, f"{self.observations:,} rows"
        if self.data is not None:
            return [
                f"{self.data.name}: {', '.join(units.outputs)} on {', '.join(units.inputs)}, in {rows}.",
                *self.data.notes,
            ]
        truth = f", with a true rank of {self.recipe.true_rank}" if self.recipe else ""
        return [f"Simulated: {len(units.outputs)} outputs on {len(units.inputs)} inputs, in {rows}{truth}."]

    def notes(self) -> list[str]:
        lowered = f"The rank is {self.fitted_rank}, the most that these inputs and outputs allow."
        return [lowered] * (self.fitted_rank < self.rank) + list(self.units.notes)


def _log_likelihood(point: Floats, numbers: Floats, _: Stream) -> float:
    return moves.log_likelihood(point, numbers[4:].reshape((int(numbers[0]), -1)), numbers[1:4])


def _gradient(point: Floats, numbers: Floats, out: Floats) -> float:
    data, rank = numbers[4:].reshape((int(numbers[0]), -1)), int(numbers[1])
    factors, slopes, out[:] = point.reshape((-1, rank)), out.reshape((-1, rank)), 0.0
    for row in range(len(data)):
        for column in range(len(data), len(factors)):
            pull = data[row, 0] * (
                data[row, 1 + column - len(data)] - data[row, 0] * dot(factors[row], factors[column])
            )
            for h in range(rank):
                slopes[row, h] += pull * factors[column, h]
                slopes[column, h] += pull * factors[row, h]
    return np.nan
