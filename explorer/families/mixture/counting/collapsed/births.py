"""Births and deaths of clusters in an anchored mixture, with every other row's label summed out.

One row at a time, a cluster of m rows that overlaps another takes m sweeps or more to come or go. Here it does so at
once, for one vectorised pass over the data. A child takes its weight and its first and second moments out of a
parent's, so that the mixture's density barely changes, and at its death it gives them back.
"""

import math

import numpy as np

from explorer.families.mixture.conditionals import log_density, update
from explorer.families.mixture.counting.collapsed.anchored import Workspace
from explorer.families.mixture.counting.collapsed.seating import EMPTY, FIRST, Seating, Setting
from explorer.families.mixture.counting.moments import add_moments, from_moments, log_jacobian, tally
from explorer.families.mixture.counting.summed import Summed, propose, set_anchor
from explorer.families.mixture.layout import COUNT, LOG_DET, LOG_WEIGHT, squared_distance
from explorer.families.mixture.likelihood import HALF_LOG_2PI
from explorer.numerics.acceptance import accept
from explorer.numerics.jit import Floats, kernel_inline, kernel_part, kernel_pasted
from explorer.numerics.random import Stream, categorical, integer, uniform
from explorer.numerics.vector import copy, exp, log_add, log_sum

#: The rows of a `family`: the parent before a birth and after it, and the child. Moments have one more row.
WHOLE, REST, CHILD, PSEUDO = range(4)
#: A child's parameters are drawn as if it had seen this × its weight / √(its parent's) of its parent's rows.
KINSHIP = 1.5
#: The power in the law of a child's weight. A prior with an offset expects fewer tiny clusters.
LEAST_TILT, MORE_TILT = 0.15, 0.45
#: Odds beyond this many nats are put to a test of their own, before any pass over the data.
TOLERATED = 2.0


@kernel_part
def log_terms(setting: Setting, theta: Floats, row: int, terms: Floats) -> None:
    """Each component's log weight plus its log density at one row."""
    columns = len(setting.data)
    for k in range(len(theta)):
        density = theta[k, LOG_DET] - columns * HALF_LOG_2PI - squared_distance(theta[k], setting.data[:, row]) / 2
        terms[k] = theta[k, LOG_WEIGHT] + setting.model.power * density


@kernel_part
def choose_parent(
    setting: Setting, stream: Stream, theta: Floats, child: int, row: int, spare: Floats
) -> tuple[int, float, float]:
    """One that explains a row. Give it, and the log density there without the child, and then without either."""
    count, terms, chances = len(theta), spare[0], spare[1]
    log_terms(setting, theta, row, terms)
    terms[child] = -np.inf
    everyone = log_sum(terms[:count])
    for k in range(count):
        chances[k] = exp(terms[k] - everyone)
    parent = categorical(stream, chances[:count])
    terms[parent] = -np.inf
    return parent, everyone, log_sum(terms[:count]) if count - (child < count) > 1 else -np.inf


@kernel_pasted
def _pseudo_data(setting: Setting, moments: Floats, weight: float, row: int) -> None:
    """What a child's parameters are drawn from: its anchor, and more of its parent the heavier it is."""
    share = KINSHIP * weight / moments[WHOLE, COUNT] ** 1.5
    for entry in range(moments.shape[1]):
        moments[PSEUDO, entry] = share * moments[WHOLE, entry]
    tally(setting.data, row, 1.0, moments[PSEUDO])


@kernel_inline
def _span(parent: float, tilt: float) -> float:
    """The range of (1 + s)^tilt, for a child of up to half its parent's weight."""
    return math.expm1(tilt * math.log1p(parent / 2))


@kernel_pasted
def birth_or_death(setting: Setting, seating: Seating, stream: Stream, work: Workspace, summed: Summed) -> None:
    """A birth picks any row as anchor, a parent that explains it, and a weight s with a power of 1 + s uniform.

    A death picks any cluster, and as its parent one that explains its anchor. The child is the lighter of the two.
    """
    theta, anchors, slacks, model, offset = work.theta, work.anchors, work.slacks, setting.model, setting.offset
    (columns, rows), tilt = setting.data.shape, LEAST_TILT + MORE_TILT * min(offset, 1.0)
    family, moments = work.family[:PSEUDO], seating.stats[FIRST:EMPTY]
    signs, here, there = work.spare[1], work.spare[2], work.spare[3]
    count, born = seating.clusters[0], uniform(stream) < 0.5
    child, fewer, sign = (count, count, 1.0) if born else (integer(stream, count), count - 1, -1.0)
    row = integer(stream, rows) if born else anchors[child]
    anchored = False
    for k in range(count):
        anchored |= anchors[k] == row
    if not fewer or setting.log_v[fewer + 1] == -np.inf or (born and anchored):
        return
    parent, everyone, others = choose_parent(setting, stream, theta[:count], child, row, work.spare)
    if not born and theta[child, LOG_WEIGHT] >= theta[parent, LOG_WEIGHT]:
        return

    known, found = (WHOLE, REST) if born else (REST, WHOLE)
    copy(theta[parent], family[known])
    moments[:] = 0.0
    add_moments(family[known], columns, 1.0, moments[known])
    if born:
        weight = math.expm1(math.log1p(_span(moments[WHOLE, COUNT], tilt) * (1 - uniform(stream))) / tilt)
        _pseudo_data(setting, moments, weight, row)
        update(stream, theta[child : child + 1], moments[PSEUDO:], len(moments[PSEUDO:]), 1.0, model)
        theta[child, LOG_WEIGHT], anchors[child] = math.log(weight), row
        slacks[child] = -math.log1p(-uniform(stream))
    copy(theta[child], family[CHILD])
    add_moments(family[CHILD], columns, 1.0, moments[CHILD])
    for entry in range(moments.shape[1]):
        moments[found, entry] = moments[known, entry] - sign * moments[CHILD, entry]
    from_moments(moments[found], columns, family[found])
    weights = moments[:, COUNT]
    _pseudo_data(setting, moments, weights[CHILD], row)
    log_terms(setting, family, row, here)
    log_terms(setting, family, anchors[parent], there)

    # The log odds of a birth, but for the rows that are anchors in neither state. First, the priors and anchors.
    odds = setting.log_v[fewer + 1] - setting.log_v[fewer] - math.lgamma(1 + offset)
    ceilings = (weights[CHILD] + slacks[child]) * (weights[REST] + slacks[parent])
    odds += (offset - 1) * math.log(ceilings / (weights[WHOLE] + slacks[parent]))
    for member, strength, side in ((WHOLE, 0.0, -1), (REST, 0.0, 1), (CHILD, 0.0, 1), (CHILD, 1.0, -1)):
        one = family[member : member + 1]
        odds += side * log_density(one, one, moments[PSEUDO:], len(one), strength, model)
    shrinkage = family[WHOLE, LOG_WEIGHT] - family[REST, LOG_WEIGHT]
    odds += here[CHILD] - family[CHILD, LOG_WEIGHT] + there[REST] - there[WHOLE] + shrinkage
    odds += log_jacobian(family[REST], columns) - log_jacobian(family[WHOLE], columns)
    # The choices. The chance of the parent cancels the mixture's density at the new anchor.
    odds += math.log(_span(weights[WHOLE], tilt) / tilt * rows / (fewer + 1))
    odds += (1 - tilt) * math.log1p(weights[CHILD])
    odds += here[REST] - log_add(others, here[REST]) - here[WHOLE]

    tolerated = min(max(sign * odds, -TOLERATED), TOLERATED)
    if not accept(stream, sign * odds - tolerated):
        return
    if born:
        set_anchor(setting.data, summed, child, row, everyone)
    signs[WHOLE], signs[REST], signs[CHILD] = -sign, sign, sign
    if accept(stream, tolerated + propose(model, family, signs, fewer + 1, summed)):
        copy(summed.proposed, summed.sums)
        copy(family[found], theta[parent])
        copy(theta[fewer], theta[child])
        anchors[child], slacks[child], seating.clusters[0] = anchors[fewer], slacks[fewer], fewer + born
        last = summed.size + fewer
        set_anchor(setting.data, summed, child, anchors[child], summed.scales[last] + math.log(summed.sums[last]))
    summed.counts[summed.size + seating.clusters[0]] = 0.0
