"""Sorting a record into a tape. Like operations that do not need one another become one step, so a loop vectorises."""

from collections import defaultdict
from typing import Any

import numpy as np

from explorer.models.autodiff.record import Record, Step, identity, is_places
from explorer.numerics import tape
from explorer.numerics.jit import Integers
from explorer.numerics.tape import LINE

#: A step with fewer results than this is quicker as single operations, and one with `AMPLE` gains nothing from others.
FEW, AMPLE = 8, 64
#: Steps this near the parameters never wait, since much may depend on them.
PREAMBLE = 8
#: Roughly the nanoseconds, forwards and back, for a step, for a single operation, and for each number of a step.
STEP_COST, SINGLE_COST, NUMBER_COST = 20.0, 4.0, 0.4


def _needed(steps: list[Step], size: int, result: int) -> tuple[list[Step], Integers]:
    """Those on which the result depends, and for each place the longest chain of steps from it to the result."""
    heights, needed = np.zeros(size, np.int64), []
    heights[result] = 1
    for step in reversed(steps):
        if height := heights[step.first] if step.size == 1 else heights[step.results].max():
            needed.append(step)
            heights[step.first] = height
            for source in step.sources:
                heights[source] = (max if isinstance(source, int) else np.maximum)(heights[source], height + 1)
    return needed[::-1], heights


def _with_sums(record: Record, steps: list[Step]) -> list[Step]:
    """A long chain of ``total += term`` becomes one dot product, so that its terms need not wait for one another."""
    uses = np.zeros(record.size, np.int64)
    for source in (each for step in steps for each in step.sources):
        uses[source] += 1
    absorbed, changed = set(), []
    for step in (each for each in reversed(steps) if each.first not in absorbed):
        terms, chain = [], [step.first]
        while isinstance(chain[-1], int) and (uses[chain[-1]] == 1 or not terms) and (link := record.as_sum(chain[-1])):
            chain.append(link[0])
            terms.append(link[1:])
        if len(terms) >= FEW:
            absorbed.update(chain[:-1])
            terms = [(1, chain[-1]), *terms[::-1]]
            pairs = [(term, float(sign)) for sign, term in terms if isinstance(term, int)]
            if constant := sum(sign * term for sign, term in terms if isinstance(term, float)):
                pairs.append((0, constant))
            places, weights = map(np.array, zip(*pairs, strict=True))
            step = Step(tape.DOTS, places, weights, step.first, 1, len(pairs))
        changed.append(step)
    return changed[::-1]


def _kind(step: Step) -> tuple:
    """Steps can be joined only if theirs are equal."""
    alone = step.operation == tape.PRODUCT or step.size >= AMPLE
    return step.operation, step.width, is_places(step.left), is_places(step.right), alone and step.first


def _batches(steps: list[Step], size: int, heights: Integers) -> list[list[Step]]:
    """A step goes as early as it can if it has company there. Otherwise it goes as late as it can.

    So what feeds a recurrence is done together before it, and what follows from it is done together afterwards.
    """
    depths, by_depth, by_height = np.zeros(size), defaultdict(list), defaultdict(list)
    for step in steps:
        depths[step.results] = depth = 1 + _highest(depths, step.sources)
        by_depth[depth, _kind(step)].append(step)
    put_off, early = np.zeros(size, bool), []
    for (depth, _), batch in sorted(by_depth.items()):
        ready = {step.first: step for step in batch if not _highest(put_off, step.sources)}
        if depth > PREAMBLE and sum(step.size for step in ready.values()) < FEW:
            ready = {}
        early += [list(ready.values())] * bool(ready)
        for step in (each for each in batch if each.first not in ready):
            put_off[step.results] = True
            by_height[-heights[step.first], _kind(step)].append(step)
    return early + [sorted(batch, key=lambda step: step.first) for _, batch in sorted(by_height.items())]


def _highest(values: np.ndarray, sources: list[Any]) -> Any:
    return max([values[each] if isinstance(each, int) else values[each].max() for each in sources], default=0)


class Schedule:
    """A record's tape, with the `room` that it needs, the place of its `result`, and its `cost` in nanoseconds."""

    def __init__(self, record: Record, result: int) -> None:
        steps, _ = _needed(record.steps, record.size, result)
        steps, heights = _needed(_with_sums(record, steps), record.size, result)
        self.operations = sum(step.size * step.width for step in steps)
        self.room, self.cost = 1 + record.dimension, 0.0
        self._rows: list[list[int]] = []
        self._lists: list[int] = []
        self._constants: list[Any] = []
        self._pooled, self._laid = 0, dict[tuple, int]()
        #: Where each of the record's places is on the tape.
        self._moved = np.arange(record.size)
        for batch in _batches(steps, record.size, heights):
            self._add(batch)
        self.result = int(self._moved[result])
        self.room += -self.room % LINE
        rows = np.array(self._rows, np.int64).reshape(-1, tape.STEP)
        self.tape = tape.Tape(rows, np.array(self._lists, np.int64), np.concatenate([[], *self._constants]))

    def _add(self, batch: list[Step]) -> None:
        operation, width, count = batch[0].operation, batch[0].width, sum(step.size for step in batch)
        left = _joined([step.left for step in batch])
        right = left if tape.COPY <= operation < tape.DOTS else _joined([step.right for step in batch])
        if count < FEW and operation < tape.DOTS:
            first = self._add_singles(operation, left, right)
        else:
            first = self._step(operation, count, self._in_a_row(left), self._in_a_row(right), width)
        for step in batch:
            self._moved[step.results] = first if step.size == 1 else np.arange(first, first + step.size)
            first += step.size

    def _step(self, operation: int, count: int, left: int, right: int = 0, width: int = 1) -> int:
        first = self.room + -self.room % LINE
        self._rows.append([operation, first, count, left, right, width])
        self.room, self.cost = first + count, self.cost + STEP_COST + NUMBER_COST * count * width
        return first

    def _add_singles(self, operation: int, left: Any, right: Any) -> int:
        if not self._rows or self._rows[-1][0] != tape.SINGLES:
            self._step(tape.SINGLES, 0, len(self._lists))
        for pair in zip(left, right, strict=True):
            places = [self._moved[each] if each.dtype.kind == "i" else self._in_a_row(each) for each in pair]
            self._lists += [operation, *places]
        self._rows[-1][2] += len(left)
        self.room, self.cost = self.room + len(left), self.cost + SINGLE_COST * len(left)
        return self.room - len(left)

    def _in_a_row(self, operand: Any) -> int:
        """The first of adjacent places that hold it."""
        if (key := identity(np.asarray(operand))) not in self._laid:
            self._laid[key] = self._gathered(self._moved[operand]) if is_places(operand) else self._stored(operand)
        return self._laid[key]

    def _stored(self, constants: Any) -> int:
        gap = -self._pooled % LINE if constants.size >= FEW else 0
        self._constants += [np.zeros(gap), constants.ravel()]
        self._pooled += gap + constants.size
        return ~(self._pooled - constants.size)

    def _gathered(self, places: Integers) -> int:
        if (np.diff(places) == 1).all():
            return places[0]
        if (places == places[0]).all():
            return self._step(tape.SPREAD, len(places), places[0])
        self._lists += places.tolist()
        return self._step(tape.GATHER, len(places), len(self._lists) - len(places))


def _joined(operands: list[Any]) -> np.ndarray:
    return np.hstack(operands) if any(isinstance(each, np.ndarray) for each in operands) else np.array(operands)
