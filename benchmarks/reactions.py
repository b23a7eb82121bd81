"""Reaction networks: Gillespie's algorithm against compiled peers, and the filter against NumPy.

rebop and libroadrunner (with antimony) run in the Python named by PEER_PYTHON. Times are of the CPU, on one thread.
"""

from functools import cache, partial

import numpy as np

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, on_cpu, timed
from benchmarks.peers import run_python
from explorer.core.registry import LABS
from explorer.filters.filtering import Filtering
from explorer.filters.source import START, perform_each
from explorer.numerics.random import streams

#: The two-stage model. Started at its mean, it has 44 events in a unit of time.
RATES, FIRST, EVENT_RATE, DURATION, COPIES = [2.0, 1.0, 10.0, 0.2], [2, 100], 44, 500, 256
EVENTS, PARTICLES = COPIES * DURATION * EVENT_RATE, 1000
FITTED = [0.2, 0.2, 1.5, 0.1, 4.0]
EFFECTS = np.array([[1.0, -1, 0, 0], [0, 0, 1, -1]])


def numpy_likelihood(problem, theta, particles, rng):
    """The baseline: a bootstrap filter whose particles all fire together, dropping those whose time is up."""
    (transcription, mrna_decay, translation, protein_decay, noise), course = theta, problem.course
    low, high = problem.model.initial[0].T
    states = rng.integers(low[:, None], high[:, None] + 1, (2, particles)).astype(float)
    log_weights, result = np.zeros(particles), 0.0
    for gap, value in zip(np.diff(course.times, prepend=course.times[0]), course.values[:, 0], strict=True):
        active, left, (mrna, protein) = np.arange(particles), np.full(particles, gap), states.copy()
        while len(active):
            second = transcription + mrna_decay * mrna
            third = second + translation * mrna
            total = third + protein_decay * protein
            left -= rng.standard_exponential(len(active)) / total
            if not (firing := left > 0).all():
                states[0, active], states[1, active] = mrna, protein
            pick = rng.random(len(active)) * total
            which = (pick >= transcription).astype(np.intp) + (pick >= second) + (pick >= third)
            mrna, protein = (mrna + EFFECTS[0][which])[firing], (protein + EFFECTS[1][which])[firing]
            active, left = active[firing], left[firing]
        log_weights -= 0.5 * ((states[1] - value) / noise) ** 2 + np.log(noise * np.sqrt(2 * np.pi))
        weights = np.exp(log_weights - log_weights.max())
        log_mean = log_weights.max() + np.log(weights.mean())
        result, log_weights = result + log_mean, log_weights - log_mean
        if weights.sum() ** 2 < 0.5 * particles * (weights @ weights):
            places = (np.arange(particles) + rng.random()) / particles * weights.sum()
            states = states[:, np.minimum(np.searchsorted(weights.cumsum(), places), particles - 1)]
            log_weights = np.zeros(particles)
    return result


@cache
def protein_levels():
    return ex.GeneExpression(network="two-stage", data="protein-levels", at=FITTED)


@cache
def likelihoods(repeats=300):
    """Their mean, and the milliseconds that each took."""
    timed(protein_levels(), ex.Filter(particles=8, repeats=2))
    result, spent = timed(protein_levels(), ex.Filter(particles=PARTICLES, repeats=repeats))
    return result.extras["log_likelihoods"].mean(), 1e3 * spent / repeats


def numpy_milliseconds(repeats=15):
    rng = np.random.default_rng(1)
    found, spent = on_cpu(lambda: [numpy_likelihood(protein_levels(), FITTED, PARTICLES, rng) for _ in range(repeats)])
    assert abs(np.mean(found) - likelihoods()[0]) < 5 * np.std(found) / np.sqrt(repeats)
    return 1e3 * spent / repeats


@cache
def event_nanoseconds(alone):
    network = f"two-stage; mRNA = {FIRST[0]}; protein = {FIRST[1]}; noise = 1"
    data = {"time": DURATION + np.arange(3), "protein": [99, 100, 101]}
    problem, stream = ex.GeneExpression(network=network, data=data), streams(1, "benchmark", 1)[0]
    source, states, theta = Filtering(problem, 1, 1).source(), np.zeros((1, 2 * COPIES)), np.array(RATES)

    def together():
        perform_each(source, START, 0, theta, stream, states.copy(), states, np.zeros((1, COPIES)))

    def singly():
        return [problem.simulated_data(theta, stream) for _ in range(COPIES)]

    return 1e9 * least_cpu(singly if alone else together) / EVENTS


@cache
def peers_nanoseconds(name):
    return (spent := run_python(name, "reaction_drivers", name, COPIES, DURATION)) and 1e9 * spent / EVENTS


PEERS = {"rebop": partial(peers_nanoseconds, "rebop"), "libroadrunner": partial(peers_nanoseconds, "roadrunner")}
CONTESTS = [
    Contest(
        "Gillespie", "An event, in 256 paths at once", "ns", partial(event_nanoseconds, False), PEERS, "libroadrunner"
    ),
    Contest("Gillespie", "An event, in one path", "ns", partial(event_nanoseconds, True), PEERS, "libroadrunner"),
    Contest(
        "Reaction networks",
        f"A filter of {PARTICLES:,} particles",
        "ms",
        lambda: likelihoods()[1],
        {"vectorised NumPy": numpy_milliseconds},
    ),
]
EVENT = {"uniform": 2, "log": 1, "division": 1, "multiply-add": 10}
HOT_KERNELS = [
    # Each path has its own stream, so eight draw at once.
    HotKernel("Gillespie, 256 paths at once", "event", partial(event_nanoseconds, False), EVENT | {"uniform": 2 / 8}),
    HotKernel("Gillespie, one path", "event", partial(event_nanoseconds, True), EVENT),
]


def measure():
    timed("gene-expression", ex.LFNested(live_points=20))
    yield Figure("lf-nested by default, birth-death", timed("gene-expression", "lf-nested")[1], "s", most=10)
    hidden = ex.GeneExpression(network="two-stage", data="protein-levels")
    yield Figure("lf-nested by default, two-stage", timed(hidden, "lf-nested")[1], "s", most=10)
    problem, trial = LABS["noisy-nested"].opening()
    yield Figure("The lab's whole trial", timed(problem, trial)[1], "s", most=10)
