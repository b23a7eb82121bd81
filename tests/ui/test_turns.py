"""Sharing the cores, on a clock that the tests move."""

from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.ui.running.turns import LAG_SECONDS, PATIENCE_SECONDS, URGENT_PATIENCE_SECONDS, Seat, Share, Turns


class Core:
    """One seat, and no threads."""

    def __init__(self):
        self.now = 0.0
        self.turns = Turns(1, lambda: self.now)

    def queue(self, visitor, urgent=False):
        seat = Seat(Share(visitor), lambda: urgent, self.turns)
        self.turns.ask(seat)
        return seat

    def work(self, steps, seconds):
        """Each visitor's share of the time, where `steps` gives the length of each seat's turns."""
        had, end = Counter(), self.now + seconds
        while self.now < end:
            (seat,) = (each for each in steps if each.given.is_set())
            self.now += steps[seat]
            had[seat.share.visitor] += steps[seat] / seconds
            self.turns.ask(seat)
        return had

    def wait(self, seconds):
        self.now += seconds
        self.turns.deal()


@given(st.lists(st.lists(st.floats(0.01, 0.1), min_size=1, max_size=6), min_size=2, max_size=4))
def test_visitors_get_equal_shares_whatever_their_tabs_and_steps(visitors):
    core = Core()
    steps = {core.queue(str(name)): step for name, tabs in enumerate(visitors) for step in tabs}
    had = core.work(steps, 20)
    # One step in the two seconds that are remembered is the most by which a visitor can lead.
    assert list(had.values()) == pytest.approx([1 / len(visitors)] * len(visitors), abs=0.1 / 2)


def test_a_first_frame_goes_before_runs_that_have_waited_longer():
    core = Core()
    steps = {core.queue(str(name)): 0.01 for name in range(10)}
    core.work(steps, 5)
    slider = core.queue("3", urgent=True)
    core.turns.ask(next(each for each in steps if each.given.is_set()))
    assert slider.given.is_set()


def test_a_slider_that_never_rests_cannot_starve_the_others():
    core = Core()
    steps = {core.queue("dragging", urgent=True): 0.01, core.queue("watching"): 0.01}
    assert core.work(steps, 20)["watching"] > 1 / 3


def test_a_step_that_cannot_be_interrupted_holds_nobody_up_for_long():
    core = Core()
    stuck, run, slider = core.queue("a"), core.queue("b"), core.queue("c", urgent=True)
    assert [seat.given.is_set() for seat in (stuck, run, slider)] == [True, False, False]
    core.wait(URGENT_PATIENCE_SECONDS)
    assert slider.given.is_set() and not run.given.is_set()
    slider.leave()
    assert not run.given.is_set()
    core.wait(PATIENCE_SECONDS)
    assert run.given.is_set()


def test_only_urgent_work_starts_while_the_servers_loop_is_behind():
    core, calls = Core(), []
    core.turns.loop = SimpleNamespace(is_running=lambda: True, call_soon_threadsafe=calls.append)
    core.wait(2 * LAG_SECONDS)
    core.queue("a").leave()
    core.wait(2 * LAG_SECONDS)
    run, slider = core.queue("a"), core.queue("b", urgent=True)
    assert slider.given.is_set()
    slider.leave()
    assert not run.given.is_set()
    calls.pop()()
    assert run.given.is_set()
