"""Likelihood-free nested sampling: a particle filter that drives a nested sampler fit for its noise."""

from typing import Any, ClassVar

import numpy as np
import param

from explorer.core.method import Method
from explorer.core.plotting import Listed
from explorer.core.result import Result, Work
from explorer.core.run import Run
from explorer.core.settings import Count, Positive
from explorer.errors import InputError
from explorer.filters.likelihood import FilterEstimates, ParticleFilter
from explorer.likelihoods.estimator import two_figures
from explorer.likelihoods.target import Target
from explorer.numerics.gaussian import log_densities
from explorer.samplers.estimated import Driven, EstimatedRun
from explorer.samplers.nested import Nested
from explorer.samplers.noisy_nested.focus import FocusedRun
from explorer.samplers.noisy_nested.run import NoisyNestedRun
from explorer.samplers.proposals import fitted
from explorer.samplers.smc import SMCRun

#: The evidence's variance is about the information over the live points, so this many for each nat give ± 0.08.
POINTS_A_NAT, FEWEST_POINTS, MOST_POINTS = 160, 1000, 10_000
#: A filter's nanoseconds times the nats, beyond which a run is focused, and the most parameters for that.
DEAR, MOST_FOCUSED = 4e5, 8


class NoisyNested(Method):
    """The sampler's half of `LFNested`."""

    plots: ClassVar[tuple[Listed, ...]] = ("live-points", "dead-and-live", "evidence", "ranks")
    #: `Nested`'s own rule for stopping is not used.
    remaining = None

    live_points = Count(
        None,
        bounds=(10, 100_000),
        softbounds=(10, 5000),
        doc="The error falls as the root of the number of live points. By default 1,000, or more for sharp data.",
    )
    dying = param.Number(
        0.1, bounds=(0.001, 0.5), softbounds=(0.02, 0.5), doc="The share of the live points that dies in each round."
    )
    weights = param.Selector(
        default="unbiased",
        objects=["unbiased", "authors"],
        doc="The prior mass that a dead point stands for. The authors' weights make the evidence too high.",
    )
    precision = Positive(
        None,
        bounds=(1e-6, 1),
        softbounds=(1e-4, 0.3),
        doc="Stop once no more rounds could take this much off the log evidence's error. "
        "By default 0.01, or 0.02 if focused, and then it goes on until there are enough effective draws.",
    )
    cut = param.Number(
        0.001,
        bounds=(0, 0.9),
        softbounds=(0, 0.9),
        doc="The share of the live points, those of least density, that the region for new ones need not hold.",
    )
    sampling = param.Selector(
        default="auto",
        objects=["auto", "density", "chains"],
        doc="Draw new points within the fitted density, or by Markov chains. "
        "By default it changes to chains once fewer than 1 in 40 are kept.",
    )
    moves = param.Integer(None, bounds=Nested.param.moves.bounds, softbounds=(1, 40), doc=Nested.param.moves.doc)


class LFNested(Driven, ParticleFilter, NoisyNested):
    """Likelihood-free nested sampling: the posterior and an unbiased evidence from a particle filter."""

    key = "lf-nested"
    cites = "mikelson2020"
    label = "LF nested"

    focus = param.Boolean(
        None,
        allow_None=True,
        doc="Begin around a pilot's draws rather than at the prior, which takes far fewer filters. "
        "By default it does if they are dear, and live_points and sampling are left alone.",
    )

    def after(self, pilot: SMCRun) -> NoisyNestedRun:
        z, target = pilot.states[:, 1:], pilot.target
        information = 1 + np.mean(fitted(z).log_density(z) - log_densities(z))  # the filter's luck adds about 1
        free = self.focus is None and not self.live_points and self.sampling == "auto"
        if self.focus or (free and target.cost * information > DEAR and target.dimension <= MOST_FOCUSED):
            return FocusedRun(pilot.problem, self, target, self.live_points or FEWEST_POINTS, z)
        usual = two_figures(np.clip(POINTS_A_NAT * information, FEWEST_POINTS, MOST_POINTS))
        return NoisyNestedRun(pilot.problem, self, target, self.live_points or usual)

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        if self.focus and self.sampling == "chains":
            raise InputError("A focused run cannot use Markov chains. Leave out focus or sampling.")
        if self.particles and self.live_points and not self.focus:
            return UnpilotedRun(problem, self, _AsGiven(self.estimator, problem, seed, threads))
        return EstimatedRun(problem, self, seed, threads, _Ample(self.estimator, problem, seed, threads))


class _Ample(FilterEstimates):
    def _enough(self) -> int:
        """The noise is measured at the posterior's heart. Where it is worse, the rare lucky estimates that hold the
        evidence would go unseen. Steadier filters also pay for themselves, since fewer are needed.
        """
        return max(self.first, 2 * super()._enough())


class _AsGiven(FilterEstimates):
    def target(self) -> Target:
        return self._target(self.particles)


class UnpilotedRun(NoisyNestedRun):
    """With both its counts given, a pilot would have nothing to choose."""

    def __init__(self, problem: Any, method: LFNested, estimates: _AsGiven) -> None:
        self.estimates = estimates
        super().__init__(problem, method, estimates.target(), method.live_points)

    @property
    def work(self) -> Work:
        return self.estimates.work

    def result(self, most_draws: int | None = None) -> Result:
        self.estimates.annotate(result := super().result(most_draws))
        return result
