"""The Gibbs sampler for Gaussian mixtures (Diebolt and Robert 1994).

A sweep allocates every observation to a component, and then redraws the weights, covariances and means given those
allocations. It also adds a term to Chib's estimate, and now and then tries a jump between modes. Where warm-up shows
that it pays, each sweep tries a leap within its mode, and only every other one does the rest.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from explorer.core.result import Result
from explorer.families.mixture import chib, jumps, leaps, search
from explorer.families.mixture.conditionals import update
from explorer.families.mixture.layout import Model, stats_width
from explorer.families.mixture.likelihood import ALLOCATE, log_likelihood_of, summarise
from explorer.numerics.batch_means import RunningEstimate, log_product_of_means
from explorer.numerics.history import History, Tape, record
from explorer.numerics.jit import Floats, kernel, local, local_integers, local_matrix
from explorer.numerics.random import Stream, shuffle, streams
from explorer.numerics.vector import copy
from explorer.samplers.chains import ChainRun, final
from explorer.samplers.gibbs import Gibbs

if TYPE_CHECKING:
    from explorer.families.mixture.problem import Mixture


@kernel
def _sweeps(
    theta: Floats,
    model: Model,
    data: Floats,
    stream: Stream,
    mode_thetas: Floats,
    mode_stats: Floats,
    anchor: Floats,
    ordinates: Floats,
    fit: Floats,
    tape: Tape,
    count: int,
) -> None:
    stats = local_matrix(model.components, stats_width(model.columns))
    point, log_likelihood = local(theta.size), np.nan
    spare, rank = local_matrix(2 * len(theta), theta.shape[1]), local_integers(len(theta))
    for step in range(count):
        if fit.size:
            if np.isnan(log_likelihood):
                log_likelihood = log_likelihood_of(theta, model, data)
            log_likelihood = leaps.leap(theta, log_likelihood, model, data, stream, fit)
        updating = not fit.size or (tape.first + step) % leaps.LEAPS_PER_UPDATE == 0
        if updating:
            log_likelihood = summarise(theta, model, data, stream, ALLOCATE, stats)
            if tape.log_sums.size:
                chib.log_ordinates(anchor, theta, stats, model, ordinates)
        copy(theta, point)
        record(tape, step, point, log_likelihood, ordinates[0, : tape.log_sums.shape[1]])
        if updating:
            update(stream, theta, stats, model.components, 1.0, model)
            if len(mode_thetas) > 1 and (tape.first + step) % jumps.SWEEPS_PER_JUMP == 0:
                jumps.jump(theta, model, data, stream, mode_thetas, mode_stats, stats, spare, rank)
            log_likelihood = np.nan


class MixtureGibbs(ChainRun):
    """The first round of warm-up ends by listing modes, and the last by choosing Chib's anchor and any leaps."""

    def __init__(self, problem: "Mixture", method: Gibbs, seed: int, threads: int) -> None:
        self.model, self.data = problem.model, problem.sample.standardised
        self.streams, self.shared_stream = streams(seed, "gibbs", method.chains), streams(seed, "warm-up", 1)[0]
        self.trials: list[search.Trial] = []
        self.thetas = [self._start(stream, method.search) for stream in self.streams]
        self.modes = self._stacked([])
        self.anchors, self.anchor_height = np.array(self.thetas), np.nan
        #: Each chain's latest terms of Chib's estimate, which stand until its next update.
        self.ordinates = np.zeros((method.chains, 1, 2))
        self.rough_evidence, self.fits = math.inf, [leaps.NO_FIT] * method.chains
        super().__init__(problem, method, seed, threads, [method.warmup // 10, method.warmup])

    def _start(self, stream: Stream, searched: bool) -> Floats:
        if searched:
            found = search.trials(self.model, self.data, stream)
            self.trials += found
            labels = np.empty(self.model.components, np.int64)
            shuffle(stream, labels)  # the search tends to give label 0 to the largest group
            return found[0].theta[labels]
        theta = self.model.blank_theta()
        update(stream, theta, self.model.blank_stats(), len(theta), 0.0, self.model)
        return theta

    def _stacked(self, modes: list[search.Trial]) -> tuple[Floats, Floats]:
        thetas = np.reshape([mode.theta for mode in modes], (-1, *self.model.blank_theta().shape))
        return thetas, np.reshape([mode.stats for mode in modes], (-1, *self.model.blank_stats().shape))

    def _new_history(self) -> History:
        terms = 0 if np.isnan(self.anchor_height) else 2
        return History(self.method.chains, self.method.keep, self.thetas[0].size, terms)

    def _sweep(self, chain: int, count: int) -> None:
        own = self.thetas[chain], self.model, self.data, self.streams[chain]
        chibs = self.anchors[chain : chain + 1], self.ordinates[chain]
        _sweeps(*own, *self.modes, *chibs, self.fits[chain], self.history.tape(chain), count)

    def _adapt(self) -> None:
        if self.trials:
            setting = self.model, self.data, self.shared_stream
            self.modes = self._stacked(
                jumps.with_ways_out(jumps.rival_modes(self.trials, *setting), self.thetas, *setting)
            )
            self.trials = []
        if not self.warming_up and self.method.search:
            self.fits = [
                leaps.worthwhile_fit(self.model.thetas(points), values, self.model, self.data, self.shared_stream)
                for points, values in zip(*self.history.draws(), strict=True)
            ]
        if not self.warming_up and self.model.components <= chib.MOST_COMPONENTS:
            self.anchors, self.anchor_height, _ = self._choose_anchors()

    def _choose_anchors(self) -> tuple[Floats, float, float]:
        points, log_likelihood = self.history.draws()
        return chib.choose_anchors(self.model.thetas(points), log_likelihood, self.model, self.data, self.shared_stream)

    def _swept(self) -> None:
        if self.steps == self.planned and not np.isnan(self.anchor_height):
            self.rough_evidence = self._choose_anchors()[2]

    def _sweep_cost(self) -> tuple[int, float]:
        permanent = 2**self.model.components * self.model.components * (self.model.components <= chib.MOST_COMPONENTS)
        return 1, self.problem.cost + permanent

    def _evidence(self, quick: bool) -> dict[str, RunningEstimate]:
        if np.isnan(self.anchor_height):
            return {}
        reciprocals = self.history.log_means() - self.anchor_height  # each term's mean is 1 / Z
        estimates = {}
        for name, term in (("corrected Chib", chib.CORRECTED), ("plain Chib", chib.PLAIN)):
            running = log_product_of_means(reciprocals[..., term : term + 1], self.history.stride)
            estimates[name] = running._replace(value=-running.value)
        return estimates

    def _annotate(self, result: Result) -> None:
        result.extras["plain_chib"] = final(result.traces["evidence"].get("plain Chib"))
        result.traces["evidence gap"] = f"log {self.model.components}!", math.lgamma(self.model.components + 1)
        result.advice = "Use tempering, which crosses between modes, or raise sweeps."
        if self.model.components > chib.MOST_COMPONENTS:
            result.remarks.append(
                f"No evidence: Chib's correction is too dear above {chib.MOST_COMPONENTS} components. Use tempering."
            )
        elif not self.method.warmup:
            result.remarks.append("No evidence: Chib's estimate needs some warm-up to choose its anchor.")
        elif (found := result.log_evidence) and (
            found.se > chib.LARGEST_ERROR or found.value > self.rough_evidence + chib.LOST_ANCHOR
        ):
            result.log_evidence = result.extras["plain_chib"] = None
            result.traces["evidence"] = {}
            result.remarks.append("No evidence: too few sweeps come near Chib's anchor. Use tempering.")
