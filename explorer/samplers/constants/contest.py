"""The methods for an unknown constant side by side, each allowed the same number of sweeps of the model."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import param

from explorer.core import diagnostics
from explorer.core.method import Method
from explorer.core.plotting import Listed
from explorer.core.problem import Problem
from explorer.core.result import Result, Work
from explorer.core.run import CHUNK_SECONDS, Run
from explorer.core.settings import Count
from explorer.errors import InputError
from explorer.numerics.threads import mapped
from explorer.samplers.constants.methods import (
    ABC,
    Auxiliary,
    Exchange,
    NoisyHMC,
    Paths,
    PathSampling,
    PseudoLikelihood,
    Tolerance,
)
from explorer.samplers.constants.problem import UNKNOWN_CONSTANT

#: By name: what plots call it, its method, and the settings that make it what it is.
CONTENDERS: dict[str, tuple[str, Any, dict[str, Any]]] = {
    "exchange": ("Exchange", Exchange, {"draws": 1}),
    "noisy-hmc": ("Noisy HMC", NoisyHMC, {}),
    "path-sampling": ("Path, table", PathSampling, {}),
    "noisy-exchange": ("Noisy exchange", Exchange, {}),
    "abc": ("ABC", ABC, {}),
    "pseudo-likelihood": ("Pseudo-likelihood", PseudoLikelihood, {}),
    "exchange-table": ("Exchange, table", Exchange, {"draws": 1, "table": True}),
    "abc-table": ("ABC, table", ABC, {"table": True}),
    "path-no-table": ("Path, no table", PathSampling, {"table": False}),
}
USUAL = ["path-sampling", "exchange-table", "abc-table", "exchange", "abc", "pseudo-likelihood"]
#: Two, so that a chain that is stuck far from the other cannot pass for a good one.
CHAINS, ENDLESS = 2, 10**12
#: A dear model makes do with a short warm-up.
WARMUP_COST, DEAR_WARMUP = 1e8, 256
TURNS, USUAL_COST, WARMUPS = 200, 1.5e9, 3
#: The first contender may spend this at once, on its warm-up and a few steps, so that there is something to see.
LEAD_COST, LEAD_STEPS = 8e7, 4
#: A contender is looked at again whenever its draws have grown by this factor.
LOOK_RATIO, FEWEST_STEPS, DRAWS_SHOWN = 1.25, 16, 1000


class ConstantContest(Auxiliary, Paths, Tolerance, Method):
    """The methods for an unknown constant at equal cost: what each makes of the posterior, and how soon."""

    key = "constant-contest"
    label = "Side by side"
    cites = "murray2006, gelman1998, grelaud2009, besag1975, moores2015, stoehr2019"
    needs = frozenset({UNKNOWN_CONSTANT})
    plots = ("posterior-cost", "effective-cost", *NoisyHMC.plots)
    refines = True

    entrants = param.ListSelector(
        USUAL, objects=list(CONTENDERS), doc="The methods to compare. The result's draws are those of the first."
    )
    budget = Count(
        None,
        bounds=(100, 10**12),
        softbounds=(10**4, 10**7),
        doc="Sweeps of the model for each method, warm-up included. By default, a second's worth or three warm-ups.",
    )
    watched = param.String(None, doc="The parameter by which methods are judged. By default, the last.")

    def idle(self) -> tuple[str, ...]:
        methods = {name: self.method_of(name, 0) for name in self.entrants}
        used = [set(each.declared()) - {*each.idle(), *CONTENDERS[name][2]} for name, each in methods.items()]
        shared = (name for owner in (Auxiliary, Paths, Tolerance) for name in owner.declared())
        return tuple(name for name in shared if not any(name in each for each in used))

    def plots_for(self, problem: Problem) -> tuple[Listed, ...]:
        absent = () if "noisy-hmc" in self.entrants else NoisyHMC.plots
        return tuple(plot for plot in super().plots_for(problem) if plot not in absent)

    def method_of(self, name: str, warmup: int) -> Any:
        """One that simulates goes on until its budget is spent. Any other stops by itself, if it can."""
        _, kind, own = CONTENDERS[name]
        shared = {setting: value for setting, value in self.values().items() if setting in kind.declared()}
        method = kind(**shared | own, chains=CHAINS, warmup=warmup)
        return method if kind is PseudoLikelihood or method.table else method.replace(sweeps=ENDLESS)

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        return ConstantContestRun(problem, self, seed, threads)


@dataclass(frozen=True)
class Showing:
    """What a contender has to show for its `work`, of which `table` and then `outlay` came before any lasting draw."""

    work: int = 0
    table: int = 0
    outlay: int = 0
    acceptance: float = math.nan
    effective: float = math.nan
    mean: float = math.nan
    sd: float = math.nan

    @property
    def efficiency(self) -> float:
        """Effective draws for each thousand sweeps after warm-up."""
        return 1000 * self.effective / max(self.work - self.table - self.outlay, 1)

    @property
    def cost(self) -> float:
        """The sweeps for enough effective draws to report, all told."""
        return self.table + self.outlay + 1000 * diagnostics.ENOUGH_ESS / self.efficiency


class Contender:
    def __init__(self, run: Any, watched: int) -> None:
        self.run, self.watched = run, watched
        self.showing = Showing(table=run.work_parts()["table"])
        #: The work and the effective draws at each look.
        self.course: list[tuple[float, float]] = []
        self._looked = 0

    def spend(self, work: float, last: bool, until: float = math.inf) -> None:
        """Go on until it has spent this much beyond its table, which may serve any number of runs, or to that step."""
        run = self.run
        while (left := work + self.showing.table - run.work.count) > 0 and not run.finished and run.steps < until:
            warming, steps = run.warming_up, math.ceil(min(left / run.sweeps_a_step(), until - run.steps))
            run.advance(max(1, min(steps, run.rounds[0] - run.steps)) if warming else steps)
            if warming and not run.warming_up:
                outlay = run.work.count - self.showing.table - round(run.sweeps_a_step())
                self.showing = replace(self.showing, outlay=max(outlay, 0))
        steps = 0 if run.warming_up else run.history.steps
        if steps >= max(FEWEST_STEPS, self._looked + 1 if last or run.finished else LOOK_RATIO * self._looked):
            self._look()

    @property
    def outlay(self) -> int:
        """What its warm-up has cost so far."""
        return self.run.work.count - self.showing.table if self.run.warming_up else self.showing.outlay

    def draws(self, most: int | None = None) -> np.ndarray:
        return self.run.history.draws(most)[0][..., self.watched]

    def _look(self) -> None:
        draws, history = self.draws(), self.run.history
        summary = diagnostics.summarise(draws)
        # A chain that is stuck shows little autocorrelation, but each move gives one new value at best.
        effective = float(np.fmin(summary["ess"], 1 + np.count_nonzero(np.diff(draws))))
        # Thinned draws cannot be worth more than their number, so from then on the earlier rate is carried forward.
        if history.stride > 1 and effective > draws.size / 4 and self._looked:
            effective = max(effective, self.showing.effective * history.steps / self._looked)
        self._looked = history.steps
        figures: dict[str, Any] = {"effective": effective, "mean": summary["mean"], "sd": summary["sd"]}
        self.showing = replace(self.showing, work=self.run.work.count, acceptance=self.run.acceptance, **figures)
        self.course.append((self.showing.work, effective))


class ConstantContestRun(Run):
    """A step gives one contender its next share of the budget. After their first, a round's turns go side by side."""

    def __init__(self, problem: Any, method: Any, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        field = problem.field()
        self.watched = problem.prior.place_of(method.watched or problem.prior.names[-1])
        self.names = [name for name in dict.fromkeys(method.entrants) if field.pseudo or name != "pseudo-likelihood"]
        if not self.names:
            raise InputError(f"Choose at least one contender that fits {problem.key}, such as exchange.")
        sweeps = method.auxiliary or field.sweeps
        affordable = int(WARMUP_COST / (sweeps * field.sweep_cost + field.update_cost))
        self.warmup = max(min(field.warmup, DEAR_WARMUP), min(field.warmup, affordable))
        self.budget = method.budget or round(USUAL_COST / field.sweep_cost)
        self.entrants = {self.names[0]: self._enter(self.names[0])}
        self.planned = TURNS * len(self.names)

    def _enter(self, name: str) -> Contender:
        return Contender(
            self.method.method_of(name, self.warmup).begin(self.problem, self.seed, self.threads), self.watched
        )

    def _advance(self, most: int) -> None:
        turn, place = divmod(self.steps, len(self.names))
        if (name := self.names[place]) not in self.entrants:
            self.entrants[name] = self._enter(name)
        if not self.steps:
            lead = min(LEAD_COST / self.problem.field().sweep_cost, self.budget / 10)
            self.entrants[name].spend(lead, False, until=self.warmup + LEAD_STEPS)
        names = self.names[place:][: most if turn else 1]
        work, last = self.budget * (turn + 1) / TURNS, self.planned - self.steps <= len(self.names)
        mapped(lambda name: self.entrants[name].spend(work, last), names, self.threads)
        self.steps += len(names)
        # Only warm-up itself can tell how long the auxiliary chains must be.
        if self.method.budget is None and not (turn and self.steps % len(self.names)):
            self.budget = max(self.budget, *(WARMUPS * each.outlay for each in self.entrants.values()))
        self.finished = self.steps >= self.planned

    def chunk(self, seconds: float = CHUNK_SECONDS) -> int:
        """With threads to keep busy, it goes on to the end of a round."""
        steps = super().chunk(seconds)
        shared = self.threads > 1 and self.steps >= len(self.names)
        return steps + -(self.steps + steps) % len(self.names) * shared

    @property
    def work(self) -> Work:
        """A table that several share counts once."""
        tables = [each.showing.table for each in self.entrants.values()]
        spent = sum(each.run.work.count for each in self.entrants.values())
        return Work(self.problem.sweep_unit, spent - sum(tables) + max(tables))

    def result(self, most_draws: int | None = None) -> Result:
        result = self.adopted(self.entrants[self.names[0]].run.result(most_draws))
        result.advice = "Raise budget."
        result.extras["watched"] = self.problem.prior.names[self.watched]
        result.extras["entrants"] = {name: each.showing for name, each in self.entrants.items()}
        result.traces["entrants"] = {
            name: {"draws": each.draws(DRAWS_SHOWN).ravel(), "course": np.reshape(each.course, (-1, 2))}
            for name, each in self.entrants.items()
        }
        result.traces |= {"watched": self.watched, "names": list(self.names)}
        if "noisy-hmc" in self.entrants:
            result.traces["trails"] = self.entrants["noisy-hmc"].run.trails()
        return result
