"""What the likelihoods that are estimated from simulations share."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from explorer.core.result import Result, Work
from explorer.errors import InputError
from explorer.likelihoods.estimator import Estimates
from explorer.likelihoods.lanes import Lane, built_in, evaluate_one
from explorer.likelihoods.target import Likelihood, Target
from explorer.numerics.gaussian import normals
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream
from explorer.simulators.problem import SimulatorProblem
from explorer.simulators.simulations import Simulations
from explorer.simulators.survey import Survey

SURVEY_SIZE, SURVEY_STEPS = 1000, 50


class SimulatedTarget(Target):
    """Each lane has data of its own: `header`, `room` numbers of working space, and then a source."""

    noisy = True

    def __init__(self, simulations: Simulations, function: Callable, header: Floats, room: int, cost: float) -> None:
        self.simulations, self._header, self._room = simulations, header, room
        likelihood = Likelihood(compiled=built_in(function), cost=cost, points=simulations.to_points)
        super().__init__(simulations.prior, likelihood, simulations.seed, simulations.threads)

    def _lane_data(self) -> Floats:
        data = np.zeros(len(self._header) + self._room + self.simulations.source_size)
        data[: len(self._header)] = self._header
        self.simulations.source(data[-self.simulations.source_size :])
        return data

    def _in_python(self, data: Floats, stream: Stream) -> Callable[[Floats], float]:
        return partial(evaluate_one, self.likelihood.compiled.address, data, stream)

    def _fail(self, lane: Lane, theta: Floats, raised: BaseException | None) -> None:
        self.simulations.fail(theta, lane.stream)

    def remarks(self) -> list[str]:
        return []


class SimulatedEstimates(Estimates):
    """They begin with a survey of simulations from the prior."""

    def __init__(self, settings: Any, problem: SimulatorProblem, seed: int, threads: int, size: int = 0) -> None:
        self.settings, self.problem, self.places = settings, problem, problem.chosen()
        self.simulations = simulations = Simulations(problem, seed, threads)
        self.z = normals(simulations.stream, max(size, SURVEY_SIZE, 4 * len(self.places)), simulations.dimension)
        self.summaries, self.surveyed = np.empty((len(self.z), simulations.width)), 0

    @property
    def ready(self) -> bool:
        return self.surveyed == len(self.z)

    def prepare(self) -> None:
        rows = slice(self.surveyed, min(len(self.z), self.surveyed + min(len(self.z) // SURVEY_STEPS, 1000)))
        self.simulations.fill(self.z[rows], self.summaries[rows])
        if rows.stop == len(self.z):
            if np.isnan(self.summaries[:, 0]).all():
                raise InputError(f"All of {len(self.z):,} simulations from the prior failed, so nothing can be fitted.")
            self.survey = Survey(self.simulations.simulator, self.places, self.summaries[:5000])
            self._learn()
        self.surveyed = rows.stop

    @abstractmethod
    def _learn(self) -> None:
        """Take in the finished survey."""

    @abstractmethod
    def _annotate(self, result: Result) -> None: ...

    @property
    def work(self) -> Work:
        return Work("simulations", self.simulations.calls)

    def annotate(self, result: Result) -> None:
        result.remarks += self.simulations.remarks()
        result.extras["failure_rate"] = self.simulations.failure_rate
        if self.ready:
            self._annotate(result)
            self.problem.conclude(result)
