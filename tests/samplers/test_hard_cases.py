"""Inputs that have broken other packages. Those with an ordinary answer are among the known answers."""

import json
import math

import numpy as np
import pytest
from scipy import integrate, stats

import explorer as ex
from tests.samplers.cases import CASES, ESTIMATORS, HALF_LOG_2PI, METHODS, SAMPLERS, each, normal, solve
from tests.support import SIGMAS, assert_agrees, run

NOWHERE = ex.Model({"t": stats.uniform()}, lambda theta: -np.inf)
HALF_DEFINED = ex.Model({"sigma": stats.norm(1, 1)}, lambda theta: -np.log(theta[0]) - 0.5 / theta[0] ** 2)
INFINITE = ex.Model({"t": stats.norm()}, lambda theta: np.inf if theta[0] > 2 else 0.0)


@each(SAMPLERS)
@pytest.mark.parametrize("name", ["mostly zero", "mostly -1e300"])
def test_zero_likelihood_over_most_of_the_prior(name, method):
    chosen = METHODS[method]
    if method.startswith("nested"):
        chosen = chosen.replace(live_points=100)
    elif "sweeps" in chosen.declared():
        chosen = chosen.replace(sweeps=20_000)
    result = solve(CASES[name].model, chosen)
    CASES[name].check(result)
    assert np.abs(result.posterior["t"]).max() < 1


@pytest.mark.parametrize("method", [ex.SMC(particles=100), ex.Nested(live_points=100)], ids=["smc", "nested"])
def test_the_error_includes_that_of_the_valid_fraction(method):
    case = CASES["mostly zero"]
    estimates = [solve(case.model, method, seed).log_evidence for seed in range(20)]
    squares = sum(((each.value - case.log_evidence) / each.se) ** 2 for each in estimates)
    assert squares < stats.chi2.isf(stats.norm.sf(SIGMAS), 20)


@each(METHODS)
def test_zero_likelihood_everywhere(method):
    result = solve(NOWHERE, ex.Race(entrants=["smc"], repeats=1) if method == "race" else method)
    assert result.finished and result.log_evidence is None
    assert "No valid point was found" in result.verdict.text
    json.dumps(result.to_dict(), allow_nan=False)


@each(METHODS)
def test_nan_is_an_error_that_names_the_parameter(method):
    with pytest.raises(ex.ModelError, match=r"sigma ?= ?-\d.*NaN") as caught:
        solve(HALF_DEFINED, method)
    assert not caught.value.result.verdict.trusted


@each(ESTIMATORS)
def test_nan_may_count_as_zero(method):
    truth, _ = integrate.quad(lambda sigma: stats.norm.pdf(sigma, 1) * math.exp(-0.5 / sigma**2) / sigma, 0, 12)
    result = solve(HALF_DEFINED.replace(nan="zero"), method)
    assert_agrees(result.log_evidence, math.log(truth))
    assert any("was NaN in" in warning for warning in result.warnings)


@each(METHODS)
def test_an_infinite_likelihood_is_always_an_error(method):
    with pytest.raises(ex.ModelError, match=r"\+inf"):
        solve(INFINITE.replace(nan="zero"), method)


@each(METHODS)
def test_a_late_failure_keeps_the_run_so_far(method):
    calls, allowed = [0], math.inf

    def log_likelihood(theta):
        calls[0] += 1
        return -(theta[0] ** 2) if calls[0] <= allowed else math.nan

    model = ex.Model({"t": stats.norm()}, log_likelihood, compile=False)
    small = {"pilot": 100, "particles": 400, "live_points": 50, "warmup": 0, "sweeps": 70, "draws": 100}
    chosen = METHODS[method]
    chosen = chosen.replace(**{name: value for name, value in small.items() if name in chosen.declared()})
    chosen = ex.Race(entrants=["nested"], repeats=1) if method == "race" else chosen
    solve(model, chosen)
    allowed, calls[0] = calls[0] - 5, 0
    with pytest.raises(ex.ModelError) as caught:
        solve(model, chosen)
    assert caught.value.result.steps and "stopped by an error" in caught.value.result.verdict.text


@pytest.mark.parametrize("target", [0.3, 0.75, 0.95])
def test_adaptive_tempering_keeps_to_its_target(target):
    result = solve(CASES["poisson"].model, ex.SMC(target_ess=target))
    *stages, last = result.extras["stage_ess"]
    assert result.extras["betas"][-1] == 1
    assert stages == pytest.approx([target] * len(stages), abs=0.005) and last >= target
    CASES["poisson"].check(result)


def _spiked(theta):
    hill, spike = -0.5 * ((theta[0] - 0.25) / 0.05) ** 2, -0.5 * ((theta[0] - 0.75) / 1e-4) ** 2
    return np.logaddexp(hill + math.log(0.5 / 0.05), spike + math.log(0.5 / 1e-4)) - HALF_LOG_2PI


def test_a_spike_that_some_runs_miss_shows_as_disagreement(monkeypatch):
    monkeypatch.setattr(ex.Model, "may_hide_modes", False)  # or else scouts would find the spike in every run
    result = solve(ex.Model({"t": stats.uniform()}, _spiked), ex.Race())
    assert result.verdict.text.startswith("Repeats disagree")
    assert "cannot cover a mode that was never found" in repr(result)


def test_an_unconverged_bridge_warns_wherever_its_number_goes():
    poor, good = solve(normal().model, ex.Bridge(iterations=1)), solve(normal().model, "bridge")
    assert "did not converge" in poor.verdict.text and good.verdict.trusted
    for factor in ex.bayes_factor(poor, good), ex.bayes_factor(good, poor):
        assert not factor.trusted
        assert "did not converge" in repr(factor) and "did not converge" in factor.to_dict()["warnings"][0]
    assert "did not converge" in poor.to_dict()["warnings"][0]
    assert "did not converge" in poor.to_arviz().attrs["warnings"]


def test_a_bayes_factor_carries_both_errors():
    first, second = normal(), normal(width=0.1)
    results = solve(first.model, "smc"), solve(second.model, "nested", seed=2)
    factor = ex.bayes_factor(*results).log_bayes_factor
    assert_agrees(factor, first.log_evidence - second.log_evidence)
    assert factor.se == pytest.approx(math.hypot(*(result.log_evidence.se for result in results)))
    with pytest.raises(ex.InputError, match="second model has no evidence"):
        ex.bayes_factor(results[0], solve(second.model, "metropolis"))


def assert_same(first, second):
    assert (first.steps, first.work) == (second.steps, second.work)
    assert repr(first.log_evidence) == repr(second.log_evidence)
    np.testing.assert_array_equal(first.points, second.points)
    assert first.to_dict()["extras"] == second.to_dict()["extras"]


@each(METHODS)
def test_threads_chunks_and_looks_change_nothing(method):
    problem, chosen = ex.LogisticRegression(columns=["glu"]), METHODS[method]  # costly enough for threads to share
    if "sweeps" in chosen.declared():
        chosen = chosen.replace(sweeps=300, warmup=100, keep=200)
    whole = solve(problem, chosen)
    assert_same(whole, run(problem, chosen, threads=4))
    pieces = ex.start(problem, chosen, seed=1, threads=1)
    while not pieces.finished:
        pieces.advance(7)
        if pieces.steps % 5 == 0:
            pieces.result(50)
    assert_same(whole, pieces.result())
    assert len({chain.tobytes() for chain in whole.points}) == len(whole.points)


@each(METHODS)
def test_a_run_can_be_reported_at_any_step(method):
    case = normal()
    current = ex.start(case.model, METHODS[method], seed=1, threads=1)
    while not current.finished:
        result = current.result()
        json.dumps(result.to_dict(), allow_nan=False)
        if result.verdict.trusted and result.log_evidence:
            assert_agrees(result.log_evidence, case.log_evidence)
        current.advance(1 + current.steps)


@each(METHODS)
def test_a_budget_of_time_stops_a_run_that_then_says_so(method):
    result = solve(ex.Gaussian(dimension=30), method, seconds=1e-3)
    assert not result.finished and not result.verdict.trusted


@each([*SAMPLERS, "race"])
def test_steps_beyond_the_natural_end(method):
    case = CASES["poisson"]
    steps = solve(case.model, method).steps * 3 // 2 + 1
    result = solve(case.model, method, steps=steps)
    assert result.steps == steps
    case.check(result)


SHORT = [
    {"sweeps": 1, "warmup": 0, "chains": 1},
    {"sweeps": 10, "warmup": 1, "chains": 3},
    {"sweeps": 3, "warmup": 0, "chains": 64, "keep": 4},
    {"sweeps": 2000, "keep": 40},
]
TINY = [
    ex.SMC(particles=16, target_ess=0.05),
    ex.SMC(particles=16, target_ess=0.99),
    ex.Nested(live_points=10),
    ex.Nested(live_points=10, sampling="chains", moves=1),
    ex.Importance(draws=10, pilot=16, proposal_width=100),
    ex.Importance(draws=10, pilot=16, proposal_width=0.01),
    *(
        kind(pilot=16, **settings)
        for kind in (ex.Tempering, ex.ReverseLogistic, ex.Bridge, ex.ChibJeliazkov, ex.HarmonicMean)
        for settings in SHORT
    ),
]


@pytest.mark.parametrize("name", ["normal", "mostly zero"])
@pytest.mark.parametrize("method", TINY, ids=repr)
def test_the_smallest_settings_give_a_doubted_result(method, name):
    result = solve(CASES[name].model, method)
    json.dumps(result.to_dict(), allow_nan=False)
    assert result.finished and not result.verdict.trusted
    assert result.log_evidence or any("no evidence" in warning for warning in result.warnings)
