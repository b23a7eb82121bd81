"""Labs with several problems, a scrubber and plots that take clicks; and a model file that is being edited."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numba
import param
import pytest
from bokeh.document import Document
from bokeh.models import Div
from panel.io.state import set_curdoc
from playwright.sync_api import expect

import explorer as ex
from explorer.core.result import Work
from explorer.ui.content.readouts import readouts
from explorer.ui.pages.shell import error_page
from explorer.ui.parts.widgets import stops
from explorer.ui.running import compiling
from explorer.ui.running.links import as_texts, from_query
from tests.browsing import FIGURES, serving, unrehearsed
from tests.support import run
from tests.ui.labs import Moment, Plain, varied_lab
from tests.ui.visits import watched


@pytest.fixture
def lab():
    return varied_lab()


def test_problems_and_methods_remember_their_settings(lab):
    session = watched(lab)
    session.open_with({"components": 5, "rungs": 7})
    session.open_with({"problem": "plain"})
    assert (session.problem.components, session.method.key) == (2, "gibbs")
    session.open_with({"problem": "mixture", "method": "tempering"})
    assert (session.problem.components, session.method.rungs) == (5, 7)
    with pytest.raises(ex.InputError, match="Did you mean 'plain'"):
        session.open_with({"problem": "plane"})


@pytest.mark.parametrize("shown", [[], ["B", "c"]])
def test_a_url_holds_the_problem_dotted_names_and_lists(lab, shown):
    chosen = lab.setup({"problem": "plain", "rate.scale": 0.5, "shown": shown})
    read = from_query(lab, as_texts(lab, *chosen, 1))
    assert read == {"problem": "plain", "method": "gibbs", "rate.scale": 0.5, "shown": shown, "seed": 1}


def test_plots_appear_with_whatever_lists_them(lab):
    assert lab.drawable(*lab.opening()) == lab.plots
    assert lab.drawable(*lab.opening("plain")) == [Moment, "fit"]


def test_readouts_follow_the_method(lab):
    result = run("mixture", steps=3)
    assert readouts(lab, result) == [("log evidence", "–"), ("sweeps", "3")]
    other = replace(result, method=ex.Method(), work=Work("likelihood calls", 1200))
    assert readouts(lab, other) == [("likelihood calls", "1,200")]


def test_linear_sliders_stop_at_round_numbers():
    assert stops(param.Number(softbounds=(-1, 1)))[49:52] == [-0.02, 0, 0.02]
    assert stops(param.Integer(softbounds=(1, 30))) == list(range(1, 31))


def test_the_rehearsal_takes_first_what_a_page_waits_for(monkeypatch, tmp_path):
    monkeypatch.setattr(compiling, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(compiling, "compile_in_background", lambda: SimpleNamespace(poll=lambda: None))
    rehearsed, started = [], []
    monkeypatch.setattr(compiling, "_rehearse", lambda _, method, seconds: rehearsed.append(method.key))

    def other_work():
        started.append(compiling.is_compiling(Plain(), ex.Tempering()))
        rehearsed.append(numba.njit(lambda: 1)())

    compiling._after_wishes(other_work, set())
    assert (started, rehearsed) == ([True, False], ["tempering", 1])
    assert compiling.is_compiling(ex.Mixture(), ex.Gibbs())


@pytest.mark.long
@pytest.mark.browser
def test_choosing_a_problem_scrubbing_and_clicking(tab):
    script = "import explorer as ex, tests.ui.labs as t; ex.lab(t.varied_lab()).show({port}, browser=False)"

    def lead_label():
        return tab.page.evaluate(f"{FIGURES}[0].model.below[0].axis_label.text")

    with unrehearsed(script) as shown:
        tab.open_lab(shown.url).choose("Problem", "The plain one")
        tab.until(lambda: len(tab.pixels()) == 2 and "problem=plain" in tab.page.url)
        expect(tab.page.get_by_role("tab", name="Traces")).to_have_count(0)
        tab.choose("Data", "acidity")
        tab.choose("Method", "Second gibbs")
        tab.slider("Rate.scale").press("End")
        tab.until(lambda: all(part in tab.page.url for part in ("acidity", "second-gibbs", "rate.scale=2")))
        tab.finish()
        sweeps = tab.sweeps()
        tab.slider("Moment").press("Home")
        tab.until(lambda: lead_label() in ("moment 0", "moment 0.0"))
        assert tab.sweeps() == sweeps

        tab.page.mouse.click(1200, 300)
        tab.until(lambda: "components=3" in tab.page.url and lead_label() == "moment 1.0")
        expect(tab.slider("Moment")).to_have_value("1")
        tab.page.wait_for_timeout(400)  # Bokeh takes any two clicks within 300 ms for a double click
        tab.page.mouse.click(500, 300)
        tab.until(lambda: len(tab.pixels()) == 1)
        tab.choose("Problem", "Mixture")
        tab.until(lambda: len(tab.pixels()) == 3)
        tab.page.goto("about:blank")


@pytest.mark.long
@pytest.mark.browser
def test_a_served_file_reloads_when_saved_and_survives_a_mistake(tab, tmp_path):
    file, source = tmp_path / "model.py", "import explorer as ex\nmodel = ex.Mixture(components={})\n"
    command = sys.executable, "-m", "explorer", "serve", file, "--no-browser"
    file.write_text(source.format("oops"))
    refused = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (refused.returncode, "oops" in refused.stderr, "Traceback" in refused.stderr) == (2, True, False)

    file.write_text(source.format(2))
    with serving(file) as served:
        tab.open_lab(served.url).expect_text("Components: 2")
        file.write_text(source.format("oops"))
        tab.expect_text("oops")
        file.write_text(source.format(4))
        tab.expect_text("Components: 4")
        tab.wait_for_plots()
        tab.page.goto("about:blank")
        assert "Traceback" not in served.log()


def test_any_page_refuses_a_change_that_no_control_reports_whichever_server_has_it():
    (document := Document()).add_root(words := Div(text="ours"))
    with set_curdoc(document):
        error_page("A page", "", "", "")
    document.apply_json_patch(
        {"events": [{"kind": "ModelChanged", "model": words.ref, "attr": "text", "new": "theirs"}]}
    )
    assert words.text == "ours"
