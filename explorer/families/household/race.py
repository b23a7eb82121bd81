"""Six estimators of the evidence with missing data, at equal computing time, again and again.

In each repeat they all start from one SMC pilot, which is not charged. Time is the likelihood's stated cost and not a
clock's, so that a seed repeats the race.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import param

from explorer.core.method import Method
from explorer.core.result import Estimate, Result, Work
from explorer.core.run import Run, seed_of
from explorer.core.settings import Count
from explorer.errors import InputError
from explorer.families.household.imputation import Imputation, imputations_setting
from explorer.families.household.problem import HIDDEN_INFECTIONS
from explorer.likelihoods.target import Target
from explorer.numerics.batch_means import RunningEstimate
from explorer.numerics.jit import Floats
from explorer.numerics.threads import mapped
from explorer.samplers.from_draws import Bridge, ChibJeliazkov
from explorer.samplers.importance import Importance, ImportanceRun
from explorer.samplers.jumping.chains import JumpChains
from explorer.samplers.jumping.method import ModelJump
from explorer.samplers.metropolis import Metropolis
from explorer.samplers.smc import SMCRun, pilot_of

#: By name, what plots call each. The first three are importance samplers.
ENTRANTS = {
    "forward": "importance, summed out",
    "imputed": "importance, imputed",
    "joint": "importance, joint space",
    "bridge": "bridge sampling",
    "chib": "Chib's method",
    "reversible-jump": "reversible jump",
}
#: An entrant's time comes in equal turns, and its estimate is noted after these.
LOOKS = (1, 2, 4, 8, 16, 32)
TURNS, CHAINS, PILOT_STEPS, WEIGHTS_KEPT = LOOKS[-1], 2, 12, 1000
HEATS_AT_ONCE = 4
USUAL_BUDGET, LEAST_BUDGET, USUAL_COST = 16_384, 1024, 2e8
#: Nanoseconds to draw a point and find its density under the proposal.
OVERHEAD = 300
#: Nanoseconds for a call, beyond which the pilots alone take most of an hour.
DEAREST_CALL = 2.5e6


class MissingDataRace(Method):
    """Six estimators of the evidence with missing data, repeated, to set their spread against their computing time."""

    key = "missing-data-race"
    label = "All six"
    cites = "touloupou2018, geweke1989, vehtari2024, meng1996, chib2001, green1995, dau2022"
    needs = frozenset({HIDDEN_INFECTIONS, "a likelihood"})
    plots = ("spread-against-time", "repeats", "importance-weights")

    repeats = param.Integer(12, bounds=(2, 1000), softbounds=(2, 30), doc="Runs of each method, with different seeds.")
    budget = Count(
        None,
        bounds=(LEAST_BUDGET, 2**20),
        softbounds=(LEAST_BUDGET, 2**17),
        doc="Each run's time, in calls of the forward algorithm. By default 16,384, or fewer if they are dear.",
    )
    imputations = imputations_setting()

    def gives_evidence(self, problem: Any) -> bool:
        return True

    def findings(self, result: Result) -> list[str]:
        spreads = [f"{ENTRANTS[name]} {sd:.2g}" for name, sd in result.extras.get("spreads", {}).items() if sd >= 0]
        return [f"Spread of the log evidence at equal nominal time: {'; '.join(spreads)}."] * bool(spreads)

    def begin(self, problem: Any, seed: int, threads: int) -> "MissingDataRaceRun":
        if problem.transmission == 0:
            raise InputError("In the race, reversible jump leaves the model for one with transmission=0. Free it.")
        if not self.budget and problem.likelihood().cost > DEAREST_CALL:
            raise InputError(
                f"The forward algorithm takes about {problem.likelihood().cost / 1e6:,.0f} ms on these households, so "
                "the race could take hours. Use missing-data-importance, or set budget to race all the same."
            )
        return MissingDataRaceRun(problem, self, seed, threads)


class Record(NamedTuple):
    """Of one entrant. Each has a row for each repeat and a column for each look, with NaN where there is none."""

    seconds: Floats
    values: Floats
    errors: Floats

    @classmethod
    def of(cls, by_repeat: list[Floats]) -> "Record":
        return cls(*np.reshape(by_repeat, (-1, 3, len(LOOKS))).transpose(1, 0, 2))


class FromPilot(ImportanceRun):
    """Every draw comes from the fit to the pilot, with no second fit."""

    def __init__(self, pilot: SMCRun, target: Target, draws: int) -> None:
        super().__init__(Importance(draws=TURNS), pilot)  # any number stops it from planning its own
        self.target, self.fits = target, 1
        self.batch = round(draws / TURNS) if draws > 16 * TURNS else 1  # so that its turns are equal
        self._start(draws if self.batch == 1 else TURNS * self.batch)

    def estimate(self) -> Estimate | None:
        return super().estimate() if self.count > 1 else None  # one draw would claim to have no error

    def weights(self) -> Floats:
        return self._draws()[1][:WEIGHTS_KEPT].copy()


class Heat:
    """One repeat of the race. A step is a stage of a pilot, or one turn of an entrant."""

    def __init__(self, race: "MissingDataRaceRun", number: int) -> None:
        self.race, self.number, self.turn = race, number, 0
        #: For each entrant that has set out: the seconds, the value and its error at each look.
        self.records: dict[str, Floats] = {}
        #: The pilots of the model and of the one with no transmission, and every target that is in use.
        self.pilots: list[SMCRun] = []
        self.targets: list[Target] = []
        self.current: Any = None
        self._add_pilot(race.problem)

    @property
    def lost(self) -> bool:
        return self.pilots[-1].finished and not self.pilots[-1].cooled

    @property
    def finished(self) -> bool:
        return self.turn == TURNS * len(ENTRANTS) or self.lost

    @property
    def calls(self) -> int:
        return sum(target.calls for target in self.targets)

    def advance(self, most: int) -> int:
        """Give the steps taken."""
        for taken in range(most):
            if self.finished:
                return taken
            if not (pilot := self.pilots[-1]).finished:
                pilot.advance(pilot.length)
            elif self.turn < TURNS * (len(ENTRANTS) - 1) or self._ready_to_jump():
                self._take_turn(*divmod(self.turn, TURNS))
        return most

    def _add_pilot(self, problem: Any) -> None:
        target = problem.target(seed_of(self.race.seed, 2 * self.number + len(self.pilots)), self.race.threads)
        self.pilots.append(SMCRun(problem, pilot_of(max(512, 150 * target.dimension), moves=2), target))
        self.targets.append(target)

    def _ready_to_jump(self) -> bool:
        """If not, take a step towards it."""
        race = self.race
        if len(self.pilots) == 1:
            self._add_pilot(race.problem.remember("nest", race.problem.nested).models[0])
        elif not race.baseline:
            race.baseline = FromPilot(self.pilots[1], self.pilots[1].target, 2 * race.budget)
        elif not race.baseline.finished:
            race.baseline.advance(2)
        else:
            return True
        return False

    def _take_turn(self, place: int, turn: int) -> None:
        name = list(ENTRANTS)[place]
        if not turn:
            self.current, self.records[name] = self._enter(name), np.full((3, len(LOOKS)), np.nan)
        self.current.advance(self.current.planned * (turn + 1) // TURNS - self.current.steps)
        if turn + 1 in LOOKS and (estimate := self._estimate()):
            cost = self.race.budget * self.race.call_cost * (turn + 1) / TURNS
            self.records[name][:, LOOKS.index(turn + 1)] = cost / 1e9, estimate.value, estimate.se
        if not self.number and isinstance(self.current, FromPilot):
            self.race.weights[name] = self.current.weights()
            self.race.shown = self.race.shown if place else self.current
        self.turn += 1

    def _enter(self, name: str) -> Any:
        pilot = self.pilots[0]
        if name in ("forward", "imputed", "joint"):
            target = pilot.target if name == "forward" else self._imputed(name == "joint")
            same_time = self.race.budget * (pilot.target.cost + OVERHEAD) / (target.cost + OVERHEAD)
            return FromPilot(pilot, target, round(same_time))
        for each in self.pilots:
            each.moves = 1  # so that no draw is thinned away
        # Each sweep makes two calls: a move, and then a draw from the proposal or a jump.
        sweeps = self.race.budget // (2 * CHAINS)
        chains = {"chains": CHAINS, "warmup": 0, "sweeps": sweeps, "keep": sweeps}
        if name != "reversible-jump":
            return (Bridge if name == "bridge" else ChibJeliazkov)(**chains).after(pilot)
        models = [Metropolis(**chains | {"keep": 4}).after(each) for each in self.pilots[::-1]]
        return JumpChains(self.race.problem, ModelJump(**chains, balance=True), pilot.seed, models)

    def _imputed(self, jointly: bool) -> Target:
        """The number of imputations is tuned once."""
        pilot, settings = self.pilots[0], Imputation(exact_up_to=0, imputations=1 if jointly else self.race.imputations)
        estimates = settings.estimates(self.race.problem, seed_of(pilot.seed, jointly), self.race.threads)
        if not settings.imputations:
            estimates.tuned_target(pilot.target, pilot.states[:, 1:].mean(axis=0))
            self.race.imputations = estimates.imputations
        target = estimates.target(settings.imputations or estimates.imputations)
        self.targets += estimates.targets
        return target

    def _estimate(self) -> Estimate | None:
        if not isinstance(self.current, JumpChains):
            return self.current.estimate()
        assert self.race.baseline
        factor, none = self.current.log_bayes_factors().get(1), self.race.baseline.estimate()
        return Estimate(factor.value + none.value, math.hypot(factor.se, none.se)) if factor and none else None


class MissingDataRaceRun(Run):
    """A step is one of every heat that is under way.

    The first heat runs alone, and finds what they all use. The others then share nothing, and run side by side.
    """

    def __init__(self, problem: Any, method: MissingDataRace, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        self.call_cost = problem.likelihood().cost + OVERHEAD
        self.budget = method.budget or int(np.clip(USUAL_COST / self.call_cost, LEAST_BUDGET, USUAL_BUDGET))
        #: Of the heats that have ended: their records and their calls.
        self.records: list[dict[str, Floats]] = []
        self.repeats, self.calls = method.repeats, 0
        self.weights: dict[str, Floats] = {}
        self.heats = [Heat(self, 0)]
        self.shown: Any = self.heats[0].pilots[0]
        #: The evidence with no transmission, which turns reversible jump's Bayes factor into an evidence.
        self.baseline: FromPilot | None = None
        self.imputations: int | None = method.values()["imputations"]
        self.exact_known = False
        self._plan()

    def _plan(self) -> None:
        rounds = (not self.records) + math.ceil((self.repeats - max(len(self.records), 1)) / HEATS_AT_ONCE)
        self.planned = self.steps + rounds * (TURNS * len(ENTRANTS) + PILOT_STEPS)

    def _advance(self, most: int) -> None:
        if not self.heats:
            self.heats = [Heat(self, number) for number in range(len(self.records), self.repeats)[:HEATS_AT_ONCE]]
        if not self.exact_known and self.heats[0].turn == TURNS:  # once there is something to look at
            _, self.exact_known = self.problem.exact(), True
        count = most if self.exact_known else 1
        self.steps += max(1, *mapped(lambda heat: heat.advance(count), self.heats, self.threads))
        self.finished = all(heat.finished for heat in self.heats)
        if self.finished and not any(heat.lost for heat in self.heats):
            self.records += [heat.records for heat in self.heats]
            self.calls, self.heats, self.finished = self.work.count, [], len(self.records) >= self.repeats
        self._expect_at_least(self.steps + 1)

    def extend(self) -> None:
        if self.finished and self.records:
            self.repeats *= 2
            self._plan()
        self.finished = False

    @property
    def work(self) -> Work:
        return Work("likelihood calls", self.calls + sum(heat.calls for heat in self.heats))

    def estimate(self) -> Estimate | None:
        return self.shown.estimate() if isinstance(self.shown, FromPilot) else None

    def result(self, most_draws: int | None = None) -> Result:
        result = self.adopted(self.shown.result(most_draws))
        result.seed, result.log_evidence, result.advice = self.seed, self.estimate(), "Raise budget."
        if not self.exact_known:  # it would hold up the first picture
            result.exact = None
        by_heat = self.records + [heat.records for heat in self.heats]
        records = {name: Record.of([each[name] for each in by_heat if name in each]) for name in ENTRANTS}
        ends = {
            name: [Estimate(*end) for end in np.c_[values[:, -1], errors[:, -1]].tolist() if end[0] > -math.inf]
            for name, (_, values, errors) in records.items()
        }
        result.extras = {
            "repeats": ends,
            "spreads": {name: float(spreads(each.values)[-1]) for name, each in records.items()},
            "seconds_each": self.budget * self.call_cost / 1e9,
            "imputations": self.imputations,
        }
        result.traces |= {"records": records, "weights": dict(self.weights)}
        result.traces["race"] = {name: _first_course(each) for name, each in records.items()}
        return result


def _first_course(record: Record) -> RunningEstimate:
    return RunningEstimate(*(each[:1][np.isfinite(record.values[:1])] for each in record))


def spreads(values: Floats) -> Floats:
    """The standard deviation of each column, which is NaN until it has two values."""
    known = np.isfinite(values)
    counts = known.sum(axis=0)
    gaps = np.where(known, values - np.nansum(values, axis=0) / np.maximum(counts, 1), 0)
    return np.sqrt(np.sum(gaps**2, axis=0) / np.where(counts > 1, counts - 1, np.nan))
