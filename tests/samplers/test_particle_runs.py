"""What every particle method owes the engine."""

import json

import numpy as np
import pytest

import explorer as ex
from tests.filters.cases import short_nile
from tests.support import run

CHAINS = {"warmup": 40, "sweeps": 60}
METHODS = [
    ex.Filter(particles=300, repeats=60, smoothing="backward", paths=5),
    ex.PMMH(pilot=100, **CHAINS),
    ex.PMMH(pilot=100, correlation=0.9, **CHAINS),
    ex.NoisyMCMC(pilot=100, **CHAINS),
    ex.ParticleGibbs(**CHAINS),
    ex.ParticleEM(iterations=20, particles=600),
    ex.SMC2(parameter_particles=100, particles=800),
]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.key)


def answer(result):
    return {name: value for name, value in result.to_dict().items() if name != "seconds"}


@each_method
def test_hard_case_17_threads_chunks_and_looking_change_nothing(method):
    whole, stepped = run(short_nile(), method, threads=1), ex.start(short_nile(), method, seed=1, threads=3)
    while not stepped.finished:
        stepped.advance(7)
        stepped.result(50)
    assert np.array_equal(stepped.result().points, whole.points) and answer(stepped.result()) == answer(whole)
    assert answer(run(short_nile(), method, seed=2)) != answer(whole)


@each_method
def test_an_early_result_can_be_shown_and_is_not_trusted(method):
    current = ex.start(short_nile(), method, seed=1)
    for steps in 0, 1, 1, 8:
        current.advance(steps)
        result = current.result()
        assert repr(result) and json.dumps(result.to_dict(), allow_nan=False) and not result.verdict.trusted
        result.to_pandas()


@each_method
def test_a_finished_run_can_be_extended(method):
    current = ex.start(short_nile(), method, seed=1)
    current.advance(10**6)
    before = current.result()
    said = answer(before)
    current.extend()
    assert not current.finished
    current.advance(10**6)
    assert current.finished and current.work.count > before.work.count and answer(before) == said
