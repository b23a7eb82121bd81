"""What the plots of ratio estimation share."""

from typing import Any

import numpy as np

from explorer.samplers.ratio.method import Classified

SEARCHING = "The first classifier is on its way."


def focus_of(result: Any, fits: Classified) -> int:
    """The point whose classes are on show: the one that is done and nearest the method's `focus`, or else the best."""
    if not (wanted := result.method.focus):
        return int(fits.done[fits.found["at_data"][fits.done].argmax()])
    values = fits.points[fits.done, : len(wanted)]
    gaps = (values - wanted[: values.shape[1]]) / (np.ptp(fits.points, axis=0)[: values.shape[1]] + 1e-300)
    return int(fits.done[np.sum(gaps**2, axis=1).argmin()])
