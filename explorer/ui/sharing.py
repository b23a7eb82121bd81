"""A page's settings as a URL and as a script."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import param

from explorer.core.lab import Lab
from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.result import Result
from explorer.core.settings import Data, Settings, from_text, to_text
from explorer.datasets import BUNDLED, Table
from explorer.errors import InputError, unknown

SEED = param.Integer(1, bounds=(0, 2**63 - 1), label="Seed", doc="One seed always gives the same run.")
SEED.name = "seed"
MOST_INLINE_ROWS = 20_000


def changes_from(lab: Lab, problem: Problem, method: Method) -> dict[str, Any]:
    """The settings that differ from the lab's opening state, with data given by name."""
    first_problem, first_method = lab.opening(problem.key, method.key)
    usual = {"problem": lab.problem.key, "method": lab.opening(problem.key)[1].key}
    opening = usual | first_problem.describe() | first_method.describe()
    now = {"problem": problem.key, "method": method.key} | problem.describe() | method.describe()
    return {name: value for name, value in now.items() if value != opening[name]}


def table_of(problem: Problem) -> Table | None:
    data = problem.values().get("data")
    return data if isinstance(data, Table) else None


def takes_data(problem: Problem) -> bool:
    return isinstance(problem.declared().get("data"), Data) or table_of(problem) is not None


def column_settings(problem: Problem) -> list[str]:
    """The settings that name columns of the problem's data, and so mean nothing with other data."""
    table, values = table_of(problem), problem.values()
    return [
        name
        for name, parameter in problem.declared().items()
        if table and not isinstance(parameter, Data | param.Selector)
        if name == "columns" or _names_a_column(values[name], table)
    ]


def _names_a_column(value: Any, table: Table) -> bool:
    items = value if isinstance(value, list) else [value]
    return any(isinstance(item, str) and item in table.columns for item in items)


def to_query(lab: Lab, problem: Problem, method: Method, seed: int) -> str:
    """A user's own data stay out of the URL, and so do the columns chosen from them."""
    changes, table = changes_from(lab, problem, method) | {"seed": seed}, table_of(problem)
    private = ["data", *column_settings(problem)] if "data" in changes and table and not table.credit else []
    return urlencode({name: to_text(value) for name, value in changes.items() if name not in private}, safe=",")


def from_query(lab: Lab, query: Mapping[str, str]) -> dict[str, Any]:
    """The settings in a URL. Other entries are ignored, and data can only be bundled: a URL never names a file."""
    problem, method = lab.opening(query.get("problem"), query.get("method"))
    declared = problem.declared() | method.declared() | {"seed": SEED}
    settings: dict[str, Any] = {"problem": problem.key, "method": method.key}
    for name, text in query.items():
        if isinstance(declared.get(name), Data) and text not in BUNDLED:
            raise unknown("bundled data set", text, BUNDLED)
        if name in declared:
            settings[name] = from_text(declared[name], text)
    if settings.get("seed", 0) > SEED.bounds[1]:
        raise InputError(f"seed must be at most {SEED.bounds[1]}.")
    return settings


def script(result: Result, begun_with: tuple[Problem, Method] | None = None) -> str:
    """Python that repeats a run exactly. Everything that came from a user is written with `repr`.

    `begun_with` are the run's own settings, if the result may have been revised since.
    """
    begun = begun_with or (result.problem, result.method)
    problem, method = (each.as_source() or _call(each) for each in begun)
    before, now = begun[0].describe() | begun[1].describe(), result.problem.describe() | result.method.describe()
    revised = ", ".join(f"{name}={value!r}" for name, value in now.items() if value != before[name])
    return (
        f"import explorer as ex\n\nproblem = {problem}\nmethod = {method}\n"
        f"result = ex.run(problem, method, seed={result.seed}, steps={result.steps})\n"
        + f"result = result.revise({revised})\n" * bool(revised)
        + "print(result)\n"
    )


def _call(settings: Settings) -> str:
    values, arguments = settings.values(), []
    for name in settings.changes():
        source = _source(values[name]) if isinstance(values[name], Table) else repr(values[name])
        arguments.append(f"{name}={source}" if name.isidentifier() else f"**{{{name!r}: {source}}}")
    return f"ex.{type(settings).__name__}({', '.join(arguments)})"


def _source(table: Table) -> str:
    """A file by its name. Pasted data and arrays have none, so their values are written out."""
    if table.credit or table.path or "." in table.name:
        return repr(str(table.path or table.name))
    if table.rows > MOST_INLINE_ROWS:
        return "your_data"
    return repr({name: [None if value != value else value for value in table[name].tolist()] for name in table})
