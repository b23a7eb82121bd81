"""What a sample of simulations shows about the summaries: their scales, and which are constant or redundant."""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

import numpy as np

from explorer.core.lazy import lazy
from explorer.datasets.phrases import first_few
from explorer.errors import InputError
from explorer.numerics.gaussian import MAD_TO_SD
from explorer.numerics.jit import Floats, Integers
from explorer.simulators.problem import Simulator

#: Two numbers this close, relatively, differ only by rounding.
ROUNDING = 1e-12
DEPENDENT = 1e-7
#: Finding linear relations costs the square of the number of summaries.
MOST_RELATED = 50


def succeeded(summaries: Floats) -> Floats:
    return summaries[~np.isnan(summaries[:, 0])]


def listed(names: list[str]) -> str:
    return first_few(map(repr, names), len(names))


class Survey:
    """Of the chosen summaries, in simulations that succeeded. `places` are their columns among all the summaries."""

    def __init__(self, simulator: Simulator, places: Integers, summaries: Floats) -> None:
        self.places, self.names = places, [simulator.names[place] for place in places]
        self.observed, self.values = simulator.observed[places], succeeded(summaries)[:, places]
        if not len(self.values):  # nothing can be learnt, and nothing will be accepted
            self.values = np.stack([self.observed, self.observed + np.maximum(np.abs(self.observed), 1)])
        self.medians = np.median(self.values, axis=0)
        deviations = np.abs(self.values - self.medians)
        deviations[deviations <= ROUNDING * np.abs(self.medians)] = 0
        self.constant = deviations.max(axis=0) == 0
        #: Robust standard deviations. A summary that mostly takes one value has no median deviation, but has a mean.
        self.scales = MAD_TO_SD * np.median(deviations, axis=0)
        if simulator.piles_up:  # the median deviation may then measure only where the maximiser stopped
            self.scales = np.maximum(self.scales, np.quantile(deviations, 0.95, axis=0) / 4)
        for column in np.flatnonzero(self.scales == 0):
            others = deviations[deviations[:, column] > 0, column]
            usual = np.median(others) * np.sqrt(len(others) / len(deviations)) if len(others) else 0
            self.scales[column] = usual or abs(self.medians[column]) or 1.0

    @property
    def standardised(self) -> Floats:
        return np.where(self.constant, 0, (self.values - self.medians) / self.scales)

    @lazy
    def redundant(self) -> np.ndarray:
        """Those that earlier ones fix by a linear relation."""
        return _dependent(self.standardised) & ~self.constant

    @property
    def informative(self) -> np.ndarray:
        return ~(self.constant | self.redundant)

    def named(self, flags: np.ndarray) -> list[str]:
        return [name for name, flag in zip(self.names, flags, strict=True) if flag]

    def remarks(self, dropping: bool) -> list[str]:
        """`dropping` says whether redundant summaries are left out. If not, there is nothing to say about them."""
        constant = self.named(self.constant & ~self._beyond(self.values))
        redundant = self.named(self.redundant) if dropping else []
        return [f"Ignored, as the same in every simulation: {listed(constant)}."] * bool(constant) + [
            f"Left out, as redundant given the summaries before: {listed(redundant)}."
        ] * bool(redundant)

    def contradictions(self) -> list[str]:
        """Rules that every simulation obeys and the data break."""
        if (flags := self.constant & self._beyond(self.values)).any():
            return self._impossible(flags, self.values)
        return self._broken_relation(self.values)

    def check_fittable(self) -> None:
        """Refuse summaries to which no density or classifier could be fitted."""
        if contradictions := self.contradictions():
            raise InputError(contradictions[0])
        if not self.informative.any():
            raise InputError(f"No summary varies between simulations: {listed(self.names)}. Choose others.")

    def _broken_relation(self, values: Floats) -> list[str]:
        if not self.redundant.any():
            return []
        rows = (np.vstack([values, self.observed]) - self.medians) / self.scales * ~self.constant
        if broken := self.named(self.redundant & _dependent(rows[:-1]) & ~_dependent(rows)):
            return [
                f"The model cannot produce the data: in every simulation {broken[0]!r} follows from the summaries "
                "before it, but in the data it does not."
            ]
        return []

    def unreached(self, summaries: Floats) -> list[str]:
        """A doubt if the data lie beyond the survey and these further simulations too."""
        values = np.vstack([self.values, succeeded(summaries)[:, self.places]])
        if (flags := self._beyond(values)).any():
            return self._impossible(flags, values)
        return self._broken_relation(values) if 1 < len(self.names) <= MOST_RELATED else []

    def _beyond(self, values: Floats) -> np.ndarray:
        slack = ROUNDING * np.abs(self.observed)
        return (self.observed < values.min(axis=0) - slack) | (self.observed > values.max(axis=0) + slack)

    def _impossible(self, flags: np.ndarray, values: Floats) -> list[str]:
        column = int(flags.argmax())
        low, high = values[:, column].min(), values[:, column].max()
        found = f"{low:.4g} in every simulation" if f"{low:.4g}" == f"{high:.4g}" else f"from {low:.4g} to {high:.4g}"
        return [
            f"The model cannot produce the data, as far as these simulations show: {self.names[column]!r} is "
            f"{self.observed[column]:.4g} in the data, but {found}. Change the model or widen its prior."
        ]


def _dependent(values: Floats) -> np.ndarray:
    """Which columns are affine in those before. Rows are shrunk to one length, so that no outlier decides it."""
    rows = np.column_stack([np.ones(len(values)), values])
    flags = np.zeros(rows.shape[1], bool)
    if len(rows) < 2 * rows.shape[1]:
        return flags[1:]
    rows /= np.abs(rows).max(axis=1, keepdims=True)
    basis = np.empty((0, len(rows)))
    for place, column in enumerate(rows.T):
        residual = column - basis.T @ (basis @ column)
        residual -= basis.T @ (basis @ residual)  # twice, since once loses orthogonality
        flags[place] = not (length := np.linalg.norm(residual)) > DEPENDENT * np.linalg.norm(column)
        basis = basis if flags[place] else np.vstack([basis, residual / length])
    return flags[1:]
