"""Run a peer on the MA(2) task: NAME SEEDS. Prints, for each seed, its draws, weights, CPU seconds and simulations."""

import json
import logging
import sys
import time
from contextlib import redirect_stdout
from functools import partial

import numba
import numpy as np
from simulation_tasks import OBSERVED, PARTICLES, SCHEDULE, TOLERANCE, autocovariances

BATCH, BSL_STEPS = 10_000, 2000
compiled = numba.njit(autocovariances)


@numba.njit
def many(rng, firsts, seconds):
    out = np.empty((len(firsts), 2))
    for row in range(len(out)):
        out[row] = compiled(rng, firsts[row], seconds[row])
    return out


def elfi_model(rng):
    import elfi

    class Across(elfi.Distribution):
        @classmethod
        def rvs(cls, second, size=1, random_state=None):
            return (1 + second) * rng.uniform(-1, 1, size)

        @classmethod
        def pdf(cls, first, second):
            return (np.abs(first) < 1 + second) / np.maximum(2 + 2 * second, 1e-300)

    class Up(elfi.Distribution):
        rvs = staticmethod(lambda size=1, random_state=None: rng.triangular(-1, 1, 1, size))
        pdf = staticmethod(lambda second: (np.abs(second) < 1) * (1 + second) / 2)

    def simulate(first, second, batch_size=1, random_state=None):
        return many(rng, *(np.full(batch_size, np.ravel(each), float) for each in (first, second)))

    model = elfi.ElfiModel()
    second = elfi.Prior(Up, model=model, name="second")
    simulated = elfi.Simulator(simulate, elfi.Prior(Across, second, name="first"), second, observed=OBSERVED[None])
    elfi.Distance("euclidean", elfi.Summary(np.asarray, simulated, name="summaries"), name="distance")
    return elfi, model


def from_elfi(sample):
    return np.column_stack([sample.samples["first"], sample.samples["second"]]), sample.weights, sample.n_sim


def elfi_rejection(rng, seed):
    elfi, model = elfi_model(rng)
    sampler = elfi.Rejection(model["distance"], batch_size=BATCH, seed=seed)
    return from_elfi(sampler.sample(PARTICLES, threshold=TOLERANCE, bar=False))


def elfi_smc(rng, seed):
    elfi, model = elfi_model(rng)
    sampler = elfi.SMC(model["distance"], batch_size=BATCH, seed=seed)
    return from_elfi(sampler.sample(PARTICLES, thresholds=SCHEDULE, bar=False))


def elfi_bsl(size, rng, seed):
    elfi, model = elfi_model(rng)
    sampler = elfi.BSL(model, size, feature_names=["summaries"], batch_size=size, seed=seed)
    start = {"params0": np.array([0.45, -0.04]), "sigma_proposals": 0.06 * np.eye(2)}  # tuned, and for free
    return from_elfi(sampler.sample(BSL_STEPS, param_names=["first", "second"], bar=False, **start))


def pyabc_smc(rng, seed):
    import pyabc

    class Triangle(pyabc.DistributionBase):
        def rvs(self):
            second = rng.triangular(-1, 1, 1)
            return pyabc.Parameter(first=(1 + second) * rng.uniform(-1, 1), second=second)

        def pdf(self, point):
            return (abs(point["first"]) < 1 + point["second"] < 2) / 4

    sampler = pyabc.ABCSMC(
        lambda point: {"summaries": np.array(compiled(rng, float(point["first"]), float(point["second"])))},
        Triangle(),
        lambda made, observed: np.hypot(*(made["summaries"] - observed["summaries"])),
        population_size=PARTICLES,
        eps=pyabc.ListEpsilon(SCHEDULE),
        sampler=pyabc.SingleCoreSampler(),
    )
    sampler.new("sqlite://", {"summaries": OBSERVED})
    history = sampler.run(max_nr_populations=len(SCHEDULE))
    points, weights = history.get_distribution()
    return points[["first", "second"]].to_numpy(), weights, history.total_nr_simulations


DRIVERS = {"elfi_rejection": elfi_rejection, "elfi_smc": elfi_smc, "pyabc_smc": pyabc_smc}
DRIVERS |= {f"elfi_bsl{size}": partial(elfi_bsl, size) for size in (50, 500)}

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    __import__(sys.argv[1].partition("_")[0])
    many(np.random.default_rng(), np.zeros(1), np.zeros(1))
    compiled(np.random.default_rng(), 0.0, 0.0)
    rows = []
    for seed in range(1, int(sys.argv[2]) + 1):
        began = time.process_time()
        with redirect_stdout(sys.stderr):
            points, weights, simulations = DRIVERS[sys.argv[1]](np.random.default_rng(seed), seed)
        weights = None if weights is None else np.asarray(weights).tolist()
        rows.append([points.tolist(), weights, time.process_time() - began, int(simulations)])
    print(json.dumps(rows))
