"""The fitted mixture, and the move that proposes from it."""

import numpy as np
import pytest
from scipy import special, stats

import explorer as ex
from explorer.numerics.packs import WIDTH
from explorer.samplers.moves import NO_FLOOR, Tuning, walk
from explorer.samplers.proposals import PRIOR_SHARE, blended, degrees_of_freedom, fitted
from tests.support import SIGMAS


def lopsided(dimension, components):
    rng = np.random.default_rng(1)
    shapes = np.eye(dimension) + rng.normal(size=(components, dimension, dimension)) / (2 * np.sqrt(dimension))
    first, *others = (fitted(rng.normal(0.5, 0.5, (300, dimension)) @ shape) for shape in shapes)
    return blended(first, others, 0.4)


@pytest.mark.parametrize("components", [1, 5])
@pytest.mark.parametrize("dimension", [1, 2, 10, 50])
def test_a_density_is_scipys_wherever_its_row_falls_in_a_pack(dimension, components):
    mixture = lopsided(dimension, components)
    z = (
        np.random.default_rng(2).normal(size=(2 * WIDTH + 3, dimension))
        * np.geomspace(0.01, 1e4, 2 * WIDTH + 3)[:, None]
    )
    terms = [stats.norm.logpdf(z).sum(axis=1)] + [
        stats.multivariate_t(mean, root @ root.T, df=degrees_of_freedom(dimension)).logpdf(z)
        for mean, root in zip(mixture.means, mixture.roots, strict=True)
    ]
    shares = np.r_[PRIOR_SHARE, (1 - PRIOR_SHARE) * mixture.weights]
    assert mixture.log_density(z) == pytest.approx(special.logsumexp(terms, axis=0, b=shares[:, None]), rel=1e-9)
    assert np.array_equal(mixture.log_density(z), [mixture.log_density(row) for row in z])


def walked(states, jump_share, chunks):
    """Towards the prior, which is standard normal."""
    target, states = ex.Gaussian(dimension=2).target(1, 1), states.copy()
    target.cost = 0  # or else the lanes would be shared out by the length of a chunk
    mixture, tuning = lopsided(2, 3), Tuning.first(jump_share=jump_share)
    for moves in chunks:
        walk(target, mixture, tuning, 0.0, NO_FLOOR, states, moves, np.empty((1, *states.shape)))
    return states


#: With few jumps their densities are found one by one, and with many in packs.
both_routes = pytest.mark.parametrize("jump_share", [0.04, 0.5])


@both_routes
def test_moves_keep_their_target(jump_share):
    z = walked(np.random.default_rng(3).normal(size=(20_000, 3)), jump_share, [60])[:, 1:]
    assert np.abs(z.mean(axis=0)).max() < SIGMAS / np.sqrt(len(z))
    assert np.abs(z.var(axis=0) - 1).max() < SIGMAS * np.sqrt(2 / len(z))


@both_routes
def test_remembered_densities_are_those_that_a_fresh_start_finds(jump_share):
    states = np.random.default_rng(4).normal(size=(70, 3))
    assert np.array_equal(walked(states, jump_share, [100]), walked(states, jump_share, [1] * 100))
