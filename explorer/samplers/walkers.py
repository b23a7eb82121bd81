"""Chains, or ladders of them, that start from a pilot's particles and use its proposals."""

import numpy as np

from explorer.likelihoods.lanes import Lane
from explorer.numerics.gaussian import uniforms
from explorer.numerics.history import History, Tape
from explorer.numerics.jit import Floats, Integers, kernel, local
from explorer.samplers.moves import NO_FLOOR, Tuning, forget, move
from explorer.samplers.proposals import Proposals, blended, fitted, prior_only, stacked
from explorer.samplers.smc import SMCRun
from explorer.samplers.swaps import Replicas, exchange

PILOT_SHARE = 0.3


class Walkers:
    def __init__(self, pilot: SMCRun, chains: int) -> None:
        self.target, self.pilot = pilot.target, pilot
        self.lanes = self.target.lanes("chains", chains)
        #: Fitted to the pilot's last particles, and to nothing that the chains go on to keep.
        self.posterior = self._piloted = pilot.covering(fitted(pilot.states[:, 1:]))
        self.moves = 1 if self.target.noisy else pilot.moves  # estimates are too dear to thin
        self.betas = np.empty(0)

    def starts(self, betas: Floats) -> Floats:
        """For each β, a particle from the nearest temperature that the pilot kept."""
        levels = [stage.level for stage in self.pilot.stages]
        stages = [self.pilot.stages[index].states for index in np.searchsorted(levels, betas)]
        picks = uniforms(self.target.stream, len(betas))
        starts = np.array([states[int(pick * len(states))] for states, pick in zip(stages, picks, strict=True)])
        if self.pilot.stale:
            starts[:, 0] = self.target.log_likelihood(starts[:, 1:])
        return starts

    def refit(self, z: Floats) -> None:
        """Share the proposal with a fit to draws from the warm-up, if enough of them differ."""
        if len(np.unique(z[:, 0])) > 30 * (1 + self.target.dimension):
            self.posterior = blended(fitted(z), [self._piloted], PILOT_SHARE)

    def place(self, betas: Floats) -> None:
        """Set the rungs. Each keeps the tuning of the nearest earlier rung, adapted to how its moves fared."""
        stages = self.pilot.temperatures[1:]
        if len(self.betas):
            known, tuning = self.betas, self.tuning.adapted(np.sum(self.counts, axis=0), self.target)
        else:
            known = np.array([stage.beta for stage in stages])
            tuning = Tuning(*map(np.concatenate, zip(*(stage.tuning or () for stage in stages), strict=True)))
        self.tuning: Tuning = Tuning(*(values[_nearest(known, betas)] for values in tuning))
        self.tuning.jump_shares[betas == 0] = 1.0
        fits = [stage.proposals or self.posterior for stage in stages[:-1]] + [self.posterior]
        nearest = _nearest(np.array([stage.beta for stage in stages]), betas)
        prior = prior_only(self.target.dimension)
        self.proposals = stacked([fits[index] if beta else prior for beta, index in zip(betas, nearest, strict=True)])
        self.betas = betas
        self.counts: list[Integers] = [np.zeros((len(betas), 4), np.int64) for _ in self.lanes]

    def sweep(self, chain: int, replicas: Replicas, alternate: bool, history: History, count: int) -> None:
        self.target.call(
            *(_sweeps, self.lanes[chain], self.proposals, self.tuning, self.counts[chain], self.moves),
            *(self.betas, alternate, replicas, history.tape(chain), count),
        )


def _nearest(known: Floats, betas: Floats) -> Integers:
    return np.abs(np.log(np.maximum(betas, 1e-300))[:, None] - np.log(np.maximum(known, 1e-300))).argmin(axis=1)


@kernel
def _sweeps(
    lane: Lane,
    proposals: Proposals,
    tuning: Tuning,
    counts: Integers,
    moves: int,
    betas: Floats,
    alternate: bool,
    replicas: Replicas,
    tape: Tape,
    count: int,
) -> None:
    densities = local(len(betas))
    for step in range(count):
        if step == 0 or len(betas) > 1:  # states change rungs
            forget(densities)
        for _ in range(moves):
            move(lane, proposals, tuning, betas, NO_FLOOR, replicas.states, replicas.on_rung, densities, counts)
        exchange(betas, alternate, replicas, lane.stream, tape, step)
