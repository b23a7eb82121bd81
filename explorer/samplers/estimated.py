"""A general sampler at work on an estimated likelihood."""

from functools import cache
from typing import Any, ClassVar

import numpy as np

from explorer.core.method import Method
from explorer.core.result import Estimate, Result, Work
from explorer.core.run import Run
from explorer.errors import InputError
from explorer.likelihoods.estimator import Estimates, Estimator
from explorer.samplers.pilot import Piloted
from explorer.samplers.proposals import fitted
from explorer.samplers.smc import SMC, SMCRun

FIRST_PLAN = 2000


class Driven(Method):
    """Inherit from this, an estimator and a sampler, and their settings become one method's."""

    #: The two that it is made of.
    parts: ClassVar[tuple[Any, ...]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.parts = cls.__bases__[1:]
        estimator: Any = cls.parts[0]
        sampler: Any = cls.parts[1]
        cls.needs, cls.plots = estimator.needs, estimator.plots + sampler.plots

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        assert isinstance(self, Estimator)
        return EstimatedRun(problem, self, seed, threads, self.estimates(problem, seed, threads))

    def as_source(self) -> str | None:
        if type(self).key != self.parts[1].key:  # a preset has a name of its own
            return None
        values = self.values()
        estimator, sampler = (part(**{name: values[name] for name in part.declared()}) for part in self.parts)
        own = "".join(f", {name}={value!r}" for name, value in sampler.changes().items())
        return f"ex.{self.parts[1].__name__}(likelihood=ex.{estimator!r}{own})"

    def __repr__(self) -> str:
        return (self.as_source() or super().__repr__()).replace("ex.", "")


@cache
def combined(sampler: type[Method], estimator: type) -> type[Method]:
    """The class of a sampler that an estimator drives: a preset, if there is one."""
    from explorer.samplers import presets

    if not issubclass(estimator, Estimator) or issubclass(estimator, Method):
        raise InputError(
            f"likelihood must be an ex.ABCKernel() or an ex.SyntheticLikelihood(), not a {estimator.__name__}."
        )
    if sampler.key not in presets.DRIVABLE:
        raise InputError(f"{sampler.key} cannot take a likelihood. These can: {', '.join(presets.DRIVABLE)}.")
    own = {"key": sampler.key, "label": sampler.label, "__doc__": sampler.__doc__}
    named = (each for each in Driven.__subclasses__() if each.parts == (estimator, sampler))
    return next(named, None) or type(sampler.__name__, (Driven, estimator, sampler), own)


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
            particles = getattr(self.method, "pilot", None) or max(400, 150 * target.dimension)
            pilot = SMC(particles=particles, target_ess=0.5, moves=self.estimates.pilot_moves)
            self.piloted = Piloted(self.method, SMCRun(self.problem, pilot, target), self._follow)

    def _follow(self, pilot: SMCRun) -> Run:
        z = pilot.states[:, 1:]
        pilot.retarget(self.estimates.tuned_target(pilot.target, z[fitted(z).log_density(z).argmax()]))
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
            result = Result(
                problem=self.problem,
                method=self.method,
                seed=self.seed,
                points=np.empty((1, 0, self.problem.prior.dimension)),
                log_likelihood=np.empty((1, 0)),
                effective=0.0,
                finished=False,
                steps=0,
                work=self.work,
                seconds=0.0,
                doubts=["The prior is still being surveyed, so there are no draws yet."],
            )
        result.steps, result.work, result.seconds = self.steps, self.work, self.seconds
        self.estimates.annotate(result)
        return result
