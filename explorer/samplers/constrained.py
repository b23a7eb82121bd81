"""New live points for nested sampling, by short Markov chains from copies of the survivors."""

import math

import numpy as np

from explorer.likelihoods.target import Target
from explorer.numerics.gaussian import uniforms
from explorer.numerics.jit import Floats
from explorer.samplers.moves import Tuning, walk
from explorer.samplers.proposals import fitted
from explorer.samplers.shells import Shell

FEWEST_MOVES = 8
#: Correlations between where chains begin and end: low enough, too high, and high enough to distrust the run.
LOW_MEMORY, HIGH_MEMORY, GRAVE_MEMORY = 0.08, 0.15, 0.5


class ConstrainedChains:
    def __init__(self, target: Target, moves: int | None) -> None:
        self.target, self.adaptive = target, moves is None
        self.moves = moves or 10 + 2 * target.dimension
        self.tuning = Tuning.first()
        self.memory = np.zeros(2 + target.dimension)  # of having moved at all, of the likelihood, and of each z
        self.rounds = self.sticky_rounds = self.moves_left = 0

    @property
    def sticky(self) -> bool:
        return self.sticky_rounds > 0.2 * self.rounds + 2

    def step(self, live: Floats, dead: list[Shell], floor: float, wanted: int, most_calls: int) -> Floats | None:
        """Make some moves. Give the new points if the chains have ended."""
        if not self.moves_left:
            self._begin(live, dead, wanted)
        moves = min(self.moves_left, max(1, most_calls // len(self.states)))
        ends = np.empty((1, *self.states.shape))
        self.counts += walk(self.target, self.proposals, self.tuning, 0.0, floor, self.states, moves, ends)
        self.moves_left -= moves
        if self.moves_left:
            return None
        self._learn()
        return self.states

    def _begin(self, live: Floats, dead: list[Shell], wanted: int) -> None:
        """A proposal fitted to a chain's own start would favour it, and in many dimensions that biases the evidence."""
        dimension = self.target.dimension
        live = live[np.argsort(uniforms(self.target.stream, len(live)))]
        spacing, spare = 1 + dimension // 12, len(live) // 2 * (dimension < 12 or not dead)
        if self.rounds % spacing == 0:
            recent = dead[-math.ceil(max(len(live) / 2, 40 * dimension) / len(dead[-1].states)) :] if dead else []
            states = np.concatenate([live[: max(spare, 1)], *(shell.states for shell in recent)])
            self.proposals = fitted(states[:, 1:], threads=self.target.threads)
        self.starts = live[spare:][np.arange(wanted) % (len(live) - spare)]
        self.states, self.moves_left, self.counts = self.starts.copy(), self.moves, np.zeros((1, 4), np.int64)

    def _learn(self) -> None:
        before, after = (states - states.mean(axis=0) for states in (self.starts, self.states))
        with np.errstate(all="ignore"):
            correlations = (before * after).mean(axis=0) / (before.std(axis=0) * after.std(axis=0))
        correlations[~np.isfinite(correlations)] = 0  # of a coordinate that does not vary
        unmoved = np.mean(self.starts[:, 1] == self.states[:, 1])
        self.memory += min(0.25, len(before) / 300) * (np.r_[4 * unmoved, correlations] - self.memory)
        worst = self.memory.max() - 0.03 * math.sqrt(2 * math.log(len(self.memory)))  # less what chance alone gives
        self.rounds, self.sticky_rounds = self.rounds + 1, self.sticky_rounds + (worst > GRAVE_MEMORY)
        self.tuning = self.tuning.adapted(self.counts, self.target)
        if self.adaptive:
            factor = 1.2 if worst > HIGH_MEMORY else 0.93 if worst < LOW_MEMORY else 1.0
            self.moves = int(np.clip(round(factor * self.moves), FEWEST_MOVES, 200 + 60 * self.target.dimension))
