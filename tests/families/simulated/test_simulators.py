"""The built-in simulators take shortcuts, so each is compared with a plain version."""

import math

import numpy as np
import pytest
from scipy import stats

import explorer as ex
from explorer.numerics.random import streams
from explorer.simulators.simulations import Simulations
from explorer.simulators.source import simulate_one
from tests.simulators.cases import normal_answer, on_grid, solve
from tests.support import SIGMAS


def simulated(problem, theta, count):
    """Summaries, and the data beside them."""
    simulator, stream = problem.simulator(), streams(1, "test", 1)[0]
    out = np.zeros((count, len(simulator.names) + problem.observed_data().size))
    for row in out:
        simulate_one(simulator.compiled.address, np.array(theta, float), simulator.data, stream, row)
    return np.hsplit(out, [len(simulator.names)])


def assert_alike(first, second):
    """In every column, and in their standardised sum, which shows how they depend on one another."""
    spreads = second.std(axis=0)
    for ours, theirs in zip([*first.T, first @ (1 / spreads)], [*second.T, second @ (1 / spreads)], strict=True):
        assert stats.ks_2samp(ours.round(9), theirs.round(9), method="asymp").pvalue > 2 * stats.norm.sf(SIGMAS)


@pytest.mark.parametrize("size", [3, 10])
def test_the_normal_shortcut(size):
    rng = np.random.default_rng(0)
    samples = rng.normal(0.7, 1, (20_000, size))
    plain = np.column_stack([samples.mean(1), samples.var(1, ddof=1), samples[:, 0], rng.normal(size=len(samples))])
    ours, _ = simulated(ex.NormalMean(sample_size=size), [0.7], 20_000)
    assert_alike(*(np.column_stack([each, (each[:, 2] - each[:, 0]) ** 2 / each[:, 1]]) for each in (ours, plain)))


@pytest.mark.parametrize("tolerance", [1e-7, 0.1, 0.5, 1.0, 5.0])
def test_the_normal_means_exact_answers(tolerance):
    problem, answer, grid = ex.NormalMean(), normal_answer(tolerance), np.linspace(-8, 8, 4001)
    expected = 2 * tolerance * math.exp(answer.log_evidence), answer.mean, answer.sd
    assert problem.exact_abc(tolerance) == pytest.approx(expected, abs=1e-6)
    assert on_grid(grid, problem.exact_abc_density(tolerance, grid)) == pytest.approx((*answer[:2], 0), abs=1e-6)
    assert problem.replace(sample_mean=-1.0).exact_abc(tolerance).mean == pytest.approx(-answer.mean, abs=1e-6)


def test_the_normal_means_data_and_evidence():
    problem = ex.MisspecifiedNormal()
    data = problem.observed_data()
    assert (data.mean(), data.var(ddof=1), data[0]) == pytest.approx(problem.observed_summaries()[:3])
    assert problem.exact().log_evidence == pytest.approx(stats.multivariate_normal(cov=np.eye(100) + 9).logpdf(data))


def g_and_k(theta, z):
    a, b, g, k = theta
    return a + b * (1 + 0.8 * (1 - np.exp(-g * z)) / (1 + np.exp(-g * z))) * (1 + z**2) ** k * z


def octile_summaries(samples):
    ranks = np.round(np.arange(1, 8) * (samples.shape[1] + 1) / 8).astype(int)
    e1, e2, e3, e4, e5, e6, e7 = np.sort(samples)[:, ranks - 1].T
    return np.column_stack([e4, e6 - e2, (e6 + e2 - 2 * e4) / (e6 - e2), (e7 - e5 + e3 - e1) / (e6 - e2)])


@pytest.mark.parametrize(("size", "theta"), [(16, [3, 1, 2, 0.5]), (203, [-1, 5, -6, 0])])
def test_g_and_k_draws_order_statistics_without_a_sample(size, theta):
    samples = g_and_k(theta, np.random.default_rng(0).normal(size=(5000, size)))
    problem, plain = ex.GAndK(data=samples[0]), octile_summaries(samples)
    ours, data = simulated(problem, theta, 5000)
    assert_alike(ours, plain)
    assert_alike(data[:, :1], samples[:, :1])
    np.testing.assert_allclose(problem.observed_summaries(), plain[0])


def ricker(theta, rng, count, length=50):
    sizes, counts = np.ones(count), []
    for _ in range(30 + length):
        counts.append(rng.poisson(theta[2] * sizes))
        sizes = sizes * np.exp(theta[0] - sizes + theta[1] * rng.normal(size=count))
    return np.array(counts[30:], float).T


@pytest.mark.parametrize("theta", [[3.8, 0.3, 10], [1.0, 0.5, 900]])
def test_ricker_and_woods_summaries(theta):
    problem = ex.Ricker()
    ours, data = simulated(problem, theta, 3000)
    assert_alike(*(each[:, [0, 1, 2, -1]] for each in (data, ricker(theta, np.random.default_rng(0), 3000))))
    observed = problem.observed_data()
    powers = (np.sort(np.diff(observed)) / np.abs(np.diff(observed)).max())[:, None] ** [1, 2, 3]
    for found, y in zip([problem.observed_summaries(), *ours[:5]], [observed, *data[:5]], strict=True):
        lags = np.correlate(y - y.mean(), y - y.mean(), "full")[len(y) - 1 :][:6] / len(y)
        steps, design = np.linalg.lstsq(powers, np.sort(np.diff(y)))[0], y[:-1, None] ** [0.3, 0.6]
        slopes = np.linalg.solve(design.T @ design + 1e-3 * np.eye(2), design.T @ y[1:] ** 0.3)
        np.testing.assert_allclose(found, [y.mean(), np.sum(y == 0), *lags, *steps, *slopes], rtol=1e-6, atol=1e-9)


def gillespie(theta, rng, count, times):
    """Counts (count, times, 2), by one clock for each run."""
    state, now, seen = np.tile([50, 100], (count, 1)), np.zeros(count), np.zeros((count, len(times), 2))
    while now.min() < times[-1]:
        rates = np.column_stack([state[:, 0], state.prod(axis=1), state[:, 1]]) * theta
        waits = rng.exponential(size=rates.shape) / rates
        later = now + waits.min(axis=1)
        seen += ((now[:, None] <= times) & (times < later[:, None]))[..., None] * state[:, None]
        state, now = state + np.array([[1, 0], [-1, 1], [0, -1]])[waits.argmin(axis=1)] * (later < 2)[:, None], later
    return seen


def test_predators_and_prey():
    theta = [1, 0.01, 0.6]
    ours, data = simulated(ex.PredatorPrey(), theta, 2000)
    plain, kept = gillespie(theta, np.random.default_rng(0), 2000, np.array([0.5, 1, 1.5])), ~np.isnan(ours[:, 0])
    assert kept.mean() > 0.95
    assert_alike(data[kept, :6], plain.reshape(-1, 6))
    counts = data[kept][0].reshape(-1, 2).T
    centred = counts - counts.mean(axis=1, keepdims=True)
    squares = np.sum(centred**2, axis=1) + 1
    lags = [np.sum(centred[:, lag:] * centred[:, :-lag], axis=1) / squares for lag in (1, 2)]
    each = np.column_stack([np.log1p(counts.mean(axis=1)), np.log(squares / 32), *lags])
    np.testing.assert_allclose(ours[kept][0], [*each.ravel(), centred[0] @ centred[1] / math.sqrt(squares.prod())])


def test_prey_that_multiply_without_end_are_a_failure():
    assert np.isnan(simulated(ex.PredatorPrey(), [3.5, 0.002, 3.0], 20)[0][:, 0]).all()


@pytest.mark.parametrize(("model", "law"), [(0, stats.poisson(2.5)), (1, stats.geom(0.2, loc=-1))])
def test_poisson_and_geometric_counts(model, law):
    assert_alike(simulated(ex.PoissonOrGeometric(), [model, 2.5, 0.2], 10_000)[1], law.rvs((10_000, 5), random_state=0))


@pytest.mark.parametrize("problem", [ex.MA2, ex.GAndK, ex.Ricker, ex.PredatorPrey])
def test_the_bundled_data_lie_within_the_priors_reach(problem):
    simulations = Simulations(problem(), 1, 1)
    simulations.fill(
        np.random.default_rng(0).normal(size=(500, simulations.dimension)), out := np.empty((500, simulations.width))
    )
    out = out[~np.isnan(out[:, 0])]
    assert np.all(
        (out.min(axis=0) < simulations.simulator.observed) & (simulations.simulator.observed < out.max(axis=0))
    )


@pytest.mark.long
@pytest.mark.parametrize("method", ["abc-smc", "bsl"])
def test_g_and_k_is_calibrated(method):
    rng, theta, covered = np.random.default_rng(0), [3, 1, 2, 0.5], []
    for seed in range(40):
        draws = solve(ex.GAndK(data=g_and_k(theta, rng.normal(size=1000))), method, seed).points
        covered.append(np.abs(np.mean(draws < theta, axis=(0, 1)) - 0.5) < 0.45)
    print(f"{method}: 90% intervals cover {np.mean(covered, axis=0)}")
    assert np.sum(covered, axis=0).min() >= stats.binom.ppf(stats.norm.sf(SIGMAS), len(covered), 0.9)


@pytest.mark.long
def test_ricker_is_calibrated():
    theta, covered = [3.8, 0.3, 10], []
    for seed, counts in enumerate(ricker(theta, np.random.default_rng(0), 30)):
        draws = solve(ex.Ricker(data=counts), ex.BSL(sweeps=500, chains=2, pilot=200, warmup=100), seed).points
        covered.append(np.abs(np.mean(draws < theta, axis=(0, 1)) - 0.5) < 0.45)
    print(f"90% intervals cover {np.mean(covered, axis=0)}")
    assert np.sum(covered, axis=0).min() >= stats.binom.ppf(stats.norm.sf(SIGMAS), len(covered), 0.9)
