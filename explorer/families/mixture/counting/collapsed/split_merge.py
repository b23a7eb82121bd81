"""Dahl's sequentially allocated split and merge.

Clusters are chosen before rows, so that a small cluster is tried as often as a large one.
"""

import math

from explorer.families.mixture.counting.collapsed.seating import (
    FIRST,
    SECOND,
    UNION,
    Seating,
    Setting,
    close,
    install,
    log_join,
    log_weight,
    refit,
)
from explorer.families.mixture.counting.moments import tally
from explorer.families.mixture.layout import COUNT
from explorer.numerics.jit import Integers, kernel_inline, kernel_part, local
from explorer.numerics.random import Stream, integer, uniform
from explorer.numerics.vector import copy, exp


@kernel_inline
def _log_odds(setting: Setting, seating: Seating, first: int, second: int, union: int, fewer: int) -> float:
    """For a split against the merged state of `fewer` clusters: all of the ratio but the allocation's chance."""
    sizes = seating.stats[:, COUNT]
    choices = sizes[union] * (sizes[union] - 1) / ((fewer + 1) * sizes[first] * sizes[second])
    halves = log_weight(setting, seating, first) + log_weight(setting, seating, second)
    prior = setting.log_v[fewer + 1] - setting.log_v[fewer]
    return prior + halves - log_weight(setting, seating, union) + math.log(choices)


@kernel_inline
def _gather(labels: Integers, k: int, members: Integers) -> None:
    """`members` needs one place more than it is given rows, which saves a branch."""
    found = 0
    for row in range(len(labels)):
        members[found] = row
        found += labels[row] == k


@kernel_inline
def _pick(stream: Stream, members: Integers, place: int, low: int, high: int) -> None:
    other = low + integer(stream, high - low)
    members[place], members[other] = members[other], members[place]


@kernel_inline
def _allocate(
    setting: Setting, seating: Seating, stream: Stream, members: Integers, home: int, away: int, floor: float
) -> float:
    """Deal the members out to two halves, one each first and the rest in random order, and give the log chance.

    In a split, `away` is a new label, which the second half is given. In a merge, the rows go where their labels say,
    and the deal ends as soon as its chance is below `floor`.
    """
    first, second, splitting = len(seating.stats) + FIRST, len(seating.stats) + SECOND, away == seating.clusters[0]
    work, log_chance = local(len(setting.data)), 0.0
    seating.stats[first], seating.stats[second] = 0.0, 0.0
    for place in range(len(members)):
        stays = place == 0
        if place > 1:
            _pick(stream, members, place, place, len(members))
            row = members[place]
            lead = log_join(setting, seating, first, row, work) - log_join(setting, seating, second, row, work)
            total = 1 + exp(-abs(lead))
            stays = (uniform(stream) * total < 1) == (lead > 0) if splitting else seating.labels[row] == home
            log_chance -= math.log(total) + (0.0 if stays == (lead > 0) else abs(lead))
            if log_chance < floor:
                break
        seating.labels[members[place]] = home if stays else away
        half = first if stays else second
        tally(setting.data, members[place], 1.0, seating.stats[half])
        refit(setting, seating, half)
    return log_chance


@kernel_part
def split_or_merge(setting: Setting, seating: Seating, stream: Stream, budget: float, members: Integers) -> None:
    """One try. If it involves more rows than `budget` it is made only now and then, equally often in each direction."""
    labels, stats, count = seating.labels, seating.stats, seating.clusters[0]
    first, second, union = len(stats) + FIRST, len(stats) + SECOND, len(stats) + UNION
    splitting, home = uniform(stream) < 0.5, integer(stream, count)
    away = count if splitting else (home + 1 + integer(stream, count - 1)) % count
    size = int(stats[home, COUNT])
    rows = size if splitting else size + int(stats[away, COUNT])
    if away == home or rows < 2 or uniform(stream) * rows > budget:
        return
    threshold, floor = math.log(1 - uniform(stream)), -math.inf
    if not splitting:
        copy(stats[home], stats[union])
        for entry in range(stats.shape[1]):
            stats[union, entry] += stats[away, entry]
        refit(setting, seating, union)
        floor = threshold + _log_odds(setting, seating, home, away, union, count - 1)
    if floor > 0 or (splitting and setting.log_v[count + 1] == -math.inf):  # no allocation could save it
        return

    _gather(labels, home, members)
    _pick(stream, members, 0, 0, size)
    if not splitting:
        _gather(labels, away, members[size:])
    _pick(stream, members, 1, 1 if splitting else size, rows)
    log_chance = _allocate(setting, seating, stream, members[:rows], home, away, floor)
    if splitting and threshold < _log_odds(setting, seating, first, second, home, count) - log_chance:
        install(setting, seating, first, home)
        install(setting, seating, second, away)
        seating.clusters[0] += 1
    elif splitting or log_chance >= floor:  # a refused split ends as an accepted merge does
        for place in range(rows):
            labels[members[place]] = home
        if not splitting:
            install(setting, seating, union, home)
            close(setting, seating, away)
