"""kima on one star, with none or one planet. Arguments: a text file of time, velocity and error; saves; a seed."""

import json
import os
import sys
import tempfile
import time

os.environ["MPLBACKEND"] = "Agg"
answer = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # its compiled core prints as it goes

import kima  # noqa: E402
import numpy as np  # noqa: E402
from kima import distributions  # noqa: E402

MOVES_A_SAVE = 200
velocities, saves, seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    model = kima.RVmodel(fix=False, npmax=1, data=kima.RVData(velocities, units="ms"))
    model.Cprior, model.Jprior = distributions.Uniform(-100, 100), distributions.ModifiedLogUniform(1, 100)
    orbit = model.conditional
    orbit.Pprior, orbit.Kprior = distributions.LogUniform(1, 1000), distributions.ModifiedLogUniform(1, 200)
    orbit.eprior = distributions.Uniform(0, 1)
    options = {"num_particles": 2, "new_level_interval": 2000, "save_interval": MOVES_A_SAVE, "print_thin": 10**6}
    began = time.process_time()
    kima.run(model, steps=saves, num_threads=1, seed=seed, **options)
    seconds = time.process_time() - began
    found = kima.load_results(model)
    figures = {"seconds": seconds, "effective": found.ESS, "amplitude": np.median(found.posteriors.K)}
    json.dump({name: float(value) for name, value in figures.items()}, answer)
    answer.flush()
