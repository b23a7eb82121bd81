"""A small run of every method, and of each kind of model that a user can write."""

import math

import numpy as np
from scipy import stats

import explorer as ex
from explorer.samplers.estimated import DRIVABLE

SEED = 3
CHAINS = {"sweeps": 60, "warmup": 40, "chains": 2}
PILOTED = CHAINS | {"pilot": 200}
DIFFUSING = {"particles": 2, "level_draws": 20, "keep": 40}
SERIES = np.array([0.3, 0.9, 0.4, np.nan, 1.6, 1.1, 2.0, 1.4, 0.8, 1.2, 0.1, 0.5])
COUNTS = np.array([3.0, 1, 4, 1, 5, 2, 6])


def gaussian():
    return ex.Gaussian()


def mixture():
    return ex.Mixture(data="eight-points", components=2)


def simulated():
    return ex.MA2()


def network():
    return ex.ERGM(data="six-friends")


def hidden():
    return ex.LocalLevel(data=SERIES)


def sighted():
    return ex.Tracking(targets=3, sightings=10)


def wobbling():
    return ex.Planets(visits=12, baseline=30, most_planets=1, true_periods=[7], true_amplitudes=[20])


def swabbed():
    return ex.HouseholdEpidemic(households=3, visits=3, interval=2, by_age=[], clearance=0.15, prevalence=0.3)


def counts():
    return ex.INAR(data=COUNTS, orders=[0, 1, 2])


def reactions():
    return ex.GeneExpression(data=COUNTS, network="birth-death; noise = 1.5")


def log_likelihood(theta, data):
    return np.sum(data["y"] * math.log(theta[0]) - theta[0])


def simulate(theta, rng, data):
    return theta[0] + rng.standard_normal(len(data))


def summary(values):
    return np.array([values.mean(), values.std()])


def own_likelihood(**options):
    return ex.Model(
        {"rate": stats.gamma(2)},
        log_likelihood,
        data={"y": COUNTS, "t": np.arange(7.0)},
        predict=lambda theta, data: theta[0] + 0 * data["t"],
        derived={"wait": lambda theta: 1 / theta[0]},
        labels={"rate": ("arrival rate", "per day")},
        **options,
    )


def own_simulator(spread=2, **options):
    return ex.Model({"mean": stats.norm(3, spread)}, simulate=simulate, summary=summary, data=COUNTS, **options)


def own_auxiliary(**options):
    return ex.Model(
        {"mean": stats.norm(3, 2)},
        simulate=simulate,
        data=COUNTS,
        auxiliary=ex.Auxiliary(lambda eta, values: -np.sum((values - eta["centre"]) ** 2) / 2, {"centre": 0}),
        **options,
    )


def own_hidden(**options):
    return ex.StateSpaceModel(
        {"step": stats.lognorm(0.3, scale=0.5)},
        lambda theta, rng: rng.standard_normal(),
        lambda theta, state, t, rng: state + theta[0] * rng.standard_normal(),
        lambda theta, state, y, t: -0.5 * (y - state) ** 2,
        SERIES[:5],
        log_transition=lambda theta, previous, state, t: (
            -0.5 * ((state - previous) / theta[0]) ** 2 - math.log(theta[0])
        ),
        **options,
    )


def dependent_prior():
    prior = {"rate": stats.gamma(2), "other": lambda theta: stats.norm(theta["rate"], 1)}
    return ex.Model(prior, log_likelihood, data={"y": COUNTS}, compile=False)


#: By name, functions that make a problem and a method. A registered method's case has that method's name.
BUILT_IN = {
    "gibbs": lambda: (mixture(), ex.Gibbs(**CHAINS, keep=16)),
    "mfm": lambda: (mixture(), ex.MFM(**CHAINS, keep=16)),
    "dirichlet-process": lambda: (ex.Mixture(data="faithful"), ex.DirichletProcess(**CHAINS)),
    "gibbs, profile regression": lambda: (ex.ProfileRegression(sample_size=30), ex.Gibbs(**CHAINS, keep=16)),
    "two-nn": lambda: (ex.IntrinsicDimension(sample_size=150, rounding=0.5), ex.TwoNN(repeats=12)),
    "hidalgo": lambda: (ex.IntrinsicDimension(manifold="two-clouds", sample_size=40), ex.Hidalgo(**CHAINS, keep=16)),
    "doubly-robust": lambda: (ex.TreatmentEffect(sample_size=60), ex.DoublyRobust(draws=70, repeats=3)),
    "doubly-robust, a table": lambda: (ex.TreatmentEffect(data="lalonde-psid"), ex.DoublyRobust(draws=20)),
    "effect-coverage": lambda: (ex.TreatmentEffect(), ex.EffectCoverage(draws=20, repeats=1)),
    "closed-form": lambda: (ex.VaguePrior(), ex.ClosedForm()),
    "closed-form, a point null": lambda: (ex.PointNull(), ex.ClosedForm()),
    "gibbs, rankings": lambda: (ex.Mallows(clusters=2, top=4), ex.Gibbs(**CHAINS, keep=16)),
    "tempering": lambda: (gaussian(), ex.Tempering(**PILOTED)),
    "tempering, own moves": lambda: (mixture(), ex.Tempering(**CHAINS)),
    "reversible-jump": lambda: (ex.Mixture(data=COUNTS), ex.ReversibleJump(**CHAINS, keep=16)),
    "reversible-jump, nested models": lambda: (counts(), ex.ModelJump(**PILOTED)),
    "reversible-jump by alive": lambda: (counts(), ex.ModelJump(likelihood=ex.AliveFilter(particles=8), **PILOTED)),
    "fixed-counts": lambda: (mixture(), ex.FixedCounts(**CHAINS, keep=16, most_components=3)),
    "schools": lambda: (ex.Mixture(data="eight-points"), ex.Schools(**CHAINS, keep=16, most_components=3)),
    "metropolis": lambda: (gaussian(), ex.Metropolis(**PILOTED)),
    "smc": lambda: (gaussian(), ex.SMC(particles=200)),
    "mala": lambda: (gaussian(), ex.MALA(**CHAINS, pilot=0)),
    "hmc": lambda: (ex.Shells(), ex.HMC(**PILOTED, persistence=0.5)),
    "delayed-rejection": lambda: (gaussian(), ex.DelayedRejection(**PILOTED)),
    "multiple-try": lambda: (gaussian(), ex.MultipleTry(**PILOTED)),
    "multiplicative-walk": lambda: (gaussian(), ex.MultiplicativeWalk(**PILOTED)),
    "random-walk, on any likelihood": lambda: (gaussian(), ex.GaussianWalk(**PILOTED)),
    "lifted": lambda: (gaussian(), ex.Lifted(**PILOTED)),
    "bouncy": lambda: (gaussian(), ex.Bouncy(time="discrete", **PILOTED)),
    "zig-zag": lambda: (gaussian(), ex.ZigZag(**PILOTED)),
    "nuts": lambda: (gaussian(), ex.NUTS(**PILOTED)),
    "nuts, with two pilots": lambda: (ex.Mixture(), ex.NUTS(**CHAINS, keep=16)),
    "nuts, begun again": lambda: (ex.Funnel(dimension=3), ex.NUTS(chains=2, warmup=100, pilot=200, keep=32)),
    "smc, mixture": lambda: (mixture(), ex.SMC(particles=200)),
    "nested": lambda: (gaussian(), ex.Nested(live_points=50)),
    "importance": lambda: (gaussian(), ex.Importance(pilot=200, draws=2000)),
    "bridge": lambda: (gaussian(), ex.Bridge(**PILOTED)),
    "chib-jeliazkov": lambda: (gaussian(), ex.ChibJeliazkov(**PILOTED)),
    "laplace": lambda: (gaussian(), ex.Laplace(pilot=200)),
    "reverse-logistic": lambda: (gaussian(), ex.ReverseLogistic(**PILOTED)),
    "harmonic-mean": lambda: (gaussian(), ex.HarmonicMean(**PILOTED)),
    "kernel-pair": lambda: (ex.Banana(), ex.KernelPair(left="bouncy", right="nuts", chains=2, sweeps=70)),
    "kernel-pair, piloted": lambda: (ex.Funnel(dimension=3), ex.KernelPair(drop_auxiliary=True, chains=2, sweeps=20)),
    "race": lambda: (gaussian(), ex.Race(entrants=["laplace", "importance"], repeats=2)),
    "criteria": lambda: (mixture(), ex.Criteria(largest=2, restarts=5, effort=1e-4, ladder="short")),
    "criteria-growth": lambda: (ex.ReducedRankRegression(inputs=1, sample_size=31), ex.CriteriaGrowth(effort=1e-4)),
    "abc-rejection": lambda: (simulated(), ex.ABCRejection(simulations=3000, quantile=0.05)),
    "abc-mcmc": lambda: (simulated(), ex.ABCMCMC(**PILOTED, quantile=0.1)),
    "abc-smc": lambda: (simulated(), ex.ABCSMC(particles=100, simulations=3000)),
    "abc-gibbs": lambda: (ex.HierarchicalNormal(groups=3), ex.ABCGibbs(**CHAINS)),
    "abc-gibbs, with no blocks": lambda: (ex.NormalMean(), ex.ABCGibbs(**CHAINS)),
    "abc-gibbs-contest": lambda: (ex.HierarchicalNormal(groups=3), ex.ABCGibbsContest(**CHAINS, group_counts=[2])),
    "bsl": lambda: (simulated(), ex.BSL(**PILOTED, simulations=20)),
    "scientific-model": lambda: (ex.CurvedNormal(), ex.ScientificModel(**PILOTED, replicates=10)),
    "asymptotics": lambda: (ex.ExponentialRate(), ex.Asymptotics(simulations=2000)),
    "manifold": lambda: (ex.CurvedNormal(sample_size=5), ex.Manifold(replicates=5)),
    "robust-bsl": lambda: (simulated(), ex.RobustBSL(**PILOTED, simulations=20)),
    "bolfi": lambda: (simulated(), ex.BOLFI(simulations=40, batch=4)),
    "gpo": lambda: (gaussian(), ex.GPO(evaluations=40, batch=4)),
    "network-ensemble": lambda: (ex.WideNetwork(), ex.NetworkEnsemble(width=8, networks=3, updates=60)),
    "gpo-contest": lambda: (hidden(), ex.GPOContest(evaluations=90, batch=10)),
    "lfire": lambda: (ex.NormalMean(), ex.LFIRE(simulations=400, points=20, folds=2, useless=1)),
    "ratio-contest": lambda: (ex.ARCH(), ex.RatioContest(simulations=60, grid=4, folds=3)),
    "gan": lambda: (ex.NetworkGame(width=8), ex.GAN(updates=60)),
    "bayesian-gan": lambda: (ex.GridGame(data="galaxy"), ex.BayesianGAN(updates=60)),
    "probgan": lambda: (ex.GridGame(), ex.ProbGAN(updates=60)),
    "probgan, networks": lambda: (ex.NetworkGame(width=8), ex.ProbGAN(updates=60, generators=3, discriminators=2)),
    "scanned-gibbs": lambda: (ex.Conditionals(states=7), ex.ScannedGibbs(**CHAINS, scan="random")),
    "filter": lambda: (hidden(), ex.Filter(particles=30, smoothing="backward", paths=20, repeats=30)),
    "pmmh": lambda: (hidden(), ex.PMMH(**PILOTED)),
    "pmmh, correlated": lambda: (hidden(), ex.PMMH(**PILOTED, correlation=0.8)),
    "alive-pmmh": lambda: (counts().replace(ma_order=1), ex.AlivePMMH(**PILOTED, tolerance=1)),
    "abc-pmmh": lambda: (hidden(), ex.ABCPMMH(**PILOTED, particles=30)),
    "noisy-mcmc": lambda: (hidden(), ex.NoisyMCMC(**PILOTED, particles=20)),
    "particle-gibbs": lambda: (hidden(), ex.ParticleGibbs(**CHAINS)),
    "path-hmc": lambda: (ex.StochasticVolatility(data=SERIES - 1), ex.PathHMC(**CHAINS)),
    "birth-death-nested": lambda: (wobbling(), ex.BirthDeathNested(**DIFFUSING, moves=30_000)),
    "nested, planets": lambda: (wobbling(), ex.NestedByCount(**DIFFUSING, moves=8000)),
    "tempering, planets": lambda: (wobbling(), ex.PlanetTempering(**CHAINS)),
    "pmmh, tracking": lambda: (sighted(), ex.TrackingPMMH(**PILOTED)),
    "particle-gibbs, tracking": lambda: (sighted(), ex.TrackingGibbs(**CHAINS)),
    "particle-em": lambda: (hidden(), ex.ParticleEM(iterations=60)),
    "smc2": lambda: (hidden(), ex.SMC2(parameter_particles=64, particles=20)),
    "lf-nested": lambda: (hidden(), ex.LFNested(live_points=30, precision=0.05)),
    "lf-nested, focused": lambda: (hidden(), ex.LFNested(live_points=30, precision=0.05, focus=True)),
    "lf-nested, reactions": lambda: (reactions(), ex.LFNested(live_points=30, particles=8, sampling="chains")),
    "lf-trial": lambda: (
        reactions(),
        ex.LFTrial(live_points=30, particles=8, small_runs=2, contest_points=20, repeats=1),
    ),
    "particle-counts": lambda: (hidden(), ex.ParticleCounts(budget=20_000)),
    "particle-contest": lambda: (ex.Diffusion(data=SERIES, euler_steps=4), ex.ParticleContest(budget=20_000)),
    "overfitted": lambda: (mixture(), ex.Overfitted(**CHAINS, keep=16)),
    "pseudo-likelihood": lambda: (network(), ex.PseudoLikelihood(**CHAINS)),
    "exchange": lambda: (network(), ex.Exchange(**CHAINS)),
    "path-sampling": lambda: (network(), ex.PathSampling(**CHAINS)),
    "abc": lambda: (network(), ex.ABC(**CHAINS, table=True, tolerance=1.5)),
    "noisy-hmc": lambda: (network(), ex.NoisyHMC(**CHAINS, auxiliary=5, draws=3)),
    "constant-contest": lambda: (
        network(),
        ex.ConstantContest(entrants=["abc-table", "path-sampling"], budget=50_000),
    ),
    "lattice-race": lambda: (ex.Potts(size=6), ex.LatticeRace(sweeps=100)),
    "path-sampling, hidden image": lambda: (ex.Potts(size=4, labels=2), ex.PathSampling(**CHAINS)),
    "random-walk": lambda: (ex.Coin(), ex.RandomWalk(**CHAINS)),
    "missing-data-importance": lambda: (swabbed(), ex.MissingDataImportance(pilot=200, draws=1000)),
    "missing-data-race": lambda: (swabbed(), ex.MissingDataRace(repeats=2, budget=1024)),
    "spike-and-slab": lambda: (ex.YeastGrowth(), ex.SpikeAndSlab(sweeps=30, warmup=32, chains=2)),
}

SMALL = {
    "metropolis": (ex.Metropolis, PILOTED),
    "smc": (ex.SMC, {"particles": 200}),
    "nested": (ex.Nested, {"live_points": 50}),
    "importance": (ex.Importance, {"pilot": 200, "draws": 1000}),
    "tempering": (ex.Tempering, PILOTED),
    "gpo": (ex.GPO, {"evaluations": 40, "batch": 8}),
}
ESTIMATORS = {
    "abc": (simulated, lambda: ex.ABCKernel(quantile=0.1)),
    "auxiliary": (ex.CurvedNormal, lambda: ex.AuxiliaryLikelihood(replicates=10)),
    "synthetic": (simulated, lambda: ex.SyntheticLikelihood(simulations=12)),
    "association": (sighted, lambda: ex.DataAssociation(particles=16)),
    "imputation": (swabbed, lambda: ex.Imputation(exact_up_to=3)),
    "alive": (counts, lambda: ex.AliveFilter(particles=8)),
    "abc-filter": (hidden, lambda: ex.ABCFilter(particles=30)),
    "filter": (hidden, lambda: ex.ParticleFilter(particles=16)),
}


def _pair(sampler, estimator):
    (kind, settings), (problem, likelihood) = SMALL[sampler], ESTIMATORS[estimator]
    return lambda: (problem(), kind(likelihood=likelihood(), **settings))


PAIRS = {
    f"{sampler} by {estimator}": _pair(sampler, estimator)
    for sampler in DRIVABLE
    for estimator in ESTIMATORS
    if sampler != "metropolis"  # those are the presets above
    if (sampler, estimator) != ("gpo", "association")  # which is refused
}

IN_PYTHON = {
    "likelihood in Python": lambda: (own_likelihood(compile=False), ex.Metropolis(**PILOTED)),
    "simulator in Python": lambda: (own_simulator(compile=False), ex.ABCSMC(particles=60, simulations=1000)),
    "hidden state in Python": lambda: (own_hidden(compile=False), ex.ParticleGibbs(**CHAINS, particles=4)),
    "prior in Python": lambda: (dependent_prior(), ex.SMC(particles=64)),
}
COMPILED = {
    "compiled likelihood": lambda: (own_likelihood(), ex.SMC(particles=200)),
    "compiled simulator": lambda: (own_simulator(), ex.BSL(**PILOTED, simulations=20)),
    "own auxiliary model": lambda: (
        own_auxiliary(functionals={"level": (np.mean, stats.norm(3, 1))}),
        ex.ScientificModel(**PILOTED, replicates=8),
    ),
    "own auxiliary model in Python": lambda: (
        own_auxiliary(compile=False),
        ex.ScientificModel(**CHAINS, pilot=30, replicates=2, same_numbers=True),
    ),
    "own estimate as a summary": lambda: (own_auxiliary(), ex.ABCSMC(particles=60, simulations=1000)),
    "no auxiliary model": lambda: (simulated(), ex.ScientificModel(**PILOTED, replicates=20)),
    "compiled hidden state": lambda: (own_hidden(), ex.PMMH(**PILOTED, particles=16)),
    "own count simulator": lambda: (
        ex.CountModel({"rate": stats.gamma(4)}, lambda theta, count, t, rng: rng.poisson(theta[0]), COUNTS),
        ex.AlivePMMH(**PILOTED),
    ),
    "own hidden state, filtered": lambda: (own_hidden(), ex.Filter(particles=30, smoothing="backward", repeats=5)),
    "own hidden state, by EM": lambda: (own_hidden(), ex.ParticleEM(iterations=10)),
    "own hidden state, by SMC²": lambda: (own_hidden(), ex.SMC2(parameter_particles=64, particles=20)),
    "own simulator, by rejection": lambda: (own_simulator(), ex.ABCRejection(simulations=1000, quantile=0.1)),
    "own simulator, by classifiers": lambda: (own_simulator(), ex.LFIRE(simulations=100, points=20)),
    "choice of models": lambda: (
        ex.ModelChoice({"wide": own_simulator(4), "narrow": own_simulator()}),
        ex.ABCRejection(simulations=3000, quantile=0.05),
    ),
    "Python simulator in a likelihood": lambda: (
        own_simulator(compile=False),
        ex.ABCMCMC(**CHAINS, pilot=50, quantile=0.3),
    ),
}
CASES = BUILT_IN | PAIRS | IN_PYTHON | COMPILED


def finished(problem, method):
    run = ex.start(problem, method, seed=SEED)
    run.advance(10**9)
    return run


def says(result):
    return result.to_dict() | {"seconds": 0, "steps": result.steps, "evidence_of": result.evidence_of}


def assert_same(found, expected):
    assert found.points.tobytes() == expected.points.tobytes()
    assert found.log_likelihood.tobytes() == expected.log_likelihood.tobytes()
    assert says(found) == says(expected)
