"""What ABC by rejection and ABC-SMC share: their settings, and the way from accepted simulations to a result."""

import math
from copy import copy
from typing import Any, ClassVar

import numpy as np
import param

from explorer.core.method import Method
from explorer.core.result import Estimate, Result, Work
from explorer.samplers.abc import regression
from explorer.samplers.chains import MOST_COST
from explorer.samplers.population import PopulationRun
from explorer.simulators.accepted import Draws, Generation, describe_target
from explorer.simulators.distance import Closeness
from explorer.simulators.simulations import Simulations

MOST_BY_DEFAULT = 20_000_000
#: Shares of a parameter's variance that are the tolerance's: worth adjusting for, grave, and too much to adjust.
NOTABLE_BLUR, GRAVE_BLUR, OVERWHELMING_BLUR = 0.05, 0.25, 0.8


class ABCMethod(Closeness, Method):
    needs = frozenset({"a simulator"})
    plots: ClassVar[tuple[str, ...]] = ("summary-space", "simulated-data", "tolerance-cost")
    step_unit = "simulations"

    adjust = param.Boolean(
        None,
        doc="Move each draw by linear regression to where it would be had its summaries matched exactly. "
        "By default this is done if it matters, unless you chose the tolerance.",
    )

    @property
    def tolerance_given(self) -> bool:
        return bool({"tolerance", "quantile"} & set(self.changes()))


class ABCRun(PopulationRun):
    """A step is one simulation."""

    target: Any

    def __init__(self, problem: Any, method: ABCMethod, seed: int, threads: int) -> None:
        problem.chosen()
        self.simulations = Simulations(problem, seed, threads)
        super().__init__(problem, method, self.simulations)  # type: ignore[arg-type]
        #: The most simulations to make, unless told.
        self.affordable = int(min(MOST_BY_DEFAULT, MOST_COST / self.simulations.cost))

    @property
    def work(self) -> Work:
        return Work("simulations", self.steps)

    def result_for(self, problem: Any, method: Any) -> Result:
        """With settings changed that need no new simulations."""
        revised = copy(self)
        revised.problem, revised.method = problem, method
        return revised.result()

    def _nothing_yet(self, doubt: str) -> Result:
        result = self._weighted_result(np.empty((0, 1 + self.simulations.dimension)), np.empty(0), None, None, "")
        result.doubts.append(doubt)
        result.evidence_of = "summaries"
        return result

    def _report(self, generation: Generation, near: Draws, most_draws: int | None, advice: str) -> Result:
        """`near` holds simulations that came nearest, in case the data lie beyond them all."""
        draws, blur, one_sided = generation.accepted, np.zeros(0), regression.one_sided(generation)
        if regressable := 0 < generation.tolerance < math.inf and regression.can_regress(generation):
            blur = regression.blur(generation)
        wanted, unadjusted = self.method.adjust, blur
        if wanted is None:
            wanted = not (self.method.tolerance_given or one_sided) and blur.max(initial=0) > NOTABLE_BLUR
        if adjusting := regressable and wanted and not self.simulations.prior.discrete.all():
            draws = regression.adjusted(generation, ~self.simulations.prior.discrete)
            blur = regression.blur(generation._replace(accepted=draws))
        states = np.column_stack([np.zeros(draws.size), draws.z])
        result = self._weighted_result(states, draws.log_weights, evidence(generation), most_draws, advice, draws.worth)
        describe_target(result, generation.metric, generation.tolerance)
        result.targeted += ", adjusted by regression" * bool(adjusting)
        result.extras.update(acceptance=generation.acceptance, failure_rate=self.simulations.failure_rate)
        result.extras.update(adjusted=bool(adjusting), blur=blur.max() if regressable else math.nan)
        result.traces["generations"] = [generation]
        result.doubts += generation.metric.survey.unreached(near.summaries)
        if adjusting and one_sided:
            result.doubts.append(
                f"Every accepted simulation has {one_sided[0]!r} on one side of the data, so the adjustment "
                "extrapolates. Turn it off."
            )
        if self.method.adjust and generation.tolerance and draws.size and not regressable:
            result.doubts.append(f"{draws.size:,} draws are too few to regress on, so none was adjusted. {advice}")
        if blur.max(initial=0) > GRAVE_BLUR:
            result.doubts.append(
                f"The tolerance accounts for about {blur.max():.0%} of the variance of "
                f"{self.simulations.prior.names[blur.argmax()]}, so the posterior is too wide. "
                + ("Lower it, or use fewer summaries." if adjusting or one_sided else "Lower it, or set adjust.")
            )
        elif adjusting and unadjusted.max() > OVERWHELMING_BLUR:
            (result.remarks if self.method.adjust else result.doubts).append(
                f"Regression removed about {unadjusted.max():.0%} of the variance of "
                f"{self.simulations.prior.names[unadjusted.argmax()]}, so the answer rests on a straight line. "
                "Check it at a lower tolerance, or by bsl."
            )
        self.problem.conclude(result)
        return result


def evidence(generation: Generation) -> Estimate | None:
    """The log density of the observed summaries, smoothed over the acceptance region."""
    log_weights = generation.accepted.log_weights
    if not len(log_weights) or generation.tolerance == math.inf:
        return None
    weights = np.exp(log_weights - log_weights.max())
    log_share = log_weights.max() + math.log(weights.mean() * generation.acceptance)
    variance = np.mean(weights**2) / weights.mean() ** 2 / generation.hits - 1 / generation.trials
    return Estimate(float(log_share - generation.metric.log_volume(generation.tolerance)), math.sqrt(max(variance, 0)))
