"""Moves on the partition: one row at a time, and whole clusters by splits and merges.

Literals are wrapped in NumPy types, or numba would compile a part again for each value.
Each move says whether it had enough slots. If not, the state is spoilt, and the caller starts again with more.
"""

import math

import numpy as np

from explorer.families.profile.covariates import enter, log_marginal, needs_logs, refresh, refresh_inlined, weigh
from explorer.families.profile.model import (
    AGAINST_NO,
    AGAINST_YES,
    CONCENTRATION,
    COUNT,
    EFFECTS,
    LEVEL,
    SIZE,
    SPARE,
    WIDTH,
    Bench,
    Chain,
    Model,
)
from explorer.families.profile.outcome import fit_level, level_weight, show_level, student
from explorer.numerics.jit import Integers, kernel_inline, kernel_part, kernel_pasted, local_integers, local_matrix
from explorer.numerics.random import integer, uniform
from explorer.numerics.vector import copy, exp, highest

#: The empty cluster gets new parameters after this many rows.
EMPTY_LASTS = 64
#: Slots are weighed in whole vectors of this length, whatever the last few hold.
VECTOR = 8


@kernel_part
def regroup(model: Model, chain: Chain, bench: Bench) -> None:
    """Tally and list each cluster's rows, from the labels."""
    count, starts = int(chain.point[COUNT]), bench.starts
    bench.tallies[:count] = 0.0
    for row in range(len(chain.labels)):
        enter(model, bench.tallies[chain.labels[row]], row, 1.0)
    starts[0] = starts[1] = 0
    for k in range(1, count):
        starts[k + 1] = starts[k] + int(bench.tallies[k - 1, SIZE])
    for row in range(len(chain.labels)):  # each cluster's cursor ends up at the start of the next
        bench.order[starts[chain.labels[row] + 1]] = row
        starts[chain.labels[row] + 1] += 1


@kernel_part
def _empty(model: Model, chain: Chain, bench: Bench, slot: int) -> None:
    """Put a cluster with no rows in a slot, with parameters from the prior."""
    relevance = chain.point[EFFECTS + len(model.fixed) :]
    for j in range(len(relevance)):
        bench.uses[slot, j] = uniform(chain.stream) < relevance[j]
    bench.tallies[slot] = 0.0
    chain.levels[slot] = WIDTH * student(chain.stream)
    show_level(bench.tables, slot, chain.levels[slot])
    refresh(model, bench, slot, chain.point[CONCENTRATION])


@kernel_part
def _close(model: Model, chain: Chain, bench: Bench, slot: int) -> None:
    """Exchange a cluster that has lost its rows with the last, so that it becomes the empty one."""
    chain.point[COUNT] -= 1
    last, labels = int(chain.point[COUNT]), chain.labels
    for row in range(len(labels)):
        labels[row] = slot if labels[row] == last else labels[row]
    chain.levels[slot], chain.levels[last] = chain.levels[last], chain.levels[slot]
    for j in range(bench.uses.shape[1]):
        bench.uses[slot, j], bench.uses[last, j] = bench.uses[last, j], bench.uses[slot, j]
    copy(bench.tallies[last], bench.tallies[slot])
    bench.tallies[last] = 0.0
    for each in (slot, last):
        show_level(bench.tables, each, chain.levels[each])
        refresh(model, bench, each, chain.point[CONCENTRATION])


@kernel_pasted
def allocate(model: Model, chain: Chain, bench: Bench) -> bool:
    """Neal's eighth algorithm with one empty cluster, which is kept from row to row as Favaro and Teh keep it."""
    count, concentration, in_logs = int(chain.point[COUNT]), chain.point[CONCENTRATION], needs_logs(model)
    weights, logs = bench.weights[0], bench.weights[1]
    for k in range(count):
        show_level(bench.tables, k, chain.levels[k])
        refresh(model, bench, k, concentration)
    for row in range(len(chain.labels)):
        if row % EMPTY_LASTS == 0:
            _empty(model, chain, bench, count)
        own, total = chain.labels[row], 0.0
        alone = bench.tallies[own, SIZE] == 1
        choices = count if alone else count + 1  # a lone row's cluster stands in for the empty one
        padded = min(-(-choices // VECTOR) * VECTOR, len(weights))
        weigh(model, chain, bench, np.int64(0), row, np.int64(0), padded)
        weigh(model, chain, bench, np.int64(1), row, own, own + 1)
        if in_logs:
            top = highest(logs[:choices])
            for k in range(padded):
                weights[k] *= exp(logs[k] - top)
        for k in range(choices):
            total += weights[k]
        mark, chosen = uniform(chain.stream) * total - weights[own], 0
        if not mark >= 0:  # most rows stay, so that is asked first
            continue
        weights[own] = 0.0
        for k in range(choices - 1):
            mark -= weights[k]
            chosen += mark >= 0
        if chosen == own:  # by rounding
            continue
        chain.labels[row] = chosen
        for slot, sign in ((own, -1.0), (chosen, 1.0)):
            enter(model, bench.tallies[slot], row, sign)
            refresh_inlined(model, bench, slot, concentration)
        if alone:
            _close(model, chain, bench, own)
        elif chosen == count:
            chain.point[COUNT] += 1
            if count + 1 + SPARE > len(chain.levels):
                return False
            _empty(model, chain, bench, count + 1)
        count = int(chain.point[COUNT])
    return True


@kernel_part
def _deal(model: Model, chain: Chain, bench: Bench, rows: Integers, splitting: np.bool_) -> float:
    """Deal rows between two spare slots, one by one, and give the log chance of doing so.

    The first two rows found the halves. Unless `splitting`, each row follows the one that shares its label.
    """
    spare, in_logs, result = int(chain.point[COUNT]), needs_logs(model), 0.0
    sums, sizes, chance = local_matrix(2, 2), local_integers(2), 1.0
    sums[:], sizes[:] = 0.0, 0
    _empty(model, chain, bench, spare)
    bench.tallies[spare + 1] = 0.0
    copy(bench.uses[spare], bench.uses[spare + 1])
    weights, logs = bench.weights[0, spare:], bench.weights[1, spare:]
    for place in range(len(rows)):
        row, side = rows[place], place
        if place > 1:
            weigh(model, chain, bench, np.int64(0), row, spare, spare + 2)
            odds = weights[1] / weights[0] * (exp(min(logs[1] - logs[0], 500.0)) if in_logs else 1.0)
            odds = min(max(odds, 1e-30), 1e30)
            side = int(uniform(chain.stream) * (1 + odds) >= 1)
            side = side if splitting else int(chain.labels[row] != chain.labels[rows[0]])
            chance *= (odds if side else 1.0) / (1 + odds)
            if chance < 1e-200:
                result, chance = result + math.log(chance), 1.0
        bench.moving[1 + side, sizes[side]] = row
        sizes[side] += 1
        enter(model, bench.tallies[spare + side], row, 1.0)
        refresh_inlined(model, bench, spare + side, 1.0)
        # A rough level will do as a guide.
        sums[side, 0] += model.known[row]
        sums[side, 1] += model.outcome[row] - (0.0 if model.binary else model.known[row] * bench.offsets[row])
        table, known, total = bench.tables[0, :, spare + side], sums[side, 0], sums[side, 1]
        if model.binary:
            table[AGAINST_NO], table[AGAINST_YES] = (total + 1) / (known - total + 1), (known - total + 1) / (total + 1)
        else:
            table[LEVEL] = total / max(known, 1.0)
    return result + math.log(chance)


@kernel_part
def _worth(model: Model, chain: Chain, bench: Bench, slot: int, rows: Integers, proposed: np.bool_) -> float:
    """A cluster's factor in the posterior, over the density of proposing its level. A `proposed` one draws that."""
    result = model.log_factorials[len(rows) - 1] + math.log(chain.point[CONCENTRATION])
    if model.feedback:
        fit = fit_level(model, chain, bench, rows)
        if proposed:
            chain.levels[slot] = fit[0] + fit[1] * student(chain.stream)
        result += level_weight(model, chain, bench, rows, chain.levels[slot], fit)
    return result + log_marginal(model, bench.tallies[slot], chain.point[EFFECTS + len(model.fixed) :])


@kernel_part
def _shuffle(chain: Chain, rows: Integers) -> None:
    for place in range(1, len(rows)):
        other = integer(chain.stream, place + 1)
        rows[place], rows[other] = rows[other], rows[place]


@kernel_inline
def _log_choice(clusters: int, left: int, right: int) -> float:
    """The chance of picking a merge and its two founders, over that of picking the split that leaves `clusters`."""
    return math.log((left + right) * (left + right - 1) / (clusters * left * right))


@kernel_pasted
def split(model: Model, chain: Chain, bench: Bench) -> bool:
    """Dahl's sequentially allocated split, of a cluster picked at random whatever its size."""
    count = int(chain.point[COUNT])
    slot = integer(chain.stream, count)
    members = bench.order[bench.starts[slot] : bench.starts[slot + 1]]
    if len(members) < 2:
        return True
    rows = bench.moving[0, : len(members)]
    copy(members, rows)
    _shuffle(chain, rows)
    gain = -_deal(model, chain, bench, rows, np.bool_(True)) - _worth(model, chain, bench, slot, rows, np.bool_(False))
    left = bench.moving[1, : int(bench.tallies[count, SIZE])]
    right = bench.moving[2, : len(rows) - len(left)]
    gain += _worth(model, chain, bench, count, left, np.bool_(True))
    gain += _worth(model, chain, bench, count + 1, right, np.bool_(True))
    if math.log(1 - uniform(chain.stream)) < gain + _log_choice(count + 1, len(left), len(right)):
        chain.levels[slot], chain.levels[count] = chain.levels[count], chain.levels[count + 1]
        for row in right:
            chain.labels[row] = count
        chain.point[COUNT] += 1
        regroup(model, chain, bench)
    return chain.point[COUNT] + SPARE <= len(chain.levels)


@kernel_pasted
def merge(model: Model, chain: Chain, bench: Bench) -> None:
    """The reverse of `split`. Most merges fail whatever the chance of dealing them back, which is then not needed."""
    count = int(chain.point[COUNT])
    if count < 2:
        return
    one, whole = integer(chain.stream, count), count + 2
    other = (one + 1 + integer(chain.stream, count - 1)) % count
    left = bench.order[bench.starts[one] : bench.starts[one + 1]]
    right = bench.order[bench.starts[other] : bench.starts[other + 1]]
    rows = bench.moving[0, : len(left) + len(right)]
    copy(left, rows)
    copy(right, rows[len(left) :])
    for cell in range(bench.tallies.shape[1]):
        bench.tallies[whole, cell] = bench.tallies[one, cell] + bench.tallies[other, cell]
    gain = _worth(model, chain, bench, whole, rows, np.bool_(True)) - _log_choice(count, len(left), len(right))
    gain -= _worth(model, chain, bench, one, left, np.bool_(False))
    gain -= _worth(model, chain, bench, other, right, np.bool_(False)) + math.log(1 - uniform(chain.stream))
    if not gain > 0:
        return
    founders = integer(chain.stream, len(left)), len(left) + integer(chain.stream, len(right))
    for place in range(2):
        rows[place], rows[founders[place]] = rows[founders[place]], rows[place]
    _shuffle(chain, rows[2:])
    if gain + _deal(model, chain, bench, rows, np.bool_(False)) > 0:
        for row in right:
            chain.labels[row] = one
        chain.levels[one] = chain.levels[whole]
        _close(model, chain, bench, other)
        regroup(model, chain, bench)
