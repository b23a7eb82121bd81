"""The particle filter as an unbiased estimate of the likelihood, and its correlated form.

The correlated form gives each time a random key, which seeds all of that step's draws. A proposal renews one
stretch of the keys and keeps the rest (Tran, Kohn, Quiroz and Villani 2016), and particles are sorted before they
are resampled. Unlike a Crank-Nicolson move on normals, that works whatever a user's functions draw.
"""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from explorer.core.plotting import Listed
from explorer.core.result import Result, Work
from explorer.core.settings import Count
from explorer.filters import forward
from explorer.filters.coherence import guide_doubts
from explorer.filters.filtering import MOST_NUMBERS, Filtering, Resampling
from explorer.filters.forward import OPTIONS, SORTED, THRESHOLD, run_filter
from explorer.filters.problem import HIDDEN_STATE, StateSpaceProblem
from explorer.filters.source import LENGTH
from explorer.likelihoods.estimator import GRAVE_NOISE, Estimates, Estimator, noise_at, two_figures
from explorer.likelihoods.target import Target
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, local_words
from explorer.numerics.random import KEY_WORDS, STATE_WORDS, Stream, integer, new_keys, unlock
from explorer.numerics.vector import copy

#: A lane's data: the filter's options, these, the filter, its bench, two sets of keys and a source.
RENEWED, KEYED, BENCH, KEYS, SOURCE, SWARM = range(OPTIONS, OPTIONS + 6)
#: The standard deviation of the log-likelihood at which a chain is cheapest (Doucet et al. 2015).
BEST_NOISE = 1.1
FEWEST, FIRST_TRY, TUNINGS, MOST_GROWTH = 16, 64, 4, 64
#: The correlated form needs about this share of the particles.
CORRELATED_SHARE = 0.25


def particles_setting(default: int | None, more: str = "") -> Count:
    return Count(default, bounds=(1, 10**7), softbounds=(2, 2000), doc=f"Particles in each filter. {more}".strip())


class ParticleFilter(Resampling, Estimator):
    """A particle filter's unbiased estimate of the likelihood."""

    key = "filter"
    cites = "andrieu2010, gordon1993, doucet2015 unless particles, dau2022"
    needs = frozenset({HIDDEN_STATE})
    plots: ClassVar[tuple[Listed, ...]] = ()

    particles = particles_setting(None, "By default, enough to bring the log-likelihood's noise to about 1.")

    def estimates(self, problem: Any, seed: int, threads: int) -> "FilterEstimates":
        return FilterEstimates(self, problem, seed, threads)


class TunedEstimates(Estimates):
    """Those of any filter whose particles can be tuned to the best noise."""

    pilot_moves = 2
    ready = True
    particles: int
    noise: float

    def prepare(self) -> None:
        """There is nothing to do."""

    def _tune(self, noise_with: Callable[[int], float], fewest: int, most: float) -> None:
        """Start from the particles and the noise as they stand."""
        for _ in range(TUNINGS):
            wanted = int(np.clip(self._enough(), max(fewest, self.particles / 4), min(4 * self.particles, most)))
            if 0.75 < wanted / self.particles < 1.33:
                break
            self.particles, self.noise = wanted, noise_with(wanted)

    def _enough(self) -> int:
        return two_figures(self.particles * min(self.noise / BEST_NOISE, 100) ** 2)

    def _report_noise(self, result: Result, grave: float = GRAVE_NOISE, alternative: str = "") -> None:
        result.extras.update(particles=self.particles, log_likelihood_sd=self.noise)
        noisy = self.noise > 1.5 * BEST_NOISE
        remedy = (
            f"Raise particles to about {self._enough():,}{alternative}." if noisy else f"Raise sweeps{alternative}."
        )
        if self.noise > grave:
            trap = f"The log-likelihood's noise is ± {self.noise:.3g}, so lucky estimates trap the sampler."
            result.doubts.insert(0, f"{trap} {remedy}")
        if result.effective is None:
            result.advice = remedy


class FilterEstimates(TunedEstimates):
    def __init__(
        self, settings: ParticleFilter, problem: Any, seed: int, threads: int, filtering: Filtering | None = None
    ) -> None:
        self.settings, self.problem, self.filtering = settings, problem, filtering or Filtering(problem, seed, threads)
        #: The share of the keys that each proposal keeps.
        self.correlation, self.noise = 0.0, math.nan
        self.particles = self.first = settings.particles or max(FIRST_TRY, self.filtering.length // 12)
        settings.options(problem, self.particles)
        self.mismatches = guide_doubts(self.filtering) if settings.proposal == "guided" else []

    def _target(self, particles: int, correlation: float = 0.0) -> Target:
        filtering, options = self.filtering, self.settings.options(self.problem, particles)
        if correlation:  # a change in when it resamples would undo the correlation
            options[[THRESHOLD, SORTED]] = 1
        sizes = forward.swarm_size(particles, filtering.width), forward.bench_size(particles, filtering.width)
        ends = SWARM + np.cumsum([*sizes, 2 * KEY_WORDS * filtering.length * bool(correlation)])
        renewed = math.ceil((1 - correlation) * filtering.length) * bool(correlation)
        cost = filtering.cost(particles) * (3 if correlation else 1)
        return filtering.target(_log_likelihood, np.r_[options, renewed, 0, ends], int(ends[-1] - SWARM), cost)

    def pilot_target(self) -> Target:
        """A chain with too few particles should stick, but its pilot should not."""
        self.first = max(self.particles, FEWEST)
        return self._target(self.first)

    def tuned_target(self, pilot: Target, centre: Floats) -> Target:
        most = min(MOST_GROWTH * self.first, MOST_NUMBERS // 8 // (2 + self.filtering.width) - 8)
        self.noise = noise_at(pilot if self.particles == self.first else self._target(self.particles), centre)
        if not self.settings.particles:
            self._tune(lambda particles: noise_at(self._target(particles), centre), FEWEST, most)
        if self.correlation and not self.settings.particles:
            self.particles = max(FEWEST, two_figures(CORRELATED_SHARE * self.particles))
            self.noise = noise_at(self._target(self.particles), centre)
        return self.chain_target(pilot)

    def chain_target(self, pilot: Target) -> Target:
        """With the particles as they stand."""
        unchanged = self.particles == self.first and not self.correlation
        return pilot if unchanged else self._target(self.particles, self.correlation)

    @property
    def work(self) -> Work:
        return self.filtering.work

    def annotate(self, result: Result) -> None:
        self.filtering.dynamics.annotate(result)
        result.remarks += self.filtering.dynamics.remarks + unused_values(self.problem)
        self._report_noise(result, (2 if self.correlation else 1) * GRAVE_NOISE)
        result.doubts[:0] = self.mismatches


def unused_values(problem: StateSpaceProblem) -> tuple[str, ...]:
    """Someone who sets a parameter may believe that they have fixed it."""
    names = [name for name in problem.value_settings() if name in problem.changes()]
    return tuple(f"Setting {name} fixes it only for filter. Here it is estimated." for name in names[:1])


@kernel_inline
def _keys(data: Floats) -> tuple[Stream, Stream]:
    """Those of the chain's state, and those of the last estimate."""
    both = data[int(data[KEYS]) : int(data[SOURCE])].view(np.uint64)
    return both[: len(both) // 2], both[len(both) // 2 :]


@kernel_part
def _estimate(theta: Floats, data: Floats, stream: Stream) -> float:
    source, block, room = (
        data[int(data[SOURCE]) :],
        data[SWARM : int(data[BENCH])],
        data[int(data[BENCH]) : int(data[KEYS])],
    )
    length, (kept, keys), own = int(source[LENGTH]), _keys(data), local_words(STATE_WORDS)
    if not data[RENEWED]:
        return run_filter(source, data, theta, stream, block, room, 0, length)
    copy(kept.view(np.float64), keys.view(np.float64))
    first, result = integer(stream, length), 0.0
    for later in range(int(data[RENEWED]) if data[KEYED] else length):
        t = (first + later) % length
        new_keys(stream, keys[KEY_WORDS * t : KEY_WORDS * (t + 1)])
    for t in range(length):
        unlock(keys[KEY_WORDS * t :], own)
        result = run_filter(source, data, theta, own, block, room, t, t + 1)
        if not np.isfinite(result):
            break
    return result


def _log_likelihood(theta: Floats, data: Floats, stream: Stream) -> float:
    return _estimate(theta, data, stream)


@kernel
def _keep_keys(data: Floats) -> None:
    kept, keys = _keys(data)
    copy(keys.view(np.float64), kept.view(np.float64))
    data[KEYED] = 1


def after_correlated_move(data: Floats, moved: bool, log_likelihood: float, stream: Stream, carried: Floats) -> float:
    if moved:
        _keep_keys(data)
    return log_likelihood
