"""Gillespie's direct method, for many copies of a network at once.

The copies fire in step, one event each, so every loop runs along them without a branch and vectorises. Once half of
them have run out of time, they make way for others. A network is a table, so no network needs compiling.
"""

import math
from collections.abc import Sequence

import numpy as np

from explorer.families.reactions.language import HIGHEST_ORDER, Network
from explorer.numerics.jit import (
    Floats,
    kernel_inline,
    kernel_part,
    local,
    local_integers,
    local_matrix,
    local_words,
    usually,
)
from explorer.numerics.random import KEY_WORDS, Stream, new_keys, next_word, uniform
from explorer.numerics.vector import copy, log

#: A table starts with these. Then come a row for each reaction, a row for each change that one makes, and those
#: changes again as a matrix.
SPECIES, REACTIONS, CHANGES, MOST_EVENTS, _FIRST = range(5)
#: A reaction's row: its rate, as `value_of` reads it, and for each molecule that it takes, the species and how many
#: of those it took before. Missing molecules name a last species, whose count is always 1.
_RATE, _TAKES, _ROW = 0, 2, 2 + 2 * HIGHEST_ORDER
LANES, VECTOR, FEW = 64, 8, 4
#: The first count of a copy that ran past the most events.
RUNAWAY = -1.0


def source_of(network: Network, value: str | float, factor: float = 1.0) -> list[float]:
    """A rate or a noise as two numbers: its place in theta, or -1 if it is fixed, and a factor."""
    if value in network.parameters:
        return [network.parameters.index(value), factor]
    return [-1, factor * (network.stated[value] if isinstance(value, str) else value)]  # type: ignore[operator]


def table_of(network: Network, most_events: float) -> Floats:
    """A reaction fires at its rate times the number of ways to choose the molecules that it takes."""
    species, rows, changes = network.species, list[Sequence[float]](), list[Sequence[float]]()
    for place, reaction in enumerate(network.reactions):
        taken = [(species.index(name), before) for name, count in reaction.takes.items() for before in range(count)]
        rows.append(source_of(network, reaction.rate, 1 / math.prod(before + 1 for _, before in taken)))
        rows += taken + [(len(species), 0)] * (HIGHEST_ORDER - len(taken))
        changes += [(place, species.index(name), change) for name, change in reaction.changes.items()]
    effects = [reaction.changes.get(name, 0) for reaction in network.reactions for name in species]
    sizes = len(species), len(network.reactions), len(changes), most_events
    return np.hstack([sizes, *rows, *changes, effects]).astype(float)


@kernel_inline
def value_of(source: Floats, theta: Floats) -> float:
    return source[1] * (theta[int(source[0])] if source[0] >= 0 else 1.0)


@kernel_inline
def _one_to_two(bits: np.uint64) -> float:
    """Uniform. Unlike a conversion from an integer, this vectorises on any processor."""
    return np.uint64((bits >> np.uint64(12)) | np.uint64(1023 << 52)).view(np.float64)


@kernel_inline
def _propensities(table: Floats, theta: Floats, counts: Floats, sums: Floats, width: int) -> None:
    """Row j + 1 of `sums` is the total of the first j + 1."""
    for j in range(int(table[REACTIONS])):
        row = table[_FIRST + _ROW * j :]
        rate, before, after, first = value_of(row[_RATE:], theta), sums[j], sums[j + 1], counts[np.uint64(row[_TAKES])]
        if row[_TAKES + 2] == table[SPECIES]:
            for i in range(width):
                after[i] = before[i] + rate * first[i]
        else:
            second, third = counts[np.uint64(row[_TAKES + 2])], counts[np.uint64(row[_TAKES + 4])]
            less, lesser = row[_TAKES + 3], row[_TAKES + 5]
            for i in range(width):
                after[i] = before[i] + rate * first[i] * (second[i] - less) * (third[i] - lesser)


@kernel_inline
def _wait(streams: Stream, totals: Floats, left: Floats, picks: Floats, width: int) -> int:
    """Take a waiting time from what is left, and pick a place among the propensities. Give how many copies fire."""
    firing = 0
    for i in range(width):
        a, b, c, counter = streams[i], streams[LANES + i], streams[2 * LANES + i], streams[3 * LANES + i]
        for_time, a, b, c, counter = next_word(a, b, c, counter)
        for_pick, a, b, c, counter = next_word(a, b, c, counter)
        streams[i], streams[LANES + i], streams[2 * LANES + i], streams[3 * LANES + i] = a, b, c, counter
        total = totals[i]
        remaining = left[i] + log(2 - _one_to_two(for_time)) / total
        left[i], picks[i] = remaining, (_one_to_two(for_pick) - 1) * total if remaining > 0 else -1.0
        firing += remaining > 0
    return firing


@kernel_inline
def _fire(table: Floats, sums: Floats, picks: Floats, counts: Floats, width: int) -> None:
    for place in range(int(table[CHANGES])):
        row = table[_FIRST + _ROW * int(table[REACTIONS]) + 3 * place :]
        low, high, own, change = sums[np.uint64(row[0])], sums[np.uint64(row[0] + 1)], counts[np.uint64(row[1])], row[2]
        for i in range(width):
            own[i] += change if (low[i] <= picks[i]) & (picks[i] < high[i]) else 0.0


@kernel_part
def react(table: Floats, theta: Floats, stream: Stream, duration: float, states: Floats) -> None:
    """Let some time pass for states that lie one after another. Waits have no memory, so each call starts afresh."""
    species, reactions = int(table[SPECIES]), int(table[REACTIONS])
    counts, sums = local_matrix(species + 1, LANES), local_matrix(reactions + 1, LANES)
    left, picks, streams, copies = local(LANES), local(LANES), local_words(4 * LANES), len(states) // species
    owners, limits = local_integers(LANES), local_integers(LANES)
    for i in range(LANES):
        sums[0, i] = 0.0
        for word in range(KEY_WORDS + 1):
            streams[word * LANES + i] = 1
        for kind in range(species + 1):
            counts[kind, i] = 1.0
    for word in range(KEY_WORDS):
        new_keys(stream, streams[word * LANES :][: min(LANES, copies)])
    width = waiting = rounds = 0
    while width or waiting < copies:
        while width < LANES and waiting < copies:
            left[width], owners[width], limits[width] = duration, waiting * species, rounds + int(table[MOST_EVENTS])
            for kind in range(species):
                counts[kind, width] = states[waiting * species + kind]
            width, waiting = width + (states[waiting * species] != RUNAWAY), waiting + 1
        whole = -(-width // VECTOR) * VECTOR  # idle lanes cost less than a ragged end
        for i in range(width, whole):
            left[i] = -1.0
        firing, too_few = width, width // 2 if width > VECTOR else 0
        while firing > too_few and rounds <= limits[0]:  # the first lane's copy is the oldest
            _propensities(table, theta, counts, sums, whole)
            firing, rounds = _wait(streams, sums[reactions], left, picks, whole), rounds + 1
            _fire(table, sums, picks, counts, whole)
        kept = 0
        for i in range(width):
            owner, limit, busy = owners[i], limits[i], left[i] > 0
            for kind in range(species):
                states[np.uint64(owner + kind)] = counts[kind, np.uint64(kept)] = counts[kind, i]
            if busy & (rounds > limit):
                states[owner] = RUNAWAY
            left[kept], owners[kept], limits[kept] = left[i], owner, limit
            kept += busy & (rounds <= limit)
        width = kept


@kernel_inline
def _is_small(table: Floats) -> bool:
    """Whether there are few reactions, and none takes two molecules."""
    small = table[REACTIONS] <= FEW
    for j in range(int(table[REACTIONS])):
        small &= table[_FIRST + _ROW * j + _TAKES + 2] == table[SPECIES]
    return small


@kernel_inline
def _running_sums(rates: Floats, a: float, b: float, c: float, d: float) -> tuple[float, float, float, float]:
    early = rates[0] * a + rates[1] * b
    return rates[0] * a, early, early + rates[2] * c, early + (rates[2] * c + rates[3] * d)


@kernel_part
def _react_small(table: Floats, theta: Floats, stream: Stream, duration: float, state: Floats) -> None:
    """Each event waits on the last, so what each reaction takes stays in a register, and nothing is called.

    A reaction always adds the same to the propensities' running sums. So the next choice is made from the last sums
    and that rise, without waiting for them to be found afresh, which keeps rounding from building up.
    """
    species, reactions = len(state), int(table[REACTIONS])
    rates, ways, fired, steps = local(FEW), local(FEW), local(FEW), local_matrix(FEW, FEW)
    rises = local_matrix(FEW, FEW)
    effects = table[len(table) - reactions * species :]
    for j in range(FEW):
        row = table[_FIRST + _ROW * min(j, reactions - 1) :]
        taken, fired[j] = int(row[_TAKES]), 0.0
        rates[j], ways[j] = value_of(row[_RATE:], theta) * (j < reactions), state[taken] if taken < species else 1.0
        for cause in range(FEW):
            steps[j, cause] = effects[cause * species + taken] if taken < species and cause < reactions else 0.0
            rises[j, cause] = rates[j] * steps[j, cause] + (rises[j - 1, cause] if j else 0.0)
    a, b, c, d = ways[0], ways[1], ways[2], ways[3]
    sums = edges = _running_sums(rates, a, b, c, d)
    for _ in range(int(table[MOST_EVENTS]) + 1):
        duration += log(1 - uniform(stream)) / sums[3]
        if not duration > 0:
            break
        pick = uniform(stream) * edges[3]
        chosen = np.uint64((edges[0] <= pick) + (edges[1] <= pick) + (edges[2] <= pick))
        rise = rises[:, chosen]
        edges = sums[0] + rise[0], sums[1] + rise[1], sums[2] + rise[2], sums[3] + rise[3]
        a, b, c, d = a + steps[0, chosen], b + steps[1, chosen], c + steps[2, chosen], d + steps[3, chosen]
        sums = _running_sums(rates, a, b, c, d)
        fired[chosen] += 1
    for j in range(reactions):
        for kind in range(species):
            state[kind] += fired[j] * effects[j * species + kind]
    state[0] = RUNAWAY if duration > 0 else state[0]


@kernel_part
def react_alone(table: Floats, theta: Floats, stream: Stream, duration: float, state: Floats) -> None:
    """The same for one copy, whose events wait on one another. So it is written to keep that chain short."""
    if _is_small(table):
        return _react_small(table, theta, stream, duration, state)
    species, reactions = len(state), int(table[REACTIONS])
    counts, rates, sums = local(species + 1), local(reactions), local(reactions)
    takes, effects = local_words(HIGHEST_ORDER * reactions), table[len(table) - reactions * species :]
    for j in range(reactions):
        row = table[_FIRST + _ROW * j :]
        rates[j] = value_of(row[_RATE:], theta)
        for place in range(HIGHEST_ORDER):
            takes[HIGHEST_ORDER * j + place] = row[_TAKES + 2 * place]
    copy(state, counts)
    counts[species] = 1.0
    for _ in range(int(table[MOST_EVENTS]) + 1):
        total = 0.0
        for j in range(reactions):
            ways = counts[takes[HIGHEST_ORDER * j]]
            if not usually(takes[HIGHEST_ORDER * j + 1] == np.uint64(species)):
                ways *= counts[takes[HIGHEST_ORDER * j + 1]] - table[_FIRST + _ROW * j + _TAKES + 3]
                ways *= counts[takes[HIGHEST_ORDER * j + 2]] - table[_FIRST + _ROW * j + _TAKES + 5]
            total += rates[j] * ways
            sums[j] = total
        duration += log(1 - uniform(stream)) / total
        if not duration > 0:
            break
        pick, chosen = uniform(stream) * total, 0
        for j in range(reactions - 1):
            chosen += species * (sums[j] <= pick)
        for kind in range(species):
            counts[kind] += effects[np.uint64(chosen + kind)]
    copy(counts[:species], state)
    state[0] = RUNAWAY if duration > 0 else state[0]
    return None
