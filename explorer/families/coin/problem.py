"""The coin problem."""

import math

import numpy as np
import param

from explorer.core.problem import Exact, Problem
from explorer.core.settings import Categories, Positive
from explorer.datasets.phrases import counted
from explorer.errors import InputError
from explorer.families.coin.flips import OwnFlips, read_flips
from explorer.numerics.jit import Floats

FLIPS_SEED = 95  # at the default bias, 7 heads in the first 10 flips and 70 in the first 100


class Coin(Problem):
    """A coin's chance of heads, with a Beta prior."""

    key = "coin"
    abilities = frozenset({"coin flips"})
    default_method = "random-walk"
    plots = ("flips",)
    generative = "explorer.families.coin.generative:CoinData"

    data = Categories(None, doc="A file, an array or a data frame of flips, to replace the simulated ones.")
    columns = param.List(
        None, item_type=str, bounds=(1, 1), doc="The column of flips. By default, the first that holds nothing else."
    )
    flips = param.Integer(
        10, bounds=(0, 10**6), softbounds=(0, 100), doc="How many flips have been seen, always of the same sequence."
    )
    prior_heads = Positive(
        2.0, bounds=(0.1, 1e6), softbounds=(0.5, 50), doc="The a of the Beta(a, b) prior: heads imagined beforehand."
    )
    prior_tails = Positive(
        2.0, bounds=(0.1, 1e6), softbounds=(0.5, 50), doc="The b of the Beta(a, b) prior: tails imagined beforehand."
    )
    true_bias = param.Number(0.7, bounds=(0, 1), softbounds=(0, 1), doc="The simulated coin's chance of heads.")
    data_seed = param.Integer(FLIPS_SEED, bounds=(0, 10**9), doc="Another number gives other flips.")
    outcomes = param.List(
        None, label="Your flips", doc="Flips of your own, 1 for heads and 0 for tails. They replace the simulated ones."
    )

    _read: tuple[object, OwnFlips] | None = None

    @property
    def own(self) -> OwnFlips | None:
        """The flips in `data`, read once because every frame asks for them."""
        if self.data is None:
            return None
        source = self.data, self.columns[0] if self.columns else None
        if self._read is None or self._read[0] != source:
            self._read = source, read_flips(*source)
        return self._read[1]

    @property
    def seen(self) -> np.ndarray:
        """The flips in order, True for heads."""
        if self.own:
            return self.own.heads
        if self.outcomes is not None:
            return np.array(self.outcomes, bool)
        return np.random.default_rng(self.data_seed).random(self.flips) < self.true_bias

    def counts(self, flips: int | None = None) -> tuple[int, int]:
        """Heads and tails among the first `flips`, or all."""
        seen = self.seen[:flips]
        return int(seen.sum()), int((~seen).sum())

    def shapes(self, flips: int | None = None) -> tuple[float, float]:
        """The a and b of the Beta posterior after the first `flips`, or all."""
        heads, tails = self.counts(flips)
        return float(self.prior_heads + heads), float(self.prior_tails + tails)

    def density(self, bias: Floats, flips: int | None = None) -> Floats:
        """The exact posterior density after the first `flips`, or all. It is 0 outside (0, 1)."""
        a, b = self.shapes(flips)
        possible = (bias > 0) & (bias < 1)
        safe = np.where(possible, bias, 0.5)
        return np.where(possible, np.exp((a - 1) * np.log(safe) + (b - 1) * np.log1p(-safe) - _log_beta(a, b)), 0.0)

    def exact_density(self, index: int, values: Floats) -> Floats:
        return self.density(values)

    def idle(self) -> tuple[str, ...]:
        return () if self.data is None and self.outcomes is None else ("flips", "true_bias", "data_seed")

    def check(self) -> None:
        if self.own and self.outcomes is not None:
            raise InputError("Give your flips as data or as outcomes, but not both.")
        if self.columns and not self.own:
            raise InputError("columns names a column of your own data, but no data were given.")
        for place, outcome in enumerate(self.outcomes or (), 1):
            if outcome not in (0, 1):
                raise InputError(f"outcomes must be 1 for heads or 0 for tails, but flip {place} is {outcome!r}.")

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        return {"bias": points[..., 0]}

    def exact(self) -> Exact:
        return Exact(_log_beta(*self.shapes()) - _log_beta(*self.shapes(0)), "closed form")

    @property
    def observations(self) -> int:
        return len(self.seen)

    def used_columns(self) -> tuple[str, ...]:
        return (self.own.column,) if self.own else ()

    def as_source(self) -> str | None:
        """Pasted words may have a flip for a header, which a script's dict of columns would lose."""
        if not self.own or self.data.name != "pasted text":
            return None
        return f"ex.{self.replace(data=None, columns=None, outcomes=self.seen.astype(int))!r}"

    def notes(self) -> list[str]:
        return list(self.own.notes) if self.own else []

    def provenance(self) -> list[str]:
        if self.own:
            return [
                f"{self.data.name}: {counted(self.counts()[0], 'head')} in {counted(len(self.seen), 'flip')}.",
                *self.data.notes,
            ]
        return ["Simulated flips." if self.outcomes is None else "Your flips."]


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
