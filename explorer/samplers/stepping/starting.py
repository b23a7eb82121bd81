"""Where chains start: from a pilot's particles, or around the summit if scouts show that no pilot is needed."""

from typing import Any

import numpy as np

from explorer.core.run import Run
from explorer.errors import InputError
from explorer.likelihoods.target import Target
from explorer.numerics.jit import Floats
from explorer.numerics.weights import log_mean
from explorer.samplers.kernels.continuous import is_concave
from explorer.samplers.pilot import Piloted
from explorer.samplers.population import PriorSearch
from explorer.samplers.proposals import Proposals, blended, fitted
from explorer.samplers.smc import SMC, SMCRun, pilot_of, usual_particles
from explorer.samplers.stepping.run import KernelRun
from explorer.samplers.stepping.scouting import Scouts

#: Beyond this many dimensions a pilot's random walks would cost far more than all of a gradient kernel's work.
MOST_PILOTED = 30
#: Above this cost of a call, a pilot would take several times as long as the chains, if their gradient is exact.
DEAR = 1000.0
#: Where no pilot can follow them, and where one can but the scouts need no evidence of concavity.
PRIOR_DRAWS, CONCAVE_DRAWS = 256, 512
#: A pilot has lost a summit if its fit's log density there is this far below the scouts', and 1 for each dimension.
LOST = 3.0
#: A log-likelihood below this is on its way to overflowing. Such a draw is halved, at most so many times.
ABSURD, MOST_HALVINGS = -1e10, 30


def begin(problem: Any, method: Any, seed: int, threads: int) -> Run:
    target = problem.target(seed, threads)
    sloped, few = [each for each in method.leaves() if each.uses_gradient], target.dimension <= MOST_PILOTED
    if sloped:
        require_gradient(target, sloped[0].key)
    dear = not few or (target.likelihood.gradient and target.likelihood.cost > DEAR)
    # The draws of a user's own kernel are checked against a pilot's.
    concave = is_concave(target) and not any(each.unproven for each in method.leaves())
    if method.pilot == 0 or (method.pilot is None and (sloped or concave) and dear):
        enough = CONCAVE_DRAWS if concave else usual_particles(target.dimension)
        draws = enough if few and method.pilot is None else PRIOR_DRAWS
        return Started(method, PriorDraws(problem, SMC(particles=draws), target))
    pilot = pilot_of(method.pilot or usual_particles(target.dimension))
    return Started(method, SMCRun(problem, pilot, target) if sloped else pilot.begin_on(problem, target))


def require_gradient(target: Target, key: str) -> None:
    """It also finds a mistake in a user's gradient before any work is done."""
    if target.prior.discrete.any():
        name = target.prior.names[target.prior.discrete.argmax()]
        raise InputError(f"{key} needs a gradient, but {name} is discrete. Use metropolis, smc or nested.")
    if target.likelihood.gradient:
        target.likelihood.gradient()


class InwardSearch(PriorSearch):
    """A vague prior's draws can all overflow, as under a log link, so the first are pulled towards its centre."""

    def _states(self, batch: int) -> Floats:
        states = super()._states(batch)
        rows = np.flatnonzero((states[:, 0] < ABSURD) & (self.trials < self.wanted))
        for _ in range(MOST_HALVINGS):
            if not len(rows):
                break
            values = self.target.log_likelihood(z := states[rows, 1:] / 2)
            rows = rows[going := values >= states[rows, 0]]
            states[rows] = np.column_stack([values, z])[going]
        return states


class PriorDraws(SMCRun):
    """A pilot that ends as soon as it has drawn its particles. They are only starts, and need not follow the prior."""

    def __init__(self, problem: Any, method: SMC, target: Target) -> None:
        super().__init__(problem, method, target)
        self.search = InwardSearch(target, self.search.wanted)

    @property
    def cooled(self) -> bool:
        return bool(self.temperatures)


class Started(Piloted):
    """A gradient kernel also sends out scouts. They find modes that a pilot loses, and show if one can be spared."""

    def __init__(self, method: Any, pilot: SMCRun) -> None:
        super().__init__(method, pilot, self)

    def _advance(self, most: int) -> None:
        super()._advance(most)
        if self.finished and not self.pilot.cooled and self.method.sloped and not isinstance(self.pilot, PriorDraws):
            self._begin_again(PriorDraws(self.problem, SMC(particles=PRIOR_DRAWS), self.pilot.target))

    def _begin_again(self, pilot: SMCRun) -> None:
        pilot.steps, pilot.planned = self.pilot.steps, self.pilot.steps + pilot.planned
        self.pilot, self.finished = pilot, False

    def after(self, pilot: SMCRun) -> KernelRun | None:
        method = self.method
        found = None if isinstance(pilot, PriorDraws) else fitted(pilot.states[:, 1:])
        if method.pilot == 0 or (found and not method.sloped):
            return KernelRun(method, pilot, found)
        scouts = Scouts(pilot.target, pilot.search.states)
        laplace = None if found else scouts.lone_summit(log_mean(pilot.states[:, 0]))
        # More draws than usual were made only if a pilot could follow them.
        if not found and pilot.method.particles > PRIOR_DRAWS and not (laplace and scouts.concave):
            self._begin_again(SMCRun(self.problem, pilot_of(usual_particles(pilot.target.dimension)), pilot.target))
            return None
        if laplace:
            return KernelRun(method, pilot, laplace, scouts.drawn_from(laplace, method.chains))
        summits = scouts.mixture()
        if not summits or (found and not _lost(found, summits)):
            return KernelRun(method, pilot, found)
        # If jumps between the summits fail, chains that start on different ones will disagree.
        return KernelRun(method, pilot, blended(found, [summits], 0.5) if found else summits, summits.means)


def _lost(found: Proposals, summits: Proposals) -> bool:
    shortfalls = summits.log_density(summits.means) - found.log_density(summits.means)
    return bool(shortfalls.max() > LOST + summits.means.shape[1])
