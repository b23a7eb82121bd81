"""An ABC run as it stood at the moment on the scrubber."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from explorer.numerics.jit import Floats
from explorer.numerics.weights import resample
from explorer.plots.insets import Side
from explorer.plots.panels import prior_draws, reported
from explorer.plots.theme import ORANGE, series_colours
from explorer.simulators.accepted import Draws, Generation

SIMULATING = "The first simulations are under way."


class Moment(NamedTuple):
    """`place` counts among the run's generations, and `present` says whether it is the last."""

    generation: Generation
    place: int
    present: bool

    @classmethod
    def of(cls, result: Any) -> "Moment | None":
        if not (generations := result.traces.get("generations")):
            return None
        place = round(result.moment * (len(generations) - 1))
        return cls(generations[place], place, place == len(generations) - 1)


def evened(draws: Draws) -> Floats:
    """Their standard normals, resampled to equal weights."""
    return draws.z[resample(draws.log_weights, draws.size, 0.5)] if draws.size else draws.z


def posterior_then(result: Any) -> Floats:
    """Draws (count, parameters) at the moment on the scrubber."""
    if (moment := Moment.of(result)) and not moment.present:
        return reported(result.problem, evened(moment.generation.accepted))
    return result.points.reshape(-1, result.points.shape[2])


def model_names(problem: Any) -> tuple[str, ...]:
    """Empty unless the problem is a choice among models."""
    return getattr(problem, "labels", ()) if "model" in problem.prior.laws else ()


def model_colours(problem: Any) -> np.ndarray:
    """Orange is kept for the acceptance region."""
    colours = series_colours(2 * len(model_names(problem)))
    return colours[colours != ORANGE][: len(model_names(problem))]


def exact_probabilities(problem: Any) -> Floats | None:
    """Of two models, given all the data."""
    known = getattr(problem, "exact_log_bayes_factor", None)
    return expit(np.array([1, -1]) * known()) if known else None


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):.10f}".rstrip("0").rstrip(".") + "%"


def prior_side(problem: Any, index: int) -> Side:
    """The range of one reported parameter under the prior."""
    return problem.remember(f"prior side {index}", lambda: Side.around("", prior_draws(problem)[:, index], margin=0))


def exact_curve(problem: Any, index: int, low: float, high: float) -> tuple[Floats, Floats] | None:
    """The exact density where it is known, without tails too low to see."""
    if (heights := problem.exact_density(index, grid := np.linspace(low, high, 201))) is None or not heights.any():
        return None
    first, last = np.flatnonzero(heights > 1e-3 * heights.max())[[0, -1]]
    seen = slice(max(first - 1, 0), last + 2)
    return grid[seen], heights[seen]
