"""Every claim in the yeast lab's lesson and experiments. Those on the approximation's posterior are in test_growth."""

from functools import cache

import numpy as np
import pytest

import explorer as ex
from explorer.core.registry import PLOTS
from explorer.labs.yeast import EXPERIMENTS, LAB
from explorer.labs.yeast.verdicts import chances, effect_draws, selected, truly_differ
from explorer.plots.live import LiveFigure
from tests.support import SIGMAS, run


@cache
def opening():
    return run(*LAB.setup({}))


def shortened(settings, sweeps=1000):
    """The same posterior, to less precision. A long test runs each experiment to its end."""
    return run(*LAB.setup({**settings, "sweeps": sweeps}))


def outcome(title, sweeps=1000):
    return shortened(next(each.settings for each in EXPERIMENTS if each.title == title), sweeps)


def false_selections(result):
    return np.flatnonzero(selected(result) & ~truly_differ(result))


def test_the_opening_run_finds_the_six_and_shrinks_the_rest():
    result = opening()
    odd, truth, draws = truly_differ(result), result.problem.plate.true_effects, effect_draws(result)
    assert result.finished and result.verdict.trusted and result.warnings == []
    assert odd.sum() == 6 and chances(result)[odd].min() > 0.98 and not false_selections(result).size
    assert abs(draws.mean(axis=0)[:, ~odd]).max() < 0.05
    assert (abs(draws.mean(axis=0) - truth) < SIGMAS * draws.std(axis=0))[:, odd].all()
    assert result.extras["expected_false"] == pytest.approx((1 - result.posterior["differs"][..., odd]).sum(2).mean())


def test_lone_colonies_lower_the_chances():
    result = outcome("One colony a strain", 2500)
    assert (chances(result) > 0.9).sum() == 1
    assert selected(result).sum() == 4 and not false_selections(result).size


def test_before_the_plateau_only_rates_can_be_told_apart():
    result = outcome("Stop before the plateau", 2000)
    rates, capacities = result.problem.plate.true_effects
    assert np.array_equal(selected(result), abs(rates) > 0.25) and selected(result).sum() == 3
    hidden = chances(result)[(rates == 0) & (capacities != 0)]
    assert len(hidden) == 2 and hidden.max() < 0.15
    low, high = np.quantile(result.posterior["capacity"], [0.05, 0.95])
    assert high > 3 * low
    assert any("far from their plateau" in remark for remark in result.remarks)


def test_a_plate_of_equals_lowers_the_share():
    result = outcome("Nothing differs")
    assert chances(result).max() < 0.1
    assert result.problem.expected_share == 0.2 and result.posterior["share"].mean() < 0.05


def test_a_wide_slab_keeps_only_the_largest_effects():
    result = outcome("A slab a hundred times wider")
    assert result.problem.slab_width == 100 * LAB.problem.slab_width
    largest = np.argsort(np.hypot(*result.problem.plate.true_effects))[-3:]
    assert set(np.flatnonzero(selected(result))) == set(largest)


def test_the_rim_fools_neighbouring_replicates():
    result = outcome("The edge of the plate")
    plate = result.problem.plate
    outer = np.unique(plate.strain_of[np.isin(plate.places[0], [0, plate.places[0].max()])])
    assert not truly_differ(result)[outer].any() and chances(result)[outer].min() > 0.85
    assert len(false_selections(result)) > 4 * result.extras["expected_false"]
    assert any("on the rim" in remark for remark in result.remarks)


def test_scattering_turns_the_rim_into_noise():
    result = outcome("The same edge, with colonies scattered")
    assert not false_selections(result).size
    assert result.posterior["capacity_spread"].mean() > 2 * opening().posterior["capacity_spread"].mean()
    assert chances(result)[truly_differ(result)].min() < 0.8


def test_heavy_noise_lowers_the_capacity_and_brings_a_warning():
    result = shortened({"process_noise": 1.2, "differing": 0}, 300)
    assert np.log(0.15 / result.posterior["capacity"].mean()) > 1.2**2 / (4 * 3)
    assert "too noisy for the linear noise approximation" in result.verdict.text


@pytest.mark.long
@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda each: each.title)
def test_each_experiment_runs_to_chains_that_agree(experiment):
    result = run(*LAB.setup(experiment.settings))
    assert result.finished and result.verdict.trusted


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_plot_draws_every_kind_of_plate():
    gappy = {"hours": [0, 1, 2, 3, 5], "<b>$a$": [np.nan, 2, 3, 4, 4], "b" * 50: [1, 2, np.nan, 4, 5]}
    cases = [({}, 0), ({}, 20), ({"strains": 120}, 2), ({"data": gappy}, 20)]
    results = [run(ex.YeastGrowth(**settings), steps=steps) for settings, steps in cases]
    for name in LAB.plots:
        live = LiveFigure(PLOTS[name]())
        for result in results:
            live.show(live.plot.frame(result))
            assert live.figure.x_range.start < live.figure.x_range.end
            assert live.figure.y_range.start < live.figure.y_range.end
            assert all(readout(result) is None or len(readout(result)) == 2 for readout in LAB.readouts)
        results[1].plot(name)
