"""Kepler's equation, E - e sin E = M, for many times at once.

Markley's (1995) cubic gives E to about 4e-4, and one correction of fifth order finishes it. There is no branch and no
call to libm, so the loops vectorise.
"""

import math

import numpy as np

from explorer.numerics.jit import Floats, kernel, kernel_inline, local, local_singles
from explorer.numerics.waves import cos_sin

TURN = 2 * math.pi
_single = np.float32


@kernel_inline
def wrapped(turns: float) -> float:
    """As an angle from -π to π."""
    return TURN * (turns - np.floor(turns + 0.5))


@kernel_inline
def _rough(mean_anomaly: float, eccentricity: float) -> float:
    """Single precision is plenty for a first guess, and twice as many fit in a register."""
    m, e, rest = _single(mean_anomaly), _single(eccentricity), _single(1 - eccentricity)
    tilt = _single(1.6 * math.pi / (math.pi**2 - 6) / (1 + eccentricity))
    alpha = _single(3 * math.pi**2 / (math.pi**2 - 6)) + tilt * (_single(math.pi) - abs(m))
    d = _single(3) * rest + alpha * e
    q = _single(2) * alpha * d * rest - m * m
    r = (_single(3) * alpha * d * (d - rest) + m * m) * m
    x = abs(r) + np.sqrt(q * q * q + r * r)
    # x^(-1/3): a third of a float's bits is nearly a third of its logarithm, and Newton's steps need no division.
    y = np.int32(_single(0x54A2FA8C) - _single(_single(x).view(np.int32)) * _single(1 / 3)).view(np.float32)
    for _ in range(2):
        y *= _single(4 / 3) - _single(1 / 3) * x * y * (y * y)
    w = x * y
    below = w * w + w * q + q * q
    return (_single(2) * r * w + m * below) / (below * d)


@kernel_inline
def _finished(mean_anomaly: float, e: float, rough: float, cos: float, sin: float) -> tuple[float, float]:
    """The cosine and sine of E, by reversing the equation's Taylor series about the guess."""
    inverse = 1 / (1 - e * cos)
    newton, second, third = (
        (mean_anomaly - rough + e * sin) * inverse,
        e * sin * inverse / 2,
        e * cos * inverse * (1 / 6),
    )
    fourth = second * (5 * (third - second * second) + 1 / 12)
    step = newton * (1 + newton * (newton * (2 * second * second - third + newton * fourth) - second))
    along, across = 1 - step * step * (0.5 - step * step * (1 / 24)), step * (1 - step * step * (1 / 6))
    return cos * along - sin * across, sin * along + cos * across


@kernel
def true_anomalies(times: Floats, frequency: float, phase: float, e: float, cosines: Floats, sines: Floats) -> None:
    """The cosine and sine of the angle from periastron, where the mean anomaly at time 0 is `phase`."""
    turns = phase / TURN
    if e == 0:
        for i in range(len(times)):
            cosines[i], sines[i] = cos_sin(wrapped(frequency * times[i] + turns))
        return
    rough, means = local_singles(len(times)), local(len(times))
    for i in range(len(times)):  # short loops overlap their iterations better than one long one
        means[i] = wrapped(frequency * times[i] + turns)
        rough[i] = means[i]
    for i in range(len(times)):
        rough[i] = _rough(rough[i], e)
    for i in range(len(times)):
        cosines[i], sines[i] = cos_sin(rough[i] * 1.0)
    for i in range(len(times)):
        cosines[i], sines[i] = _finished(means[i], e, rough[i] * 1.0, cosines[i], sines[i])
    flattening = math.sqrt(1 - e * e)
    for i in range(len(times)):
        inverse = 1 / (1 - e * cosines[i])
        cosines[i], sines[i] = (cosines[i] - e) * inverse, flattening * sines[i] * inverse
