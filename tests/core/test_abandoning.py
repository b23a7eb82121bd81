"""A long compiled step ends early once its run is given up, but never for a mere pause."""

import numpy as np
import pytest

import explorer as ex
from explorer.core import run as running
from explorer.core.stopping import OVERDUE, holding


@pytest.fixture(autouse=True)
def every_step_is_long(monkeypatch):
    monkeypatch.setattr(running, "PATIENCE_SECONDS", -1.0)


def started():
    return ex.start("normal-mean", ex.BSL(simulations=20), seed=1)


def test_a_run_that_is_given_up_stops_within_its_step_and_can_still_be_shown():
    run = started()
    with holding(OVERDUE, lambda: True):
        run.advance(100, lambda _: False)
    assert run.cut_short
    assert run.steps < 100
    assert run.result().steps == run.steps


def test_a_pause_leaves_the_run_as_its_seed_would_repeat_it():
    paused, unbroken = started(), started()
    paused.advance(100, lambda _: True)
    unbroken.advance(100)
    assert not paused.cut_short
    np.testing.assert_array_equal(paused.result().points, unbroken.result().points)
