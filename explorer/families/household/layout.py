"""Swabs as the one array that the kernels read, and what reading it costs.

After the head come each rate's fixed value, each rate's place in theta, and a record for each *kind* of household:
those with the same numbers in each age group share their transition matrix. A record is its own head, the group of
each member, and its visits. A visit is the steps since the last, the bits of the positive swabs and the bits of the
people not swabbed. A visit after no steps begins a new household.
"""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

from typing import Any, NamedTuple

import numpy as np

from explorer.families.household.swabs import MOST_GROUPS, Swabs
from explorer.numerics.jit import Floats, Integers

STEP, GROUPS, RATES, IMPUTATIONS, HEAD = range(5)
SIZE, LEVELS, LENGTH, MASKS = range(4)
MEMBERS = MASKS + MOST_GROUPS
#: In place of a rate's place in theta, and of the number of powers of a transition matrix to keep.
FIXED = IMPUTED = 999
#: These bound the working space, which is on the stack.
LARGEST_EXACT, MOST_IN_POWERS, MOST_LEVELS, MOST_IMPUTATIONS = 10, 16_384, 8, 1024


class Visits(NamedTuple):
    """Of all the households of one kind."""

    members: Integers
    table: Integers


class Layout(NamedTuple):
    """`cost` is in nanoseconds, and `imputation_cost` is what each imputation adds to it."""

    records: Integers
    cost: float
    imputation_cost: float
    imputed_households: int
    imputed_person_steps: int


def by_kind(swabs: Swabs, group: Integers) -> list[Visits]:
    sizes, span = swabs.sizes, swabs.steps + 1
    firsts, home = np.cumsum(sizes) - sizes, swabs.household[swabs.person]
    keys, visit = np.unique(np.r_[home * span + swabs.when, np.arange(len(sizes)) * span], return_inverse=True)
    household, when = np.divmod(keys, span)
    table = np.column_stack([np.diff(when, prepend=0) * (when > 0), 0 * keys, (1 << sizes[household]) - 1])
    bits = 1 << (swabs.person - firsts[home])
    np.add.at(table[:, 1], visit[: len(bits)], bits * swabs.positive)
    np.subtract.at(table[:, 2], visit[: len(bits)], bits)
    compositions = np.bincount(swabs.household, (sizes.max() + 1.0) ** group)
    _, examples, kinds = np.unique(compositions, return_index=True, return_inverse=True)
    return [
        Visits(group[firsts[example] :][: sizes[example]], table[kinds[household] == kind])
        for kind, example in enumerate(examples)
    ]


def laid_out(kinds: list[Visits], exact_up_to: int) -> Layout:
    """Larger households are imputed."""
    records: list[Any] = []
    cost, imputation_cost, households, person_steps = 0.0, 0.0, 0, 0
    for members, table in kinds:
        size, steps = len(members), int(table[:, 0].sum() + np.sum(table[:, 0] == 0))
        if size <= exact_up_to:
            levels, own = _cheapest_levels(size, table)
        else:
            levels, own = IMPUTED, 26.0 * size * steps
            imputation_cost += (size + 1.0) * steps
            households, person_steps = households + int(np.sum(table[:, 0] == 0)), person_steps + size * steps
        masks = [np.sum((members == group) << np.arange(size)) for group in range(MOST_GROUPS)]
        records += [[size, levels, MEMBERS + size + table.size, *masks], members, table.ravel()]
        cost += own + 100
    return Layout(np.concatenate(records), cost, imputation_cost, households, person_steps)


def _cheapest_levels(size: int, table: Integers) -> tuple[int, float]:
    """How many of P, P², P⁴, ... to compute, and the cost then. With none, each row is made as it is needed."""
    states, unseen = 2**size, 2.0 ** ((table[:, 2:] >> np.arange(size)) & 1).sum(axis=1)
    later = table[1:, 0] > 0
    gaps, starts, ends = table[1:, 0][later], unseen[:-1][later], unseen[1:][later]
    costs = [np.sum(starts + (gaps - 1) * states) * (8 * size + states / 12)]
    for top in range(min(MOST_IN_POWERS // states**2, MOST_LEVELS, int(gaps.max(initial=0)).bit_length())):
        hops = (gaps >> top) + ((gaps[:, None] >> np.arange(top)) & 1).sum(axis=1)
        row = 3 + states / 8
        crossing = np.where(hops == 1, starts * ends, (starts + (hops - 2) * row) * states + ends * row)
        costs.append(crossing.sum() + states * (2 * size + row + top * (3 + 2 * size) * row / 2))
    best = int(np.argmin(costs[: 2 if size == 1 else None]))  # squaring needs four states
    return best, float(costs[best] + 4 * len(table))


def packed(layout: Layout, step: float, groups: int, fixed: Floats, places: Integers, imputations: int) -> Floats:
    """Whole numbers keep their own bits."""
    head = np.array([groups, len(fixed), imputations], np.int64)
    return np.concatenate([[step], head.view(float), fixed, np.r_[places, layout.records].astype(np.int64).view(float)])
