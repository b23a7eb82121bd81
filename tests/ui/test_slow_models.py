"""A researcher's slow model: it waits to be started, outlives its tab, and survives the saving of its file."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

import explorer as ex
from explorer.core.workers import Workers
from explorer.datasets import parse_table
from explorer.studies import sharing
from explorer.ui.content.own_data import first_trial, takes_data, with_data
from explorer.ui.content.plans import Planner
from explorer.ui.content.scripts import run_script
from explorer.ui.content.status import status
from explorer.ui.pages.model_file import ModelFile
from explorer.ui.panels.toolbar import describe
from explorer.ui.panels.upload import UploadDialog
from explorer.ui.running import keeper as keeping
from explorer.ui.running import session as sessions
from explorer.ui.running.keeper import Keeper, visitor_of
from explorer.ui.running.studies import Entry
from tests.browsing import Tab, serving
from tests.support import wait_for
from tests.ui.uploading import send_file
from tests.ui.visits import OPEN, SLOW_MODEL, at_once, next_result, watched, workers

TABLE = "x,y\n1,2.2\n2,3.9\n3,6.1\n4,8.3\n"


def write(path, seconds=0.002, width=3):
    path.write_text(SLOW_MODEL.format(seconds=seconds, width=width))
    return path


@pytest.fixture
def file(tmp_path):
    return ModelFile(write(tmp_path / "lines.py"))


def visit(keeper, visitor, stage):
    session = keeper.claim(visitor, stage)
    OPEN.append(session)
    session.renew(stage)
    session.watch(lambda result: None, tab := lambda: None)
    session.prepare()
    return session, tab


def start(session):
    session.play(True)
    wait_for(lambda: session.job.begun)
    return session.job


def test_it_opens_paused_and_changes_wait_for_apply(file):
    session = watched(file.stage)
    session.prepare()
    assert next_result(session).work.count == 0
    assert "ms, and Nested was chosen for that cost. Press Play" in status(session)[0]
    job = start(session)
    wait_for(lambda: " left" in status(session)[0])
    session.change({"slope.scale": 1.0}, dragged=True)
    assert (session.pending, session.job, session.busy) == (True, job, True)
    session.change({"slope.scale": 3.0})
    assert not session.pending
    session.change({"slope.scale": 1.0})
    session.restart()
    assert (session.job.problem.values()["slope.scale"], session.history) == (1.0, [job])
    assert [thread.name for thread in workers()].count("explorer-worker") == 1


@pytest.mark.parametrize("begin", [lambda session: session.play(True), lambda session: session.step()])
def test_pause_abandons_a_step_that_would_take_an_hour(tmp_path, begin):
    model = ex.load_model(write(tmp_path / "lines.py", seconds=0.05), "line")
    session = watched(ex.explore(model, ex.SMC(particles=72_000)).lab)
    session.prepare()
    begin(session)
    wait_for(lambda: (session.job.run and session.job.run.work.count) or session.worker._beat_due)
    session.play(False)
    wait_for(lambda: not workers())
    assert session.job.run.cut_short


def test_it_goes_on_without_its_tab_and_only_its_visitor_finds_it(file):
    keeper = Keeper()
    session, tab = visit(keeper, "a", file.stage)
    job = start(session)
    again, second_tab = visit(keeper, "a", file.stage)
    keeper.release(session, tab)  # a reload: the old tab expires after the new one has opened
    assert (again, again.watcher) == (session, second_tab)
    keeper.release(session, second_tab)
    calls = job.run.work.count
    wait_for(lambda: job.run.work.count > calls + 50)
    assert visit(keeper, "b", file.stage)[0] is not session
    assert visit(keeper, "a", file.stage)[0].job is job


def test_what_runs_and_what_is_kept_are_bounded(file, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_SLOW_RUNS", 2)
    monkeypatch.setattr(keeping, "MOST_KEPT", 2)
    keeper = Keeper()
    visits = [visit(keeper, name, file.stage) for name in "abcd"]
    first, second, third, _ = (session for session, _ in visits)
    start(first), start(second)
    with pytest.raises(ex.InputError, match="busy with 2 slow"):
        third.play(True)
    second.play(False)
    start(third)
    for session, tab in visits:
        keeper.release(session, tab)
    assert [keeper.knows(name) for name in "abcd"] == [True, False, True, False]


def test_on_a_class_server_each_visitor_has_one_place_and_only_while_they_look(file, classroom):
    keeper = Keeper()
    (first, _), (second, tab), (stranger, _) = (visit(keeper, name, file.stage) for name in "abc")
    second.share.visitor = first.share.visitor
    start(first), start(stranger)
    with pytest.raises(ex.InputError, match="going in another window"):
        second.play(True)
    first.set_away("this tab was hidden")
    stranger.play(False)
    wait_for(lambda: not workers())
    assert first.held and not first.job.finished
    start(second)
    first.set_away("")
    assert (first.busy, second.busy) == (False, True)
    keeper.release(second, tab)
    assert keeper.knows("b") and not second.busy


def test_a_class_server_sends_its_workers_a_models_calls_and_never_a_whole_run(file, classroom, monkeypatch):
    sent, submit = set(), Workers.submit

    def noting(pool, parcel, rows):
        sent.add(getattr(parcel.function, "func", None))
        return submit(pool, parcel, rows)

    monkeypatch.setattr(Workers, "submit", noting)
    with ThreadPoolExecutor(2) as pool:
        session = watched(replace(file.stage, workers=pool))
        study = Planner(session).sweep({"slope.scale": "1"}, "1")
        session.start_study(Entry("Sweep", "title", study, "", True))
        wait_for(lambda: sent)
        study.stop()
        study.wait()
    assert sharing._timed not in sent


def test_a_visitors_secret_cannot_be_a_guessable_one():
    assert visitor_of({keeping.COOKIE: (secret := visitor_of({}))}) == secret
    assert len({visitor_of({keeping.COOKIE: weak}) for weak in ("", "", "1", "1")}) == 4


def test_saving_the_file_keeps_a_slow_run_on_show_and_marks_it(file):
    session, _ = visit(keeper := Keeper(), "a", file.stage)
    job = start(session)
    file.path.write_text("oops")
    file.refresh()
    assert "oops" in file.stage.fault
    assert visit(keeper, "a", file.stage)[0].job is job
    assert "earlier version" in status(session)[0]

    write(file.path, width=20)
    file.refresh()
    assert visit(keeper, "a", file.stage)[0].job is job
    assert session.busy
    session.restart()
    assert "earlier" not in status(session)[0]
    assert describe(session, session.history[0]).startswith("Earlier version")
    session.restore(job)
    assert (session.problem.values()["slope.scale"], session.pending) == (20, True)
    assert run_script(job, next_result(session), session.outdated(job)).startswith("# This run is from the earlier")


def test_saving_the_file_puts_a_quick_run_into_the_history(tmp_path):
    (path := tmp_path / "quick.py").write_text("import explorer as ex\nmodel = ex.Mixture(components=1)")
    file, keeper = ModelFile(path), Keeper()
    session, _ = visit(keeper, "a", file.stage)
    assert visit(keeper, "a", file.stage)[0] is not session  # quick work may be open in two tabs
    stage = replace(file.stage, version="another")
    job = start(session := keeper.claim("a", stage))
    session.renew(stage)
    assert (session.history, session.pending, session.job.version) == ([job], False, "another")
    session.close()


@pytest.mark.parametrize("name", ["pasted text", "mine.csv"])
def test_an_upload_replaces_a_models_data_and_the_script_repeats_that(file, name, monkeypatch):
    monkeypatch.chdir(file.path.parent)
    Path("mine.csv").write_text(TABLE)
    session = watched(file.stage)
    session.open_with({"live_points": 30})
    session.use(with_data(session.problem, parse_table(TABLE, name)))
    assert session.pending
    session.prepare()
    session.play(True)
    result = next_result(session, lambda result: result.steps > 2)
    exec(run_script(session.job, result, False), names := {})
    assert names["problem"].observations == 4
    assert np.array_equal(names["result"].log_likelihood, result.log_likelihood)


def test_columns_and_sheets_that_do_not_fit_are_explained(file, tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    for sheet, rows in ((book.active, [("a", "b"), (1, 2)]), (book.create_sheet("Mine"), [("x", "y"), (1, 2), (2, 5)])):
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "two.xlsx")
    dialog = UploadDialog(lambda: file.stage.lab.problem, (used := []).append, at_once)
    send_file(dialog.file, "two.xlsx", (tmp_path / "two.xlsx").read_bytes())
    assert dialog.use.disabled
    assert "but two.xlsx has only: a, b. Another sheet may fit." in dialog.report.object
    dialog.sheet.value = "Mine"
    dialog.use.clicks += 1
    assert used[0].definition.data["y"].tolist() == [2, 5]

    prior = {"mu": stats.norm()}
    assert not takes_data(ex.Model(prior, lambda theta: -(theta[0] ** 2)))
    tried = first_trial(ex.Model(prior, lambda theta, data: 0.0, data=[1.0, 2.0]), parse_table("a,b\n5,1\n3,7\n", "t"))
    assert (tried.columns, tried.problem.observations, "takes 1 column" in tried.reason) == (["a"], 2, True)


@pytest.mark.browser
@pytest.mark.long
def test_a_slow_models_page(browser, tab, tmp_path):
    path = write(tmp_path / "lines.py", seconds=0.02)
    with serving(path) as served:
        tab.open_lab(served.url, plots=2).expect_text("Press Play to start")
        tab.button("Your data").click()
        tab.page.get_by_label("Or paste a table").first.fill(TABLE)
        tab.expect_text("4 rows are ready")
        tab.button("Use these data").click()
        tab.button("Apply").click()
        tab.expect_text("It goes on if you close this tab")
        tab.page.reload()
        tab.expect_text("yours: pasted text")
        tab.button("Pause").wait_for()

        stranger = Tab(browser).open_lab(served.url, plots=2)
        stranger.expect_text("Press Play to start")
        expect(stranger.page.get_by_text("pasted text")).to_have_count(0)
        stranger.page.close()

        path.write_text("oops")
        tab.expect_text("name 'oops' is not defined")
        tab.expect_text("This run is from the earlier version")
        write(path, seconds=0.02, width=20)
        tab.expect_text("slope.scale: 20")
        tab.expect_text("Apply runs the new version")
        tab.choose("Model", "gentle")
        tab.expect_text("slope.scale: 0.5")
        tab.expect_text("yours: pasted text")
        tab.button("Study").click()
        tab.in_dialog("Start").click()
        tab.expect_text("0 of 3 stages")
        tab.in_dialog("Stop").click()
        tab.in_dialog("Continue").wait_for()
        tab.page.goto("about:blank")
        assert "Traceback" not in served.log()
