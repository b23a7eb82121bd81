import numpy as np
import pytest

from explorer.numerics.weights import effective_size
from explorer.samplers.cooling import chain_worth, largest_rise


@pytest.mark.parametrize("scale", [1.0, 1e200])
def test_chains_are_worth_what_their_slowest_coordinate_is_on_any_number_of_threads(scale):
    rng = np.random.default_rng(1)
    trail = rng.standard_normal((100, 301, 12)) + 0.5 * rng.standard_normal((301, 12)) * (np.arange(12) == 7)
    expected = trail[..., 7].var() / trail[..., 7].mean(axis=0).var()
    trail[..., 0] *= scale
    assert chain_worth(trail, 1) == chain_worth(trail, 2) == pytest.approx(expected)


def test_chains_that_keep_the_best_particles_to_themselves_are_worth_one_draw():
    trail = np.random.default_rng(1).random((50, 200, 2))
    trail[:, 3, 0] = 1.01
    assert chain_worth(trail, 1) == pytest.approx(1)


@pytest.mark.parametrize("scale", [10.0, 1e200])
def test_the_largest_rise_leaves_the_wanted_share_of_particles_effective(scale):
    values = -scale * np.random.default_rng(1).chisquare(3, (20, 50))
    rise = largest_rise(values, 1.0, 0.75)
    assert effective_size(rise * values) > 750 > effective_size(1.003 * rise * values)
    assert largest_rise(values, rise / 2, 0.75) == rise / 2
