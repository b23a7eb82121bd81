"""A kernel as a method: its settings, and the steps that it is made of."""

from collections.abc import Callable, Iterator
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple

import numpy as np
import param

from explorer.core.result import Result
from explorer.core.run import Run
from explorer.core.settings import Count, Positive
from explorer.likelihoods.terrain import Terrains
from explorer.numerics.jit import Floats
from explorer.samplers.chains import ChainMethod
from explorer.samplers.general import LikelihoodMethod
from explorer.samplers.kernels.auditing import disagreements
from explorer.samplers.kernels.step import NO_AUXILIARY, NO_CORRECTION, NO_FLIP, NO_JACOBIAN, WRONG_SECOND_STAGE

#: Each way to break a kernel: its bit, and what the kernel then does.
BREAKAGES = {
    "jacobian": (NO_JACOBIAN, "leaves the Jacobian out of its ratio"),
    "auxiliary": (NO_AUXILIARY, "leaves the auxiliary draw's density out of its ratio"),
    "flip": (NO_FLIP, "does not flip its velocity"),
    "second-stage": (WRONG_SECOND_STAGE, "treats its second stage as if there had been no first"),
    "correction": (NO_CORRECTION, "accepts every proposal"),
}


class Part(NamedTuple):
    """One compiled step, as a kernel sets it up for one target."""

    step: Callable
    options: Any = ()
    #: How many numbers it keeps from step to step. Unless its kernel has another `lasting`, they are a velocity.
    kept: int = 0
    #: Where tuning starts, and the mean acceptance that it aims for. With None, the size is never changed.
    step_size: float = 1.0
    best_acceptance: float | None = None
    #: For the checker: a step that applies the involution alone, to x and to the `mapped` numbers that follow
    #: ``kept[0]``, and gives its log Jacobian.
    involution: Callable | None = None
    mapped: int = 0
    #: Whether its step obeys `GIVEN`, for a draw that is normal or uniform on spheres, and a map of its last stage.
    replayable: bool = False
    #: Whether the points in its trace are parameters, rather than x.
    in_parameters: bool = False
    #: What `options` points to. If the step raises `KernelFault`, its ``explain()`` raises the user's error.
    source: Any = None
    in_python: bool = False
    #: Tuning makes the step no longer than this.
    longest: float = np.inf


def broken_setting(*ways: str) -> param.Selector:
    doc = "Break the kernel on purpose, to see what that part is for. Its answers are then wrong."
    return param.Selector(default="nothing", objects=["nothing", *ways], label="Break", doc=doc)


def acceptance_setting() -> param.Selector:
    doc = "Accept with probability min(1, r), or by Barker's rule with r / (1 + r)."
    return param.Selector(default="metropolis", objects=["metropolis", "barker"], doc=doc)


class Kernel(ChainMethod, LikelihoodMethod):
    """A Markov kernel for any problem with a likelihood. It may be composed with others, or mixed with them."""

    cites = "andrieu2020"
    uses_gradient: ClassVar[bool] = False
    #: False if a setting named `step_size` is no concern of the step's tuning.
    takes_step_size: ClassVar[bool] = True
    #: Whether a user wrote it, so that it may not be valid.
    unproven: ClassVar[bool] = False
    #: A kernel that offers a choice declares `broken_setting` or `acceptance_setting` in their place.
    broken: Any = "nothing"
    acceptance: Any = "metropolis"

    pilot = Count(
        None,
        bounds=(0, 2_000_000),
        doc="Particles in the SMC run that first finds the posterior. With 0, chains start from the prior.",
    )
    jumps = param.Boolean(True, doc="If the pilot finds several modes, jump between them too.")

    def part(self, target: Any) -> Part:
        raise NotImplementedError

    def aim(self, best: float) -> float:
        """The acceptance to tune for, given the best under the Metropolis rule. Barker's never passes a half."""
        return best / (1 + best) if self.acceptance == "barker" else best

    def leaves(self) -> Iterator["Kernel"]:
        """The kernels that it is made of, in the order of their parts."""
        yield self

    @property
    def sloped(self) -> bool:
        """Whether any of them uses the gradient."""
        return any(each.uses_gradient for each in self.leaves())

    def reads_slopes(self, target: Any) -> bool:
        """Whether its own step does so on this target."""
        return self.uses_gradient

    def terrains(self, target: Any, chains: int) -> Terrains:
        return Terrains(target, chains, any(each.reads_slopes(target) for each in self.leaves()))

    def given_step_sizes(self) -> list[float | None]:
        """For each of them, the step size that the user fixed."""
        return [getattr(each, "step_size", None) if each.takes_step_size else None for each in self.leaves()]

    def laid_out(self, table: Any, then: int) -> int:
        """Add its rows to a program's table, to be followed by the row `then`. Gives the row at which it starts."""
        return table.add_part(then)

    def lasting(self, part: Part, kept: Floats, flipped: bool) -> Floats:
        """Of rows of what it keeps, the numbers that belong to its state, perhaps after the flip."""
        return np.negative(kept) if flipped else kept

    def at_equilibrium(self, draws: Callable[[float], Floats]) -> Floats | None:
        """For the checker, what it keeps if its step cannot draw that. ``draws(β)`` gives log-likelihoods and z."""
        return None

    def faults(self) -> list[str]:
        """What every result of a kernel that was broken on purpose must say."""
        return [
            f"These draws are wrong: {each.key} was broken on purpose, and {BREAKAGES[each.broken][1]}."
            for each in self.leaves()
            if each.broken != "nothing"
        ]

    def doubts(self, target: Any) -> list[str]:
        """Why its draws on this target should not be believed, whatever they look like."""
        return self.faults()

    def audit(self, result: Result, pilot: Any) -> None:
        """Add a doubt if nothing else is amiss, but the draws are not those of a pilot that reached the posterior."""
        unproven = any(each.unproven for each in self.leaves())
        if unproven and result.finished and pilot.beta == 1 and not result.doubts and result.points.shape[1] >= 8:
            result.doubts += disagreements(result, pilot)

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        return resolve_name("explorer.samplers.stepping:begin")(problem, self, seed, threads)


def step_size_setting() -> Positive:
    doc = "The length of a step, in posterior standard deviations. By default it is tuned during warm-up."
    return Positive(None, allow_None=True, bounds=(1e-6, 1e3), softbounds=(0.01, 10), doc=doc)
