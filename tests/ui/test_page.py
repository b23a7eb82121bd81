"""The served pages, used as a person would. Every test also fails on a console error or a request to the internet."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from bokeh.client import pull_session
from bokeh.models import ImportedStyleSheet
from playwright.sync_api import expect

from explorer.labs.label_switching import LAB
from explorer.ui.pages import routes  # noqa: F401  (defines the models that a pulled page holds)
from tests.browsing import FIGURES, Server, Tab, gallery_server, unrehearsed
from tests.support import run, wait_for

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
OVERFLOW = "Math.max(...[...Bokeh.index.all_views()].map((view) => view.el?.getBoundingClientRect?.().bottom ?? 0))"


@pytest.fixture
def lab(tab, server):
    return tab.open_lab(server.url + "label-switching")


def shows_evidence_of(tab, settings):
    tab.expect_text(str(run(*LAB.setup(settings)).log_evidence))


def test_the_gallery_is_one_click_from_a_lab_that_runs_fits_a_projector_and_obeys_its_controls(tab, server):
    tab.page.goto(server.url)
    tab.page.get_by_role("link", name="Why do the labels switch?").click()
    tab.wait_for_plots()
    early = tab.pixels()
    tab.until(lambda: tab.pixels()[0] != early[0])
    assert tab.page.evaluate(OVERFLOW) <= 768

    tab.until(lambda: tab.sweeps() > 100)
    tab.button("Pause").click()
    tab.button("Play").wait_for()
    tab.page.wait_for_timeout(1000)
    paused = tab.sweeps()
    tab.button("Step").click()
    tab.until(lambda: tab.sweeps() == paused + 1)
    tab.choose("Pace", "Step by step")
    tab.button("Restart").click()
    tab.until(lambda: tab.sweeps() < 50)


@pytest.mark.parametrize(
    ("slider", "settings"),
    [("Temperature", {"temperature": 8}), pytest.param("Mean spread", {"mean_spread": 100}, marks=pytest.mark.long)],
)
def test_a_slider_redraws_every_plot_and_the_url_brings_it_back(lab, slider, settings):
    lab.button("Pause").click()
    lab.button("Play").wait_for()
    before = lab.pixels()
    lab.slider(slider).press("End")
    shows_evidence_of(lab, settings)
    lab.until(lambda: all(old != new for old, new in zip(before, lab.pixels(), strict=True)))
    lab.until(lambda: next(iter(settings)) in lab.page.url)
    lab.open_lab(lab.page.url).choose("Pace", "Full speed")
    shows_evidence_of(lab, settings)


@pytest.mark.long
def test_tempering_its_ladder_and_relabelling_without_a_new_run(lab):
    lab.button("Tempering").click()
    lab.finish()
    assert lab.readout("orderings") == "6 of 6"
    sweeps, traces = lab.sweeps(), lab.pixels()[0]
    lab.choose("Relabelling", "none")
    lab.until(lambda: lab.pixels()[0] != traces)
    assert lab.sweeps() == sweeps
    lab.turn_to("Ladder")
    lab.expect_text("Each round trip brings back a fresh start")
    lab.turn_to("Summary")
    lab.expect_text("mean[2]")


@pytest.mark.long
def test_pin_enlarge_and_history(tab, server):
    lab = tab.open_lab(server.url + "label-switching?sweeps=600000")
    lab.choose("Pace", "Full speed")
    lab.finish()
    evidence = lab.readout("log evidence")
    lab.button("Pin").click()
    lab.turn_to("Try this")
    lab.button("Run it").click()
    lab.expect_text("At temperature 3.2")
    lab.finish()
    haunted = lab.pixels()
    lab.button("Unpin").click()
    lab.until(lambda: lab.pixels()[0] != haunted[0])

    lab.page.mouse.click(500, 650)
    lab.page.wait_for_function(f"{FIGURES}.length == 1 && {FIGURES}[0].frame.bbox.height > 400")
    lab.page.wait_for_timeout(500)  # any sooner would be a double click
    lab.page.mouse.click(800, 400)
    lab.until(lambda: len(lab.pixels()) == 4)

    lab.button("History").click()
    lab.page.get_by_role("menuitem", name="sweeps 600000").click()
    lab.expect_text(evidence)


@pytest.mark.long
def test_the_exact_answer_the_lesson_and_the_script(tab, server):
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    lab = tab.open_lab(server.url + "label-switching?sample_size=12&seed=5&theme=dark")
    assert lab.readout("exact") == f"{LAB.setup({'sample_size': 12})[0].exact().log_evidence:.3f}"
    lab.button("Lesson").click()
    expect(lab.page.locator("math").first).to_be_visible()
    lab.page.keyboard.press("Escape")
    lab.button("Copy as Python").click()
    lab.expect_text("import explorer")
    lab.page.get_by_role("dialog").get_by_role("button", name="Copy").click()
    assert "ex.Mixture(sample_size=12)" in lab.page.evaluate("navigator.clipboard.readText()")


@pytest.mark.long
def test_a_bad_link_or_value_is_explained_and_the_lab_goes_on(tab, server):
    lab = tab.open_lab(server.url + "label-switching?components=<b>99</b>")
    lab.expect_text("not '<b>99</b>'")
    lab.button("More settings").click()
    lab.page.get_by_role("textbox", name="Sweeps").first.fill("lots")
    lab.page.keyboard.press("Enter")
    lab.expect_text("sweeps must be a whole number")
    lab.slider("Components").press("Home")
    shows_evidence_of(lab, {"components": 1})


@pytest.mark.long
def test_an_upload_as_people_save_it_is_shown_and_fitted(lab, tmp_path):
    rows = np.random.default_rng(1).normal([[0, 5]] * 30 + [[4, 9]] * 30).round(3)
    body = "".join(f"{a};{b}\r\n" for a, b in rows).replace(".", ",")
    (file := tmp_path / "vögel.csv").write_bytes(f"Title\r\n\r\nlänge;<i>mass</i>\r\n{body}1,5;\r\n".encode("cp1252"))
    lab.button("Your data").click()
    lab.page.locator("input[type=file]").set_input_files(file)
    lab.expect_text("60 rows are ready. Left out 1 of 61 rows: line 64 (no value for '<i>mass</i>')")
    lab.button("Use these data").click()
    shows_evidence_of(lab, {"data": rows})
    assert "mass" not in lab.page.url


@pytest.mark.long
def test_pasted_text_is_refused_with_its_cause_until_it_can_be_used(lab):
    lab.button("Your data").click()
    box = lab.page.get_by_label("Or paste a table").first
    box.fill("x\n1\n2\n<0.01\n7\n")
    lab.expect_text("'<0.01'")
    expect(lab.button("Use these data")).to_be_disabled()
    box.fill("x\n1\n2\n0.5\n7\n")
    lab.expect_text("4 rows are ready")
    lab.button("Use these data").click()
    shows_evidence_of(lab, {"data": [1, 2, 0.5, 7]})


@pytest.mark.long
def test_closed_tabs_stop_their_runs(browser, server):
    process = psutil.Process(server.process.pid)
    for _ in range(3):
        visitor = Tab(browser).open_lab(server.url + "label-switching?sweeps=100000000000")
        visitor.choose("Pace", "Full speed")
        visitor.until(lambda visitor=visitor: visitor.sweeps() > 20_000)
        visitor.page.close()
    wait_for(lambda: process.cpu_percent(2) < 5)


@pytest.mark.long
def test_apps_run_under_panel_serve(tab):
    apps = sorted((ROOT / "apps").glob("*.py"))
    with Server(
        sys.executable, "-m", "panel", "serve", *apps, "--index=index", "--address=127.0.0.1", "--port={port}"
    ) as panel:
        tab.page.goto(panel.url)
        tab.page.get_by_role("link", name="Why do the labels switch?").click()
        tab.wait_for_plots()
        tab.slider("Components").press("Home")
        shows_evidence_of(tab, {"components": 1})
        tab.page.goto("about:blank")


@pytest.mark.long
def test_explore_shows_any_problem_in_a_tab(tab):
    script = "import explorer as ex; ex.explore(ex.Mixture(data='faithful', components=2)).show({port}, browser=False)"
    with unrehearsed(script) as shown:
        tab.open_lab(shown.url)
        tab.choose("Method", "Tempering")
        shows_evidence_of(tab, {"data": "faithful", "components": 2, "method": "tempering"})
        tab.page.goto("about:blank")


@pytest.mark.long
def test_a_first_start_compiles_in_another_process_while_the_controls_work(tab, tmp_path):
    with gallery_server(env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) as cold:
        rehearsals = psutil.Process(cold.process.pid).children()
        try:
            tab.page.goto(cold.url + "label-switching")
            tab.expect_text("Compiling the engine")
            tab.slider("Components").press("Home")
            shows_evidence_of(tab, {"components": 1})
            tab.page.goto("about:blank")
        finally:
            for process in rehearsals:
                process.terminate()


def test_a_browser_that_connects_after_its_page_expired_gets_local_styles(server):
    def pulled():
        with pull_session(url=server.url) as session:
            return {sheet.url for sheet in session.document.select({"type": ImportedStyleSheet})}

    with ThreadPoolExecutor(1) as thread:  # this one's event loop is the browser's
        addresses = thread.submit(pulled).result()
    assert addresses and not [address for address in addresses if "//" in address]
