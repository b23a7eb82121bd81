"""From typing a command to seeing something. `python -m benchmarks.startup [NAME ...]` lists each method."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import explorer as ex
from benchmarks.figures import Figure, median_seconds, seconds
from benchmarks.workloads import spread, workloads
from explorer.core.method import methods_for
from explorer.core.settings import to_text
from tests.browsing import Tab, chromium, gallery_server

PREAMBLE = """
import numpy as np
from scipy import stats
import explorer as ex
y = np.random.default_rng(1).normal(1, 2, 50)
prior = {"mean": stats.norm(0, 5), "sd": stats.lognorm(1)}
"""
#: Each is tried with the methods that need what it offers, and that no model before it has had.
MODELS = {
    "likelihood": """
def log_likelihood(theta, data):
    return np.sum(-0.5 * ((data - theta["mean"]) / theta["sd"]) ** 2 - np.log(theta["sd"]))
model = ex.Model(prior, log_likelihood, data=y)
""",
    "simulator": """
def simulate(theta, rng):
    return rng.normal(theta["mean"], theta["sd"], 50)
def summary(values):
    return np.array([values.mean(), values.std()])
model = ex.Model(prior, simulate=simulate, summary=summary, data=y)
""",
    "state-space model": """
def start(theta, rng):
    return rng.normal(theta["mean"], 1)
def move(theta, state, t, rng):
    return rng.normal(theta["mean"] + state / 2, 1)
def log_transition(theta, previous, state, t):
    return -0.5 * (state - theta["mean"] - previous / 2) ** 2
def weigh(theta, state, y, t):
    return -0.5 * ((y - state) / theta["sd"]) ** 2 - np.log(theta["sd"])
model = ex.StateSpaceModel(prior, start, move, weigh, y, log_transition=log_transition)
""",
}


def python(*words, **environment):
    subprocess.run([sys.executable, *words], check=True, capture_output=True, env=os.environ | environment)


def command_seconds(*words):
    return median_seconds(lambda: python(*words), 3)


def first_answer_seconds(*words):
    """All of `bayes-explorer run` but the sampler, which is stopped after its first steps."""
    return seconds(lambda: python("-m", "explorer", "run", *words, "--seconds=0.001", "--seed=1"))


def built_in(names=()):
    for each in workloads(names):
        settings = [f"--set={name}={to_text(value)}" for name, value in each.problem.changes().items()]
        yield each.name, first_answer_seconds(each.problem.key, each.method.key, *settings)


def own(names=()):
    tried = set()
    with tempfile.TemporaryDirectory() as folder:
        for kind, source in MODELS.items():
            (file := Path(folder) / "model.py").write_text(PREAMBLE + source)
            for method in sorted(set(methods_for(ex.load_model(file))) - tried):
                tried.add(method)
                if not names or method in names:
                    yield f"{method} on a user's {kind}", first_answer_seconds(str(file), method)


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
    yield from spread("`run` up to its first steps, and a summary", dict(built_in()), "s")
    yield from spread("The same for a user's model, which is compiled", dict(own()), "s", most=4)
    with tempfile.TemporaryDirectory() as empty:
        cold = seconds(lambda: python("-m", "explorer", "run", "mixture", NUMBA_CACHE_DIR=empty))
    yield Figure("`bayes-explorer run mixture` the very first time, which compiles", cold, "s")
    with chromium() as browser, tempfile.TemporaryDirectory() as empty:
        warm = statistics.median(first_plot_seconds(browser) for _ in range(3))
        yield Figure("Command to moving plots", warm, "s", most=7)
        cold = first_plot_seconds(browser, NUMBA_CACHE_DIR=empty)
        yield Figure("… on the very first start, which compiles", cold, "s", most=30)


if __name__ == "__main__":
    for listing in (built_in, own):
        for name, spent in listing(sys.argv[1:]):
            print(f"{name:50}{spent:6.2f}", flush=True)
