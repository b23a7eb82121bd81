"""The doubly robust bootstrap against loops of weighted fits, under the same weights, in CPU time on one thread."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.special import expit

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, Race, least_cpu, timed
from benchmarks.peers import run_python, run_r
from explorer.families.causal.estimator import Recipe
from explorer.families.causal.findings import analysis_of
from explorer.families.causal.refitting import Regression


def survey(rows, events, regions=6):
    """Ten measurements, half of them skewed, and a category whose levels grow rare."""
    rng, shares = np.random.default_rng(1), 1 / np.arange(1, regions + 1) ** 1.5
    x = np.r_[rng.standard_normal((5, rows)), rng.gamma(2, size=(5, rows)) - 2]
    region = rng.choice(regions, rows, p=shares / shares.sum())
    d = 1.0 * (rng.random(rows) < expit(x[::2].sum(axis=0) / 5 + region % 6 / 5 - 1))
    y = d + x.sum(axis=0) / 3 + rng.logistic(size=rows)
    table = {f"x{j}": each for j, each in enumerate(x)} | {"region": region, "treatment": d}
    return ex.TreatmentEffect(data=table | {"outcome": 1.0 * (y > 1) if events else y})


#: The problem, our draws, and the peers'.
TASKS = {
    "NHEFS": (lambda: ex.TreatmentEffect(data="nhefs"), 2000, 60),
    "100,000 rows, binary outcome": (lambda: survey(100_000, True), 200, 2),
}


@cache
def our_run(name):
    """Our time takes in setting up, the diagnostics and three other estimates. The peers' is the loop alone."""
    timed(survey(500, True), steps=10)
    problem, draws, _ = TASKS[name]
    result, seconds = timed(problem(), ex.DoublyRobust(draws=draws))
    return result, 1e3 * seconds / draws


def their_draw(name, peer):
    result, _ = our_run(name)
    sample = result.problem.sample
    weights = np.random.default_rng(1).exponential(size=(TASKS[name][2], sample.rows))
    x = np.column_stack([np.ones(sample.rows), *(term.values for term in sample.terms() if term.kind != "implied")])
    arrays = {"x": x, "d": sample.treatment.values * 1.0, "y": sample.outcome.values * 1.0, "weights": weights}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "arrays.npz", **arrays)
        found = run_r("stats", **arrays) if peer == "R" else run_python("statsmodels", "causal_driver", file, peer)
    if not found:
        return None
    own = analysis_of(result.problem, Recipe()).estimator.under(weights)[:, 0]
    assert np.abs(own - found["draws"]).max() < 1e-3 * result.draws["effect"].std()
    return 1e3 * float(np.squeeze(found["seconds"]))


def linear_refit(rows=10_000, terms=16, fits=64):
    rng = np.random.default_rng(1)
    model = Regression.fitted(rng.standard_normal((terms, rows)), rng.standard_normal(rows), False)
    weights = rng.exponential(size=(fits, rows))
    return 1e9 * least_cpu(lambda: model.refitted(weights)) / weights.size


PEERS = {"statsmodels": "statsmodels", "NumPy, by Newton's method": "numpy"}
CONTESTS = [
    Contest(
        "Causal effects",
        f"{name}, a draw",
        "ms",
        lambda name=name: our_run(name)[1],
        {label: partial(their_draw, name, peer) for label, peer in PEERS.items()},
        "statsmodels",
    )
    for name in TASKS
]
HOT_KERNELS = [HotKernel("Weighted linear fit, 16 terms", "row", linear_refit, {"multiply-add": 16 * 17 // 2 + 3 * 16})]


def measure():
    for name in TASKS:
        yield Race(f"A draw, {name}", our_run(name)[1], "R's glm.fit", their_draw(name, "R"), "ms", 2)
    for name, problem, draws in (
        ("`lalonde-psid`", ex.TreatmentEffect(data="lalonde-psid"), 2000),
        ("100,000 rows, 16 terms", survey(100_000, False), 2000),
        ("100,000 rows, 50 regions, binary outcome", survey(100_000, True, 50), 500),
    ):
        yield Figure(f"A draw, {name}", 1e3 * timed(problem, ex.DoublyRobust(draws=draws))[1] / draws, "ms")
