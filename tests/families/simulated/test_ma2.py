"""MA(2) against dense covariance matrices."""

import math

import numpy as np
import pytest
from scipy import linalg, special, stats

import explorer as ex
from explorer.simulators.simulations import Simulations
from tests.simulators.cases import Answer, assert_expectation, assert_follows, on_grid, solve
from tests.support import SIGMAS, assert_agrees

NOISE = np.random.default_rng(0).normal(size=22)
SERIES = 40 + 3 * (NOISE[2:] + 0.6 * NOISE[1:-1] + 0.2 * NOISE[:-2])
KNOWN = {"both": {"level": 40.0, "noise": 3.0}, "level": {"level": 40.0}, "noise": {"noise": 3.0}, "neither": {}}


def covariance(theta1, theta2, length):
    return linalg.toeplitz(np.r_[1 + theta1**2 + theta2**2, theta1 * (1 + theta2), theta2, np.zeros(length - 3)])


def contrasts(problem):
    """Orthonormal rows that span what is fitted: everything, or the deviations from the mean."""
    return np.eye(len(SERIES)) if problem.level else linalg.helmert(len(SERIES))


def triangle(count):
    """Points (theta1, theta2) and their prior masses, by Gauss's rule on either side of theta1 = 0."""
    nodes, masses = np.polynomial.legendre.leggauss(count)
    theta1, place = (each.ravel() for each in np.meshgrid(np.r_[nodes - 1, nodes + 1], (nodes + 1) / 2))
    height = 2 - np.abs(theta1)
    return np.column_stack([theta1, 1 - height * place]), np.outer(masses, [masses, masses]).ravel() * height / 8


@pytest.mark.parametrize("known", KNOWN)
def test_the_likelihood_is_a_multivariate_normal(known):
    problem = ex.MA2(data=SERIES, **KNOWN[known])
    target, rows = problem.target(1, 1), contrasts(problem)
    z = 2 * np.random.default_rng(1).normal(size=(10, target.dimension))
    for found, point in zip(target.log_likelihood(z), target.points(z), strict=True):
        spread = (problem.noise or point[2]) ** 2 * rows @ covariance(*point[:2], len(SERIES)) @ rows.T
        assert found == pytest.approx(stats.multivariate_normal(cov=spread).logpdf(rows @ (SERIES - 40)))


@pytest.mark.parametrize("known", KNOWN)
def test_the_grid_matches_quadrature_and_a_sampler(known):
    problem = ex.MA2(data=SERIES, **KNOWN[known])
    rows, (points, masses) = contrasts(problem), triangle(30)
    y, spreads = rows @ (SERIES - 40), rows @ np.array([covariance(*point, len(SERIES)) for point in points]) @ rows.T
    noises = (
        np.array([problem.noise])
        if problem.noise
        else problem.prior.laws["noise"].frozen(None).ppf(np.arange(0.005, 1, 0.01))
    )
    terms = -np.outer(np.linalg.solve(spreads, y) @ y, noises**-2) / 2 - len(y) * np.log(math.sqrt(2 * np.pi) * noises)
    masses = masses * np.exp(terms).mean(axis=1) / np.sqrt(np.linalg.det(spreads))
    assert problem.exact().log_evidence == pytest.approx(math.log(masses.sum()), abs=0.01)
    result, grid = solve(problem, ex.Importance(pilot=1000)), np.linspace(-2, 2, 2001)
    assert_agrees(result.log_evidence, math.log(masses.sum()))
    for index, name in enumerate(["theta1", "theta2"]):
        mean = np.average(points[:, index], weights=masses)
        assert on_grid(grid, problem.exact_density(index, grid)).mean == pytest.approx(mean, abs=0.005)
        assert_expectation(result, result.draws[name], mean)


def lag_forms(length, lags):
    """The matrices whose quadratic forms are the autocovariances."""
    return np.array([(np.eye(length, k=lag) + np.eye(length, k=-lag)) / 2 / (length - lag) for lag in lags])


@pytest.mark.parametrize("known", ["both", "neither"])
def test_simulated_summaries_are_made_as_the_observed_ones_are(known):
    problem = ex.MA2(data=SERIES, **KNOWN[known])
    projection, z = contrasts(problem).T @ contrasts(problem), np.array([0.8, 0.3, 0.5])[: problem.prior.dimension]
    forms, simulations = projection @ lag_forms(len(SERIES), range(5)) @ projection, Simulations(problem, 1, 1)
    np.testing.assert_allclose(problem.observed_summaries(), forms @ (SERIES - 40) @ (SERIES - 40))
    point, values = simulations.points(z), simulations.at(z, 20_000)
    products = forms @ covariance(*point[:2], len(SERIES)) * (problem.noise or point[2]) ** 2
    gaps = values - np.einsum("aii->a", products)
    squares = gaps**2 - 2 * np.einsum("aij,aji->a", products, products)
    assert all(np.all(np.abs(each.mean(axis=0)) < SIGMAS * stats.sem(each)) for each in (gaps, squares))


def test_bsl_follows_the_synthetic_posterior_of_the_exact_moments():
    """It is wider in theta2 than the posterior given the same summaries, because they are skewed."""
    problem, (points, masses) = ex.MA2(), triangle(24)
    forms, log_masses = lag_forms(100, [1, 2]), np.log(masses)
    for row, point in enumerate(points):
        products = forms @ covariance(*point, 100)
        law = stats.multivariate_normal(np.einsum("aii->a", products), 2 * np.einsum("aij,bji->ab", products, products))
        log_masses[row] += law.logpdf(problem.observed_summaries()[1:3])
    result, masses = solve(problem, ex.BSL(simulations=200, sweeps=2000)), special.softmax(log_masses)
    for name, values in zip(["theta1", "theta2"], points.T, strict=True):
        assert_follows(result, Answer(masses @ values, math.sqrt(masses @ values**2 - (masses @ values) ** 2)), name)


def test_the_grid_closes_in_on_a_long_series():
    noise = np.random.default_rng(2).normal(size=3002)
    problem = ex.MA2(data=noise[2:] - 0.9 * noise[1:-1] + 0.4 * noise[:-2])
    assert_agrees(solve(problem, ex.Importance(pilot=500, draws=2000)).log_evidence, problem.exact().log_evidence)
