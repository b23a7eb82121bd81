"""The limits hold whichever way work is asked for, and refuse nothing that the page itself has offered."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

import explorer as ex
from explorer.core.registry import LABS
from explorer.core.stopping import OVERDUE, holding
from explorer.datasets import parse_table
from explorer.storage.saving import to_bytes
from explorer.ui.content.exports import RunFiles
from explorer.ui.lectures.lecture import Lecture
from explorer.ui.pages.dashboard import Dashboard
from explorer.ui.panels import saved
from explorer.ui.parts.frames import Frames
from explorer.ui.running import limits
from tests.awkward import as_csv
from tests.support import awaited
from tests.ui.visits import next_result, watched

pytestmark = pytest.mark.usefixtures("classroom")


def test_an_uploaded_run_beyond_the_limits_is_run_again_by_neither_a_pin_nor_an_export():
    (run := ex.start(ex.Mixture(components=2), ex.Gibbs(chains=9), seed=1)).advance(5)
    stage = saved.held("visitor", saved.hold("visitor", to_bytes(run), "run.nc"))
    page = Dashboard(watched(stage), {"pin-seed": "2"})
    assert "chains goes from 1 to 8" in page.status.object and not page.pins
    page._share_dialog.open(page.board.tab)
    with pytest.raises(ex.InputError, match="chains goes from 1 to 8"):
        page._share_dialog._exporter()


def test_every_column_of_an_upload_may_be_chosen_however_many_there_are():
    names = [f"x{place}" for place in range(limits.CLASSROOM.items + 1)]
    table = parse_table(as_csv(dict.fromkeys(names, (1, 2, 3))), "wide.csv")
    limits.check(None, ex.IntrinsicDimension(data=table, columns=names))
    with pytest.raises(ex.InputError, match="at most 201 items"):
        limits.check(None, ex.IntrinsicDimension(data=table, columns=names * 2))


def test_too_many_draws_are_refused_before_they_are_written(monkeypatch):
    session = watched(LABS["label-switching"])
    session.change({"sweeps": 200})
    next_result(session, lambda result: result.finished)
    size = len(RunFiles(session).draws().content)
    limits.use(replace(limits.CLASSROOM, download_bytes=size))
    assert RunFiles(session).draws()
    limits.use(replace(limits.CLASSROOM, download_bytes=size // 4))
    monkeypatch.delattr(ex.Result, "to_csv")
    with pytest.raises(ex.InputError, match="Downloads are limited"):
        RunFiles(session).draws()


def test_checking_a_lecture_gives_way_at_each_scene():
    turns = []
    Lecture.parse(b'[[scene]]\nlab = "first-steps"\n' * 3).check(
        {"first-steps": LABS["first-steps"]}, lambda: turns.append(1)
    )
    assert len(turns) == 3


def test_a_page_is_not_drawn_under_the_limits_of_the_run_that_woke_it():
    memory, drawn = limits.allowance(), []

    async def woken():
        frames = Frames(lambda: drawn.append((OVERDUE.get()(), np.ones(1000))), lambda: None)
        frames._loop = asyncio.get_running_loop()
        with holding(OVERDUE, lambda: True), memory.charged():
            frames.wake()
        await asyncio.sleep(0)

    awaited(woken())
    assert [overdue for overdue, _ in drawn] == [False] and not memory.held


def test_gpo_greys_out_what_the_problem_would_refuse():
    assert {"particles", "tolerance"} <= set(ex.GPO().idle_on(ex.Mixture()))
    assert "particles" not in (*ex.GPO().idle_on(ex.LocalLevel()), *ex.GPO(particles=50).idle_on(ex.Mixture()))
