"""The exact likelihood, the prior, the data, and the published figures."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import explorer as ex
from explorer.core.generative import Generative
from explorer.core.method import methods_for
from explorer.likelihoods.lanes import evaluate_one
from explorer.numerics.random import streams
from tests.families.inar.oracle import COUNTS, TEN, estimates, log_likelihood, problem_and_z
from tests.support import SIGMAS, assert_agrees, external, run

chance = st.floats(0.02, 0.3)


def exact(counts, *parameters):
    problem, z = problem_and_z(counts, *parameters)
    return problem.target(0, 1).log_likelihood(z[None])[0]


def test_a_likelihood_and_two_evidences_that_were_worked_out_apart():
    assert exact(TEN, [0.4], [], 1.0) == pytest.approx(-14.4324, abs=1e-4)
    assert ex.INAR(data=TEN).exact().log_evidence == pytest.approx(-15.9416, abs=1e-3)
    assert ex.INAR(data=TEN, order=0).exact().log_evidence == pytest.approx(-15.2982, abs=1e-3)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(chance, max_size=3), st.lists(chance, max_size=2), st.floats(0.1, 4), st.sampled_from([0, 0.4]))
def test_the_likelihood_equals_a_sum_over_every_state(alphas, betas, rate, zero):
    assert exact(COUNTS, alphas, betas, rate, zero) == pytest.approx(log_likelihood(COUNTS, alphas, betas, rate, zero))


def in_logs(counts, alpha, rate):
    kept = np.arange(counts.max() + 1)[:, None]
    terms = stats.binom.logpmf(kept, counts[:-1], alpha) + stats.poisson.logpmf(counts[1:] - kept, rate)
    return special.logsumexp(terms, axis=0).sum()


@pytest.mark.parametrize("alpha", [0.1, 0.9])
@pytest.mark.parametrize(("betas", "zero"), [([], 0), ([], 1e-12), ([1e-12], 0)], ids=["factored", "plain", "hidden"])
def test_a_huge_outlier_does_not_underflow(alpha, betas, zero):
    counts = np.array([2.0, 1, 600, 3, 45, 40])
    assert exact(counts, [alpha], betas, 2.0, zero) == pytest.approx(in_logs(counts, alpha, 2.0))


def test_nor_does_the_rescue_of_a_fall_from_one():
    counts = np.array([600.0, 3, 600, 0])
    assert estimates(*problem_and_z(counts, [0.9], [], 2.0), 1)[0] == pytest.approx(in_logs(counts, 0.9, 2.0))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 300), min_size=2, max_size=8), st.floats(1e-6, 1 - 1e-6), st.floats(1e-4, 300))
def test_the_factors_equal_the_convolution(counts, alpha, rate):
    counts = np.array([*counts, 301.0])
    likelihood = ex.INAR(data=counts).likelihood()
    found = evaluate_one(likelihood.compiled.address, likelihood.data, streams(1, "", 1)[0], np.array([alpha, rate]))
    assert found == pytest.approx(in_logs(counts, alpha, rate), rel=1e-10)


def test_the_alphas_are_uniform_on_the_simplex():
    problem = ex.INAR(order=3)
    thetas = problem.prior.draw(4000)
    points = problem.points(thetas)
    for share in *points.T[:3], 1 - points[:, :3].sum(axis=1):
        assert stats.kstest(share, stats.beta(1, 3).cdf).pvalue > 1e-4
    assert np.allclose(Generative.of(problem).thetas(points), thetas)


@pytest.mark.parametrize(
    ("data", "order", "condition", "means", "evidence"),
    [
        ("polio", 1, None, [0.188, 1.098], -293.83),
        ("gold", 1, None, [0.532, 0.734], -534.28),
        ("gold", 1, 2, [0.534, 0.727], -532.22),
        ("gold", 2, None, [0.466, 0.187, 0.545], -526.42),
    ],
)
def test_the_published_means_and_evidences(data, order, condition, means, evidence):
    problem = ex.INAR(data=external("gold_particles.csv") if data == "gold" else data, order=order, condition=condition)
    result = run(problem, "importance")
    assert list(result.draws) == (["alpha", "lambda"] if order == 1 else ["alpha[0]", "alpha[1]", "lambda"])
    assert result.exact.log_evidence == pytest.approx(evidence, abs=0.015)
    assert_agrees(result.log_evidence, result.exact.log_evidence)
    summary = result.summary()
    assert np.all(np.abs(summary["mean"] - means) < SIGMAS * summary["sd"] / np.sqrt(summary["ess"]) + 0.001)
    assert result.verdict.trusted


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"data": [1, 2.5, 0, 3]}, "whole numbers.*2.5"),
        ({"data": [1, -2, 0, 3]}, "0 or more.*-2"),
        ({"data": [1, 2000, 0, 3]}, "up to 1,000"),
        ({"data": [1, 64, 0, 3], "ma_order": 2}, "up to 63"),
        ({"order": 3, "condition": 2}, "longest lag"),
        ({"data": [1, 0, 3], "order": 3}, "nothing to fit"),
    ],
)
def test_what_cannot_be_fitted_is_refused(options, words):
    with pytest.raises(ex.InputError, match=words):
        ex.start(ex.INAR(**options))
    with pytest.raises(ex.InputError, match=words):
        ex.INAR(**options).likelihood()


def test_gaps_and_a_prior_that_pulls_are_noted():
    assert ex.INAR().notes() == ex.INAR(data="discoveries").notes() == []
    assert "1 more of its counts went unfitted" in ex.INAR(data=COUNTS).notes()[-1]
    high = ex.INAR(data=np.random.default_rng(1).poisson(20, 50))
    assert "Raise lambda_mean" in high.replace(lambda_mean=1).notes()[0] and not high.notes()


def test_the_default_prior_does_not_pull_on_higher_counts():
    counts = np.random.default_rng(1).poisson(20, 50)
    problem = ex.INAR(data=counts, order=0)
    (mean,), (sd,) = problem.exact_moments()
    assert abs(mean - counts[1:].mean()) < 0.05 * sd  # a prior of mean 1 would take off 0.6 sd
    assert problem.expected_lambda == problem.replace(order=3).expected_lambda == np.median(counts)
    assert "median positive count" in problem.provenance()[0] and ex.INAR(data="discoveries").expected_lambda == 1
    generative = Generative.of(problem)
    low = generative.given(generative.simulate(np.array([2.0]), np.random.default_rng(1)))
    assert low.expected_lambda == problem.expected_lambda


def test_an_outlier_is_named_and_not_blamed_on_the_prior():
    counts = np.r_[TEN, TEN, 250, TEN]
    (note,) = ex.INAR(data=counts).notes()
    assert "Observation 21 (count 250)" in note
    rng = np.random.default_rng(1)
    bursts = rng.poisson(20, 200) * (rng.random(200) < 0.1)
    assert not ex.INAR(data=bursts, innovations="zero-inflated", lambda_mean=20).notes()


def test_a_bayes_factor_across_orders_asks_for_one_condition():
    with pytest.raises(ex.InputError, match="condition=2"):
        ex.bayes_factor(ex.INAR(order=2), ex.INAR())
    factor = ex.bayes_factor(*(ex.INAR(data=TEN, order=order) for order in (1, 0)), seed=1, widths=[1], check=False)
    assert_agrees(factor.log_bayes_factor, -15.9416 + 15.2982)


@pytest.mark.long
@pytest.mark.parametrize("method", [name for name in methods_for(ex.INAR) if name != "race"])
def test_every_method_on_offer_runs_on_polio(method):
    result = run("inar", method)
    assert result.finished and (result.verdict.trusted or method in ("harmonic-mean", "laplace"))


@pytest.mark.long
@pytest.mark.parametrize(
    ("settings", "method"),
    [
        ({"order": 2, "ma_order": 1, "innovations": "zero-inflated"}, ex.Importance(pilot=500, draws=1000)),
        ({"orders": [0, 1, 2]}, ex.ModelJump(pilot=200, sweeps=300, chains=2)),
    ],
)
def test_it_is_calibrated(settings, method):
    study = ex.calibrate(ex.INAR(data=COUNTS, **settings), method, repeats=60, seed=1, threads=1, progress=False)
    assert study.verdict.trusted, study
