"""Data on which a plain sampler, or a plain default prior, is confidently wrong."""

import math

import numpy as np
import pytest
from scipy import special

import explorer as ex
from tests.support import SIGMAS, assert_agrees, run


def groups(centres, size):
    return np.random.default_rng(5).normal(np.repeat(centres, size), 1)


def log_joint(problem, parts):
    """log p(data, one grouping), in closed form, summed over its labellings: a lower bound on the evidence."""
    sample, counts = problem.sample, np.array([len(part) for part in parts])
    prior = {"prior_centre": sample.location[0], "prior_unit": sample.unit[0], "mean_spread": 10 * sample.reach}
    marginals = sum(ex.Mixture(data=part, components=1, **prior).exact().log_evidence for part in parts)
    grouping = special.gammaln(counts + 1).sum() + math.lgamma(len(parts)) - math.lgamma(len(parts) + counts.sum())
    return marginals + grouping + math.lgamma(len(parts) + 1)


def test_three_outliers_among_twenty_thousand_get_their_component():
    bulk, outliers = groups([0, 3], 10_000), np.array([60.0, 61, 62])
    problem = ex.Mixture(data=np.r_[bulk, outliers], components=2)
    # Every other grouping is far less probable, so the bound is the evidence.
    assert_agrees(run(problem).log_evidence, log_joint(problem, [bulk, outliers]), 0.001)


def test_a_component_on_tied_counts_is_found():
    counts = np.random.default_rng(5).poisson(3, 500).astype(float)
    problem = ex.Mixture(data=counts)
    bound = log_joint(problem, [counts[counts == 2], counts[counts == 3], counts[(counts < 2) | (counts > 3)]])
    assert run(problem).log_evidence.value > bound


@pytest.mark.parametrize("seed", range(6))
def test_no_chain_is_left_in_a_poor_mode(seed):
    data = groups([0, 10, 20, 30], 50)
    problem = ex.Mixture(data=data, prior_unit=data.std())
    result = run(problem, ex.Gibbs(sweeps=5000), seed=seed)
    assert np.ptp(result.log_likelihood.mean(axis=1)) < 1  # the next mode is 11 lower


@pytest.mark.parametrize(
    ("data", "components"), [(groups([0, 100], 50), 2), (groups([0, 1e5], 50), 2), (np.r_[groups([0, 6], 100), 999], 3)]
)
def test_wide_gaps_do_not_make_the_default_prior_blur_tight_groups(data, components):
    spreads = run(ex.Mixture(data=data, components=components)).summary().loc[["sd[0]", "sd[1]"]]
    assert (abs(spreads["mean"] - 1) < SIGMAS * spreads["sd"]).all()


def test_an_average_that_a_few_sweeps_carry_is_never_passed_off_as_the_evidence():
    problem = ex.Mixture(data=np.random.default_rng(5).normal(size=(12, 5)))
    for seed in range(8):
        result = run(problem, ex.Gibbs(sweeps=10_000), seed=seed)
        if result.log_evidence is None:
            assert any("Use tempering" in warning for warning in result.warnings)
        elif result.verdict.trusted:
            assert_agrees(result.log_evidence, result.exact.log_evidence)
        else:
            assert abs(result.log_evidence.value - result.exact.log_evidence) < 10
