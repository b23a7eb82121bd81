"""Intrinsic dimension: speed against the peers in CPU time on one thread, and the coverage of TWO-NN's interval."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, timed
from benchmarks.peers import run_python, run_r
from explorer.core.diagnostics import statistics
from explorer.numerics.neighbours import ProductIndex, Search, TreeIndex

SWEEPS, R_SWEEPS, SKTIME_SWEEPS = 10_000, 1000, 10
PACKAGES = {"DADApy": "dadapy", "pykdtree": "pykdtree", "Faiss": "faiss"}
#: Manifolds, dimensions, sample sizes and repeats.
COVERED = (
    *(("torus", dimension, 50, 2000) for dimension in (1, 2, 3)),
    *(("torus", dimension, 500, 2000) for dimension in (1, 2, 3, 5)),
    *(("torus", dimension, 5000, 500) for dimension in (1, 2, 3)),
    *(("sphere", dimension, 500, 1000) for dimension in (2, 5, 10)),
    *(("gaussian", dimension, 500, 1000) for dimension in (2, 5, 10, 20, 50)),
    *(("cube", dimension, 500, 1000) for dimension in (2, 5, 10)),
    ("cube", 5, 5000, 200),
)


def peer(package, driver, points, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "points.npy", points)
        return run_python(package, "dimension_drivers", driver, path, *arguments)


@cache
def table(rows, dimension, columns):
    """A curved manifold, or normal draws if it fills the columns."""
    rng = np.random.default_rng(1)
    if dimension == columns:
        return rng.standard_normal((rows, columns))
    return np.sin(rng.random((rows, dimension)) @ rng.normal(0, 2, (dimension, columns)))


def finest_scale(points):
    """All that the peers compute, though we also check the table. A whole run adds the other scales."""
    started = ex.start(ex.IntrinsicDimension(data=points, units="keep"), seed=1, threads=1)
    while not started.by_scale:
        started.advance(1)
    return started.by_scale[0].posterior().mean


def two_nn(task, shape, *rivals):
    def theirs(package):
        if found := peer(package, package, table(*shape)):
            assert abs(found["found"] / finest_scale(table(*shape)) - 1) < 1e-3
        return found and found["seconds"]

    peers = {name: partial(theirs, PACKAGES[name]) for name in ("DADApy", *rivals)}
    return Contest("TWO-NN", task, "s", lambda: least_cpu(lambda: finest_scale(table(*shape))), peers, "DADApy")


def line_and_cloud():
    return ex.IntrinsicDimension(manifold="line-and-cloud")


@cache
def our_hidalgo():
    """The seconds, and the draws (1, sweeps, 2) of the two dimensions."""
    timed(line_and_cloud(), ex.Hidalgo(sweeps=10, warmup=10))
    method = ex.Hidalgo(chains=1, warmup=SWEEPS // 10, sweeps=SWEEPS - SWEEPS // 10, keep=SWEEPS)
    result, seconds = timed(line_and_cloud(), method)
    return seconds, result.posterior["dimension"]


@cache
def authors_hidalgo():
    if not (theirs := peer("_gibbs", "authors", line_and_cloud().cloud.points, SWEEPS)):
        return None
    draws, ours = np.array(theirs["found"])[None], our_hidalgo()[1]
    assert (abs(draws.mean(axis=1) - ours.mean(axis=1)) < ours.std(axis=1)).all()
    return theirs["seconds"], draws


def per_sweep(run):
    return run and 1e6 * run[0] / SWEEPS


def per_effective_draw(run):
    """Of the dimension that mixes worse."""
    return run and float(1e3 * run[0] / min(statistics().ess(run[1][..., part]) for part in range(2)))


def sktime_sweep():
    theirs = peer("sktime", "sktime", line_and_cloud().cloud.points, SKTIME_SWEEPS)
    return theirs and 1e6 * theirs["seconds"] / SKTIME_SWEEPS


def intrinsic_sweep():
    points = line_and_cloud().cloud.points
    theirs = run_r("intRinsic", points=points, rows=len(points), sweeps=R_SWEEPS)
    return theirs and 1e6 * theirs["seconds"][0] / R_SWEEPS


def search_per_row(kind, shape):
    index = kind(table(*shape), np.zeros(shape[0], np.int64))
    return 1e9 * least_cpu(lambda: Search(index, 2).found(), 3) / shape[0]


CONTESTS = (
    two_nn("100,000 rows, 3 dimensions in 10 columns", (100_000, 3, 10), "pykdtree"),
    two_nn("30,000 rows that fill 10 columns", (30_000, 10, 10), "pykdtree", "Faiss"),
    two_nn("20,000 rows, 5 dimensions in 300 columns", (20_000, 5, 300), "Faiss"),
    two_nn("5,000 rows that fill 300 columns", (5000, 300, 300), "Faiss"),
    Contest(
        "Hidalgo",
        "A sweep of 1,000 rows",
        "µs",
        lambda: per_sweep(our_hidalgo()),
        {"The authors' C": lambda: per_sweep(authors_hidalgo()), "intRinsic": intrinsic_sweep, "sktime": sktime_sweep},
        "sktime",
    ),
    Contest(
        "Hidalgo",
        "An effective draw",
        "ms",
        lambda: per_effective_draw(our_hidalgo()),
        {"The authors' C": lambda: per_effective_draw(authors_hidalgo())},
    ),
)
HOT_KERNELS = (
    HotKernel(
        "Neighbours by products",
        "row of 5,000 × 300",
        partial(search_per_row, ProductIndex, (5000, 300, 300)),
        {"single multiply-add": 2500 * 300},
    ),
    # The boxes of 2.9 leaves of 64 lie within a row's second neighbour. Each column takes a difference and a product.
    HotKernel(
        "Neighbours by a tree",
        "row of 3 dimensions in 10",
        partial(search_per_row, TreeIndex, (100_000, 3, 10)),
        {"multiply-add": 2.9 * 2 * 64 * 10, "unpredictable branch": 2.9},
    ),
    # A row weighs two classes and draws one, and then draws a bond to each of its three neighbours. Each link counts
    # at both ends, each row in its cluster's size and sum, and three links in four need a search.
    HotKernel(
        "Hidalgo's sweep",
        "row",
        lambda: per_sweep(our_hidalgo()),
        {"log": 2, "exp": 1, "uniform": 4, "scattered increment": 8, "dependent load": 2.25},
    ),
)


def coverage():
    for manifold, dimension, rows, repeats in COVERED:
        problem = ex.IntrinsicDimension(manifold=manifold, true_dimension=dimension, sample_size=rows)
        result = timed(problem, ex.TwoNN(repeats=repeats))[0]
        estimates = np.array([each.rows / each.total for each in result.traces["repeats"]])
        totals, covered = 1 / estimates, result.extras["coverage"]
        task = (
            f"Coverage, {manifold} of dimension {dimension}, {rows:,} rows (textbook {covered['textbook']:.1%}, "
            f"mean {estimates.mean():.2f}, variance ratio {rows * totals.var() / totals.mean() ** 2:.2f})"
        )
        yield Figure(task, 100 * covered["calibrated"], "%")


def measure():
    our_hidalgo()
    for rows in (1000, 10_000):
        seconds = timed(line_and_cloud().replace(sample_size=rows), "hidalgo")[1]
        yield Figure(f"`hidalgo`, default run on {rows:,} rows", seconds, "CPU s")
    yield from coverage()
