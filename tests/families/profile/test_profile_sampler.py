"""The sampler against enumeration, the prior, calibration and a known truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import explorer as ex
from explorer.core.generative import Generative, pinned
from explorer.families.profile import sampler
from explorer.families.profile.simulation import AGE_EFFECT, LEVELS, TELLING, kinds_of
from explorer.numerics import ledger
from tests.families.profile.enumeration import enumerated
from tests.support import SIGMAS, assert_mean, run

NAN = np.nan
COLUMNS = {
    "colour": ["red", "red", "red", "blue", "", "green", "blue", "blue", "red"],
    "smokes": ["no", "no", "no", "yes", "yes", "yes", "no", "yes", "no"],
    "mass": [1.0, 1.3, 0.8, 4.1, 4.6, 9.0, 3.2, 4.4, 1.1],
    "height": [150, NAN, 155, 181, 176, 160, NAN, 185, 149.5],
    "dose": [10.0, 30, 22, 15, 80, 41, 12, 55, 18],
    "ill": [0, 0, 1, 1, 1, NAN, 0, 1, 0],
    "score": [3.1, 4.0, 3.3, 7.9, 11.2, NAN, 5.0, 9.1, 2.2],
}
MIXED = ["colour", "smokes", "mass", "height"]
WIDE = {f"gene {j}": np.array(list("ab"))[np.r_[0, 1, np.random.default_rng(j).integers(2, size=7)]] for j in range(19)}


def small(rows=9, **settings):
    data = {name: np.array(values[:rows]) for name, values in (COLUMNS | WIDE).items()}
    return ex.ProfileRegression(data=data, **{"outcome": "ill", "columns": MIXED} | settings)


CASES = {
    "discrete, no selection": {"columns": ["colour", "smokes"], "selection": False, "concentration": 0.7},
    "continuous, with an effect": {"rows": 7, "columns": ["mass", "height"], "fixed_effects": ["dose"]},
    "mixed, continuous outcome": {"rows": 8, "outcome": "score"},
    "wide": {"rows": 6, "columns": list(WIDE)},
    "no feedback": {"rows": 7, "use_outcome": False, "fixed_effects": ["dose"]},
}
SLOWER = {
    "nine rows, with everything": {"fixed_effects": ["dose"]},
    "continuous outcome and an effect": {"rows": 7, "outcome": "score", "fixed_effects": ["dose"]},
    "continuous outcome, no feedback": {"rows": 7, "outcome": "score", "use_outcome": False},
    "continuous outcome and an effect, no feedback": {
        "rows": 7,
        "outcome": "score",
        "fixed_effects": ["dose"],
        "use_outcome": False,
    },
}


def assert_exact(problem, monkeypatch, sweeps, **method):
    monkeypatch.setattr(ledger, "ALLOCATIONS", 10_000)
    monkeypatch.setattr(sampler.findings, "DRAWS", 10_000)
    monkeypatch.setattr(sampler.findings, "MOST_VISITS", 1)
    exact, result = enumerated(problem), run(problem, ex.Gibbs(sweeps=sweeps, warmup=100, **method))
    for name in result.posterior:
        assert_mean(result.posterior[name], exact.means[name])
    for name, chance in exact.selection.items():
        assert_mean(result.posterior[f"relevance[{name}]"] > 0, chance)
        assert result.extras["selection"][name] == np.mean(result.posterior[f"relevance[{name}]"] > 0)
    for count, chance in enumerate(np.bincount(exact.labels.max(axis=1) + 1, exact.chances)):
        if chance > 0.01:
            assert abs(result.extras["clusters"][count] - chance) <= SIGMAS * result.extras["clusters_se"][count]
    drawn, pairs = result.traces["partitions"], np.triu_indices(exact.labels.shape[1], 1)
    together, truly = (labels[:, pairs[0]] == labels[:, pairs[1]] for labels in (drawn, exact.labels))
    for best in np.argsort(-exact.chances)[:5]:
        assert_mean((together == truly[best]).all(axis=1).reshape(4, -1), exact.chances[best])
    for pair in range(0, together.shape[1], 4):
        assert_mean(together[:, pair].reshape(4, -1), exact.chances @ truly[:, pair])
    levels = np.take_along_axis(result.traces["details"][:, result.points.shape[-1] :], drawn.astype(int), axis=1)
    for row in (0, 4, 5):
        risks = special.expit(levels[:, row]) if problem.cohort.binary else levels[:, row]
        assert_mean(risks.reshape(4, -1), exact.risks[row])


@pytest.mark.parametrize("case", CASES)
def test_it_matches_enumeration(case, monkeypatch):
    assert_exact(small(**CASES[case]), monkeypatch, 10_000)


@pytest.mark.long
@pytest.mark.parametrize("case", SLOWER)
def test_it_matches_enumeration_in_longer_runs(case, monkeypatch):
    assert_exact(small(**SLOWER[case]), monkeypatch, 40_000)


@pytest.mark.parametrize("jumps", [0, 30])
def test_each_kind_of_move_is_right_when_it_does_most_of_the_work(jumps, monkeypatch):
    monkeypatch.setattr(sampler, "JUMPS", jumps)
    assert_exact(small(7), monkeypatch, 2500 if jumps else 10_000)


def without_data(problem):
    cohort = problem.cohort
    gaps = {"codes": np.full_like(cohort.codes, -1), "values": cohort.values * NAN, "outcome": cohort.outcome * NAN}
    return pinned(problem, cohort=replace(cohort, **gaps))


def test_with_the_likelihood_off_it_returns_the_prior():
    problem = without_data(ex.ProfileRegression(sample_size=60, noise_covariates=0, simulated_outcome="continuous"))
    draws, cohort = run(problem, ex.Gibbs(sweeps=2500)).posterior, problem.cohort
    assert_mean(draws["concentration"], 2)
    assert_mean(draws["clusters"], stats.gamma(2).expect(lambda a: a * (special.psi(a + 60) - special.psi(a))))
    assert_mean(draws["relevance[diet]"] == 0, 0.5)
    assert_mean(draws["relevance[pulse]"], 0.25)
    effects = draws["effect[age]"] * cohort.fixed_units[0] / cohort.outcome_unit
    assert_mean(np.abs(effects) > 2.5, 2 * stats.t(7).sf(1))
    assert_mean(draws["noise_sd"] < 0.3 * cohort.outcome_unit, stats.invgamma(1, scale=0.05).cdf(0.09))


def test_no_number_of_clusters_is_cut_off():
    problem = without_data(ex.ProfileRegression(sample_size=200, noise_covariates=0, concentration=100))
    expected = np.sum(100 / (100 + np.arange(200)))
    assert expected > 2 * sampler.FIRST_SLOTS
    result = run(problem, ex.Gibbs(sweeps=150, warmup=50, chains=2))
    assert_mean(result.posterior["clusters"], expected)
    assert sum(result.extras["clusters"].values()) == pytest.approx(1)


def test_running_out_of_slots_changes_no_draw_and_the_last_limit_is_an_error(monkeypatch):
    problem, method = ex.ProfileRegression(sample_size=60, concentration=20), ex.Gibbs(sweeps=200, warmup=0, chains=2)
    monkeypatch.setattr(sampler, "MANY", 2)
    roomy = run(problem, method)
    monkeypatch.setattr(sampler, "FIRST_SLOTS", 5)
    cramped = run(problem, method)
    assert np.array_equal(cramped.points, roomy.points)
    assert cramped.extras["clusters"] == roomy.extras["clusters"]
    monkeypatch.setattr(sampler, "MOST_CLUSTERS", 8)
    with pytest.raises(ex.InputError, match="more than 8 clusters"):
        run(problem, method)


def test_without_feedback_the_outcome_cannot_touch_the_partition():
    problem, method = ex.ProfileRegression(sample_size=80, use_outcome=False), ex.Gibbs(sweeps=100, warmup=20)
    plain, shuffled = run(problem, method), run(problem.replace(shuffle_outcome=True), method)
    assert np.array_equal(plain.traces["partitions"], shuffled.traces["partitions"])
    assert "approximately" in repr(plain) and "approximately" in plain.to_dict()["extras"]["targeted"]
    assert not np.array_equal(plain.extras["groups"]["risk"], shuffled.extras["groups"]["risk"])


def test_a_bayes_factor_is_refused_before_any_run(monkeypatch):
    monkeypatch.setattr(ex.ProfileRegression, "gibbs_run", None)
    with pytest.raises(ex.InputError, match="No method gives the evidence of profile-regression"):
        ex.bayes_factor(small(), small(selection=False), progress=False)


def test_it_recovers_a_simulated_truth_from_one_cluster_and_from_many():
    problem = ex.ProfileRegression(sample_size=1000, separation=0.9)
    result, kinds = run(problem, ex.Gibbs(sweeps=300, warmup=100, chains=2)), kinds_of(problem)
    groups, found, profiles = result.extras["partition"], result.extras["groups"], result.extras["profiles"]
    of_kind = [np.bincount(groups[kinds == kind]).argmax() for kind in range(4)]
    assert len(set(of_kind)) == 4
    assert np.mean(groups == np.array(of_kind)[kinds]) > 0.97
    assert all(np.sum(np.bincount(labels) > 50) >= 4 for labels in result.traces["partitions"])
    spreads = (found["q95"] - found["q05"])[of_kind] / 3.29
    assert (np.abs(found["risk"][of_kind] - special.expit(2 * LEVELS)) < SIGMAS * spreads).all()
    assert abs(result.posterior["effect[age]"].mean() - AGE_EFFECT) < SIGMAS * result.posterior["effect[age]"].std()
    assert [name for name, chance in result.extras["selection"].items() if chance > 0.9] == list(TELLING)
    assert profiles["weight"][of_kind] == pytest.approx(75 + 7.2 * np.array([-1.5, 0.5, 2, -0.5]), abs=4 * 8 / 200**0.5)
    assert profiles["smoking"]["current"][of_kind[3]] == pytest.approx(0.9 + 0.1 / 3, abs=4 * 0.25 / 200**0.5)


def test_findings_ignore_labels():
    result = run(ex.ProfileRegression(sample_size=90), ex.Gibbs(sweeps=40, warmup=40))
    labels, details, width = result.traces["partitions"], result.traces["details"].copy(), result.points.shape[-1]
    for each in details:
        each[width:][: int(each[0])] = each[width:][: int(each[0])][::-1].copy()
    again = replace(result, extras={}, traces={})
    sampler.findings.annotate(again, labels.max(axis=1, keepdims=True) - labels, details, quick=False)
    assert np.array_equal(again.extras["groups"]["rows"], result.extras["groups"]["rows"])
    assert sorted(again.extras["groups"]["risk"]) == pytest.approx(sorted(result.extras["groups"]["risk"]))
    assert sorted(again.extras["profiles"]["pulse"]) == pytest.approx(sorted(result.extras["profiles"]["pulse"]))


@pytest.mark.long
@pytest.mark.parametrize("outcome", ["ill", "score"])
def test_the_whole_model_is_calibrated(outcome):
    rng = np.random.default_rng(1)
    data = {name: np.array(values)[rng.integers(9, size=30)] for name, values in COLUMNS.items()}
    data["site"] = rng.choice(["east", "west"], 30, p=[0.7, 0.3])
    problem = ex.ProfileRegression(data=data, outcome=outcome, columns=MIXED, fixed_effects=["dose", "site"])
    method = ex.Gibbs(chains=1, sweeps=1500, warmup=300)
    study = ex.calibrate(problem, method, repeats=1000, seed=1, progress=False)
    assert study.verdict.trusted, study


def test_predictions_repeat_the_links_in_the_data_only_if_the_model_has_learnt_them():
    result = run(ex.ProfileRegression(sample_size=200), ex.Gibbs(sweeps=100, warmup=100))
    generative, rng = Generative.of(result.problem), np.random.default_rng(1)
    fitted = np.array([generative.simulate(point, rng).summaries for point in generative.draws_of(result)[::10]])
    assert (np.abs(fitted.mean(axis=0) - generative.observed.summaries) < SIGMAS * fitted.std(axis=0)).all()
    unfitted = np.array([generative.simulate(point, rng).summaries for point in result.points[0, ::5]])
    assert fitted[:, 1].std() < unfitted[:, 1].std()
    with pytest.raises(ex.InputError, match="use_outcome on"):
        ex.calibrate(result.problem.replace(use_outcome=False), progress=False)
