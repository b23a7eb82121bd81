"""The lessons' answers, found without any of the project's methods."""

from types import SimpleNamespace

import numpy as np
from scipy import special, stats

import explorer as ex


class Grid:
    """A posterior by the midpoint rule, from the log of prior times likelihood on evenly spaced axes."""

    def __init__(self, log_density, **axes):
        self.axes, self.chances = axes, special.softmax(log_density)
        self.log_evidence = special.logsumexp(log_density) + sum(np.log(axis[1] - axis[0]) for axis in axes.values())

    def margin(self, name):
        return self.chances.sum(axis=tuple(place for place, each in enumerate(self.axes) if each != name))

    def mean(self, name):
        return self.margin(name) @ self.axes[name]

    def sd(self, name):
        return np.sqrt(self.margin(name) @ (self.axes[name] - self.mean(name)) ** 2)

    def quantiles(self, name, *levels):
        return np.interp(levels, np.cumsum(self.margin(name)) - self.margin(name) / 2, self.axes[name])


def middles(low, high, count):
    return low + (np.arange(count) + 0.5) * (high - low) / count


def bursty_counts(counts, rate_prior):
    rate, size = middles(1.5, 5.5, 40), middles(0, 150, 600)
    values, times = np.unique(counts, return_counts=True)
    fits = stats.nbinom.logpmf(values, size[:, None], (size / (size + rate[:, None]))[..., None]) @ times
    return Grid(fits + rate_prior.logpdf(rate)[:, None] + stats.lognorm(1, scale=5).logpdf(size), rate=rate, size=size)


def polio(cases):
    spread, imports = middles(0, 1, 50), middles(0, 3, 60)
    expected = spread[:, None, None] * np.r_[0, cases[:-1]] + imports[:, None]
    fits = stats.geom.logpmf(cases + 1, 1 / (1 + expected)).sum(axis=-1)
    return Grid(fits - np.log(3), spread=spread, imports=imports)


def jumping_level(flow):
    """The log-likelihood and the smoothed level, with the level confined to a fine grid."""
    level = np.arange(0, 2000, 5.0)
    moves = 0.98 * np.eye(len(level)) + 0.02 * 5 * stats.norm.pdf(level, level[:, None], 250)
    fits = stats.norm.pdf(flow[:, None], level, 125) * 500  # so that the products stay in range
    forward, backward = [5 * stats.norm.pdf(level, 1000, 200) * fits[0]], [np.ones(len(level))]
    for fit, later in zip(fits[1:], fits[:0:-1], strict=True):
        forward.append(forward[-1] @ moves * fit)
        backward.insert(0, moves @ (later * backward[0]))
    total = forward[-1].sum()
    return np.log(total) - len(flow) * np.log(500), np.multiply(forward, backward) @ level / total


def pregnancies(groups):
    """Both models of lesson 7. Given the line and τ, each group's offset is an integral of its own."""
    intercept, slope, tau = middles(-1.8, 0.5, 28), middles(-0.08, 0.42, 36), middles(0, 1.8, 30)
    offset = middles(-5, 5, 41)
    weights = special.softmax(-(offset**2) / 2)
    prior = stats.norm(0, 1.5).logpdf(intercept)[:, None] + stats.norm(0, 0.25).logpdf(slope)
    straight, scattered, chances = prior, prior[..., None], []
    for number, women, diabetic in groups[["pregnancies", "women", "diabetic"]].to_numpy():
        line = intercept[:, None] + slope * (number - 4)
        chance = special.expit(line[..., None, None] + tau[:, None] * offset)
        fits = special.comb(women, diabetic) * chance**diabetic * (1 - chance) ** (women - diabetic)
        straight = straight + stats.binom.logpmf(diabetic, women, special.expit(line))
        scattered = scattered + np.log(fits @ weights)
        chances.append((fits * chance) @ weights / (fits @ weights))
    by_scale = {
        scale: Grid(scattered + stats.halfnorm(scale=scale).logpdf(tau), intercept=intercept, slope=slope, tau=tau)
        for scale in (0.1, 0.5, 2.5)
    }
    means = [np.sum(by_scale[0.5].chances * each) for each in chances]
    return Grid(straight, intercept=intercept, slope=slope), by_scale, means


def age_and_pregnancies(pima):
    intercept, slope, decade = middles(-1.4, -0.3, 14), middles(-0.12, 0.24, 60), middles(0, 1.2, 16)
    a, b, c = np.ix_(intercept, slope, decade)
    density = stats.norm(0, 1.5).logpdf(a) + stats.norm(0, 0.25).logpdf(b) + stats.norm.logpdf(c)
    for number, age, ill in zip(pima["npreg"], pima["age"], pima["diabetes"], strict=True):
        density += special.log_expit((2 * ill - 1) * (a + b * (number - 4) + c * (age - 30) / 10))
    return Grid(density, intercept=intercept, slope=slope, decade=decade)


def infectious(days, beta, gamma, alpha=None):
    """By Runge and Kutta's classical rule, for many parameters at once. Without alpha there is no latent period."""

    def rates(state):
        susceptible, exposed, ill = state
        infected = beta * susceptible * ill / 800
        falling_ill = infected if alpha is None else alpha * exposed
        return np.array([-infected, infected - falling_ill, falling_ill - gamma * ill])

    state, step, path = np.outer([799.0, 0, 1], np.ones_like(beta)), 1 / 16, []
    for _ in range(16 * days):
        first = rates(state)
        second = rates(state + step / 2 * first)
        third = rates(state + step / 2 * second)
        state = state + step / 6 * (first + 2 * second + 2 * third + rates(state + step * third))
        path.append(state[2])
    return np.array(path[15::16])


def outbreak(result, ill, count=16_000):
    """Importance sampling in the logs of the parameters. The result only says where to look."""
    priors = {"beta": (2, 1), "gamma": (0.5, 1), "alpha": (1, 1), "size": (20, 1.5)}
    names = [name for name in priors if name in result.posterior]
    rng, seen = np.random.default_rng(0), np.log([result.posterior[name].ravel() for name in names])
    proposal = stats.multivariate_t(seen.mean(axis=1), np.cov(seen), df=5)
    logs = proposal.rvs(count, random_state=rng)
    theta = dict(zip(names, np.exp(logs.T), strict=True))
    with np.errstate(all="ignore"):  # a few wild proposals, which get no weight
        mean = infectious(len(ill), theta["beta"], theta["gamma"], theta.get("alpha"))
        fits = stats.nbinom.logpmf(ill[:, None], theta["size"], theta["size"] / (theta["size"] + mean)).sum(axis=0)
    medians, widths = np.transpose([priors[name] for name in names])
    prior = stats.norm.logpdf(logs, np.log(medians), widths).sum(axis=1)
    log_weights = np.nan_to_num(fits, nan=-np.inf) + prior - proposal.logpdf(logs)
    weights = special.softmax(log_weights)
    evidence = ex.Estimate(special.logsumexp(log_weights) - np.log(count), np.sqrt(weights @ weights - 1 / count))
    return SimpleNamespace(log_evidence=evidence, theta=theta, weights=weights)


def weighted_quantiles(values, weights, *levels):
    """Each with the error that the weights leave in it."""
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    for level in levels:
        value = np.interp(level, below, values[order])
        error = np.linalg.norm(weights * ((values <= value) - level))
        yield ex.Estimate(value, np.ptp(np.interp([level - error, level + error], below, values[order])) / 2)
