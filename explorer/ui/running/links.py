"""A page's settings as a URL."""

from collections.abc import Mapping
from typing import Any

import param

from explorer.core.lab import Lab
from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.settings import Data, from_text, to_text
from explorer.datasets import BUNDLED
from explorer.errors import InputError, unknown
from explorer.ui.running.chosen import SEED, Chosen, changes_from, column_settings, table_of


def private_settings(lab: Lab, problem: Problem, method: Method) -> list[str]:
    """A user's own data stay out of a URL, and so do the columns chosen from them."""
    changes, table = changes_from(lab, problem, method), table_of(problem)
    private = ["data", *column_settings(problem)] if "data" in changes and table and not table.credit else []
    return private + [
        name
        for name, parameter in problem.declared().items()
        if isinstance(parameter, Data) and changes.get(name) and not parameter.names_no_file(str(changes[name]))
    ]


def as_texts(lab: Lab, problem: Problem, method: Method, seed: int) -> dict[str, str]:
    """The seed and the changes that may be shared, as `from_query` reads them."""
    changes, private = changes_from(lab, problem, method) | {"seed": seed}, private_settings(lab, problem, method)
    return {name: to_text(value) for name, value in changes.items() if name not in private}


def from_browser(parameter: param.Parameter, text: str) -> Any:
    """A value from an address or a box. Neither may name a file."""
    value = from_text(parameter, text)
    if isinstance(parameter, Data) and value is not None and not parameter.names_no_file(value):
        raise unknown("bundled data set", text, BUNDLED)
    if parameter.name == SEED.name and value > SEED.bounds[1]:
        raise InputError(f"seed must be at most {SEED.bounds[1]}.")
    return value


def from_query(lab: Lab, query: Mapping[str, str]) -> dict[str, Any]:
    """The settings in a URL. Other entries are ignored."""
    problem, method = lab.opening(query.get("problem"), query.get("method"))
    declared = problem.declared() | method.declared() | {"seed": SEED}
    settings: dict[str, Any] = {"problem": problem.key, "method": method.key}
    for name, text in query.items():
        if name in declared:
            settings[name] = from_browser(declared[name], text)
    return settings


def chosen_by(lab: Lab, query: Mapping[str, str]) -> Chosen:
    """The run that a URL's settings ask for, if it is within the limits."""
    return Chosen.of(lab, from_query(lab, query))
