"""Moves of one cluster's consensus and alpha, given its members' rankings."""

import math

import numpy as np

from explorer.datasets.rankings import Ranks
from explorer.families.mallows.constants import Constant, interpolated
from explorer.families.mallows.costs import table_change
from explorer.families.mallows.distances import CAYLEY, any_reach, between, invert, landing, move, taken, whole
from explorer.families.mallows.state import ALPHA, BOTH, LEAP, SIZE, STEP, SWAP, TOTAL
from explorer.numerics.jit import Floats, Integers, kernel_inline, kernel_part
from explorer.numerics.random import Stream, integer, normal
from explorer.numerics.vector import exp

RANK_ACCEPTANCE, ALPHA_ACCEPTANCE = 0.25, 0.44
LONG_STEP = 8


@kernel_part
def members_total(distance: int, rankings: Ranks, labels: Ranks, cluster: int, order: Ranks, work: Integers) -> float:
    found = 0
    for row in range(len(rankings)):
        if labels[row] == cluster:
            found += between(distance, rankings[row], order, work)
    return float(found)


@kernel_inline
def is_swap(stream: Stream, moves: int) -> bool:
    return (integer(stream, 2) if moves == BOTH else moves) == SWAP


@kernel_inline
def reaches_of(leap: int, tuning: Floats) -> tuple[int, int]:
    return leap or int(exp(tuning[LEAP])), leap or int(exp(tuning[SWAP]))


@kernel_inline
def propose(stream: Stream, moves: int, leap: int, reaches: tuple, count: int) -> tuple[int, int, bool, bool]:
    """A start, an end that may be out of range, whether it is a swap, and whether its reach was the tuned one.

    Unless the `leap` is set, one in four has any reach, so that no item is penned in.
    """
    swap, start, tuned = is_swap(stream, moves), integer(stream, count), leap > 0 or integer(stream, 4) > 0
    reach = reaches[SWAP if swap else LEAP] if tuned else any_reach(stream, count)
    return start, landing(stream, start, reach), swap, tuned


@kernel_inline
def tune_reach(tuning: Floats, swap: bool, moved: bool, gain: float, count: int) -> None:
    kind = SWAP if swap else LEAP
    tuning[kind] = min(max(tuning[kind] + gain * (moved - RANK_ACCEPTANCE), 0.1), math.log(count - 0.5))


@kernel_part
def move_consensus(
    stream: Stream,
    settings: tuple,
    members: tuple,
    table: Floats,
    known: Floats,
    row: Floats,
    order: Ranks,
    tuning: Floats,
    gain: float,
    work: Integers,
) -> int:
    """Make the proposals, keeping the `row`'s total up to date, and count those accepted."""
    (distance, moves, leap, proposals), (rankings, labels, cluster), count = settings, members, len(order)
    theta, reaches, accepted = row[ALPHA] / count, reaches_of(leap, tuning), 0
    for _ in range(proposals):
        start, end, swap, tuned = propose(stream, moves, leap, reaches, count)
        kind, moved = SWAP if swap else LEAP, False
        if 0 <= end < count:
            if distance < CAYLEY:
                added = table_change(distance, table, order, (start, end, swap))
            elif len(known) and not math.isnan(known[kind, start, end]):
                added = known[kind, start, end]
            else:
                move(order, start, end, swap)
                added = members_total(distance, rankings, labels, cluster, order, work) - row[TOTAL]
                move(order, end, start, swap)
                if len(known):
                    known[kind, start, end] = added
            moved = taken(stream, theta * added)
            if moved:
                move(order, start, end, swap)
                row[TOTAL] += added
                accepted += 1
                known[:] = np.nan
        if gain and tuned:
            tune_reach(tuning, swap, moved, gain / math.sqrt(proposals), count)
    return accepted


@kernel_inline
def _scored(constant: Constant, cost: float, size: float, at: float) -> tuple[float, float, float, float]:
    """At a stretched theta: theta, log Z, and the mean and precision that a step of Fisher scoring gives."""
    grown, (log_z, slope, bend) = constant.unit * exp(min(at, 100.0)), interpolated(constant, at)
    precision = 1 + size * max(bend - slope, 0.0)
    return grown - constant.unit, log_z, at - (cost * grown + size * slope - 1) / precision, precision


@kernel_inline
def walk_from(here: float, tuning: Floats, noise: float, tuned: bool) -> float:
    return abs(here + exp(tuning[STEP]) * noise * (1 if tuned else LONG_STEP))


@kernel_part
def move_alpha(
    stream: Stream, constant: Constant, rate: float, items: int, row: Floats, tuning: Floats, gain: float, steps: int
) -> float:
    """Steps of the stretched theta. It gives log Z at the new alpha.

    The first is drawn from a normal approximation to the conditional, which is nearly exact unless data are few. The
    others are a random walk, reflected at 0, which also returns from the tails.
    """
    cost, size, here = row[TOTAL] + rate * items, row[SIZE], math.log1p(row[ALPHA] / items / constant.unit)
    theta, log_z, mean, precision = _scored(constant, cost, size, here)
    for turn in range(steps):
        tuned, noise = integer(stream, 8) > 0, normal(stream)
        if turn:
            there = walk_from(here, tuning, noise, tuned)
        else:
            there = mean + noise / math.sqrt(precision)
            if there < 0:
                continue
        new_theta, new_log_z, new_mean, new_precision = _scored(constant, cost, size, there)
        loss = cost * (new_theta - theta) + size * (new_log_z - log_z) - (there - here)
        if not turn:
            loss += (new_precision * (here - new_mean) ** 2 - noise**2 - math.log(new_precision / precision)) / 2
        moved = taken(stream, loss)
        if moved:
            here, theta, log_z = there, new_theta, new_log_z
        if gain and tuned and turn:
            tuning[STEP] += gain * (moved - ALPHA_ACCEPTANCE)
    row[ALPHA] = theta * items
    return log_z


@kernel_part
def jump(stream: Stream, modes: Ranks, order: Ranks, trial: Ranks) -> None:
    """Propose the renaming of items that turns one listed mode into another. The reverse is as likely."""
    first, count = integer(stream, len(modes)), len(order)
    second = (first + 1 + integer(stream, len(modes) - 1)) % len(modes)
    invert(modes[first], trial[1], whole(0), count - 1)
    for place in range(count):
        trial[0, place] = modes[second, trial[1, order[place]]]
