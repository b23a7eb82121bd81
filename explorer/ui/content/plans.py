"""From what a visitor typed to a study of their present settings, within limits that suit a shared server."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, TypeVar

import param

from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.result import Result
from explorer.core.settings import Data, from_text, share_out, to_text
from explorer.errors import InputError, unknown
from explorer.studies.calibration import FEWEST_REPEATS, Calibration
from explorer.studies.compare import Comparison
from explorer.studies.study import Study
from explorer.studies.sweep import Sweep, values_for
from explorer.ui.content.own_data import takes_data, with_data
from explorer.ui.content.weighing import Weighing
from explorer.ui.running import limits
from explorer.ui.running.session import Session

MOST_VALUES, MOST_REPEATS, MOST_DATA_SETS, MOST_RUNS = 30, 100, 2000, 2000
MOST_SECONDS, MOST_WORK = 86_400, 10**12
TIME, WORK = "Equal time", "Equal work"

Planned = TypeVar("Planned", bound=Study)


def _number(name: str, text: str, least: float, most: float, kind: type = param.Integer) -> Any:
    setting = kind(None, bounds=(least, most))
    with suppress(InputError, OverflowError):
        if (value := from_text(setting, text.replace(",", ""))) is not None and least <= value <= most:
            return value
    whole = "whole " * (kind is param.Integer)
    raise InputError(f"{name} must be a {whole}number from {least:,} to {most:,}, not {text!r:.40}.")


class Planner:
    """It keeps the settings as they were when it was made. Its plans may call a slow model."""

    def __init__(self, session: Session) -> None:
        self._session, self.problem, self.method, self.seed = session, session.problem, session.method, session.seed
        self.declared = self.problem.declared() | self.method.declared()
        self._lab = None if session.stage.stored else session.lab  # a saved run's lab is made from the file

    def _limited(self, make: Callable[[], Planned], *methods: Method) -> Planned:
        """A slow model is its owner's choice, so a study of one may take as long as it needs."""
        limits.check(self._lab, self.problem, *methods)
        with (memory := limits.allowance()).charged():
            study = make()
        limits.guard(study, memory, timed=not self._session.slow, workers=self._session.stage.workers)
        return study

    def compare(self, methods: Sequence[str], repeats: str, budget: str, amount: str) -> Comparison:
        if len(methods) < 2:
            raise InputError("Choose at least two methods.")
        limit: dict[str, Any] = {}
        if budget == WORK:
            limit["work"] = _number("The work for each run", amount, 1, MOST_WORK)
        elif amount.strip():
            limit["seconds"] = _number("The seconds for each run", amount, 0.01, MOST_SECONDS, param.Number)
        chosen = [self._session.method_named(key) for key in methods]
        count = _number("Repeats", repeats, 1, MOST_REPEATS)
        return self._limited(partial(Comparison, self.problem, chosen, repeats=count, seed=self.seed, **limit), *chosen)

    def sweepable(self) -> dict[str, param.Parameter]:
        """Those with one value each. Lists could not be told apart in a box of values."""
        kinds = param.Number | param.Selector | param.Boolean
        return {
            name: setting
            for name, setting in self.declared.items()
            if isinstance(setting, kinds) and not isinstance(setting, param.ListSelector | Data)
        }

    def suggestion(self, name: str) -> str:
        try:
            values = values_for(self.declared[name], (self.problem.values() | self.method.values())[name])
        except InputError:
            return ""
        return ", ".join(f"{value:.10g}" if isinstance(value, float) else to_text(value) for value in values)

    def sweep(self, typed: Mapping[str, str], repeats: str) -> Sweep:
        over, runs = {}, (count := _number("Repeats", repeats, 1, MOST_REPEATS))
        for name, text in typed.items():
            if len(items := text.replace(",", " ").split()) > MOST_VALUES:
                raise InputError(f"A sweep on the page takes at most {MOST_VALUES} values of a setting.")
            if (setting := self.sweepable().get(name)) is None:
                raise unknown("setting to sweep", name, self.sweepable())
            items = text.split(",") if isinstance(setting, param.Selector) else items  # an option may hold a space
            over[name] = [from_text(setting, item) for item in items]
            runs *= len(items)
        if runs > MOST_RUNS:
            raise InputError(f"That is {runs:,} runs, and the page allows {MOST_RUNS:,}. For more, use ex.sweep.")
        for values in product(*over.values()):
            changes = share_out(dict(zip(over, values, strict=True)), type(self.problem), type(self.method))
            limits.check(self._lab, self.problem.replace(**changes[0]), self.method.replace(**changes[1]))
        return self._limited(partial(Sweep, self.problem, self.method, over, repeats=count, seed=self.seed))

    def calibrate(self, repeats: str) -> Calibration:
        count = _number("Data sets", repeats, FEWEST_REPEATS, MOST_DATA_SETS)
        make = partial(Calibration, self.problem, self.method, repeats=count, seed=self.seed)
        return self._limited(make, self.method)

    def bayes_factor(self, rivals: Sequence[str]) -> Weighing:
        if not rivals:
            raise InputError("Choose at least one model to compare this one with.")
        session = self._session
        others = {
            name: each for name, each in session.siblings().items() if each.stage.version == session.stage.version
        }
        with (memory := limits.allowance()).charged():
            models = {session.stage.name: _entrant(session, self.problem)}
            weighing = Weighing(models | {name: self._rival(name, others.get(name)) for name in rivals}, self.seed)
        limits.guard(weighing, memory, timed=not weighing.slow, workers=session.stage.workers)
        return weighing

    def _rival(self, name: str, own: Session | None) -> Result | tuple[Problem, Method]:
        """As the visitor left it, but on any table that they gave the model on show."""
        problem, method = (own.problem, own.method) if own else self._session.stage.models[name].opening()
        values = self.problem.values()
        if (
            self._session.uploaded is self.problem
            and takes_data(problem)
            and problem.values()["data"] is not values["data"]
        ):
            return with_data(problem, values["data"], values.get("columns")), method
        return _entrant(own, problem) if own else (problem, method)


def _entrant(session: Session, problem: Problem) -> Result | tuple[Problem, Method]:
    """A finished run of these settings is not done again."""
    job = session.job
    if job.finished and not (session.pending or job.error):
        return job.current_audit if job.audited else session.worker.between_steps(job.result)  # type: ignore[return-value]
    return problem, session.method
