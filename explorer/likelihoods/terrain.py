"""The log posterior and its gradient, in coordinates x that make the posterior roughly standard normal.

With z = centre + root x, a mass matrix or a proposal's shape is a change of coordinates, and a kernel needs only a
step size. Heights are log densities up to one constant: the log-likelihood less half the squared length of z.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from explorer.core.lazy import lazy
from explorer.core.linked import Linked
from explorer.likelihoods.callback import Callback, array_at
from explorer.likelihoods.lanes import AS_GOOD_AS_ZERO, CALLS, STIFF_SOLVES, Lane, evaluate
from explorer.likelihoods.target import Gradient, Target
from explorer.numerics.foreign import call_for_float
from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part, local, local_matrix
from explorer.numerics.vector import copy, dot, total
from explorer.priors.pulling import pull_back, pulled_back, scoring
from explorer.priors.transform import Transform, transform_point

#: Further places in a lane's tally: gradients, and those for which the formula gave no finite answer.
GRADIENTS, UNDEFINED = STIFF_SOLVES + 1, STIFF_SOLVES + 2
#: Of differences, in x. A leapfrog step is valid with any fixed function for a gradient, so one side is enough.
SPACING = 1e-4
ROWS_AT_ONCE = 32
#: Rows of `Terrain.frame`. The rest are the directions in z of each x, or one row of scales if the root is diagonal.
CENTRE, REACH, AXES = range(3)


class Terrain(NamedTuple):
    """All that one chain needs to find heights and slopes."""

    lane: Lane
    frame: Floats
    scores_from: Transform
    formula: int  # the address of a function with `GRADIENT_SIGNATURE`, or else 0 and
    in_python: int  # the address of Python's ``callback(z address, out address)``, or else 0 for differences
    data: Floats  # for the formula


@kernel_inline
def to_normal(terrain: Terrain, x: Floats, z: Floats) -> None:
    frame = terrain.frame
    if len(frame) == AXES + 1:
        for i in range(len(z)):
            z[i] = frame[CENTRE, i] + frame[AXES, i] * x[i]
    else:
        copy(frame[CENTRE], z)
        for axis in range(len(x)):
            for i in range(len(z)):
                z[i] += frame[AXES + axis, i] * x[axis]


@kernel_inline
def from_normal(terrain: Terrain, z: Floats, x: Floats) -> None:
    frame, diagonal = terrain.frame, len(terrain.frame) == AXES + 1
    for i in range(len(x)):
        x[i] = z[i] - frame[CENTRE, i]
    for axis in range(len(x)):
        x[axis] /= frame[AXES if diagonal else AXES + axis, axis]
        for i in range(axis + 1, 0 if diagonal else len(x)):
            x[i] -= frame[AXES + axis, i] * x[axis]


@kernel_inline
def _along_axes(frame: Floats, gradient: Floats, slope: Floats) -> None:
    diagonal = len(frame) == AXES + 1
    for axis in range(len(slope)):
        slope[axis] = frame[AXES, axis] * gradient[axis] if diagonal else dot(frame[AXES + axis], gradient)


@kernel_inline
def _within_reach(frame: Floats, z: Floats) -> bool:
    """A path that diverges would otherwise take the model where it overflows. NaN is out of reach too."""
    within = True
    for i in range(len(z)):
        within &= abs(z[i]) < frame[REACH, i]
    return within


@kernel_part
def out_of_reach(terrain: Terrain, x: Floats) -> bool:
    z = local(len(x))
    to_normal(terrain, x, z)
    return not _within_reach(terrain.frame, z)


@kernel_part
def height(terrain: Terrain, x: Floats) -> float:
    z, value = local_matrix(1, len(x)), local(1)
    to_normal(terrain, x, z[0])
    if not _within_reach(terrain.frame, z[0]):
        return -np.inf
    evaluate(terrain.lane, z, value)
    return value[0] - dot(z[0], z[0]) / 2


@kernel_part
def _add_differences(terrain: Terrain, x: Floats, value: float, slope: Floats) -> None:
    """Of the log-likelihood, which is `value` at x. At its very edge it counts as flat."""
    rows = min(len(x), ROWS_AT_ONCE)
    moved, nearby, values = local(len(x)), local_matrix(rows, len(x)), local(rows)
    copy(x, moved)
    for first in range(0, len(x), rows):
        count = min(rows, len(x) - first)
        for row in range(count):
            moved[first + row] += SPACING
            to_normal(terrain, moved, nearby[row])
            moved[first + row] = x[first + row]
        evaluate(terrain.lane, nearby[:count], values[:count])
        for row in range(count):
            slope[first + row] += (values[row] - value) / SPACING if values[row] > -np.inf else 0.0


@kernel_part
def height_and_slope(terrain: Terrain, x: Floats, slope: Floats) -> float:
    """Where the height is -inf, the slope is 0."""
    lane, z, theta, gradient = terrain.lane, local(len(x)), local(len(x)), local(len(x))
    to_normal(terrain, x, z)
    value, prior = math.nan, -dot(z, z) / 2
    if terrain.formula and _within_reach(terrain.frame, z):
        transform_point(lane.transform, z, theta)
        value = call_for_float(terrain.formula, (theta, terrain.data, gradient))
    if AS_GOOD_AS_ZERO <= value < np.inf:
        lane.tally[CALLS] += 1
    else:  # the formula left it to the likelihood, which also knows what a fault is
        value = height(terrain, x) - prior
        if not value > -np.inf:
            slope[:] = 0.0
            return -np.inf
    if terrain.formula:
        pull_back(lane.transform, terrain.scores_from, z, theta, gradient)
    elif terrain.in_python and call_for_float(
        terrain.in_python, (np.int64(z.ctypes.data), np.int64(gradient.ctypes.data))
    ):
        raise InterruptedError
    found = terrain.formula != 0 or terrain.in_python != 0
    lane.tally[GRADIENTS] += 1
    if found and not math.isfinite(total(gradient)):
        lane.tally[UNDEFINED] += 1
        found = False
    for i in range(len(z)):
        gradient[i] = gradient[i] - z[i] if found else -z[i]
    _along_axes(terrain.frame, gradient, slope)
    if not found:
        _add_differences(terrain, x, value, slope)
    return value + prior


@kernel
def _survey(terrain: Terrain, x: Floats, heights: Floats, slopes: Floats) -> None:
    for row in range(len(x)):
        heights[row] = height_and_slope(terrain, x[row], slopes[row])


class Terrains(Linked):
    """A terrain for each chain. They share their coordinates, which are z itself until `reshape`.

    A model's gradient is compiled and checked only if `sloped`.
    """

    live = ("_offered", "gradient", "_callback", "_each")

    def __init__(self, target: Target, chains: int, sloped: bool = True) -> None:
        self.target, self.sloped, self.lanes = target, sloped, target.lanes("terrain", chains)
        self.frame = np.array([0.0, np.inf, 1.0])[:, None].repeat(target.dimension, axis=1)

    def relink(self) -> None:
        """All that is live is made on first use."""

    def usable(self, threads: int) -> int:
        return 1 if self.gradient and not self.gradient.compiled else threads

    @lazy
    def _offered(self) -> Gradient:
        make = self.target.likelihood.gradient
        return make() if make and self.sloped else Gradient()

    @lazy
    def gradient(self) -> Gradient | None:
        """None if differences stand in for it."""
        return self._offered if self._offered.compiled or self._offered.python else None

    @lazy
    def _callback(self) -> Callback:
        prior, function = self.target.prior, self.gradient and self.gradient.python
        scores_from, size = scoring(prior.transform), prior.dimension
        assert function

        def fill(z_address: int, out_address: int) -> None:
            theta = prior.from_normal(z := array_at(z_address, size))
            array_at(out_address, size)[:] = pulled_back(prior, scores_from, z, theta, function(theta))

        return Callback(fill, 2)

    @lazy
    def _each(self) -> list[Terrain]:
        gradient, scores_from = self.gradient, scoring(self.target.prior.transform)
        formula = gradient.compiled.address if gradient and gradient.compiled else 0
        in_python = self._callback.address if gradient and not formula else 0
        own = gradient.data if gradient else None
        return [
            Terrain(lane, self.frame, scores_from, formula, in_python, lane.data if own is None else own)
            for lane in self.lanes
        ]

    def __getitem__(self, chain: int) -> Terrain:
        return self._each[chain]

    def call(self, kernel: Callable, chain: int, *arguments: Any) -> None:
        """Run ``kernel(terrain, *arguments)``. A failure names the parameters and the user's line."""
        try:
            self.target.call(lambda _: kernel(self[chain], *arguments), self.lanes[chain])
        except InterruptedError:
            raise self._callback.failure() from None

    def reshape(self, centre: Floats, root: Floats, reach: Floats | float = np.inf) -> None:
        """Let z = centre + root x, for a lower triangle or its diagonal. The density is 0 where any |z| ≥ `reach`."""
        self.frame = np.ascontiguousarray(np.vstack([centre, np.broadcast_to(reach, len(centre)), root.T]), float)
        vars(self).pop("_each", None)

    @property
    def root(self) -> Floats:
        axes = self.frame[AXES:]
        return np.diag(axes[0]) if len(axes) == 1 else axes.T

    def to_normal(self, x: Floats) -> Floats:
        return self.frame[CENTRE] + x @ self.root.T

    def from_normal(self, z: Floats) -> Floats:
        """Of rows."""
        return np.ascontiguousarray(np.linalg.solve(self.root, (z - self.frame[CENTRE]).T).T)

    def heights_and_slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """Of rows."""
        x = np.ascontiguousarray(x, float)
        self.call(_survey, 0, x, heights := np.empty(len(x)), slopes := np.empty_like(x))
        return heights, slopes

    def count(self, tally: int) -> int:
        return sum(int(lane.tally[tally]) for lane in self.lanes)

    def remarks(self) -> list[str]:
        undefined, gradients = self.count(UNDEFINED), self.count(GRADIENTS)
        failed = f"The gradient was not finite in {undefined:,} of {gradients:,} calls, where differences stood in."
        return [failed] * bool(undefined) + list(self._offered.remarks)
