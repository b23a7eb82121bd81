"""One sweep of profile regression (Molitor et al. 2010), with the variable selection of Liverani et al. (2015).

1. Try splits and merges of whole clusters.
2. Redraw each covariate's relevance, and then which clusters use it.
3. Redraw the concentration, if it is learnt.
4. Update the outcome's parameters.
5. Reallocate the rows one at a time.

Which covariates each cluster uses is summed out of all but the last.
"""

import math

from explorer.families.profile.covariates import log_gain, log_mixed
from explorer.families.profile.model import CONCENTRATION, CONCENTRATION_SHAPE, COUNT, EFFECTS, Bench, Chain, Model
from explorer.families.profile.moves import allocate, merge, regroup, split
from explorer.families.profile.outcome import set_offsets, update_outcome
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part
from explorer.numerics.ledger import Ledger, enter, is_kept
from explorer.numerics.random import Stream, log_gamma, uniform
from explorer.numerics.vector import copy, exp

RELEVANCE_TRIES = 4
#: Without feedback, the outcome's parameters must forget the last partition before they are recorded with this one.
#: The noise forgets slowly where clusters are nearly as many as rows, so it gets up to so many more.
FORGETTING_ROUNDS, NOISE_ROUNDS = 6, 100


@kernel_inline
def _log_beta(stream: Stream, a: float, b: float) -> float:
    first = log_gamma(stream, a)
    return -math.log1p(math.exp(log_gamma(stream, b) - first))


@kernel_part
def _select(model: Model, chain: Chain, bench: Bench) -> float:
    """Redraw each covariate's relevance, and then which clusters use it. Give the covariates' log-likelihood."""
    count, stream, result = int(chain.point[COUNT]), chain.stream, 0.0
    relevance, gains = chain.point[EFFECTS + len(model.fixed) :], bench.weights[0, :count]
    for j in range(len(relevance)):
        current = 0.0
        for k in range(count):
            gains[k] = log_gain(model, bench.tallies[k], j)
            current += log_mixed(gains[k], relevance[j])
        for _ in range(RELEVANCE_TRIES * model.selection):  # proposals from the prior: 0, or else Beta(½, ½)
            proposed, fit = math.sin(math.pi * max(uniform(stream) - 0.5, 0.0)) ** 2, 0.0
            for gain in gains:
                fit += log_mixed(gain, proposed)
            if math.log(1 - uniform(stream)) < fit - current:
                relevance[j], current = proposed, fit
        result += current
        for k in range(count):
            chance = relevance[j] / (relevance[j] + (1 - relevance[j]) * exp(min(max(-gains[k], -700.0), 700.0)))
            bench.uses[k, j] = uniform(stream) < chance
    return result


@kernel_part
def _update_concentration(chain: Chain) -> None:
    """Escobar and West's auxiliary variable."""
    rows, stream = float(len(chain.labels)), chain.stream
    rate = 1 - _log_beta(stream, chain.point[CONCENTRATION] + 1, rows)
    shape = CONCENTRATION_SHAPE + chain.point[COUNT] - 1
    shape += uniform(stream) * (shape + rows * rate) < shape
    chain.point[CONCENTRATION] = math.exp(log_gamma(stream, shape)) / rate


@kernel
def sweep(
    model: Model, chain: Chain, bench: Bench, jumps: int, tape: Tape, ledger: Ledger, details: Floats, count: int
) -> bool:
    """Take `count` sweeps, each with `jumps` splits or merges. False means that the slots ran out.

    Beside each partition in the ledger, `details` gets the point and then the clusters' levels.
    """
    set_offsets(model, chain, bench)
    for step in range(count):
        regroup(model, chain, bench)
        for _ in range(jumps):
            if uniform(chain.stream) < 0.5:
                merge(model, chain, bench)
            elif not split(model, chain, bench):
                return False
        log_likelihood = _select(model, chain, bench)
        if model.learns_concentration:
            _update_concentration(chain)
        clusters, (slot, place) = int(chain.point[COUNT]), divmod(ledger.first + step, ledger.stride)
        kept = is_kept(tape, step) or place == ledger.stride - 1
        rounds = FORGETTING_ROUNDS + (0 if model.binary else NOISE_ROUNDS * clusters // len(chain.labels))
        for turn in range(1 if model.feedback else rounds * kept):
            fit = update_outcome(model, chain, bench, turn == 0 and not model.feedback)
            log_likelihood += fit if model.feedback else 0.0
        record(tape, step, chain.point, log_likelihood, chain.point[:0])
        enter(ledger, step, clusters, 0, chain.labels)
        if place == ledger.stride - 1:
            copy(chain.point, details[slot])
            copy(chain.levels[:clusters], details[slot, len(chain.point) :])
        if not allocate(model, chain, bench):
            return False
    return True
