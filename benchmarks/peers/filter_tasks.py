"""The filtering task that we and the peers share: 500 returns from a stochastic volatility model."""

import numpy as np

MU, RHO, SIGMA, LENGTH = -1.0, 0.95, 0.25, 500
SIZES = {100: 40, 100_000: 1}  # particles, and the filters to time
CONDITIONAL_PARTICLES = 20


def returns():
    steps, noise = np.random.default_rng(1).standard_normal((2, LENGTH))
    x = [MU + SIGMA * steps[0] / np.sqrt(1 - RHO**2)]
    for step in steps[1:]:
        x.append(MU + RHO * (x[-1] - MU) + SIGMA * step)
    return np.exp(np.array(x) / 2) * noise
