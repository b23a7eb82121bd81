"""Every method with a problem that suits it, at any size. The storage tests have a case for each, so none is missed."""

import gc
import math
import statistics
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import explorer as ex
from benchmarks.figures import Figure
from explorer.core.registry import METHODS
from explorer.core.running import SCRIPT_CHUNK_SECONDS
from explorer.numerics.jit import clock
from tests.storage.cases import BUILT_IN


def three_groups(rows):
    rng = np.random.default_rng(7)
    return rng.normal(rng.choice([-4, 0, 3], rows, p=[0.2, 0.5, 0.3]))


def noise(rows):
    return np.random.default_rng(7).standard_normal(rows)


def wandering(rows):
    return np.convolve(noise(rows + 20), 0.8 ** np.arange(21), "valid") + noise(2 * rows + 20)[-rows:]


def counts(rows):
    return np.random.default_rng(7).poisson(3, rows)


def labelled(rows):
    x = noise(6 * rows).reshape(6, rows)
    return {f"x{column}": x[column] for column in range(5)} | {"y": (x[0] - x[1] / 2 + 2 * x[5] > 0).astype(float)}


def ties(nodes):
    rng = np.random.default_rng(7)
    sources = np.tile(np.arange(nodes), 2)
    return {"source": sources + 1, "target": (sources + rng.integers(1, nodes, 2 * nodes)) % nodes + 1}


class Sizes(NamedTuple):
    """The settings that give a problem so many rows, a number of them that makes a step dear, and the most to try."""

    settings: Callable[[int], dict]
    dear: int
    most: int


def by_setting(name, dear, most=None):
    return Sizes(lambda rows: {name: rows}, dear, most or 10 * dear)


def by_data(data, dear, most=None):
    return Sizes(lambda rows: {"data": data(rows)}, dear, most or 10 * dear)


#: The problems that are left out have no data, or see them only through a few sums.
SIZES = {
    "mixture": by_data(three_groups, 10_000),
    "logistic-regression": by_data(labelled, 10_000),
    "profile-regression": by_setting("sample_size", 10_000),
    "intrinsic-dimension": by_setting("sample_size", 50_000),
    "treatment-effect": by_setting("sample_size", 50_000),
    "mallows": by_setting("assessors", 20_000),
    "inar": by_data(counts, 600),
    "ma2": by_data(noise, 5000),
    "arch": by_data(noise, 5000),
    "hierarchical-normal": by_setting("groups", 400, 400),
    "normal-mean": by_setting("sample_size", 5000),
    "curved-normal": by_setting("sample_size", 2000),
    "exponential-rate": by_setting("sample_size", 5000),
    "wide-network": by_setting("points", 200, 300),
    "local-level": by_data(wandering, 1000),
    "diffusion": by_data(wandering, 1000),
    "gene-expression": by_data(counts, 300),
    "network-game": by_setting("sample_size", 100_000),
    "grid-game": by_setting("sample_size", 100_000),
    "planets": by_setting("visits", 1000),
    "tracking": by_setting("sightings", 600, 2000),
    "ergm": by_data(ties, 200, 200),
    "potts": Sizes(lambda sites: {"size": round(sites**0.5)}, 100_000, 100_000),
    "household-epidemic": by_setting("households", 2000),
    "yeast-growth": by_setting("strains", 240),
}
#: A likelihood of these costs the same for any data, so a logistic regression takes their place.
TOYS = ("gaussian", "shells", "funnel")
#: What a problem's defaults lack for a case.
KEPT = ("orders",)


@dataclass(frozen=True)
class Workload:
    name: str
    #: The case itself, which runs in a moment.
    small: ex.Problem
    short: ex.Method
    #: At its default size.
    problem: ex.Problem

    @property
    def method(self):
        return type(self.short)()

    @property
    def sizes(self):
        return SIZES.get(self.problem.key)

    def of_size(self, rows):
        return self.problem.replace(**self.sizes.settings(rows))


def workloads(names=()):
    """One for each method and kind of problem, or those whose names are given."""
    found = {}
    for case in BUILT_IN.values():
        small, method = case()
        problem = type(small)(**{name: value for name, value in small.given().items() if name in KEPT})
        if problem.key in TOYS and method.key != "kernel-pair":
            problem = ex.LogisticRegression()
        name = f"{method.key} on {problem.key}"
        if method.key in METHODS and (not names or {name, method.key, problem.key} & set(names)):
            found.setdefault(name, Workload(name, small, method, problem))
    return list(found.values())


@contextmanager
def uncollected():
    """With every library loaded, a full collection takes longer than most of what is timed here."""
    gc.collect(1)
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def advanced(problem, method, threads=1, seconds=math.inf, steps=None):
    """A run that has finished, or has had so many seconds or steps. Its clock leaves out the loading of kernels."""
    run = ex.start(problem, method, seed=1, threads=threads)
    while not (run.finished or run.steps == steps or (run.steps and run.seconds > seconds)):
        chunk = run.chunk(SCRIPT_CHUNK_SECONDS)
        run.advance(min(chunk, steps - run.steps) if steps else chunk)
    return run


@uncollected()
def cpu_seconds(action):
    """Its value and its cost. One that had to load kernels is charged only for the rest of its time."""
    began, cpu, clocked = time.perf_counter(), time.process_time(), clock()
    value = action()
    return value, (time.process_time() - cpu) * (clock() - clocked) / (time.perf_counter() - began)


def spread(task, values, unit, worst=max, shown=3, **bounds):
    """Figures for the median of named values and for the worst of them. `bounds` are the target of each."""
    ranked = sorted(values, key=values.get, reverse=worst is max)
    met = sum(bounds.get("least", -math.inf) <= value <= bounds.get("most", math.inf) for value in values.values())
    tally = f", of which {met} meet the target" * bool(bounds)
    yield Figure(f"{task}: the median of {len(values)}{tally}", statistics.median(values.values()), unit, **bounds)
    for name in ranked[:shown]:
        yield Figure(f"… {name}", values[name], unit, **bounds)
