"""The treatment effect problem."""

import numpy as np
import param

from explorer.core.plotting import Listed
from explorer.core.problem import Problem, refuse_columns_without_data
from explorer.core.settings import Categories, Count
from explorer.datasets.phrases import first_few
from explorer.errors import InputError
from explorer.families.causal.design import Design, design_of
from explorer.families.causal.estimator import ESTIMATES
from explorer.families.causal.roles import read_sample
from explorer.families.causal.sample import MOST_ROWS, Sample
from explorer.families.causal.simulation import simulated_sample, true_effect
from explorer.numerics.jit import Floats

CONFOUNDED = "a treatment and an outcome"
ROLES = "treatment", "outcome", "treated", "control", "event", "categorical", "continuous", "squares", "modifiers"
OF_SIMULATION = "sample_size", "confounding", "true_effect", "heterogeneity", "simulated_treatment", "data_seed"
LABELS = {"regression": "regression alone", "weighting": "weighting alone"}
NAMES_SHOWN = 30
#: With any others, the sign of an effect needs explaining.
PLAIN_ARMS = ("0", "1"), ("no", "yes"), ("false", "true")


class TreatmentEffect(Problem):
    """The average effect of a treatment on an outcome, given covariates that hold every common cause of both."""

    key = "treatment-effect"
    abilities = frozenset({CONFOUNDED})
    default_method = "doubly-robust"
    datasets = ("nhefs", "lalonde-experiment", "lalonde-psid")
    tied_to_data = ("treated", "control", "event")
    no_data = "it has no prior and no likelihood, so measure coverage with the setting repeats"

    data = Categories(None, doc="A table with a row for each subject, to replace the simulated study.")
    columns = param.List(None, item_type=str, doc="The covariates. By default, every column with no other role.")
    treatment = param.String(
        None,
        label="Treatment column",
        doc="The column of treatments: two values, or a dose. By default, it is guessed.",
    )
    outcome = param.String(
        None,
        label="Outcome column",
        doc="The column of outcomes: numbers, or two values. By default, one that is named so, or the last.",
    )
    population = param.Selector(
        default="everyone", objects=["everyone", "treated"], label="Effect on", doc="Whose average effect is wanted."
    )
    # These three are blank by default, since "none" may well be one of a column's values.
    treated = param.String("", doc="The value of the treatment column that marks the treated.")
    control = param.String("", doc="The value that the treated are compared with. Rows with any other are left out.")
    event = param.String("", doc="Which of a binary outcome's two values a risk is the chance of.")
    categorical = param.List([], item_type=str, doc="Columns of numbers that are codes for categories.")
    continuous = param.List([], item_type=str, doc="Columns of few values that are measurements all the same.")
    squares = param.List(None, item_type=str, doc="Covariates whose squares enter both models too.")
    modifiers = param.List(
        None, item_type=str, doc="Covariates that the outcome model lets the effect vary with, or the word nothing."
    )
    spoil_propensity = param.Boolean(
        False, label="Spoil the propensity model", doc="Fit the treatment without the covariates."
    )
    spoil_outcome = param.Boolean(False, label="Spoil the outcome model", doc="Fit the outcome without the covariates.")

    sample_size = Count(500, bounds=(20, MOST_ROWS), softbounds=(40, 5000), doc="Rows in the simulated study.")
    confounding = param.Number(
        1.0, bounds=(0, 10), softbounds=(0, 4), doc="How strongly severity decides the simulated treatment."
    )
    true_effect = param.Number(2.0, bounds=(-100, 100), softbounds=(0, 4), doc="The simulated effect on everyone.")
    heterogeneity = param.Number(
        0.0, bounds=(-10, 10), softbounds=(0, 2), doc="How much the simulated effect grows with severity."
    )
    simulated_treatment = param.Selector(
        default="binary", objects=["binary", "continuous"], doc="The kind of treatment to simulate."
    )
    data_seed = param.Integer(1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives another study.")

    @property
    def sample(self) -> Sample:
        return self.remember("sample", self._sample)

    def _sample(self) -> Sample:
        if self.data is not None:
            return read_sample(self)
        refuse_columns_without_data(self)
        return simulated_sample(self, np.random.default_rng(self.data_seed))

    @property
    def design(self) -> Design:
        return self.remember("design", lambda: design_of(self.sample, self.spoil_propensity, self.spoil_outcome))

    @property
    def truth(self) -> float | None:
        """The effect in the population that a simulated study is drawn from."""
        return true_effect(self) if self.data is None else None

    def check(self) -> None:
        if self.population == "treated" and not self.sample.binary:
            raise InputError(
                f"{self.sample.treatment.name!r} is a dose, so no rows are the treated. Set population to everyone."
            )
        _ = self.design

    def idle(self) -> tuple[str, ...]:
        """The roles stay open without data, since an upload may need them to be read at all."""
        return () if self.data is None else OF_SIMULATION

    def can_show(self, plot: Listed) -> bool:
        return self.data is None or plot != "effect-coverage"

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        return {name: points[..., place] for place, name in enumerate(ESTIMATES)}

    def label_of(self, name: str) -> str:
        return LABELS.get(name, name)

    @property
    def question(self) -> str:
        """What an effect measures, as in "effect of qsmk on wt82_71"."""
        treatment, outcome = self.sample.treatment, self.sample.outcome
        cause = treatment.name if treatment.levels else f"one more {treatment.unit or 'unit'} of {treatment.name}"
        if treatment.levels and tuple(map(str.lower, treatment.levels)) not in PLAIN_ARMS:
            cause += f" ({treatment.levels[1]} against {treatment.levels[0]})"
        result = f"the chance that {outcome.name} is {outcome.levels[1]}" if outcome.levels else outcome.name
        unit = f" ({outcome.unit})" * (outcome.unit not in outcome.name or len(outcome.unit) == 1)
        return f"effect of {cause} on {result}{unit}" + ", among the treated" * (self.population == "treated")

    @property
    def observations(self) -> int:
        return self.sample.rows

    def used_columns(self) -> tuple[str, ...]:
        """With the treatment and the outcome, so that a column that loses either role becomes a covariate."""
        sample = self.sample
        return () if self.data is None else (sample.treatment.name, sample.outcome.name, *sample.covariates)

    def provenance(self) -> list[str]:
        sample = self.sample
        treatment, outcome, covariates = sample.treatment, sample.outcome, sample.covariates
        arms = " against ".join(treatment.levels[::-1]) or "a dose"
        event = f" (the event being {outcome.levels[1]})" if outcome.levels else ""
        roles = {
            "Categories": [name for name, each in covariates.items() if each.levels],
            "Measurements": [name for name, each in covariates.items() if not each.levels],
            "Squared too": sample.squares,
        }
        parts = [f"{role}: {first_few(names, len(names), NAMES_SHOWN)}." for role, names in roles.items() if names]
        source, notes = ("A simulated study", ()) if self.data is None else (self.data.name, self.data.notes)
        opening = (
            f"{source}: {sample.rows:,} rows. Treatment: {treatment.name} ({arms}). Outcome: {outcome.name}{event}."
        )
        return [" ".join([opening, *(parts or ["No covariates."])]), *notes]

    def notes(self) -> list[str]:
        waiting = [f"{name} has no effect until you give data." for name in ROLES if getattr(self, name)]
        return [*self.sample.notes, *self.design.notes, *waiting * (self.data is None)]
