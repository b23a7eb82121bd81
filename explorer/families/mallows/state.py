"""What the sampler's kernels are given, and how a point is laid out."""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

from typing import NamedTuple

import numpy as np

from explorer.datasets.rankings import Ranks
from explorer.families.mallows.constants import Constant
from explorer.numerics.jit import Floats, Integers
from explorer.numerics.random import Stream

#: A point has a row for each cluster: these, and then each item's rank from 0. TOTAL sums its members' distances.
#: If their open ranks are summed out, it is a normal draw with that sum's mean and variance.
ALPHA, WEIGHT, SIZE, TOTAL, RANKS = range(5)
#: What is tuned for each cluster, as logs: the longest leap, the longest swap, and the step of alpha.
LEAP, SWAP, STEP = range(3)
MOVES = "leap-and-shift", "swap", "both"
BOTH = 2


class Gaps(NamedTuple):
    """What the data leave open, if it is to be filled in. The arrays of a kind that does not arise have no rows.

    Attributes
    ----------
    slots
        Each assessor's ranks, sorted by block.
    blocks, places, sizes
        For each assessor and rank: where its block begins in `slots`, its place in that block, and the block's size.
    starts, partners
        The items that an assessor compared with an item lie in `partners`, from ``starts[assessor * items + item]``.
    """

    slots: Ranks
    blocks: Ranks
    places: Ranks
    sizes: Ranks
    starts: Integers
    partners: Ranks

    @property
    def exist(self) -> bool:
        return bool(len(self.blocks) or len(self.starts))


class OpenBlocks(NamedTuple):
    """What the data leave open, if it is to be summed out. Otherwise every array is empty.

    Attributes
    ----------
    stated
        The rankings, with -1 for each open rank.
    sizes, ranks, items, counts
        For each distinct block, the smallest first: its size, two sets as bits, and how many assessors have it.
    owners, owned
        An assessor, and one of their blocks.
    """

    stated: Ranks
    sizes: Integers
    ranks: Integers
    items: Integers
    counts: Floats
    owners: Integers
    owned: Integers


class Model(NamedTuple):
    """`proposals` are for each consensus in a sweep. A `leap` of 0 is tuned, and `carries` go with gaps."""

    distance: int
    rankings: Ranks
    gaps: Gaps
    blocks: OpenBlocks
    constant: Constant
    rate: float
    concentration: float
    moves: int
    leap: int
    proposals: int
    carries: int

    @property
    def items(self) -> int:
        return self.rankings.shape[1]

    @property
    def summed(self) -> bool:
        return bool(len(self.blocks.sizes))


class Chain(NamedTuple):
    """One chain's state. With complete rankings it shares the model's, and with one cluster their table too.

    Attributes
    ----------
    ranks, orders
        Each cluster's consensus, both ways round.
    rankings, labels
        Each assessor's ranking, which is completed unless its open ranks are summed out, and cluster.
    columns
        The rankings by item, which a mixture measures for all assessors at once.
    tables
        See `costs`. Without them, `known` may remember each move's change until the consensus moves.
    distances, chances
        From each consensus to each assessor, and the chance of belonging there. `stale` marks rows to measure again.
    trial, before, spare, sums
        Working space: two numbers and a ranking for each assessor, three rankings, and three numbers for each block.
    rank_sums, chance_sums
        Over this round, with the clusters relabelled as it goes.
    counts
        Proposals for a consensus in this round, and those accepted.
    """

    stream: Stream
    point: Floats
    ranks: Ranks
    orders: Ranks
    rankings: Ranks
    labels: Ranks
    columns: Ranks
    tables: Floats
    known: Floats
    distances: Floats
    chances: Floats
    stale: Integers
    trial: Floats
    before: Ranks
    spare: Ranks
    sums: Floats
    tuning: Floats
    rank_sums: Floats
    chance_sums: Floats
    counts: Integers


def by_cluster(points: Floats, items: int) -> Floats:
    """(..., clusters, RANKS + items)."""
    return points.reshape(*points.shape[:-1], points.shape[-1] // (RANKS + items), RANKS + items)


def no_ranks(*shape: int) -> Ranks:
    return np.zeros(shape, np.int16)
