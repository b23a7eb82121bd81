"""The few questions that each kind of study asks. The rest comes from the page's settings."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import panel as pn
import panel_material_ui as pmui

from explorer.core.method import method_named, methods_for
from explorer.studies import calibration, compare, sweep
from explorer.ui.content.plans import TIME, WORK, Planner
from explorer.ui.parts import style
from explorer.ui.parts.help import MARK, explained, helped
from explorer.ui.parts.widgets import FIELD, SNUG, Box, Listener, TickBoxes
from explorer.ui.running.chosen import title_of
from explorer.ui.running.session import Session

NONE = "none"
BUDGET = "Give every run the same seconds, or the same work, which does not depend on the machine."
AMOUNT = "What each run may spend. Work is counted as in the toolbar."
REPEATS = "How many runs to make of each, with different seeds, to measure their scatter."
VALUES = "The values to try, separated by commas."
DATA_SETS = "How many data sets to simulate from the prior and fit. More reveal smaller faults."
RIVALS = "The models to weigh against the one on show."

#: What to call a study, and the slow work that makes it.
Plan = tuple[str, Callable[[], Any]]


class Form(Listener):
    kind: ClassVar[str]
    #: What the study is for.
    about: ClassVar[tuple[str, ...]]

    def __init__(self, session: Session, *fields: Any) -> None:
        super().__init__()
        self.session, self.subject = session, style.html(margin=(2, 0))
        self.panel = pn.Column(self.subject, *fields, sizing_mode="stretch_width")

    def show(self) -> None:
        """Follow the page's problem and method."""
        self._say(f"{title_of(self.session.method)}, with the page's data and settings.")

    def _say(self, text: str) -> None:
        self.subject.object = style.paragraphs(text, css="muted")

    def plan(self) -> Plan:
        raise NotImplementedError


class CompareForm(Form):
    kind = "Compare"
    about = (
        "Which method does best here?",
        "Each gets the same time or the same work, several times over. You see their posteriors and evidences side by "
        "side, and how the error of each falls with its cost.",
    )

    def __init__(self, session: Session) -> None:
        self.methods = TickBoxes(label="Methods", inline=True, sx=SNUG, stylesheets=[MARK], **FIELD)
        self.budget = pmui.RadioButtonGroup(
            label="Budget", options=[TIME, WORK], value=TIME, **FIELD, **explained(BUDGET)
        )
        self.amount = Box("Seconds for each run", placeholder="auto", **explained(AMOUNT))
        self.repeats = Box("Repeats", compare.REPEATS, **explained(REPEATS))
        super().__init__(session, self.methods, self.budget, self.amount, self.repeats)
        self.listen(self.budget, self._change_budget)

    def _change_budget(self, budget: str | None) -> None:
        if budget is None:  # a click on the chosen button releases it
            self.budget.value = TIME
            return
        run = self.session.job.run
        self.amount.label = "Seconds for each run" if budget == TIME else "Work for each run"
        self.amount.put("" if budget == TIME else f"{float(f'{max(run.work.count if run else 0, 10_000):.1g}'):.0f}")

    def show(self) -> None:
        session = self.session
        self._say("Each method keeps its settings from the page.")
        kinds = {each.key: type(each) for each in session.lab.methods_for(session.problem)}
        if len(kinds) < 2:
            others = [key for key in methods_for(session.problem) if key not in kinds]
            kinds |= {key: method_named(key, session.problem) for key in others}
        options = {title_of(kind): key for key, kind in kinds.items()}
        if options != self.methods.options:
            chosen = list(dict.fromkeys([session.method.key, *options.values()]))[:2]
            helps = helped("The methods to compare.", {title_of(kind): kind.description() for kind in kinds.values()})
            self.methods.param.update(options=options, value=chosen, styles=helps)

    def plan(self) -> Plan:
        chosen = [key for key in self.methods.options.values() if key in self.methods.value]
        arguments = chosen, self.repeats.text, self.budget.value, self.amount.text
        return ", ".join(chosen), partial(Planner(self.session).compare, *arguments)


class SweepForm(Form):
    kind = "Sweep"
    about = (
        "How much does the answer depend on a setting?",
        "The method runs at each value, a few times over. Sweep a prior's setting to see how sensitive the answer is, "
        "or a method's to tune it. The icon beside any slider leads here.",
    )

    def __init__(self, session: Session) -> None:
        self.settings = [
            pmui.Select(label=label, stylesheets=[MARK], **FIELD) for label in ("Setting", "Second setting")
        ]
        self.values = [
            Box("Values", **explained(VALUES)),
            Box("Values of the second", visible=False, **explained(VALUES)),
        ]
        self.repeats = Box("Repeats", sweep.REPEATS, **explained(REPEATS))
        fields = self.settings[0], self.values[0], self.settings[1], self.values[1], self.repeats
        super().__init__(session, *fields)
        for place, menu in enumerate(self.settings):
            self.listen(menu, partial(self._suggest, place))

    def _suggest(self, place: int, name: str) -> None:
        self.values[place].visible = name != NONE
        self.values[place].put("" if name == NONE else Planner(self.session).suggestion(name))

    def show(self) -> None:
        super().show()
        settings = Planner(self.session).sweepable()
        names = list(dict.fromkeys([*(name for name in self.session.lab.knobs if name in settings), *settings]))
        labels = [settings[name].label for name in names]
        options = {label if labels.count(label) == 1 else name: name for label, name in zip(labels, names, strict=True)}
        helps = helped("The setting to vary.", {label: settings[name].doc for label, name in options.items()})
        for place, (menu, offered) in enumerate(zip(self.settings, (options, {NONE: NONE} | options), strict=True)):
            kept, menu.styles = menu.value in offered.values(), helps
            with self.muted():
                menu.param.update(options=offered, value=menu.value if kept else next(iter(offered.values()), NONE))
            if not kept:
                self._suggest(place, menu.value)

    def choose(self, name: str) -> None:
        if name in self.settings[0].options.values():
            self.settings[0].value, self.settings[1].value = name, NONE

    def plan(self) -> Plan:
        pairs = [(menu.value, box.text) for menu, box in zip(self.settings, self.values, strict=True)]
        typed = dict(pairs[:1] if pairs[1][0] in (NONE, pairs[0][0]) else pairs)
        return " and ".join(typed), partial(Planner(self.session).sweep, typed, self.repeats.text)


class CalibrateForm(Form):
    kind = "Calibrate"
    about = (
        "Does this method find the right posterior, and does the model fit?",
        "Data sets are simulated from the prior, and each is fitted. If the method is right, the truth ranks evenly "
        "among its draws. The real data are also set against what the prior and the posterior predict.",
    )

    def __init__(self, session: Session) -> None:
        self.repeats = Box("Data sets", calibration.REPEATS, **explained(DATA_SETS))
        super().__init__(session, self.repeats)

    def plan(self) -> Plan:
        return self.session.method.key, partial(Planner(self.session).calibrate, self.repeats.text)


class BayesFactorForm(Form):
    kind = "Bayes factor"
    about = (
        "Which model do the data favour?",
        "Each model's evidence is found in two independent ways, and for wider and narrower priors. A run that has "
        "finished on a model's page is used as it is.",
    )

    def __init__(self, session: Session) -> None:
        others = [name for name in session.stage.models if name != session.stage.name]
        self.rivals = TickBoxes(
            label="Against", options=others, value=others, inline=True, sx=SNUG, **FIELD, **explained(RIVALS)
        )
        super().__init__(session, self.rivals)

    def show(self) -> None:
        self._say(f"{self.session.stage.name}, with the page's data and settings.")

    def plan(self) -> Plan:
        chosen = [name for name in self.rivals.options if name in self.rivals.value]
        return f"against {', '.join(chosen)}", partial(Planner(self.session).bayes_factor, chosen)


def forms_for(session: Session) -> dict[str, Form]:
    kinds: list[type[Form]] = [CompareForm, SweepForm, CalibrateForm]
    if len(session.stage.models) > 1:
        kinds.insert(0, BayesFactorForm)
    return {each.kind: each(session) for each in kinds}
