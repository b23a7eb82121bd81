"""An INARMA likelihood by listing every state, with SciPy's laws and nothing of the family's."""

import math
from collections import defaultdict
from functools import reduce
from itertools import product

import numpy as np
from scipy import special, stats

import explorer as ex

#: Skewed, with a jump that is hard to match, and a gap.
COUNTS = np.array([2, 1, 3, 0, 0, 6, 2, 1, np.nan, 1, 4, 0, 2])
TEN = np.array([2.0, 1, 3, 2, 0, 1, 1, 4, 2, 1])


def log_likelihood(counts, alphas, betas, rate, zero=0.0, tolerance=0):
    """With a tolerance, of the counts plus uniform noise."""
    p, q, most = len(alphas), len(betas), int(np.nanmax(counts)) + tolerance + 1
    values, given, result, states = np.arange(most), max(p, q, 1), 0.0, None
    arrivals = (1 - zero) * stats.poisson.pmf(values, rate) + zero * (values == 0)
    thinned = [stats.binom.pmf(values, values[:, None], chance) for chance in (*alphas, *betas)]
    for t in range(given, len(counts)):
        if np.isnan(counts[t - given : t + 1]).any():
            states = None
            continue
        if states is None:
            past = counts[t - given : t][::-1].astype(int).tolist()
            laws = [enumerate(arrivals[: count + 1] / arrivals[: count + 1].sum()) for count in past[:q]]
            states = {(*past[:p], *(e for e, _ in each)): math.prod(w for _, w in each) for each in product(*laws)}
        later = defaultdict(float)
        for state, weight in states.items():
            surviving = reduce(np.convolve, [law[size] for law, size in zip(thinned, state, strict=True)], values == 0)
            for count in range(max(int(counts[t]) - tolerance, 0), int(counts[t]) + tolerance + 1):
                for new in range(count + 1):
                    key = (count, *state[:p])[:p] + (new, *state[p:])[:q]
                    later[key] += weight * surviving[count - new] * arrivals[new]
        total = sum(later.values())
        result, states = result + math.log(total / (2 * tolerance + 1)), {k: w / total for k, w in later.items()}
    return result


def problem_and_z(counts, alphas, betas, rate, zero=0.0):
    """The problem with these parameters, and the point at which its prior gives them."""
    innovations = "zero-inflated" if zero else "poisson"
    problem = ex.INAR(data=counts, order=len(alphas), ma_order=len(betas), innovations=innovations, lambda_mean=1)
    sticks = np.array(alphas) / (1 - np.cumsum([0, *alphas])[:-1])
    above = [*(1 - sticks) ** np.arange(len(alphas), 0, -1), *(1 - beta for beta in betas), math.exp(-rate)]
    return problem, -special.ndtri(above + [1 - zero] * bool(zero))


def estimates(problem, z, count, **settings):
    target = ex.AliveFilter(**settings).estimates(problem, 1, 1).pilot_target()
    return target.log_likelihood(np.tile(z, (count, 1)))
