"""Dynamics that weigh a particle by how near an observation simulated from it comes to the real one.

Observations are compared in units of the series' spread, drawn in towards its median so that an outlier can still be
matched. If the data are blurred once by the kernel too, the filter's likelihood is exactly that of the blurred data.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import carray

from explorer.filters.problem import Dynamics
from explorer.filters.source import OBSERVE, SIGNATURE
from explorer.likelihoods.lanes import built_in
from explorer.numerics.foreign import call_for_float
from explorer.numerics.gaussian import HALF_LOG_2PI, MAD_TO_SD, normals
from explorer.numerics.jit import Floats, kernel_inline, local
from explorer.numerics.random import streams

#: The data start with these. Then come a centre and a scale for each column, the targets, and the two functions' data.
MOTION, IMITATOR, MOTION_DATA, IMITATOR_DATA, WIDTH, COLUMNS, TOLERANCE, BEND, CENTRES = range(9)
#: Squashed observations lie within this many spreads of the median.
LIMIT = 2.0
#: Numbers that are simulated at once, on the stack.
ROOM = 1024


class Blur(NamedTuple):
    tolerance: float = 0.4
    squash: bool = True
    perturb: bool = True

    def targets(self, observed: Floats) -> tuple[Floats, Floats, Floats]:
        """Each column's centre and scale, and what simulations must match, as (times, columns)."""
        values = observed.reshape(len(observed), -1)
        centres = np.nanmedian(values, axis=0)
        scales = MAD_TO_SD * np.nanmedian(np.abs(values - centres), axis=0)
        scales = np.where(scales > 0, scales, np.nanstd(values, axis=0))
        scales = np.where(scales > 0, scales, 1)
        # The noise is the same under every seed, so that all runs on these data have one posterior.
        noise = self.perturb * self.tolerance * normals(streams(0, "perturbation", 1)[0], *values.shape)
        return centres, scales, self.squashed((values - centres) / scales) + noise

    def squashed(self, scores: Floats) -> Floats:
        scores = scores.clip(-1e100, 1e100)
        return scores / np.sqrt(1 + self.squash * (scores / LIMIT) ** 2)

    def applied(self, observed: Floats, motion: Dynamics, imitator: Dynamics) -> Dynamics:
        centres, scales, targets = self.targets(observed)
        own = np.r_[
            motion.width, len(centres), self.tolerance, self.squash / LIMIT**2, centres, scales, targets.ravel()
        ]
        compiled = motion.compiled and imitator.compiled and len(centres) <= ROOM
        addresses = [each.compiled.address if compiled else 0 for each in (motion, imitator)]
        starts = WIDTH + len(own) + np.array([0, len(motion.data)])
        move, imitate = motion.python, imitator.python

        def python(task: int, t: int, theta: Floats, rng: Any, old: Floats, new: Floats, out: Floats) -> None:
            assert move and imitate
            if task != OBSERVE:
                move(task, t, theta, rng, old, new, out)
                return
            imitate(task, t, theta, rng, made := np.empty((len(out), len(centres))), new, out)
            gaps = (self.squashed((made - centres) / scales) - targets[t]) / self.tolerance
            logs = np.where(np.isnan(gaps), -np.inf, -(gaps**2) / 2 - HALF_LOG_2PI - np.log(self.tolerance * scales))
            out += logs[:, ~np.isnan(targets[t])].sum(axis=1)

        return Dynamics(
            width=motion.width,
            blur=self,
            compiled=built_in(_dynamics, SIGNATURE) if compiled else None,
            data=np.concatenate([addresses, starts, own, motion.data, imitator.data]),
            python=python if move and imitate else None,
            cost=motion.cost + imitator.cost,
            remarks=motion.remarks + imitator.remarks,
            keep_alive=(motion, imitator),
        )


@kernel_inline
def _weigh(made: Floats, data: Floats, t: int, out: Floats) -> None:
    columns, tolerance, bend = int(data[COLUMNS]), data[TOLERANCE], data[BEND]
    for column in range(columns):
        centre, scale = data[CENTRES + column], data[CENTRES + columns + column]
        target = data[CENTRES + (2 + t) * columns + column]
        constant = HALF_LOG_2PI + math.log(tolerance * scale)
        for i in range(len(out) * (target == target)):
            score = (made[np.uint64(i * columns + column)] - centre) / scale
            score = 1e100 if score > 1e100 else -1e100 if score < -1e100 else score
            gap = (score / math.sqrt(1 + bend * score * score) - target) / tolerance
            out[i] -= constant + gap * gap / 2 if gap == gap else np.inf


def _dynamics(task: int, t: int, count: int, theta: Any, own: Any, stream: Any, old: Any, new: Any, out: Any) -> float:
    data, made = carray(own, 1 << 40), local(ROOM)
    if task != OBSERVE:
        given = task, t, count, theta, data[int(data[MOTION_DATA]) :].ctypes.data, stream, old, new, out
        return call_for_float(np.int64(data[MOTION]), given)
    width, turn, theirs = int(data[WIDTH]), ROOM // int(data[COLUMNS]), data[int(data[IMITATOR_DATA]) :].ctypes.data
    states, weights = carray(new, count * width), carray(out, count)
    for first in range(0, count, turn):
        some = weights[first : first + turn]
        asked = task, t, len(some), theta, theirs, stream, made.ctypes.data, states[first * width :].ctypes.data, out
        if call_for_float(np.int64(data[IMITATOR]), asked):
            return 1.0
        _weigh(made, data, t, some)
    return 0.0
