"""Filling the kernel cache from another process, because compiling here would freeze every page.

Run as a module, it rehearses each lab and leaves a marker in the cache as each pair of problem and method
becomes ready. A page that is waiting leaves a marker too, which moves its pair to the front.
"""

import atexit
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from explorer.core.method import Method, method_named, methods_for
from explorer.core.problem import Problem
from explorer.core.registry import LABS
from explorer.core.running import run
from explorer.errors import InputError
from explorer.numerics.jit import cache_folder
from explorer.numerics.random import streams
from explorer.numerics.threads import CORES
from explorer.simulators.problem import SimulatorProblem

Pair = tuple[Problem, Method]
FROM_THE_END = "--from-the-end"


def _marker(pair: Pair, state: str) -> Path:
    return cache_folder() / f"{pair[0].key}.{pair[1].key}.{state}"


def _everything() -> Path:
    return cache_folder() / "everything.ready"


@cache
def compile_in_background() -> subprocess.Popen | None:
    """Start the rehearsal, once, unless it has been done. If it fails, kernels compile on first use as usual."""
    if _everything().exists():
        return None
    return _rehearsal(stderr=subprocess.DEVNULL)


def _rehearsal(*arguments: str, stderr: int | None = None) -> subprocess.Popen:
    process = subprocess.Popen([sys.executable, "-m", __name__, *arguments], stdin=subprocess.DEVNULL, stderr=stderr)
    atexit.register(process.terminate)
    return process


def compile_now() -> Iterator[float]:
    """Rehearse from both ends at once, and give the share that is ready every so often, until all is."""
    if _everything().exists():
        return
    processes = [_rehearsal(), *(_rehearsal(FROM_THE_END) for _ in range(CORES > 1))]
    while any(process.poll() is None for process in processes):
        yield sum(_marker(pair, "ready").exists() for pair in _pairs()) / len(_pairs())
        time.sleep(0.5)
    if not _everything().exists():
        raise InputError(f"Compiling into {cache_folder()} did not finish. Set NUMBA_CACHE_DIR to a folder with room.")


def is_compiling(problem: Problem, method: Method) -> bool:
    """Whether to wait for the rehearsal, which is then asked to take this pair next.

    A pair that is in no lab, such as a user's model, waits for its method on any problem.
    """
    process = compile_in_background()
    if process is None or process.poll() is not None:
        return False
    with_method = [pair for pair in _pairs() if pair[1].key == method.key]
    awaited = [pair for pair in with_method if pair[0].key == problem.key] or with_method
    if not awaited or any(_marker(pair, "ready").exists() for pair in awaited):
        return False
    with suppress(OSError):
        _marker(awaited[0], "wanted").touch()
    return True


@cache
def _pairs() -> list[Pair]:
    """Each lab's opening pair, then its others, then any method that no lab uses."""
    labs = [LABS[name] for name in LABS]
    pairs = [lab.opening() for lab in labs]
    pairs += [(problem, method) for lab in labs for problem in lab.problems for method in lab.methods_for(problem)]
    used = {method.key for _, method in pairs}
    unused = {name: problem for problem, _ in pairs for name in methods_for(problem) if name not in used}
    return pairs + [(problem, method_named(name, problem)()) for name, problem in unused.items()]


def _next_pair() -> Pair | None:
    """Of those not yet ready, the one that a page last asked for, or else the first."""

    def asked_at(pair: Pair) -> float:
        return marker.stat().st_mtime if (marker := _marker(pair, "wanted")).exists() else 0.0

    return max((pair for pair in _pairs() if not _marker(pair, "ready").exists()), key=asked_at, default=None)


def _rehearse(problem: Problem, method: Method, seconds: float = 0.05) -> None:
    result = run(problem, method, seed=0, seconds=seconds, threads=1, progress=False)
    _ = result.posterior, result.exact
    if isinstance(problem, SimulatorProblem):
        problem.simulated_data(problem.prior.draw(1)[0], streams(0, "rehearsal", 1)[0])


def _rehearse_pairs(pairs: Iterable[Pair]) -> None:
    seen = set()
    for pair in pairs:
        # A method's first run must be long enough for what follows a pilot or a warm-up.
        kind = pair[1].key, pair[0].abilities
        _rehearse(*pair, seconds=0.02 if kind in seen else 0.6)
        seen.add(kind)
        _marker(pair, "ready").touch()


def _rehearse_everything() -> None:
    _rehearse_pairs(iter(_next_pair, None))
    for lab in (LABS[name] for name in LABS):
        for experiment in lab.experiments:
            _rehearse(*lab.setup(experiment.settings))
        for problem in lab.problems:
            for name in problem.reporting:
                for option in getattr(problem.declared()[name], "objects", ()):
                    _rehearse(*lab.setup({"problem": problem.key, name: option}))
    _everything().touch()


if __name__ == "__main__":
    if FROM_THE_END in sys.argv:
        _rehearse_pairs(pair for pair in reversed(_pairs()) if not _marker(pair, "ready").exists())
    else:
        _rehearse_everything()
