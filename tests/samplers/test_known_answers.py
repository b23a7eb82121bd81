"""Every general method against closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import explorer as ex
from tests.samplers.cases import CASES, ESTIMATORS, HALF_LOG_2PI, SAMPLERS, assert_expectation, each, normal, solve
from tests.support import SIGMAS, assert_agrees


@each(SAMPLERS)
@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("mostly")])
def test_evidence_and_posterior(name, method):
    slow = name == "1e-8 of the prior" and method in ("tempering", "reverse-logistic")
    result = solve(CASES[name].model, SAMPLERS[method].replace(sweeps=1500) if slow else method)
    CASES[name].check(result)
    assert result.finished
    assert result.log_evidence is None or result.log_evidence.se < 0.25  # so that agreeing means something


@each(SAMPLERS)
def test_an_easy_run_is_trusted(method):
    assert solve(CASES["poisson"].model, method).warnings == []


QUICK = {
    "smc": ex.SMC(particles=2000),
    "nested": ex.Nested(live_points=100),
    "nested by chains": ex.Nested(live_points=100, sampling="chains"),
    "tempering": ex.Tempering(sweeps=600, warmup=100, pilot=500),
    "reverse-logistic": ex.ReverseLogistic(sweeps=600, warmup=100, pilot=500),
    "importance": ex.Importance(draws=2000, pilot=500),
    "bridge": ex.Bridge(sweeps=400, warmup=50, pilot=500),
    "chib-jeliazkov": ex.ChibJeliazkov(sweeps=400, warmup=50, pilot=500),
}


@each(QUICK)
def test_error_bars_match_the_scatter(method):
    case, seeds = normal(width=0.03), 30  # narrow enough to take several temperatures
    estimates = [solve(case.model, QUICK[method], seed).log_evidence for seed in range(seeds)]
    scores = np.array([(each.value - case.log_evidence) / each.se for each in estimates])
    low, high = stats.chi2.ppf(stats.norm.cdf([-SIGMAS, SIGMAS]), seeds)
    assert abs(scores.mean()) < SIGMAS / math.sqrt(seeds)
    assert scores @ scores < high
    assert scores @ scores > low or method.startswith("nested")  # which adds an allowance for what bounds cut off


@settings(max_examples=12)
@given(st.sampled_from(list(QUICK)), st.floats(-3, 3), st.floats(-5, 2), st.floats(-1e4, 1e4), st.integers(0, 999))
def test_any_normal_likelihood(method, y, log_width, shift, seed):
    case = normal(y, 10**log_width, shift)
    assert_agrees(solve(case.model, QUICK[method], seed).log_evidence, case.log_evidence)


@pytest.mark.parametrize("name", ["normal", "likelihood of e^1000000", "1e-8 of the prior"])
def test_laplace_is_exact_for_a_gaussian(name):
    case = CASES[name]
    result = solve(case.model, "laplace")
    assert result.log_evidence.value == pytest.approx(case.log_evidence, abs=1e-4)
    assert math.isnan(result.log_evidence.se) and result.verdict.trusted
    for function, truth in case.expectations:
        assert_expectation(result, function(result.posterior["t"]), truth)


def test_laplace_is_exact_with_correlations():
    result = solve(ex.Gaussian(dimension=5, correlation=0.95, sample_size=50), "laplace")
    assert result.log_evidence.value == pytest.approx(result.exact.log_evidence, abs=1e-4)


@pytest.mark.parametrize("name", ["unequal modes", "plateaus"])
def test_laplace_admits_that_a_posterior_is_no_gaussian(name):
    assert not solve(CASES[name].model, "laplace").verdict.trusted


@pytest.mark.parametrize("seed", range(2))
def test_laplace_does_not_blame_the_model_for_a_peak_at_a_cliff(seed):
    model = ex.Model({"t": stats.norm()}, lambda theta: -np.inf if theta[0] < 1 else -5 * theta[0])
    assert not solve(model, "laplace", seed).verdict.trusted


def test_laplace_refuses_a_discrete_prior():
    with pytest.raises(ex.InputError, match="t is discrete"):
        solve(CASES["discrete"].model, "laplace")


def test_the_harmonic_mean_fails_and_says_so():
    case = normal(width=1e-4)
    result = solve(case.model, "harmonic-mean")
    assert result.log_evidence.value > case.log_evidence + 3
    assert "Do not use this evidence" in result.verdict.text


def test_the_harmonic_mean_is_right_where_its_variance_is_finite():
    case = normal(width=3.0)
    case.check(solve(case.model, "harmonic-mean"))


def test_a_race_repeats_each_entrant_with_new_seeds():
    case = CASES["poisson"]
    result = solve(case.model, ex.Race(entrants=["importance", "smc", "nested"], repeats=3))
    case.check(result)
    assert result.verdict.trusted
    assert result.log_evidence == solve(case.model, "importance").log_evidence
    for estimates in result.extras["repeats"].values():
        assert len({estimate.value for estimate in estimates}) == 3
        for estimate in estimates:
            assert_agrees(estimate, case.log_evidence)


def test_a_narrow_proposal_shows_in_pareto_k():
    result = solve(ex.Gaussian(), ex.Importance(proposal_width=0.1, draws=20_000))
    assert result.extras["pareto_k"] > 0.7 and not result.verdict.trusted


def test_metropolis_without_jumps():
    result = solve(CASES["skewed"].model, ex.Metropolis(jumps=False))
    CASES["skewed"].check(result)
    assert 0.1 < result.extras["step_acceptance"] < 0.6


def test_smc_without_moves_is_not_trusted():
    assert not solve(ex.Gaussian(), ex.SMC(moves=0)).verdict.trusted


@pytest.fixture(scope="module")
def normal_mean():
    """Twenty draws from N(t, 1), with mean 1 and squared deviations summing to 20, and t ~ N(0, 10²)."""
    return ex.Model(
        {"t": stats.norm(0, 10)},
        lambda theta, y: -0.5 * np.sum((y - theta[0]) ** 2) - len(y) * HALF_LOG_2PI,
        data=np.tile([0.0, 2.0], 10),
    )


@each(["smc", "tempering", "reverse-logistic"])
def test_by_products_of_a_tempered_run(normal_mean, method):
    runs = [solve(normal_mean, method, seed).extras for seed in range(8)]
    for extras in runs:
        assert_agrees(extras["stepping_stone"], -32.18447)
        assert_agrees(extras["thermodynamic_integration"], -32.18447)
    # These two come with no error, so the scatter of the runs stands in.
    for name, truth in {"single_temperature": 0.13089, "wbic": -29.874}.items():
        values = [extras[name] for extras in runs]
        assert abs(np.mean(values) - truth) < stats.t.isf(stats.norm.sf(SIGMAS), 7) * stats.sem(values)
        assert np.std(values) < 0.1 * min(1, abs(truth))


@each(["smc", "tempering"])
def test_thermodynamic_integration_allows_for_the_valid_fraction(method):
    model = ex.Model({"t": stats.uniform()}, lambda theta: 0.0 if theta[0] < 0.05 else -np.inf)
    assert_agrees(solve(model, method).extras["thermodynamic_integration"], math.log(0.05))


@each(["smc", "tempering"])
def test_thermodynamic_integration_stays_within_what_the_likelihood_allows(method):
    model = ex.Model({"t": stats.uniform()}, lambda theta: 0.0 if theta[0] < 0.5 else -1e9)
    estimate = solve(model, method).extras["thermodynamic_integration"]
    assert_agrees(estimate, math.log(0.5))
    assert -1e9 <= estimate.value <= SIGMAS * 0.1


def test_nested_sampling_measures_the_information(normal_mean):
    result = solve(normal_mean, "nested")
    se = math.hypot(result.log_evidence.se, result.log_likelihood.std() / math.sqrt(result.effective))
    assert abs(result.extras["information"] - 3.306) < SIGMAS * se
    assert_agrees(result.extras["shrinkage_evidence"], -32.18447)


def test_nested_sampling_is_trusted_where_most_of_the_prior_is_ruled_out():
    """Its first search then ends with too few live points, and more are drawn."""
    model = ex.Model({"t": stats.uniform()}, lambda theta: -200 * theta[0] if theta[0] < 0.01 else -np.inf)
    result = solve(model, "nested")
    assert_agrees(result.extras["shrinkage_evidence"], math.log(-math.expm1(-2) / 200))
    assert result.verdict.trusted


def _exchangeable(theta, y):
    return np.sum(np.logaddexp(-0.5 * (y - theta[0]) ** 2, -0.5 * (y - theta[1]) ** 2))


@pytest.fixture(scope="module")
def ordered_mixture():
    y, grid = np.array([-2.1, -1.6, -0.2, 1.9, 2.4, 3.3]), np.linspace(-12, 12, 601)
    terms = -0.5 * (y - grid[:, None]) ** 2
    masses = stats.norm.logpdf(grid, 0, 2) + math.log(grid[1] - grid[0])
    unordered = special.logsumexp(np.logaddexp(terms[:, None], terms).sum(axis=2) + masses[:, None] + masses)
    return ex.Model({"t": ex.Ordered(stats.norm(0, 2), 2)}, _exchangeable, data=y), unordered


@each(ESTIMATORS)
def test_ordering_leaves_an_exchangeable_evidence_alone(ordered_mixture, method):
    model, unordered = ordered_mixture
    result = solve(model, method)
    assert_agrees(result.log_evidence, unordered)
    assert (np.diff(result.posterior["t"]) > 0).all()
