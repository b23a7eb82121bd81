"""A mixture of Student t laws fitted to draws, which every general sampler proposes from.

A little of the prior is always mixed in, so that importance weights are bounded by a multiple of the likelihood.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.numerics import gaussian
from explorer.numerics.clusters import cluster
from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part, local, local_matrix
from explorer.numerics.packs import WIDTH, pack, repeated, unpack
from explorer.numerics.random import Stream, categorical, fill_normal, log_gamma, uniform
from explorer.numerics.vector import dot, exp, log, log_sum
from explorer.numerics.weights import resample

PRIOR_SHARE = 0.02
EVEN_SHARE = 0.1  # spread equally, so that a faint mode is still visited


class Proposals(NamedTuple):
    """Mixture m is the prior with weight ``prior_shares[m]``, and components ``starts[m]`` to ``starts[m + 1]``."""

    starts: Integers
    prior_shares: Floats
    weights: Floats
    log_constants: Floats
    means: Floats
    roots: Floats
    whiteners: Floats

    def draw(self, stream: Stream, count: int) -> Floats:
        z = np.empty((count, self.means.shape[1]))
        _draw_rows(self, stream, z)
        return z

    def widened(self, factor: float) -> "Proposals":
        log_constants = self.log_constants - self.means.shape[1] * math.log(factor)
        return self._replace(log_constants=log_constants, roots=self.roots * factor, whiteners=self.whiteners / factor)

    def log_density(self, z: Floats) -> Floats:
        out = np.empty(z.shape[:-1])
        fill_log_densities(self, np.ascontiguousarray(z).reshape(-1, z.shape[-1]), out.reshape(-1))
        return out


def prior_only(dimension: int) -> Proposals:
    return student_mixture(np.ones(1), np.zeros((1, dimension)), np.eye(dimension)[None], prior_share=1.0)


def fitted(z: Floats, log_weights: Floats | None = None, threads: int = 1) -> Proposals:
    """One mixture for weighted draws (count, dimension), with a component for each cluster among them."""
    dimension, most = z.shape[1], max(2000, 150 * z.shape[1])
    chosen = resample(np.zeros(len(z)) if log_weights is None else log_weights, min(most, 4 * len(z)), 0.5)
    # Copies of one point would pass for a tight cluster, so they count in the moments but not in the clustering.
    keys, copies = z[chosen, 0], np.empty(len(chosen))
    rows = np.empty_like(chosen)
    distinct = _count_copies(chosen, keys, keys.argsort(), rows, copies)
    points, copies = z[rows[:distinct]], copies[:distinct]
    if len(points) < dimension + 3:
        spread = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 0.1)
        return student_mixture(np.ones(1), points.mean(axis=0)[None], np.diag(spread)[None], PRIOR_SHARE)
    labels, sizes, *_ = cluster(points, threads)
    masses = np.bincount(labels, copies)
    means, offsets, ends = np.zeros((len(sizes), dimension)), np.empty(points.shape), np.zeros(len(sizes), np.int64)
    _weigh_offsets(np.ascontiguousarray(points, float), labels, sizes, copies / masses[labels], means, offsets, ends)
    groups = [offsets[end - size : end] for end, size in zip(ends, sizes, strict=True)]
    covariances = np.array([group.T @ group * (1 + (dimension + 2) / len(group)) for group in groups])
    diagonal = np.einsum("cii->ci", covariances)
    diagonal += 1e-12 * diagonal + 1e-30 * (1 + means**2)
    weights = (1 - EVEN_SHARE) * masses / masses.sum() + EVEN_SHARE / len(masses)
    return student_mixture(weights, means, np.linalg.cholesky(covariances).astype(float), PRIOR_SHARE)


@kernel
def _count_copies(chosen: Integers, keys: Floats, order: Integers, rows: Integers, copies: Floats) -> int:
    """How many distinct keys there are. For each, in `order`, the first row that has it and how often it is chosen."""
    last = -1
    for place in range(len(order)):
        row = chosen[order[place]]
        if place == 0 or keys[order[place]] != keys[order[place - 1]]:
            last += 1
            rows[last], copies[last] = row, 0
        rows[last], copies[last] = min(rows[last], row), copies[last] + 1
    return last + 1


@kernel
def _weigh_offsets(
    points: Floats, labels: Integers, sizes: Integers, shares: Floats, means: Floats, offsets: Floats, ends: Integers
) -> None:
    """Each cluster gets its mean, and a block of `offsets` whose product with itself is its covariance."""
    for label in range(1, len(sizes)):
        ends[label] = ends[label - 1] + sizes[label - 1]
    for row, label in enumerate(labels):
        point, mean, share = points[row], means[label], shares[row]
        for i in range(len(point)):
            mean[i] += share * point[i]
    for row, label in enumerate(labels):
        point, mean, offset, scale = points[row], means[label], offsets[ends[label]], math.sqrt(shares[row])
        for i in range(len(point)):
            offset[i] = scale * (point[i] - mean[i])
        ends[label] += 1


def student_mixture(weights: Floats, means: Floats, roots: Floats, prior_share: float) -> Proposals:
    dimension = means.shape[1]
    dof = degrees_of_freedom(dimension)
    constant = math.lgamma((dof + dimension) / 2) - math.lgamma(dof / 2) - dimension / 2 * math.log(dof * math.pi)
    with np.errstate(divide="ignore"):
        log_constants = constant + np.log((1 - prior_share) * weights) - np.log(np.einsum("cii->ci", roots)).sum(axis=1)
    ends, whiteners = np.array([0, len(weights)]), np.ascontiguousarray(np.linalg.inv(roots))
    return Proposals(ends, np.array([prior_share]), weights, log_constants, means, roots, whiteners)


def blended(main: Proposals, others: Sequence[Proposals], share: float) -> Proposals:
    """One mixture, in which the others divide a share of the weight."""
    shares = [1 - share * bool(others)] + [share / max(len(others), 1)] * len(others)
    weights = np.concatenate([part * each.weights for part, each in zip(shares, [main, *others], strict=True)])
    every = stacked([main, *others])
    return student_mixture(weights, every.means, every.roots, PRIOR_SHARE)


def stacked(mixtures: Sequence[Proposals]) -> Proposals:
    starts = np.cumsum([0, *(len(mixture.weights) for mixture in mixtures)])
    return Proposals(starts, *(np.concatenate(parts) for parts in list(zip(*mixtures, strict=True))[1:]))


@kernel
def degrees_of_freedom(dimension: int) -> float:
    """Fixed tails would be far too heavy in many dimensions, where the radius of a Gaussian hardly varies."""
    return 6.0 + 2 * dimension


@kernel_part
def _displace(root: Floats, origin: Floats, scale: float, stream: Stream, out: Floats) -> None:
    fill_normal(stream, out)
    for i in range(len(out) - 1, -1, -1):
        out[i] = origin[i] + scale * dot(root[i, : i + 1], out)


@kernel_inline
def _component(proposals: Proposals, mixture: int, stream: Stream) -> int:
    first = proposals.starts[mixture]
    return first + categorical(stream, proposals.weights[first : proposals.starts[mixture + 1]])


@kernel_inline
def draw(proposals: Proposals, mixture: int, stream: Stream, out: Floats) -> None:
    if uniform(stream) < proposals.prior_shares[mixture]:
        fill_normal(stream, out)
    else:
        component, half = _component(proposals, mixture, stream), degrees_of_freedom(len(out)) / 2
        scale = math.sqrt(half) * math.exp(-log_gamma(stream, half) / 2)
        _displace(proposals.roots[component], proposals.means[component], scale, stream, out)


@kernel_inline
def random_step(proposals: Proposals, mixture: int, origin: Floats, scale: float, stream: Stream, out: Floats) -> None:
    """A symmetric step, shaped like a component that is chosen without regard to the origin."""
    _displace(proposals.roots[_component(proposals, mixture, stream)], origin, scale, stream, out)


@kernel_inline
def _log_t(distance: float, dimension: int) -> float:
    """Less its constant, at this squared distance from the mean."""
    dof = degrees_of_freedom(dimension)
    return -(dof + dimension) / 2 * log(1 + distance * (1 / dof))


@kernel_part
def log_density(proposals: Proposals, mixture: int, z: Floats) -> float:
    first = proposals.starts[mixture]
    log_constants = proposals.log_constants[first : proposals.starts[mixture + 1]]
    terms, offset = local(len(log_constants) + 1), local(len(z))
    for place in range(len(log_constants)):
        mean, whitener, distance = proposals.means[first + place], proposals.whiteners[first + place], 0.0
        for i in range(len(z)):
            offset[i] = z[i] - mean[i]
        for i in range(len(z)):
            distance += dot(whitener[i, : i + 1], offset) ** 2
        terms[place] = distance
    for place in range(len(log_constants)):  # apart, so that it vectorises
        terms[place] = log_constants[place] + _log_t(terms[place], len(z))
    terms[-1] = math.log(proposals.prior_shares[mixture]) + gaussian.log_density(z)
    return log_sum(terms)


@kernel
def _draw_rows(proposals: Proposals, stream: Stream, z: Floats) -> None:
    for row in range(len(z)):
        draw(proposals, 0, stream, z[row])


@kernel
def fill_log_densities(proposals: Proposals, z: Floats, out: Floats) -> None:
    """`log_density` of the first mixture at each row, for a pack of rows at a time."""
    dimension, components = z.shape[1], proposals.starts[1]
    columns, offsets = local_matrix(dimension, WIDTH), local_matrix(dimension, WIDTH)
    terms, highest, sums = local_matrix(components + 1, WIDTH), local(WIDTH), local(WIDTH)
    prior_constant = math.log(proposals.prior_shares[0]) - dimension * gaussian.HALF_LOG_2PI
    for first in range(0, len(z), WIDTH):
        rows, results = z[first : first + WIDTH], out[first : first + WIDTH]
        prior = repeated(prior_constant)
        for i in range(dimension):
            unpack(repeated(0.0), columns[i])
            for k in range(len(rows)):
                columns[i, k] = rows[k, i]
        for i in range(dimension):  # apart, because a vector is slow to load straight after its parts are stored
            prior += repeated(-0.5) * pack(columns[i]) * pack(columns[i])
        unpack(prior, terms[components])
        unpack(prior, highest)

        for component in range(components):
            mean, whitener, distances = proposals.means[component], proposals.whiteners[component], repeated(0.0)
            for i in range(dimension):
                unpack(pack(columns[i]) - repeated(mean[i]), offsets[i])
                whitened = repeated(0.0)
                for j in range(i + 1):
                    whitened += repeated(whitener[i, j]) * pack(offsets[j])
                distances += whitened * whitened
            unpack(distances, terms[component])
        for component in range(components):
            log_constant = proposals.log_constants[component]
            for k in range(WIDTH):
                terms[component, k] = log_constant + _log_t(terms[component, k], dimension)
                highest[k] = max(highest[k], terms[component, k])

        unpack(repeated(0.0), sums)
        for component in range(components + 1):
            for k in range(WIDTH):
                sums[k] += exp(terms[component, k] - highest[k])
        for k in range(len(results)):
            results[k] = highest[k] + log(sums[k])
