"""Distances, the volumes of their acceptance regions, and what a survey makes of the summaries."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from explorer.simulators.distance import Metric, nearest_share
from explorer.simulators.problem import Simulator
from explorer.simulators.survey import Survey
from tests.support import SIGMAS

MIXING = np.array([[1.0, 0.0, 0.0], [1.6, 1.2, 0.0], [-0.2, 0.1, 0.4]])
VALUES = np.random.default_rng(0).normal(size=(500, 3)) @ MIXING.T
OBSERVED = np.array([0.3, -0.2, 0.1])
KINDS = "euclidean", "scaled", "mahalanobis", "largest"


def survey_of(values=VALUES, observed=OBSERVED, places=None):
    simulator = Simulator(names=tuple("abcdef"[: len(observed)]), observed=np.array(observed, float))
    return Survey(simulator, np.array(places or range(len(observed))), values)


@pytest.mark.parametrize("places", [[0, 1, 2], [0, 2], [1]])
@pytest.mark.parametrize("kind", KINDS)
def test_each_distance_is_as_defined(kind, places):
    values = VALUES[:, places]
    gaps = values - OBSERVED[places]
    scaled = gaps / stats.median_abs_deviation(values, scale="normal")
    precision = np.linalg.inv(np.atleast_2d(np.cov(values.T, ddof=0)))
    expected = {
        "euclidean": np.linalg.norm(gaps, axis=1),
        "scaled": np.linalg.norm(scaled, axis=1),
        "largest": np.abs(scaled).max(axis=1),
        "mahalanobis": np.sqrt(np.einsum("ni,ij,nj->n", gaps, precision, gaps)),
    }
    np.testing.assert_allclose(Metric(survey_of(places=places), kind)(VALUES), expected[kind], rtol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_volume_is_that_of_the_points_within_the_tolerance(kind):
    metric, sides = Metric(survey_of(), kind), np.array([2, 4, 2])
    distances = metric(OBSERVED + sides * np.random.default_rng(1).uniform(-0.5, 0.5, (200_000, 3)))
    share = math.exp(metric.log_volume(0.7)) / sides.prod()
    assert abs(np.mean(distances <= 0.7) - share) < SIGMAS * math.sqrt(share / len(distances))


@pytest.mark.parametrize("kind", KINDS)
def test_a_constant_summary_changes_neither_distance_nor_volume(kind):
    plain, padded = Metric(survey_of(), kind), np.column_stack([VALUES, np.full(len(VALUES), 7.0)])
    metric = Metric(survey_of(padded, [*OBSERVED, 7]), kind)
    np.testing.assert_allclose(metric(padded), plain(VALUES))
    assert metric.log_volume(0.3) == pytest.approx(plain.log_volume(0.3))


@given(st.sampled_from(KINDS[1:]), st.lists(st.floats(-100, 100), min_size=3, max_size=3), st.floats(-1e3, 1e3))
def test_scaled_distances_ignore_units(kind, powers, shift):
    units, plain = 10 ** np.array(powers), Metric(survey_of(), kind)
    metric = Metric(survey_of((VALUES + shift) * units, (OBSERVED + shift) * units), kind)
    np.testing.assert_allclose(metric((VALUES + shift) * units), plain(VALUES), rtol=1e-6)
    assert metric.log_volume(1) == pytest.approx(plain.log_volume(1) + np.log(units).sum(), abs=1e-6)


@given(st.lists(st.floats(0, 10) | st.just(math.inf), min_size=1), st.integers(1, 30))
def test_a_quantile_accepts_as_many_as_asked_but_never_a_failure(distances, count):
    distances = np.array(distances)
    tolerance, wanted = nearest_share(distances, count), min(count, np.isfinite(distances).sum())
    assert tolerance < math.inf
    assert np.sum(distances < tolerance) < max(wanted, 1)
    assert np.sum(distances <= tolerance) >= wanted


@given(st.floats(-5, 5), st.floats(0.01, 5), st.floats(-100, 100))
def test_a_linear_relation_is_found_and_so_are_data_that_break_it(first, second, constant):
    slopes = np.array([first, second, 0])
    values, kept = np.column_stack([VALUES, VALUES @ slopes + constant]), OBSERVED @ slopes + constant
    survey = survey_of(values, [*OBSERVED, kept])
    assert survey.named(survey.redundant) == ["d"]
    assert survey.contradictions() == survey.unreached(values) == []
    assert "'d' follows from" in survey_of(values, [*OBSERVED, kept + 0.1 * second]).unreached(values)[0]


def test_a_summary_that_is_mostly_zero_keeps_a_usable_scale():
    values = VALUES[:, :1] * (np.arange(len(VALUES)) % 10 == 0)[:, None]
    survey = survey_of(values, [0.0])
    assert not survey.constant.any()
    assert 0.3 < survey.scales[0] / values.std() < 3
