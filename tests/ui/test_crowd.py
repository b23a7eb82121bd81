"""Many sessions on one server: who computes, and what is kept."""

import asyncio
import gc
import signal
import time
import weakref
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import psutil
import pytest

import explorer as ex
from benchmarks.classroom import stamping_server
from benchmarks.student import Student
from explorer.labs.label_switching import LAB
from explorer.studies.sweep import Sweep
from explorer.ui.content.plans import Planner
from explorer.ui.content.status import status
from explorer.ui.pages import attendance
from explorer.ui.pages.attendance import Attendance, admit, session_for
from explorer.ui.parts.frames import Frames
from explorer.ui.running import holdings, limits, turns
from explorer.ui.running.keeper import COOKIE
from explorer.ui.running.stage import Stage
from explorer.ui.running.studies import Entry
from explorer.ui.serving import tidying
from tests.support import run, wait_for
from tests.ui.visits import OPEN, next_result, watched, workers

ENDLESS = {"sweeps": 10**11}


def test_a_run_stands_still_while_nobody_looks_and_then_goes_on_as_if_it_had_not():
    session = watched(LAB)
    session.change(ENDLESS)
    next_result(session)
    session.set_away("this tab was hidden")
    wait_for(lambda: not workers())
    steps = session.job.steps
    assert status(session)[0].startswith("Paused, because this tab was hidden")
    session.set_away("")
    next_result(session, lambda result: result.steps > steps)
    session.play(False)
    wait_for(lambda: not workers())
    assert np.array_equal(
        session.job.result().points, run(session.problem, session.method, steps=session.job.steps).points
    )


def test_a_study_takes_its_turns_on_its_visitors_account(monkeypatch):
    asked, ask = set(), turns.TURNS.ask
    monkeypatch.setattr(turns.TURNS, "ask", lambda seat: (asked.add(seat), ask(seat)))
    session = watched(LAB)
    study = Sweep(session.problem, session.method.replace(sweeps=100), {"components": [1, 2]}, repeats=1, seed=1)
    session.start_study(Entry("Sweep", "title", study, "", False))
    assert study.wait().finished
    assert [seat.share for seat in asked] == [session.share]
    assert not turns.TURNS._held_since


def test_on_a_class_server_a_study_waits_for_its_visitor_and_loses_neither_work_nor_time(classroom):
    session = watched(LAB)
    session.open_with({"sweeps": 100})
    studies = [Planner(session).sweep({"components": "1, 2"}, "1") for _ in range(2)]
    session.start_study(Entry("Sweep", "unbroken", studies[0], "", False))
    assert studies[0].wait().finished

    session.set_away("this tab was hidden")
    limits.use(replace(limits.CLASSROOM, study_seconds=60))
    session.start_study(entry := Entry("Sweep", "broken", studies[1], "", False))
    wait_for(lambda: entry.seat.seconds_away > 0.3)
    assert (studies[1].done, turns.TURNS._held_since) == (0, {})
    assert status(session)[0].startswith("Paused, because this tab was hidden")
    studies[1].stop()
    assert not studies[1].wait(60).running

    entry.seat.seconds_away += 3600
    studies[1].seconds += 3600
    session.set_away("")
    session.start_study(entry)
    assert studies[1].wait().finished and not studies[1].failures
    assert studies[1].table.drop(columns="seconds").equals(studies[0].table.drop(columns="seconds"))


def holding(visitor, *megabytes):
    """A session with runs of these sizes, of which the last is on show."""
    session = watched(LAB)
    session.share.visitor = visitor
    jobs = [session._new_job() for _ in megabytes]
    for job, size in zip(jobs, megabytes, strict=True):
        with job.memory.charged():
            job.audit = np.empty(size * limits.MB, np.uint8)
    *session.history, session.job = jobs
    return session


def sizes(*sessions):
    holdings.SESSIONS._check_due = 0
    holdings.SESSIONS.make_room()
    wait_for(lambda: not workers())
    return [[job.memory.held // limits.MB for job in (*each.history, each.job)] for each in sessions]


def test_whoever_holds_most_memory_makes_room_and_history_goes_first(monkeypatch):
    monkeypatch.setattr(holdings, "SESSIONS", own := holdings.Sessions())
    monkeypatch.setattr("explorer.ui.running.session.SESSIONS", own)
    monkeypatch.setattr(limits, "_current", replace(limits.CLASSROOM, run_bytes=20 * limits.MB))
    monkeypatch.setattr(holdings, "MOST_BYTES", 35 * limits.MB)
    modest, one_tab, another = holding("a", 8, 1), holding("b", 2, 5, 12), holding("b", 10)
    dropped = one_tab.history[1]
    assert sizes(modest, one_tab, another) == [[8, 1], [2, 12], [10]]
    with pytest.raises(ex.InputError, match="short of memory"):
        one_tab.restore(dropped)
    newcomer = holding("c", 9)
    assert sizes(modest, one_tab, another, newcomer) == [[8, 1], [0], [10], [9]]
    assert status(one_tab) == (holdings.DISCARDED, "error")


def test_a_drag_keeps_none_of_the_runs_that_it_passed():
    session = watched(LAB)
    session.change({"components": 2}, dragged=True)
    passed = weakref.ref(session.job)
    session.change({"components": 3}, dragged=True)
    session.history.clear()
    next_result(session, lambda result: result.problem.components == 3)
    wait_for(lambda: gc.collect() < 0 or passed() is None)


class Page:
    """A served page, without its server."""

    def __init__(self, monkeypatch, visitor, ticket=""):
        document = Mock()
        state = SimpleNamespace(curdoc=document, user=None, cookies={COOKIE: visitor * 32})
        monkeypatch.setattr(attendance, "pn", SimpleNamespace(state=state))
        admit(ticket)
        self.session, frames = session_for(Stage(LAB), ticket), Frames(lambda: False, lambda: None)
        OPEN.append(self.session)
        self.session.watch(lambda _: None, frames.wake)
        Attendance(self.session, frames, None)
        frames.link._on_receipt = Mock()
        self.ticket, self.say = frames.link.ticket, frames.link._handle_msg
        self.check_silence = document.add_periodic_callback.call_args[0][0]
        self._ends = document.on_event.call_args[0][1], document.on_session_destroyed.call_args[0][0]

    def end(self):
        for end in self._ends:
            end(None)


@pytest.fixture
def page(monkeypatch):
    monkeypatch.setattr(attendance, "_open", {})
    monkeypatch.setattr(attendance, "_awaited", {})
    return partial(Page, monkeypatch)


def test_pages_are_bounded_for_each_visitor_and_in_all(page, monkeypatch):
    monkeypatch.setattr(attendance, "MOST_PAGES", 3)
    monkeypatch.setattr(attendance, "MOST_PAGES_EACH", 2)
    first, second = page("a"), page("a")
    assert first.session.share == second.session.share
    with pytest.raises(ex.InputError, match="You have 2 labs open"):
        page("a")
    assert page("b").session.share != first.session.share
    with pytest.raises(ex.InputError, match="server is full"):
        page("c")
    assert page("a", first.ticket).session is first.session  # before the server has noticed the drop
    second.end()
    page("c")


def test_silence_counts_as_absence_until_the_next_receipt(page, monkeypatch):
    tab = page("a")
    tab.check_silence()
    assert not tab.session.worker.away
    monkeypatch.setattr(attendance, "SILENCE_SECONDS", -1)
    tab.check_silence()
    assert tab.session.worker.away == attendance.SILENT
    tab.say(1)
    assert not tab.session.worker.away
    for word in "hidden", 2, "nonsense", ["here"], None:
        tab.say(word)
        assert tab.session.worker.away == attendance.AWAY["hidden"]


@pytest.mark.parametrize("goodbye", [False, True])
@pytest.mark.parametrize("upload", [False, True])
def test_an_upload_awaits_only_its_own_visitor_and_only_after_a_cut(page, goodbye, upload):
    tab = page("a")
    if upload:
        tab.session.open_with({"data": np.arange(20.0)})
    tab.say("gone" if goodbye else "here")
    tab.end()
    assert page("b", tab.ticket).session is not tab.session
    assert (page("a", tab.ticket).session is tab.session) == (upload and not goodbye)


COUNTING = """
import signal
def count(*_):
    import gc, threading
    gc.collect()
    kinds = [type(each).__name__ for each in gc.get_objects()]
    threads = sum(job in each.name for each in threading.enumerate() for job in ("worker", "audit", "errand"))
    print("left:", *map(kinds.count, ("Session", "Dashboard", "Job")), threads, flush=True)
signal.signal(signal.SIGUSR1, count)
"""


@pytest.mark.long
def test_twenty_tabs_closed_in_the_middle_of_their_runs_leave_nothing_behind():
    async def visit():
        student = Student(f"{server.url}label-switching?sweeps=1000000")
        await student.open()
        await student.slide("Components", 3)
        await student.close()

    async def visits(count):
        await asyncio.gather(*(visit() for _ in range(count)))

    def left():
        seen = server.log().count("left:")
        server.process.send_signal(signal.SIGUSR1)
        wait_for(lambda: server.log().count("left:") > seen and server.log().endswith("\n"))
        return [int(word) for word in server.log().rpartition("left:")[2].splitlines()[0].split()]

    def settled():
        wait_for(lambda: time.sleep(3) or not any(left()), 180)
        return psutil.Process(server.process.pid).memory_info().rss

    with stamping_server(COUNTING) as server:
        asyncio.run(visits(1))
        memory = settled()
        asyncio.run(visits(20))
        assert settled() == pytest.approx(memory, rel=0.15)
        assert "Traceback" not in server.log()


def test_a_closed_tab_stops_a_class_for_a_collection_only_once_memory_has_grown(monkeypatch):
    server = SimpleNamespace(pages=30, megabytes=400)
    monkeypatch.setattr(tidying, "_bytes_in_use", lambda: server.megabytes * limits.MB)
    monkeypatch.setattr(gc, "collect", collect := Mock())
    tab_closed = tidying.when_worthwhile(collect, lambda: server.pages)
    for server.pages, server.megabytes, collections in (30, 800, 0), (30, 1000, 1), (30, 1100, 1), (0, 1100, 2):
        tab_closed()
        assert collect.call_count == collections
