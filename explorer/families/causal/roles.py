"""Which columns of a table are the treatment, the outcome and the covariates."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from explorer.datasets.categories import folded
from explorer.datasets.phrases import counted, first_few, quoted
from explorer.datasets.table import find_name
from explorer.errors import InputError
from explorer.families.causal.sample import Sample, Variable, check_size
from explorer.families.columns import EVENTS, FEW_VALUES, PRICED, ColumnReader, listed

#: The treatment, outcome and squares of the published analyses.
PUBLISHED = {"nhefs": ("qsmk", "wt82_71", ("age", "smokeintensity", "smokeyrs", "wt71"))}
TREATMENT_NAME = re.compile(r"treat(ed|ment)?|trt|tx|expos(ed|ure)|intervention|arm|dose", re.I)
OUTCOME_NAME = re.compile(r"outcome|response|y", re.I)
CODE_NAME = re.compile(
    r"(.*[ _.])?(id|code|region|site|cent(re|er)|clinic|hospital|school|state|county|district|country|zip|postcode|"
    r"industry|occupation|race|ethnicity|category|type)|(?-i:.*[a-z]I[Dd])",
    re.I | re.S,
)
YES = re.compile(r"1|y|yes|true|on|positive|present|with|treat.*|expos.*|intervention|experimental|active|success")
NO = re.compile(
    r"0|n|no|false|off|negative|absent|none|never|ctrl|sham|vehicle|comparator|reference|tau|un(treat|expos)ed|"
    r"(control|placebo|usual|standard|no|not|non|without|wait(ing)?(.?list)?)s?(\W.*|\d+)?|.*\W(naive|free)"
)
#: These hint at the treated or the event, but not so strongly that the choice can go unremarked.
LIKELY = re.compile(r"drug|new|novel|high(er)?|after|post|ja|oui|s[ií]m?")
NEGATION = re.compile(r"(non?|not|un|in)\W?")
UNKNOWN_CODES = {7, 8, 9, 88, 98, 99, 999, 9999, -9, -99, -999, -9999}
#: Whole numbers with up to this many values may be codes, and a code has this many rows on average.
SOME_VALUES, ROWS_TO_A_CODE = 12, 5


def read_sample(problem: Any) -> Sample:
    return _Reader(problem).sample()


def _leaning(level: str, other: str) -> float:
    """Whether a word says yes (1), no (−1) or something between."""
    word, other = (folded(each).replace("_", " ") for each in (level, other))
    if NO.fullmatch(word) or (word.endswith(other) and NEGATION.fullmatch(word.removesuffix(other))):
        return -1
    return 1 if YES.fullmatch(word) or word in EVENTS else 0.5 * bool(LIKELY.fullmatch(word))


class _Reader(ColumnReader):
    most_categories = 200

    def __init__(self, problem: Any) -> None:
        super().__init__(problem.data, problem.categorical, problem.continuous)
        self.problem = problem
        self.published = PUBLISHED.get(self.table.name if self.table.credit else "", (None, None, ()))

    def sample(self) -> Sample:
        problem = self.problem
        check_size(self.table.rows, len(problem.columns or self.table.columns) - 2)
        roles = self._roles()
        treatment, compared = self._treatment(roles[0])
        outcome, covariates = self._outcome(roles[1]), [self._covariate(name) for name in self._covariates(roles)]
        rows = self._complete([treatment, outcome, *covariates], compared)
        sample = Sample.of(treatment, outcome, covariates, rows)
        self._check_varied(sample)
        usual = [name for name in self.published[2] if name in sample.covariates and name not in self.categorical]
        squares = self._among(sample, "squares", usual) or []
        if coded := [name for name in squares if sample.covariates[name].levels]:
            raise InputError(f"{coded[0]!r} is taken as categories, so it has no square. List it under continuous.")
        modifiers = [] if problem.modifiers == ["nothing"] else self._among(sample, "modifiers", None)
        lost = 1 - len(rows) / compared.sum()
        return replace(sample, squares=squares, modifiers=modifiers, notes=self.notes, lost=lost)

    def _among(self, sample: Sample, setting: str, usual: list[str] | None) -> list[str] | None:
        if (given := getattr(self.problem, setting)) is None:
            return usual
        if strays := [name for name in self._found(given) if name not in sample.covariates]:
            raise InputError(f"{setting} lists {strays[0]!r}, which is not among the covariates.")
        return self._found(given)

    def _roles(self) -> tuple[str, str]:
        """They never depend on the covariates chosen, so that choosing others cannot change the question."""
        treatment, outcome = (
            name and find_name("column", name, self.table) for name in (self.problem.treatment, self.problem.outcome)
        )
        if treatment and treatment == outcome:
            raise InputError(f"Column {outcome!r} cannot be both the treatment and the outcome.")
        treatment = treatment or self._named("treatment", TREATMENT_NAME, self.published[0], outcome)
        outcome = outcome or self._named("outcome", OUTCOME_NAME, self.published[1], treatment)
        treatment = treatment or self._guess("treatment", outcome)
        outcome = outcome or self._guess("outcome", treatment)
        return self._checked(treatment, "the treatment"), self._checked(outcome, "the outcome")

    def _named(self, role: str, pattern: re.Pattern, published: str | None, taken: str | None) -> str | None:
        names = [name for name in self.table if name != taken and (name == published or pattern.fullmatch(name))]
        best = min(names, key=lambda name: not folded(name).startswith(role[:5]), default=None)
        if best and len(names) > 1:
            self.notes.append(f"Of {listed(names, 4)}, the {role} is {quoted(best)}. Set {role} to choose another.")
        return best

    def _guess(self, role: str, taken: str | None) -> str:
        usable = [name for name in self.table if name != taken and not self._passed_over(name)]
        binary = [name for name in usable if len(self._distinct(name)) == 2]
        if not (suitable := [name for name in usable if name in binary or self._is_numeric(name)]):
            raise InputError(
                f"No column of {self.table.name} is left for the {role}, which needs numbers or two values."
            )
        early = [name for name in binary if taken or name != suitable[-1]]
        name = suitable[-1] if role == "outcome" else (early or suitable)[0]
        if not self.table.credit:
            self.notes.append(f"No {role} was named, so it is {quoted(name)}. Set {role} to choose another.")
        return name

    def _categories(self, name: str) -> Variable:
        if name not in self.table.numeric_columns or self.table.problem(name):
            if self._is_numeric(name):
                self._numbers(name)  # which refuses a stray cell
            return Variable(name, *self.table.codes(name))
        values = self.table[name]  # `codes` would first write every number as text
        distinct = np.unique(values[np.isfinite(values)])
        levels = tuple(f"{value + 0:.15g}" for value in distinct)
        return Variable(name, np.where(np.isnan(values), -1, np.searchsorted(distinct, values)), levels)

    def _is_measured(self, name: str) -> bool:
        if name in self.continuous or not self._is_numeric(name):
            return name in self.continuous
        distinct = self._distinct(name)
        if len(distinct) == 3 and set(distinct) - UNKNOWN_CODES in ({0, 1}, {1, 2}):
            return False  # two values and a code for unknown are no scale
        return len(distinct) != 2

    def _measurements(self, name: str) -> Variable:
        return Variable(name, self._numbers(name), unit=self.table.units.get(name, ""))

    def _second(self, name: str, levels: list[str], setting: str, meaning: str) -> str:
        """Of two levels, the one that counts as 1."""
        if chosen := getattr(self.problem, setting):
            return find_name(f"value of {name!r}", chosen, levels)
        coded = self._is_numeric(name) and levels != ["0", "1"]
        lead = 0 if coded else _leaning(levels[1], levels[0]) - _leaning(levels[0], levels[1])
        if abs(lead) < 1:
            self.notes.append(f"{meaning} where {name} is {quoted(levels[lead >= 0])}. Set {setting} to change that.")
        return levels[lead >= 0]

    def _treatment(self, name: str) -> tuple[Variable, np.ndarray]:
        """With the rows that take part, which are all unless two of several arms are compared."""
        treated, control = self.problem.treated or None, self.problem.control or None
        if self._is_measured(name) and treated is None and control is None:
            if (count := len(self._distinct(name))) <= FEW_VALUES and name not in self.continuous:
                self.notes.append(
                    f"The treatment's {count} values are taken as doses. To compare two, set treated and control."
                )
            return self._measurements(name), np.ones(self.table.rows, bool)
        if treated is not None and control is not None and folded(treated) == folded(control):
            raise InputError(f"treated and control must differ, but both are {treated!r}.")
        _, codes, levels, _ = self._categories(name)
        pair = list(levels)
        if control is not None:
            pair.remove(control := find_name(f"value of {name!r}", control, levels))
        if len(levels) != 2 and None in (treated, control):
            raise InputError(
                f"The treatment {name!r} has {len(levels)} values: {listed(levels, 5)}. Set treated and control to the "
                "two that you want to compare. Where it is unknown, leave the cell empty."
            )
        treated = (
            pair[0] if len(pair) == 1 and treated is None else self._second(name, pair, "treated", "A row is treated")
        )
        control = control or pair[1 - pair.index(treated)]
        arms = np.select([codes == levels.index(control), codes == levels.index(treated)], [0, 1], -1)
        if others := int(((codes >= 0) & (arms < 0)).sum()):
            self.notes.append(f"Left out {counted(others, 'row')} with another value of {name!r}.")
        return Variable(name, arms, (control, treated)), (codes < 0) | (arms >= 0)

    def _outcome(self, name: str) -> Variable:
        if self._is_measured(name):
            if self.problem.event:
                raise InputError(f"event is for an outcome with two values, but {name!r} is continuous.")
            return self._measurements(name)
        _, codes, levels, _ = found = self._categories(name)
        if len(levels) != 2:
            raise InputError(
                f"The outcome needs numbers or two values, but {name!r} has {len(levels)}: {listed(levels, 5)}. "
                "Where it is unknown, leave the cell empty."
            )
        if self._second(name, list(levels), "event", "The event happens") == levels[1]:
            return found
        return Variable(name, np.where(codes < 0, -1, 1 - codes), levels[::-1])

    def _holds_codes(self, name: str) -> bool:
        if not (CODE_NAME.fullmatch(name) and self._is_numeric(name)) or name in self.continuous:
            return False
        distinct = self._distinct(name)
        return (
            1 < len(distinct) <= min(self.most_categories, self.table.rows / ROWS_TO_A_CODE)
            and not (distinct % 1).any()
        )

    def _passed_over(self, name: str) -> str:
        if reason := "" if self._holds_codes(name) else super()._passed_over(name):
            return reason
        cells = self.table.raw(name)
        unique = self._is_numeric(name) and len(self._distinct(name)) == len(cells) and not (cells % 1).any()
        if unique and folded(name).endswith("id") and name not in self.continuous:
            return "an identifier"
        empty = np.isnan(cells) if name in self.table.numeric_columns else cells == ""
        return "mostly empty" * bool(empty.mean() > 0.5 and not self.table.problem(name))

    def _covariates(self, roles: tuple[str, str]) -> list[str]:
        chosen = self.problem.columns
        names = [name for name in self._found(chosen or self.table.columns) if name not in roles]
        if chosen:
            return [self._checked(name, "a covariate") for name in names]
        skipped = self._skip_among(names)
        if priced := [name for name in skipped if skipped[name] == PRICED]:  # it may well be a confounder
            self._checked(priced[0], "a covariate")
        return [name for name in names if name not in skipped]

    def _covariate(self, name: str) -> Variable:
        if self._holds_codes(name) or self._is_discrete(name):
            return self._categories(name)
        found, distinct = self._measurements(name), self._distinct(name)
        few = len(distinct) <= min(SOME_VALUES, self.table.rows / ROWS_TO_A_CODE)
        if few and not (distinct % 1).any() and name not in self.continuous:
            self.notes.append(
                f"{name!r} is taken as a measurement. If its numbers are codes, list it under categorical."
            )
        return found

    def _complete(self, variables: list[Variable], compared: np.ndarray) -> np.ndarray:
        gaps = {each.name: compared & (each.values < 0 if each.levels else np.isnan(each.values)) for each in variables}
        lacking = np.any(list(gaps.values()), axis=0)
        worst = sorted((name for name in gaps if gaps[name].any()), key=lambda name: -gaps[name].sum())
        where = first_few((f"{quoted(name)} in {gaps[name].sum():,}" for name in worst), len(worst))
        if not (rows := np.flatnonzero(compared & ~lacking)).size:
            raise InputError(f"Every row of {self.table.name} lacks a value: {where}. Choose fewer columns.")
        if worst:
            self.notes.append(f"Left out {lacking.sum():,} of {compared.sum():,} rows with a missing value: {where}.")
        return rows

    def _check_varied(self, sample: Sample) -> None:
        for role, variable in (("treatment", sample.treatment), ("outcome", sample.outcome)):
            if not np.ptp(variable.values):
                raise InputError(f"Among the complete rows, the {role} {variable.name!r} does not vary.")
