"""What the plots of a hidden state share: the time axis, the state's axis, the observations and a key."""

from typing import Any

import numpy as np

from explorer.numerics.jit import Floats
from explorer.plots.layers import Dots, Key, Layer, Lines, Marks, band, paths, points, words
from explorer.plots.plot import Axis, evenly
from explorer.plots.theme import INK, MUTED

#: The share of a plot's letters that still fit across it on a tablet, or in large type.
ON_A_TABLET = 0.7
#: The most times that are drawn. A longer series is thinned.
MOST_TIMES = 800
#: In units of the state's range: the strip for observations on another scale, and the room for the key.
STRIP, KEY_ROOM = 0.3, 0.14
#: Standard deviations each way that hold nine tenths of a normal law.
NINETY = 1.645
OBSERVATIONS: dict[str, Layer] = {
    "strip": Lines(width=1, alpha=0.7),
    "observations": Dots(size=4.5, alpha=0.9),
    "key": Key(baseline="top"),
}


def time_axis(problem: Any) -> Axis:
    times = problem.observation_times()
    return Axis("time", times[0], times[-1], padding=(0.012, 0.012))


def shown(problem: Any, states: Floats) -> Floats:
    """The coordinate that plots show, of states (..., width)."""
    return states[..., problem.shown % states.shape[-1]]


def first_column(problem: Any) -> Floats:
    values = problem.observed_data()
    return values.reshape(len(values), -1)[:, 0]


def extent(*samples: Floats) -> tuple[float, float]:
    """The range of the finite values, leaving out the odd wild one, such as a vague first state."""
    values = np.concatenate([np.ravel(each) for each in samples])
    if not len(values := values[np.isfinite(values)]):
        return 0.0, 1.0
    low, high = np.quantile(values, [0.02, 0.98])
    low, high = max(values.min(), 2 * low - high), min(values.max(), 2 * high - low)
    return (float(low), float(high)) if high > low else (float(low) - 0.5, float(high) + 0.5)


def ribbon(times: Floats, means: Floats, sds: Floats, colour: int) -> Marks:
    """Nine tenths of a normal law about each mean."""
    known = np.flatnonzero(np.isfinite(means + sds))
    known = known[evenly(len(known), MOST_TIMES)]
    x, y = band(times[known], (means - NINETY * sds)[known], (means + NINETY * sds)[known])
    return paths([x], [y], colour) if len(known) else paths([], [], colour)


def curves(times: Floats, rows: Any, colour: Any) -> Marks:
    """A line for each row of values, which start at the first time."""
    some = [evenly(len(row), MOST_TIMES) for row in rows]
    return paths(
        [times[: len(row)][chosen] for row, chosen in zip(rows, some, strict=True)],
        [row[chosen] for row, chosen in zip(rows, some, strict=True)],
        colour,
    )


def key(x: Axis, height: float, entries: list[tuple[str, int]], letters: int) -> Marks:
    """Words in a row, each in the colour of what it names. About `letters` of them fit across the plot."""
    starts = np.cumsum([0, *(len(text) + 4 for text, _ in entries)])
    places = x.low + (x.high - x.low) * starts / max(ON_A_TABLET * letters, starts[-1] - 3)
    return words(*[(place, height, *entry) for place, entry in zip(places, entries, strict=False)])


def with_observations(problem: Any, states: Floats, entries: list[tuple[str, int]]) -> tuple[Axis, dict[str, Marks]]:
    """An axis that holds these states, and the marks of `OBSERVATIONS`.

    Observations on another scale than the state's go in a strip beneath it.
    """
    times, values = problem.observation_times(), first_column(problem)
    low, high = extent(states, values) if problem.seen_directly else extent(states)
    span, some = high - low, evenly(len(times), MOST_TIMES)
    if problem.seen_directly:
        marks, entries = {"observations": points(times[some], values[some], INK)}, [("● data", INK), *entries]
    else:
        least, most = extent(values)
        low -= STRIP * span
        heights = low + 0.9 * STRIP * span * np.clip((values - least) / (most - least), 0, 1)
        marks, entries = (
            {"strip": curves(times, [heights], MUTED)},
            [*entries, ("data below, on their own scale", MUTED)],
        )
    high += KEY_ROOM * (high - low)
    marks["key"] = key(time_axis(problem), high, entries, 160)
    return Axis(problem.state_label, low, high, padding=(0.02, 0.01)), marks
