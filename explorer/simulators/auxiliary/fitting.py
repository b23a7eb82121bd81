"""An auxiliary model, and its maximiser once that has learnt from the observed data where to start."""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

import math
from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import InputError
from explorer.numerics.jit import Floats
from explorer.simulators.auxiliary.formula import FIT, Formula
from explorer.simulators.auxiliary.maximiser import INVERSE, bounded, fit_groups

#: The gain in log-likelihood at which the fit of one data set stops. It is then 1e-4 standard errors from the top.
PRECISION = 1e-8
ROUNDS, SETTLED, RUNAWAY = 12, 1e-3, 1e100
#: Curvature is measured over steps at which the second difference is about this, or a fifth of a standard error.
BEND = 0.04
#: On its free scale, a bounded parameter with a larger standard error is at a bound or hardly matters.
VAGUE = 3.0
#: The log-likelihood that is given up to start away from a bound.
SLACK = 2.0


class AuxiliaryModel(NamedTuple):
    """A log-likelihood, or any pseudo-likelihood, of one data set.

    Attributes
    ----------
    task
        The most that the formula can do. With `FIT`, it needs no `start` or `bounds`.
    cost
        Roughly the nanoseconds that it takes to fit one data set.
    bounds
        A row of lower ones and a row of upper ones.
    """

    names: tuple[str, ...]
    formula: Formula
    task: int
    cost: float
    start: Floats = np.empty(0)
    bounds: Floats = np.empty((2, 0))
    remarks: tuple[str, ...] = ()


class Fitter:
    """Every fit starts near the data's own, with the curvature there, so data like them take only a few steps."""

    def __init__(self, problem: Any, model: AuxiliaryModel, observed: Floats) -> None:
        self.problem, self.model, self.observed = problem, model, np.array(observed, float).reshape(1, -1)
        self.count = count = len(model.names)
        if model.task == FIT:
            self.packed = np.r_[FIT, np.zeros(count * (INVERSE + count)), model.formula.packed]
        else:
            self._anchor()
        (self.estimate,), (self.height,) = self.fit(self.observed)
        if not np.isfinite([*self.estimate, self.height]).all():
            raise InputError("The auxiliary model cannot be fitted to the data: its likelihood has no finite maximum.")

    def __reduce__(self) -> tuple:
        """It holds addresses, so a worker makes it again."""
        return _fitter_of, (self.problem,)

    def fit(self, rows: Floats, groups: int = 1, precision: float = PRECISION) -> tuple[Floats, Floats]:
        """For each of so many groups of data sets, the estimate and their mean log-likelihood there."""
        etas, heights = np.full((groups, self.count), np.nan), np.empty(groups)
        fit_groups(self.packed, rows, precision, etas, heights)
        return etas, heights

    def _anchor(self) -> None:
        first = free = _freed(self.model.start, *self.model.bounds)
        if not math.isfinite(height := self._height(first)):
            raise InputError(f"At its start, the auxiliary model's log-likelihood of the data is {height}. Move start.")
        for _ in range(ROUNDS):
            self._start_at(free)
            (eta,), (higher,) = self.fit(self.observed)
            free, gain, height = _freed(eta, *self.model.bounds), higher - height, higher
            if not gain > SETTLED:
                break
        if gain > SETTLED or np.abs([height, *eta]).max() > RUNAWAY:
            raise InputError(
                "The auxiliary model's log-likelihood of the data keeps rising, so it has no maximum. "
                "It must be a log-likelihood, not its negative, and may need bounds."
            )
        vague = self._start_at(free)
        # A fit that started at a bound could not leave it, so start as far inside as the data allow.
        for reach in np.arange(0, 30, 0.5) if vague.any() else ():
            inland = np.where(vague, first + np.clip(free - first, -reach, reach), free)
            if self._height(inland) > height - SLACK:
                self._start_at(inland)
                break

    def _height(self, free: Floats) -> float:
        eta = np.array([bounded(*each)[0] for each in zip(free, *self.model.bounds, strict=True)])
        return float(self.model.formula.each(eta, self.observed)[0])

    def _start_at(self, free: Floats) -> np.ndarray:
        """Say which parameters are `VAGUE` there."""
        model = self.model
        limited = np.isfinite(model.bounds[0]) | np.isfinite(model.bounds[1])
        steps, hessian = _curvature(self._height, free, limited)
        least = limited * (steps / VAGUE) ** 2
        sizes, axes = np.linalg.eigh(hessian + np.diag(least))
        inverse = np.outer(steps, steps) * (axes / np.maximum(np.abs(sizes), 1e-7 * BEND) @ axes.T)
        given = _freed(model.start, *model.bounds)
        parts = model.bounds.ravel(), free, given, 5e-5 * steps, inverse.ravel(), model.formula.packed
        self.packed = np.concatenate([[model.task], *parts])
        return np.abs(np.diag(hessian)) < least


def _fitter_of(problem: Any) -> Fitter:
    return problem.indirect().fitter


def _freed(eta: Floats, low: Floats, high: Floats) -> Floats:
    """The inverse of `bounded`."""
    above, below = (
        np.log(np.maximum(gap, 1e-300), where=np.isfinite(gap), out=0 * eta) for gap in (eta - low, high - eta)
    )
    free = np.where(np.isfinite(low) | np.isfinite(high), above - below, eta)
    return np.where(np.isfinite(high - low), np.clip(free, -30, 30), free)


def _curvature(height: Callable[[Floats], float], free: Floats, limited: np.ndarray) -> tuple[Floats, Floats]:
    """A step for each parameter, found whatever its units, and minus the Hessian in units of those steps."""
    top, axes = height(free), np.eye(len(free))

    def bend(step: Floats) -> float:
        return 2 * top - height(free + step) - height(free - step)

    steps = np.where(limited | (free == 0), 0.01, 0.01 * np.abs(free))
    for place, axis in enumerate(axes):
        longest = 0.5 if limited[place] else 1e30
        for _ in range(30):
            found = abs(bend(steps[place] * axis))
            factor = min(max(math.sqrt(BEND / (found or 1e-300)), 0.01), 100) if math.isfinite(found) else 0.1
            if 0.5 < factor < 2 or (factor > 1 and steps[place] == longest):
                break
            steps[place] = min(steps[place] * factor, longest)
    moves = steps * axes
    hessian = np.diag([bend(move) for move in moves])
    for i, j in combinations(range(len(free)), 2):
        hessian[i, j] = hessian[j, i] = (bend(moves[i] + moves[j]) - bend(moves[i] - moves[j])) / 4
    return steps, np.where(np.isfinite(hessian), hessian, BEND * axes)
