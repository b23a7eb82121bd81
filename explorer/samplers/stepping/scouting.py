"""Looking for modes by climbing from draws of the prior, which costs a small share of what a pilot does."""

import numpy as np

from explorer.likelihoods.target import Target
from explorer.likelihoods.terrain import Terrains
from explorer.numerics.jit import Floats
from explorer.samplers.proposals import Proposals
from explorer.samplers.scouts import worth_scouting
from explorer.samplers.stepping.run import PRIOR_REACH
from explorer.samplers.summits import NEGLIGIBLE, SCOUTS, VALLEY, Summits, heights_at, heights_of, probes, rises_towards

#: Tempered draws for each of the prior's.
PROBES = 3


class Scouts(Summits):
    """They climb from the first of the `draws`, and then from any that hint at a mode which those did not reach.

    The hint is a tangent that passes below the best summit, which no concave log density has. A draw on the near side
    of another mode gives one, however narrow that mode is.
    """

    def __init__(self, target: Target, draws: Floats) -> None:
        terrains, z = Terrains(target, 1), draws[:, 1:]
        terrains.reshape(np.zeros(target.dimension), np.ones(target.dimension), PRIOR_REACH)
        super().__init__(target, terrains.heights_and_slopes, z[:SCOUTS])
        hints = self._hints(draws)
        if not len(hints) and worth_scouting(target.problem, target):
            summit = self.ends[self.heights.argmax()]
            hints = self._hints(probes(target, summit, self._curvature(summit), PROBES * len(draws)))
        self.concave = not len(hints)
        if len(hints):
            self.send(hints[:SCOUTS])

    def _hints(self, states: Floats) -> Floats:
        """The z of those that lie above the best summit, or whose tangents pass below it. The plainest come first."""
        top = self.heights.argmax()
        falls = self.heights[top] - heights_of(states)
        clearances = np.minimum(falls, rises_towards(self.target, states, self.ends[top]) - falls)
        return states[np.argsort(clearances)[: np.sum(~(clearances > -VALLEY))], 1:]

    def lone_summit(self, log_evidence: float = -np.inf) -> Proposals | None:
        """Laplace's approximation, if there is one rounded summit. A funnel's neck holds too little of the evidence."""
        return self.mixture(1, log_evidence) if len(self.apart()) == 1 else None

    def drawn_from(self, laplace: Proposals, count: int) -> Floats:
        """Starts for chains. The summit itself replaces any that lie far below it."""
        z, top = laplace.draw(self.target.stream, count), self.heights.argmax()
        z[heights_at(self.target, z) < self.heights[top] - NEGLIGIBLE - z.shape[1]] = self.ends[top]
        return z
