"""The household problem."""

from typing import Any

import numpy as np
import param
from scipy import stats

from explorer.core.problem import Exact, Explained, refuse_columns_without_data
from explorer.core.settings import Categories, Count, Positive
from explorer.datasets.phrases import counted, quoted
from explorer.errors import InputError
from explorer.families.household.epidemic import Rates, simulated_study
from explorer.families.household.imputing import impute
from explorer.families.household.layout import FIXED, LARGEST_EXACT, Layout, by_kind, laid_out, packed
from explorer.families.household.likelihood import log_likelihood
from explorer.families.household.reading import Names, read_swabs
from explorer.families.household.swabs import MOST_MEMBERS, Swabs
from explorer.families.quadrature import Grid
from explorer.likelihoods.differentiating import by_duals
from explorer.likelihoods.lanes import built_in
from explorer.likelihoods.problem import LikelihoodProblem
from explorer.likelihoods.target import Likelihood
from explorer.numerics.jit import Floats, Integers
from explorer.priors.laws import Given, Vector
from explorer.priors.prior import Prior
from explorer.samplers.jumping.problem import NESTED, Nest

HIDDEN_INFECTIONS = "hidden infections"
AGED = ["community", "transmission", "clearance", "prevalence"]
OF_SIMULATION = (
    *("households", "largest", "visits", "interval", "missing"),
    *("true_community", "true_transmission", "child_effect", "study_seed"),
)
#: By the number of parameters, the dearest call in nanoseconds for which quadrature takes only a second or two.
QUADRATURE_COST = {1: 4e6, 2: 4e5, 3: 2e4}
GRID_POINTS = 36


def _fixable(doc: str, most: float, default: float | None = None) -> param.Number:
    return param.Number(default, allow_None=True, bounds=(0, most), doc=doc)


class _Abilities:
    """A study with a very large household has no exact likelihood."""

    def __get__(self, problem: Any, _: type) -> frozenset[str]:
        return frozenset({HIDDEN_INFECTIONS, NESTED, *["a likelihood"] * (problem is None or problem.summable)})


class HouseholdEpidemic(LikelihoodProblem):
    """An infection that spreads within households and clears again, seen through occasional swabs."""

    key = "household-epidemic"
    cites = "touloupou2018"
    abilities = _Abilities()
    default_method = "missing-data-importance"
    plots = ("marginals", "swabs", "corner", "traces")
    generative = "explorer.families.household.generative:SwabData"
    tied_to_data = ("clearance", "prevalence", "by_age")

    data = Categories(None, doc="Swabs, to replace the simulated study: a row for each swab, or for each person.")
    columns = param.List(None, item_type=str, doc="The column or columns of results. By default, they are found.")
    household = param.String(
        None, label="Household column", doc="The column that names each household. By default, found by name."
    )
    person = param.String(
        None, label="Person column", doc="The column that names each person. By default, found by name."
    )
    time = param.String(
        None,
        label="Time column",
        doc="The column of times, if there is a row for each swab. By default, it is found by name.",
    )
    age = param.String(
        None, label="Age column", doc="The column of ages or of age groups. By default, it is found by name."
    )
    adult_age = param.Number(18, bounds=(0, 200), doc="With a column of ages, the age at which adults begin.")
    step = Positive(
        None,
        bounds=(1e-9, 1e9),
        doc="The model's step, in your unit of time. By default 1, or about a quarter of a long gap between swabs.",
    )

    by_age = param.ListSelector(AGED, objects=AGED, doc="The parameters that differ between age groups.")
    transmission = _fixable("Fixes the rate of infection from housemates. 0 is the model with none.", 1e9)
    clearance = _fixable("Fixes the rate at which carriers clear.", 1e9)
    prevalence = _fixable("Fixes the chance of being a carrier at the first visit.", 1)
    crowding = _fixable("Transmission is divided by the number of housemates to this power. None estimates it.", 5, 1.0)
    prior_rate = Positive(
        None,
        bounds=(1e-9, 1e9),
        softbounds=(0.01, 10),
        doc="The mean of each rate's exponential prior. By default, one event in the usual gap between swabs.",
    )

    households = Count(40, bounds=(1, 100_000), softbounds=(4, 100), doc="Households in the simulated study.")
    largest = param.Integer(
        4,
        bounds=(2, MOST_MEMBERS),
        softbounds=(2, 7),
        label="Largest household",
        doc="The simulated households' sizes run from 2 up to this.",
    )
    visits = param.Integer(
        8, bounds=(2, 1000), softbounds=(2, 16), doc="How many times each simulated household is visited."
    )
    interval = param.Integer(
        4,
        bounds=(1, 100),
        softbounds=(1, 8),
        label="Weeks between visits",
        doc="The weeks between simulated visits. A step of the model is one week.",
    )
    missing = param.Number(
        0.2, bounds=(0, 0.95), softbounds=(0, 0.9), label="Missing swabs", doc="The share of swabs that are not taken."
    )
    true_community = param.Number(
        0.03, bounds=(0, 10), softbounds=(0.01, 0.2), doc="An adult's weekly rate of infection from outside."
    )
    true_transmission = param.Number(
        0.1, bounds=(0, 10), softbounds=(0, 0.5), doc="The weekly rate of infection when all housemates are carriers."
    )
    child_effect = Positive(
        2.0, bounds=(0.1, 10), doc="Children catch it outside and pass it on this much faster, and clear it slower."
    )
    study_seed = param.Integer(1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives another study.")

    @property
    def swabs(self) -> Swabs:
        return self.remember("swabs", self._made)

    def _made(self) -> Swabs:
        if self.data is None:
            return simulated_study(self)
        names = Names(self.household, self.person, self.time, self.age, self.columns)
        return read_swabs(self.data, names, self.adult_age if self.by_age else None, self.step)

    def idle(self) -> tuple[str, ...]:
        """The names of columns stay open without data, since an upload may need them to be read at all."""
        return ("step",) if self.data is None else OF_SIMULATION

    def check(self) -> None:
        refuse_columns_without_data(self)
        super().check()

    @property
    def groups(self) -> int:
        """Those that the model tells apart."""
        return len(self.swabs.groups) if self.by_age else 1

    def _parameters(self) -> dict[str, int]:
        """Those that are estimated, each with how many numbers it has."""
        sizes = dict(zip(Rates._fields, Rates.sizes(self.groups), strict=True))
        return {name: size if name in self.by_age else 1 for name, size in sizes.items() if self._fixed(name) is None}

    def _fixed(self, name: str) -> float | None:
        return None if name == "community" else getattr(self, name)

    def make_prior(self) -> Prior:
        rate = Given(stats.expon, scale=self.prior_rate or 1 / self.swabs.interval)
        others = {"prevalence": Given(stats.uniform), "crowding": Given(stats.uniform, scale=2.0)}
        laws = {name: (others.get(name, rate), size) for name, size in self._parameters().items()}
        return Prior({name: Vector(law, size) if size > 1 else law for name, (law, size) in laws.items()})

    def slots(self) -> tuple[Floats, Integers]:
        """For each number of `Rates`, any fixed value, and its place in theta."""
        sizes, numbers = Rates.sizes(self.groups), np.arange(self.prior.dimension)
        places = [numbers[self.prior.layout[name]] if name in self.prior.laws else FIXED for name in Rates._fields]
        fixed = np.repeat([float(self._fixed(name) or 0) for name in Rates._fields], sizes)
        return fixed, np.concatenate(list(map(np.broadcast_to, places, sizes)))

    def layout(self, exact_up_to: int) -> Layout:
        kinds = self.remember("kinds", lambda: by_kind(self.swabs, self.swabs.group * (self.groups > 1)))
        return self.remember(f"layout {exact_up_to}", lambda: laid_out(kinds, exact_up_to))

    def imputed_likelihood(self, exact_up_to: int, imputations: int) -> Likelihood:
        layout = self.layout(exact_up_to)
        data = packed(layout, self.swabs.step, self.groups, *self.remember("slots", self.slots), imputations)
        cost = layout.cost + imputations * layout.imputation_cost
        return Likelihood(
            compiled=built_in(log_likelihood), gradient=by_duals(log_likelihood, impute), data=data, cost=cost
        )

    @property
    def summable(self) -> bool:
        """Whether the forward algorithm can do every household."""
        return bool(self.swabs.sizes.max() <= LARGEST_EXACT)

    def likelihood(self) -> Likelihood:
        if not self.summable:
            raise InputError(
                f"The exact likelihood takes households of up to {LARGEST_EXACT} people, but one has "
                f"{self.swabs.sizes.max()}. Use missing-data-importance, or give likelihood=ex.Imputation()."
            )
        return self.imputed_likelihood(LARGEST_EXACT, 0)

    def call_seconds(self) -> float:
        """As stated, not timed. It tells a Bayes factor how many further runs it can afford."""
        return self.layout(LARGEST_EXACT).cost / 1e9

    def nested(self) -> Nest:
        models = {0: self.replace(transmission=0.0), 1: self.replace(transmission=self.transmission or None)}
        return Nest("spreads", models, {0: "only from outside", 1: "within households too"})

    @property
    def grid(self) -> Grid | None:
        def made() -> Grid | None:
            affordable = QUADRATURE_COST.get(self.prior.dimension, 0)
            if not (affordable and self.summable and self.layout(LARGEST_EXACT).cost <= affordable):
                return None
            target = self.target(0, 1)
            possible = np.isfinite(target.log_likelihood(np.zeros((1, target.dimension))))
            return Grid(target, GRID_POINTS).checked if possible else None

        return self.remember("grid", made)

    def exact(self) -> Exact | None:
        return Exact(self.grid.log_evidence, "forward algorithm and quadrature") if self.grid else None

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        return self.grid.density(index, values) if self.grid else None

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        named: dict[str, Any] = self.prior.named(points)
        if self._parameters().get("transmission", 1) > 1:
            named["transmission"] = named["transmission"].reshape(*points.shape[:-1], self.groups, self.groups)
        return named

    def label_of(self, name: str) -> str:
        stem, _, index = name.partition("[")
        groups = [self.swabs.groups[int(each)] for each in index.removesuffix("]").split(",") if each]
        return f"{stem}, {' to '.join(groups)}" if groups else name

    @property
    def observations(self) -> int:
        return len(self.swabs.positive)

    def explained(self) -> Explained:
        return Explained({"swabs": self.swabs.positive.astype(float)})

    def used_columns(self) -> tuple[str, ...]:
        return self.swabs.columns

    def provenance(self) -> list[str]:
        swabs = self.swabs
        people = f"{len(swabs.group):,} people in {counted(len(swabs.sizes), 'household')}"
        contents = f"{counted(len(swabs.positive), 'swab')} of {people}, {swabs.positive.sum():,} positive."
        contents += f" Rates are per {swabs.unit}, in steps of {swabs.step:g}."
        contents += f" The age groups are, from 0: {', '.join(map(quoted, swabs.groups))}." * (self.groups > 1)
        if self.data is None:
            return [f"A simulated study: {contents}"]
        return [f"{self.data.name}: {contents}", *self.data.notes]

    def notes(self) -> list[str]:
        return list(self.swabs.notes)
