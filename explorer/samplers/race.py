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
from explorer.samplers.turns import TurnsRun

CHECKPOINT_RATIO = 1.25
STEPS_AT_ONCE, RUNS_AT_ONCE = 4, 6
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
    """Its first run, with that one's course, and what came of every run that has ended."""

    run: Run
    course: list[tuple[int, float, float]] = field(default_factory=list)
    finals: list[Estimate] = field(default_factory=list)
    runs_ended: int = 0
    calls_repeating: int = 0
    checkpoint: float = 0.0

    def note(self, run: Run) -> None:
        """After a turn of any of its runs."""
        first, calls = run is self.run, run.work.count
        if not (run.finished or (first and calls >= self.checkpoint)):
            return
        self.checkpoint, estimate = CHECKPOINT_RATIO * calls, run.estimate()
        if estimate and first:
            self.course.append((calls, estimate.value, estimate.se))
        if run.finished:
            self.finals += [estimate] if estimate else []
            self.runs_ended, self.calls_repeating = self.runs_ended + 1, self.calls_repeating + calls * (not first)


class RaceRun(TurnsRun):
    """Of the first runs, whichever is furthest behind has the next turn. Then several repeats are under way at once."""

    def __init__(self, problem: Any, method: Race, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        self.entrants = {name: Entrant(self._begin(name, 0)) for name in method.entrants}
        self.shown = self.entrants[method.entrants[0]].run
        self.threads = min(each.run.threads for each in self.entrants.values())  # a Python model may allow just one
        self.repeats = method.repeats
        self.under_way: list[tuple[str, Run]] = []
        self.planned = len(self.entrants) * (45 + 6 * self.repeats)

    def _begin(self, name: str, repeat: int) -> Run:
        seed = seed_of(self.seed, repeat) if repeat else self.seed
        return METHODS[name]().begin(self.problem, seed, self.threads)

    def _advance(self, most: int) -> None:
        super()._advance(most)
        self._expect_at_least(self.steps + 10)

    def _next_round(self) -> list[int]:
        if first := {name: each.run for name, each in self.entrants.items() if not each.runs_ended}:
            self.under_way = [min(first.items(), key=lambda item: item[1].work.count)]
        else:
            names, begun = list(self.entrants), len(self.under_way) + self._runs_ended
            for number in range(begun, self.repeats * len(names))[: RUNS_AT_ONCE - len(self.under_way)]:
                repeat, place = divmod(number, len(names))
                self.under_way.append((names[place], self._begin(names[place], repeat)))
        return list(range(len(self.under_way)))

    def _take_turn(self, taker: int) -> None:
        name, run = self.under_way[taker]
        run.advance(max(STEPS_AT_ONCE, run.steps // 10) * (REPEAT_HASTE if self.entrants[name].runs_ended else 1))

    def _end_round(self) -> bool:
        for name, run in self.under_way:
            self.entrants[name].note(run)
        self.under_way = [(name, run) for name, run in self._repeats() if not run.finished]
        return self._runs_ended >= self.repeats * len(self.entrants)

    def _repeats(self) -> list[tuple[str, Run]]:
        return [(name, run) for name, run in self.under_way if run is not self.entrants[name].run]

    @property
    def _runs_ended(self) -> int:
        return sum(each.runs_ended for each in self.entrants.values())

    def extend(self) -> None:
        if self.finished:
            self.finished, self.repeats, self.planned = False, 2 * self.repeats, 2 * self.steps

    @property
    def work(self) -> Work:
        calls = sum(each.run.work.count + each.calls_repeating for each in self.entrants.values())
        return Work("likelihood calls", calls + sum(run.work.count for _, run in self._repeats()))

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
