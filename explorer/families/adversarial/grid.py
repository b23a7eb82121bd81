"""The three GANs on a grid, with no Monte Carlo error."""

from typing import Any

import numpy as np

from explorer.core.result import Result
from explorer.families.adversarial.finite import CELLS, FiniteGame, best, binned, cell_width, chances
from explorer.families.adversarial.run import GameRun, perplexity
from explorer.families.adversarial.sample import Standing, lattice, total_variation
from explorer.numerics.jit import Floats

#: How many sample sizes are played, by the number of columns.
SIZES, SMALLEST = {1: 6, 2: 4}, 2
RESTLESS = 0.02  # the total variation by which one undamped update may still move the imitation


class Laws:
    """Over generators and discriminators, with a row for each law of the data. Priors are uniform."""

    def __init__(self, game: FiniteGame, data: Floats) -> None:
        self.on_real, self.feedback = game.on_real(data), np.zeros_like(data)
        self.generators, self.discriminators = chances(self.feedback), chances(0 * self.on_real)
        self.mixture = self.earlier = game.mixture(self.generators)

    def update(self, game: FiniteGame, method: Any, sharpness: float) -> None:
        """The discriminators answer the generators' mixture, and then the generators answer them.

        A plain GAN takes the best reply. The Bayesian GAN's law is exp(sharpness × objective), and ProbGAN's
        multiplies its generators' last law by that, which `feedback` does by adding up the logs.
        """

        def respond(old: Floats, scores: Floats) -> Floats:
            new = chances(scores) if method.bayesian else best(scores)
            return new + kept * (old - new) if kept else new

        kept = method.share_kept(sharpness)
        self.discriminators = respond(self.discriminators, sharpness * (self.on_real + game.on_fake(self.mixture)))
        scores = sharpness * game.generator_scores(self.discriminators, method.minimax, method.feeds_back)
        if method.feeds_back:
            scores = self.feedback = self.feedback + scores - scores.max(axis=1, keepdims=True)
        self.generators = respond(self.generators, scores)
        self.earlier, self.mixture = self.mixture, game.mixture(self.generators)


class GridRun(GameRun):
    """It plays the first few rows of the data too, so as to show what more data change.

    Its `traces` also hold the laws of the "generators", their "mixture" and the real "posterior", and "by_size": sample
    sizes, with the effective generators of the GAN and of the real posterior.
    """

    first_try = last_try = 3000

    def __init__(self, problem: Any, method: Any, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        places = problem.sample.places
        self.sizes = np.unique(np.geomspace(SMALLEST, len(places), SIZES[places.shape[1]]).round().astype(int))
        counts = np.array([binned(places[:size]) for size in self.sizes])
        self.laws = Laws(problem.game, counts / self.sizes[:, None])
        self.posteriors = problem.game.posterior(counts)
        self.cells = lattice(CELLS[places.shape[1]], places.shape[1])
        self.due = problem.sample.modes.shares(self.cells, counts[-1])

    def _update(self, count: int) -> None:
        game, sharpness = self.problem.game, self.problem.sharpness if self.method.bayesian else 1.0
        for _ in range(count):
            self.laws.update(game, self.method, sharpness)

    def _standing(self) -> Standing:
        shares = self.problem.sample.modes.shares(self.cells, self.laws.mixture[-1])
        return Standing(shares, self.due, float(perplexity(self.laws.generators[-1])))

    def _draws(self, count: int) -> Floats:
        uniforms = np.random.default_rng(self.seed).random((count, 1 + self.cells.shape[1]))
        chosen = np.searchsorted(np.cumsum(self.laws.mixture[-1])[:-1], uniforms[:, 0])
        return self.cells[chosen] + cell_width(self.cells.shape[1]) * (uniforms[:, 1:] - 0.5)

    def _annotate(self, result: Result) -> None:
        laws, real = self.laws, perplexity(self.posteriors)
        result.traces |= {
            "generators": laws.generators[-1],
            "mixture": laws.mixture[-1],
            "posterior": self.posteriors[-1],
            "verdicts": laws.discriminators[-1] @ self.problem.game.judges.verdicts,
            "by_size": np.array([self.sizes, perplexity(laws.generators), real]),
        }
        result.extras["posterior_effective_generators"] = float(real[-1])
        if (truth := self.problem.sample.true_density(self.cells)) is not None:
            result.extras["total_variation"] = total_variation(truth / truth.sum(), laws.mixture[-1])
        movement = result.extras["last_movement"] = total_variation(laws.mixture[-1], laws.earlier[-1])
        if self.finished and movement > RESTLESS * (1 - self.method.share_kept(self.problem.sharpness)):
            advice = "Lower the sharpness." if self.method.bayesian else self.method.advice(self.problem)
            result.doubts.insert(0, f"The game has not settled: an update moves {movement:.1%} of the mass. {advice}")
