"""The collapsed sampler's start and its run."""

from typing import TYPE_CHECKING

import numpy as np

from explorer.core.result import Result
from explorer.families.mixture.counting.coarse import coarse_size, coarsened
from explorer.families.mixture.counting.collapsed.anchored import Workspace
from explorer.families.mixture.counting.collapsed.plan import Plan
from explorer.families.mixture.counting.collapsed.seating import Seating, Setting, tabulate_sizes
from explorer.families.mixture.counting.collapsed.sweeps import sweeps
from explorer.families.mixture.counting.method import CountingRun
from explorer.numerics.jit import Floats
from explorer.numerics.ledger import CLUSTERS, ClusterHistory
from explorer.numerics.random import streams
from explorer.numerics.threads import for_each

if TYPE_CHECKING:
    from explorer.families.mixture.counting.collapsed.methods import Collapsed
    from explorer.families.mixture.problem import Mixture

MOST_CLUSTERS = 200
#: A start's first stage has at least this many rows. Its stages take from this many sweeps down to this many.
FIRST_ROWS, LONGEST_STAGE, LAST_STAGE = 100, 50, 10


class CollapsedRun(CountingRun):
    """Each chain starts on a few rows, and takes in twice as many every few sweeps.

    Its clusters then form while they are still quick to split and merge.
    """

    def __init__(self, problem: "Mixture", method: "Collapsed", seed: int, threads: int) -> None:
        model, data, prior = problem.model, problem.sample.standardised, method.partition_prior(problem)
        if method.prior_only:
            model = model._replace(power=0.0, log_jacobian=0.0)
        most, by_size = min(prior.rows, MOST_CLUSTERS), np.zeros(prior.rows + 2)
        tabulate_sizes(model, prior.offset, by_size)
        self.setting = Setting(model, data, np.r_[prior.log_v(most), -np.inf], prior.offset, by_size)
        self.openings = prior.log_openings(most)
        self.components = prior.components_given_clusters(most) if method.counts_components else np.ones((most + 1, 1))
        self.streams = streams(seed, "collapsed", method.chains)
        self.seatings = [Seating.empty(prior.rows, model.columns, most) for _ in self.streams]
        super().__init__(problem, method, seed, threads, [method.warmup], most)
        for_each(self._start, method.chains, threads)

    def _start(self, chain: int) -> None:
        whole, unkept = self.problem.sample.rows, self._new_history()
        unkept.stride = unkept.batch = unkept.label_stride = 2 * LONGEST_STAGE
        for shift in range(max(whole // FIRST_ROWS, 1).bit_length() - 1, -1, -1):
            rows, length = whole >> shift, min(LAST_STAGE * (2**shift - 1), LONGEST_STAGE)
            self._sweep_rows(chain, rows, Plan(rows), unkept, 1)  # which seats the new rows
            self._sweep_rows(chain, rows, Plan.of(self.method.moves, rows), unkept, length)

    def _sweep(self, chain: int, count: int) -> None:
        self._sweep_rows(chain, self.problem.sample.rows, self._whole_plan(), self.history, count)

    def _whole_plan(self) -> Plan:
        data = self.setting.data
        return Plan.of(self.method.moves, data.shape[1], coarse_size(*data.shape))

    def _sweep_rows(self, chain: int, rows: int, plan: Plan, history: ClusterHistory, count: int) -> None:
        setting = self.setting._replace(data=np.ascontiguousarray(self.setting.data[:, :rows]))
        seating = self.seatings[chain]._replace(labels=self.seatings[chain].labels[:rows])
        coarse = self.problem.remember("coarse points", lambda: coarsened(self.setting.data))
        own = setting, seating, self.streams[chain], plan, Workspace.of(setting.data, coarse, self.most_count)
        sweeps(*own, self.openings, self.components, history.tape(chain), history.ledger(chain), count)

    def _sweep_cost(self) -> tuple[int, float]:
        columns, rows = self.setting.data.shape
        clusters = sum(int(seating.clusters[0]) for seating in self.seatings) / len(self.seatings)
        return 1, self._whole_plan().cost(rows, columns, clusters)

    def _components(self) -> tuple[Floats, Floats]:
        """Averaging p(K | t) over the sweeps is more precise than drawing from it."""
        return self.history.shares(CLUSTERS, self.components)

    def _annotate(self, result: Result) -> None:
        super()._annotate(result)
        if self.problem.sample.rows > MOST_CLUSTERS and result.extras["clusters"].get(MOST_CLUSTERS, 0) > 0:
            limit = f"The chains reach the limit of {MOST_CLUSTERS} clusters, which cuts the posterior off."
            result.doubts.insert(0, f"{limit} Lower concentration, or raise variance_scale.")
