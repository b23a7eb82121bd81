"""The posterior from fixed counts' evidences, against enumeration and against the samplers that move between counts."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explorer as ex
from explorer.families.mixture import exact
from explorer.families.mixture.counting.pooling import Fitted, Pooled
from explorer.families.mixture.counting.priors import PartitionPrior
from tests.support import SIGMAS, assert_agrees, run

FEW = {"count_prior": "poisson", "expected_components": 3}


def assert_same_counts(first, second):
    """Each is a result's extras."""
    for name in ("clusters", "components"):
        for count in {*first[name], *second[name]}:
            error = math.hypot(*(each.get(f"{name}_se", {}).get(count, 0) for each in (first, second)))
            found = [each[name].get(count, 0) for each in (first, second)]
            assert abs(found[0] - found[1]) <= SIGMAS * error + 0.002, f"{count} {name}: {found} ± {error}"


def enumerated(result):
    return {name: dict(enumerate(chances)) for name, chances in result.view.exact_counts.chances.items()}


@given(st.integers(2, 6), st.floats(0.1, 5), st.sampled_from(["geometric", "uniform", "poisson"]))
def test_exact_evidences_up_to_the_sample_size_give_every_higher_count_too(rows, alpha, count_prior):
    problem, method = ex.Mixture(sample_size=rows, concentration=alpha), ex.FixedCounts(count_prior=count_prior)
    sums, fits = exact.log_sums_by_count(problem.model, problem.sample.standardised, alpha), []
    for count in range(1, rows + 1):
        joint = (PartitionPrior.fixed(rows, alpha, count).log_v(rows) + sums)[: count + 1]
        evidence = np.logaddexp.reduce(joint)
        fits.append(Fitted(ex.Estimate(evidence, 0), np.exp(joint - evidence)[None], None, None, None))
    pooled, known = Pooled(fits, method.partition_prior(problem)), method.view_of(problem).exact_counts
    assert pooled.evidence.value == pytest.approx(known.log_evidence)
    for name, (chances, _) in pooled.counts.items():
        assert chances == pytest.approx(known.chances[name], abs=1e-9)


@pytest.mark.parametrize(
    ("data", "estimator"),
    [("enzyme", "tempering"), pytest.param("faithful", "tempering", marks=pytest.mark.long), ("enzyme", "gibbs")],
)
def test_it_matches_enumeration(data, estimator):
    method = ex.FixedCounts(estimator=estimator, precision=0.015, most_components=5, **FEW)
    result = run(ex.Mixture(data=data, sample_size=8), method)
    assert_same_counts(result.extras, enumerated(result))
    assert_agrees(result.log_evidence, result.exact.log_evidence)
    for count, evidence in result.extras["evidences"].items():
        assert_agrees(evidence, result.problem.replace(components=count).exact().log_evidence)
    for name in ("clusters", "components"):
        mean = sum(count * chance for count, chance in result.extras[name].items())
        assert result.posterior[name].mean() == pytest.approx(mean, abs=SIGMAS * result.posterior[name].std() / 20)
    assert result.verdict.trusted


@pytest.mark.long
def test_on_a_handful_of_rows_the_evidences_scatter_as_they_claim():
    problem, seeds = ex.Mixture(data="galaxy", sample_size=8), 300
    truth = problem.replace(components=2).exact().log_evidence
    method = ex.FixedCounts(most_components=2, precision=0.5)
    estimates = [ex.run(problem, method, seed=seed).extras["evidences"][2] for seed in range(seeds)]
    scores = [(each.value - truth) / each.se for each in estimates]
    assert np.mean(np.square(scores)) == pytest.approx(1, abs=SIGMAS * math.sqrt(2 / seeds))


def test_counts_beyond_those_fitted_are_extrapolated():
    result = run(ex.Mixture(data="enzyme", sample_size=4), ex.FixedCounts(precision=0.01))
    assert len(result.extras["evidences"]) < 9 < 30 < result.posterior["components"].max()
    assert_same_counts(result.extras, enumerated(result))


@pytest.mark.long
@pytest.mark.parametrize("precision", [0.04, None])
def test_on_the_galaxies_it_agrees_with_reversible_jump_and_mfm(precision):
    prior, own = ({"most_components": 6}, {"precision": precision}) if precision else ({}, {})
    fixed = run("mixture", ex.FixedCounts(**prior, **own))
    jump = run("mixture", ex.ReversibleJump(component_prior="problem", count_prior="geometric", **prior))
    mfm = run("mixture", ex.MFM(**prior))
    for first, second in (fixed, jump), (fixed, mfm), (jump, mfm):
        assert_same_counts(first.extras, second.extras)
    assert fixed.warnings == []


@pytest.mark.long
def test_a_dip_in_the_evidence_does_not_end_the_search():
    rng = np.random.default_rng(0)
    values = np.repeat([-2.0, -1, -1, 0, 0, 0, 1, 1, 2], 6) + 0.01 * rng.standard_normal(54)
    problem = ex.Mixture(data=values, prior_unit=1, variance_scale=1e-3, variance_shape=0.5, mean_spread=100)
    result = run(problem, ex.FixedCounts(precision=0.03))
    assert max(result.extras["clusters"], key=result.extras["clusters"].get) == 5


def test_when_chibs_estimate_gives_out_the_run_says_so():
    result = run("mixture", ex.FixedCounts(estimator="gibbs", sweeps=300))
    assert not result.verdict.trusted
    assert "higher counts are missing. Use estimator=tempering" in result.verdict.text


def test_it_has_no_likelihood_to_turn_off():
    with pytest.raises(ex.InputError, match="every evidence is 1"):
        ex.start("mixture", ex.FixedCounts(prior_only=True))
