"""PMMH, its noisy cousin and particle Gibbs, against Kalman's filter and quadrature."""

import numpy as np
import pytest

import explorer as ex
from explorer.core.diagnostics import summarise
from explorer.filters.conditional import hold_shocks, path_in, replay
from explorer.filters.likelihood import RENEWED
from explorer.likelihoods.lanes import evaluate
from explorer.numerics.jit import kernel
from explorer.numerics.weights import normalised
from explorer.samplers.particle.paths import take_density
from tests.filters.cases import (
    assert_matches_quadrature,
    assert_moments,
    autoregression_answer,
    autoregression_posterior,
    compiled_autoregression,
    short_nile,
)
from tests.support import SIGMAS, assert_agrees, run


def test_the_oracle_is_the_published_one():
    log_likelihood, means, sds = autoregression_answer(0.8)
    assert [log_likelihood, means[0], sds[0] ** 2] == pytest.approx([-15.3180, 0.2668, 0.4219], abs=1e-4)
    assert autoregression_posterior()[:3] == pytest.approx([-15.6184, 0.2487, 0.4625], abs=1e-4)


@pytest.mark.parametrize(
    "settings",
    [{}, {"proposal": "guided"}, {"correlation": 0.7}, {"correlation": 0.9, "resampling": "residual", "jumps": False}],
    ids=str,
)
def test_pmmh_is_exact_with_five_particles(settings):
    result = run(compiled_autoregression(), ex.PMMH(particles=5, sweeps=15_000, **settings), threads=1)
    assert_moments(result, *autoregression_posterior()[1:3])
    assert result.summary()["ess"].min() > 1000


def test_a_correlated_chain_keeps_the_random_numbers_that_made_its_estimate():
    """Keeping those of a rejected proposal would give a bias too small for the test above."""
    current = ex.start(
        short_nile(), ex.PMMH(particles=4, correlation=0.8, chains=12, pilot=100, warmup=0, sweeps=30), seed=1
    )
    current.advance(10**6)
    chains, again = current.piloted.main, np.empty(1)
    for lane, chain in zip(chains.walkers.lanes, chains.replicas, strict=True):
        lane.data[RENEWED] = 0.5  # still keyed, but no whole key is renewed
        evaluate(lane, chain.states[:, 1:].copy(), again)
        assert again[0] == chain.states[0, 0]


def test_pmmh_chooses_enough_particles():
    problem = ex.Diffusion(data=ex.Diffusion().series.values[:25], euler_steps=1)
    result = run(problem, ex.PMMH(sweeps=2500), threads=1)
    assert_matches_quadrature(result)
    centre = {name: float(np.median(draws)) for name, draws in result.draws.items()}
    again = run(problem.replace(**centre), ex.Filter(particles=result.extras["particles"], repeats=200))
    assert 0.6 < again.extras["log_likelihood_sd"] < 1.8


def test_correlation_unsticks_a_chain_with_too_few_particles():
    plain, correlated = (
        run("local-level", ex.PMMH(particles=8, correlation=share, sweeps=1200, pilot=200)) for share in (0, 0.95)
    )
    assert correlated.extras["acceptance"] > 2 * plain.extras["acceptance"]
    assert "Raise particles" in plain.verdict.text


def test_noisy_mcmc_is_biased_with_few_particles_and_says_by_how_much():
    few, many = (run(short_nile(), ex.NoisyMCMC(particles=count, sweeps=2500), threads=1) for count in (3, 200))
    means, sds = short_nile().exact_moments()
    draws, bias = few.draws["noise_sd"], few.extras["bias"]["noise_sd"]
    assert [bias["mean"], bias["sd_ratio"]] == pytest.approx([(draws.mean() - means[0]) / sds[0], draws.std() / sds[0]])
    assert bias["mean"] > 0.5 and "Noisy MCMC is biased" in few.verdict.text
    assert abs(many.extras["bias"]["noise_sd"]["mean"]) < 0.1
    assert_moments(run(short_nile(), ex.PMMH(particles=8, sweeps=10_000), threads=1), means, sds)


@pytest.mark.parametrize(("particles", "ancestors", "lean"), [(2, True, 0), (5, False, 0), (5, True, 3), (9, False, 3)])
def test_particle_gibbs_is_exact_even_if_the_first_state_follows_theta(particles, ancestors, lean):
    method = ex.ParticleGibbs(particles=particles, ancestor_sampling=ancestors, sweeps=8000)
    result = run(compiled_autoregression().replace(lean=lean), method, threads=1)
    _, mean, sd, states = autoregression_posterior(lean)
    assert_moments(result, mean, sd)
    # A state that changes in a share r of sweeps is worth about r / 2 draws a sweep, and theta halves that again.
    worth = 4 * 8000 * result.extras["update_rates"] / 4
    assert np.all(np.abs(result.extras["smoothed_mean"] - states) < SIGMAS * result.extras["smoothed_sd"] / worth**0.5)


@pytest.mark.parametrize("steps", [None, 0, 3])
def test_particle_gibbs_on_the_linear_models(steps):
    problem = short_nile() if steps is None else ex.Diffusion(data=ex.Diffusion().series.values[:12], euler_steps=steps)
    assert_matches_quadrature(run(problem, ex.ParticleGibbs(particles=10, sweeps=6000), threads=1))


def test_interweaving_keeps_the_posterior_of_a_volatility():
    """Against whole paths from the prior, weighed by the data. Their spread grows, which pulls sigma up."""
    y, rng = np.array([0.3, -0.4, 0.2, 0.35, np.nan, -0.5, 0.6, 0.9, -1.5, 1.8, -2.2, 2.0]), np.random.default_rng(1)
    problem = ex.StochasticVolatility(data=y)
    thetas = problem.prior.draw(500_000)
    (mu, rho, sigma), log_weights = thetas.T, 0.0
    x = mu + sigma / np.sqrt(1 - rho**2) * rng.standard_normal(len(mu))
    for value in y:
        log_weights -= np.nan_to_num(x + value**2 * np.exp(-x)) / 2
        x = mu + rho * (x - mu) + sigma * rng.standard_normal(len(mu))
    result = run(problem, ex.ParticleGibbs(particles=3, sweeps=10_000), threads=1)
    assert result.extras["interwoven"] and result.summary()["ess"].min() > 2000
    weights = normalised(log_weights)[:, None]
    for prior, draws in zip(thetas.T[..., None], np.moveaxis(result.points, 2, 0), strict=True):
        below = prior < np.quantile(draws, [0.25, 0.5, 0.75])
        shares = np.sum(weights * below, axis=0)
        variance = np.sum((weights * (below - shares)) ** 2, axis=0) + 0.25 / summarise(draws)["ess"]
        assert np.all(np.abs(shares - [0.25, 0.5, 0.75]) < SIGMAS * np.sqrt(variance))


def test_the_shocks_are_those_of_the_path_that_is_kept():
    """Taking a proposal's density moves the path's first state, even if the proposal is then refused."""
    running = ex.start(ex.StochasticVolatility(), ex.ParticleGibbs(), seed=1)
    lane, state = running.paths.lanes[0], running.states[0]
    path, theta = path_in(lane.data)[0].copy(), running.target.points(state[None, 1:])[0]

    @kernel
    def refuse_and_replay(lane, refused, theta):
        take_density(lane, refused)
        hold_shocks(lane.data, theta, lane.stream)
        replay(lane.data, theta, lane.stream)

    refuse_and_replay(lane, state + 1, theta)
    np.testing.assert_allclose(path_in(lane.data)[0], path, atol=1e-9)


def test_the_paths_on_show_go_with_the_last_parameters():
    result = run(compiled_autoregression().replace(lean=100), ex.ParticleGibbs(chains=30, warmup=0, sweeps=4))
    assert np.abs(result.traces["paths"][:, 0, 0] - 100 * result.draws["phi"][:, -1]).max() < 5


def test_without_ancestor_sampling_the_early_path_freezes():
    with_it, without = (
        run("local-level", ex.ParticleGibbs(particles=5, ancestor_sampling=on, warmup=50, sweeps=150))
        for on in (True, False)
    )
    assert with_it.extras["update_rates"][:50].mean() > 0.4 and without.extras["update_rates"][:50].mean() < 0.01
    assert "Turn on ancestor_sampling" in without.verdict.text


@pytest.mark.parametrize(("sampler", "settings"), [("SMC", {"particles": 1000}), ("Importance", {}), ("Nested", {})])
def test_general_samplers_find_the_evidence_from_a_filter(sampler, settings):
    method = getattr(ex, sampler)(likelihood=ex.ParticleFilter(particles=10), **settings)
    result = run(compiled_autoregression(), method, threads=1)
    log_evidence, mean, sd, _ = autoregression_posterior()
    assert_agrees(result.log_evidence, log_evidence)
    assert_moments(result, mean, sd)


def test_setting_a_parameter_does_not_fix_it():
    result = run(short_nile().replace(level_sd=40), ex.PMMH(sweeps=10, warmup=0, pilot=100))
    assert any("fixes it only for filter" in warning for warning in result.warnings)


@pytest.mark.long
@pytest.mark.parametrize("method", ["pmmh", ex.PMMH(correlation=0.9), "particle-gibbs", "smc2"], ids=str)
@pytest.mark.parametrize("problem", ["local-level", "diffusion"])
def test_defaults_give_the_exact_posterior(problem, method):
    result = run(problem, method)
    assert result.verdict.trusted, result.verdict.text
    assert_matches_quadrature(result)


@pytest.mark.long
def test_pmmh_on_daily_returns_is_reportable_within_its_budget():
    result = run("stochastic-volatility", "pmmh")
    assert result.verdict.trusted and result.summary()["ess"].min() > 400
    assert result.work.count < 7e9  # at 7 ns each, 50 seconds


@pytest.mark.long
def test_particle_gibbs_on_daily_returns_is_reportable():
    result = run("stochastic-volatility", "particle-gibbs")
    assert result.verdict.trusted, result.verdict.text
