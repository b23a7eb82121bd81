"""RadVel's posterior of 51 Pegasi b, under the emcee that it uses. Arguments: a text file; steps; a seed.

It starts at the best fit, and neither counts planets nor finds an evidence.
"""

import json
import sys
import time

import emcee
import numpy as np
import radvel

WALKERS = 16
(times, velocities, errors), steps, seed = np.loadtxt(sys.argv[1]).T, int(sys.argv[2]), int(sys.argv[3])
period, middle = 4.2308, times.mean()
cosine, sine = (velocities @ wave(2 * np.pi * (times - middle) / period) for wave in (np.cos, np.sin))
conjunction = middle + period * (np.arctan2(sine, cosine) / (2 * np.pi) + 0.25)
parameters = radvel.Parameters(1, basis="per tc secosw sesinw k")
for name, value in {"per1": period, "tc1": conjunction, "secosw1": 0.05, "sesinw1": 0.05, "k1": 55.0}.items():
    parameters[name] = radvel.Parameter(value)
for name in ("dvdt", "curv"):
    parameters[name] = radvel.Parameter(0.0, vary=False)
parameters["gamma"], parameters["jit"] = radvel.Parameter(0.0), radvel.Parameter(3.0)
model = radvel.RVModel(parameters, time_base=middle)
posterior = radvel.posterior.Posterior(radvel.likelihood.RVLikelihood(model, times, velocities, errors))
posterior.priors += [radvel.prior.EccentricityPrior(1), radvel.prior.HardBounds("jit", 0, 100)]
best = radvel.fitting.maxlike_fitting(posterior, verbose=False).get_vary_params()
np.random.seed(seed)  # noqa: NPY002, emcee's own generator
names = posterior.name_vary_params()
start = best + np.where(np.array(names) == "per1", 1e-5, 1e-2) * np.random.default_rng(seed).normal(size=(WALKERS, 7))
sampler = emcee.EnsembleSampler(WALKERS, len(best), posterior.logprob_array, moves=emcee.moves.DEMove())
state = sampler.run_mcmc(start, steps // 5)
sampler.reset()
began = time.process_time()
sampler.run_mcmc(state, steps)
figures = {
    "seconds": time.process_time() - began,
    "effective": WALKERS * steps / sampler.get_autocorr_time(tol=0).max(),
    "amplitude": np.median(sampler.get_chain()[..., names.index("k1")]),
}
print(json.dumps(figures))
