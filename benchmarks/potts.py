"""Sweeps and posteriors against R, whole analyses of images, and the error of a table from a smaller lattice."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, timed
from benchmarks.peers import run_r
from explorer.core.diagnostics import summarise
from explorer.families.potts import curves, hidden
from explorer.families.potts.layout import MOVE, MOVES, Lattice
from explorer.families.potts.simulating import course
from explorer.numerics.jit import cache_folder
from explorer.numerics.random import streams
from explorer.samplers.constants.tabulating import table_for

SIDE, LABELS, BETA, SWEEPS = 256, 3, 1.0, 200
IMAGE_SIDE, PEER_STEPS, PEER_WARMUP = 100, 3000, 200
MENTEITH = Path(os.environ.get("BAYES_EXPLORER_EXTERNAL_DATA", "")) / "lake_menteith.png"


@cache
def our_sweeps(move):
    """Nanoseconds a site, and the mean of S."""
    lattice, stream = Lattice.square(SIDE, LABELS), streams(1, "benchmark", 1)[0]
    data, state = lattice.data(numbers={MOVE: MOVES.index(move)}), lattice.auxiliary()
    statistics = course(data, state, BETA, SWEEPS, stream, restart=True)
    seconds = least_cpu(lambda: course(data, state, BETA, SWEEPS, stream))
    return 1e9 * seconds / SWEEPS / SIDE**2, statistics[-50:].mean()


def their_sweeps(package):
    if found := run_r(package, task=[SIDE, LABELS, BETA, SWEEPS]):
        assert abs(found["statistics"][-50:].mean() / our_sweeps("swendsen-wang")[1] - 1) < 0.03
        return 1e9 * found["seconds"][0] / SWEEPS / SIDE**2
    return None


def eight_bits(**settings):
    return np.clip(60 + 40 * ex.Potts(**settings).scene.values()[0], 0, 255).round()


@cache
def our_segmentation():
    """The first run loads the kernels and leaves the table on disk."""
    pixels = eight_bits(size=IMAGE_SIDE, labels=LABELS)
    timed(ex.Potts(data=pixels, labels=LABELS), steps=1)
    return timed(ex.Potts(data=pixels, labels=LABELS))


def our_draw():
    result, seconds = our_segmentation()
    return 1e3 * seconds / result.summary().loc["beta", "ess"]


def their_draw():
    """It is given our table, our means to start from, and the noise that all our labels share."""
    result, _ = our_segmentation()
    ours, table = result.summary(), table_for(result.problem, 1)
    found = run_r(
        "bayesImageS",
        task=[IMAGE_SIDE, LABELS, ours.loc["beta", "mean"], PEER_STEPS],
        pixels=result.problem.scene.values()[0].round(),
        path=[table.grid, table.mean],
        means=result.posterior["mean"].mean(axis=(0, 1)),
        spreads=[ours.loc["sd", "mean"], ours.loc["beta", "sd"]],
    )
    if not found:
        return None
    theirs = summarise(found["beta"][None, PEER_WARMUP:].copy())
    assert abs(theirs["mean"] - ours.loc["beta", "mean"]) < theirs["sd"] / 2
    return 1e3 * found["seconds"][0] / theirs["ess"]


def hidden_update(side=300):
    problem, stream = ex.Potts(size=side, labels=4, temperature=1.1), streams(1, "benchmark", 1)[0]
    data, state = problem.field().data, problem.field().new_observed(0, stream)
    return 1e9 * least_cpu(lambda: [hidden.advance(data, state, 1.0, stream) for _ in range(100)]) / 100 / side**2


CONTESTS = [
    Contest(
        "Potts",
        "Swendsen-Wang, 256² sites",
        "ns a site",
        lambda: our_sweeps("swendsen-wang")[0],
        {name: partial(their_sweeps, name) for name in ("bayesImageS", "potts")},
    ),
    Contest("Potts", "Hidden 100² image, an effective draw", "ms", our_draw, {"bayesImageS": their_draw}),
]
# Steps on whole numbers count as single multiply-adds.
HOT_KERNELS = [
    # A label's exponential takes 11, its neighbours and distance 6, and its part in the draw and the statistics 6.
    # A pixel's votes take 14, and its random bits 8.
    HotKernel("Hidden Potts update, 4 labels", "pixel", hidden_update, {"single multiply-add": 4 * 23 + 22}),
    # A bond takes 6 with its random bits. Half the sites have one upwards, whose search waits for the last and takes
    # two loads in a row. Every site then looks up its cluster's label.
    HotKernel(
        "Swendsen-Wang",
        "site",
        lambda: our_sweeps("swendsen-wang")[0],
        {"single multiply-add": 2 * 6 + 12, "dependent load": 1, "scattered increment": 1},
    ),
]


def command(*words):
    """A whole command with no table on disk: its answer, its seconds by the wall and of CPU, and its megabytes."""
    for table in cache_folder().glob("*.table"):
        table.unlink()
    began, words = time.perf_counter(), [sys.executable, "-m", "explorer", "run", "potts", *map(str, words)]
    with subprocess.Popen(
        [*words, "--seed", "1", "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        answer = json.loads(child.stdout.read())
        usage = os.wait4(child.pid, 0)[2]
    return answer, time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def analysis(name, words, most_seconds=np.inf, most_megabytes=np.inf):
    answer, seconds, cpu, megabytes = command(*words)
    beta = answer["posterior"]["beta"]
    found = f"beta {beta['mean']:.4f} ± {beta['sd']:.4f}, {len(answer['warnings'])} warnings"
    yield Figure(f"{name}: the whole command ({found}; {cpu:.1f} s of CPU)", seconds, "s", most=most_seconds)
    yield Figure(f"{name}: peak memory", megabytes, "MB", most=most_megabytes)


def menteith(method="path-sampling", most_seconds=5):
    if MENTEITH.is_file():
        yield from analysis(f"Lake Menteith, {method}", [method, "--data", MENTEITH, "--set", "labels=6"], most_seconds)


def megapixels(tiles=1, **most):
    """A simulated image with a beta of 0.9987, repeated if it is to be larger."""
    pixels = eight_bits(size=1000, labels=4, temperature=1.1).astype(np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(np.tile(pixels, (tiles, tiles))).save(path := Path(folder) / "large.png")
        words = ["--data", path, "--set", "labels=4", "--segmentation", Path(folder) / "labels.png"]
        yield from analysis(f"{tiles**2} Mpx, 4 labels", words, **most)


def table_errors(side=400):
    """Shifts of beta, in posterior standard deviations, against a long run on the lattice itself."""
    disc = np.hypot(*np.ogrid[-side // 2 : side // 2, -side // 2 : side // 2]) < side / 2
    for labels, beta in ((3, 0.9), (6, 1.3)):
        lattice = Lattice(disc, labels)
        truth = curves.measured(lattice, np.array([beta]), 1500, 1, "reference")
        statistic, spread = truth.mean[0], truth.variance[0] ** -0.5
        tile = Lattice.square(128, labels)
        near = curves.measured(tile, beta + np.array([-0.02, 0, 0.02]), 1000, 2)
        tables = {
            "a 128² tile, scaled": near._replace(mean=near.mean * lattice.edges / tile.edges),
            "ours": curves.focused_curve(lattice, 2.0, lambda _, statistic=statistic: statistic, 2),
        }
        for name, table in tables.items():
            task = f"Table's error on a disc of {lattice.sites:,} pixels, {labels} labels, beta {beta}: {name}"
            yield Figure(task, abs(curves.beta_at(table, statistic, 2.0) - beta) / spread, "sd")


def measure():
    ex.run(ex.Potts(size=4), steps=1, progress=False)
    yield from menteith()
    yield from menteith("exchange", np.inf)
    yield from megapixels(most_seconds=10, most_megabytes=1000)
    yield from megapixels(3)
    yield from table_errors()
