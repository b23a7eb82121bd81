"""BlackJAX's NUTS on a volatility's shocks and parameters, under our prior: FILE. Prints CPU seconds and draws."""

import json
import sys
import time

import blackjax
import jax
import jax.numpy as jnp
import numpy as np

WARMUP, SWEEPS = 500, 5000
given = np.load(sys.argv[1])
y, centre = jnp.array(given["y"]), float(given["centre"])


def parameters(free):
    return free[0], jnp.tanh(free[1]), jnp.exp(free[2])


def log_density(free):
    (mu, rho, sigma), shocks = parameters(free), free[3:]
    steps = sigma * shocks.at[0].divide(jnp.sqrt(1 - rho**2))
    x = mu + jax.lax.scan(lambda last, step: (rho * last + step,) * 2, 0.0, steps)[1]
    log_prior = (
        -((mu - centre) ** 2) / 20 + 20 * jnp.log1p(rho) + 1.5 * jnp.log1p(-rho) - 5 * free[2] - 0.025 / sigma**2
    )
    return log_prior - jnp.sum(shocks**2 + x + y**2 * jnp.exp(-x)) / 2


def chain(key):
    start, (for_warmup, for_draws) = jnp.r_[centre, 1.5, -1.8, jnp.zeros(len(y))], jax.random.split(key)
    (state, tuning), _ = blackjax.window_adaptation(blackjax.nuts, log_density).run(for_warmup, start, WARMUP)

    def sweep(state, key):
        state = blackjax.nuts(log_density, **tuning).step(key, state)[0]
        return state, jnp.array(parameters(state.position))

    return jax.lax.scan(sweep, state, jax.random.split(for_draws, SWEEPS))[1]


compiled = jax.jit(chain).lower(jax.random.key(1)).compile()
began = time.process_time()
draws = compiled(jax.random.key(1)).tolist()
print(json.dumps([time.process_time() - began, draws]))
