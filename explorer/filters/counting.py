"""A series of counts that can be simulated one step at a time."""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

from dataclasses import replace
from typing import ClassVar

import numpy as np

from explorer.core.problem import Explained
from explorer.errors import InputError
from explorer.filters.problem import StateSpaceProblem
from explorer.filters.source import REPLAY
from explorer.numerics.jit import Floats

COUNTS = "a count simulator"
#: The task MATCH + tolerance draws each new state given that its count is within the tolerance of the observed one,
#: and writes the log probability of such a match as its weight.
MATCH = REPLAY + 1
MOST_TOLERANCE = 50


class CountProblem(StateSpaceProblem):
    """The first number of a state is the count. One that was observed but is not `counted` is conditioned on."""

    abilities = frozenset({COUNTS})
    default_method = "alive-pmmh"
    #: Whether its dynamics can do the task MATCH.
    matches_exactly: ClassVar[bool] = False

    def value_settings(self) -> list[str]:
        return []

    @property
    def given_counts(self) -> int:
        """How many counts at the start are conditioned on."""
        raise NotImplementedError

    def explained(self) -> Explained:
        return replace(super().explained(), condition=self.given_counts)


def check_counts(values: Floats, name: str, lines: np.ndarray | None = None) -> None:
    if len(bad := np.flatnonzero((values < 0) | (values % 1 > 0))):
        where = f"observation {bad[0] + 1}" if lines is None else f"line {lines[bad[0]]}"
        raise InputError(f"{name} must be whole numbers, 0 or more, but {where} has {values[bad[0]]:.10g}.")
