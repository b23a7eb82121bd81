"""A step that unfolds: in a session, and in a browser."""

import pytest

from explorer.labs.kernels import LAB
from explorer.ui.running import pace
from explorer.ui.running.pace import Pace
from tests.support import wait_for
from tests.ui.visits import watched, workers


@pytest.fixture
def session(monkeypatch):
    monkeypatch.setattr(pace, "PHASE_SECONDS", 0.1)
    session = watched(LAB)
    session.prepare()
    wait_for(lambda: session.job.run and not workers())
    return session


def place(session):
    wait_for(lambda: not workers())
    return session.job.steps, session.job.moment


def test_step_goes_on_by_one_phase_and_at_any_other_pace_by_a_whole_step(session):
    assert place(session) == (1, 0)
    session.step()
    assert place(session) == (1, 0.25)
    for _ in range(4):
        session.step()
    assert place(session) == (2, 0.25)
    session.set_pace(Pace.TEN_SECONDS)
    session.step()
    assert place(session) == (3, 1)


def test_a_last_step_unfolds_to_its_end(session):
    session.change({"sweeps": 2})
    assert place(session) == (2, 1) and not session.worker.playing


def test_a_menu_keeps_the_slow_motion_and_a_slider_does_not(session):
    session.change({"right": "lifted"})
    assert session.worker.pace is Pace.STEP_BY_STEP
    session.change({"sweeps": 64}, dragged=True)
    assert place(session) == (64, 1)
    session.step()
    assert place(session) == (65, 0.25)


@pytest.mark.lab_page
def test_a_step_unfolds_and_a_switch_breaks_the_kernel(tab, server):
    lab = tab.open_lab(server.url + "kernels?sweeps=2048")
    before = lab.pixels()[0]
    lab.until(lambda: lab.pixels()[0] != before)
    lab.choose("Pace", "Full speed")
    lab.finish()
    before = lab.pixels()
    lab.slider("Right step").press("ArrowRight")
    lab.until(lambda: all(old != new for old, new in zip(before, lab.pixels(), strict=True)))
    lab.page.get_by_label("Break it: no auxiliary term").first.click()
    lab.expect_text("more than chance explains")
    assert float(lab.readout("right distance")) > 0.1
