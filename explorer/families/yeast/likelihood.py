"""The linear noise approximation to stochastic logistic growth, for a whole plate at once.

Log size V obeys dV = (a - b e^V) dt + s dW, with a = r - s²/2 and b = r/K. Linearised about its noiseless path, it
is Gaussian, so Kalman's filter gives the likelihood. A filter is serial in time, so the vector lanes hold colonies.
"""

import math

import numpy as np

from explorer.families.state_space.kalman import update
from explorer.numerics.gaussian import HALF_LOG_2PI
from explorer.numerics.jit import Floats, kernel, kernel_inline, local
from explorer.numerics.vector import exp, log

#: The rows of `traits`, which hold the logs of each colony's r, K and first size.
RATE, CAPACITY, INOCULUM = range(3)
TRAITS = 3

_BLOCK = 128
_SLOWEST = 1e-3  # the least |a| × duration, because the formulas are 0/0 at a = 0
_LOG_2 = math.log(2)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@kernel_inline
def _split(x: float) -> tuple[float, float]:
    """A positive x as a power of two, and a factor between √½ and √2."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _ROOT_HALF_BITS) >> 52
    return np.float64(np.int32(power)), np.int64(bits - (power << 52)).view(np.float64)


@kernel
def filter_plate(
    gaps: Floats, log_sizes: Floats, traits: Floats, process: float, measurement: float, out: Floats, errors: Floats
) -> None:
    """Fill `out` with each colony's log-likelihood. `log_sizes` is (scans, colonies), and the first gap is 0.

    Unless `errors` is empty, it is given the standardised error of each forecast.
    """
    a, per_a, crowding, log_first = local(_BLOCK), local(_BLOCK), local(_BLOCK), local(_BLOCK)
    faded, means, variances = local(_BLOCK), local(_BLOCK), local(_BLOCK)
    sums, spreads, miss, spread = local(_BLOCK), local(_BLOCK), local(_BLOCK), local(_BLOCK)
    slowest, noise = _SLOWEST / gaps.sum(), measurement * measurement
    for first in range(0, len(out), _BLOCK):
        count = min(_BLOCK, len(out) - first)
        rates, capacities, inocula = traits[RATE, first:], traits[CAPACITY, first:], traits[INOCULUM, first:]
        for c in range(count):
            rate = exp(min(rates[c], 700.0))
            net = rate - process * process / 2
            a[c] = net if abs(net) > slowest else slowest
            per_a[c], log_first[c] = 1 / a[c], inocula[c]
            crowding[c] = rate * per_a[c] * exp(min(inocula[c] - capacities[c], 700.0))
            faded[c], means[c], variances[c], sums[c], spreads[c] = 1.0, 0.0, 0.0, 0.0, 1.0
        for t in range(len(gaps)):
            gap, seen = gaps[t], log_sizes[t, first:]
            for c in range(count):
                decay = exp(min(-a[c] * gap, 700.0))
                faded[c] *= decay
                shrink = faded[c] + crowding[c] * (1 - faded[c])  # the first size over the present one
                # A shock persists while there is room to grow, and decays at the rate a once there is none.
                room = (1 - crowding[c]) * faded[c] / shrink
                full = 1 - room
                added = room * room * gap + full * (1 - decay) * per_a[c] * (2 * room + full * (1 + decay) / 2)
                slope = room + full * decay
                mean, variance = slope * means[c], slope * slope * variances[c] + process * process * added
                y = seen[c] - log_first[c] + log(shrink)
                means[c], variances[c], _ = update(mean, variance, y, noise)
                miss[c], spread[c] = y - mean, variance + noise
                # The density is summed here, as a running product of spreads, to save a log at every step.
                missing = np.isnan(seen[c])
                power, spreads[c] = _split(spreads[c] * (1.0 if missing else spread[c]))
                term = HALF_LOG_2PI + miss[c] * miss[c] / spread[c] / 2
                sums[c] += power * (_LOG_2 / 2) + (0.0 if missing else term)
            for c in range(count if len(errors) else 0):
                errors[t, first + c] = miss[c] / math.sqrt(spread[c])
        for c in range(count):
            out[first + c] = -sums[c] - log(spreads[c]) / 2


def log_likelihoods(gaps: Floats, log_sizes: Floats, traits: Floats, noises: Floats) -> Floats:
    """Of each colony, with -inf where the arithmetic overflows."""
    filter_plate(gaps, log_sizes, traits, noises[0], noises[1], out := np.empty(traits.shape[1]), log_sizes[:0])
    return np.where(np.isnan(out), -np.inf, out)


def forecast_errors(gaps: Floats, log_sizes: Floats, traits: Floats, noises: Floats) -> Floats:
    """(scans, colonies): independent standard normals if the model is right, and NaN where a size is missing."""
    errors = np.empty_like(log_sizes)
    filter_plate(gaps, log_sizes, traits, noises[0], noises[1], np.empty(traits.shape[1]), errors)
    return errors
