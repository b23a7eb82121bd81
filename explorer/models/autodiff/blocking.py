"""Doing a long sum a block of rows at a time, forwards and back, so that its working values stay in the cache."""

from collections.abc import Iterator

import numpy as np

from explorer.models.autodiff.record import Step
from explorer.numerics import tape

#: The terms in a block; and the least that a sum must have, or a step that is cut into blocks with it.
BLOCK, LONG = 512, 4096


def with_blocks(steps: list[Step]) -> Iterator[Step]:
    """A long sum becomes a `TOTAL`. Its left operand is all that its blocks read, and its right is their steps."""
    long = [step for step in steps if step.size >= LONG]
    for step in steps:
        is_long_sum = step.operation == tape.DOTS and step.size == 1 and step.width >= LONG
        yield _in_blocks(step, long) if is_long_sum and long else step


def _in_blocks(total: Step, long: list[Step]) -> Step:
    firsts, ends = np.array([(step.first, step.first + step.size) for step in long]).T
    blocks, inputs, spare = [], [np.zeros(1, np.int64)], 2 * sum(step.size for step in long)
    for start in range(0, total.width, BLOCK):
        left, right = total.left[start : start + BLOCK], total.right[start : start + BLOCK]
        block, wanted = [total._replace(left=left, right=right, width=len(left))], dict[int, tuple]()
        while True:
            for places in block[-1].sources:
                owners = np.searchsorted(firsts, places, "right") - 1
                inside = (owners >= 0) & (places < ends[owners])
                inputs.append(np.unique(places[~inside]))
                for owner in np.flatnonzero(np.bincount(owners[inside])).tolist():
                    own = [*wanted.get(owner, ()), (each := places[inside & (owners == owner)]).min(), each.max()]
                    wanted[owner] = min(own), max(own)
            if not wanted:
                break
            latest = max(wanted)  # nothing that is still to come can need more of it
            block.append(_cut(long[latest], *wanted.pop(latest)))
        blocks.append(block[::-1])
        if (spare := spare - sum(step.size for step in block)) < 0:  # the terms do not follow the rows
            return total
    return Step(tape.TOTAL, np.unique(np.concatenate(inputs)), blocks, total.first, 1, 1)


def _cut(step: Step, first: int, last: int) -> Step:
    """The part of a step that gives the results from one place to another."""
    start, stop = first - step.first, last + 1 - step.first
    if step.operation == tape.PRODUCT:
        left, right = step.left.reshape(step.width, -1)[:, start:stop].ravel(), step.right
    else:
        part = slice(start * step.width, stop * step.width)
        left, right = (each[part] if np.ndim(each) else each for each in (step.left, step.right))
    return step._replace(left=left, right=right, first=int(first), size=int(stop - start))
