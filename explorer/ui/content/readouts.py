"""A run's headline figures, for the toolbar, a student's report and an exported scene."""

from explorer.core.lab import Lab
from explorer.core.result import Result
from explorer.ui.content.hiding import hidden_readouts, unknowing
from explorer.ui.content.simulating import simulates


def readouts(lab: Lab, result: Result, hidden: bool = False) -> list[tuple[str, str]]:
    """As (label, text). Any that give the exact answer may be `hidden`."""
    if hidden:
        return hidden_readouts(readouts(lab, unknowing(result)))
    figures: list[tuple[str, str] | None] = []
    if "evidence" in result.method.plots_for(result.problem):
        of_summaries = simulates(result.method)  # known from the start, which `result.evidence_of` is not
        exact = None if of_summaries else result.exact
        figures.append(("log evidence" + " of summaries" * of_summaries, str(result.log_evidence or "–")))
        figures.append(("exact", f"{exact.log_evidence:.3f}") if exact else None)
    figures += [readout(result) for readout in lab.readouts]
    unit, count = result.method.step_unit, result.steps
    if unit == "steps":  # they differ from method to method, whereas work can be compared
        unit, count = result.work.unit, result.work.count
    return [*filter(None, figures), (unit, f"{count:,}")]
