"""Chains of any kernel. Warm-up learns one shape for them all, and a step size for each part of the kernel."""

from typing import Any

import numpy as np

from explorer.core.result import Result
from explorer.errors import InputError
from explorer.likelihoods.terrain import GRADIENTS
from explorer.numerics.batch_means import RunningEstimate
from explorer.numerics.gaussian import log_densities, uniforms
from explorer.numerics.history import History
from explorer.numerics.jit import Floats
from explorer.samplers.chains import ChainRun, doubling_rounds
from explorer.samplers.kernels.step import DIVERGENCES
from explorer.samplers.kernels.stepper import Stepper
from explorer.samplers.population import report_on_target
from explorer.samplers.proposals import Proposals, prior_only
from explorer.samplers.smc import SMCRun
from explorer.samplers.stepping import shape
from explorer.samplers.stepping.reporting import audit_record, report_on_steps
from explorer.samplers.stepping.sweeps import FURTHER, Tuner, recorded_sweeps

#: The rest of the warm-up tunes step sizes to the final shape.
SHAPING_SHARE = 0.8
WARMUP_KEPT, FEWEST_TO_SHAPE, FEWEST_SLOPES, FEWEST_EACH_WAY = 400, 12, 250, 3
#: The density counts as zero beyond both: so many prior standard deviations, and so many of the posterior's.
PRIOR_REACH, POSTERIOR_REACH = 8.0, 30.0
#: More divergences than both of these, a count and a share, call for a higher acceptance and a fresh start.
FEW_DIVERGENCES, RARE_DIVERGENCES = 2, 0.0002
MOST_RESTARTS, RETUNING = 3, 400
SETTLED_TURNS = 8


class KernelRun(ChainRun):
    """`modes` is a mixture fitted to the pilot's particles or the scouts' summits, or None if there is neither.

    The chains start among the particles, unless rows of z are given as `starts`.
    """

    def __init__(self, method: Any, pilot: SMCRun, modes: Proposals | None, starts: Floats | None = None) -> None:
        self.target, self.piloted = pilot.target, modes is not None
        self.sloped = method.sloped
        self.terrains = method.terrains(self.target, method.chains)
        self.stepper = Stepper(method, self.terrains)
        # Jumps would hide the fault of a broken kernel.
        self.jumping = bool(modes and len(modes.weights) > 1 and method.jumps and not method.doubts(self.target))
        self.modes = pilot.covering(modes) if modes and self.jumping else prior_only(self.target.dimension)
        self.jumps = np.zeros((method.chains, 8 * self.jumping), np.int64)  # padded to a cache line
        self.first_sizes = self.stepper.walkers[0].step_sizes.copy()
        self.goals = np.array(self.stepper.goals, float) if method.warmup else np.full(len(self.first_sizes), np.nan)
        #: The goals that hold at present, which after warm-up are none.
        self.aims = self.goals
        #: For each fresh start: the step at which it came, and the divergences that caused it.
        self.restarts: list[tuple[int, int]] = []
        self.errors, self.turns = np.zeros((2, method.chains, len(self.goals)))
        #: Within a mode, as the pilot saw it.
        self.spread = np.eye(self.target.dimension)
        #: Calls in a sweep of one chain during the last round, and the counts of calls and gradients at its end.
        self.calls_each, self.calls_before, self.gradients_before = 1.0, self.target.calls, 0
        ends = {*doubling_rounds(int(SHAPING_SHARE * method.warmup)), method.warmup}
        threads = self.stepper.usable(self.terrains.usable(self.target.threads))
        super().__init__(pilot.problem, method, pilot.seed, threads, sorted(ends))
        self._start(pilot.states, modes)
        if starts is not None:
            self.stepper.place(self.terrains.from_normal(np.resize(starts, (method.chains, self.target.dimension))))

    def _start(self, states: Floats, modes: Proposals | None) -> None:
        z, chains = states[:, 1:], self.method.chains
        if modes:
            picks = (uniforms(self.target.stream, chains) * len(z)).astype(int)
            self.spread = np.einsum("c,cij,ckj->ik", modes.weights, modes.roots, modes.roots)
        else:
            picks = np.resize(np.argsort(-states[:, 0] - log_densities(z)), chains)
        if self.sloped and not np.allclose(self.target.log_likelihood(z[picks]), states[picks, 0], rtol=1e-8):
            raise InputError(
                f"{self.method.key} needs a gradient, but the log-likelihood is random: it gave two values at one "
                "point. If the likelihood is an unbiased estimate, use metropolis or smc."
            )
        self._reshape(z, np.linalg.cholesky(self.spread).astype(float) if modes else np.ones(z.shape[1]), z[picks])

    def _reshape(self, z: Floats, root: Floats, positions: Floats) -> None:
        """Centre the coordinates on the rows `z`, and put the chains at `positions`."""
        centre, scales = z.mean(axis=0), np.linalg.norm(root.reshape(len(root), -1), axis=1)
        farthest = np.abs(np.vstack([z, positions])).max(axis=0)
        self.terrains.reshape(centre, root, np.maximum(PRIOR_REACH, farthest + POSTERIOR_REACH * scales))
        self.stepper.place(self.terrains.from_normal(positions))

    def _new_history(self) -> History:
        capacity = WARMUP_KEPT if self.rounds else self.method.keep
        return History(self.method.chains, capacity, self.target.dimension + FURTHER, 0)

    def _advance(self, most: int) -> None:
        _ = self.stepper.program  # made before the threads start, which would each make callbacks of their own
        super()._advance(most)

    def _sweep(self, chain: int, count: int) -> None:
        tuner = Tuner(self.aims, self.stepper.longest, self.errors[chain], self.turns[chain])
        self.stepper.call(
            *(recorded_sweeps, chain, self.stepper.program, self.stepper.walkers[chain], tuner),
            *(self.modes, self.jumps[chain], self.history.tape(chain), count),
        )

    def _adapt(self) -> None:
        walkers = self.stepper.walkers
        self.calls_each = (self.target.calls - self.calls_before) / (self.history.steps * len(walkers))
        if self.rounds:
            self._learn_shape()
        else:
            shared = np.exp(np.mean([np.log(walker.step_sizes) for walker in walkers], axis=0))
            for walker in walkers:
                np.copyto(walker.step_sizes, shared, where=~np.isnan(self.goals))
            self.aims = np.full_like(self.goals, np.nan)
        self._clear_counts()

    def _clear_counts(self) -> None:
        for walker in self.stepper.walkers:
            walker.tallies[:] = 0.0
        self.jumps[:], self.calls_before, self.gradients_before = 0, self.target.calls, self.terrains.count(GRADIENTS)

    def _plan(self) -> None:
        super()._plan()
        if self.restarts:
            self.planned += self.restarts[-1][0] + RETUNING - self.method.warmup

    def _swept(self) -> None:
        if self.steps == self.planned and not (self.method.sweeps or self._extended):
            self._restart_if_diverging()

    def _restart_if_diverging(self) -> None:
        """Shorter steps get further into a narrow neck, which a warm-up is often too short to have met."""
        divergences = np.sum([walker.tallies[:, DIVERGENCES] for walker in self.stepper.walkers], axis=0)
        free = [getattr(each, "aims_freely", False) for each in self.method.leaves()] & np.isfinite(self.goals)
        allowed = max(FEW_DIVERGENCES, RARE_DIVERGENCES * self.history.steps * self.method.chains)
        if (raised := free & (divergences > allowed)).any() and len(self.restarts) < MOST_RESTARTS:
            self.aims = self.goals = np.where(raised, 1 - (1 - self.goals) / 4, self.goals)
            self.restarts.append((self.steps, int(divergences.sum())))
            self.rounds, self.turns = [self.steps + RETUNING], 0 * self.turns
            self.history = self._new_history()
            self._clear_counts()
            self._plan()

    def _learn_shape(self) -> None:
        z, terrains, walkers = self._z(), self.terrains, self.stepper.walkers
        rows, old = z.reshape(-1, z.shape[2]), terrains.root
        # With jumps only the slopes are new, and too few of them would flatten the directions that they leave out.
        if z.shape[1] < FEWEST_TO_SHAPE or (self.jumping and len(rows) < FEWEST_EACH_WAY * z.shape[2]):
            return
        x = terrains.from_normal(rows).reshape(z.shape)
        if self.sloped:
            x = x[:, :: -(-len(rows) // (FEWEST_SLOPES + 8 * z.shape[2]))]
            slopes = terrains.heights_and_slopes(x.reshape(-1, z.shape[2]))[1].reshape(x.shape)
            piloted = np.linalg.solve(old, np.linalg.solve(old, self.spread).T) if self.jumping else None
            spread = shape.within_chains(x) if piloted is None else piloted
            root = shape.from_slopes(spread, shape.within_chains(slopes), old)
        else:  # with jumps the draws span several modes, and a step has only to cross one
            root = None if self.jumping else shape.from_draws(x, old, self.piloted)
        if root is not None:
            positions = terrains.to_normal(np.array([walker.state[1 : 1 + z.shape[2]] for walker in walkers]))
            self._reshape(rows, root, positions)
        similar = np.abs(np.log(terrains.root.diagonal() / old.diagonal())).max() < 1
        self.turns = np.minimum(self.turns, SETTLED_TURNS * similar)
        for walker in walkers:
            np.copyto(walker.step_sizes, self.first_sizes, where=not similar)

    def _points(self, stored: Floats) -> Floats:
        return self.target.points(stored[..., :-FURTHER])

    def _z(self, most: int | None = None) -> Floats:
        return self.history.draws(most)[0][..., :-FURTHER]

    def _sweep_cost(self) -> tuple[int, float]:
        return 1, self.calls_each * self.target.cost * (1 + self.sloped) + 5000  # so a short run is planned first

    def _evidence(self, quick: bool) -> dict[str, RunningEstimate]:
        return {}

    def _annotate(self, result: Result) -> None:
        stored = self.history.draws(max(1, result.log_likelihood.shape[1]))[0]
        result.traces["z"] = stored[..., :-FURTHER].reshape(-1, self.target.dimension)
        result.advice = "Raise sweeps, or use tempering."
        report_on_steps(result, self, stored[..., -FURTHER:])
        audit_record(result, self, result.traces["z"])
        report_on_target(result, self.target, self._z(200))
        result.remarks += self.terrains.remarks()
        result.remarks += [remark for part in self.stepper.parts for remark in getattr(part.source, "remarks", ())]
        result.doubts[:0] = self.method.doubts(self.target)
        if annotate := getattr(self.method, "annotate", None):
            annotate(result, self.stepper)
