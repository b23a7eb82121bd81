"""An overfitted mixture at work. Warm-up evens out the ladder, and takes in a large sample by stages."""

import math
from typing import TYPE_CHECKING

import numpy as np

from explorer.core.result import Result
from explorer.families.mixture.counting.coarse import REHEARSED, coarsened
from explorer.families.mixture.counting.method import CountingRun
from explorer.families.mixture.counting.overfitted.by_count import configurations
from explorer.families.mixture.counting.overfitted.ladder import evened_ladder
from explorer.families.mixture.counting.overfitted.sweeps import Moves, Tallies, sweeps
from explorer.families.mixture.counting.summed import Summed
from explorer.families.mixture.layout import SHARED, Model
from explorer.families.mixture.likelihood import ALLOCATE, summarise
from explorer.families.mixture.search import scatter
from explorer.numerics.jit import Floats
from explorer.numerics.ledger import WATCHED_ROWS
from explorer.numerics.random import Stream, streams
from explorer.samplers.chains import doubling_rounds
from explorer.samplers.swaps import Replicas

if TYPE_CHECKING:
    from explorer.families.mixture.counting.overfitted.method import Overfitted
    from explorer.families.mixture.problem import Mixture

#: A duplicate takes sweeps in proportion to its size to empty, so duplicates are shed while the sample is small.
FIRST_ROWS, GROWTH = 500, 4
#: Sweeps between tries to split or merge. Among many rows few succeed, once the groups have been found.
REGROUP_OFTEN, REGROUP_SELDOM, MANY_ROWS = 2, 8, 2000
#: Rehearsals cost about as much as this many passes over the rows. Apart from its points, each costs this many more.
REHEARSING, TRY_POINTS = 2, 400
#: If every component is occupied in this share of the draws, there are none to spare.
CROWDED = 0.2
FROZEN = 1e-4


def threshold(model: Model) -> float:
    """Half a component's own parameters. Below this concentration spare components empty, and above it duplicate."""
    return (model.columns + (model.form != SHARED) * model.columns * (model.columns + 1) / 2) / 2


class OverfittedRun(CountingRun):
    def __init__(self, problem: "Mixture", method: "Overfitted", seed: int, threads: int) -> None:
        self.model, self.data = problem.model, problem.sample.standardised
        if method.prior_only:
            self.model = self.model._replace(power=0.0, log_jacobian=0.0)
        self.concentrations, self.streams = method.ladder(problem), streams(seed, "overfitted", method.chains)
        rounds = doubling_rounds(method.warmup)
        self._take_rows(len(rounds))
        spread_out = {"one": (False,), "all": (True,), "both": (True, False)}[method.start] * method.chains
        self._set_out([self._start(*each) for each in zip(self.streams, spread_out, strict=False)])
        super().__init__(problem, method, seed, threads, rounds, problem.components)

    def _take_rows(self, rounds_left: int) -> None:
        self.rows = min(self.data.shape[1], max(FIRST_ROWS, self.data.shape[1] // GROWTH ** max(rounds_left - 1, 0)))

    def _first(self, rows: int) -> Floats:
        return np.ascontiguousarray(self.data[:, :rows])

    def _start(self, stream: Stream, spread_out: bool) -> Floats:
        theta, stats, data = self.model.blank_theta(), self.model.blank_stats(), self._first(FIRST_ROWS)
        scatter(theta, data, data.std(axis=1) + 1e-6, False, stream)
        summarise(theta if spread_out else theta[:1], self.model, data, stream, ALLOCATE, stats)
        return np.tile(np.r_[theta.ravel(), stats.ravel()], (len(self.concentrations), 1))

    def _set_out(self, states: list[Floats]) -> None:
        self.replicas = [Replicas.of(each) for each in states]
        self.tallies = [Tallies.of(len(each), self.model.components) for each in states]

    def _sweep(self, chain: int, count: int) -> None:
        method, data, history = self.method, self._first(self.rows), self.history
        every = REGROUP_OFTEN if self.rows <= MANY_ROWS else REGROUP_SELDOM
        points, counts = self.problem.remember(f"coarse points of {self.rows}", lambda: coarsened(data))
        coarse = Summed.of(points, counts, self.model.components)
        rehearsals = coarse.size and math.ceil(REHEARSING * self.rows / (coarse.size + TRY_POINTS))
        moves = Moves(
            float(method.repulsion_range * method.repulsive), every * method.split_merge, REHEARSED, rehearsals
        )
        setting = self.model, data, self._first(WATCHED_ROWS), coarse, self.concentrations, moves
        own = self.replicas[chain], self.tallies[chain], self.streams[chain]
        room = np.empty((1, self.rows), np.int8), np.empty(data.size)
        sweeps(*setting, *own, *room, history.tape(chain), history.ledger(chain), count)

    def _sweep_cost(self) -> tuple[int, float]:
        rungs = len(self.concentrations)
        return rungs, rungs * self.problem.cost * (2 + self.method.split_merge)

    def _rejection(self) -> Floats:
        return np.mean([chain.rejection for chain in self.replicas], axis=0) / max(self.history.steps, 1)

    def _adapt(self) -> None:
        self.concentrations = evened_ladder(self.concentrations, self.model.concentration, self._rejection())
        self._set_out([chain.states[chain.on_rung] for chain in self.replicas])
        self._take_rows(len(self.rounds))

    def _annotate(self, result: Result) -> None:
        super()._annotate(result)
        model, steps = self.model, self.history.steps
        found = {} if self.method.prior_only else configurations(result)
        result.extras.update(
            by_count={count: each.described() for count, each in found.items()},
            threshold=threshold(model),
            concentrations=self.concentrations.copy(),
            swap_rates=1 - self._rejection(),
            round_trips=sum(int(chain.round_trips[0]) for chain in self.replicas) * (len(self.concentrations) > 1),
        )
        weights, clusters = (np.mean(each, axis=0) / max(steps, 1) for each in zip(*self.tallies, strict=True))
        result.traces["by_count"] = {count: each.draws for count, each in found.items()}
        result.traces["rung weights"], result.traces["rung clusters"] = weights[:, ::-1], clusters
        result.traces["replica rungs"] = self.replicas[0].travels(steps)
        if self.method.repulsive:
            result.targeted = "the posterior under a repulsive prior on the means"
        if not self.method.split_merge and model.concentration < FROZEN:
            result.doubts.append(
                f"At a concentration below {FROZEN:g}, Gibbs updates and swaps seldom make or remove a sizeable "
                "cluster, so the count may be the one that the chains began with. Turn on split_merge."
            )
        crowded = result.extras["clusters"].get(model.components, 0)
        if crowded > CROWDED and model.concentration < threshold(model) and not self.warming_up:
            result.remarks.append(
                f"All {model.components} components are occupied in {crowded:.0%} of the draws, so there may be more "
                "groups than that. Raise components."
            )
