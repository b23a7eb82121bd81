"""Which column of a table plays which role, and as what kind of variable."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer.datasets import Table
from explorer.datasets.categories import folded
from explorer.datasets.phrases import counted, quoted
from explorer.datasets.table import find_name
from explorer.errors import InputError
from explorer.families.columns import EVENTS, FEW_VALUES, ColumnReader, listed
from explorer.families.profile.cohort import Coded, Cohort, cohort_of
from explorer.numerics.jit import Floats

MOST_ROWS, MOST_COVARIATES, MOST_VALUES, MOST_EFFECTS = 200_000, 500, 10_000_000, 50
NOTABLE_SKEW = 2.0
OUTCOME_NAME = re.compile(r"outcome|response|target|y", re.I)


@dataclass(frozen=True)
class Wishes:
    """What the user said. Anything else is worked out from the table."""

    outcome: str | None = None
    event: str | None = None
    covariates: Sequence[str] | None = None
    fixed_effects: Sequence[str] = ()
    categorical: Sequence[str] = ()
    continuous: Sequence[str] = ()


def check_size(rows: int, covariates: int) -> None:
    if rows > MOST_ROWS or covariates > MOST_COVARIATES or rows * covariates > MOST_VALUES:
        raise InputError(
            f"Profile regression takes at most {MOST_ROWS:,} rows, {MOST_COVARIATES} covariates and {MOST_VALUES:,} "
            f"values, not {counted(rows, 'row')} of {counted(covariates, 'covariate')}."
        )


def read_cohort(table: Table, wishes: Wishes) -> Cohort:
    """Every row is kept, in order: a gap in a covariate or in the outcome simply adds nothing to the likelihood."""
    return _Reader(table, wishes).cohort()


class _Reader(ColumnReader):
    def __init__(self, table: Table, wishes: Wishes) -> None:
        super().__init__(table, wishes.categorical, wishes.continuous)
        self.wishes, self.fixed = wishes, self._found(wishes.fixed_effects)

    def cohort(self) -> Cohort:
        check_size(self.table.rows, len(self.wishes.covariates or self.table.columns[1 + len(self.fixed) :]))
        name = self._outcome_name()
        outcome, event = self._outcome(name)
        discrete, continuous = dict[str, Coded](), dict[str, Floats]()
        for covariate in self._covariates(name):
            if self._is_discrete(covariate):
                discrete[covariate] = self.table.codes(covariate)
            else:
                continuous[covariate] = self._numbers(covariate)
        fixed, outcome = self._fixed_effects(outcome)
        cohort = cohort_of(discrete, continuous, fixed, name, outcome, event)
        self._remark_on(cohort)
        return replace(cohort, notes=tuple(self.notes))

    def _outcome_name(self) -> str:
        """It never depends on the covariates chosen, so that choosing others cannot change the question."""
        if self.wishes.outcome:
            name = find_name("column", self.wishes.outcome, self.table)
            if name in self.fixed:
                raise InputError(f"Column {name!r} cannot be both the outcome and a fixed effect.")
            return self._checked(name, "the outcome")
        free = [name for name in self.table if name not in self.fixed]
        if named := [name for name in free if OUTCOME_NAME.fullmatch(name)]:
            if len(named) > 1:
                self.notes.append(f"Of {listed(named)}, the last was taken as the outcome. Set outcome to change that.")
            return self._checked(named[-1], "the outcome")
        usable = [name for name in free if not self._passed_over(name)]
        binary = [name for name in usable if len(self._distinct(name)) == 2]
        if not (suitable := [name for name in usable if name in binary or self._is_numeric(name)]):
            raise InputError(f"No column of {self.table.name} can be the outcome, which needs numbers or two values.")
        if binary != [name := suitable[-1]] or name != usable[-1]:
            others = [other for other in binary if other != name]
            self.notes.append(
                f"No outcome was named, so it is {quoted(name)}, the last column that could be. Set outcome to choose "
                f"another{f', such as {listed(others, 3)}' * bool(others)}."
            )
        return name

    def _outcome(self, name: str) -> tuple[Floats, str | None]:
        count = len(self._distinct(name))
        if name in self.continuous or (self._is_numeric(name) and count != 2):
            values = self._numbers(name)
            if self.wishes.event:
                raise InputError(f"event is for an outcome with two values, but {name!r} is continuous.")
            if count <= FEW_VALUES < self.table.rows / 2 and name not in self.continuous:
                self.notes.append(f"The outcome has only {count} values, but is modelled as continuous and normal.")
            return values, None
        if self._is_numeric(name):
            self._numbers(name)  # which refuses a stray cell
        codes, levels = self.table.codes(name)
        if count != 2:
            raise InputError(
                f"The outcome needs numbers or two values, but {name!r} has {count}: {listed(levels, 5)}. "
                "Where it is unknown, leave the cell empty."
            )
        event = next((level for level in levels[::-1] if folded(level) in EVENTS), levels[1])
        if self.wishes.event:
            event = find_name(f"value of {name!r}", self.wishes.event, levels)
        elif folded(event) not in {*EVENTS, "1", "yes", "y", "true", "positive"}:
            self.notes.append(f"A risk is the chance that {name} is {quoted(event)}. Set event to change that.")
        return np.where(codes < 0, np.nan, codes == levels.index(event)), event

    def _covariates(self, outcome: str) -> list[str]:
        chosen = self.wishes.covariates
        names = [name for name in self._found(chosen or self.table.columns) if name not in (outcome, *self.fixed)]
        if chosen:
            names = [self._checked(name, "a covariate") for name in names]
        elif skipped := self._skip_among(names):
            names = [name for name in names if name not in skipped]
        if not names:
            raise InputError(
                f"With {outcome!r} as the outcome, no column of {self.table.name} is left to cluster the rows by."
            )
        return names

    def _fixed_effects(self, outcome: Floats) -> tuple[dict[str, Floats], Floats]:
        """Each category is contrasted with the first. The outcome comes back without the rows that lack an effect."""
        columns = dict[str, Floats]()
        for name in self.fixed:
            if self._is_numeric(self._checked(name, "a fixed effect")) or name in self.continuous:
                columns[name] = self._numbers(name)
            else:
                codes, levels = self.table.codes(name)
                for code in range(1, len(levels)):
                    columns[f"{name}={levels[code]}"] = np.where(codes < 0, np.nan, codes == code)
            if len(columns) > MOST_EFFECTS:
                raise InputError(f"At most {MOST_EFFECTS} fixed effects fit, counting one for each further category.")
        known = np.isfinite([outcome, *columns.values()]).all(axis=0)
        for name, values in {"the outcome": outcome, **columns}.items():
            if len(np.unique(values[known])) < 2:
                raise InputError(f"Among the rows with an outcome and every fixed effect, {name} does not vary.")
        if lost := int((~known).sum()):
            self.notes.append(
                f"The outcome{' or a fixed effect' * bool(columns)} is missing in {lost:,} of {len(outcome):,} rows, "
                "which are clustered by their covariates alone."
            )
        return columns, np.where(known, outcome, np.nan)

    def _remark_on(self, cohort: Cohort) -> None:
        coded = zip(cohort.discrete, cohort.categories, strict=True)
        if guessed := [name for name, levels in coded if self._is_numeric(name) and len(levels) > 2]:
            self.notes.append(
                f"Taken as categories, having few whole values: {listed(guessed)}. List any that is a measurement "
                "under continuous."
            )
        if gaps := int((cohort.codes < 0).sum() + np.isnan(cohort.values).sum()):
            self.notes.append(f"The covariates have {counted(gaps, 'gap')}, taken to be missing at random.")
        skews = dict(zip(cohort.continuous, np.nanmean(cohort.values**3, axis=0), strict=True))
        skews[cohort.outcome_name] = 0 if cohort.binary else np.nanmean(cohort.outcome**3)
        if skewed := [name for name, skew in skews.items() if abs(skew) > NOTABLE_SKEW]:
            self.notes.append(
                f"Very skewed: {listed(skewed)}. Clusters are normal, so some may only describe a tail. Consider logs."
            )
        if len(cohort.fixed) and np.linalg.matrix_rank(cohort.fixed) < len(cohort.fixed):
            self.notes.append("Some fixed effects are combinations of others, so only the prior tells them apart.")
