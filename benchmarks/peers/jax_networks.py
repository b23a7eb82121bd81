"""The same networks and steps in JAX, compiled whole, in single precision. It is timed both ways of taking many."""

import json
import os
import sys
import time

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
if hasattr(os, "sched_setaffinity"):  # or its idle threads would count as CPU time
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

import jax
import numpy as np


def main(path):
    given = {name: values.astype(np.float32) for name, values in np.load(path).items()}
    scales, (bias, rate, decay) = given["scales"], given["numbers"]
    first = [(given[f"matrix{layer}"], given[f"biases{layer}"]) for layer in range(len(scales))]

    def output(weights):
        values = given["x"]
        for layer, (matrix, biases) in enumerate(weights):
            values = scales[layer] * ((jax.nn.relu(values) if layer else values) @ matrix) + bias * biases
        return values[:, 0]

    def train(first, targets):
        def step(state, momentum):
            weights, velocity = state
            slopes = jax.grad(lambda each: ((output(each) - targets) ** 2).sum() / 2)(weights)
            pulls = jax.tree.map(lambda slope, now, then: rate * (slope + decay * (now - then)), slopes, weights, first)
            velocity = jax.tree.map(lambda old, pull: momentum * old - pull, velocity, pulls)
            weights = jax.tree.map(lambda now, new, pull: now + momentum * new - pull, weights, velocity, pulls)
            return (weights, velocity), None

        return output(jax.lax.scan(step, (first, jax.tree.map(jax.numpy.zeros_like, first)), given["momenta"])[0][0])

    seconds = []
    for many in (jax.vmap(train), lambda *each: jax.lax.map(lambda one: train(*one), each)):
        compiled = jax.jit(many).lower(first, given["targets"]).compile()
        for _ in range(2):
            began = time.process_time()
            outputs = np.asarray(compiled(first, given["targets"]))
            seconds.append(time.process_time() - began)
    print(json.dumps({"seconds": min(seconds), "outputs": outputs.tolist()}))


if __name__ == "__main__":
    main(sys.argv[1])
