"""What the trial finds: the bias of the authors' weights, and who is nearest the posterior at equal cost."""

from typing import Any, ClassVar

import numpy as np

from explorer.plots.layers import EXACT, Dots, Key, Lines, Shapes, Text, band, joined, paths, points, words
from explorer.plots.plot import Axis, Frame, Plot, evenly, message
from explorer.plots.series import KEY_ROOM, key
from explorer.plots.theme import BLUE, GREEN, INK, ORANGE, RED

FEWEST_RUNS = 4
RIVALS = {"lf-nested": ("LF nested", BLUE), "pmmh": ("PMMH", GREEN), "abc-smc": ("ABC-SMC", ORANGE)}


class WeightsBias(Plot):
    title = "Are the weights unbiased?"
    caption = "The same small runs, weighted both ways."
    layers: ClassVar = {
        "bands": Shapes(alpha=0.18),
        "means": Lines(),
        "exact": EXACT,
        "key": Key(baseline="top", size=11),
    }
    ghost = "means"
    exact_layers = ()  # its dashes are only a guide

    def frame(self, result: Any) -> Frame:
        labels = "runs averaged", "evidence ÷ " + ("exact" if result.view.exact() else "long run's")
        if len(ratios := result.traces["ratios"]) <= FEWEST_RUNS:
            return message(*labels, "The small runs are under way")
        counts = np.arange(1.0, len(ratios) + 1)
        means = ratios.T.cumsum(axis=1) / counts
        spreads = 2 * np.sqrt(np.maximum((ratios.T**2).cumsum(axis=1) / counts - means**2, 0) / counts)
        shown = np.arange(FEWEST_RUNS - 1, len(counts))
        counts, means, spreads = (each[..., shown[evenly(len(shown), 150)]] for each in (counts, means, spreads))
        x = Axis(labels[0], 0, max(result.method.small_runs, len(ratios)), padding=(0, 0.02))
        y = Axis(labels[1], 0.5, max(2.0, 1.35 * float(means[1, -1])), padding=(0.02, 0.02))
        edges = np.clip([means - spreads, means + spreads], y.low, y.high - KEY_ROOM * (y.high - y.low))
        bands = [band(counts, *each) for each in edges.swapaxes(0, 1)]
        marks = {
            "bands": joined(bands, [BLUE, RED]),
            "means": paths([counts, counts], means, [BLUE, RED]),
            "exact": paths([[0, x.high]], [[1, 1]], INK),
            "key": key(x, y.high, [(f" authors' {means[1, -1]:.2f}", RED), (f"unbiased {means[0, -1]:.2f}", BLUE)], 40),
        }
        return Frame(x, y, marks)


class EqualCostErrors(Plot):
    title = "At equal cost"
    caption = "A dot for each run. ABC sees only five summaries."
    layers: ClassVar = {
        "bars": Shapes(alpha=0.25),
        "runs": Dots(size=7, alpha=0.85),
        "means": Text(baseline="middle", size=11),
    }

    def frame(self, result: Any) -> Frame:
        label = "largest error in a probability"
        rows = {name: len(RIVALS) - 1 - place for place, name in enumerate(RIVALS)}
        if not (errors := {name: np.array(each) for name, each in result.extras["errors"].items() if each}):
            return message(label, "", "The contest is under way")
        colours, means = [RIVALS[name][1] for name in errors], [each.mean() for each in errors.values()]
        jitter = [rows[name] + 0.36 * (np.arange(len(each)) * 0.618 % 1 - 0.5) for name, each in errors.items()]
        widest = max(0.2, *(each.max() for each in errors.values()))
        marks = {
            "bars": paths(
                [[0, mean, mean, 0] for mean in means],
                [rows[name] + 0.3 * np.array([-1, -1, 1, 1]) for name in errors],
                colours,
            ),
            "runs": points(
                np.concatenate(list(errors.values())),
                np.concatenate(jitter),
                np.repeat(colours, [len(each) for each in jitter]),
            ),
            "means": words(
                *[(1.05 * widest, rows[name], f"{mean:.3f}", INK) for name, mean in zip(errors, means, strict=True)]
            ),
        }
        y = Axis("", -0.5, len(rows) - 0.5, {row: RIVALS[name][0] for name, row in rows.items()}, (0, 0))
        return Frame(Axis(label, 0, 1.25 * widest, padding=(0, 0.02)), y, marks)
