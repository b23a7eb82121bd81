"""Particle Gibbs (Andrieu, Doucet and Holenstein 2010): a path given the parameters, then the parameters given it.

A long path all but fixes the size of its own steps. So where a model can give the shocks that made a path, the
parameters also move with those held, and carry the path along (Yu and Meng's interweaving, 2011).
"""

import math
from typing import Any

import numpy as np

from explorer.core.result import Result, Work
from explorer.filters.conditional import SWEEPS, hold_shocks, path_in, replay
from explorer.filters.likelihood import unused_values
from explorer.likelihoods.lanes import Lane
from explorer.numerics.acceptance import accept
from explorer.numerics.batch_means import RunningEstimate
from explorer.numerics.gaussian import normals
from explorer.numerics.history import History, Tape, record
from explorer.numerics.jit import Floats, kernel, kernel_part, local
from explorer.numerics.random import normal, uniform
from explorer.numerics.vector import copy
from explorer.priors.transform import transform_point
from explorer.samplers.chains import ChainMethod, doubling_rounds
from explorer.samplers.particle.paths import PathMethod, Paths, renew, take_density
from explorer.samplers.particle.patience import Patient
from explorer.samplers.population import report_on_target

BEST_ACCEPTANCE, FIRST_SPREAD, FROZEN = 0.44, 0.5, 0.02
#: What is held while the parameters move, and how often each then moves in a sweep.
PATH, SHOCKS = range(2)
PASSES = 2, 6


class ParticleGibbs(PathMethod, ChainMethod):
    """Gibbs sampling that draws the whole hidden path by a conditional particle filter."""

    key = "particle-gibbs"
    cites = "andrieu2010, lindsten2014 if ancestor_sampling, yu2011 if interwoven"
    label = "Particle Gibbs"
    versions = ("explorer.families.tracking.gibbs:TrackingGibbs",)
    plots = ("smoothed-path", "update-rates")

    def begin(self, problem: Any, seed: int, threads: int) -> "ParticleGibbsRun":
        return ParticleGibbsRun(problem, self, seed, threads)


class ParticleGibbsRun(Patient):
    def __init__(self, problem: Any, method: ParticleGibbs, seed: int, threads: int) -> None:
        self.paths = paths = Paths(problem, method, seed, threads, method.chains)
        self.target, dimension = paths.target, paths.target.dimension
        starts = FIRST_SPREAD * normals(self.target.stream, method.chains, dimension)
        self.states = [paths.first_state(lane, z) for lane, z in zip(paths.lanes, starts, strict=True)]
        #: With the path held, and then any shocks: the length of each coordinate's step, and how many each chain took.
        self.lengths = np.full((1 + paths.filtering.dynamics.shocks) * dimension, 1 / math.sqrt(paths.filtering.length))
        self.taken = [np.zeros(len(self.lengths) + 8) for _ in paths.lanes]
        super().__init__(problem, method, seed, self.target.threads, doubling_rounds(method.warmup))

    @property
    def work(self) -> Work:
        return self.paths.filtering.work

    def _new_history(self) -> History:
        for lane in self.paths.lanes:
            path_in(lane.data)[1][:] = lane.data[SWEEPS] = 0
        return History(self.method.chains, self.method.keep, self.target.dimension, 0)

    def _sweep(self, chain: int, count: int) -> None:
        own = self.paths.lanes[chain], self.states[chain], self.paths.places, self.lengths, self.taken[chain]
        self.target.call(_sweeps, *own, self.history.tape(chain), count)

    def _adapt(self) -> None:
        tried = np.repeat(PASSES, self.target.dimension)[: len(self.lengths)] * self.history.steps
        rates = np.mean(self.taken, axis=0)[: len(self.lengths)] / tried
        self.lengths = np.minimum(self.lengths * np.clip(rates / BEST_ACCEPTANCE, 0.2, 3) ** 1.3, 3.0)
        self.taken = [0 * each for each in self.taken]

    def _points(self, stored: Floats) -> Floats:
        return self.target.points(stored)

    def _sweep_cost(self) -> tuple[int, float]:
        return 1, self.paths.cost + (2 + PASSES[PATH] * self.target.dimension) * self.target.cost

    def _evidence(self, quick: bool) -> dict[str, RunningEstimate]:
        return {}

    def _annotate(self, result: Result) -> None:
        lanes = self.paths.lanes
        result.advice = "Raise sweeps, or use pmmh, which does not let the path hold the parameters back."
        result.remarks += self.paths.filtering.dynamics.remarks + unused_values(self.problem)
        result.traces["paths"] = np.array([path_in(lane.data)[0] for lane in lanes])
        result.extras["interwoven"] = len(self.lengths) > self.target.dimension
        result.doubts[:0] = self.paths.doubts
        report_on_target(result, self.target, self.history.draws(200)[0])
        if not (sweeps := sum(lane.data[SWEEPS] for lane in lanes)):
            return
        rates, means, squares = np.sum([path_in(lane.data)[1] for lane in lanes], axis=0) / sweeps
        result.extras.update(
            update_rates=rates, smoothed_mean=means, smoothed_sd=np.maximum(squares - means**2, 0) ** 0.5
        )
        if np.mean(rates < FROZEN) > 0.2 and sweeps > 200:
            result.advice = "Raise particles." if self.method.ancestor_sampling else "Turn on ancestor_sampling."
            share = np.mean(rates < FROZEN)
            result.doubts.append(
                f"{share:.0%} of the path is frozen: it changes in under 2% of sweeps. {result.advice}"
            )


@kernel_part
def _weigh(lane: Lane, held: int, state: Floats, theta: Floats) -> None:
    if held == PATH:
        take_density(lane, state)
    else:
        transform_point(lane.transform, state[1:], theta)
        state[0] = replay(lane.data, theta, lane.stream)


@kernel_part
def _walk(lane: Lane, held: int, state: Floats, lengths: Floats, taken: Floats) -> None:
    """The parameters are far narrower now than their posterior, so each has a random walk of its own."""
    proposed, theta = local(len(state)), local(len(lengths))
    if held == SHOCKS:
        transform_point(lane.transform, state[1:], theta)
        hold_shocks(lane.data, theta, lane.stream)
        _weigh(lane, held, state, theta)
    for turn in range(PASSES[held] * len(lengths)):
        j = 1 + turn % len(lengths)
        copy(state, proposed)
        proposed[j] += lengths[j - 1] * math.exp(uniform(lane.stream) - 0.5) * normal(lane.stream)
        _weigh(lane, held, proposed, theta)
        if accept(lane.stream, proposed[0] - state[0] + (state[j] ** 2 - proposed[j] ** 2) / 2):
            copy(proposed, state)
            taken[j - 1] += 1
    if held == SHOCKS:  # the path is still that of the last proposal
        _weigh(lane, held, state, theta)


@kernel
def _sweeps(
    lane: Lane, state: Floats, places: tuple[int, int], lengths: Floats, taken: Floats, tape: Tape, count: int
) -> None:
    dimension = len(state) - 1
    for step in range(count):
        for held in range(len(lengths) // dimension):
            own = slice(held * dimension, (held + 1) * dimension)
            _walk(lane, held, state, lengths[own], taken[own])
        renew(lane, state, True, places)  # last, so that the path's first state is that of the parameters kept
        record(tape, step, state[1:], state[0], state[:0])
