"""Particle methods side by side, each given the same number of particle-steps.

A few are *featured*: they have the user's settings and set off first, so that there is something to see at once.
The rest measure what other settings would have given.
"""

import math
from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import param

from explorer.core.method import Method
from explorer.core.result import Result, Work
from explorer.core.run import Run
from explorer.core.settings import Count
from explorer.filters.filtering import Resampling
from explorer.filters.likelihood import BEST_NOISE
from explorer.likelihoods.estimator import two_figures
from explorer.numerics.threads import for_each
from explorer.samplers.particle.entrants import Entrant, Entry, Standing, marginal
from explorer.samplers.particle.scout import Scout

FEATURED_TURNS, OTHER_TURNS, HEAD_START = 320, 80, 0.25
TRACE_POINTS = 512
STEPS_PER_OBSERVATION, LARGEST_BUDGET = 250_000, 200_000_000
#: Above this noise in the log-likelihood, PMMH is said to stick.
STICKY_NOISE = 2.0


def featured_particles(default: int) -> Count:
    return Count(default, bounds=(2, 10**5), softbounds=(2, 500), doc="Particles in each filter of the runs on show.")


class SideBySide(Resampling, Method):
    budget = Count(
        None,
        bounds=(1000, 10**12),
        softbounds=(10**6, 10**9),
        doc="Particle-steps for each method. By default, 250,000 for each observation, up to 200 million.",
    )
    watched = param.String(None, doc="The parameter by which methods are judged. By default, the second.")

    def place_of_watched(self, problem: Any) -> int:
        return problem.prior.place_of(self.watched) if self.watched else min(1, problem.prior.dimension - 1)


class Turn(NamedTuple):
    """Bring these entries up to this much work."""

    time: float
    entries: tuple[Entry, ...]
    work: float


class SideBySideRun(Run):
    """A step advances the pilot, or the featured entries, or one of the others. The first entry is PMMH."""

    #: The featured entries' kinds.
    kinds: ClassVar[tuple[str, ...]]

    def __init__(self, problem: Any, method: Any, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        self.watched = method.place_of_watched(problem)
        self.budget = method.budget or min(STEPS_PER_OBSERVATION * len(problem.counted()), LARGEST_BUDGET)
        self.filter_settings = {name: getattr(method, name) for name in Resampling.declared()}
        method.options(problem, method.particles)
        euler_steps = getattr(problem, "steps_between", None)
        self.featured = tuple(Entry(kind, method.particles, euler_steps) for kind in self.kinds)
        self.entrants: dict[Entry, Entrant] = {}
        self.others: list[Entry] = []
        self.turns: list[Turn] = []  # those to come, the next one last
        self.scout = Scout(problem, seed, threads)
        self.planned, self.threads = 20 * OTHER_TURNS, self.scout.usable(threads)

    @abstractmethod
    def _others(self) -> list[Entry]:
        """The entries that are not featured. It is asked once the pilot has ended."""

    @abstractmethod
    def _begin(self, entry: Entry) -> Entrant: ...

    def _problem_for(self, entry: Entry) -> Any:
        same = entry.euler_steps == self.featured[0].euler_steps
        return self.problem if same else self.problem.replace(euler_steps=entry.euler_steps)

    def _marginal(self, entry: Entry, **settings: Any) -> Entrant:
        problem, settings = self._problem_for(entry), self.filter_settings | settings
        return marginal(entry, problem, self.scout, self.watched, **settings)

    def _advance(self, most: int) -> None:
        if not self.turns and self.scout.advance():
            self.others = [entry for entry in dict.fromkeys(self._others()) if entry not in self.featured]
            self._plan(0, HEAD_START)
        if not self.turns:
            self.steps += 1
            return
        self._take(turns := self.turns[: -most - 1 : -1])
        del self.turns[-len(turns) :]
        self.steps += len(turns)
        self.finished, self.planned = not self.turns, self.steps + len(self.turns)

    def _take(self, turns: list[Turn]) -> None:
        """Entrants know nothing of one another, so each can take its turns on a thread of its own."""
        entries = list(dict.fromkeys(entry for turn in turns for entry in turn.entries))
        for entry in entries:
            if entry not in self.entrants:
                self.entrants[entry] = self._begin(entry)

        def spend(place: int) -> None:
            for turn in turns:
                if entries[place] in turn.entries:
                    self.entrants[entries[place]].spend(turn.work, turn.work == self.budget)

        for_each(spend, len(entries), self.threads)

    def _steps_to_share(self) -> int:
        return self.threads

    def _plan(self, spent: float, head_start: float) -> None:
        def turns(entries: tuple[Entry, ...], count: int, first: float) -> list[Turn]:
            times, works = np.linspace(first, 1, count), np.linspace(spent, self.budget, count + 1)[1:]
            return [Turn(time, entries, work) for time, work in zip(times.tolist(), works.tolist(), strict=True)]

        # Staggered, or the others would all come in a row, and the featured traces would move in fits and starts.
        lags = np.linspace(1 / OTHER_TURNS, 0, len(self.others), endpoint=False) * (1 - head_start)
        others = [
            turn._replace(time=turn.time - lag)
            for entry, lag in zip(self.others, lags.tolist(), strict=True)
            for turn in turns((entry,), OTHER_TURNS, head_start)
        ]
        self.turns = sorted(turns(self.featured, FEATURED_TURNS, 0) + others, key=lambda turn: turn.time)[::-1]

    def extend(self) -> None:
        if self.finished:
            self.finished, self.budget = False, 2 * self.budget
            self._plan(self.budget / 2, 0)
            self.planned += len(self.turns)

    @property
    def work(self) -> Work:
        return Work("particle-steps", self.scout.work + sum(each.work for each in self.entrants.values()))

    def result(self, most_draws: int | None = None) -> Result:
        first = self.entrants.get(self.featured[0])
        result = self.adopted((first.run if first else self.scout.run).result(most_draws))
        featured = [self.entrants[entry] for entry in self.featured if entry in self.entrants]
        result.log_evidence, result.advice = None, "Raise budget."
        result.extras = {
            "watched": self.problem.prior.names[self.watched],
            "featured": {each.standing.kind: each.standing for each in featured},
            "standings": [self.entrants[entry].standing for entry in sorted(self.entrants)],
        }
        result.traces = {"rivals": {each.standing.kind: each.draws(TRACE_POINTS) for each in featured}}
        result.traces |= {"watched": self.watched, "entries": [*self.featured, *self.others]}
        if first:
            result.traces["pilot"] = self.scout.points[:, self.watched]
            result.doubts[:0] = _sticking(first.standing, result.extras["standings"])
        else:
            result.doubts = ["The pilot run is still looking for the posterior."]
        return result


def particles_for(noise: float, standings: list[Standing], euler_steps: int | None) -> float:
    """The count at which the log-likelihood has this noise. Its variance falls as 1 / particles, once that is small."""
    plain = [each for each in standings if each.kind == "pmmh" and each.euler_steps == euler_steps]
    calm = [each for each in plain if each.noise < STICKY_NOISE] or sorted(plain, key=lambda each: each.particles)[-1:]
    return float(np.mean([each.particles * each.noise**2 for each in calm])) / noise**2 if calm else math.nan


def _sticking(first: Standing, standings: list[Standing]) -> list[str]:
    enough = particles_for(BEST_NOISE, standings, first.euler_steps)
    if not (first.noise > STICKY_NOISE and first.sweeps and first.particles < enough < math.inf):
        return []
    return [
        f"The log-likelihood's noise is ± {first.noise:.2g}, so lucky estimates trap PMMH: it accepts "
        f"{first.acceptance:.1%} of its proposals. Raise particles to about {two_figures(enough):,}."
    ]
