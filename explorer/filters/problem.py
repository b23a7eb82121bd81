"""A problem with a hidden state that moves, and is seen through noise."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from explorer.core.problem import Explained
from explorer.errors import InputError
from explorer.likelihoods.problem import PriorProblem
from explorer.numerics.jit import Floats

HIDDEN_STATE, DENSITY, GUIDE = "a hidden state", "a transition density", "a guide"
IMITATION = "a simulator of observations"


@dataclass(frozen=True, kw_only=True)
class Dynamics:
    """What a problem gives the particle methods.

    Attributes
    ----------
    width
        The numbers in one state.
    compiled
        A `numba.cfunc` with `source.SIGNATURE`, which is handed `data`. Without one, `python` is called.
    python
        ``python(task, t, theta, rng, old, new, log_weights)``. It also names the line at which the compiled one failed.
    cost
        Roughly the nanoseconds to move and weigh one particle. It is never timed.
    shocks
        Whether `compiled` can turn a path into random numbers whose law does not depend on the parameters, and back.
    """

    width: int = 1
    compiled: Any = None
    data: Floats = field(default_factory=lambda: np.zeros(1))
    python: Callable | None = None
    cost: float = 7.0
    shocks: bool = False
    remarks: tuple[str, ...] = ()
    #: Whatever `data` points into.
    keep_alive: Any = None
    #: The `Blur`, if particles are weighed by simulated observations.
    blur: Any = None

    def annotate(self, result: Any) -> None:
        """Say what a posterior and an evidence from these dynamics are of, if not simply of the data."""
        if blur := self.blur:
            what = "given the data with" if blur.perturb else "of a model with"
            result.targeted = f"the posterior {what} added noise of {blur.tolerance:.3g} times the series' spread"
            result.evidence_of, result.extras["tolerance"] = ("blurred", *blur), blur.tolerance
            result.evidence_name += " with that noise"


class ExactStates(NamedTuple):
    """What a filter and a smoother would find with endless particles. Each array is by time."""

    log_likelihood: float
    filtered_mean: Floats
    filtered_sd: Floats
    smoothed_mean: Floats
    smoothed_sd: Floats
    how: str


class StateSpaceProblem(PriorProblem):
    """Each parameter is also a setting, which holds the value at which a filter runs and EM starts."""

    abilities = frozenset({HIDDEN_STATE})
    default_method = "pmmh"
    #: The coordinate of the state that plots show, its name, and whether the observations are on its scale.
    shown: ClassVar[int] = 0
    state_label: ClassVar[str] = "state"
    seen_directly: ClassVar[bool] = False

    def dynamics(self) -> Dynamics:
        raise NotImplementedError

    def motion(self) -> Dynamics:
        """Dynamics that are only asked to move particles. They differ where `dynamics` is itself the ABC filter's."""
        return self.dynamics()

    def imitator(self) -> Dynamics:
        """For the ABC filter. Whatever its task, it writes into `old` an observation for each state of `new`."""
        raise NotImplementedError

    def observed_data(self) -> Floats:
        """As (times,) or (times, columns), with NaN where there is none."""
        raise NotImplementedError

    def observation_times(self) -> Floats:
        return np.arange(len(self.observed_data()), dtype=float)

    def counted(self) -> np.ndarray:
        """The times whose observations enter the likelihood."""
        values = self.observed_data()
        return np.isfinite(values.reshape(len(values), -1)).sum(axis=1) > 0

    def value_settings(self) -> list[str]:
        """The setting for each number of theta."""
        return self.prior.names

    def usual_theta(self) -> Floats:
        return self.prior.from_normal(np.zeros(self.prior.dimension))

    def fixed_theta(self) -> Floats:
        given = [getattr(self, name) for name in self.value_settings()]
        usual = self.remember("usual", self.usual_theta) if None in given else given
        theta = np.array([other if value is None else value for value, other in zip(given, usual, strict=True)], float)
        self.check_theta(theta)
        return theta

    def check_theta(self, theta: Floats) -> None:
        if not self.prior.log_density(theta) > -np.inf:
            raise InputError(f"The prior rules out {self.prior.describe(theta)}.")

    def exact_states(self, theta: Floats) -> ExactStates | None:
        return None

    def exact_moments(self) -> tuple[Floats, Floats] | None:
        """The posterior means and standard deviations."""
        return None

    def exact_maximum(self) -> Floats | None:
        """Where the likelihood is highest."""
        return None

    def explained(self) -> Explained:
        return Explained.of(self.observed_data()[self.counted()])

    @property
    def observations(self) -> int:
        return int(self.counted().sum())
