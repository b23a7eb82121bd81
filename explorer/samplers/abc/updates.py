"""The compiled sweep of ABC-Gibbs (Clarté, Robert, Ryder and Stoehr 2021).

Each part in turn draws candidates from its prior, simulates its summaries at each with all the other parts held, and
takes the candidate whose summaries are nearest to those it should match.

With declared blocks, a state is theta, and a candidate comes from the prior given its parents. Without them, a state
is the prior's standard normals, which are independent whatever the prior.
"""

import math
from typing import NamedTuple

from explorer.numerics.foreign import call_for_float
from explorer.numerics.gaussian import cdf, quantile
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, Integers, any_integer, kernel, kernel_inline, kernel_part
from explorer.numerics.random import Stream, normal, uniform
from explorer.numerics.vector import copy
from explorer.priors.margins import FARTHEST, from_normal
from explorer.priors.transform import KIND, LOC_FROM, SCALE_FROM, START, STOP, Transform
from explorer.simulators.blocks import ENTRY, TASK
from explorer.simulators.source import HEADER, POINT, simulate_rows

#: Columns of `Scheme.parts`. The last two are a stretch of `Scheme.places`.
BLOCK, INDEX, FIRST, LAST = range(4)
#: What is summed for each summary of each part. A pair is two more simulations at the winner, to measure the noise.
TRIED, WINS, GAPS, SQUARED_GAPS, PAIRS, UNEQUAL_PAIRS, LOG_DIFFERENCES, TALLIES = range(8)
BISECTIONS = 44
#: A pair further apart than this many times the noise counts for less in `Chain.products`.
OUTLYING = 4.0


class Scheme(NamedTuple):
    """What all the chains share. Warm-up tunes the last five."""

    declared: bool
    batched: bool
    parts: Integers
    places: Integers
    columns: Integers  # the summaries to match
    candidates: int  # the most in one update
    enough: Floats  # for each part, a squared distance below which it draws no further batch
    factors: Floats  # of each part's gaps: one over their noise
    whiteners: Floats  # lower triangles that take the factors' place in a distance, unless they are empty
    widening: bool  # whether a chain's windows grow with the range of its draws


class Chain(NamedTuple):
    """`rows` are copies of the state, into which candidates are written, and `out` their summaries."""

    state: Floats
    rows: Floats
    out: Floats
    wanted: Floats
    nearest: Floats
    windows: Floats  # for each number, the least and greatest candidates worth simulating
    reach: Floats  # the windows, as probabilities under the prior and a sign
    tallies: Floats
    products: Floats  # for each part, the summed outer products of the pairs' differences, and of the gaps
    leads: Floats  # for each number, the sum of each winner less one of its rivals
    source: Floats
    stream: Stream


@kernel_inline
def _value(declared: bool, transform: Transform, row: Floats, i: int, z: float) -> float:
    """Number i of a state, from its standard normal and its parents."""
    if not declared:
        return z
    codes, affine, tables = transform
    loc = row[codes[i, LOC_FROM]] if codes[i, LOC_FROM] >= 0 else affine[i, 0]
    scale = affine[i, 1] * (row[codes[i, SCALE_FROM]] if codes[i, SCALE_FROM] >= 0 else 1.0)
    return loc + scale * from_normal(codes[i, KIND], tables[codes[i, START] : codes[i, STOP]], z)


@kernel_part
def _propose(declared: bool, transform: Transform, stream: Stream, reach: Floats, rows: Floats, i: int) -> None:
    """Write a candidate for number i into each row."""
    start, share, sign = reach[0], reach[1], reach[2]
    for row in range(len(rows)):
        rows[row, i] = sign * quantile(start + share * uniform(stream)) if share > 0 else normal(stream)
    for row in range(len(rows) * declared):
        rows[row, i] = _value(declared, transform, rows[row], i, rows[row, i])


@kernel_part
def _score(declared: bool, transform: Transform, row: Floats, i: int, value: float) -> float:
    """The inverse of `_value`."""
    low, high = -FARTHEST, FARTHEST
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if _value(declared, transform, row, i, middle) < value else (low, middle)
    return low


@kernel_inline
def _aim(scheme: Scheme, transform: Transform, chain: Chain, i: int) -> None:
    """Find what share of its prior a number's window holds. A share of 0 stands for no window."""
    chain.reach[i, 1] = 0.0
    if math.isfinite(chain.windows[i, 0]) or math.isfinite(chain.windows[i, 1]):
        low = _score(scheme.declared, transform, chain.state, i, chain.windows[i, 0])
        high = _score(scheme.declared, transform, chain.state, i, chain.windows[i, 1])
        sign = -1.0 if low + high > 0 else 1.0  # probabilities are precise only in the lower tail
        start = cdf(min(sign * low, sign * high))
        share = cdf(max(sign * low, sign * high)) - start
        chain.reach[i, 0], chain.reach[i, 1], chain.reach[i, 2] = start, share * (share < 0.9), sign


@kernel_inline
def _widen(window: Floats, value: float) -> None:
    """Keep every draw within the middle half of the window."""
    low, high = window[0], window[1]
    window[0], window[1] = min(low, value - (high - value) / 3), max(high, value + (value - low) / 3)


@kernel_inline
def _simulate(scheme: Scheme, transform: Transform, chain: Chain, count: int, task: int, entry: int) -> int:
    for row in range(count * scheme.declared):
        chain.rows[row, TASK], chain.rows[row, ENTRY] = task, entry
    rows, out, source = chain.rows[:count], chain.out[:count], chain.source
    if scheme.batched:
        call_for_float(int(source[POINT]), (rows, source[HEADER:], chain.stream, out))
        return -1
    return simulate_rows(source, chain.stream, transform, scheme.declared, rows, out)


@kernel_inline
def _scaled(columns: Integers, factors: Floats, one: Floats, other: Floats) -> float:
    """A squared distance."""
    total = 0.0
    for k in range(len(columns)):
        total += ((one[columns[k]] - other[columns[k]]) * factors[k]) ** 2
    return total


@kernel_inline
def _whitened(columns: Integers, whitener: Floats, one: Floats, other: Floats) -> float:
    total = 0.0
    for k in range(len(columns)):
        gap = 0.0
        for m in range(k + 1):
            gap += (one[columns[m]] - other[columns[m]]) * whitener[k, m]
        total += gap * gap
    return total


@kernel_inline
def _add_product(columns: Integers, one: Floats, other: Floats, weight: float, sums: Floats) -> None:
    for k in range(len(sums)):
        for m in range(len(sums)):
            sums[k, m] += weight * (one[columns[k]] - other[columns[k]]) * (one[columns[m]] - other[columns[m]])


@kernel_inline
def _tally(scheme: Scheme, chain: Chain, part: int, tried: int, won: bool) -> None:
    columns, tallies, one, other = scheme.columns, chain.tallies[part], chain.out[0], chain.out[1]
    paired = not math.isnan(one[0] + other[0])
    for k in range(len(columns)):
        gap, difference = chain.nearest[columns[k]] - chain.wanted[columns[k]], one[columns[k]] - other[columns[k]]
        tallies[k, TRIED] += tried
        if won:
            tallies[k, WINS] += 1
            tallies[k, GAPS] += gap
            tallies[k, SQUARED_GAPS] += gap**2
        if paired:
            tallies[k, PAIRS] += 1
            if difference != 0:
                tallies[k, UNEQUAL_PAIRS] += 1
                tallies[k, LOG_DIFFERENCES] += math.log(abs(difference))
    if paired:
        weight = 1 / (1 + _scaled(columns, scheme.factors[part], one, other) / (OUTLYING**2 * len(columns)))
        _add_product(columns, one, other, weight, chain.products[part, 0])
    if won:
        _add_product(columns, chain.nearest, chain.wanted, 1.0, chain.products[part, 1])


@kernel_part
def _update(scheme: Scheme, transform: Transform, chain: Chain, part: int) -> int:
    """Give any row at fault. If every candidate fails, the part stays as it was."""
    state, rows, out, wanted, factors = chain.state, chain.rows, chain.out, chain.wanted, scheme.factors[part]
    columns, whitener = scheme.columns, scheme.whiteners[part]
    task, entry = 2 * scheme.parts[part, BLOCK], scheme.parts[part, INDEX]
    places, least = scheme.places[scheme.parts[part, FIRST] : scheme.parts[part, LAST]], math.inf
    if scheme.declared:
        if _simulate(scheme, transform, chain, any_integer(1), task + 1, entry) >= 0:
            return 0
        copy(out[0], wanted)
    for i in places:
        _aim(scheme, transform, chain, i)
    tried = 0
    while tried < scheme.candidates and least >= scheme.enough[part]:
        count = min(len(rows), scheme.candidates - tried)
        tried += count
        for i in places:
            _propose(scheme.declared, transform, chain.stream, chain.reach[i], rows[:count], i)
        fault = _simulate(scheme, transform, chain, count, task, entry)
        if fault >= 0:
            return fault
        for row in range(count):
            if len(whitener):
                distance = _whitened(columns, whitener, out[row], wanted)
            else:
                distance = _scaled(columns, factors, out[row], wanted)
            if distance < least and not math.isnan(out[row, 0]):
                least = distance
                copy(out[row], chain.nearest)
                for i in places:
                    state[i] = rows[row, i]
    for i in places:
        if scheme.widening:
            _widen(chain.windows[i], state[i])
        chain.leads[i] += state[i] - rows[0, i]
        for row in range(len(rows)):
            rows[row, i] = state[i]
    fault = _simulate(scheme, transform, chain, any_integer(2), task, entry)
    if fault < 0:
        _tally(scheme, chain, part, tried, least < math.inf)
    return fault


@kernel
def sweep(scheme: Scheme, transform: Transform, chain: Chain, backward: bool, tape: Tape, count: int) -> int:
    """Give any row at fault."""
    for row in range(len(chain.rows)):
        copy(chain.state, chain.rows[row])
    for step in range(count):
        for turn in range(len(scheme.parts)):
            fault = _update(scheme, transform, chain, len(scheme.parts) - 1 - turn if backward else turn)
            if fault >= 0:
                return fault
        record(tape, step, chain.state, 0.0, chain.state[:0])
    return -1
