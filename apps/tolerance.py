"""Serve with ``panel serve apps/tolerance.py``."""

import explorer as ex

ex.lab("tolerance").servable()
