"""The simulations that one classifier tells apart, and where it draws the line."""

from typing import Any, ClassVar

import numpy as np

from explorer.labs.ratio_estimation.shown import SEARCHING, focus_of
from explorer.numerics.jit import Floats
from explorer.plots.contours import contours
from explorer.plots.layers import Dots, Key, Lines, Raster, Text, joined, points, raster, words
from explorer.plots.panels import parameter_labels
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.theme import BLUE, INK, ORANGE
from explorer.samplers.ratio.method import Classified
from explorer.samplers.ratio.rounds import SHOWN
from explorer.simulators.ratios import FENCE

ACROSS, UP, STRONGEST = 72, 40, 0.14


def log_ratios(fits: Classified, place: int, plane: Floats) -> Floats:
    """At standardised points (1 or 2, count) of the plane. The other summaries are where those would predict."""
    given = np.vstack([np.ones(plane.shape[1]), plane])
    values, coefficients = np.vstack([given[0], fits.plane.regression.T @ given]), fits.found["coefficients"][place]
    first, second, third = fits.features.terms[coefficients != 0].T
    return coefficients[coefficients != 0] @ (values[first] * values[second] * values[third])


class TwoClasses(Plot):
    title = "Two classes of simulations"
    caption = "On the line the two are equally likely. The classifier's odds at the data stand in for the likelihood."
    layers: ClassVar = {
        "odds": Raster(),
        "simulations": Dots(size=6, alpha=0.75),
        "boundary": Lines(width=2),
        "data": Dots(size=15, alpha=1),
        "key": Key(baseline="top", size=13),
        "verdict": Text(align="right", baseline="top", size=13),
    }
    ghost = "boundary"

    def frame(self, result: Any) -> Frame:
        if (fits := result.traces.get("classified")) is None:
            return message("one summary", "another", SEARCHING)
        place, shown, features = focus_of(result, fits), fits.plane.places, fits.features
        own, reference = fits.found["shown"][place], fits.reference[: 2 * SHOWN]
        observed = features.standard(features.observed[None])[1 + shown].T
        ends = np.quantile(fits.reference, [0.005, 0.995], axis=0) + np.array([[-0.3], [0.3]])
        ends = np.stack([np.minimum(ends[0], observed[0] - 0.3), np.maximum(ends[1], observed[0] + 0.3)])
        ends, centres, scales = ends.clip(-FENCE, FENCE), features.centres[shown], features.scales[shown]
        names = [fits.names[each] for each in shown]
        if len(shown) == 1:  # the classes are spread out, one above the other
            spread = np.arange(2 * SHOWN) * 0.618034 % 1 * 0.42
            own, reference = np.c_[own, 0.55 + spread[:SHOWN]], np.c_[reference, 0.03 + spread[: len(reference)]]
            observed, ends, centres, scales = (
                np.c_[observed, 0.5],
                np.c_[ends, [0, 1]],
                np.r_[centres, 0],
                np.r_[scales, 1],
            )
        x, y = (np.linspace(ends[0, axis], ends[1, axis], count) for axis, count in enumerate((ACROSS, UP)))
        heights = log_ratios(fits, place, np.reshape(np.meshgrid(x, y), (2, -1))[: len(shown)]).reshape(UP, ACROSS)
        (left, bottom), (right, top) = centres + scales * ends
        both = np.vstack([reference, own])
        inside = np.all((both >= ends[0]) & (both <= ends[1]), axis=1)
        colours, data = (
            np.repeat([ORANGE, BLUE], [len(reference), len(own)]),
            centres + scales * observed[0].clip(*ends),
        )
        dots = centres + scales * both[inside]
        lines = contours(centres[0] + scales[0] * x, centres[1] + scales[1] * y, heights.clip(-50, 50), 0)
        shading = np.where(heights > 0, BLUE, ORANGE)[::-1], STRONGEST * np.tanh(np.abs(heights) / 2)[::-1]
        named = zip(parameter_labels(result)[:2], fits.points[place, :2], strict=True)
        at = ", ".join(f"{name} = {value:.3g}" for name, value in named)
        source, roof = "the prior" if fits.side else "near the posterior", top + 0.1 * (top - bottom)
        marks = {
            "odds": raster(*shading, (left, right), (bottom, top)),
            "simulations": points(dots[:, 0], dots[:, 1], colours[inside]),
            "boundary": joined(lines, INK),
            "data": points(data[0], data[1], INK),
            "key": words(
                (left, roof, f"● simulated at {at}", BLUE),
                (left + 0.42 * (right - left), roof, f"● from {source}", ORANGE),
            ),
            "verdict": words((right, roof, f"● the data: {_odds(fits.found['at_data'][place])}", INK)),
        }
        up = Axis(names[1], bottom, roof, None, (0, 0.01)) if len(names) > 1 else Axis("", bottom, roof, {}, (0, 0.01))
        return Frame(Axis(names[0], left, right, None, (0, 0)), up, marks)


def _odds(log_ratio: float) -> str:
    side = "blue" if log_ratio > 0 else "orange"
    if abs(log_ratio) > np.log(1000):
        return f"over 1,000 to 1 for {side}"
    return f"{float(f'{np.exp(abs(log_ratio)):.2g}'):g} to 1 for {side}"
