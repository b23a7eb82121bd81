"""What a student's data are, for each problem of the built-in labs.

The ranges lie about the values behind the lab's own data, or about their estimates, so that each lesson still shows.
Changing anything here changes the data of homework that has already been set.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.core.generative import Dataset
from explorer.core.problem import Problem
from explorer.studies.homework.drawing import Drawn, Recipe, Reseeded, Simulated, Truth, with_table, within


@dataclass(frozen=True)
class Groups:
    """A sample from Gaussians like these. Each group has its share of the rows, so that no small one goes missing."""

    weights: tuple[float, ...]
    means: tuple[float, ...]
    sds: tuple[float, ...]

    def __call__(self, problem: Any, number: int) -> Drawn:
        rng, count, rows = np.random.default_rng(number), len(self.weights), problem.data.rows
        weights = self.weights * rng.uniform(0.8, 1.25, count)
        sizes = np.diff(np.r_[0, np.round(rows * np.cumsum(weights) / weights.sum())]).astype(int)
        means = np.round(self.means + self.sds * rng.uniform(-0.5, 0.5, count), 2)
        sds = np.round(self.sds * rng.uniform(0.8, 1.2, count), 2)
        groups = rng.permutation(np.repeat(np.arange(count), sizes))
        made = with_table(problem, {problem.used_columns()[0]: rng.normal(means[groups], sds[groups])}, number)
        return Drawn(made, {"weight": np.round(sizes / rows, 3).tolist(), "mean": means.tolist(), "sd": sds.tolist()})


def _mean(problem: Any, number: int) -> Drawn:
    """The sample's spread stays, since one lab turns it as a knob."""
    truth = within({"theta": (0.4, 1.6)}, rng := np.random.default_rng(number))
    mean = rng.normal(truth["theta"], problem.sample_sd / math.sqrt(problem.sample_size))
    return Drawn(problem.replace(sample_mean=round(mean, 3)), truth)


def _mean_and_sd(problem: Any, data: Dataset, _: int) -> Problem:
    return problem.replace(sample_mean=round(data.values.mean(), 3), sample_sd=round(data.values.std(ddof=1), 3))


def _mean_and_variance(problem: Any, data: Dataset, _: int) -> Problem:
    return problem.replace(sample_mean=round(data.values.mean(), 3), sample_variance=round(data.values.var(), 3))


def _counts(problem: Any, number: int) -> Drawn:
    truth = within({"geometric: p": (0.15, 0.3)}, rng := np.random.default_rng(number))
    counts = rng.geometric(truth["geometric: p"], len(problem.counts)) - 1
    return Drawn(problem.replace(counts=counts.tolist()), {"model": "geometric"} | truth)


def _one_observation(problem: Any, number: int) -> Drawn:
    truth = within({"chance of success": (0.25, 0.6), "mean": (-1.5, 1.5)}, rng := np.random.default_rng(number))
    count, measurement = rng.binomial(problem.trials, truth["chance of success"]), rng.normal(truth["mean"])
    return Drawn(problem.replace(count=int(count), measurement=round(measurement, 2)), truth)


def _z(problem: Any, number: int) -> Drawn:
    truth = within({"mean, in standard errors": (2.0, 2.6)}, rng := np.random.default_rng(number))
    return Drawn(problem.replace(z=round(rng.normal(truth["mean, in standard errors"]), 2)), truth)


def _response(problem: Any, data: Dataset, number: int) -> Problem:
    return with_table(problem, {problem.design.response: data.values}, number)


def _species(problem: Any, data: Dataset, number: int) -> Problem:
    return with_table(problem, dict(zip(("prey", "predators"), data.values.T, strict=True)), number)


def _ties(problem: Any, data: Dataset, number: int) -> Problem:
    ties = np.zeros((problem.size, problem.size))
    ties[tuple(data.raw.T)] = 1
    return with_table(problem, dict(zip(problem.data.numeric_columns, ties + ties.T, strict=True)), number)


def _group_means(problem: Any) -> Truth:
    alpha, means = problem.true_means(np.random.default_rng(problem.data_seed))
    return {"alpha": round(alpha, 3), "mu": means.round(3).tolist()}


def _consensus(problem: Any) -> Truth:
    from explorer.families.mallows.example import true_ranks

    items = np.array(problem.rankings.items)
    return {"consensus": [" > ".join(items[np.argsort(ranks)]) for ranks in true_ranks(problem)]}


def _differing(problem: Any) -> Truth:
    plate = problem.plate
    return {"differing strains": np.array(plate.strains)[plate.true_effects.any(axis=0)].tolist()}


def _kinds(problem: Any) -> Truth:
    from explorer.families.profile.simulation import kinds_of

    return {"cluster sizes": np.bincount(kinds_of(problem)).tolist()}


_VOLATILITY = {"mu": (-1.8, -1.2), "rho": (0.9, 0.97), "sigma": (0.15, 0.3)}
_PIMA = {"intercept": -1, "npreg": 0.4, "glu": 1.1, "bp": -0.1, "skin": 0.1, "bmi": 0.6, "ped": 0.45, "age": 0.3}
_ONE_ESTIMATE = Reseeded(further=lambda problem: {"theta": problem.truth})
_GAME = Reseeded(("modes", "separation", "imbalance"))

#: By a problem's key, for one that has no table.
WITHOUT_A_TABLE: dict[str, Recipe] = {
    "coin": Reseeded(ranges={"true_bias": (0.55, 0.85)}),
    "gaussian": Reseeded(further=lambda problem: {"sample mean": problem.observed.round(4).tolist()}),
    "vague-prior": _one_observation,
    "point-null": _z,
    "normal-mean": _mean,
    "misspecified-normal": _mean,
    "mean-and-spread": Simulated({"mean": (0, 2), "sd": (1.1, 1.9)}, place=_mean_and_sd),
    "curved-normal": Simulated({"theta": (1.7, 2.4)}, place=_mean_and_variance),
    "poisson-or-geometric": _counts,
    **dict.fromkeys(("exponential-rate", "correlated-mean", "ma1", "uniform-bound"), _ONE_ESTIMATE),
    "hierarchical-normal": Reseeded(further=_group_means),
    "wide-network": Reseeded(ranges={"frequency": (1.2, 1.9)}),
    "grid-game": _GAME,
    "network-game": _GAME,
    "tracking": Reseeded(("targets",), lambda problem: {"targets seen": problem.seen.true_count}, "scene_seed"),
    "yeast-growth": Reseeded(("effect",), _differing, "plate_seed"),
    "household-epidemic": Reseeded(("true_community", "true_transmission", "child_effect"), seed="study_seed"),
    "reduced-rank-regression": Reseeded(("true_rank", "signal")),
    "planets": Reseeded(("true_periods", "true_amplitudes", "true_eccentricities", "true_jitter"), seed="sky_seed"),
    "profile-regression": Reseeded(further=_kinds),
    "intrinsic-dimension": Reseeded(further=lambda problem: {"dimensions": sorted(set(problem.true_dimensions))}),
    "treatment-effect": Reseeded(ranges={"true_effect": (1.0, 3.0)}),
    "potts": Reseeded(further=lambda problem: {"beta": round(problem.true_beta, 4)}),
    "mallows": Reseeded(("agreement",), _consensus),
}

#: By a problem's key and the bundled data that are replaced.
IN_PLACE_OF: dict[tuple[str, str], Recipe] = {
    ("mixture", "galaxy"): Groups((0.12, 0.78, 0.1), (9.7, 21.4, 33.0), (0.7, 2.2, 1.0)),
    ("mixture", "three-groups"): Groups((0.45, 0.3, 0.25), (-4.0, 0.0, 5.0), (1.0, 0.7, 1.2)),
    ("linear-regression", "faithful"): Simulated(
        {"sigma": (5, 7), "intercept": (66, 76), "eruptions": (9, 12)}, place=_response
    ),
    ("logistic-regression", "pima"): Simulated(
        {name: (value - 0.25, value + 0.25) for name, value in _PIMA.items()}, place=_response
    ),
    ("ma2", "ma2-series"): Simulated({"theta1": (0.4, 0.8), "theta2": (0.1, 0.4)}, {"level": 0.0, "noise": 1.0}),
    ("arch", "arch-series"): Simulated({"theta1": (0.2, 0.5), "theta2": (0.4, 0.7)}, {"level": 0.0, "baseline": 0.2}),
    ("g-and-k", "g-and-k-sample"): Simulated({"a": (2, 4), "b": (0.7, 1.4), "g": (1.5, 2.5), "k": (0.3, 0.7)}),
    ("ricker", "ricker-counts"): Simulated({"log_r": (3.4, 4.0), "sigma": (0.2, 0.4), "phi": (8, 12)}),
    ("predator-prey", "predator-prey-counts"): Simulated(
        {"birth": (0.85, 1.15), "predation": (0.0085, 0.0115), "death": (0.5, 0.7)}, place=_species
    ),
    ("asset-pricing", "sp500"): Simulated(
        {"risk_aversion": (2, 5), "volatility": (0.8, 1.1), "persistence": (0.96, 0.99)}
        | {"turbulence": (0.5, 0.9), "tails": (0.1, 0.17)},
        {"units": "percent"},
    ),
    ("local-level", "nile"): Simulated({"noise_sd": (100, 140), "level_sd": (30, 55)}),
    ("stochastic-volatility", "gbp-usd"): Simulated(_VOLATILITY),
    ("stable-volatility", "gbp-usd"): Simulated(_VOLATILITY | {"alpha": (1.8, 1.95)}),
    ("diffusion", "ou-series"): Simulated({"rate": (0.35, 0.7), "volatility": (0.8, 1.2), "noise_sd": (0.2, 0.4)}),
    ("double-well", "double-well-series"): Simulated(
        {"rate": (0.8, 1.2), "volatility": (0.6, 0.8), "noise_sd": (0.2, 0.3)}, {"lower_well": -1.0, "upper_well": 1.0}
    ),
    ("gene-expression", "mrna-counts"): Simulated({"birth": (0.7, 1.4), "death": (0.07, 0.14)}),
    ("inar", "polio"): Simulated({"alpha": (0.15, 0.45), "lambda": (0.8, 1.3)}),
    ("ergm", "florentine-business"): Simulated({"edges": (-2.6, -2.2), "kstar2": (0.05, 0.11)}, place=_ties),
}
