"""A saved run as something to show, and the uploaded ones that the server holds."""

import secrets
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from explorer.core.lab import Lab
from explorer.core.plotting import Listed, plot_class
from explorer.core.result import Result
from explorer.errors import InputError
from explorer.ui.panels.labs import lab_for
from explorer.ui.parts.file_button import file_limits
from explorer.ui.running import limits
from explorer.ui.running.job import Stored
from explorer.ui.running.stage import Stage

#: The entry of an address that names an uploaded run, by a random word and never by a file's name.
ENTRY = "saved-run"
MOST_HELD = 40
NO_CODE = "The file holds none of the model's code, so this run is for viewing."
UNTRUSTED = "It was saved elsewhere, so its sampler's state is not used. Restart runs it again from its seed."
GONE = "This server no longer holds that run, or it was opened in another browser. Open its file again."


class _Held(NamedTuple):
    stage: Stage
    size: int
    account: str


#: By browser and word, the oldest first.
_held: dict[tuple[str, str], _Held] = {}
_lock = threading.Lock()


def stage_of_file(path: Any, workers: Any = None) -> Stage:
    from explorer.storage.opening import Saved

    return _stage(Saved.at(path), workers, trusted=True)


def hold(visitor: str, content: bytes, name: str, workers: Any = None, login: str | None = None) -> str:
    """Read an upload, and give the word by which this visitor can ask for it."""
    from explorer.storage.opening import Saved

    saved, word = Saved(content, name), secrets.token_hex(8)
    stage = replace(_stage(saved, workers, trusted=saved.ours), address={ENTRY: word})
    limits.check(None, stage.lab.problem)  # its plots make its simulated data again
    with _lock:
        _held[visitor, word] = _Held(stage, len(content), login or visitor)
        _make_room(lambda _: 1, MOST_HELD)
        _make_room(lambda each: each.size, file_limits().held_bytes)
    return word


def _make_room(cost: Callable[[_Held], int], most: int) -> None:
    """Whoever holds most loses their oldest, so that nobody can push out the runs of those who hold less."""
    while sum(map(cost, _held.values())) > most:
        totals = Counter[str]()
        for each in _held.values():
            totals[each.account] += cost(each)
        del _held[max(_held, key=lambda key: totals[_held[key].account])]


def held(visitor: str, word: str) -> Stage:
    if found := _held.get((visitor, word)):
        return found.stage
    raise InputError(GONE)


def _stage(saved: Any, workers: Any, trusted: bool) -> Stage:
    from explorer.storage.stand_ins import StoredMethod

    result = saved.result()
    if saved.needs_model or isinstance(result.method, StoredMethod):
        problem, method = result.problem, result.method
        lab = Lab(question=saved.name, problem=problem, methods=[method], plots=_showable(result))
        return Stage(lab, result.seed, stored=Stored(result, None, NO_CODE), frozen=True)
    stored = Stored(result, saved.restore, "") if trusted else Stored(result, None, UNTRUSTED)
    return Stage(
        replace(lab_for(result.problem, result.method), question=saved.name), result.seed, workers, stored=stored
    )


def _showable(result: Result) -> list[Listed]:
    """The plots that need nothing which the file lacks."""
    names = []
    for name in dict.fromkeys(result.method.plots_for(result.problem)):
        with suppress(InputError):
            plot_class(name)().frame(result)
            names.append(name)
    return names or ["traces"]
