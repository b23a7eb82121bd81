"""The synthetic likelihood in each form, against NumPy, closed forms and quadrature."""

import math
from functools import cache

import numpy as np
import pytest
from scipy import special, stats

import explorer as ex
from explorer.numerics.gaussian import uniforms
from explorer.numerics.random import streams
from explorer.simulators import adjustments as slicing
from explorer.simulators import moments, sharpness
from explorer.simulators.adjustments import update_adjustments
from tests.simulators.cases import assert_expectation, assert_follows, normal_answer, says, solve
from tests.support import SIGMAS, assert_mean

MIXING = np.array([[1.0, 0.0, 0.0], [16.0, 12.0, 0.0], [-0.02, 0.01, 0.03]])
OBSERVED = np.array([0.7, 3.0, 0.02])
THREE = ex.NormalMean(sample_sd=1.6, summaries=["mean", "variance", "first value"])


def correlated(theta, rng):
    first, second, third = rng.normal(), rng.normal(), rng.normal()
    return theta[0] + first, 16 * first + 12 * second, -0.02 * first + 0.01 * second + 0.03 * third


def target_of(model, likelihood):
    estimates = likelihood.estimates(model, 1, 1)
    while not estimates.ready:
        estimates.prepare()
    return estimates.tuned_target(estimates.pilot_target(), np.zeros(1))


@pytest.mark.parametrize("options", [{}, {"shrinkage": 0.3}, {"shrinkage": 1.0}, {"unbiased": True}], ids=str)
def test_one_estimate_is_the_formula_on_its_own_simulations(options):
    made, size, count = [], 12, 3

    def recorded(theta, rng):
        made.append(correlated(theta, rng))
        return made[-1]

    model = ex.Model({"t": stats.norm()}, simulate=recorded, data=OBSERVED, compile=False)
    (found,) = target_of(model, ex.SyntheticLikelihood(simulations=size, **options)).log_likelihood(
        np.full((1, 1), 0.4)
    )
    values, shrinkage = np.array(made[-size:]), options.get("shrinkage", 0)
    gap, covariance = OBSERVED - values.mean(axis=0), np.cov(values.T)
    shrunk = (1 - shrinkage) * covariance + shrinkage * np.diag(np.diag(covariance))
    expected = stats.multivariate_normal(cov=shrunk).logpdf(gap)
    if "unbiased" in options:  # as Ghurye and Olkin give it
        scatter = (size - 1) * covariance
        expected = special.multigammaln((size - 1) / 2, count) - special.multigammaln((size - 2) / 2, count)
        expected -= count / 2 * math.log(math.pi * (1 - 1 / size))
        expected -= (size - count - 2) / 2 * math.log(np.linalg.det(scatter))
        expected += (size - count - 3) / 2 * math.log(np.linalg.det(scatter - np.outer(gap, gap) * size / (size - 1)))
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_discounted_estimate_is_the_formula_on_its_own_simulations():
    made, size = [], 12

    def recorded(theta, rng):
        made.append(correlated(theta, rng))
        return made[-1]

    model = ex.Model({"t": stats.norm()}, simulate=recorded, data=OBSERVED, compile=False)
    estimates = ex.SyntheticLikelihood(simulations=size, discount=0.7).estimates(model, 1, 1)
    while not estimates.ready:
        estimates.prepare()
    estimates.review(np.random.default_rng(0).normal(0.5, 0.4, (100, 1)), centre := np.full(1, 0.5))
    (found,) = estimates.tuned_target(estimates.pilot_target(), centre).log_likelihood(centre[None])
    _, weights, offset = estimates.trial.discount
    values, observed = np.array(made[-size:]) @ weights.T, weights @ OBSERVED
    whole = stats.multivariate_normal(values.mean(axis=0), np.cov(values.T)).logpdf(observed)
    of_sum = stats.norm(values[:, 0].mean(), values[:, 0].std(ddof=1)).logpdf(observed[0])
    assert found == pytest.approx(offset.value + of_sum + 0.3 * (whole - of_sum), abs=1e-6)
    # The regression of a normal's mean is Σ⁻¹ times its slope, and 48 points have 96 simulations each.
    along = np.linalg.solve(MIXING @ MIXING.T, [1, 0, 0]) @ MIXING, weights[0] @ MIXING
    assert stats.pearsonr(*(np.r_[each, -each] for each in along))[0] ** 2 > 1 - SIGMAS**2 * 2 / (48 * 96)


def test_a_discount_keeps_the_evidence_of_normal_summaries():
    model = ex.Model({"t": stats.norm()}, simulate=correlated, data=OBSERVED)
    result = solve(model, ex.Importance(likelihood=ex.SyntheticLikelihood(simulations=400, discount=0.9)))
    exact = stats.multivariate_normal(cov=MIXING @ MIXING.T + np.diag([1, 0, 0])).logpdf(OBSERVED)
    assert abs(result.log_evidence.value - exact) < SIGMAS * math.hypot(result.log_evidence.se, 400**-0.5)


def shared_scale(theta, rng):
    """A location, and eight values whose one random scale says far less about it than a normal would believe."""
    values = np.exp(theta[0] + 0.6 * rng.normal()) * rng.standard_normal(9)
    values[0] = theta[0] + 0.3 * rng.normal()
    return values


def four_locations(theta, rng):
    values = np.exp(theta[0] + 0.6 * rng.normal()) * rng.standard_normal(12)
    values[:4] = theta + 0.3 * rng.standard_normal(4)
    return values


@pytest.mark.long
def test_a_discounted_evidence_scatters_as_it_claims():
    data = np.r_[np.full(4, 0.2), np.resize([1.5, -1.5], 8)]
    model = ex.Model({"t": ex.Vector(stats.norm(), 4)}, simulate=four_locations, data=data)
    results = [solve(model, ex.Importance(likelihood=ex.SyntheticLikelihood()), seed) for seed in range(12)]
    assert all(result.extras["discount"] for result in results)
    values, errors = np.array([(result.log_evidence.value, result.log_evidence.se) for result in results]).T
    assert abs(math.log(values.var(ddof=1) / np.mean(errors**2))) < SIGMAS * math.sqrt(2 / (len(values) - 1))


def test_information_that_is_not_there_is_discounted_or_else_doubted():
    model = ex.Model({"t": stats.norm()}, simulate=shared_scale, data=np.r_[0.2, np.resize([1.5, -1.5], 8)])
    theta, log_scale = np.meshgrid(*[np.linspace(-4, 4, 400)] * 2)
    masses = stats.norm.pdf(theta) * stats.norm.pdf(0.2, theta, 0.3) * stats.norm.pdf(log_scale, theta, 0.6)
    masses *= stats.norm.pdf(1.5, 0, np.exp(log_scale)) ** 8
    mean = np.average(theta, weights=masses)
    sd = math.sqrt(np.average((theta - mean) ** 2, weights=masses))
    published, result = (solve(model, ex.BSL(discount=discount, sweeps=2000)) for discount in (0, None))
    assert "of the right width" in published.verdict.text
    assert published.points.std() < sd / sharpness.GRAVE
    assert result.verdict.trusted and result.extras["discount"] > 0.5
    assert abs(math.log(result.points.std() / sd)) < math.log(sharpness.GRAVE) / 2
    assert abs(result.points.mean() - mean) < sd * (sharpness.GRAVE - 1)


def test_only_the_unbiased_form_is_unbiased():
    model = ex.Model({"t": stats.norm()}, simulate=correlated, data=OBSERVED)
    exact = stats.multivariate_normal([0.4, 0, 0], MIXING @ MIXING.T).logpdf(OBSERVED)
    for size, unbiased in (7, True), (20, True), (7, False):
        target = target_of(model, ex.SyntheticLikelihood(simulations=size, unbiased=unbiased))
        ratios = np.exp(target.log_likelihood(np.full((100_000, 1), 0.4)) - exact)
        assert (abs(ratios.mean() - 1) < SIGMAS * stats.sem(ratios)) == unbiased


@pytest.mark.parametrize("sampler", [ex.Metropolis, ex.SMC, ex.Importance, ex.Tempering, ex.Nested])
def test_the_unbiased_form_gives_every_sampler_the_exact_posterior(sampler):
    options = {"live_points": 400} if sampler is ex.Nested else {}
    method = sampler(likelihood=ex.SyntheticLikelihood(simulations=6, unbiased=True), **options)
    result = solve(ex.NormalMean(), method)
    assert_follows(result, normal_answer(0))
    assert (result.log_evidence is None) == (sampler is ex.Metropolis)


@cache
def brute_force_moments(size=10, draws=150_000):
    """Values of theta with their log weights, and the data's gap from, and the covariance of, simulations at each."""
    rng = np.random.default_rng(0)
    theta = rng.normal(0.9, 0.7, draws)
    samples = rng.standard_normal((draws, size, 10), np.float32)
    values = np.stack([samples.mean(axis=2), samples.var(axis=2, ddof=1), samples[..., 0]], axis=2).astype(float)
    centred, means = values - values.mean(axis=1, keepdims=True), values.mean(axis=1) + np.outer(theta, [1, 0, 1])
    log_weights = stats.norm.logpdf(theta) - stats.norm.logpdf(theta, 0.9, 0.7)
    return theta, log_weights, THREE.observed_summaries()[:3] - means, centred.swapaxes(1, 2) @ centred / (size - 1)


@pytest.mark.parametrize("form", ["plain", "shrunk", "mean", "variance"])
def test_chains_follow_the_posterior_that_ten_simulations_imply(form):
    """The oracle weights independent draws of theta, the adjustments and the simulations by the normal density."""
    theta, log_weights, gaps, covariances = brute_force_moments()
    rng, variances = np.random.default_rng(1), covariances * np.eye(3)
    if form == "mean":
        adjustments = rng.laplace(0, 0.5, gaps.shape)
        gaps = gaps - adjustments * np.sqrt(variances.sum(axis=1))
    elif form == "variance":
        adjustments = rng.exponential(0.5, gaps.shape)
        covariances = covariances + variances * adjustments[:, None] ** 2
    elif form == "shrunk":
        covariances = 0.4 * covariances + 0.6 * variances
    squares = np.sum(gaps * np.linalg.solve(covariances, gaps[..., None])[..., 0], axis=1)
    weights = special.softmax(log_weights - (squares + np.log(np.linalg.det(covariances))) / 2)
    method = (
        ex.RobustBSL(adjustment=form) if form in ("mean", "variance") else ex.BSL(shrinkage=0.6 * (form != "plain"))
    )
    result = solve(THREE, method.replace(simulations=10, sweeps=20_000))
    pairs = [(result.draws["theta"], theta), ((result.draws["theta"] - 0.9) ** 2, (theta - 0.9) ** 2)]
    if form in ("mean", "variance"):
        pairs += [(result.traces["adjustments"][..., j], adjustments[:, j]) for j in range(3)]
    for found, values in pairs:
        truth = weights @ values
        assert_expectation(result, found, truth, math.sqrt(weights**2 @ (values - truth) ** 2))


def slice_updates(form, scores, correlations, sweeps=20_000):
    """Adjustments and log-likelihoods, with the moments held fixed."""
    count, header = len(scores), [1, len(scores), 1, form, 0, 0.5, 0, 0, 0, 0]
    data, stream = np.r_[header, np.zeros(3 * count + moments.room(1, count, 1))], streams(1, "test", 1)[0]
    adjustments, latest = data[len(header) + 3 * count :][:count], data[len(header) + 5 * count :][: (count + 1) ** 2]
    latest.reshape(count + 1, -1)[:, :count] = np.vstack([scores, correlations])
    return np.array([(update_adjustments(data, True, stream), *adjustments) for _ in range(sweeps)])[100:]


@pytest.mark.parametrize(("form", "truth"), [(moments.MEAN, 3.0025), (moments.VARIANCE, 2.1012)])
def test_one_adjustment_five_deviations_out(form, truth):
    assert_mean(slice_updates(form, [5.0], [[1.0]])[None, :, 1], truth)


@pytest.mark.parametrize("form", [moments.MEAN, moments.VARIANCE], ids=["mean", "variance"])
@pytest.mark.parametrize("close", [False, True], ids=["loose", "close"])
def test_adjustments_of_correlated_summaries_match_quadrature(form, close):
    scores, correlations = np.array([3.0, -1.0, 0.5]), np.array([[1, 0.8, -0.5], [0.8, 1, -0.6], [-0.5, -0.6, 1]])
    if close:  # one inflated variance then changes the others' precisions most
        scores, correlations = np.array([0.3, 0.0, 0.1]), 0.05 * np.eye(3) + 0.95

    def log_likelihood(adjustments):
        gaps = scores - adjustments * (form == moments.MEAN)
        covariances = correlations + np.eye(3) * adjustments[:, None] ** 2 * (form == moments.VARIANCE)
        squares = np.sum(gaps * np.linalg.solve(covariances, gaps[..., None])[..., 0], axis=1)
        return -(squares + np.log(np.linalg.det(2 * np.pi * covariances))) / 2

    nodes, masses = np.polynomial.legendre.leggauss(24)
    signs = [1, -1] if form == moments.MEAN else [1]
    nodes, masses = np.outer(signs, 2 * (nodes + 1) ** 2).ravel(), np.tile(masses * (nodes + 1), len(signs))
    grid, cells = (np.stack(np.meshgrid(each, each, each), axis=-1).reshape(-1, 3) for each in (nodes, masses))
    weights = special.softmax(log_likelihood(grid) - np.abs(grid).sum(axis=1) / 0.5 + np.log(cells).sum(axis=1))
    found = slice_updates(form, scores, correlations)
    np.testing.assert_allclose(found[:50, 0], log_likelihood(found[:50, 1:]))
    for j in range(3):
        assert_mean(found[None, :, 1 + j], weights @ grid[:, j])
        assert_mean(found[None, :, 1 + j] * found[:, 1 + (j + 1) % 3], weights @ (grid[:, j] * grid[:, (j + 1) % 3]))


def test_rank_one_updates_equal_inverting_afresh(monkeypatch):
    """A stale precision would bias the adjustments too little for quadrature to show, so the slices are replayed."""
    scores, correlations = np.array([2.0, -1.0, 0.5]), 0.2 * np.eye(3) + 0.8
    found = slice_updates(moments.VARIANCE, scores, correlations, sweeps=101)[0, 1:]
    monkeypatch.setattr(slicing, "_gain", slicing._gain.py_func)
    monkeypatch.setattr(slicing, "uniform", lambda stream: uniforms(stream, 1)[0])
    replayed, stream = np.zeros(3), streams(1, "test", 1)[0]
    for j in [0, 1, 2] * 101:
        precision = np.linalg.inv(correlations + np.diag(replayed**2))
        pull = precision[j] @ scores
        replayed[j] = slicing._slice.py_func(moments.VARIANCE, 0.5, replayed[j], precision[j, j], pull, stream)
    np.testing.assert_allclose(found, replayed)


def test_plain_bsl_sticks_on_a_wrong_model_and_says_why():
    result = solve(ex.MisspecifiedNormal(), ex.BSL(simulations=50, sweeps=1000))
    assert result.extras["acceptance"] < 0.03
    assert "cannot match 'variance'" in result.verdict.text


@pytest.mark.parametrize("adjustment", ["mean", "variance"])
def test_the_robust_forms_keep_moving_and_name_the_summary(adjustment):
    result = solve(ex.MisspecifiedNormal(), ex.RobustBSL(adjustment=adjustment, sweeps=1000))
    assert result.extras["unmatched"] == ["variance"]
    assert result.extras["acceptance"] > 0.1
    assert_expectation(result, result.draws["theta"], 1 / (1 + 0.015 / 9))


@pytest.mark.parametrize("adjustment", ["mean", "variance"])
@pytest.mark.parametrize("fits", [8, pytest.param(200, marks=pytest.mark.long)])
def test_a_right_model_raises_few_alarms(adjustment, fits):
    rng, method, alarms = np.random.default_rng(0), ex.RobustBSL(adjustment=adjustment, sweeps=200, pilot=100), 0
    for seed in range(fits):
        sample = rng.normal(rng.normal(0, 3), 1, 100)
        problem = ex.MisspecifiedNormal(sample_mean=sample.mean(), sample_sd=sample.std(ddof=1))
        alarms += bool(solve(problem, method, seed).extras["unmatched"])
    assert alarms <= stats.binom.isf(stats.norm.sf(SIGMAS), fits, 0.005)


def test_simulations_are_raised_until_the_noise_is_fair():
    assert solve(ex.MisspecifiedNormal(sample_sd=1.0), ex.BSL(sweeps=10)).extras["simulations"] == 50
    problem = ex.MisspecifiedNormal(sample_sd=1.4)
    size = solve(problem, ex.BSL(sweeps=10)).extras["simulations"]
    target = target_of(problem, ex.SyntheticLikelihood(simulations=size))
    assert size > 50
    assert 0.6 < target.log_likelihood(np.full((400, 1), 1 / 3)).std() < 2.2


def test_shrinkage_is_refused_for_the_unbiased_form():
    with pytest.raises(ex.InputError, match="one or the other"):
        solve(ex.NormalMean(), ex.BSL(unbiased=True, shrinkage=0.5))


def test_summaries_that_are_far_from_normal_are_remarked_on():
    brief = ex.BSL(sweeps=10, warmup=0, pilot=64, simulations=40)
    assert solve(ex.GAndK(), brief).remarks == []
    assert says(solve(ex.Ricker(), brief), "discounted by")
    model = ex.Model({"t": stats.norm()}, simulate=lambda t, rng: np.exp(rng.normal(t[0], 2)), data=1.0, compile=False)
    assert says(solve(model, ex.BSL(sweeps=10, warmup=0, pilot=32, simulations=10)), "Far from normal")
