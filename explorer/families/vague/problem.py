"""One of a sequence of priors that grow vague."""

import math

import param

from explorer.core.problem import Exact
from explorer.core.settings import Positive
from explorer.errors import InputError
from explorer.families.vague.method import Solved
from explorer.families.vague.sequences import SEQUENCES, Law, Sequence

VAGUEST = 1e12


class VaguePrior(Solved):
    """The nth of a sequence of proper priors, with its posterior after one observation and the limits of both."""

    key = "vague-prior"
    label = "Sequences of priors"
    plots = ("rescaled-prior", "prior-mass", "posterior-mass", "towards-the-limit")

    sequence = param.Selector(
        default="beta", objects=list(SEQUENCES), doc="The family of priors that grow vaguer with n."
    )
    n = Positive(
        4.0, bounds=(1, VAGUEST), softbounds=(1, VAGUEST), label="Vagueness n", doc="The prior's place in its sequence."
    )
    count = param.Integer(
        3,
        bounds=(0, 10**6),
        softbounds=(0, 10),
        doc="The successes for a beta prior, or the Poisson count for a gamma.",
    )
    trials = param.Integer(10, bounds=(1, 10**6), softbounds=(1, 50), doc="The binomial trials, for a beta prior.")
    measurement = param.Number(
        1.0, bounds=(-10, 10), softbounds=(-3, 3), doc="A draw from N(θ, 1), for a normal or uniform prior."
    )

    @property
    def family(self) -> Sequence:
        return SEQUENCES[self.sequence](self)

    def idle(self) -> tuple[str, ...]:
        return tuple(name for name in ("count", "trials", "measurement") if name not in self.family.uses)

    def check(self) -> None:
        if "trials" in self.family.uses and self.count > self.trials:
            raise InputError(f"There cannot be {self.count:,} successes in {self.trials:,} trials.")

    def laws(self) -> dict[str, Law]:
        family = self.family
        return {
            "prior": family.prior(self.n),
            "posterior": family.posterior(self.n),
            "limit": family.posterior(math.inf),
        }

    def exact(self) -> Exact:
        return Exact(float(self.family.log_evidence(self.n)), "closed form")

    def answers(self) -> dict[str, float]:
        family, laws = self.family, self.laws()
        return {
            "prior mass in the window": math.exp(family.log_mass(self.n)),
            "log prior density at the anchor": float(family.log_height(self.n)),
            "posterior mean": laws["posterior"].mean,
            "posterior sd": laws["posterior"].sd,
            "limiting mean": laws["limit"].mean,
            "limiting sd": laws["limit"].sd,
        }

    def conclusion(self) -> str:
        family, limit = self.family, self.laws()["limit"]
        improper = "" if limit.sd else " The limiting prior's own posterior is improper."
        return (
            f"All exact. Rescaled, {family.name} tends to a density that is {family.limit}, and the posterior tends "
            f"to {limit.name}.{improper}"
        )

    def provenance(self) -> list[str]:
        family = self.family
        window = ", ".join(f"{end:g}" for end in family.window)
        return [
            f"The prior is {family.name} at n = {self.n:g}. The window is [{window}] and the anchor {family.anchor:g}."
        ]
