"""The rates of a reaction network, from noisy time courses of some of its species."""

from typing import Any

import numpy as np
import param

from explorer.core.problem import Exact
from explorer.core.settings import Count, Data
from explorer.errors import InputError
from explorer.families.quadrature import Grid
from explorer.families.reactions import dynamics, exact
from explorer.families.reactions.course import Course, read_course
from explorer.families.reactions.language import PRESETS, parsed
from explorer.families.reactions.model import Model, frozen, model_of
from explorer.filters import source as filtering
from explorer.filters.problem import Dynamics, ExactStates, StateSpaceProblem
from explorer.likelihoods.lanes import built_in
from explorer.numerics.jit import Floats, Integers
from explorer.numerics.random import Stream, streams
from explorer.priors.prior import Prior
from explorer.samplers.particle.scout import Scout
from explorer.simulators import source as simulating
from explorer.simulators.problem import Simulator, SimulatorProblem, summaries_setting


class GeneExpression(StateSpaceProblem, SimulatorProblem):
    """The rates of a network of reactions, such as a gene's, from noisy counts of its molecules over time."""

    key = "gene-expression"
    cites = "gillespie1977"
    abilities = StateSpaceProblem.abilities | SimulatorProblem.abilities
    default_method = "pmmh"
    datasets = ("mrna-counts", "protein-levels")
    generative = "explorer.families.reactions.generative:CourseData"

    data = Data("mrna-counts", doc="Times and noisy counts: a bundled name, a file or numbers. They may have gaps.")
    columns = param.List(
        None, item_type=str, doc="A column for each observed quantity, and then the same again for any further cells."
    )
    time = param.String(
        None,
        label="Time column",
        doc="The column of times. By default, one that plainly holds them, or else steps of 1.",
    )
    network = param.String(
        "birth-death",
        doc=f"One of {', '.join(PRESETS)}, or your own reactions, as in '0 -> A @ birth; A -> 0 @ 0.1; observe A'.",
    )
    start = param.Number(
        None,
        bounds=(-1e15, 1e15),
        doc="The time of the initial counts. By default 0, or the first observation's if the data set any.",
    )
    most_events = Count(
        None,
        bounds=(10, 10**9),
        doc="A path with more events than this between two observations counts as impossible. "
        "By default 20,000, and 50 more for each molecule that is seen.",
    )
    at = param.List(
        None, doc="The parameters at which filter runs, in the order of the results. By default, ones that fit."
    )
    summaries = summaries_setting(dynamics.SUMMARIES)

    @property
    def course(self) -> Course:
        return self.remember("course", lambda: read_course(self.data, parsed(self.network), self.columns, self.time))

    @property
    def model(self) -> Model:
        return self.remember("model", lambda: model_of(parsed(self.network), self.course, self.start, self.most_events))

    def make_prior(self) -> Prior:
        return Prior({name: frozen(law) for name, law in self.model.laws.items()})

    @property
    def _packed(self) -> Floats:
        return self.remember("packed", lambda: dynamics.packed(self.model, self.course))

    @property
    def _event_cost(self) -> float:
        """Of one interval's events, in units of a particle's share of one reaction."""
        network = self.model.network
        return self.model.events * (2 + len(network.reactions))

    def dynamics(self) -> Dynamics:
        compiled, width = built_in(dynamics.dynamics, filtering.SIGNATURE), len(self.model.network.species)
        return Dynamics(compiled=compiled, data=self._packed, width=width, cost=20 + self._event_cost)

    def observed_data(self) -> Floats:
        values = self.course.values
        return values[:, 0] if values.shape[1] == 1 else values

    def observation_times(self) -> Floats:
        """Further cells follow the first."""
        course = self.course
        return course.times + course.cells * (np.ptp(course.times) + np.median(course.gaps))

    @property
    def quantities(self) -> tuple[str, ...]:
        return self.course.columns[: self.course.values.shape[1]]

    @property
    def state_label(self) -> str:  # type: ignore[override]
        return next(iter(self.model.network.observed[0]))

    @property
    def shown(self) -> int:  # type: ignore[override]
        return self.model.network.species.index(self.state_label)

    @property
    def seen_directly(self) -> bool:  # type: ignore[override]
        return self.model.network.observed[0] == {self.state_label: 1}

    def simulator(self) -> Simulator:
        several, data = len(self.quantities) > 1, self._packed
        names = tuple(f"{name} " * several + summary for name in self.quantities for summary in dynamics.SUMMARIES)
        dynamics.follow(
            np.ones(self.prior.dimension), data, streams(0, "unused", 1)[0], False, own := np.zeros(len(names))
        )
        compiled, cost = built_in(dynamics.simulate, simulating.SIGNATURE), 100 + 3 * self._event_cost
        return Simulator(names=names, observed=own, compiled=compiled, data=data, cost=cost * len(self.course.times))

    def chosen(self) -> Integers:
        return np.add.outer(len(dynamics.SUMMARIES) * np.arange(len(self.quantities)), super().chosen()).ravel()

    def simulation(self, theta: Floats, stream: Stream) -> tuple[Floats, Floats]:
        """Summaries and values, with NaN where the data have gaps, and from wherever the path ran away."""
        like, count = self.observed_data(), len(dynamics.SUMMARIES) * len(self.quantities)
        dynamics.follow(np.array(theta, float), self._packed, stream, True, out := np.full(count + like.size, np.nan))
        return out[:count], out[count:].reshape(like.shape)

    def simulated_data(self, theta: Floats, stream: Stream) -> Floats:
        return self.simulation(theta, stream)[1]

    def value_settings(self) -> list[str]:
        return []

    def fixed_theta(self) -> Floats:
        if self.at is None:
            return self.remember("usual", self.usual_theta)
        names: Any = self.prior.names
        if len(self.at) != len(names) or not all(
            isinstance(each, int | float) and 0 < each < 1e100 for each in self.at
        ):
            raise InputError(f"at needs a positive number for each of {', '.join(names)}.")
        return np.array(self.at, float)

    def usual_theta(self) -> Floats:
        scout = Scout(self, 0, 1)
        while not scout.advance():
            pass
        return self.prior.from_normal(scout.centre)

    @property
    def grid(self) -> Grid | None:
        return self.remember("grid", lambda: exact.grid_of(self.model, self.course))

    def exact(self) -> Exact | None:
        return Exact(self.grid.log_evidence, f"{exact.HOW} and quadrature") if self.grid else None

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        return self.grid.density(index, values) if self.grid else None

    def exact_moments(self) -> tuple[Floats, Floats] | None:
        return self.grid.moments() if self.grid else None

    def exact_states(self, theta: Floats) -> ExactStates | None:
        return exact.exact_states(self.model, self.course, theta)

    def notes(self) -> list[str]:
        """The usual priors need no such check: under them, only paths far above the data can run away."""
        network = self.model.network
        if all(each.rate in network.rates and each.rate not in network.stated for each in network.reactions):
            return []
        share = self.remember("runaways", self._runaway_share)
        note = (
            f"{share:.0%} of paths from the prior have over {self.model.most_events:,} events between two "
            "observations, and so count as impossible. If such paths could fit the data, raise most_events."
        )
        return [note] * bool(share)

    def _runaway_share(self) -> float:
        stream = streams(0, "runaways", 1)[0]
        return float(np.mean([np.isnan(self.simulation(theta, stream)[0][0]) for theta in self.prior.draw(100)]))

    def used_columns(self) -> tuple[str, ...]:
        return self.course.columns

    def provenance(self) -> list[str]:
        course, model = self.course, self.model
        cells = f", as {len(model.starts)} cells" * (len(model.starts) > 1)
        counts = [
            f"{name} at {low:,.0f}" + f" to {high:,.0f}" * int(high > low)
            for name, (low, high) in zip(model.network.species, model.initial[0], strict=True)
        ]
        return [
            f"{self.data.name}: {np.isfinite(course.values).sum():,} values of {', '.join(course.columns)}{cells}.",
            f"Times are from {course.clock}." if course.clock else "Rows are 1 apart, unless time names a column.",
            f"{'The first cell' if cells else 'It'} starts at time {model.starts[0]:g}, with {', '.join(counts)}.",
            f"Priors: {'; '.join(f'{name} ~ {law}' for name, law in model.laws.items())}.",
            *self.data.notes,
        ]
