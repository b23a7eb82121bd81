"""Run a package on the MA(2) tasks: PACKAGE. Prints the draws, weights, CPU seconds and simulations of each seed."""

import json
import logging
import sys
import time
from contextlib import redirect_stdout

import numba
import numpy as np
from simulation_tasks import (
    OBSERVED,
    PARTICLES,
    SCHEDULE,
    SERIES,
    SERIES_START,
    SERIES_STEP,
    TOLERANCE,
    autocovariances,
    series,
)

BATCH, BSL_STEPS = 10_000, 2000
compiled = numba.njit(autocovariances)


@numba.njit
def many(rng, firsts, seconds):
    out = np.empty((len(firsts), 2))
    for row in range(len(out)):
        out[row] = compiled(rng, firsts[row], seconds[row])
    return out


def elfi_model(rng, simulator=many, observed=OBSERVED):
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
        return simulator(rng, *(np.full(batch_size, np.ravel(each), float) for each in (first, second)))

    model = elfi.ElfiModel()
    second = elfi.Prior(Up, model=model, name="second")
    simulated = elfi.Simulator(simulate, elfi.Prior(Across, second, name="first"), second, observed=observed[None])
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


def elfi_chain(elfi, model, size, seed, start, step):
    """It starts tuned, and for free."""
    sampler = elfi.BSL(model, size, feature_names=["summaries"], batch_size=size, seed=seed)
    return from_elfi(sampler.sample(BSL_STEPS, step, params0=start, param_names=["first", "second"], bar=False))


def elfi_bsl(rng, seed):
    return elfi_chain(*elfi_model(rng), 50, seed, np.array([0.45, -0.04]), 0.06 * np.eye(2))


def elfi_series(rng, seed):
    return elfi_chain(*elfi_model(rng, series, SERIES), 500, seed, SERIES_START, SERIES_STEP)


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


def timed(driver, seed):
    began = time.process_time()
    with redirect_stdout(sys.stderr):
        points, weights, simulations = driver(np.random.default_rng(seed), seed)
    seconds = time.process_time() - began
    return points.tolist(), None if weights is None else np.asarray(weights).tolist(), seconds, int(simulations)


#: By package, its drivers and how many seeds each runs.
DRIVERS = {"elfi": {elfi_rejection: 10, elfi_smc: 5, elfi_bsl: 2, elfi_series: 1}, "pyabc": {pyabc_smc: 1}}

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    __import__(package := sys.argv[1])
    many(np.random.default_rng(), np.zeros(1), np.zeros(1))
    compiled(np.random.default_rng(), 0.0, 0.0)
    drivers = DRIVERS[package].items()
    print(json.dumps({each.__name__: [timed(each, 1 + seed) for seed in range(seeds)] for each, seeds in drivers}))
