"""The Gibbs sampler's run on a Mallows model."""

import math
from typing import Any

import numpy as np

from explorer.core.result import Result
from explorer.families.mallows import findings
from explorer.families.mallows.starting import EQUAL, RIVAL, Starter, rivals, sweep_cost
from explorer.families.mallows.state import RANKS, no_ranks
from explorer.families.mallows.sweep import sweep
from explorer.numerics.batch_means import RunningEstimate
from explorer.numerics.history import History
from explorer.numerics.random import streams
from explorer.samplers.chains import ChainRun, doubling_rounds
from explorer.samplers.gibbs import Gibbs

#: Unless its length is set, a run that passes over the assessors in each sweep is cut to about these nanoseconds.
LONGEST_COST, FEWEST_SWEEPS = 4e10, 80


class MallowsGibbs(ChainRun):
    """Rival modes of one consensus are joined by jumps. Where they cannot be, chains start apart, so R-hat shows it."""

    def __init__(self, problem: Any, method: Gibbs, seed: int, threads: int) -> None:
        self.model = problem.model
        starter, own = Starter(self.model, problem.clusters), streams(seed, "rankings", method.chains)
        self.modes = no_ranks(0, self.model.items)
        if method.search:
            trials = starter.search(seed, threads)
            starts = rivals(trials, EQUAL) * method.chains
            self.chains = [starter.chain(s, at.orders, at.point) for s, at in zip(own, starts, strict=False)]
            if not starter.changing:
                self.modes = np.array([trial.orders[0] for trial in rivals(trials, RIVAL)])
        else:
            self.chains = [starter.chain(stream, starter.random_orders(stream)) for stream in own]
        self.cost = float(sweep_cost(self.model, problem.clusters))
        self.warmup = int(method.warmup)
        self.most_sweeps = math.inf
        if (starter.changing or self.model.summed) and not method.sweeps and method.warmup == Gibbs.warmup:
            affordable = max(FEWEST_SWEEPS, int(LONGEST_COST / (self.cost * method.chains)))
            self.warmup = min(self.warmup, affordable // 4)
            self.most_sweeps, self.most_cost = affordable - self.warmup, LONGEST_COST
        super().__init__(problem, method, seed, threads, doubling_rounds(self.warmup))

    def _plan(self) -> None:
        super()._plan()
        self.planned = self.warmup + int(min(self.planned - self.method.warmup, self.most_sweeps))

    def _new_history(self) -> History:
        for chain in self.chains:
            chain.rank_sums[:], chain.chance_sums[:], chain.counts[:] = 0, 0, 0
        return History(self.method.chains, self.method.keep, self.problem.clusters * (RANKS + self.model.items), 0)

    def _sweep(self, chain: int, count: int) -> None:
        gain = 2 / math.sqrt(self.rounds[0]) if self.rounds else 0.0
        sweep(self.model, self.chains[chain], self.modes, count, gain, self.history.tape(chain))

    def _adapt(self) -> None:
        """The kernel tunes its moves as it goes."""

    def _evidence(self, quick: bool) -> dict[str, RunningEstimate]:
        return {}

    def _sweep_cost(self) -> tuple[int, float]:
        return 1, self.cost

    def _annotate(self, result: Result) -> None:
        proposed, accepted = np.sum([chain.counts for chain in self.chains], axis=0).tolist()
        result.extras["acceptance"] = accepted / max(proposed, 1)
        result.advice = "Raise sweeps." if self.method.search else "Turn search on, or raise sweeps."
        if self.problem.clusters > 1:
            result.advice += " If that fails, rival clusterings fit about equally well: try fewer clusters."
        if self.warmup < self.method.warmup:
            result.advice += f" Sweeps are slow for so many assessors, so the warm-up was cut to {self.warmup}."
        findings.annotate(result, self.chains)
        if self.finished and self.problem.clusters == 1 and self.model.gaps.exist:
            findings.judge_level_items(result)
        findings.judge_constant(result)
