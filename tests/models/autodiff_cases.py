"""Log-likelihoods of six parameters, written in as many ways as people write them."""

import math
from math import exp, log

import numpy as np
from scipy import special, stats

import explorer as ex

ROWS = 200
_rng = np.random.default_rng(1)
PRIOR = {"mu": stats.norm(), "sigma": stats.lognorm(0.5), "beta": ex.Vector(stats.norm(), 4)}
DATA = {
    "x": _rng.standard_normal((ROWS, 4)),
    "y": _rng.standard_normal(ROWS),
    "t": _rng.uniform(0.05, 0.95, ROWS),
    "won": _rng.integers(0, 2, ROWS),
    "count": _rng.poisson(2, ROWS),
    "group": _rng.integers(0, 4, ROWS),
}
#: Those with no branch on the parameters, and those with.
STRAIGHT, BRANCHING = [], []


def straight(function):
    STRAIGHT.append(function)
    return function


def branching(function):
    BRANCHING.append(function)
    return function


@straight
def logistic(theta, data):
    eta = theta["mu"] + data["x"] @ theta["beta"]
    return np.sum(data["won"] * eta - np.logaddexp(0, eta))


@straight
def logistic_in_loops(theta, data):
    total = 0.0
    for i in range(len(data["y"])):
        eta = theta[0]
        for j in range(4):
            eta += data["x"][i, j] * theta[2 + j]
        p = 1 / (1 + exp(-eta))
        if data["won"][i]:
            total += log(p)
        else:
            total += log(1 - p)
    return total


@straight
def row_by_row(theta, data):
    residuals = [y - np.dot(x, theta["beta"]) for x, y in zip(data["x"][:20], data["y"][:20])]  # noqa: B905
    return sum([stats.norm.logpdf(each, loc=theta["mu"], scale=theta["sigma"]) for each in residuals])


@straight
def hierarchical(theta, data):
    means = theta["beta"][data["group"]] + theta["mu"] * data["t"]
    return stats.norm.logpdf(data["y"], means, theta["sigma"]).sum() + stats.cauchy.logpdf(theta["beta"]).sum()


@straight
def counts(theta, data):
    mean, size = np.exp(data["x"].dot(theta["beta"]) / 4), theta["sigma"]
    return np.sum(
        stats.poisson.logpmf(data["count"], mean) + stats.nbinom.logpmf(data["count"], size, size / (size + mean))
    )


@straight
def proportions(theta, data):
    p, k = special.expit(theta["mu"] + theta["beta"][0] * data["y"]), 3 * theta["sigma"]
    trials = stats.bernoulli.logpmf(data["won"], p) + stats.binom.logpmf(data["count"], 12, p)
    return trials.sum() + stats.beta.logpdf(data["t"], p * k, (1 - p) * k).sum()


@straight
def other_densities(theta, data):
    t, s, b = data["t"], theta["sigma"], np.exp(theta["beta"])
    waits = stats.gamma.logpdf(t, b[0], scale=s) + stats.lognorm.logpdf(t, s, 0, b[1]) + stats.expon.logpdf(t, 0, b[2])
    errors = stats.t.logpdf(data["y"], 2 + b[3], theta["mu"], s) + stats.laplace.logpdf(data["y"], theta["mu"], s)
    return np.mean(waits + errors + np.log(special.ndtr(t * theta["mu"])) + special.xlogy(data["won"], s))


@straight
def mixture(theta, data):
    logs = -0.5 * ((data["y"][:, None] - theta["beta"]) / theta["sigma"]) ** 2 - np.log(theta["sigma"])
    return np.log(np.exp(logs).sum(axis=1) / 4 + 1e-3).sum()


@straight
def garch(theta, data):
    y, variances = data["y"], np.empty(ROWS)
    a, b = special.expit(theta["beta"][:2]) / 2
    variances[0] = theta["sigma"]
    for t in range(1, ROWS):
        variances[t] = theta["sigma"] + a * (y[t - 1] - theta["mu"]) ** 2 + b * variances[t - 1]
    return -0.5 * np.sum(np.log(variances) + (y - theta["mu"]) ** 2 / variances)


@straight
def kalman(theta, data):
    mean, variance, total = theta["mu"], 1.0, 0.0
    for y in data["y"]:
        variance += theta["sigma"] ** 2
        spread = variance + math.exp(theta[2])
        total -= 0.5 * (math.log(spread) + (y - mean) ** 2 / spread)
        mean += variance / spread * (y - mean)
        variance *= 1 - variance / spread
    return total


@straight
def hidden_markov(theta, data):
    stay = special.expit(theta["beta"][:2])
    moves = np.array([[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]])
    chances, total = np.full(2, 0.5), 0.0
    for y in data["y"][:20]:
        chances = chances @ moves * np.exp(stats.norm.logpdf(y, theta["beta"][2:], theta["sigma"] + 1))
        total += np.log(chances.sum())
        chances /= chances.sum()
    return total


@straight
def network(theta, data):
    weights = np.outer(theta["beta"], np.array([1.0, theta["mu"]]))
    hidden = np.tanh(data["x"] @ weights)
    return -np.sum((hidden @ theta[:2] - data["y"]) ** 2) - np.linalg.norm(data["y"] @ hidden)


@straight
def views_and_masks(theta, data):
    means = np.zeros(ROWS, dtype=np.float64)
    half = means[::2]
    half += theta["mu"]
    means[data["won"] == 1] *= theta["sigma"]
    means[:4] = np.cumsum(theta["beta"])
    levels = np.concatenate((np.zeros(1), np.diff(theta["beta"])))
    means += np.where(data["y"] > levels[data["group"]], (data["y"] - levels[data["group"]]) ** 1.5, 0.0)
    return -np.var(means - data["y"]) - np.abs(theta["beta"]).max() + np.prod(np.clip(theta["beta"], -0.5, 0.8))


@straight
def two_sums(theta, data):
    errors = data["y"] - np.exp(theta["mu"] * data["t"])
    steps = errors[1:] - theta[2] * errors[:-1]
    return -np.log(np.sum(steps**2)) * theta["sigma"] - np.sum(errors * errors[::-1]) ** 2 / 1e4 + errors[7]


@straight
def curves(theta, data):
    mu, sigma, a, b, c, d = theta
    t = data["t"]
    wave = np.sin(a * t) + np.cos(b * t) + np.tan(t / (1 + sigma)) + np.arctan(c * t) + np.sinh(d * t) / np.cosh(mu)
    growth = t**sigma + sigma**t + np.expm1(mu * t) + np.log10(sigma + t) + np.hypot(t, a) + special.erf(b * t)
    angles = np.arcsin(t * np.tanh(a)) + np.arccos(t * np.tanh(b)) + np.arctanh(t * np.tanh(c))
    return (
        -np.sum((wave + growth + angles) ** 2) / 50 + float(min(a, b, 0.3)) + math.lgamma(c - 7.5) + math.pow(sigma, -2)
    )


_X = DATA["x"]


@straight
def globals_and_copies(theta, data):
    residuals = data["y"].copy() - np.median(data["y"]) + np.sort(data["t"])[0]
    for t in range(1, ROWS):
        residuals[t] -= np.tanh(theta["mu"]) * data["y"][t - 1]
    return -np.sum((residuals - _X.dot(theta["beta"])) ** 2)


def _skipping(weight):
    def skipping(theta, data):
        total = 0.0
        for y in data["y"]:
            if y < theta["mu"]:
                continue
            total -= weight * (y - theta["mu"]) ** 2
        return total

    return skipping


branching(_skipping(0.3))


def _softplus(x):
    if x > 0:
        return x + math.log1p(math.exp(-x))
    return math.log1p(math.exp(x))


@branching
def helper_with_branches(theta, data):
    etas = data["x"] @ theta["beta"]
    return sum([data["won"][i] * etas[i] - _softplus(etas[i]) for i in range(ROWS)])


@branching
def huber(theta, data):
    if theta["sigma"] <= 0 or theta["mu"] > 50:
        return -np.inf
    total = 0.0
    for i in range(ROWS):
        r = (data["y"][i] - theta["mu"] - theta[2] * data["t"][i]) / theta["sigma"]
        if r > 1:
            total -= r - 0.5
        elif r < -1:
            beyond = -r - 0.5
            total -= beyond
        else:
            total -= r * r / 2
        if not math.isfinite(total):
            return -1e300
    return total - ROWS * math.log(theta["sigma"])


@branching
def broken_stick(theta, data):
    means = np.empty(ROWS)
    for i, y in enumerate(data["y"]):
        if y > theta["mu"] and data["won"][i]:
            means[i] = theta[2] * math.sqrt(y - theta["mu"]) ** 3
        else:
            means[i] = 0.0
        means[i] += theta[3] * y if theta[3] * y > 0 else 0
    if theta[4] > 0:
        return -np.sum((means - data["t"]) ** 2) - theta[4] ** 2
    return -np.sum((means - data["t"]) ** 2)
