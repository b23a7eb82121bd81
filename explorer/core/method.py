"""A method is an algorithm's settings."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from explorer.core.plotting import Listed
from explorer.core.problem import Problem
from explorer.core.registry import METHODS
from explorer.core.settings import Settings
from explorer.errors import InputError

if TYPE_CHECKING:
    from explorer.core.run import Run


class AnyOf(frozenset[str]):
    """The needs of a method for which one ability is enough. It counts as needing the first, which it prefers."""

    choices: tuple[str, ...]

    def __new__(cls, *choices: str) -> "AnyOf":
        made = super().__new__(cls, choices[:1])
        made.choices = choices
        return made

    def __le__(self, abilities: Any) -> bool:
        return not abilities.isdisjoint(self.choices)

    def __sub__(self, abilities: Any) -> frozenset[str]:
        return frozenset([] if self <= abilities else [" or ".join(self.choices)])


class Method(Settings):
    """An algorithm's settings."""

    #: What a problem must be able to do, matched against `Problem.abilities`.
    needs: ClassVar[frozenset[str]] = frozenset()
    #: Plots, as classes or names, that show this method at work.
    plots: ClassVar[tuple[Listed, ...]] = ()
    #: False if the problem's plots, which show a posterior of its parameters, would mean nothing.
    gives_posterior: ClassVar[bool] = True
    #: True if it gives neither draws nor an evidence, and a sweep should tabulate the numbers among its extras.
    answers_in_extras: ClassVar[bool] = False
    #: Whether `Run.extend` improves on the answer. If not, more time is better spent on fresh runs.
    refines: ClassVar[bool] = False
    #: Whether the log-likelihoods of its draws come from a surrogate, and so are not quite the model's.
    emulates: ClassVar[bool] = False
    step_unit: ClassVar[str] = "steps"
    #: If its plots can show a step unfolding, in how many phases. `Result.moment` then says how far the latest has got.
    phases: ClassVar[int] = 0
    #: Its own defaults for any of a problem's `yielding` settings.
    prefers: ClassVar[dict[str, Any]] = {}
    #: Other methods of the same name, as ``"module:Class"``, for problems that lack what this one needs.
    #: A subclass does not inherit them.
    versions: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def fits(cls, problem: Any) -> bool:
        """Whether to offer it for a problem, or for a class of them."""
        try:
            if not isinstance(problem, type):
                problem.admit(cls)
        except InputError:
            return False
        return cls.needs <= problem.abilities

    def gives_evidence(self, problem: Problem) -> bool:
        return "evidence" in self.plots

    def matches_summaries(self, problem: Problem) -> bool:
        """Whether it sees the data only through the summaries of simulations."""
        return "a simulator" in self.needs

    def view_of(self, problem: Any) -> Problem:
        """What names, checks and judges this method's draws: the problem, unless the method widens its model."""
        return problem

    def idle_on(self, problem: Problem) -> tuple[str, ...]:
        """The settings, its own or the problem's, that have no effect on this pair."""
        return *self.view_of(problem).idle(), *self.idle()

    def plots_for(self, problem: Problem) -> tuple[Listed, ...]:
        """Every plot of a result, the most telling first."""
        own = self.view_of(problem).plots
        return tuple(filter(problem.can_show, (*own * self.gives_posterior, *self.plots)))

    def findings(self, result: Any) -> list[str]:
        """Lines to print above a result's table."""
        return []

    def table_of(self, result: Any, as_text: bool) -> Any:
        """A data frame to show and export in place of the summary of the draws, if the answer is of another kind."""
        return None

    def begin(self, problem: Any, seed: int, threads: int) -> "Run":
        """A run at its first step, on a problem that has what this method needs."""
        raise NotImplementedError

    def as_source(self) -> str | None:
        """Python that makes this method, if calling its class with its changes would not."""
        return None


def own_versions(kind: type[Method]) -> tuple[str, ...]:
    return vars(kind).get("versions", ())


def versions_of(name: str) -> list[type[Method]]:
    return [METHODS[name], *map(resolve_name, own_versions(METHODS[name]))]


def method_named(name: str, problem: Problem | type[Problem]) -> type[Method]:
    """The version that fits the problem, or else the one that comes nearest."""
    if METHODS[name].needs <= problem.abilities:  # the others are then not even imported
        return METHODS[name]
    return max(
        versions_of(name), key=lambda kind: (kind.needs <= problem.abilities, len(kind.needs & problem.abilities))
    )


def methods_for(problem: Problem | type[Problem]) -> list[str]:
    """The names of the methods that fit a problem."""
    return [name for name in METHODS if method_named(name, problem).fits(problem)]
