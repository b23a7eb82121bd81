"""What a user waits for beside the sampler: its start, the summary, saving, opening and drawing.

`python -m benchmarks.saving [NAME ...]` lists each method's milliseconds.
"""

import sys
import tempfile
import time
from pathlib import Path

import explorer as ex
from benchmarks.figures import Figure, seconds
from benchmarks.workloads import advanced, cpu_seconds, spread, three_groups, workloads
from explorer.storage.opening import Saved

SECONDS = 0.3


def waits(problem, method, folder):
    """CPU seconds around a run that has finished or had `SECONDS`."""
    found = {"start": cpu_seconds(lambda: advanced(problem, method, steps=0))[1]}
    run, file = advanced(problem, method, seconds=SECONDS), folder / "run.nc"
    result, found["result"] = cpu_seconds(run.resumable_result)
    further = {
        "summary": lambda: repr(result),
        "save": lambda: result.save(file),
        "load": lambda: repr(ex.load(file)),
        "figure": lambda: result.plot().save(folder / "figure.png"),
    }
    return found | {name: cpu_seconds(action)[1] for name, action in further.items()}


def every_wait(names=()):
    with tempfile.TemporaryDirectory() as folder:
        waits(ex.Coin(), ex.RandomWalk(), Path(folder))  # imports are `startup`'s business
        for each in workloads(names):
            yield each.name, waits(each.problem, each.method, Path(folder))
            if each.sizes:
                yield f"{each.name}, large", waits(each.of_size(each.sizes.dear), each.method, Path(folder))


def figures(task, result, file):
    repr(result)  # its summaries would be wanted anyway
    yield Figure(f"{task}: save", seconds(lambda: result.save(file)), "s")
    yield Figure("… load", seconds(lambda: ex.load(file)), "s")
    yield Figure("… restore the sampler", seconds(lambda: Saved.at(file).restore()), "s")
    yield Figure("… size", file.stat().st_size / 1e6, "MB")


def measure():
    found = dict(every_wait())
    for wait in next(iter(found.values())):
        yield from spread(wait.capitalize(), {name: each[wait] for name, each in found.items()}, "s", shown=2)
    quiet = {"seed": 1, "progress": False}
    with tempfile.TemporaryDirectory() as folder:
        ex.run("mixture", steps=1, out=(file := Path(folder) / "run.nc"), **quiet)
        yield from figures("The default mixture", ex.run("mixture", **quiet), file)
        yield from figures("The default SMC", ex.run("gaussian", **quiet), file)
        table = ex.run("ma2", ex.ABCRejection(simulations=4_000_000), **quiet)
        yield from figures("An ABC table of 4 million rows", table, file)
        large = ex.run(ex.Mixture(data=three_groups(10**6)), ex.Gibbs(), steps=10, **quiet)
        yield from figures("A mixture of a million points", large, file)
        began = time.perf_counter()
        long = ex.run("mixture", ex.Gibbs(sweeps=10**10), seconds=60, out=Path(folder) / "long.nc", **quiet)
        share = 100 * (1 - long.seconds / (time.perf_counter() - began))
        yield Figure("Checkpoints and the final result, in a run of a minute", share, "%", most=5)


if __name__ == "__main__":
    for name, found in every_wait(sys.argv[1:]):
        print(f"{name:56}", *(f"{wait} {1000 * spent:4.0f} " for wait, spent in found.items()), flush=True)
