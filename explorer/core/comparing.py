"""Comparing two models by their evidence."""

import math
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from explorer.core.result import Estimate, Result, strict
from explorer.errors import InputError
from explorer.numerics.jit import Floats

SUMMARIES_ONLY = (
    "This compares the models on the summaries alone. Unless those capture how the models differ, it can be far "
    "from the answer for the whole data, however small the tolerance."
)


@runtime_checkable
class HasResponse(Protocol):
    """A problem that can say which numbers its evidence is the probability of."""

    def response_values(self) -> Floats: ...


@dataclass(frozen=True, repr=False)
class BayesFactor:
    """The evidence for one model over another, with every warning that either run carried."""

    log_bayes_factor: Estimate
    trusted: bool
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        return strict(self)

    def __repr__(self) -> str:
        value = self.log_bayes_factor.value
        odds = f"{math.exp(abs(value)):.3g}" if abs(value) < 700 else f"e^{abs(value):.0f}"
        favoured = "first" if value >= 0 else "second"
        line = f"log Bayes factor: {self.log_bayes_factor}, or {odds} to 1 for the {favoured} model"
        return "\n".join([line, *(f"Warning: {warning}" for warning in self.warnings)])


def bayes_factor(first: Result, second: Result) -> BayesFactor:
    """Compare two results on the same data. A positive log favours the first."""
    results = {"first": first, "second": second}
    for which, result in results.items():
        if not isinstance(result, Result):
            raise InputError(f"bayes_factor compares results of ex.run, but the {which} is a {type(result).__name__}.")
        if result.log_evidence is None:
            raise InputError(f"The {which} result has no evidence. {' '.join(result.warnings) or 'Use smc or nested.'}")
    if first.evidence_of != second.evidence_of:
        raise InputError(
            "These evidences are of different things. Those from simulations compare only under the same summaries, "
            "tolerance and distance: give both runs one tolerance, or run ex.ModelChoice, which sees to all three."
        )
    sizes = first.problem.observations, second.problem.observations
    if all(sizes) and sizes[0] != sizes[1]:
        raise InputError(f"The models were fitted to {sizes[0]:,} and {sizes[1]:,} rows. Fit both to the same rows.")
    responses = [
        np.sort(each.problem.response_values()) for each in (first, second) if isinstance(each.problem, HasResponse)
    ]
    if len(responses) == 2 and not np.array_equal(responses[0], responses[1]):
        raise InputError(
            "The models explain different numbers. Fit both to the same response, in the same units and the same rows: "
            "a gap in a predictor leaves its row out of only the models that use it."
        )
    assert first.log_evidence and second.log_evidence
    error = math.hypot(first.log_evidence.se, second.log_evidence.se)
    return BayesFactor(
        Estimate(first.log_evidence.value - second.log_evidence.value, error),
        first.verdict.trusted and second.verdict.trusted,
        [f"The {which} model: {warning}" for which, result in results.items() for warning in result.warnings]
        + [SUMMARIES_ONLY] * (first.evidence_of is not None),
    )
