"""A lab is one question, with the problem, methods, plots and lesson that answer it."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import InitVar, dataclass, field
from inspect import cleandoc
from pathlib import Path
from typing import Any, TypeVar

import param

from explorer.core.method import Method, method_named
from explorer.core.plotting import Listed, by_name
from explorer.core.problem import Problem
from explorer.core.registry import LABS, PROBLEMS
from explorer.core.result import Result
from explorer.core.running import resolve, usual_method
from explorer.core.settings import Settings, share_out
from explorer.errors import InputError, unknown

#: A headline figure for a result, as (label, text), or None where it does not apply.
Readout = Callable[[Result], tuple[str, str] | None]
Choice = TypeVar("Choice", bound=Settings)

MOST_KNOBS = 6
#: What Python makes of \alpha, \beta, \frac, \theta, \rho and their like in a string that is not raw.
MANGLED_TEX = re.compile(r"[\a\b\f\v]|\t(heta|au|imes|ext|ilde)|\r(ho|ight)")


@dataclass(frozen=True)
class Experiment:
    """Settings to try, with a prediction to make first and an explanation for afterwards.

    `settings` are changes from the lab's opening state, by bare name. ``"problem"`` and ``"method"`` name others.
    """

    title: str
    settings: Mapping[str, Any]
    prediction: str
    explanation: str


@dataclass(frozen=True, kw_only=True)
class Lab:
    """What a live page shows.

    Attributes
    ----------
    question
        The page's title.
    name
        Its place in a URL. By default, that of its file, or else the problem's key.
    summary, after
        For the gallery: a sentence about it, and the names of the labs to do first.
    problem, methods
        The opening settings. The first method that fits the problem runs first. By default there is its usual one.
        Any of them may be given by name.
    other_problems
        More problems to choose from.
    own_methods
        By a problem's key, methods to use in place of `methods`, where settings such as a tolerance do not carry over.
    knobs
        The settings on show. The rest are folded away. Any that the present problem and method lack are hidden.
        By default, the problem's first six sliders. A dict also gives each a label, or a label and a sentence of help.
    plots
        `Plot` classes or names in the registry: the lead, up to three that support it, then any for tabs. One that a
        problem or method lists among its `plots` appears only with it. By default, all that they list.
    scrubber
        Whether a slider under the lead plot sets `Result.moment`, for plots that can look back through the run.
        It may instead list the keys of the methods that have one.
    pace
        How fast the run unfolds when the page opens: a name from the Pace menu.
    truths
        By parameter, the range from which each student's true value is drawn, for a model that can simulate.
    lead_height
        The height of the lead plot, against that of the plots beneath it.
    lesson
        Markdown, with LaTeX formulas between ``$`` or ``$$``.
    beside
        The lab's ``__file__``. The lesson and the thumbnail are then ``lesson.md`` and ``thumbnail.png`` in its folder.
    """

    question: str
    problem: Problem
    name: str = ""
    methods: Sequence[Method] = ()
    plots: Sequence[Listed] = ()
    other_problems: Sequence[Problem] = ()
    own_methods: Mapping[str, Sequence[Method]] = field(default_factory=dict)
    summary: str = ""
    after: Sequence[str] = ()
    knobs: Sequence[str] | Mapping[str, str | tuple[str, str]] = ()
    lesson: str = ""
    experiments: Sequence[Experiment] = ()
    readouts: Sequence[Readout] = field(default=(), repr=False)
    scrubber: bool | Sequence[str] = False
    pace: str = "Ten seconds"
    truths: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    lead_height: float = 1.45
    thumbnail: Path | None = None
    beside: InitVar[str | None] = None

    def __post_init__(self, beside: str | None) -> None:
        def unless_given(name: str, usual: Callable[[], Any]) -> None:
            object.__setattr__(self, name, getattr(self, name) or usual())

        self._take_names()
        unless_given("name", lambda: self.problem.key)
        unless_given("knobs", lambda: sliders_of(self.problem))
        unless_given("methods", lambda: (usual_method(self.problem),))
        unless_given("plots", self._usual_plots)
        if beside:
            unless_given("lesson", lambda: Path(beside).with_name("lesson.md").read_text(encoding="utf-8"))
            unless_given("thumbnail", lambda: Path(beside).with_name("thumbnail.png"))
        if mangled := MANGLED_TEX.search(self.lesson):
            raise InputError(f'The lesson has lost a backslash at {mangled[0]!r}. Write it as r"""...""".')
        object.__setattr__(self, "lesson", cleandoc(self.lesson))  # Markdown would take indented text for code
        if self.name not in LABS.targets:  # tests check those, so that no page waits for it
            self.check()

    def _take_names(self) -> None:
        """Look up whatever was given by name, and take one thing for a list of one."""
        for name in ("methods", "plots", "other_problems", "knobs", "experiments", "after"):
            if isinstance(one := getattr(self, name), str | Settings | Experiment):
                object.__setattr__(self, name, (one,))
        problem, *others = map(_problem, self.problems)
        object.__setattr__(self, "problem", problem)
        object.__setattr__(self, "other_problems", tuple(others))
        object.__setattr__(self, "methods", tuple(_method(each, problem) for each in self.methods))

    def check(self) -> None:
        """Refuse a mistake now, and not by a blank page, a missing slider or a button that fails in class."""
        by_name(self.plots)
        keys = [choice.key for choice in (*self.problems, *self.methods)]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise InputError(f"A lab's problems and methods need different keys, but {repeated[0]!r} appears twice.")
        for method in self.methods:
            if self.problem.has_code and not any(map(method.fits, self.problems)):
                resolve(self.problem, method)  # which says what would work instead
        owners = [*self.problems, *(method for problem in self.problems for method in self._methods(problem))]
        settings = [name for owner in owners for name in owner.declared()] + ["seed"]
        if misspelt := [name for name in self.knobs if name not in settings]:
            raise unknown("knob", misspelt[0], settings)
        for name, words in self.knobs.items() if isinstance(self.knobs, Mapping) else ():
            if not (isinstance(words, str) or (isinstance(words, tuple) and list(map(type, words)) == [str, str])):
                raise InputError(f"Give the knob {name!r} a label, or (label, help), not {words!r:.80}.")
        for experiment in self.experiments:
            if not isinstance(experiment, Experiment):
                raise InputError(f"Each experiment must be an ex.Experiment(...), not {experiment!r:.80}.")
            try:
                self.changed(experiment.settings, None)
            except InputError as error:
                raise InputError(f"In the experiment {experiment.title!r}: {error}") from None

    def _usual_plots(self) -> tuple[Listed, ...]:
        plots = [plot for each in self.problems for method in self.methods_for(each) for plot in method.plots_for(each)]
        if plots[:1] == ["corner"] and self.problem.prior.dimension == 1:
            plots = ["approximation" if plot in ("corner", "marginals") else plot for plot in plots]  # it has real axes
        return tuple(dict.fromkeys(plots))

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self.problem, *self.other_problems

    def methods_for(self, problem: Problem) -> list[Method]:
        return [method for method in self._methods(problem) if method.fits(problem)]

    def _methods(self, problem: Problem) -> Sequence[Method]:
        return self.own_methods.get(problem.key, self.methods)

    def memory_keys(self, problem: Problem, method: Method) -> tuple[str, str]:
        """Under which names a visit remembers the two. A problem's own methods are remembered apart."""
        return problem.key, f"{problem.key} {method.key}" if problem.key in self.own_methods else method.key

    def worded(self, name: str, setting: param.Parameter) -> param.Parameter:
        """A setting's declaration, with any label and help that the lab gives it."""
        if not isinstance(self.knobs, Mapping) or not (words := self.knobs.get(name)):
            return setting
        reworded = copy(setting)
        reworded.label, reworded.doc = (words, setting.doc) if isinstance(words, str) else words
        return reworded

    def scrubs(self, method: Method) -> bool:
        return self.scrubber if isinstance(self.scrubber, bool) else method.key in self.scrubber

    def opening(self, problem: str | None = None, method: str | None = None) -> tuple[Problem, Method]:
        """A problem and a method by key, with the lab's settings. By default, the first that go together."""
        chosen = _named("problem", problem or self.problem.key, self.problems)
        methods = self._methods(chosen)
        return chosen, _named("method", method or (self.methods_for(chosen) or methods)[0].key, methods)

    def setup(self, settings: Mapping[str, Any], remembered: Mapping[str, Any] | None = None) -> tuple[Problem, Method]:
        """The problem and method after changing the opening state by bare names, as an experiment does.

        `remembered` holds, by `memory_keys`, problems and methods to start from instead of the lab's own.
        """
        return resolve(*self.changed(settings, remembered))

    def changed(self, settings: Mapping[str, Any], remembered: Mapping[str, Any] | None) -> tuple[Problem, Method]:
        """`setup`, before the pair is checked and the method has filled in what it prefers."""
        changes = dict(settings)
        opening = self.opening(changes.pop("problem", None), changes.pop("method", None))
        problem, method = map((remembered or {}).get, self.memory_keys(*opening), opening)
        for_problem, for_method = share_out(changes, type(problem), type(method))
        return problem.replace(**for_problem), method.replace(**for_method)

    def drawable(self, problem: Problem, method: Method) -> list[Listed]:
        """The lab's plots that can be drawn for this pair: those it lists, and those that nothing lists."""
        lists = [each.plots for each in self.problems] + [each.plots for each in self._methods(problem)]
        impossible = {name for names in lists for name in names} - set(method.plots_for(problem))
        return [name for name in self.plots if name not in impossible]


def sliders_of(problem: Problem) -> list[str]:
    return [name for name, setting in problem.declared().items() if getattr(setting, "softbounds", None)][:MOST_KNOBS]


def _problem(given: Any) -> Problem:
    if not isinstance(given, Problem | str):
        raise InputError(f"A lab's problem must be an ex.Model(...), or one such as ex.Mixture(), not {given!r:.80}.")
    return PROBLEMS[given]() if isinstance(given, str) else given


def _method(given: Any, problem: Problem) -> Method:
    if not isinstance(given, Method | str):
        raise InputError(f"A lab's method must be one such as ex.SMC() or 'smc', not {given!r:.80}.")
    return method_named(given, problem)() if isinstance(given, str) else given


def _named(kind: str, key: str, choices: Sequence[Choice]) -> Choice:
    by_key = {choice.key: choice for choice in choices}
    if key not in by_key:
        raise unknown(kind, key, by_key)
    return by_key[key]
