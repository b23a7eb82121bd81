"""MALA, HMC and NUTS as methods."""

import math
from typing import Any

import param

from explorer.core.settings import Count
from explorer.samplers.hamiltonian import leapfrog, no_u_turn
from explorer.samplers.kernels.method import Kernel, Part, acceptance_setting, broken_setting, step_size_setting


class GradientKernel(Kernel):
    """A kernel that follows the gradient of the log posterior, and so needs continuous parameters."""

    uses_gradient = True

    warmup = Count(400, bounds=(0, 10**9), label="Warm-up", doc=Kernel.param.warmup.doc)
    step_size = step_size_setting()
    target_acceptance = param.Number(
        None,
        bounds=(0.05, 0.9999),
        softbounds=(0.3, 0.99),
        doc="The mean acceptance that warm-up aims for. By default the usual one, which rises if paths diverge.",
    )
    acceptance = acceptance_setting()
    broken = broken_setting("auxiliary", "correction")

    @classmethod
    def fits(cls, problem: Any) -> bool:
        return super().fits(problem) and (isinstance(problem, type) or not problem.discrete())

    @property
    def aims_freely(self) -> bool:
        """Whether a run may aim for a higher acceptance than it began with."""
        return self.target_acceptance is None and self.acceptance == "metropolis" and self.broken == "nothing"


class MALA(GradientKernel):
    """The Metropolis-adjusted Langevin algorithm: a random walk that drifts uphill."""

    key = "mala"
    label = "MALA"
    cites = "roberts1996, roberts1998"

    def part(self, target: Any) -> Part:
        size, aim = 1.4 * target.dimension ** (-1 / 6), self.aim(self.target_acceptance or 0.574)
        return Part(leapfrog.step, (False, 1, 0, 0), 0, size, aim, leapfrog.involution, target.dimension)


class PathKernel(GradientKernel):
    """A kernel that follows Hamilton's equations for several leapfrogs."""

    integrator = param.Selector(
        default="auto",
        objects=["auto", "leapfrog", "harmonic"],
        doc="Harmonic leapfrogs are exact on a Gaussian of the learnt shape. With auto, tuned steps are harmonic.",
    )

    @property
    def best_angle(self) -> float:
        """On a Gaussian every harmonic step is accepted, so tuning stops at the angle that suits the kernel best."""
        raise NotImplementedError

    def path(self, target: Any, step: Any, options: tuple, aim: float, kept: int = 0) -> Part:
        harmonic = self.integrator == "harmonic" or (self.integrator == "auto" and not self.step_size)
        size, longest = 1.2 * target.dimension**-0.25, self.best_angle if harmonic else math.inf
        return Part(step, (harmonic, *options), kept, size, aim, leapfrog.involution, target.dimension, longest=longest)


class HMC(PathKernel):
    """Hamiltonian Monte Carlo: give the point a random push, and let it slide over the log posterior."""

    key = "hmc"
    label = "HMC"
    cites = "duane1987"

    leapfrogs = Count(
        None,
        bounds=(1, 10_000),
        softbounds=(1, 100),
        doc="Steps in a path. By default a random number: on a Gaussian, a quarter of an orbit on average.",
    )
    jitter = param.Number(
        0.2, bounds=(0, 0.99), doc="Each path's step size varies by up to this share, so that no path repeats itself."
    )
    persistence = param.Number(
        0.0, bounds=(0, 0.999), doc="How much of its momentum a path hands on. Above 0, the chain is not reversible."
    )
    broken = broken_setting("auxiliary", "correction", "flip")

    @property
    def best_angle(self) -> float:
        """An odd number of quarter orbits gives an independent draw. An even number gives the start, or its mirror."""
        steps = self.leapfrogs or 1
        return math.pi / 2 * (steps if steps % 2 else steps - 1) / steps

    def part(self, target: Any) -> Part:
        options, kept = (self.leapfrogs or 0, self.jitter, self.persistence), target.dimension * (self.persistence > 0)
        return self.path(target, leapfrog.step, options, self.aim(self.target_acceptance or 0.8), kept)


class NUTS(PathKernel):
    """The No-U-Turn sampler: Hamiltonian Monte Carlo whose path doubles in length until it turns back."""

    key = "nuts"
    label = "NUTS"
    cites = "hoffman2014, duane1987"
    best_angle = 1.3  # three steps then turn back most plainly

    max_depth = param.Integer(10, bounds=(1, 15), doc="The most doublings of a path.")

    def part(self, target: Any) -> Part:
        aim = self.target_acceptance or 0.7  # bolder than the usual 0.8, because a run that diverges begins again
        return self.path(target, no_u_turn.step, (self.max_depth,), aim)
