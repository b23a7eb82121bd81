"""Simulators and likelihoods written from the manual's definitions, where the product's own have none to rank."""

import itertools
from functools import cache
from types import SimpleNamespace

import numpy as np
from scipy import special
from scipy.spatial.distance import pdist

import explorer as ex
from explorer.core.generative import Dataset, Generative, pinned
from explorer.families.dimension.classes import Classes
from explorer.families.mallows.generative import RankingData
from explorer.families.mallows.state import ALPHA, RANKS, WEIGHT, by_cluster
from explorer.families.mixture.generative import components_from_prior
from explorer.families.mixture.layout import MEAN
from explorer.families.network.generative import Graphs
from explorer.families.potts.generative import PottsData


def read_by(generative, problem):
    return pinned(problem, generative=f"{__name__}:{generative.__name__}")


def swaps_to_sort(order):
    order, swaps = list(order), 0
    for place in range(len(order)):
        if (found := order.index(place)) != place:
            order[found], order[place], swaps = order[place], place, swaps + 1
    return swaps


def longest_rise(order):
    rises = []
    for value in order:
        rises.append(1 + max((rise for rise, earlier in zip(rises, order, strict=False) if earlier < value), default=0))
    return max(rises)


#: Of a ranking's ranks, taken in the order of the consensus.
DISTANCES = {
    "footrule": lambda ranks: sum(abs(rank - place) for place, rank in enumerate(ranks)),
    "spearman": lambda ranks: sum((rank - place) ** 2 for place, rank in enumerate(ranks)),
    "hamming": lambda ranks: sum(rank != place for place, rank in enumerate(ranks)),
    "kendall": lambda ranks: sum(first > second for first, second in itertools.combinations(ranks, 2)),
    "cayley": swaps_to_sort,
    "ulam": lambda ranks: len(ranks) - longest_rise(ranks),
}


@cache
def every_ranking(items, distance):
    """The rankings, and by consensus the distance of each."""
    every = np.array(list(itertools.permutations(range(items))), np.int16)
    return every, {
        tuple(centre): [DISTANCES[distance](each) for each in every[:, centre.argsort()].tolist()] for centre in every
    }


class EveryRanking(RankingData):
    """A ranking's chance is proportional to exp(-α d / n)."""

    def __init__(self, problem):
        super().__init__(problem)
        self.every, self.distances = every_ranking(self.items, problem.distance)

    def chances(self, points):
        rows = by_cluster(points, self.items)
        distances = np.array([[self.distances[tuple(row[RANKS:])] for row in point] for point in rows])
        within = special.softmax(-rows[..., ALPHA, None] * distances / self.items, axis=2)
        return np.sum(rows[..., WEIGHT, None] * within, axis=1)

    def simulate(self, point, rng):
        ranks = rng.choice(self.every, len(self.rankings.ranks), p=self.chances(point[None])[0])
        return self._dataset(self.rankings.seen_of(ranks, rng))

    def log_likelihood(self, points):
        seen = self.rankings
        if seen.pairs is None:
            blocks = np.indices(seen.ranks.shape)[1] if seen.complete else seen.blocks
            agrees = np.all(blocks[:, self.every] == np.take_along_axis(blocks, seen.ranks, 1)[:, None], axis=2)
        else:
            agrees, (who, better, worse) = np.ones((len(seen.ranks), len(self.every)), bool), seen.pairs.T
            np.logical_and.at(agrees, who, (self.every[:, better] < self.every[:, worse]).T)
        return np.log(self.chances(points) @ agrees.T).sum(axis=1)


def like_pairs(labels):
    return sum(np.sum(np.diff(labels, axis=axis) == 0, axis=(-2, -1)) for axis in (-2, -1))


@cache
def every_lattice(labels, shape):
    every = np.array(list(itertools.product(range(labels), repeat=shape[0] * shape[1]))).reshape(-1, *shape)
    return every, like_pairs(every)


class EveryLattice(PottsData):
    """A lattice's chance is proportional to exp(β S). A pixel has one channel, and is normal about its label's mean."""

    def __init__(self, problem):
        super().__init__(problem)
        self.every, self.alike = every_lattice(self.lattice.labels, self.lattice.inside.shape)

    def simulate(self, point, rng):
        labels, scene = rng.choice(self.every, p=special.softmax(point[0] * self.alike)), self.scene
        if not scene.hidden:
            return self._dataset(labels[None].astype(float))
        return self._dataset(scene.centre + scene.unit * rng.normal(point[1:-1][labels], point[-1] ** -0.5)[None])

    def log_likelihood(self, points):
        beta, means, precision, counts = points[:, :1], points[:, 1:-1], points[:, -1:], np.bincount(self.alike)
        log_constant = special.logsumexp(beta * np.arange(len(counts)), b=counts, axis=1)
        if not self.scene.hidden:
            return beta[:, 0] * like_pairs(self.scene.labels.astype(int)) - log_constant
        pixels = self.scene.pixels.ravel()
        terms = (np.log(precision)[..., None] - precision[..., None] * (pixels[:, None] - means[:, None]) ** 2) / 2
        members = np.eye(self.lattice.labels)[self.every].reshape(len(self.every), -1)
        return special.logsumexp(beta * self.alike + terms.reshape(len(points), -1) @ members.T, axis=1) - log_constant


class EveryGraph(Graphs):
    def log_likelihood(self, points):
        census, observed = self.problem.census(), self.problem.field().statistic
        return points @ observed - special.logsumexp(points @ census.statistics.T + census.log_counts, axis=1)


class RepelledOverfitted(ex.Overfitted):
    """It draws from the repulsive prior by rejection, which only a few components allow."""

    def draw_components(self, problem, count, rng):
        while True:
            theta = components_from_prior(problem.model, rng)
            apart = pdist(theta[:, MEAN : MEAN + problem.model.columns]) / self.repulsion_range
            if rng.random() < np.prod(1 - np.exp(-(apart**2))):
                return theta[:count]


class RatiosAndNeighbours(Generative):
    """Hidalgo's own model, in which ratios and neighbours are independent given the classes. No cloud is like that."""

    def __init__(self, view):
        super().__init__(view.problem)
        self.method, self.count, self.rows = view.method, view.method.components, view.problem.sample_size

    def from_prior(self, rng):
        dimensions = rng.gamma(self.method.prior_shape, 1 / self.method.prior_rate, self.count)
        weights = rng.dirichlet(np.ones(self.count))
        return np.r_[dimensions, weights, rng.choice(self.count, self.rows, p=weights)]

    def simulate(self, point, rng):
        labels, zeta, wanted = point[2 * self.count :].astype(int), self.method.zeta, self.method.neighbours
        alike, nearest = np.arange(wanted + 1), []
        for row, label in enumerate(labels):
            own, other = np.setdiff1d(np.flatnonzero(labels == label), row), np.flatnonzero(labels != label)
            odds = (
                special.comb(len(own), alike) * special.comb(len(other), wanted - alike) * (zeta / (1 - zeta)) ** alike
            )
            taken = rng.choice(alike, p=odds / odds.sum())
            nearest.append(np.r_[rng.permutation(own)[:taken], rng.permutation(other)[: wanted - taken]])
        return Dataset(rng.exponential(1 / point[labels]), raw=np.array(nearest))

    def given(self, data):
        found = np.exp(data.values[:, None] * np.arange(5)), data.raw
        search = SimpleNamespace(found=lambda threads: found)
        cloud = SimpleNamespace(rows=self.rows, columns=1, blur=0.0, notes=(), search=lambda count: search)
        return pinned(self.problem, cloud=cloud, drawn=data)

    def quantities(self, points):
        dimensions, weights, labels = np.split(points, [self.count, 2 * self.count], axis=1)
        labels, order = labels.astype(int), dimensions.argsort(axis=1)
        return {
            "dimension": np.take_along_axis(dimensions, order, 1),
            "weight": np.take_along_axis(weights, order, 1),
            "rows of the lowest dimension": np.sum(labels == order[:, :1], axis=1),
            "like neighbours": np.sum(labels[:, self.problem.drawn.raw] == labels[..., None], axis=(1, 2)),
        }

    def log_likelihood(self, points):
        own = np.take_along_axis(points, points[:, 2 * self.count :].astype(int), 1)
        return np.sum(np.log(own) - own * self.problem.drawn.values, axis=1)


class DrawnClasses(Classes):
    generative = f"{__name__}:RatiosAndNeighbours"


class DrawnHidalgo(ex.Hidalgo):
    def view_of(self, problem):
        return DrawnClasses(problem, self)
