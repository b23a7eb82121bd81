"""The Bayes factor of a file's models, found in the background, with the face of a `Study`."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from typing import Any

from explorer.core import tables
from explorer.core.answer import Verdict
from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.result import Result
from explorer.core.run import Run
from explorer.core.running import start
from explorer.core.script import source_of
from explorer.core.stopping import OVERDUE, SEAT, CutShort, holding, seated
from explorer.errors import InputError
from explorer.simulators.problem import SimulatorProblem
from explorer.studies.factors import comparing
from explorer.studies.factors.factor import BayesFactor
from explorer.studies.factors.plots import PLOTS
from explorer.studies.factors.same_data import check_same_data
from explorer.studies.runs import advance
from explorer.ui.content.scripts import CUT_SHORT


class Weighing:
    """Its parts are a run of each model and then the checks. Models that only simulate share one table instead.

    Parameters
    ----------
    models
        By name, a finished result to use as it is, or a problem with the method that its page has chosen.
    """

    key, unit = "bayes-factor", "stages"

    def __init__(self, models: Mapping[str, Result | tuple[Problem, Method]], seed: int) -> None:
        self.seed, self._earlier_seconds, self._began = seed, 0.0, 0.0
        self.guard: Callable[[], AbstractContextManager] = nullcontext
        self.factor: BayesFactor | None = None
        self.error: Exception | None = None
        self.running = False
        self._problems = {name: each.problem if isinstance(each, Result) else each[0] for name, each in models.items()}
        check_same_data(self._problems)
        self._methods: dict[str, Method | None] = {}
        self._results: dict[str, Result] = {}
        if not any(each.abilities == SimulatorProblem.abilities for each in self._problems.values()):
            for name, each in models.items():
                method = each.method if isinstance(each, Result) else each[1]
                self._methods[name] = method if _fit_for_evidence(self._problems[name], method) else None
                if isinstance(each, Result) and self._methods[name]:
                    self._results[name] = each
        self.count = len(self._methods) + 1
        self._runs: dict[str, Run] = {}
        self._stopped = threading.Event()

    def start(self, workers: Any) -> None:
        self._began, self.running, self.error = time.perf_counter(), True, None
        self._stopped.clear()
        threading.Thread(
            target=self._work, args=(workers, SEAT.get()), name="explorer-bayes-factor", daemon=True
        ).start()

    def stop(self) -> None:
        self._stopped.set()

    def _work(self, workers: Any, seat: Any) -> None:
        try:
            with seated(seat), holding(OVERDUE, self._stopped.is_set), self.guard():
                for place, name in enumerate(self._methods):
                    if name not in self._results:
                        self._results[name] = self._fit(name, self.seed + 1 + place, workers)
                given = {name: self._results.get(name, problem) for name, problem in self._problems.items()}
                factor = comparing.bayes_factor(given, seed=self.seed, workers=workers, progress=False)
            if not self._stopped.is_set():
                self.factor = factor
        except CutShort:
            pass
        except Exception as error:
            self.error = error
        finally:
            self._earlier_seconds, self.running = self.seconds, False

    def _fit(self, name: str, seed: int, workers: Any) -> Result:
        if name not in self._runs:
            problem = self._problems[name]
            method = comparing.evidence_method(problem, self._methods[name])
            self._runs[name] = start(problem, method, seed=seed, workers=workers)
        run = self._runs[name]
        while not run.finished:
            advance(run, run.chunk(0.02))
        return run.result()

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + (time.perf_counter() - self._began) * self.running

    @property
    def slow(self) -> bool:
        return any(problem.slow for problem in self._problems.values())

    @property
    def done(self) -> int:
        return len(self._results) + self.finished

    @property
    def finished(self) -> bool:
        return self.factor is not None

    @property
    def seconds_left(self) -> float | None:
        """As if the other models took as long as this one, and the checks a quarter as long as them all."""
        run = next((run for run in list(self._runs.values()) if not run.finished), None)
        if run is None or (left := run.seconds_left) is None:
            return None
        return left + (run.seconds + left) * (self.count - self.done - 2 + len(self._methods) / 4)

    def snapshot(self) -> "Weighing":
        return copy(self)

    @property
    def plots(self) -> list[str]:
        return self.factor.plots if self.factor else []

    def make_plot(self, name: str) -> Any:
        return PLOTS[name]()

    def plot(self, name: str) -> Any:
        assert self.factor
        return self.factor.plot(name)

    def heading(self) -> list[str]:
        return [" against ".join(self._problems), *(self.factor.findings() if self.factor else ())]

    def summary(self) -> Any:
        import pandas as pd

        if self.factor:
            return self.factor.table()
        rows = {name: {"log evidence": str(each.log_evidence)} for name, each in self._results.copy().items()}
        return pd.DataFrame.from_dict(rows, orient="index")

    table, for_readers = property(summary), summary

    @property
    def verdict(self) -> Verdict:
        if not self.factor:
            return Verdict(False, "The Bayes factor is not known yet.")
        (factor, odds, *_), (trusted, text) = self.factor.findings(), self.factor.verdict
        return Verdict(trusted, f"The {factor}. {odds} {text}")

    @property
    def warnings(self) -> list[str]:
        return self.factor.warnings if self.factor else [self.verdict.text]

    def to_latex(self) -> str:
        return self.factor.to_latex() if self.factor else tables.to_latex(self.summary(), self.warnings)

    def report(self) -> str:
        if not self.factor:
            raise InputError(self.verdict.text)
        return self.factor.report()

    def script(self) -> str:
        def source(name: str) -> str:
            if (run := self._results.get(name)) is None:
                return source_of(self._problems[name])
            return f"ex.run({source_of(run.problem)}, {source_of(run.method)}, seed={run.seed}, steps={run.steps})"

        lines = "".join(f"    {name!r}: {source(name)},\n" for name in self._problems)
        note = CUT_SHORT * any(run.cut_short for run in list(self._runs.values()))
        return (
            f"{note}import explorer as ex\n\nmodels = {{\n{lines}}}\nprint(ex.bayes_factor(models, seed={self.seed}))\n"
        )


def _fit_for_evidence(problem: Problem, method: Method) -> bool:
    """An evidence of summaries cannot be set against another model's unless both match them alike."""
    return method.gives_evidence(problem) and "a simulator" not in method.needs
