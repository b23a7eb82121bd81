"""Network models against ergm, Bergm and ergmx, in CPU time on one thread."""

import json
from functools import cache, partial

import numpy as np

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, Race, least_cpu, timed
from benchmarks.peers import run_python, run_r
from explorer.core.diagnostics import summarise
from explorer.families.network.graph import PROPOSALS
from explorer.numerics.random import streams
from explorer.samplers.constants.replica import Replica

THETA, PEER_PROPOSALS = np.array([-2.4, 0.1]), 5_000_000
#: The problem, and the peers' proposals for each auxiliary network.
TASKS = {
    "Florentine business": (ex.ERGM(), 1000),
    "Karate club with gwesp": (ex.ERGM(data="karate", terms=["edges", "gwesp(0.2)"]), 3000),
}
#: Of each of their four chains.
BERGM_STEPS, ERGMX_STEPS = 250, 1200


def clustered(size):
    """A ring with ties to the nearest two on each side, half of them moved at random."""
    rng, starts = np.random.default_rng(1), np.tile(np.arange(size), 2)
    ends = np.where(rng.random(2 * size) < 0.5, rng.integers(size, size=2 * size), starts + np.repeat([1, 2], size))
    return {"source": starts + 1, "target": ends % size + 1}


@cache
def our_run(name):
    timed("ergm", steps=600)  # loads the kernels
    result, seconds = timed(TASKS[name][0])
    return result.summary(), seconds


def our_draw(name):
    summary, seconds = our_run(name)
    return 1e3 * seconds / summary["ess"].min()


def peer_task(name, steps):
    problem, auxiliary = TASKS[name]
    return {
        "edges": problem.network.edges.tolist(),
        "nodes": len(problem.network.names),
        "weighted": "gwesp" in name,
        "variance": problem.prior_variance,
        "auxiliary": auxiliary,
        "steps": steps,
    }


def their_draw(name, draws, seconds):
    """From draws (parameters, chains, steps)."""
    ours, theirs = our_run(name)[0], [summarise(np.ascontiguousarray(each)) for each in draws]
    assert (abs(ours["mean"] - [each["mean"] for each in theirs]) < 0.75 * ours["sd"]).all()
    return 1e3 * seconds / min(each["ess"] for each in theirs)


def bergm(name):
    found = run_r("Bergm", **peer_task(name, BERGM_STEPS))
    return found and their_draw(name, found["draws"].reshape(2, 4, -1), found["seconds"][0])


def ergmx(name):
    found = run_python("ergmx", "ergmx_driver", json.dumps(peer_task(name, ERGMX_STEPS)))
    return found and their_draw(name, np.moveaxis(found["draws"], 2, 0), found["seconds"])


def proposal(sweeps=40, count=1000):
    """On the Florentine business ties, with our jumps."""
    field = ex.ERGM().field()
    replica = Replica(field, 0, streams(1, "benchmark", 1)[0])
    seconds = least_cpu(lambda: replica.series(field, THETA, sweeps, count, 1))
    return 1e9 * seconds / (sweeps * count * field.data[PROPOSALS])


CONTESTS = [
    Contest(
        "Networks",
        f"{name}, an effective draw",
        "ms",
        partial(our_draw, name),
        {"ergmx": partial(ergmx, name)},
        "ergmx",
    )
    for name in TASKS
]
# Each test waits for the last one's count of edges. A removal also looks up an edge, degrees and odds in turn.
HOT_KERNELS = [
    HotKernel(
        "Toggling ties, with two-stars",
        "proposal",
        proposal,
        {"uniform": 2, "multiply-add": 18, "dependent multiply-add": 2, "dependent load": 1.5},
    )
]


def measure():
    for name in TASKS:
        yield Race(f"{name}, an effective draw", our_draw(name), "Bergm", bergm(name), "ms", 2)
    theirs = run_r("ergm", theta=THETA, proposals=PEER_PROPOSALS)
    theirs = theirs and 1e9 * theirs["seconds"][0] / PEER_PROPOSALS
    yield Race("Florentine business, one proposal, our jumps included", proposal(), "ergm", theirs, "ns", 10)
    result, seconds = timed(ex.ERGM(data=clustered(340), terms=["edges", "gwesp(0.2)"]), steps=900)
    yield Figure(f"340 nodes, edges and gwesp: {result.summary()['ess'].min():,.0f} effective draws", seconds, "s")
