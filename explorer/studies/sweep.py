"""`ex.sweep`: how the answer depends on one or two settings."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import numpy as np
import param

from explorer.core.citations import Citations
from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.running import resolve
from explorer.core.script import source_of
from explorer.core.settings import Count, Data, Positive, checked_integer, share_out, to_text
from explorer.core.writing import Destination
from explorer.errors import InputError
from explorer.studies import outcomes
from explorer.studies.outcomes import FIGURES, MEAN, average, least_ess, statistic
from explorer.studies.runs import checked_seconds, finished
from explorer.studies.study import Record, Study

if TYPE_CHECKING:
    import pandas as pd

REPEATS, MOST_POINTS, QUANTITIES_SHOWN = 3, 10_000, 4
_PLOTS = {"posterior": "Posterior", "evidence": "Evidence", "ess": "EffectiveDraws", "seconds": "Seconds"}
_COLUMNS = (
    *("repeat", "seed", "quantity", *outcomes.STATISTICS, *FIGURES),
    *("runs", "doubtful", "claimed_error", "scatter", "exact", "least_ess"),
)


def sweep(
    problem: Problem | str,
    method: Method | str | Mapping[str, Iterable[Any]] | None = None,
    over: Mapping[str, Iterable[Any]] | None = None,
    *,
    repeats: int = REPEATS,
    seconds: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: Any = None,
    out: Destination | None = None,
    progress: bool = True,
) -> "Sweep":
    """Run a method at each value of one setting, or each pair of values of two. Ctrl-C keeps what is done.

    Parameters
    ----------
    problem, method
        Objects or names. With no method, the problem's default is chosen once, and used for every value.
    over
        Values by the bare name of a setting of the problem, the method or its likelihood, as in
        ``{"particles": [100, 1000]}``. A user's prior has settings such as ``"rate.scale"``.
    repeats
        Independent runs at each value.
    seconds
        A budget for each run. By default it stops by itself.
    seed, threads, workers, out, progress
        See `Study.run`. `threads` are for each run, and by default one.
    """
    if isinstance(method, Mapping):  # the method was left out
        over = {**method, **(over or {})}
        method = None
    study = Sweep(problem, method, over, repeats=repeats, seconds=seconds, seed=seed, threads=threads)
    return study.run(workers, out, progress)


class Sweep(Study):
    """The parts go round every `point` once before any is repeated. The arguments are those of `sweep`.

    Attributes
    ----------
    over
        The values of each setting.
    points
        Every combination of them, each a dict.
    """

    key = "sweep"

    def __init__(
        self,
        problem: Problem | str,
        method: Method | str | None = None,
        over: Mapping[str, Iterable[Any]] | None = None,
        *,
        repeats: int = REPEATS,
        seconds: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.problem, self.method = resolve(problem, method)
        self.repeats, self.budget = checked_integer("repeats", repeats, 1), checked_seconds(seconds)
        self.over = self._checked(over)
        self.points = [dict(zip(self.over, values, strict=True)) for values in product(*self.over.values())]
        super().__init__(len(self.points) * self.repeats, seed, threads)
        for place in range(len(self.points)):
            self.pair(place)
        names = [name for name in _PLOTS if self.method.gives_posterior or name in ("evidence", "seconds")]
        self.plots = {name: f"explorer.studies.sweep_plots:{_PLOTS[name]}" for name in names}
        if self.method.answers_in_extras:
            self.plots = {"answer": "explorer.studies.sweep_plots:Answer", "seconds": self.plots["seconds"]}

    def _checked(self, over: Any) -> dict[str, list[Any]]:
        if not isinstance(over, Mapping) or not 1 <= len(over) <= 2:
            raise InputError('A sweep is over one or two settings, as in over={"particles": [100, 1000]}.')
        share_out(over, type(self.problem), type(self.method))
        checked = {}
        for name, given in over.items():
            if isinstance(self.setting(name), Data):
                raise InputError(f"{name} cannot be swept. Make a study for each data set.")
            if isinstance(given, str | Mapping) or not np.iterable(given):
                raise InputError(f"{name} needs a list of values to sweep over, not {given!r}.")
            if not (values := list(islice(given, MOST_POINTS + 1))):
                raise InputError(f"{name} needs at least one value to sweep over.")
            checked[name] = list(map(_counted, values)) if isinstance(self.setting(name), param.Integer) else values
        if math.prod(map(len, checked.values())) > MOST_POINTS:
            raise InputError(f"A sweep can have at most {MOST_POINTS:,} combinations of values.")
        for name, values in checked.items():
            owner = self.problem if name in self.problem.declared() else self.method
            values[:] = [getattr(owner.replace(**{name: value}), name) for value in values]
            if len({float(each) if isinstance(each, int | float) else repr(each) for each in values}) < len(values):
                raise InputError(f"{name} has the same value twice. For more runs at each, raise repeats.")
        return checked

    def setting(self, name: str) -> param.Parameter:
        return (self.problem.declared() | self.method.declared())[name]

    def pair(self, place: int) -> tuple[Problem, Method]:
        """The problem and method at one of the `points`."""
        if place not in (pairs := self.cache("pairs")):
            for_problem, for_method = share_out(self.points[place], type(self.problem), type(self.method))
            problems, key = self.cache("problems"), repr(for_problem)
            try:
                if key not in problems:
                    problems.setdefault(key, resolve(self.problem.replace(**for_problem), self.method)[0])
                pairs[place] = problems[key], self.method.replace(**for_method)
            except InputError as error:
                raise InputError(f"At {self.where(place)}: {error}") from error
        return pairs[place]

    def where(self, place: int) -> str:
        return ", ".join(f"{name}={to_text(value)}" for name, value in self.points[place].items())

    def name_of(self, number: int) -> str:
        repeat, place = divmod(number, len(self.points))
        return f"{self.where(place)}, repeat {repeat + 1}"

    def perform(self, number: int) -> Record:
        problem, method = self.pair(number % len(self.points))
        result = finished(problem, method, self.seed_of(number), self.threads, self.budget)
        return outcomes.outcome(result, self.cache("exact"), id(problem))

    def definition(self) -> dict[str, Any]:
        return {"problem": self.problem, "method": self.method, "over": self.over, "seconds": self.budget}

    def groups(self) -> list[list[Record]]:
        """The repeats that are done at each of the `points`."""
        return outcomes.grouped(self.records, len(self.points))

    def _column(self, name: str) -> str:
        return f"setting {name}" if name in _COLUMNS else name

    def _cell(self, name: str, number: int) -> Any:
        value = self.points[number % len(self.points)][name]
        return to_text(value) if value is None or isinstance(value, list) else value

    def tabulate(self, records: Mapping[int, Record]) -> "pd.DataFrame":
        settings = {self._column(name): partial(self._cell, name) for name in self.over}
        table = outcomes.tidy(records, {**settings, "repeat": lambda number: number // len(self.points) + 1})
        for name in self._answers(records.values()):
            table[name] = [run["extras"].get(name, math.nan) for run in records.values()]
        return table

    def _answers(self, runs: Iterable[Record]) -> list[str]:
        return outcomes.extras_in(runs) if self.method.answers_in_extras else []

    def summary(self) -> "pd.DataFrame":
        """A row for each value, with averages over its repeats. `table` has every run and every quantity."""
        import pandas as pd

        groups = self.groups()
        names = outcomes.quantities_in(runs[0] for runs in groups if runs)[:QUANTITIES_SHOWN]
        answers = self._answers(runs[0] for runs in groups if runs)[:QUANTITIES_SHOWN]
        return pd.DataFrame(
            {self._column(name): self._cell(name, place) for name in self.over}
            | {"runs": len(runs), "doubtful": sum(bool(run["warning"]) for run in runs)}
            | {f"mean of {name}": average(statistic(run, name, MEAN) for run in runs) for name in names}
            | {name: average(run["extras"].get(name, math.nan) for run in runs) for name in answers}
            | outcomes.evidence_columns(runs)
            | {"least_ess": average(map(least_ess, runs)), "seconds": average(run["seconds"] for run in runs)}
            for place, runs in enumerate(groups)
        )

    def for_readers(self) -> "pd.DataFrame":
        return outcomes.readable(self.summary())

    def heading(self) -> list[str]:
        title = f"{self.method.key} on {self.problem.key}, over {' and '.join(self.over)}"
        limit = (
            [f"Each run had at most {self.budget:g} s, so its seed alone will not repeat it."] if self.budget else []
        )
        return [title, *filter(None, [" ".join(self.problem.provenance())]), *limit]

    def doubts(self) -> list[str]:
        records = self.records
        if not (doubtful := [number for number, run in records.items() if run["warning"]]):
            return []
        first = min(doubtful, key=lambda number: number % len(self.points))
        return [
            f"{len(doubtful):,} of {len(records):,} runs fail their checks. "
            f"At {self.name_of(first)}: {records[first]['warning']}"
        ]

    def remarks(self) -> list[str]:
        runs, pairs = list(self.records.values()), [self.pair(place) for place in range(len(self.points))]
        remarks = [
            f"{name} has no effect, given the other settings."
            for name in self.over
            if all(name in method.idle_on(problem) for problem, method in pairs)
        ]
        kinds = {run["evidence_of"] for run in runs} - {""}
        if len(kinds) > 1:
            remarks.append("The evidences are of different summaries or tolerances, so they cannot be compared.")
        elif kinds and len({problem.observations for problem in self.cache("problems").values()}) > 1:
            remarks.append("The data change with the setting, so a difference of evidences is no Bayes factor.")
        if targets := {run["targeted"] for run in runs} - {""}:
            remarks.append(f"The draws follow {targets.pop() if len(targets) == 1 else 'approximate posteriors'}.")
        return remarks + outcomes.shared_remarks(runs) + self.method.view_of(self.problem).notes()

    def findings(self) -> dict[str, Any]:
        settings = self.problem.describe() | self.method.describe()
        return {
            "problem": self.problem.key,
            "method": self.method.key,
            "settings": {name: value for name, value in settings.items() if name not in self.over},
            "over": self.over,
            "repeats": self.repeats,
        }

    @property
    def citations(self) -> Citations:
        return outcomes.citations(map(self.pair, range(len(self.points))), self.groups())

    def make_plot(self, name: str | None = None, **options: Any) -> Any:
        """A quantity, or a number among the runs' extras, can be named in place of a plot."""
        if name is not None and name not in self.plots:
            runs = self.records.values()
            if name in outcomes.quantities_in(runs):
                return super().make_plot("posterior", quantity=name, **options)
            if name in outcomes.extras_in(runs):
                from explorer.studies.sweep_plots import Extra

                return Extra(name)
        return super().make_plot(name, **options)

    def script(self) -> str:
        limit = f", seconds={self.budget!r}" if self.budget else ""
        return (
            f"import explorer as ex\n\nproblem = {source_of(self.problem, self.method)}\n"
            f"method = {source_of(self.method)}\n"
            f"study = ex.sweep(problem, method, over={self.over!r}, repeats={self.repeats}{limit}, seed={self.seed})\n"
            "print(study)\n"
        )


def _counted(value: Any) -> Any:
    """NumPy's grids hold whole numbers as floats, and `geomspace` misses them by a rounding error."""
    whole = (
        isinstance(value, float | np.floating)
        and math.isfinite(value)
        and math.isclose(value, round(value), rel_tol=1e-14)
    )
    return round(value) if whole else value


def is_logarithmic(setting: param.Parameter) -> bool:
    return isinstance(setting, Positive | Count)


def values_for(setting: param.Parameter, current: Any, count: int = 7) -> list[Any]:
    """A handful of round values over a slider's range, with the current one among them. Of a choice, every option."""
    if isinstance(setting, param.Boolean):
        return [False, True]
    if isinstance(setting, param.Selector):
        return [[each] if isinstance(setting, param.ListSelector) else each for each in setting.objects]
    if not isinstance(setting, param.Number) or not (setting.softbounds or current):
        raise InputError(f"{setting.name} has no usual range, so give the values to sweep over.")
    low, high = setting.softbounds or sorted((current / 8, current * 8))
    if is_logarithmic(setting) and low > 0:
        grid = np.geomspace(low, high, count)
        inner = [float(f"{value:.{0 if high > 3**count * low else 1}e}") for value in grid[1:-1]]
    else:
        grid = np.linspace(low, high, count)
        inner = [round(value, 1 - math.floor(math.log10(high - low or 1))) for value in grid[1:-1].tolist()]
    values = [float(f"{low:.12g}"), *inner, float(f"{high:.12g}")]
    if current is not None and low < current < high and inner:
        values[1 + int(np.abs(grid[1:-1] - current).argmin())] = current
    elif current is not None:
        values.append(current)
    least, most = setting.bounds or (-math.inf, math.inf)
    barred = [bound for bound, allowed in zip((least, most), setting.inclusive_bounds, strict=True) if not allowed]
    kind = round if isinstance(setting, param.Integer) else float
    return sorted({kind(value) for value in values if least <= value <= most and value not in barred})
