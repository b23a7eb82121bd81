"""A particle filter on its way through a series: the particles, and what they are worth."""

from typing import Any, ClassVar

import numpy as np

from explorer.filters.recording import Record
from explorer.numerics.jit import Floats, Integers
from explorer.plots.layers import EXACT, Dots, Lines, Marks, Shapes, band, paths, points
from explorer.plots.plot import Axis, Frame, Plot, evenly
from explorer.plots.series import (
    MOST_TIMES,
    OBSERVATIONS,
    curves,
    ribbon,
    shown,
    time_axis,
    with_observations,
)
from explorer.plots.theme import BLUE, INK, MUTED, ORANGE

MOST_DOTS, MOST_COLUMNS, MOST_LATEST = 2600, 190, 150
#: Weights, as multiples of the mean, that part the light particles from the middling and the heavy.
LIGHT, HEAVY = 0.3, 2.5
GOLDEN = 0.6180339887


def record_on_show(result: Any) -> Record:
    """Up to the scrubber's moment, or to where every particle died."""
    record = result.traces["record"]
    return record.until(min(1 + round(result.moment * (len(record.ess) - 1)), np.count_nonzero(record.ess)))


def _reach(result: Any) -> Floats:
    """Values that the state's axis must hold. The exact ones are known in advance, so the axis holds still."""
    record, exact = result.traces["record"], result.traces["exact_states"]
    if exact:
        means, sds = exact.filtered_mean, exact.filtered_sd
    else:
        means, sds = shown(result.problem, record.means), shown(result.problem, record.sds)
    return np.r_[means - 3 * sds, means + 3 * sds]


class Particles(Plot):
    title = "Particles"
    caption = (
        "Each dot is a guess at the hidden state, drawn larger the better it explains the data. Some are left out."
    )
    layers: ClassVar = {
        "band": Shapes(alpha=0.13),
        "light": Dots(size=2.5, alpha=0.35),
        "middling": Dots(size=3.5, alpha=0.4),
        "heavy": Dots(size=6, alpha=0.55),
        "mean": Lines(width=2.2),
        "exact": EXACT,
        "latest": Dots(size=5.5, alpha=0.75),
        **OBSERVATIONS,
    }
    ghost = "mean"

    def frame(self, result: Any) -> Frame:
        problem, record, exact = result.problem, record_on_show(result), result.traces["exact_states"]
        times, count = problem.observation_times(), len(record.ess)
        entries = [("● particles now", ORANGE), ("━ their mean, with 90% band", BLUE)]
        y, marks = with_observations(problem, _reach(result), entries + [("╍ exact mean", INK)] * bool(exact))
        if count:
            means = shown(problem, record.means)
            marks["band"] = ribbon(times, means, shown(problem, record.sds), BLUE)
            marks["mean"] = curves(times, [means], BLUE)
            if exact:
                marks["exact"] = curves(times, [exact.filtered_mean[:count]], INK)
            if len(record.states):
                marks |= _swarms(times, shown(problem, record.states), record.log_weights)
            elif count == len(result.traces["record"].ess):  # with no history, only the present is known
                latest = shown(problem, np.atleast_3d(result.posterior["state"]))[0]
                marks["latest"] = points(times[count - 1], latest[evenly(len(latest), MOST_LATEST)], ORANGE)
        return Frame(time_axis(problem), y, marks)


def _swarms(times: Floats, states: Floats, log_weights: Floats) -> dict[str, Marks]:
    """A sample of the particles at a sample of the times. The heaviest is always among them."""
    count, size = states.shape
    columns = np.arange(len(times))[evenly(len(times), MOST_COLUMNS)]
    chosen = np.arange(size)[evenly(size, MOST_DOTS // len(columns))]
    gap, columns = (times[-1] - times[0]) / len(columns), columns[columns < count - 1]
    weights = np.exp(log_weights[columns] - log_weights[columns].max(axis=1, keepdims=True))
    chosen = np.column_stack([np.tile(chosen[1:], (len(columns), 1)), weights.argmax(axis=1)])
    weights = np.take_along_axis(weights / weights.mean(axis=1, keepdims=True), chosen, axis=1)

    def scattered(at: Any, which: Integers) -> Floats:
        return at + 0.6 * gap * (which * GOLDEN % 1 - 0.5)

    x, y = scattered(times[columns, None], chosen), states[columns[:, None], chosen]
    classes, latest = np.digitize(weights, [LIGHT, HEAVY]), np.arange(size)[evenly(size, MOST_LATEST)]
    return {
        name: points(x[classes == place], y[classes == place], BLUE if place else MUTED)
        for place, name in enumerate(("light", "middling", "heavy"))
    } | {"latest": points(scattered(times[count - 1], latest), states[-1, latest], ORANGE)}


class FilterESS(Plot):
    title = "Effective particles"
    caption = "Below the line, the filter resamples (orange)."
    layers: ClassVar = {
        "area": Shapes(alpha=0.18),
        "threshold": Lines(width=1),
        "ess": Lines(width=1.4),
        "resamplings": Dots(size=5, alpha=1),
    }
    ghost = "ess"

    def frame(self, result: Any) -> Frame:
        record, x, times = record_on_show(result), time_axis(result.problem), result.problem.observation_times()
        shares, before = 100 * record.ess / result.method.particles, np.flatnonzero(record.resampled) - 1
        before, line = before[evenly(len(before), MOST_TIMES)], curves(times, [shares], BLUE)
        marks = {"threshold": paths([[x.low, x.high]], [[100 * result.method.threshold] * 2], MUTED)}
        if len(shares):
            across, up = band(line["xs"][0], 0 * line["ys"][0], line["ys"][0])
            marks |= {"area": paths([across], [up], BLUE), "ess": line}
            marks["resamplings"] = points(times[before], shares[before], ORANGE)
        return Frame(x, Axis("ESS, % of particles", 0, 100, padding=(0.02, 0.03)), marks)
