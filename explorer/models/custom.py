"""What users' own models share: a class of their own for their settings, and the arguments of their functions."""

from collections.abc import Mapping
from typing import Any, ClassVar

import param

from explorer.errors import InputError
from explorer.likelihoods.problem import PriorProblem
from explorer.models.data import Named
from explorer.models.definition import Definition
from explorer.models.knobs import own_knob, prior_knobs
from explorer.priors.prior import Prior

RESERVED = ("seed", "method", "problem", "theme", "data", "columns", "nan", "errors", "summaries", "likelihood")


def is_free(name: str, owner: type) -> bool:
    return not (name in RESERVED or hasattr(owner, name) or name in getattr(owner, "__annotations__", ()))


def own_knobs(owner: type, prior: Prior, settings: Mapping[str, Any]) -> dict[str, param.Parameter]:
    for name in settings:
        if not (isinstance(name, str) and name.isidentifier() and is_free(name, owner)):
            raise InputError(f"A setting cannot be called {name!r}. Give it another name.")
    return {name: own_knob(name, value) for name, value in settings.items()} | prior_knobs(prior)


class Custom(PriorProblem):
    key = "model"
    definition: ClassVar[Definition]

    compile = param.Boolean(True, doc="Compile the model if numba can. Off, a debugger can step through it.")

    def _become(self, **attributes: Any) -> None:
        """Settings are declared on a class, so each model gets one of its own."""
        self.__class__ = type(type(self).__name__, (type(self),), {"__doc__": self.__doc__, **attributes})

    def make_prior(self) -> Prior:
        prior = self.definition.prior
        changed = {name: value for name, value in self.changes().items() if "." in name and name in prior.arguments()}
        return prior.replace(changed) if changed else prior

    def _arguments(self, count: int) -> list[Any]:
        definition, declared = self.definition, self.declared()
        settings = {  # a whole number on a real slider must not change the compiled type
            name: getattr(self, name)
            if isinstance(declared[name], param.Integer | param.Boolean)
            else float(getattr(self, name))
            for name in definition.settings
        }
        return [definition.data, Named("setting", settings)][:count]

    def notes(self) -> list[str]:
        return list(self.definition.notes)

    def as_source(self) -> str:
        return self.definition.source + (f".replace(**{self.changes()!r})" if self.changes() else "")
