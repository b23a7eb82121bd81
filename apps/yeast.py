"""Serve with ``panel serve apps/yeast.py``."""

import explorer as ex

ex.lab("yeast").servable()
