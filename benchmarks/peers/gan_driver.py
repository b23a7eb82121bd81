"""ProbGAN's training in JAX: the same networks, batches and dynamics in single floats, as one compiled loop."""

import json
import os
import sys
import time

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
if hasattr(os, "sched_setaffinity"):  # or its idle threads' spinning would count against it
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

jax.config.update("jax_enable_x64", False)


def layers(rows, sizes):
    """From a flat array with a row for each network."""
    ends = np.cumsum([count for pair in zip(sizes[:-1] * sizes[1:], sizes[1:], strict=True) for count in pair])
    parts = np.split(rows, ends[:-1], axis=1)
    return [(parts[2 * i].reshape(len(rows), size, -1), parts[2 * i + 1][:, None]) for i, size in enumerate(sizes[:-1])]


def output(networks, values):
    for place, (matrix, biases) in enumerate(networks):
        values = (jax.nn.leaky_relu(values, 0.2) if place else values) @ matrix + biases
    return values


def moved(key, weights, velocities, gradients, dynamics):
    friction, rate, decay, noise = map(float, dynamics)
    flat, unravel = ravel_pytree(weights)
    kicks = unravel(noise * jax.random.normal(key, flat.shape))
    parts = weights, velocities, gradients, kicks
    velocities = jax.tree.map(lambda w, v, g, kick: (1 - friction) * v + rate * g - decay * w + kick, *parts)
    return jax.tree.map(jnp.add, weights, velocities), velocities


def main(path):
    given = dict(np.load(path))
    data, each, forgetting = jnp.asarray(given["data"]), int(given["each"]), float(given["forgetting"])
    makers, judges = layers(given["makers"], given["maker_sizes"]), layers(given["judges"], given["judge_sizes"])
    count, latents = len(given["makers"]), int(given["maker_sizes"][0])
    half = count * each
    signs = np.repeat(np.float32([1, -1]), half)[:, None]

    def update(state, inputs):
        (makers, maker_speeds, judges, judge_speeds, past), (key, blur) = state, inputs
        keys = jax.random.split(key, 5)
        z = jax.random.normal(keys[0], (count, each, latents))
        fakes, back = jax.vjp(lambda own: output(own, z).reshape(half, -1), makers)
        rows = jnp.vstack([data[jax.random.randint(keys[1], (half,), 0, len(data))], fakes])
        rows += blur * jax.random.normal(keys[2], rows.shape)
        slopes = jax.grad(lambda own: jax.nn.log_sigmoid(signs * output(own, rows)).sum() / half)(judges)
        judges, judge_speeds = moved(keys[3], judges, judge_speeds, slopes, given["dynamics"][1])
        past = jax.tree.map(lambda old, new: old + forgetting * (new - old), past, judges)

        def reward(x):
            return sum(jnp.log(jax.nn.sigmoid(output(own, x)).mean(axis=0)).sum() for own in (judges, past)) / 2 / each

        (slopes,) = back(jax.grad(reward)(rows[half:]))
        makers, maker_speeds = moved(keys[4], makers, maker_speeds, slopes, given["dynamics"][0])
        return (makers, maker_speeds, judges, judge_speeds, past), None

    start = makers, jax.tree.map(np.zeros_like, makers), judges, jax.tree.map(np.zeros_like, judges), judges
    inputs = jax.random.split(jax.random.key(1), len(given["blurs"])), jnp.asarray(given["blurs"])
    train = jax.jit(lambda state, inputs: jax.lax.scan(update, state, inputs)[0][0]).lower(start, inputs).compile()
    seconds = []
    for _ in range(2):
        began = time.process_time()
        trained = jax.block_until_ready(train(start, inputs))
        seconds.append(time.process_time() - began)
    draws = output(trained, jax.random.normal(jax.random.key(2), (count, 200, latents))).reshape(-1, data.shape[1])
    print(json.dumps({"seconds": min(seconds), "draws": np.asarray(draws).tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
