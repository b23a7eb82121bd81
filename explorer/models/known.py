"""The exact answer that a user gives with their model."""

from collections.abc import Mapping
from inspect import signature
from numbers import Real
from typing import Any

import numpy as np

from explorer.errors import InputError, ModelError, unknown
from explorer.likelihoods.faults import described
from explorer.models.data import Named
from explorer.numerics.jit import Floats

EVIDENCE = "log_evidence"
#: Settings that leave the posterior as it was.
HARMLESS = {"nan", "errors", "compile", "summaries"}


def known_answer(model: Any) -> dict[str, Any]:
    """Any log evidence, and by name the posterior law of any parameters, at the model's present settings and data."""
    given = model.definition.exact
    if given is None or (not callable(given) and set(model.changes()) - HARMLESS):
        return {}
    answer = _called(given, model) if callable(given) else given
    known = dict(answer) if isinstance(answer, Mapping) else {} if answer is None else {EVIDENCE: answer}
    for name, value in known.items():
        if name == EVIDENCE:
            if not isinstance(value, Real):
                raise InputError(
                    "exact must give the log evidence as one number, or a dict such as "
                    f'{{"{model.prior.names[0]}": stats.norm(0, 1), "{EVIDENCE}": -3.2}}, not {value!r:.80}.'
                )
        elif name not in model.prior.names:
            raise unknown("parameter to be exact about called", name, [*model.prior.names, EVIDENCE])
        elif not (hasattr(value, "dist") and np.ndim(value.support()[0]) == 0):
            raise InputError(f"exact must give {name} one frozen SciPy distribution, such as stats.norm(0, 1).")
    return known


def _called(exact: Any, model: Any) -> Any:
    settings = Named("setting", model.prior.arguments() | model.values())
    required = [each for each in signature(exact).parameters.values() if each.default is each.empty]
    try:
        return exact(model.definition.data, settings) if len(required) == 2 else exact(model)
    except Exception as error:
        raise ModelError(f"exact raised {described(error)}") from error


def density_of(law: Any, values: Floats) -> Floats:
    """A whole number's chance is spread over its neighbouring `values`, as it is in a histogram of draws."""
    if hasattr(law, "pdf"):
        heights = law.pdf(values)
        return np.where(np.isfinite(heights), heights, 0)  # no axis reaches a pole
    reach = np.gradient(values) if len(values) > 1 else 0.5
    return (law.cdf(values + reach) - law.cdf(values - reach)) / (2 * reach)
