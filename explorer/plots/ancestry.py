"""The family tree of a filter's particles."""

from typing import Any, ClassVar

import numpy as np

from explorer.filters.recording import Record
from explorer.numerics.jit import Integers
from explorer.plots.layers import Lines, Shapes, Text, band, paths, words
from explorer.plots.particles import record_on_show
from explorer.plots.plot import Axis, Frame, Plot, evenly, message
from explorer.plots.series import time_axis
from explorer.plots.theme import INK, MUTED, series_colours

MOST_LINES, MOST_FAMILIES, MOST_COLUMNS = 34, 40, 100


def _generations(record: Record) -> Integers:
    """For each time, the number of resamplings so far."""
    return record.resampled.astype(int).cumsum()


def lineages(record: Record) -> Integers:
    """The ancestor of each of the latest particles at each time, as (times, particles)."""
    rows = [np.arange(record.parents.shape[1])]
    for parents in record.parents[record.resampled > 0][::-1]:
        rows.append(parents[rows[-1]])
    return np.array(rows[::-1])[_generations(record)]


def _seating(record: Record) -> tuple[Integers, Integers]:
    """Seat each generation in its parents' order, so that no lines cross.

    Give each particle's seat, and the first particle from which each seat descends, as (generations, particles).
    """
    everyone = np.arange(record.parents.shape[1])
    seats, founders = [everyone], [everyone]
    for parents in record.parents[record.resampled > 0]:
        behind = seats[-1][parents]
        order = behind.argsort(kind="stable")
        seats.append(order.argsort())
        founders.append(founders[-1][behind[order]])
    return np.array(seats), np.array(founders)


class Ancestry(Plot):
    title = "Ancestry"
    caption = "Each colour is one family. The grey ones died out."
    layers: ClassVar = {
        "everyone": Shapes(alpha=0.13),
        "families": Shapes(alpha=0.25),
        "lines": Lines(width=1.3),
        "count": Text(),
    }

    def frame(self, result: Any) -> Frame:
        record = record_on_show(result)
        if not len(record.states):
            text = "Too many particles to keep their history" if len(record.ess) else "There are no particles yet"
            return message("time", "particles", text)
        (count, size), times = record.parents.shape, result.problem.observation_times()
        columns = np.arange(len(times))[evenly(len(times), MOST_COLUMNS)]
        columns = np.unique(np.r_[0, columns[columns < count], count - 1])
        seats, founders = (each[_generations(record)[columns]] for each in _seating(record))
        x, living = times[columns], np.unique(founders[-1])
        colours, some = series_colours(len(living)), evenly(len(living), MOST_FAMILIES)
        starts, ends = (
            np.array([row.searchsorted(living[some], side) for row in founders]).T for side in ("left", "right")
        )
        followed = np.union1d(np.arange(size)[evenly(size, MOST_LINES)], starts[:, -1])  # one of each family too
        ancestors = lineages(record)[columns][:, seats[-1].argsort()[followed]]
        heights = np.take_along_axis(seats, ancestors, axis=1).T + 0.5
        # A line is drawn back only until it meets its neighbour.
        firsts = np.maximum(np.r_[0, np.sum(heights[1:] == heights[:-1], axis=1)] - 1, 0)
        outlines = [band(x, low, high) for low, high in zip(starts, ends, strict=True)]
        marks = {
            "everyone": paths([x[[0, -1, -1, 0]]], [[0, 0, size, size]], MUTED),
            "families": paths([across for across, _ in outlines], [up for _, up in outlines], colours[some]),
            "lines": paths(
                [x[first:] for first in firsts],
                [line[first:] for line, first in zip(heights, firsts, strict=True)],
                colours[living.searchsorted(ancestors[0])],
            ),
            "count": words((times[0], size, f"Families left: {len(living):,} of {size:,}", INK)),
        }
        return Frame(time_axis(result.problem), Axis("particles", 0, size, {}, (0.01, 0.17)), marks)
