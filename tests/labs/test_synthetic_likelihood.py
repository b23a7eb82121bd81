"""Every claim in the synthetic-likelihood lab's lesson and experiments."""

import math
from functools import cache

import numpy as np
import pytest

from explorer.labs.synthetic_likelihood import EXPERIMENTS, LAB
from explorer.plots.simulated.summary_cloud import RADII, normals
from tests.support import SIGMAS, run

#: Of theta, in the model as stated.
EXACT_SD = (100 + 1 / 9) ** -0.5


@cache
def outcome(title, **changes):
    return run(*LAB.setup(next(each.settings for each in EXPERIMENTS if each.title == title) | changes))


def sizes(result):
    """The median size of the mean's adjustment and the variance's, in multiples of the prior's mean."""
    return np.median(np.abs(result.traces["adjustments"]), axis=(0, 1)) / result.method.adjustment_scale


def test_plain_bsl_sticks_when_the_model_is_wrong():
    wrong, right = outcome("Break plain BSL"), outcome("Break plain BSL", sample_sd=1)
    assert wrong.extras["acceptance"] < 0.01
    assert right.extras["acceptance"] > 0.5
    assert wrong.extras["log_likelihood_sd"] > 15
    assert right.verdict.trusted
    assert not wrong.verdict.trusted


def test_the_noise_follows_the_formula():
    result, z = outcome("Break plain BSL"), (2**2 - 1) / math.sqrt(2 / 99)
    noise = z**2 / math.sqrt(2 * 100)
    assert (round(z), round(noise, -1), round(z**4 / 2, -5)) == (21, 30, 100_000)
    assert abs(math.log(result.traces["cloud"].scores[1] / z)) < SIGMAS / math.sqrt(2 * 500)
    assert abs(math.log(result.extras["log_likelihood_sd"] / noise)) < SIGMAS / math.sqrt(2 * 31)


def test_inflating_the_variance_names_the_misfit_and_keeps_moving():
    result = outcome("Inflate the variances")
    assert result.extras["unmatched"] == ["variance"]
    assert sizes(result)[0] == pytest.approx(math.log(2), abs=0.1)
    assert sizes(result)[1] > 5
    assert 0.5 < result.extras["log_likelihood_sd"] < 2
    assert result.extras["acceptance"] > 1 / 3


def test_shifting_the_mean_names_it_too_but_moves_less():
    shifted, inflated = outcome("Shift the means instead"), outcome("Inflate the variances")
    assert shifted.extras["unmatched"] == ["variance"]
    assert 0.01 < shifted.extras["acceptance"] < inflated.extras["acceptance"] / 3
    assert shifted.extras["adjustments"]["variance"]["mean"] == pytest.approx(16, abs=2)


@pytest.mark.parametrize("title", ["Inflate the variances", "Shift the means instead"])
def test_the_ellipses_hold_their_shares_and_the_adjusted_normal_follows_the_data_part_of_the_way(title):
    cloud, (fitted, adjusted) = outcome(title).traces["cloud"], normals(outcome(title))
    gaps = cloud.values - fitted.mean
    distances = np.sqrt(np.sum(gaps * np.linalg.solve(fitted.covariance, gaps.T).T, axis=1))
    for radius, share in zip(RADII, (0.5, 0.95), strict=True):
        assert abs(np.mean(distances < radius) - share) < SIGMAS * math.sqrt(share * (1 - share) / len(gaps))
    before, after = ((cloud.observed[1] - each.mean[1]) / each.sd[1] for each in (fitted, adjusted))
    assert 1 < after < before / 2


def test_robustness_costs_a_fifth_in_width_whether_or_not_the_model_is_right():
    right, wrong = outcome("Inflate the variances", sample_sd=1), outcome("Inflate the variances")
    assert right.extras["unmatched"] == []
    for result in (right, wrong):
        assert result.draws["theta"].std() / EXACT_SD == pytest.approx(1.2, abs=0.1)
    assert pytest.approx(2, abs=0.01) == (100 / 2**2 + 1 / 9) ** -0.5 / EXACT_SD
    grid = np.linspace(0, 2, 9)
    assert np.array_equal(right.problem.exact_density(0, grid), wrong.problem.exact_density(0, grid))


def test_a_large_scale_hides_the_misfit_and_widens_the_posterior():
    result = outcome("Forgive too much")
    assert result.extras["acceptance"] > 1 / 3
    assert sizes(result)[1] < -math.log(0.05)
    assert result.traces["cloud"].unmatched.tolist() == [False, True]
    assert result.draws["theta"].std() > 5 * outcome("Inflate the variances").draws["theta"].std()


def test_too_few_simulations_make_a_right_model_stick():
    few, enough = outcome("Too few simulations"), outcome("Too few simulations", simulations=100)
    assert few.extras["log_likelihood_sd"] > 3
    assert few.extras["acceptance"] < enough.extras["acceptance"] / 5
    assert not enough.traces["cloud"].unmatched.any()
