"""Which particle method suits a diffusion?"""

from explorer.core.lab import Experiment, Lab, Readout
from explorer.core.result import Result
from explorer.families.state_space.diffusion import Diffusion, DoubleWell
from explorer.families.state_space.local_level import LocalLevel
from explorer.samplers.particle.contest import ParticleContest
from explorer.samplers.particle.em import ParticleEM
from explorer.samplers.particle.gibbs import ParticleGibbs

#: A test asserts every claim made here.
EXPERIMENTS = (
    Experiment(
        "One step for each gap",
        {"euler_steps": 1},
        "This is the cheapest grid there is. If PMMH and particle Gibbs agree on it, are they right?",
        "They agree with each other, and with the exact answer for this grid. But the grid is wrong: the volatility "
        "comes out about 30% below that of the true process.",
    ),
    Experiment(
        "Refine the grid",
        {"euler_steps": 32},
        "With 32 steps for each gap, Euler's bias has all but gone. Which sampler pays for that in effective draws?",
        "Particle Gibbs, which has under a third of those it had with one step. So fine a path leaves the volatility "
        "almost no room to move. PMMH never holds the path, and its likelihood is about as noisy as before.",
    ),
    Experiment(
        "Only eight particles",
        {"particles": 8},
        "Eight particles buy many more sweeps. Who can use them?",
        "Particle Gibbs, which does better than it did with 64. PMMH's likelihood is now so noisy that it accepts "
        "under 3% of its proposals.",
    ),
    Experiment(
        "Guide PMMH's particles",
        {"particles": 16, "proposal": "guided"},
        "PMMH's particles now steer towards the next observation. Can it catch up with Gibbs?",
        "It overtakes it. Sixteen guided particles give a quieter likelihood than 64 blind ones did, and more than "
        "twice the effective draws.",
    ),
    Experiment(
        "Forbid new ancestors",
        {"particles": 8, "ancestor_sampling": False},
        "Without ancestor sampling, the kept path must keep its own past. Are eight particles still enough?",
        "No. Every new path soon merges with the old one, so most of it is frozen, and particle Gibbs loses more "
        "than half of its effective draws.",
    ),
    Experiment(
        "EM on an ordinary filter",
        {"problem": "local-level", "particles": 5, "conditional": False},
        "EM is said to need very few particles. Is that still so if it does not keep its last path?",
        "No. It ends far below the exact maximum. Turn Conditional back on, under More settings, and the same five "
        "particles find it.",
    ),
)


def _effective(kind: str, label: str) -> Readout:
    def readout(result: Result) -> tuple[str, str] | None:
        if "featured" not in result.extras:
            return None
        standing = result.extras["featured"].get(kind)
        return label, f"{standing.effective:,.0f}" if standing and standing.sweeps else "–"

    return readout


LAB = Lab(
    name="diffusions",
    question="Which particle method suits a diffusion?",
    summary="Give PMMH, particle Gibbs and particle EM the same work, then refine the time grid and see who stalls.",
    problem=Diffusion(euler_steps=4),
    other_problems=(DoubleWell(euler_steps=4), LocalLevel()),
    methods=(ParticleContest(), ParticleGibbs(), ParticleEM()),
    knobs=("particles", "euler_steps", "budget", "proposal", "ancestor_sampling"),
    plots=("rivals", "efficiency", "refinement", "euler-bias", "em-course", "smoothed-path", "update-rates"),
    readouts=(_effective("pmmh", "PMMH's ESS"), _effective("gibbs", "Gibbs's ESS")),
    experiments=EXPERIMENTS,
    beside=__file__,
)
