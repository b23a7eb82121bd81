"""Tempering on a problem that is no mixture: y ~ N(θ, 1) with θ ~ N(0, 10²), where every rung is known exactly."""

import math
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explorer as ex
from explorer.numerics.random import normal
from explorer.samplers.ladder import adapted_ladder, power_ladder
from explorer.samplers.tempering import Tempered
from tests.support import assert_agrees, assert_mean, run

N, MEAN, SQUARES, PRIOR_VARIANCE = 20, 1.0, 20.0, 100.0
CONSTANT = -N / 2 * math.log(2 * math.pi) - SQUARES / 2
LOG_EVIDENCE = CONSTANT - math.log(1 + N * PRIOR_VARIANCE) / 2 - N * MEAN**2 / (2 + 2 * N * PRIOR_VARIANCE)


@numba.njit
def exact_draw(state, beta, data, settings, stream):
    variance = 1 / (beta * N + 1 / PRIOR_VARIANCE)
    state[1] = variance * beta * N * MEAN + math.sqrt(variance) * normal(stream)
    state[0] = CONSTANT - N * (state[1] - MEAN) ** 2 / 2


class NormalMean(ex.Problem):
    key = "normal-mean"
    abilities = frozenset({"tempered moves", "a likelihood"})

    def tempered(self):
        return Tempered(exact_draw, np.zeros((1, 1)), np.zeros(1), lambda _: np.zeros(2), width=1, moves=1, cost=100)

    def report(self, points, log_likelihood, seed):
        return {"theta": points[..., 0]}


@pytest.mark.parametrize(
    "settings",
    [{}, {"rungs": 5}, {"ladder": "power", "rungs": 12}, {"betas": [0.1, 0.001, 0.01]}, {"swaps": "random"}],
    ids=str,
)
def test_posterior_and_evidence_on_any_ladder(settings):
    result = run(NormalMean(), ex.Tempering(**settings))
    assert pytest.approx(-32.18447, abs=1e-5) == LOG_EVIDENCE
    assert_agrees(result.log_evidence, LOG_EVIDENCE)
    variance = 1 / (N + 1 / PRIOR_VARIANCE)
    assert_mean(result.draws["theta"], variance * N * MEAN)
    assert_mean((result.draws["theta"] - variance * N * MEAN) ** 2, variance)
    assert result.verdict.trusted


def test_adaptation_equalises_swap_rates():
    adapted, even = (
        run(NormalMean(), ex.Tempering(rungs=8, ladder=ladder, ladder_power=1)).extras["swap_rates"]
        for ladder in ("adaptive", "power")
    )
    assert np.ptp(adapted) < 0.1 < 0.5 < np.ptp(even)


@pytest.mark.parametrize(("swaps", "wait"), [("alternating", 2), ("random", 2 * 15)])
def test_round_trips_come_at_the_rate_that_theory_gives(swaps, wait):
    extras = run(NormalMean(), ex.Tempering(rungs=16, swaps=swaps, sweeps=20_000)).extras
    rejection = 1 - extras["swap_rates"]
    expected = 2 * 20_000 / (wait + 2 * np.sum(rejection / (1 - rejection)))
    assert extras["round_trips"] == pytest.approx(expected, abs=4 * math.sqrt(expected))


def test_a_broken_ladder_is_distrusted_with_advice():
    verdict = run("mixture", ex.Tempering(rungs=2, sweeps=2000)).verdict
    assert not verdict.trusted
    assert "Add rungs" in verdict.text


def test_betas_outside_the_ladder_are_refused():
    with pytest.raises(ex.InputError, match=r"from 0 to 1, so 2\b"):
        run(NormalMean(), ex.Tempering(betas=[0.5, 2]))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30), st.none() | st.integers(2, 50))
def test_an_adapted_ladder_rises_from_prior_to_posterior(rejection, rungs):
    ladder = adapted_ladder(power_ladder(len(rejection) + 1, 5), np.array(rejection), rungs)
    assert (ladder[0], ladder[-1]) == (0, 1)
    assert (np.diff(ladder) > 0).all()


def test_two_threads_can_be_the_first_to_ask_for_the_kernel():
    script = """
from explorer.numerics.threads import for_each
from explorer.samplers.swaps import compiled_sweeps
for_each(lambda _: compiled_sweeps(), 2, threads=2)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert not ended.returncode, ended.stderr
