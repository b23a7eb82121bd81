"""Every move of theta, for a likelihood exp(theta · S) / Z(theta) whose constant is unknown.

A Metropolis-Hastings move from `old` to `new` needs Z(old) / Z(new). The methods differ in what stands in for it.

- Exchange (Murray, Ghahramani and MacKay 2006): exp((old - new) · S), for one S simulated at `new`.
- Noisy exchange (Alquier et al. 2016): the mean of several of those.
- Path sampling (Gelman and Meng 1998): the slope of log Z is the mean of S, which is integrated along the move.
- Noisy HMC (Stoehr, Benson and Friel 2019): a product of noisy exchange's ratios, one for each leapfrog, from the
  simulations that also give the gradient.

Two do without it. Pseudo-likelihood (Besag 1975) has no such constant, and ABC (Grelaud et al. 2009) lets a chain
move only if an S simulated at `new` is near the observed one.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from explorer.numerics.acceptance import acceptance_probability
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part, local
from explorer.numerics.random import Stream, fill_normal, log_gamma, uniform
from explorer.numerics.triangular import solve
from explorer.numerics.vector import copy, dot, log_add
from explorer.samplers.constants.belief import belief_slope, log_belief
from explorer.samplers.constants.replica import Link, log_pseudo, simulate_series, update_hidden
from explorer.samplers.constants.tables import NO_TABLE, Lookup, draw_from, tabulated

PSEUDO, EXCHANGE, PATH, ABC, TELESCOPING, SINGLE_STEP = range(6)
#: A chain's tally. The first three start afresh with each round.
TRIED, TAKEN, TRAILS, SIMULATED, UPDATED, EVALUATED = range(6)
#: After theta, in each row of a trail: the two estimates of log Z(start) / Z(theta), and whether the path was taken.
BY_TELESCOPE, BY_ONE_STEP, WAS_TAKEN = range(-3, 0)
FREEDOM, JITTER = 6.0, 0.2
_FIRST: Any = np.int64(1)  # no literal, for which numba would compile a kernel again


class Rule(NamedTuple):
    """How chains move.

    Attributes
    ----------
    centre, lower
        The posterior's mean and the Cholesky factor of its covariance, as far as they are known.
    typical
        With hidden state, the S that would put theta at the `centre`. If it is not empty, `lower` is for theta given S,
        and the fitted law follows S.
    independent
        The share of proposals that come from a t law fitted to those. The rest are a random walk.
    gauge
        For ABC: it maps a difference in S to a vector, whose length must be at most `tolerance`.
    aim
        The acceptance towards which the walk's steps are tuned, or 0 to leave them alone.
    updates, moves
        Of the hidden state and of theta, in each step.
    """

    kind: int
    belief: Floats
    centre: Floats
    lower: Floats
    typical: Floats
    gauge: Floats
    auxiliary: int
    independent: float = 0.0
    tolerance: float = 0.0
    step: float = 0.0
    aim: float = 0.0
    updates: int = 0
    moves: int = 1


class Walker(NamedTuple):
    """One chain. `batch` and `weights` are working space, and `trails` the latest Hamiltonian paths, in a ring."""

    point: Floats
    statistic: Floats
    log_scale: Floats
    tally: Integers
    stream: Stream
    batch: Floats
    weights: Floats
    trails: Floats


@kernel
def draw_statistics(
    link: Link, lookup: Lookup, rule: Rule, walker: Walker, theta: Floats, restarts: int, out: Floats
) -> None:
    if lookup.form == NO_TABLE:
        simulate_series(link, theta, rule.auxiliary, restarts, walker.stream, out)
        walker.tally[SIMULATED] += rule.auxiliary * len(out)
    else:
        draw_from(lookup, theta, walker.weights, walker.stream, out)
        walker.tally[EVALUATED] += 1


@kernel_inline
def _rise(old: Floats, new: Floats, statistic: Floats) -> float:
    """(new - old) · S."""
    result = 0.0
    for i in range(len(statistic)):
        result += (new[i] - old[i]) * statistic[i]
    return result


@kernel_part
def _log_mean_ratio(old: Floats, new: Floats, batch: Floats) -> float:
    """The log of an unbiased estimate of Z(old) / Z(new), from values of S drawn at `new`."""
    result = -np.inf
    for row in range(len(batch)):
        result = log_add(result, -_rise(old, new, batch[row]))
    return result - math.log(len(batch))


@kernel_part
def _along_path(link: Link, lookup: Lookup, rule: Rule, walker: Walker, old: Floats, new: Floats) -> float:
    """log Z(old) / Z(new) by the midpoint rule, less half the estimate's variance.

    That is Ceperley and Dewing's penalty, without which the noise would widen the posterior.
    """
    nodes, between = len(walker.batch), local(len(old))
    mean, squares, last = 0.0, 0.0, 0.0
    for node in range(nodes):
        for i in range(len(old)):
            between[i] = old[i] + (node + 0.5) / nodes * (new[i] - old[i])
        draw_statistics(link, lookup, rule, walker, between, int(node == 0), walker.batch[:1])
        value = _rise(old, new, walker.batch[0])
        mean += value / nodes
        squares += (value - last) ** 2 if node else 0.0
        last = value
    return -mean - squares / (4 * max(nodes - 1, 1) * nodes)


@kernel_part
def _log_likelihood_ratio(link: Link, lookup: Lookup, rule: Rule, walker: Walker, old: Floats, new: Floats) -> float:
    if rule.kind == PSEUDO:
        walker.tally[EVALUATED] += 2
        return log_pseudo(link, new) - log_pseudo(link, old)
    fit = _rise(old, new, walker.statistic)
    if rule.kind == PATH and lookup.form != NO_TABLE:
        walker.tally[EVALUATED] += 2
        return fit + tabulated(lookup, old, walker.weights) - tabulated(lookup, new, walker.weights)
    if rule.kind == PATH:
        return fit + _along_path(link, lookup, rule, walker, old, new)
    draw_statistics(link, lookup, rule, walker, new, _FIRST, walker.batch)
    if rule.kind == EXCHANGE:
        return fit + _log_mean_ratio(old, new, walker.batch)
    distance = 0.0
    for row in range(len(old)):
        distance += _rise(walker.statistic, walker.batch[0], rule.gauge[row]) ** 2
    return 0.0 if distance <= rule.tolerance**2 else -np.inf


@kernel_inline
def _shift(start: Floats, lower: Floats, scale: float, z: Floats, out: Floats) -> None:
    for row in range(len(z)):
        out[row] = start[row] + scale * dot(lower[row], z)


@kernel_part
def _fit_centre(rule: Rule, statistic: Floats, centre: Floats) -> None:
    """One step of Newton's method, since the log-likelihood's gradient is S less its mean."""
    z = local(len(centre))
    z[:] = 0.0
    for i in range(len(rule.typical)):
        for column in range(i + 1):
            z[column] += rule.lower[i, column] * (statistic[i] - rule.typical[i])
    _shift(rule.centre, rule.lower, 1.0, z, centre)


@kernel_part
def _log_fitted(rule: Rule, centre: Floats, theta: Floats) -> float:
    z = local(len(theta))
    for i in range(len(z)):
        z[i] = theta[i] - centre[i]
    solve(rule.lower, z)
    return -(FREEDOM + len(z)) / 2 * math.log1p(dot(z, z) / FREEDOM)


@kernel_part
def _metropolis(link: Link, lookup: Lookup, rule: Rule, walker: Walker, theta: Floats) -> bool:
    stream, z, new, centre = walker.stream, local(len(theta)), local(len(theta)), local(len(theta))
    fill_normal(stream, z)
    walks, log_ratio = uniform(stream) >= rule.independent, 0.0
    if walks:
        _shift(theta, rule.lower, math.exp(walker.log_scale[0]), z, new)
    else:
        _fit_centre(rule, walker.statistic, centre)
        _shift(centre, rule.lower, math.sqrt(FREEDOM / 2 / math.exp(log_gamma(stream, FREEDOM / 2))), z, new)
        log_ratio = _log_fitted(rule, centre, theta) - _log_fitted(rule, centre, new)
    log_ratio += log_belief(rule.belief, new) - log_belief(rule.belief, theta)
    if log_ratio > -np.inf:
        log_ratio += _log_likelihood_ratio(link, lookup, rule, walker, theta, new)
    chance = acceptance_probability(log_ratio)
    if walks and rule.aim:
        walker.log_scale[0] += (chance - rule.aim) * 2 / math.sqrt(4 + walker.tally[TRIED])
    taken = uniform(stream) < chance
    if taken:
        copy(new, theta)
    return taken


@kernel_part
def _kick(rule: Rule, walker: Walker, theta: Floats, size: float, momentum: Floats) -> None:
    """By the gradient that the batch estimates. Momentum lives where the posterior is roughly standard normal."""
    for i in range(len(theta)):
        slope = walker.statistic[i] + belief_slope(rule.belief, theta, i)
        for row in range(len(walker.batch)):
            slope -= walker.batch[row, i] / len(walker.batch)
        for column in range(i + 1):
            momentum[column] += size * rule.lower[i, column] * slope


@kernel_part
def _hamiltonian(link: Link, lookup: Lookup, rule: Rule, walker: Walker, theta: Floats) -> bool:
    width, stream = len(theta), walker.stream
    momentum, last, new = local(width), local(width), local(width)
    trail = walker.trails[walker.tally[TRAILS] % len(walker.trails)]
    walker.tally[TRAILS] += 1
    for i in range(trail.size):
        trail.flat[i] = np.nan
    fill_normal(stream, momentum)
    size, energy = rule.step * (1 + JITTER * (2 * uniform(stream) - 1)), dot(momentum, momentum) / 2
    copy(theta, new)
    telescoped = 0.0
    for leap in range(len(trail)):
        copy(new, last)
        if leap:
            _shift(last, rule.lower, size, momentum, new)
        if not log_belief(rule.belief, new) > -np.inf:  # the path back would leave the prior too, so both are refused
            return False
        draw_statistics(link, lookup, rule, walker, new, _FIRST, walker.batch)
        _kick(rule, walker, new, size if 0 < leap < len(trail) - 1 else size / 2, momentum)
        telescoped += _log_mean_ratio(last, new, walker.batch)
        copy(new, trail[leap])
        trail[leap, BY_TELESCOPE], trail[leap, BY_ONE_STEP] = telescoped, _log_mean_ratio(theta, new, walker.batch)
    log_ratio = _rise(theta, new, walker.statistic) + log_belief(rule.belief, new) - log_belief(rule.belief, theta)
    log_ratio += (telescoped if rule.kind == TELESCOPING else trail[-1, BY_ONE_STEP]) + energy
    taken = uniform(stream) < acceptance_probability(log_ratio - dot(momentum, momentum) / 2)
    if taken:
        copy(new, theta)
        trail[0, WAS_TAKEN] = 1
    return taken


@kernel
def walk(link: Link, lookup: Lookup, rule: Rule, walker: Walker, tape: Tape, count: int) -> None:
    theta, log_likelihood = walker.point[: len(walker.statistic)], 0.0
    for step in range(count):
        for _ in range(rule.updates):
            log_likelihood = update_hidden(link, walker.point, rule.kind == PSEUDO, walker.stream, walker.statistic)
        walker.tally[UPDATED] += rule.updates
        for _ in range(rule.moves):
            if rule.kind >= TELESCOPING:
                walker.tally[TAKEN] += _hamiltonian(link, lookup, rule, walker, theta)
            else:
                walker.tally[TAKEN] += _metropolis(link, lookup, rule, walker, theta)
            walker.tally[TRIED] += 1
        record(tape, step, walker.point, log_likelihood, theta[:0])
