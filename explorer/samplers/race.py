"""Several estimators of the evidence side by side, at equal numbers of likelihood calls, and then again and again.

No error bar can cover a mode that its run never found. Repeats that disagree are the one warning there is.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import param

from explorer.core.registry import METHODS
from explorer.core.result import Estimate, Result, Work
from explorer.core.run import Run, seed_of
from explorer.errors import InputError
from explorer.numerics.batch_means import RunningEstimate
from explorer.samplers.general import LikelihoodMethod

CHECKPOINT_RATIO = 1.25
STEPS_AT_ONCE = 4
REPEAT_HASTE = 10  # only the first run's course is drawn, so most of a paced race should go to it


class Race(LikelihoodMethod):
    """Estimators of the evidence side by side and repeated, to compare their claimed errors with their scatter."""

    key = "race"
    plots = ("race", "repeats")

    entrants = param.List(
        ["smc", "nested", "importance"],
        item_type=str,
        doc="Methods that estimate the evidence, each with its defaults. The first gives the draws and the evidence.",
    )
    repeats = param.Integer(8, bounds=(1, 1000), softbounds=(1, 30), doc="Runs of each method, with different seeds.")

    def gives_evidence(self, problem: Any) -> bool:
        return True

    def begin(self, problem: Any, seed: int, threads: int) -> "RaceRun":
        if not self.entrants or len(set(self.entrants)) < len(self.entrants):
            raise InputError("A race needs at least one entrant, and each only once.")
        for name in self.entrants:
            if "evidence" not in METHODS[name].plots or not issubclass(METHODS[name], LikelihoodMethod):
                raise InputError(f"{name} cannot enter a race: it must estimate the evidence from likelihood calls.")
        return RaceRun(problem, self, seed, threads)


@dataclass
class Entrant:
    run: Run
    course: list[tuple[int, float, float]] = field(default_factory=list)  # of the first run
    finals: list[Estimate] = field(default_factory=list)
    runs_ended: int = 0
    checkpoint: float = 0.0


class RaceRun(Run):
    """A step advances whichever entrant is furthest behind."""

    def __init__(self, problem: Any, method: Race, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        self.entrants = {name: Entrant(self._begin(name, 0)) for name in method.entrants}
        self.shown = self.entrants[method.entrants[0]].run
        self.repeats, self._calls_ended = method.repeats, 0
        self.planned = len(self.entrants) * (45 + 6 * self.repeats)

    def _begin(self, name: str, repeat: int) -> Run:
        seed = seed_of(self.seed, repeat) if repeat else self.seed
        return METHODS[name]().begin(self.problem, seed, self.threads)

    def _advance(self, most: int) -> None:
        name, entrant = min(
            self.entrants.items(),
            key=lambda item: (item[1].runs_ended, item[1].run.work.count * (not item[1].run.finished)),
        )
        if entrant.run.finished:
            self._calls_ended += entrant.run.work.count
            entrant.run = self._begin(name, entrant.runs_ended)
        run = entrant.run
        run.advance(max(STEPS_AT_ONCE, run.steps // 10) * (REPEAT_HASTE if entrant.runs_ended else 1))
        if run.finished or (not entrant.runs_ended and run.work.count >= entrant.checkpoint):
            entrant.checkpoint, estimate = CHECKPOINT_RATIO * run.work.count, run.estimate()
            if estimate and not entrant.runs_ended:
                entrant.course.append((run.work.count, estimate.value, estimate.se))
            entrant.finals += [estimate] if estimate and run.finished else []
            entrant.runs_ended += run.finished
        self.steps += 1
        self.finished = all(each.runs_ended >= self.repeats for each in self.entrants.values())
        self._expect_at_least(self.steps + 10)

    def extend(self) -> None:
        if self.finished:
            self.finished, self.repeats, self.planned = False, 2 * self.repeats, 2 * self.steps

    @property
    def work(self) -> Work:
        return Work("likelihood calls", self._calls_ended + sum(each.run.work.count for each in self.entrants.values()))

    def estimate(self) -> Estimate | None:
        return self.shown.estimate()

    def result(self, most_draws: int | None = None) -> Result:
        result = self.adopted(self.shown.result(most_draws))
        result.extras = {"repeats": {name: list(each.finals) for name, each in self.entrants.items()}}
        result.traces["race"] = {
            name: RunningEstimate(*np.reshape(each.course, (-1, 3)).T) for name, each in self.entrants.items()
        }
        result.doubts = _disagreements(result.extras["repeats"]) + result.doubts
        return result


def _disagreements(repeats: dict[str, list[Estimate]]) -> list[str]:
    """Laplace's method claims no error, and the harmonic mean's is known to mean nothing."""
    claims = [
        (each, name) for name, finals in repeats.items() for each in finals if each.se >= 0 and name != "harmonic-mean"
    ]
    remarks = []
    if claims:
        (low, low_name), (high, high_name) = (
            min(claims, key=lambda claim: claim[0].value + 4 * claim[0].se),
            max(claims, key=lambda claim: claim[0].value - 4 * claim[0].se),
        )
        if high.value - low.value > 4 * (high.se + low.se) + 1e-9 * (1 + math.fabs(low.value)):
            remarks.append(
                f"Repeats disagree: {low_name} gave {low}, and {high_name} gave {high}. "
                "Some runs miss part of the posterior, which no error bar covers."
            )
    return remarks
