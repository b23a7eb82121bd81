"""What a student has typed and run, as their browser sends it, and the report that is made of that."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.core.lab import Experiment, Lab
from explorer.core.result import Result
from explorer.errors import InputError
from explorer.ui.content.exports import File
from explorer.ui.content.readouts import readouts
from explorer.ui.running import limits
from explorer.ui.running.effort import Effort

LONGEST_NAME, LONGEST_TEXT = 80, 5000
#: For each experiment that must be run again. One that needs more is reported as it then stands.
RUN_SECONDS = 60.0


class Attempted(NamedTuple):
    """With these an experiment can be run again, draw for draw."""

    seed: int
    student: str


class Entry(NamedTuple):
    prediction: str
    answer: str
    ran: Attempted | None


@dataclass(frozen=True)
class Worksheet:
    name: str
    entries: list[Entry]

    @classmethod
    def from_browser(cls, lab: Lab, sent: Any) -> "Worksheet":
        try:
            entries = [_entry(each) for each, _ in zip(sent["entries"], lab.experiments, strict=True)]
            name = " ".join(_text(sent["name"], LONGEST_NAME).split())
        except InputError:
            raise
        except (KeyError, TypeError, ValueError):
            raise InputError("The page sent answers that do not fit this lab. Reload it, and try again.") from None
        if not name:
            raise InputError("Type your name first, so that the report is yours.")
        return cls(name, entries)

    def report(
        self, lab: Lab, student: str, effort: Effort, at_hand: Callable[[int, Attempted], Result | None]
    ) -> File:
        """`lab` has everyone's data. `at_hand` gives an experiment's result, if the page still holds it."""
        from explorer.studies.homework.report import Trial, experiment_part, student_report

        parts = []
        for place, (experiment, entry) in enumerate(zip(lab.experiments, self.entries, strict=True)):
            effort.tell(place / len(self.entries), f"{experiment.title}…")
            trial: Trial | str = "This experiment was not run."
            if ran := entry.ran:
                try:
                    result = at_hand(place, ran) or _run_again(lab, experiment, ran, effort)
                    trial = Trial(result, ran.student, readouts(lab, result))
                except InputError as error:  # their words are still worth handing in
                    trial = f"This experiment could not be run again. {error}"
            effort.pause()
            parts.append(experiment_part(lab, experiment, entry.prediction, entry.answer, trial))
        return File.of(f"{lab.name}-{self.name}", "html", student_report(lab, self.name, student, parts).to_html())


def _run_again(lab: Lab, experiment: Experiment, ran: Attempted, effort: Effort) -> Result:
    from explorer.studies.homework.assignment import homework

    own = homework(lab, ran.student).lab if ran.student else lab
    with limits.allowance().charged():
        run = effort.start(*own.setup(experiment.settings), ran.seed)
        effort.advance(run, effort.seconds + RUN_SECONDS)
        return run.result()


def _entry(sent: Any) -> Entry:
    prediction, answer, ran = _text(sent["prediction"], LONGEST_TEXT), _text(sent["answer"], LONGEST_TEXT), sent["ran"]
    if ran is None:
        return Entry(prediction, answer, None)
    return Entry(prediction, answer, Attempted(int(_text(ran["seed"], 20)), _text(ran["student"], LONGEST_NAME)))


def _text(sent: Any, longest: int) -> str:
    if not isinstance(sent, str):
        raise TypeError
    if len(sent) > longest:
        raise InputError(f"A box can hold at most {longest:,} characters.")
    return sent.encode(errors="replace").decode()  # a browser can cut an emoji in half
