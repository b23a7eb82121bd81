"""Summaries of sampled partitions, which no switch of labels can change."""

import math
from collections.abc import Callable

import numpy as np

from explorer.numerics.jit import Floats, Integers, kernel

STARTS, MOST_PASSES = 24, 20
#: A cluster that the first rows miss gets this many of its own rows into the search for a point partition.
ENVOYS, MOST_ENVOYS = 5, 100
BLOCK = 20_000

#: For a draw's number and some rows, each row's chance of lying in each of that draw's clusters: (rows, clusters).
Memberships = Callable[[int, Integers], Floats]


def co_clustering(allocations: np.ndarray) -> Floats:
    """How often each two rows share a cluster, from labels (draws, rows)."""
    together = np.zeros((allocations.shape[1],) * 2, np.int32)
    _count_pairs(np.ascontiguousarray(allocations.T, np.int16), together)
    return together / max(len(allocations), 1)


@kernel
def _count_pairs(by_row: np.ndarray, together: np.ndarray) -> None:
    for row in range(len(by_row)):
        for other in range(row + 1):
            count = 0
            for draw in range(by_row.shape[1]):
                count += by_row[row, draw] == by_row[other, draw]
            together[row, other] = together[other, row] = count


def by_size(labels: np.ndarray) -> Integers:
    """The same partition, numbered from 0 for the largest group."""
    _, which, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[which]


def information_loss(labels: np.ndarray, together: Floats) -> float:
    """Wade and Ghahramani's stand-in for the expected variation of information, in nats."""
    same = labels[:, None] == labels
    return float(np.log(same.sum(axis=1) * together.sum(axis=1) / (same * together).sum(axis=1) ** 2).mean())


def point_partition(allocations: np.ndarray, together: Floats) -> Integers:
    """A partition of low `information_loss`: the best of some draws, improved by moving rows and merging groups."""
    starts = allocations[:: max(1, len(allocations) // STARTS)]
    labels = by_size(min(starts, key=lambda start: information_loss(start, together)))
    for _ in range(MOST_PASSES):
        better = _merged(_moved(labels, together), together)
        if information_loss(better, together) > information_loss(labels, together) - 1e-12:
            break
        labels = better
    return labels


def _moved(labels: Integers, together: Floats) -> Integers:
    """Each row in turn goes to the group, or to a new one, where the loss is least."""
    labels, own = labels.copy(), ((labels[:, None] == labels) * together).sum(axis=1)
    _move_rows(labels, np.ascontiguousarray(together), own, np.zeros((3, labels.max() + 2)))
    return by_size(labels)


@kernel
def _move_rows(labels: Integers, together: Floats, own: Floats, by_group: Floats) -> None:
    """`own` is each row's expected company in its group."""
    sizes, mates, gains = by_group[0], by_group[1], by_group[2]
    for row in range(len(labels)):
        sizes[:], mates[:], gains[:] = 0, 1, 0
        for other in range(len(labels)):
            if other != row:
                group, shared = labels[other], together[row, other]
                own[other] -= shared * (group == labels[row])
                sizes[group] += 1
                mates[group] += shared
                gains[group] += math.log1p(shared / own[other])
        best, least = 0, math.inf
        for group in range(len(sizes)):
            size = sizes[group]
            growth = (size + 1) * math.log(size + 1) - size * math.log(max(size, 1))
            change = growth - 2 * (gains[group] + math.log(mates[group]))
            if change < least:
                best, least = group, change
        for other in range(len(labels)):
            own[other] += together[row, other] * (labels[other] == best)
        labels[row], own[row] = best, mates[best]


def _merged(labels: Integers, together: Floats) -> Integers:
    """With the best merger of two groups, if any lowers the loss."""
    members = np.eye(labels.max() + 1)[labels]
    sizes, mates = members.sum(axis=0), together @ members
    gains = members.T @ np.log1p(mates / mates[np.arange(len(labels)), labels][:, None])
    joint, alone = sizes[:, None] + sizes, sizes * np.log(sizes)
    change = joint * np.log(joint) - alone[:, None] - alone - 2 * (gains + gains.T)
    np.fill_diagonal(change, 0)
    kept, lost = np.unravel_index(change.argmin(), change.shape)
    return by_size(np.where(labels == lost, kept, labels))


def best_partition(allocations: np.ndarray) -> tuple[Integers, Floats]:
    """Every row's group, and its sureness: the chance that a row drawn from its cluster is of that group."""
    labels = point_partition(allocations, together := co_clustering(allocations))
    return labels, ((labels[:, None] == labels) * together).sum(axis=1) / together.sum(axis=1)


def whole_partition(
    allocations: np.ndarray, rows: int, memberships: Memberships, draws: int
) -> tuple[Integers, Floats]:
    """`best_partition`, where `allocations` may be of the first rows only.

    If there are more, the partition is sought among those and a few from each small cluster, by `memberships` in
    `draws` draws, and any other row joins the group of most of its cluster.
    """
    if rows == allocations.shape[1]:
        return best_partition(allocations)
    blocks = np.array_split(np.arange(rows), -(-rows // BLOCK))
    likeliest = np.concatenate([memberships(draws - 1, block).argmax(axis=1) for block in blocks])
    envoys = np.concatenate([np.flatnonzero(likeliest == cluster)[:ENVOYS] for cluster in np.unique(likeliest)])
    chosen = np.union1d(np.arange(allocations.shape[1]), envoys[:MOST_ENVOYS])
    chances = [memberships(draw, chosen) for draw in range(draws)]
    side_by_side = np.hstack(chances)
    together = side_by_side @ side_by_side.T / draws
    np.fill_diagonal(together, 1)
    groups = point_partition(np.array([each.argmax(axis=1) for each in chances]), together)
    members = np.eye(groups.max() + 1)[groups]
    make_up = [each.T @ members / (each.sum(axis=0)[:, None] + 1e-300) for each in chances]
    labels, sureness = np.zeros(rows, np.int64), np.zeros(rows)
    for block in blocks:
        votes = np.mean([memberships(draw, block) @ make_up[draw] for draw in range(draws)], axis=0)
        labels[block], sureness[block] = votes.argmax(axis=1), votes.max(axis=1)
    return by_size(labels), sureness
