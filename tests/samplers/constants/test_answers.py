"""Each method against the enumerated 3 x 3 Potts model, observed and hidden."""

import numpy as np
import pytest

import explorer as ex
from explorer.samplers.constants.forgetting import longest
from explorer.samplers.constants.moves import BY_ONE_STEP, BY_TELESCOPE
from tests.samplers.constants.sticky import Sticky
from tests.support import assert_mean, run


def assert_posterior(result, mean, sd):
    assert_mean(result.draws["beta"], mean)
    assert_mean((result.draws["beta"] - mean) ** 2, sd**2)


def test_the_oracle_has_its_known_values():
    assert Sticky().log_constant(np.ones((1, 1))) == pytest.approx(15.482234)
    assert Sticky().moments() == pytest.approx((1.0567, 0.4257), abs=1e-4)


PROBLEMS = [Sticky(), Sticky(seen=12, law="gamma", reach=6), Sticky(noise=1.5, law="normal")]


@pytest.mark.parametrize("problem", PROBLEMS, ids=repr)
@pytest.mark.parametrize("method", [ex.Exchange(), ex.ABC(tolerance=0)], ids=repr)
def test_exact_methods_are_exact_and_say_so(problem, method):
    result = run(problem, method)
    assert_posterior(result, *problem.moments())
    assert (result.targeted, result.extras["accuracy"], result.warnings) == ("", "exact", [])


@pytest.mark.parametrize("problem", PROBLEMS, ids=repr)
@pytest.mark.parametrize("method", [ex.PathSampling(), ex.PathSampling(table=False), ex.NoisyHMC(draws=30)], ids=repr)
def test_approximate_methods_come_within_the_error_of_a_usual_run(problem, method):
    result = run(problem, method.replace(sweeps=1000))
    assert_posterior(result, *problem.moments())
    assert "approximated by" in result.targeted and result.extras["accuracy"] == "approximate"


@pytest.mark.parametrize("method", [ex.Exchange(draws=10), ex.NoisyHMC(draws=30, ratio="single-step")], ids=repr)
def test_a_mean_of_ratios_keeps_the_spread_too(method):
    problem = Sticky(law="normal")
    assert_posterior(run(problem, method.replace(sweeps=1000)), *problem.moments())


@pytest.mark.parametrize("estimate", [BY_TELESCOPE, BY_ONE_STEP])
def test_both_estimates_of_the_ratio_are_right_on_average(estimate):
    problem = Sticky(law="normal")
    trails = np.concatenate(run(problem, ex.NoisyHMC(draws=30, leapfrogs=3, sweeps=128)).traces["trails"])
    exact = problem.log_constant(trails[:, 0, :1]) - problem.log_constant(trails[:, -1, :1])
    assert_mean(np.exp(trails[:, -1, estimate] - exact).reshape(4, -1), 1)


def test_the_penalty_offsets_the_noise_of_a_short_path():
    """Without it the variance is 14% too large."""
    problem = Sticky(noise=1.5, law="normal")
    assert_posterior(run(problem, ex.PathSampling(table=False, draws=3, sweeps=10_000)), *problem.moments())


@pytest.mark.parametrize("method", [ex.Exchange(table=True), ex.ABC(table=True)], ids=repr)
def test_normal_draws_from_a_table_are_close_where_the_statistic_is_central(method):
    result = run(Sticky(), method.replace(sweeps=4000 if method.key == "abc" else 700))
    assert_mean(result.draws["beta"], 1.0567)
    assert result.targeted


def test_averaging_ratios_raises_the_acceptance():
    """Both take the same random walk, which plain exchange does not."""
    two, ten = (run(Sticky(noise=1.5), ex.Exchange(draws=draws, sweeps=4000)) for draws in (2, 10))
    assert ten.extras["acceptance"] > two.extras["acceptance"]


@pytest.mark.parametrize("method", [ex.Exchange(), ex.ABC()], ids=repr)
def test_auxiliary_chains_are_lengthened_until_they_forget(method):
    problem = Sticky(memory=0.9, seen=10, law="gamma")
    result = run(problem, method.replace(sweeps=1500 if method.key == "exchange" else 15_000))
    assert 0.9 ** result.extras["auxiliary"] < 0.05
    assert_mean(result.draws["beta"], problem.moments()[0])


def test_a_stated_length_that_is_too_short_is_kept_and_doubted():
    problem = Sticky(memory=0.9, seen=12, law="gamma")
    result = run(problem, ex.Exchange(auxiliary=1))
    assert result.draws["beta"].mean() < problem.moments()[0] - problem.moments()[1]
    assert "too short" in result.verdict.text and result.extras["auxiliary"] == 1


def test_a_model_that_hardly_forgets_gets_the_longest_chains_and_a_doubt():
    problem = Sticky(memory=0.996)
    result = run(problem, ex.Exchange(sweeps=100, warmup=64))
    assert result.extras["auxiliary"] == longest(problem.field())
    assert "too short" in result.verdict.text


def test_work_counts_every_simulation():
    result = run(Sticky(memory=0.1, law="normal"), ex.NoisyHMC(auxiliary=3, draws=4, warmup=0, sweeps=50, chains=2))
    parts = result.extras["work"]
    assert parts["simulation"] == 2 * 50 * 6 * 4 * 3
    assert result.work.count == sum(parts.values()) and parts["checks"] > 0


@pytest.mark.parametrize("method", [ex.Exchange(), ex.NoisyHMC(), ex.ABC(table=True)], ids=repr)
def test_draws_depend_on_neither_threads_nor_chunks(method):
    problem, method = Sticky(memory=0.5, noise=2), method.replace(sweeps=50, warmup=70)
    stepped = ex.start(problem, method, seed=1, threads=1)
    while not stepped.finished:
        stepped.advance(7)
    assert stepped.result().points.tobytes() == run(problem, method, threads=2).points.tobytes()


def test_a_model_with_no_pseudo_likelihood_is_refused_or_passed_over():
    with pytest.raises(ex.InputError, match="no pseudo-likelihood"):
        run(Sticky(), ex.PseudoLikelihood())
    assert "pseudo-likelihood" not in run(Sticky(), ex.ConstantContest(budget=2000)).extras["entrants"]


def test_the_default_budget_outlasts_a_warm_up_that_turns_out_dear(monkeypatch):
    monkeypatch.setattr("explorer.samplers.constants.contest.USUAL_COST", 1e7)
    result = run(Sticky(memory=0.9), ex.ConstantContest(entrants=["exchange", "abc"]))
    exchange, abc = result.extras["entrants"].values()
    assert exchange.effective > 50 and abc.effective > 10
    assert exchange.work == pytest.approx(abc.work, rel=0.02)


def test_contenders_that_simulate_spend_the_same_and_a_table_is_charged_once():
    names = ["exchange", "noisy-hmc", "path-sampling", "abc-table"]
    result = run(Sticky(), ex.ConstantContest(entrants=names, budget=100_000))
    shown = result.extras["entrants"]
    assert [shown[name].work for name in names[:2]] == pytest.approx([100_000] * 2, rel=0.01)
    assert shown["path-sampling"].cost > shown["path-sampling"].table == shown["abc-table"].table > 0
    assert result.work.count == pytest.approx(sum(each.work for each in shown.values()) - shown["abc-table"].table)
    for each in shown.values():
        assert abs(each.mean - 1.0567) < 4 * 0.4257 / np.sqrt(min(each.effective, 2000))


def test_exchange_stays_exact_when_its_proposals_follow_the_hidden_state():
    problem = Sticky(noise=3.0, law="normal")
    assert_posterior(run(problem, ex.Exchange(sweeps=20_000)), *problem.moments())
