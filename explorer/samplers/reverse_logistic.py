"""Geyer's reverse logistic regression: guess each draw's rung, and the best guesser knows every rung's constant.

Kong, McCullagh, Meng, Nicolae and Tan (2003) reach the same equations as the maximum likelihood estimate of the
measure that the draws came from.
"""

import numpy as np

from explorer.numerics.batch_means import RunningEstimate, running_mean
from explorer.numerics.history import History
from explorer.numerics.jit import Floats
from explorer.numerics.threads import mapped
from explorer.numerics.weights import log_mean
from explorer.samplers.tempering import Tempering

MOST_TERMS, QUICK_TERMS = 6_000_000, 200_000
CACHED_TERMS, MOST_ROUNDS = 100_000, 30


class ReverseLogistic(Tempering):
    """Parallel tempering, with Geyer's reverse logistic estimate of the evidence from all rungs at once."""

    key = "reverse-logistic"
    cites = "geyer1994"

    def evidence(self, history: History, betas: Floats, quick: bool, threads: int = 1) -> dict[str, RunningEstimate]:
        stones = super().evidence(history, betas, quick)
        values = history.points[:, : history.filled, -len(betas) :]
        skip = max(1, min(1 + values.size * len(betas) // (QUICK_TERMS if quick else MOST_TERMS), history.filled // 32))
        if not np.isfinite(stones["stepping stone"].value[-1:]).any():
            return {}
        influences = _influences(values[:, ::skip], betas, threads)
        return {"reverse logistic": running_mean(influences, skip * history.stride)} | stones


def _influences(values: Floats, betas: Floats, threads: int) -> Floats:
    """The log evidence plus each sweep's pull on it, from log-likelihoods (chains, sweeps, rungs).

    A draw is guessed to come from rung j with a chance in proportion to likelihood^β_j / Z_j. The constants are fitted
    when each rung's guesses add up to its own number of draws. A sweep's pull is its part of that Newton step, so the
    pulls' scatter gives the error.
    """
    chains, sweeps, rungs = values.shape
    log_constants = np.cumsum([0, *(log_mean(rise * values[..., rung]) for rung, rise in enumerate(np.diff(betas)))])
    if not np.isfinite(log_constants[-1]):
        return np.full((chains, sweeps), np.nan)
    blocks = np.array_split(values.reshape(-1, rungs), min(1 + values.size * rungs // CACHED_TERMS, chains * sweeps))
    for _ in range(MOST_ROUNDS):  # Newton's method, with the prior's constant held at 1
        sums, products = zip(*mapped(lambda block: _guessed(block, betas, log_constants), blocks, threads), strict=True)
        guessed = np.hstack(sums)
        information = (np.diag(guessed.sum(axis=1)) - sum(products))[1:, 1:] / (chains * sweeps)
        pulls = np.linalg.pinv(information, hermitian=True) @ (guessed[1:] - 1)
        step = pulls.mean(axis=1)
        if np.abs(step).max() < 1e-3:  # the last step, which the mean pull makes, then leaves an error near 1e-6
            break
        log_constants[1:] += step / max(1, np.abs(step).max())
    return log_constants[-1] + pulls[-1].reshape(chains, sweeps)


def _guessed(values: Floats, betas: Floats, log_constants: Floats) -> tuple[Floats, Floats]:
    """From log-likelihoods (sweeps, rungs): each rung's guesses in each sweep, and the guesses' sums of products."""
    guesses = np.zeros((len(betas), values.size))  # a row for each rung, since NumPy is slow along a short last axis
    np.multiply(betas[1:, None], values.T.ravel(), out=guesses[1:])
    guesses -= log_constants[:, None]
    guesses -= guesses.max(axis=0)
    guesses *= 1 / np.exp(guesses, out=guesses).sum(axis=0)
    return guesses.reshape(len(betas), len(betas), -1).sum(axis=1), guesses @ guesses.T
