"""The tracking problem."""

import math
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
import param
from scipy import stats

from explorer.core.problem import Exact, Explained, refuse_columns_without_data
from explorer.core.settings import Count, Data, Positive
from explorer.errors import InputError
from explorer.families.tracking.exact import Enumeration, integrated, log_joint_by_count, summed
from explorer.families.tracking.model import CENTRES, ROWS, WIDTHS
from explorer.families.tracking.scenes import SCENES, simulated_sightings
from explorer.families.tracking.sightings import FEWEST, MOST, Sightings, read_sightings
from explorer.likelihoods.problem import PriorProblem
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats
from explorer.priors.prior import Prior

SIGHTINGS = "sightings to associate"
OF_SCENE = "scene", "targets", "sightings", "watch", "false_share", "scene_seed"
CHANCES = "birth_chance", "clutter"
WITH_UNITS = "reversion", "volatility", "noise_sd", "turnover"
#: How far a fixed value may lie from its prior's median. Further out, a Kalman filter loses all its digits.
FARTHEST = 1e6
LEARNT = "By default it is learnt."


def _fixable(doc: str, low: float, high: float) -> Positive:
    return Positive(None, bounds=(1e-100, 1e100), softbounds=(low, high), doc=f"{doc} {LEARNT}")


@cache
def _standard(names: tuple[str, ...]) -> Prior:
    return Prior(dict.fromkeys(names, stats.norm()))


class Tracking(PriorProblem):
    """An unknown number of targets that roam about their homes, from unlabelled sightings with clutter among them."""

    key = "tracking"
    cites = "sarkka2007, kokkala2015"
    abilities = frozenset({SIGHTINGS})
    default_method = "particle-gibbs"
    plots = ("tracks", "target-count", "learnt", "chain-agreement", "corner")
    live_draws = 400
    generative = "explorer.families.tracking.generative:SightingData"

    data = Data(
        None, doc="Sightings to replace the simulated ones: a row each, with a time and one or two coordinates."
    )
    columns = param.List(None, item_type=str, doc="The columns of the coordinates. By default, found by name.")
    time = param.String(None, label="Time column", doc="The column of times or dates. By default, found by name.")

    births = param.Selector(
        default="closed",
        objects=["closed", "steady"],
        doc="New targets grow rarer as a population runs out of unseen ones, or else keep a steady chance.",
    )
    death_after = Positive(
        None,
        bounds=(1e-100, 1e100),
        softbounds=(0.05, 50),
        doc="A target unseen for longer is dead. By default it only fades, at the rate turnover.",
    )
    reversion = _fixable("The rate at which a target is drawn back to its home.", 0.02, 20)
    volatility = _fixable("The sd of a target's free movement in one unit of time.", 0.5, 50)
    noise_sd = _fixable("The sd of a sighting about the target's position.", 0.05, 10)
    population = _fixable("With closed births, the expected number about at a time, seen or not.", 1, 100)
    birth_chance = param.Number(
        None,
        bounds=(1e-6, 0.999),
        doc=f"With steady births, the chance that a true sighting is of a newcomer. {LEARNT}",
    )
    unevenness = param.Number(
        None,
        bounds=(0, 1000),
        softbounds=(0, 3),
        doc=f"The squared relative sd of targets' rates of being seen. {LEARNT}",
    )
    clutter = param.Number(
        None, bounds=(0, 0.99), softbounds=(0, 0.5), doc=f"The chance that a sighting is of no target. {LEARNT}"
    )
    turnover = param.Number(
        None,
        bounds=(0, 1e100),
        softbounds=(0, 5),
        doc=f"The rate at which a target that goes unseen fades, and makes room for newcomers. {LEARNT}",
    )
    reversion_prior = Positive(
        None,
        bounds=(1e-100, 1e100),
        softbounds=(0.05, 5),
        doc="The prior median of reversion. By default, 3 divided by the span of the times.",
    )
    reversion_width = Positive(1.5, bounds=(0.01, 3), softbounds=(0.2, 3), doc="The prior sd of the log of reversion.")

    scene = param.Selector(default="wanderers", objects=list(SCENES), doc="The kind of scene that is simulated.")
    targets = param.Integer(8, bounds=(1, MOST), softbounds=(1, 50), doc="The true number of simulated targets.")
    sightings = Count(60, bounds=(FEWEST, MOST), softbounds=(5, 400), doc="How many sightings are simulated.")
    watch = Positive(
        1.0,
        bounds=(0.001, 1000),
        softbounds=(0.2, 50),
        label="Length of watch",
        doc="How long the scene is watched, against its usual time.",
    )
    false_share = param.Number(
        0.0, bounds=(0, 0.9), softbounds=(0, 0.4), label="False sightings", doc="The true chance of clutter."
    )
    scene_seed = param.Integer(1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives another scene.")

    @property
    def seen(self) -> Sightings:
        if self.data is None:
            return self.remember("seen", lambda: simulated_sightings(self))
        return self.remember("seen", lambda: read_sightings(self.data, self.columns, self.time))

    @property
    def laws(self) -> dict[str, tuple[float, float, float]]:
        """In the model's order: the log of each parameter's unit, and the mean and sd of its log in that unit."""
        return self.remember("laws", self._laws)

    def _laws(self) -> dict[str, tuple[float, float, float]]:
        span, spread = self.seen.span, self.seen.spread
        arrivals = {"population": (1, math.sqrt(self.observations), 1.2), "birth_chance": (1, 0.2, 1.2)}
        del arrivals[self._other_births]
        priors: dict[str, tuple[float, float, float]] = {
            "reversion": (1 / span, self.reversion_prior * span if self.reversion_prior else 3, self.reversion_width),
            "volatility": (spread / math.sqrt(span), 0.4, 1.5),
            "noise_sd": (spread, 0.02, 1.3),
            **arrivals,
            "unevenness": (1, 0.15, 1.2),
            "clutter": (1, 0.03, 1.5),
            "turnover": (1 / span, 0.2, 2.0),
        }
        laws = {}
        for name, (unit, usual, width) in priors.items():
            median = usual
            if (fixed := getattr(self, name)) is not None:
                median, width = fixed / (1 - fixed) if name in CHANCES else fixed / unit, 0.0
            if name in WITH_UNITS and median and not 1 / FARTHEST < median < FARTHEST:
                raise InputError(
                    f"For these sightings {name} must lie between {unit / FARTHEST:.3g} and {unit * FARTHEST:.3g}, "
                    f"not at {median * unit:g}. Check its units."
                )
            laws[name] = math.log(unit), math.log(median) if median else -math.inf, width
        return laws

    @property
    def _other_births(self) -> str:
        return "birth_chance" if self.births == "closed" else "population"

    @property
    def free(self) -> tuple[str, ...]:
        return tuple(name for name, law in self.laws.items() if law[2])

    @property
    def rows(self) -> Floats:
        return self.source[ROWS:].reshape(-1, 4)

    @property
    def source(self) -> Floats:
        """Everything that kernels need, laid out as `model` describes."""
        return self.remember("source", self._source)

    def _source(self) -> Floats:
        seen, source = self.seen, np.zeros(ROWS + 4 * self.observations)
        (count, dimensions), rows = seen.places.shape, source[ROWS:].reshape(-1, 4)
        # A gap of just `death_after`, as whole days often give, must not be lost to rounding.
        death_after = (self.death_after or math.inf) / seen.span * (1 + 1e-9)
        log_units = -count * dimensions * (HALF_LOG_2PI + math.log(seen.spread))
        rounding = (seen.grain / seen.spread) ** 2 / 12
        regions = np.resize(seen.spreads / seen.spread, 2) ** 2
        source[:CENTRES] = count, dimensions, death_after, self.births == "steady", rounding, log_units, *regions
        _, source[CENTRES:WIDTHS], source[WIDTHS:ROWS] = zip(*self.laws.values(), strict=True)
        rows[:, 0] = times = (seen.times - seen.times[0]) / seen.span
        rows[:, 1 : 1 + dimensions] = seen.offsets / seen.spread
        rows[:, 3] = np.arange(count) - np.searchsorted(times, times - death_after)
        return source

    def make_prior(self) -> Prior:
        """Of standard normals, which `points` turns into the parameters."""
        if not self.free:
            raise InputError("Every parameter is fixed. Leave at least one to be learnt.")
        return _standard(self.free)

    def _free_laws(self) -> tuple[Floats, Floats, np.ndarray]:
        units, centres, widths = np.array([law for law in self.laws.values() if law[2]]).T
        return units + centres, widths, np.array([name in CHANCES for name in self.free])

    def points(self, thetas: Floats) -> Floats:
        centres, widths, chances = self._free_laws()
        values = np.exp(centres + widths * thetas)
        return values / (1 + chances * values)

    def normals(self, points: Floats) -> Floats:
        """The inverse of `points`."""
        centres, widths, chances = self._free_laws()
        return (np.log(points / (1 - chances * points)) - centres) / widths

    def parameters(self, points: Floats) -> dict[str, Floats]:
        """Every parameter by name, the fixed ones too."""
        free = self.prior.named(points)
        return {
            name: free[name] if name in free else np.full(points.shape[:-1], getattr(self, name)) for name in self.laws
        }

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        """A result's points hold the free parameters, and then the number of targets."""
        named, every = self.prior.named(points) | {"targets": points[..., -1]}, self.parameters(points)
        if named.keys() & {"reversion", "volatility"}:
            named["range_sd"] = every["volatility"] / np.sqrt(2 * every["reversion"])
        return named

    def discrete(self) -> tuple[str, ...]:
        return ("targets",)

    def label_of(self, name: str) -> str:
        unit, time = self.seen.unit, self.seen.time_unit
        rate = time and f"per {time.removesuffix('s') or time}"
        units = {"noise_sd": unit, "range_sd": unit, "reversion": rate, "turnover": rate}
        return f"{name} ({units[name]})" if units.get(name) else name

    def idle(self) -> tuple[str, ...]:
        prior = ("reversion_prior", "reversion_width") * (self.reversion is not None)
        return self._other_births, *prior, *OF_SCENE * (self.data is not None)

    def admit(self, method: Any) -> None:
        if method.emulates:
            raise InputError(f"{method.key}'s surrogate cannot carry the number of targets. Use pmmh or smc.")

    def check(self) -> None:
        refuse_columns_without_data(self)
        super().check()

    def enumerated(self, **values: float) -> Enumeration:
        """For up to 8 sightings: the log-likelihood, and the chance of each count, at values of the free parameters."""
        if set(values) != set(self.free):
            raise InputError(f"Give a value for each of {', '.join(self.free)}, and for nothing else.")
        self.replace(**values).laws  # noqa: B018 (which refuses any that is out of bounds)
        return summed(log_joint_by_count(self, np.array([[values[name] for name in self.free]], float)))

    @property
    def exact_posterior(self) -> Enumeration | None:
        return self.remember("exact", lambda: integrated(self))

    def exact(self) -> Exact | None:
        return (known := self.exact_posterior) and Exact(known.log_total, "every association, and quadrature")

    def partition(self, result: Any) -> Any:
        return resolve_name("explorer.families.tracking.findings:partition")(result)

    def asides(self, result: Any) -> list[tuple[str, Any, str]]:
        return resolve_name("explorer.families.tracking.findings:tables")(result)

    @property
    def observations(self) -> int:
        return len(self.seen.times)

    def explained(self) -> Explained:
        return Explained.of(self.seen.places)

    def used_columns(self) -> tuple[str, ...]:
        return self.seen.columns

    def provenance(self) -> list[str]:
        seen = self.seen
        if self.data is None:
            return [
                f"Simulated: {len(seen.times):,} sightings of {seen.true_count or 'some'} {SCENES[self.scene].about}."
            ]
        where = " and ".join(seen.labels)
        return [f"{self.data.name}: {len(seen.times):,} sightings at {where}, by {seen.time_label}.", *self.data.notes]

    def notes(self) -> list[str]:
        ignored = f"{self._other_births} has no effect while births is {self.births}."
        return [*self.seen.notes, *[ignored] * (getattr(self, self._other_births) is not None)]
