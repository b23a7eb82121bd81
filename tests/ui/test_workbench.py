"""Studies, downloads and saved runs on the page."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import explorer as ex
from explorer.core.registry import LABS
from explorer.labs.label_switching import LAB
from explorer.storage import sealing
from explorer.storage.saving import to_bytes
from explorer.ui.content import plans
from explorer.ui.content.exports import RunFiles
from explorer.ui.content.plans import TIME, WORK, Planner
from explorer.ui.content.status import status
from explorer.ui.dialogs.study_forms import forms_for
from explorer.ui.pages.dashboard import Dashboard
from explorer.ui.pages.model_file import ModelFile
from explorer.ui.pages.shell import error_page
from explorer.ui.panels import saved
from explorer.ui.running.pace import Pace
from explorer.ui.running.session import Session
from explorer.ui.running.studies import Entry
from tests.browsing import FIGURES, Tab
from tests.support import assert_agrees, run, wait_for
from tests.ui.visits import SLOW_MODEL, next_result, watched, workers

ENDLESS = {"sweeps": 10**11}


def started(session, study, slow=False):
    session.start_study(Entry("kind", "title", study, session.stage.version, slow))
    return study


def ended(study):
    wait_for(lambda: not study.running)
    assert study.error is None
    return study


@pytest.mark.parametrize("name", list(LABS))
def test_every_lab_can_make_a_study_from_the_forms_as_they_open(name):
    session = watched(LABS[name])
    for kind, form in forms_for(session).items():
        form.show()
        if kind == "Sweep" or (kind == "Compare" and len(form.methods.options) > 1):
            assert form.plan()[1]().count > 1


def test_a_study_takes_the_pages_settings_and_its_script_repeats_it():
    session = watched(LAB)
    session.open_with({"method": "tempering", "rungs": 4, "sample_size": 20})
    session.open_with({"method": "gibbs", "sweeps": 200, "seed": 5})
    comparison = Planner(session).compare(["gibbs", "tempering"], "2", TIME, "0.5")
    assert (comparison.methods["tempering"].rungs, comparison.budget.amount, comparison.count) == (4, 0.5, 4)
    with pytest.raises(ex.InputError, match="gibbs counts sweeps"):
        Planner(session).compare(["gibbs", "tempering"], "2", WORK, "5,000")
    sweep = started(session, Planner(session).sweep({"components": "1, 2"}, "2"))
    session.change({"components": 4, "mean_spread": 3.0})
    exec(ended(sweep).script().replace("seed=5", "seed=5, workers=1"), names := {})
    assert names["problem"].sample_size == 20
    assert names["study"].table["mean"].tolist() == sweep.table["mean"].tolist()


@given(st.text(max_size=12) | st.floats().map(str) | st.integers(-5, 300).map(str))
def test_whatever_is_typed_gives_a_bounded_study_or_a_refusal(text):
    planner = Planner(Session(ex.lab(LAB).stage))
    for plan in (
        lambda: planner.sweep({"components": "1,2"}, text),
        lambda: planner.sweep({"components": text}, "2"),
        lambda: planner.compare(["gibbs", "tempering"], text, TIME, text),
    ):
        try:
            assert 1 <= plan().count <= 2 * plans.MOST_REPEATS
        except ex.InputError as refusal:
            assert len(str(refusal)) < 400


def test_too_large_a_sweep_is_refused():
    planner, values = Planner(watched(LAB)), ",".join(map(str, range(1, 31)))
    with pytest.raises(ex.InputError, match="at most 30 values"):
        planner.sweep({"temperature": f"{values},31"}, "1")
    with pytest.raises(ex.InputError, match="2,700 runs"):
        planner.sweep({"temperature": values, "components": values}, "3")


def test_one_study_runs_at_a_time_and_a_quick_one_stops_with_its_tab():
    session = watched(LAB)
    session.open_with(ENDLESS)
    first, second = (Planner(session).sweep({"components": "2,3"}, "1") for _ in range(2))
    started(session, first)
    with pytest.raises(ex.InputError, match="One study runs at a time"):
        started(session, second)
    session.leave(session.watcher)
    assert not ended(first).finished


def test_the_bayes_factor_uses_a_finished_run_and_goes_on_after_a_stop(tmp_path):
    (path := tmp_path / "lines.py").write_text(SLOW_MODEL.format(seconds=0, width=3).replace("time.sleep(0)", ""))
    session = watched(ModelFile(path).stage)
    session.change({"live_points": 100})
    own = wait_for(lambda: session.job.finished and session.job.audited and session.job.audit)
    weighing = started(session, Planner(session).bayes_factor(["gentle"]))
    weighing.stop()
    assert not ended(weighing).finished
    factor = ended(started(session, weighing)).factor
    assert factor.results["line"] is own

    x, y = np.array([1, 2, 3]), [1.1, 1.9, 3.4]
    wide, narrow = (stats.multivariate_normal(cov=np.eye(3) + s**2 * np.outer(x, x)).logpdf(y) for s in (3, 0.5))
    assert_agrees(factor.log_bayes_factor, wide - narrow)
    unbroken = ended(started(session, Planner(session).bayes_factor(["gentle"])))
    exec(unbroken.script().replace("print(", "found = ("), names := {})
    assert names["found"].log_bayes_factor == unbroken.factor.log_bayes_factor


def test_downloads_hold_every_draw_even_in_mid_run():
    session = watched(LAB)
    with pytest.raises(ex.InputError, match="no result yet"):
        RunFiles(session).draws()
    session.change(ENDLESS | {"components": 1})
    frame = next_result(session, lambda result: result.steps > 4000)
    assert len(pd.read_csv(io.BytesIO(RunFiles(session).draws().content))) > 2 * frame.log_likelihood.size
    svg = RunFiles(session).figure("fit", "svg", "2in")
    assert (svg.name, b'width="144pt"' in svg.content) == ("mixture-gibbs-fit.svg", True)
    with pytest.raises(ex.InputError, match="at most 20 inches"):
        RunFiles(session).figure("fit", "png", "49in")


def uploaded(content):
    session = watched(saved.held("visitor", saved.hold("visitor", content, "run.nc")))
    session.prepare()
    return session


def test_a_downloaded_run_opens_for_its_visitor_alone_and_goes_on_as_if_unbroken():
    first = watched(LAB)
    first.change({"components": 2, "sweeps": 3000})
    first.worker.order(playing=False)
    first.step()
    wait_for(lambda: first.job.begun and not workers())
    session = uploaded(content := RunFiles(first).run().content)
    assert next_result(session).steps == first.job.steps < 3000
    with pytest.raises(ex.InputError, match="no longer holds"):
        saved.held("another", session.stage.address[saved.ENTRY])
    with pytest.raises(ex.InputError, match="damaged"):
        uploaded(content[: len(content) // 2])
    session.set_pace(Pace.FULL_SPEED)
    session.play(True)
    wait_for(lambda: session.job.finished and session.job.audited)
    assert np.array_equal(session.job.audit.points, run(session.problem, session.method).points)


def test_the_state_in_a_run_from_elsewhere_is_never_used(monkeypatch):
    current = ex.start(ex.Mixture(components=2), ex.Gibbs(sweeps=200), seed=3)
    current.advance(50)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(sealing, "_key", lambda: b"another installation's")
        content = to_bytes(current)
    session = uploaded(content)
    assert next_result(session).steps == 50
    assert "saved elsewhere" in status(session)[0]
    for go_on in (session.step, lambda: session.play(True)):
        with pytest.raises(ex.InputError, match="Restart runs it again"):
            go_on()
    session.restart()
    assert (session.job.seed, session.history[0].steps) == (3, 50)


def test_a_users_run_is_shown_without_its_code(tmp_path):
    (path := tmp_path / "lines.py").write_text(SLOW_MODEL.format(seconds=0, width=3))
    (result := run(ex.load_model(path, "line"), ex.Nested(live_points=50))).save(tmp_path / "run.nc")
    path.unlink()
    page = Dashboard(session := Session(ex.explore(tmp_path / "run.nc").stage), {"live_points": "9"})
    snapshot = wait_for(session.take)
    assert len(snapshot.picture) == 4
    assert snapshot.result.log_evidence == result.log_evidence
    assert ("for viewing" in page.status.object, session.pending) == (True, False)
    assert b"slope" in RunFiles(session).report().content


def test_an_uploads_name_stays_text_in_the_pages_head():
    assert not set('<>"') & set(error_page('"><script>.nc', "", "", "").meta.title)


def dialog_plot(tab):
    """What the study's plot looks like, since it is the last on the page."""
    tab.page.wait_for_function(f"{FIGURES}.length == 5")
    return tab.pixels()[-1]


@pytest.mark.browser
@pytest.mark.long
@pytest.mark.versions
def test_sweep_compare_and_calibrate_from_a_lab(tab, server):
    tab.open_lab(server.url + "label-switching?sample_size=12&components=2&sweeps=300").button("Pause").click()
    tab.button("Sweep this: Mean spread").click()
    tab.fill("Repeats", "1000")
    tab.in_dialog("Start").click()
    tab.expect_text("Repeats must be a whole number from 1 to 100")
    tab.fill("Repeats", "1")
    tab.fill("Values", "2, 20")
    tab.in_dialog("Start").click()
    tab.expect_text("2 of 2 runs in")
    posterior = dialog_plot(tab)
    tab.turn_to("Evidence")
    tab.until(lambda: dialog_plot(tab) != posterior)
    assert pd.read_csv(io.BytesIO(tab.download("CSV")[1]))["mean_spread"].unique().tolist() == [2, 20]

    tab.turn_to("Compare")
    tab.fill("Seconds for each run", "1000")
    tab.in_dialog("Start").click()
    tab.in_dialog("Stop").click()
    tab.expect_text("Only 0 of 10 runs are done")
    tab.turn_to("Calibrate")
    tab.fill("Data sets", "10")
    tab.in_dialog("Start").click()
    tab.expect_text("11 of 11 runs in")

    tab.close_dialog()
    tab.slider("Components").press("Home")
    tab.button("Study").click()
    tab.turn_to("Sweep")
    tab.expect_text("2 of 2 runs in")
    tab.turn_to("Script")
    tab.expect_text("over={'mean_spread': [2.0, 20.0]}")


@pytest.mark.browser
@pytest.mark.long
@pytest.mark.versions
def test_a_run_is_downloaded_and_opens_again_from_the_gallery(browser, tab, server, tmp_path):
    tab.open_lab(server.url + "label-switching?sweeps=300").choose("Pace", "Full speed")
    tab.finish()
    evidence = tab.readout("log evidence")
    tab.button("Share").click()
    name, content = tab.download("Figure")
    assert (name, content[:5]) == ("mixture-gibbs-labels.pdf", b"%PDF-")
    (tmp_path / "mine.nc").write_bytes(tab.download("Run as netCDF")[1])

    tab.page.goto(server.url)
    tab.page.locator("input[type=file]").set_input_files(tmp_path / "mine.nc")
    tab.expect_text("This is a saved run")
    tab.expect_text(evidence)
    assert "mine" not in tab.page.url
    tab.button("Extend").click()
    tab.until(lambda: tab.readout("log evidence") != evidence)

    stranger = Tab(browser)
    stranger.page.goto(tab.page.url)
    stranger.expect_text("opened in another browser")
    stranger.page.close()
