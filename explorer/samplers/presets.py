"""Famous pairs of a likelihood and a sampler. A pair needs no code, only a name."""

from explorer.core.settings import Count
from explorer.samplers.estimated import Driven
from explorer.samplers.metropolis import Metropolis
from explorer.simulators.abc_kernel import ABCKernel
from explorer.simulators.synthetic import SyntheticLikelihood

#: The samplers that stay right when the likelihood is only an estimate.
DRIVABLE = ("metropolis", "smc", "nested", "importance", "tempering")


def short_warmup() -> Count:
    """Estimates are dear, and the pilot has already found the posterior."""
    return Count(250, bounds=(0, 10**9), label="Warm-up", doc=Metropolis.param.warmup.doc)


class ABCMCMC(Driven, ABCKernel, Metropolis):
    """Metropolis-Hastings that moves only when a simulation lands within the tolerance."""

    key = "abc-mcmc"
    label = "MCMC"


class BSL(Driven, SyntheticLikelihood, Metropolis):
    """Bayesian synthetic likelihood: Metropolis-Hastings on a normal density fitted to simulated summaries."""

    key = "bsl"
    label = "BSL"

    warmup = short_warmup()
