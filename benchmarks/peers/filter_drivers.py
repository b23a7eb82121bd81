"""Run a peer's bootstrap filter: NAME. Prints, for each size, nanoseconds a particle-step and the estimates."""

import json
import statistics
import sys
import time
from functools import partial

import numpy as np
from filter_tasks import LENGTH, MU, RHO, SIGMA, SIZES, returns

Y, FIRST_SD, LOG_2PI = returns(), SIGMA / np.sqrt(1 - RHO**2), np.log(2 * np.pi)


def jax_scan():
    import jax
    import jax.numpy as jnp

    @partial(jax.jit, static_argnums=1)
    def run(key, count):
        def step(x, given):
            y, (for_noise, for_offset) = given[0], jax.random.split(given[1])
            log_weights = -0.5 * (LOG_2PI + x + y * y * jnp.exp(-x))
            reached = jnp.cumsum(jnp.exp(log_weights - (top := log_weights.max())))
            firsts = (reached * count / reached[-1] + jax.random.uniform(for_offset)).astype(jnp.int32)
            parents = jnp.cumsum(jnp.zeros(count, jnp.int32).at[firsts[:-1]].add(1, mode="drop"))
            moved = MU + RHO * (x[parents] - MU) + SIGMA * jax.random.normal(for_noise, (count,))
            return moved, top + jnp.log(reached[-1] / count)

        keys = jax.random.split(key, LENGTH + 1)
        return jax.lax.scan(step, MU + FIRST_SD * jax.random.normal(keys[0], (count,)), (Y, keys[1:]))[1].sum()

    compiled = {count: run.lower(jax.random.key(0, impl="rbg"), count).compile() for count in SIZES}
    return lambda count, seed: float(compiled[count](jax.random.key(seed, impl="rbg")))


def with_particles(model):
    import particles

    def run(count, seed):
        smc = particles.SMC(fk=model, N=count, ESSrmin=1, resampling="systematic", collect="off")
        smc.run()
        return smc.logLt

    return run


def particles_stock():
    from particles import state_space_models as models

    return with_particles(models.Bootstrap(ssm=models.StochVol(mu=MU, rho=RHO, sigma=SIGMA), data=Y))


def particles_numba():
    import numba
    import particles

    rng = np.random.default_rng(1)
    move = numba.njit(lambda rng, x: MU + RHO * (x - MU) + SIGMA * rng.standard_normal(len(x)))
    weigh = numba.njit(lambda x, precisions, y: -0.5 * (LOG_2PI + x + y * y * precisions))

    class Model(particles.FeynmanKac):
        M0 = staticmethod(lambda count: rng.normal(MU, FIRST_SD, count))
        M = staticmethod(lambda t, x: move(rng, x))
        logG = staticmethod(lambda t, _, x: weigh(x, np.exp(-x), Y[t]))  # NumPy's exp is vectorised, and numba's not

    return with_particles(Model(T=LENGTH))


if __name__ == "__main__":
    run, rows = globals()[sys.argv[1]](), {}
    run(min(SIZES), 0)
    for count, repeats in SIZES.items():
        times, estimates = [], []
        for seed in range(repeats):
            began = time.process_time()
            estimates.append(run(count, seed))
            times.append(time.process_time() - began)
        rows[count] = 1e9 * statistics.median(times) / count / LENGTH, estimates
    print(json.dumps(rows))
