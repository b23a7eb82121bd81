"""What a page shows of the methods that only simulate: their readouts, knobs and first plots."""

import math
from typing import Any

from explorer.core.lab import Readout
from explorer.core.method import Method
from explorer.core.problem import Problem
from explorer.core.result import Result
from explorer.plots.simulated.moment import model_names, percent
from explorer.simulators.problem import SimulatorProblem


def simulates(method: Method) -> bool:
    return method.needs >= SimulatorProblem.abilities and "a hidden state" not in method.needs


def _tolerance(result: Result) -> tuple[str, str] | None:
    tolerance = result.extras.get("tolerance", math.inf)
    return ("tolerance", f"{tolerance:.3g}") if tolerance < math.inf else None


def _acceptance(result: Result) -> tuple[str, str] | None:
    share = result.extras.get("acceptance", math.nan) if simulates(result.method) else math.nan
    return ("moves taken" if result.effective is None else "accepted", percent(share)) if share >= 0 else None


def _noise(result: Result) -> tuple[str, str] | None:
    noise = result.extras.get("log_likelihood_sd", math.nan)
    return ("log-likelihood noise", f"± {float(f'{noise:.2g}'):g}") if noise >= 0 else None


READOUTS: tuple[Readout, ...] = _tolerance, _noise, _acceptance


def knobs(problem: Problem) -> list[str]:
    choice = len(problem.declared()["summaries"].objects) > 1
    return ["tolerance", "quantile", *["summaries"] * choice, "simulations", "candidates", "adjust", "adjustment"]


def first_plots(problem: Problem) -> list[str]:
    """The lead and its supports, and then the first tabs, which lead when another method is chosen."""
    posterior = "approximation" if model_names(problem) else "marginals"
    return [
        "summary-space",
        posterior,
        "tolerance-cost",
        "simulated-data",
        "summary-cloud",
        "generations",
        "adjustments",
        "surrogate",
    ]


def summaries_in_use(problem: Problem) -> dict[str, Any]:
    """As a setting. A problem may use others than it was asked to, and the tick boxes must show those."""
    if not getattr(problem, "summaries", None) or not isinstance(problem, SimulatorProblem):
        return {}
    names = problem.declared()["summaries"].objects
    chosen = [names[place] for place in problem.chosen() if place < len(names)]
    return {"summaries": chosen} if len(names) > 1 else {}
