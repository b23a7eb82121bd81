"""The alive particle filter as an estimate of the likelihood of a series of counts."""

import math
from typing import Any, ClassVar

import numpy as np
import param

from explorer.core.plotting import Listed
from explorer.core.result import Result, Work
from explorer.core.settings import Count
from explorer.errors import InputError
from explorer.filters import alive_steps
from explorer.filters.alive_steps import CAPPED, LOST, MATCHES, OPTIONS, SIMULATIONS, TALLIES, VISITS
from explorer.filters.counting import COUNTS, MOST_TOLERANCE, CountProblem
from explorer.filters.filtering import PYTHON_COST, Filtering
from explorer.filters.likelihood import BEST_NOISE, FEWEST, TunedEstimates
from explorer.likelihoods.estimator import GRAVE_NOISE, Estimator, OwnDataTarget, noise_at, two_figures
from explorer.likelihoods.target import Target
from explorer.numerics.jit import Floats

AT_CAP = "rescue", "count", "reject"
#: Simulations for each particle: the usual cap, and what an observation is taken to need until that is measured.
USUAL_CAP, USUAL_NEED = 100, 16
#: A default cap is tried at these multiples, and then set to give the rarest observation this many matches.
CAP_GROWTH, RAREST_MATCHES = (4, 16, 64), 20
MOST_GROWTH, MOST_NAMED = 8, 6
#: Proposals far from the posterior may well give zero, but they are fewer than this.
MOST_LOST = 0.25
RESCUE_COST = 30.0  # nanoseconds for each particle


class AliveFilter(Estimator):
    """The alive particle filter, which simulates each count until enough simulations match it."""

    key = "alive"
    cites = "drovandi2016, jasra2013, sherlock2026, andrieu2010, dau2022"
    needs = frozenset({COUNTS})
    plots: ClassVar[tuple[Listed, ...]] = ("alive-simulations",)

    particles = Count(
        None,
        bounds=(2, 10**6),
        softbounds=(8, 500),
        doc="Matches to keep of each observation. By default, enough to bring the log-likelihood's noise to about 1.",
    )
    tolerance = param.Integer(
        0,
        bounds=(0, MOST_TOLERANCE),
        softbounds=(0, 3),
        doc="How far a simulated count may be from the observed one. Above 0, the model gains uniform noise.",
    )
    cap = Count(
        None,
        bounds=(3, 10**8),
        softbounds=(500, 100_000),
        doc="The most simulations of one observation. By default 100 for each particle, or more if that helps.",
    )
    at_cap = param.Selector(
        default=AT_CAP[0],
        objects=list(AT_CAP),
        label="At the cap",
        doc="rescue computes the chance of a rare observation exactly if the model can, and otherwise counts. count "
        "takes the share that matched, which is unbiased but may be zero. reject gives zero, which is biased.",
    )
    estimate = param.Selector(
        default="unbiased",
        objects=["unbiased", "steady"],
        doc="steady adds one to the matches and to the simulations. It is never zero, and it is biased.",
    )

    def estimates(self, problem: Any, seed: int, threads: int) -> "AliveEstimates":
        return AliveEstimates(
            AliveFilter(**{name: getattr(self, name) for name in AliveFilter.declared()}), problem, seed, threads
        )


class AliveTarget(OwnDataTarget):
    zero_at_centre = False

    def lost_share(self) -> float:
        """Of its estimates, those that were zero."""
        tallies = self.tallies()
        return float(tallies[LOST].sum() / max(tallies[VISITS, 0], 1))

    @property
    def hopeless(self) -> bool:
        """Whether a chain's estimates are so often zero that no length of run would help."""
        return self.zero_at_centre or self.lost_share() > MOST_LOST

    def tallies(self) -> Floats:
        """By kind and time, over all its lanes."""
        length, first = self.owner.length, OPTIONS + self.owner.length
        each = [state[0][first : first + TALLIES * length] for state in self._lane_states]
        return np.sum([np.zeros(TALLIES * length), *each], axis=0).reshape(TALLIES, length)


class AliveEstimates(TunedEstimates):
    def __init__(self, settings: AliveFilter, problem: CountProblem, seed: int, threads: int) -> None:
        self.settings, self.problem, self.filtering = settings, problem, Filtering(problem, seed, threads)
        self.at_cap = "count" if settings.at_cap == "rescue" and not problem.matches_exactly else settings.at_cap
        if settings.cap and settings.cap <= (settings.particles or FEWEST):
            raise InputError(f"cap must be more than the {settings.particles or FEWEST} particles that are to match.")
        self.particles = settings.particles or self._within_cap(max(2 * FEWEST, problem.observations // 4))
        self.least_cap, self.noise = 0, math.nan
        self.cost = USUAL_NEED * self.particles * self.filtering.length * self._simulation_cost
        #: The target in use, and the tallies of the trials at the posterior's centre.
        self.target, self.trials = self._target(), np.zeros((TALLIES, self.filtering.length))

    @property
    def cap(self) -> int:
        return self.settings.cap or max(USUAL_CAP * self.particles, self.least_cap)

    @property
    def _simulation_cost(self) -> float:
        return PYTHON_COST if self.filtering.in_python else self.filtering.dynamics.cost

    def _within_cap(self, particles: int) -> int:
        return max(FEWEST, min(particles, self.settings.cap // 4)) if self.settings.cap else particles

    def _target(self) -> AliveTarget:
        settings, filtering = self.settings, self.filtering
        room = alive_steps.room_for(self.particles, filtering.width, filtering.length)
        filtering.check_room(4 * room)
        options = self.particles, settings.tolerance, self.cap, AT_CAP.index(self.at_cap), settings.estimate == "steady"
        header = np.r_[options, OPTIONS + filtering.length + room, self.problem.observed_data()].astype(float)
        return AliveTarget(filtering, alive_steps.log_likelihood, header, room, self.cost)

    def pilot_target(self) -> Target:
        return self.target

    def _try(self, centre: Floats) -> None:
        self.noise = noise_at(target := self._target(), centre)
        self.trials = target.tallies()

    def _fit_cap(self, centre: Floats) -> None:
        """Raise the cap until the rarest observation gets enough matches, unless nothing affordable would do."""
        for growth in CAP_GROWTH:
            if not self.trials[LOST].any():
                break
            self.least_cap = USUAL_CAP * growth * self.particles
            self._try(centre)
        if self.trials[LOST].any():
            self.least_cap = 0
            return
        needs = self.trials[SIMULATIONS] / np.maximum(self.trials[MATCHES], 1)
        self.least_cap = two_figures(min(RAREST_MATCHES * needs.max(), USUAL_CAP * CAP_GROWTH[-1] * self.particles))
        self._try(centre)

    def tuned_target(self, pilot: Target, centre: Floats) -> Target:
        self._try(centre)
        if not self.settings.cap and self.at_cap != "rescue" and self.settings.estimate == "unbiased":
            self._fit_cap(centre)

        def noise_with(particles: int) -> float:
            self.particles = particles
            self._try(centre)
            return self.noise

        if not self.settings.particles and self.noise < math.inf:
            self._tune(noise_with, FEWEST, self._within_cap(MOST_GROWTH * self.particles))
        means = self.trials.sum(axis=1) / max(self.trials[VISITS, 0], 1)
        if self.noise < math.inf:
            self.cost = (means[SIMULATIONS] + self.particles) * self._simulation_cost
            self.cost += means[CAPPED] * self.particles * RESCUE_COST + 300 * self.filtering.length
        self.target = self._target()
        self.target.zero_at_centre = self.noise == math.inf
        return self.target

    @property
    def work(self) -> Work:
        return Work("simulations", self.filtering.work.count)

    def annotate(self, result: Result) -> None:
        settings, tallies = self.settings, self.target.tallies()
        tallies = tallies if tallies.any() else self.trials
        capped = tallies[CAPPED] / np.maximum(tallies[VISITS], 1)
        simulated = tallies[VISITS] - (tallies[CAPPED] if self.at_cap == "rescue" else 0)
        result.traces["alive"] = {"simulations": tallies[SIMULATIONS] / np.maximum(simulated, 1), "capped": capped}
        rare = np.flatnonzero(capped > 0.5)
        result.extras.update(particles=self.particles, cap=self.cap, log_likelihood_sd=self.noise)
        result.extras.update(at_cap=self.at_cap, capped=(rare + 1).tolist(), cap_effect=self._cap_effect(rare))
        result.remarks += self.filtering.dynamics.remarks
        if settings.tolerance:
            result.targeted = f"the posterior if each count had uniform noise of up to ± {settings.tolerance}"
            result.evidence_of, result.evidence_name = ("tolerance", settings.tolerance), "log evidence with that noise"
        if result.effective is None:
            noisy = 1.5 * BEST_NOISE < self.noise < math.inf
            result.advice = f"Raise particles to about {self._enough():,}." if noisy else "Raise sweeps."
        result.doubts[:0] = self._doubts(tallies, rare, result)

    def _named(self, times: np.ndarray) -> str:
        counts, more = self.problem.observed_data(), len(times) - MOST_NAMED
        times = np.sort(times[np.argsort(-counts[times], kind="stable")[:MOST_NAMED]])
        listed = ", ".join(f"{t + 1} (count {counts[t]:.0f})" for t in times) + f" and {more} more" * (more > 0)
        return f"observation{'s' * (len(times) > 1)} {listed}"

    def _cap_effect(self, rare: np.ndarray) -> str:
        if not len(rare):
            return f"No observation usually needs the cap of {self.cap:,} simulations."
        effect = {
            "rescue": "The chance of a match is computed exactly there, which adds no bias.",
            "count": "The share that matched is used there, which adds noise but no bias.",
            "reject": "The likelihood is then taken as zero, which cuts off part of the posterior.",
        }[self.at_cap]
        if self.settings.estimate == "steady" and self.at_cap == "count":
            effect = "The steady estimate gives them a match that they never had, so they count for too little."
        return f"The cap of {self.cap:,} simulations is too few for {self._named(rare)}. {effect}"

    def _doubts(self, tallies: Floats, rare: np.ndarray, result: Result) -> list[str]:
        doubts, lost = [], self.trials[LOST] if self.trials[LOST].any() else tallies[LOST]
        cut_off = self.at_cap == "reject" and self.target.lost_share() > 0.01
        trapped = self.target.hopeless if result.effective is None else self.target.zero_at_centre
        if lost.any() and (trapped or cut_off or (result.finished and not result.points.size)):
            remedy = "Set at_cap=rescue" if self.problem.matches_exactly else "Check it, allow for it in the model"
            doubts.append(
                f"Simulations match {self._named(lost.argmax(keepdims=True))} too rarely for the cap, so the "
                f"likelihood is often zero and the answer is wrong. {remedy}, or raise cap or tolerance."
            )
        elif self.noise > GRAVE_NOISE:
            doubts.append(
                f"The log-likelihood's noise is ± {self.noise:.3g}, so lucky estimates trap the sampler. "
                f"Raise particles to about {self._enough():,}."
            )
        if self.settings.estimate == "steady":
            where = f", most of all at {self._named(rare)}" * bool(len(rare) and self.at_cap == "count")
            doubts.append(f"The steady estimate is too high{where}, so the answer is biased. Set estimate=unbiased.")
        return doubts
