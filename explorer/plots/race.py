"""Estimators of the evidence side by side: their course, and their repeats."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from explorer.core.result import Result
from explorer.plots.evidence import estimator_name, worth_drawing
from explorer.plots.layers import EXACT, Dots, Key, Lines, Shapes, Text, band, paths, points, words
from explorer.plots.plot import Axis, Frame, Panel, Plot, logarithmic, message
from explorer.plots.theme import INK, MUTED, series_colours

LEGEND_SHARE = 0.32


def _truth(result: Result) -> float | None:
    """The exact evidence, or else the estimate that claims the least error."""
    if result.exact:
        return result.exact.log_evidence
    ends = [(course.se[-1], course.value[-1]) for course in result.traces["race"].values() if len(course.steps)]
    return min(ends, key=lambda end: np.nan_to_num(end[0], nan=np.inf))[1] if ends else None


def _front(result: Result) -> float:
    """The mean calls of the entrants still in the first round, which keeps them level. It is 0 afterwards."""
    race, repeats = result.traces["race"], result.extras["repeats"]
    ended = [race[name].steps[-1] for name, finals in repeats.items() if finals and len(race[name].steps)]
    if len(ended) == len(race) or result.finished or any(len(finals) > 1 for finals in repeats.values()):
        return 0.0
    return (result.work.count - sum(ended)) / (len(race) - len(ended))


def _bars(x: Any, value: Any, se: Any) -> tuple[Any, Any]:
    """Two standard errors each way, as one broken line."""
    reach = 2 * np.nan_to_num(se)
    return np.repeat(x, 3), np.column_stack([value - reach, value + reach, np.full_like(reach, np.nan)]).ravel()


class RaceCourse(Plot):
    title = "Race"
    caption = "Bands are two standard errors each way. The key says how far each estimator is off."
    layers: ClassVar = {
        "front": Lines(width=1, alpha=0.6),
        "spent": Text(),
        "bands": Shapes(alpha=0.16),
        "exact": EXACT,
        "courses": Lines(),
        "bars": Lines(width=1.5),
        "ends": Dots(size=8, alpha=1),
        "legend": Key(baseline="middle", size=13),
    }

    def frame(self, result: Result) -> Frame:
        if (truth := _truth(result)) is None:
            return message("likelihood calls", "log evidence", "The first estimates are on their way")
        race = result.traces["race"]
        colours = dict(zip(race, series_colours(len(race)), strict=True))
        started = {
            name: worth_drawing(course._replace(steps=np.log10(course.steps)))
            for name, course in race.items()
            if len(course.steps)
        }
        left = min([3.5, *(math.floor(2 * course.steps[0]) / 2 for course in started.values() if len(course.steps))])
        right = max([5.0, *(math.ceil(2 * course.steps[-1]) / 2 for course in started.values())])
        y = Axis("log evidence", truth - 0.4, truth + 0.4, padding=(0.04, 0.04))
        used = [colours[name] for name in started]
        outlines = [
            band(x, value - 2 * np.nan_to_num(se), value + 2 * np.nan_to_num(se)) for x, value, se in started.values()
        ]
        ends = np.reshape([[column[-1] for column in course] for course in started.values()], (-1, 3))
        bars = [_bars(*end[:, None]) for end in ends]
        entries = [(f"exact  {truth:.3f}", INK)] * bool(result.exact)
        for name, colour in colours.items():
            text = estimator_name(name)
            if name in started:
                miss, se = started[name].value[-1] - truth, started[name].se[-1]
                text += (
                    f"  {round(miss, 3) + 0.0:+.3f}"
                    + f" ± {se:.3f}" * math.isfinite(se)
                    + " ↑↓"[int(np.sign(miss)) * int(abs(miss) > 0.4)]
                )
            entries.append((text, colour))
        beside = right + 0.03 * (right - left)
        marks = {
            "bands": paths([x for x, _ in outlines], [edge for _, edge in outlines], used),
            "courses": paths(
                [each.steps for each in started.values()], [each.value for each in started.values()], used
            ),
            "bars": paths([x for x, _ in bars], [edge for _, edge in bars], used),
            "ends": points(ends[:, 0], np.clip(ends[:, 1], y.low, y.high), used),
            "legend": words(*[(beside, y.high - 0.04 - 0.08 * row, *entry) for row, entry in enumerate(entries)]),
        }
        if result.exact:
            marks["exact"] = paths([[left, right]], [[truth] * 2], INK)
        if calls := _front(result):  # most estimators say nothing until their pilot run has ended
            front = min(max(math.log10(calls), left), right)
            marks["front"] = paths([[front] * 2], [[y.low, y.high]], MUTED)
            marks["spent"] = words((front + 0.01, y.low, f"about {calls:,.0f} calls each", MUTED))
        x = logarithmic("likelihood calls", left, right, (0, 0))
        alone = Panel(replace(x, padding=(0, 0.03)), y, (left, right), (y.low, y.high))  # with no room for the key
        return Frame(replace(x, high=right + LEGEND_SHARE * (right - left)), y, marks, panels=(alone,))


class Repeats(Plot):
    title = "Claimed error and real scatter"
    caption = "About 19 bars in 20 should cross the line."
    layers: ClassVar = {
        "exact": EXACT,
        "bars": Lines(width=1.3, alpha=0.8),
        "estimates": Dots(size=5, alpha=1),
        "covered": Text(align="center", size=11),
    }

    def frame(self, result: Any) -> Frame:
        if (truth := _truth(result)) is None:
            return message("repeats", "log evidence", "Repeats follow the first round")
        repeats, y = result.extras["repeats"], Axis("log evidence", truth - 0.25, truth + 0.25, padding=(0.03, 0.26))
        colours, bars, dots, covered = series_colours(len(repeats)), [], [np.empty((3, 0))], []
        for column, finals in enumerate(repeats.values()):
            value, se = np.reshape([(each.value, each.se) for each in finals], (-1, 2)).T
            x = column + 0.1 + 0.8 * (np.arange(len(value)) + 0.5) / max(len(value), result.method.repeats)
            places, reach = _bars(x, value, se)
            bars.append((places, np.clip(reach, y.low, y.high)))
            dots.append(np.stack([x, np.clip(value, y.low, y.high), np.full_like(x, colours[column])]))
            hits = (
                f"{np.sum(abs(value - truth) <= 2 * se)}/{len(value)}" if np.isfinite(se).any() and result.exact else ""
            )
            hits += "↑" * bool((value > y.high).any()) + "↓" * bool((value < y.low).any())
            raised = 0.06 * (column % 2) * (result.method.repeats >= 10)  # long tallies would run together
            covered.append((column + 0.5, y.high + 0.01 + raised, hits, colours[column]))
        marks = {
            "bars": paths([x for x, _ in bars], [edge for _, edge in bars], colours),
            "estimates": points(*np.concatenate(dots, axis=1)),
            "covered": words(*covered),
        }
        if result.exact:
            marks["exact"] = paths([[0, len(repeats)]], [[truth] * 2], INK)
        across = Axis("repeats, coloured as in the race", 0, len(repeats), {}, (0.01, 0.01))
        names = {column + 0.5: estimator_name(name) for column, name in enumerate(repeats)}
        named = Panel(replace(across, label="repeats", ticks=names), y, (0, len(repeats)), (y.low, y.high))
        return Frame(across, y, marks, panels=(named,))
