"""Mixtures of one column by PyMC with nutpie, and by scikit-learn. Neither is charged for compiling or importing."""

import json
import os
import sys
import time
import warnings

import numpy as np


def by_nutpie(samples, warmup, draws):
    """The labels are summed out, and the chain starts at the truth. Warm-up is not charged."""
    os.environ.pop("NUMBA_CACHE_LOCATOR_CLASSES", None)  # PyTensor needs its own
    import nutpie
    import pymc

    with pymc.Model() as model:
        y = pymc.Data("y", samples[0])
        weights = pymc.Dirichlet("weights", np.ones(3))
        variances = pymc.InverseGamma("variances", 2, 2, shape=3)
        means = pymc.Normal("means", y.mean(), 10 * variances**0.5)
        densities = sum(
            weights[k] / variances[k] ** 0.5 * pymc.math.exp(-0.5 / variances[k] * (y - means[k]) ** 2)
            for k in range(3)
        )
        pymc.Potential("likelihood", pymc.math.log(densities).sum())  # several times as quick as `pymc.NormalMixture`
    start = {means: np.array([-3.0, 0, 4])}
    compiled = nutpie.compile_pymc_model(model, backend="numba", initial_points=start, jitter_rvs=set())
    options = {"tune": warmup, "chains": 1, "cores": 1, "seed": 1, "target_accept": 0.7, "progress_bar": False}
    options["adaptation"] = "low_rank"
    nutpie.sample(compiled, draws=10, **options)
    for sample, count in zip(samples, draws, strict=True):
        began = time.process_time()
        trace = nutpie.sample(compiled.with_data(y=sample), draws=count, **options)
        spent = time.process_time() - began
        kept, lost = (float(each["n_steps"].sum()) for each in (trace.sample_stats, trace.warmup_sample_stats))
        yield {"seconds": spent * kept / (kept + lost), "means": np.sort(trace.posterior["means"].values[0]).tolist()}


def by_sklearn(samples, largest, restarts):
    """Its tolerance is for each row. This one is near mclust's, whereas the default stops far short of a maximum."""
    from sklearn.mixture import GaussianMixture

    warnings.simplefilter("ignore")
    for rows in (sample[:, None] for sample in samples):
        began, maxima = time.process_time(), []
        for count in range(1, largest + 1):
            starts = restarts if count > 1 else 1
            fit = GaussianMixture(
                count, covariance_type="spherical", tol=2e-5, n_init=starts, init_params="k-means++", random_state=1
            )
            maxima.append(fit.fit(rows).score(rows) * len(rows))
        yield {"seconds": time.process_time() - began, "maxima": maxima}


if __name__ == "__main__":
    package, path, settings = sys.argv[1:]
    driver = {"nutpie": by_nutpie, "sklearn": by_sklearn}[package]
    print(json.dumps(list(driver(list(np.load(path).values()), **json.loads(settings)))))
