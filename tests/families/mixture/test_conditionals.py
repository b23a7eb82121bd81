"""The prior's density, against SciPy's."""

import numpy as np
import pytest
from scipy import stats

import explorer as ex
from explorer.families.mixture.conditionals import log_prior, log_priors
from explorer.families.mixture.generative import components_from_prior
from explorer.families.mixture.layout import LOG_WEIGHT


@pytest.mark.parametrize("prior", ["conjugate", "independent", "shared-variance"])
@pytest.mark.parametrize("data", ["galaxy", "faithful"])
def test_both_forms_of_the_log_prior_differ_from_scipys_by_a_constant(data, prior):
    problem = ex.Mixture(data=data, prior=prior, concentration=0.7, prior_centre=3, mean_spread=2)
    model, rng = problem.model, np.random.default_rng(1)
    thetas = np.array([components_from_prior(model, rng) for _ in range(5)])
    thetas[..., LOG_WEIGHT] = np.log(rng.dirichlet(np.ones(3), 5))
    identity, expected = np.eye(model.columns), []
    for weights, means, covariances in zip(*problem.parameters(thetas.reshape(5, -1)), strict=True):
        value = stats.dirichlet.logpdf(weights, [0.7] * 3) + np.log(weights).sum()
        for mean, covariance in zip(means, covariances, strict=True):
            spread = (covariance if prior == "conjugate" else identity) / model.mean_precision
            value += stats.multivariate_normal.logpdf(mean, model.centre, spread)
        for covariance in covariances[: 1 if prior == "shared-variance" else 3]:
            value += stats.invwishart.logpdf(covariance, model.dof, model.scale * identity)
            value += (model.columns + 1) / 2 * np.linalg.slogdet(covariance)[1]
        expected.append(value)
    assert np.ptp(log_priors(thetas, model) - expected) < 1e-9
    assert np.ptp(np.array([log_prior(theta, model) for theta in thetas]) - expected) < 1e-9
