"""Several small panels inside one figure, so that their number can change without rendering anything anew."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from explorer.core.registry import PROBLEMS
from explorer.core.result import Result
from explorer.numerics.jit import Floats
from explorer.plots.layers import usable
from explorer.plots.plot import Axis

BINS = 40
GREEK = "alpha", "beta", "gamma", "delta", "theta", "kappa", "lambda", "mu", "nu", "rho", "sigma", "tau", "phi"
LETTERS = dict(zip(GREEK, "αβγδθκλμνρστφ", strict=True))
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def is_constant(low: float, high: float) -> bool:
    """Whether two values differ by no more than rounding."""
    return bool(high - low <= 1e-12 * abs(high) + 1e-300)


def cell_centres(low: float, high: float, count: int) -> Floats:
    return np.linspace(low, high, 2 * count + 1)[1::2]


def round_step(least: float) -> float:
    """The first number from `least` upwards that is 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * (1 - 1e-9))


class Scale(NamedTuple):
    """Places values from `low` to `high` on an interval of the figure."""

    low: float
    high: float
    start: float
    length: float

    @classmethod
    def around(cls, values: Floats, start: float, length: float) -> "Scale":
        """The ends are round numbers, so that they hold still from one frame to the next."""
        values = values[usable(values)]
        low, high = np.quantile(values, [0.004, 0.996]) if values.size else (0.0, 1.0)
        span = (abs(high) or 1.0) if is_constant(low, high) else high - low
        power = 10.0 ** math.floor(math.log10(span / 3))
        step = power * max(factor for factor in (1, 2, 5) if factor * power <= span / 3 * (1 + 1e-9))
        bottom = step * math.floor(low / step - 0.1)
        return cls(max(bottom, 0.0) if low > 0 else bottom, step * math.ceil(high / step + 0.1), start, length)

    @property
    def span(self) -> tuple[float, float]:
        """Where its ends lie in the figure."""
        return self.start, self.start + self.length

    def axis(self, label: str, padding: float = 0.0) -> Axis:
        """For a panel that shows it."""
        return Axis(label, self.low, self.high, padding=(padding, padding))

    def place(self, values: Floats) -> Floats:
        """NaN for a value that does not fit."""
        share = (values - self.low) / (self.high - self.low)
        return np.where((share >= 0) & (share <= 1), self.start + self.length * share, np.nan)

    def text(self, value: float) -> str:
        digits = 3 + max(0, int(math.log10(max(abs(self.low), abs(self.high)) / (self.high - self.low))))
        return f"{float(f'{value:.{digits}g}') + 0:.12g}" if abs(value) > 1e-9 * (self.high - self.low) else "0"

    def ticks(self) -> dict[float, str]:
        """Two, well inside, so that neighbouring panels' do not collide."""
        span = self.high - self.low
        step = 10.0 ** math.floor(math.log10(span / 4))
        values = [step * round((self.low + share * span) / step) for share in (0.25, 0.75)]
        return {round(float(self.place(np.array(value))), 6): self.text(value) for value in values}

    def density(self, values: Floats) -> tuple[Floats, Floats]:
        """A lightly smoothed histogram, as values and their density."""
        counts, edges = np.histogram(values, BINS, (self.low, self.high))
        heights = counts / max(values.size, 1) / (edges[1] - edges[0])
        if np.count_nonzero(counts) > 12:  # fewer are a discrete parameter's, or a point mass
            heights = np.convolve(heights, [0.25, 0.5, 0.25], "same")
        return np.r_[self.low, (edges[1:] + edges[:-1]) / 2, self.high], np.r_[0, heights, 0]

    def close_density(self, values: Floats) -> tuple[Floats, Floats]:
        """The same with bins that fit the values, so that a narrow heap keeps its shape on a wide scale."""
        own = Scale.around(values, 0, 1)
        low, high = max(own.low, self.low), min(own.high, self.high)
        return (Scale(low, high, 0, 1) if low < high else self).density(values)

    def grid(self, count: int = 81) -> Floats:
        return np.linspace(self.low, self.high, count)


def reported(problem: Any, z: Floats) -> Floats:
    """Standard normals as the parameters that the problem reports."""
    return problem.points(problem.prior.from_normal(z))


def prior_draws(problem: Any) -> Floats:
    """Enough to plot, in the parameters that the problem reports."""
    return problem.points(problem.prior.typical)


def leading(result: Result, most: int) -> list[tuple[str, Floats]]:
    """The names and draws (chains, draws) of the first few numbers."""
    return list(result.draws.items())[:most]


def parameters(result: Any) -> list[str]:
    """The names of the numbers that have a prior. Any quantities derived from them come after."""
    return list(result.draws)[: result.points.shape[2]]


def written(result: Any, name: str) -> str:
    """A quantity's label, as a textbook would have it: θ₁ for theta1 or theta[1]. A user's names stay as they are."""
    label, stem = result.view.label_of(name), name.partition("[")[0]
    if result.problem.key not in set(PROBLEMS) or not re.match(rf"{re.escape(stem)}\b", label):
        return label
    word = stem.rstrip("0123456789")
    symbol = LETTERS[word] + stem.removeprefix(word).translate(SUBSCRIPTS) if word in LETTERS else stem
    rest = re.sub(r"^\[([\d,]+)\]", lambda index: index[1].translate(SUBSCRIPTS), label.removeprefix(stem))
    return symbol.replace("_", " ") + rest


def parameter_labels(result: Any) -> list[str]:
    return [written(result, name) for name in parameters(result)]


def exact_density(result: Any, name: str, values: Floats) -> Floats | None:
    """The posterior density of one number, where it is known."""
    names = parameters(result)
    return result.problem.exact_density(names.index(name), values) if name in names else None


def density_axis(tallest: float) -> Axis:
    return Axis("density", 0, tallest, {}, (0, 0.05))


def omitted(count: int, most: int, things: str = "parameters") -> str:
    return f"the first {most} of {count} {things}" if count > most else ""
