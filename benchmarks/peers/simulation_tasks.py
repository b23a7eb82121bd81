"""The MA(2) tasks that we and the peers share: 100 values summarised by two autocovariances, and 50 left whole."""

import numpy as np

LENGTH, SERIES_LENGTH, TOLERANCE, PARTICLES = 100, 50, 0.1, 1000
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


def series(rng, firsts, seconds):
    noise = rng.standard_normal((len(firsts), SERIES_LENGTH + 2))
    return noise[:, 2:] + firsts[:, None] * noise[:, 1:-1] + seconds[:, None] * noise[:, :-2]


OBSERVED = np.array(autocovariances(np.random.default_rng(1), 0.6, 0.2))
SERIES = series(np.random.default_rng(1), np.array([0.6]), np.array([0.2]))[0]
#: For peers' chains: the exact posterior's mean, and twice its covariance.
SERIES_START, SERIES_STEP = np.array([0.72, 0.07]), np.array([[0.058, 0.04], [0.04, 0.057]])
