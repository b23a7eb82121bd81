"""An approximate posterior under the exact one, on scales that hold still while it narrows."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.counts import bars
from explorer.plots.insets import Side
from explorer.plots.layers import EXACT, Lines, Shapes, Text, joined, paths, words
from explorer.plots.panels import Scale, density_axis, omitted, parameter_labels, prior_draws, reported
from explorer.plots.plot import PERCENT, Axis, Frame, Panel, Plot
from explorer.plots.simulated.error import Reference
from explorer.plots.simulated.moment import (
    Moment,
    exact_curve,
    exact_probabilities,
    model_colours,
    model_names,
    percent,
    posterior_then,
    prior_side,
)
from explorer.plots.simulated.region import half_width
from explorer.plots.theme import BLUE, INK, MUTED, ORANGE

ROWS, GRID = 4, 161
#: A prior this many times as wide as the posterior would leave it a spike.
WIDEST_PRIOR = 6
#: A stuck chain's spike is cut off at this many times the exact peak.
TALLEST_HEAP = 2.5
#: The share of a small plot's height that a line of words takes.
WORDS = 0.09
BAR = 0.3
COLOURS = {"priors": MUTED, "posteriors": BLUE, "outlines": BLUE, "exact": INK, "targets": ORANGE}


def exact_abc_density(result: Any, values: Floats) -> Floats | None:
    """What the draws should follow at this tolerance, which is known when a normal mean is matched alone."""
    known, moment = getattr(result.problem, "exact_abc_density", None), Moment.of(result)
    if not (known and moment) or (moment.present and result.extras.get("adjusted")):
        return None
    metric, tolerance = moment.generation.metric, moment.generation.tolerance
    if metric.survey.names != ["mean"] or tolerance == math.inf:
        return None
    return known(half_width(metric, tolerance, 0), values)


class Row(NamedTuple):
    """A parameter's range under the prior, and the prior's density there. A `logged` one's are of its logarithm."""

    scale: Scale
    prior: tuple[Floats, Floats]
    logged: bool

    @classmethod
    def of(cls, problem: Any, index: int, may_log: bool) -> "Row":
        def make() -> Row:
            values, side = prior_draws(problem)[:, index], prior_side(problem, index)
            skewed = values.min() > 0 and np.median(values) < side.high / 3 and not problem.prior.discrete[index]
            if logged := may_log and skewed and problem.exact_density(index, values[:1]) is None:
                values = np.log10(values)
                side = Side("", *np.quantile(values, [0.001, 0.999]))
            scale = Scale(side.low, side.high, 0, 1)
            return cls(scale, scale.density(values), bool(logged))

        return problem.remember(f"row {index}", make)

    @property
    def ends(self) -> str:
        low, high = self.scale.low, self.scale.high
        if self.logged:
            return f"{float(f'{10**low:.2g}'):g} to {float(f'{10**high:.2g}'):g}, log scale"
        return f"{self.scale.text(low)} to {self.scale.text(high)}"


class Approximation(Plot):
    title = "Posterior"
    caption = "Pale: the prior. Dashes: exact, given all the data."
    layers: ClassVar = {
        "priors": Shapes(alpha=0.16),
        "posteriors": Shapes(alpha=0.4),
        "outlines": Lines(width=1.5),
        "targets": Lines(width=2),
        "exact": EXACT,
        "names": Text(baseline="top"),
        "figures": Text(align="center"),
        "ends": Text(align="right", baseline="top", size=11),
    }
    ghost = "posteriors"
    exact_layers = ("exact", "targets")

    def frame(self, result: Any) -> Frame:
        draws = posterior_then(result)
        if model_names(result.problem):
            if "sieve" in result.traces:  # the figures should be the run's own, and not those of a thinned frame
                draws = reported(result.problem, result.traces["generations"][0].accepted.z)
            return _probabilities(result.problem, draws[:, 0])
        return _one(result, draws[:, 0]) if draws.shape[1] == 1 else _several(result, draws)


def _scale_for(problem: Any, draws: Floats, wide: Scale) -> Scale:
    """The prior's, unless the draws and any exact posterior would be a spike on it."""
    if not draws.size:
        return wide
    own = Scale.around(draws, 0, 1)
    low, high = own.low, own.high
    if known := Reference.known(problem):
        first, last = known.cuts[0][[0, -1]]
        exact = Scale.around(np.array([first, last]) + (last - first) * np.array([-0.2, 0.2]), 0, 1)
        low, high = min(low, exact.low), max(high, exact.high)
    close = high - low < (wide.high - wide.low) / WIDEST_PRIOR
    return Scale(low, high, 0, 1) if close else Scale(min(low, wide.low), max(high, wide.high), 0, 1)


def _one(result: Any, draws: Floats) -> Frame:
    problem, row = result.problem, Row.of(result.problem, 0, may_log=False)
    scale = _scale_for(problem, draws, row.scale)
    x, heap = scale.grid(), scale.close_density(draws)
    curves = {"priors": (np.r_[x[0], x, x[-1]], np.r_[0, np.interp(x, *row.prior), 0])}
    if exact := exact_curve(problem, 0, scale.low, scale.high):
        curves["exact"] = exact
        heap = heap[0], np.minimum(heap[1], TALLEST_HEAP * exact[1].max())
    if (target := exact_abc_density(result, scale.grid(GRID))) is not None:
        curves["targets"] = scale.grid(GRID), target
    curves |= {"posteriors": heap} | ({} if "targets" in curves else {"outlines": heap})
    top = max(heights.max() for _, heights in curves.values()) or 1.0
    marks = {name: joined([curve], COLOURS[name]) for name, curve in curves.items()}
    if "targets" in curves:
        marks["names"] = words((scale.low, top, "exact at this tolerance", ORANGE))
    name = parameter_labels(result)[0]
    return Frame(Axis(name, scale.low, scale.high, None, (0.01, 0.01)), Axis("density", 0, top, {}, (0, 0.05)), marks)


def _several(result: Any, draws: Floats) -> Frame:
    problem, names = result.problem, parameter_labels(result)[:ROWS]
    layers: dict[str, list] = {"priors": [], "posteriors": [], "outlines": [], "exact": []}
    titles, ends, panels = [], [], []
    for index, name in enumerate(names):
        row, base = Row.of(problem, index, may_log=True), len(names) - 1 - index
        heap = row.scale.close_density(np.log10(draws[:, index].clip(1e-300)) if row.logged else draws[:, index])
        curves = {"priors": row.prior, "posteriors": heap, "outlines": heap}
        if exact := exact_curve(problem, index, row.scale.low, row.scale.high):
            curves["exact"] = exact
        tallest = max(heights.max() for _, heights in curves.values()) or 1.0
        for layer, (values, heights) in curves.items():
            layers[layer].append((row.scale.place(values), base + (1 - WORDS * len(names)) * heights / tallest))
        titles.append((0, base + 1, name, INK))
        ends.append((1, base + 1, row.ends, MUTED))
        x = row.scale.axis(f"log₁₀ {name}" if row.logged else name)
        panels.append(Panel(x, density_axis(tallest), (0, 1), (base, base + 1 - WORDS * len(names))))
    marks = {layer: joined(curves, COLOURS[layer]) for layer, curves in layers.items()}
    marks |= {"names": words(*titles), "ends": words(*ends)}
    note = omitted(draws.shape[1], ROWS)
    across, up = Axis(note, 0, 1, {}, (0.03, 0)), Axis("", 0, len(names), {}, (0.02, 0))
    return Frame(across, up, marks, panels=tuple(panels), scaffolding=("names", "ends"), narrowest=1.6, note=note)


def _probabilities(problem: Any, chosen: Floats) -> Frame:
    names, exact = model_names(problem), exact_probabilities(problem)
    shares, places = np.bincount(chosen.astype(int), minlength=len(names)) / max(chosen.size, 1), range(len(names))
    marks = {"posteriors": bars(np.subtract(places, BAR), np.add(places, BAR), shares, model_colours(problem))}
    if chosen.size:
        marks["figures"] = words(*[(place, shares[place], _probability(shares[place]), INK) for place in places])
    if exact is not None:
        marks["exact"] = paths([[place - 0.42, place + 0.42] for place in places], np.tile(exact, (2, 1)).T, INK)
    across = Axis("model", -0.5, len(names) - 0.5, dict(zip(places, names, strict=True)))
    return Frame(across, Axis("probability", 0, 1, PERCENT, (0.03, 0.16)), marks)


def _probability(share: float) -> str:
    return f"{share:.1%}" if share > 0.99 else percent(share)
