"""Geyer's reverse logistic regression: guess each draw's rung, and the best guesser knows every rung's constant.

Kong, McCullagh, Meng, Nicolae and Tan (2003) reach the same equations as the maximum likelihood estimate of the
measure that the draws came from.
"""

import numpy as np

from explorer.numerics.batch_means import RunningEstimate, running_mean
from explorer.numerics.history import History
from explorer.numerics.jit import Floats
from explorer.numerics.weights import log_mean
from explorer.samplers.tempering import Tempering

MOST_TERMS, QUICK_TERMS = 6_000_000, 200_000
MOST_ROUNDS = 30


class ReverseLogistic(Tempering):
    """Parallel tempering, with Geyer's reverse logistic estimate of the evidence from all rungs at once."""

    key = "reverse-logistic"
    cites = "geyer1994"

    def evidence(self, history: History, betas: Floats, quick: bool) -> dict[str, RunningEstimate]:
        stones = super().evidence(history, betas, quick)
        values = history.points[:, : history.filled, -len(betas) :]
        skip = max(1, min(1 + values.size * len(betas) // (QUICK_TERMS if quick else MOST_TERMS), history.filled // 32))
        if not np.isfinite(stones["stepping stone"].value[-1:]).any():
            return {}
        return {"reverse logistic": running_mean(_influences(values[:, ::skip], betas), skip * history.stride)} | stones


def _influences(values: Floats, betas: Floats) -> Floats:
    """The log evidence plus each sweep's pull on it, from log-likelihoods (chains, sweeps, rungs).

    A draw is guessed to come from rung j with a chance in proportion to likelihood^β_j / Z_j. The constants are fitted
    when each rung's guesses add up to its own number of draws. A sweep's pull is its part of that Newton step, so the
    pulls' scatter gives the error.
    """
    chains, sweeps, rungs = values.shape
    log_constants = np.cumsum([0, *(log_mean(rise * values[..., rung]) for rung, rise in enumerate(np.diff(betas)))])
    heated = np.zeros((values.size, rungs))
    heated[:, 1:] = values.reshape(-1, 1) * betas[1:]
    if not np.isfinite(log_constants[-1]):
        return np.full((chains, sweeps), np.nan)
    for _ in range(MOST_ROUNDS):  # Newton's method, with the prior's constant held at 1
        guesses = heated - log_constants
        guesses = np.exp(guesses - guesses.max(axis=1, keepdims=True))
        guesses /= guesses.sum(axis=1, keepdims=True)
        scores = guesses.reshape(chains, sweeps, rungs, rungs).sum(axis=2)[..., 1:] - 1
        information = (np.diag(guesses.sum(axis=0)) - guesses.T @ guesses)[1:, 1:] / (chains * sweeps)
        pulls = scores @ np.linalg.pinv(information, hermitian=True)
        step = pulls.mean(axis=(0, 1))
        if np.abs(step).max() < 1e-3:  # the last step, which the mean pull makes, then leaves an error near 1e-6
            break
        log_constants[1:] += step / max(1, np.abs(step).max())
    return log_constants[-1] + pulls[..., -1]
