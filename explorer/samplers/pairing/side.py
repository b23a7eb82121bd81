"""One of the two kernels: its chains, its score so far, and its latest step."""

import math
from typing import Any, NamedTuple

import numpy as np

from explorer.core.lazy import lazy
from explorer.errors import InputError
from explorer.likelihoods.lanes import CALLS
from explorer.likelihoods.terrain import Terrains
from explorer.numerics.history import History
from explorer.numerics.jit import Floats, Integers
from explorer.numerics.ranks import ess_and_rhat
from explorer.priors.inverse import scores_of_rows
from explorer.samplers.kernels.method import BREAKAGES
from explorer.samplers.kernels.program import FAULTS, Program
from explorer.samplers.kernels.step import MOVES, STEPS
from explorer.samplers.kernels.stepper import Stepper
from explorer.samplers.kernels.tracing import Traced
from explorer.samplers.pairing.ground import Ground, counted

KEEP, RECENT, FEWEST_STEPS, NUDGE = 4096, 200, 16, 1e-4
#: Of how many parameters the chain on show keeps its way.
SHOWN = 3
#: Thinned draws that are worth more than this share of their number say little of what was left out between them.
SATURATED = 0.3
STUCK = 0.0, math.inf


class Score(NamedTuple):
    """How a kernel stood after some steps. `effective` is for its worst parameter, and so is `distance`."""

    steps: int
    evaluations: int
    effective: float
    rhat: float
    distance: float


class Side(NamedTuple):
    """A copy of what there is to show of one kernel. The trace, `tangent`, `recent` and `visited` are of one chain."""

    name: str
    broken: list[str]
    #: In the units of x, or NaN if it has none.
    step_size: float
    latest: Traced
    #: How the first two parameters change with x, where the latest step began.
    tangent: Floats
    recent: Floats
    visited: Floats
    counts: Integers
    course: list[Score]
    moved: float
    evaluations: int
    distance: float

    @property
    def judged(self) -> bool:
        return self.course[-1].steps >= FEWEST_STEPS

    @property
    def efficiency(self) -> float:
        """Effective draws for each thousand evaluations."""
        return 1000 * self.course[-1].effective / max(self.course[-1].evaluations, 1)

    @property
    def title(self) -> str:
        return self.name + ", broken" * bool(self.broken)

    def describe(self) -> str:
        if not self.judged:
            return f"{self.title}: too few steps to judge"
        return (
            f"{self.title}: {self.efficiency:.3g} effective draws per 1,000 evaluations, "
            f"{self.moved:.0%} of steps moved, distance {self.distance:.3f}"
        )


class Tampered(Stepper):
    """A kernel with parts left out, whether or not it offers that itself."""

    live = (*Stepper.live, "method")  # type: ignore[assignment]

    def __init__(self, pair: Any, side: str, terrains: Terrains) -> None:
        self.pair, self.side, self.broken = pair, side, pair.broken(side)
        super().__init__(self.method, terrains)

    @lazy
    def method(self) -> Any:
        return self.pair.kernel(self.side)

    def program_of(self, method: Any, parts: Any) -> Program:
        program = super().program_of(method, parts)
        program.rows[:, FAULTS] |= sum(BREAKAGES[way][0] for way in self.broken)
        return program


class Runner:
    def __init__(self, pair: Any, side: str, target: Any, ground: Ground) -> None:
        kernel, self.name, self.ground, self.target = pair.kernel(side), getattr(pair, side), ground, target
        if kernel.sloped and target.prior.discrete.any():
            name = target.prior.names[target.prior.discrete.argmax()]
            raise InputError(f"{self.name} needs a gradient, but {name} is discrete. Choose another {side} kernel.")
        terrains = kernel.terrains(target, pair.chains)
        terrains.reshape(ground.centre, ground.root)
        self.stepper = stepper = Tampered(pair, side, terrains)
        given = np.array([size is not None for size in kernel.given_step_sizes()])
        for walker in stepper.walkers:
            walker.step_sizes[:] *= pair.stretch(side) * np.where(given, 1.0, pair.grain(side, ground.grain))
        self.step_size = float(stepper.walkers[0].step_sizes[0]) if len(given) == kernel.takes_step_size else math.nan
        start = self._start(pair.start)
        self.history = History(pair.chains, KEEP, target.dimension, 0)
        self.recent = self._points(start[None])[0][:, :SHOWN]
        self.counts = counted(ground.edges, np.empty((0, target.dimension)))
        self.course: list[Score] = []
        self.latest: Traced | None = None
        self.origin = start

    def _start(self, wanted: list[float] | None) -> Floats:
        """Put every chain there, and give its x."""
        x, terrains, prior = self.ground.start, self.stepper.terrains, self.target.prior
        possible = True
        if wanted:
            theta = prior.from_normal(z := terrains.to_normal(x[None]))
            theta[0, : len(wanted)] = wanted[: prior.dimension]
            if not np.array_equal(self.target.likelihood.points(theta), theta):
                raise InputError("This problem's prior is stated in other parameters, so start cannot be set.")
            possible = scores_of_rows(prior, theta, z, self.target.stream)[0] > -np.inf
            x = terrains.from_normal(z)[0] if possible else x
        state = self.stepper.states_at(x[None])[0]
        if not (possible and state[0] > -np.inf):
            raise InputError(f"The chains cannot start at {wanted}, where the posterior is zero. Change start.")
        for walker in self.stepper.walkers:
            walker.state[:] = state
        return x

    def _points(self, x: Floats) -> tuple[Floats, Floats]:
        """With their z. A matrix product would round differently as the number of rows changed."""
        z = self.ground.centre + np.einsum("...j,ij->...i", x, self.ground.root)
        return self.target.points(z), z

    def usable(self, threads: int) -> int:
        return self.stepper.usable(self.stepper.terrains.usable(self.target.usable(threads)))

    def walk(self, chain: int, count: int) -> Floats:
        """The height and x after each step. The first chain's last step is traced, which changes nothing about it."""
        stepper, size = self.stepper, self.target.dimension
        if chain:
            return stepper.advance(chain, count)
        trail, state = stepper.advance(0, count - 1), stepper.walkers[0].state
        origin = state[1 : 1 + size].copy()
        self.latest, self.origin = stepper.traced(0), origin
        return np.vstack([trail, state[: 1 + size]])

    def take_in(self, trails: Floats) -> None:
        """What `walk` gave for every chain."""
        history, count, size = self.history, trails.shape[1], self.target.dimension
        points, z = self._points(trails[..., 1:])
        trails[..., 0] += np.einsum("...i,...i", z, z) / 2
        trails[..., 1:] = points
        kept = trails[:, (-history.steps - 1) % history.stride :: history.stride]
        history.points[:, history.filled : history.filled + kept.shape[1]] = kept
        history.steps += count
        self.counts += counted(self.ground.edges, points.reshape(-1, size))
        self.recent = np.concatenate([self.recent, points[0, -RECENT:, :SHOWN]])[-RECENT:]

    @property
    def evaluations(self) -> int:
        return self.stepper.terrains.count(CALLS)

    def score(self) -> None:
        steps, spent = self.history.steps, self.evaluations
        effective, rhat = self._mixing(spent) if steps >= FEWEST_STEPS else (math.nan, math.nan)
        self.course.append(Score(steps, spent, effective, rhat, self.ground.distance(self.counts)))

    def _mixing(self, spent: int) -> tuple[float, float]:
        draws = self.history.draws()[0]
        columns = zip(draws.transpose(2, 0, 1), self.target.prior.discrete, strict=True)
        judged = [each for each, whole in columns if np.ptp(each) or not whole]  # a whole number may rightly rest
        found = np.array([ess_and_rhat(each) if 0 < np.ptp(each) < np.inf else STUCK for each in judged] or [STUCK])
        effective, rhat = float(np.nan_to_num(found[:, 0]).min()), float(np.nan_to_num(found[:, 1], nan=np.inf).max())
        if self.history.stride > 1 and effective > SATURATED * draws[..., 0].size:
            effective = max(effective, self.course[-1].effective * spent / self.course[-1].evaluations)
        return effective, rhat

    def shown(self, most: int) -> Side:
        assert self.latest
        nudged = self._points(self.origin + NUDGE * np.eye(1 + len(self.origin), len(self.origin), -1))[0][:, :2]
        tallies = np.sum([walker.tallies for walker in self.stepper.walkers], axis=(0, 1))
        visited = self.history.points[0, : self.history.filled, 1 : 1 + SHOWN]
        return Side(
            self.name,
            list(self.stepper.broken),
            self.step_size,
            self.latest,
            (nudged[1:] - nudged[0]).T / NUDGE,
            self.recent,
            visited[:: 2 ** max(0, math.ceil(math.log2(max(len(visited), 1) / most)))].copy(),
            self.counts.copy(),
            list(self.course),
            float(tallies[MOVES] / tallies[STEPS]),
            self.evaluations,
            self.ground.distance(self.counts),
        )
