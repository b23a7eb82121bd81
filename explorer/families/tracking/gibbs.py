"""Particle Gibbs for tracking: an association given the parameters, then the parameters given it."""

import math
from typing import Any

import numpy as np
import param

from explorer.core.result import Result
from explorer.core.settings import Count
from explorer.families.tracking.association import associate, room_for
from explorer.families.tracking.census import absences, add_census, check_size, filter_cost, reportable
from explorer.families.tracking.model import (
    BELIEF_ROW,
    LOG_UNITS,
    PARAMETERS,
    REVERSION,
    VOLATILITY,
    WIDTHS,
    foresee,
    labels_from,
    law_at,
    links_from,
    log_labels,
    log_places,
    rows_of,
)
from explorer.families.tracking.problem import SIGHTINGS
from explorer.families.tracking.relinking import neighbours_of, relink
from explorer.numerics.acceptance import accept
from explorer.numerics.batch_means import RunningEstimate, relative_error
from explorer.numerics.gaussian import normals
from explorer.numerics.history import History, Tape, record
from explorer.numerics.jit import Floats, Integers, kernel, kernel_part, local
from explorer.numerics.random import Stream, normal, streams, uniform
from explorer.numerics.vector import copy
from explorer.samplers.chains import MEAN_PRECISION, MOST_COST, ChainMethod, ChainRun, doubling_rounds
from explorer.samplers.particle.gibbs import BEST_ACCEPTANCE
from explorer.samplers.particle.patience import BUDGETS

#: In a sweep: passes over the parameters, and local moves for each sighting.
PASSES, MOVES = 3, 3
#: Associations that are kept of each chain.
SNAPSHOTS = 32
#: Sweeps in which an association settles to other parameters.
SETTLING = 4
#: Beyond this cost a run stops as soon as its draws can be reported.
QUICK = 1e9
#: Every other chain starts with its turnover this many standard deviations above the prior's median.
OPEN_START = 2.5


class TrackHistory(History):
    """Also a few evenly spaced associations of each chain."""

    def __init__(self, chains: int, capacity: int, width: int, sightings: int) -> None:
        super().__init__(chains, capacity, width, 0)
        self.labels, self.spacing = np.zeros((SNAPSHOTS, chains, sightings), np.int16), 1

    def make_room(self) -> int:
        if self.steps == SNAPSHOTS * self.spacing:
            self.labels[: SNAPSHOTS // 2], self.spacing = self.labels[1::2], 2 * self.spacing
        return min(super().make_room(), self.spacing - self.steps % self.spacing)

    def offer(self, labels: Integers) -> None:
        if not self.steps % self.spacing:
            self.labels[self.steps // self.spacing - 1] = labels

    def allocations(self) -> np.ndarray:
        return self.labels[: self.steps // self.spacing].reshape(-1, self.labels.shape[2]).copy()


class TrackingGibbs(ChainMethod):
    """Particle Gibbs that draws the association of sightings by a conditional filter, and then by local moves."""

    key = "particle-gibbs"
    cites = "andrieu2010"
    label = "Particle Gibbs"
    needs = frozenset({SIGHTINGS})

    particles = Count(5, bounds=(2, 10**6), softbounds=(2, 200), doc="Particles in each conditional filter.")
    local_moves = param.Boolean(
        True,
        doc="Also move sightings between tracks, and split, join and cross tracks. Without this early links freeze.",
    )
    warmup = Count(500, bounds=(0, 10**9), label="Warm-up", doc=ChainMethod.param.warmup.doc)

    def begin(self, problem: Any, seed: int, threads: int) -> "AssociationGibbsRun":
        return AssociationGibbsRun(problem, self, seed, threads)


class AssociationGibbsRun(ChainRun):
    """Chains start far apart, from the prior, so that their agreement means something."""

    history: TrackHistory
    most_cost = BUDGETS * MOST_COST

    def __init__(self, problem: Any, method: TrackingGibbs, seed: int, threads: int) -> None:
        self.source, sightings = problem.source, problem.observations
        check_size(sightings, method.particles)
        self.neighbours = neighbours_of(problem.rows)
        self.streams = streams(seed, "tracking", method.chains)
        self.z = np.array([normals(stream, problem.prior.dimension) for stream in self.streams])
        if "turnover" in problem.free:  # from the prior, all could miss that one long track is many short visits
            self.z[1::2, problem.free.index("turnover")] = OPEN_START
        self.labels = np.zeros((method.chains, sightings), np.int64)
        self.directions = _directions(self.source[WIDTHS:][:PARAMETERS])
        self.taken = np.zeros((method.chains, 16))
        super().__init__(problem, method, seed, threads, doubling_rounds(method.warmup))

    def _new_history(self) -> TrackHistory:
        return TrackHistory(self.method.chains, self.method.keep, self.z.shape[1] + 1, self.labels.shape[1])

    def _sweep(self, chain: int, count: int) -> None:
        sightings, particles = self.labels.shape[1], self.method.particles
        effort = particles, MOVES * sightings * self.method.local_moves, self.steps > 0
        state = self.z[chain], self.labels[chain], self.taken[chain], self.streams[chain]
        room = np.empty(room_for(sightings, particles)), np.empty(7 * sightings, np.int64)
        _sweeps(self.source, self.neighbours, self.directions, *effort, *state, *room, self.history.tape(chain), count)

    def _advance(self, most: int) -> None:
        planned = self.planned
        super()._advance(most)
        if self.steps == planned and not self.finished:  # sweeps are too dear to double their number each time
            self.planned = planned + self.history.steps // 2

    def _swept(self) -> None:
        self.history.offer(self.labels)

    def _adapt(self) -> None:
        rates = self.taken.mean(axis=0)[: len(self.directions)] / (PASSES * self.history.steps)
        self.directions *= np.clip(rates / BEST_ACCEPTANCE, 0.2, 3)[:, None]
        self.taken[:] = 0

    def _points(self, stored: Floats) -> Floats:
        return np.concatenate([self.problem.points(stored[..., :-1]), stored[..., -1:]], axis=-1)

    def _sweep_cost(self) -> tuple[int, float]:
        sightings = self.labels.shape[1]
        relinking = MOVES * sightings * (400 + 4 * sightings) * self.method.local_moves
        return 1, filter_cost(sightings, self.method.particles) + relinking + 700 * sightings

    def _evidence(self, quick: bool) -> dict[str, RunningEstimate]:
        return {}

    def _settled(self) -> bool:
        stored, log_density = self.history.draws()
        named = self.problem.report(self._points(stored), log_density, self.seed)
        precise = self.history.steps > self._affordable(QUICK) or relative_error(stored[..., :-1]) <= MEAN_PRECISION
        return precise and reportable(named)

    def _annotate(self, result: Result) -> None:
        result.advice = "Raise sweeps." if self.method.local_moves else "Turn on local_moves."
        result.traces["allocations"] = self.history.allocations()
        result.doubts += absences(self.problem, result.traces["allocations"]) if self.finished else []
        if self.finished:  # a live plot has only some of the draws, but should agree with the verdict
            points, log_joint = self.history.draws()
            named = self.problem.report(self._points(points), log_joint, self.seed)
            result.traces["unthinned"] = named if points.shape[1] > result.points.shape[1] else {}
        add_census(result)


def _directions(widths: Floats) -> Floats:
    """A step along each free parameter, and one that changes the first two together and keeps the home range."""
    steps = 0.5 * np.eye(int(np.count_nonzero(widths)))
    if not widths[REVERSION] * widths[VOLATILITY]:
        return steps
    return np.vstack([steps, steps[REVERSION] / widths[REVERSION] + steps[VOLATILITY] / widths[VOLATILITY] / 2])


def allocations_of(result: Result, count: int, sweeps: int) -> np.ndarray:
    """Associations (draws, sightings). For a method that keeps none, `count` are drawn at some of its parameters."""
    problem: Any = result.problem
    if "allocations" in result.traces or not result.points.size:
        return result.traces.get("allocations", np.empty((0, problem.observations), np.int16))
    method = TrackingGibbs(chains=1, particles=10, warmup=0, sweeps=count * sweeps, keep=4)
    run = AssociationGibbsRun(problem, method, result.seed, 1)
    run.directions, points, drawn = run.directions[:0], result.points.reshape(-1, result.points.shape[2]), []
    for z in problem.normals(points[np.linspace(0, len(points) - 1, count).astype(int), :-1]):
        run.z[0] = z
        run.advance(sweeps)
        drawn.append(run.labels[0].astype(np.int16))
    return np.array(drawn)


@kernel_part
def _log_joint(source: Floats, z: Floats, labels: Integers, outlook: Floats, beliefs: Floats, spare: Integers) -> float:
    """Of the sightings and their association. The last three are working space."""
    rows, law, everyone = rows_of(source), law_at(source, z), spare[: len(labels)]
    for k in range(len(rows)):
        everyone[k] = k
    foresee(rows, law, outlook)
    log_prior = log_labels(rows, law, labels, outlook, spare[len(labels) :])
    return source[LOG_UNITS] + log_prior + log_places(rows, law, labels, everyone, beliefs)


@kernel
def _sweeps(
    source: Floats,
    neighbours: Integers,
    directions: Floats,
    particles: int,
    moves: int,
    begun: bool,
    z: Floats,
    labels: Integers,
    taken: Floats,
    stream: Stream,
    room: Floats,
    spare: Integers,
    tape: Tape,
    count: int,
) -> None:
    n, proposed, point = len(labels), local(len(z)), local(len(z) + 1)
    links, spare = spare[:n], spare[n:]
    outlook, beliefs = room[: 2 * n], room[2 * n : n * (BELIEF_ROW + 2)].reshape(n, -1)  # the filter's, when idle
    for step in range(count):
        law = law_at(source, z)
        if begun or step:
            links_from(labels.reshape(1, -1), links.reshape(1, -1), spare[:n])
        associate(source, law, particles, begun or step > 0, stream, room, links)
        labels_from(links, labels)
        relink(rows_of(source), law, neighbours, outlook, moves, stream, beliefs, spare, labels)
        current = _log_joint(source, z, labels, outlook, beliefs, spare)
        for turn in range(PASSES * len(directions)):
            way, length, log_ratio = turn % len(directions), math.exp(uniform(stream) - 0.5) * normal(stream), 0.0
            for j in range(len(z)):
                proposed[j] = z[j] + length * directions[way, j]
                log_ratio += (z[j] ** 2 - proposed[j] ** 2) / 2
            value = _log_joint(source, proposed, labels, outlook, beliefs, spare)
            if accept(stream, log_ratio + value - current):
                copy(proposed, z)
                current, taken[way] = value, taken[way] + 1
        links_from(labels.reshape(1, -1), links.reshape(1, -1), spare[:n])
        copy(z, point)
        point[len(z)] = labels_from(links, labels)
        record(tape, step, point, current, point[:0])
