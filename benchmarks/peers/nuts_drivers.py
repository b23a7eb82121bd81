"""NUTS by BlackJAX and by nutpie, once compiled. For each task: the CPU seconds of its runs, and their draws."""

import json
import os
import sys
import time

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
if hasattr(os, "sched_setaffinity"):  # XLA would share tiny tasks among all the cores that it may use, and lose by it
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import numpy as np
from nuts_tasks import CHAINS, TASKS, WARMUP, logistic_data

ACCEPTANCE = 0.7


def by_blackjax(x, y, draws):
    import blackjax
    import jax

    def log_density(beta):
        return (y @ x) @ beta - jax.nn.softplus(x @ beta).sum() - beta @ beta / 2

    def chain(key):
        starting, warming, sampling = jax.random.split(key, 3)
        adaptation = blackjax.window_adaptation(
            blackjax.nuts, log_density, is_mass_matrix_diagonal=False, target_acceptance_rate=ACCEPTANCE
        )
        (state, tuned), _ = adaptation.run(warming, jax.random.uniform(starting, x.shape[1:], minval=-1), WARMUP)
        step = blackjax.nuts(log_density, **tuned).step

        def advance(state, key):
            state = step(key, state)[0]
            return state, state.position

        return jax.lax.scan(advance, state, jax.random.split(sampling, draws))[1]

    compiled = jax.jit(chain).lower(jax.random.split(jax.random.key(0))[0]).compile()
    return lambda seed: np.array([compiled(key) for key in jax.random.split(jax.random.key(seed), CHAINS)])


def by_nutpie(x, y, draws):
    os.environ.pop("NUMBA_CACHE_LOCATOR_CLASSES", None)  # it would displace PyTensor's own
    import nutpie
    import pymc

    with pymc.Model() as model:
        beta, x = pymc.Normal("beta", shape=x.shape[1]), np.asfortranarray(x)
        pymc.Potential("likelihood", pymc.math.dot(y @ x, beta) - pymc.math.log1pexp(pymc.math.dot(x, beta)).sum())
    compiled = nutpie.compile_pymc_model(model, backend="numba")
    options = {"target_accept": ACCEPTANCE, "cores": 1, "progress_bar": False, "save_warmup": False}
    # Its nearest to our full mass matrix and harmonic steps, which together more than double its speed.
    options |= {"adaptation": "low_rank", "mass_matrix_eigval_cutoff": 1.05}
    options |= {"exact_normal_trajectory": True, "max_step_size": 1.3}
    nutpie.sample(compiled, draws=10, tune=10, chains=1, **options)
    options |= {"draws": draws, "tune": WARMUP, "chains": CHAINS}
    return lambda seed: nutpie.sample(compiled, seed=seed, **options).posterior["beta"].values


def timed(package, task):
    run = {"blackjax": by_blackjax, "nutpie": by_nutpie}[package](*logistic_data(task), task.draws)
    began = time.process_time()
    runs = [run(seed + 1) for seed in range(task.runs)]
    return {"seconds": time.process_time() - began, "draws": np.array(runs).tolist()}


if __name__ == "__main__":
    print(json.dumps({name: timed(sys.argv[1], task) for name, task in TASKS.items()}))
