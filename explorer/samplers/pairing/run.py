"""Two kernels taking their steps together."""

from typing import Any

import numpy as np

from explorer.core.diagnostics import ENOUGH_ESS, HIGHEST_RHAT
from explorer.core.result import Result, Work
from explorer.core.run import Run
from explorer.core.stopping import stop_if_overdue
from explorer.errors import InputError
from explorer.numerics.threads import for_each, mapped
from explorer.samplers.kernels.auditing import gap_by_chance
from explorer.samplers.kernels.method import BREAKAGES
from explorer.samplers.pairing.ground import Ground, from_landmarks, from_pilot, has_landmarks
from explorer.samplers.pairing.method import SIDES
from explorer.samplers.pairing.side import FEWEST_STEPS, Runner, Side
from explorer.samplers.smc import SMCRun, pilot_of

MOST_VISITED, STEPS_WORTH_SHARING = 512, 16
#: For each way to break a kernel, one that it ruins.
DEPENDENT = {"jacobian": "multiplicative-walk", "auxiliary": "hmc", "flip": "lifted"}


class PairRun(Run):
    """A step moves every chain of both kernels once. The first also runs any pilot.

    Its `traces` hold the "ground" and both "sides".
    """

    def __init__(self, problem: Any, method: Any, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        self.planned = method.sweeps
        self.runners: list[Runner] = []
        self.pilot: SMCRun | None = None
        if has_landmarks(problem):
            self._set_out(from_landmarks(problem))
        else:
            self.pilot = SMCRun(problem, pilot_of(None), problem.target(seed, threads))

    def _set_out(self, ground: Ground) -> None:
        self.runners = [Runner(self.method, side, self.problem.target(self.seed, 1), ground) for side in SIDES]
        for runner in self.runners:
            self.threads = runner.usable(self.threads)

    def _advance(self, most: int) -> None:
        if self.pilot and not self.runners:
            while not self.pilot.finished:
                self.pilot._advance(self.pilot.length)
                stop_if_overdue()
            if not self.pilot.cooled:
                raise InputError(" ".join(["The pilot did not find the posterior.", *self.pilot.search.doubts()]))
            self._set_out(from_pilot(self.pilot))
        due = min(1 << self.steps.bit_length(), self.planned)
        count = min(most, due - self.steps, *(runner.history.make_room() for runner in self.runners))
        threads, chains = self.threads if count >= STEPS_WORTH_SHARING else 1, self.method.chains
        trails = mapped(lambda at: self.runners[at // chains].walk(at % chains, count), range(2 * chains), threads)

        def take_in(side: int) -> None:
            self.runners[side].take_in(np.array(trails[side * chains : (side + 1) * chains]))
            if self.steps + count == due:
                self.runners[side].score()

        for_each(take_in, 2, threads)
        self.steps += count
        self.finished = self.steps == self.planned

    @property
    def work(self) -> Work:
        piloting = self.pilot.target.calls if self.pilot else 0
        return Work("likelihood calls", piloting + sum(runner.evaluations for runner in self.runners))

    def result(self, most_draws: int | None = None) -> Result:
        if not self.steps:
            empty = np.empty((self.method.chains, 0, self.problem.prior.dimension))
            return self.result_of(empty, empty[..., 0], doubts=["No step has been taken yet."])
        ground, sides = self.runners[0].ground, [runner.shown(MOST_VISITED) for runner in self.runners]
        result = self.result_of(*self.runners[0].history.draws(most_draws), traces={"ground": ground, "sides": sides})
        result.extras = {name: _figures(side) for name, side in zip(SIDES, sides, strict=True)}
        for runner in self.runners:
            result.doubts += runner.stepper.method.doubts(runner.target)
            result.remarks += [each for each in runner.target.remarks() if each not in result.remarks]
        result.doubts += _broken(sides[1], ground) + _doubts(sides, ground)
        result.assurance = _assurance(sides, ground)
        return result


def _figures(side: Side) -> dict[str, Any]:
    own = {"kernel": side.name, "broken": side.broken, "moved": side.moved, "efficiency": side.efficiency}
    return own | side.course[-1]._asdict() | {"distance": side.distance}


def _marginals(ground: Ground) -> str:
    return "the exact marginals" if ground.exact else "the reference run's marginals"


def by_chance(side: Side, ground: Ground) -> float:
    return gap_by_chance(min(side.course[-1].effective, side.counts[0].sum()), ground.worth)


def _broken(right: Side, ground: Ground) -> list[str]:
    if not right.broken:
        return []
    fault = f"Broken on purpose: {right.name} {' and '.join(BREAKAGES[way][1] for way in right.broken)}."
    if not right.judged:
        return [fault]
    distance = right.course[-1].distance
    if distance > by_chance(right, ground):
        return [f"{fault} It is {distance:.3f} from {_marginals(ground)}, which is more than chance explains."]
    if right.course[-1].effective < ENOUGH_ESS:
        return [f"{fault} So far its draws are worth too little to show whether that does harm."]
    hint = f"Not every kernel has that part, but {DEPENDENT[right.broken[0]]} does."
    return [f"{fault} No harm shows so far. {hint * (right.name != DEPENDENT[right.broken[0]])}".strip()]


def _doubts(sides: list[Side], ground: Ground) -> list[str]:
    """The gravest first."""
    if not sides[0].judged:
        return [f"The run is too short to judge: each chain has taken fewer than {FEWEST_STEPS} steps."]
    far, apart, few = [], [], []
    for name, side in sorted(zip(SIDES, sides, strict=True), key=lambda pair: pair[1].course[-1].effective):
        score, advice = side.course[-1], f"Change {name}_step, or run for longer."
        who = f"{side.name} on the {name}"
        if not side.moved:
            far.append(f"No chain of {who} has moved, since every step was refused. Lower {name}_step.")
            continue
        if score.distance > by_chance(side, ground):
            far.append(
                f"On the {name}, {side.name} is {score.distance:.3f} from {_marginals(ground)}, too far for its "
                f"{score.effective:,.0f} effective draws. It has missed part of the posterior, or is not valid."
            )
        if score.rhat > HIGHEST_RHAT:
            apart.append(f"The chains of {who} disagree: R-hat is {score.rhat:.3f}. {advice}")
        if score.effective < ENOUGH_ESS:
            few.append(f"The draws of {who} are worth only {score.effective:.0f} independent ones. {advice}")
    return far + few + apart


def _assurance(sides: list[Side], ground: Ground) -> str:
    agreed = f"Both kernels match {_marginals(ground)}, to within Monte Carlo error."
    (worse, low), (better, high) = sorted(
        zip(SIDES, (side.efficiency for side in sides), strict=True), key=lambda x: x[1]
    )
    if not high > 1.3 * low > 0:
        return f"{agreed} For each evaluation, they give about as many effective draws."
    return (
        f"{agreed} For each evaluation, the {better} gives {high / low:.1f} times the effective draws of the {worse}."
    )
