"""A partition with its clusters' parameters integrated out, and the Gibbs update of one row at a time."""

import math
from typing import NamedTuple

import numpy as np

from explorer.families.mixture.conditionals import covariance_law
from explorer.families.mixture.counting.moments import tally
from explorer.families.mixture.layout import COUNT, SUM, Model, stats_width
from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline, kernel_part, local
from explorer.numerics.random import Stream, categorical
from explorer.numerics.triangular import log_determinant
from explorer.numerics.vector import copy, exp

#: Slots after those of the clusters: four for any proposal's use, such as halves and their union, and an empty one.
FIRST, SECOND, UNION, _, EMPTY = range(-5, 0)
#: A row of `fits` is these three numbers, and then the cluster's posterior mean.
LOG_ROOT, HEIGHT, NARROWNESS, CENTRE = range(4)
UNSEATED = -1


class Setting(NamedTuple):
    """What a chain never changes. `log_v` is that of `PartitionPrior`, and ends with -inf to bound the count."""

    model: Model
    data: Floats
    log_v: Floats
    offset: float
    by_size: Floats


class Seating(NamedTuple):
    """Each row's cluster, and what follows from that. The clusters fill the first ``clusters[0]`` slots.

    `roots` are the Cholesky factors of the clusters' posterior scale matrices.
    """

    labels: Integers
    clusters: Integers
    stats: Floats
    fits: Floats
    roots: Floats

    @classmethod
    def empty(cls, rows: int, columns: int, most: int) -> "Seating":
        shapes = (stats_width(columns),), (CENTRE + columns,), (columns, columns)
        arrays = (np.zeros((most - FIRST, *shape)) for shape in shapes)
        return cls(np.full(rows, UNSEATED), np.zeros(1, np.int64), *arrays)


@kernel
def tabulate_sizes(model: Model, offset: float, by_size: Floats) -> None:
    """The part of `log_weight` that depends on a cluster's size alone."""
    columns = model.columns
    for size in range(len(by_size)):
        seen = model.power * size
        value = math.lgamma(size + offset) - math.lgamma(1 + offset) if size else 0.0
        value += columns / 2 * (model.dof * math.log(model.scale) - seen * math.log(math.pi))
        value -= columns / 2 * math.log1p(seen / model.mean_precision)
        for column in range(columns):
            value += math.lgamma((model.dof + seen - column) / 2) - math.lgamma((model.dof - column) / 2)
        by_size[size] = value


@kernel_inline
def log_weight(setting: Setting, seating: Seating, k: int) -> float:
    """A cluster's factor in the posterior: its marginal likelihood times its part of the partition's prior."""
    model, size = setting.model, seating.stats[k, COUNT]
    return setting.by_size[int(size)] - (model.dof + model.power * size) * seating.fits[k, LOG_ROOT]


@kernel_part
def refit(setting: Setting, seating: Seating, k: int) -> None:
    """Bring a slot up to date with its statistics."""
    model, stats, fit = setting.model, seating.stats, seating.fits[k]
    size, slot = int(stats[k, COUNT]), k if k >= 0 else k + len(stats)
    covariance_law(stats, stats, slot, 1.0, model, seating.roots[k])  # a conjugate law reads no theta
    precision = model.mean_precision + model.power * size
    fit[LOG_ROOT] = log_determinant(seating.roots[k])
    fit[HEIGHT] = setting.by_size[size + 1] - setting.by_size[size] - model.power * fit[LOG_ROOT]
    fit[NARROWNESS] = precision / (precision + 1)
    for column in range(model.columns):
        pulled = model.mean_precision * model.centre[column] + model.power * stats[k, SUM + column]
        fit[CENTRE + column] = pulled / precision


@kernel_inline
def _distance(data: Floats, row: int, seating: Seating, k: int, work: Floats) -> float:
    """Squared, from a cluster's mean, in units of its scale matrix."""
    result, roots = 0.0, seating.roots
    for column in range(len(data)):
        value = data[column, row] - seating.fits[k, CENTRE + column]
        for other in range(column):
            value -= roots[k, column, other] * work[other]
        work[column] = value = value / roots[k, column, column]
        result += value * value
    return result


@kernel_inline
def log_join(setting: Setting, seating: Seating, k: int, row: int, work: Floats) -> float:
    """How `log_weight` would grow if a row joined: the cluster's pull, times a Student's t density."""
    model, fits = setting.model, seating.fits
    stretch = math.log(1 + fits[k, NARROWNESS] * _distance(setting.data, row, seating, k, work))
    return fits[k, HEIGHT] - model.power * (model.dof + seating.stats[k, COUNT] + 1) / 2 * stretch


@kernel_inline
def _log_stay(setting: Setting, seating: Seating, k: int, row: int, work: Floats) -> float:
    """`log_join` for a row's own cluster without it, by the determinant lemma, so that staying needs no `refit`."""
    model, size = setting.model, int(seating.stats[k, COUNT])
    precision = model.mean_precision + size
    shrunk = max(1 - precision / (precision - 1) * _distance(setting.data, row, seating, k, work), 1e-16)
    density = (model.dof + size - 1) / 2 * math.log(shrunk) - seating.fits[k, LOG_ROOT]
    return setting.by_size[size] - setting.by_size[size - 1] + model.power * density


@kernel_part
def install(setting: Setting, seating: Seating, source: int, k: int) -> None:
    """Give slot k the cluster in another slot."""
    copy(seating.stats[source], seating.stats[k])
    refit(setting, seating, k)


@kernel_inline
def relabel(labels: Integers, old: int, new: int) -> None:
    for row in range(len(labels)):
        labels[row] = new if labels[row] == old else labels[row]


@kernel_part
def close(setting: Setting, seating: Seating, k: int) -> None:
    """Fill the slot of a cluster that has gone with the last cluster."""
    seating.clusters[0] -= 1
    if k < seating.clusters[0]:
        install(setting, seating, seating.clusters[0], k)
        relabel(seating.labels, seating.clusters[0], k)


@kernel_part
def reseat(setting: Setting, seating: Seating, stream: Stream, first: int, rows: int) -> None:
    """Redraw the clusters of some rows in turn, going round from `first`. A row that had none gets one."""
    labels, stats, data = seating.labels, seating.stats, setting.data
    weights, work = local(len(stats)), local(len(data))
    refit(setting, seating, len(stats) + EMPTY)
    for place in range(first, first + rows):
        row = place if place < len(labels) else place - len(labels)
        own = labels[row]
        if own != UNSEATED and stats[own, COUNT] == 1:
            close(setting, seating, own)
            own = UNSEATED
        count = seating.clusters[0]
        opening = setting.log_v[count + 1] - setting.log_v[count] if count else 0.0
        top = weights[count] = opening + log_join(setting, seating, len(stats) + EMPTY, row, work)
        for k in range(count):
            weights[k] = (
                _log_stay(setting, seating, k, row, work) if k == own else log_join(setting, seating, k, row, work)
            )
            top = max(top, weights[k])
        for k in range(count + 1):
            weights[k] = exp(weights[k] - top)
        labels[row] = chosen = categorical(stream, weights[: count + (opening > -np.inf)])
        if chosen == own:
            continue
        if chosen == count:
            stats[chosen] = 0.0
            seating.clusters[0] += 1
        for k, sign in ((chosen, 1.0), (own, -1.0)):
            if k != UNSEATED:
                tally(data, row, sign, stats[k])
                refit(setting, seating, k)
