"""Models in Python files."""

import linecache
import runpy
import sys
from pathlib import Path

from explorer.core.problem import Problem
from explorer.errors import InputError
from explorer.likelihoods.faults import described, is_users
from explorer.models.custom import Custom

_neighbours: list[str] = []


def load_model(path: str | Path) -> Problem:
    """Run a Python file, as ``python`` would but not as ``__main__``, and give the `model` that it defines."""
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    if str(file.parent) not in sys.path:
        sys.path.insert(0, str(file.parent))  # so that it can import its neighbours
    linecache.checkcache()
    while _neighbours:  # they may have been edited too
        sys.modules.pop(_neighbours.pop(), None)
    before = set(sys.modules)
    try:
        model = runpy.run_path(str(file), run_name=file.stem + "_model").get("model")
    except (Exception, SystemExit) as error:
        raise InputError(f"{file.name} failed with {described(error)}") from error
    finally:
        for name in set(sys.modules) - before:
            if (
                is_users(source := getattr(sys.modules[name], "__file__", None))
                and file.parent in Path(source or "").parents
            ):
                _neighbours.append(name)
    if not isinstance(model, Problem):
        raise InputError(f"{file.name} must define model = ex.Model(...), but its model is {model!r}.")
    if isinstance(model, Custom):
        model.definition.source = f"ex.load_model({str(path)!r})"
    return model
