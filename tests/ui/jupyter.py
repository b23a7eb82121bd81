"""A real JupyterLab on a loopback port, with one notebook open in headless Chromium."""

import os
import secrets
import sys
from contextlib import contextmanager

import nbformat

from tests.browsing import FIGURES, Server, Tab

OFFLINE = (
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
)
PRIVATE = "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"
INSIDE = "(cell, el) => { while (el && el != cell) el = el.parentNode ?? el.host; return el }"


class Cell:
    """The first code cell with these words. Others' sliders and plots are none of its business."""

    def __init__(self, tab, words):
        self.tab, editor = tab, tab.page.locator(".cm-content", has_text=words)
        self.element = tab.page.locator(".jp-CodeCell", has=editor).first

    def run(self):
        self.element.locator(".cm-content").click()
        self.tab.page.keyboard.press("Control+Enter")

    def pixels(self):
        """What each of its finished plots looks like."""
        own = f"{FIGURES}.filter((view) => view.has_finished() && ({INSIDE})(cell, view.el))"
        pictures = f"{own}.map((view) => view.canvas_view.primary.canvas.toDataURL())"
        return self.element.evaluate(f"(cell) => window.Bokeh?.index ? {pictures} : []")

    def wait_for_plots(self, count):
        self.element.scroll_into_view_if_needed()
        self.tab.until(lambda: len(self.pixels()) >= count)

    def move(self, name, key=None):
        """By default to its lowest value, or one step up from there. A key that moves nothing would prove nothing."""
        slider = self.element.get_by_role("slider", name=name).first
        before = slider.get_attribute("aria-valuenow")
        slider.press(key or ("ArrowRight" if before == slider.get_attribute("aria-valuemin") else "Home"))
        self.tab.until(lambda: slider.get_attribute("aria-valuenow") != before)


@contextmanager
def opened(browser, notebook, folder):
    nbformat.write(notebook, folder / "lesson.ipynb")
    token = secrets.token_hex()
    environment = os.environ | {name: str(folder / name) for name in PRIVATE} | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port={port}"]
    with Server(*command, *OFFLINE, cwd=folder, env=environment) as server:
        tab = Tab(browser, viewport={"width": 1700, "height": 1150})
        try:
            tab.page.goto(f"{server.url}lab/tree/lesson.ipynb?token={token}")
            tab.expect_text("| Idle")
            yield tab
        finally:
            tab.page.close()
    assert tab.problems == []
