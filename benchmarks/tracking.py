"""Multi-target tracking: the data-association likelihood against vectorised NumPy, and the lab's default run."""

import tracemalloc
from functools import cache

import numpy as np

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, Race, least_cpu, on_cpu, timed
from explorer.families.tracking.likelihood import AssociationTarget
from explorer.labs.tracking import LAB


def numpy_log_likelihood(problem, at, particles, rng):
    """The fully adapted filter, vectorised over particles and targets, for a closed population in which none dies."""
    seen = problem.seen
    places, region, (count, dimensions) = seen.offsets, seen.spreads**2, seen.places.shape
    roaming, noise = at["volatility"] ** 2 / (2 * at["reversion"]), at["noise_sd"] ** 2
    clutter, uneven, population = at["clutter"], at["unevenness"], at["population"]
    fresh = population * (1 + uneven * np.arange(count) * (1 - clutter) / population) ** (-1 / uneven)
    false = clutter * np.exp(-0.5 * (places**2 / region).sum(axis=1)) / np.sqrt(region.prod())
    # Five moments by coordinate, particle and slot. Each particle has one more slot than targets, for the newcomer.
    unborn = np.tile(
        np.array([0 * region, 0 * region, region, region, region + roaming])[..., None, None], (particles, 1)
    )
    state, weight, born, everyone = (
        unborn.copy(),
        np.zeros((particles, 1)),
        np.zeros(particles, int),
        np.arange(particles),
    )
    result = -count * dimensions * np.log(2 * np.pi) / 2
    for k, kept in enumerate(np.exp(-at["reversion"] * np.diff(seen.times, prepend=seen.times[0]))):
        (home, place, of_home, between, of_place), lost = state, 1 - kept
        of_place[:] = lost**2 * of_home + 2 * kept * lost * between + kept**2 * of_place + roaming * (1 - kept**2)
        between += lost * (of_home - between)
        place += lost * (home - place)
        weight[everyone, born] = fresh[k]
        precision, gaps = 1 / (of_place + noise), places[k][:, None, None] - place
        exponents = np.maximum(-0.5 * np.einsum("dpt,dpt,dpt->pt", precision, gaps, gaps), -100)  # underflow is slow
        scores = (weight * np.sqrt(precision.prod(axis=0)) * np.exp(exponents)).cumsum(axis=1)
        scale = (1 - clutter) / weight.sum(axis=1)
        totals = scale * scores[:, -1] + false[k]
        running = totals.cumsum()
        result += np.log(running[-1] / particles)
        parents = np.searchsorted(running, (everyone + rng.random()) * running[-1] / particles)
        picks = (scores[parents] < (rng.random(particles) * totals[parents] / scale[parents])[:, None]).sum(axis=1)
        state, weight, born = state.take(parents, axis=2), weight[parents], born[parents]
        who = np.flatnonzero(picks < weight.shape[1])
        slots = picks[who]
        own, new = state[:, :, who, slots], slots == born[who]
        precision = 1 / (own[4] + noise)
        own[:2] += own[3:] * (places[k][:, None] - own[1]) * precision
        own[2] -= own[3] ** 2 * precision
        own[3:] *= noise * precision
        state[:, :, who, slots], weight[who, slots] = own, np.where(new, 1, weight[who, slots]) + uneven
        born[who] += new
        if born.max() == weight.shape[1]:
            state, weight = np.concatenate([state, unborn], axis=3), np.c_[weight, np.zeros(particles)]
    return result


#: For each number of particles, the filters to time.
REPEATS = {100: 40, 1000: 10}


@cache
def scene():
    problem = LAB.opening()[0].replace(turnover=0)  # which saves the baseline some work, and ours none
    at = {"reversion": 0.5, "volatility": 10, "noise_sd": 0.5, "population": problem.targets}
    return problem, at | {"unevenness": 0.1, "clutter": 0.01}


@cache
def ours(particles, repeats):
    """Estimates, and the milliseconds that each took."""
    problem, at = scene()
    target = AssociationTarget(problem, particles, 1, 1)
    z = np.tile(problem.normals(np.array([at[name] for name in problem.free])), (repeats, 1))
    return target.log_likelihood(z), 1e3 * least_cpu(lambda: target.log_likelihood(z), 3) / repeats


@cache
def baseline(particles, repeats):
    rng, own = np.random.default_rng(1), ours(particles, repeats)[0]
    found, spent = on_cpu(lambda: [numpy_log_likelihood(*scene(), particles, rng) for _ in range(repeats)])
    error = np.sqrt((np.var(found) + own.var()) / repeats)
    assert abs(np.mean(found) - own.mean()) < 5 * error, "the two must estimate the same thing"
    return found, 1e3 * spent / repeats


CONTESTS = [
    Contest(
        "Tracking",
        f"A filter of 150 sightings, {particles:,} particles",
        "ms",
        lambda particles=particles: ours(particles, REPEATS[particles])[1],
        {"vectorised NumPy": lambda particles=particles: baseline(particles, REPEATS[particles])[1]},
    )
    for particles in REPEATS
]
HOT_KERNELS = [
    HotKernel(
        "Data association, 1,000 particles",
        "particle, sighting and target",
        lambda: 1e6 * ours(1000, REPEATS[1000])[1] / (1000 * scene()[0].sightings * scene()[0].targets),
        # Each track's score is shared, so it is only weighed, combed and thinned. The last two add to that track's sum.
        {"multiply-add": 6, "scattered increment": 2},
    )
]


def measure():
    own, theirs = (np.var(side(100, repeats=200)[0]) for side in (ours, baseline))
    yield Race("The log-likelihood's variance, with 100 particles", own, "NumPy", theirs, "")
    problem, method = LAB.opening()
    timed(problem, method, steps=2)
    result, seconds = timed(problem, method)
    yield Figure(
        f"The tracking lab's default run, {'' if result.verdict.trusted else 'NOT '}trusted", seconds, "s", most=10
    )
    tracemalloc.start()
    result, seconds = timed(ex.Tracking(targets=300, sightings=1500), steps=10)
    yield Figure("A sweep of 1,500 sightings of 300 targets", 1e3 * seconds / result.work.count, "ms")
    yield Figure("Its peak memory", tracemalloc.get_traced_memory()[1] / 1e6, "MB")
    tracemalloc.stop()
