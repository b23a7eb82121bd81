"""Models in Python files."""

import linecache
import runpy
import sys
from pathlib import Path
from typing import Any

from explorer.core.lab import Lab
from explorer.core.problem import Problem
from explorer.datasets.table import find_name
from explorer.errors import InputError, is_users
from explorer.likelihoods.faults import described
from explorer.models.custom import Custom

_neighbours: list[str] = []


def load_model(path: str | Path, name: str | None = None) -> Problem:
    """The `model` that a Python file defines, or one of its `models` by name."""
    models = load_models(path)
    if name is None and len(models) > 1:
        raise InputError(f"{Path(path).name} defines several models. Name one of: {', '.join(models)}.")
    return models[next(iter(models)) if name is None else find_name("model", name, models)]


def load_models(path: str | Path) -> dict[str, Problem]:
    """Run a Python file, and give its `models`, or else its `model`, or else the problem of its `lab`."""
    return models_among(names_defined_by(path), path)


def names_defined_by(path: str | Path) -> dict[str, Any]:
    """Run a Python file, as ``python`` would but not as ``__main__``."""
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
        return runpy.run_path(str(file), run_name=file.stem + "_model")
    except (Exception, SystemExit) as error:
        encoded = isinstance(error, SyntaxError) and any(sign in error.msg for sign in ("null bytes", "'utf-8' codec"))
        reason = "cannot be read by Python. Save it as UTF-8." if encoded else f"failed with {described(error)}"
        raise InputError(f"{file.name} {reason}") from error
    finally:
        for name in set(sys.modules) - before:
            if (
                is_users(source := getattr(sys.modules[name], "__file__", None))
                and file.parent in Path(source or "").parents
            ):
                _neighbours.append(name)


def models_among(defined: dict[str, Any], path: str | Path) -> dict[str, Problem]:
    """Each remembers the file, for its script."""
    rivals = defined.get("models")
    if isinstance(rivals, dict) and rivals and all(isinstance(each, Problem) for each in rivals.values()):
        models = {str(name): model for name, model in rivals.items()}
    elif isinstance(defined.get("model"), Problem):
        models = {"model": defined["model"]}
    elif isinstance(defined.get("lab"), Lab):
        models = {"model": defined["lab"].problem}
    else:
        found = "models" if "models" in defined and "model" not in defined else "model"
        raise InputError(
            f'{Path(path).name} must define model = ex.Model(...) or models = {{"name": ex.Model(...), ...}}, but its '
            f"{found} is {defined.get(found)!r:.80}."
        )
    for name, model in models.items():
        if isinstance(model, Custom):
            model.definition.source = f"ex.load_model({str(path)!r}{f', {name!r}' * (len(models) > 1)})"
            model.definition.preset = tuple(model.changes())
    return models
