"""What if the model cannot match the data?"""

from explorer.core.lab import Lab
from explorer.core.method import Method
from explorer.families.simulated.g_and_k import GAndK
from explorer.families.simulated.ma2 import MA2
from explorer.families.simulated.normal import MisspecifiedNormal
from explorer.families.simulated.ricker import Ricker
from explorer.labs.synthetic_likelihood.experiments import EXPERIMENTS
from explorer.samplers.presets import BSL
from explorer.samplers.robust import RobustBSL
from explorer.ui.content.simulating import READOUTS


def _methods(**settings: int) -> tuple[Method, ...]:
    return RobustBSL(simulations=100, **settings), BSL(simulations=100, **settings)


LAB = Lab(
    name="synthetic-likelihood",
    question="What if the model cannot match the data?",
    summary="Fit a normal to simulated summaries, then make the model wrong. One chain sticks; another says why.",
    problem=MisspecifiedNormal(sample_sd=1.5),
    other_problems=(MA2(summaries=["lag 0", "lag 1", "lag 2"]), GAndK(), Ricker()),
    methods=_methods(sweeps=4000),
    # One parameter needs only a small pilot, which lets the slider answer sooner.
    own_methods={"misspecified-normal": _methods(sweeps=4000, pilot=100), "ricker": _methods(sweeps=2000)},
    knobs=("sample_sd", "simulations", "adjustment", "adjustment_scale", "summaries"),
    plots=("summary-cloud", "traces", "adjustments", "approximation", "simulated-data", "corner"),
    readouts=READOUTS,
    experiments=EXPERIMENTS,
    beside=__file__,
)
