"""What a student hands in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from explorer.core.lab import Experiment, Lab
from explorer.core.plotting import plot_class
from explorer.core.result import Result
from explorer.core.settings import to_text
from explorer.studies.report import Part, Report, facts, figure, folded, quotation, section, verdict
from explorer.studies.run_report import settings

NO_SEED = "none, so the lab's own data"


@dataclass(frozen=True)
class Trial:
    """An experiment's run, on the data of `student`, with its headline figures as (label, text)."""

    result: Result
    student: str
    readouts: Sequence[tuple[str, str]]


def experiment_part(lab: Lab, experiment: Experiment, prediction: str, answer: str, trial: Trial | str) -> Part:
    """In place of a trial, there may be the reason for having none."""
    return section(
        experiment.title,
        experiment.prediction,
        quotation("Prediction", prediction),
        *([trial] if isinstance(trial, str) else _findings(lab, experiment.settings, trial)),
        quotation("Answer", answer),
    )


def _findings(lab: Lab, changes: Mapping[str, Any], trial: Trial) -> list[Part | str]:
    result = trial.result
    problem, method = result.problem, result.method
    stated = {"problem": problem.key, "method": method.key} | {name: to_text(each) for name, each in changes.items()}
    figures = (figure(plot_class(plot)().draw(result)) for plot in lab.drawable(problem, method))
    return [
        facts(stated | {"run's seed": result.seed, "student's seed": trial.student or NO_SEED}),
        folded("Every setting", *problem.provenance()[:1], settings(problem, result.view.idle()), settings(method)),
        next((each for each in figures if each.html), ""),
        Part(f'<div class="headline">{facts(dict(trial.readouts)).html}</div>'),
        verdict(*result.verdict),
    ]


def student_report(lab: Lab, name: str, student: str, experiments: Sequence[Part]) -> Report:
    made = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    heading = facts({"name": name, "student's seed": student or NO_SEED, "lab": lab.name, "made": made})
    return Report(lab.question, f"The experiments of {name}", heading, *experiments)
