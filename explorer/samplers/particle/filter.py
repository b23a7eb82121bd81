"""A particle filter at fixed parameters: the likelihood with its error, the filtered state, and smoothed paths."""

import math
from typing import Any

import numpy as np
import param

from explorer.core.method import Method
from explorer.core.problem import Exact
from explorer.core.result import Estimate, Result, Work
from explorer.core.run import Run
from explorer.core.settings import Count
from explorer.errors import InputError
from explorer.filters.coherence import density_doubts, guide_doubts
from explorer.filters.filtering import Filtering, Resampling
from explorer.filters.forward import run_filter
from explorer.filters.likelihood import particles_setting
from explorer.filters.problem import DENSITY, HIDDEN_STATE
from explorer.filters.recording import Record, draw_path, record_filter
from explorer.likelihoods.target import LANES, WORTH_SHARING
from explorer.numerics.jit import Floats
from explorer.numerics.random import streams
from explorer.numerics.threads import for_each
from explorer.numerics.weights import log_mean, resample

#: A history of up to this many numbers is kept for plots, even with no smoothing.
SMALL_HISTORY = 3_000_000
USUAL_COST, FEWEST_REPEATS, MOST_REPEATS = 4e8, 4, 200
COLLAPSED, GRAVE_NOISE, FEWEST_ORIGINS, MOST_DRAWS = 1.5, 1.5, 10, 4000


class Filter(Resampling, Method):
    """A particle filter at fixed parameters, repeated to show the scatter of its likelihood."""

    key = "filter"
    cites = "gordon1993, godsill2004 if smoothing=backward"
    needs = frozenset({HIDDEN_STATE})
    plots = ("particles", "ancestry", "filter-ess", "likelihood-spread", "smoothed-path")
    gives_posterior = False

    particles = particles_setting(1000)
    repeats = Count(
        None,
        bounds=(1, 10**6),
        softbounds=(1, 1000),
        doc="Independent filters. By default from 4 to 200, by their cost.",
    )
    smoothing = param.Selector(
        default="none",
        objects=["none", "ancestry", "backward"],
        doc="Draw whole paths by following ancestors, or by backward sampling, which does not collapse.",
    )
    paths = Count(200, bounds=(2, 100_000), softbounds=(10, 1000), doc="How many paths smoothing draws.")

    def idle(self) -> tuple[str, ...]:
        return ("paths",) * (self.smoothing == "none")

    def begin(self, problem: Any, seed: int, threads: int) -> "FilterRun":
        if self.smoothing == "backward" and DENSITY not in problem.abilities:
            raise InputError('Backward sampling needs the model to give log_transition. Use smoothing="ancestry".')
        return FilterRun(problem, self, seed, threads)


class FilterRun(Run):
    """A step is one time of the first filter, then one smoothed path, and then one more whole filter."""

    def __init__(self, problem: Any, method: Filter, seed: int, threads: int) -> None:
        self.filtering = filtering = Filtering(problem, seed, threads)
        super().__init__(problem, method, seed, filtering.threads)
        self.theta, self.options = problem.fixed_theta(), method.options(problem, method.particles)
        length, width, smoothing = filtering.length, filtering.width, method.smoothing != "none"
        history = length * method.particles * (2 + width)
        filtering.check_room((history + method.paths * length * width) * smoothing)
        self.record = Record.blank(length, method.particles, width, smoothing or history <= SMALL_HISTORY)
        self.paths = np.zeros((method.paths * smoothing, length, width))
        self.streams, self.sources = streams(seed, "filters", 1 + LANES), [filtering.source() for _ in range(1 + LANES)]
        #: The first is the recorded filter's. The others are made when a thread needs them.
        self.blocks = {-1: filtering.blocks(method.particles)}
        self.others: list[float] = []
        self.mismatches = guide_doubts(filtering) if method.proposal == "guided" else []
        self.mismatches += density_doubts(filtering) if method.smoothing == "backward" else []
        repeats = int(np.clip(USUAL_COST / filtering.cost(method.particles), FEWEST_REPEATS, MOST_REPEATS))
        self.planned = length + len(self.paths) + (method.repeats or repeats) - 1

    @property
    def work(self) -> Work:
        return self.filtering.work

    def _advance(self, most: int) -> None:
        length, source, ((swarm,), room) = self.filtering.length, self.sources[-1], self.blocks[-1]
        if self.steps < length:
            count = 1 if self.filtering.in_python else min(most, length - self.steps)
            before = swarm.copy() if self.filtering.in_python else swarm  # its step may be abandoned
            given = source, self.options, self.theta, self.streams[-1], before, room
            record_filter(*given, self.steps, self.steps + count, self.record)
            self.filtering.check(source, self.theta)
            if before is not swarm:
                swarm[:] = before
        elif self.steps < length + len(self.paths):
            count, path = 1, self.paths[self.steps - length]
            if self.record.ess[-1]:
                draw_path(
                    source, self.theta, self.streams[-1], self.record, self.method.smoothing == "backward", room, path
                )
                self.filtering.check(source, self.theta)
        else:
            count = self._repeat(min(max(most, 1), self.planned - self.steps))
        self.steps += count
        self.finished = self.steps == self.planned

    def _steps_to_share(self) -> int:
        return min(self.threads, LANES) if self.steps >= self.filtering.length + len(self.paths) else 1

    def _repeat(self, count: int) -> int:
        """Each filter's stream follows from its number, whichever thread runs it."""
        first, found = len(self.others), np.empty(count)
        threads = (
            min(self.threads, count, LANES) if count * self.filtering.cost(self.method.particles) > WORTH_SHARING else 1
        )

        def take(thread: int) -> None:
            if thread not in self.blocks:
                self.blocks[thread] = self.filtering.blocks(self.method.particles)
            (swarm,), room = self.blocks[thread]
            for place in range(count):
                if (lane := (first + place) % LANES) % threads == thread:
                    given = self.sources[lane], self.options, self.theta, self.streams[lane], swarm, room
                    found[place] = run_filter(*given, 0, self.filtering.length)
                    self.filtering.check(self.sources[lane], self.theta)

        for_each(take, threads, threads)
        self.others += found.tolist()
        return count

    def extend(self) -> None:
        if self.finished:
            self.finished, self.planned = False, self.planned + len(self.others) + 1

    def _estimates(self) -> Floats:
        return np.array([self.record.log_likelihood[-1], *self.others] if self.steps >= self.filtering.length else [])

    def estimate(self) -> Estimate | None:
        """The log of the mean of the likelihoods, since it is they that are unbiased."""
        if not len(values := self._estimates()):
            return None
        if (value := log_mean(values)) == -math.inf or len(values) < 2:
            return Estimate(float(value), math.nan)
        return Estimate(float(value), float(np.exp(values - value).std(ddof=1) / math.sqrt(len(values))))

    def result(self, most_draws: int | None = None) -> Result:
        length, estimates = self.filtering.length, self._estimates()
        record, exact = self.record.until(self.steps), self.problem.remember("states", self._exact_states)
        states = self._latest_states(record, most_draws or MOST_DRAWS)
        result = self.result_of(
            self.theta[None, None],
            np.zeros((1, len(states))),
            effective=float(record.ess[-1]) if self.steps else 0.0,
            evidence_name="log-likelihood",
            advice="Raise particles or repeats.",
            remarks=list(self.filtering.dynamics.remarks),
            targeted=f"the latest state, given the data so far and {self.problem.prior.describe(self.theta)}",
        )
        result.posterior = {"state": states[None, :, 0] if states.shape[1] == 1 else states[None]}
        result.exact = exact and Exact(exact.log_likelihood, exact.how)
        finite = estimates[estimates > -np.inf]
        noise = float(finite.std(ddof=1)) if len(finite) > 1 else math.nan
        result.assurance = f"The log-likelihood of one filter has a standard deviation of {noise:.2g}."
        result.assurance = result.assurance if len(finite) > 1 else "One filter gives no error bar. Raise repeats."
        result.traces.update(record=record, theta=self.theta, exact_states=exact, estimates=estimates)
        result.extras.update(theta=self.problem.prior.named(self.theta), log_likelihood=result.log_evidence)
        result.extras.update(log_likelihoods=estimates, log_likelihood_sd=noise, ess=record.ess)
        result.extras.update(resamplings=int(record.resampled.sum()), **_moments("filtered", record.means, record.sds))
        result.doubts += self.mismatches + self._doubts(record, noise)
        paths = self.paths[: max(self.steps - length, 0)]
        if len(paths) > 1 and record.ess[-1]:
            result.traces["paths"] = paths
            result.extras.update(_moments("smoothed", paths.mean(axis=0), paths.std(axis=0, ddof=1)))
            origins = len(np.unique(paths[:, 0], axis=0))
            if self.method.smoothing == "ancestry" and origins < min(FEWEST_ORIGINS, len(paths) / 2):
                result.doubts.append(
                    f"The smoothed paths all descend from {origins} of the first particles, so their early part is "
                    'unreliable. Use smoothing="backward", or raise particles.'
                )
        return result

    def _exact_states(self) -> Any:
        return self.problem.exact_states(self.theta)

    def _latest_states(self, record: Record, most: int) -> Floats:
        count, swarm = self.method.particles, self.blocks[-1][0][0]
        if not self.steps or not record.ess[-1]:
            return np.empty((0, self.filtering.width))
        log_weights, _, states = np.split(swarm[-count * (2 + self.filtering.width) :], [count, 2 * count])
        return states.reshape(count, -1)[resample(log_weights, min(count, most), 0.5)]

    def _doubts(self, record: Record, noise: float) -> list[str]:
        """Steps count from 1 here, as a reader counts rows."""
        if len(dead := np.flatnonzero(record.ess == 0)):
            return [f"No particle could have made the observation at step {dead[0] + 1}: the likelihood is zero."]
        if self.steps < self.filtering.length:
            return [f"The filter has reached step {self.steps:,} of {self.filtering.length:,}."]
        if record.ess.min() < min(COLLAPSED, 0.05 * self.method.particles):
            worst = int(np.argmax(record.ess < COLLAPSED))
            remedy = (
                "Raise threshold." if self.method.threshold < 0.2 else "Check it, guide the filter, or raise particles."
            )
            return [
                f"At step {worst + 1} the ESS fell to {record.ess[worst]:.2f}: almost no particle was near that "
                f"observation, so the likelihood may be far too low. {remedy}"
            ]
        if noise > GRAVE_NOISE:
            return [f"Log-likelihoods scatter by ± {noise:.2g}, so even their mean may be too low. Raise particles."]
        return []


def _moments(kind: str, means: Floats, sds: Floats) -> dict[str, Floats]:
    return {
        f"{kind}_{name}": each[:, 0] if each.shape[1] == 1 else each for name, each in (("mean", means), ("sd", sds))
    }
