"""How near the winners of ABC-Gibbs came, against the simulator's own noise, and where to draw next."""

from typing import NamedTuple

import numpy as np

from explorer.numerics.jit import Floats
from explorer.samplers.abc.updates import GAPS, LOG_DIFFERENCES, PAIRS, SQUARED_GAPS, TRIED, UNEQUAL_PAIRS, WINS

#: The geometric mean of the distance between two standard normals.
USUAL_DIFFERENCE = np.exp(-np.euler_gamma / 2)
#: The noise credited to a summary that has none, relative to its size. It must then match all but exactly.
LEAST_NOISE = 1e-6
WANTED_BLUR, NOTABLE_BLUR, GRAVE_BLUR = 0.02, 0.05, 0.2
#: Winners fall short if their mean gap is this share of its root mean square, and the blur is grave.
ONE_SIDED = 0.3
#: Up to this many summaries are whitened together, given this many pairs for each. More could never be matched.
MOST_WHITENED, PAIRS_EACH = 16, 5
#: Tuning may end early once no number's correlation with its last value is above this.
QUICK_MIXING = 0.5


def rounds_of(warmup: int) -> list[int]:
    """Short rounds, since a window closes in by steps, and then a long one to set it safely."""
    return [*np.linspace(0, 0.7 * warmup, 1 + min(warmup // 50, 10))[1:].astype(int).tolist(), warmup]


class Gaps(NamedTuple):
    """A gap is like extra noise in the data. A part's `blur` is its variance over that of the real noise.

    That is in the worst direction, since correlated summaries have a combination with far less noise than any of them.
    Where the data outweigh the prior, it is also the share by which the gap inflates the posterior's variance.
    """

    noise: Floats
    whiteners: Floats
    blur: Floats
    tried: Floats
    wins: Floats
    short: np.ndarray
    whole: np.ndarray  # for each summary of each part, whether its gaps are whole numbers

    @classmethod
    def of(cls, tallies: Floats, products: Floats, sizes: Floats) -> "Gaps":
        """`tallies` are (parts, summaries, kinds), and `products` are (parts, 2, summaries, summaries) or empty."""
        sums = np.moveaxis(tallies, -1, 0)
        # Logs of differences keep a heavy tail from passing for a wide noise.
        typical = np.exp(sums[LOG_DIFFERENCES] / np.maximum(sums[UNEQUAL_PAIRS], 1)) / USUAL_DIFFERENCE
        noise = typical * np.sqrt(sums[UNEQUAL_PAIRS] / np.maximum(sums[PAIRS], 1))
        noise = np.where(noise > 0, noise, LEAST_NOISE * np.where(sizes, np.abs(sizes), 1))
        mean, squares = sums[[GAPS, SQUARED_GAPS]] / np.maximum(sums[WINS], 1)
        blurs, whiteners = squares / noise**2, products[:, 0]
        short, blur = (blurs > GRAVE_BLUR) & (mean**2 > ONE_SIDED**2 * squares), blurs.max(axis=1)
        if products.size:
            whiteners = _whiteners(products[:, 0] * (sums[PAIRS, :, :, None] >= PAIRS_EACH * len(sizes)), noise)
            worst = np.linalg.eigvalsh(np.nan_to_num(whiteners @ products[:, 1] @ whiteners.transpose(0, 2, 1)))[:, -1]
            blur = worst / np.maximum(sums[WINS, :, 0], 1)
        whole = (sums[UNEQUAL_PAIRS] > 0) & (sums[SQUARED_GAPS] == np.round(sums[SQUARED_GAPS]))
        return cls(noise, whiteners, blur, sums[TRIED][:, 0], sums[WINS][:, 0], short.any(axis=1), whole)

    def enough(self, widths: list[int]) -> Floats:
        """For parts with so many summaries, the squared distances within which gaps have the wanted blur.

        Spread evenly over a ball in d dimensions, a gap has a variance of its radius squared over d + 2. A whole
        number stands for all that rounds to it, and so reaches half a step further.
        """
        radii = np.sqrt(WANTED_BLUR * (np.array(widths) + 2))
        steps = np.min(1 / self.noise, axis=1, where=self.whole, initial=np.inf)
        return np.where(steps <= radii, radii - steps / 2, radii) ** 2


def _whiteners(products: Floats, noise: Floats) -> Floats:
    """The noise has the shape of `products`, and the size of `noise`. A summary with no products stands alone."""
    products, unit = (
        np.where(np.isfinite(products).all(axis=(1, 2), keepdims=True), products, 0),
        np.eye(noise.shape[1]),
    )
    varies = (squares := products.diagonal(axis1=1, axis2=2)) > 0
    sds = np.where(varies, np.sqrt(squares), noise)
    size = np.exp(np.log(noise / sds).sum(axis=1) / np.maximum(varies.sum(axis=1), 1))
    correlation = np.where(unit, 1 + LEAST_NOISE, products / sds[:, :, None] / sds[:, None])
    return np.linalg.inv(np.linalg.cholesky(correlation)) / np.where(varies, sds * size[:, None], noise)[:, None]


def has_settled(gaps: Gaps, states: Floats) -> bool:
    """Whether winners come near enough, and `states` (chains, sweeps, numbers) agree and soon forget their past."""
    centred = states - states.mean(axis=(0, 1))
    lagged, squares = np.mean(centred[:, 1:] * centred[:, :-1], axis=(0, 1)), np.mean(centred**2, axis=(0, 1))
    return bool(gaps.blur.max() <= NOTABLE_BLUR and np.all(lagged < QUICK_MIXING * squares))


def windows_around(states: Floats, before: Floats, heading: Floats) -> Floats:
    """Each reaches past the draws by half their range. So it leaves out far less than one draw's worth of mass.

    Where the winners fall short, `heading` is the side, 1 or -1, on which the posterior must lie. There the window
    opens further instead, and it gives up the ground behind them.
    """
    low, high, width = states.min(axis=0), states.max(axis=0), before[:, 1] - before[:, 0]
    lows = np.select([heading < 0, heading > 0], [before[:, 0] - width, low], low - (high - low) / 2)
    highs = np.select([heading > 0, heading < 0], [before[:, 1] + width, high], high + (high - low) / 2)
    return np.where((low < high)[:, None], np.column_stack([lows, highs]), [-np.inf, np.inf])
