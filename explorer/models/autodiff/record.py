"""The operations that a function did to its parameters, in order."""

from bisect import bisect
from typing import Any, NamedTuple

import numpy as np

from explorer.numerics.tape import ADD, SUBTRACT

#: These bound the time that recording takes, and the memory that a gradient does.
MOST_STEPS, MOST_NUMBERS = 500_000, 8_000_000


class UntraceableError(Exception):
    """What a function does that cannot be recorded."""


class Step(NamedTuple):
    """Its results take `count` places from `first`. An operand is a number or a flat array: floats are constants, and
    integers are places. `width` is the length of a row, in a product.
    """

    operation: int
    left: Any
    right: Any
    first: int
    size: int
    width: int

    @property
    def results(self) -> slice:
        return slice(self.first, self.first + self.size)

    @property
    def sources(self) -> list[Any]:
        return [each for each in (self.left, self.right) if is_places(each)]


def is_places(operand: Any) -> bool:
    return isinstance(operand, int) or (isinstance(operand, np.ndarray) and operand.dtype.kind == "i")


class Record:
    """Place 0 holds the number 1, and the parameters follow it."""

    def __init__(self, dimension: int) -> None:
        self.dimension, self.size = dimension, 1 + dimension
        self.steps: list[Step] = []
        self._done: dict[tuple, int] = {}
        #: Whether it is sure to give the function's own value at every point, and not only its slopes.
        self.faithful = True
        #: Whatever is following both sides of branches, with the innermost last.
        self.forks: list[Any] = []

    def add(self, operation: int, left: Any, right: Any, count: int, width: int = 1) -> int:
        """The place of the first result. What has been done before is not done again."""
        key = operation, width, _identity(left), _identity(right)
        if (first := self._done.get(key)) is None:
            if len(self.steps) >= MOST_STEPS or self.size + count > MOST_NUMBERS:
                raise UntraceableError("it is too long to record")
            first = self._done[key] = self.size
            self.steps.append(Step(operation, left, right, first, count, width))
            self.size += count
        return first

    def as_sum(self, place: int) -> tuple[Any, int, Any] | None:
        """If a step made the number there by adding or subtracting, its left operand, the sign and its right operand."""
        step = self.steps[bisect(self.steps, place, key=lambda step: step.first) - 1] if place > self.dimension else None
        if step and step.operation in (ADD, SUBTRACT) and np.isscalar(step.left):
            return step.left, 1 if step.operation == ADD else -1, step.right
        return None


def _identity(operand: Any) -> Any:
    """A place and a constant that are equal as numbers must differ."""
    if isinstance(operand, np.ndarray):
        return operand.dtype.kind, operand.tobytes()
    return operand if isinstance(operand, int) else operand.hex()
