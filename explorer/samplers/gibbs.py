"""Gibbs sampling. The conditionals are the model's own, so each family supplies the run."""

from typing import Any

import param

from explorer.core.plotting import Listed
from explorer.core.problem import Problem
from explorer.core.run import Run
from explorer.samplers.chains import ChainMethod


class Gibbs(ChainMethod):
    """Gibbs sampling in several chains: each part of the model is drawn in turn, given all the rest."""

    key = "gibbs"
    cites = "chib1995 if a likelihood"
    needs = frozenset({"full conditionals"})
    plots = ("evidence",)

    search = param.Boolean(
        True,
        label="Search for modes",
        doc="Start at the best of many short trial runs, and jump between the modes they find. "
        "Off, it is the textbook sampler, started from the prior.",
    )

    def gives_evidence(self, problem: Problem) -> bool:
        return "a likelihood" in problem.abilities

    def plots_for(self, problem: Problem) -> tuple[Listed, ...]:
        return tuple(each for each in super().plots_for(problem) if each != "evidence" or self.gives_evidence(problem))

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        return problem.gibbs_run(self, seed, threads)
