"""How many particles does a chain need?"""

import math

from explorer.core.lab import Experiment, Lab
from explorer.core.result import Result
from explorer.families.state_space.local_level import LocalLevel
from explorer.families.state_space.path_hmc import PathHMC
from explorer.families.state_space.volatility import StochasticVolatility
from explorer.likelihoods.estimator import two_figures
from explorer.plots.standings import best_count
from explorer.samplers.particle.counts import ParticleCounts
from explorer.samplers.particle.pmmh import PMMH

#: A test asserts every claim made here.
EXPERIMENTS = (
    Experiment(
        "Starve the filter",
        {"particles": 8},
        "With eight particles one of these chains looks dreadful and one looks healthy. Which has the right target?",
        "The dreadful one. PMMH is exact, but it stays put for a thousand sweeps at a time. Noisy MCMC moves freely, "
        "and its posterior is more than a quarter too wide.",
    ),
    Experiment(
        "Pay for enough",
        {"particles": 63},
        "Four times the particles leaves only a quarter as many sweeps. Is PMMH better off?",
        "Yes. It accepts more than twice as often, its longest stay is far shorter, and it ends with more effective "
        "draws for the same work.",
    ),
    Experiment(
        "Pay for too many",
        {"particles": 500},
        "The likelihood is now nearly exact. Surely that is better still?",
        "Each sweep is better, but it costs eight times what it did with 63 particles, and PMMH accepts only about "
        "twice as often. It ends with under half the effective draws.",
    ),
    Experiment(
        "Correlate almost completely",
        {"correlation": 0.99},
        "Each proposal now keeps 99% of the filter's random numbers. Does the correlated chain gain on 90%?",
        "It accepts a little more often, yet on average it has fewer effective draws: the random numbers are part of "
        "its state, and now they hardly move. A single run can go either way, so try a few seeds.",
    ),
    Experiment(
        "Hide the bias",
        {"particles": 8, "jumps": True},
        "Some proposals now jump to anywhere in the pilot run's posterior. Is noisy MCMC still too wide?",
        "Hardly. It accepts partly at random, so its draws lean towards the proposal, which is now nearly right. The "
        "credit belongs to the pilot.",
    ),
)


def _noise(result: Result) -> tuple[str, str]:
    featured = result.extras.get("featured", {})
    noise = featured["pmmh"].noise if featured else result.extras.get("log_likelihood_sd", math.nan)
    return "noise σ", f"{noise:.2g}" if math.isfinite(noise) else "–"


def _count(result: Result) -> tuple[str, str]:
    if "standings" not in result.extras:
        return "particles", f"{result.extras['particles']:,}" if "particles" in result.extras else "none"
    best = best_count(result)
    return "best count", f"about {two_figures(best):,}" if best else "–"


LAB = Lab(
    name="particle-mcmc",
    question="How many particles does a chain need?",
    summary="See a chain stick with too few particles and crawl with too many, and measure the best count between.",
    problem=LocalLevel(),
    other_problems=(StochasticVolatility(),),
    methods=(ParticleCounts(), PMMH(), PathHMC()),
    knobs=("particles", "correlation", "budget", "proposal", "jumps"),
    plots=("rivals", "efficiency", "acceptance", "accuracy", "corner", "marginals", "traces", "smoothed-path"),
    readouts=(_noise, _count),
    experiments=EXPERIMENTS,
    beside=__file__,
)
