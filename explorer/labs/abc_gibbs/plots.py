"""The groups' posteriors by each method, their error as groups are added, and what the order of the blocks does."""

import math
from typing import Any, ClassVar

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.layers import EXACT, Dots, Key, Lines, Marks, Shapes, joined, paths, points, words
from explorer.plots.panels import Scale
from explorer.plots.plot import Axis, Frame, Plot, evenly, logarithmic, message, short
from explorer.plots.theme import BLUE, GREEN, INK, ORANGE

PINK = 3
MOST_GROUPS, MOST_NAMED, MOST_DOTS = 60, 8, 200
#: The room above a plot's marks for its key, as a share of their height.
HEADROOM = 0.16


def _samples(result: Any) -> dict[tuple[str, int], Floats]:
    """By name and colour, the draws (draws, width) of the method and of any rival."""
    own = "ABC-Gibbs" if result.method.key.startswith("abc-gibbs") else result.method.label or result.method.key
    samples = {(own, BLUE): result.points.reshape(-1, result.points.shape[-1])}
    samples |= {("plain ABC", ORANGE): result.traces["plain"]} if "plain" in result.traces else {}
    return {name: draws for name, draws in samples.items() if len(draws) > 1}


def _key(names: Any, x: Axis, y: Axis, spacing: float) -> Marks:
    top = y.limits()[1]
    return words(
        *((x.low + n * spacing * (x.high - x.low), top, text, colour) for n, (text, colour) in enumerate(names))
    )


def _exact_ends(problem: Any, column: int | slice, sds: float) -> Floats:
    """Column 0 is alpha, and the rest are the groups."""
    return problem.posterior.means[column] + np.multiply.outer([-sds, sds], problem.posterior.sds[column])


class GroupIntervals(Plot):
    title = "Each group's mean"
    caption = "Bars reach two standard deviations each way. They should just span the dashes, which are exact."
    layers: ClassVar = {
        "bars": Shapes(alpha=0.6),
        "exact": EXACT,
        "means": Dots(size=6, alpha=1),
        "key": Key(baseline="top", size=13),
    }
    ghost = "bars"

    def frame(self, result: Any) -> Frame:
        problem, samples = result.problem, _samples(result)
        count, labels = len(problem.sample.sizes), problem.sample.labels
        ranks = np.unique(np.linspace(0, count - 1, min(count, MOST_GROUPS)).round().astype(int))
        order, places = np.argsort(problem.posterior.means[1:])[ranks], np.arange(len(ranks))
        ends, half = _exact_ends(problem, slice(1, None), 2)[:, order], 0.36 / max(len(samples), 1)
        xs, ys, centres = [], [], []
        for number, draws in enumerate(samples.values()):
            mu, at = draws[:, -count:][:, order], places + (2 * number + 1 - len(samples)) * half
            centres.append((at, mean := mu.mean(axis=0)))
            xs.append(at[:, None] + 0.85 * half * np.array([-1, 1, 1, -1]))
            ys.append(mean[:, None] + 2 * mu.std(axis=0)[:, None] * np.array([-1, -1, 1, 1]))
        # The room is set by the exact answer, so that it holds still while the bars close in.
        room = np.ptp(ends) / 4
        y = Axis("group mean μ", ends.min() - room, ends.max() + room, padding=(0.02, HEADROOM / 2))
        named = {float(at): short(labels[j], 10) for at, j in enumerate(order) if labels and count <= MOST_NAMED}
        title = "groups" if count == len(order) else f"{len(order)} of the {count} groups"
        x = Axis(f"{title}, from the lowest to the highest", -0.5, len(order) - 0.5, named, (0.01, 0.01))
        steps = (places[:, None] + [-0.5, 0.5]).ravel()
        marks = {"exact": paths([steps] * 2, np.repeat(ends, 2, axis=1), INK), "key": _key(samples, x, y, 0.25)}
        if samples:
            colours, (across, up) = np.repeat([colour for _, colour in samples], len(order)), np.hstack(centres)
            marks["bars"] = paths(np.vstack(xs), np.vstack(ys).clip(y.low, y.high), colours)
            marks["means"] = points(across, np.where((y.low < up) & (up < y.high), up, np.nan), colours)
        return Frame(x, y, marks)


class ErrorByGroups(Plot):
    title = "Error at equal cost"
    caption = "In exact standard deviations."
    layers: ClassVar = {
        "curves": Lines(),
        "dots": Dots(size=5, alpha=1),
        "own": Dots(size=11, alpha=1),
        "key": Key(baseline="top"),
    }
    ghost = "curves"

    def frame(self, result: Any) -> Frame:
        rows = [[row[name] for name in ("groups", "gibbs", "plain")] for row in result.extras["by_groups"]]
        if not rows:
            return message("groups", "error", "The methods are setting off")
        groups, *errors = np.log10(rows).T
        own, colours = np.array(rows)[:, 0] == len(result.problem.sample.sizes), [[BLUE], [ORANGE]]
        ticks = {math.log10(count): str(count) for count in (2, 5, 10, 20, 50, 100, 200)}
        x = Axis("groups", math.log10(2), max(math.log10(50), groups.max()), ticks)
        y = logarithmic("error", min(-1.7, np.nanmin(errors)), max(0.7, np.nanmax(errors)), (0.05, HEADROOM))
        marks = {
            "curves": paths([groups] * 2, errors, [BLUE, ORANGE]),
            "dots": points(groups, errors, colours),
            "own": points(groups[own], np.array(errors)[:, own], colours),
            "key": _key([("ABC-Gibbs", BLUE), ("plain ABC", ORANGE)], x, y, 0.45),
        }
        return Frame(x, y, marks)


class CommonMean(Plot):
    title = "The common mean"
    caption = "The dashes are exact."
    layers: ClassVar = {
        "heaps": Shapes(alpha=0.35),
        "outlines": Lines(width=1.5),
        "exact": EXACT,
        "key": Key(baseline="top"),
    }
    ghost = "heaps"

    def frame(self, result: Any) -> Frame:
        low, high = _exact_ends(result.problem, 0, 7)
        scale, samples = Scale(low, high, 0, 1), _samples(result)
        exact = scale.grid(), result.problem.exact_density(0, scale.grid())
        top, colours = 1.25 * exact[1].max(), [colour for _, colour in samples]
        curves = [scale.density(draws[:, 0]) for draws in samples.values()]
        heaps = joined([(values, np.minimum(heights, top)) for values, heights in curves], colours)
        x, y = scale.axis("common mean α", 0.01), Axis("density", 0, top, {}, (0, HEADROOM))
        marks = {"heaps": heaps, "outlines": heaps, "exact": joined([exact], INK), "key": _key(samples, x, y, 0.45)}
        return Frame(x, y, marks)


class ScanOrders(Plot):
    title = "Two orders of update"
    caption = "Both should fill the exact 95% ring."
    layers: ClassVar = {"draws": Dots(size=3.5, alpha=0.55), "exact": EXACT, "key": Key(baseline="top")}

    def frame(self, result: Any) -> Frame:
        problem, backward = result.problem, np.array([*map(result.method.goes_backward, range(len(result.points)))])
        pairs = np.stack([result.points[..., 0], problem.prior.named(result.points)["mu"].mean(axis=2)], axis=2)
        orders = {("groups first", GREEN): pairs[~backward], ("α first", PINK): pairs[backward]}
        clouds = {name: draws.reshape(-1, 2) for name, draws in orders.items() if draws.size}
        shown = [draws[evenly(len(draws), MOST_DOTS)] for draws in clouds.values()]
        centre, covariance = problem.posterior.with_average()
        turn = np.linspace(0, 2 * np.pi, 61)
        ring = (
            centre + math.sqrt(-2 * math.log(0.05)) * (np.linalg.cholesky(covariance) @ [np.cos(turn), np.sin(turn)]).T
        )
        both = np.vstack([centre + 1.3 * (ring - centre)] * 8 + shown)
        x, y = (Scale.around(values, 0, 1) for values in both.T)
        across, up = x.axis("common mean α", 0.02), Axis("mean of μ", y.low, y.high, padding=(0.02, HEADROOM))
        marks = {"exact": joined([ring.T], INK), "key": _key(clouds, across, up, 0.45)}
        if shown:
            colours = np.repeat([colour for _, colour in clouds], list(map(len, shown)))
            marks["draws"] = points(np.vstack(shown)[:, 0], np.vstack(shown)[:, 1], colours)
        return Frame(across, up, marks)
