"""A diffusion, dX = rate × pull(X) dt + volatility dW, seen through noise at a few times.

It is simulated by Euler steps, and a state holds every step since the last observation. So particle Gibbs carries the
whole fine path, as it must when only single steps have a density.
"""

import math
from typing import Any

import numpy as np
import param
from numba import carray
from scipy import stats

from explorer.core.settings import Data
from explorer.datasets.table import find_name
from explorer.errors import InputError
from explorer.families.state_space import kalman
from explorer.families.state_space.base import BuiltIn, Linear, add_log_normal, value_setting
from explorer.filters.problem import Dynamics, ExactStates
from explorer.filters.source import BRIDGE, GUIDE, OBSERVE, START
from explorer.likelihoods.differentiating import by_duals
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.target import Likelihood
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats, kernel, kernel_inline
from explorer.numerics.random import STATE_WORDS, Stream, fill_normal
from explorer.priors.prior import Prior

#: The data: these, and then an observation and the gap before it for each time. CUBIC is 0 for a linear pull.
STEPS, LEVEL, SPREAD, CUBIC, SERIES = range(5)
WELLS = "By default ±1 for the bundled series, and otherwise the centres of its low and high values."
FARTHEST = 1e6  # in spreads; Euler steps that are too long can explode
USUAL_STEPS, MOST_USUAL_STEPS = 4, 32


@kernel
def _linear_law(rate: float, volatility: float, gap: float, steps: int) -> tuple[float, float]:
    """The slope and variance of the Ornstein-Uhlenbeck process over a gap, by Euler steps, or exactly with none."""
    if not steps:
        return math.exp(-rate * gap), -(volatility**2) * math.expm1(-2 * rate * gap) / (2 * rate)
    # A step stops at the level. Overshooting would let a huge rate mimic a small one, and make a false mode.
    slope, variance, each = 1.0, 0.0, max(1 - rate * gap / steps, 0.0)
    for _ in range(steps):
        slope, variance = slope * each, variance * each**2 + volatility**2 * gap / steps
    return slope, variance


@kernel_inline
def _centre(x: float, level: float, linear: float, cubic: float, reach: float) -> float:
    gap = min(max(x - level, -reach), reach)
    return level + gap * (linear - cubic * gap * gap)


def _dynamics(task: int, t: int, count: int, theta: Any, data: Any, stream: Any, old: Any, new: Any, out: Any) -> float:
    rate, volatility, noise, level, reach = theta[0], theta[1], theta[2], data[LEVEL], FARTHEST * data[SPREAD]
    width, y, gap = max(int(data[STEPS]), 1), data[SERIES + 2 * t], data[SERIES + 2 * t + 1]
    if task == OBSERVE:
        add_log_normal(carray(new, count * width)[width - 1 :], width, 1.0, y, noise, count, out)
        return 0.0
    linear, variance = _linear_law(rate, volatility, gap / width, min(int(data[STEPS]), 1))
    linear, cubic = 1 + rate * gap / width if data[CUBIC] else linear, data[CUBIC] * rate * gap / width
    if task == BRIDGE:
        common = -width * (HALF_LOG_2PI + math.log(variance) / 2)
        for step in range(1, width):
            common -= (new[step] - _centre(new[step - 1], level, linear, cubic, reach)) ** 2 / (2 * variance)
        for i in range(count):
            out[i] += common - (new[0] - _centre(old[(i + 1) * width - 1], level, linear, cubic, reach)) ** 2 / (
                2 * variance
            )
        return 0.0
    fill_normal(carray(stream, STATE_WORDS), carray(new, count * width))
    sd = math.sqrt(variance)
    for step in range(width):
        # Durham and Gallant's (2002) bridge: a step given the observation, as if there were no drift after it.
        pull = variance / ((width - step) * variance + noise**2) if task == GUIDE else 0.0
        narrowing = math.sqrt(1 - pull)
        constant = math.log(narrowing)
        for i in range(count):
            place = i * width + step
            if task == START:
                new[place] = level + data[SPREAD] * new[place]
                continue
            centre = _centre(new[place - 1] if step else old[place + width - 1], level, linear, cubic, reach)
            score = new[place]
            if task == GUIDE:
                score = pull * (y - centre) / sd + narrowing * score
                out[i] += constant + (new[place] ** 2 - score**2) / 2
            new[place] = centre + sd * score
    return 0.0


def _log_likelihood(theta: Floats, data: Floats, _: Stream) -> float:
    mean, variance, result, last_gap, slope, added = 0.0, data[SPREAD] ** 2, 0.0, 0.0, 1.0, 0.0
    for place in range(SERIES, len(data), 2):
        if data[place + 1] != last_gap and place > SERIES:
            last_gap = data[place + 1]
            slope, added = _linear_law(theta[0], theta[1], last_gap, int(data[STEPS]))
        ahead = slope**2 * variance + added
        mean, variance, log_density = kalman.update(slope * mean, ahead, data[place] - data[LEVEL], theta[2] ** 2)
        result += log_density
    return result if result < np.inf else -np.inf


class Diffusing(BuiltIn):
    """The first state is normal about a level, with some spread. Neither is estimated."""

    seen_directly = True
    shown = -1
    state_label = "position"
    shortest = 5
    generative = "explorer.families.state_space.generative:DiffusionData"
    #: The pull's cubic term, in units of that spread.
    cubic = 0.0

    time = param.String(None, doc="The column of times. By default, one that plainly is, or else steps of 1.")
    euler_steps = param.Integer(
        None,
        bounds=(1, 256),
        softbounds=(1, 32),
        label="Euler steps",
        doc="Steps between one observation and the next. By default 4, or up to 32 if some gaps are long.",
    )
    rate = value_setting("The strength of the pull.", 0.05, 5)
    volatility = value_setting("The spread that noise adds in a unit of time.", 0.1, 5)
    noise_sd = value_setting("The standard deviation of an observation.", 0.02, 2)

    def _usual_columns(self, names: list[str]) -> list[str]:
        return [name for name in names if self.time is None or name != find_name("column", self.time, self.data)]

    def clock(self) -> str | None:
        if self.time is None:
            return super().clock()
        (name,) = self.data.select([self.time]).columns
        if not np.all(np.diff(self.data[name][self.series.rows]) > 0):
            raise InputError(f"The times in {name!r} must rise from each row to the next, with none missing.")
        return name

    def provenance(self) -> list[str]:
        clock = self.clock()
        timing = f"Times are from {clock}." if clock else "Rows are 1 apart in time, unless time names a column."
        return [*super().provenance(), timing]

    @property
    def steps_between(self) -> int:
        """The Euler steps in use, or 0 for the exact process."""
        return self._usual_steps() if self.euler_steps is None else self.euler_steps

    def _usual_steps(self) -> int:
        return min(max(USUAL_STEPS, self._longest_gap()), MOST_USUAL_STEPS)

    def _longest_gap(self) -> int:
        """As a multiple of the usual one."""
        gaps = np.diff(self.observation_times())
        return math.ceil(gaps.max() / np.median(gaps) - 0.25)

    def notes(self) -> list[str]:
        needed = self._longest_gap()
        coarse = (
            f"The longest gap is about {needed:,} times the usual one, so its Euler steps are too coarse to trust. "
            "Raise euler_steps, or put rows with no value in it."
        )
        return super().notes() + [coarse] * (0 < self.steps_between < needed)

    def level_and_spread(self) -> tuple[float, float]:
        return float(np.nanmean(self.series.values)), float(np.nanstd(self.series.values))

    def _data(self) -> Floats:
        y, gaps = self.series.values, np.diff(self.observation_times())
        level, spread = self.level_and_spread()
        series = np.column_stack([y, np.r_[gaps[0], gaps]]).ravel()
        return np.r_[self.steps_between, level, spread, self.cubic / spread**2, series]

    def make_prior(self) -> Prior:
        gap, step = float(np.median(np.diff(self.observation_times()))), self.step_spread
        scales = {"rate": (1.0, 0.3 / gap), "volatility": (0.7, step / math.sqrt(gap)), "noise_sd": (0.7, step / 3)}
        return Prior({name: stats.lognorm(width, scale=scale) for name, (width, scale) in scales.items()})

    def dynamics(self) -> Dynamics:
        width = max(self.steps_between, 1)
        return self._dynamics(_dynamics, self._data(), width=width, cost=4.0 + 3.5 * width)


class Diffusion(Diffusing, Linear):
    """An Ornstein-Uhlenbeck process, pulled back to its mean. Its answer is known for any number of Euler steps."""

    key = "diffusion"
    abilities = Linear.abilities
    plots = (*Linear.plots, "euler-bias")
    datasets = ("ou-series",)

    data = Data("ou-series", doc="A series, with or without its times: a bundled name, a file or numbers.")
    euler_steps = param.Integer(
        None,
        bounds=(0, 256),
        doc="Steps between observations. With 0 the process is exact. By default 0, or 4 for the bundled series.",
    )

    def _usual_steps(self) -> int:
        """The bundled series is there to show what Euler steps cost."""
        return USUAL_STEPS if self.data.name in self.datasets else 0

    def likelihood(self) -> Likelihood:
        return Likelihood(
            compiled=built_in(_log_likelihood),
            gradient=by_duals(_log_likelihood),
            data=self._data(),
            cost=15.0 * len(self.series.values),
        )

    def exact_states(self, theta: Floats) -> ExactStates:
        data = self._data()
        laws = [_linear_law(theta[0], theta[1], gap, int(data[STEPS])) for gap in data[SERIES + 3 :: 2]]
        slopes, variances = np.array([(0.0, data[SPREAD] ** 2), *laws]).T.copy()
        return kalman.exact_states(self.series.values, data[LEVEL], slopes, variances, theta[2] ** 2)


class DoubleWell(Diffusing):
    """A diffusion that hops between two wells, whose places are given rather than estimated."""

    key = "double-well"
    datasets = ("double-well-series",)
    cubic = 1.0

    data = Data("double-well-series", doc="A series, with or without its times: a bundled name, a file or numbers.")
    lower_well = param.Number(None, bounds=(-1e100, 1e100), softbounds=(-2, 0), doc=f"One well's place. {WELLS}")
    upper_well = param.Number(None, bounds=(-1e100, 1e100), softbounds=(0, 2), doc=f"The other well's place. {WELLS}")

    def wells(self) -> tuple[float, float]:
        usual = (-1.0, 1.0) if self.data.name in self.datasets else _two_means(self.response_values())
        lower = usual[0] if self.lower_well is None else self.lower_well
        upper = usual[1] if self.upper_well is None else self.upper_well
        if not lower < upper:
            raise InputError(f"lower_well must be below upper_well, but they are {lower:g} and {upper:g}.")
        return lower, upper

    def level_and_spread(self) -> tuple[float, float]:
        lower, upper = self.wells()
        return (lower + upper) / 2, (upper - lower) / 2

    def check(self) -> None:
        super().check()
        self.wells()

    def usual_theta(self) -> Floats:
        """With little noise, few particles would land near each observation."""
        return self.prior.from_normal(np.array([0.0, 0.0, 0.5]))

    def notes(self) -> list[str]:
        guessed = None in (self.lower_well, self.upper_well) and self.data.name not in self.datasets
        lower, upper = self.wells()
        guess = f"The wells were guessed to be at {lower:.4g} and {upper:.4g}. Set lower_well and upper_well if not."
        return super().notes() + [guess] * guessed


def _two_means(values: Floats) -> tuple[float, float]:
    """The means either side of the cut that leaves the least variance, however unequal the time spent in each well."""
    ordered, below = np.sort(values - values.mean()), np.arange(1, len(values))
    sums, above = np.cumsum(ordered)[:-1], len(values) - below
    cut = np.argmax(sums**2 / (below * above))
    return float(values.mean() + sums[cut] / below[cut]), float(values.mean() - sums[cut] / above[cut])
