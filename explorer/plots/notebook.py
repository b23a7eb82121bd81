"""Getting a notebook ready to draw."""

import sys
from collections.abc import Callable
from typing import Any

_loaded_by: dict[str, tuple[str | None, int]] = {}


def notebook_shell() -> Any:
    """The IPython shell, if this is a notebook's kernel."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def _running_cell(shell: Any) -> str | None:
    return shell.get_parent().get("metadata", {}).get("cellId")


def when_cell_runs_again(action: Callable[[], None]) -> None:
    """Do this once, before the next run of the cell that is running now."""
    if (shell := notebook_shell()) is None or (cell := _running_cell(shell)) is None:
        return

    def before_a_cell(info: Any) -> None:
        if info.cell_id == cell:
            shell.events.unregister("pre_run_cell", before_a_cell)
            action()

    shell.events.register("pre_run_cell", before_a_cell)


def must_load(scripts: str) -> bool:
    """Whether the running cell should put these scripts into the notebook.

    They live in the output of the first cell that needs them, and so are lost whenever that cell runs again.
    """
    if (shell := notebook_shell()) is None:
        return False
    now = _running_cell(shell), shell.execution_count
    last = _loaded_by.get(scripts)
    if last and not (now[0] and now[0] == last[0] and now != last):
        return False
    _loaded_by[scripts] = now
    return True


def prepare_notebook() -> None:
    """In a notebook, put the plotting scripts into the page, so that nothing is asked of the internet."""
    if must_load("plots"):
        import holoviews as hv
        import panel as pn

        pn.extension(inline=True)  # this must come first, or the notebook stays blank
        hv.extension("bokeh", inline=True, logo=False)


def still_output(overlay: Any) -> Any:
    """A plot as a cell's output. HoloViews would wrap it in a Panel layout, which links stylesheets from the web."""
    import holoviews as hv
    from bokeh.document import Document
    from panel.io.model import add_to_doc
    from panel.io.notebook import render_model

    figure = hv.render(overlay, backend="bokeh")
    add_to_doc(figure, Document())
    return render_model(figure)
