"""A loop of weighted fits from the unweighted answer. Arguments: a file of arrays, and statsmodels or numpy."""

import json
import sys
import time

import numpy as np
import statsmodels.api as sm
from scipy.special import expit

given = np.load(sys.argv[1])
x, d, y, weights = (given[name] for name in ("x", "d", "y", "weights"))
events, arms, binomial = (
    set(y) == {0, 1},
    [(x[d == arm], y[d == arm], d == arm) for arm in (0, 1)],
    sm.families.Binomial(),
)


def newton_step(design, curvatures, residuals):
    scaled = design * np.sqrt(curvatures)[:, None]
    return np.linalg.solve(scaled.T @ scaled, residuals @ design)


def linear(design, response, w, method):
    if method == "numpy":
        return newton_step(design, w, w * response)
    return sm.WLS(response, design, weights=w, hasconst=True).fit(method="qr").params


def logistic(design, response, w, start, method):
    while method == "numpy":
        chances = 1 / (1 + np.exp(-(design @ start)))
        residuals = w * (response - chances)
        start = start + (step := newton_step(design, w * chances * (1 - chances), residuals))
        if residuals @ design @ step < 1e-3:  # in squared standard errors, and the next step's is about its square
            return start
    options = {"max_start_irls": 0, "skip_hessian": True, "disp": 0} if method == "newton" else {}
    model = sm.GLM(response, design, family=binomial, var_weights=w, hasconst=True)
    return model.fit(start_params=start, method=method, **options).params


def draw(w, starts, method):
    found = [logistic(x, d, w, starts[0], method)]
    for (design, response, rows), start in zip(arms, starts[1:], strict=True):
        if events:
            found.append(logistic(design, response, w[rows], start, method))
        else:
            found.append(linear(design, response, w[rows], method))
    e, (m0, m1) = expit(x @ found[0]), (expit(x @ each) if events else x @ each for each in found[1:])
    return np.average(m1 - m0 + d * (y - m1) / e - (1 - d) * (y - m0) / (1 - e), weights=w), found


def loop(method):
    began = time.process_time()
    draws = [draw(w, starts, method)[0] for w in weights]
    return {"seconds": (time.process_time() - began) / len(weights), "draws": draws}


starts = draw(np.ones(len(d)), [None] * 3, "IRLS")[1]
methods = ["numpy"] if sys.argv[2] == "numpy" else ["IRLS", "newton"]
print(json.dumps(min(map(loop, methods), key=lambda each: each["seconds"])))
