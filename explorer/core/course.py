"""The labs as a course: chapters in teaching order, and what each lab builds on."""

from collections.abc import Iterable
from typing import NamedTuple


class Step(NamedTuple):
    """A lab by name, those to do first, and words to find it by, beyond the names of its problems and methods."""

    name: str
    after: tuple[str, ...] = ()
    aliases: str = ""


class Chapter(NamedTuple):
    title: str
    about: str
    steps: tuple[Step, ...]


CHAPTERS = (
    Chapter(
        "Priors, posteriors and chains",
        "What a posterior is, how a Markov chain explores one, and the first ways in which each can surprise you.",
        (
            Step("first-steps", (), "MCMC Markov chain Monte Carlo Metropolis-Hastings MH conjugate introduction"),
            Step(
                "kernels",
                ("first-steps",),
                "MCMC Hamiltonian Monte Carlo No-U-Turn MALA Langevin zig-zag bouncy PDMP involution detailed balance "
                "delayed rejection multiple-try lifted",
            ),
            Step("label-switching", ("first-steps",), "MCMC Gibbs GMM parallel tempering relabelling Stephens Chib"),
            Step("vague-priors", ("first-steps",), "improper flat Bayes factor Bartlett hypothesis test"),
        ),
    ),
    Chapter(
        "Weighing models",
        "The evidence says how well a model predicted the data. It is harder to compute than a posterior.",
        (
            Step(
                "temperatures",
                ("first-steps",),
                "sequential Monte Carlo annealing tempering evidence marginal likelihood",
            ),
            Step(
                "evidence",
                ("temperatures",),
                "marginal likelihood Bayes factor model choice selection importance bridge nested sampling SMC "
                "harmonic mean Laplace Chib-Jeliazkov",
            ),
            Step(
                "singular-criteria",
                ("evidence", "label-switching"),
                "information criterion learning coefficient Watanabe model choice selection",
            ),
            Step("missing-data", ("evidence",), "marginal likelihood importance sampling imputation HMM augmentation"),
        ),
    ),
    Chapter(
        "Counting what is hidden",
        "When the number of groups, or of planets, is itself unknown.",
        (
            Step("overfitting", ("label-switching",), "Zmix Zswitch sparse Dirichlet repulsive clustering"),
            Step(
                "how-many-components",
                ("overfitting", "evidence"),
                "RJMCMC DP DPMM nonparametric clustering transdimensional",
            ),
            Step("profile-regression", ("how-many-components",), "DP Dirichlet process clustering variable selection"),
            Step(
                "planets",
                ("how-many-components", "temperatures"),
                "exoplanets radial velocity Kepler diffusive nested sampling transdimensional",
            ),
        ),
    ),
    Chapter(
        "Models that only simulate",
        "With no likelihood to evaluate, compare simulations with the data, and know what that costs.",
        (
            Step("tolerance", ("first-steps",), "ABC approximate Bayesian computation likelihood-free SBI LFI"),
            Step("abc-asymptotics", ("tolerance",), "approximate Bayesian computation Bernstein-von Mises coverage"),
            Step("abc-gibbs", ("tolerance",), "approximate Bayesian computation componentwise"),
            Step("synthetic-likelihood", ("tolerance",), "BSL likelihood-free SBI LFI misspecification"),
            Step("scientific-models", ("synthetic-likelihood",), "indirect inference auxiliary model GARCH"),
            Step("ratio-estimation", ("synthetic-likelihood",), "likelihood-free SBI LFI logistic regression"),
            Step("surrogates", ("synthetic-likelihood",), "GP emulator Bayesian optimisation optimization SBI LFI"),
        ),
    ),
    Chapter(
        "Hidden states and particles",
        "A particle filter follows a state through time. Its noisy likelihood can still give an exact posterior.",
        (
            Step(
                "particle-filter",
                ("first-steps",),
                "SMC sequential Monte Carlo bootstrap Kalman state-space SSM smoothing resampling time series",
            ),
            Step("particle-mcmc", ("particle-filter",), "PMMH PMCMC pseudo-marginal correlated noisy state-space SSM"),
            Step("diffusions", ("particle-mcmc",), "PMCMC PGAS SAEM SDE Euler Ornstein-Uhlenbeck ancestor sampling"),
            Step("counts", ("particle-mcmc", "tolerance"), "PMCMC alive filter RJMCMC integer time series polio"),
            Step("tracking", ("particle-mcmc",), "PMCMC data association multiple targets Rao-Blackwellised"),
            Step(
                "noisy-nested",
                ("particle-mcmc", "temperatures"),
                "LFNS likelihood-free Gillespie reaction network evidence",
            ),
        ),
    ),
    Chapter(
        "Unknown constants",
        "Images, rankings and networks, whose probabilities are known only up to a sum that nobody can do.",
        (
            Step("potts", ("first-steps",), "doubly intractable Ising Markov random field MRF Swendsen-Wang"),
            Step("rankings", ("potts", "label-switching"), "doubly intractable preferences permutations"),
            Step("noisy-hmc", ("potts", "kernels"), "doubly intractable Hamiltonian exponential random graph"),
        ),
    ),
    Chapter(
        "Further afield",
        "Screening, causes, geometry and neural networks. When is a spread of answers really a posterior?",
        (
            Step("yeast", ("first-steps",), "variable selection hierarchical logistic growth SDE"),
            Step("doubly-robust", ("first-steps",), "causal inference propensity score ATE AIPW"),
            Step("intrinsic-dimension", ("label-switching",), "manifold nearest neighbours TWONN"),
            Step("tangent-kernel", ("first-steps",), "NTK NNGP GP deep learning"),
            Step("bayesian-gans", ("label-switching",), "generative adversarial networks SGHMC deep learning"),
        ),
    ),
)


def steps_of(chapters: Iterable[Chapter]) -> dict[str, Step]:
    """By name, in teaching order."""
    return {step.name: step for chapter in chapters for step in chapter.steps}
