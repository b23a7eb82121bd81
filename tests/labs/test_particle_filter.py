"""Every claim in the particle filter lab's lesson and experiments."""

from functools import cache

import numpy as np
import pytest

from explorer.core.registry import PLOTS
from explorer.labs.particle_filter import LAB
from explorer.plots.ancestry import lineages
from tests.labs.contests import settings_of
from tests.support import assert_agrees, run


def started(title, seed=1, **changes):
    return run(*LAB.setup(settings_of("particle-filter", title) | changes), seed=seed, threads=1)


@cache
def outcome(title=None):
    """With the errors of enough filters to know their spread to a few per cent."""
    result = started(title, repeats=1500)
    return result, result.traces["estimates"] - result.exact.log_evidence


@cache
def records(title=None):
    return [started(title, seed, repeats=1).traces["record"] for seed in range(12)]


def families(title=None):
    return np.mean([len(np.unique(lineages(record)[0])) for record in records(title)])


def test_the_likelihood_is_unbiased_and_its_log_low_by_half_the_variance():
    result, errors = outcome()
    assert_agrees(result.log_evidence, result.exact.log_evidence)
    assert errors.std() == pytest.approx(1, abs=0.2)
    assert errors.mean() == pytest.approx(-errors.var() / 2, abs=0.12)
    assert np.mean(errors < 0) > 0.6


def test_the_noise_grows_with_the_series():
    short = run(LAB.problem.replace(data=LAB.problem.observed_data()[:25]), LAB.methods[0])
    assert short.extras["log_likelihood_sd"] < 0.75 * outcome()[1].std()


def test_the_ess_plunges_in_1899_and_1913():
    years, flows = LAB.problem.observation_times(), LAB.problem.observed_data()
    assert years[flows.argmin()] == 1913
    assert flows[years < 1899].mean() - flows[years >= 1899].mean() > 200
    assert {1899, 1913} <= set(years[np.mean([record.ess for record in records()], axis=0).argsort()[:4]])


def test_families_only_ever_die_out():
    assert 2 < families() < 9
    counts = [len(np.unique(lineages(records()[0].until(count))[0])) for count in range(1, 101)]
    assert counts[0] == 100
    assert (np.diff(counts) <= 0).all()
    text = PLOTS["ancestry"]().frame(started(None, 0, repeats=1)).marks["count"]["text"]
    assert text == [f"Families left: {counts[-1]} of 100"]


def test_without_resampling_one_particle_takes_all():
    assert families("Never resample") == 100
    assert np.median([record.ess[-1] for record in records("Never resample")]) < 2
    assert np.median(outcome("Never resample")[1]) < -20


def test_four_times_the_particles_halve_the_spread_and_quarter_the_gap():
    before, after = outcome()[1], outcome("Four times the particles")[1]
    assert after.std() / before.std() == pytest.approx(0.5, abs=0.06)
    assert after.mean() / before.mean() == pytest.approx(0.25, abs=0.12)


def test_needless_resampling_costs_families_and_adds_noise():
    assert families("Resample at every step") < families()
    assert outcome("Resample at every step")[1].std() > 1.1 * outcome()[1].std()


def test_sharp_observations_defeat_blind_particles_but_not_guided_ones():
    (blind, wide), (guided, narrow) = outcome("Sharpen the observations"), outcome("Let the particles look ahead")
    assert blind.extras["resamplings"] > 90
    assert wide.std() > 5 * outcome()[1].std()
    assert narrow.std() < wide.std() / 20
    assert guided.extras["resamplings"] < 10


def test_backward_paths_start_from_dozens_of_places():
    result = started("Go back for better paths", repeats=2)
    exact = result.traces["exact_states"]
    assert len(np.unique(result.traces["paths"][:, 0])) >= 24
    assert np.mean(abs(result.extras["smoothed_mean"] - exact.smoothed_mean) / exact.smoothed_sd) < 0.3
