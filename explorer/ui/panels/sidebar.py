"""The left of the page: problem, data, method, knobs and experiments."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from explorer.core.settings import to_text
from explorer.ui.content.own_data import takes_data
from explorer.ui.content.simulating import summaries_in_use
from explorer.ui.panels.data_panel import DataPanel
from explorer.ui.panels.experiments import Experiments
from explorer.ui.parts import fitting, style
from explorer.ui.parts.frames import Frames
from explorer.ui.parts.help import Helper
from explorer.ui.parts.widgets import SMALL_AND_WIDE, Attempt, Chooser, Control, button, tab_menu
from explorer.ui.running.chosen import SEED, title_of
from explorer.ui.running.session import Session
from explorer.ui.running.stage import Stage

DATA_SETTINGS = ("data", "columns", "mask")
MOST_BUTTONS = 3


class Sidebar:
    """`go_to` opens the page of another of a file's models, and `sweep` a sweep of a setting."""

    def __init__(
        self,
        session: Session,
        attempt: Attempt,
        frames: Frames,
        go_to: Callable[[str], None],
        sweep: Callable[[str], None],
    ) -> None:
        self.session, self._attempt, self._sweep = session, attempt, sweep
        lab = session.lab
        self._controls: dict[tuple[str, param.Parameter], Control] = {}
        self._shown: dict[str, Any] = {}
        with_data = any(map(takes_data, lab.problems))
        self.data = DataPanel(lambda: session.problem, session.use, attempt, frames.errand) if with_data else None
        self.problem = Chooser("Problem", len(lab.problems), False, partial(self._chosen, "problem"))
        most = max(map(len, (lab.methods, *lab.own_methods.values())))
        self.method = Chooser("Method", most, len(lab.methods) <= MOST_BUTTONS, partial(self._chosen, "method"))
        self.knobs, self.others = (
            pn.Column(sizing_mode="stretch_width", stylesheets=[fitting.KNOBS]) for _ in range(2)
        )
        self._unfolded = False
        self.more = button("More settings", self._fold, icon="expand_more", align="start", margin=(2, 0))
        settings = pn.Column(
            *([_model_menu(session.stage, go_to)] if len(session.stage.models) > 1 else []),
            *self.problem.parts,
            *([self.data.panel] if self.data else []),
            *self.method.parts,
            self.knobs,
            self.more,
            self.others,
            sizing_mode="stretch_width",
            stylesheets=[fitting.SETTINGS],
        )
        self.experiments = Experiments(session, attempt, frames)

        def turn_to(name: str) -> None:
            settings.visible = name == "Settings"
            settings.styles = {"display": "" if settings.visible else "none"}  # its own sheet would override `visible`
            self.experiments.show(name != "Settings")

        tabs = (
            [tab_menu(["Settings", "Try this"], turn_to, variant="fullWidth", margin=(0, 0, 6, 0))]
            if lab.experiments
            else []
        )
        parts = [_facts(session)] if session.stage.frozen else [*tabs, settings, self.experiments.panel]
        self.panel = pn.Column(*parts, Helper(), sizing_mode="stretch_width", margin=(0, 14, 10, 14))

    def show(self, resync: bool = False) -> None:
        """Bring the controls into line with the session. `resync` also resets any that hold a refused value."""
        session, values = self.session, self.session.values() | summaries_in_use(self.session.problem)
        values["problem"] = type(session.problem)  # on other data, a user's model has another class and settings
        shown, self._shown = {} if resync else self._shown, values
        if shown.get("problem") != values["problem"]:
            shown = {}
        # Any setting that is text may name a column, and so change what the panel says of the data.
        texts = [name for name, each in session.problem.declared().items() if type(each) in (param.String, param.List)]
        if self.data and (not shown or any(shown.get(name) != values.get(name) for name in (*DATA_SETTINGS, *texts))):
            self.data.show(session.problem)
        declared = session.problem.declared() | session.method.declared() | {"seed": SEED}
        if shown.get("method") != values["method"] or self._unfolded != bool(self.others.objects):
            self.problem.show(session.lab.problems, session.problem)
            self.method.show(session.lab.methods_for(session.problem), session.method)
            knobs = [name for name in session.lab.knobs if name in declared]
            others = [name for name in declared if name not in (*knobs, *DATA_SETTINGS)] if self._unfolded else []
            for column, names in ((self.knobs, knobs), (self.others, others)):
                widgets = [part for name in names for part in self._control(name, declared[name], values[name]).parts]
                if widgets != column.objects:
                    column.objects = widgets
            self._forget(declared)
            shown = {}
        idle = session.method.idle_on(session.problem)
        for name, parameter in declared.items():
            if (name, parameter) in self._controls:
                self._controls[name, parameter].widget.disabled = name in idle
            if (name, parameter) in self._controls and (
                name not in shown or shown[name] != values[name] or name == "summaries"
            ):
                self._controls[name, parameter].show(values[name])

    def _forget(self, declared: dict[str, param.Parameter]) -> None:
        """The controls of a model that has been remade would keep its old data alive."""
        if not self.session.lab.other_problems:
            for name in self.session.problem.declared():
                for key in [key for key in self._controls if key[0] == name and key[1] is not declared[name]]:
                    del self._controls[key]

    def _control(self, name: str, parameter: param.Parameter, value: Any) -> Control:
        if (name, parameter) not in self._controls:
            self._controls[name, parameter] = Control(
                self.session.lab.worded(name, parameter),
                value,
                partial(self._changed, name),
                partial(self._sweep, name),
            )
        return self._controls[name, parameter]

    def _changed(self, name: str, read: Callable[[], Any], dragged: bool) -> None:
        self._attempt(lambda: self.session.change({name: read()}, dragged))

    def _chosen(self, name: str, key: str | None) -> None:
        if key:
            self._changed(name, lambda: key, dragged=False)
        else:  # a click on the chosen button releases it
            self.show(resync=True)

    def _fold(self) -> None:
        self._unfolded = not self._unfolded
        self.more.icon = "expand_less" if self._unfolded else "expand_more"
        self.show()


def _model_menu(stage: Stage, go_to: Callable[[str], None]) -> pmui.Select:
    menu = pmui.Select(
        label="Model", options=list(stage.models), value=stage.name, margin=(10, 0, 6, 0), **SMALL_AND_WIDE
    )
    menu.param.watch(lambda event: go_to(event.new), "value")
    return menu


def _facts(session: Session) -> pn.pane.HTML:
    """The settings of a run that cannot be changed."""
    problem, method = session.problem, session.method
    parts = []
    for owner, about in ((problem, problem.provenance()[:1]), (method, [f"Seed {session.seed}"])):
        values = [f"{name}: {to_text(value)}" for name, value in owner.describe().items() if value is not None]
        parts.append(f"<p><b>{escape(title_of(owner))}</b></p>{style.paragraphs(*about, *values, css='muted')}")
    return style.html("<br>".join(parts), margin=(14, 0))
