"""How close is close enough?"""

from explorer.core.lab import Lab
from explorer.core.method import Method
from explorer.families.simulated.counts import PoissonOrGeometric
from explorer.families.simulated.g_and_k import GAndK
from explorer.families.simulated.ma2 import MA2
from explorer.families.simulated.normal import NormalMean
from explorer.families.simulated.predator_prey import PredatorPrey
from explorer.families.simulated.ricker import Ricker
from explorer.labs.tolerance.experiments import EXPERIMENTS
from explorer.samplers.abc.rejection import ABCRejection
from explorer.samplers.abc.smc import ABCSMC
from explorer.samplers.presets import ABCMCMC
from explorer.ui.content.simulating import READOUTS


def _methods(tolerance: float | None, simulations: int, distance: str = "scaled") -> tuple[Method, ...]:
    """The distance is named, so that a tolerance means the same whether the slider or the method chose it."""
    return (
        ABCRejection(tolerance=tolerance, distance=distance, simulations=simulations),
        ABCSMC(distance=distance, simulations=5 * simulations, rescale=False, survival=0.4),
        ABCMCMC(tolerance=tolerance, distance=distance, sweeps=simulations // 20),
    )


LAB = Lab(
    name="tolerance",
    question="How close is close enough?",
    summary="Fit a model that can only be simulated. Drag the tolerance, and see what it costs and what it buys.",
    problem=NormalMean(),
    other_problems=(MA2(), GAndK(), Ricker(), PredatorPrey(), PoissonOrGeometric()),
    methods=_methods(0.8, 200_000, "euclidean"),
    own_methods={
        "ma2": _methods(0.5, 200_000),
        "g-and-k": _methods(0.5, 200_000),
        "ricker": _methods(None, 100_000),
        "predator-prey": _methods(None, 20_000),
        "poisson-or-geometric": _methods(0, 1_000_000, "euclidean"),
    },
    knobs=("tolerance", "summaries", "simulations", "adjust", "distance"),
    plots=("summary-space", "approximation", "tolerance-cost", "simulated-data", "generations", "corner", "traces"),
    readouts=READOUTS,
    scrubber=("abc-smc",),
    experiments=EXPERIMENTS,
    beside=__file__,
)
