"""How much a page may ask of the machine. Links, controls, pins and studies all pass through here."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, proxy

import param
import psutil

from explorer.core.lab import Lab
from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.registry import LABS
from explorer.core.running import resolve
from explorer.core.settings import MOST_CHARACTERS, Positive, Settings
from explorer.core.stopping import OVERDUE, SEAT, holding
from explorer.core.workers import WORKERS, Workers
from explorer.datasets import Table
from explorer.datasets.limits import MB
from explorer.errors import InputError
from explorer.numerics.memory import Allowance

ELSEWHERE = "For more, run bayes-explorer on your own computer."


@dataclass(frozen=True)
class Limits:
    """
    Attributes
    ----------
    shared
        Whether others use the server too. Settings then keep to their `reach`, and nothing computes unwatched.
    run_bytes, run_seconds
        For the arrays of one run with its plots, and for the time that it computes, Extend included.
    study_seconds
        By the clock, less any time that nobody looked, for all of a study's runs. They share one run's memory.
    items, characters
        For a setting that is a list, and for one that is text. A list may always name every column of the data.
    download_bytes
        For one file, which the server holds several times over while it is sent.
    """

    shared: bool
    run_bytes: int
    run_seconds: float
    study_seconds: float
    items: int
    characters: int
    download_bytes: int = 200 * MB


ALONE = Limits(False, psutil.virtual_memory().total // 2, math.inf, math.inf, items=100_000, characters=MOST_CHARACTERS)
CLASSROOM = Limits(True, 400 * MB, 300, 900, items=200, characters=600, download_bytes=60 * MB)

#: On a shared server, the most for settings whose cost no slider bounds.
CEILINGS = {
    "sweeps": 10**6,
    "warmup": 10**5,
    "updates": 10**5,
    "keep": 10**4,
    "pilot": 10**4,
    "iterations": 10**4,
    "most_events": 10**5,
    "most_components": 100,
    "restarts": 300,
    "width": 160,
    "condition": 100,
}
#: Any other number without a slider is at most this large, or this many times smaller than 1 if it must be above 0.
LARGEST = 1e12

_current = ALONE
_memories: WeakKeyDictionary[Any, Allowance] = WeakKeyDictionary()


def use(limits: Limits) -> None:
    """For every page of this process."""
    global _current
    _current = limits


def current() -> Limits:
    return _current


def allowance() -> Allowance:
    """The memory of one run or study."""
    most, advice = _current.run_bytes, ELSEWHERE if _current.shared else "That is half of this computer's memory."
    refusal = f"This needs more than the {most // MB:,} MB that one run may hold. Make a setting or the data smaller."
    return Allowance(most, f"{refusal} {advice}")


def check_work(seconds: float) -> None:
    """Before a run that has computed for this long goes on."""
    if seconds >= _current.run_seconds:
        raise InputError(f"A run on this server ends after {_current.run_seconds:g} seconds of work. {ELSEWHERE}")


def guard(study: Any, memory: Allowance, timed: bool, workers: Any) -> None:
    """Hold each of a study's runs to this memory and, if it is `timed`, them all to `study_seconds`.

    No limit follows a run into another process. So a shared server keeps the runs, and sends `workers` only the calls
    of a Python model.
    """
    _memories[study], watched = memory, proxy(study)  # so that a dropped study is freed at once
    study.guard = partial(_studying, memory, lambda: watched.seconds * timed, workers if _current.shared else None)


def held_by(study: Any) -> int:
    """The bytes of a study's arrays, if it is guarded."""
    return _memories[study].held if study in _memories else 0


@contextmanager
def _studying(memory: Allowance, seconds: Callable[[], float], workers: Any) -> Iterator[None]:
    stopped, seat, most = OVERDUE.get(), SEAT.get(), _current.study_seconds

    def overdue() -> bool:
        if seconds() >= most + (seat.seconds_away if seat else 0):
            raise InputError(f"A study on this server ends after {most:g} seconds. {ELSEWHERE}")
        return stopped()

    overdue()
    with memory.charged(), holding(OVERDUE, overdue), holding(WORKERS, Workers.of(workers)):
        yield


def admitted(lab: Lab, problem: Problem, method: Method) -> tuple[Problem, Method]:
    """As `resolve`, for settings that came from a browser."""
    check(lab, problem, method)
    with allowance().charged():  # a problem checks itself by making its data
        return resolve(problem, method)


def check(lab: Lab | None, *owners: Settings) -> None:
    """Raise `InputError` for a setting beyond the limits. `lab`, or else any built-in one, vouches for its values."""
    for owner in owners:
        table = getattr(owner, "data", None)
        most_items = max(_current.items, len(table.columns) if isinstance(table, Table) else 0)
        for name, parameter in owner.declared().items():
            value = getattr(owner, name)
            _check_items(name, value, most_items)
            if _current.shared and isinstance(parameter, param.Number) and value is not None:
                _check_number(lab, owner, parameter, value)


def _check_items(name: str, value: Any, most: int) -> None:
    if isinstance(value, list) and len(value) > most:
        raise InputError(f"{name} can list at most {most:,} items, not {len(value):,}.")
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str) and len(item) > _current.characters:
            raise InputError(f"{name} can have at most {_current.characters:,} characters, not {len(item):,}.")
        if _current.shared and isinstance(value, list) and isinstance(item, float) and abs(item) > LARGEST:
            raise InputError(f"On this server, {name} takes numbers up to {LARGEST:g}, not {item:g}. {ELSEWHERE}")


def _check_number(lab: Lab | None, owner: Settings, parameter: param.Number, value: float) -> None:
    low, high = _usual_reach(parameter)
    exact = value == 0 and isinstance(parameter, Positive)  # where that is allowed at all, its slider starts with it
    if not (exact or low <= value <= high):
        low, high = reach(lab, owner, parameter)
        if not low <= value <= high:
            span = f"from {low:,.10g} to {high:,.10g}"
            raise InputError(f"On this server, {parameter.name} goes {span}, not {value:,.10g}. {ELSEWHERE}")


def _bounds(parameter: param.Number) -> tuple[float, float]:
    low, high = parameter.bounds or (None, None)
    return -math.inf if low is None else low, math.inf if high is None else high


def _usual_reach(parameter: param.Number) -> tuple[float, float]:
    low, high = _bounds(parameter)
    if parameter.softbounds and not parameter.name.endswith("seed"):
        return parameter.softbounds
    if isinstance(parameter, param.Integer):
        return low, min(high, CEILINGS.get(parameter.name, high))
    return max(low, 1 / LARGEST if low > 0 else -LARGEST), min(high, LARGEST)


def reach(lab: Lab | None, owner: Settings, parameter: param.Number) -> tuple[float, float]:
    """A number's range on a shared server: its slider's, widened to take in whatever the lab itself uses."""
    (least, most), labs = _bounds(parameter), [lab] if lab else [LABS[key] for key in LABS]
    used = parameter.default, *(value for each in labs for value in _used_by(each, owner, parameter.name))
    ends = *_usual_reach(parameter), *(each for each in used if isinstance(each, int | float) and least <= each <= most)
    return min(ends), max(ends)


def _used_by(lab: Lab, owner: Settings, name: str) -> Iterator[Any]:
    offered = [*lab.problems, *lab.methods, *(method for methods in lab.own_methods.values() for method in methods)]
    if alike := [each for each in offered if each.key == owner.key]:
        yield from (getattr(each, name, None) for each in alike)
        yield from (experiment.settings.get(name) for experiment in lab.experiments)
