"""Every lab at every setting's extremes, and under quick random changes."""

import faulthandler
import random
import sys
from contextlib import suppress

import numpy as np
import pytest

from explorer.core.plotting import plot_class
from explorer.core.registry import LABS
from explorer.core.running import run
from explorer.errors import InputError
from explorer.ui.parts.widgets import stops
from tests.support import wait_for
from tests.ui.extremes import cases, check_frame, drive, ends
from tests.ui.visits import watched

pytestmark = [pytest.mark.usefixtures("classroom"), pytest.mark.filterwarnings("error::RuntimeWarning")]

QUICK = ("first-steps", "vague-priors")
LABS_QUICK_OR_LONG = [pytest.param(name, marks=() if name in QUICK else pytest.mark.long) for name in LABS]
PAIR = {"problem", "method"}
CHANGES, HANG_SECONDS = 25, 3600


@pytest.fixture(autouse=True)
def watchdog():
    """A kernel that never returns cannot be failed any other way."""
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.mark.parametrize("name", LABS_QUICK_OR_LONG)
def test_every_extreme_is_shown_or_refused(name):
    faults = {}
    for link, settings in cases(LABS[name]).items():
        try:
            outcome = drive(LABS[name], settings)
            assert settings.keys() > PAIR or not outcome.refusal, outcome.refusal  # a pair as it opens must run
        except Exception as error:
            faults[link] = repr(error)
    assert faults == {}


def _random_change(session, rng):
    """A move of a knob or a menu, and whether it is a drag."""
    lab, owners = session.lab, (session.problem, session.method)
    menus = {"problem": lab.problems, "method": lab.methods_for(session.problem)}
    moves = [(name, [each.key for each in choices], False) for name, choices in menus.items()]
    moves.append(("seed", range(5), False))
    for owner in owners:
        for name, parameter in owner.declared().items():
            slides = bool(getattr(parameter, "softbounds", None))
            if name in lab.knobs and (values := stops(parameter) if slides else ends(lab, owner, name)):
                moves.append((name, values, slides))
    name, values, dragged = rng.choice(moves)
    return {name: rng.choice(values)}, dragged


@pytest.mark.parametrize("name", LABS_QUICK_OR_LONG)
def test_after_quick_random_changes_the_last_settings_are_shown(name, caplog):
    lab, rng, shots = LABS[name], random.Random(name), []

    def picture(result):
        frames = {}
        for plot in (plot_class(each)() for each in lab.drawable(result.problem, result.method)[:4]):
            check_frame(plot.title, frames.setdefault(plot.title, plot.frame(result)), plot.all_layers)
        return frames

    def settled():
        shots.extend(filter(None, [session.take()]))
        return shots and shots[-1].job is session.job and (shots[-1].error or shots[-1].result)

    session = watched(lab, picture)
    session.restart()
    for _ in range(CHANGES):
        with suppress(InputError):
            session.change(*_random_change(session, rng))
            rng.choice([session.restart, session.step, lambda: session.play(False), *[session.take] * 5])()
        if rng.random() < 0.3:
            shots.clear()
            session.worker.order()
            wait_for(lambda: session.job.error or settled())
    while not (shown := _paused_result(session)):  # these settings were refused once they ran
        with suppress(InputError):
            session.change(*_random_change(session, rng))

    assert not session.pending
    assert (shown.problem.values(), shown.method.values()) == (session.problem.values(), session.method.values())
    whole, fresh = session.worker.between_steps(session.job.result), _fresh_result(session, shown.steps)
    assert (shown.seed, shown.steps) == (session.seed, whole.steps)
    np.testing.assert_array_equal(whole.points, fresh.points)
    assert [record.exc_info for record in caplog.records if record.exc_info] == []


def _fresh_result(session, steps):
    """From the controls' settings. Those that only report were changed after the run began, as on the page."""
    reporting, now = {*session.problem.reporting, *session.method.reporting}, (session.problem, session.method)
    pair = [
        owner.replace(**{name: getattr(first, name) for name in reporting & owner.declared().keys()})
        for owner, first in zip(now, session.job.begun_with, strict=True)
    ]
    fresh = run(*pair, seed=session.seed, steps=steps, progress=False)
    return fresh.revise(**{name: session.values()[name] for name in reporting}) if reporting else fresh


def _paused_result(session):
    """What the page is left with after Pause, or None if its run failed."""
    session.play(False)
    session.worker.between_steps(session.take)
    session.worker.order()
    shot = wait_for(lambda: session.job.error or ((shot := session.take()) and shot.job is session.job and shot))
    return None if session.job.error else shot.result
