"""Whether the default error bars mean what they say."""

import numpy as np
import pytest

import explorer as ex
from tests.samplers.cases import each, normal, solve
from tests.support import SIGMAS

SEEDS = 100


@pytest.mark.long
@each(["nested", "smc", "tempering", "bridge", "importance"])
def test_default_intervals_cover_the_truth(method):
    problems = [ex.Gaussian(), ex.Eggbox(), ex.Shells(), ex.Funnel(), ex.LinearRegression()]
    cases = {problem.key: (problem, problem.exact().log_evidence) for problem in problems} | {"normal": normal()[:2]}
    covered, doubted = dict.fromkeys(cases, 0), dict.fromkeys(cases, 0)
    for name, (problem, truth) in cases.items():
        for seed in range(SEEDS):
            result = solve(problem, method, seed)
            result.exact = None  # a user's run has no exact answer to warn it
            estimate, trusted = result.log_evidence, result.verdict.trusted
            # A run that disowns its interval is not held to it, but few may.
            covered[name] += bool(not trusted or abs(estimate.value - truth) <= 1.96 * estimate.se)
            doubted[name] += not trusted
    report = f"of {SEEDS} runs, covered or doubted: {covered}; doubted: {doubted}"
    print(method, report)
    assert min(covered.values()) >= 0.85 * SEEDS, report
    assert np.mean(list(covered.values())) >= 0.92 * SEEDS, report
    assert max(doubted.values()) <= 0.05 * SEEDS, report


@pytest.mark.long
@each(["importance", "bridge", "chib-jeliazkov"])
def test_errors_hold_on_a_thin_curved_ridge(method):
    problem = ex.Banana(bend=2, thickness=0.05)
    estimates = [solve(problem, method, seed).log_evidence for seed in range(SEEDS)]
    scores = [(each.value - problem.exact().log_evidence) / each.se for each in estimates]
    assert np.mean(np.square(scores)) == pytest.approx(1, abs=SIGMAS * np.sqrt(2 / SEEDS))
