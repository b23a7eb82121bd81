"""Kernels that keep a velocity, and turn only when a step is refused."""

import math
from typing import Any, ClassVar

import numpy as np
import param

from explorer.errors import InputError
from explorer.likelihoods.terrain import height, height_and_slope
from explorer.numerics.jit import Floats, kernel_inline, kernel_part, local
from explorer.numerics.random import uniform
from explorer.numerics.vector import copy, dot
from explorer.samplers.kernels import continuous
from explorer.samplers.kernels.method import Kernel, Part, acceptance_setting, broken_setting, step_size_setting
from explorer.samplers.kernels.step import (
    DRAW,
    EVENTS,
    GIVEN,
    TRY,
    WRONG_SECOND_STAGE,
    Chain,
    Tuning,
    decide,
    move_to,
    note,
    position,
)
from explorer.samplers.kernels.velocities import CORNERS, SPHERE, flip, negate, reflect, refresh, velocity
from explorer.samplers.kernels.walks import log_refusal, shift, shifted


def _refresh_setting(default: float) -> param.Number:
    doc = "How often the velocity is drawn afresh, for each radius of the posterior that the chain could travel."
    return param.Number(default, bounds=(0, 1000), softbounds=(0, 5), doc=doc)


class Persistent(Kernel):
    refresh: Any
    #: Whether, with no refreshment, it cannot leave a line or a plane of some targets.
    needs_refreshing: ClassVar[bool] = True

    def doubts(self, target: Any) -> list[str]:
        confined = self.needs_refreshing and self.refresh == 0 and target.dimension > 1
        doubt = f"With refresh at 0, {self.key} may never reach parts of the posterior. Raise refresh."
        return self.faults() + [doubt] * confined


class Lifted(Persistent):
    """A walk that keeps its direction until a step is refused, and then turns back."""

    key = "lifted"
    cites = "gustafson1998"

    step_size = step_size_setting()
    refresh = _refresh_setting(1.5)
    acceptance = acceptance_setting()
    broken = broken_setting("flip", "correction")

    def part(self, target: Any) -> Part:
        size = target.dimension
        return Part(_lifted, [self.refresh / math.sqrt(size)], size, 1.8, self.aim(0.38), shifted, size)


@kernel_inline
def _stride(chain: Chain, tuning: Tuning) -> float:
    """Lengths vary, or the chain would stay on a lattice."""
    drawn = local(1)
    drawn[0] = tuning.step_size * (0.5 + uniform(chain.terrain.lane.stream))
    note(chain, DRAW, drawn, 0.0, 0, 0)
    return drawn[0]


@kernel_part
def _lifted(chain: Chain, tuning: Tuning) -> float:
    x, expected = position(chain), tuning.options[0] * tuning.step_size / 2
    refresh(chain, expected, SPHERE)
    v, y = velocity(chain), local(len(x))
    shift(x, v, _stride(chain, tuning), y)
    found = height(chain.terrain, y)
    note(chain, TRY, y, found, 1, 0)
    accepted, probability = decide(chain, tuning, y, found - chain.state[0], 0.0, 0.0)
    if accepted:
        move_to(chain, y, found)
    flip(tuning, v, accepted)
    refresh(chain, expected, SPHERE)
    return probability


class Deterministic(Persistent):
    """A piecewise deterministic process, in discrete steps or in continuous time."""

    time = param.Selector(
        default="auto",
        objects=["auto", "discrete", "continuous"],
        doc="Continuous time needs a bound on the posterior's curvature. With auto, it is used if there is one.",
    )

    def curvature(self, target: Any) -> Floats | None:
        """The options of the continuous form, if that is the one to run."""
        has_no_rule = self.broken == "nothing" and self.acceptance == "metropolis"
        if self.time == "continuous" and not has_no_rule:
            raise InputError(f"In continuous time {self.key} has no ratio to change or break. Set time=discrete.")
        found = continuous.curvature_of(target) if self.time != "discrete" and has_no_rule else None
        if found is None and self.time == "continuous":
            raise InputError(
                f"{self.key} cannot run in continuous time here, since no bound on the posterior's curvature is known. "
                "gaussian and logistic-regression have one. Set time=discrete."
            )
        return found

    def reads_slopes(self, target: Any) -> bool:
        return self.uses_gradient or self.curvature(target) is not None


class Bouncy(Deterministic):
    """The bouncy particle, which moves in straight lines and is reflected by the posterior's contours."""

    key = "bouncy"
    cites = "bouchardcote2018, sherlock2017"
    uses_gradient = True

    step_size = step_size_setting()
    refresh = _refresh_setting(1.5)
    acceptance = acceptance_setting()
    broken = broken_setting("flip", "second-stage", "correction")

    def part(self, target: Any) -> Part:
        size = target.dimension
        rate = self.refresh / math.sqrt(size)
        if (curvature := self.curvature(target)) is not None:
            return Part(continuous.bouncy, np.r_[rate, curvature], size, 2 * math.sqrt(size))
        return Part(_bouncy, [rate], size, 1.5, self.aim(0.45), _bounce_mapped, size, replayable=True)


@kernel_inline
def _bounce(corner: Floats, v: Floats, slope: Floats, length: float, out: Floats) -> None:
    """The rest of φ₂, from the point that was refused, and with v as φ₁ left it."""
    negate(v)
    reflect(v, slope)
    shift(corner, v, length, out)


@kernel_part
def _bounce_mapped(chain: Chain, tuning: Tuning) -> float:
    x = position(chain)
    v, slope = chain.kept[1 : 1 + len(x)], local(len(x))
    shift(x, v, tuning.step_size, x)
    height_and_slope(chain.terrain, x, slope)
    _bounce(x, v, slope, tuning.step_size, x)
    return 0.0


@kernel_part
def _bouncy(chain: Chain, tuning: Tuning) -> float:
    x, here, given, rescue = position(chain), chain.state[0], chain.kept[0] == GIVEN, 0.0
    expected = 0.0 if given else tuning.options[0] * tuning.step_size / 2
    refresh(chain, expected, SPHERE)
    v, y, slope, turned = velocity(chain), local(len(x)), local(len(x)), local(len(x))
    length = tuning.step_size if given else _stride(chain, tuning)
    shift(x, v, length, y)
    corner = found = height(chain.terrain, y)
    note(chain, TRY, y, corner, 1, 0)
    accepted, probability = decide(chain, tuning, y, corner - here, 0.0, 0.0)
    accepted &= not given
    if not accepted:
        height_and_slope(chain.terrain, y, slope)
    if not accepted and 0 < dot(slope, slope) < np.inf:
        copy(v, turned)
        _bounce(y, turned, slope, length, y)
        found = height(chain.terrain, y)
        note(chain, TRY, y, found, 2, 1)
        auxiliary = log_refusal(tuning, corner - found) - log_refusal(tuning, corner - here)
        auxiliary = 0.0 if tuning.faults & WRONG_SECOND_STAGE else auxiliary
        accepted, rescue = decide(chain, tuning, y, found - here, auxiliary, 0.0)
        if accepted:
            copy(turned, v)
            chain.tally[EVENTS] += 1
    if accepted:
        move_to(chain, y, found)
    flip(tuning, v, accepted)
    refresh(chain, expected, SPHERE)
    return (1 - probability) * rescue if given else probability


class ZigZag(Deterministic):
    """The zig-zag, in which each coordinate keeps its direction until the posterior turns it back."""

    key = "zig-zag"
    cites = "bierkens2019"
    label = "Zig-zag"
    needs_refreshing = False

    step_size = step_size_setting()
    refresh = _refresh_setting(0.0)
    acceptance = acceptance_setting()
    broken = broken_setting("flip", "correction")

    def part(self, target: Any) -> Part:
        size = target.dimension
        if (curvature := self.curvature(target)) is not None:
            return Part(continuous.zig_zag, np.r_[self.refresh, curvature], size, 2.0)
        return Part(_zig_zag, [self.refresh], size, 1.5, self.aim(0.45), shifted, size)


@kernel_part
def _zig_zag(chain: Chain, tuning: Tuning) -> float:
    """The lifted walk in each coordinate. They are taken in either order, which keeps the step skew-reversible."""
    x, expected, total = position(chain), tuning.options[0] * tuning.step_size / 2, 0.0
    refresh(chain, expected, CORNERS)
    v, y, length = velocity(chain), local(len(x)), _stride(chain, tuning)
    backwards = uniform(chain.terrain.lane.stream) < 0.5
    copy(x, y)
    for turn in range(len(x)):
        i = len(x) - 1 - turn if backwards else turn
        shift(x[i : i + 1], v[i : i + 1], length, y[i : i + 1])
        found = height(chain.terrain, y)
        note(chain, TRY, y, found, i, turn)
        accepted, probability = decide(chain, tuning, y, found - chain.state[0], 0.0, 0.0)
        if accepted:
            move_to(chain, y, found)
        y[i] = x[i]
        flip(tuning, v[i : i + 1], accepted)
        chain.tally[EVENTS] += not accepted
        total += probability
    refresh(chain, expected, CORNERS)
    return total / len(x)
