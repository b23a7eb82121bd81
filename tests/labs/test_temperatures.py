"""Every claim in the temperatures lab's lesson and experiments."""

import math

import numpy as np
import pytest
from contourpy import contour_generator

import explorer as ex
from explorer.labs.temperatures import EXPERIMENTS, LAB
from explorer.labs.temperatures.cloud import Surface
from tests.support import assert_agrees, run


def outcome(title):
    return run(*LAB.setup(next(each.settings for each in EXPERIMENTS if each.title == title)))


def peaks_held(thetas):
    return len(np.unique(np.round(thetas / (2 * math.pi)), axis=0))


def test_the_curve_rises_and_passes_through_the_evidence_at_the_single_temperature():
    result = run(*LAB.setup({}))
    betas, means = result.traces["heat"]
    assert (np.diff(means) > 0).all()
    above = np.searchsorted(betas, result.extras["single_temperature"])
    assert means[above - 1] < result.exact.log_evidence < means[above]
    assert_agrees(result.extras["thermodynamic_integration"], result.exact.log_evidence)


def test_a_wider_prior_lowers_the_evidence_but_hardly_wbic():
    narrow, wide = (run(*LAB.setup({"problem": "gaussian", "prior_width": width})) for width in (3, 300))
    assert narrow.log_evidence.value - wide.log_evidence.value > 9
    assert abs(narrow.extras["wbic"] - wide.extras["wbic"]) < 0.5


def test_without_moves_the_sample_size_looks_healthy_while_points_collapse():
    result = outcome("Forbid the particles to move")
    assert min(result.extras["stage_ess"]) > 0.84
    assert len(np.unique(result.points[0], axis=0)) < 12
    assert peaks_held(result.points[0]) < 9
    assert not result.verdict.trusted


def test_a_hurry_saves_temperatures_and_costs_precision():
    calm, hurried = run(*LAB.setup({})), outcome("Cool in a hurry")
    assert len(hurried.extras["stage_ess"]) < len(calm.extras["stage_ess"]) / 3
    assert_agrees(hurried.log_evidence, hurried.exact.log_evidence)
    assert hurried.log_evidence.se > calm.log_evidence.se
    misses = [abs(each.extras["thermodynamic_integration"].value - calm.exact.log_evidence) for each in (calm, hurried)]
    assert misses[1] > 10 * misses[0]


def test_nested_sampling_gives_the_curve_and_parts_into_islands_tighter_than_the_posterior():
    result = outcome("Shrink instead of cooling")
    waves = np.cos((np.arange(300) + 0.5) / 300 * math.pi)
    heights = ((2 + np.outer(waves, waves)) ** 5).ravel()
    for beta, mean in list(zip(*result.traces["heat"], strict=True))[-12::4]:
        assert mean == pytest.approx(np.average(heights, weights=np.exp(beta * (heights - 243))), rel=0.01)
    live = result.traces["stages"][-1].states
    assert peaks_held(result.problem.prior.from_normal(live[:, 1:])) == 18
    assert live[:, 0].min() > result.log_likelihood.mean()


def test_tempering_misses_a_phase_transition_that_nested_sampling_follows():
    cooled, nested = outcome("A phase transition"), outcome("The same spike, by nested sampling")
    assert_agrees(cooled.log_evidence, math.log(0.1) - 5 * math.log(2 * math.pi * 1.09))  # the hill alone
    assert round(cooled.exact.log_evidence - cooled.log_evidence.value) == 3
    assert_agrees(nested.log_evidence, nested.exact.log_evidence)
    assert np.diff(nested.traces["heat"][1])[-3:].sum() > 20


def test_thinned_contours_still_follow_the_shells():
    surface = Surface.of(ex.Shells())
    generator = contour_generator(surface.x, surface.y, surface.heights)
    whole = [line for level in surface.levels for line in generator.lines(level)]
    x, y = surface.contours(surface.levels)
    assert np.isnan(x).sum() == len(whole) + 1
    assert len(x) < sum(map(len, whole)) / 2
    length = sum(np.hypot(*np.diff(line.T)).sum() for line in whole)
    assert np.nansum(np.hypot(np.diff(x), np.diff(y))) == pytest.approx(length, rel=0.02)
