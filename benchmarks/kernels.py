"""Kernels on the logistic regression of pima, and the checker.

The baseline is what a researcher would otherwise write: the same sampler as a NumPy loop. It is given the posterior's
covariance and a start at its mean for nothing, while our times include the pilot and the warm-up.
"""

import math

import numpy as np
from arviz_stats.base import array_stats
from scipy import special, stats

import explorer as ex
from benchmarks.figures import Figure, Race, on_cpu, timed

UNIT = "ms for 1,000 effective draws"
SWEEPS = 20_000
ALARM_LEVEL, ALARM_CHECKS = 0.05, 200


def cost(draws, seconds):
    """Draws are (chains, draws, parameters), and the slowest parameter counts."""
    return 1e6 * seconds / min(array_stats.ess(each, method="mean") for each in np.moveaxis(draws, 2, 0))


def ours(problem, method):
    timed(problem, method.replace(sweeps=10))
    result, seconds = timed(problem, method.replace(keep=SWEEPS), seed=2)
    return cost(result.points, seconds)


class Plain:
    """The posterior in whitened coordinates, in NumPy."""

    def __init__(self, problem):
        draws = timed(problem, ex.NUTS())[0].points.reshape(-1, problem.prior.dimension)
        self.centre, self.root, self.size = draws.mean(axis=0), np.linalg.cholesky(np.cov(draws.T)), draws.shape[1]
        self.signed, self.precision = problem.signed_columns(), problem.prior_width**-2
        self.bound = self.root.T @ (self.signed @ self.signed.T / 4 + self.precision * np.eye(self.size)) @ self.root
        self.rng = np.random.default_rng(1)

    def height(self, x):
        theta = self.centre + self.root @ x
        return -np.logaddexp(0, -theta @ self.signed).sum() - self.precision * theta @ theta / 2

    def slope(self, x):
        theta = self.centre + self.root @ x
        return (self.signed @ special.expit(-theta @ self.signed) - self.precision * theta) @ self.root

    def cost(self, sampler, count):
        x, seconds = on_cpu(lambda: np.array(list(sampler(count))))
        return cost((x @ self.root.T)[None], seconds)

    def walk(self, count):
        x, here = np.zeros(self.size), self.height(np.zeros(self.size))
        steps = self.rng.normal(0, 2.38 / math.sqrt(self.size), (count, self.size))
        for step, slack in zip(steps, self.rng.exponential(size=count), strict=True):
            if (there := self.height(x + step)) + slack > here:
                x, here = x + step, there
            yield x

    def zig_zag(self, count):
        x, v = np.zeros(self.size), np.ones(self.size)
        slope = self.slope(x)
        for _ in range(count):
            left = 2.0
            while left > 0:
                rates, growths = -v * slope, np.sqrt(self.bound.diagonal() * (v @ self.bound @ v))
                reached = np.sqrt(np.maximum(rates, 0) ** 2 + 2 * growths * self.rng.exponential(size=self.size))
                times = (reached - rates) / growths
                time = min(times[which := times.argmin()], left)
                x, left = x + time * v, left - time
                slope = self.slope(x)
                if left > 0 and self.rng.random() * reached[which] < -v[which] * slope[which]:
                    v[which] *= -1
            yield x


def measure():
    problem = ex.LogisticRegression()
    plain = Plain(problem)
    walk = plain.cost(plain.walk, 3 * SWEEPS)
    yield Race("random-walk", ours(problem, ex.GaussianWalk()), "a NumPy loop", walk, UNIT)
    for method in (ex.DelayedRejection(), ex.MultipleTry(), ex.Lifted()):
        yield Race(method.key, ours(problem, method), "the random walk in NumPy", walk, UNIT)
    for kind in (ex.Bouncy, ex.ZigZag):
        yield Race(
            f"{kind.key}, discrete", ours(problem, kind(time="discrete")), "the random walk in NumPy", walk, UNIT
        )
    yield Race("bouncy, continuous", ours(problem, ex.Bouncy()), "the random walk in NumPy", walk, UNIT)
    yield Race("zig-zag, continuous", ours(problem, ex.ZigZag()), "a NumPy loop", plain.cost(plain.zig_zag, 1500), UNIT)

    timed(ex.Gaussian(), ex.Involution(lambda theta, u: (theta - u, -u), stats.norm(), sweeps=10))
    shape = stats.multivariate_normal(cov=2.38**2 / plain.size * plain.root @ plain.root.T)
    own = ex.Involution(lambda theta, u: (theta + u, -u), shape)
    yield Figure("A new ex.Involution, to its first draws", timed(problem, own.replace(sweeps=10))[1], "s")
    yield Race("The random walk as an ex.Involution", ours(problem, own), "a NumPy loop", walk, UNIT)

    ex.check_kernel("lifted", seed=0, chains=100)
    yield Figure("check_kernel of lifted, 100,000 chains", on_cpu(lambda: ex.check_kernel("lifted", seed=1))[1], "s")
    kernels = ("delayed-rejection", "lifted", "zig-zag", "metropolis")
    alarms = sum(
        not ex.check_kernel(kernels[seed % len(kernels)], seed=seed, chains=2000, false_alarm=ALARM_LEVEL)
        for seed in range(ALARM_CHECKS)
    )
    task = f"False alarms in {ALARM_CHECKS} checks at false_alarm={ALARM_LEVEL}"
    yield Figure(task, 100 * alarms / ALARM_CHECKS, "%", most=100 * ALARM_LEVEL)
