"""A queue of which only the gaps between departures were seen, so there is no handy likelihood.

Try `bayes-explorer serve assets/models/departures.py`, and drag the tolerance.
"""

import numpy as np
from scipy import stats

import explorer as ex

CUSTOMERS = 100


def simulate(theta, rng):
    gaps, arrival, departure = np.empty(CUSTOMERS), 0.0, 0.0
    for customer in range(CUSTOMERS):
        arrival += rng.exponential(1 / theta["arrival rate"])
        gaps[customer] = max(arrival - departure, 0) + theta["least service"] + theta["extra service"] * rng.random()
        departure += gaps[customer]
    return gaps


def summary(gaps):
    return gaps.min(), np.mean(gaps < 5), np.log(gaps).mean(), np.log(gaps.mean())


model = ex.Model(
    prior={
        "least service": stats.uniform(0, 5),
        "extra service": stats.uniform(0, 10),
        "arrival rate": stats.uniform(0.02, 0.3),
    },
    simulate=simulate,
    summary=summary,
    summary_names=["shortest", "share under 5", "mean log", "log mean"],
    data=simulate({"least service": 1, "extra service": 4, "arrival rate": 0.2}, np.random.default_rng(1)),
)
