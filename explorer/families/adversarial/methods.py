"""A plain GAN, and two ways to put laws on its players."""

from typing import Any, ClassVar

import param

from explorer.core.method import Method
from explorer.core.plotting import Listed
from explorer.core.problem import Problem
from explorer.core.run import Run
from explorer.core.settings import Count, Positive

A_GAME = "generators and discriminators"
#: A damped update goes this share of the way, divided by the sharpness, and so does not overshoot.
STEADY_SHARPNESS = 3.0


class GAN(Method):
    """One generator against one discriminator: best replies on a grid, or gradient steps with networks."""

    key = "gan"
    label = "Plain"
    cites = "goodfellow2014"
    needs = frozenset({A_GAME})
    step_unit = "updates"
    gives_posterior = False
    #: Whether it keeps laws over the players, and whether the last law of the generators is the prior for the next.
    bayesian: ClassVar[bool] = False
    feeds_back: ClassVar[bool] = False

    updates = Count(
        None,
        bounds=(1, 10**9),
        doc="Rounds of the game: by default 3,000 on a grid, or 4,000 to 32,000 until networks imitate well.",
    )
    loss = param.Selector(
        default="non-saturating",
        objects=["non-saturating", "minimax"],
        doc="Whether a generator raises log D, or lowers log(1 − D).",
    )
    step_size = Positive(
        0.02, bounds=(1e-6, 1), softbounds=(0.002, 0.1), doc="A discriminator network's step on its mean objective."
    )
    friction = param.Number(
        0.3, bounds=(0.01, 1), softbounds=(0.1, 1), doc="The share of a network's velocity that each update removes."
    )
    batch = Count(
        None,
        bounds=(2, 4096),
        softbounds=(10, 500),
        doc="Real rows in an update of networks, and fakes from them all. By default 8 a generator, and at least 80.",
    )

    @property
    def minimax(self) -> bool:
        return self.loss == "minimax"

    def share_kept(self, sharpness: float) -> float:
        """Of each old law on a grid, at an update."""
        return 0.0

    def idle(self) -> tuple[str, ...]:
        return () if self.bayesian else ("sharpness", "prior_sd")

    def advice(self, problem: Any) -> str:
        """What to change if the imitation is poor."""
        return problem.advice[self.feeds_back] if self.bayesian else "Try probgan, which mixes many generators."

    def plots_for(self, problem: Problem) -> tuple[Listed, ...]:
        return problem.plots

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        return problem.play(self, seed, threads)


class Populations(GAN):
    """A GAN that keeps a law over each side's players."""

    bayesian = True

    generators = param.Integer(
        None,
        bounds=(1, 64),
        softbounds=(1, 24),
        doc="Networks that stand for the generators' law. By default 10, or up to 24 if a light mode needs one.",
    )
    discriminators = param.Integer(
        4, bounds=(1, 32), softbounds=(1, 8), doc="Networks that stand for the discriminators' law."
    )


class BayesianGAN(Populations):
    """Saatchi and Wilson's GAN: each side's law is its prior times its exponentiated objective against the other's."""

    key = "bayesian-gan"
    label = "Bayesian"
    cites = "saatchi2017"
    prefers: ClassVar = {"sharpness": 300.0}  # it never adds up its objectives, so each must say more

    damped = param.Boolean(
        True,
        doc="On a grid, move each law only part of the way to its update. The fixed point is the same.",
    )

    def share_kept(self, sharpness: float) -> float:
        return max(0.5, 1 - STEADY_SHARPNESS / sharpness) if self.damped else 0.0


class ProbGAN(Populations):
    """ProbGAN: each side faces the other's mixture, and the generators' last law is their next prior."""

    key = "probgan"
    label = "ProbGAN"
    cites = "he2019"
    feeds_back = True

    memory = param.Number(
        1.0,
        bounds=(0, 100),
        softbounds=(0, 5),
        doc="With networks, past discriminators stand in for the prior. This is their weight against the present ones.",
    )
