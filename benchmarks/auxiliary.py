"""Auxiliary models, against the same steps written with NumPy and SciPy. No package offers either method.

The baseline simulates all replicates at once, runs GARCH's recursion as one `lfilter`, and maximises by L-BFGS-B from
the data's own estimate, in units of its standard errors and to a like precision.
"""

from functools import cache

import numpy as np
from scipy import optimize, signal, special

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, Race, least_cpu, on_cpu, timed
from explorer.core.diagnostics import summarise
from explorer.families.simulated.asset_pricing import DISCOUNT
from explorer.simulators.auxiliary.families import GARCH_BOUNDS
from explorer.simulators.auxiliary.replicas import Replicas

BASELINE, REPLICATES = "NumPy and SciPy", 20
#: Near the posterior for the S&P 500, with rough standard errors of the GARCH fit.
CENTRE, ERRORS = np.array([0.5, 0.1, 1.6, 0.0, -0.6]), np.array([0.015, 0.2, 0.01, 0.003, 0.02, 0.1])


def returns(theta, rng, replicates, length):
    aversion, usual, persistence, variation, tails = (
        theta[0] / 100,
        theta[1] ** 2,
        theta[2],
        1 + theta[3] ** 2,
        theta[4],
    )
    shock = np.sqrt(np.log(variation / (1 + (persistence * theta[3]) ** 2)))
    factors, variances = rng.lognormal(-(shock**2) / 2, shock, (length, replicates)), np.empty((length + 1, replicates))
    variances[0] = usual
    for t in range(length):
        variances[t + 1] = (persistence * variances[t] + (1 - persistence) * usual) * factors[t]
    z, now, news = rng.standard_normal(factors.shape), variances[:-1], variances[1:] * (1 - 1 / factors)
    shocks = z * (1 + tails * z * z) / np.sqrt(1 + 6 * tails + 15 * tails**2)
    return (aversion * now + np.sqrt(now) * shocks - aversion * DISCOUNT / (1 - DISCOUNT * persistence) * news).T.copy()


def garch(eta, rows):
    mean, sd, reaction, memory, tail, leverage = eta
    x, freedom, forcing = (rows - mean) / sd, 1 / tail, np.ones_like(rows)
    forcing[:, 1:] = (1 - reaction) * (1 - memory) + reaction / (1 + leverage**2) * (x[:, :-1] - leverage) ** 2
    inner = (freedom - 2) * signal.lfilter([1], [1, -(1 - reaction) * memory], forcing)
    terms = np.sum(np.log(inner) + (freedom + 1) * np.log1p(x * x / inner)) / (2 * len(rows))
    return -rows.shape[1] * (special.betaln(freedom / 2, 0.5) + np.log(sd)) - terms


def fitted(rows, start):
    bounds = ((GARCH_BOUNDS + np.array([[1e-6], [-1e-6]]) - start) / ERRORS).T
    found = optimize.minimize(
        lambda u: -garch(start + ERRORS * u, rows), np.zeros(6), bounds=bounds, options={"ftol": 1e-3 / rows.shape[1]}
    )
    return start + ERRORS * found.x


@cache
def replicas():
    return Replicas(ex.AssetPricing(), 1, 1)


def our_likelihoods(calls=50):
    target = replicas().target(REPLICATES, False)
    return lambda: target.log_likelihood(np.tile(CENTRE, (calls, 1))), calls


def pricing_milliseconds():
    action, calls = our_likelihoods()
    return 1e3 * least_cpu(action, 3) / calls


def numpy_pricing_milliseconds(calls=10):
    fitter, theta, rng = replicas().indirect.fitter, replicas().prior.from_normal(CENTRE), np.random.default_rng(1)

    def log_likelihood():
        return garch(fitted(returns(theta, rng, REPLICATES, replicas().width), fitter.estimate), fitter.observed)

    (found, spent), own = on_cpu(lambda: [log_likelihood() for _ in range(calls)]), our_likelihoods()[0]()
    assert abs(np.mean(found) - own.mean()) < 5 * own.std() / np.sqrt(calls), "the two must estimate the same thing"
    return 1e3 * spent / calls


def garch_nanoseconds():
    fitter, rows = replicas().indirect.fitter, replicas().at(CENTRE, REPLICATES)
    return 1e9 * least_cpu(lambda: fitter.model.formula.each(fitter.estimate, rows), 50) / rows.size


@cache
def curved():
    """The CPU seconds of 1,000 effective draws, with the pilot and the checks, and the posterior's mean."""
    runs = [timed("curved-normal", seed=seed) for seed in range(6)][1:]
    rows = [(spent, *result.summary().loc["theta", ["ess", "mean"]]) for result, spent in runs]
    spent, worth, mean = np.mean(rows, axis=0)
    return 1e3 * spent / worth, mean


def numpy_curved(steps=3000, replicates=200):
    def log_likelihood(theta):
        long = rng.normal(theta, theta, 20 * replicates)
        return -20 * np.log(long.std()) - np.sum((data - long.mean()) ** 2) / (2 * long.var())

    def chain(theta=2.0):
        height = log_likelihood(theta)
        for _ in range(steps):
            if (
                0.5 < (new := theta + 0.65 * rng.standard_normal()) < 5
                and (higher := log_likelihood(new)) + rng.exponential() > height
            ):
                theta, height = new, higher
            yield theta

    data, rng = ex.CurvedNormal().observed_data(), np.random.default_rng(1)
    draws, spent = on_cpu(lambda: np.array([list(chain()) for _ in range(4)]))
    worth = summarise(draws)["ess"]
    assert abs(draws.mean() - curved()[1]) < 5 * draws.std() / np.sqrt(worth), "the two must find the same posterior"
    return 1e3 * spent / worth


CONTESTS = [
    Contest(
        "Auxiliary models", "`curved-normal`, 1,000 effective draws", "s", lambda: curved()[0], {BASELINE: numpy_curved}
    ),
    Contest(
        "Auxiliary models",
        "`asset-pricing`, a likelihood",
        "ms",
        pricing_milliseconds,
        {BASELINE: numpy_pricing_milliseconds},
    ),
]
HOT_KERNELS = [HotKernel("GARCH, with its gradient", "return", garch_nanoseconds, {"multiply-add": 26, "division": 1})]


def measure():
    fitter, rows = replicas().indirect.fitter, replicas().at(CENTRE, 40)
    (_, heights), ours = on_cpu(lambda: fitter.fit(rows, len(rows)))
    found, theirs = on_cpu(lambda: [garch(fitted(row[None], fitter.estimate), row[None]) for row in rows])
    yield Race("One GARCH estimate as a summary", 1e3 * ours / len(rows), BASELINE, 1e3 * theirs / len(rows), "ms")
    yield Figure(
        "The most by which the baseline finds a higher maximum", np.max(found - heights), "log units", most=0.01
    )
