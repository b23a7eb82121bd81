"""Every claim in the particle MCMC lab's lesson and experiments."""

from functools import partial

import numpy as np
import pytest

from explorer.labs.particle_mcmc import LAB
from explorer.plots.standings import BEST_NOISES, best_count
from explorer.samplers.particle.side_by_side import particles_for
from tests.labs import contests
from tests.support import run

typical = partial(contests.typical, "particle-mcmc")
long = pytest.mark.long


def exact():
    """The mean and standard deviation of the watched parameter."""
    return [each[1] for each in LAB.problem.exact_moments()]


def test_the_opening_chains_stick_flow_and_mislead():
    plain, correlated, noisy = (
        contests.entrant("particle-mcmc", kind, 1, {}).standing for kind in ("pmmh", "correlated", "noisy")
    )
    assert plain.longest_stay > 200
    assert correlated.acceptance > 3 * plain.acceptance
    assert noisy.effective > max(plain.effective, correlated.effective)
    assert noisy.sd > 1.15 * exact()[1]


@long
def test_the_opening_noise_and_its_fall_with_particles():
    assert round(typical("pmmh").noise) == 3
    assert (typical("pmmh", particles=63).noise / typical("pmmh", particles=500).noise) ** 2 == pytest.approx(
        8, rel=0.4
    )


@long
def test_starved_pmmh_sticks_and_starved_noisy_mcmc_is_too_wide():
    plain, noisy = (typical(kind, "Starve the filter") for kind in ("pmmh", "noisy"))
    assert plain.longest_stay > 1000
    assert noisy.longest_stay < 100
    assert noisy.sd > 1.25 * exact()[1]


@long
@pytest.mark.parametrize("kind", ["pmmh", "correlated"])
def test_the_exact_chains_find_the_posterior_with_few_particles(kind):
    contests.assert_centred(typical(kind).each.mean, exact()[0])
    contests.assert_centred(typical(kind).each.sd, exact()[1])


@long
def test_enough_particles_pay_and_too_many_do_not():
    few, enough, many = typical("pmmh"), typical("pmmh", "Pay for enough"), typical("pmmh", "Pay for too many")
    assert enough.acceptance > 2 * few.acceptance
    assert enough.longest_stay < few.longest_stay / 4
    assert enough.effective > few.effective
    assert enough.sweeps / many.sweeps == pytest.approx(8, rel=0.02)
    assert 1.4 < many.acceptance / enough.acceptance < 2.2
    assert many.effective < enough.effective / 2


@long
def test_too_much_correlation_accepts_more_and_mixes_less():
    usual, extreme = typical("correlated"), typical("correlated", "Correlate almost completely")
    assert extreme.acceptance > usual.acceptance
    assert extreme.effective < usual.effective


@long
def test_a_good_proposal_hides_the_noisy_chains_bias():
    assert typical("noisy", "Hide the bias").sd == pytest.approx(exact()[1], rel=0.12)


@long
def test_noisy_mcmc_closes_in_once_pmmh_has_stopped_sticking():
    excess = [typical("noisy", **settings).sd / exact()[1] - 1 for settings in ({}, {"particles": 250})]
    assert excess[1] < excess[0] / 3
    assert typical("pmmh", particles=500).longest_stay < 60


@long
def test_the_measured_peak_and_what_correlation_adds():
    result = run(*LAB.setup({"budget": 100_000_000}), threads=1)
    standings = result.extras["standings"]
    plain, correlated = (
        np.array([each.efficiency for each in standings if each.kind == kind]) for kind in ("pmmh", "correlated")
    )
    assert 25 < best_count(result) < 130
    assert all(25 < particles_for(noise, standings, None) < 130 for noise in BEST_NOISES)
    assert max(plain[0], plain[-1]) < plain.max() / 2
    assert (correlated / plain).argmax() < 2
    assert correlated.max() < 2 * plain.max()
    assert "Raise particles to about" in result.verdict.text


@long
def test_pmmh_picks_its_own_count():
    result = run(*LAB.setup({"method": "pmmh"}))
    assert 0.7 < result.extras["log_likelihood_sd"] < 1.7
    assert result.verdict.trusted


def test_a_volatility_can_be_fitted_without_particles():
    result = run(*LAB.setup({"problem": "stochastic-volatility", "method": "path-hmc", "sweeps": 100}))
    assert [readout(result)[1] for readout in LAB.readouts] == ["–", "none"]
    assert len(result.plot("smoothed-path").frame.marks["mean"])
