import math

import numpy as np
import pytest

import explorer as ex
from explorer.samplers.particle.smc2 import _take_rows
from tests.filters.cases import assert_moments, autoregression, autoregression_posterior, short_nile
from tests.support import SIGMAS, assert_agrees, run


@pytest.mark.parametrize("settings", [{"particles": 10}, {"proposal": "guided"}], ids=str)
def test_the_evidence_and_the_posterior(settings):
    result = run(short_nile(), ex.SMC2(parameter_particles=3000, **settings), threads=1)
    assert result.verdict.trusted and result.traces["moves"]
    assert_agrees(result.log_evidence, short_nile().exact().log_evidence)
    assert_moments(result, *short_nile().exact_moments())


def test_the_running_evidence_is_that_of_the_data_so_far():
    problem, z = short_nile(), np.polynomial.hermite_e.hermegauss(30)
    thetas = problem.prior.from_normal(np.stack(np.meshgrid(z[0], z[0]), axis=-1).reshape(-1, 2).clip(-5, 5))
    shares = np.outer(z[1], z[1]).ravel() / (2 * math.pi)
    arrivals = run(problem, ex.SMC2(particles=30)).traces["arrivals"]
    for count in 3, 8, 16:
        early = ex.LocalLevel(data=problem.series.values[:count])
        truth = np.log(shares @ np.exp([early.exact_states(theta).log_likelihood for theta in thetas]))
        assert abs(arrivals.value[count - 1] - truth) < SIGMAS * arrivals.se[count - 1]


@pytest.mark.parametrize(
    ("problem", "count", "runs"), [(None, 200, 40), pytest.param("diffusion", 300, 30, marks=pytest.mark.long)]
)
def test_the_error_bar_matches_the_scatter_of_runs(problem, count, runs):
    results = [
        run(problem or short_nile(), ex.SMC2(parameter_particles=count), seed, threads=1) for seed in range(runs)
    ]
    values, errors = np.array([(each.log_evidence.value, each.log_evidence.se) for each in results]).T
    ratios = np.exp(values - results[0].exact.log_evidence)
    assert abs(ratios.mean() - 1) < SIGMAS * ratios.std() / math.sqrt(runs)
    assert abs(math.log(values.std(ddof=1) / np.mean(errors**2) ** 0.5)) < SIGMAS / math.sqrt(2 * runs)


def test_it_starts_again_with_more_particles_when_moves_fail():
    problem = ex.Diffusion(data=np.sin(np.arange(40) / 2) + np.sin(np.arange(40) / 5), euler_steps=0)
    result = run(problem, ex.SMC2(parameter_particles=300), threads=1)
    assert result.extras["restarts"] and result.extras["particles"] > 50
    assert len(result.extras["running_log_evidence"]) == 40
    assert_agrees(result.log_evidence, problem.exact().log_evidence)


def test_a_model_in_python():
    result = run(autoregression(), ex.SMC2(particles=5, parameter_particles=200))
    assert_agrees(result.log_evidence, autoregression_posterior()[0])


def test_an_impossible_observation_ends_the_run_with_no_evidence():
    model = autoregression(np.array([0.0, 60, 0]), log_observation=lambda theta, x, y, t: -math.inf if y > 9 else 0.0)
    result = run(model, ex.SMC2(particles=3, parameter_particles=16))
    assert result.log_evidence is None and "observation at step 2" in result.verdict.text and repr(result)


def test_filters_are_resampled_in_place():
    rng = np.random.default_rng(1)
    for chosen in np.sort(rng.integers(12, size=(200, 12)), axis=1):
        expected = (rows := rng.random((12, 2)))[chosen]
        _take_rows(rows, chosen)
        assert np.array_equal(rows, expected)
