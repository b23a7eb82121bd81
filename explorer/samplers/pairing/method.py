"""The settings of two kernels side by side."""

from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple

import numpy as np
import param

from explorer.core.method import Method
from explorer.core.registry import METHODS
from explorer.core.run import Run
from explorer.core.script import source_of, written_changes
from explorer.core.settings import Count, Positive
from explorer.errors import InputError
from explorer.likelihoods.problem import PriorProblem
from explorer.samplers.kernels.method import Kernel

SIDES = "left", "right"
#: Each switch, and its name among `BREAKAGES`.
SWITCHES = {"drop_jacobian": "jacobian", "drop_auxiliary": "auxiliary", "drop_flip": "flip"}


class Entrant(NamedTuple):
    #: Its step against the one that suits it on a Gaussian. Those that leave paths take shorter ones, to draw them.
    length: float
    settings: tuple = ()
    #: The most that it makes of `Ground.grain`. On a Gaussian, longer paths of HMC would come round to their start.
    coarsest: float = 1.0
    #: Its class, if that is not the registered method of its name.
    kind: str = ""


ENTRANTS = {
    "random-walk": Entrant(1.5, kind="explorer.samplers.kernels.walks:GaussianWalk"),
    "mala": Entrant(1.0),
    "hmc": Entrant(0.5, (("integrator", "leapfrog"),), coarsest=0.35),
    "nuts": Entrant(0.5, (("integrator", "leapfrog"),)),
    "delayed-rejection": Entrant(2.5, (("shrinkage", 0.3),)),
    "multiple-try": Entrant(1.3),
    "multiplicative-walk": Entrant(1.5),
    "lifted": Entrant(1.0, (("refresh", 0.5),)),
    "bouncy": Entrant(1.3, (("refresh", 0.3), ("time", "discrete"))),
    "zig-zag": Entrant(1.0, (("refresh", 0.1), ("time", "discrete"))),
    "pseudo-marginal": Entrant(1.5, kind="explorer.samplers.kernels.instances:PseudoMarginal"),
    "tempering-swap": Entrant(1.5, kind="explorer.samplers.kernels.instances:TemperingSwap"),
    "reversible-jump": Entrant(0.6, kind="explorer.families.kernel_targets:SplitAndMerge"),
}


def kernel_named(name: str) -> type[Kernel]:
    return resolve_name(kind) if (kind := ENTRANTS[name].kind) else METHODS[name]


def _choice(side: str, default: str, own: Any = ()) -> param.Selector:
    doc = f"The sampler whose steps are shown on the {side}." + " The switches break this one." * (side == "right")
    return param.Selector(default=default, objects=[*own, *ENTRANTS], label=f"{side.title()} kernel", doc=doc)


def _step(side: str) -> Positive:
    doc = f"The {side} kernel's step size, as a multiple of one that usually suits it."
    return Positive(1.0, bounds=(1e-3, 1e3), softbounds=(0.1, 10), label=f"{side.title()} step", doc=doc)


def _switch(label: str, doc: str) -> param.Boolean:
    return param.Boolean(False, label=f"Break it: {label}", doc=f"The right kernel {doc}.")


class KernelPair(Method):
    """Two kernels side by side, to compare what they cost and how near they come to the posterior.

    `left` and `right` are names, or kernels of one's own. Both start from one point with the same random numbers, and
    neither is tuned. The draws are the left one's.
    """

    key = "kernel-pair"
    label = "Two kernels"
    cites = "andrieu2020"
    needs = frozenset({"a likelihood"})
    plots = ("kernel-steps", "kernel-marginals", "kernel-distance", "kernel-efficiency", "kernel-traces")
    step_unit = "steps per chain"
    phases = 4
    refines = True
    #: Kernels that were given as objects, by the names that they have in the menus.
    own: ClassVar[dict[str, Kernel]] = {}

    left = _choice("left", "random-walk")
    left_step = _step("left")
    right = _choice("right", "hmc")
    right_step = _step("right")
    leapfrogs = Count(16, bounds=(1, 1000), softbounds=(1, 100), doc="Steps in each of HMC's paths.")
    drop_jacobian = _switch("no Jacobian", "leaves the Jacobian out of its ratio")
    drop_auxiliary = _switch("no auxiliary term", "leaves the auxiliary variable's density out of its ratio")
    drop_flip = _switch("no flip", "keeps its velocity when a step is refused, rather than turning back")
    start = param.List(
        None, bounds=(1, 2), allow_None=True, doc="The first two parameters where the chains start. A click sets it."
    )
    chains = param.Integer(
        8, bounds=(2, 64), softbounds=(2, 16), doc="How many chains each kernel runs. The first is the one on show."
    )
    sweeps = Count(
        16_384, bounds=(1, 10**12), softbounds=(64, 100_000), label="Steps", doc="How many steps each chain takes."
    )

    def __init__(self, **values: Any) -> None:
        own: dict[str, Kernel] = {}
        for side in SIDES:
            if isinstance(kernel := values.get(side), Kernel):
                name = "your " * (kernel.key in ENTRANTS) + kernel.key.lower()
                values[side] = name = name if own.get(name, kernel) is kernel else f"{name} 2"
                own[name] = kernel
        if own:
            menus = {side: _choice(side, self.declared()[side].default, own) for side in SIDES}
            self._become(own=own, key=self.key, **menus)
        super().__init__(**values)

    @classmethod
    def fits(cls, problem: Any) -> bool:
        return super().fits(problem) and (isinstance(problem, type) or _draws_are_parameters(problem))

    def kernel(self, side: str) -> Kernel:
        name = getattr(self, side)
        if (kernel := self.own.get(name)) is None:
            settings = dict(ENTRANTS[name].settings) | ({"leapfrogs": self.leapfrogs} if name == "hmc" else {})
            kernel = kernel_named(name)(**settings)
        # To a kernel that is handed no step size, one is a setting like any other.
        size = None if kernel.takes_step_size else kernel.values().get("step_size")
        return kernel.replace(step_size=size * self.stretch(side)) if size else kernel

    def stretch(self, side: str) -> float:
        """The side's step size, against the one that its kernel would begin with."""
        name = getattr(self, side)
        return getattr(self, f"{side}_step") * (1.0 if name in self.own else ENTRANTS[name].length)

    def grain(self, side: str, found: float) -> float:
        name = getattr(self, side)
        return found if name in self.own else min(found, ENTRANTS[name].coarsest)

    def broken(self, side: str) -> list[str]:
        return [way for switch, way in SWITCHES.items() if side == "right" and getattr(self, switch)]

    def idle(self) -> tuple[str, ...]:
        return () if "hmc" in (self.left, self.right) else ("leapfrogs",)

    def findings(self, result: Any) -> list[str]:
        return [side.describe() for side in result.traces.get("sides", ())]

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        if self.start and not all(isinstance(each, int | float) and abs(each) < 1e300 for each in self.start):
            raise InputError(f"start must be one or two finite numbers, not {self.start!r}.")
        if not _draws_are_parameters(problem):
            raise InputError(
                f"{problem.key} reports other quantities than a kernel moves, so its steps cannot be shown."
            )
        if "reversible-jump" in (self.left, self.right) and problem.key != "one-or-two":
            raise InputError("reversible-jump needs two models to jump between. Choose the problem one-or-two.")
        return resolve_name("explorer.samplers.pairing.run:PairRun")(problem, self, seed, threads)

    def as_source(self) -> str | None:
        if not self.own:
            return None
        named = {side: getattr(self, side) for side in SIDES}
        sides = [f"{side}={source_of(self.own[n]) if n in self.own else repr(n)}" for side, n in named.items()]
        rest = written_changes(KernelPair(**{name: v for name, v in self.values().items() if name not in SIDES}))
        return f"ex.KernelPair({', '.join(filter(None, [*sides, rest]))})"

    def __reduce__(self) -> tuple:
        chosen = {side: self.own.get(getattr(self, side), getattr(self, side)) for side in SIDES}
        return _again, (self.settled() | chosen,)


def _draws_are_parameters(problem: Any) -> bool:
    if not isinstance(problem, PriorProblem):
        return False
    if type(problem).points is PriorProblem.points:  # so that merely listing a lab's methods compiles nothing
        return True
    middle = problem.prior.from_normal(np.zeros((1, problem.prior.dimension)))
    return problem.points(middle).shape == middle.shape


def _again(values: dict[str, Any]) -> KernelPair:
    return KernelPair(**values)
