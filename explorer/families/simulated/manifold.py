"""A scientific model as a curve among auxiliary ones: two ways to fit it, and a prior that is relaxed around it."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from explorer.core.method import Method
from explorer.core.result import Result, Work
from explorer.core.run import Run, seed_of
from explorer.core.settings import Count, Positive
from explorer.families.simulated.curved_normal import CURVE, HIGH, LOW, normal_log_likelihood
from explorer.numerics.jit import Floats
from explorer.samplers.abc.rejection import ABCRejection
from explorer.samplers.presets import ScientificModel
from explorer.simulators.auxiliary.replicas import Replicas

KNOTS, CURVE_VALUES, ALONG, ACROSS = 10, 8000, 181, 61
#: ABC's table, in batches. Its last rows serve as data sets of known truth, against its first.
SIMULATIONS, BATCH, TRIALS, TRIALS_AT_ONCE, REFERENCE, NEAREST = 100_000, 5000, 600, 12, 30_000, 300
PILOT_STEPS, SWEEPS_AT_ONCE = 5, 25


class Manifold(Method):
    """The scientific model and ABC on the same estimates, with the curve of fits that the simulator can produce."""

    key = "manifold"
    cites = "gallant2009, drovandi2015, pritchard1999, dau2022"
    label = "Both"
    needs = frozenset({CURVE, "a simulator"})
    plots = ("manifold", "two-posteriors", "drift", "coverage", "summary-cloud")
    reporting = ("relaxation",)

    relaxation = Positive(
        0.15,
        bounds=(1e-3, 10),
        softbounds=(0.01, 2),
        doc="How far from the curve the relaxed prior lets a mean and standard deviation stray.",
    )
    replicates = Count(
        40, bounds=(1, 10**4), softbounds=(1, 200), doc="How many times as long as the data each simulation is."
    )

    def begin(self, problem: Any, seed: int, threads: int) -> "ManifoldRun":
        return ManifoldRun(problem, self, seed, threads)


class Relaxed(NamedTuple):
    """A posterior over normal laws, on a grid that runs along the curve and across it."""

    means: Floats
    sds: Floats
    weights: Floats


class Curve(NamedTuple):
    """The normal laws that fit long simulations, at evenly spaced thetas, and the data's size and own estimates."""

    thetas: Floats
    means: Floats
    sds: Floats
    size: int
    estimate: Floats

    def beside(self, offsets: Floats) -> tuple[Floats, Floats]:
        """Means and sds (thetas, offsets) so far from the curve. It is straight, so each is nearest its own theta."""
        along = np.array([self.means[-1] - self.means[0], self.sds[-1] - self.sds[0]])
        along /= np.hypot(*along)
        return self.means[:, None] - along[1] * offsets, self.sds[:, None] + along[0] * offsets

    def relaxed(self, relaxation: float) -> Relaxed:
        """Under a prior that is theta's at the nearest point of the curve, times a normal in the distance to it."""
        mean, sd = self.estimate
        gap, spread = (sd - mean) / np.sqrt(2), 4 * min(relaxation, 1.5 * max(sd, abs(mean)) / np.sqrt(self.size))
        low, high = max(min(gap, 0), -10 * relaxation) - spread, min(max(gap, 0), 10 * relaxation) + spread
        means, sds = self.beside(offsets := np.linspace(low, high, ACROSS))
        logs = (
            normal_log_likelihood(self.size, mean, sd, means, np.maximum(sds, 1e-9)) - (offsets / relaxation) ** 2 / 2
        )
        return Relaxed(means, sds, special.softmax(logs))

    def ranks(self, thetas: Floats, estimates: Floats) -> Floats:
        """For samples with these estimates, the posterior probability below each one's theta, by quadrature."""
        logs = normal_log_likelihood(self.size, estimates[:, :1], estimates[:, 1:], self.means, self.sds)
        weights, spacing = special.softmax(logs, axis=1), self.thetas[1] - self.thetas[0]
        return np.sum(weights * np.clip((thetas[:, None] - self.thetas) / spacing + 0.5, 0, 1), axis=1)


def traced(problem: Any, replicas: Replicas) -> Curve:
    """From the same random numbers at every theta, so that the curve is smooth."""
    z, fitter = special.ndtri(np.linspace(1e-9, 1 - 1e-9, KNOTS))[:, None], replicas.indirect.fitter
    count = max(20, CURVE_VALUES // replicas.width)
    fits = np.array([fitter.fit(replicas.alike(each, count))[0][0] for each in z])
    thetas, knots = LOW + (HIGH - LOW) * (np.arange(ALONG) + 0.5) / ALONG, replicas.points(z)[:, 0]
    means, sds = (np.interp(thetas, knots, each) for each in fits.T)
    return Curve(thetas, means, sds, problem.sample_size, fitter.estimate)


class ManifoldRun(Run):
    """Steps alternate between ABC, which goes on to test both methods on other data, and the scientific model."""

    def __init__(self, problem: Any, method: Manifold, seed: int, threads: int) -> None:
        super().__init__(problem, method, seed, threads)
        self.model = ScientificModel(replicates=method.replicates, sweeps=1500).begin(problem, seed, threads)
        self.abc = ABCRejection(simulations=SIMULATIONS, adjust=False).begin(problem, seed_of(seed, 1), threads)
        self.curve = traced(problem, self.model.estimates.replicas)  # type: ignore[attr-defined]
        self.accepted, self.ranks, self.planned = np.empty(0), np.empty((2, 0)), 200
        self.metric: Any = None

    def _advance(self, most: int) -> None:
        tested = self.ranks.shape[1] == TRIALS
        if tested or (self.steps % 2 and not self.model.finished):
            piloted = self.model.piloted  # type: ignore[attr-defined]
            self.model.advance(SWEEPS_AT_ONCE if piloted and piloted.main else PILOT_STEPS)
        elif self.abc.finished:
            self._test()
        else:
            self.abc.advance(BATCH)
            sieve = self.abc.sieve()
            self.metric, nearest = sieve.metric, sieve.nearest(max(self.abc.steps // 100, 150))
            self.accepted = self.abc.simulations.points(nearest.z)[:, 0]
        self.steps += 1
        self.finished = self.model.finished and self.ranks.shape[1] == TRIALS
        self._expect_at_least(self.steps + 10)

    def _test(self) -> None:
        table, first = self.abc.table, REFERENCE + self.ranks.shape[1]
        z, estimates, by_abc = table.z[first:][:TRIALS_AT_ONCE], table.summaries[first:][:TRIALS_AT_ONCE], []
        for truth, own in zip(z[:, 0], estimates, strict=True):
            nearest = np.argpartition(self.metric.around(own)(table.summaries[:REFERENCE]), NEAREST)[:NEAREST]
            by_abc.append((np.sum(table.z[nearest, 0] < truth) + 0.5) / (NEAREST + 1))
        by_model = self.curve.ranks(self.abc.simulations.points(z)[:, 0], estimates)
        self.ranks = np.hstack([self.ranks, [by_model, by_abc]])

    def extend(self) -> None:
        if self.finished:
            self.model.extend()
            self.finished, self.planned = False, self.steps + (self.model.planned - self.model.steps) // SWEEPS_AT_ONCE

    @property
    def work(self) -> Work:
        return Work("simulations", self.model.work.count + self.abc.work.count)

    def result(self, most_draws: int | None = None) -> Result:
        result = self.adopted(self.model.result(most_draws))
        coverage = dict(zip(("scientific model", "ABC"), self.ranks, strict=True))
        result.traces |= {"curve": self.curve, "abc": self.accepted, "coverage": coverage}
        if len(self.accepted):
            result.extras["abc"] = {"mean": self.accepted.mean(), "sd": self.accepted.std()}
        return result
