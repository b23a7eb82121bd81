"""Distances, their changes and tables, and the normalising constants."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explorer as ex
from explorer.families.mallows import constants
from explorer.families.mallows.distances import DISTANCES, FOOTRULE, KENDALL, SPEARMAN, ULAM, distances_to
from explorer.families.mallows.simulating import draw_rankings
from explorer.numerics.random import streams
from tests.families.mallows import oracle
from tests.support import SIGMAS, run

THETAS = np.array([0, 1e-9, 0.003, 0.05, 0.31, 1.0, 2.7, 9.0, 60.0])
AT_FIVE_AND_THREE = {"kendall": 2.498248, "cayley": 3.313171, "hamming": 2.609397, "footrule": 1.461315}
AT_FIVE_AND_THREE |= {"spearman": 1.000360, "ulam": 3.555971}


@given(st.integers(2, 12).flatmap(lambda n: st.tuples(*[st.permutations(range(n))] * 2)), st.sampled_from(DISTANCES))
def test_distances_are_those_of_the_textbook(pair, name):
    found = distances_to(DISTANCES.index(name), np.array(pair[:1], np.int16), np.argsort(pair[1]))
    assert found[0] == oracle.distance(name, *pair)


@pytest.mark.parametrize("name", DISTANCES)
def test_constants_and_their_tables_match_enumeration(name):
    code = DISTANCES.index(name)
    assert constants.log_constant(code, 5, np.array([0.6]))[0] == pytest.approx(AT_FIVE_AND_THREE[name], abs=1e-6)
    for count in (2, 3, 5, 6):
        truth = oracle.log_constant(name, count, THETAS)
        np.testing.assert_allclose(constants.log_constant(code, count, THETAS), truth, atol=1e-12)
        np.testing.assert_allclose(constants.exact_constant(code, count).at(THETAS), truth, atol=1e-7)


def test_the_footrule_beyond_enumeration():
    found = [constants.log_constant(FOOTRULE, count, np.array([3 / count]))[0] for count in (20, 50)]
    assert found == pytest.approx([26.634642, 108.682043], abs=1e-6)


def test_two_hundred_items_do_not_overflow():
    found = constants.log_constant(KENDALL, 200, np.array([0, 1e-300, 1]))
    assert found == pytest.approx([863.2320, 863.2320, 91.0507], abs=1e-4)
    assert constants.log_constant(KENDALL, 3, np.ones(1))[0] == pytest.approx(0.7209, abs=1e-4)
    problem = ex.Mallows(data=[list(range(1, 201))], distance="kendall")
    assert problem.used_constant.at(np.array([0, 1e-300, 1])) == pytest.approx([863.2320, 863.2320, 91.0507], abs=1e-4)


@pytest.mark.parametrize("name", DISTANCES)
def test_at_their_largest_constants_count_every_ranking_and_then_one(name):
    code = DISTANCES.index(name)
    count = {SPEARMAN: 20, ULAM: 50}.get(code, 1999)
    found = constants.log_constant(code, count, np.array([0, 1e3]))
    assert found == pytest.approx([math.lgamma(count + 1), 0], abs=1e-8)


@pytest.mark.parametrize(("code", "count"), [(FOOTRULE, 40), (SPEARMAN, 12), (ULAM, 30)])
def test_importance_samples_scatter_about_the_exact_constant(code, count):
    thetas = np.array([0.004, 0.03, 0.2, 0.9, 2.0])
    found = np.array([constants.sampled_constants(code, count, 64, seed)[0].at(thetas) for seed in range(16)])
    ratios = np.exp(found - constants.log_constant(code, count, thetas))
    errors = ratios.std(axis=0, ddof=1) / 4
    assert (np.abs(ratios.mean(axis=0) - 1) < (SIGMAS + 1) * errors + 1e-5).all()  # Student's t, and the spline
    assert errors.max() < 0.05


def test_the_stated_bias_of_a_small_sample_is_the_real_one():
    problem, method = ex.Mallows(assessors=2000), ex.Gibbs(sweeps=2500)
    exact = run(problem, method)
    # Samples of this size shift alpha by about 1 sd. The first happens to fall near none, which would test nothing.
    sampled = run(problem.replace(constant="importance", importance_draws=8, importance_seed=2), method)
    bias, spread = sampled.extras["constant_bias"], exact.posterior["alpha"].std()
    shift = sampled.posterior["alpha"].mean() - exact.posterior["alpha"].mean()
    assert abs(shift) > 0.5 * spread and bias["alpha"] == pytest.approx(shift, abs=0.15 * spread, rel=0.1)
    assert exact.verdict.trusted and "shifts alpha" in sampled.verdict.text and "importance" in sampled.targeted


@pytest.mark.long
@pytest.mark.parametrize("name", ["spearman", "ulam"])
def test_where_nothing_is_exact_the_stated_error_is_the_scatter_between_samples(name):
    problem = ex.Mallows(distance=name, items=25 if name == "spearman" else 64, assessors=30, importance_draws=64)
    method = ex.Gibbs(chains=1, sweeps=300, warmup=100, search=name == "spearman")
    result = run(problem, method)
    at, count = result.posterior["alpha"].mean() / problem.items, problem.items
    slopes, stated = [], []
    for seed in range(40):
        curves = constants.sampled_constants(problem.distance_code, count, 64, seed)
        whole, *parts = (np.diff(each.at(at * np.array([0.99, 1.01])))[0] for each in curves)
        slopes.append(whole)
        stated.append(np.var(parts, ddof=1) / len(parts))
    assert 0.55 < np.sqrt(np.mean(stated)) / np.std(slopes, ddof=1) < 1.8
    assert not result.extras["constant_bias"]["against_exact"] and any("importance" in w for w in result.warnings)


@pytest.mark.parametrize("name", DISTANCES)
def test_simulated_rankings_follow_the_model_independently(name):
    centre, count, size = np.array([2, 0, 4, 1, 3]), 5, 2000
    drawn = draw_rankings(DISTANCES.index(name), 4.0, centre, size, streams(1, "test", 1)[0])
    found, values = distances_to(DISTANCES.index(name), drawn, np.argsort(centre)), oracle.from_identity(name, count)
    assert abs(found.mean() - np.average(values, weights=np.exp(-0.8 * values))) < SIGMAS * found.std() / size**0.5
    assert abs(np.corrcoef(found[1:], found[:-1])[0, 1]) < SIGMAS / size**0.5
