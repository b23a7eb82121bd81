"""Two ways to simulate one lattice, side by side."""

import math
from typing import Any

import numpy as np
import param

from explorer.core import diagnostics
from explorer.core.method import Method
from explorer.core.result import Result
from explorer.core.run import Run
from explorer.core.settings import Count
from explorer.families.potts.layout import GIBBS, MOVE, SWENDSEN_WANG
from explorer.families.potts.simulating import course
from explorer.numerics.gaussian import uniforms
from explorer.numerics.history import History
from explorer.numerics.random import streams
from explorer.numerics.threads import for_each

RUNNERS = {"gibbs": GIBBS, "swendsen_wang": SWENDSEN_WANG}
KEPT, FEWEST_SWEEPS = 20_000, 40


class LatticeRace(Method):
    """Chequerboard Gibbs against Swendsen-Wang, simulating the lattice with no data from the same start.

    Beta is the simulated lattice's own or, for an image, roughly the value that fits it.
    """

    key = "lattice-race"
    label = "Gibbs against Swendsen-Wang"
    cites = "swendsen1987"
    needs = frozenset({"a lattice"})
    plots = ("lattices", "agreement", "agreement-traces")
    gives_posterior = False
    refines = True
    step_unit = "sweeps"

    sweeps = Count(
        1000, bounds=(1, 10**9), softbounds=(100, 10**4), doc="Sweeps of each sampler. A quarter of them are warm-up."
    )
    start = param.Selector(
        default="noise",
        objects=["noise", "order"],
        doc="Whether the lattice starts from random labels, or with one label everywhere.",
    )

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        return LatticeRaceRun(problem, self, seed, threads)


class LatticeRaceRun(Run):
    """Its `traces` hold the "lattices" as they stand, and the "course" of their shares of like neighbours."""

    def __init__(self, problem: Any, method: LatticeRace, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        lattice, self.streams = problem.lattice, streams(seed, "lattice race", len(RUNNERS))
        self.beta = float(problem.true_beta or problem.first_theta()[0])
        noise = lattice.labels * uniforms(self.streams[0], lattice.inside.size).reshape(lattice.inside.shape)
        self.states = [lattice.auxiliary(noise if method.start == "noise" else 0) for _ in RUNNERS]
        self.data = [lattice.data(numbers={MOVE: move}) for move in RUNNERS.values()]
        self.history, self.planned = History(len(RUNNERS), KEPT, 1, 0), method.sweeps

    def _advance(self, most: int) -> None:
        history, count = self.history, min(most, self.planned - self.steps, self.history.make_room())
        first_kept, edges = (-1 - history.steps) % history.stride, self.problem.lattice.edges

        def sweep(runner: int) -> None:
            values = course(self.data[runner], self.states[runner], self.beta, count, self.streams[runner])
            kept = values[first_kept :: history.stride] / edges
            history.points[runner, history.filled :][: len(kept), 1] = kept

        for_each(sweep, len(RUNNERS), self.threads)
        history.steps = self.steps = self.steps + count
        self.finished = self.steps >= self.planned

    def result(self, most_draws: int | None = None) -> Result:
        lattice, shares = self.problem.lattice, self.history.draws()[0][..., 0]
        settled = shares[:, shares.shape[1] // 4 :]
        result = self.result_of(settled.T[None], np.zeros((1, settled.shape[1])), advice="Raise sweeps.")
        result.posterior, result.exact = dict(zip(RUNNERS, settled[:, None], strict=True)), None
        result.targeted = f"the share of neighbours that agree, in the model at beta = {self.beta:.3f}"
        times = {name: self._memory(own) for name, own in zip(RUNNERS, settled, strict=True)}
        result.extras |= {"beta": self.beta, "autocorrelation_time": times}
        result.traces |= {
            "lattices": np.array([lattice.labels_of(state) for state in self.states]),
            "course": (self.history.stride * np.arange(1, shares.shape[1] + 1), shares),
        }
        result.assurance = "Too few sweeps have been made, or too little has changed, to time either sampler."
        if np.isfinite(list(times.values())).all():
            report = "An independent lattice takes about {:,.0f} sweeps of Gibbs, or {:,.0f} of Swendsen-Wang."
            result.assurance = report.format(*times.values())
            if max(times.values()) > self.steps / 20:
                result.assurance += " A run this short can only understate the longer time."
        return result

    def _memory(self, shares: np.ndarray) -> float:
        """Sweeps for each effective draw."""
        if len(shares) < FEWEST_SWEEPS or not np.ptp(shares):
            return math.nan
        return max(1.0, len(shares) / diagnostics.summarise(shares[None].copy())["ess"]) * self.history.stride
