"""From typing a command to seeing something."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.figures import Figure, median_seconds
from tests.browsing import Tab, chromium, gallery_server


def command_seconds(*words):
    return median_seconds(lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True), 3)


def first_plot_seconds(browser, **environment):
    """The browser is open already, with an empty cache."""
    tab = Tab(browser, guarded=False)
    began = time.perf_counter()
    with gallery_server(env=os.environ | environment) as server:
        tab.open_lab(server.url + "label-switching")
        elapsed = time.perf_counter() - began
        tab.page.close()
    return elapsed


def measure():
    subprocess.run([sys.executable, "-m", "explorer.ui.running.compiling"], check=True)
    yield Figure("`import explorer`", command_seconds("-c", "import explorer"), "s", most=1)
    yield Figure("`bayes-explorer --help`", command_seconds("-m", "explorer", "--help"), "s", most=1)
    yield Figure("`bayes-explorer run mixture`", command_seconds("-m", "explorer", "run", "mixture"), "s")
    with chromium() as browser, tempfile.TemporaryDirectory() as empty:
        warm = statistics.median(first_plot_seconds(browser) for _ in range(3))
        yield Figure("Command to moving plots", warm, "s", most=7)
        cold = first_plot_seconds(browser, NUMBA_CACHE_DIR=empty)
        yield Figure("… on the very first start, which compiles", cold, "s", most=30)
