"""Run in the peers' own Python: ``evidence_drivers.py PEER TASK SEEDS`` prints a row for each seed.

A row is log Z, the variance that the peer claims for it or else None, the calls and the CPU seconds.
"""

import json
import os
import sys
import time

import evidence_tasks as tasks
import numpy as np

LIVE = 500


def from_cube(task):
    from scipy.special import ndtri

    return (lambda u: tasks.PRIOR_SD * ndtri(u)) if task == "gaussian" else (lambda u: tasks.BOX * u)


def compiled(task):
    import numba

    function = numba.njit(getattr(tasks, task))
    function(np.zeros(tasks.DIMENSIONS[task]))
    return function


def dynesty(task):
    from dynesty import NestedSampler

    function, bound = compiled(task), "single" if task == "gaussian" else "multi"

    def run(seed):
        options = {"sample": "unif", "bound": bound, "bootstrap": 0, "enlarge": 1.25}  # its fastest settings here
        rng = np.random.default_rng(seed)
        sampler = NestedSampler(function, from_cube(task), tasks.DIMENSIONS[task], LIVE, rstate=rng, **options)
        sampler.run_nested(dlogz=0.1, print_progress=False)
        return sampler.results.logz[-1], sampler.results.logzerr[-1] ** 2, sampler.ncall

    return run


def nautilus(task):
    from nautilus import Sampler

    function = compiled(task)

    def run(seed):
        options = {"n_live": LIVE, "n_networks": 0, "n_batch": 1000, "vectorized": True, "pass_dict": False}
        sampler = Sampler(from_cube(task), lambda x: np.array([*map(function, x)]), n_dim=10, seed=seed, **options)
        sampler.run(f_live=0.1, n_eff=200_000, discard_exploration=True)
        return sampler.log_z, 1 / sampler.n_eff - 1 / sampler.shell_n.sum(), sampler.n_like

    return run


def in_jax(task):
    """The log prior, the log-likelihood and a way to draw from the prior."""
    import jax
    import jax.numpy as jnp

    if task == "gaussian":
        return (
            lambda x: -jnp.sum(x**2) / (2 * tasks.PRIOR_SD**2),
            lambda x: tasks.CONSTANT - (x - tasks.OBSERVED) @ tasks.PRECISION @ (x - tasks.OBSERVED) / 2,
            lambda key, count: tasks.PRIOR_SD * jax.random.normal(key, (count, 10)),
        )
    return (
        lambda x: jnp.where(jnp.abs(x - tasks.BOX / 2).max() <= tasks.BOX / 2, 0.0, -jnp.inf),
        lambda x: (2 + jnp.cos(x / 2).prod()) ** 5,
        lambda key, count: jax.random.uniform(key, (count, 2), maxval=tasks.BOX),
    )


def jitted(whole_run):
    """One compiled loop that keeps only the evidence, and is compiled before it is timed."""
    import jax

    function = jax.jit(whole_run).lower(jax.random.key(0)).compile()
    return lambda seed: (float(function(jax.random.key(seed))), None, 0)


def blackjax_nested(task):
    import blackjax
    import jax

    log_prior, log_likelihood, draw = in_jax(task)
    sampler = blackjax.nss(log_prior, log_likelihood, max(5, 2 * tasks.DIMENSIONS[task]), num_delete=LIVE // 10)

    def whole_run(key):
        _, state = jax.lax.while_loop(
            lambda pair: pair[1].integrator.logZ_live > pair[1].integrator.logZ + np.log(0.1),
            lambda pair: (pair[0] + 1, sampler.step(jax.random.fold_in(key, pair[0]), pair[1])[0]),
            (1, sampler.init(draw(jax.random.fold_in(key, 0), LIVE))),
        )
        return jax.numpy.logaddexp(state.integrator.logZ, state.integrator.logZ_live)

    return jitted(whole_run)


def blackjax_smc(task):
    import blackjax
    import jax
    import jax.numpy as jnp
    from blackjax.mcmc import random_walk
    from blackjax.smc.resampling import systematic

    (log_prior, log_likelihood, draw), dimension = in_jax(task), tasks.DIMENSIONS[task]

    def walk(key, state, log_density, root):
        return random_walk.build_additive_step()(
            key, state, log_density, lambda k, x: root @ jax.random.normal(k, x.shape)
        )

    def sampler(root):
        parts = log_prior, log_likelihood, walk, random_walk.init, {"root": root[None]}, systematic
        return blackjax.adaptive_tempered_smc(*parts, target_ess=0.5, num_mcmc_steps=3 * dimension)

    def whole_run(key):
        def stage(carried):
            count, state, size, log_evidence = carried
            root = size * jnp.linalg.cholesky(jnp.cov(state.particles.T, aweights=state.weights))
            state, info = sampler(root).step(jax.random.fold_in(key, count), state)
            size *= jnp.exp(2 * info.update_info.acceptance_rate.mean() - 0.5)
            return count + 1, state, size, log_evidence + info.log_likelihood_increment

        first = 1, sampler(jnp.eye(dimension)).init(draw(jax.random.fold_in(key, 0), 2000)), 2.38 / dimension**0.5, 0.0
        return jax.lax.while_loop(lambda carried: carried[1].tempering_param < 1, stage, first)[-1]

    return jitted(whole_run)


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):  # JAX makes a thread for each core that it may use
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    run_once, rows = globals()[sys.argv[1]](sys.argv[2]), []
    for number in range(int(sys.argv[3])):
        began = time.process_time()
        value, variance, calls = run_once(number + 1)
        rows.append([float(value), variance, int(calls), time.process_time() - began])
    print(json.dumps(rows))
