"""Whole hidden paths, given all the data."""

from typing import Any, ClassVar

import numpy as np

from explorer.plots.layers import EXACT, Lines, Shapes, Text, paths, words
from explorer.plots.plot import Axis, Frame, Plot, evenly, message
from explorer.plots.series import OBSERVATIONS, curves, ribbon, shown, time_axis, with_observations
from explorer.plots.theme import BLUE, GREEN, INK, MUTED

MOST_VERTICES, MOST_PATHS = 3000, 20


class SmoothedPath(Plot):
    title = "Smoothed path"
    caption = "Hidden paths drawn given all the data, the later observations included."
    layers: ClassVar = {
        "band": Shapes(alpha=0.16),
        "paths": Lines(width=1, alpha=0.45),
        "mean": Lines(width=2.2),
        "exact": EXACT,
        **OBSERVATIONS,
    }
    ghost = "mean"

    def frame(self, result: Any) -> Frame:
        problem, times = result.problem, result.problem.observation_times()
        if "paths" not in result.traces:
            off = getattr(result.method, "smoothing", "") == "none"
            text = "Choose a kind of smoothing to draw whole paths" if off else "Paths follow the filter"
            return message("time", problem.state_label, text)
        drawn, exact = shown(problem, result.traces["paths"]), result.traces.get("exact_states")
        drawn = drawn[evenly(len(drawn), int(np.clip(MOST_VERTICES // len(times), 4, MOST_PATHS)))]
        marks, entries, reach = {"paths": curves(times, drawn, GREEN)}, [("━ some paths", GREEN)], [drawn.ravel()]
        if "smoothed_mean" in result.extras:
            means, sds = (result.extras[name] for name in ("smoothed_mean", "smoothed_sd"))
            means, sds = (each if each.ndim == 1 else shown(problem, each) for each in (means, sds))
            marks |= {"band": ribbon(times, means, sds, BLUE), "mean": curves(times, [means], BLUE)}
            entries.append(("━ mean of all, with 90% band", BLUE))
            reach = [means - 3 * sds, means + 3 * sds]  # steadier than the paths, which come and go
        if exact:
            marks["exact"] = curves(times, [exact.smoothed_mean], INK)
            entries.append(("╍ exact mean", INK))
            reach.append(exact.smoothed_mean)
        y, observations = with_observations(problem, np.concatenate(reach), entries)
        return Frame(time_axis(problem), y, marks | observations)


class UpdateRates(Plot):
    title = "Update rates"
    caption = "How often a sweep changes the path at each time. Near zero, it is frozen."
    layers: ClassVar = {"ideal": Lines(width=1), "rates": Lines(width=1.5), "name": Text(align="right")}
    ghost = "rates"

    def frame(self, result: Any) -> Frame:
        if (rates := result.extras.get("update_rates")) is None:
            return message("time", "% of sweeps", "The first sweep is on its way")
        x, ideal = time_axis(result.problem), 100 * (1 - 1 / result.method.particles)
        marks = {
            "ideal": paths([[x.low, x.high]], [[ideal] * 2], MUTED),
            "rates": curves(result.problem.observation_times(), [100 * rates], BLUE),
            "name": words((x.high, 100, "the grey line is 1 − 1 / particles", MUTED)),
        }
        return Frame(x, Axis("% of sweeps", 0, 100, padding=(0.03, 0.12)), marks)
