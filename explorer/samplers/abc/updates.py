"""The compiled sweep of ABC-Gibbs (Clarté, Robert, Ryder and Stoehr 2021).

Each part in turn draws candidates from its prior, simulates its summaries at each with all the other parts held, and
takes the candidate whose summaries are nearest to those it should match.

With declared blocks, a state is theta, and a candidate comes from the prior given its parents. Without them, a state
is the prior's standard normals, which are independent whatever the prior.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.numerics.foreign import call_for_float
from explorer.numerics.gaussian import cdf, quantile
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, Integers, any_integer, kernel, kernel_inline, kernel_part, local
from explorer.numerics.random import Stream, fill_normal, uniform
from explorer.numerics.vector import copy
from explorer.priors.margins import FARTHEST, NORMAL, from_normal
from explorer.priors.transform import KIND, LOC_FROM, SCALE_FROM, START, STOP, Transform
from explorer.simulators.blocks import ENTRY, TASK
from explorer.simulators.source import HEADER, POINT, simulate_rows

#: Columns of `Scheme.parts`. The last two are a stretch of `Scheme.places`.
BLOCK, INDEX, FIRST, LAST = range(4)
#: What is summed for each summary of each part. A pair is two more simulations at the winner, to measure the noise.
TRIED, WINS, GAPS, SQUARED_GAPS, PAIRS_MADE, PAIRS, UNEQUAL_PAIRS, LOG_DIFFERENCES, TALLIES = range(9)
#: Columns of `Chain.reach`: a window in standard normals, and the prior's mass within it.
LOW, HIGH, SHARE = range(3)
#: A window with more mass than this is ignored. One with less than that is too narrow to hit by chance.
WHOLE_SHARE, NARROW_SHARE = 0.9, 0.2
BISECTIONS = 44
#: A pair further apart than this many times the noise counts for less in `Chain.products`.
OUTLYING = 4.0
#: In each round a part makes a pair at every winner until it has this many, and two for each summary.
#: After that it makes one now and then.
FIRST_PAIRS, PAIR_SPACING = 16, 8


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
    reach: Floats  # the windows, given each number's parents
    tallies: Floats
    products: Floats  # for each part, the summed outer products of the pairs' differences, and of the gaps
    leads: Floats  # for each number, the sum of each winner less one of its rivals
    source: Floats
    stream: Stream


class _Law(NamedTuple):
    """The prior of one number, read from the transform once for a whole batch."""

    kind: int
    table: Floats
    loc: float
    scale: float
    loc_from: int
    scale_from: int


@kernel_inline
def _law(declared: bool, transform: Transform, i: int) -> _Law:
    codes, affine, tables = transform
    if not declared:
        return _Law(NORMAL, tables[:0], 0.0, 1.0, -1, -1)
    table = tables[codes[i, START] : codes[i, STOP]]
    return _Law(codes[i, KIND], table, affine[i, 0], affine[i, 1], codes[i, LOC_FROM], codes[i, SCALE_FROM])


@kernel_inline
def _placement(law: _Law, row: Floats) -> tuple[float, float]:
    """Its loc and scale, given its parents."""
    loc = row[law.loc_from] if law.loc_from >= 0 else law.loc
    return loc, law.scale * (row[law.scale_from] if law.scale_from >= 0 else 1.0)


@kernel_inline
def _nearer_tail(low: float, high: float) -> tuple[float, float]:
    """A sign that puts a window in the lower tail, where probabilities are precise, and the mass below it there."""
    return (-1.0, cdf(-high)) if low + high > 0 else (1.0, cdf(low))


@kernel_inline
def _fill_within(stream: Stream, reach: Floats, z: Floats) -> None:
    """Standard normals, cut to a window."""
    low, high, share, filled = reach[LOW], reach[HIGH], reach[SHARE], 0
    if share < NARROW_SHARE:
        sign, start = _nearer_tail(low, high)
        for row in range(len(z)):
            z[row] = sign * quantile(start + share * uniform(stream))
        return
    while filled < len(z):
        rest = z[filled:]
        fill_normal(stream, rest)
        if share == 1:
            return
        for value in rest:
            z[np.uint64(filled)] = value
            filled += (low < value) & (value < high)


@kernel_part
def _propose(law: _Law, stream: Stream, reach: Floats, rows: Floats, i: int) -> None:
    """Write a candidate for number i into each row."""
    z = local(len(rows))
    _fill_within(stream, reach, z)
    for row in range(len(rows) * (law.kind != NORMAL)):
        z[row] = from_normal(law.kind, law.table, z[row])
    for row in range(len(rows)):
        loc, scale = _placement(law, rows[row])
        rows[row, i] = loc + scale * z[row]


@kernel_part
def _score(law: _Law, row: Floats, value: float) -> float:
    """The standard normal that gives this value."""
    (loc, scale), low, high = _placement(law, row), -FARTHEST, FARTHEST
    if law.kind == NORMAL and scale > 0:
        return min(max((value - loc) / scale, low), high)
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if loc + scale * from_normal(law.kind, law.table, middle) < value else (low, middle)
    return low


@kernel_inline
def _aim(law: _Law, chain: Chain, i: int) -> None:
    """Find where a number's window lies in its prior."""
    reach = chain.reach[i]
    reach[LOW], reach[HIGH], reach[SHARE] = -math.inf, math.inf, 1.0
    if math.isfinite(chain.windows[i, 0]) or math.isfinite(chain.windows[i, 1]):
        low, high = _score(law, chain.state, chain.windows[i, 0]), _score(law, chain.state, chain.windows[i, 1])
        sign, start = _nearer_tail(low, high)
        share = cdf(max(sign * low, sign * high)) - start
        if 0 < share < WHOLE_SHARE:
            reach[LOW], reach[HIGH], reach[SHARE] = low, high, share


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


@kernel_part
def _nearest(columns: Integers, factors: Floats, whitener: Floats, out: Floats, wanted: Floats) -> tuple[int, float]:
    """The row of summaries that is nearest to those wanted, and its squared distance. A failure's is infinite."""
    distances, least = local(len(out)), math.inf
    for row in range(len(out)):
        distances[row] = 0 * out[row, 0]  # NaN for a failure
    for k in range(len(columns)):
        if len(whitener):
            for row in range(len(out)):
                gap = 0.0
                for m in range(k + 1):
                    gap += (out[row, columns[m]] - wanted[columns[m]]) * whitener[k, m]
                distances[row] += gap * gap
        else:
            column, factor = np.uint64(columns[k]), factors[k]
            for row in range(len(out)):
                distances[row] += ((out[row, column] - wanted[column]) * factor) ** 2
    for row in range(len(out)):
        least = distances[row] if distances[row] < least else least
    best = 0
    while best < len(out) - 1 and distances[best] != least:
        best += 1
    return best, least


@kernel_inline
def _add_product(columns: Integers, one: Floats, other: Floats, weight: float, sums: Floats) -> None:
    for k in range(len(sums)):
        for m in range(len(sums)):
            sums[k, m] += weight * (one[columns[k]] - other[columns[k]]) * (one[columns[m]] - other[columns[m]])


@kernel_inline
def _tally_gaps(scheme: Scheme, chain: Chain, part: int, tried: int, won: bool) -> None:
    columns, tallies = scheme.columns, chain.tallies[part]
    for k in range(len(columns)):
        gap = chain.nearest[columns[k]] - chain.wanted[columns[k]]
        tallies[k, TRIED] += tried
        if won:
            tallies[k, WINS] += 1
            tallies[k, GAPS] += gap
            tallies[k, SQUARED_GAPS] += gap**2
    if won:
        _add_product(columns, chain.nearest, chain.wanted, 1.0, chain.products[part, 1])


@kernel_part
def _tally_pair(columns: Integers, factors: Floats, pair: Floats, tallies: Floats, products: Floats) -> None:
    one, other = pair[0], pair[1]
    tallies[0, PAIRS_MADE] += 1
    if math.isnan(one[0] + other[0]):
        return
    for k in range(len(columns)):
        difference = one[columns[k]] - other[columns[k]]
        tallies[k, PAIRS] += 1
        if difference != 0:
            tallies[k, UNEQUAL_PAIRS] += 1
            tallies[k, LOG_DIFFERENCES] += math.log(abs(difference))
    weight = 1 / (1 + _scaled(columns, factors, one, other) / (OUTLYING**2 * len(columns)))
    _add_product(columns, one, other, weight, products)


@kernel_inline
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
        _aim(_law(scheme.declared, transform, i), chain, i)
    tried = 0
    while tried < scheme.candidates and least >= scheme.enough[part]:
        count = min(len(rows), scheme.candidates - tried)
        tried += count
        for i in places:
            _propose(_law(scheme.declared, transform, i), chain.stream, chain.reach[i], rows[:count], i)
        fault = _simulate(scheme, transform, chain, count, task, entry)
        if fault >= 0:
            return fault
        row, distance = _nearest(columns, factors, whitener, out[:count], wanted)
        if distance < least:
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
    _tally_gaps(scheme, chain, part, tried, least < math.inf)
    tallies = chain.tallies[part]
    if tallies[0, UNEQUAL_PAIRS] >= FIRST_PAIRS + 2 * len(columns) and int(tallies[0, WINS]) % PAIR_SPACING:
        return -1
    fault = _simulate(scheme, transform, chain, any_integer(2), task, entry)
    if fault < 0:
        _tally_pair(columns, factors, out, tallies, chain.products[part, 0])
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
