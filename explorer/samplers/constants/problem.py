"""What a model with the likelihood exp(theta · S) / Z(theta), and Z unknown, gives the general methods."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numba import types

from explorer.core.result import Result
from explorer.likelihoods.problem import PriorProblem
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream
from explorer.samplers.constants.tables import Table

UNKNOWN_CONSTANT = "an unknown constant"

_NUMBERS, _STREAM, _ANY = types.CPointer(types.float64), types.CPointer(types.uint64), types.voidptr

#: ``simulate(theta, sweeps, restart, data, observed, auxiliary, stream, statistic)``. If `restart` is 1, it first sets
#: the auxiliary state to the observed one, or to a better start. Then it makes `sweeps` sweeps, perhaps none, that
#: leave the model at theta invariant, and writes S of the auxiliary state. It gives 0.
SIMULATE = types.float64(_NUMBERS, types.int64, types.int64, _ANY, _ANY, _ANY, _STREAM, _NUMBERS)
#: ``pseudo(theta, data, observed)`` gives the log pseudo-likelihood of the observed state.
PSEUDO = types.float64(_NUMBERS, _ANY, _ANY)
#: ``update(theta, wants_pseudo, data, observed, stream, statistic, reported)`` moves the hidden state given theta, and
#: writes its S and the further numbers of a point. It gives the log-likelihood of the data given that state, or 0.
#: `wants_pseudo` is 1 if `pseudo` will be called before the next update, so that it can be prepared for.
UPDATE = types.float64(_NUMBERS, types.int64, _ANY, _ANY, _STREAM, _NUMBERS, _NUMBERS)


@dataclass(frozen=True, kw_only=True)
class Field:
    """The compiled side of a model. Each function is a `numba.cfunc`, or anything else with an `address`.

    States and `data` are contiguous arrays of any type, which hold no addresses. Each chain has its own states.
    Work is counted in sweeps. Costs are rough nanoseconds, and are never timed.

    Attributes
    ----------
    statistic
        S of the data. With hidden state, a typical value, such as that of the first guess.
    new_observed
        ``new_observed(chain, stream)``: the data as a state, or a chain's first hidden state.
    new_auxiliary
        A valid state to simulate from. Tables start from it, so it depends on nothing that `table_key` leaves out.
    sweeps
        The first guess at how many sweeps forget where they began. Methods check it, and lengthen it.
    perfect
        Whether one sweep is an exact, independent draw.
    reported
        How many numbers `update` adds to each point, after theta.
    chains, warmup, shortest
        The defaults for the chains, their warm-up, and the fewest steps after it. Lower them if a step is very dear.
    """

    simulate: Any
    pseudo: Any = None
    update: Any = None
    data: np.ndarray = field(default_factory=lambda: np.zeros(1))
    statistic: Floats
    new_observed: Callable[[int, Stream], np.ndarray]
    new_auxiliary: Callable[[], np.ndarray]
    sweeps: int = 10
    perfect: bool = False
    reported: int = 0
    sweep_cost: float
    pseudo_cost: float = 100.0
    update_cost: float = 0.0
    chains: int = 4
    warmup: int = 500
    shortest: int = 1000


@dataclass(frozen=True, kw_only=True)
class TablePlan:
    """How to tabulate the constant. A table is kept on disk, so it never depends on a run's seed.

    Attributes
    ----------
    key
        Plain values that name everything on which the table depends, such as ``("potts", rows, columns, labels)``.
        The other fields here, and the source of every kernel, are added to it.
    reach, landmarks
        For one parameter: the range to cover, and where the mean of S turns sharply. With no reach, the table is
        made around the posterior, and the observed statistic and the prior join the key.
    sweeps
        At each point of the grid.
    build
        The model's own builder, ``build(threads)``, in place of the general one. Its streams have a fixed seed.
    """

    key: tuple
    reach: tuple[float, float] | None = None
    landmarks: tuple[float, ...] = ()
    sweeps: int = 500
    build: Callable[[int], Table] | None = None


class ConstantProblem(PriorProblem):
    """A point is theta, in the prior's order, and then whatever `Field.update` reports.

    Each law of the prior is uniform, normal, truncated normal, exponential or gamma, with numbers for arguments.
    """

    abilities = frozenset({UNKNOWN_CONSTANT})
    default_method = "exchange"
    #: What the model calls a sweep, in the plural.
    sweep_unit: ClassVar[str] = "sweeps"

    def field(self) -> Field:
        """Called often, so `remember` it."""
        raise NotImplementedError

    def table_plan(self) -> TablePlan:
        raise NotImplementedError

    def first_theta(self) -> Floats | None:
        """Near where chains should start. By default that is where the pseudo-likelihood and the prior peak."""
        return None

    def faithful(self) -> "ConstantProblem":
        """The same problem without any switch that spoils its simulations on purpose. Plots take its table for true."""
        return self

    def end_round(self, observed: np.ndarray) -> None:
        """A round of warm-up has ended: clear any tallies in one chain's hidden state, and tune its moves."""

    def annotate(self, result: Result, observed: list[np.ndarray], quick: bool) -> None:
        """Add extras, traces and doubts, given each chain's state. Copy what is kept. `quick` is for a live frame."""
