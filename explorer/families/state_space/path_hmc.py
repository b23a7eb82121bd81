"""A volatility's parameters and whole path, sampled where both are nearly independent normals.

The chain holds the noise from which `whitening` makes the path (Osmundsen, Kleppe and Liesenfeld 2021). When the
parameters move they carry the path along, almost as if it had been integrated out. The noise moves by split HMC
(Shahbaba, Lan, Johnson and Neal 2014), which follows its Gaussian part exactly. Every move is judged by the model's
own density, so the approximation decides only how fast the chain mixes.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from explorer.core.result import Result
from explorer.families.state_space.summits import survey
from explorer.families.state_space.volatility import VOLATILITY
from explorer.families.state_space.whitening import Returns, Whitening, colour, log_joint, match_slopes, push, whiten
from explorer.filters.likelihood import unused_values
from explorer.numerics.acceptance import accept, acceptance_probability
from explorer.numerics.batch_means import RunningEstimate
from explorer.numerics.gaussian import normals
from explorer.numerics.history import History, Tape, record
from explorer.numerics.jit import Floats, kernel, kernel_part, local
from explorer.numerics.random import Stream, fill_normal, streams, uniform
from explorer.numerics.vector import copy, dot
from explorer.priors.transform import Transform
from explorer.samplers.chains import ChainMethod, ChainRun, doubling_rounds
from explorer.samplers.population import report_on_prior
from explorer.samplers.proposals import (
    PRIOR_SHARE,
    Proposals,
    blended,
    draw,
    fitted,
    log_density,
    random_step,
    student_mixture,
)

#: After a quarter of a turn, Gaussian noise has forgotten where it began.
QUARTER_TURN = math.pi / 2
BEST_ACCEPTANCE, FEWEST_LEAPS, MOST_LEAPS = 0.85, 2, 200
#: So often a trajectory takes shorter leaps, which free a path from where a large return makes its density steep.
CAREFUL_SHARE, CAREFUL_LEAPS = 0.05, 4
#: Moves of the parameters in a sweep, and the share that are random-walk steps. The rest are jumps to a fitted law.
MOVES, STEP_SHARE = 2, 0.2
FEWEST_TO_FIT, WIDER, FAR_WIDER, OTHERS_SHARE = 120, 1.15, 2.0, 0.25
#: Rough nanoseconds: of any sweep, and then for each return.
SWEEP_COST, MOVE_COST, LEAP_COST = 1500.0, 8.0, 4.0


class PathHMC(ChainMethod):
    """Hamiltonian Monte Carlo on a volatility's whole path, whitened so that the parameters move freely."""

    key = "path-hmc"
    cites = "shephard1997, shahbaba2014, osmundsen2021"
    label = "Whole-path HMC"
    needs = frozenset({VOLATILITY})
    plots = ("smoothed-path",)

    def begin(self, problem: Any, seed: int, threads: int) -> "PathRun":
        return PathRun(problem, self, seed, threads)


class Chain(NamedTuple):
    place: Floats
    noise: Floats
    path: Floats
    sums: Floats  # over this round's sweeps, by time: of the path, its square and the log likelihood's curvature
    accepted: Floats  # the same, of the chances that the noise and the parameters moved
    stream: Stream


class PathRun(ChainRun):
    """The history holds z, and then mu's noise. Warm-up fits the quadratics, the jumps and the length of a leap."""

    def __init__(self, problem: Any, method: PathHMC, seed: int, threads: int) -> None:
        self.returns = Returns.of(problem.observed_data())
        own, length = streams(seed, "whole path", method.chains), len(self.returns.halves)
        starts = [normals(stream, 2) for stream in own]
        places, roots, path, self.ceiling = survey(self.returns, problem.prior.transform, starts)
        self.jumps = self._first_jumps = student_mixture(np.full(len(own), 1 / len(own)), places, roots, PRIOR_SHARE)
        self.chains = [
            Chain(place + root @ normals(stream, 3), np.zeros(length), path.copy(), *_no_sums(length), stream)
            for place, root, stream in zip(places, roots, own, strict=True)
        ]
        for chain in self.chains:
            chain.place[2] = min(chain.place[2], self.ceiling)
        self.leaps = math.ceil(1 + length**0.25 / 2)
        super().__init__(problem, method, seed, threads, doubling_rounds(method.warmup))

    def _new_history(self) -> History:
        for chain in self.chains:
            chain.sums[:] = chain.accepted[:] = 0
        return History(self.method.chains, self.method.keep, 4, 0)

    def _sweep(self, chain: int, count: int) -> None:
        length, own, tape = len(self.returns.halves), self.chains[chain], self.history.tape(chain)
        maps, room = (Whitening.blank(length), Whitening.blank(length)), np.empty((5, length))
        prior = self.problem.prior.transform
        _sweeps(self.returns, prior, self.ceiling, self.jumps, self.leaps, own, maps, room, tape, count)

    def _means(self) -> tuple[Floats, Floats]:
        """Of the chains' `sums`, and of what they `accepted`."""
        sums, accepted = [each.sums for each in self.chains], [each.accepted for each in self.chains]
        return np.mean(sums, axis=0) / self.history.steps, np.mean(accepted, axis=0) / self.history.steps

    def _adapt(self) -> None:
        (path, _, self.returns.curvatures[:]), (acceptance, _) = self._means()
        match_slopes(self.returns, path)
        # The error in energy is normal, with a spread that goes as the square of a leap.
        errors = special.ndtri(np.clip([acceptance, BEST_ACCEPTANCE], 0.01, 0.99) / 2)
        self.leaps = min(max(math.ceil(self.leaps * math.sqrt(errors[0] / errors[1])), FEWEST_LEAPS), MOST_LEAPS)
        places = self.history.draws()[0][..., [3, 1, 2]].reshape(-1, 3)
        if len(np.unique(places[:, 0])) > FEWEST_TO_FIT:
            fit = fitted(places)  # a chain sticks wherever jumps seldom go, so their tails are made heavier
            self.jumps = blended(fit.widened(WIDER), [fit.widened(FAR_WIDER), self._first_jumps], OTHERS_SHARE)

    def _points(self, stored: Floats) -> Floats:
        return self.problem.prior.from_normal(stored[..., :3])

    def _sweep_cost(self) -> tuple[int, float]:
        return 1, SWEEP_COST + len(self.returns.halves) * (MOVES * MOVE_COST + (1 + self.leaps) * LEAP_COST)

    def _evidence(self, quick: bool) -> dict[str, RunningEstimate]:
        return {}

    def _annotate(self, result: Result) -> None:
        result.advice = "Raise warmup and sweeps."
        result.remarks += unused_values(self.problem)
        result.traces["paths"] = np.array([chain.path[:, None] for chain in self.chains])
        report_on_prior(result, self.problem.prior, self.history.draws(200)[0][..., :3])
        if self.history.steps:
            (means, squares, _), (of_path, of_parameters) = self._means()
            result.extras.update(
                smoothed_mean=means,
                smoothed_sd=np.maximum(squares - means**2, 0) ** 0.5,
                leaps=self.leaps,
                path_acceptance=of_path,
                parameter_acceptance=of_parameters,
            )


def _no_sums(length: int) -> tuple[Floats, Floats]:
    return np.zeros((3, length)), np.zeros(2)


@kernel_part
def _turn(noise: Floats, momentum: Floats, angle: float) -> None:
    cosine, sine = math.cos(angle), math.sin(angle)
    for t in range(len(noise)):
        noise[t], momentum[t] = cosine * noise[t] + sine * momentum[t], cosine * momentum[t] - sine * noise[t]


@kernel_part
def _travel(returns: Returns, whitening: Whitening, leaps: int, noise: Floats, momentum: Floats, path: Floats) -> None:
    """A quarter of a turn about the origin, with a push in the middle of each leap."""
    angle = QUARTER_TURN / leaps
    for leap in range(leaps):
        _turn(noise, momentum, angle if leap else angle / 2)
        colour(whitening, noise, path)
        push(returns, whitening, path, angle, momentum)
    _turn(noise, momentum, angle / 2)
    colour(whitening, noise, path)


@kernel_part
def _propose(jumps: Proposals, place: Floats, stream: Stream, proposed: Floats) -> float:
    """It gives the log of the chance of the way back over that of the way there."""
    if uniform(stream) < STEP_SHARE:
        random_step(jumps, 0, place, 2 * math.exp(-2 * uniform(stream)), stream, proposed)
        return 0.0
    draw(jumps, 0, stream, proposed)
    return log_density(jumps, 0, place) - log_density(jumps, 0, proposed)


@kernel
def _sweeps(
    returns: Returns,
    prior: Transform,
    ceiling: float,
    jumps: Proposals,
    leaps: int,
    chain: Chain,
    maps: tuple[Whitening, Whitening],
    room: Floats,
    tape: Tape,
    count: int,
) -> None:
    place, noise, path, sums, accepted, stream = chain
    new_noise, momentum, new_path, curvatures, new_curvatures = room[0], room[1], room[2], room[3], room[4]
    (whitening, other), proposed, point = maps, local(3), local(4)
    volume = whiten(returns, prior, place, whitening)
    colour(whitening, noise, path)
    density = log_joint(returns, whitening.theta, path, curvatures)
    for step in range(count):
        copy(noise, new_noise)
        fill_normal(stream, momentum)
        energy, care = dot(momentum, momentum) / 2 - density, uniform(stream) < CAREFUL_SHARE
        _travel(returns, whitening, leaps * CAREFUL_LEAPS if care else leaps, new_noise, momentum, new_path)
        new_density = log_joint(returns, whitening.theta, new_path, new_curvatures)
        log_ratio = energy - (dot(momentum, momentum) / 2 - new_density)
        accepted[0] += acceptance_probability(log_ratio)
        if accept(stream, log_ratio):
            copy(new_noise, noise)
            copy(new_path, path)
            density, curvatures, new_curvatures = new_density, new_curvatures, curvatures

        for _ in range(MOVES):
            way_back = _propose(jumps, place, stream, proposed)
            if proposed[2] > ceiling:
                continue
            new_volume = whiten(returns, prior, proposed, other)
            colour(other, noise, new_path)
            new_density = log_joint(returns, other.theta, new_path, new_curvatures)
            log_ratio = new_volume + new_density - (volume + density) + way_back
            accepted[1] += acceptance_probability(log_ratio) / MOVES
            if accept(stream, log_ratio):
                copy(proposed, place)
                copy(new_path, path)
                whitening, other, volume = other, whitening, new_volume
                density, curvatures, new_curvatures = new_density, new_curvatures, curvatures

        for t in range(len(path)):
            sums[0, t] += path[t]
            sums[1, t] += path[t] ** 2
            sums[2, t] += curvatures[t]
        copy(whitening.z, point)
        point[3] = place[0]
        record(tape, step, point, density, point[:0])
