"""Serve with ``panel serve apps/synthetic-likelihood.py``."""

import explorer as ex

ex.lab("synthetic-likelihood").servable()
