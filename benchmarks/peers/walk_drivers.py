"""Samplers with no gradient, on a logistic regression: ``walk_drivers.py PEER FILE`` prints CPU seconds and draws.

The file holds the signed columns, the prior's precision, and the posterior's centre and root, which both are given.
"""

import json
import os
import sys
import time

if hasattr(os, "sched_setaffinity"):  # JAX makes a thread for each core that it may use
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

import numpy as np

CHAINS, STEPS, THINNING = 4, 20_000, 4
WALKERS, ENSEMBLE_STEPS = 64, 2500


def by_blackjax(signed, precision, centre, root):
    import blackjax
    import jax

    def log_density(theta):
        return -jax.nn.softplus(-theta @ signed).sum() - precision * theta @ theta / 2

    walk = blackjax.normal_random_walk(log_density, 2.38 / len(centre) ** 0.5 * root)

    def advance(state, key):
        state = walk.step(key, state)[0]
        return state, state.position

    def chain(key):
        return jax.lax.scan(advance, walk.init(centre), jax.random.split(key, STEPS))[1][::THINNING]

    keys = jax.random.split(jax.random.key(1), CHAINS)
    compiled = jax.jit(jax.vmap(chain)).lower(keys).compile()
    return lambda: np.asarray(compiled(keys))


def by_emcee(signed, precision, centre, root):
    import emcee

    def log_densities(thetas):
        return -np.log1p(np.exp(-thetas @ signed)).sum(axis=1) - precision * np.square(thetas).sum(axis=1) / 2

    def run():
        starts = centre + np.random.default_rng(1).standard_normal((WALKERS, len(centre))) @ root.T
        # Differential evolution mixes several times as fast as its usual stretch.
        sampler = emcee.EnsembleSampler(WALKERS, len(centre), log_densities, vectorize=True, moves=emcee.moves.DEMove())
        sampler.run_mcmc(starts, ENSEMBLE_STEPS)
        return sampler.get_chain(thin=THINNING).swapaxes(0, 1)

    return run


if __name__ == "__main__":
    sample = {"blackjax": by_blackjax, "emcee": by_emcee}[sys.argv[1]](**np.load(sys.argv[2]))
    began = time.process_time()
    draws = sample()
    print(json.dumps({"seconds": time.process_time() - began, "draws": draws.tolist()}))
