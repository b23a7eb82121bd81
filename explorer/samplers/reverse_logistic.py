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
    heated = np.zeros((rungs, values.size))  # a row for each guess, since NumPy is slow along a short last axis
    heated[1:] = betas[1:, None] * values.transpose(2, 0, 1).ravel()
    if not np.isfinite(log_constants[-1]):
        return np.full((chains, sweeps), np.nan)
    for _ in range(MOST_ROUNDS):  # Newton's method, with the prior's constant held at 1
        guesses = heated - log_constants[:, None]
        guesses -= guesses.max(axis=0)
        guesses /= np.exp(guesses, out=guesses).sum(axis=0)
        scores = guesses.reshape(rungs, rungs, -1).sum(axis=1)[1:] - 1
        information = (np.diag(guesses.sum(axis=1)) - guesses @ guesses.T)[1:, 1:] / (chains * sweeps)
        pulls = np.linalg.pinv(information, hermitian=True) @ scores
        step = pulls.mean(axis=1)
        if np.abs(step).max() < 1e-3:  # the last step, which the mean pull makes, then leaves an error near 1e-6
            break
        log_constants[1:] += step / max(1, np.abs(step).max())
    return log_constants[-1] + pulls[-1].reshape(chains, sweeps)
