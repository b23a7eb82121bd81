"""Serve with ``panel serve apps/particle-filter.py``."""

import explorer as ex

ex.lab("particle-filter").servable()
