"""What each way round an unknown constant makes of the posterior, and what it costs."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.plots.layers import EXACT, Dots, Key, Lines, Shapes, Text, joined, paths, points, words
from explorer.plots.panels import Scale, written
from explorer.plots.plot import Axis, Frame, Plot, logarithmic, message
from explorer.plots.theme import FAINT, INK, MUTED, series_colours
from explorer.samplers.constants.contest import CONTENDERS

#: Noisy HMC is blue, as its paths are. Each keeps its colour in every plot.
COLOURS = dict(zip(dict.fromkeys(["noisy-hmc", *CONTENDERS]), series_colours(len(CONTENDERS)).tolist(), strict=True))
#: Across the figure: where the posteriors end, and where the bars of cost start and how far they reach.
HEAPS, BARS, REACH = 0.6, 0.65, 0.22
HEIGHT = 0.8


def _short(count: float) -> str:
    size, suffix = next((each for each in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if count >= each[0]), (1, ""))
    return f"{float(f'{count / size:.2g}'):g}{suffix}"


def _bar(left: float, right: float, row: float) -> tuple[list[float], list[float]]:
    return [left, right, right, left], [row + 0.15, row + 0.15, row + 0.6, row + 0.6]


class PosteriorCost(Plot):
    title = "Each posterior, and its cost"
    caption = "Bars: sweeps for 400 effective draws, on a log scale. The grey part is a table. Any dashes are exact."
    layers: ClassVar = {
        "floors": Lines(width=1),
        "heaps": Shapes(alpha=0.55),
        "outlines": Lines(width=1.3),
        "exact": EXACT,
        "bars": Shapes(alpha=0.8),
        "costs": Text(baseline="middle", size=11),
    }

    def frame(self, result: Any) -> Frame:
        names, showings = result.traces["names"], result.extras["entrants"]
        label = written(result, result.extras["watched"])
        draws = {name: each["draws"] for name, each in result.traces["entrants"].items() if each["draws"].size > 8}
        if not draws:
            return message(label, "", "The methods are setting off")
        ends = np.concatenate([np.quantile(each, [0.005, 0.995]) for each in draws.values()])
        scale = Scale.around(ends, 0, HEAPS)
        exact = result.problem.exact_density(result.traces["watched"], scale.grid())
        costs = {name: each.cost for name, each in showings.items() if math.isfinite(each.cost)}
        least, most = (math.log10(pick(costs.values(), default=1)) for pick in (min, max))
        rows = {name: len(names) - 1 - place for place, name in enumerate(names)}
        heaps, truths, bars, shades, texts = [], [], [], [], []
        for name, each in draws.items():
            values, heights = scale.density(each)
            tallest = max(heights.max(), 0 if exact is None else exact.max()) or 1.0
            heaps.append((scale.place(np.clip(values, scale.low, scale.high)), rows[name] + HEIGHT * heights / tallest))
            if exact is not None:
                truths.append((scale.place(scale.grid()), rows[name] + HEIGHT * exact / tallest))
        for name, cost in costs.items():
            length = REACH * (math.log10(cost) - least + 0.5) / (most - least + 0.5)
            middle = BARS + length * showings[name].table / cost
            bars += [_bar(BARS, middle, rows[name]), _bar(middle, BARS + length, rows[name])]
            shades += [MUTED, COLOURS[name]]
            texts.append((BARS + length + 0.01, rows[name] + 0.375, _short(cost), INK))
        texts += [(BARS, row + 0.375, "too few draws yet", MUTED) for name, row in rows.items() if name not in costs]
        colours = [COLOURS[name] for name in draws]
        marks = {
            "floors": paths([[0, HEAPS]] * len(rows), [[row, row] for row in rows.values()], FAINT),
            "heaps": joined(heaps, colours),
            "outlines": joined(heaps, colours),
            "exact": joined(truths, INK),
            "bars": joined(bars, shades),
            "costs": words(*texts),
        }
        x = Axis(label, 0, 1, scale.ticks() | {BARS + REACH / 2: "cost"}, (0.01, 0))
        y = Axis("", 0, len(rows), {row + 0.375: CONTENDERS[name][0] for name, row in rows.items()}, (0.02, 0))
        return Frame(x, y, marks)


class EffectiveCost(Plot):
    title = "At equal cost"
    caption = "Effective draws so far. Warm-up is charged."
    layers: ClassVar = {"curves": Lines(), "ends": Dots(size=7, alpha=1), "key": Key(baseline="top", size=11)}
    ghost = "curves"

    def frame(self, result: Any) -> Frame:
        labels = result.problem.sweep_unit, "effective draws"
        courses = {name: np.log10(each["course"]).T for name, each in result.traces["entrants"].items()}
        if not (courses := {name: each for name, each in courses.items() if each.size}):
            return message(*labels, "The methods are warming up")
        work, effective = np.concatenate(list(courses.values()), axis=1)
        x = logarithmic(labels[0], math.floor(work.min()), math.ceil(2 * work.max()) / 2, (0.03, 0.08))
        y = logarithmic(labels[1], 0, math.ceil(effective.max()) + 0.5 + 0.6 * ((len(courses) - 1) // 2))
        colours, line = [COLOURS[name] for name in courses], 0.13 * y.high
        places = [(x.low + (x.high - x.low) * (n % 2) * 0.45, y.high - line * (n // 2)) for n in range(len(courses))]
        marks = {
            "curves": joined(list(courses.values()), colours),
            "ends": points([x[-1] for x, _ in courses.values()], [y[-1] for _, y in courses.values()], colours),
            "key": words(
                *((*at, CONTENDERS[name][0], COLOURS[name]) for at, name in zip(places, courses, strict=True))
            ),
        }
        return Frame(x, y, marks)
