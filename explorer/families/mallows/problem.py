"""The Mallows problem."""

from typing import TYPE_CHECKING, Any

import numpy as np
import param

from explorer.core.diagnostics import all_but_rest
from explorer.core.problem import Explained, refuse_columns_without_data
from explorer.core.run import Run
from explorer.core.settings import Count, Lists, Positive
from explorer.datasets.phrases import counted
from explorer.datasets.ranking_tables import LAYOUTS, UNRANKED, read_rankings
from explorer.datasets.rankings import Rankings
from explorer.errors import InputError
from explorer.families.mallows import constants, findings
from explorer.families.mallows.completion import gaps_of, no_gaps
from explorer.families.mallows.distances import CAYLEY, DISTANCES, FOOTRULE, usual_cost
from explorer.families.mallows.example import simulated_rankings
from explorer.families.mallows.field import curve_of, field_of
from explorer.families.mallows.gibbs import MallowsGibbs
from explorer.families.mallows.simulating import simulation_cost
from explorer.families.mallows.state import ALPHA, MOVES, RANKS, WEIGHT, Model, by_cluster
from explorer.families.mallows.summing import MOST_SUMMED, no_blocks, open_blocks
from explorer.numerics.jit import Floats
from explorer.priors.prior import Prior
from explorer.samplers.constants.problem import ConstantProblem, Field, TablePlan

if TYPE_CHECKING:
    import pandas as pd

OF_SIMULATION = "assessors", "items", "groups", "agreement", "top", "data_seed"
#: Of clusters times items², and of clusters times assessors. Each chain holds a few tables of those sizes.
MOST_CELLS = 10_000_000
#: In rough nanoseconds: simulating the data, and a sweep's proposals where each needs a pass over the assessors.
MOST_SIMULATION, PROPOSALS_COST = 2e10, 1e6


class Mallows(ConstantProblem):
    """Rankings scattered about a consensus, with a chance proportional to exp(-alpha × distance / items)."""

    abilities = ConstantProblem.abilities | {"full conditionals"}
    default_method = "gibbs"
    cites = "mallows1957, vitelli2018"
    plots = ("rank-chances", "consensus", "alpha-by-constant", "assessors", "traces")
    datasets = ("heptathlon",)
    live_draws = 1250
    reporting = ("relabel",)
    generative = "explorer.families.mallows.generative:RankingData"

    data = Lists(None, doc="Rank tables, ordered lists, pairs or a PrefLib file, to replace the simulated rankings.")
    columns = param.List(None, item_type=str, doc="The columns that hold the rankings. By default they are found.")
    layout = param.Selector(
        objects=list(LAYOUTS),
        doc="What a row is: each item's rank, items best first, one comparison, or one assessor's rank of one item. "
        "With transposed, a row is an item, and a column an assessor.",
    )
    unranked = param.Selector(
        objects=list(UNRANKED),
        label="Unranked items",
        doc="Whether they take the ranks left over, as beneath a top five, or could be anywhere, as if never seen.",
    )

    distance = param.Selector(objects=list(DISTANCES), doc="How the gap between two rankings is measured.")
    clusters = param.Integer(1, bounds=(1, 20), softbounds=(1, 5), doc="Groups to fit, each with its own consensus.")
    alpha_rate = Positive(
        0.1, bounds=(1e-6, 1000), softbounds=(0.001, 10), doc="The rate of alpha's exponential prior."
    )
    concentration = Positive(
        10.0,
        bounds=(0.01, 1e6),
        softbounds=(0.1, 100),
        doc="The concentration of the Dirichlet prior on the clusters' weights. Higher makes them more equal.",
    )
    relabel = param.Selector(objects=["pivot", "none"], doc="Whether each draw's clusters are matched by their ranks.")

    constant = param.Selector(
        objects=["auto", "importance"],
        doc="How the normalising constant is found. Auto is exact wherever feasible, and else samples it.",
    )
    importance_draws = Count(
        None,
        bounds=(constants.BATCHES, 10**7),
        softbounds=(10, 10_000),
        doc="The size of the importance sample. By default it grows with the assessors.",
    )
    importance_seed = param.Integer(
        1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives another importance sample."
    )
    moves = param.Selector(default="both", objects=list(MOVES), doc="How a new consensus is proposed.")
    leap = param.Integer(
        None, bounds=(1, 2000), softbounds=(1, 10), doc="The furthest that a move takes an item. By default, tuned."
    )

    assessors = Count(20, bounds=(1, 10**6), softbounds=(2, 2000), doc="How many rankings are simulated.")
    items = param.Integer(10, bounds=(2, 200), softbounds=(3, 20), doc="How many items the simulated assessors rank.")
    groups = param.Integer(
        1,
        bounds=(1, 20),
        softbounds=(1, 5),
        label="True groups",
        doc="How many groups of assessors are simulated, each with its own consensus.",
    )
    agreement = Positive(
        2.5,
        bounds=(0.001, 10**4),
        softbounds=(0.25, 25),
        label="True alpha",
        doc="How closely the simulated assessors keep to their consensus.",
    )
    top = param.Integer(
        0, bounds=(0, 200), softbounds=(0, 10), label="Top ranks only", doc="How many ranks are stated. 0 is all."
    )
    data_seed = param.Integer(1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives other rankings.")

    @property
    def distance_code(self) -> int:
        return DISTANCES.index(self.distance)

    @property
    def rankings(self) -> Rankings:
        return self.remember("rankings", self._read)

    @property
    def stated_ranks(self) -> Floats:
        return self.remember("stated", self.rankings.stated)

    @property
    def mean_ranks(self) -> Floats:
        return self.remember("means", lambda: self.stated_ranks.mean(axis=0))

    def _read(self) -> Rankings:
        if self.data is not None:
            return read_rankings(self.data, self.columns, self.layout, self.unranked)
        refuse_columns_without_data(self)
        if simulation_cost(self.distance_code, self.items, self.assessors) > MOST_SIMULATION:
            raise InputError(f"{self.assessors:,} rankings of {self.items} items are too many to simulate. Use fewer.")
        return simulated_rankings(self)

    @property
    def _count(self) -> int:
        return self.items if self.data is None else len(self.rankings.items)

    @property
    def is_sampled(self) -> bool:
        """Whether the constant comes from importance sampling."""
        wanted = self.constant == "importance" and self.distance_code in constants.SAMPLED
        return wanted or not constants.is_exact(self.distance_code, self._count)

    @property
    def sample_size(self) -> int:
        return self.importance_draws or constants.usual_draws(self.distance_code, self._count, self.observations)

    def sampled(self) -> tuple[constants.Constant, ...]:
        return constants.sampled_constants(self.distance_code, self._count, self.sample_size, self.importance_seed)

    @property
    def used_constant(self) -> constants.Constant:
        return self.sampled()[0] if self.is_sampled else constants.exact_constant(self.distance_code, self._count)

    @property
    def model(self) -> Model:
        rankings, distance = self.rankings, self.distance_code
        assessors, items = rankings.ranks.shape
        summed = rankings.blocks is not None and distance == FOOTRULE and items <= MOST_SUMMED
        gaps = no_gaps(items) if summed else gaps_of(rankings)
        blocks = self.remember("blocks", lambda: open_blocks(rankings)) if summed else no_blocks(items)
        proposals = max(4, items // 2, items**2 // 200)
        if distance >= CAYLEY:
            proposals = int(np.clip(PROPOSALS_COST / (assessors * usual_cost(distance, items)), 4, proposals))
        elif (gaps.exist or self.clusters > 1) and not summed:  # they cost little beside the pass over the assessors
            proposals = max(proposals, min(assessors * items // (20 * self.clusters), items**2))
        prior = float(self.alpha_rate), float(self.concentration)
        leap, carries = min(self.leap or 0, items - 1), max(2, items // (2 * self.clusters))
        moves = MOVES.index(self.moves), leap, proposals, carries
        return Model(distance, rankings.ranks, gaps, blocks, self.used_constant, *prior, *moves)

    def gibbs_run(self, method: Any, seed: int, threads: int) -> Run:
        return MallowsGibbs(self, method, seed, threads)

    def make_prior(self) -> Prior:
        from scipy import stats

        return Prior({"alpha": stats.expon(scale=1 / self.alpha_rate)})

    def field(self) -> Field:
        return self.remember("field", lambda: field_of(self))[0]

    def first_theta(self) -> Floats:
        return np.array([self.remember("field", lambda: field_of(self))[1]])

    def table_plan(self) -> TablePlan:
        self.field()  # which refuses what those methods cannot fit
        sample = self.is_sampled and (self.sample_size, self.importance_seed)
        key = "mallows", self.distance, self._count, self.observations, sample
        return TablePlan(key=key, build=lambda _: curve_of(self))

    def annotate(self, result: Any, observed: list[np.ndarray], quick: bool) -> None:
        findings.annotate(result)

    def check(self) -> None:
        assessors, items = self.rankings.ranks.shape
        if self.clusters > (most := max(1, MOST_CELLS // max(items**2, assessors))):
            raise InputError(f"{assessors:,} rankings of {items:,} items allow at most {counted(most, 'cluster')}.")
        if self.is_sampled:
            constants.check_draws(self.distance_code, items, self.sample_size)

    def idle(self) -> tuple[str, ...]:
        sampling = "constant", "importance_draws", "importance_seed"
        return (
            *OF_SIMULATION * (self.data is not None),
            *("concentration", "relabel") * (self.clusters == 1),
            *sampling * (self.distance_code not in constants.SAMPLED),
        )

    def named(self, rows: Floats) -> dict[str, Floats]:
        """From (..., clusters, width). Ranks count from 1."""
        if self.clusters == 1:
            return {"alpha": rows[..., 0, ALPHA], "rank": rows[..., 0, RANKS:] + 1}
        return {"alpha": rows[..., ALPHA], "weight": rows[..., WEIGHT], "rank": rows[..., RANKS:] + 1}

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        rows = by_cluster(points, self._count)
        return self.named(rows if self.relabel == "none" else findings.relabelled(rows))

    def monitored(self, points: Floats) -> Floats:
        rows = findings.relabelled(by_cluster(points, self._count))
        ranks = rows[..., RANKS:].reshape(*points.shape[:2], -1)
        moving = ~all_but_rest(ranks)
        return np.concatenate([rows[..., ALPHA], rows[..., 1:, WEIGHT], ranks[..., moving]], axis=2)

    def discrete(self) -> tuple[str, ...]:
        return ("rank",)

    def label_of(self, name: str) -> str:
        quantity, _, index = name.removesuffix("]").partition("[")
        if not index:
            return name
        places = list(map(int, index.split(",")))
        of_item = f" of {self.rankings.items[places[-1]]}" if quantity == "rank" else ""
        return quantity + of_item + f" in cluster {places[0] + 1}" * (self.clusters > 1)

    def rank_probabilities(self, result: Any, cluster: int = 0) -> "pd.DataFrame":
        """The chance that each item has each rank in a cluster's consensus, with the best item first."""
        import pandas as pd

        if cluster not in range(self.clusters):
            raise InputError(f"cluster must be a whole number from 0 to {self.clusters - 1}, not {cluster!r}.")
        chances = findings.rank_chances(findings.cluster_draws(result)[:, cluster, RANKS:], self._count)
        table = pd.DataFrame(chances, pd.Index(self.rankings.items, name="item"), range(1, self._count + 1))
        return table.loc[result.extras.get("by_cluster", [result.extras])[cluster].get("consensus", table.index)]

    def asides(self, result: Any) -> list[tuple[str, Any, str]]:
        return findings.consensus_tables(result)

    def memberships(self, result: Any) -> "pd.DataFrame":
        """The chance that each assessor belongs to each cluster."""
        import pandas as pd

        chances = result.traces.get("memberships", np.full((self.clusters, self.observations), 1 / self.clusters))
        return pd.DataFrame(chances.T, pd.Index(self.rankings.assessors, name="assessor"))

    @property
    def has_partition(self) -> bool:
        return self.clusters > 1

    def partition(self, result: Any) -> "pd.DataFrame":
        chances = self.memberships(result)
        return chances.idxmax(axis=1).to_frame("group").assign(sureness=chances.max(axis=1).to_numpy())

    @property
    def observations(self) -> int:
        return self.assessors if self.data is None else len(self.rankings.ranks)

    def explained(self) -> Explained:
        return Explained.of(self.stated_ranks)

    def used_columns(self) -> tuple[str, ...]:
        return self.rankings.columns

    def provenance(self) -> list[str]:
        contents = f"{counted(self.observations, 'assessor')} of {self._count:,} items"
        if self.data is None:
            return [f"Simulated rankings: {contents}, in {counted(self.groups, 'group')}."]
        return [f"{self.data.name}: {contents}, read as {self.rankings.reading}.", *self.data.notes]

    def notes(self) -> list[str]:
        """Bundled data are known to be read rightly."""
        return [] if self.data is None or self.data.credit else list(self.rankings.notes)
