"""The run that a page's controls describe, and how it differs from the lab's opening state."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import param

from explorer.core.lab import Lab
from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.running import as_preferred
from explorer.core.settings import Data, Settings, checked_integer
from explorer.datasets import Table
from explorer.ui.running import limits

SEED = param.Integer(1, bounds=(0, 2**63 - 1), label="Seed", doc="One seed always gives the same run.")
SEED.name = "seed"


class Chosen(NamedTuple):
    problem: Problem
    method: Method
    seed: int

    @classmethod
    def of(cls, lab: Lab, settings: Mapping[str, Any], seed: int = SEED.default) -> "Chosen":
        """The lab's opening state with these changes, which may include the seed, if it is within the limits."""
        changes = dict(settings)
        seed = checked_integer("seed", changes.pop("seed", seed), 0)
        return cls(*limits.admitted(lab, *lab.changed(changes, None)), seed)


def title_of(choice: Settings | type[Settings]) -> str:
    """What menus call a problem or a method."""
    return choice.label or choice.key.replace("-", " ").capitalize()


def changes_from(lab: Lab, problem: Problem, method: Method) -> dict[str, Any]:
    """The settings that differ from the lab's opening state, with data given by name."""
    first_problem, first_method = lab.opening(problem.key, method.key)
    usual = {"problem": lab.problem.key, "method": lab.opening(problem.key)[1].key}
    opening = usual | as_preferred(first_problem, first_method).describe() | first_method.describe()
    now = {"problem": problem.key, "method": method.key} | problem.describe() | method.describe()
    return {name: value for name, value in now.items() if value != opening[name]}


def table_of(problem: Problem) -> Table | None:
    data = problem.values().get("data")
    return data if isinstance(data, Table) else None


def same_data(one: Problem, other: Problem) -> bool:
    return (one.key, one.provenance()) == (other.key, other.provenance())


def column_settings(problem: Problem) -> list[str]:
    """The settings that name the data's columns or cells, or go with them, and so mean nothing with other data."""
    table, values = table_of(problem), problem.values()
    companions = [name for name, value in values.items() if name != "data" and isinstance(value, Table)]
    return [*companions, *problem.tied_to_data] + [
        name
        for name, parameter in problem.declared().items()
        if table and not isinstance(parameter, Data | param.Selector)
        if name == "columns" or _names_a_column(values[name], table)
    ]


def _names_a_column(value: Any, table: Table) -> bool:
    items = value if isinstance(value, list) else [value]
    return any(isinstance(item, str) and item in table.columns for item in items)
