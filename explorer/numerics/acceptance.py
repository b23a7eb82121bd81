"""The Metropolis-Hastings rule, which every sampler shares."""

import math

import numpy as np

from explorer.numerics.jit import Floats, kernel, kernel_inline
from explorer.numerics.random import Stream, uniform


@kernel_inline
def acceptance_probability(log_ratio: float) -> float:
    """min(1, ratio). An undefined ratio, as between two points of zero density, counts as 0."""
    return 0.0 if math.isnan(log_ratio) else math.exp(min(log_ratio, 0.0))


@kernel_inline
def accept(stream: Stream, log_ratio: float) -> bool:
    return uniform(stream) < acceptance_probability(log_ratio)


def accepted(stream: Stream, log_ratios: Floats) -> np.ndarray:
    _accept_each(stream, log_ratios, flags := np.empty(len(log_ratios), bool))
    return flags


@kernel
def _accept_each(stream: Stream, log_ratios: Floats, flags: np.ndarray) -> None:
    for i in range(len(flags)):
        flags[i] = accept(stream, log_ratios[i])
