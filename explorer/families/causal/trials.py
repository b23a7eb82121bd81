"""Whether intervals hold the truth, in fresh simulated studies."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from explorer.errors import InputError
from explorer.families.causal import empirical
from explorer.families.causal.design import design_of
from explorer.families.causal.estimator import ESTIMATES, Estimator, Recipe
from explorer.families.causal.simulation import simulated_sample, true_effect
from explorer.numerics.random import KEY_WORDS, Stream
from explorer.numerics.threads import mapped

JUDGED = (*ESTIMATES, "empirical likelihood")
#: The truth has one of 200 ranks among the draws, and the central 190 make exactly 95%.
DRAWS, TAIL = 199, 5
ROWS_AT_ONCE = 20_000


class Trial:
    """One simulated study. `problem` need only have the settings of one.

    A repeat has the same random numbers under any settings.
    """

    def __init__(self, problem: Any, repeat: int, recipe: Recipe, seed: int) -> None:
        rng, self.truth = np.random.default_rng([seed, repeat, 1]), true_effect(problem)
        sample = simulated_sample(problem, rng)
        try:
            design = design_of(sample, problem.spoil_propensity, problem.spoil_outcome)
        except InputError:
            self.estimator = None
        else:
            self.estimator = Estimator(sample, design, problem.population == "treated", recipe)
        self.keys: Stream = rng.integers(2**64, size=(DRAWS, KEY_WORDS), dtype=np.uint64)

    def draw(self, threads: int) -> None:
        if self.estimator:
            self.below = (self.estimator.draws(self.keys, threads) < self.truth).sum(axis=0)

    def covered(self) -> np.ndarray | None:
        """Whether each 95% interval of `JUDGED` covers, or None if all rows have the same treatment."""
        if not self.estimator:
            return None
        low, high = empirical.profile(*self.estimator.influences()).interval
        return np.r_[(self.below >= TAIL) & (self.below <= DRAWS - TAIL), low <= self.truth <= high]


def trials(studies: Sequence[tuple[Any, int]], recipe: Recipe, seed: int, threads: int) -> Iterator[np.ndarray | None]:
    """`Trial.covered` for each problem and repeat.

    Only the draws are shared. The rest is many brief calls of NumPy, between which threads would queue for the GIL.
    """
    count = max(ROWS_AT_ONCE // max(problem.sample_size for problem, _ in studies), 1)
    for first in range(0, len(studies), count):
        some = [Trial(problem, repeat, recipe, seed) for problem, repeat in studies[first : first + count]]
        mapped(lambda trial: trial.draw(threads), some, threads)
        yield from (trial.covered() for trial in some)
