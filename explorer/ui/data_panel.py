"""Choosing data in the sidebar: a bundled set or the user's own, and then its columns."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as pmui

from explorer.core.problem import Problem
from explorer.errors import InputError
from explorer.ui import style
from explorer.ui.sharing import column_settings, table_of, takes_data
from explorer.ui.upload import UploadDialog, choosable, latest, new_data
from explorer.ui.widgets import FEW_CHIPS, SMALL_AND_WIDE, Attempt, Listener, button

OWN, SIMULATED = "your data", "simulated"


class DataPanel(Listener):
    """`apply` takes changes to the settings, and raises `InputError` if they are refused."""

    def __init__(self, apply: Callable[[dict[str, Any]], None], attempt: Attempt) -> None:
        super().__init__()
        self._apply = apply
        self._own: dict[str, dict[str, Any]] = {}  # each problem's last table of the user's, to come back to
        self._problem: Problem
        self.choice = pmui.Select(label="Data", margin=(8, 4, 4, 0), **SMALL_AND_WIDE)
        self.columns = pmui.MultiChoice(
            label="Columns", sizing_mode="stretch_width", visual_size="small", margin=(8, 0, 4, 0), sx=FEW_CHIPS
        )
        self.about = style.html()
        self.upload = UploadDialog(lambda: self._problem, apply)
        self.listen(self.choice, lambda name: attempt(lambda: self._choose(name)))
        self.listen(self.columns, lambda names: attempt(lambda: self._choose_columns(names)))
        opener = button("Your data", self.upload.open, icon="upload", margin=(4, 0, 0, 0))
        chooser = pn.Row(self.choice, opener, sizing_mode="stretch_width")
        self.panel = pn.Column(chooser, self.columns, self.about, sizing_mode="stretch_width")

    def show(self, problem: Problem) -> None:
        self._problem, table = problem, table_of(problem)
        self.panel.visible = takes_data(problem)
        if not self.panel.visible:
            return
        options = {name: name for name in (*[SIMULATED] * problem.declared()["data"].allow_None, *problem.datasets)}
        chosen, columns, about = SIMULATED, [], ""
        if table:
            chosen, columns = table.name if table.credit else OWN, choosable(problem, table)
            about = table.description or "".join(problem.provenance()[:1])
            if table.credit:
                options[table.name] = table.name
            else:
                self._own[problem.key] = {name: problem.values()[name] for name in ("data", *column_settings(problem))}
        if own := self._own.get(problem.key):
            options[f"yours: {own['data'].name}"] = OWN
        several = len(columns) > 1 and "columns" in problem.declared()
        with self.muted():
            self.choice.param.update(options=options, value=chosen)
            self.columns.param.update(options=columns, value=list(problem.used_columns()), visible=several)
        self.about.object = style.paragraphs(about, css="muted small") if about else ""

    def _choose(self, name: str) -> None:
        changes = new_data(self._problem, None if name in (OWN, SIMULATED) else name)
        self._apply(changes | self._own[self._problem.key] if name == OWN else changes)

    def _choose_columns(self, names: list[str]) -> None:
        if not names:
            raise InputError("Keep at least one column. Add the new one before removing the old.")
        self._apply({"columns": latest(self._problem, names)})
