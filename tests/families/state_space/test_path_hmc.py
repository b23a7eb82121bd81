"""Whole-path HMC, against dense algebra, paths drawn from the prior, and the filter on a grid."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

import explorer as ex
from explorer.core.diagnostics import summarise
from explorer.families.state_space.whitening import Returns, Whitening, colour, laplace, log_joint, push, whiten
from explorer.numerics.jit import kernel
from explorer.numerics.weights import normalised
from explorer.ui.panels.labs import lab_for
from tests.support import SIGMAS, run

#: With a gap, a zero and an outlier, and a spread that grows.
AWKWARD = np.array([0.3, -0.4, 0.0, 0.35, np.nan, -0.5, 0.6, 0.9, -1.5, 4.8, -2.2, 2.0])
QUARTILES = np.array([0.25, 0.5, 0.75])


def pound(**changes):
    """The daily returns, with a value put in each range of days."""
    y = ex.StochasticVolatility().series.values.copy()
    for days, value in changes.values():
        y[days] = value
    return y


def assert_same_quartiles(draws, weighed, log_weights):
    weights, below = normalised(log_weights)[:, None], weighed[:, None] < np.quantile(draws, QUARTILES)
    shares = np.sum(weights * below, axis=0)
    variance = np.sum((weights * (below - shares)) ** 2, axis=0) + 0.25 / summarise(draws)["ess"]
    assert np.all(np.abs(shares - QUARTILES) < SIGMAS * np.sqrt(variance)), shares


@kernel
def _look(returns, prior, place, noise, whitening, path, force, room):
    volume = whiten(returns, prior, place, whitening)
    colour(whitening, noise, room)
    push(returns, whitening, room, 1.0, force)
    colour(whitening, noise, path)
    return volume, log_joint(returns, whitening.theta, path, room)


def test_the_map_has_the_volume_and_the_force_that_it_claims():
    prior, returns, size = ex.StochasticVolatility(data=AWKWARD).prior, Returns.of(AWKWARD), len(AWKWARD)
    whitening, point = Whitening.blank(size), np.random.default_rng(1).standard_normal(3 + size)
    laplace(returns, prior.transform, np.array([0.0, -1, 2]), whitening, np.zeros(size))

    def look(point):
        path, force, room = np.zeros((3, size))
        volume, density = _look(returns, prior.transform, point[:3], point[3:], whitening, path, force, room)
        return np.r_[whitening.z, path, density], volume, force

    slopes = np.array([(look(point + step)[0] - look(point - step)[0]) / 2e-5 for step in 1e-5 * np.eye(len(point))])
    found, volume, force = look(point)
    z, x, (mu, rho, sigma) = found[:3], found[3:-1], prior.from_normal(found[:3])
    covariance = sigma**2 / (1 - rho**2) * rho ** np.abs(np.subtract.outer(range(size), range(size)))
    of_returns = np.nansum(stats.norm.logpdf(AWKWARD, 0, np.exp(x / 2)))
    assert found[-1] == pytest.approx(stats.multivariate_normal.logpdf(x - mu, cov=covariance) + of_returns)
    assert volume == pytest.approx(stats.norm.logpdf(z).sum() + np.linalg.slogdet(slopes[:, :-1])[1])
    np.testing.assert_allclose(force - point[3:], slopes[3:, -1], atol=1e-6)


@cache
def weighed_paths():
    """Parameters and whole paths from the prior, with their log likelihoods."""
    thetas, rng = ex.StochasticVolatility(data=AWKWARD).prior.draw(500_000), np.random.default_rng(1)
    mu, rho, sigma = thetas.T
    paths = [mu + sigma / np.sqrt(1 - rho**2) * rng.standard_normal(len(mu))]
    for _ in AWKWARD[1:]:
        paths.append(mu + rho * (paths[-1] - mu) + sigma * rng.standard_normal(len(mu)))
    return thetas, np.array(paths), -np.nansum(paths + AWKWARD[:, None] ** 2 * np.exp(-np.array(paths)), axis=0) / 2


@pytest.mark.parametrize("warmup", [0, 1000])
def test_the_posterior_is_exact_however_well_it_is_tuned(warmup):
    thetas, paths, log_weights = weighed_paths()
    result = run(ex.StochasticVolatility(data=AWKWARD), ex.PathHMC(warmup=warmup, sweeps=20_000, keep=20_000))
    assert result.verdict.trusted
    for place in range(3):
        assert_same_quartiles(result.points[..., place], thetas[:, place], log_weights)
    weights = normalised(log_weights)
    means = paths @ weights
    squares = (paths - means[:, None]) ** 2
    error = np.sqrt(squares @ weights**2 + squares @ weights / result.summary()["ess"].min())
    assert np.all(np.abs(result.extras["smoothed_mean"] - means) < SIGMAS * error)
    assert np.all(np.abs(result.extras["smoothed_sd"] - np.sqrt(squares @ weights)) < SIGMAS * error)


def test_it_is_the_default_and_is_offered_where_it_fits():
    result = run("stochastic-volatility")
    assert result.method.key == "path-hmc" and result.verdict.trusted and result.summary()["ess"].min() > 1500
    assert lab_for("stochastic-volatility").methods[0].key == "path-hmc"
    with pytest.raises(ex.InputError, match="needs normal returns"):
        ex.start("stable-volatility", "path-hmc")


def test_the_units_of_the_returns_move_only_mu():
    percent, tiny = (run(ex.StochasticVolatility(data=pound() * unit)).summary() for unit in (1, 1e-40))
    gaps = tiny["mean"] - percent["mean"] - [2 * np.log(1e-40), 0, 0]
    assert np.all(np.abs(gaps) < SIGMAS * percent["sd"] * np.sqrt(2 / percent["ess"]))


@pytest.mark.parametrize("days", [slice(100, 130), slice(None, None, 3)])
def test_zeros_that_leave_no_posterior_are_refused(days):
    with pytest.raises(ex.InputError, match="Mark days without trade as missing"):
        ex.start(ex.StochasticVolatility(data=pound(zeros=(days, 0))))
    assert run(ex.StochasticVolatility(data=pound(gaps=(days, np.nan)))).verdict.trusted


def test_no_jump_crosses_to_where_a_zero_outweighs_all_else():
    problem = ex.StochasticVolatility(data=pound(zeros=([3, 4], 0))[:12])
    running = ex.start(problem, ex.PathHMC(warmup=0, sweeps=20_000, keep=20_000), seed=1)
    running.jumps = running.jumps.widened(8)
    running.advance(20_000)
    assert running.result().draws["sigma"].max() < 5


@pytest.mark.long
@pytest.mark.parametrize(
    "changes", [{}, {"crash": (300, -5.0)}, {"zeros": (slice(None, None, 25), 0)}], ids=["plain", "crash", "zeros"]
)
def test_daily_returns_agree_with_the_filter_on_a_grid(changes):
    """By importance sampling. Where there is no grid, rho is so near 1 that the few draws lost do not matter."""
    problem = ex.StochasticVolatility(data=pound(**changes))
    result = run(problem, ex.PathHMC(sweeps=10_000))
    mu, rho, sigma = result.points.reshape(-1, 3).T
    free = np.array([mu, np.arctanh(rho), np.log(sigma)])
    proposal = stats.multivariate_t(free.mean(axis=1), np.cov(free), df=5, seed=1)
    drawn = proposal.rvs(1200)
    thetas = np.column_stack([drawn[:, 0], np.tanh(drawn[:, 1]), np.exp(drawn[:, 2])])
    log_weights = np.log((1 - thetas[:, 1] ** 2) * thetas[:, 2]) - proposal.logpdf(drawn)
    for row, theta in enumerate(thetas):
        exact = problem.exact_states(theta)
        log_weights[row] += exact.log_likelihood + problem.prior.log_density(theta) if exact else -np.inf
    for place in range(3):
        assert_same_quartiles(result.points[..., place], thetas[:, place], log_weights)


@pytest.mark.long
@pytest.mark.parametrize(("length", "truth"), [(7500, (-9, 0.98, 0.15)), (2000, (0, 0.6, 1.5))])
def test_long_and_wild_series_give_back_their_parameters(length, truth):
    (mu, rho, sigma), rng = truth, np.random.default_rng(1)
    x = [mu]
    for step in rng.standard_normal(length - 1):
        x.append(mu + rho * (x[-1] - mu) + sigma * step)
    result = run(ex.StochasticVolatility(data=np.exp(np.array(x) / 2) * rng.standard_normal(length)))
    summary, errors = result.summary(), (result.extras["smoothed_mean"] - x) / result.extras["smoothed_sd"]
    assert result.verdict.trusted and np.all(np.abs(summary["mean"].to_numpy() - truth) < SIGMAS * summary["sd"])
    assert abs(np.mean(errors**2) - 1) < SIGMAS * np.sqrt(2 * 20 / length)  # errors last for up to 20 days
