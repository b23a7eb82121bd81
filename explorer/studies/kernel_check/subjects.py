"""Many independent chains of the very steps that a run takes, with their tuning frozen."""

from typing import Any, NamedTuple

import numpy as np

from explorer.numerics.history import History, Tape
from explorer.numerics.jit import Floats, any_integer, kernel
from explorer.numerics.random import Stream
from explorer.numerics.vector import copy
from explorer.samplers.kernels.method import Kernel, Part
from explorer.samplers.kernels.program import Walker, sweep_each
from explorer.samplers.kernels.step import ACCEPTANCE, STEPS
from explorer.samplers.kernels.stepper import Stepper
from explorer.samplers.moves import Tuning
from explorer.samplers.stepping.starting import require_gradient
from explorer.samplers.swaps import Replicas, exchange
from explorer.studies.kernel_check.starts import Starts

TUNING_ROUNDS, TUNING_CHAINS = 12, 100
STRETCH = 2.0
PYTHON_STEP = 1e5  # nanoseconds
LADDER = (0.0, 0.25, 1.0)


class Seen(NamedTuple):
    """Each chain's z and log-likelihood, and the rest of its state as it is and after the flip."""

    z: Floats
    log_likelihood: Floats
    kept: Floats
    flipped: Floats


class Kernels:
    """Chains of a `Kernel`. A step size that is not given is tuned first, on other chains."""

    def __init__(self, method: Kernel, starts: Starts) -> None:
        self.method, self.starts, target = method, starts, starts.target
        if sloped := [each for each in method.leaves() if each.uses_gradient]:
            require_gradient(target, sloped[0].key)
        self.terrains, modes = method.terrains(target, 1), starts.modes
        spread = np.einsum("c,cij,ckj->ik", modes.weights, modes.roots, modes.roots)
        self.terrains.reshape(starts.z.mean(axis=0), np.linalg.cholesky(spread))
        self.stepper = Stepper(method, self.terrains)
        self.walker, goals = self.stepper.walkers[0], self.stepper.goals
        self.chains = self.chains_at(self.terrains.from_normal(starts.z[:: len(starts.z) // TUNING_CHAINS]))
        self.stretch = 1.0
        for turn in range(TUNING_ROUNDS):
            self.walker.tallies[:], calls = 0.0, target.calls
            self.advance(1)
            error = (self.walker.tallies[:, ACCEPTANCE] + goals) / (self.walker.tallies[:, STEPS] + 1) - goals
            tuned = np.minimum(self.walker.step_sizes * np.exp(error * 4 / (2 + turn / 2)), self.stepper.longest)
            np.copyto(self.walker.step_sizes, tuned, where=~np.isnan(goals))
        #: Roughly the nanoseconds in a step of one chain.
        self.cost = (target.calls - calls) / len(self.chains.state) * target.cost * (1 + bool(sloped))
        self.cost += sum(PYTHON_STEP if part.in_python else 200 for part in self.stepper.parts)
        self.cost += 30 * PYTHON_STEP * target.prior.in_python * any(part.in_parameters for part in self.stepper.parts)

    def chains_at(self, x: Floats) -> Walker:
        kept = np.zeros((len(x), *self.walker.kept.shape))
        return self.walker._replace(state=self.stepper.states_at(x), kept=kept)

    def begin(self, count: int) -> None:
        self.stretch = STRETCH
        self.chains = self.chains_at(self.terrains.from_normal(self.starts.draw(count)[:, 1:]))
        for place, leaf in enumerate(self.method.leaves()):
            if (kept := leaf.at_equilibrium(lambda beta: self.starts.draw(count, beta))) is not None:
                self.chains.kept[:, place, : 1 + kept.shape[1]] = np.column_stack([np.ones(count), kept])

    def advance(self, steps: int) -> None:
        """Once tuned, half of the chains take longer steps, which are refused more and so show more faults."""
        middle = len(self.chains.state) // 2
        for rows, factor in ((slice(middle), 1.0), (slice(middle, None), self.stretch)):
            some = Walker(
                self.chains.state[rows], self.walker.step_sizes * factor, self.chains.kept[rows], self.walker.tallies
            )
            self.stepper.call(sweep_each, 0, self.stepper.program, some, steps, np.empty(len(some.state)))

    def apply(self, place: int, part: Part, states: Floats, flag: float, given: Floats) -> tuple[Floats, Floats]:
        """One part alone, once from each state in place, keeping `given`. Gives what it then keeps, and its value."""
        kept = np.column_stack([np.full(len(states), flag), given])[:, None].copy()
        chains = Walker(states, self.walker.step_sizes[place:][:1].copy(), kept, np.zeros_like(self.walker.tallies[:1]))
        program = self.stepper.program_of(list(self.method.leaves())[place], [part])
        self.stepper.call(sweep_each, 0, program, chains, 1, values := np.empty(len(states)))
        return kept[:, 0, 1:], values

    def seen(self) -> Seen:
        """What is kept is NaN for a chain in which some part has yet to draw it."""
        states = self.chains.state
        z = self.terrains.to_normal(states[:, 1 : 1 + states.shape[1] // 2])
        held = list(zip(self.method.leaves(), self.stepper.parts, self.chains.kept.swapaxes(0, 1), strict=True))
        kept, flipped = (
            np.hstack([leaf.lasting(part, rows[:, 1 : 1 + part.kept], flip) for leaf, part, rows in held])
            for flip in (False, True)
        )
        known = np.all([rows[:, 0] != 0 for _, part, rows in held if part.kept], axis=0)
        kept[~np.broadcast_to(known, len(kept))] = np.nan
        return Seen(z, states[:, 0] + np.square(z).sum(axis=1) / 2, kept, flipped)


class Ladders:
    """Chains of the general samplers' Metropolis move. For tempering, a step is a move, a round of swaps and a move."""

    def __init__(self, method: Any, starts: Starts) -> None:
        self.starts, self.betas = starts, np.array(LADDER if method.key == "tempering" else LADDER[-1:])
        self.tuning = Tuning.first(jump_share=0.5 * getattr(method, "jumps", True))
        self.cost = (starts.target.cost + 200) * (2 * len(self.betas) - 1)

    def begin(self, count: int) -> None:
        self.states = np.array([self.starts.draw(count, beta) for beta in self.betas])

    def advance(self, steps: int) -> None:
        rungs, _, width = self.states.shape
        for _ in range(steps):
            self._move()
            if rungs > 1:
                replicas, tape = Replicas.of(np.zeros((rungs, width))), History(1, 4, width - 1 + rungs, rungs - 1)
                _swap_each(self.betas, self.states, replicas, self.starts.target.stream, tape.tape(0))
                self._move()

    def _move(self) -> None:
        for beta, states in zip(self.betas, self.states, strict=True):
            self.starts.move(states, self.starts.proposals(beta), self.tuning, beta, 1)

    def seen(self) -> Seen:
        hotter = self.states[:-1, :, 1:].swapaxes(0, 1).reshape(self.states.shape[1], -1).copy()
        return Seen(self.states[-1, :, 1:].copy(), self.states[-1, :, 0].copy(), hotter, hotter)


@kernel
def _swap_each(betas: Floats, ladders: Floats, replicas: Replicas, stream: Stream, tape: Tape) -> None:
    for chain in range(ladders.shape[1]):
        for rung in range(len(betas)):
            copy(ladders[rung, chain], replicas.states[replicas.on_rung[rung]])
        exchange(betas, np.bool_(False), replicas, stream, tape, any_integer(0))  # type: ignore[arg-type]
        for rung in range(len(betas)):
            copy(replicas.states[replicas.on_rung[rung]], ladders[rung, chain])
