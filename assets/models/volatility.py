"""Stochastic volatility, written out. Try `bayes-explorer run assets/models/volatility.py pmmh`."""

import math

from scipy import stats

import explorer as ex


def initial(theta, rng):
    return rng.normal(theta["mu"], theta["sigma"] / math.sqrt(1 - theta["rho"] ** 2))


def transition(theta, state, t, rng):
    return theta["mu"] + theta["rho"] * (state - theta["mu"]) + theta["sigma"] * rng.standard_normal()


def log_observation(theta, state, y, t):
    return -0.5 * (math.log(2 * math.pi) + state + y**2 * math.exp(-state))


def log_transition(theta, previous, state, t):
    step = (state - theta["mu"] - theta["rho"] * (previous - theta["mu"])) / theta["sigma"]
    return -0.5 * (math.log(2 * math.pi) + step**2) - math.log(theta["sigma"])


model = ex.StateSpaceModel(
    prior={"mu": stats.norm(0, 3), "rho": stats.beta(9, 1), "sigma": stats.gamma(2, scale=0.1)},
    initial=initial,
    transition=transition,
    log_observation=log_observation,
    log_transition=log_transition,
    data="gbp-usd",
)
