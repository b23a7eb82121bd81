import math
import tracemalloc

import numpy as np
import pytest

import explorer as ex
from explorer.filters.resampling import SCHEMES
from tests.filters.cases import assert_unbiased, autoregression, autoregression_answer, short_nile
from tests.support import SIGMAS, assert_agrees, run


def random_walk(y, **changes):
    return autoregression(np.array(y, float), phi=1.0, **changes)


@pytest.mark.parametrize("proposal", ["bootstrap", "guided"])
@pytest.mark.parametrize("threshold", [0, 0.5, 1])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_likelihood_is_unbiased_with_few_particles(scheme, threshold, proposal):
    problem = ex.LocalLevel(data=[1.0, 0.2, np.nan, 1.9, 2.4, 0.8, 1.1], noise_sd=0.8, level_sd=0.6)
    method = ex.Filter(particles=5, repeats=4000, resampling=scheme, threshold=threshold, proposal=proposal)
    result = run(problem, method, threads=1)
    assert_unbiased(result, result.exact.log_evidence, 0.03)
    assert result.extras["resamplings"] in {0: [0], 0.5: range(6), 1: [6]}[threshold]


@pytest.mark.parametrize("threshold", [0, 0.8, 1])
def test_hard_case_12_weights_survive_skipped_resampling(threshold):
    assert autoregression_answer(1.0, np.ones(2))[0] == pytest.approx(-2.9426, abs=1e-4)
    assert_unbiased(run(random_walk([1, 1]), ex.Filter(particles=4, repeats=1000, threshold=threshold)), -2.9426, 0.02)


def test_hard_case_13_a_gap_adds_no_weight_but_time_advances():
    assert_unbiased(run(random_walk([1, np.nan, 1]), ex.Filter(particles=50, repeats=150)), -3.0965, 0.015)


def test_hard_case_13_an_outlier_gives_a_finite_estimate_and_a_warning():
    result = run(random_walk([0, 60]), ex.Filter(particles=500, repeats=4))
    assert -math.inf < result.log_evidence.value < -1000
    assert not result.verdict.trusted and "At step 2 the ESS fell to 1.0" in result.verdict.text


def bounded(theta, state, y, t):
    return -math.log(2) if abs(y - state) < 1 else -math.inf


@pytest.mark.parametrize("smoothing", ["none", "backward"])
def test_hard_case_13_bounded_noise_gives_no_likelihood(smoothing):
    method = ex.Filter(particles=100, repeats=3, smoothing=smoothing)
    result = run(random_walk([0, 60, 0], log_observation=bounded), method)
    assert result.log_evidence.value == -math.inf and "step 2: the likelihood is zero" in result.verdict.text
    assert repr(result) and result.to_dict()["log_evidence"]["value"] is None


def test_hard_case_13_particle_mcmc_rejects_a_zero_likelihood():
    def only_positive(theta, state, y, t):
        return bounded(theta, state, y if theta["phi"] > 0 else 60, t)

    model = autoregression(np.zeros(2), log_observation=only_positive)
    result = run(model, ex.PMMH(particles=4, pilot=100, chains=2, warmup=20, sweeps=200))
    assert result.draws["phi"].min() > 0 and np.isfinite(result.log_likelihood).all()


def test_the_error_bar_matches_the_scatter_of_runs():
    results = [run(short_nile(), ex.Filter(particles=100, repeats=30), seed, threads=1) for seed in range(60)]
    scores = [(each.log_evidence.value - each.exact.log_evidence) / each.log_evidence.se for each in results]
    assert abs(np.std(scores) - 1) < SIGMAS / math.sqrt(2 * len(scores))


@pytest.mark.parametrize("smoothing", ["ancestry", "backward"])
def test_filtered_and_smoothed_states_are_kalmans(smoothing):
    method = ex.Filter(particles=4000, repeats=1, smoothing=smoothing, paths=40)
    results = [run(short_nile(), method, seed) for seed in range(30)]
    exact = results[0].traces["exact_states"]
    for kind in "filtered", "smoothed":
        means, sds = (np.array([each.extras[f"{kind}_{name}"] for each in results]) for name in ("mean", "sd"))
        for found, truth in (means, getattr(exact, f"{kind}_mean")), (sds**2, getattr(exact, f"{kind}_sd") ** 2):
            found, truth = found[:, ::6], truth[::6]
            assert np.all(np.abs(found.mean(axis=0) - truth) < SIGMAS * found.std(axis=0, ddof=1) / 30**0.5)


def test_collapsed_ancestry_is_doubted_and_backward_sampling_is_not():
    ancestry, backward = (
        run("local-level", ex.Filter(particles=100, repeats=400, smoothing=how)) for how in ("ancestry", "backward")
    )
    assert "all descend from" in ancestry.verdict.text
    assert len(np.unique(backward.traces["paths"][:, 0])) > 30


def test_the_published_likelihoods():
    nile = run(ex.LocalLevel(noise_sd=15099**0.5, level_sd=1469.1**0.5), ex.Filter(repeats=30))
    pound = run(ex.StochasticVolatility(mu=-1.02, rho=0.9702, sigma=0.178), ex.Filter(repeats=20))
    paper = ex.StochasticVolatility(data="gbp-usd-1980s", mu=2 * math.log(0.64909), rho=0.97752, sigma=0.15815)
    for result, published in (nile, -632.5456), (pound, -492.454), (run(paper, ex.Filter(repeats=20)), -1000.884):
        assert result.exact.log_evidence == pytest.approx(published, abs=1e-3)
        assert_agrees(result.log_evidence, published)
    assert nile.work.count == 30 * 1000 * 100


def test_a_likelihood_needs_no_memory_for_each_particle_at_each_time():
    def peak(length):
        problem = ex.StochasticVolatility(data=ex.StochasticVolatility().series.values[:length])
        problem.dynamics(), problem.prior
        tracemalloc.start()
        target = ex.ParticleFilter(particles=5000).estimates(problem, 1, 1).pilot_target()
        assert np.isfinite(target.log_likelihood(np.zeros((1, 3)))).all()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(20)
    assert peak(750) < 1.1 * peak(20)


def test_too_large_a_history_is_refused():
    with pytest.raises(ex.InputError, match="Use fewer"):
        ex.start("stochastic-volatility", ex.Filter(particles=10**6, smoothing="backward"))
