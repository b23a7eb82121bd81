"""Doubly robust estimation by the Bayesian bootstrap, and the coverage of its intervals."""

from itertools import product
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import param

from explorer.core.diagnostics import ENOUGH_ESS
from explorer.core.method import Method
from explorer.core.result import Result
from explorer.core.run import CHUNK_SECONDS, Run
from explorer.core.settings import Count
from explorer.errors import InputError
from explorer.families.causal import findings
from explorer.families.causal.estimator import ESTIMATES, Recipe, batch_size
from explorer.families.causal.problem import CONFOUNDED
from explorer.families.causal.trials import JUDGED, trials
from explorer.numerics.random import KEY_WORDS

MOST_DRAWS = 200_000
LADDERS = {"sample_size": (30, 60, 120, 250, 500), "confounding": (0.0, 1.0, 2.0, 3.0, 4.0)}
#: By which models are right: whether to spoil the propensity model, and whether the outcome model.
SWITCHES = {"both": (False, False), "outcome": (True, False), "propensity": (False, True), "neither": (True, True)}


class DoublyRobust(Method):
    """Refit a propensity model and an outcome model under random weights, for an effect that needs only one right."""

    key = "doubly-robust"
    label = "Doubly robust"
    cites = "graham2016, rubin1981, robins1994, owen1988"
    needs = frozenset({CONFOUNDED})
    plots: ClassVar[tuple[str, ...]] = ("effects", "overlap", "balance", "effect-coverage")
    refines = True
    step_unit = "draws"

    draws = Count(2000, bounds=(10, MOST_DRAWS), softbounds=(500, 20_000), doc="Sets of weights, each with its refits.")
    correction = param.Selector(
        default="residuals",
        objects=["residuals", "covariate"],
        doc="Add the outcome model's weighted residuals, or put the inverse propensity in it as a covariate.",
    )
    refit_propensity = param.Boolean(
        True, doc="Refit the propensities in each draw. Off, they stay at their unweighted estimates."
    )
    clip = param.Number(
        0.0,
        bounds=(0, 0.4),
        softbounds=(0, 0.2),
        doc="Keep the propensities of a binary treatment this far from 0 and 1.",
    )
    repeats = param.Integer(
        0, bounds=(0, 10**5), softbounds=(0, 1000), doc="Fresh simulated studies on which to measure coverage."
    )

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.correction, self.refit_propensity, self.clip)

    def scenarios(self, problem: Any) -> list[dict[str, Any]]:
        """The changes to the problem under which coverage is measured."""
        return [{}] if problem.data is None else []

    def trials_due(self, steps: int) -> int:
        """They gather pace, so that the draws come first."""
        return self.repeats * steps * min(steps, self.draws) // self.draws**2

    def begin(self, problem: Any, seed: int, threads: int) -> "BootstrapRun":
        return BootstrapRun(problem, self, seed, threads)

    def findings(self, result: Any) -> list[str]:
        extras = result.extras
        if "interval" not in extras:
            return []
        ends, other = (findings.interval_text(extras[name]) for name in ("interval", "empirical likelihood"))
        lines = [f"{extras['question']}: 95% interval {ends}, or by empirical likelihood {other}"]
        for each in extras.get("coverage", ()):
            where = "".join(f", {name}={value}" for name, value in each["settings"].items())
            shares = ", ".join(f"{name} {share:.0%}" for name, share in each["covered"].items())
            lines.append(f"coverage in {each['repeats']:,} studies{where}: {shares}")
        return lines


class EffectCoverage(DoublyRobust):
    """Measure how often doubly robust intervals hold the truth, with each model right or spoiled, along a ladder."""

    key = "effect-coverage"
    label = "Coverage"
    plots = ("coverage-ladder", *DoublyRobust.plots)

    repeats = param.Integer(150, bounds=(1, 10**5), softbounds=(20, 1000), doc="Simulated studies for each point.")
    against = param.Selector(default="sample_size", objects=list(LADDERS), doc="The setting that the ladder climbs.")

    def scenarios(self, problem: Any) -> list[dict[str, Any]]:
        if problem.data is not None:
            raise InputError("Coverage needs a known effect, so effect-coverage takes no data. Use doubly-robust.")
        return [
            {self.against: rung, "spoil_propensity": propensity, "spoil_outcome": outcome}
            for rung, (propensity, outcome) in product(LADDERS[self.against], SWITCHES.values())
        ]

    def trials_due(self, steps: int) -> int:
        return self.repeats * len(SWITCHES) * len(LADDERS[self.against]) * steps // self.draws


class BootstrapRun(Run):
    """A step is one draw, with any simulated studies that fall due. The scenarios take turns at those."""

    def __init__(self, problem: Any, method: DoublyRobust, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        self.planned, self.draws = method.draws, np.empty((0, len(ESTIMATES)))
        #: For each scenario, how often each interval covered, and then the number of studies.
        self.tallies = np.zeros((len(method.scenarios(problem)), len(JUDGED) + 1), np.int64)
        self.unsettled = 0

    def _advance(self, most: int) -> None:
        count, source = min(most, self.planned - self.steps), np.random.PCG64(self.seed)
        source.advance(KEY_WORDS * self.steps)
        estimator = findings.analysis_of(self.problem, self.method.recipe).estimator
        new = estimator.draws(source.random_raw((count, KEY_WORDS)), self.threads)
        settled = np.isfinite(new).all(axis=1)
        self.draws = np.concatenate([self.draws, new[settled]])[-MOST_DRAWS:]
        self.unsettled += int(count - settled.sum())
        self._try(range(*map(self.method.trials_due, (self.steps, self.steps + count))))
        self.steps += count
        self.finished = self.steps >= self.planned

    def chunk(self, seconds: float = CHUNK_SECONDS) -> int:
        """Never less than a batch for each thread, or a draw if simulated studies are due between the draws."""
        least = batch_size(self.problem.observations) * self.threads
        return max(super().chunk(seconds), self.threads if self.method.repeats and self.tallies.size else least)

    def _try(self, due: range) -> None:
        if not (due and (scenarios := self.method.scenarios(self.problem))):
            return
        settings = self.problem.values()
        problems = [SimpleNamespace(**settings | each) for each in scenarios]
        studies = [(problems[number % len(problems)], number // len(problems)) for number in due]
        for number, covered in zip(due, trials(studies, self.method.recipe, self.seed, self.threads), strict=True):
            if covered is not None:
                self.tallies[number % len(problems)] += [*covered, 1]

    def result(self, most_draws: int | None = None) -> Result:
        """Draws are never thinned, since four numbers for each cost a picture little."""
        problem, draws = self.problem, self.draws
        analysis = findings.analysis_of(problem, self.method.recipe)
        overlap = analysis.overlap
        result = self.result_of(draws[None].copy(), np.zeros((1, len(draws))), effective=float(len(draws)))
        result.extras = {
            "question": problem.question,
            "estimates": dict(analysis.estimates),
            "empirical likelihood": analysis.profile.interval,
            "overlap": overlap.figures,
            "balance": overlap.balance,
        }
        if len(draws) > 1:
            result.extras["interval"] = np.quantile(draws[:, 0], [0.025, 0.975]).tolist()
        if problem.data is None:
            result.extras |= {"truth": problem.truth, "coverage": self._coverage()}
        result.traces = {"overlap": overlap.picture, "empirical likelihood": analysis.profile}
        result.doubts, result.remarks = list(analysis.doubts), list(overlap.remarks)
        result.advice, result.assurance = "Raise draws.", findings.assurance(problem) * (len(draws) >= ENOUGH_ESS)
        self._judge(result)
        return result

    def _coverage(self) -> list[dict[str, Any]]:
        return [
            {
                "settings": scenario,
                "repeats": count,
                "covered": dict(zip(JUDGED, np.divide(hits, count).tolist(), strict=True)),
            }
            for scenario, (*hits, count) in zip(self.method.scenarios(self.problem), self.tallies.tolist(), strict=True)
            if count
        ]

    def _judge(self, result: Result) -> None:
        if self.unsettled:
            (result.doubts if self.unsettled > self.steps / 100 else result.remarks).append(
                f"In {self.unsettled:,} of {self.steps:,} draws a fit did not converge, and those are left out."
            )
        if findings.has_wild_draws(self.draws[:, 0]):
            result.remarks.insert(
                0, "In a few draws one row has a huge weight, so quote the median and interval, not the mean and sd."
            )
        # With poor overlap or a continuous dose, weighting alone can miss though its model is right.
        wrong = [] if result.doubts or not self.problem.sample.binary else findings.contradicted(self.draws)
        if len(wrong) == 2:
            result.doubts.append(
                "Regression alone and weighting alone both differ from the doubly robust estimate by more than "
                "chance, so both models may be wrong. Add squares or further covariates."
            )
        elif wrong:
            alone = "Regression" if wrong == ["outcome"] else "Weighting"
            result.remarks.insert(0, f"{alone} alone differs by more than chance, so the {wrong[0]} model seems wrong.")
