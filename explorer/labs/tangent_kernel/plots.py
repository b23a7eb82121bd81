"""Finite networks in blue, their infinite limit dashed, and the posterior in orange."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Dots, Key, Lines, Marks, Shapes, band, joined, paths, points, words
from explorer.plots.plot import Axis, Frame, Plot, evenly, logarithmic, message
from explorer.plots.theme import BLUE, GREEN, INK, MUTED, ORANGE

MOST_CURVES = 32


def _across(result: Any, x: Floats) -> Axis:
    return Axis(result.problem.examples.labels[0], x[0], x[-1], padding=(0, 0))


def _key(x: Axis, y: Axis, *entries: tuple[str, int], gap: float = 0.12, left: float = 0.02) -> Marks:
    """Down from the top."""
    (start, stop), (bottom, top) = x.limits(), y.limits()
    places = ((start + left * (stop - start), top - (0.02 + gap * row) * (top - bottom)) for row in range(len(entries)))
    return words(*((*place, *entry) for place, entry in zip(places, entries, strict=True)))


class Fits(Plot):
    title = "Networks, their limit and the posterior"
    caption = "Wide networks fill the dashed band. The posterior is another band, unless only the last layer learns."
    layers: ClassVar = {
        "posterior": Shapes(alpha=0.3),
        "networks": Lines(width=1, alpha=0.45),
        "middle": Lines(width=2.5),
        "limit": EXACT,
        "data": Dots(size=9, alpha=1),
        "crowd": Dots(size=4, alpha=0.5),
        "key": Key(baseline="top", size=13),
    }
    ghost = "limit"
    exact_layers = ("limit",)
    exact_parts: ClassVar = {"key": INK}

    def frame(self, result: Any) -> Frame:
        problem, fits = result.problem, result.traces["fits"]
        examples, laws = problem.examples, fits.laws()
        x, own = examples.as_input(fits.line), examples.as_response
        limit, posterior = (own(law.mean + np.outer([-2, 0, 2], law.sd)) for law in (laws["limit"], laws["posterior"]))
        curves = own(fits.outputs[:MOST_CURVES, : len(x)])
        seen = own(problem.remember("moved onto the line", lambda: self._moved_onto_line(problem)))
        low, high = min(seen.min(), posterior.min()), max(seen.max(), posterior.max())
        y = Axis(examples.labels[-1], low, high, padding=(0.1, 0.1 if problem.data is None else 0.45))
        key = [
            (f"{result.extras['networks']:,} networks of width {result.method.width:,}", BLUE),
            ("infinite width: mean ± 2 sd", INK),
            ("Gaussian-process posterior: mean ± 2 sd", ORANGE),
            *[("points are shifted to the other inputs' means", MUTED)] * (len(examples.names) > 2),
        ]
        marks = {
            "posterior": joined([band(x, posterior[0], posterior[2])], ORANGE),
            "networks": paths([x] * len(curves), curves, BLUE),
            "middle": paths([x], [posterior[1]], ORANGE),
            "limit": paths([x] * 3, limit, INK),
            "data" if len(seen) < 50 else "crowd": points(examples.as_input(examples.x[:, 0]), seen, INK),
            "key": _key(_across(result, x), y, *key, gap=0.07, left=0.14),
        }
        return Frame(_across(result, x), y, marks)

    @staticmethod
    def _moved_onto_line(problem: Any) -> Floats:
        """The responses, less what the posterior puts down to the inputs that the plot does not show."""
        x, y = problem.examples[:2]
        if x.shape[1] == 1:
            return y
        return y - problem.limit("prior", x).mean + problem.limit("prior", problem.examples.along(x[:, 0])).mean


class Spread(Plot):
    title = "Is the spread a posterior's?"
    caption = "It is only if blue follows orange."
    layers: ClassVar = {"posterior": Lines(width=3), "networks": Lines(), "limit": EXACT}
    ghost = "networks"
    exact_layers = ("limit",)

    def frame(self, result: Any) -> Frame:
        examples, fits = result.problem.examples, result.traces["fits"]
        x, sds = (
            examples.as_input(fits.line),
            {name: examples.spreads[-1] * law.sd for name, law in fits.laws().items()},
        )
        colours = {"networks": BLUE, "limit": INK, "posterior": ORANGE}
        marks = {name: paths([x], [sd], colours[name]) for name, sd in sds.items()}
        return Frame(_across(result, x), Axis("sd", 0, np.max([*sds.values()]), padding=(0, 0.05)), marks)


class KernelSlice(Plot):
    title = "The tangent kernel"
    caption = "Wide networks start on the exact kernel, and stay."
    layers: ClassVar = {
        "first": Lines(width=1.2, alpha=0.6),
        "now": Lines(width=1.5),
        "exact": EXACT,
        "key": Key(),
    }
    ghost = "now"

    def frame(self, result: Any) -> Frame:
        problem, settling = result.problem, result.traces["settling"]
        x = problem.examples.as_input(problem.line(len(settling.exact)))
        shown = np.vstack([settling.first, settling.now, settling.exact])
        anchor = problem.examples.as_input(result.traces["anchor"])
        y = Axis(
            f"Θ(·, {anchor:.{2 if abs(anchor) < 10 else 4}g})", min(shown.min(), 0), shown.max(), padding=(0.03, 0.05)
        )
        marks = {
            "first": paths([x] * len(settling.first), settling.first, MUTED),
            "now": paths([x] * len(settling.now), settling.now, BLUE),
            "exact": paths([x], [settling.exact], INK),
            "key": words((x[1], y.low, "untrained", MUTED), (x[len(x) // 2], y.low, "now", BLUE)),
        }
        return Frame(_across(result, x), y, marks)


class KernelWidths(Plot):
    title = "The kernel settles with width"
    caption = "Large dots are yours. The dashes fall as 1/√width."
    layers: ClassVar = {
        "slope": EXACT,
        "ladder": Lines(),
        "rungs": Dots(size=6, alpha=1),
        "own": Dots(size=13, alpha=0.9),
        "key": Key(baseline="top", align="right"),
    }
    ghost = "ladder"

    def frame(self, result: Any) -> Frame:
        settling = result.traces["settling"]
        widths, errors = np.log10(settling.widths), np.log10(settling.errors)
        moved = settling.drifts.max() > 0  # never, if the hidden layers are fixed
        rows = np.array([errors, np.log10(np.maximum(settling.drifts, 1e-4))][: 1 + int(moved)])
        colours = np.array([MUTED, GREEN][: len(rows)])
        ends = np.array([min(widths.min(), 0.3), max(widths.max(), 2.75)])
        x = logarithmic("width", *ends)
        y = logarithmic("share", min(-2, rows.min()), max(0.5, rows.max()), (0.06, 0.1))
        key = [("error when untrained", MUTED), ("drift in training" if moved else "no drift", GREEN)]
        marks = {
            "slope": paths([ends], [np.mean(errors + widths / 2) - ends / 2], INK),
            "ladder": paths([widths[1:]] * len(rows), rows[:, 1:], colours),
            "rungs": points(widths[1:], rows[:, 1:], colours[:, None]),
            "own": points(widths[0], rows[:, 0], colours),
            "key": _key(x, y, *key, left=0.98),
        }
        return Frame(x, y, marks)


class TrainingError(Plot):
    title = "Training error"
    caption = "Theory gives it for every step."
    layers: ClassVar = {"networks": Lines(width=2.5), "limit": EXACT}
    ghost = "networks"
    exact_layers = ("limit",)

    def frame(self, result: Any) -> Frame:
        if len(errors := result.traces["errors"]) < 2:
            return message("step", "error", "The curve follows the first steps")
        steps, shown = np.log10(errors[:, 0]), np.log10(np.sqrt(errors[:, 1:].T) * result.problem.examples.spreads[-1])
        marks = {"networks": paths([steps], shown[:1], BLUE), "limit": paths([steps], shown[1:], INK)}
        y = logarithmic("rms error", math.floor(shown.min()), max(shown.max(), math.floor(shown.min()) + 1))
        return Frame(logarithmic("step", 0, max(steps[-1], 1)), y, marks)


class ModesLearnt(Plot):
    title = "What is learnt first"
    caption = "Large eigenvalues, the smooth shapes, come first."
    layers: ClassVar = {"limit": EXACT, "networks": Dots(size=8, alpha=0.9)}
    ghost = "networks"
    exact_layers = ("limit",)

    def frame(self, result: Any) -> Frame:
        modes = result.traces["modes"]
        shown = np.flatnonzero(modes.values > 1e-6 * modes.values[0])
        shown = np.r_[shown[:20], shown[20:][evenly(len(shown) - 20, 30)]]
        x = np.log10(modes.values[shown])
        marks = {"limit": paths([x], [modes.limit[shown]], INK), "networks": points(x, modes.networks[shown], BLUE)}
        return Frame(logarithmic("eigenvalue", x[-1], x[0], (0.05, 0.05)), Axis("share learnt", 0, 1.3), marks)
