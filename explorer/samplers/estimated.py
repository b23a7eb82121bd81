"""A general sampler at work on an estimated likelihood."""

from functools import cache
from typing import Any, ClassVar

import numpy as np

from explorer.core.method import Method
from explorer.core.registry import LIKELIHOODS, METHODS
from explorer.core.result import Estimate, Result, Work
from explorer.core.run import Run
from explorer.core.settings import Count, with_values
from explorer.errors import InputError
from explorer.likelihoods.estimator import Estimates, Estimator
from explorer.samplers.chains import ChainMethod
from explorer.samplers.pilot import Piloted
from explorer.samplers.proposals import fitted
from explorer.samplers.smc import SMCRun, few_particles, pilot_of

FIRST_PLAN = 2000
#: The samplers that stay right when the likelihood is only an estimate.
DRIVABLE = ("metropolis", "smc", "nested", "importance", "tempering", "gpo")
#: By the likelihood's key, the method that it makes with Metropolis.
PRESETS = {
    "abc": "abc-mcmc",
    "synthetic": "bsl",
    "filter": "pmmh",
    "abc-filter": "abc-pmmh",
    "alive": "alive-pmmh",
    "auxiliary": "scientific-model",
}


def short_warmup() -> Count:
    """Estimates are dear, and the pilot has already found the posterior."""
    return Count(250, bounds=(0, 10**9), label="Warm-up", doc=ChainMethod.param.warmup.doc)


class Driven(Method):
    """Inherit from this, an estimator and a sampler, and their settings become one method's."""

    #: The two that it is made of.
    parts: ClassVar[tuple[Any, ...]]
    #: New names for the estimator's settings, where the sampler has the same.
    renamed: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        parts: Any = cls.__bases__[1:]
        cls.parts, cls.needs, cls.plots = parts, parts[0].needs, parts[0].plots + parts[1].plots
        cls.needs |= parts[1].needs - {"a likelihood"}

    @property
    def estimator(self) -> Estimator:
        return self.parts[0](**{name: getattr(self, self.renamed.get(name, name)) for name in self.parts[0].declared()})

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        return EstimatedRun(problem, self, seed, threads, self.estimator.estimates(problem, seed, threads))

    def conclude(self, result: Result) -> None:
        """Add to a result whatever is particular to this pair."""

    def as_source(self) -> str | None:
        if type(self).key != self.parts[1].key:  # a preset has a name of its own
            return None
        lent = self.parts[0].declared().keys() - self.renamed.keys()
        sampler = self.parts[1](**{name: getattr(self, name) for name in self.parts[1].declared() if name not in lent})
        own = "".join(f", {name}={value!r}" for name, value in sampler.changes().items())
        return f"ex.{self.parts[1].__name__}(likelihood=ex.{self.estimator!r}{own})"

    def __repr__(self) -> str:
        return (self.as_source() or super().__repr__()).replace("ex.", "")

    def __reduce__(self) -> tuple:
        if type(self).key != self.parts[1].key:
            return super().__reduce__()
        return _combined_again, (self.parts[1], self.parts[0], self.values())  # its class has no name to import


def _combined_again(sampler: Any, estimator: Any, values: dict[str, Any]) -> Method:
    return with_values(combined(sampler, estimator), values)


@cache
def combined(sampler: type[Method], estimator: type) -> type[Method]:
    """The class of a sampler that an estimator drives: a preset, if there is one."""
    if not issubclass(estimator, Estimator) or issubclass(estimator, Method):
        known = ", ".join(f"ex.{target.partition(':')[2]}()" for target in LIKELIHOODS.targets.values())
        raise InputError(f"likelihood must be one of {known}, not a {estimator.__name__}.")
    if sampler.key not in DRIVABLE and not getattr(sampler, "drives_itself", False):
        raise InputError(f"{sampler.key} cannot take a likelihood. These can: {', '.join(DRIVABLE)}.")
    if sampler.key == "metropolis" and estimator.key in PRESETS:
        return METHODS[PRESETS[estimator.key]]
    shared = sampler.declared().keys() - getattr(sampler, "lent_settings", ())
    renamed = {name: f"{estimator.key}_{name}" for name in estimator.declared() if name in shared}
    own: dict[str, Any] = {"key": sampler.key, "label": sampler.label, "__doc__": sampler.__doc__, "renamed": renamed}
    if getattr(sampler, "drives_itself", False):
        own["begin"] = sampler.begin
    for name, new in renamed.items():
        own[name], own[new] = _unbound(sampler.declared()[name]), _unbound(estimator.declared()[name])
    return type(sampler.__name__, (Driven, estimator, sampler), own)


def _unbound(setting: Any) -> Any:
    return type(setting)(setting.default, bounds=setting.bounds, softbounds=setting.softbounds, doc=setting.doc)


class EstimatedRun(Run):
    """The estimator prepares, a pilot finds the posterior, the estimator is tuned there, and the sampler runs."""

    def __init__(self, problem: Any, method: Any, seed: int, threads: int, estimates: Estimates) -> None:
        super().__init__(problem, method, seed, threads)
        self.estimates, self.planned = estimates, FIRST_PLAN
        self.piloted: Piloted | None = None
        self._prepared = 0

    @property
    def work(self) -> Work:
        return self.estimates.work

    def _advance(self, most: int) -> None:
        if self.piloted:
            try:
                self.piloted._advance(most)
            finally:
                self.steps, self.finished = self._prepared + self.piloted.steps, self.piloted.finished
            self.planned = self._prepared + self.piloted.planned if self.piloted.main or self.finished else FIRST_PLAN
            return
        self.estimates.prepare()
        self.steps = self._prepared = self.steps + 1
        if self.estimates.ready:
            target = self.estimates.pilot_target()
            particles = getattr(self.method, "pilot", None) or few_particles(target.dimension)
            pilot = pilot_of(particles, self.estimates.pilot_moves)
            self.piloted = Piloted(self.method, SMCRun(self.problem, pilot, target), self)

    def after(self, pilot: SMCRun) -> Run:
        z = pilot.states[:, 1:]
        self.estimates.review(z, centre := z[fitted(z).log_density(z).argmax()])
        pilot.retarget(self.estimates.tuned_target(pilot.target, centre))
        # On a flat likelihood every rung but the prior's is alike. States would circle among them unchanged, and
        # return at lags too long for the effective sample size to notice.
        flat = getattr(self.method, "rungs", 2) is None and self.estimates.nearly_flat
        return (self.method.replace(rungs=2) if flat else self.method).after(pilot)

    def extend(self) -> None:
        if self.piloted and self.finished:
            self.piloted.extend()
            self.finished = False

    def estimate(self) -> Estimate | None:
        return self.piloted.estimate() if self.piloted else None

    def result(self, most_draws: int | None = None) -> Result:
        if self.piloted:
            result = self.piloted.result(most_draws)
        else:
            result = self.result_of(
                np.empty((1, 0, self.problem.prior.dimension)),
                np.empty((1, 0)),
                effective=0.0,
                doubts=["The prior is still being surveyed, so there are no draws yet."],
            )
        result.steps, result.work, result.seconds = self.steps, self.work, self.seconds
        self.estimates.annotate(result)
        self.method.conclude(result)
        return result
