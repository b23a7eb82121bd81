"""What users' own models share: a class of their own for their settings, and the arguments of their functions."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import param

from explorer.core.script import written_changes
from explorer.core.settings import Data, Settings
from explorer.errors import InputError
from explorer.likelihoods.problem import PriorProblem
from explorer.models.cloning import in_python
from explorer.models.data import Named
from explorer.models.definition import Definition, Function
from explorer.models.derived import Derived, checked_labels, functions_of
from explorer.models.knobs import own_knob, prior_knobs
from explorer.models.other_data import in_place_of
from explorer.models.solvers import forgiving
from explorer.numerics.jit import Floats
from explorer.priors.named import Theta
from explorer.priors.prior import Prior

RESERVED = ("seed", "method", "problem", "theme", "data", "columns", "nan", "errors", "summaries", "likelihood")
EXAMPLES = 4


def is_free(name: str, owner: type) -> bool:
    return not (name in RESERVED or hasattr(owner, name) or name in getattr(owner, "__annotations__", ()))


def own_knobs(owner: type, prior: Prior, settings: Mapping[str, Any]) -> dict[str, param.Parameter]:
    for name in settings:
        if not (isinstance(name, str) and name.isidentifier() and is_free(name, owner)):
            raise InputError(f"A setting cannot be called {name!r}. Give it another name.")
    return {name: own_knob(name, value) for name, value in settings.items()} | prior_knobs(prior)


def _made_again(remade: Callable, data: Any, changes: dict[str, Any]) -> "Custom":
    return remade(data).replace(**changes)


class Custom(PriorProblem):
    key = "model"
    definition: ClassVar[Definition]
    #: The data as first given, a function from data to the same model, and the settings that its data came from.
    given_data: ClassVar[Any]
    _remade: ClassVar[Any]
    _made_for: ClassVar[tuple]
    #: Whether a row with a missing value means something to the model.
    keeps_gaps: ClassVar[bool] = False

    data = Data(None, doc="A table to use in place of the model's own data.")
    columns = param.List(None, item_type=str, doc="The columns of that table to use.")
    compile = param.Boolean(True, doc="Compile the model if numba can. Off, a debugger can step through it.")

    def _remake_by(self, initialise: Callable, arguments: dict[str, Any]) -> None:
        """Note how to make the same model with other data. It must come before the model has a class of its own."""
        kind, own = type(self), arguments["data"]

        def remade(data: Any) -> "Custom":
            initialise(fresh := object.__new__(kind), **(arguments | {"data": data}))
            return fresh

        self._become(_remade=staticmethod(remade), given_data=own, _made_for=(None, None))

    def replace(self, **changes: Any) -> Self:
        changed = super().replace(**changes)
        return changed if (changed.data, changed.columns) == self._made_for else changed._on_other_data()

    def __reduce__(self) -> tuple:
        """Compiled code cannot travel, so a worker makes the model again."""
        return _made_again, (self._remade, self.given_data, {name: getattr(self, name) for name in self.changes()})

    def _on_other_data(self) -> Any:
        table, original = self.data, self.definition.original or self.definition
        if table is None and self.columns:
            raise InputError("columns chooses from a table that replaces the model's own data, so give data too.")
        data, notes = self.given_data, list[str]()
        if table is not None:
            data, notes = in_place_of(data, original.used, table, self.columns, self.keeps_gaps)
        fresh = self._remade(data)
        fresh._become(_remade=staticmethod(self._remade), given_data=self.given_data, _made_for=(table, self.columns))
        definition = fresh.definition
        definition.original, definition.source, definition.notes = (
            original,
            original.source,
            (*definition.notes, *notes),
        )
        Settings.__init__(fresh, **{name: getattr(self, name) for name in self.changes()})
        return fresh

    def make_prior(self) -> Prior:
        prior = self.definition.prior
        changed = {name: value for name, value in self.changes().items() if "." in name and name in prior.arguments()}
        return prior.replace(changed) if changed else prior

    def _arguments(self, count: int, data: Any = None) -> list[Any]:
        definition, declared = self.definition, self.declared()
        settings = {  # a whole number on a real slider must not change the compiled type
            name: getattr(self, name)
            if isinstance(declared[name], param.Integer | param.Boolean)
            else float(getattr(self, name))
            for name in definition.settings
        }
        return [definition.data if data is None else data, Named("setting", settings)][:count]

    def _with_theta(self, function: Function, code: Callable, data: Any = None) -> Callable:
        layout, extras = self.prior.layout, self._arguments(function.extras, data)
        return lambda theta, *own: code(Theta.of(theta.copy(), layout), *own, *extras)

    def _on_draws(self, function: Function, data: Any = None) -> Callable:
        """A function of a point alone, which gives None where a solver fails."""
        return forgiving(self._with_theta(function, in_python(function.code, fast_helpers=True), data), None)

    def _derived(self) -> Derived:
        def make() -> Derived:
            functions = {name: self._on_draws(each) for name, each in self.definition.derived.items()}
            return Derived(functions, self.prior.draw(4 * EXAMPLES if functions else 0), self.prior.layout)

        return self.remember("derived", make)

    def _describe(self, derived: Any, labels: Any) -> None:
        """Take in what is only reported, and find any mistake in it before a run."""
        self.definition.derived, self.definition.labels = functions_of(derived), checked_labels(labels)
        self._derived()

    def label_of(self, name: str) -> str:
        labels, table, (stem, bracket, place) = self.definition.labels, self.definition.table, name.partition("[")
        if name not in labels and stem in labels:
            text, opening, unit = labels[stem].partition(" (")
            return text + bracket + place + opening + unit
        is_column = table is not None and name in table.columns and name not in self.prior.layout
        return labels.get(name) or (table.label(name) if table and is_column else name)

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        return super().report(points, log_likelihood, seed) | self._derived().at(points)

    def constants(self) -> tuple[str, ...]:
        """A derived quantity may well rest, and says nothing of the chains that the parameters do not."""
        return tuple(
            name + (f"[{','.join(map(str, index))}]" if index else "")
            for name, shape in self._derived().shapes.items()
            for index in np.ndindex(shape)
        )

    def provenance(self) -> list[str]:
        table = self.data
        return [f"{table.name}: {self.observations:,} rows.", *table.notes] if table is not None else []

    def notes(self) -> list[str]:
        return list(self.definition.notes)

    def as_source(self) -> str:
        changes = written_changes(self, *(self.definition.original or self.definition).preset)
        return self.definition.source + (f".replace({changes})" if changes else "")
