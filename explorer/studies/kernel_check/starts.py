"""Independent draws from any posterior, at which to start the chains that are checked."""

import math
from typing import Any

import numpy as np

from explorer.errors import InputError
from explorer.numerics.gaussian import log_densities, uniforms
from explorer.numerics.jit import Floats
from explorer.samplers.moves import NO_FLOOR, Tuning, walk
from explorer.samplers.proposals import Proposals, fitted, prior_only
from explorer.samplers.smc import SMCRun, pilot_of, usual_particles
from explorer.studies.kernel_check.signs import drift

LEAST_ACCEPTANCE = 1 / 25
#: Mass above the ceiling matters only against the tests' own noise, which is about one over the root of the count.
NEGLIGIBLE = 0.1
FIRST_MOVES, MOST_MOVES, CALM = 16, 512, 0.05


class Starts:
    """Rejection sampling from a mixture fitted to a pilot. If its ceiling is too low, Metropolis moves make up for it.

    Attributes
    ----------
    exact, settled
        Whether all its draws so far came from rejection alone, and if not whether the moves had stopped drifting.
    """

    def __init__(self, problem: Any, seed: int) -> None:
        self.target = problem.target(seed, 1)
        self.pilot = SMCRun(problem, pilot_of(usual_particles(self.target.dimension)), self.target)
        while not self.pilot.finished:
            self.pilot.advance(1000)
        if not self.pilot.cooled:
            raise InputError(" ".join(["No draws from the posterior were found.", *self.pilot.result().doubts]))
        self.z = self.pilot.states[:, 1:]
        self.modes = fitted(self.z)
        self.exact = self.settled = True

    def proposals(self, beta: float) -> Proposals:
        fits = {each.beta: each.proposals for each in self.pilot.temperatures if each.proposals}
        fits |= {0.0: prior_only(self.target.dimension), 1.0: self.pilot.covering(self.modes)}
        return fits[max(level for level in fits if level <= beta)]

    def draw(self, count: int, beta: float = 1.0) -> Floats:
        """Rows of the log-likelihood and z, from prior × likelihood^β."""
        proposals, kept, above, mass = self.proposals(beta), list[Floats](), 0.0, 0.0
        ceiling = _ceiling(self._offered(proposals, max(count, 2000), beta)[1])
        for _ in range(math.ceil(10 / LEAST_ACCEPTANCE)):
            states, log_weights = self._offered(proposals, max(count, 2000), beta)
            weights = np.exp(np.minimum(log_weights - ceiling, 50))
            above, mass = above + np.maximum(weights - 1, 0).sum(), mass + weights.sum()
            kept.append(states[uniforms(self.target.stream, len(weights)) < weights])
            if sum(map(len, kept)) >= count:
                break
        if not len(found := np.concatenate(kept)):
            raise InputError("No draws from the posterior were found: the pilot's fit to it is too poor.")
        states = np.resize(found, (count, found.shape[1]))
        if len(found) < count or above / mass * math.sqrt(count) > NEGLIGIBLE:
            self.exact = False
            self.settled &= self._settle(states, proposals, beta)
        return states

    def _offered(self, proposals: Proposals, count: int, beta: float) -> tuple[Floats, Floats]:
        z = proposals.draw(self.target.stream, count)
        values = self.target.log_likelihood(z)
        heated = beta * values if beta else 0.0
        return np.column_stack([values, z]), heated + log_densities(z) - proposals.log_density(z)

    def move(self, states: Floats, proposals: Proposals, tuning: Tuning, beta: float, moves: int) -> np.ndarray:
        return walk(self.target, proposals, tuning, beta, NO_FLOOR, states, moves, np.empty((1, *states.shape)))

    def _settle(self, states: Floats, proposals: Proposals, beta: float) -> bool:
        """Double the moves until the latter half of them changes nothing."""
        moves, tuning = FIRST_MOVES, Tuning.first()
        for _ in range(4):
            tuning = tuning.adapted(self.move(states, proposals, tuning, beta, FIRST_MOVES // 4), self.target)
        while moves <= MOST_MOVES:
            before = states.copy()
            self.move(states, proposals, tuning, beta, moves)
            if drift(before, states, before[:500], [""] * states.shape[1]).overall > CALM:
                return True
            moves *= 2
        return False


def _ceiling(log_weights: Floats) -> float:
    """A little above the highest, or else as high as leaves enough of them accepted."""
    ceiling = float(log_weights.max()) + 0.1
    while np.isfinite(ceiling) and np.exp(np.minimum(log_weights - ceiling, 0)).mean() < LEAST_ACCEPTANCE:
        if ceiling < log_weights[np.isfinite(log_weights)].min():
            break
        ceiling -= 0.25
    return ceiling
