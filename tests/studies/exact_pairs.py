"""Every exact sampler on a small problem, every family with each of its own, and the reasons for leaving any out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

import explorer as ex
from tests.studies.own_generatives import (
    DISTANCES,
    DrawnHidalgo,
    EveryGraph,
    EveryLattice,
    EveryRanking,
    RepelledOverfitted,
    read_by,
)
from tests.studies.test_calibration_problems import start_of

SIDE_BY_SIDE = "it runs other methods side by side"
BY_SUMMARIES = "it can only be simulated, and no simulation matches its summaries exactly"

#: Methods that give no posterior, and problems that say why they have no data, need no entry.
EXCUSED_METHODS = {
    **dict.fromkeys(["race", "kernel-pair", "schools", "lf-trial", "missing-data-race"], SIDE_BY_SIDE),
    **dict.fromkeys(["particle-counts", "particle-contest", "constant-contest"], SIDE_BY_SIDE),
    **dict.fromkeys(["abc-gibbs-contest", "gpo-contest", "ratio-contest", "manifold"], SIDE_BY_SIDE),
    **dict.fromkeys(["bolfi", "gpo", "lfire", "scientific-model"], "a fitted model stands in for the likelihood"),
    **dict.fromkeys(["noisy-mcmc", "noisy-hmc"], "its noisy acceptance ratio is biased by design"),
    **dict.fromkeys(["doubly-robust", "effect-coverage"], "it has no prior, and its coverage is measured instead"),
    **dict.fromkeys(["abc-gibbs", "asymptotics"], "it shows what a tolerance above 0 does"),
    "abc-pmmh": "its kernel blurs the observations",
    "laplace": "it is a Gaussian approximation",
    "pseudo-likelihood": "it replaces the likelihood by design",
    "robust-bsl": "it is too wide by design when the model is right",
    "two-nn": "it is a closed form with no sampler, and its coverage is measured instead",
}
EXCUSED_LIKELIHOODS = {"abc-filter": EXCUSED_METHODS["abc-pmmh"], "auxiliary": EXCUSED_METHODS["scientific-model"]}
#: Their usual methods, which are approximate, are calibrated in test_calibration_problems.py.
EXCUSED_PROBLEMS = {
    **dict.fromkeys(["g-and-k", "ricker", "predator-prey", "asset-pricing", "curved-normal"], BY_SUMMARIES),
    **dict.fromkeys(["exponential-rate", "uniform-bound", "correlated-mean", "ma1"], BY_SUMMARIES),
    "hierarchical-normal": BY_SUMMARIES,
    "poisson-or-geometric": "its prior gives counts so large that no simulation matches them exactly",
    "stable-volatility": "its observations have no density, so every filter blurs them",
}


class Pair(NamedTuple):
    problem: Callable[[], ex.Problem]
    method: ex.Method
    repeats: int = 100


def skewed():
    """Four values leave the spread skewed, and both parameters pressed against their bounds."""
    return ex.MeanAndSpread(sample_size=4)


def two_counts(theta, rng):
    return np.array([rng.binomial(5, theta[0]), rng.binomial(4, theta[0] * theta[1])])


def matchable():
    return ex.Model({"p": stats.beta(2, 3), "q": stats.beta(3, 1.5)}, simulate=two_counts, data=[2, 1])


def mixture(**settings):
    return lambda: ex.Mixture(**{"sample_size": 15} | settings)


def counts(**settings):
    return lambda: ex.INAR(data=start_of("polio", 12), **settings)


def logistic():
    return ex.LogisticRegression(data={"x": np.arange(12.0) ** 2, "y": np.arange(12) % 2}, prior_width=2)


def reduced_rank():
    return ex.ReducedRankRegression(inputs=2, outputs=2, rank=1, sample_size=6)


def households():
    return ex.HouseholdEpidemic(households=4, largest=3, visits=3, interval=2, by_age=[])


def planets():
    return ex.Planets(visits=10, baseline=20, shortest_period=3, most_planets=2, most_amplitude=8)


def sightings(**settings):
    return lambda: ex.Tracking(sightings=10, targets=3, **settings)


def survey(**settings):
    return lambda: ex.ProfileRegression(sample_size=12, noise_covariates=0, **settings)


def rankings(**settings):
    return lambda: read_by(EveryRanking, ex.Mallows(**{"items": 4, "assessors": 5, "alpha_rate": 0.3} | settings))


def compared():
    pairs = {"assessor": list("aabbccd"), "winner": list("wxwyzxy"), "loser": list("xyzxwyz")}
    return read_by(EveryRanking, ex.Mallows(data=pairs, alpha_rate=0.3))


def lattice():
    return read_by(EveryLattice, ex.Potts(size=3, labels=3, noise=0))


def image(labels=2, size=3, width=4):
    prior = {"mean_spread": 1.5, "variance_shape": 3.0, "variance_scale": 0.6}
    return read_by(EveryLattice, ex.Potts(size=size, width=width, labels=labels, hidden=True, **prior))


def graph(terms=("edges", "triangle")):
    return read_by(EveryGraph, ex.ERGM(data="six-friends", terms=list(terms), prior_variance=1))


def level():
    return ex.LocalLevel(data=start_of("nile", 8))


CHAIN = {"chains": 1, "warmup": 200, "sweeps": 1000}
PILOTED = CHAIN | {"pilot": 200}
SHORT = PILOTED | {"warmup": 100, "sweeps": 400}
SMC = ex.SMC(particles=400)

GENERAL = {
    "metropolis": ex.Metropolis(**PILOTED),
    "bridge": ex.Bridge(**PILOTED),
    "chib-jeliazkov": ex.ChibJeliazkov(**PILOTED),
    "harmonic-mean": ex.HarmonicMean(**PILOTED),
    "smc": SMC,
    "importance": ex.Importance(pilot=200, draws=1000),
    "nested": ex.Nested(live_points=100),
    "nested, by chains": ex.Nested(live_points=50, sampling="chains"),
    "tempering": ex.Tempering(**SHORT),
    "reverse-logistic": ex.ReverseLogistic(**SHORT),
    "random-walk": ex.GaussianWalk(**PILOTED),
    "random-walk, by Barker's rule": ex.GaussianWalk(**PILOTED, acceptance="barker"),
    "delayed-rejection": ex.DelayedRejection(**PILOTED),
    "multiple-try": ex.MultipleTry(**PILOTED),
    "multiplicative-walk": ex.MultiplicativeWalk(**PILOTED | {"sweeps": 3000}),
    "lifted": ex.Lifted(**PILOTED),
    "bouncy": ex.Bouncy(**PILOTED, time="discrete"),
    "zig-zag": ex.ZigZag(**PILOTED, time="discrete"),
    "mala": ex.MALA(**PILOTED),
    "hmc": ex.HMC(**PILOTED),
    "hmc, persistent": ex.HMC(**PILOTED, persistence=0.7),
    "nuts": ex.NUTS(**PILOTED),
}


def driven(likelihood):
    """The samplers besides Metropolis that stay exact on an unbiased estimate."""
    return {
        "smc": ex.SMC(likelihood=likelihood, particles=400),
        "importance": ex.Importance(likelihood=likelihood, pilot=200, draws=1000),
        "nested": ex.Nested(likelihood=likelihood, live_points=40, moves=10),
        "tempering": ex.Tempering(likelihood=likelihood, **SHORT),
    }


HIDDEN_STATES = {
    "local-level": level,
    "stochastic-volatility": lambda: ex.StochasticVolatility(data=start_of("gbp-usd", 10)),
    "diffusion": lambda: ex.Diffusion(data=start_of("ou-series", 6), euler_steps=2),
    "double-well": lambda: ex.DoubleWell(data=start_of("double-well-series", 6), euler_steps=2),
    "gene-expression": lambda: ex.GeneExpression(
        data=start_of("mrna-counts", 4), network="birth-death; noise = 2; birth ~ loguniform(0.1, 2)"
    ),
}
BY_PARTICLES = {
    "pmmh": ex.PMMH(**PILOTED, particles=32),
    "particle-gibbs": ex.ParticleGibbs(**CHAIN | {"sweeps": 5000}, keep=500, particles=5),
    "smc2": ex.SMC2(parameter_particles=300, particles=16),
    "lf-nested": ex.LFNested(live_points=60, particles=16),
}
BY_CONSTANTS = {"exchange": ex.Exchange(**CHAIN), "path-sampling": ex.PathSampling(**CHAIN)}
MATCHING = ex.ABC(**CHAIN | {"sweeps": 3000}, tolerance=0)
UNKNOWN_CONSTANTS = {"potts": lattice, "potts, hidden": image, "mallows": rankings(), "ergm": graph}
FEW = {"count_prior": "poisson", "expected_components": 2.5, "most_components": 5}
IMPUTED = {"exact_up_to": 0, "imputations": 4}

PAIRS = {
    **{f"mean-and-spread: {name}": Pair(skewed, method) for name, method in GENERAL.items()},
    "logistic-regression: bouncy, continuous": Pair(logistic, ex.Bouncy(**PILOTED, time="continuous")),
    "logistic-regression: zig-zag, continuous": Pair(logistic, ex.ZigZag(**PILOTED, time="continuous")),
    "logistic-regression: nuts": Pair(logistic, ex.NUTS(**SHORT)),
    "coin: random-walk": Pair(lambda: ex.Coin(prior_heads=0.7), ex.RandomWalk(**CHAIN)),
    "gaussian: smc": Pair(lambda: ex.Gaussian(dimension=3), SMC),
    "linear-regression: smc": Pair(lambda: ex.LinearRegression(data=start_of("faithful", 6)), SMC),
    "misspecified-normal: smc": Pair(lambda: ex.MisspecifiedNormal(sample_size=5), SMC),
    "arch: smc": Pair(lambda: ex.ARCH(data=start_of("arch-series", 16)), SMC),
    "ma2: smc": Pair(lambda: ex.MA2(data=start_of("ma2-series", 16)), SMC),
    "reduced-rank-regression: smc": Pair(reduced_rank, SMC),
    "reduced-rank-regression: tempering": Pair(reduced_rank, ex.Tempering(**CHAIN)),
    # ABC is exact when only a perfect match will do, and a synthetic likelihood when the summaries are normal.
    "two counts: abc-rejection": Pair(matchable, ex.ABCRejection(tolerance=0, simulations=10_000)),
    "two counts: abc-smc": Pair(matchable, ex.ABCSMC(tolerance=0, particles=200)),
    "two counts: abc-mcmc": Pair(matchable, ex.ABCMCMC(**PILOTED | {"sweeps": 2000}, tolerance=0, repeats=10)),
    "normal-mean: bsl": Pair(ex.NormalMean, ex.BSL(**PILOTED, unbiased=True, simulations=10)),
    **{
        f"mixture, {prior}: {method.key}": Pair(mixture(prior=prior), method)
        for prior in ("conjugate", "independent", "shared-variance")
        for method in (ex.Gibbs(**CHAIN), ex.Tempering(**CHAIN | {"sweeps": 500}))
    },
    "mixture, two columns: gibbs": Pair(mixture(data="faithful", components=2), ex.Gibbs(**CHAIN)),
    "mixture: smc": Pair(mixture(components=2, sample_size=6), ex.SMC(particles=600)),
    "mixture: mfm": Pair(mixture(), ex.MFM(**CHAIN, **FEW)),
    "mixture, two columns: mfm, by births": Pair(
        mixture(data="faithful"), ex.MFM(**CHAIN, **FEW, moves=["birth-death"])
    ),
    "mixture: dirichlet-process": Pair(mixture(), ex.DirichletProcess(**CHAIN)),
    "mixture: dirichlet-process, by splits": Pair(mixture(), ex.DirichletProcess(**CHAIN, moves=["split-merge"])),
    "mixture: reversible-jump": Pair(mixture(), ex.ReversibleJump(**CHAIN | {"sweeps": 3000}, **FEW)),
    "mixture: reversible-jump, by splits": Pair(
        mixture(concentration=0.5),
        ex.ReversibleJump(**CHAIN | {"sweeps": 3000}, **FEW, component_prior="problem", moves="split-merge"),
    ),
    "mixture: fixed-counts": Pair(mixture(), ex.FixedCounts(chains=1, sweeps=300, **FEW | {"most_components": 3})),
    "mixture: overfitted": Pair(mixture(components=4, concentration=0.2), ex.Overfitted(**CHAIN)),
    "mixture, independent: overfitted, repulsive": Pair(
        mixture(components=3, concentration=0.5, prior="independent", mean_spread=1.5),
        RepelledOverfitted(**CHAIN, repulsive=True, repulsion_range=1.5),
    ),
    **{
        f"{family}: {name}": Pair(problem, method)
        for family, problem in HIDDEN_STATES.items()
        for name, method in BY_PARTICLES.items()
        if (family, name) != ("gene-expression", "particle-gibbs")  # which has no transition density
    },
    "stochastic-volatility: path-hmc": Pair(HIDDEN_STATES["stochastic-volatility"], ex.PathHMC(**CHAIN)),
    "stochastic-volatility, 300 days: path-hmc": Pair(
        lambda: ex.StochasticVolatility(data=start_of("gbp-usd", 300)), ex.PathHMC(**CHAIN)
    ),
    "local-level: pmmh, correlated": Pair(level, ex.PMMH(**PILOTED, particles=8, correlation=0.8)),
    "local-level: pmmh, guided": Pair(level, ex.PMMH(**PILOTED, particles=4, proposal="guided", resampling="residual")),
    "local-level: lf-nested, focused": Pair(level, ex.LFNested(live_points=100, particles=16, focus=True)),
    **{
        f"local-level: {name} by filter": Pair(level, method)
        for name, method in driven(ex.ParticleFilter(particles=16)).items()
    },
    "inar: smc": Pair(counts(order=2, ma_order=1, innovations="zero-inflated"), SMC),
    "inar: alive-pmmh": Pair(counts(), ex.AlivePMMH(**SHORT, particles=8)),
    "inar: reversible-jump": Pair(counts(orders=[0, 1, 2]), ex.ModelJump(**PILOTED)),
    "inar: reversible-jump by alive": Pair(
        counts(orders=[0, 1]), ex.ModelJump(likelihood=ex.AliveFilter(particles=8), **SHORT)
    ),
    "household-epidemic: missing-data-importance": Pair(households, ex.MissingDataImportance(pilot=200, draws=1000)),
    "household-epidemic: missing-data-importance, imputed": Pair(
        households, ex.MissingDataImportance(pilot=200, draws=1000, **IMPUTED)
    ),
    "household-epidemic: metropolis by imputation": Pair(
        households, ex.Metropolis(likelihood=ex.Imputation(**IMPUTED), **PILOTED)
    ),
    "household-epidemic: reversible-jump": Pair(households, ex.ModelJump(**PILOTED)),
    **{
        f"{family}: {name}": Pair(problem, method)
        for family, problem in UNKNOWN_CONSTANTS.items()
        for name, method in BY_CONSTANTS.items()
    },
    "potts: abc": Pair(lattice, MATCHING),
    "mallows: abc": Pair(rankings(items=3, assessors=4), MATCHING),
    "ergm: abc": Pair(lambda: graph(["edges"]), MATCHING),
    **{f"mallows, {name}: gibbs": Pair(rankings(distance=name), ex.Gibbs(**CHAIN)) for name in DISTANCES},
    "mallows, clusters and top ranks: gibbs": Pair(rankings(clusters=2, top=2, assessors=8), ex.Gibbs(**CHAIN)),
    "mallows, kendall and top ranks: gibbs": Pair(rankings(distance="kendall", top=1), ex.Gibbs(**CHAIN)),
    "potts, four hidden labels: path-sampling": Pair(lambda: image(4, 2, 3), ex.PathSampling(**CHAIN)),
    "ergm, two-stars: exchange": Pair(lambda: graph(["edges", "kstar2"]), ex.Exchange(**CHAIN)),
    "mallows, pairs: gibbs": Pair(compared, ex.Gibbs(**CHAIN)),
    "planets: birth-death-nested": Pair(planets, ex.BirthDeathNested(particles=2, level_draws=40, moves=40_000)),
    "planets: nested": Pair(planets, ex.NestedByCount(particles=2, level_draws=40, moves=20_000)),
    "planets: tempering": Pair(planets, ex.PlanetTempering(**CHAIN | {"sweeps": 500})),
    "tracking: particle-gibbs": Pair(sightings(), ex.TrackingGibbs(**CHAIN)),
    "tracking: pmmh": Pair(sightings(), ex.TrackingPMMH(**PILOTED, particles=8)),
    "profile-regression: gibbs": Pair(survey(), ex.Gibbs(**CHAIN)),
    "profile-regression, continuous: gibbs": Pair(survey(simulated_outcome="continuous"), ex.Gibbs(**CHAIN)),
    "yeast-growth: spike-and-slab": Pair(
        lambda: ex.YeastGrowth(strains=3, replicates=2, days=1.5), ex.SpikeAndSlab(**CHAIN | {"sweeps": 4000}, keep=250)
    ),
    "intrinsic-dimension: hidalgo": Pair(
        lambda: ex.IntrinsicDimension(sample_size=20), DrawnHidalgo(**CHAIN, prior_shape=3)
    ),
}
