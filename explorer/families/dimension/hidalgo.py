"""Hidalgo: a mixture of dimensions, in which neighbours tend to share a class."""

from typing import Any

import numpy as np
import param

from explorer.core.diagnostics import FEWEST_DRAWS
from explorer.core.problem import Problem
from explorer.core.result import Result
from explorer.core.run import Run
from explorer.core.settings import Count, Positive
from explorer.errors import InputError
from explorer.families.dimension.classes import Classes
from explorer.families.dimension.labelling import Chain, Model, bench_for, graph_of, model_of, sweep
from explorer.families.dimension.ratios import COARSE_GRID, Ratios, log_ratios, spacings
from explorer.numerics.batch_means import RunningEstimate
from explorer.numerics.history import History
from explorer.numerics.random import streams
from explorer.samplers.chains import ChainMethod, ChainRun

MOST_ROWS = 200_000
#: Of all chains together: the most labellings of every row that are kept, and the most labels in them.
SNAPSHOTS, MOST_LABELS = 800, 16_000_000
QUICK_SNAPSHOTS = 64
#: The first half of the warm-up raises ζ from ½ in this many stages, so that chains do not freeze where they start.
STAGES = 8
#: In warm-up, a chain whose log weight is this many standard deviations below the best one's is caught in a trap.
TRAPPED = 4.0
#: The distances from the second neighbour to this one have no part in the ratios, so they can check the classes.
FURTHEST = 5


class Hidalgo(ChainMethod):
    """A mixture of dimensions, in which neighbours tend to share a class."""

    key = "hidalgo"
    cites = "allegra2020, facco2017, swendsen1987, papastamoulis2010 if relabel=ecr"
    needs = frozenset({"a cloud of points"})
    plots = ("class-map", "dimension-posterior", "ratio-line", "row-dimensions", "co-clustering", "traces")
    prefers = {"manifold": "line-and-cloud"}  # noqa: RUF012
    reporting = ("relabel",)

    components = param.Integer(2, bounds=(1, 20), softbounds=(1, 5), doc="Classes, each with a dimension of its own.")
    zeta = param.Number(
        0.8,
        bounds=(0.5, 0.99),
        softbounds=(0.5, 0.99),
        step=0.01,
        label="Cohesion ζ",
        doc="How strongly neighbours share a class. At 0.5 they do not.",
    )
    neighbours = param.Integer(3, bounds=(1, 20), softbounds=(1, 8), doc="How many of a row's nearest count, or q.")
    prior_shape = Positive(
        1.0, bounds=(0.01, 1000), softbounds=(0.1, 10), doc="The shape of each dimension's gamma prior."
    )
    prior_rate = Positive(
        1.0, bounds=(0.001, 1000), softbounds=(0.01, 10), doc="The rate of each dimension's gamma prior."
    )
    relabel = param.Selector(
        default="ecr",
        objects=["ecr", "ordering", "none"],
        label="Relabelling",
        doc="Match the draws' classes by their rows, or by the order of their dimensions. It needs no new run.",
    )
    keep = Count(1250, bounds=(4, 10**6), doc="The most draws stored for each chain. Longer runs are thinned.")

    def view_of(self, problem: Any) -> Problem:
        return Classes(problem, self)

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        rows = problem.cloud.rows
        if rows > MOST_ROWS:
            raise InputError(f"hidalgo takes at most {MOST_ROWS:,} rows, not {rows:,}. Take a random sample.")
        if self.neighbours >= rows:
            raise InputError(f"With {rows} distinct rows, neighbours can be at most {rows - 1}.")
        return HidalgoRun(problem, self, seed, threads)


class Snapshots(History):
    """A history of every row's label."""

    def __init__(self, chains: int, rows: int) -> None:
        super().__init__(chains, 4, 0, 0)
        slots = 2 * max(2, min(SNAPSHOTS, MOST_LABELS // rows) // (2 * chains))
        self.points = np.zeros((chains, slots, 1 + rows), np.uint8)
        self.log_sums = np.zeros((chains, slots, 0))


class HidalgoRun(ChainRun):
    def __init__(self, problem: Any, method: Hidalgo, seed: int, threads: int) -> None:
        cloud = problem.cloud
        distances, nearest = cloud.search(min(max(FURTHEST, method.neighbours), cloud.rows - 1)).found(threads)
        self.further = spacings(distances)[:, 1 : FURTHEST - 1].mean(axis=1)
        self.graph = graph_of(log_ratios(distances), nearest[:, : method.neighbours])
        ratios = Ratios.of(distances)
        self.rounded = ratios.too_even(cloud.columns) or not ratios.clear_of(cloud.blur)
        starts = np.random.default_rng(seed).integers(method.components, size=(method.chains, cloud.rows))
        self.chains = list(map(Chain, streams(seed, "hidalgo", method.chains), starts.astype(np.uint8)))
        stages = {method.warmup * stage // (2 * STAGES) for stage in (*range(1, STAGES + 1), 3 * STAGES // 2)}
        super().__init__(problem, method, seed, threads, sorted(stages | {method.warmup}))
        self.model = self._model()

    def _model(self) -> Model:
        method = self.method
        share = min(1.0, 2 * self.rounds[0] / method.warmup) if self.rounds else 1.0
        zeta = method.zeta - (1 - share) * (method.zeta - 0.5)
        return model_of(self.graph, method.components, zeta, method.prior_shape, method.prior_rate)

    def _adapt(self) -> None:
        """A trapped chain, such as one that has cut two clouds in half, goes on from where the best one stands."""
        weights = self.history.draws()[1][:, self.history.filled // 2 :]
        if 2 * self.steps > self.method.warmup and weights.shape[1] >= FEWEST_DRAWS:
            means, best = weights.mean(axis=1), weights.mean(axis=1).argmax()
            for chain in np.flatnonzero(means < means[best] - TRAPPED * np.median(weights.std(axis=1))):
                self.chains[chain].labels[:] = self.chains[best].labels
        self.model = self._model()

    def _new_history(self) -> History:
        method = self.method
        self.snapshots = Snapshots(method.chains, len(self.graph.logs))
        return History(method.chains, method.keep, 2 * method.components + len(self.graph.watched), 0)

    def _advance(self, most: int) -> None:
        # A new round starts with empty snapshots, which have room for at least as many steps as a full set has slots.
        fresh = bool(self.rounds) and self.steps == self.rounds[0]
        super()._advance(min(most, self.snapshots.points.shape[1] if fresh else self.snapshots.make_room()))

    def _sweep(self, chain: int, count: int) -> None:
        bench, tapes = bench_for(self.model, self.graph), (self.history, self.snapshots)
        sweep(self.model, self.graph, self.chains[chain], bench, count, *(each.tape(chain) for each in tapes))

    def _swept(self) -> None:
        self.snapshots.steps = self.history.steps

    def _evidence(self, quick: bool) -> dict[str, RunningEstimate]:
        return {}

    def _sweep_cost(self) -> tuple[int, float]:
        return 1, 300 + len(self.graph.logs) * (10 * self.method.components + 10 * self.method.neighbours + 20)

    def result(self, most_draws: int | None = None) -> Result:
        result = super().result(most_draws)
        quick = most_draws and not self.finished
        labels = self.snapshots.draws(max(1, QUICK_SNAPSHOTS // self.method.chains) if quick else None)[0]
        labels = labels.reshape(-1, labels.shape[2])
        result.traces |= {"labels": labels, "allocations": labels[:, self.graph.watched], "log_ratios": self.graph.logs}
        result.traces["further"] = self.further
        result.advice = "Raise sweeps. Or lower components: rows of one dimension can be cut in many ways."
        result.targeted = "a pseudo-posterior, which takes the ratios and the neighbours to be independent"
        if self.rounded:
            result.doubts.append(f"{COARSE_GRID} Take a random sample of the rows.")
        if len(labels) and result.log_likelihood.size:
            result.view.annotate(result)
        return result
