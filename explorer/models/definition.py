"""What every copy of one user's model shares, whatever its settings: their functions, and their data."""

import inspect
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from explorer.datasets import Table
from explorer.errors import InputError
from explorer.models.cloning import fingerprint, plain
from explorer.models.compiling import Compiled, Declined
from explorer.priors.prior import Prior


class Function(NamedTuple):
    """One of the user's, and how many of data and settings it takes after its own arguments."""

    code: Callable
    extras: int

    @classmethod
    def of(cls, name: str, code: Any, own: list[str], usual: int) -> "Function":
        """Where defaults allow several numbers of extra arguments, it is given the nearest to `usual`."""
        if not callable(code):
            raise InputError(f"{name} must be a function of {' and '.join(own)}, not {code!r}.")
        try:
            signature = inspect.signature(plain(code))
        except ValueError:  # as for a function written in C
            return cls(code, 0)
        for count in sorted(range(3), key=lambda count: abs(count - usual)):
            with suppress(TypeError):
                signature.bind(*range(len(own) + count))
                return cls(code, count)
        forms = [f"({', '.join([*own, 'data', 'settings'][: len(own) + count])})" for count in range(3)]
        raise InputError(f"{name} must take {forms[0]}, {forms[1]} or {forms[2]}, not {signature}.")


@dataclass
class Definition:
    prior: Prior
    log_likelihood: Function | None
    simulate: Function | None
    summary: Function | None
    data: Any
    settings: tuple[str, ...]
    exact: Any
    #: The entries of the data that `simulate` imitates. With None, it imitates the whole.
    imitated: list[str] | None = None
    table: Table | None = None
    notes: tuple[str, ...] = ()
    #: Python that gives the model, and the settings in which the one that it gives differs from their defaults.
    source: str = "model"
    preset: tuple[str, ...] = ()
    predict: Function | None = None
    gradient: Function | None = None
    derived: dict[str | None, Function] = field(default_factory=dict)
    #: By the names of the parameters that each updates, the `blocks.Declared`.
    blocks: dict[tuple[str, ...], Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    #: The entries of the data that the model reads, those known to be covariates, and the table's lines in use.
    used: frozenset[str] = frozenset()
    covariates: frozenset[str] = frozenset()
    lines: np.ndarray | None = None
    #: The columns that it was not seen to read and that have gaps or stray cells, with what to say if it does.
    unfit: dict[str, str] = field(default_factory=dict)
    #: With other data, the definition that has the model's own.
    original: "Definition | None" = None
    #: An `auxiliary.Declared`.
    auxiliary: Any = None
    timings: dict[bool, float] = field(default_factory=dict)
    #: The latest automatic gradient, after the code and settings from which it was recorded. It holds the data,
    #: so a copy with other data must start without it.
    recorded: tuple[Hashable, Any] = field(default=(None, None), init=False)
    _compiled: dict[str, tuple[Hashable, Compiled]] = field(default_factory=dict)

    @property
    def observed(self) -> Any:
        if self.imitated is None:
            return self.data.copy() if isinstance(self.data, np.ndarray) else self.data
        columns = [np.array(self.data[name]) for name in self.imitated]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    @property
    def estimated(self) -> tuple[str, ...]:
        """The auxiliary model's parameters, if their estimates are the summaries."""
        return self.auxiliary.names if self.auxiliary and not self.summary else ()

    def compiled(self, role: str, functions: list[Callable], compile: Callable[[], Any]) -> Compiled:
        """Compile afresh only if the functions, or any global that they read, have changed."""
        key = tuple(map(fingerprint, functions))
        if role not in self._compiled or self._compiled[role][0] != key:
            try:
                outcome = Compiled(compile())
            except Declined as reason:
                outcome = Compiled.declined(role, str(reason), functions)
            self._compiled[role] = key, outcome
        return self._compiled[role][1]
