"""`ex.lab` and `ex.explore`: live views for a notebook cell, a browser tab or `panel serve`."""

import threading
from pathlib import Path
from typing import Any

import panel as pn

from explorer.core.lab import Lab
from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.registry import LABS
from explorer.core.settings import checked_integer
from explorer.core.workers import Workers
from explorer.plots.notebook import notebook_shell, prepare_notebook
from explorer.ui.pages.offline import load_material
from explorer.ui.pages.pages import cell_view, lab_page
from explorer.ui.panels.labs import lab_for
from explorer.ui.panels.saved import stage_of_file
from explorer.ui.running.keeper import Keeper
from explorer.ui.running.stage import Stage
from explorer.ui.serving.address import Address
from explorer.ui.serving.server import serve


class View:
    """A lab ready to be shown. Each display of it has a run of its own."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.lab = stage, stage.lab
        self.lab.problem.call_seconds()  # timed now, so that no page waits for it

    def __repr__(self) -> str:
        return f"<Live view: {self.lab.question} Display it in a notebook, or call .show() for a browser tab.>"

    def __panel__(self) -> pn.viewable.Viewable:
        return cell_view(self.stage)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        prepare_notebook()
        load_material()
        return self.__panel__()._repr_mimebundle_(include, exclude)

    def servable(self) -> None:
        """Make this the page of a script under ``panel serve``."""
        lab_page(self.stage).servable()

    def show(self, port: int | None = None, browser: bool = True) -> None:
        """Open the view in a browser tab. A script waits here until Ctrl-C; a notebook carries on."""
        keeper = Keeper()
        arguments = {"/": lambda: lab_page(self.stage, keeper=keeper)}, Address.free("localhost", port), browser
        if notebook_shell():
            threading.Thread(target=serve, args=arguments, daemon=True).start()
        else:
            serve(*arguments)


def lab(name: str | Lab, *, seed: int = 1, workers: Any = None) -> View:
    """A whole lab, by name or as an `ex.Lab` of your own."""
    chosen = LABS[name] if isinstance(name, str) else name
    return View(Stage(chosen, checked_integer("seed", seed, 0), Workers.of(workers)))


def explore(
    problem: Problem | str | Path, method: Method | str | None = None, *, seed: int = 1, workers: Any = None
) -> View:
    """The live view of any problem, with every method that fits it and a slider for its main settings.

    `problem` may instead be the path of a saved run. `workers` are as for `ex.run`.
    """
    if isinstance(problem, Path) or (isinstance(problem, str) and problem.lower().endswith(".nc")):
        return View(stage_of_file(problem, Workers.of(workers)))
    return lab(lab_for(problem, method), seed=seed, workers=workers)
