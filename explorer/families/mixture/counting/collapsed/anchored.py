"""A partition as a finite mixture, whose labels can be summed out or all redrawn in one vectorised pass.

Each cluster is given an *anchor*, which is one of its rows at random, parameters θ from their posterior, and a weight
s = G U^(1 / size), where G ~ Gamma(size + offset) and U is uniform. With H the prior of θ, the joint density is

    V(t) Π_clusters [G^(offset - 1) e^-G 1(s < G) H(θ) f(anchor | θ) / Γ(1 + offset)] Π_other rows s f(row | θ)

Anchors keep the clusters from emptying, so nothing is truncated, and all other rows are independent given the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from explorer.families.mixture.conditionals import update
from explorer.families.mixture.counting.collapsed.seating import Seating, Setting, refit
from explorer.families.mixture.counting.summed import BLOCK, Summed
from explorer.families.mixture.layout import COUNT, LOG_WEIGHT, theta_width
from explorer.families.mixture.likelihood import add_moments, draw_members, load_block, scaled_densities
from explorer.numerics.jit import Floats, Integers, kernel_inline, kernel_part, kernel_pasted, local_matrix
from explorer.numerics.random import Stream, integer, log_gamma, uniform


class Workspace(NamedTuple):
    """Nothing here outlasts a sweep. `slacks` are G - s."""

    theta: Floats
    anchors: Integers
    slacks: Floats
    family: Floats
    spare: Floats
    members: Integers
    exact: Summed
    coarse: Summed

    @classmethod
    def of(cls, data: Floats, coarse: tuple[Floats, Floats], most: int) -> "Workspace":
        (columns, rows), slots = data.shape, most + 3
        return cls(
            theta=np.zeros((slots, theta_width(columns))),
            anchors=np.zeros(slots, np.int64),
            slacks=np.zeros(slots),
            family=np.zeros((4, theta_width(columns))),
            spare=np.zeros((4, slots)),
            members=np.empty(rows + 1, np.int64),
            exact=Summed.of(data, 1.0, slots),
            coarse=Summed.of(*coarse, slots),
        )


@kernel_inline
def _nth(labels: Integers, k: int, place: int) -> int:
    """The row of a cluster's member at this place. Whole blocks are counted first, because that vectorises."""
    row = 0
    while row + BLOCK < len(labels):
        block, found = labels[row:], 0
        for i in range(BLOCK):
            found += block[i] == k
        if found > place:
            break
        row, place = row + BLOCK, place - found
    while place >= 0:
        place -= labels[row] == k
        row += 1
    return row - 1


@kernel_pasted
def anchor(setting: Setting, seating: Seating, stream: Stream, work: Workspace) -> None:
    """Draw each cluster's parameters, weight and anchor."""
    theta = work.theta[: seating.clusters[0]]
    update(stream, theta, seating.stats, len(theta), 1.0, setting.model)
    for k in range(len(theta)):
        size = seating.stats[k, COUNT]
        log_ceiling, log_share = log_gamma(stream, size + setting.offset), math.log1p(-uniform(stream)) / size
        theta[k, LOG_WEIGHT], work.slacks[k] = log_ceiling + log_share, -math.exp(log_ceiling) * math.expm1(log_share)
        work.anchors[k] = _nth(seating.labels, k, integer(stream, int(size)))


@kernel_part
def reallocate(setting: Setting, seating: Seating, stream: Stream, work: Workspace) -> None:
    data, count, size, anchors = setting.data, seating.clusters[0], work.exact.membership.shape[1], work.anchors
    block, spare, membership = local_matrix(len(data), size), local_matrix(2, size), work.exact.membership[:count]
    seating.stats[:count] = 0.0
    for first in range(0, data.shape[1], size):
        rows, sums = load_block(data, first, block), spare[1]
        scaled_densities(work.theta[:count], setting.model, block, membership, spare[0], sums)
        for k in range(count):
            member = membership[k]
            for i in range(size):
                member[i] /= sums[i]
        draw_members(stream, rows, membership, spare[0])
        for k in range(count):
            if first <= anchors[k] < first + size:
                membership[:, anchors[k] - first] = 0.0
                membership[k, anchors[k] - first] = 1.0
        labels = seating.labels[first:]
        for k in range(count):
            member = membership[k]
            add_moments(member, block, seating.stats[k])
            for i in range(rows):
                labels[i] = k if member[i] else labels[i]
    for k in range(count):
        refit(setting, seating, k)
