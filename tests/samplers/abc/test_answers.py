"""Every ABC method against the posterior and the evidence at its own tolerance, found by quadrature."""

import math

import numpy as np
import pytest
from scipy import stats

import explorer as ex
from tests.simulators.cases import (
    assert_follows,
    assert_standard,
    normal_answer,
    says,
    solve,
    waiting_answer,
    waiting_times,
)
from tests.support import SIGMAS

METHODS = {
    "abc-rejection": ex.ABCRejection(),
    "abc-smc": ex.ABCSMC(particles=4000),
    "abc-mcmc": ex.ABCMCMC(),
    "abc-mcmc, 3 repeats": ex.ABCMCMC(repeats=3),
    "abc-mcmc, 20 repeats": ex.ABCMCMC(repeats=20),
    "smc": ex.SMC(likelihood=ex.ABCKernel(repeats=2)),
    "nested": ex.Nested(likelihood=ex.ABCKernel()),
    "importance": ex.Importance(likelihood=ex.ABCKernel(), draws=20_000),
    "tempering": ex.Tempering(likelihood=ex.ABCKernel(), sweeps=4000),
    "tempering, 5 repeats": ex.Tempering(likelihood=ex.ABCKernel(repeats=5), sweeps=2000),
}


@pytest.mark.parametrize("tolerance", [0.1, 0.5, 1.0])
@pytest.mark.parametrize("method", METHODS)
def test_the_normal_mean(method, tolerance):
    result = solve(ex.NormalMean(), METHODS[method].replace(tolerance=tolerance))
    assert_follows(result, normal_answer(tolerance))
    assert (result.log_evidence is None) == method.startswith("abc-mcmc")


@pytest.mark.parametrize("method", METHODS)
def test_a_skewed_posterior(method):
    assert_follows(solve(waiting_times(), METHODS[method].replace(tolerance=0.3)), waiting_answer(0.3))


@pytest.mark.parametrize("method", ["abc-rejection", "abc-smc", "abc-mcmc"])
def test_a_tolerance_that_the_method_chooses(method):
    result = solve(waiting_times(), method)
    assert_follows(result, waiting_answer(result.extras["tolerance"]))
    assert result.extras["tolerance"] < 0.3
    assert result.verdict.trusted


@pytest.mark.parametrize("method", ["abc-rejection", "abc-smc", "importance"])
@pytest.mark.parametrize("distance", ["euclidean", "scaled", "mahalanobis", "largest"])
def test_every_distance_gives_the_density_of_the_summaries(method, distance):
    """As the region shrinks, the evidence tends to a bivariate normal density, whatever the region's shape."""
    problem = ex.NormalMean(summaries=["mean", "first value"])
    sizes = {"abc-rejection": {"simulations": 400_000}, "abc-smc": {"particles": 500}, "importance": {"draws": 100_000}}
    result = solve(problem, METHODS[method].replace(tolerance=0.08, distance=distance, **sizes[method]))
    assert result.extras["tolerance"] == 0.08
    density = stats.multivariate_normal(cov=[[1.1, 1.1], [1.1, 2]]).logpdf(problem.observed_summaries()[[0, 2]])
    assert_follows(result, normal_answer(0)._replace(log_evidence=density))


@pytest.mark.parametrize("method", [ex.ABCRejection(), ex.ABCSMC(particles=4000)], ids=["rejection", "smc"])
@pytest.mark.parametrize("tolerance", [0.5, 2.0])
def test_regression_is_exact_on_the_normal_mean(method, tolerance):
    result = solve(ex.NormalMean(), method.replace(tolerance=tolerance, adjust=True))
    assert_follows(result, normal_answer(0)._replace(log_evidence=normal_answer(tolerance).log_evidence))


def test_regression_respects_bounds_and_helps_a_skewed_posterior():
    wide = solve(waiting_times(), ex.ABCRejection(tolerance=1.2))
    before, after = wide.draws["rate"], wide.revise(adjust=True).draws["rate"]
    exact = stats.gamma(3, scale=1 / 2.5)
    assert after.min() > 0
    assert stats.kstest(after[0], exact.cdf).statistic < stats.kstest(before[0], exact.cdf).statistic / 2


def test_the_effective_size_allows_for_error_in_the_slopes():
    """The data lie at the edge of the accepted summaries, so the slope moves every draw the same way."""
    problem, method = ex.NormalMean(sample_mean=3.5), ex.ABCRejection(quantile=0.1, simulations=4000, adjust=True)
    rows = [solve(problem, method, seed).summary().iloc[0] for seed in range(40)]
    assert_standard([(row["mean"] - 3.5 / 1.1) / row["sd"] * math.sqrt(row["ess"]) for row in rows])


def test_the_blur_is_the_share_of_variance_that_the_tolerance_adds():
    for tolerance in 0.1, 0.5, 1.0:
        share = 1 - (normal_answer(0).sd / normal_answer(tolerance).sd) ** 2
        result = solve(ex.NormalMean(), ex.ABCRejection(tolerance=tolerance))
        assert abs(result.extras["blur"] - share) < SIGMAS / math.sqrt(2000)
        assert result.verdict.trusted == (tolerance == 0.1)


@pytest.mark.parametrize("method", ["abc-rejection", "abc-mcmc"])
def test_a_default_tolerance_that_is_far_too_wide_is_doubted(method):
    result = solve(ex.NormalMean(prior_width=300), method)
    assert not result.verdict.trusted
    assert says(result, "the variance of theta")


@pytest.mark.parametrize(
    "method", [ex.ABCRejection(quantile=0.5), ex.ABCSMC(simulations=4000)], ids=["rejection", "smc"]
)
def test_raw_data_with_no_summary_are_doubted(method):
    model = ex.Model(
        {"t": stats.norm()}, simulate=lambda t, rng: rng.normal(t[0], 1, 200), data=np.ones(200), compile=False
    )
    assert says(solve(model, method), "With 200 summaries")


def test_abc_smc_closes_in_from_a_wide_prior():
    problem = ex.NormalMean(prior_width=1e4, summaries=["mean", "noise"])
    result = solve(problem, "abc-smc")
    assert_follows(result, normal_answer(0)._replace(mean=1, sd=10**-0.5, log_evidence=math.nan))
    assert result.verdict.trusted


def test_abc_smc_keeps_both_modes():
    model = ex.Model({"t": stats.norm(0.5, 1)}, simulate=lambda t, rng: rng.normal(t[0] ** 2, 0.05), data=2.25)
    result = solve(model, "abc-smc")
    share = 1 / (1 + math.exp(1.5))
    assert abs(np.mean(result.draws["t"] < 0) - share) < SIGMAS * math.sqrt(share * (1 - share) / result.effective)


def test_evidences_in_different_dimensions_are_not_compared():
    def model(simulate):
        return ex.Model({"t": stats.norm()}, simulate=simulate, data=[0.0, 0.0], compile=False)

    fixed, free = model(lambda t, rng: (t[0], 0.0)), model(lambda t, rng: (t[0], rng.normal()))
    first, second = (solve(each, ex.ABCRejection(tolerance=0.1, simulations=2000)) for each in (fixed, free))
    with pytest.raises(ex.InputError, match="different things"):
        ex.bayes_factor(first, second)


def errors_over_seeds(problem, method, answer, seeds):
    results = [solve(problem, method, seed) for seed in range(seeds)]
    rows = [result.summary().iloc[0] for result in results]
    means = [(row["mean"] - answer.mean) / answer.sd * math.sqrt(row["ess"]) for row in rows]
    estimates = [result.log_evidence for result in results if result.log_evidence]
    return means, [(each.value - answer.log_evidence) / each.se for each in estimates]


@pytest.mark.parametrize("method", [ex.ABCRejection(simulations=5000), ex.ABCSMC()], ids=["rejection", "smc"])
def test_error_bars_match_the_scatter(method):
    for scores in errors_over_seeds(waiting_times(), method.replace(tolerance=0.1), waiting_answer(0.1), 30):
        assert_standard(scores)


@pytest.mark.long
@pytest.mark.parametrize("skewed", [False, True], ids=["normal", "skewed"])
@pytest.mark.parametrize("method", METHODS)
def test_coverage(method, skewed):
    problem, answer = (waiting_times(), waiting_answer(0.1)) if skewed else (ex.NormalMean(), normal_answer(0.1))
    for scores in filter(None, errors_over_seeds(problem, METHODS[method].replace(tolerance=0.1), answer, 100)):
        missed = int(np.sum(np.abs(scores) > 1.96))
        print(f"{method}: {missed} of {len(scores)} missed, and the scores' sd is {np.std(scores):.2f}")
        assert missed <= stats.binom.isf(stats.norm.sf(SIGMAS), len(scores), 0.05)
