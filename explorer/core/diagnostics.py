"""Summaries of draws, and whether to trust them, in plain words."""

import math
from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from explorer.numerics.jit import Floats
from explorer.numerics.ranks import ess_and_rhat

STATISTICS = ("mean", "sd", "q05", "q50", "q95", "ess", "rhat")
LEVELS = 0.05, 0.5, 0.95
FEWEST_DRAWS = 8
#: Longer chains go to ArviZ, whose Fourier transform is then the quicker way to the same figures.
LONGEST_FOR_KERNEL = 10_000
ENOUGH_ESS = 400
HIGHEST_RHAT = 1.01
POOR_EVIDENCE = 0.1  # a larger standard error rests on so few effective terms that it is itself in doubt

Summary = dict[str, dict[str, float]]


def statistics() -> Any:
    """ArviZ's routines for plain arrays. They take a second to import."""
    return import_module("arviz_stats.base").array_stats


def stuck_chains(draws: Floats) -> list[int]:
    """The chains of (chains, draws) that never move. ArviZ would credit them with a large sample size."""
    return [chain for chain, width in enumerate((draws.max(axis=1) - draws.min(axis=1)).tolist()) if width == 0]


def all_but_rest(draws: Floats) -> Any:
    """Of each quantity in (chains, draws, ...), whether it nearly always has one value."""
    return np.mean(draws == np.median(draws, axis=(0, 1)), axis=(0, 1)) > 0.99


def summarise(draws: Floats, effective: float | None = None) -> dict[str, float]:
    """The `STATISTICS` of one quantity (chains, draws), with NaN for those that are undefined."""
    row, ordered = dict.fromkeys(STATISTICS, math.nan), np.sort(draws, axis=None)
    if draws.size and not (math.isfinite(ordered[0]) and math.isfinite(ordered[-1])):  # NaN sorts last
        return row
    if draws.size:
        q05, q50, q95 = (_quantile(ordered, level) for level in LEVELS)
        apart = ordered - (mean := draws.sum() / draws.size)
        sd = math.sqrt(np.square(apart).sum() / (draws.size - 1)) if draws.size > 1 else math.nan
        row.update(mean=mean, sd=sd, q05=q05, q50=q50, q95=q95)
    if effective is not None:
        row.update(ess=effective)
    elif draws.shape[1] >= FEWEST_DRAWS and not stuck_chains(draws):
        # ArviZ wants two chains for R-hat, so a lone chain is compared with its own second half.
        halves = draws if len(draws) > 1 else draws[:, draws.shape[1] % 2 :].reshape(2, -1)
        if draws.shape[1] <= LONGEST_FOR_KERNEL:
            ess, rhat = ess_and_rhat(draws)
            row.update(ess=ess, rhat=rhat if halves is draws else ess_and_rhat(halves)[1])
        else:
            row.update(ess=statistics().ess(draws), rhat=statistics().rhat(halves))
    return {name: float(value) for name, value in row.items()}


def _quantile(ordered: Floats, level: float) -> float:
    """As `np.quantile`, which takes longer over its arguments than sorting takes."""
    place, share = divmod(level * (len(ordered) - 1), 1)
    low = float(ordered[int(place)])
    return low + share * (float(ordered[int(place) + bool(share)]) - low)


def doubts(
    draws: Mapping[str, Floats],
    summary: Summary,
    constants: Collection[str],
    advice: str,
    effective: float | None = None,
) -> list[str]:
    """The gravest reason, if any, not to trust these draws. `advice` says which setting would help."""
    if effective is not None:
        return [f"The draws are worth only {effective:.0f} independent ones. {advice}"] * (effective < ENOUGH_ESS)
    varying = [name for name in draws if name not in constants]
    if (count := next(iter(draws.values())).shape[1]) < FEWEST_DRAWS:
        return [f"The run is too short to judge: each chain has {count} draw{'' if count == 1 else 's'}."]
    for name in varying:
        if stuck := stuck_chains(draws[name]):
            which = "Every chain is" if len(stuck) == len(draws[name]) else f"Chain {stuck[0]} is"
            return [f"{which} stuck: {name} never moves, so its ESS and R-hat are undefined. {advice}"]
    # A quantity with undefined draws has no R-hat, and its NaN would hide those of the others from `max`.
    if not (varying := [name for name in varying if not math.isnan(summary[name]["rhat"])]):
        return []
    worst = max(varying, key=lambda name: summary[name]["rhat"])
    if summary[worst]["rhat"] > HIGHEST_RHAT:
        return [f"The chains disagree: R-hat is {summary[worst]['rhat']:.3f} for {worst}. {advice}"]
    worst = min(varying, key=lambda name: summary[name]["ess"])
    if summary[worst]["ess"] < ENOUGH_ESS:
        return [f"The draws of {worst} are worth only {summary[worst]['ess']:.0f} independent ones. {advice}"]
    return []


def reassurance(summary: Summary) -> str:
    rhat, ess = ([row[column] for row in summary.values()] for column in ("rhat", "ess"))
    if np.isnan(ess).all():
        return "Every chain rests on the same values."
    if np.isnan(rhat).all():
        return f"The run passes its checks, and its draws are worth {np.nanmin(ess):,.0f} independent ones."
    return (
        f"The chains agree (R-hat at most {np.nanmax(rhat):.3f}), with {np.nanmin(ess):,.0f} effective draws or more."
    )
