"""A problem is a model, its prior and its data."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar

from explorer.core.lazy import lazy
from explorer.core.plotting import Listed
from explorer.core.settings import Settings
from explorer.errors import InputError
from explorer.numerics.jit import Floats

Value = TypeVar("Value")

#: From this many seconds a call, a run takes long enough that nobody should start one by accident.
SLOW_CALL_SECONDS = 1e-3


@dataclass(frozen=True)
class Exact:
    """What is known without Monte Carlo, and how it was found."""

    log_evidence: float
    how: str


@dataclass(frozen=True)
class Explained:
    """The numbers whose probability an evidence is. Unless that is `certain`, some columns may be covariates."""

    columns: dict[str, Floats] = field(default_factory=dict)
    certain: bool = True
    #: What stands for the table that they came from, and which of its lines were left out.
    source: Hashable = None
    left_out: frozenset[int] = frozenset()
    #: For a series with the setting `condition`, how many of its first values are taken as given.
    condition: int | None = None

    @classmethod
    def of(cls, values: Floats, certain: bool = True) -> "Explained":
        columns = values.reshape(len(values), -1).T
        return cls({f"column {place + 1}": column for place, column in enumerate(columns)}, certain)


class Problem(Settings):
    """A model, its prior and its data.

    Samplers see a state as a flat vector, a *point*. Only the problem knows what its entries mean.
    """

    #: What it can do for a method, matched against `Method.needs`.
    abilities: ClassVar[frozenset[str]] = frozenset()
    #: Whether its first parameter picks one of several models.
    chooses_model: ClassVar[bool] = False
    default_method: str
    #: Plots, as classes or names, the most telling first.
    plots: ClassVar[tuple[Listed, ...]] = ()
    #: How many draws a live frame can afford to report.
    live_draws: ClassVar[int] = 640
    #: False for a stand-in that only shows a stored run.
    has_code: ClassVar[bool] = True
    datasets: ClassVar[tuple[str, ...]] = ()
    #: Settings that name a cell's value, and so mean nothing with other data.
    tied_to_data: ClassVar[tuple[str, ...]] = ()
    #: The `Generative` that draws data from it, as ``"module:Class"``. A problem with none says why in `no_data`.
    generative: ClassVar[str] = ""
    no_data: ClassVar[str] = ""

    def remember(self, name: str, compute: Callable[[], Value]) -> Value:
        """Compute something once for as long as the settings stay as they are."""
        values = {key: list(value) if isinstance(value, list) else value for key, value in self.values().items()}
        entry = self._remembered.get(name)
        if entry is None or entry[0] != values:
            entry = self._remembered[name] = values, compute()
        return entry[1]

    def replace(self, **changes: Any) -> Self:
        changed = super().replace(**changes)
        changed._remembered.update(self._remembered)
        return changed

    @lazy
    def _remembered(self) -> dict:
        return {}

    def check(self) -> None:
        """Raise `InputError` if the settings and data do not make a problem."""

    def admit(self, method: Any) -> None:
        """Raise `InputError` if a method that it has the abilities for would ignore part of its model."""

    def can_show(self, plot: Listed) -> bool:
        """A problem that was opened from a file without its code lacks what some plots need."""
        return True

    def call_seconds(self) -> float:
        """What one call of a user's likelihood or simulator takes on this machine. Built-in ones count as instant."""
        return 0.0

    @property
    def slow(self) -> bool:
        return self.call_seconds() >= SLOW_CALL_SECONDS

    def usual_method(self) -> tuple[str, dict[str, Any]]:
        """The name and settings of the method to use when none is named."""
        return self.default_method, {}

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        """Named quantities (chains, draws, ...) in the user's units, from points (chains, draws, width)."""
        raise NotImplementedError

    def monitored(self, points: Floats) -> Floats:
        """Cheap quantities (chains, draws, m) whose means must settle before a run stops."""
        return points

    def constants(self) -> tuple[str, ...]:
        """Reported quantities that cannot vary, so that a flat trace is no sign of a stuck chain."""
        return ()

    def discrete(self) -> tuple[str, ...]:
        """Reported quantities that take whole values, and so may rightly rest on one."""
        return ()

    def label_of(self, name: str) -> str:
        """What tables and plots call a quantity such as ``rate`` or ``slope[0]``, with any unit. It is plain text."""
        return name

    @property
    def observations(self) -> int | None:
        """The size of the sample, if there is one."""
        return None

    def explained(self) -> Explained:
        return Explained()

    def exact(self) -> Exact | None:
        return None

    @property
    def has_partition(self) -> bool:
        return type(self).partition is not Problem.partition

    @property
    def has_segmentation(self) -> bool:
        return False

    def partition(self, result: Any) -> Any:
        """See `Result.partition`."""
        raise InputError(f"{result.method.key} on {self.key} draws no partitions of the rows.")

    def asides(self, result: Any) -> list[tuple[str, Any, str]]:
        """Tables to print after a result's summary, each between its title and what to conclude."""
        return []

    def used_columns(self) -> tuple[str, ...]:
        return ()

    def as_source(self) -> str | None:
        return None

    def provenance(self) -> list[str]:
        """Which data are used, and then how they were read."""
        return []

    def notes(self) -> list[str]:
        """What every user of a result should be told about the data and the model."""
        return []


def refuse_columns_without_data(problem: Any) -> None:
    """For a problem that simulates its data unless it is given some."""
    if problem.data is None and problem.columns:
        raise InputError("columns names columns of your own data, but no data were given.")
