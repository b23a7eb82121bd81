"""BIC, sBIC, WBIC, DIC and WAIC side by side."""

from typing import TYPE_CHECKING, Any

import param

from explorer.core.method import Method
from explorer.core.problem import Exact, Problem
from explorer.core.settings import Count, Positive
from explorer.errors import InputError
from explorer.numerics.jit import Floats
from explorer.samplers.criteria import reading
from explorer.samplers.criteria.family import NESTED_SIZES, Family
from explorer.samplers.criteria.run import CriteriaRun

if TYPE_CHECKING:
    import pandas as pd

FEWEST_OBSERVATIONS = 3  # so that 1 / log n is below 1


class AllSizes(Problem):
    """A problem at every size at once, which has no parameters of its own to report."""

    key = "a model at every size"
    no_data = "the criteria give no posterior of its parameters"

    def __init__(self, problem: Problem, ignored: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.problem, self.ignored = problem, ignored

    def check(self) -> None:
        self.problem.check()

    def idle(self) -> tuple[str, ...]:
        return self.problem.idle() + self.problem.reporting + self.ignored

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        return {}

    def exact(self) -> Exact | None:
        return None

    def notes(self) -> list[str]:
        return self.problem.notes()


class AcrossSizes(Method):
    """What the methods that score a family's sizes share."""

    needs = frozenset({NESTED_SIZES})
    cites = (
        "schwarz1978, drton2017, watanabe2013, watanabe2010, spiegelhalter2002, celeux2006, imai2019, syed2022, xie2011"
    )
    gives_posterior = False
    refines = True

    largest = param.Integer(
        None, bounds=(1, 30), doc="The largest size to score. By default, three or more beyond sBIC's choice."
    )
    effort = Positive(
        1.0, bounds=(1e-4, 1e4), softbounds=(0.1, 10), doc="Scales the most work spent on narrowing the errors."
    )
    phi = Positive(
        None,
        bounds=(0.01, 1000),
        doc="For mixtures: sBIC charges phi / 2 × log n for a spare component. By default, three quarters of "
        "a component's parameters. Drton and Plummer use 1 on the galaxy data.",
    )
    restarts = Count(100, bounds=(1, 10**5), doc="For mixtures: starts of EM in the search for each size's maximum.")
    narrowest = Positive(
        0.1,
        bounds=(1e-6, 1),
        doc="For mixtures, whose likelihood has no bound: a fitted component of m rows has a standard deviation of "
        "at least narrowest / √m prior units, and more in several columns.",
    )

    def view_of(self, problem: Any) -> Problem:
        return AllSizes(problem)

    def family_of(self, problem: Any) -> Family:
        family = problem.family(self)
        if family.observations < FEWEST_OBSERVATIONS:
            raise InputError(f"{self.key} needs at least {FEWEST_OBSERVATIONS} observations.")
        return family


class Criteria(AcrossSizes):
    """BIC, singular BIC, WBIC, DIC and WAIC for each size of a model, beside its evidence."""

    key = "criteria"
    label = "Every size"
    plots = ("criteria", "size-chances", "estimated-coefficients")

    sampling = param.Boolean(True, doc="Sample each posterior. Off, there are only BIC and sBIC, which take a moment.")
    ladder = param.Selector(
        default="auto",
        objects=["auto", "full", "short"],
        doc="A full ladder reaches the prior, so it crosses between modes and gives the evidence. A short one has "
        "only β = 1 and 1 / log n. By default it is full unless the data are large.",
    )

    def idle(self) -> tuple[str, ...]:
        return () if self.sampling else ("ladder", "effort")

    def view_of(self, problem: Any) -> Problem:
        return AllSizes(problem, ignored=("components", "rank"))

    def begin(self, problem: Any, seed: int, threads: int) -> CriteriaRun:
        return CriteriaRun(problem, self, seed, threads)

    def findings(self, result: Any) -> list[str]:
        return reading.findings(result.extras["criteria"], result.traces["choices"])

    def table_of(self, result: Any, as_text: bool) -> "pd.DataFrame":
        return reading.table(result.extras["criteria"], result.extras["chosen"], as_text)
