"""One sweep of the sampler.

Gibbs steps that hold the colonies still mix well when the curves say much, and badly when they say little. So they
are interwoven with Metropolis moves that carry the colonies along (Yu and Meng 2011), for which the reverse is true.
Each move filters the whole plate once, and colonies or strains then accept separately.
"""

import math
from typing import NamedTuple

from explorer.families.yeast.fitting import Sketch
from explorer.families.yeast.likelihood import INOCULUM, TRAITS, filter_plate
from explorer.families.yeast.model import AFFECTED, EFFECTS, LEVELS, NOISES, SHARE, SPREADS, Model
from explorer.numerics.acceptance import accept, acceptance_probability
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, local, local_matrix
from explorer.numerics.random import Stream, log_gamma, normal, uniform
from explorer.numerics.triangular import cholesky, solve, solve_transposed
from explorer.numerics.vector import copy, total

JUMP_SHARE, BEST_ACCEPTANCE, MODEST_EFFECT = 0.8, 0.44, 0.2
#: There is a step size for each number of a point before the share, and then one for trading the noises.
TRADE, STEP_SIZES = SHARE, SHARE + 1


class Chain(NamedTuple):
    """A chain's state, then its sum of `traits` over the present round, then working space."""

    stream: Stream
    point: Floats
    traits: Floats
    log_likelihoods: Floats
    step_sizes: Floats
    sums: Floats
    trial: Floats
    trial_log_likelihoods: Floats
    by_colony: Floats
    by_strain: Floats  # four rows


@kernel_inline
def _expected(point: Floats, strains: int, trait: int, strain: int) -> float:
    return point[LEVELS + trait] + (point[EFFECTS + trait * strains + strain] if trait < AFFECTED else 0.0)


@kernel_inline
def _try(model: Model, chain: Chain) -> None:
    process, measurement = math.exp(chain.point[NOISES]), math.exp(chain.point[NOISES + 1])
    sizes = model.log_sizes
    filter_plate(model.gaps, sizes, chain.trial, process, measurement, chain.trial_log_likelihoods, sizes[:0])


@kernel_inline
def _adopt(chain: Chain, colony: int) -> None:
    chain.log_likelihoods[colony] = chain.trial_log_likelihoods[colony]
    for trait in range(TRAITS):
        chain.traits[trait, colony] = chain.trial[trait, colony]


@kernel_part
def _move_colonies(model: Model, chain: Chain, sketch: Sketch) -> None:
    """Each jumps to a draw from its sketch times its prior, or takes a step of that shape."""
    root, peak, new = local_matrix(TRAITS, TRAITS), local(TRAITS), local(TRAITS)
    precisions, expected = local(TRAITS), local(TRAITS)
    stream, traits, strains = chain.stream, chain.traits, len(model.replicates)
    for i in range(TRAITS):
        precisions[i] = math.exp(-2 * chain.point[SPREADS + i])
    for c in range(traits.shape[1]):
        for i in range(TRAITS):
            expected[i] = _expected(chain.point, strains, i, model.strain_of[c])
            peak[i] = sketch.pulls[c, i] + precisions[i] * expected[i]
            for j in range(TRAITS):
                root[i, j] = sketch.curvatures[c, i, j] + precisions[i] * (i == j)
        cholesky(root)
        solve(root, peak)
        jump, length, log_ratio = uniform(stream) < JUMP_SHARE, 2 * uniform(stream), 0.0
        for i in range(TRAITS):  # in units where the proposal is a standard normal about `peak`
            old, score = 0.0, normal(stream)
            for j in range(i, TRAITS):
                old += root[j, i] * traits[j, c]
            new[i] = peak[i] + score if jump else old + length * score
            log_ratio += (score**2 - (old - peak[i]) ** 2) / 2 if jump else 0.0
        solve_transposed(root, new)
        for i in range(TRAITS):
            chain.trial[i, c] = new[i]
            log_ratio += precisions[i] * ((traits[i, c] - expected[i]) ** 2 - (new[i] - expected[i]) ** 2) / 2
        chain.by_colony[c] = log_ratio
    _try(model, chain)
    for c in range(traits.shape[1]):
        if accept(stream, chain.by_colony[c] + chain.trial_log_likelihoods[c] - chain.log_likelihoods[c]):
            _adopt(chain, c)


@kernel_part
def _select(model: Model, chain: Chain) -> None:
    """Given the colonies: which strains differ and the levels, with effects integrated out, and then the rest."""
    stream, point, traits, priors = chain.stream, chain.point, chain.traits, model.priors
    strains, means, differs = len(model.replicates), chain.by_strain, chain.by_strain[TRAITS]
    variances, slab = local(TRAITS), priors.slab**2
    for i in range(TRAITS):
        variances[i] = math.exp(2 * point[SPREADS + i])
        for s in range(strains):
            means[i, s] = 0.0
        for c in range(traits.shape[1]):
            means[i, model.strain_of[c]] += traits[i, c] / model.replicates[model.strain_of[c]]
    for s in range(strains):
        ratio, exponent = 1.0, 0.0
        for i in range(AFFECTED):
            spike = variances[i] / model.replicates[s]
            ratio *= 1 + slab / spike
            exponent += (means[i, s] - point[LEVELS + i]) ** 2 * (1 / (spike + slab) - 1 / spike) / 2
        against = (1 - point[SHARE]) * math.sqrt(ratio) * math.exp(exponent)
        differs[s] = s != model.control and uniform(stream) * (point[SHARE] + against) < point[SHARE]
    for i in range(TRAITS):
        precision = 1 / priors.widths[LEVELS + i] ** 2
        pull = precision * priors.centres[LEVELS + i]
        for s in range(strains):
            weight = 1 / (variances[i] / model.replicates[s] + slab * differs[s] * (i < AFFECTED))
            precision, pull = precision + weight, pull + weight * means[i, s]
        point[LEVELS + i] = pull / precision + normal(stream) / math.sqrt(precision)
        for s in range(strains if i < AFFECTED else 0):
            spike, effect = variances[i] / model.replicates[s], 0.0
            if differs[s]:
                kept = slab / (slab + spike)
                effect = kept * (means[i, s] - point[LEVELS + i]) + math.sqrt(kept * spike) * normal(stream)
            point[EFFECTS + i * strains + s] = effect
        scale = priors.spread_scale
        for c in range(traits.shape[1]):
            scale += (traits[i, c] - _expected(point, strains, i, model.strain_of[c])) ** 2 / 2
        point[SPREADS + i] = (math.log(scale) - log_gamma(stream, priors.spread_shape + traits.shape[1] / 2)) / 2
    count, candidates = total(differs), strains - (model.control >= 0)
    log_odds = log_gamma(stream, 1 + count) - log_gamma(stream, priors.share_b + candidates - count)
    point[SHARE] = 1 / (1 + math.exp(-log_odds))


@kernel_part
def _move_strains(model: Model, chain: Chain) -> None:
    """Each strain tosses a coin for spike or slab, draws effects to suit, and takes its colonies with it."""
    stream, point, strains = chain.stream, chain.point, len(model.replicates)
    effects, log_ratios, moved = chain.by_strain, chain.by_strain[AFFECTED], chain.by_strain[TRAITS]
    log_odds = math.log(point[SHARE] / (1 - point[SHARE]))
    slab = model.priors.slab
    width = slab if uniform(stream) < 0.5 else min(slab, MODEST_EFFECT)  # a very wide slab seldom offers a likely one
    log_odds, excess = log_odds + AFFECTED * math.log(width / slab), (1 / width**2 - 1 / slab**2) / 2
    for s in range(strains):
        differs = s != model.control and uniform(stream) < 0.5
        log_ratios[s] = (log_odds if differs else 0.0) - (log_odds if point[EFFECTS + s] else 0.0)
        for i in range(AFFECTED):
            effects[i, s] = width * normal(stream) if differs else 0.0
            log_ratios[s] += excess * (effects[i, s] ** 2 - point[EFFECTS + i * strains + s] ** 2)
    copy(chain.traits, chain.trial)
    for c in range(len(model.strain_of)):
        for i in range(AFFECTED):
            chain.trial[i, c] += effects[i, model.strain_of[c]] - point[EFFECTS + i * strains + model.strain_of[c]]
    _try(model, chain)
    for c in range(len(model.strain_of)):
        log_ratios[model.strain_of[c]] += chain.trial_log_likelihoods[c] - chain.log_likelihoods[c]
    for s in range(strains):
        moved[s] = accept(stream, log_ratios[s])
        for i in range(AFFECTED if moved[s] else 0):
            point[EFFECTS + i * strains + s] = effects[i, s]
    for c in range(len(model.strain_of)):
        if moved[model.strain_of[c]]:
            _adopt(chain, c)


@kernel_inline
def _prior_change(model: Model, place: int, old: float, step: float) -> float:
    return -step * (old - model.priors.centres[place] + step / 2) / model.priors.widths[place] ** 2


@kernel_part
def _settle(model: Model, chain: Chain, move: int, log_ratio: float, gain: float) -> bool:
    """Accept or refuse the whole trial plate, and tune the move's step size by `gain`."""
    _try(model, chain)
    log_ratio += total(chain.trial_log_likelihoods) - total(chain.log_likelihoods)
    chain.step_sizes[move] *= math.exp(gain * (acceptance_probability(log_ratio) - BEST_ACCEPTANCE))
    if not accept(chain.stream, log_ratio):
        return False
    copy(chain.trial, chain.traits)
    copy(chain.trial_log_likelihoods, chain.log_likelihoods)
    return True


@kernel_part
def _move_plate(model: Model, chain: Chain, place: int, gain: float) -> None:
    """A step in one level, spread or noise, with each colony's standardised deviation held."""
    point, priors, strains = chain.point, model.priors, len(model.replicates)
    old, step = point[place], chain.step_sizes[place] * normal(chain.stream)
    copy(chain.traits, chain.trial)
    if SPREADS <= place < NOISES:
        trait, stretch = place - SPREADS, math.expm1(step)
        for c in range(len(model.strain_of)):
            chain.trial[trait, c] += stretch * (
                chain.traits[trait, c] - _expected(point, strains, trait, model.strain_of[c])
            )
        log_ratio = -2 * priors.spread_shape * step - priors.spread_scale * math.exp(-2 * old) * math.expm1(-2 * step)
    else:
        for c in range(len(model.strain_of) if place < SPREADS else 0):
            chain.trial[place - LEVELS, c] += step
        log_ratio = _prior_change(model, place, old, step)
    point[place] = old + step
    if not _settle(model, chain, place, log_ratio, gain):
        point[place] = old


@kernel_part
def _trade_noises(model: Model, chain: Chain, tilt: float, gain: float) -> None:
    """A step in the measurement noise, and `tilt` times that step in the process noise, which can stand in for it.

    A small measurement noise pins each first size to its scan, and they pin it in return. So they keep their
    standard scores under their law given that scan alone.
    """
    point, scans, firsts = chain.point, model.log_sizes[0], chain.traits[INOCULUM]
    process, measurement, step = point[NOISES], point[NOISES + 1], chain.step_sizes[TRADE] * normal(chain.stream)
    level, prior = point[LEVELS + INOCULUM], math.exp(-2 * point[SPREADS + INOCULUM])
    old = prior / (prior + math.exp(-2 * measurement))  # the prior's share of the precision
    new = prior / (prior + math.exp(-2 * (measurement + step)))
    stretch = math.sqrt(new / old)
    log_jacobian = math.log(stretch)
    log_ratio = _prior_change(model, NOISES, process, tilt * step) + _prior_change(model, NOISES + 1, measurement, step)
    copy(chain.traits, chain.trial)
    for c in range(len(firsts)):
        if not math.isnan(scans[c]):
            moved = scans[c] + new * (level - scans[c]) + stretch * (firsts[c] - scans[c] - old * (level - scans[c]))
            log_ratio += log_jacobian + prior * ((firsts[c] - level) ** 2 - (moved - level) ** 2) / 2
            chain.trial[INOCULUM, c] = moved
    point[NOISES], point[NOISES + 1] = process + tilt * step, measurement + step
    if not _settle(model, chain, TRADE, log_ratio, gain):
        point[NOISES], point[NOISES + 1] = process, measurement


@kernel
def sweep(model: Model, chain: Chain, sketch: Sketch, tilt: float, count: int, gain: float, tape: Tape) -> None:
    for step in range(count):
        _move_colonies(model, chain, sketch)
        _select(model, chain)
        _move_strains(model, chain)
        for place in range(SHARE):
            _move_plate(model, chain, place, gain)
        _trade_noises(model, chain, tilt, gain)
        for i in range(chain.traits.size):
            chain.sums.flat[i] += chain.traits.flat[i]
        record(tape, step, chain.point, total(chain.log_likelihoods), chain.point[:0])
