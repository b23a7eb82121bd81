"""Reversible jump (Green 1995): each sweep moves within the chain's model, and then tries to jump to another.

A jump draws the whole of the other model's point from the mixture fitted to that model's pilot, so its Jacobian is 1
and no model needs moves of its own. Each likelihood stays with its point, so an unbiased estimate will do.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.core.result import Estimate, Result
from explorer.likelihoods.lanes import FAULTY, Lane, evaluate
from explorer.numerics import gaussian
from explorer.numerics.acceptance import accept
from explorer.numerics.batch_means import RunningEstimate, running_mean
from explorer.numerics.history import History, Tape, record
from explorer.numerics.jit import Floats, Integers, kernel, local, local_integers, local_matrix
from explorer.numerics.random import Stream, streams
from explorer.numerics.vector import copy
from explorer.samplers.chains import doubling_rounds
from explorer.samplers.metropolis import POSTERIOR, MetropolisRun
from explorer.samplers.moves import NO_FLOOR, Tuning, forget, move
from explorer.samplers.particle.patience import Patient
from explorer.samplers.proposals import Proposals, draw, log_density

#: A chain jumps within one pair of models for this many sweeps. Then its present model is paired afresh.
PAIRED_SWEEPS = 8
FEWEST_JUMPS = 10
TRIED, TAKEN = range(2)


class Side(NamedTuple):
    """One chain's part of one model."""

    lane: Lane
    proposals: Proposals
    tuning: Tuning
    counts: Integers
    state: Floats  # one row: the log-likelihood, and z
    number: int
    log_odds: float


@kernel
def _sweeps(sides: tuple[Side, Side], pair: Integers, jumps: Integers, stream: Stream, tape: Tape, count: int) -> None:
    """`pair` holds the numbers of the chain's model and of its partner. A point is the model's number, and then z."""
    point, visits = local(tape.points.shape[1] - 1), local(tape.log_sums.shape[1])
    value, beta, density, first = local(1), local(1), local(1), local_integers(1)
    beta[0], first[0] = 1.0, 0
    proposed = local_matrix(1, sides[0].state.shape[1] - 1), local_matrix(1, sides[1].state.shape[1] - 1)
    for step in range(count):
        at = np.int64(sides[1].number == pair[0])
        here, there, new = sides[at], sides[1 - at], proposed[1 - at]
        forget(density)
        move(here.lane, here.proposals, here.tuning, beta, NO_FLOOR, here.state, first, density, here.counts)
        draw(there.proposals, 0, stream, new[0])
        evaluate(there.lane, new, value)
        z = here.state[0, 1:]
        arriving = value[0] + there.log_odds + gaussian.log_density(new[0]) - log_density(there.proposals, 0, new[0])
        leaving = here.state[0, 0] + here.log_odds + gaussian.log_density(z) - log_density(here.proposals, 0, z)
        jumps[TRIED] += 1
        if accept(stream, arriving - leaving):
            there.state[0, 0], pair[0], pair[1] = value[0], there.number, here.number
            copy(new[0], there.state[0, 1:])
            jumps[TAKEN] += 1
            here = there
        for place in range(len(point)):
            point[place] = here.state[0, place] if place < here.state.shape[1] else 0.0
        for number in range(len(visits)):
            visits[number] = 0.0 if number == here.number else -np.inf
        point[0] = here.number
        record(tape, step, point, here.state[0, 0], visits)


def _raise(_: Lane) -> None:
    raise FloatingPointError


class JumpChains(Patient):
    """Each model lends the walkers and states of a Metropolis run that has not yet taken a step."""

    def __init__(self, problem: Any, method: Any, seed: int, models: Sequence[MetropolisRun]) -> None:
        self.models, self.streams = list(models), streams(seed, "model jumps", method.chains)
        found = [model.walkers.pilot.log_evidence for model in models]
        self.log_odds = -np.array(found) if method.balance else np.zeros(len(models))
        #: Chains start in different models, so that they disagree if they cannot jump.
        self.pairs = np.repeat(np.arange(method.chains)[:, None] % len(models), 2, axis=1)
        self.jumps = np.zeros((method.chains, 2), np.int64)
        threads = min(model.threads for model in models)
        super().__init__(problem, method, seed, threads, doubling_rounds(method.warmup))

    def _new_history(self) -> History:
        widest = max(model.target.dimension for model in self.models)
        return History(self.method.chains, self.method.keep, 1 + widest, len(self.models))

    def _side(self, chain: int, number: int) -> Side:
        walkers, state = self.models[number].walkers, self.models[number].replicas[chain].states
        own = walkers.lanes[chain], walkers.proposals, walkers.tuning, walkers.counts[chain]
        return Side(*own, state, number, float(self.log_odds[number]))

    def _sweep(self, chain: int, count: int) -> None:
        pair, stream, tape, others = (
            self.pairs[chain],
            self.streams[chain],
            self.history.tape(chain),
            len(self.models) - 1,
        )
        period = PAIRED_SWEEPS if others > 1 else 2**62
        while count:
            if not tape.first % period:  # a pair is as likely from either end, so the choice cancels in the ratio
                pair[1] = (pair[0] + 1 + int(others * gaussian.uniforms(stream, 1)[0])) % len(self.models)
            sides = tuple(self._side(chain, number) for number in sorted(pair.tolist()))
            stretch = min(count, period - tape.first % period)
            try:
                _sweeps(sides, pair, self.jumps[chain], stream, tape, stretch)  # type: ignore[arg-type]
            except FloatingPointError:
                faulty = next(side for side in sides if side.lane.tally[FAULTY])
                self.models[faulty.number].target.call(_raise, faulty.lane)
            count, tape = count - stretch, tape._replace(first=tape.first + stretch)

    def _adapt(self) -> None:
        stored = self.history.draws()[0]
        for number, model in enumerate(self.models):
            if model.target.noisy:
                model.walkers.refit(stored[stored[..., 0] == number][:, 1 : 1 + model.target.dimension])
            model.walkers.place(POSTERIOR)
        self.jumps[:] = 0

    def _points(self, stored: Floats) -> Floats:
        nest = self.method.view_of(self.problem).nest
        points = np.zeros((*stored.shape[:2], 1 + nest.largest.prior.dimension))
        for number, (value, model) in enumerate(zip(nest.models, self.models, strict=True)):
            own = stored[..., 0] == number
            points[own] = nest.widened(value, model.target.points(stored[own][:, 1 : 1 + model.target.dimension]))
        return points

    def _sweep_cost(self) -> tuple[int, float]:
        return 2, 2 * (max(model.target.cost for model in self.models) + 5000)

    def _settled(self) -> bool:
        """Estimates are dear, so a run on them stops as soon as it can be reported."""
        return self._reportable() if self.models[0].target.noisy else super()._settled()

    def _reportable(self) -> bool:
        return self.result().verdict.trusted

    def _evidence(self, quick: bool) -> dict[str, RunningEstimate]:
        return {}

    def _visits(self) -> Floats:
        """The share of each stretch (chains, draws, models) that was spent in each model, undoing any working odds."""
        with np.errstate(divide="ignore"):
            logs = self.history.log_means() - self.log_odds
        return np.exp(logs - logs.max()) if logs.size else logs

    def log_bayes_factors(self) -> dict[int, Estimate]:
        """Of each model that was visited, against the first that was."""
        if self.warming_up or not (visits := self._visits()).size:
            return {}
        means, values = visits.mean(axis=(0, 1)), list(self.method.view_of(self.problem).nest.models)
        base, *others = np.flatnonzero(means)
        return {
            values[each]: Estimate(
                float(np.log(means[each] / means[base])),
                _error(visits[..., each] / means[each] - visits[..., base] / means[base]),
            )
            for each in others
        }

    def _annotate(self, result: Result) -> None:
        nest, visits = self.method.view_of(self.problem).nest, self._visits()
        result.advice = "Raise sweeps or pilot."
        if not visits.size:
            return
        whole = visits.sum(axis=2)
        chances = visits.mean(axis=(0, 1)) / whole.mean()
        errors = [_error((visits[..., each] - chance * whole) / whole.mean()) for each, chance in enumerate(chances)]
        result.extras.update(
            chances=dict(zip(nest.models, chances.tolist(), strict=True)),
            chances_se=dict(zip(nest.models, errors, strict=True)),
            log_bayes_factors=self.log_bayes_factors(),
            jump_acceptance=self.jumps[:, TAKEN].sum() / max(self.jumps[:, TRIED].sum(), 1),
        )
        result.extras[nest.name] = result.extras["chances"]  # by its own name too, as a mixture gives its components
        if self.method.balance:
            result.targeted = "the posterior under working odds that even out the models, which only chances undo"
        if not self.warming_up and self.jumps[:, TAKEN].min() < FEWEST_JUMPS:
            # Chains that all rest in the model that the pilots favour are right to do so.
            found = np.array([model.walkers.pilot.log_evidence for model in self.models]) + self.log_odds
            agreed = chances.max() > 0.99 and chances.argmax() == found.argmax()
            (result.remarks if agreed else result.doubts).append(
                f"One chain jumped fewer than {FEWEST_JUMPS} times, too few to weigh the rarer models. "
                + ("Set balance=true to visit them all." if agreed and not self.method.balance else result.advice)
            )


def _error(series: Floats) -> float:
    """Of the mean of (chains, draws)."""
    errors = running_mean(series, 1).se
    return float(errors[-1]) if len(errors) else np.nan
