"""Running estimates of the log evidence."""

from typing import ClassVar

import numpy as np

from explorer.core.registry import METHODS
from explorer.core.result import Result
from explorer.numerics.batch_means import RunningEstimate
from explorer.plots.layers import EXACT, Lines, Shapes, Text, band, paths, words
from explorer.plots.plot import Axis, Frame, Plot, message
from explorer.plots.theme import INK, MUTED

WIDEST_BAND = 0.35


class Evidence(Plot):
    """Draws ``traces["evidence"]``, and any gap that theory predicts below it in ``traces["evidence gap"]``."""

    title = "Evidence"
    caption = "Bands are two standard errors each way."
    layers: ClassVar = {
        "bands": Shapes(alpha=0.2),
        "gap": Lines(width=1.5),
        "estimates": Lines(),
        "exact": EXACT,
        "name above": Text(align="right"),
        "names below": Text(align="right", baseline="top"),
        "gap name": Text(baseline="middle"),
        "exact name": Text(),
    }
    ghost = "estimates"

    def frame(self, result: Result) -> Frame:
        unit = result.traces.get("evidence axis", "sweeps")
        estimates = {
            name: worth_drawing(running._replace(se=np.nan_to_num(running.se)))
            for name, running in result.traces.get("evidence", {}).items()
        }
        estimates = {name: running for name, running in estimates.items() if len(running.steps)}
        if not estimates:
            return message(
                unit, "log evidence", "No evidence from this run" if result.finished else "The evidence is on its way"
            )

        series, colours = list(estimates.values()), range(len(estimates))
        end, best = series[0].steps[-1], series[0].value[-1]
        gap_name, gap = result.traces.get("evidence gap", ("", 0.0))
        reach = max(6 * series[0].se[-1], 0.25 * gap, 0.05)
        shown = [best - gap - reach, best + reach] + ([result.exact.log_evidence] if result.exact else [])
        y = Axis("log evidence", min(shown), max(shown), padding=(0.1, 0.1))
        outlines = [band(steps, value - 2 * se, value + 2 * se) for steps, value, se in series]
        names = list(map(estimator_name, estimates))
        # The first name sits above its band, and any others below theirs.
        lowest = [max(min(value[-1] - 2 * se[-1], best), y.low + reach / 2) for _, value, se in series]
        marks = {
            "bands": paths([x for x, _ in outlines], [edge for _, edge in outlines], colours),
            "estimates": paths([running.steps for running in series], [running.value for running in series], colours),
            "name above": words((end, best + 2 * series[0].se[-1], names[0], 0)),
            "names below": words(*[(end, lowest[index], names[index], index) for index in colours[1:]]),
        }
        if gap:
            across = end * np.array([0.28, 0.32, 0.3, 0.3, 0.28, 0.32])
            marks["gap"] = paths([across], [best - gap * np.array([0, 0, 0, 1, 1, 1])], MUTED)
            marks["gap name"] = words((0.32 * end, best - gap / 2, f"{gap_name} = {gap:.2f}", INK))
        if result.exact:
            marks["exact"] = paths([[0, end]], [[result.exact.log_evidence] * 2], INK)
            marks["exact name"] = words((0.02 * end, result.exact.log_evidence, "exact", INK))
        return Frame(Axis(unit, 0, end, padding=(0, 0.02)), y, marks)


def estimator_name(key: str) -> str:
    """A method is called what its menu calls it."""
    return (METHODS[key].label or key.replace("-", " ").capitalize()) if key in METHODS.targets else key


def worth_drawing(running: RunningEstimate) -> RunningEstimate:
    """Leave out early estimates that rest on a handful of terms: their bands would fill the plot."""
    usable = np.isfinite(running.value) & ~(running.se > WIDEST_BAND)
    usable[-1:] = np.isfinite(running.value[-1:])
    return RunningEstimate(*(column[usable] for column in running))
