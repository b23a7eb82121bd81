"""Every claim of the abc-gibbs lab."""

from functools import cache

import numpy as np
import pytest

import explorer as ex
from explorer.core.plotting import plot_class
from explorer.core.registry import LABS
from tests.labs.contests import settings_of
from tests.support import SIGMAS, assert_mean, run

LAB = LABS["abc-gibbs"]


@cache
def tried(title, **changes):
    settings = settings_of("abc-gibbs", title) | changes
    return run(*LAB.setup(settings if "method" in settings else settings | {"group_counts": []}), threads=1)


def widths(problem, draws):
    return draws.reshape(-1, 1 + problem.groups).std(axis=0) / problem.posterior.sds


def test_it_opens_on_a_right_answer_and_a_wrong_one_of_equal_cost():
    result = tried(None)
    assert result.warnings == [] and result.extras["error"] < 0.1 and result.extras["plain_error"] > 1
    pairs = 16 + 18 + len(range(24, 401, 8))  # all of the warm-up's winners, the next 18, and then every eighth
    assert result.work.count == 2 * result.extras["by_groups"][0]["simulations"] == 2 * 4 * (416 * 60 + 2 * pairs) * 2


def test_its_plain_abc_is_rejection():
    result = run(
        ex.HierarchicalNormal(groups=2), ex.ABCGibbsContest(candidates=5, warmup=0, sweeps=50, group_counts=[])
    )
    count = result.extras["by_groups"][0]["simulations"]
    table = run(result.problem, ex.ABCRejection(simulations=count)).traces["sieve"].table
    scales = ex.start(result.problem, result.method, seed=1).pairs[2].metric.survey.scales
    nearest = np.linalg.norm((table.summaries - result.problem.sample.means) / scales, axis=1).argsort()[:200]
    np.testing.assert_array_equal(result.traces["plain"], result.problem.prior.from_normal(table.z[nearest]))


def test_chance_alone_gives_200_draws_an_error_near_nine_hundredths():
    problem = ex.HierarchicalNormal(groups=400)
    draws = np.random.default_rng(1).normal(problem.posterior.means, problem.posterior.sds, (200, 401))
    assert problem.error_of(draws) == pytest.approx(0.09, abs=0.015)


@pytest.mark.long
def test_two_groups_and_fifty():
    few, many = tried("Keep two groups"), tried("Go to fifty")
    assert max(few.extras["error"], few.extras["plain_error"]) < 0.2
    plain, exact = many.traces["plain"], many.problem.posterior
    assert many.extras["by_groups"][0]["simulations"] > 100_000 and len(plain) == 200
    assert widths(many.problem, plain)[1:].mean() > 2 and np.polyfit(exact.means, plain.mean(axis=0), 1)[0] < 0.5
    assert many.extras["error"] < many.extras["plain_error"] / 10
    assert f"mu[{np.abs(exact.means[1:] - exact.means[0]).argmax()}] misses" in many.verdict.text


def test_few_candidates_pull_the_outer_groups_in_and_one_gives_the_prior():
    result = tried("Starve it")
    exact = result.problem.posterior.means
    pulls = result.posterior["mu"].mean(axis=(0, 1)) - exact[1:]
    assert pulls[exact[1:].argmax()] < -2 * np.median(np.abs(pulls)) and pulls[exact[1:].argmin()] == pulls.max()
    assert widths(result.problem, result.points).min() > 1.2 and "Raise candidates" in result.verdict.text
    blind = tried("Starve it", candidates=1).draws
    for name, variance in (("alpha", 1), ("mu[2]", 2)):
        assert_mean(blind[name], 0)
        assert_mean(blind[name] ** 2, variance)


@pytest.mark.long
def test_incompatible_updates_fool_r_hat_but_depend_on_their_order():
    """With exact updates, alpha is N(mu[0] / 2, 1/2) and each mu[j] is N((alpha + y[j]) / 2, 1/2)."""
    result = tried("Update alpha from one group")
    alpha, mu = result.draws["alpha"], result.posterior["mu"].mean(axis=2)
    assert result.summary()["rhat"].max() < 1.01 and "order of the blocks" in result.verdict.text
    assert widths(result.problem, result.points)[0] > 2
    spread, average = 2 / 3, 1 / 6 + 1 / 40  # the variances of alpha and of the mean of mu
    for backward, covariance in enumerate([(spread / 4 + 1 / 40) / 2, spread / 2]):
        own, exact = np.s_[backward::2], covariance / np.sqrt(spread * average)
        assert np.corrcoef(alpha[own].ravel(), mu[own].ravel())[0, 1] == pytest.approx(
            exact, abs=SIGMAS * (1 - exact**2) / np.sqrt(alpha[own].size / 2)
        )
        assert round(exact, 1) == 0.9 if backward else exact < 0.4
        assert_mean(alpha[own], mean := result.problem.sample.means[0] / 3)
        assert_mean((alpha[own] - mean) ** 2, spread)


def test_regression_repairs_plain_abc_here():
    adjusted = tried("Give plain ABC a regression")
    assert adjusted.extras["error"] < 0.2 and adjusted.revise(adjust=False).extras["error"] > 1


@pytest.mark.long
def test_a_poor_summary_passes_every_check_and_is_too_wide():
    values = np.random.default_rng(1).normal(size=(4, 10))
    group = ex.Block(lambda theta, j, rng: rng.normal(theta["mu"][j], 1), lambda theta, j, data: data[j, 0], each=True)
    common = ex.Block(lambda theta, rng: rng.normal(theta["alpha"], 0.5), lambda theta: theta["mu"].mean())
    prior, blocks = ex.HierarchicalNormal(groups=4).prior, {"mu": group, "alpha": common}
    result = run(ex.Model(prior, simulate=lambda theta, rng: values, blocks=blocks, data=values), "abc-gibbs")
    assert result.warnings == [] and result.posterior["mu"].std(axis=(0, 1)).min() > 2 / np.sqrt(11)


@pytest.mark.parametrize("data", [None, {"site": list("aabbbc"), "y": [1.0, 2, 5, 4, 7, 3]}])
def test_the_plots_draw_from_the_first_step(data):
    started = ex.start(*LAB.setup({"data": data, "scan": "both" if data is None else "backward"}), seed=1, threads=1)
    for steps in (0, 1, 6):
        started.advance(steps)
        frames = [plot_class(name)().frame(started.result(250)) for name in LAB.plots[:4]]
        assert all(np.isfinite([*frame.x.limits(), *frame.y.limits()]).all() for frame in frames)
    assert not any(frame.blank for frame in frames)
