"""Sines and cosines by their series. libm's versions stop a loop vectorising."""

import math

from explorer.numerics.jit import kernel_inline

_SINE = tuple((-1) ** term / math.factorial(2 * term + 1) for term in range(9, -1, -1))
_COSINE = tuple((-1) ** term / math.factorial(2 * term) for term in range(10, -1, -1))


@kernel_inline
def sine(x: float) -> float:
    """To a double's precision from -π/2 to π/2, and to 1e-9 from -π to π."""
    series = 0.0
    for coefficient in _SINE:
        series = series * (x * x) + coefficient
    return series * x


@kernel_inline
def cos_sin(angle: float) -> tuple[float, float]:
    """Of an angle from -π to π, or a little beyond."""
    x, even = abs(angle) - math.pi / 2, 0.0
    for coefficient in _COSINE:
        even = even * (x * x) + coefficient
    return -sine(x), even * math.copysign(1.0, angle)
