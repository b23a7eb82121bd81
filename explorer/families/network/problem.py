"""An exponential random graph model of an undirected network."""

import hashlib
import re
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import param
from param.parameterized import instance_descriptor
from scipy import stats

from explorer.core.problem import Exact, Explained
from explorer.core.result import Result
from explorer.core.settings import Categories, Positive
from explorer.datasets import Table, as_table
from explorer.datasets.networks import COUNT, Network, read_network, with_heading
from explorer.datasets.phrases import counted
from explorer.families.network import exact, fit
from explorer.families.network.field import field_of
from explorer.families.network.terms import Term, read_terms
from explorer.numerics.jit import Floats
from explorer.priors.prior import Prior
from explorer.samplers.constants.problem import ConstantProblem, Field, TablePlan
from explorer.samplers.constants.tables import Census

#: The table of nodes that comes with each bundled network.
NODE_TABLES = {
    "florentine-business": "florentine-families",
    "florentine-marriage": "florentine-families",
    "karate": "karate-members",
}


class Ties(Categories):
    """A list of edges or an adjacency table."""

    reading: ClassVar = {"several_columns": True}


class Nodes(Categories):
    """A table of nodes, or just how many there are."""

    @instance_descriptor
    def __set__(self, owner: Any, value: Any) -> None:
        if isinstance(value, int | np.integer | str) and str(value).isdecimal():
            value = replace(as_table({COUNT: [float(value)]}), name=str(value))
        super().__set__(owner, value)

    def names_no_file(self, text: str) -> bool:
        return text.isdecimal() or super().names_no_file(text)


class ERGM(ConstantProblem):
    """An exponential random graph model, which explains a network's ties by local patterns."""

    key = "ergm"
    label = "Network"
    cites = "caimo2011, hunter2008"
    datasets = (*NODE_TABLES, "six-friends")
    generative = "explorer.families.network.generative:Graphs"
    plots = ("corner", "network", "network-fit", "marginals", "traces")
    observation_unit = "pairs of nodes"

    data = Ties("florentine-business", doc="A list of edges in two columns, or a square table of 0 and 1.")
    columns = param.List(None, item_type=str, doc="The two ends of each edge. By default, the first two columns.")
    nodes = Nodes(None, doc="A table with a row for every node and any attributes, or just the number of nodes.")
    terms = param.List(
        ["edges", "kstar2"],
        item_type=str,
        doc="Any of edges, kstar2, kstar3, triangle, isolates, degree(1), gwesp(0.5), gwdsp, gwnsp, gwdegree, "
        "nodematch(club), nodefactor(club), nodecov(wealth) and absdiff(wealth).",
    )
    prior_variance = Positive(
        30.0,
        bounds=(1e-4, 1e6),
        softbounds=(1, 100),
        doc="The variance of each coefficient's normal prior, whose mean is 0.",
    )
    jumps = param.Boolean(
        True,
        label="Reach dense graphs",
        doc="Let simulations jump to nearly complete graphs and back. Without that they miss them, and bias the fit.",
    )

    @property
    def node_table(self) -> Table | None:
        own = self.data.credit and NODE_TABLES.get(self.data.name)
        return self.remember(
            "nodes", lambda: with_heading(self.nodes) if self.nodes is not None else as_table(own) if own else None
        )

    @property
    def network(self) -> Network:
        return self.remember("network", lambda: read_network(self.data, self.node_table, self.columns))

    @property
    def size(self) -> int:
        return len(self.network.names)

    @property
    def parsed_terms(self) -> list[Term]:
        return self.remember("terms", lambda: read_terms(self.terms, self.size, self.node_table))

    def label_of(self, name: str) -> str:
        return re.sub(r"^kstar(\d)$", r"\1-stars", name)

    def idle(self) -> tuple[str, ...]:
        return ("columns",) * (len(self.data.columns) == 2 or not self.network.columns)

    def make_prior(self) -> Prior:
        return Prior(dict.fromkeys([term.name for term in self.parsed_terms], stats.norm(0, self.prior_variance**0.5)))

    def field(self) -> Field:
        return self.remember("field", lambda: field_of(self.network, self.parsed_terms, self.jumps))

    @property
    def enumerable(self) -> bool:
        return self.size <= exact.MOST_NODES

    def every_statistic(self) -> Floats:
        return self.remember("graphs", lambda: exact.every_statistic(self.field(), self.size))

    def census(self) -> Census:
        return self.remember("census", lambda: exact.census_of(self.every_statistic()))

    def table_plan(self) -> TablePlan:
        # Simulations start from the data, and the field's array holds the terms and the switches.
        digest = hashlib.sha256(self.field().data.tobytes() + self.network.edges.tobytes()).hexdigest()
        return TablePlan(key=("ergm", digest), build=(lambda _: self.census()) if self.enumerable else None)

    def faithful(self) -> "ERGM":
        return self if self.jumps else self.remember("faithful", lambda: self.replace(jumps=True))

    def quadrature(self, first: int = 0) -> exact.Quadrature | None:
        if not self.enumerable or self.prior.dimension not in exact.POINTS:
            return None
        given = self.census(), self.field().statistic, self.prior_variance, first
        return self.remember(f"quadrature {first}", lambda: exact.Quadrature(*given))

    def exact(self) -> Exact | None:
        found = self.quadrature()
        return Exact(found.log_evidence, f"all {2**self.network.dyads:,} graphs, and quadrature") if found else None

    def exact_moments(self) -> tuple[Floats, Floats] | None:
        found = self.quadrature()
        return (found.mean, found.sd) if found else None

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        found = self.quadrature(index)
        return found.density(values) if found else None

    def annotate(self, result: Result, observed: list[np.ndarray], quick: bool) -> None:
        names = self.prior.names
        result.extras["statistics"] = dict(zip(names, self.field().statistic.tolist(), strict=True))
        if not result.points.size:
            return
        fit.assess(result, self.remember("jumping", lambda: fit.with_jumps(self.field())), names, quick)
        if result.extras["degenerate"] and not self.jumps and "auxiliary" in result.extras:
            result.doubts[-1] += " Simulations without jumps miss those, so this posterior is biased."

    @property
    def observations(self) -> int:
        return self.network.dyads

    def explained(self) -> Explained:
        return Explained({"ties": 1.0 * self.network.adjacency()[np.triu_indices(self.size, 1)]})

    def used_columns(self) -> tuple[str, ...]:
        return self.network.columns

    def provenance(self) -> list[str]:
        ties = counted(len(self.network.edges), "tie")
        lonely = self.size - len(np.unique(self.network.edges))
        isolated = f", {lonely:,} of them isolated" * bool(lonely)
        return [f"{self.data.name}: {ties} among {self.size:,} nodes{isolated}.", *self.data.notes]

    def notes(self) -> list[str]:
        return list(self.network.notes)
