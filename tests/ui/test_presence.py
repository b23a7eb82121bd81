"""What a browser does when its tab is left alone, and when its connection drops."""

import pytest
from playwright.sync_api import expect

from tests.browsing import PATIENCE, serving

pytestmark = [pytest.mark.browser, pytest.mark.lab_page]

LINK = "[...Bokeh.documents[0].all_models].find((each) => each.ticket)"
HIDE = """(hidden) => {
  Object.defineProperty(document, "hidden", {value: hidden, configurable: true})
  document.dispatchEvent(new Event("visibilitychange", {bubbles: true}))
}"""
KEEP_SOCKET = "WebSocket = class extends WebSocket { constructor(...given) { super(...given); window.socket = this } }"
LOST = "The connection to the server was lost."


def test_a_hidden_or_idle_tab_says_that_it_waits_and_then_goes_on(tab, server):
    tab.open_lab(server.url + "label-switching?sweeps=1000000").choose("Pace", "Step by step")
    tab.page.evaluate(HIDE, True)
    tab.expect_text("Paused, because this tab was hidden")
    assert tab.page.title().startswith("Paused · ")
    tab.page.evaluate(HIDE, False)
    tab.until(lambda: not tab.page.title().startswith("Paused"))
    tab.page.evaluate(f"{LINK}.setv({{idle_seconds: 0.5}}, {{sync: false}})")
    tab.expect_text("Paused, because this page has not been touched")
    tab.page.evaluate(f"{LINK}.setv({{idle_seconds: 600}}, {{sync: false}})")
    before = tab.sweeps()
    tab.page.mouse.move(500, 400)
    tab.until(lambda: tab.sweeps() > before + 2)


def comes_back(tab):
    expect(tab.page.get_by_text(LOST)).to_have_count(0, timeout=PATIENCE)
    tab.wait_for_plots()
    tab.until(lambda: "resume" not in tab.page.url)
    tab.problems[:] = [each for each in tab.problems if "net::ERR_" not in each and "not connected" not in each]


def test_a_page_comes_back_with_its_run_after_a_cut_and_with_its_settings_after_a_restart(tab):
    tab.page.add_init_script(KEEP_SOCKET)
    with serving() as server:
        tab.open_lab(server.url + "label-switching?seed=7").choose("Pace", "Step by step")
        tab.slider("Components").press("ArrowRight")
        tab.finish()
        address, sweeps = tab.page.url, tab.sweeps()
        assert "components=4" in address
        tab.button("Extend").click()
        tab.until(lambda: tab.sweeps() > sweeps)

        tab.page.evaluate("socket.close(4000)")
        tab.expect_text(LOST)
        comes_back(tab)
        assert tab.page.url == address and tab.sweeps() > sweeps
        assert "Traceback" not in server.log()
    tab.expect_text(LOST)
    with serving(port=server.port):
        comes_back(tab)
        assert "components=4" in tab.page.url and "seed=7" in tab.page.url
        assert tab.slider("Components").get_attribute("aria-valuenow") == "3"
        tab.page.goto("about:blank")
