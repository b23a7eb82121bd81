"""The Gaussian process and the acquisition rules, against textbook formulas written out another way."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import cdist
from scipy.special import expit, gamma, kv

from explorer.numerics.random import streams
from explorer.samplers.surrogate import scatter
from explorer.samplers.surrogate.acquisition import LEAST_GAIN, expected_improvement, latin_hypercube
from explorer.samplers.surrogate.process import NEGLIGIBLE, Process, Shape, Sites


def sites(z):
    return Sites(z, np.exp(z))


def covariance(process, first, second):
    """Matérn's general form, by a Bessel function."""
    (lengths, (linear, quadratic), _), a, b = process.shape, process._inputs(first), process._inputs(second)
    gaps, products = np.sqrt(5) * cdist(a / lengths, b / lengths) + 1e-9, a @ b.T / a.shape[1]
    return 2**-1.5 / gamma(2.5) * gaps**2.5 * kv(2.5, gaps) + linear * (1 + products) + quadratic * (1 + products**2)


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_direct_linear_algebra(seed):
    rng, count = np.random.default_rng(seed), 1 + seed
    known, new = sites(rng.normal(size=(40, count))), sites(rng.normal(size=(7, count)))
    process = Process(known, Shape(rng.uniform(0.5, 3, count), rng.uniform(0.1, 2, 2), rng.random(count) < 0.5))
    y = np.sin(2 * known.z[:, 0]) + rng.normal(0, 0.3, 40)
    fit = process.fit(np.c_[rng.normal(size=40), y])
    amplitude, noise, level = fit.amplitudes[1], fit.noises[1], y.mean()

    def joint(amplitude=amplitude, noise=noise):
        return amplitude * covariance(process, known, known) + noise * np.eye(40)

    def log_marginal(*hyperparameters):
        return stats.multivariate_normal(np.full(40, level), joint(*hyperparameters)).logpdf(y)

    assert fit.log_marginals[1] == pytest.approx(log_marginal())
    others = [log_marginal(a * amplitude, b * noise) for a, b in [(3, 1), (0.3, 1), (1, 2), (1, 0.5)]]
    assert max(others) < log_marginal() + 0.01  # the top may be flat, where one of the two is as good as zero

    links = amplitude * covariance(process, new, known)
    after = amplitude * covariance(process, new, new) - links @ np.linalg.solve(joint(), links.T)
    mean, variance = process.predict(new, fit)
    assert mean[:, 1] == pytest.approx(level + links @ np.linalg.solve(joint(), y - level), abs=1e-6)
    assert variance[:, 1] == pytest.approx(after.diagonal(), rel=1e-5)
    factors = rng.normal(size=7)
    found = process.variance_of_sums(new, fit, np.array([[0 * factors, factors]]))
    assert found == pytest.approx(factors @ after @ factors, rel=1e-5)

    without_first = level + joint()[0, 1:] @ np.linalg.solve(joint()[1:, 1:], y[1:] - level)
    assert process.left_out(fit)[0][0, 1] == pytest.approx(y[0] - without_first, abs=1e-6)


def test_it_learns_a_chance():
    rng = np.random.default_rng(1)
    known, new = sites(rng.normal(size=(400, 1))), sites(np.linspace(-1, 1, 5)[:, None])
    process = Process(known, Shape(np.full(1, 2.0), np.ones(2), np.zeros(1, bool)))
    probits = process.predict(new, process.classify(rng.random(400) < expit(2 * known.z[:, 0] - 1)))[0]
    # Some 100 points inform each chance.
    assert stats.norm.cdf(probits) == pytest.approx(expit(2 * new.z - 1), abs=4 * 0.5 / 10)


def test_expected_improvement_is_its_integral():
    exact = integrate.quad(lambda x: (x - 1 - LEAST_GAIN) * stats.norm.pdf(x, 0.3, 2), 1 + LEAST_GAIN, 30)[0]
    assert expected_improvement(np.array([0.3]), np.array([2.0]), 1)[0] == pytest.approx(exact)


def test_a_design_has_one_point_in_each_slice_of_every_axis():
    slices = (17 * stats.norm.cdf(latin_hypercube(streams(1, "test", 1)[0], 17, 3))).astype(int)
    assert (np.sort(slices, axis=0) == np.arange(17)[:, None]).all()


def test_every_law_of_scatter_is_a_density_with_mean_0_and_mean_size_1():
    x = np.linspace(-150, 150, 30_001)[:, None]
    masses = 0.01 * np.exp(scatter.normal_scores(scatter._laws(), x)[1]) / np.sqrt(2 * np.pi)
    moments = np.array([masses.sum(axis=0), 1 + (masses * x).sum(axis=0), (masses * np.abs(x)).sum(axis=0)])
    assert moments == pytest.approx(1, abs=0.01)


def test_among_many_noisy_points_a_few_eigenvectors_give_the_same_answers():
    rng = np.random.default_rng(2)
    known, new = sites(rng.normal(size=(300, 2))), sites(rng.normal(size=(20, 2)))
    outputs, shape = (
        np.sin(known.z) + rng.normal(0, 0.3, (300, 2)),
        Shape(np.full(2, 3.0), np.ones(2), np.zeros(2, bool)),
    )
    whole = Process(known, shape)
    part = Process(known, shape, (fit := whole.fit(outputs)).slack)
    rough = part.fit(outputs)
    assert len(part.values) < 100
    assert rough.log_marginals == pytest.approx(fit.log_marginals, abs=NEGLIGIBLE * 300 / 2)
    (mean, variance), found = whole.predict(new, fit), part.predict(new, rough)
    assert np.all(np.abs(found[0] - mean) < np.sqrt(NEGLIGIBLE * fit.noises))
    assert np.all(
        np.abs(found[1] - variance) < NEGLIGIBLE * fit.noises + variance / 10
    )  # more is left out between sites
    for ours, theirs in zip(part.left_out(rough), whole.left_out(fit), strict=True):
        assert np.mean((ours - theirs) ** 2) < NEGLIGIBLE * np.mean(theirs**2) / 10
