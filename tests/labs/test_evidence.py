"""Every claim in the evidence lab's lesson and experiments."""

import math
from functools import cache

import numpy as np
import pytest

from explorer.core.registry import PLOTS
from explorer.core.running import start
from explorer.labs.evidence import EXPERIMENTS, LAB
from tests.support import SIGMAS, assert_agrees, run

HONEST = ("importance", "nested", "smc", "bridge")


@cache
def outcome(title=None):
    settings = next((each.settings for each in EXPERIMENTS if each.title == title), {})
    result = run(*LAB.setup({"repeats": 2 if title else 8, **settings} | ({"repeats": 2} if title else {})))
    return result, result.extras["repeats"]


def test_the_opening_race():
    result, repeats = outcome()
    exact = result.exact.log_evidence
    scores = np.array([(each.value - exact) / each.se for name in HONEST for each in repeats[name]])
    assert np.sum(abs(scores) < 2) >= 26  # of 32: fewer has a chance under 1 in 1,000
    assert abs(repeats["laplace"][0].value - exact) < 1e-4
    assert all(each.value - 2 * each.se > exact for each in repeats["harmonic-mean"])
    courses = result.traces["race"]
    assert courses["importance"].steps[0] > courses["nested"].steps[0] < courses["bridge"].steps[0]
    assert result.verdict.trusted


def test_a_vague_prior_costs_evidence_but_the_harmonic_mean_and_posterior_ignore_it():
    (before, old), (after, new) = outcome(), outcome("Make the prior vague")
    assert round(before.exact.log_evidence - after.exact.log_evidence, 1) == round(3 * math.log(100), 1) == 13.8
    for name in HONEST:
        assert_agrees(new[name][0], after.exact.log_evidence)
    assert abs(new["harmonic-mean"][0].value - old["harmonic-mean"][0].value) < 3
    assert (abs(before.summary()["mean"] - after.summary()["mean"]) < 0.1 * before.summary()["sd"]).all()


def test_eighteen_peaks_defeat_only_laplace_and_the_harmonic_mean():
    result, repeats = outcome("Eighteen peaks")
    for name in HONEST:
        assert_agrees(repeats[name][0], result.exact.log_evidence)
    assert repeats["laplace"][0].value < result.exact.log_evidence - 2
    assert repeats["harmonic-mean"][0].value > result.exact.log_evidence + 2


@pytest.mark.long
def test_thirty_dimensions_cost_nested_sampling_most():
    result, repeats = outcome("Thirty dimensions")
    growth = {name: finals[0].se / outcome()[1][name][0].se for name, finals in repeats.items()}
    assert max(growth, key=growth.get) == "nested"
    assert repeats["nested"][0].se > 10 * repeats["importance"][0].se
    for finals in repeats.values():
        assert_agrees(finals[0], result.exact.log_evidence)


def test_nobody_finds_the_needle():
    result, repeats = outcome("Hide a needle")
    for finals in repeats.values():
        assert_agrees(finals[0], math.log(0.1) - 4 * math.log(2 * math.pi * 1.09))  # the hill alone
        assert round(result.exact.log_evidence - finals[0].value) == 3
        assert finals[0].se < 0.05


def test_on_real_data_all_agree_but_the_harmonic_mean():
    _, repeats = outcome("Real data")
    best = repeats["importance"][0]
    for name in HONEST:
        assert_agrees(repeats[name][0], best.value, best.se)
    assert abs(repeats["laplace"][0].value - best.value) < 0.1 + SIGMAS * best.se
    assert repeats["harmonic-mean"][0].value > best.value + 10


def test_the_race_marks_the_calls_spent_until_its_first_round_ends():
    race, plot = start(*LAB.setup({"repeats": 2}), seed=1), PLOTS["race"]()
    race.advance(150)
    calls = [each.run.work.count for each in race.entrants.values() if not each.runs_ended]
    assert plot.frame(race.result()).marks["spent"]["text"] == [f"about {sum(calls) / len(calls):,.0f} calls each"]
    while not all(each.runs_ended for each in race.entrants.values()):
        race.advance(1)
    assert "front" not in plot.frame(race.result()).marks
