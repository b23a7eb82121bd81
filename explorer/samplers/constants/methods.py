"""Five ways round an unknown normalising constant."""

from typing import Any, ClassVar

import param

from explorer.core.run import Run
from explorer.core.settings import Count, Settings
from explorer.errors import InputError
from explorer.samplers.chains import ChainMethod
from explorer.samplers.constants import moves
from explorer.samplers.constants.problem import UNKNOWN_CONSTANT
from explorer.samplers.constants.run import ConstantRun
from explorer.samplers.constants.tabulating import table_for


def _draws(default: int, doc: str) -> Count:
    return Count(default, bounds=(1, 10_000), softbounds=(1, 100), doc=doc)


class Auxiliary(Settings):
    auxiliary = Count(
        None,
        bounds=(1, 10**6),
        softbounds=(1, 500),
        label="Auxiliary sweeps",
        doc="Sweeps of the model for each simulation. By default, as many as it is found to need to forget its start.",
    )


class Tolerance(Settings):
    tolerance = param.Number(
        None,
        bounds=(0, 100),
        softbounds=(0, 3),
        doc="How close, in standard deviations of the statistic. By default 0.3 for one parameter, and more for more.",
    )


class Paths(Settings):
    draws = _draws(10, "Simulations at each point of a path.")
    leapfrogs = Count(
        5, bounds=(1, 200), softbounds=(1, 30), doc="Leapfrog steps in each path. More go further, and cost more."
    )
    step_size = param.Number(
        0.3,
        bounds=(0.001, 2),
        softbounds=(0.05, 1),
        doc="The length of a step, in the posterior's standard deviations.",
    )
    ratio = param.Selector(
        default="telescoping",
        objects=["telescoping", "single-step"],
        doc="Estimate the ratio of constants as a product over the path's steps, or from its last point alone.",
    )


class ConstantMethod(ChainMethod):
    """Settings common to the methods for an unknown constant."""

    needs = frozenset({UNKNOWN_CONSTANT})
    step_unit = "steps"
    advice: ClassVar[str] = "Raise sweeps."

    chains = param.Integer(
        None, bounds=(1, 64), softbounds=(1, 8), doc="Independent chains. By default four, or two for a large model."
    )
    sweeps = Count(
        None,
        bounds=(1, 10**12),
        doc="Steps of each chain after warm-up. By default the run doubles in length until its answers settle.",
    )
    warmup = Count(
        None,
        bounds=(0, 10**9),
        label="Warm-up",
        doc="Steps of each chain that are thrown away first. By default the problem chooses.",
    )

    @property
    def kind(self) -> int:
        raise NotImplementedError

    @property
    def batch(self) -> int:
        """How many values of S it draws at a time."""
        return getattr(self, "draws", 1)

    def tolerance_in(self, dimension: int) -> float:
        return 0.0

    def approximation(self, dimension: int) -> str:
        """What would keep the method from being exact even with perfect simulations."""
        return ""

    def targeted(self, source: str, dimension: int) -> str:
        reasons = " and ".join(filter(None, (self.approximation(dimension), source)))
        return reasons and f"the posterior as approximated by {reasons}"

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        table = table_for(problem, threads) if getattr(self, "table", False) else None
        return ConstantRun(problem, self, seed, threads, table)


class PseudoLikelihood(ConstantMethod):
    """Metropolis on the product of each part's law given the rest, which needs no constant but is no likelihood."""

    key = "pseudo-likelihood"
    label = "Pseudo-likelihood"
    cites = "besag1975"
    kind = moves.PSEUDO

    def targeted(self, source: str, dimension: int) -> str:
        return "the pseudo-posterior, which can be far from the posterior where the dependence is strong"

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        if not problem.field().pseudo:
            raise InputError(f"{problem.key} has no pseudo-likelihood. Use exchange or path-sampling.")
        return super().begin(problem, seed, threads)


class Simulating(Auxiliary, ConstantMethod):
    """Settings of the methods that simulate the statistic."""

    cites = "moores2015 if table"

    table = param.Boolean(False, doc="Simulate once beforehand, and read a table. It is kept on disk for next time.")

    def idle(self) -> tuple[str, ...]:
        return ("auxiliary",) * self.table


class Exchange(Simulating):
    """The exchange algorithm: data simulated at each proposal make the unknown constants cancel."""

    key = "exchange"
    label = "Exchange"
    cites = "murray2006, alquier2016 unless draws=1"
    kind = moves.EXCHANGE

    draws = _draws(1, "Simulations at each proposal. More than one is noisy exchange, which is slightly biased.")

    def approximation(self, dimension: int) -> str:
        return f"a mean of {self.draws:,} ratios" * (self.draws > 1)


class PathSampling(Simulating):
    """Metropolis with the log of the constant found by integrating the mean of the statistic."""

    key = "path-sampling"
    label = "Path sampling"
    cites = "gelman1998, ceperley1999 unless table"
    kind = moves.PATH

    table = param.Boolean(True, doc=Simulating.param.table.doc)
    draws = _draws(16, "Without a table: simulations along the line to each proposal.")

    def idle(self) -> tuple[str, ...]:
        return ("auxiliary", "draws") * self.table

    def approximation(self, dimension: int) -> str:
        return "" if self.table else f"{self.draws:,} simulations along each path"


class ABC(Tolerance, Simulating):
    """Metropolis that moves only when a simulated sufficient statistic lands close to the observed one."""

    key = "abc"
    label = "ABC"
    cites = "marjoram2003, grelaud2009"
    kind = moves.ABC
    advice = "Raise tolerance or sweeps."

    def tolerance_in(self, dimension: int) -> float:
        return round(0.3 * dimension**0.8, 2) if self.tolerance is None else self.tolerance

    def approximation(self, dimension: int) -> str:
        tolerance = self.tolerance_in(dimension)
        return f"a tolerance of {tolerance:g} standard deviations" * (tolerance > 0)


class NoisyHMC(Paths, Simulating):
    """Hamiltonian Monte Carlo in which simulations give both the gradient and the ratio of constants."""

    key = "noisy-hmc"
    label = "Noisy HMC"
    cites = "stoehr2019"
    advice = "Raise draws, or lower step_size."
    plots = ("trajectories", "ratio-error")

    @property
    def kind(self) -> int:
        return moves.TELESCOPING if self.ratio == "telescoping" else moves.SINGLE_STEP

    def approximation(self, dimension: int) -> str:
        return f"a {self.ratio} estimate of the ratio"
