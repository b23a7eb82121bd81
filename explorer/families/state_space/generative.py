"""Series drawn from the built-in state-space models. They share no code with the filters, so as to check them."""

import math
from typing import Any

import numpy as np

from explorer.core.generative import Dataset
from explorer.core.lazy import lazy
from explorer.likelihoods.generative import FromPrior
from explorer.numerics.jit import Floats

#: A path that strays this many spreads from its level has exploded, as Euler steps that are too long can.
EXPLODED = 1e3


class HiddenStateData(FromPrior):
    kind = "series"

    def _observed(self) -> Dataset:
        return Dataset(self.problem.series.values)

    def _series(self, theta: Floats, rng: np.random.Generator) -> Floats | None:
        raise NotImplementedError

    def simulate(self, point: Floats, rng: np.random.Generator) -> Dataset | None:
        if (values := self._series(point, rng)) is None or not np.isfinite(values).all():
            return None
        return Dataset(np.where(np.isnan(self.observed.values), np.nan, values))

    def given(self, data: Dataset, **attributes: Any) -> Any:
        return self._with_same_prior(series=self.problem.series._replace(values=data.values), **attributes)


class LevelData(HiddenStateData):
    """The likelihood is of the later values given the first, so the first stays as observed."""

    def _series(self, theta: Floats, rng: np.random.Generator) -> Floats:
        (noise, step), (first, *later) = theta, self.observed.values
        levels = first + noise * rng.standard_normal() + np.cumsum(step * rng.standard_normal(len(later)))
        return np.r_[first, levels + noise * rng.standard_normal(len(later))]


class VolatilityData(HiddenStateData):
    summary_names = ("clustering",)

    def _series(self, theta: Floats, rng: np.random.Generator) -> Floats:
        from scipy.signal import lfilter

        (mu, rho, sigma), shocks = theta[:3], rng.standard_normal(len(self.observed.values))
        shocks[0] /= math.sqrt(max(1 - rho**2, 1e-16))
        return np.exp((mu + lfilter([sigma], [1, -rho], shocks)) / 2) * self._noise(theta, len(shocks), rng)

    def _noise(self, theta: Floats, count: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal(count)

    def _observed(self) -> Dataset:
        return _with_clustering(super()._observed())

    def simulate(self, point: Floats, rng: np.random.Generator) -> Dataset | None:
        return (data := super().simulate(point, rng)) and _with_clustering(data)


class StableData(VolatilityData):
    def _noise(self, theta: Floats, count: int, rng: np.random.Generator) -> Floats:
        from scipy.stats import levy_stable

        return levy_stable.rvs(theta[3], 0, scale=math.sqrt(0.5), size=count, random_state=rng)


def _with_clustering(data: Dataset) -> Dataset:
    """The autocorrelation of the returns' sizes."""
    sizes = np.abs(data.values) - np.nanmean(np.abs(data.values))
    return data._replace(summaries=np.array([np.nansum(sizes[1:] * sizes[:-1]) / np.nansum(sizes**2)]))


class DiffusionData(HiddenStateData):
    @lazy
    def _setting(self) -> tuple[float, float, list[float]]:
        return *self.problem.level_and_spread(), np.diff(self.problem.observation_times()).tolist()

    def _series(self, theta: Floats, rng: np.random.Generator) -> Floats | None:
        (rate, volatility, noise), (level, spread, gaps) = theta.tolist(), self._setting
        steps, cubic = self.problem.steps_between, self.problem.cubic / spread**2
        path = [x := spread * rng.standard_normal()]
        for gap, shocks in zip(gaps, rng.standard_normal((len(gaps), steps or 1)).tolist(), strict=True):
            dt = gap / (steps or 1)
            kept = max(1 - rate * dt, 0.0) if steps else math.exp(-rate * dt)
            sd = volatility * math.sqrt(dt if steps else -math.expm1(-2 * rate * dt) / (2 * rate))
            for shock in shocks:
                x = (x + rate * dt * x * (1 - cubic * x * x) if cubic else kept * x) + sd * shock
                if cubic and abs(x) > EXPLODED * spread:
                    return None
            path.append(x)
        return level + np.array(path) + noise * rng.standard_normal(len(path))

    def given(self, data: Dataset, **attributes: Any) -> Any:
        """The level and spread are part of the model, although by default they follow the data."""
        level, spread, _ = self._setting
        return super().given(data, level_and_spread=lambda _: (level, spread))
