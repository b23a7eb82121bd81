"""The three GANs with small networks."""

import math
from typing import Any

import numpy as np

from explorer.core.lazy import lazy
from explorer.core.linked import Linked
from explorer.core.result import Result
from explorer.errors import InputError
from explorer.families.adversarial.finite import CELLS
from explorer.families.adversarial.run import DRAWS, GameRun, perplexity
from explorer.families.adversarial.sample import SLIGHT, Standing, lattice
from explorer.families.adversarial.training import Desk, Dynamics, Game, Objective, Players, desks, train
from explorer.numerics.jit import Floats
from explorer.numerics.network import evaluated, forward, layer_of, network, outputs, weight_count, weights_of
from explorer.numerics.random import streams

LATENTS = 8  # with two, a generator draws curves instead of blobs
STRETCH = 2.5  # networks see a box of this half-width
#: A generator's step against a discriminator's, which it must not outrun. With more fakes of its own than these, its
#: gradient is less noisy and its step is longer.
GENERATOR_RATE, FEW_FAKES = 0.05, 8
FORGETTING = 0.05
FEWEST_GENERATORS, MOST_GENERATORS = 10, 24
#: Real and fake rows are blurred alike, by a noise that falls from the first to the second over so many updates. It
#: lets generators feel far modes. The first is in the networks' units, and the second in a mode's standard deviations.
FIRST_BLUR, LAST_BLUR, CLEARING = 0.5, 0.5, 1500
JUDGED_DRAWS, WILDEST = 2000, 1e6


def _players(sizes: list[int], count: int, steepness: float, rng: np.random.Generator) -> Players:
    """He's scaling, with small outputs, and with the first layer's kinks steepened and spread across the box."""
    net = network(sizes, "leaky relu")
    weights = np.zeros((count, weight_count(net)), np.float32)
    for row in weights:
        for layer, gain in enumerate([steepness, 1, 0.3 / steepness]):
            matrix, biases = weights_of(net, row, layer)
            matrix[:] = rng.normal(0, gain * math.sqrt(2 / sizes[layer]), matrix.shape)
            biases[:] = 0 if layer else rng.normal(0, steepness, len(biases))
    return Players(net, weights, np.zeros_like(weights))


def _enough(problem: Any) -> int:
    """Generators weigh the same and tend to take a mode each, so a light mode calls for more of them."""
    shares = problem.sample.shares[:-1].sum(axis=1)
    return int(np.clip(math.ceil(1 / shares[shares >= SLIGHT].min()), FEWEST_GENERATORS, MOST_GENERATORS))


def dynamics(step_size: float, friction: float, sharpness: float, prior_sd: float) -> Dynamics:
    """For the law exp(sharpness × objective) × prior. With infinite sharpness, it is gradient ascent with momentum."""
    eta = step_size / sharpness
    return Dynamics(float(friction), float(step_size), eta / prior_sd**2, math.sqrt(2 * friction * eta))


class NetworkRun(GameRun, Linked):
    """Draws take the generators in turn, and the `traces` also hold their number, as "generator_count"."""

    first_try, last_try = 4000, 32_000
    live = ("game", "desks")

    def __init__(self, problem: Any, method: Any, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        rng, columns, width = np.random.default_rng(seed), problem.sample.dimension, problem.width
        makers, judges = (method.generators or _enough(problem), method.discriminators) if method.bayesian else (1, 1)
        self.fakes_each = -(-(method.batch or FEW_FAKES * max(makers, FEWEST_GENERATORS)) // makers)
        self.generators = _players([LATENTS, width // 2, width // 2, columns], makers, 1.0, rng)
        self.discriminators = _players([columns, width, width, 1], judges, 3.0, rng)
        self.last_blur = LAST_BLUR * STRETCH * problem.sample.modes.sd
        self.past = self.discriminators.weights.copy()
        self.streams = streams(seed, "adversaries", judges + 1)
        self.latents = rng.standard_normal((-(-DRAWS // makers), LATENTS))

    def relink(self) -> None:
        """All that is live is made on first use."""

    @lazy
    def desks(self) -> list[Desk]:
        return desks(self.game, self.fakes_each)

    @lazy
    def game(self) -> Game:
        problem, method = self.problem, self.method
        data = problem.remember("stretched", lambda: (STRETCH * problem.sample.places).astype(np.float32))
        objective = Objective(method.minimax, method.feeds_back, float(method.feeds_back and method.memory), FORGETTING)
        sharpness = problem.sharpness if method.bayesian else math.inf
        slower = GENERATOR_RATE * math.sqrt(np.clip(self.fakes_each / FEW_FAKES, 1, 10))
        making, judging = (
            dynamics(share * method.step_size, method.friction, sharpness, problem.prior_sd) for share in (slower, 1)
        )
        return Game(self.streams, data, self.generators, self.discriminators, self.past, objective, (making, judging))

    def blurs(self, count: int) -> Floats:
        """For the next few updates."""
        fading = np.maximum(0, 1 - (self.steps + np.arange(count)) / CLEARING)
        return FIRST_BLUR * fading + self.last_blur

    def _update(self, count: int) -> None:
        train(self.game, self.blurs(count), self.desks[: self.threads])
        if not all(np.abs(each.weights).max() < WILDEST for each in (self.generators, self.discriminators)):
            raise InputError("The networks' weights blew up. Lower step_size, or raise friction or sharpness.")

    def _made(self, count: int) -> Floats:
        """As (draws of each, generators, columns)."""
        net, weights, _ = self.generators
        latents = self.latents[: -(-count // len(weights))]
        work, made = evaluated(net, weights[0], latents), np.empty((len(latents), len(weights), net.sizes[-1]))
        last = layer_of(net, work.values, len(latents), -1)
        for k, row in enumerate(weights):
            forward(net, row, work)
            made[:, k] = last
        return made / STRETCH

    def _draws(self, count: int) -> Floats:
        return np.concatenate(self._made(count))[:count]

    def _standing(self) -> Standing:
        """Generators count as different so far as the mode nearest a draw tells which of them made it."""
        modes, made = self.problem.sample.modes, self._made(JUDGED_DRAWS)
        draws, count = made.reshape(-1, made.shape[2]), made.shape[1]
        pairs = modes.nearest(draws).reshape(-1, count) * count + np.arange(count)
        joint = np.bincount(pairs.ravel(), minlength=len(modes.centres) * count) / len(draws)
        distinct = count * perplexity(joint.reshape(-1, count).sum(axis=1)) / perplexity(joint)
        return Standing(modes.shares(draws), self.problem.sample.shares, float(distinct))

    def _annotate(self, result: Result) -> None:
        net, weights, _ = self.discriminators
        cells = STRETCH * lattice(CELLS[net.sizes[0]], net.sizes[0])
        verdicts = 0.5 + 0.5 * np.mean([np.tanh(outputs(net, row, cells)[:, 0] / 2) for row in weights], axis=0)
        result.traces |= {"verdicts": verdicts.astype(float), "generator_count": len(self.generators.weights)}
