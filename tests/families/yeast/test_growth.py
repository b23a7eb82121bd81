"""The simulator and the approximate likelihood, against the stochastic model itself."""

import math

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import integrate, stats

import explorer as ex
from explorer.families.yeast.growth import USUAL, fitness, grow, log_curve
from explorer.families.yeast.likelihood import forecast_errors, log_likelihoods
from explorer.numerics.random import streams
from tests.support import SIGMAS, run

NOISE, EULER_STEPS = 0.1, 100


def test_the_simulator_settles_on_the_stationary_gamma_law():
    noise, traits = 1.0, np.repeat(USUAL[:, None], 4000, axis=1)
    sizes = np.exp(grow(traits, np.arange(33) / 4, noise, streams(0, "test", 1)[0])[-1])
    law = stats.gamma(2 * 3 / noise**2 - 1, scale=0.15 * noise**2 / (2 * 3))
    assert stats.kstest(sizes, law.cdf).pvalue > 1e-4


def test_fitness_is_doublings_over_the_time_of_the_first():
    doublings = math.log2(0.15 / 0.001)
    assert log_curve(USUAL, doublings / fitness(USUAL)) == pytest.approx(math.log(0.002))
    assert fitness(np.log([3, 1.5, 1])) == 0


def dense_log_likelihood(times, y, traits, s):
    """Integrates the linearised equation's mean, propagator and variance, and forms the whole covariance."""
    rate, capacity, _ = np.exp(traits)

    def slopes(_, state):
        pull = rate * math.exp(state[0]) / capacity
        return rate - s**2 / 2 - pull, -pull, s**2 - 2 * pull * state[2]

    solved = integrate.solve_ivp(slopes, times[[0, -1]], [traits[2], 0, 0], "DOP853", times, rtol=1e-11, atol=1e-12)
    mean, log_kept, variance = solved.y[:, ~np.isnan(y)]
    later = np.triu(variance[:, None] * np.exp(log_kept - log_kept[:, None]), 1)
    return stats.multivariate_normal(mean, later + later.T + np.diag(variance + NOISE**2)).logpdf(y[~np.isnan(y)])


@pytest.mark.parametrize("s", [0.3, 3.0], ids=["growing", "noise outweighs growth"])
def test_the_filter_matches_a_dense_gaussian_with_gaps_and_irregular_times(s):
    rng = np.random.default_rng(0)
    times, traits = np.r_[0, np.sort(rng.uniform(0, 6, 11))], USUAL[:, None] + 0.2 * rng.normal(size=(3, 131))
    traits[2, 1] = 0  # this colony starts above its capacity
    y = log_curve(traits, times[:, None]) + rng.normal(0, 0.2, (12, 131))
    y[rng.random(y.shape) < 0.2] = np.nan
    found = log_likelihoods(np.diff(times, prepend=0), y, traits, np.array([s, NOISE]))
    for c in (0, 1, 2, 63, 127, 128, 130):
        assert found[c] == pytest.approx(dense_log_likelihood(times, y[:, c], traits[:, c], s), rel=1e-7)


def test_forecast_errors_are_standard_normal_when_the_noise_is_small():
    plate = ex.YeastGrowth(differing=0, colony_spread=0, process_noise=0.1).plate
    errors = forecast_errors(plate.gaps, plate.log_sizes, np.repeat(USUAL[:, None], 96, axis=1), np.array([0.1, NOISE]))
    assert stats.kstest(errors.ravel(), "norm").pvalue > 1e-4


def initial(theta, rng):
    return math.log(0.001)


def transition(theta, state, t, rng, data, settings):
    """Euler steps on the log size, which share nothing with the plate's simulator."""
    rate, s, step = math.exp(theta[0]), settings["s"], 0.25 / EULER_STEPS
    for _ in range(EULER_STEPS):
        state += (rate * (1 - math.exp(state - theta[1])) - s * s / 2) * step + s * math.sqrt(step) * rng.normal()
    return state


def log_observation(theta, state, y, t):
    return -0.5 * ((y - state) / NOISE) ** 2 - math.log(NOISE * math.sqrt(2 * math.pi))


@pytest.mark.long
@pytest.mark.parametrize(("s", "least", "most"), [(0.3, 0, 0.5), (1.5, 0.5, np.inf)])
def test_the_approximate_posterior_against_particle_mcmc_on_the_stochastic_model(s, least, most):
    """The shift in the means of log r and log K, in posterior standard deviations, for the plate's first colony."""
    plate = ex.YeastGrowth(differing=0, colony_spread=0, process_noise=s).plate
    y, prior = plate.log_sizes[:, 0], {"log_r": stats.norm(USUAL[0], 0.3), "log_K": stats.norm(USUAL[1], 0.5)}
    model = ex.StateSpaceModel(prior, initial, transition, log_observation, y, settings={"s": s})
    exact = run(model, ex.PMMH(chains=2, sweeps=2500, warmup=200)).points

    grid = np.array(np.meshgrid(*[law.mean() + law.std() * np.linspace(-5, 5, 201) for law in prior.values()]))
    grid = grid.reshape(2, -1)
    traits, copies = np.vstack([grid, np.full(grid.shape[1], USUAL[2])]), np.repeat(y[:, None], grid.shape[1], axis=1)
    logs = log_likelihoods(plate.gaps, copies, traits, np.array([s, NOISE]))
    logs += sum(law.logpdf(values) for law, values in zip(prior.values(), grid, strict=True))
    means = np.average(grid, axis=1, weights=np.exp(logs - logs.max()))

    sds = exact.std(axis=(0, 1))
    shifts = (means - exact.mean(axis=(0, 1))) / sds
    errors = np.array([array_stats.mcse(exact[..., i]) for i in range(2)]) / sds
    print(f"s = {s}: shifts {shifts} ± {errors}")
    assert (abs(shifts) < most).all()
    assert not least or shifts[1] < -least - SIGMAS * errors[1]
