"""How does a swarm of guesses follow a hidden state?"""

import math

from explorer.core.lab import Experiment, Lab
from explorer.core.result import Result
from explorer.families.state_space.diffusion import Diffusion, DoubleWell
from explorer.families.state_space.local_level import LocalLevel
from explorer.families.state_space.volatility import StochasticVolatility
from explorer.samplers.particle.filter import Filter

SHARP = {"noise_sd": 20.0, "level_sd": 140.0}

#: A test asserts every claim made here.
EXPERIMENTS = (
    Experiment(
        "Never resample",
        {"threshold": 0.0},
        "Resampling throws particles away. Why not keep them all, and let the weights do the work?",
        "Every line of descent survives, but the particles wander off, and in the end one or two hold nearly all the "
        "weight. A typical log-likelihood is too low by more than 20.",
    ),
    Experiment(
        "Four times the particles",
        {"particles": 400},
        "What happens to the spread of the log-likelihoods, and to the gap between their mean and the exact value?",
        "The spread halves. The gap is about half the variance, so it falls to about a quarter.",
    ),
    Experiment(
        "Resample at every step",
        {"threshold": 1.0, "resampling": "multinomial"},
        "Now parents are drawn independently, at every step. Is more resampling better?",
        "No. Each draw loses lines of descent by mere chance, so fewer of the first particles have descendants, and "
        "the log-likelihood is noisier too.",
    ),
    Experiment(
        "Sharpen the observations",
        SHARP,
        "Each observation now pins the level down to within about 20. Does better data make for an easier filter?",
        "A harder one. Particles move blindly, and few land on so small a target. The filter resamples at nearly "
        "every step, and its log-likelihood scatters more than five times as widely.",
    ),
    Experiment(
        "Let the particles look ahead",
        SHARP | {"proposal": "guided"},
        "The same sharp observations, but each particle now moves towards the next one. How much does that help?",
        "The scatter falls more than twentyfold, and the filter hardly ever needs to resample.",
    ),
    Experiment(
        "Go back for better paths",
        {"smoothing": "backward"},
        "Only a handful of the first particles have descendants. Can this run still say where the level began?",
        "Yes: see the Smoothed path tab. Going backwards, each path chooses its parent afresh from all the particles, "
        "so the paths start from dozens of places, and their mean follows the exact one.",
    ),
)


def _estimate(result: Result) -> tuple[str, str]:
    return "log-likelihood", str(result.log_evidence or "–")


def _exact(result: Result) -> tuple[str, str] | None:
    return ("exact", f"{result.exact.log_evidence:.2f}") if result.exact else None


def _noise(result: Result) -> tuple[str, str]:
    noise = result.extras["log_likelihood_sd"]
    return "noise σ", f"{noise:.2f}" if math.isfinite(noise) else "–"


LAB = Lab(
    name="particle-filter",
    question="How does a swarm of guesses follow a hidden state?",
    summary="Watch particles track the Nile, their family tree collapse, and their likelihood scatter about the truth.",
    problem=LocalLevel(),
    other_problems=(StochasticVolatility(), Diffusion(euler_steps=4), DoubleWell(euler_steps=4)),
    methods=(Filter(particles=100, repeats=200),),
    knobs=("particles", "threshold", "noise_sd", "level_sd", "volatility", "rho", "sigma", "proposal", "smoothing"),
    plots=("particles", "ancestry", "filter-ess", "likelihood-spread", "smoothed-path"),
    readouts=(_estimate, _exact, _noise),
    scrubber=True,
    experiments=EXPERIMENTS,
    beside=__file__,
)
