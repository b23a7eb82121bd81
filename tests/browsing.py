"""Driving the product's pages in headless Chromium, for tests, benchmarks and screenshots."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from explorer.core.registry import LABS
from tests.support import wait_for

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
PROJECTOR = {"width": 1366, "height": 768}
PATIENCE = 60_000  # milliseconds; a first start compiles the engine
NO_REHEARSAL = "from explorer.ui.running import compiling; compiling.compile_in_background = lambda: None"

FIGURES = "[...Bokeh.index.all_views()].filter((view) => view.model.type == 'Figure' && view.el.offsetParent)"


def chromium_path():
    names = "chromium", "chromium-browser", "google-chrome"
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=QUIET.split())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """A process that serves on a free loopback port, which replaces "{port}" in its command."""

    def __init__(self, *command, port=None, **options):
        self.port = port or free_port()
        self.url = f"http://localhost:{self.port}/"
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        with self._log.open("w") as log:
            words = [str(word).replace("{port}", str(self.port)) for word in command]
            self.process = subprocess.Popen(words, stdout=log, stderr=log, **options)

    def log(self):
        return self._log.read_text()

    def _listening(self):
        assert self.process.poll() is None, self.log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        wait_for(self._listening)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)
        self._folder.cleanup()


def unrehearsed(code, port=None):
    """A server whose kernels compile on first use. The rehearsal would compile them all, and starve the tests."""
    return Server(sys.executable, "-c", f"{NO_REHEARSAL}; {code}", port=port, cwd=Path(__file__).parents[1])


def serving(*arguments, port=None):
    words = ["serve", *map(str, arguments), "--no-browser", "--port", "{port}"]
    return unrehearsed(f"from explorer.cli.main import main; main({words!r})", port)


def gallery_server(python=sys.executable, **options):
    return Server(python, "-m", "explorer", "serve", "--no-browser", "--port", "{port}", **options)


def plots_on_show(name):
    """As a lab opens."""
    lab = LABS[name]
    return 1 + len(set(lab.plots[1:4]) & set(lab.drawable(*lab.opening())))


class Tab:
    """A browser tab that notes errors, and refuses and notes any request that would leave this machine."""

    def __init__(self, browser, viewport=PROJECTOR, guarded=True):
        self.page = page = browser.new_page(viewport=viewport)
        self.problems = []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        if guarded:
            page.route(re.compile(r"^https?://(?!localhost[:/])"), self._refuse)

    def _refuse(self, route):
        self.problems.append(f"asked the internet for {route.request.url}")
        route.abort()

    def open_lab(self, url, plots=4):
        self.page.goto(url, wait_until="commit")
        self.wait_for_plots(plots)
        return self

    def wait_for_plots(self, plots=4):
        painted = f"window.Bokeh?.index && {FIGURES}.filter((view) => view.has_finished()).length >= {plots}"
        self.page.wait_for_function(painted, polling=100)

    def button(self, name):
        return self.page.get_by_role("button", name=name).first

    def in_dialog(self, name):
        return self.page.get_by_role("dialog").get_by_role("button", name=name).first

    def close_dialog(self):
        self.in_dialog("close").click()
        expect(self.page.get_by_role("dialog")).to_have_count(0, timeout=PATIENCE)

    def fill(self, label, text):
        self.page.get_by_role("textbox", name=label).first.fill(text)

    def download(self, name):
        """The file that a dialog's button gives, as its name and its content."""
        with self.page.expect_download() as waiting:
            self.in_dialog(name).click()
        return waiting.value.suggested_filename, waiting.value.path().read_bytes()

    def slider(self, name):
        return self.page.get_by_role("slider", name=name)

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).first.click()
        entries = self.page.get_by_role("option", name=option)  # in panel-material-ui 0.16 they are menu items
        entries.or_(self.page.get_by_role("menuitem", name=option)).click()

    def turn_to(self, name):
        self.page.get_by_role("tab", name=name).click()

    def expect_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible(timeout=PATIENCE)

    def readout(self, label):
        return (
            self.page.locator(".readouts div", has=self.page.get_by_text(label, exact=True)).locator("b").inner_text()
        )

    def sweeps(self):
        return int(self.readout("sweeps").replace(",", ""))

    def finish(self):
        """Wait until the run has ended and been judged."""
        self.button("Extend").wait_for()
        self.page.locator(".status.good, .status.doubt, .status.withheld").first.wait_for()

    def pixels(self):
        """What each plot on show looks like."""
        return self.page.evaluate(f"{FIGURES}.map((view) => view.canvas_view.primary.canvas.toDataURL())")

    def until(self, condition):
        wait_for(lambda: self.page.wait_for_timeout(50) or condition())
