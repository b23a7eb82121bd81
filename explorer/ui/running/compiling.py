"""Filling the kernel cache from another process, because compiling here would freeze every page.

Run as a module, it rehearses each lab and leaves a marker in the cache as each pair of problem and method
becomes ready. A page that is waiting leaves a marker too, and the rehearsal turns to its pair at the next kernel.
"""

import atexit
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba.core import event

from explorer.core.method import Method, method_named, methods_for
from explorer.core.problem import Problem
from explorer.core.registry import LABS
from explorer.core.running import run
from explorer.errors import InputError
from explorer.likelihoods.target import by_formula
from explorer.numerics import tape
from explorer.numerics.jit import cache_folder
from explorer.numerics.random import streams
from explorer.numerics.threads import CORES
from explorer.simulators.problem import SimulatorProblem

Pair = tuple[Problem, Method]
FROM_THE_END = "--from-the-end"


def _marker(pair: Pair, state: str) -> Path:
    return cache_folder() / f"{pair[0].key}.{pair[1].key}.{state}"


def _is_ready(pair: Pair) -> bool:
    return _marker(pair, "ready").exists()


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
    pairs = list(_pairs())
    while any(process.poll() is None for process in processes):
        yield sum(map(_is_ready, pairs)) / len(pairs)
        time.sleep(0.5)
    if not _everything().exists():
        raise InputError(f"Compiling into {cache_folder()} did not finish. Set NUMBA_CACHE_DIR to a folder with room.")


def is_compiling(problem: Problem, method: Method) -> bool:
    """Whether to wait for the rehearsal, which is then asked to take this pair next."""
    process = compile_in_background()
    if process is None or process.poll() is not None or _is_ready((problem, method)):
        return False
    with suppress(OSError):
        _marker((problem, method), "wanted").touch()
        return True
    return False


def _pairs() -> Iterator[Pair]:
    """Each lab's opening pair, then its others, then any method that no lab uses. Labs load only as they are needed."""
    yield from (LABS[name].opening() for name in LABS)
    labs = [LABS[name] for name in LABS]
    pairs = [(problem, method) for lab in labs for problem in lab.problems for method in lab.methods_for(problem)]
    yield from pairs
    used = {method.key for _, method in pairs}
    unused = {name: problem for problem, _ in pairs for name in methods_for(problem) if name not in used}
    yield from ((problem, method_named(name, problem)()) for name, problem in unused.items())


def _wishes() -> list[Path]:
    """The markers of the pages that wait, the one that asked last at the end."""
    waiting = [each for each in cache_folder().glob("*.wanted") if not each.with_suffix(".ready").exists()]
    return sorted(waiting, key=lambda each: each.stat().st_mtime)


def _granting(wish: Path) -> Pair | None:
    """What to rehearse for a page. A pair that is in no lab, such as a user's model, has its method on any problem."""
    if own := next((pair for pair in _pairs() if _marker(pair, "wanted") == wish), None):
        return own
    alike = [pair for pair in _pairs() if wish.stem.endswith(f".{pair[1].key}")]
    return alike[0] if alike and not any(map(_is_ready, alike)) else None


class _Overtaken(BaseException):
    """It is no `Exception`, which numba would take for a failure to compile."""


class _GivingWay(event.Listener):
    """Stops compiling as soon as a page waits. The kernels that are done stay in the cache."""

    def on_start(self, _: Any) -> None:
        if _wishes():
            raise _Overtaken

    def on_end(self, _: Any) -> None:
        pass


def _rehearse(problem: Problem, method: Method, seconds: float = 0.05) -> None:
    result = run(problem, method, seed=0, seconds=seconds, threads=1, progress=False)
    _ = result.posterior, result.exact
    if isinstance(problem, SimulatorProblem):
        problem.simulated_data(problem.prior.draw(1)[0], streams(0, "rehearsal", 1)[0])


def _make_ready(pair: Pair, seen: set) -> None:
    if _is_ready(pair):
        return
    # A method's first run must be long enough for what follows a pilot or a warm-up.
    kind = pair[1].key, pair[0].abilities
    _rehearse(*pair, seconds=0.02 if kind in seen else 0.6)
    seen.add(kind)
    _marker(pair, "ready").touch()


def _grant_wishes(seen: set) -> None:
    while wishes := _wishes():
        if pair := _granting(wishes[-1]):
            _make_ready(pair, seen)
        wishes[-1].with_suffix(".ready").touch()


def _after_wishes(work: Callable[[], Any], seen: set) -> None:
    """Pages that wait come first, even if that means starting the work again."""
    while True:
        _grant_wishes(seen)
        with suppress(_Overtaken), event.install_listener("numba:compile", _GivingWay()):
            return work()


def _rehearse_everything() -> None:
    seen: set = set()
    for pair in _pairs():
        _after_wishes(partial(_make_ready, pair, seen), seen)
    for lab in (LABS[name] for name in LABS):
        for experiment in lab.experiments:
            _after_wishes(partial(_rehearse, *lab.setup(experiment.settings)), seen)
        for problem in lab.problems:
            for name in problem.reporting:
                for option in getattr(problem.declared()[name], "objects", ()):
                    _after_wishes(partial(_rehearse, *lab.setup({"problem": problem.key, name: option})), seen)
    _after_wishes(by_formula(tape.value_and_gradient), seen)  # for users' models, which no lab has
    _everything().touch()


def _rehearse_from_the_end() -> None:
    seen: set = set()
    for pair in reversed(list(_pairs())):
        _make_ready(pair, seen)


if __name__ == "__main__":
    if FROM_THE_END in sys.argv:
        _rehearse_from_the_end()
    else:
        _rehearse_everything()
