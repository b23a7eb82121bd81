"""The profile regression problem."""

from dataclasses import replace
from typing import Any

import numpy as np
import param

from explorer.core.problem import Problem, refuse_columns_without_data
from explorer.core.run import Run
from explorer.core.settings import Categories, Count, Positive
from explorer.datasets.phrases import first_few
from explorer.errors import InputError
from explorer.families.profile import findings
from explorer.families.profile.cohort import Cohort
from explorer.families.profile.model import CONCENTRATION, COUNT, EFFECTS, NOISE, Model, model_of
from explorer.families.profile.roles import MOST_ROWS, Wishes, check_size, read_cohort
from explorer.families.profile.sampler import ProfileRun
from explorer.families.profile.simulation import TELLING, simulated_cohort
from explorer.numerics.jit import Floats
from explorer.samplers.clustering import partition_table

ROLES = "outcome", "event", "fixed_effects", "categorical", "continuous"
OF_SIMULATION = "sample_size", "separation", "contrast", "noise_covariates", "simulated_outcome"
NAMES_SHOWN = 30


class ProfileRegression(Problem):
    """Dirichlet-process clusters of rows that are alike in their covariates and in their outcome."""

    key = "profile-regression"
    tied_to_data = ("event",)
    cites = (
        "molitor2010, liverani2015, neal2000, favaro2013, dahl2022 if search, escobar1995 unless concentration, "
        "wade2018"
    )
    abilities = frozenset({"full conditionals"})
    default_method = "gibbs"
    plots = ("profiles", "risks", "selection", "co-clustering", "counts", "count-trace", "traces")
    datasets = ("pima",)
    generative = "explorer.families.profile.generative:ProfileData"

    data = Categories(None, doc="A table with a row for each subject, to replace the simulated survey.")
    columns = param.List(None, item_type=str, doc="The covariates. By default, every column with no other role.")
    outcome = param.String(
        None,
        label="Outcome column",
        doc="The column of outcomes: numbers, or two values. By default, one that is named so, or the last.",
    )
    event = param.String(None, doc="Which of a binary outcome's two values a risk is the chance of.")
    fixed_effects = param.List([], item_type=str, doc="Columns that act on the outcome alike in every cluster.")
    categorical = param.List([], item_type=str, doc="Columns of numbers that are codes for categories.")
    continuous = param.List([], item_type=str, doc="Columns of few values that are measurements all the same.")

    use_outcome = param.Boolean(
        True,
        label="Outcome shapes clusters",
        doc="Off, covariates alone form the clusters, and risks follow from them.",
    )
    shuffle_outcome = param.Boolean(False, doc="Deal the outcomes, with their fixed effects, to other rows at random.")
    selection = param.Boolean(True, label="Select covariates", doc="Let each cluster ignore any of the covariates.")
    concentration = Positive(
        None,
        bounds=(0.001, 100),
        softbounds=(0.1, 10),
        doc="The Dirichlet process's concentration: higher favours more clusters. By default, it is learnt.",
    )

    sample_size = Count(400, bounds=(10, MOST_ROWS), softbounds=(50, 3000), doc="Rows in the simulated survey.")
    separation = param.Number(
        0.75, bounds=(0, 1), softbounds=(0, 1), doc="How much the four simulated kinds differ in their covariates."
    )
    contrast = param.Number(
        2.0, bounds=(0, 10), softbounds=(0, 4), doc="How much the four simulated kinds differ in their outcome."
    )
    noise_covariates = param.Integer(
        4, bounds=(0, 400), softbounds=(0, 30), doc="How many simulated covariates are pure noise."
    )
    simulated_outcome = param.Selector(
        default="binary", objects=["binary", "continuous"], doc="The kind of outcome to simulate."
    )
    data_seed = param.Integer(
        1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives another survey, and another shuffle."
    )

    @property
    def cohort(self) -> Cohort:
        """Read or simulated once, because every frame asks for it."""
        return self.remember("cohort", lambda: self._shuffled(self._unshuffled()))

    def _unshuffled(self) -> Cohort:
        if self.data is not None:
            roles = self.columns, self.fixed_effects, self.categorical, self.continuous
            return read_cohort(self.data, Wishes(self.outcome, self.event, *roles))
        refuse_columns_without_data(self)
        check_size(self.sample_size, len(TELLING) + self.noise_covariates)
        return simulated_cohort(self)

    def _shuffled(self, cohort: Cohort) -> Cohort:
        if not self.shuffle_outcome:
            return cohort
        order = np.random.default_rng(self.data_seed).permutation(cohort.rows)
        note = "The outcome is shuffled, so any difference between the clusters' outcomes is chance."
        return replace(cohort, outcome=cohort.outcome[order], fixed=cohort.fixed[:, order], notes=(*cohort.notes, note))

    def model(self) -> Model:
        return model_of(self.cohort, self.use_outcome, self.selection, self.concentration is None)

    def gibbs_run(self, method: Any, seed: int, threads: int) -> Run:
        return ProfileRun(self, method, seed, threads)

    def idle(self) -> tuple[str, ...]:
        """The roles stay open without data, since an upload may need them to be read at all."""
        return () if self.data is None else OF_SIMULATION + ("data_seed",) * (not self.shuffle_outcome)

    def check(self) -> None:
        _ = self.cohort

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        cohort, named = self.cohort, {"clusters": points[..., COUNT]}
        if self.concentration is None:
            named["concentration"] = points[..., CONCENTRATION]
        if not cohort.binary:
            named["noise_sd"] = points[..., NOISE] * cohort.outcome_unit
        for place, (name, unit) in enumerate(zip(cohort.effects, cohort.fixed_units, strict=True)):
            named[f"effect[{name}]"] = points[..., EFFECTS + place] * (cohort.outcome_unit / unit)
        for place, name in enumerate(cohort.covariates * self.selection, start=EFFECTS + len(cohort.effects)):
            named[f"relevance[{name}]"] = points[..., place]
        return named

    def discrete(self) -> tuple[str, ...]:
        """A relevance rests on exactly 0 for as long as its covariate is not selected."""
        return "clusters", "relevance"

    def partition(self, result: Any) -> Any:
        if "partition" not in result.extras:
            raise InputError("The run has drawn no partition yet.")
        lines = np.arange(1, self.cohort.rows + 1) if self.data is None else self.data.lines
        return partition_table(result.extras["partition"], result.traces["sureness"], lines)

    def asides(self, result: Any) -> list[tuple[str, Any, str]]:
        return findings.tables(result)

    @property
    def observations(self) -> int:
        return self.cohort.rows

    def used_columns(self) -> tuple[str, ...]:
        return () if self.data is None else self.cohort.covariates

    def provenance(self) -> list[str]:
        cohort = self.cohort
        kind = f"binary, the event being {cohort.event}" if cohort.binary else "continuous"
        roles = {"Discrete": cohort.discrete, "Continuous": cohort.continuous, "Fixed effects": cohort.effects}
        parts = [f"{role}: {first_few(names, len(names), NAMES_SHOWN)}." for role, names in roles.items() if names]
        source, notes = ("A simulated survey", ()) if self.data is None else (self.data.name, self.data.notes)
        return [" ".join([f"{source}: {cohort.rows:,} rows. Outcome: {cohort.outcome_name} ({kind}).", *parts]), *notes]

    def notes(self) -> list[str]:
        waiting = [name for name in ROLES if getattr(self, name) and self.data is None]
        return [*self.cohort.notes, *(f"{name} has no effect until you give data." for name in waiting)]
