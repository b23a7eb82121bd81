"""The model as kernels see it: its parameters, one target's Kalman filter, and the density of an association.

Times run from 0 to 1. Places have mean 0 and an average variance of 1, and are turned to their principal axes. A target
has a home, drawn from the normal law of all places, and moves about it as an Ornstein-Uhlenbeck process. An
*association* labels each sighting with its target, or with `CLUTTER`.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.numerics.jit import Floats, Integers, any_integer, kernel, kernel_inline, kernel_part, kernel_pasted
from explorer.numerics.vector import exp, log

#: An association can also be written as *links*: for each sighting, the one before it on its track, or one of these.
CLUTTER, NEW = -1, -2
#: The parameters. Each is exp(centre + width × z), with the two chances held as odds. A fixed one has no width.
REVERSION, VOLATILITY, NOISE, ARRIVALS, UNEVENNESS, FALSE_ODDS, TURNOVER = range(7)
PARAMETERS = 7
#: A *source* is these numbers, the centres, the widths, and then a row for each sighting.
LENGTH, DIMENSIONS, DEATH_AFTER, STEADY, ROUNDING, LOG_UNITS, REGION_X, REGION_Y, CENTRES = range(9)
WIDTHS, ROWS = CENTRES + PARAMETERS, CENTRES + 2 * PARAMETERS
#: `RECENT` counts the earlier sightings whose targets cannot have died yet.
TIME, X, Y, RECENT = range(4)
#: So that any sighting, however wild or late, can be of a newcomer.
LEAST_DENSITY, LEAST_WEIGHT = 1e-150, 1e-12
#: However long a target has been away, its weight keeps this share, so that no product underflows.
FAINTEST = 1e-30
#: Beyond this the prior has no mass to speak of, and a wild proposal would overflow.
FARTHEST_Z = 15.0
BELIEF = 10
#: A row of `beliefs` holds a track's belief and the time of its last sighting. Then come the log density of the
#: sighting that has the row's number, as `log_places` last found it, and a place to keep that.
LAST_TIME, FOUND, KEPT_DENSITY, BELIEF_ROW = range(BELIEF, BELIEF + 4)

#: Of one coordinate: the means of the home and the position, the home's variance, their covariance, and the position's.
Moments = tuple[float, float, float, float, float]
PLACE, OF_PLACE = 1, 4
Belief = tuple[Moments, Moments]


class Law(NamedTuple):
    """`roaming` is the variance of a position about its home, and `noise` that of a sighting about the position."""

    reversion: float
    roaming: float
    noise: float
    population: float
    birth_odds: float
    unevenness: float
    clutter: float
    turnover: float
    dimensions: float
    death_after: float
    region_x: float
    region_y: float


@kernel_pasted
def rows_of(source: Floats) -> Floats:
    return source[ROWS : ROWS + 4 * int(source[LENGTH])].reshape(-1, 4)


@kernel_part
def _value(source: Floats, z: Floats, which: int) -> float:
    place = 0
    for earlier in range(which):
        place += source[WIDTHS + earlier] > 0
    width = source[WIDTHS + which]
    return math.exp(
        source[CENTRES + which] + (width * min(max(z[place], -FARTHEST_Z), FARTHEST_Z) if width > 0 else 0.0)
    )


@kernel_part
def law_at(source: Floats, z: Floats) -> Law:
    """`z` holds a standard normal for each parameter that is not fixed."""
    first = any_integer(0)  # as plain constants, each place would compile `_value` anew
    reversion, volatility = _value(source, z, first + REVERSION), _value(source, z, first + VOLATILITY)
    arrivals, odds = _value(source, z, first + ARRIVALS), _value(source, z, first + FALSE_ODDS)
    return Law(
        reversion,
        volatility * volatility / (2 * reversion),
        _value(source, z, first + NOISE) ** 2 + source[ROUNDING],
        arrivals * (1 - source[STEADY]),
        arrivals * source[STEADY],
        _value(source, z, first + UNEVENNESS),
        odds / (1 + odds),
        _value(source, z, first + TURNOVER),
        source[DIMENSIONS],
        source[DEATH_AFTER],
        source[REGION_X],
        source[REGION_Y],
    )


@kernel_inline
def _unseen(law: Law, recent: float) -> float:
    """How many of a population should still be unseen, if their rates of being seen follow a gamma law."""
    if not law.population:
        return LEAST_WEIGHT
    each = recent * (1 - law.clutter) / law.population
    missed = math.log1p(law.unevenness * each) / law.unevenness if law.unevenness else each
    return max(law.population * exp(-missed), LEAST_WEIGHT)


@kernel_part
def foresee(rows: Floats, law: Law, outlook: Floats) -> None:
    """Fill two numbers for each sighting: the weight of the unseen, and how far weights fade since the last one.

    Earlier sightings fade and die as targets do, so a population that turns over never runs out of newcomers.
    """
    recent, oldest = 0.0, 0
    for k in range(len(rows)):
        fade = exp(law.turnover * (rows[max(k - 1, 0), TIME] - rows[k, TIME]))
        recent *= fade
        while oldest < k - rows[k, RECENT]:
            recent, oldest = recent - exp(law.turnover * (rows[oldest, TIME] - rows[k, TIME])), oldest + 1
        outlook[2 * k], outlook[2 * k + 1] = _unseen(law, max(recent, 0.0)), fade
        recent += 1


@kernel_inline
def _weight(law: Law, seen: int, away: float) -> float:
    return (1 + law.unevenness * seen) * max(exp(-law.turnover * away), FAINTEST)


@kernel_inline
def newborn(law: Law) -> Belief:
    x, y = law.region_x, law.region_y
    return (0.0, 0.0, x, x, x + law.roaming), (0.0, 0.0, y, y, y + law.roaming)


@kernel_inline
def load(row: Floats) -> Belief:
    return (row[0], row[1], row[2], row[3], row[4]), (row[5], row[6], row[7], row[8], row[9])


@kernel_inline
def store(belief: Belief, row: Floats) -> None:
    (row[0], row[1], row[2], row[3], row[4]), (row[5], row[6], row[7], row[8], row[9]) = belief


@kernel_inline
def _later(moments: Moments, roaming: float, kept: float) -> Moments:
    (home, place, of_home, between, of_place), lost = moments, 1 - kept
    of_place = lost * (lost * of_home + 2 * kept * between + roaming * (1 + kept)) + kept * kept * of_place
    return home, lost * home + kept * place, of_home, lost * of_home + kept * between, of_place


@kernel_inline
def predicted(belief: Belief, law: Law, kept: float) -> Belief:
    """After a time in which the share `kept` of the distance from home remains."""
    return _later(belief[0], law.roaming, kept), _later(belief[1], law.roaming, kept)


@kernel_inline
def _told(moments: Moments, noise: float, value: float) -> Moments:
    home, place, of_home, between, of_place = moments
    precision = 1 / (of_place + noise)
    pull, left = (value - place) * precision, noise * precision
    of_home = max(of_home - between * between * precision, 0.0)
    return home + between * pull, place + of_place * pull, of_home, between * left, of_place * left


@kernel_inline
def updated(belief: Belief, law: Law, row: Floats) -> Belief:
    return _told(belief[0], law.noise, row[X]), _told(belief[1], law.noise, row[Y])


@kernel_inline
def misfit(row: Floats, law: Law, x: float, y: float, of_x: float, of_y: float) -> tuple[float, float]:
    """The squared distance from a normal law's mean in its own metric, and the determinant of its covariance.

    With one coordinate, y is 0 throughout. The 2π of every density is in `LOG_UNITS`.
    """
    of_y = of_y if law.dimensions == 2 else 1.0
    return ((row[X] - x) ** 2 * of_y + (row[Y] - y) ** 2 * of_x) / (of_x * of_y), of_x * of_y


@kernel_inline
def as_target(row: Floats, law: Law, belief: Belief) -> tuple[float, float]:
    x, y = belief
    return misfit(row, law, x[PLACE], y[PLACE], x[OF_PLACE] + law.noise, y[OF_PLACE] + law.noise)


@kernel_inline
def as_clutter(row: Floats, law: Law) -> tuple[float, float]:
    return misfit(row, law, 0.0, 0.0, law.region_x, law.region_y)


@kernel_inline
def log_density(fit: tuple[float, float]) -> float:
    return -0.5 * (fit[0] + log(fit[1]))


@kernel_part
def log_places(rows: Floats, law: Law, labels: Integers, members: Integers, beliefs: Floats) -> float:
    """The log density of some sightings, in order and making up whole tracks. `beliefs` is working space."""
    result = 0.0
    for k in members:
        beliefs[max(labels[k], 0), LAST_TIME] = -1.0
    for k in members:
        row = rows[k]
        if labels[k] == CLUTTER:
            beliefs[k, FOUND] = log_density(as_clutter(row, law))
            result += beliefs[k, FOUND]
            continue
        own, belief = beliefs[labels[k]], newborn(law)
        if own[LAST_TIME] >= 0:
            belief = predicted(load(own), law, exp(law.reversion * (own[LAST_TIME] - row[TIME])))
        beliefs[k, FOUND] = log_density(as_target(row, law, belief))
        result += beliefs[k, FOUND]
        store(updated(belief, law, row), own)
        own[LAST_TIME] = row[TIME]
    return result


@kernel_part
def log_labels(rows: Floats, law: Law, labels: Integers, outlook: Floats, tallies: Integers) -> float:
    """The log prior of an association. `outlook` is from `foresee`, and `tallies` is working space."""
    seen, last = tallies[: len(labels)], tallies[len(labels) :]
    for label in range(len(labels)):
        seen[label] = 0
    result, chance, known, alive, oldest = 0.0, 1.0, 0.0, 0, 0
    for k in range(len(labels)):
        now, known = rows[k, TIME], known * outlook[2 * k + 1]
        while now - rows[oldest, TIME] > law.death_after:
            if labels[oldest] != CLUTTER and last[labels[oldest]] == oldest:
                alive -= 1
                known = max(known - _weight(law, seen[labels[oldest]], now - rows[oldest, TIME]), 0.0) * (alive > 0)
            oldest += 1
        if labels[k] == CLUTTER:
            chance *= law.clutter
        else:
            own, fresh = np.uint64(labels[k]), outlook[2 * k] + law.birth_odds * known
            if seen[own] and last[own] < oldest:
                return -np.inf
            held = _weight(law, seen[own], now - rows[np.uint64(last[own]), TIME]) if seen[own] else 0.0
            chance *= (1 - law.clutter) * (held if seen[own] else fresh) / (known + fresh)
            alive, known = alive + (seen[own] == 0), known + (1 + law.unevenness * (seen[own] + 1) - held)
            seen[own], last[own] = seen[own] + 1, k
        if chance < 1e-200:
            result, chance = result + math.log(chance), 1.0
    return result + math.log(chance)


@kernel_part
def labels_from(links: Integers, labels: Integers) -> int:
    """Number the tracks in order of birth, and count them."""
    count = 0
    for k in range(len(links)):
        if links[k] >= 0:
            labels[k] = labels[links[k]]
        elif links[k] == CLUTTER:
            labels[k] = CLUTTER
        else:
            labels[k], count = count, count + 1
    return count


@kernel
def links_from(labels: Integers, links: Integers, last: Integers) -> None:
    """For each row of `labels`. `last` is working space."""
    for draw in range(len(labels)):
        for label in range(len(last)):
            last[label] = NEW
        for k in range(labels.shape[1]):
            links[draw, k] = CLUTTER
            if labels[draw, k] != CLUTTER:
                links[draw, k], last[labels[draw, k]] = last[labels[draw, k]], k
