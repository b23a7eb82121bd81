"""Sorting a record's steps into batches. The turns of a user's loop are then done together, and so vectorise."""

from collections import defaultdict
from typing import Any

import numpy as np

from explorer.models.autodiff.blocking import with_blocks
from explorer.models.autodiff.record import Record, Step, is_places
from explorer.numerics import tape

#: A step with fewer results than this is quicker as single operations, and one with `AMPLE` gains nothing from others.
FEW, AMPLE = 8, 64
#: Steps this near the parameters never wait, since much may depend on them.
PREAMBLE = 8


def scheduled(record: Record, result: int) -> list[list[Step]]:
    """In order, batches of like steps that do not need one another."""
    steps, _ = _needed(record.steps, record.size, result)
    steps, heights = _needed(list(with_blocks(_with_sums(record, steps))), record.size, result)
    return _batches(steps, record.size, heights)


def _needed(steps: list[Step], size: int, result: int) -> tuple[list[Step], np.ndarray]:
    """Those on which the result depends, and for each place the longest chain of steps from it to the result."""
    heights, needed = np.zeros(size, np.int32), []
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
    uses = np.zeros(record.size, np.int32)
    for source in (each for step in steps for each in step.sources):
        uses[source] += 1
    absorbed, changed = set(), []
    for step in (each for each in reversed(steps) if each.first not in absorbed):
        terms, chain = list[tuple](), [step.first]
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
    alone = step.operation in (tape.PRODUCT, tape.TOTAL) or step.size >= AMPLE
    return step.operation, step.width, is_places(step.left), is_places(step.right), alone and step.first


def _batches(steps: list[Step], size: int, heights: np.ndarray) -> list[list[Step]]:
    """A step goes as early as it can if it has company there. Otherwise it goes as late as it can.

    So what feeds a recurrence is done together before it, and what follows from it is done together afterwards.
    """
    depths, by_depth, by_height = np.zeros(size, np.int32), defaultdict(list), defaultdict(list)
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
