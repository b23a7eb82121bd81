"""The local level and the Ornstein-Uhlenbeck process, whose answers everything else is tested against."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, signal, stats

import explorer as ex
from tests.filters.cases import assert_unbiased, chain_covariance, gaussian_answer
from tests.support import assert_agrees, run

Y = np.array([0.4, -0.3, np.nan, 1.2, 0.9, np.nan, np.nan, -0.6, 0.1])
TIMES = np.array([0, 0.5, 1.5, 1.7, 2.9, 3.3, 4.0, 5.1, 5.4])
THETA = {"rate": 0.7, "volatility": 0.9, "noise_sd": 0.4}


def diffusion(steps, **settings):
    return ex.Diffusion(data=pd.DataFrame({"time": TIMES, "x": Y}), euler_steps=steps, **settings)


def diffusion_answer(steps, rate, volatility, noise_sd, y=Y):
    gaps = np.diff(TIMES)
    if steps:
        fine = np.repeat(gaps / steps, steps)
        covariance = chain_covariance(np.r_[0, 1 - rate * fine], np.r_[np.nanvar(Y), volatility**2 * fine])
        covariance = covariance[::steps, ::steps]
    else:
        settled = volatility**2 / (2 * rate)
        covariance = settled * np.exp(-rate * np.abs(TIMES[:, None] - TIMES))
        covariance += (np.nanvar(Y) - settled) * np.exp(-rate * (TIMES[:, None] + TIMES))
    return gaussian_answer(y, np.full(len(Y), np.nanmean(Y)), covariance, noise_sd**2)


def level_answer(noise_sd, level_sd, y=Y):
    """Under a flat prior the changes from one value to the next hold all that is known."""
    seen = np.flatnonzero(~np.isnan(y))
    changes = np.diff(np.eye(len(seen)), axis=0)
    covariance = noise_sd**2 * changes @ changes.T + np.diag(level_sd**2 * np.diff(seen))
    return stats.multivariate_normal.logpdf(np.diff(y[seen]), cov=covariance)


def kalman_likelihood(problem):
    theta = problem.fixed_theta()
    z = [stats.norm.ppf(law.cdf(value)) for law, value in zip(laws(problem), theta, strict=True)]
    return problem.target(0, 1).log_likelihood(np.array([z]))[0]


def laws(problem):
    step = np.sqrt(np.mean(np.diff(Y[~np.isnan(Y)]) ** 2))
    if problem.key == "local-level":
        return [stats.gamma(2, scale=step / 4)] * 2
    gap = np.median(np.diff(TIMES))
    return [stats.lognorm(s, scale=scale) for s, scale in ((1, 0.3 / gap), (0.7, step / gap**0.5), (0.7, step / 3))]


def test_the_local_level_has_the_likelihood_of_its_changes():
    problem = ex.LocalLevel(data=Y, noise_sd=0.5, level_sd=0.3)
    exact = problem.exact_states(problem.fixed_theta())
    assert [exact.log_likelihood, kalman_likelihood(problem)] == pytest.approx([level_answer(0.5, 0.3)] * 2, abs=1e-5)
    _, means, sds = gaussian_answer(Y, np.zeros(9), chain_covariance(np.ones(9), np.r_[1e5, [0.09] * 8]), 0.25)
    assert np.allclose([exact.smoothed_mean, exact.smoothed_sd], [means, sds], atol=1e-4)


@pytest.mark.parametrize("steps", [0, 1, 3, 8])
def test_the_diffusions_kalman_filter_is_the_dense_gaussian(steps):
    problem = diffusion(steps, **THETA)
    exact, (log_likelihood, means, sds) = problem.exact_states(problem.fixed_theta()), diffusion_answer(steps, **THETA)
    assert [exact.log_likelihood, kalman_likelihood(problem)] == pytest.approx([log_likelihood] * 2, abs=1e-5)
    assert np.allclose([exact.smoothed_mean, exact.smoothed_sd], [means, sds])
    _, means, sds = diffusion_answer(steps, **THETA, y=np.where(TIMES < 3, Y, np.nan))
    assert np.allclose([exact.filtered_mean[4], exact.filtered_sd[4]], [means[4], sds[4]])


@pytest.mark.parametrize("proposal", ["bootstrap", "guided"])
@pytest.mark.parametrize("steps", [0, 1, 3, 8])
def test_the_diffusions_filter_is_unbiased(steps, proposal):
    result = run(diffusion(steps, **THETA), ex.Filter(particles=20, repeats=3000, proposal=proposal), threads=1)
    assert_unbiased(result, diffusion_answer(steps, **THETA)[0], 0.02)


def test_a_huge_rate_cannot_mimic_a_small_one():
    """Euler steps that overshot would give rates of 0.8 and 7.2 the same slope over a gap."""
    problem = ex.Diffusion()
    small, huge = (problem.exact_states(np.array([rate, 0.9, 0.3])).log_likelihood for rate in (0.8, 7.2))
    assert huge < small - 5
    result = run(problem.replace(rate=7.2, volatility=1.5, noise_sd=0.5), ex.Filter(particles=200, repeats=100))
    assert_unbiased(result, result.exact.log_evidence, 0.1)


def test_quadrature_agrees_with_simpsons_rule():
    problem, values = ex.LocalLevel(data=Y), np.linspace(0, 2, 46) ** 2
    prior = laws(problem)[0].pdf(values)
    heights = np.outer(prior, prior)
    heights[1:, 1:] *= np.exp([[level_answer(noise, step) for step in values[1:]] for noise in values[1:]])
    margin = integrate.simpson(heights, x=values)
    evidence, first, second = (integrate.simpson(margin * values**power, x=values) for power in range(3))
    means, sds = problem.exact_moments()
    assert problem.exact().log_evidence == pytest.approx(np.log(evidence), abs=1e-3)
    assert [means[0], np.hypot(means[0], sds[0])] == pytest.approx([first / evidence, (second / evidence) ** 0.5], 1e-3)
    assert problem.exact_density(0, values[5:30]) == pytest.approx(margin[5:30] / evidence, rel=0.01)


@pytest.mark.parametrize(
    ("length", "noise"),
    [(600, 0.3), *(pytest.param(*each, marks=pytest.mark.long) for each in [(3000, 0.3), (8000, 1)])],
)
def test_quadrature_finds_all_of_a_thin_ridge(length, noise):
    shocks = np.random.default_rng(0).normal(size=(2, length))
    problem = ex.Diffusion(data=signal.lfilter([0.8], [1, -0.6], shocks[0]) + noise * shocks[1], euler_steps=0)
    assert max(each[[0, -1]].max() for each in problem.grid.margins) < 1e-4
    assert_agrees(run(problem, "importance").log_evidence, problem.exact().log_evidence)


def test_the_niles_published_maximum():
    assert ex.LocalLevel().exact_maximum() ** 2 == pytest.approx([15098.5, 1469.18], rel=1e-3)


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 1e9)])
def test_other_units_only_rescale_the_answer(scale, shift):
    usual, other = ex.LocalLevel(data=Y), ex.LocalLevel(data=Y * scale + shift)
    assert np.allclose(np.array(other.exact_moments()) / scale, usual.exact_moments(), 1e-4)
    usual = diffusion(4)
    other = usual.replace(data=pd.DataFrame({"time": TIMES * 86400 + 1.7e9, "x": Y * scale + shift}))
    assert other.exact_moments()[0] * [86400, 86400**0.5 / scale, 1 / scale] == pytest.approx(
        usual.exact_moments()[0], 1e-4
    )
    first, second = (run(each, ex.Filter(particles=50, repeats=1)).log_evidence.value for each in (usual, other))
    assert second + 6 * np.log(scale) == pytest.approx(first, abs=1e-3)


def test_it_says_which_times_it_used():
    table = pd.DataFrame({"When": TIMES, "x": Y})
    named = ex.Diffusion(data=table, time="when")
    assert np.array_equal(named.observation_times(), TIMES) and "Times are from When." in named.provenance()
    assert "Rows are 1 apart" in ex.Diffusion(data=table, columns=["x"]).provenance()[-1]
    with pytest.raises(ex.InputError, match="Choose one of When, x"):
        ex.start(ex.Diffusion(data=table))
    with pytest.raises(ex.InputError, match="must rise"):
        ex.start(ex.Diffusion(data=table[::-1], time="When"))


def test_times_that_a_model_cannot_honour_are_noted():
    table = pd.DataFrame({"year": [1, 2, 3, 4, 5, 6, 7, 40, 41], "x": Y})
    assert "each row counts as one step" in ex.LocalLevel(data=table).notes()[-1]
    assert "too coarse" in ex.Diffusion(data=table, euler_steps=4).notes()[-1]
    for problem in ex.LocalLevel(), ex.Diffusion(euler_steps=1), ex.Diffusion(data=table):
        assert not problem.notes()


def test_by_default_euler_steps_do_not_bias_your_own_series():
    theta = np.array(list(THETA.values()))
    assert diffusion(None).exact_states(theta).log_likelihood == pytest.approx(diffusion_answer(0, **THETA)[0])
    assert ex.Diffusion().steps_between == ex.DoubleWell().steps_between == 4
    gappy = ex.DoubleWell(data={"year": [1, 2, 3, 4, 5, 6, 7, 19, 20], "x": Y}, lower_well=-1, upper_well=1)
    assert gappy.steps_between == 12 and not gappy.notes()


@pytest.mark.parametrize(("data", "message"), [([1.0, 2.0], "from 3 to"), ([4.0] * 9, "nothing to fit")])
def test_hopeless_series_are_refused(data, message):
    with pytest.raises(ex.InputError, match=message):
        ex.start(ex.LocalLevel(data=data))
