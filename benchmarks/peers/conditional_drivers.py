"""Run a peer's conditional filter, as particle Gibbs does: NAME. Prints milliseconds a sweep, and each path's mean."""

import json
import statistics
import sys
import time

import numpy as np
from filter_drivers import FIRST_SD, Y
from filter_tasks import CONDITIONAL_PARTICLES as COUNT
from filter_tasks import LENGTH, MU, RHO, SIGMA

SWEEPS = 40


def jax_scan():
    """With ancestor sampling. The kept path is the last particle."""
    import jax
    import jax.numpy as jnp

    def log_weights(x, y):
        return -0.5 * (x + y * y * jnp.exp(-x))

    def choose(logs, marks):
        reached = jnp.cumsum(jnp.exp(logs - logs.max()))
        return jnp.sum(reached <= marks[..., None] * reached[-1], axis=-1)

    def forwards(x, given):
        y, kept, noise, marks = given
        logs, centres = log_weights(x, y), MU + RHO * (x - MU)
        own = choose(logs - 0.5 * ((kept - centres) / SIGMA) ** 2, marks[-1])
        parents = choose(logs, marks).at[-1].set(own)
        return (centres[parents] + SIGMA * noise).at[-1].set(kept), (x, parents)

    def backwards(child, given):
        x, parents = given
        return parents[child], x[parents[child]]

    @jax.jit
    def sweep(key, path):
        for_noise, for_marks = jax.random.split(key)
        noise, marks = jax.random.normal(for_noise, (LENGTH, COUNT)), jax.random.uniform(for_marks, (LENGTH, COUNT))
        first = (MU + FIRST_SD * noise[0]).at[-1].set(path[0])
        last, past = jax.lax.scan(forwards, first, (Y[:-1], path[1:], noise[1:], marks[1:]))
        chosen = choose(log_weights(last, Y[-1]), marks[0, 0])
        return jnp.append(jax.lax.scan(backwards, chosen, past, reverse=True)[1], last[chosen])

    keys = list(jax.random.split(jax.random.key(1, impl="rbg"), SWEEPS))
    return lambda number, path: np.asarray(sweep(keys[number], path))


def particles_stock():
    """What its `ParticleGibbs` does with `backward_step`, which mixes as ancestor sampling does."""
    from particles import mcmc
    from particles import state_space_models as models

    model = models.Bootstrap(ssm=models.StochVol(mu=MU, rho=RHO, sigma=SIGMA), data=Y)

    def sweep(number, path):
        conditional = mcmc.CSMC(fk=model, N=COUNT, xstar=path)
        conditional.run()
        return np.array(conditional.hist.backward_sampling_ON2(1))

    return sweep


if __name__ == "__main__":
    sweep, path, times, means = globals()[sys.argv[1]](), np.full(LENGTH, MU), [], []
    for number in range(SWEEPS):
        began = time.process_time()
        path = sweep(number, path)
        times.append(time.process_time() - began)
        means.append(path.mean())
    print(json.dumps([1e3 * statistics.median(times), means[SWEEPS // 4 :]]))
