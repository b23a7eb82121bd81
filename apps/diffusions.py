"""Serve with ``panel serve apps/diffusions.py``."""

import explorer as ex

ex.lab("diffusions").servable()
