"""Slice updates of robust BSL's adjustments, given stored moments (Frazier and Drovandi 2021).

One adjustment changes one score or one variance. So with the precision matrix in hand, a slice costs the same for
any number of summaries.
"""

import math

from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, local, local_matrix
from explorer.numerics.random import Stream, uniform
from explorer.numerics.triangular import solve, solve_transposed
from explorer.numerics.vector import copy, dot
from explorer.simulators.moments import FORM, MEAN, SPREAD, parts, whiten


@kernel_inline
def _gain(form: int, spread: float, new: float, old: float, precision: float, pull: float) -> float:
    """The change in the log density from moving one adjustment. `pull` is its entry of precision × scores."""
    prior = (abs(old) - abs(new)) / spread
    if form == MEAN:
        return prior + (new - old) * pull - (new - old) ** 2 * precision / 2
    growth = 1 + (new**2 - old**2) * precision
    if new < 0 or not growth > 0:
        return -math.inf
    return prior - math.log(growth) / 2 + (new**2 - old**2) * pull**2 / growth / 2


@kernel_part
def _slice(form: int, spread: float, old: float, precision: float, pull: float, stream: Stream) -> float:
    """Neal's (2003) stepping out and shrinking."""
    level, width = math.log(1 - uniform(stream)), 2 * spread + 1
    low = old - width * uniform(stream)
    high, lefts = low + width, int(200 * uniform(stream))
    for _ in range(lefts):
        if not _gain(form, spread, low, old, precision, pull) > level:
            break
        low -= width
    for _ in range(199 - lefts):
        if not _gain(form, spread, high, old, precision, pull) > level:
            break
        high += width
    while high - low > 1e-12 * (1 + abs(old)):
        new = low + (high - low) * uniform(stream)
        if _gain(form, spread, new, old, precision, pull) >= level:
            return new
        low, high = (new, high) if new < old else (low, new)
    return old


@kernel
def update_adjustments(data: Floats, moved: bool, stream: Stream) -> float:
    """Update each in turn, and give the state's new log-likelihood. `moved` says that the last estimate was taken."""
    own, form = parts(data), int(data[FORM])
    if moved:
        copy(own.latest, own.current)
    whiten(form, own.current, own)
    count, pulls = len(own.scores), own.scores
    solve_transposed(own.root, pulls)
    column = local(count)
    precision = local_matrix(count, count)
    for j in range(count):
        for other in range(count):
            precision[j, other] = other == j
        solve(own.root, precision[j])
        solve_transposed(own.root, precision[j])
    for j in range(count):
        old = own.adjustments[j]
        new = own.adjustments[j] = _slice(form, data[SPREAD], old, precision[j, j], pulls[j], stream)
        copy(precision[j], column)
        weight = 0.0 if form == MEAN else (new**2 - old**2) / (1 + (new**2 - old**2) * column[j])
        step = new - old if form == MEAN else weight * pulls[j]
        for row in range(j + 1, count):
            pulls[row] -= step * column[row]
            for other in range(j + 1, count):  # Sherman and Morrison's update, for those still to come
                precision[row, other] -= weight * column[row] * column[other]
    return whiten(form, own.current, own) - dot(own.scores, own.scores) / 2


def after_move(data: Floats, moved: int, log_likelihood: float, stream: Stream, carried: Floats) -> float:
    log_likelihood = update_adjustments(data, moved != 0, stream)
    copy(parts(data).adjustments, carried)
    return log_likelihood
