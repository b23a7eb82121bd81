"""Choosing data in the sidebar: a bundled set or the user's own, and then its columns."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as pmui

from explorer.core.problem import Problem
from explorer.datasets import BUNDLED
from explorer.errors import InputError, unknown
from explorer.ui.content.own_data import (
    choosable,
    data_settings,
    has_own_data,
    latest,
    takes_data,
    used_columns,
    with_data,
)
from explorer.ui.panels.upload import UploadDialog
from explorer.ui.parts import style
from explorer.ui.parts.file_button import within_limits
from explorer.ui.parts.help import MARK
from explorer.ui.parts.widgets import FEW_CHIPS, SMALL_AND_WIDE, Attempt, Errand, Listener, button, help_of
from explorer.ui.running.chosen import table_of

OWN, SIMULATED, THE_MODELS = "your data", "simulated", "the model's own"


class DataPanel(Listener):
    """`present` gives the problem as it is now set, and `use` takes it on its new data."""

    def __init__(
        self, present: Callable[[], Problem], use: Callable[[Problem], None], attempt: Attempt, errand: Errand
    ) -> None:
        super().__init__()
        self._present, self._use, self._attempt, self._errand = present, use, attempt, errand
        self._own: dict[str, dict[str, Any]] = {}  # each problem's last table of the user's, to come back to
        self.choice = pmui.Select(label="Data", stylesheets=[MARK], margin=(8, 4, 4, 0), **SMALL_AND_WIDE)
        self.columns = pmui.MultiChoice(
            label="Columns",
            sizing_mode="stretch_width",
            visual_size="small",
            margin=(8, 0, 4, 0),
            sx=FEW_CHIPS,
            stylesheets=[MARK],
        )
        self.about = style.html()
        self.upload = UploadDialog(present, lambda made: attempt(lambda: use(made)), errand)
        self.listen(self.choice, self._choose)
        self.listen(self.columns, self._choose_columns)
        opener = button("Your data", self.upload.open, icon="upload", margin=(4, 0, 0, 0))
        chooser = pn.Row(self.choice, opener, sizing_mode="stretch_width")
        self.panel = pn.Column(chooser, self.columns, self.about, sizing_mode="stretch_width")

    def show(self, problem: Problem) -> None:
        table = table_of(problem)
        self.panel.visible = takes_data(problem)
        if not self.panel.visible:
            return
        none = THE_MODELS if has_own_data(problem) else SIMULATED
        options = ({none: SIMULATED} if problem.declared()["data"].allow_None else {}) | {
            name: name for name in problem.datasets
        }
        chosen, columns, about = SIMULATED, [], ""
        if table:
            chosen, columns = table.name if table.credit else OWN, choosable(problem, table)
            about = table.description or "".join(problem.provenance()[:1])
            if table.credit:
                options[table.name] = table.name
            else:
                self._own[problem.key] = data_settings(problem)
        if own := self._own.get(problem.key):
            options[f"yours: {own['data'].name}"] = OWN
        several = len(columns) > 1 and "columns" in problem.declared() and "columns" not in problem.idle()
        with self.muted():
            self.choice.param.update(options=options, value=chosen, styles=help_of(problem.declared()["data"]))
            self.columns.param.update(options=columns, value=used_columns(problem), visible=several)
        if several:
            self.columns.styles = help_of(problem.declared()["columns"])
        self.about.object = style.paragraphs(about, css="muted small") if about else ""

    def carry_over(self, other: Problem) -> bool:
        """Give the problem the table that another has, and say whether that is under way."""
        problem, table = self._present(), table_of(other)
        if wanted := takes_data(problem) and table is not table_of(problem):
            self._remake(lambda: within_limits(lambda: with_data(problem, table, other.values().get("columns"))))
        return wanted

    def _remake(self, make: Callable[[], Problem]) -> None:
        self._errand(make, lambda made: self._attempt(lambda: self._use(made())))

    def _choose(self, name: str) -> None:
        problem = self._present()
        if name == OWN:
            self._remake(lambda: problem.replace(**self._own[problem.key]))
        else:
            self._remake(lambda: with_data(problem, None if name == SIMULATED else _bundled(name)))

    def _choose_columns(self, names: list[str]) -> None:
        problem = self._present()

        def make() -> Problem:
            if not names:
                raise InputError("Keep at least one column. Add the new one before removing the old.")
            changed = problem.replace(columns=latest(problem, names))
            changed.check()
            return changed

        self._remake(lambda: within_limits(make))


def _bundled(name: str) -> str:
    """An uploaded run can pass its table off as a bundled one, under the name of a file on the server."""
    if name not in BUNDLED:
        raise unknown("bundled data set", name, BUNDLED)
    return name
