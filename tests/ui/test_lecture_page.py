"""A lecture collected, presented and served in a browser."""

import pytest
from playwright.sync_api import expect

from explorer.ui.lectures.lecture import Lecture
from tests.browsing import FIGURES, PATIENCE, serving

pytestmark = [pytest.mark.browser, pytest.mark.lab_page]

LAYERS = f"{FIGURES}[0].model.renderers.filter((each) => each.visible).length"
LOWEST = f"Math.max(...{FIGURES}.map((view) => view.el.getBoundingClientRect().bottom))"
AXIS_HEIGHT = f"[...{FIGURES}[0].views.all_views()].find((view) => view.model.type == 'LinearAxis').bbox.height"


def add_scene(tab, note):
    tab.button("Lecture").click()
    tab.fill("Note for this scene", note)
    tab.in_dialog("Add this scene").click()
    expect(tab.page.get_by_role("textbox", name="Note of scene").last).to_have_value(note, timeout=PATIENCE)


def test_scenes_from_two_labs_are_presented_by_a_clicker_and_outlive_the_server(tab, tmp_path):
    page, file = tab.page, tmp_path / "mine.toml"
    with serving() as server:
        tab.open_lab(server.url + "vague-priors")
        add_scene(tab, "Last <b>of all</b>")
        tab.open_lab(server.url + "first-steps?flips=50&run-pace=Full+speed").finish()
        tab.button("Pin").click()
        tab.button("Hide answer").click()
        tab.until(lambda: "hide-exact" in page.url and "pin-flips=50" in page.url)
        usual_height = page.evaluate(AXIS_HEIGHT)
        add_scene(tab, "Guess the curve")
        tab.in_dialog("Move scene 2 up").click()
        expect(page.get_by_role("textbox", name="Note of scene 1")).to_have_value("Guess the curve", timeout=PATIENCE)
        file.write_bytes(tab.download("Download")[1])
        assert [scene.lab for scene in Lecture.parse(file.read_bytes()).scenes] == ["first-steps", "vague-priors"]

        tab.in_dialog("Present").click()
        tab.expect_text("1 / 2")
        expect(page.get_by_role("dialog")).to_have_count(0, timeout=PATIENCE)
        tab.until(lambda: len(tab.pixels()) == 1 and page.evaluate(AXIS_HEIGHT) > 1.15 * usual_height)
        assert page.evaluate(LOWEST) <= 768
        tab.slider("Flips").press("ArrowRight")  # the slider's key, not the clicker's
        tab.until(lambda: "?flips=51" in page.url)
        tab.finish()
        hidden = page.evaluate(LAYERS)
        page.keyboard.press("PageDown")  # the clicker's, though the slider has the focus
        tab.until(lambda: "hide-exact" not in page.url and page.evaluate(LAYERS) == hidden + 3)  # curve, hill and pin
        assert "?flips=51" in page.url
        link = page.url
        page.keyboard.press("PageDown")
        tab.expect_text("Last <b>of all</b>")
        tab.wait_for_plots(1)
        page.goto("about:blank")

    with serving(file, port=server.port):
        tab.open_lab(link, plots=1).expect_text("Guess the curve")
        tab.finish()
        tab.until(lambda: page.evaluate(LAYERS) == hidden + 3)
        tab.button("End the lecture").click()
        tab.wait_for_plots(4)
        tab.turn_to("Try this")
        expect(tab.slider("Flips")).to_have_count(0, timeout=PATIENCE)
        tab.turn_to("Settings")
        tab.expect_text("Problem:")  # the knobs come back, with the descriptions that large type had no room for
        page.goto(server.url)
        page.get_by_role("link", name="Present").click()
        tab.expect_text("Guess the curve")
        tab.wait_for_plots(1)
        assert "lecture-scene=1" in page.url and tab.readout("exact") == "hidden"
        page.wait_for_function(f"{FIGURES}[0].el.checkVisibility({{opacityProperty: true}})")
        page.goto("about:blank")


def test_no_press_is_lost_while_a_page_loads(tab, tmp_path):
    page, labs = tab.page, ["vague-priors", "first-steps", "first-steps", "first-steps", "first-steps"]
    (file := tmp_path / "quick.toml").write_text("".join(f'[[scene]]\nlab = "{lab}"\n' for lab in labs))
    with serving(file) as server:
        scripts = []
        page.route("**/bokeh.min.js*", lambda route: scripts.append(route), times=1)
        page.goto(server.url + "vague-priors?lecture-scene=1&large-type=1", wait_until="commit")
        tab.until(lambda: scripts)
        for _ in range(3):  # before the first page can listen, and two of them are for the second
            page.keyboard.press("PageDown")
        scripts[0].continue_()
        page.wait_for_url("**/first-steps?*", wait_until="commit")
        tab.expect_text("4 / 5")
        page.keyboard.press("PageDown")
        tab.expect_text("5 / 5")
        page.goto("about:blank")
