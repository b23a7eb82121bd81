"""What a problem can make of a user's table. It knows nothing of widgets."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.core.problem import Problem
from explorer.core.settings import Categories, Data, Grid
from explorer.datasets import Table
from explorer.errors import InputError
from explorer.ui.running.chosen import column_settings, table_of


def has_own_data(problem: Problem) -> bool:
    """Whether it is a user's model, whose data came with it."""
    return hasattr(problem, "definition")


def _given(problem: Any) -> Any:
    return problem.given_data if has_own_data(problem) else None


def takes_data(problem: Problem) -> bool:
    if has_own_data(problem):
        return bool(named_columns(problem)) or _width(problem) is not None
    return isinstance(problem.declared().get("data"), Data) or table_of(problem) is not None


def named_columns(problem: Any) -> list[str]:
    """The columns that a user's model reads by name, and so must find in any other table."""
    if not isinstance(own := _given(problem), Table | Mapping):
        return []
    series = [name for name in own if isinstance(own, Table) or np.ndim(own.get(name, 0)) == 1]
    return [name for name in series if name in (problem.definition.original or problem.definition).used] or series


def _width(problem: Problem) -> int | None:
    """The most columns that it takes."""
    if isinstance(own := _given(problem), np.ndarray) and own.ndim in (1, 2):
        return (*own.shape, 1)[1]
    return (getattr(problem.declared().get("columns"), "bounds", None) or (0, None))[1] if own is None else None


def takes_grid(problem: Problem) -> bool:
    return isinstance(problem.declared().get("data"), Grid)


def choosable(problem: Problem, table: Table) -> list[str]:
    if named_columns(problem) or takes_grid(problem):
        return []
    return list(table.columns if isinstance(problem.declared()["data"], Categories) else table.numeric_columns)


def used_columns(problem: Problem) -> list[str]:
    if has_own_data(problem) and (table := table_of(problem)) and not named_columns(problem):
        return list(problem.values()["columns"] or table.default_columns()[0])
    return list(problem.used_columns())


def latest(problem: Problem, columns: list[str]) -> list[str]:
    """Once a problem has all the columns it takes, a new one pushes out the oldest."""
    return columns[-most:] if (most := _width(problem)) else list(columns)


def data_settings(problem: Problem) -> dict[str, Any]:
    return {name: problem.values()[name] for name in ("data", *column_settings(problem))}


def with_data(problem: Problem, data: Any, columns: list[str] | None = None) -> Problem:
    """The problem on other data, forgetting the columns of the old. A user's model is called, which may be slow."""
    declared = problem.declared()
    changes = {name: declared[name].default for name in column_settings(problem)} | {"data": data}
    if columns is not None and not (named_columns(problem) or takes_grid(problem)):
        changes |= {"columns": columns} if "columns" in declared else {"data": data.only(columns)}
    changed = problem.replace(**changes)
    changed.check()
    return changed


@dataclass(frozen=True)
class Trial:
    """Some columns of a table, and the problem that they make or else why they do not.

    `reason` is why the problem's own choice of columns would not do.
    """

    table: Table
    columns: list[str]
    problem: Problem | None = None
    refusal: str = ""
    reason: str = ""


def trial(problem: Problem, table: Table, columns: list[str], reason: str = "") -> Trial:
    try:
        return Trial(table, columns, with_data(problem, table, columns), reason=reason)
    except InputError as refusal:
        return Trial(table, columns, refusal=reason or str(refusal))


def first_trial(problem: Problem, table: Table) -> Trial:
    """With the columns that the problem would choose. If it refuses those, with a guess and the reason."""
    options = choosable(problem, table)
    try:
        made = with_data(problem, table)
    except InputError as refusal:
        guess = _guess(problem, table) if table.numeric_columns else options[:1]
        return trial(problem, table, [name for name in guess if name in options], str(refusal))
    chosen = [name for name in used_columns(made) if name in options]
    if has_own_data(problem):
        return Trial(table, chosen, made)
    return trial(problem, table, chosen if "columns" in problem.declared() else chosen or options)


def _guess(problem: Problem, table: Table) -> list[str]:
    """The first on offer. A problem that fits a series is asked about the first two, so as to pass over a clock."""
    offered = list(table.default_columns()[0])
    if has_own_data(problem):
        return offered[: _width(problem)]
    if _width(problem) == 1:
        with suppress(InputError):
            return used_columns(with_data(problem, table.only(offered[:2])))
    return offered[:1]
