"""Whole runs of MALA, HMC and NUTS: known answers, tuning, and what they say when things go wrong."""

import math

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import explorer as ex
from explorer.core.method import methods_for
from explorer.samplers.stepping.shape import from_slopes, within_chains
from tests.samplers.cases import CASES, solve
from tests.support import assert_mean

KERNELS = [ex.MALA(), ex.HMC(), ex.NUTS()]
each_kernel = pytest.mark.parametrize(
    "kernel", [pytest.param(each, marks=[pytest.mark.long] * (each.key != "nuts")) for each in KERNELS], ids=repr
)
QUICK = ("skewed", "unequal modes")
EDGED = ex.Model({"t": stats.norm()}, lambda theta: 0.0 if theta[0] > 0.5 else -math.inf)


@each_kernel
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.long] * (name not in QUICK)) for name in CASES if name != "discrete"]
)
def test_known_answers(name, kernel):
    result = solve(CASES[name].model, kernel)
    assert result.finished and result.verdict.trusted
    for function, truth in CASES[name].expectations:
        assert_mean(function(result.posterior["t"]), truth)


@each_kernel
def test_a_dependent_prior_gives_the_conjugate_posterior(kernel):
    result = solve(problem := ex.LinearRegression(), kernel)
    for index, draws in enumerate(result.draws.values()):
        grid = draws.mean() + draws.std() * np.linspace(-8, 8, 801)
        density = problem.exact_density(index, grid)
        assert_mean(draws, mean := np.average(grid, weights=density))
        assert_mean((draws - mean) ** 2, np.average((grid - mean) ** 2, weights=density))


@pytest.mark.parametrize(
    ("kernel", "aim"),
    [
        (ex.MALA(), 0.574),
        (ex.HMC(integrator="leapfrog"), 0.8),
        (ex.NUTS(integrator="leapfrog", target_acceptance=0.9), 0.9),
    ],
)
def test_warm_up_reaches_its_acceptance(kernel, aim):
    result = solve(ex.Gaussian(dimension=5), kernel.replace(warmup=2000, sweeps=1000))
    assert result.extras["acceptance"] == pytest.approx(aim, abs=0.03)


@pytest.mark.parametrize(("kernel", "most_gradients"), [(ex.HMC(), 1.5), (ex.NUTS(), 3.1)], ids=repr)
def test_on_a_gaussian_harmonic_steps_are_all_taken_and_stop_growing(kernel, most_gradients):
    result = solve(problem := ex.Gaussian(dimension=40, sample_size=10**8), kernel.replace(sweeps=500))
    assert result.extras["acceptance"] > 0.99 and result.extras["gradients_per_sweep"] < most_gradients
    assert result.extras["step_size"] == pytest.approx(kernel.best_angle)
    assert_mean(np.mean((result.posterior["x"] - problem.observed) ** 2, axis=2) * 10**8, 1)


@pytest.mark.parametrize("leapfrogs", [4, 5, 20])
def test_tuned_paths_of_a_fixed_length_do_not_come_full_circle(leapfrogs):
    result = solve(ex.Gaussian(dimension=10), ex.HMC(leapfrogs=leapfrogs, jitter=0, sweeps=500))
    assert result.summary()["ess"].min() > 1000


@pytest.mark.parametrize("dimension", [60, 120])
def test_from_the_prior_nuts_learns_a_narrow_and_correlated_shape(dimension):
    problem = ex.Gaussian(dimension=dimension, correlation=0.999, sample_size=10**8)
    result = solve(problem, ex.NUTS(sweeps=500))
    assert result.extras["gradients_per_sweep"] < 10 and result.summary()["ess"].min() > 1000
    offsets = (result.posterior["x"] - problem.observed) * 10**4
    assert_mean(offsets[..., 0] ** 2, 1)
    assert_mean((offsets[..., 0] - offsets[..., 1]) ** 2, 2 * 0.001)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 8), st.integers(0, 1000))
def test_slopes_give_a_gaussian_its_shape_from_draws_of_any_spread(size, seed):
    rng = np.random.default_rng(seed)
    root = 10.0 ** rng.uniform(-6, 6, (size, 1)) * (np.eye(size) + 0.3 * np.tril(rng.standard_normal((size, size)), -1))
    x = 1e-3 * rng.standard_normal((2, 5 * size, size))
    found = from_slopes(within_chains(x @ root.T), within_chains(-x @ np.linalg.inv(root)), np.eye(size))
    assert np.linalg.inv(root / root.diagonal()[:, None]) @ (found / root.diagonal()[:, None]) == pytest.approx(
        np.eye(size), abs=0.01
    )


@pytest.mark.long
def test_divergences_are_told_in_words_in_extras_and_to_arviz(tmp_path):
    result = solve(ex.Funnel(depth=3), ex.NUTS(sweeps=2000, jumps=False))
    count, statistics = result.extras["divergences"], result.to_arviz()["sample_stats"]
    assert result.verdict.text.startswith(f"{count:,} of 8,000 paths diverged, mostly where v is low")
    assert statistics["diverging"].dtype == bool and int(statistics["diverging"].sum()) == count
    result.save(tmp_path / "run.nc")
    assert ex.load(tmp_path / "run.nc").to_arviz()["sample_stats"]["diverging"].equals(statistics["diverging"])
    with xr.open_datatree(tmp_path / "run.nc") as tree:
        assert tree["sample_stats"]["diverging"].dtype == bool and tree["sample_stats"]["diverging"].sum() == count


def test_the_energy_exceeds_the_potential_by_half_a_chi_square():
    result = solve(ex.Gaussian(dimension=4), ex.NUTS(sweeps=1000))
    potential = (result.posterior["x"] ** 2).sum(axis=2) / (2 * 5**2) - result.log_likelihood
    assert_mean(result.to_arviz()["sample_stats"]["energy"].values - potential, 4 / 2)


@each_kernel
def test_a_default_run_that_diverges_begins_again_and_gets_into_the_neck(kernel):
    result, v = solve(ex.Funnel(), kernel.replace(jumps=False)), np.linspace(-12, 12, 2001)
    density = stats.norm.pdf(v, 0, 1.5) * stats.norm.pdf(v, 0, 10) * (np.exp(v) + 100) ** -1.5
    assert result.verdict.trusted and result.extras["earlier_divergences"] > 0
    assert any("began again" in warning for warning in result.warnings)
    assert_mean(result.posterior["v"] < -2.5, np.average(v < -2.5, weights=density))


@each_kernel
def test_a_hard_edge_is_no_divergence(kernel):
    result = solve(EDGED, kernel)
    assert result.verdict.trusted and result.extras["divergences"] == 0
    assert any("zero likelihood" in warning for warning in result.warnings)
    assert_mean(result.posterior["t"], stats.truncnorm.mean(0.5, np.inf))


@pytest.mark.long
@each_kernel
def test_what_has_no_gradient_is_refused(kernel):
    with pytest.raises(ex.InputError, match=r"t is discrete\. Use metropolis"):
        solve(CASES["discrete"].model, kernel)
    assert kernel.key not in methods_for(CASES["discrete"].model)
    with pytest.raises(ex.InputError, match="cannot take a likelihood"):
        type(kernel)(likelihood=ex.ParticleFilter())
    rng = np.random.default_rng(1)
    noisy = ex.Model({"t": stats.norm()}, lambda theta: 0.1 * rng.standard_normal() - theta[0] ** 2, compile=False)
    with pytest.raises(ex.InputError, match="log-likelihood is random"):
        solve(noisy, kernel.replace(pilot=0))


@pytest.mark.long
@pytest.mark.parametrize("pilot", [None, 0])
def test_zero_likelihood_everywhere(pilot):
    result = solve(ex.Model({"t": stats.uniform()}, lambda theta: -np.inf), ex.NUTS(pilot=pilot))
    assert result.finished and "No valid point was found" in result.verdict.text


@pytest.mark.parametrize("warmup", [0, 1, 2, 17])
def test_the_shortest_runs_end(warmup):
    result = solve(ex.Gaussian(dimension=2), ex.NUTS(warmup=warmup, sweeps=1, chains=1, pilot=0))
    assert result.finished and result.points.shape == (1, 1, 2) and not result.verdict.trusted
