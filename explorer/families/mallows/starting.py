"""Where chains start: at the best of many short runs, since a large sample's local modes are deep."""

import math
from typing import NamedTuple

import numpy as np

from explorer.core.abandoning import stop_if_abandoned
from explorer.datasets.rankings import Ranks
from explorer.families.mallows.costs import tabulate
from explorer.families.mallows.distances import CAYLEY, FOOTRULE, HAMMING, KENDALL, ULAM, distances_to, usual_cost
from explorer.families.mallows.state import ALPHA, RANKS, SIZE, TOTAL, WEIGHT, Chain, Model, no_ranks
from explorer.families.mallows.summing import summing_cost
from explorer.families.mallows.sweep import sweep
from explorer.numerics.history import History
from explorer.numerics.jit import Floats, Integers, kernel
from explorer.numerics.permutations import best_assignment
from explorer.numerics.random import Stream, shuffle, streams
from explorer.numerics.threads import mapped

#: In rough nanoseconds.
SEARCH_COST = 3e9
TRIAL_SWEEPS, FEWEST_TRIAL_SWEEPS, TRIAL_GAIN = 60, 20, 0.3
#: Modes this far below the best, in log-likelihood, are worth jumping to. Chains start at those within the second.
RIVAL, EQUAL = 12, 4
MOST_MODES, TRIALS_AT_ONCE = 8, 4
NEAREST_ADDITIVE = {KENDALL: FOOTRULE, CAYLEY: HAMMING, ULAM: FOOTRULE}


class Trial(NamedTuple):
    """`height` is the mean log-likelihood of its last sweeps, and `wobble` their sd."""

    height: float
    wobble: float
    orders: Ranks
    point: Floats


@kernel
def _assign(gain: Floats, ranks: Integers) -> None:
    best_assignment(gain, ranks)


def table_of(distance: int, rankings: Ranks) -> Floats:
    """As (1, items, items), or with nothing in it for a distance that has no table."""
    size = rankings.shape[1] * (distance < CAYLEY)
    tables = np.zeros((1, size, size))
    if size:
        tabulate(distance, rankings, no_ranks(len(rankings)), tables)
    return tables


def good_orders(model: Model) -> list[Ranks]:
    """By mean rank, and by linear assignment, which gives the very mode of a distance that adds up over items."""
    costs = table_of(NEAREST_ADDITIVE.get(model.distance, model.distance), model.rankings)[0]
    _assign(-costs, assigned := np.zeros(model.items, np.int64))
    return [np.argsort(each, kind="stable").astype(np.int16) for each in (assigned, model.rankings.mean(axis=0))]


def likeliest_alpha(model: Model, total: float, size: float) -> float:
    thetas = model.constant.thetas
    heights = -(total + model.rate * model.items) * thetas - size * model.constant.values
    return float(model.items * thetas[np.argmax(heights + np.log(thetas + model.constant.unit))])


def sweep_cost(model: Model, clusters: int) -> float:
    """In rough nanoseconds."""
    (assessors, items), one = model.rankings.shape, usual_cost(model.distance, model.items)
    changing, untabled = model.gaps.exist or clusters > 1, model.distance >= CAYLEY
    proposal = assessors * one / clusters if untabled else 20 + items / 5
    cost = clusters * (150 + model.proposals * (proposal if changing or not _remembers(model) else 20 + one * items))
    if changing:
        cost += assessors * (items**2 / 3 if model.distance == KENDALL else one) + 3 * clusters * items**2
    if clusters > 1:
        cost += assessors * (clusters * (1.5 + one / 30) + one * (1 if untabled else 0.2))
    if model.summed:
        return cost + summing_cost(model.blocks) * (6 + model.proposals / 2 + (clusters + 1) * (clusters > 1))
    return cost + model.gaps.exist * assessors * (2 * items + model.carries) * (20 + one * untabled + items / 10)


def _remembers(model: Model) -> bool:
    return model.distance >= CAYLEY and len(model.rankings) >= 4 * model.items


class Starter:
    """Makes chains for one model."""

    def __init__(self, model: Model, clusters: int) -> None:
        self.model, self.clusters, self.changing = model, clusters, model.gaps.exist or clusters > 1
        self.rankings = model.blocks.stated if model.summed else model.rankings
        self.tables = table_of(model.distance, self.rankings)
        self.columns = self.rankings.T[: model.items * (clusters > 1 and model.distance < CAYLEY)].copy()

    def chain(self, stream: Stream, orders: Ranks, point: Floats | None = None) -> Chain:
        """Without a `point`, the weights are equal, and each alpha is the likeliest if everyone joins the nearest."""
        model, clusters, (assessors, items) = self.model, self.clusters, self.model.rankings.shape
        distances = np.array([distances_to(model.distance, model.rankings, order) for order in orders])
        if point is None:
            point = np.zeros((clusters, RANKS))
            point[:, ALPHA] = likeliest_alpha(model, distances.min(axis=0).sum(), assessors)
            point[:, WEIGHT], point[:, SIZE], point[:, TOTAL] = (
                1 / clusters,
                assessors / clusters,
                distances.sum(axis=1),
            )
        step = min(1, 4 * math.sqrt(clusters / (assessors * items)))
        members = (clusters, assessors * (clusters > 1))
        return Chain(
            stream=stream,
            point=point.copy(),
            ranks=np.argsort(orders, axis=1).astype(np.int16),
            orders=orders.copy(),
            rankings=self.rankings.copy() if model.gaps.exist else self.rankings,
            labels=distances.argmin(axis=0).astype(np.int16),
            columns=self.columns.copy() if model.gaps.exist else self.columns,
            tables=np.zeros((clusters, *self.tables.shape[1:])) if self.changing else self.tables,
            known=np.full((2 * (_remembers(model) and not self.changing), items, items), np.nan),
            distances=np.zeros(members),
            chances=np.zeros(members),
            stale=np.ones(clusters, np.int64),
            trial=np.zeros((2, assessors * self.changing)),
            before=no_ranks(assessors * model.gaps.exist, items),
            spare=no_ranks(3, items),
            sums=np.tile(model.blocks.counts, (3, 1)),
            tuning=np.tile([math.log(min(1.5 + items / 20, items - 0.5))] * 2 + [math.log(step)], (clusters, 1)),
            rank_sums=np.zeros((clusters, items)),
            chance_sums=np.zeros(members),
            counts=np.zeros(2, np.int64),
        )

    def random_orders(self, stream: Stream) -> Ranks:
        orders = np.zeros((self.clusters, self.model.items), np.int64)
        for order in orders:
            shuffle(stream, order)
        return orders.astype(np.int16)

    def _trial(self, stream: Stream, orders: Ranks, sweeps: int) -> Trial:
        model, chain = self.model, self.chain(stream, orders)
        history = History(1, sweeps, self.clusters * (RANKS + model.items), 0)
        sweep(model, chain, no_ranks(0, model.items), sweeps, TRIAL_GAIN, history.tape(0))
        last = history.points[0, 2 * sweeps // 3 :, 0]
        return Trial(float(last.mean()), float(last.std()), chain.orders, chain.point)

    def search(self, seed: int, threads: int = 1) -> list[Trial]:
        """Short runs, the best first. A mixture's later ones start from the best so far, with one cluster made anew."""
        model, clusters = self.model, self.clusters
        most = min(16 + len(model.rankings) // 8, 48 * clusters) + 8 * (clusters - 1)
        affordable = SEARCH_COST / sweep_cost(model, clusters)
        count = int(np.clip(affordable / TRIAL_SWEEPS, 2 * clusters, most))
        sweeps = 2 * int(np.clip(affordable / count, FEWEST_TRIAL_SWEEPS / 2, TRIAL_SWEEPS / 2))
        own, good, trials = streams(seed, "search", count), good_orders(model) if clusters == 1 else [], list[Trial]()

        def attempt(number: int) -> Trial:
            rng = np.random.default_rng(own[number, :4])
            seeds = model.rankings[rng.integers(len(model.rankings), size=clusters)]
            orders = good[number][None] if number < len(good) else np.argsort(seeds, axis=1).astype(np.int16)
            if clusters > 1 and 3 * len(trials) > count:
                kept = np.arange(clusters) != rng.integers(clusters)
                orders[kept] = max(trials, key=lambda trial: trial.height).orders[kept]
            return self._trial(own[number], orders, sweeps)

        while len(trials) < count:
            stop_if_abandoned()
            trials.extend(mapped(attempt, range(len(trials), count)[:TRIALS_AT_ONCE], threads))
        return sorted(trials, key=lambda trial: -trial.height)


def rivals(trials: list[Trial], margin: float) -> list[Trial]:
    """The different modes within a margin of the best."""
    different: dict[frozenset, Trial] = {}
    for trial in trials:
        if trial.height >= trials[0].height - max(margin, 2 * trials[0].wobble):
            different.setdefault(frozenset(order.tobytes() for order in trial.orders), trial)
    return list(different.values())[:MOST_MODES]
