"""The hierarchical normal model, whose blocks each have one sufficient summary."""

import math
from typing import Any

import numpy as np
import param
from scipy import stats

from explorer.core.problem import Exact, Explained, refuse_columns_without_data
from explorer.core.settings import Categories, Count, Positive
from explorer.errors import InputError
from explorer.families.hierarchical.exact import Hierarchy, Posterior
from explorer.families.hierarchical.groups import MOST_GROUPS, Groups, read_groups
from explorer.families.hierarchical.simulating import BLOCKS, simulate_block, simulate_data
from explorer.likelihoods.lanes import built_in
from explorer.numerics.jit import Floats, Integers
from explorer.numerics.random import Stream
from explorer.priors.laws import Given, Vector
from explorer.priors.prior import Prior
from explorer.simulators.blocks import BATCH_SIGNATURE
from explorer.simulators.problem import Part, Simulator, SimulatorProblem, summaries_setting
from explorer.simulators.source import SIGNATURE, draw_keys

GROUPED = "groups with a common mean"


def _sd(doc: str) -> Positive:
    return Positive(None, bounds=(1e-100, 1e100), softbounds=(0.1, 10), doc=doc)


class HierarchicalNormal(SimulatorProblem):
    """Normal measurements in groups whose means are normal around a common one, with an exact posterior.

    Value k of group j is N(mu[j], sigma), and mu[j] is N(alpha, tau).
    """

    key = "hierarchical-normal"
    abilities = SimulatorProblem.abilities | {GROUPED}
    default_method = "abc-gibbs"
    data_kind = "sample"
    plots = ("group-intervals", "common-mean", "corner", "marginals", "traces")
    live_draws = 2000
    generative = "explorer.families.hierarchical.generative:GroupData"

    data = Categories(None, doc="A table with a row for each value, or a column for each group.")
    columns = param.List(
        None,
        item_type=str,
        bounds=(1, None),
        doc="The table's columns of groups and of values, or else each group's column.",
    )
    groups = Count(20, bounds=(2, MOST_GROUPS), softbounds=(2, 50), doc="How many groups are simulated.")
    group_size = Count(10, bounds=(1, 10_000), softbounds=(1, 100), doc="How many values are simulated in each group.")
    data_seed = param.Integer(1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives other groups.")
    between_sd = _sd("Tau, the spread of the groups' means. By default it is inferred for a table, and otherwise 1.")
    within_sd = _sd("Sigma, the spread within a group. By default it is inferred for a table, and otherwise 1.")
    prior_mean = param.Number(
        None,
        bounds=(-1e100, 1e100),
        doc="The prior mean of alpha, the common mean. By default a table's mean, or else 0.",
    )
    prior_sd = _sd("The prior sd of alpha, the common mean. By default three times a table's sd, or else 1.")
    alpha_matches = param.Selector(
        default="every group",
        objects=["every group", "one group"],
        doc="What ABC-Gibbs matches to update alpha. One group is not enough, and shows what then goes wrong.",
    )
    summaries = summaries_setting(["groups"])

    def idle(self) -> tuple[str, ...]:
        return ("summaries", *(["columns"] if self.data is None else ["groups", "group_size", "data_seed"]))

    @property
    def sample(self) -> Groups:
        refuse_columns_without_data(self)
        return self.remember("sample", lambda: self._simulated() if self.data is None else self._read())

    def _read(self) -> Groups:
        return read_groups(self.data, self.columns)

    def true_means(self, rng: np.random.Generator) -> tuple[float, Floats]:
        """Alpha and each group's mean. More groups leave the earlier ones as they were."""
        centre, spread, tau, *_ = self.hierarchy
        alpha = centre + spread * rng.standard_normal()
        return alpha, alpha + tau * rng.standard_normal(MOST_GROUPS)[: self.groups]

    def _simulated(self) -> Groups:
        (*_, sigma, _), rng = self.hierarchy, np.random.default_rng(self.data_seed)
        codes = np.repeat(np.arange(self.groups), self.group_size)
        return Groups.of(codes, self.true_means(rng)[1][codes] + sigma * rng.standard_normal(len(codes)))

    @property
    def hierarchy(self) -> Hierarchy:
        given = self.prior_mean, self.prior_sd, self.between_sd, self.within_sd
        usual, unknown = [0.0, 1.0, 1.0, 1.0], ()
        if self.data is not None:
            sample, sigma = self.sample, self.within_sd or math.sqrt(self.sample.within_variance)
            if not (self.within_sd or sigma > 1e-12 * np.abs(sample.means).max()):
                raise InputError("No group has two different values, so sigma cannot be inferred. Give within_sd.")
            tau = math.sqrt(sample.means.var(ddof=1) + sigma**2 / sample.sizes.mean())
            usual = [sample.values.mean(), 3 * max(sample.values.std(ddof=1), tau), tau, sigma]
            unknown = ("tau",) * (not self.between_sd) + ("sigma",) * (not self.within_sd)
        centre, spread, tau, sigma = (float(b if a is None else a) for a, b in zip(given, usual, strict=True))
        return Hierarchy(centre, spread, tau, sigma, unknown)

    def make_prior(self) -> Prior:
        model = self.hierarchy
        scales = {name: Given(stats.lognorm, 1, scale=getattr(model, name)) for name in model.unknown}
        each = Given(stats.norm, loc="alpha", scale="tau" if "tau" in scales else model.tau)
        alpha = Given(stats.norm, model.centre, model.spread)
        return Prior({"alpha": alpha, **scales, "mu": Vector(each, len(self.sample.sizes))})

    def _simulator(self, compiled: Any, **fields: Any) -> Simulator:
        sample, model, groups = self.sample, self.hierarchy, len(self.sample.sizes)
        known = [0 if name in model.unknown else getattr(model, name) for name in ("tau", "sigma")]
        seen = groups if self.alpha_matches == "every group" else 1
        header = *known, 1 + len(model.unknown), groups, seen, len(sample.values), sample.squares
        data = np.concatenate([header, sample.sizes, sample.means, sample.sizes**-0.5])
        return Simulator(compiled=compiled, data=data, **fields)

    def summarise(self, sample: Groups) -> Floats:
        spread = [math.log(sample.within_variance) / 2] if "sigma" in self.hierarchy.unknown else []
        return np.concatenate([sample.means, spread])

    def simulator(self) -> Simulator:
        observed, groups = self.summarise(self.sample), len(self.sample.sizes)
        names = (*(f"mean[{j}]" for j in range(groups)), "log spread")[: len(observed)]
        return self._simulator(
            built_in(simulate_data, SIGNATURE), names=names, observed=observed, cost=30.0 + 5 * groups
        )

    def chosen(self) -> Integers:
        return np.arange(len(self.sample.sizes) + ("sigma" in self.hierarchy.unknown))

    def declared_parts(self) -> tuple[Part, ...]:
        (*above, _), groups = self.prior.laws, len(self.sample.sizes)
        each = [Part(f"mu[{j}]", (len(above) + j,), entry=j, share=1 / groups) for j in range(groups)]
        return *each, *(Part(name, (place,), BLOCKS.index(name)) for place, name in enumerate(above))

    def block_simulator(self) -> Simulator:
        compiled = built_in(simulate_block, BATCH_SIGNATURE)
        return self._simulator(compiled, names=("summary",), observed=np.zeros(1), cost=30.0, batched=True)

    def observed_data(self) -> Floats:
        return self.sample.values

    def values_at(self, theta: Floats, rng: np.random.Generator) -> Floats:
        named, codes = self.prior.named(theta), self.sample.codes
        return named["mu"][codes] + named.get("sigma", self.hierarchy.sigma) * rng.standard_normal(len(codes))

    def simulated_data(self, theta: Floats, stream: Stream) -> Floats:
        draw_keys(stream, key := np.empty(1, np.uint64))
        return self.values_at(np.asarray(theta), np.random.default_rng(key))

    @property
    def posterior(self) -> Posterior:
        return self.remember("posterior", lambda: Posterior(self.sample, self.hierarchy, self.prior))

    def exact(self) -> Exact | None:
        if (grid := self.posterior.grid) is None:
            return Exact(self.posterior.log_evidence, "closed form")
        return Exact(grid.log_evidence, "quadrature") if grid.checked else None

    def exact_density(self, index: int, values: Floats) -> Floats:
        return self.posterior.density(index, values)

    def error_of(self, points: Floats) -> float:
        """The root mean square error in the means and spreads of alpha and mu, in exact standard deviations."""
        draws = points.reshape(-1, points.shape[-1])[:, np.r_[0, self.prior.layout["mu"]]]
        if len(draws) < 2:
            return math.nan
        exact = self.posterior
        gaps = np.hypot(draws.mean(axis=0) - exact.means, draws.std(axis=0, ddof=1) - exact.sds) / exact.sds
        return math.sqrt(np.mean(gaps**2))

    def conclude(self, result: Any) -> None:
        result.extras["error"] = self.error_of(result.points)
        if self.sample.labels:
            result.extras["group_names"] = self.sample.labels

    def label_of(self, name: str) -> str:
        stem, _, place = name.removesuffix("]").partition("[")
        return f"mu[{self.sample.labels[int(place)]}]" if stem == "mu" and place and self.sample.labels else name

    @property
    def observations(self) -> int:
        return len(self.sample.values)

    def explained(self) -> Explained:
        return Explained.of(self.sample.values)

    def used_columns(self) -> tuple[str, ...]:
        return self.sample.columns

    def provenance(self) -> list[str]:
        counts = f"{self.observations:,} values in {len(self.sample.sizes)} groups"
        if self.data is None:
            return [f"Simulated: {counts}."]
        columns = self.sample.columns
        layout = "a column for each" if columns == self.sample.labels else f"of {columns[1]} by {columns[0]}"
        return [f"{self.data.name}: {counts}, {layout}.", *self.data.notes]

    def notes(self) -> list[str]:
        return list(self.sample.notes)
