"""The corner plot as it goes into a paper: a grid of real axes, with contours over the draws."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy import ndimage

from explorer.numerics.jit import Floats
from explorer.plots import typesetting
from explorer.plots.layers import usable
from explorer.plots.panels import exact_density, is_constant, written
from explorer.plots.plot import evenly
from explorer.plots.simulated.moment import model_names
from explorer.plots.theme import BLUE, INK, palette

MASSES = 0.9, 0.5
MOST_DOTS, MOST_BARS, FEWEST_FOR_CONTOURS = 1000, 40, 100
#: The density's grid reaches this many standard deviations each way.
GRID, REACH = 128, 4.5
STEP = 2 * REACH / (GRID - 1)
#: The kernel's widths to try, and the gain in mean log density that earns a narrower one.
NARROWINGS, CLEAR_GAIN = np.array([1, 0.55, 0.3]), 0.05
#: Between panels, as a share of one, and round the figure, in inches.
GAP, EDGE = 0.08, 0.04
MOST_LINES = 3
COLOUR, DARK = palette()[BLUE], palette()[INK]


class Quantity(NamedTuple):
    """The draws of one number, with NaN for any that cannot be drawn. A `discrete` one takes few values."""

    name: str
    label: str
    values: Floats
    low: float
    high: float
    discrete: bool

    @classmethod
    def of(cls, result: Any, name: str) -> "Quantity":
        values, label = result.draws[name].ravel().astype(float), written(result, name)
        values[~usable(values)] = np.nan
        if not (known := values[usable(values)]).size:
            return cls(name, label, values, 0, 1, True)
        least, most = known.min(), known.max()
        if most - least < MOST_BARS and (known == known.round()).all():
            return cls(name, label, values, least - 0.7, most + 0.7, True)
        if is_constant(least, most):
            return cls(name, label, values * 0 + least, least - abs(least) / 2, least + abs(least) / 2, True)
        low, high = np.quantile(known, [0.005, 0.995])
        low, high = (least, most) if is_constant(low, high) else (low, high)
        margin = 0.15 * (high - low)
        return cls(name, label, values, max(low - margin, least), min(high + margin, most), False)

    @property
    def whole(self) -> bool:
        return not (self.values % 1 > 0).any()

    def scattered(self, some: slice, seed: int) -> Floats:
        """Whole values are spread a little, or all their dots would coincide."""
        values = self.values[some]
        spread = 0.25 * (self.discrete and self.high - self.low > 2 and self.whole)
        return values + np.random.default_rng(seed).uniform(-spread, spread, len(values))


def paint_corner(figure: Any, result: Any, names: list[str], note: str, any_height: bool) -> None:
    quantities, size = [Quantity.of(result, name) for name in names], len(names)
    figure.set_layout_engine(None)  # it would measure every panel, and only the outer ones have words
    if any_height:
        figure.set_figheight(figure.get_figwidth() * (1 if size > 1 else 0.62))
    cells = figure.add_gridspec(size, size, wspace=GAP, hspace=GAP)
    side, grid = figure.get_figwidth() / (size + 0.6), dict[tuple[int, int], Any]()
    some = evenly(quantities[0].values.size, MOST_DOTS if size <= 6 else MOST_DOTS // 3)
    for row, up in enumerate(quantities):
        for column, across in enumerate(quantities[: row + 1]):
            shared = {"sharex": grid.get((column, column)), "sharey": grid.get((row, 0)) if column < row else None}
            axes = grid[row, column] = figure.add_subplot(cells[row, column], **shared)
            axes.tick_params(labelbottom=row == size - 1, labelleft=column == 0)
            if row == column:
                _mark(axes.xaxis, across, result, side)
                axes.set_xlim(across.low, across.high)
                if size > 1:
                    axes.set_yticks([])
                    axes.spines["left"].set_visible(False)
                else:
                    axes.set_ylabel("probability" if across.discrete else "density")
                _paint_margin(axes, across, result)
                continue
            if column == 0:
                _mark(axes.yaxis, up, result, side)
                axes.set_ylim(up.low, up.high)
            x, y = across.scattered(some, column), up.scattered(some, row)
            axes.plot(x, y, ".", color=COLOUR, alpha=0.3, markersize=min(3.5, 1.2 + 1.2 * side), markeredgewidth=0)
            if not (across.discrete or up.discrete) and (found := density(across, up)):
                axes.contourf(*found[:3], [*found[3], math.inf], colors=[(COLOUR, 0.16), (COLOUR, 0.4)], zorder=2.1)
                axes.contour(*found[:3], found[3], colors=COLOUR, linewidths=0.7, zorder=2.2)
    bottom, left = [grid[size - 1, column] for column in range(size)], [grid[row, 0] for row in range(size > 1, size)]
    notes = [*_lay_out(figure, bottom, left, quantities), note, *map(_left_out, quantities)]
    top = 0.99
    for text in filter(None, notes):  # in the empty corner
        words = figure.text(0.99, top, text, ha="right", va="top")
        typesetting.wrap(words, 0.42 * figure.bbox.width)
        top -= words.get_window_extent().height / figure.bbox.height + 0.04 / figure.get_figheight()


def _left_out(quantity: Quantity) -> str:
    lost, count = int(np.isnan(quantity.values).sum()), quantity.values.size
    return f"{quantity.label} is not finite in {lost:,} of {count:,} draws" if lost else ""


def _mark(axis: Any, quantity: Quantity, result: Any, side: float) -> None:
    """Ticks that keep away from the ends, where they would meet the next panel's."""
    if quantity.name == "model" and hasattr(result.problem, "prior") and (models := model_names(result.problem)):
        axis.set_ticks(range(len(models)), models)
        return
    if np.isnan(quantity.values).all():
        axis.set_ticks([])
        return
    inset, most = 0.07 * (quantity.high - quantity.low), int(np.clip(1.5 + 2 * side, 2, 6))
    low, high = quantity.low + inset, quantity.high - inset
    whole = quantity.discrete and quantity.whole
    locator = MaxNLocator(most, steps=[1, 2, 2.5, 4, 5, 10], integer=whole, min_n_ticks=2 - whole)
    ticks = [at for at in locator.tick_values(low, high) if low <= at <= high]
    if ticks and not 1e-4 < max(map(abs, ticks)) < 1e6:  # a shared power of ten would sit on the next panel
        digits = 3 + max(0, int(math.log10(max(abs(low), abs(high)) / (high - low))))
        axis.set_ticks(ticks, [f"{at:.{digits}g}".replace("-", "−") for at in ticks])
    else:
        axis.set_ticks(ticks)


def _paint_margin(axes: Any, quantity: Quantity, result: Any) -> None:
    """A histogram, darker between the 5% and 95% points, with the median and any exact density."""
    if not (values := quantity.values[~np.isnan(quantity.values)]).size:
        return
    if quantity.discrete:
        places, counts = np.unique(values, return_counts=True)
        axes.bar(
            places,
            counts / values.size,
            0.7 if len(places) > 1 else (quantity.high - quantity.low) / 30,
            color=(COLOUR, 0.5),
        )
        return
    bins = int(np.clip(2 * values.size ** (1 / 3), 8, 36))
    edges = np.linspace(quantity.low, quantity.high, bins + 1)
    if quantity.name.partition("[")[0] in result.view.discrete():  # each bin must hold as many whole values
        step = math.ceil(edges[1] - edges[0])
        edges = np.arange(math.floor(quantity.low) - 0.5, quantity.high + step, step)
    heights = np.histogram(values, edges)[0] / values.size / np.diff(edges)
    first, median, last = np.quantile(values, [0.05, 0.5, 0.95])
    axes.stairs(heights, edges, fill=True, color=(COLOUR, 0.16), linewidth=0)
    axes.stairs(heights, edges.clip(first, last), fill=True, color=(COLOUR, 0.28), linewidth=0)
    axes.stairs(heights, edges, color=COLOUR, linewidth=0.7)
    axes.plot([median] * 2, [0, heights[min(edges.searchsorted(median, "right"), len(heights)) - 1]], c=COLOUR, lw=1)
    across = np.linspace(quantity.low, quantity.high, 121)
    if (exact := exact_density(result, quantity.name, across)) is not None:
        axes.plot(across, exact, "--", color=DARK, linewidth=0.9)
    axes.set_ylim(bottom=0)


def density(across: Quantity, up: Quantity) -> tuple[Floats, Floats, Floats, Floats] | None:
    """A smoothed density as x, y and height on a grid, and the heights above which lie the `MASSES` of the draws.

    The grid and the kernel lean with the draws, so that a thin ridge stays thin.
    """
    draws = np.stack([across.values, up.values])
    draws = draws[:, ~np.isnan(draws).any(axis=0)]
    low, high = np.array([[across.low], [up.low]]), np.array([[across.high], [up.high]])
    unit = (draws - low) / (high - low)
    bulk = unit[:, ((unit >= 0) & (unit <= 1)).all(axis=0)]
    if len(np.unique(bulk[0])) < FEWEST_FOR_CONTOURS:
        return None
    variances, directions = np.linalg.eigh(np.cov(bulk))
    if variances[0] < 1e-9 * variances[1]:  # one is a linear function of the other
        return None
    centre, root = bulk.mean(axis=1, keepdims=True), directions * np.sqrt(variances)
    places = (np.linalg.solve(root, unit - centre) + REACH) / STEP
    heights, line = _smoothed(places, _kernel_width(places)), np.linspace(-REACH, REACH, GRID)
    levels = np.quantile(ndimage.map_coordinates(heights, places, order=1), 1 - np.array(MASSES))
    if not 0 < levels[0] < levels[1]:
        return None
    x, y = low + (high - low) * (centre + root @ np.reshape(np.meshgrid(line, line, indexing="ij"), (2, -1)))
    return x.reshape(heights.shape), y.reshape(heights.shape), heights, levels


def _smoothed(places: Floats, width: float) -> Floats:
    counts = np.histogram2d(places[0], places[1], GRID, [[-0.5, GRID - 0.5]] * 2)[0]
    return ndimage.gaussian_filter(counts / places.shape[1], width, mode="constant")


def _kernel_width(places: Floats) -> float:
    """The width that suits a normal law, unless a narrower one clearly predicts half of the draws better."""
    distinct = places[:, np.sort(np.unique(places[0], return_index=True)[1])]
    fitted, held_out = np.array_split(distinct, 2, axis=1)
    widths = 1.1 * distinct.shape[1] ** (-1 / 6) / STEP * NARROWINGS
    heights = [ndimage.map_coordinates(_smoothed(fitted, width), held_out, order=1) for width in widths]
    scores = np.log(np.array(heights) + 0.01 / GRID**2).mean(axis=1)
    return float(widths[np.argmax(scores > scores.max() - CLEAR_GAIN)])


def _lay_out(figure: Any, bottom: list[Any], left: list[Any], quantities: list[Quantity]) -> list[str]:
    """Leave just the margins that the outer panels' words need, and explain any labels that had to be shortened."""
    (width, height), edge = figure.bbox.size, EDGE * figure.dpi
    figure.align_xlabels(bottom)
    figure.align_ylabels(left)
    for _ in range(3):  # the words are fitted to the panels, whose size depends on the words
        cell = bottom[0].bbox
        if typesetting.collide([label for axes in bottom for label in typesetting.shown_labels(axes.xaxis)], gap=3):
            for axes in bottom:
                typesetting.slant(axes, 45 if cell.width > 0.55 * figure.dpi else 90)
        room = min(cell.size) if len(bottom) > 1 else cell.width
        shown = [
            _name(axes, each, place, room) for place, (axes, each) in enumerate(zip(bottom, quantities, strict=True))
        ]
        for axes, below in zip(left, bottom[1:], strict=False):
            axes.set_ylabel(below.get_xlabel())
        across = [axes.xaxis.get_tightbbox() for axes in bottom]
        reach = min(box.x0 for box in [across[0], *(axes.yaxis.get_tightbbox() for axes in left)])
        figure.subplots_adjust(
            left=min(0.5, (edge + max(bottom[0].bbox.x0 - reach, 0)) / width),
            bottom=min(0.5, (edge + bottom[0].bbox.y0 - min(box.y0 for box in across)) / height),
            right=max(0.8, 1 - (edge + max(across[-1].x1 - bottom[-1].bbox.x1, 0)) / width),
            top=1 - edge / height,
        )
    return [f"{text}: {each.label}" for text, each in zip(shown, quantities, strict=True) if text != each.label]


def _name(axes: Any, quantity: Quantity, place: int, room: float) -> str:
    """Label a column with the first of these that fits: its label, its name, and its number."""
    for text in (quantity.label, quantity.name, f"({place + 1})"):
        typesetting.wrap(label := axes.set_xlabel(text), room)
        if label.get_window_extent().width <= room * (1 + GAP / 2) and label.get_text().count("\n") < MOST_LINES:
            break
    return text
