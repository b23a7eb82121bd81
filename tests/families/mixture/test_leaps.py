"""Leaps from a Gaussian fit, against Gibbs sampling without them."""

import numpy as np
import pytest

import explorer as ex
from explorer.core.diagnostics import statistics
from explorer.families.mixture.leaps import fit_to, leap
from explorer.numerics.random import streams
from tests.support import SIGMAS, assert_agrees, run

TEXTBOOK = ex.Gibbs(chains=1, search=False, sweeps=20_000, keep=20_000)


def assert_same_means(one, other):
    """Each is (chains, draws, ...)."""
    for place in np.ndindex(one.shape[2:]):
        a, b = one[..., *place], other[..., *place]
        assert abs(a.mean() - b.mean()) <= SIGMAS * np.hypot(statistics().mcse(a), statistics().mcse(b)), place


@pytest.mark.parametrize("prior", ["conjugate", "independent", "shared-variance"])
def test_leaps_alone_keep_the_posterior(prior):
    """With so few rows, the prior and the Jacobian move every mean."""
    rng = np.random.default_rng(1)
    data = rng.standard_normal((36, 2)) @ [[1, 0.6], [0, 1]] + 30 * (np.arange(36) < 14)[:, None]
    problem = ex.Mixture(data=data, components=2, prior=prior, relabel="none")
    model, rows, stream = problem.model, problem.sample.standardised, streams(1, "leaps", 1)[0]
    reference = run(problem, TEXTBOOK.replace(search=True, warmup=0))  # which starts at the mode, and fits nothing
    thetas = model.thetas(reference.points[0])
    fit, theta, height, draws = fit_to(thetas, model)[0], thetas[0].copy(), reference.log_likelihood[0, 0], []
    fit[:-1] *= 1.2  # with no Gibbs step to free it, a chain would stick in the tails
    for _ in range(40_000):
        height = leap(theta, height, model, rows, stream, fit)
        draws.append(theta.copy())
    varying = thetas.std(axis=0) > 0
    assert_same_means(np.array(draws)[None, :, varying], thetas[None, :, varying])


def test_overlapping_groups_get_the_same_answer_from_fewer_sweeps():
    rng = np.random.default_rng(1)
    problem = ex.Mixture(data=np.r_[rng.normal(0, 1, 1400), rng.normal(2.5, 0.7, 600)], components=2)
    plain, leaping = run(problem, TEXTBOOK), run(problem, TEXTBOOK.replace(search=True, sweeps=4000))
    for name in "weight", "mean", "sd":
        assert_same_means(plain.posterior[name], leaping.posterior[name])
    assert_agrees(leaping.log_evidence, plain.log_evidence.value, plain.log_evidence.se)
    assert leaping.summary()["ess"].min() > plain.summary()["ess"].min()
