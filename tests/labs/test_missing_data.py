"""Every claim of the missing-data lab."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

import explorer as ex
from explorer.core.registry import LABS
from explorer.families.household.imputation import ImputedTarget
from explorer.families.household.race import spreads
from explorer.numerics.weights import effective_size
from explorer.ui.content.readouts import readouts
from tests.labs.contests import settings_of
from tests.support import assert_agrees, run

LAB = LABS["missing-data"]
long = pytest.mark.long


@cache
def raced(title=None, **changes):
    return run(*LAB.setup(settings_of(LAB.name, title) | changes), threads=1)


def ends(result, name):
    return result.traces["records"][name].values[:, -1]


def claimed(result, name):
    return np.median(result.traces["records"][name].errors[:, -1])


def assert_centred(result, name):
    assert stats.ttest_1samp(ends(result, name), result.exact.log_evidence).pvalue > 1e-4


def test_a_short_race_agrees_with_the_exact_evidence_and_draws_its_plots():
    result = raced(repeats=2, budget=4096, households=3)
    for name in ("forward", "imputed", "bridge", "chib", "reversible-jump"):
        assert_agrees(result.extras["repeats"][name][0], result.exact.log_evidence)
    assert result.seed == 1 and dict(readouts(LAB, result))["exact"] == f"{result.exact.log_evidence:.3f}"
    assert all(not result.plot(name).frame.blank for name in LAB.plots[:4])


def test_an_entrant_that_cannot_afford_two_draws_gives_no_estimate():
    result = raced(repeats=2, budget=1024, imputations=1024, households=30)
    problem = result.problem
    assert problem.imputed_likelihood(0, 1024).cost > 1e9 * result.extras["seconds_each"] / 1.5
    assert result.extras["repeats"]["imputed"] == [] and len(result.extras["repeats"]["forward"]) == 2
    assert all(not result.plot(name).frame.blank for name in LAB.plots[:4])


def test_a_race_of_hours_is_refused_but_none_that_the_knobs_reach():
    with pytest.raises(ex.InputError, match="could take hours"):
        ex.start(ex.HouseholdEpidemic(largest=10), "missing-data-race")
    ex.start(*LAB.setup({"households": 100, "largest": 7, "missing": 0.9, "interval": 8}))


@long
def test_the_order_of_the_entrants():
    result = raced()
    spread = result.extras["spreads"]
    close = [spread[name] for name in ("forward", "bridge", "chib")]
    assert max(close) < 3 * min(close) and spread["reversible-jump"] > max(close)
    assert spread["joint"] > 10 * spread["forward"] and result.verdict.trusted
    for name in set(spread) - {"joint"}:
        assert_centred(result, name)
        assert 0.4 < spread[name] / claimed(result, name) < 2.5


@long
def test_sixteen_times_the_time_buys_a_quarter_of_the_spread():
    records = raced().traces["records"]
    ratios = [np.divide(*spreads(records[name].values)[[1, 5]]) for name in set(records) - {"joint"}]
    assert np.mean(np.log(ratios)) == pytest.approx(np.log(4), abs=4 * np.sqrt(1 / 11 / 5))


def test_the_variance_of_a_joint_log_weight_grows_with_the_study():
    def variance(households):
        target = ImputedTarget(LAB.problem.replace(households=households), 0, 1, 1, 1)
        return target.log_likelihood(np.tile([-1.2, 0.1], (300, 1))).var()

    assert variance(90) > 3 * variance(9)


@long
def test_with_five_times_the_households_the_joint_space_collapses():
    result = raced("Five times the households")
    misses = ends(result, "joint") - result.exact.log_evidence
    assert misses.max() < 0 and np.median(misses) < -2
    assert_centred(result, "imputed")
    assert result.extras["spreads"]["forward"] < 0.01
    assert result.extras["seconds_each"] == pytest.approx(raced().extras["seconds_each"], rel=0.25)


@long
def test_losing_swabs_widens_the_posterior_but_leaves_the_ranking():
    before, after = raced(), raced("Lose most of the swabs")
    assert int(dict(readouts(LAB, before))["states hidden"].removesuffix("%")) >= 75
    for result in (before, after):
        errors = [claimed(result, name) for name in ("forward", "bridge", "reversible-jump", "imputed", "joint")]
        assert errors[1:] == sorted(errors[1:]) and errors[0] < errors[2]
    assert (after.summary()["sd"] > before.summary()["sd"]).all()
    assert after.problem.likelihood().cost > before.problem.likelihood().cost


def test_with_nothing_hidden_one_imputation_is_exact():
    problem, _ = LAB.setup(settings_of(LAB.name, "Hide nothing"))
    z = np.random.default_rng(1).normal(size=(5, 2))
    assert ImputedTarget(problem, 0, 1, 1, 1).log_likelihood(z) == pytest.approx(problem.target(1, 1).log_likelihood(z))


@long
def test_and_so_the_weights_are_alike():
    shares = [effective_size(each) / len(each) for each in raced("Hide nothing", repeats=2).traces["weights"].values()]
    assert len(shares) == 3 and np.ptp(shares) < 0.15


@long
def test_crowded_houses_favour_imputation():
    result = raced("Two crowded houses", repeats=2)
    problem = result.problem
    assert problem.swabs.sizes.tolist() == [8, 7]
    assert problem.likelihood().cost > 10 * problem.imputed_likelihood(0, result.extras["imputations"]).cost
    assert claimed(result, "imputed") < claimed(result, "forward") / 2


@long
def test_with_ten_parameters_the_summed_out_methods_agree():
    result = raced("Ten parameters", repeats=4)
    assert result.exact is None and result.points.shape[2] == 10
    assert np.ptp([ends(result, name).mean() for name in ("forward", "bridge", "chib")]) < 0.05
    assert effective_size(joint := result.traces["weights"]["joint"]) < 0.1 * len(joint)
