"""A result is what a run knows so far."""

import math
from collections.abc import Callable, Hashable
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.core import diagnostics, presenting, tables
from explorer.core.answer import Answer, Printout, Verdict
from explorer.core.citations import Citations, citations_of
from explorer.core.lazy import lazy
from explorer.core.method import Method
from explorer.core.plotting import Listed, by_name, make_plot
from explorer.core.problem import Exact, Problem
from explorer.core.script import script
from explorer.core.settings import share_out
from explorer.core.writing import Destination, write_whole
from explorer.errors import InputError
from explorer.numerics.jit import Floats

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True)
class Estimate:
    """A Monte Carlo estimate and its standard error."""

    value: float
    se: float

    def __str__(self) -> str:
        if math.isnan(self.se):  # an approximation
            return f"about {self.value:.2f}"
        digits = min(4, max(1, 1 - math.floor(math.log10(self.se)))) if self.se > 0 else 4
        return f"{self.value:.{digits}f} ± {max(self.se, 1e-4):.{digits}f}"


@dataclass(frozen=True)
class Work:
    unit: str
    count: int


@dataclass(eq=False, repr=False, kw_only=True)
class Result(Answer):
    """Draws, summaries, log evidence with its error, and diagnostics in plain words.

    Attributes
    ----------
    points, log_likelihood
        The sampler's own states (chains, draws, width) and their log-likelihoods. See `posterior` for named draws.
    effective
        For draws resampled from weighted ones, what they are worth. They then form one chain, in no order.
    extras
        Further answers, particular to the method, that go into the JSON form.
    traces
        What plots need of the run's course.
    doubts, remarks
        What the method has to say: reasons for distrust, and things merely worth knowing.
    advice
        What to change if the draws mix badly.
    targeted
        What the draws follow, if that is not the exact posterior.
    evidence_of
        None if the evidence is that of the data. Otherwise it stands for the summaries and how they were matched, or
        for whatever else `evidence_name` says.
    assurance
        For a result that is no posterior sample: what to say, in place of judging its draws, if there is no doubt.
    reviser
        Makes the result anew for another problem and method, if some of the method's settings need no new run.
    resumable
        What `save` stores so that the run can go on.
    """

    problem: Problem
    method: Method
    seed: int
    points: Floats
    log_likelihood: Floats
    finished: bool
    steps: int
    work: Work
    seconds: float
    log_evidence: Estimate | None = None
    effective: float | None = None
    extras: dict[str, Any] = field(default_factory=dict)
    traces: dict[str, Any] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    advice: str = "Run for longer."
    moment: float = 1.0
    targeted: str = ""
    evidence_of: Hashable = None
    evidence_name: str = "log evidence"
    assurance: str = ""
    reviser: Callable[[Any, Any], "Result"] | None = None
    resumable: Any = None

    @property
    def evidence_of_summaries(self) -> bool:
        return self.evidence_of is not None and self.evidence_name == Result.evidence_name

    @lazy
    def view(self) -> Problem:
        """The problem as the method sees it."""
        return self.method.view_of(self.problem)

    @lazy
    def posterior(self) -> dict[str, Floats]:
        """Draws by name, each of shape (chains, draws, ...)."""
        return self.view.report(self.points, self.log_likelihood, self.seed)

    @lazy
    def draws(self) -> dict[str, Floats]:
        """Draws of each single number, such as ``"mean[0]"``, each of shape (chains, draws)."""
        return {
            name + (f"[{','.join(map(str, index))}]" if index else ""): values[(..., *index)]
            for name, values in self.posterior.items()
            for index in np.ndindex(values.shape[2:])
        }

    @lazy
    def exact(self) -> Exact | None:
        return self.view.exact() if self.evidence_of is None else None

    @lazy
    def _summary(self) -> diagnostics.Summary:
        return {name: diagnostics.summarise(values, self.effective) for name, values in self.draws.items()}

    @lazy
    def _doubts(self) -> list[str]:
        resting = [name for name, values in self.draws.items() if self._may_rest(name, values)]
        doubts = list(self.doubts)
        if not self.assurance:
            doubts += diagnostics.doubts(self.draws, self._summary, resting, self.advice, self.effective)
        if self.log_evidence and self.log_evidence.se > diagnostics.POOR_EVIDENCE:
            doubts.append(f"The {self.evidence_name} is rough: ± {self.log_evidence.se:.2f} at best. {self.advice}")
        if self.log_evidence and self.exact:
            miss = abs(self.log_evidence.value - self.exact.log_evidence)
            if miss > 5 * self.log_evidence.se + 0.01:
                doubts.append(f"The {self.evidence_name} misses the exact one by {miss:.2f}. {self.advice}")
        return doubts

    @lazy
    def _undefined(self) -> list[str]:
        shares = {name: 1 - np.isfinite(values).mean() for name, values in self.posterior.items() if values.size}
        return [f"{name} is undefined in {share:.2%} of the draws." for name, share in shares.items() if share]

    def _may_rest(self, name: str, values: Floats) -> bool:
        if name.partition("[")[0] in self.view.discrete() and values.size:
            return bool(diagnostics.all_but_rest(values))
        return name in self.view.constants()

    @property
    def warnings(self) -> list[str]:
        """Everything to know before reporting this result, the gravest first."""
        return self._doubts + self._undefined + self.remarks + self.view.notes()

    @property
    def verdict(self) -> Verdict:
        """One line on whether to trust the run, and which setting would help."""
        if self._doubts:
            return Verdict(False, self._doubts[0])
        return Verdict(True, self.assurance or diagnostics.reassurance(self._summary))

    @property
    def citations(self) -> Citations:
        """The papers behind what this run used, and the credit for bundled data. Print them, or see `to_bibtex`."""
        return citations_of(self)

    def revise(self, **changes: Any) -> "Result":
        """The same run reported another way, as in ``result.revise(relabel="ecr")``."""
        for_problem, for_method = share_out(changes, type(self.problem), type(self.method))
        problem, method = self.problem.replace(**for_problem), self.method.replace(**for_method)
        free = problem.reporting + method.reporting
        if rerun := [name for name in changes if name not in free]:
            raise InputError(f"Changing {rerun[0]} needs a new run. Without one: {', '.join(free) or 'nothing'}.")
        revised = self.reviser(problem, method) if self.reviser else replace(self, problem=problem, method=method)
        revised.resumable = self.resumable
        return revised

    def summary(self) -> "pd.DataFrame":
        """Mean, standard deviation, quantiles, effective sample size and R-hat of each quantity."""
        import pandas as pd

        return pd.DataFrame.from_dict(self._summary, orient="index")

    def partition(self) -> "pd.DataFrame":
        """For a method that clusters rows: each one's group in a single best partition, by its line in the data."""
        return self.view.partition(self)

    def partition_csv(self) -> str:
        return tables.to_csv(self.partition(), self.warnings)

    def plot(self, name: Listed | None = None, **options: Any) -> Any:
        """A plot by name or class, or the most telling. It shows itself in a notebook, and has `save` and `figure`."""
        if isinstance(name, type):
            return make_plot(by_name([name]), None, options).draw(self)
        return make_plot(by_name(self.method.plots_for(self.problem)), name, options).draw(self)

    def script(self, begun_with: tuple[Problem, Method] | None = None) -> str:
        """Python that repeats the run exactly. `begun_with` are the run's own settings, if it was revised since."""
        return script(self, begun_with)

    def to_pandas(self) -> "pd.DataFrame":
        """One row per draw, indexed by chain and draw."""
        import pandas as pd

        index = pd.MultiIndex.from_product(map(range, self.log_likelihood.shape), names=["chain", "draw"])
        return pd.DataFrame({name: values.ravel() for name, values in self.draws.items()}, index=index)

    @property
    def sample_stats(self) -> dict[str, Floats]:
        """What ArviZ keeps beside each draw."""
        return {"total_log_likelihood": self.log_likelihood} | self.traces.get("sample_stats", {})

    def to_arviz(self) -> "xr.DataTree":
        """The draws as the tree that ArviZ reads, with the evidence and warnings among its attributes."""
        import xarray as xr

        def dataset(arrays: dict[str, Floats]) -> xr.Dataset:
            # A column may be called "dose (mg/kg)" or "chain", but a variable in a tree may not.
            names = (name.replace("/", "\N{DIVISION SLASH}") + "_" * (name in ("chain", "draw")) for name in arrays)
            data = xr.Dataset(
                {
                    name: (["chain", "draw", *(f"{name}_dim_{axis}" for axis in range(values.ndim - 2))], values)
                    for name, values in zip(names, arrays.values(), strict=True)
                }
            )
            return data.assign_coords({dimension: np.arange(size) for dimension, size in data.sizes.items()})

        groups = {"posterior": self.posterior, "sample_stats": self.sample_stats}
        tree = xr.DataTree.from_dict({name: dataset(arrays) for name, arrays in groups.items()})
        tree.attrs.update(problem=repr(self.problem), method=repr(self.method), seed=self.seed)
        tree.attrs.update(warnings="\n".join(self.warnings))
        if self.log_evidence:
            tree.attrs.update(log_evidence=self.log_evidence.value, log_evidence_se=self.log_evidence.se)
        return tree

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON holds it, with None for what is undefined."""
        return strict(
            {
                "problem": self.problem.key,
                "method": self.method.key,
                "seed": self.seed,
                "settings": self.problem.describe() | self.method.describe(),
                "finished": self.finished,
                "posterior": self._summary,
                "log_evidence": self.log_evidence,
                "exact": self.exact,
                "extras": self.extras | ({"targeted": self.targeted} if self.targeted else {}),
                "work": self.work,
                "seconds": self.seconds,
                "warnings": self.warnings,
            }
        )

    def table(self) -> "pd.DataFrame":
        """The summary as text, with as many digits as each quantity's spread deserves."""
        own = self.method.table_of(self, as_text=True)
        return presenting.rounded(self._summary) if own is None else own

    def to_latex(self) -> str:
        """The summary as a booktabs table, with the evidence and any warnings beneath it."""
        return presenting.summary_latex(self)

    def save(self, path: Destination) -> None:
        """Write the run as one .nc file, which `ex.load`, `ex.resume` and ArviZ open."""
        resolve_name("explorer.storage.saving:save")(self, path)

    def table_csv(self) -> str:
        """The summary, with every digit."""
        return presenting.summary_csv(self)

    def to_csv(self, path: Destination | None = None) -> str | None:
        """Write the draws as CSV, one to a row. With no path, return the text."""
        text = tables.to_csv(self.to_pandas(), self.warnings)
        if path is None:
            return text
        write_whole(path, text)
        return None

    def report(self, path: Destination | None = None, begun_with: tuple[Problem, Method] | None = None) -> str:
        """One self-contained HTML page about the run, which is also written to any path. See `script` too."""
        return resolve_name("explorer.studies.run_report:run_report")(self, begun_with).save(path)

    def _printout(self) -> Printout:
        return Printout(presenting.heading(self), [self.table()], self.verdict, self.warnings, self.view.asides(self))


def strict(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
