"""What the built-in state-space models share."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from explorer.core.problem import Exact
from explorer.core.settings import Positive
from explorer.families.quadrature import Grid
from explorer.families.series import OneColumn, breaks
from explorer.filters.problem import DENSITY, GUIDE, HIDDEN_STATE, Dynamics, StateSpaceProblem
from explorer.filters.source import SIGNATURE
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.problem import LikelihoodProblem
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats, kernel_inline

WHERE = "The filter runs at this value, and particle EM starts from it."


def value_setting(doc: str, low: float, high: float) -> Positive:
    return Positive(None, bounds=(1e-100, 1e100), softbounds=(low, high), doc=f"{doc} {WHERE}")


class BuiltIn(OneColumn, StateSpaceProblem):
    abilities = frozenset({HIDDEN_STATE, DENSITY, GUIDE})

    def _dynamics(self, function: Callable, *data: Any, width: int = 1, cost: float = 6.0) -> Dynamics:
        return Dynamics(
            compiled=built_in(function, SIGNATURE), data=np.hstack(data).astype(float), width=width, cost=cost
        )

    def observed_data(self) -> Floats:
        return self.series.values

    def response_values(self) -> Floats:
        return self.observed_data()[self.counted()]

    def clock(self) -> str | None:
        """The column of times."""
        series = self.series
        return next((name for name in series.clocks if not np.isnan(self.data[name][series.rows]).any()), None)

    def observation_times(self) -> Floats:
        clock = self.clock()
        return self.data[clock][self.series.rows] if clock else np.arange(1.0, len(self.series.values) + 1)

    def notes(self) -> list[str]:
        skipped = [] if self.series.clocks else breaks(self.data, self.series)
        return super().notes() + [f"{note} Write NA for a missing observation." for note in skipped]

    def check_theta(self, theta: Floats) -> None:
        """The settings' own bounds are enough."""

    @property
    def step_spread(self) -> float:
        """The root mean square of the changes from one value to the next."""
        values = self.series.values
        return float(np.sqrt(np.mean(np.diff(values[~np.isnan(values)]) ** 2)))


class Linear(BuiltIn, LikelihoodProblem):
    """A linear Gaussian model, whose likelihood is Kalman's. So the general samplers run on it too."""

    abilities = BuiltIn.abilities | LikelihoodProblem.abilities
    seen_directly: ClassVar[bool] = True
    default_method = "smc"

    @property
    def grid(self) -> Grid:
        """Even one that has not settled is a good place to start from."""
        blank = dict.fromkeys(self.value_settings())
        if any(getattr(self, name) is not None for name in blank):  # they do not change the posterior
            return self.remember("shared grid", lambda: self.replace(**blank).grid)
        return self.remember("grid", lambda: Grid(self.target(0, 1)))

    def exact(self) -> Exact | None:
        return Exact(self.grid.log_evidence, "Kalman filter and quadrature") if self.grid.settled else None

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        return self.grid.density(index, values) if self.grid.settled else None

    def exact_moments(self) -> tuple[Floats, Floats] | None:
        return self.grid.moments() if self.grid.settled else None

    def exact_maximum(self) -> Floats:
        return self.grid.maximum()

    def usual_theta(self) -> Floats:
        return self.grid.moments()[0]


@kernel_inline
def add_log_normal(values: Any, stride: int, slope: float, centre: float, sd: float, count: int, out: Any) -> None:
    """Add log N(slope × value - centre; 0, sd²) for every `stride`-th of the values."""
    constant, scale = -HALF_LOG_2PI - np.log(sd), 1 / sd
    for i in range(count):
        out[i] += constant - 0.5 * ((slope * values[i * stride] - centre) * scale) ** 2
