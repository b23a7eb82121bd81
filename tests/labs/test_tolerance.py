"""Every claim in the tolerance lab's lesson and experiments."""

import math
from functools import cache

import numpy as np
import pytest
from scipy import stats

from explorer.labs.tolerance import EXPERIMENTS, LAB
from explorer.plots.simulated.error import Reference
from explorer.plots.simulated.tolerance_cost import curves
from tests.support import SIGMAS, assert_mean, run


def settings(title):
    return next(each.settings for each in EXPERIMENTS if each.title == title)


def outcome(title):
    return run(*LAB.setup(settings(title)))


@cache
def opening(problem="normal-mean"):
    return run(*LAB.setup({"problem": problem}))


def assert_follows(result, mean, sd):
    draws = result.draws["theta"]
    assert abs(draws.mean() - mean) < SIGMAS * sd / math.sqrt(result.effective)
    assert abs(draws.std() / sd - 1) < SIGMAS / math.sqrt(2 * result.effective)


def accepted(result):
    return result.traces["generations"][-1]


def test_one_table_gives_the_exact_abc_posterior_from_the_prior_down_to_the_exact_one():
    problem = opening().problem
    for tolerance in (10, 0.8, 0.05):
        revised = opening().revise(tolerance=tolerance)
        assert revised.work == opening().work
        assert_follows(revised, *problem.exact_abc(tolerance)[1:])
    assert problem.exact_abc(10)[1:] == pytest.approx((0, 1), abs=1e-3)
    assert problem.exact_abc(0.05)[1:] == pytest.approx((10 / 11, 11**-0.5), abs=2e-3)


@pytest.mark.parametrize("summaries", [["mean"], ["mean", "noise"], ["mean", "variance", "noise"]])
def test_halving_the_tolerance_doubles_the_cost_for_each_summary(summaries):
    wide, narrow = (accepted(opening().revise(summaries=summaries, tolerance=each)).hits for each in (0.2, 0.1))
    assert abs(math.log(wide / narrow / 2 ** len(summaries))) < SIGMAS / math.sqrt(narrow)


def test_an_exact_match_keeps_nothing_and_the_error_is_least_with_many_draws():
    assert not outcome("Ask for an exact match").points.size
    found = curves(opening())
    best = found.errors.argmin()
    assert opening().steps / found.costs[best] > 300
    assert min(found.errors[0], found.errors[-1]) > 2 * found.errors[best]


def test_the_error_is_the_largest_gap_in_cumulative_probability():
    draws = accepted(opening()).accepted
    gap = stats.kstest(draws.z[:, 0], stats.norm(10 / 11, 11**-0.5).cdf).statistic
    assert Reference.known(opening().problem).error(opening().problem, draws) == pytest.approx(gap, abs=0.01)


def test_useless_summaries_widen_the_posterior():
    burdened = outcome("Add useless summaries")
    plain = burdened.revise(summaries=["mean"])
    reach = [np.abs(accepted(each).accepted.summaries[:, 0] - 1).max() for each in (burdened, plain)]
    assert reach[0] > 10 * reach[1]
    assert_follows(plain, 100 / 101, 101**-0.5)
    assert round(burdened.draws["theta"].std() / 101**-0.5) == 2


def test_regression_is_exact_for_the_normal_mean_and_partial_for_ma2():
    result = outcome("Let regression do the work")
    assert round(5 * result.extras["acceptance"]) == 4
    assert_follows(result, 10 / 11, 11**-0.5)
    found = curves(opening("ma2").revise(adjust=True))
    near_two = np.abs(found.tolerances - 2).argmin()
    assert 0.1 < found.adjusted[near_two] < found.errors[near_two]


def test_generations_cost_less_than_rejection_but_cannot_undo_the_summaries():
    result = outcome("Shrink it in generations")
    table = run(*LAB.setup(settings("Shrink it in generations") | {"method": "abc-rejection", "simulations": 10**6}))
    assert accepted(result).tolerance == 0.02
    assert abs(math.log(4000 * table.extras["acceptance"])) < SIGMAS / math.sqrt(accepted(table).hits)
    found = curves(result)
    assert found.costs[-1] < 1 / table.extras["acceptance"] / 5
    assert (np.diff(found.tolerances) < 0).all()
    assert found.errors[-3:].min() > 0.2


def test_mcmc_has_the_same_target_and_moves_less_at_a_smaller_tolerance():
    wide, narrow = (run(*LAB.setup({"method": "abc-mcmc", "tolerance": each})) for each in (0.8, 0.1))
    assert_mean(wide.draws["theta"], wide.problem.exact_abc(0.8).mean)
    assert narrow.extras["acceptance"] < wide.extras["acceptance"] / 2


def test_the_total_chooses_the_wrong_model_and_the_log_factorials_put_it_right():
    result = outcome("Choose a model by the total")
    by_total, by_all = (1 / (1 + math.exp(-result.problem.exact_log_bayes_factor(only))) for only in (True, False))
    assert (result.extras["tolerance"], round(by_total, 2), round(by_all, 4)) == (0, 0.56, 0.0013)
    for each, truth in ((result, by_total), (result.revise(summaries=["total", "log factorials"]), by_all)):
        chose_poisson = int(np.sum(each.draws["model"] == 0))
        assert stats.binomtest(chose_poisson, each.draws["model"].size, truth).pvalue > 1e-4
        assert each.effective > 30
