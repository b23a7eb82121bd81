"""Stochastic volatility and the double well."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import explorer as ex
from explorer.filters.coherence import density_doubts
from explorer.filters.filtering import Filtering
from tests.filters.cases import assert_unbiased
from tests.support import SIGMAS, assert_agrees, assert_mean, run

RETURNS = np.array([0.3, -1.2, np.nan, 2.5, 0.0, -0.4, 0.1, 0.9, -1.6, 0.2, 0.5])
HOPS = np.array([-0.8, -1.1, np.nan, -0.2, 0.7, 1.2])


def volatility():
    return ex.StochasticVolatility(data=RETURNS, mu=-0.3, rho=0.8, sigma=0.6)


def double_well(steps):
    table = pd.DataFrame({"time": np.arange(6) / 2, "x": 10 + 3 * HOPS})
    settings = {"rate": 0.8, "volatility": 2.1, "noise_sd": 0.9, "lower_well": 7, "upper_well": 13}
    return ex.DoubleWell(data=table, euler_steps=steps, **settings)


def double_well_answer(steps):
    """On a grid, in units that put the wells at ±1: the log-likelihood, and the mean of each state."""
    (x, width), step = np.linspace(-5, 5, 301, retstep=True), 0.5 / steps
    moves = width * stats.norm.pdf(x, (x + 0.8 * step * (x - x**3))[:, None], 0.7 * step**0.5)
    moves, chances = (
        np.linalg.matrix_power(moves, steps),
        np.nan_to_num(stats.norm.pdf(HOPS[:, None], x, 0.3) / 3, nan=1),
    )
    ahead, behind = [width * stats.norm.pdf(x) * chances[0]], [np.ones(len(x))]
    for later, earlier in zip(chances[1:], chances[:0:-1], strict=True):
        ahead, behind = [*ahead, ahead[-1] @ moves * later], [moves @ (earlier * behind[0]), *behind]
    return np.log(ahead[-1].sum()), 10 + 3 * np.multiply(ahead, behind) @ x / ahead[-1].sum()


def assert_smooths(problem, truth):
    method = ex.Filter(particles=2000, repeats=1, smoothing="backward", paths=40)
    means = np.array([run(problem, method, seed).traces["paths"][..., -1].mean(axis=0) for seed in range(25)])
    assert np.all(np.abs(means.mean(axis=0) - truth) < SIGMAS * means.std(axis=0, ddof=1) / 5)


def test_the_volatility_grid_agrees_with_paths_from_the_prior():
    lags = np.abs(np.subtract.outer(*[np.arange(len(RETURNS))] * 2))
    paths = np.random.default_rng(1).multivariate_normal(np.full(11, -0.3), 0.8**lags, 100_000)
    exact = volatility().exact_states(volatility().fixed_theta())
    ratios = np.exp(np.nansum(stats.norm.logpdf(RETURNS, 0, np.exp(paths / 2)), axis=1) - exact.log_likelihood)
    gaps = (paths - exact.smoothed_mean).T
    for terms in ratios - 1, *(ratios * gaps), *(ratios * (gaps**2 - exact.smoothed_sd[:, None] ** 2)):
        assert abs(terms.mean()) < SIGMAS * terms.std() / len(terms) ** 0.5


def test_the_grid_claims_no_answer_that_lies_off_it():
    assert ex.StochasticVolatility().exact_states(np.array([5.0, 0.99, 0.1])) is None


@pytest.mark.parametrize("proposal", ["bootstrap", "guided"])
def test_the_volatility_filter_is_unbiased(proposal):
    result = run(volatility(), ex.Filter(particles=10, repeats=5000, proposal=proposal), threads=1)
    assert_unbiased(result, result.exact.log_evidence, 0.02)


@pytest.mark.parametrize("proposal", ["bootstrap", "guided"])
@pytest.mark.parametrize("steps", [1, 4])
def test_the_double_wells_filter_is_unbiased(steps, proposal):
    result = run(double_well(steps), ex.Filter(particles=30, repeats=4000, proposal=proposal), threads=1)
    assert_unbiased(result, double_well_answer(steps)[0], 0.03)


def test_backward_smoothing_agrees_with_the_grids():
    assert_smooths(volatility(), volatility().exact_states(volatility().fixed_theta()).smoothed_mean)
    assert_smooths(double_well(3), double_well_answer(3)[1])


@pytest.mark.parametrize("key", ["local-level", "stochastic-volatility", "diffusion", "double-well"])
def test_each_transition_density_is_normalised(key):
    problem = ex.start(key, "filter").problem
    dynamics = problem.dynamics()
    object.__setattr__(dynamics, "python", print)  # only a user's dynamics are checked
    assert not density_doubts(Filtering(problem, 0, 1, dynamics))


def test_the_volatility_prior_is_the_published_one():
    levels = np.array([0.05, 0.5, 0.9])
    mu, rho, sigma = (
        ex.StochasticVolatility(prior_mean=0).prior.from_normal(np.tile(stats.norm.ppf(levels), (3, 1)).T).T
    )
    found = (
        stats.norm.cdf(mu, 0, 10**0.5),
        stats.beta.cdf((rho + 1) / 2, 20, 1.5),
        stats.invgamma.cdf(sigma**2, 2.5, 0, 0.025),
    )
    assert np.allclose(found, levels, atol=1e-5)


def test_what_is_not_returns_is_refused_or_noted():
    returns = ex.StochasticVolatility().series.values / 100
    logs = np.cumsum(returns)
    with pytest.raises(ex.InputError, match="looks like prices"):
        ex.start(ex.StochasticVolatility(data=1.6 * np.exp(logs)))
    assert ex.StochasticVolatility(data=pd.DataFrame({"close": np.exp(logs), "r": returns})).series.column == "r"
    assert "does not look like returns" in ex.StochasticVolatility(data=logs).notes()[-1]
    assert "exactly 0" in ex.StochasticVolatility(data=returns.round(2)).notes()[-1]
    assert not any(ex.StochasticVolatility(data=name).notes() for name in ex.StochasticVolatility.datasets)


def test_returns_as_fractions_only_shift_mu():
    percent, fraction = (ex.StochasticVolatility(data=RETURNS * scale).prior for scale in (1, 0.01))
    assert percent.from_normal(np.ones(3)) - fraction.from_normal(np.ones(3)) == pytest.approx([np.log(1e4), 0, 0])


def test_wells_are_found_however_unequal_the_time_spent_in_them():
    rng = np.random.default_rng(1)
    problem = ex.DoubleWell(data=np.r_[rng.normal(20, 1, 170), rng.normal(30, 1, 30)])
    assert problem.wells() == pytest.approx((20, 30), abs=0.7) and "guessed" in problem.notes()[-1]
    assert ex.DoubleWell().wells() == (-1, 1) and not ex.DoubleWell().notes()
    with pytest.raises(ex.InputError, match="must be below"):
        ex.start(ex.DoubleWell(lower_well=2))


@pytest.mark.long
def test_the_double_well_recovers_what_made_its_series():
    result = run("double-well")
    for draws, truth in zip(result.draws.values(), [1, 0.7, 0.25], strict=True):
        assert 0.01 < np.mean(draws < truth) < 0.99


@pytest.mark.long
def test_the_published_volatility_posterior():
    problem = ex.StochasticVolatility(data="gbp-usd-1980s", prior_mean=0)
    chains = run(problem, "pmmh")
    assert chains.verdict.trusted
    for name, mean, sd, rounding in (
        ("mu", -0.70, 0.37, 5e-3),
        ("rho", 0.976, 0.014, 5e-4),
        ("sigma", 0.144, 0.038, 5e-4),
    ):
        draws = chains.draws[name]  # the reference is rounded, and has a Monte Carlo error of about sd / 50
        assert_mean(draws, np.clip(draws.mean(), mean - rounding - sd / 50, mean + rounding + sd / 50))
    assert_agrees(run(problem, "smc2").log_evidence, -1006.54, 0.02)
