"""Slopes against central differences of the likelihood alone, through every kind of prior."""

import numpy as np
import pytest
from scipy import stats

import explorer as ex
from explorer.core.registry import PROBLEMS
from explorer.likelihoods.terrain import Terrains
from explorer.priors.prior import Prior
from explorer.priors.pulling import pulled_back, scoring

PRIORS = {
    "closed forms": {"a": stats.norm(1, 2), "b": stats.uniform(-1, 3), "c": stats.lognorm(0.7, scale=2)},
    "tabulated": {"a": stats.gamma(0.7), "b": stats.beta(2, 5), "c": stats.t(3), "d": stats.weibull_max(2)},
    "dependent": {
        "mu": stats.cauchy(),
        "tau": stats.halfnorm(0, 2),
        "x": ex.Vector(ex.Given(stats.norm, loc="mu", scale="tau"), 3),
        "y": ex.Given(stats.gamma, 2, loc="x", scale="tau"),
    },
    "ordered": {"s": stats.expon(), "x": ex.Ordered(ex.Given(stats.gamma, 2, scale="s"), 4), "y": stats.norm()},
    "correlated": {
        "x": stats.multivariate_normal([1, 2, 3], [[2, 1, 0.3], [1, 1, 0.2], [0.3, 0.2, 3]]),
        "y": ex.Given(stats.norm, loc="x"),
    },
    "simplex": {"a": stats.norm(), "w": stats.dirichlet([0.5, 2, 3]), "y": ex.Given(stats.norm, scale="w")},
    "in python": {"a": stats.gamma(3), "b": lambda theta: stats.gamma(1 + theta["a"])},
}


def central(function, point, spacing=1e-5):
    steps = spacing * np.eye(len(point))
    return (function(point + steps) - function(point - steps)) / (2 * spacing)


@pytest.mark.parametrize("name", PRIORS)
def test_a_gradient_passes_back_through_the_prior(name):
    prior, rng = Prior(PRIORS[name]), np.random.default_rng(1)
    for z in 1.5 * rng.standard_normal((8, prior.dimension)):
        gradient = rng.standard_normal(prior.dimension)
        found = pulled_back(prior, scoring(prior.transform), z, prior.from_normal(z), gradient)
        rounding = 1e-10 * np.abs(prior.from_normal(z)) @ np.abs(gradient)  # in the differences
        assert found == pytest.approx(central(prior.from_normal, z) @ gradient, rel=1e-5, abs=rounding)


BUILT_IN = [
    ex.Gaussian(dimension=4),
    ex.Eggbox(),
    ex.Shells(dimension=3),
    ex.Funnel(prior_width=1),
    ex.PhaseTransition(spike_width=0.2),
    ex.LogisticRegression(),
    ex.LinearRegression(data="pima"),
    ex.ReducedRankRegression(),
    ex.Mixture(temperature=1.5),
    *(ex.Mixture(data="faithful", prior=prior) for prior in ex.Mixture.param.prior.objects),
    ex.MeanAndSpread(),
    ex.LocalLevel(),
]
#: Each of these takes seconds to compile for dual numbers.
DEARER = [
    ex.NormalMean(),
    ex.MisspecifiedNormal(),
    ex.MA2(),
    ex.MA2(data="nile"),
    ex.ARCH(),
    ex.ARCH(data="nile"),
    ex.Diffusion(),
    ex.Diffusion(euler_steps=0),
    ex.INAR(),
    ex.INAR(order=8, innovations=ex.INAR.param.innovations.objects[1]),
    ex.INAR(ma_order=2),
    ex.HouseholdEpidemic(),
]


def test_every_continuous_built_in_likelihood_has_a_gradient():
    kinds = {PROBLEMS[name] for name in PROBLEMS if "a likelihood" in PROBLEMS[name].abilities}
    continuous = [kind() for kind in kinds if not kind().discrete()]
    assert [each.key for each in continuous if not each.target(1, 1).likelihood.gradient] == []


@pytest.mark.parametrize(
    "problem", BUILT_IN + [pytest.param(each, marks=pytest.mark.long) for each in DEARER], ids=repr
)
def test_built_in_gradients_are_exact(problem, monkeypatch):
    target, rng = problem.target(1, 1), np.random.default_rng(2)
    monkeypatch.setattr("explorer.families.regression.logistic.MOST_SINGLE_ROWS", 0)  # differences need doubles
    precise = problem.target(1, 1)
    terrains, size = Terrains(target, 1), target.dimension
    terrains.reshape(0.1 * rng.standard_normal(size), 0.3 * np.eye(size) + 0.1 * np.tril(rng.random((size, size))))

    def heights(x, target=precise):
        z = terrains.to_normal(x)
        return target.log_likelihood(z) - (z**2).sum(axis=1) / 2

    found, slopes = terrains.heights_and_slopes(x := rng.standard_normal((6, size)))
    assert target.calls == len(x)  # so no differences were taken
    assert found == pytest.approx(heights(x, target), rel=1e-10)
    for point, slope in zip(x, slopes, strict=True):
        assert slope == pytest.approx(central(heights, point), rel=1e-5, abs=1e-6 * np.abs(slope).max())


@pytest.mark.parametrize("size", [1, 3, 40])
def test_differences_stand_in_for_a_missing_gradient(size):
    problem, x = ex.Gaussian(dimension=size), np.random.default_rng(3).standard_normal((3, size))
    exact, rough = (Terrains(problem.target(1, 1), 1, sloped) for sloped in (True, False))
    for terrains in (exact, rough):
        terrains.reshape(np.zeros(size), np.linspace(0.1, 0.2, size))
    assert rough.heights_and_slopes(x)[1] == pytest.approx(exact.heights_and_slopes(x)[1], abs=1e-3)
    assert rough.target.calls == len(x) * (1 + size)
