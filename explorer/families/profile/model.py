"""The model as kernels see it: its priors, the data as arrays, and the layout of a chain's state."""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from explorer.families.profile.cohort import Cohort
from explorer.numerics.jit import Floats, Integers
from explorer.numerics.random import Stream

#: Levels and fixed effects have Student's t prior, and the concentration a gamma prior of rate 1.
FREEDOM, WIDTH, CONCENTRATION_SHAPE = 7.0, 2.5, 2.0
#: Within a cluster, a standardised covariate has an inverse-gamma variance, and a mean that is worth WORTH rows.
SHAPE, SCALE, WORTH = 2.0, 0.5, 0.1
#: The inverse-gamma prior on the variance of a standardised outcome.
NOISE_SHAPE, NOISE_SCALE = 1.0, 0.05

#: A point holds these, then the fixed effects, then each covariate's relevance.
COUNT, CONCENTRATION, NOISE, EFFECTS = range(4)
#: A cluster's tallies and its tables start with these. Then each discrete covariate has a cell for each category and
#: one for a gap, and each continuous covariate has `SPAN` cells.
SIZE, AGAINST_NO, AGAINST_YES, LEVEL, POWER, HEAD = range(6)
SPAN = 5
#: Slots beyond the clusters: an empty cluster, or the two halves and the whole of a split.
SPARE = 3


class Model(NamedTuple):
    #: (rows, discrete covariates): the cell that each value counts in.
    cells: NDArray[np.uint32]
    #: Each discrete covariate's first cell, and then the first of the continuous ones.
    firsts: Integers
    #: By cell, one over the category's frequency among all rows.
    rarity: Floats
    #: (rows, continuous covariates), with NaN in the gaps, and which of those covariates have any.
    values: Floats
    has_gaps: NDArray[np.bool_]
    #: The outcome is 0 wherever `known` is.
    outcome: Floats
    known: Floats
    fixed: Floats
    log_factorials: Floats
    #: By a cluster's size, the part of a continuous covariate's log marginal that depends on nothing else.
    log_normalisers: Floats
    binary: bool
    feedback: bool
    selection: bool
    learns_concentration: bool


def model_of(cohort: Cohort, feedback: bool, selection: bool, learns_concentration: bool) -> Model:
    categories = np.array([len(each) for each in cohort.frequencies], np.int64)
    firsts = HEAD + np.cumsum(np.r_[0, categories + 1])
    sizes = np.arange(cohort.rows + categories.max(initial=0) + 2)
    normalisers = gammaln(SHAPE + sizes / 2) - np.log(WORTH + sizes) / 2
    return Model(
        cells=np.ascontiguousarray(firsts[:-1] + np.where(cohort.codes < 0, categories, cohort.codes), np.uint32),
        firsts=firsts,
        rarity=1 / np.concatenate([np.ones(HEAD), *(np.r_[each, 1] for each in cohort.frequencies)]),
        values=np.array(cohort.values, order="C"),
        has_gaps=np.isnan(cohort.values).sum(axis=0) > 0,
        outcome=np.nan_to_num(cohort.outcome),
        known=np.isfinite(cohort.outcome).astype(float),
        fixed=np.array(cohort.fixed, order="C"),
        log_factorials=gammaln(sizes + 1),
        log_normalisers=normalisers - normalisers[0] + SHAPE * np.log(SCALE),
        binary=cohort.binary,
        feedback=feedback,
        selection=selection,
        learns_concentration=learns_concentration,
    )


class Chain(NamedTuple):
    """What lasts from one sweep to the next. The clusters fill the first slots."""

    stream: Stream
    #: The outcome's parameters have their own, so that without feedback the outcome cannot touch the partition.
    outcome_stream: Stream
    point: Floats
    labels: Integers
    #: By slot, the log odds or the mean of the outcome.
    levels: Floats


class Bench(NamedTuple):
    """Working space, all of which a sweep derives from its `Chain`."""

    #: (slots, covariates): whether a cluster has a distribution of its own.
    uses: NDArray[np.bool_]
    tallies: Floats
    #: (2, cells, slots): what predicts a row that is outside a cluster, and one that is in it.
    tables: Floats
    weights: Floats
    #: The rows, cluster by cluster, and where each cluster starts among them.
    order: Integers
    starts: Integers
    #: (3, rows): those of a split or merge, and of its two halves.
    moving: Integers
    #: What the fixed effects add to each row, and the odds that they alone give against its binary outcome.
    offsets: Floats
    against: Floats
    #: (fixed effects + 4, rows).
    by_row: Floats


def bench_for(model: Model, chain: Chain) -> Bench:
    (rows, continuous), slots = model.values.shape, len(chain.levels)
    cells = model.firsts[-1] + SPAN * continuous
    return Bench(
        uses=np.zeros((slots, model.cells.shape[1] + continuous), bool),
        tallies=np.zeros((slots, cells)),
        tables=np.zeros((2, cells, slots)),
        weights=np.zeros((3 + len(model.fixed), slots)),
        order=np.zeros(rows, np.int64),
        starts=np.zeros(slots + 1, np.int64),
        moving=np.zeros((3, rows), np.int64),
        offsets=np.zeros(rows),
        against=np.zeros(rows),
        by_row=np.zeros((len(model.fixed) + 4, rows)),
    )
