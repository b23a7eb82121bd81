"""Putting a student's own data into their visit to a lab. It knows nothing of widgets."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from explorer.core.lab import Lab
from explorer.errors import InputError
from explorer.ui.running.chosen import changes_from, column_settings, title_of
from explorer.ui.running.session import Session
from explorer.ui.running.stage import Stage

if TYPE_CHECKING:
    from explorer.studies.homework.assignment import Homework

ENTRY = "student"


class _Admitted(NamedTuple):
    """`common` is the lab as everyone has it."""

    common: Lab
    homework: "Homework"


_admitted: "WeakKeyDictionary[Session, _Admitted]" = WeakKeyDictionary()


def homework_of(session: Session) -> "Homework | None":
    last = _admitted.get(session)
    return last.homework if last and last.homework.lab is session.lab else None


def common_lab(session: Session) -> Lab:
    return _admitted[session].common if homework_of(session) else session.lab


def drawn_for(session: Session, student: str) -> "Homework | None":
    """None for no seed. It may be slow, and it changes nothing."""
    from explorer.studies.homework.assignment import homework

    lab, last = common_lab(session), _admitted.get(session)
    if last and last.common is lab and last.homework.student == student:
        return last.homework  # a run that outlived its tab must find the very same tables
    return homework(lab, student) if student.strip() else None


def admit(session: Session, student: str) -> None:
    """As a page opens. Nothing runs."""
    if student or session in _admitted:
        _turn_to(session, drawn_for(session, student))


def switch(session: Session, homework: "Homework | None") -> None:
    """Run again on these data, or else on the lab's own, keeping the settings that are no part of the data."""
    lab, problem = session.lab, session.problem
    changes = changes_from(lab, problem, session.method) | {"problem": problem.key}
    if "data" in changes:  # a table that they chose gives way, with the settings that may suit only it
        changes = {"problem": problem.key, "method": session.method.key}
    _turn_to(session, homework)
    dropped = [*column_settings(problem), *(name for name in problem.declared() if name.endswith("_seed"))]
    try:
        session.change({name: value for name, value in changes.items() if name not in dropped})
    except InputError:  # the plots must not be left on the old data
        session.change({"problem": problem.key})
        raise


def _turn_to(session: Session, homework: "Homework | None") -> None:
    common, last = common_lab(session), _admitted.pop(session, None)
    address = {name: text for name, text in session.stage.address.items() if name != ENTRY}
    stage: Stage = replace(session.stage, lab=common, address=address)
    if homework:
        _admitted[session] = _Admitted(common, homework)
        stage = replace(stage, lab=homework.lab, address=address | {ENTRY: homework.student})
    if last and last.homework is homework:
        session.renew(stage)
    else:
        session.restage(stage)


def about(session: Session) -> tuple[str, bool]:
    """Whose data the lab has, and whether they can be a student's."""
    from explorer.studies.homework.assignment import why_not

    if not (homework := homework_of(session)):
        refusal = why_not(session.lab)
        return refusal or "A student number or a name gives you data of your own.", not refusal
    text = "The lab now has your data, so the figures quoted below will differ from yours."
    if homework.unchanged:
        own = ", ".join(title_of(each) for each in session.lab.problems if each.key in homework.truths)
        text += f" Only these problems change: {own}. Each other is the same for everyone"
        text += f": {next(iter(homework.unchanged.values()))}."
    return text, True
