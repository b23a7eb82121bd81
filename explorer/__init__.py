"""Watch Bayesian computation work.

>>> import explorer as ex
>>> result = ex.run(ex.Mixture(data="galaxy", components=3), ex.Gibbs(), seed=1)
>>> result.summary()

Names load on first use, so that scripts start fast and import no drawing library unless they draw.
"""

from pkgutil import resolve_name
from typing import Any

from explorer.core.registry import LIKELIHOODS, METHODS, PROBLEMS

__version__ = "0.1.0"

_PUBLIC = {
    target.partition(":")[2]: target
    for target in (
        "explorer.core.running:run",
        "explorer.core.running:start",
        "explorer.storage.resuming:load",
        "explorer.storage.resuming:resume",
        "explorer.core.problem:Problem",
        "explorer.core.method:Method",
        "explorer.core.run:Run",
        "explorer.core.result:Result",
        "explorer.core.lab:Lab",
        "explorer.core.lab:Experiment",
        "explorer.core.result:Estimate",
        "explorer.core.result:Work",
        "explorer.plots.plot:Plot",
        "explorer.plots.plot:Frame",
        "explorer.plots.plot:Axis",
        "explorer.datasets:read_table",
        "explorer.studies.factors.comparing:bayes_factor",
        "explorer.studies.compare:compare",
        "explorer.studies.sweep:sweep",
        "explorer.studies.homework.assignment:homework",
        "explorer.models.model:Model",
        "explorer.models.blocks:Block",
        "explorer.models.state_space:StateSpaceModel",
        "explorer.models.auxiliary:Auxiliary",
        "explorer.models.counts:CountModel",
        "explorer.models.choice:ModelChoice",
        "explorer.models.involution:Involution",
        "explorer.samplers.kernels.combining:Composition",
        "explorer.samplers.kernels.combining:MixedKernel",
        "explorer.samplers.kernels.walks:GaussianWalk",
        "explorer.samplers.kernels.instances:PseudoMarginal",
        "explorer.samplers.kernels.instances:TemperingSwap",
        "explorer.families.kernel_targets:SplitAndMerge",
        "explorer.families.kernel_targets:OneOrTwo",
        "explorer.families.kernel_targets:Skewed",
        "explorer.studies.kernel_check.checking:check_kernel",
        "explorer.models.files:load_model",
        "explorer.models.ode:solve_ode",
        "explorer.models.files:load_models",
        "explorer.priors.prior:Prior",
        "explorer.priors.laws:Vector",
        "explorer.priors.laws:Ordered",
        "explorer.priors.laws:Given",
        "explorer.studies.calibration:calibrate",
        "explorer.studies.calibration:Calibration",
        "explorer.studies.predictive:predictive_check",
        "explorer.families.tracking.gibbs:TrackingGibbs",
        "explorer.families.tracking.likelihood:TrackingPMMH",
        "explorer.families.planets.by_count:NestedByCount",
        "explorer.families.planets.tempered:PlanetTempering",
        "explorer.families.potts.segmentation:segmentation",
        "explorer.samplers.jumping.method:ModelJump",
        "explorer.errors:InputError",
        "explorer.errors:ModelError",
        "explorer.errors:SolverError",
        "explorer.ui.view:explore",
        "explorer.ui.view:lab",
        "explorer.ui.replay.exporting:export",
        "explorer.labs.kernels:kernel_lab",
        *PROBLEMS.targets.values(),
        *METHODS.targets.values(),
        *LIKELIHOODS.targets.values(),
    )
}

__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'explorer' has no attribute {name!r}")
    return resolve_name(_PUBLIC[name])


def __dir__() -> list[str]:
    return __all__
