"""`ex.homework`: a lab on the data of one student's seed, with the truth for marking."""

import hashlib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from explorer.core.lab import Lab
from explorer.core.problem import Problem
from explorer.core.registry import LABS
from explorer.errors import InputError
from explorer.studies.homework.drawing import Recipe, Reseeded, Simulated, Truth, in_own_data, in_used_columns
from explorer.studies.homework.recipes import IN_PLACE_OF, WITHOUT_A_TABLE

LONGEST_SEED = 80


@dataclass(frozen=True)
class Homework:
    """
    Attributes
    ----------
    lab
        The lab with the student's data in its problems, for `ex.lab`, or for `lab.setup(settings)` to run.
    student, number
        The seed as it was given, and the number that it stands for.
    truths
        By a problem's key, the true values behind its data, at the lab's opening settings.
    unchanged
        By a problem's key, why it is the same for everyone.
    """

    lab: Lab
    student: str
    number: int
    truths: Mapping[str, Truth]
    unchanged: Mapping[str, str]

    @property
    def problem(self) -> Problem:
        """The first of the lab's problems that has the student's data."""
        return self.lab.opening(next(iter(self.truths)))[0]

    @property
    def truth(self) -> Truth:
        """That of `problem`."""
        return self.truths[self.problem.key]

    def __repr__(self) -> str:
        lines = [f"{self.lab.name} for {self.student}"]
        for key, truth in self.truths.items():
            lines.append(f"  {key}: {', '.join(f'{name} = {value}' for name, value in truth.items())}")
        return "\n".join(lines + [f"  {key} is the same for everyone: {why}" for key, why in self.unchanged.items()])


def homework(lab: Lab | str, student: str | int) -> Homework:
    """A lab on one student's own data. The same seed gives the same data, on the page and on any machine.

    Parameters
    ----------
    lab
        A lab, or the name of a built-in one.
    student
        A student number or a name. Capitals and extra spaces make no difference.
    """
    lab, number = LABS[lab] if isinstance(lab, str) else lab, number_of(student)
    if refusal := why_not(lab):
        raise InputError(refusal)
    recipes = {problem.key: recipe_for(lab, problem) for problem in lab.problems}
    drawn = {each.key: recipe(each, number) for each in lab.problems if callable(recipe := recipes[each.key])}
    first, *others = (drawn[each.key].problem if each.key in drawn else each for each in lab.problems)
    return Homework(
        replace(lab, problem=first, other_problems=tuple(others)),
        " ".join(str(student).split()),
        number,
        {key: each.truth for key, each in drawn.items()},
        {key: reason for key, reason in recipes.items() if isinstance(reason, str)},
    )


def number_of(student: Any) -> int:
    if isinstance(student, bool) or not (isinstance(student, str) or hasattr(student, "__index__")):
        raise InputError(f"A student's seed is a whole number or a name, not {student!r}.")
    text = " ".join(str(student).split())
    if not 0 < len(text) <= LONGEST_SEED or not text.isprintable():
        raise InputError(f"A student's seed is a number or a name, of 1 to {LONGEST_SEED} printable characters.")
    digest = hashlib.sha256(unicodedata.normalize("NFKC", text).casefold().encode()).digest()
    return int.from_bytes(digest[:8]) % 10**9


def why_not(lab: Lab) -> str:
    """Why none of a lab's problems can have a student's data, or "" if one can."""
    recipes = [recipe_for(lab, problem) for problem in lab.problems]
    return "" if any(map(callable, recipes)) else f"This lab is the same for everyone: {recipes[0]}."


def recipe_for(lab: Lab, problem: Any) -> Recipe | str:
    """Or else why there is none."""
    table, users = problem.values().get("data"), hasattr(problem, "definition")
    names = problem.prior.names if lab.truths and problem.generative and hasattr(problem, "prior") else None
    if names and set(names) <= set(lab.truths) and (users or table is not None):
        return Simulated({name: lab.truths[name] for name in names}, place=in_own_data if users else in_used_columns)
    if type(problem).__module__.startswith("explorer.") and not users:
        usual = WITHOUT_A_TABLE.get(problem.key) if table is None else IN_PLACE_OF.get((problem.key, table.name))
        if usual and getattr(usual, "seed", None) not in problem.idle():
            return usual
    if table is None and "data_seed" in problem.declared() and "data_seed" not in problem.idle():
        return Reseeded()
    if not problem.generative:
        return problem.no_data or "it names no model from which to simulate data"
    if names:
        return f"its truths give no range for {', '.join(name for name in names if name not in lab.truths)}"
    return "it states no truths from which to simulate data like its own"
