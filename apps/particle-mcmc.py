"""Serve with ``panel serve apps/particle-mcmc.py``."""

import explorer as ex

ex.lab("particle-mcmc").servable()
