"""The MA(2) task that we and the Python peers share: 100 values, summarised by two autocovariances."""

import numpy as np

LENGTH, TOLERANCE, PARTICLES = 100, 0.1, 1000
SCHEDULE = [1.0, 0.5, 0.25, TOLERANCE]  # for peers; ours finds its own


def autocovariances(rng, first, second):
    older, old = rng.standard_normal(), rng.standard_normal()
    last = before = lag1 = lag2 = 0.0
    for _ in range(LENGTH):
        new = rng.standard_normal()
        value = new + first * old + second * older
        lag1, lag2 = lag1 + value * last, lag2 + value * before
        older, old, before, last = old, new, last, value
    return lag1 / (LENGTH - 1), lag2 / (LENGTH - 2)


OBSERVED = np.array(autocovariances(np.random.default_rng(1), 0.6, 0.2))
