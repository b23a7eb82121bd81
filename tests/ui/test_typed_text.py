"""Whatever is typed for any setting stays text: it names no file, runs no code and fills no template."""

from functools import cache

import param
import pytest

import explorer as ex
from explorer.core.method import versions_of
from explorer.core.registry import LIKELIHOODS, METHODS, PROBLEMS
from explorer.core.running import usual_method
from explorer.errors import InputError
from explorer.ui.running import limits
from explorer.ui.running.links import from_browser
from tests.ui.extremes import drive

pytestmark = pytest.mark.usefixtures("classroom")

KINDS = [PROBLEMS[name] for name in PROBLEMS] + [kind for name in METHODS for kind in versions_of(name)]
LONG = limits.CLASSROOM.characters
#: Each makes a careless pattern backtrack for ever, or is more than a careless reader of numbers or names can take.
AWKWARD = [
    *((piece * LONG)[: LONG - 1] + "!" for piece in ("a", "1", " a", "(", "a+", "1,", "A->")),
    *("", ",", "nan", "inf,-inf", "1e308,-1e308", "-1", "0", "0,0", "0.5", "1e9", "9" * 400, "5000", "²", "\0", "[a"),
    ",".join(["1"] * limits.CLASSROOM.items),
    ",".join(map(str, range(2, limits.CLASSROOM.items))),
]


def typed(kind):
    """Its settings that are neither a number nor a choice."""
    closed = param.Number | param.Selector | param.Boolean
    return [name for name, parameter in kind.declared().items() if not isinstance(parameter, closed)]


@cache
def lab_with(kind):
    """A problem gets data, so that its settings that name columns are read."""
    if issubclass(kind, ex.Problem):
        problem = kind(data=kind.datasets[0]) if kind.datasets and not kind.declared()["data"].default else kind()
        return ex.Lab(question="?", problem=problem, methods=[usual_method(problem)])
    problem = next(each for each in map(PROBLEMS.__getitem__, PROBLEMS) if kind.fits(each) and kind.fits(each()))
    return ex.Lab(question="?", problem=problem(), methods=[kind()])


def refusal_of(kind, name, text, run):
    lab = lab_with(kind)
    try:
        settings = {name: from_browser(kind.declared()[name], text)}
        if run:
            return drive(lab, settings).refusal
        limits.admitted(lab, *lab.changed(settings, None))
    except InputError as error:
        return str(error)
    return ""


def test_no_likelihood_has_a_setting_that_is_typed():
    assert [name for key in LIKELIHOODS for name in typed(LIKELIHOODS[key])] == []


@pytest.mark.parametrize("run", [False, pytest.param(True, marks=pytest.mark.long)], ids=["checked", "run"])
@pytest.mark.parametrize("kind", list(filter(typed, KINDS)), ids=lambda kind: kind.__name__)
def test_text_is_never_a_file_code_or_a_template(kind, run, tmp_path):
    table, trace = tmp_path / "table.csv", tmp_path / "trace"
    for name in typed(kind):
        without = refusal_of(kind, name, str(table), run)
        table.write_text("x,y\n1,2\n2,3\n3,5\n")
        assert refusal_of(kind, name, str(table), run) == without, f"{name} tells whether a file exists"
        table.unlink()
        refusal_of(kind, name, f"__import__('pathlib').Path({str(trace)!r}).touch()", run)
        assert not trace.exists(), f"{name} ran code"
        assert "<class" not in refusal_of(kind, name, "{0.__class__}{x}%s%n", run)


@pytest.mark.long
@pytest.mark.parametrize("kind", list(filter(typed, KINDS)), ids=lambda kind: kind.__name__)
def test_awkward_text_runs_or_gets_a_short_refusal(kind):
    for name in typed(kind):
        for text in AWKWARD:
            assert len(refusal_of(kind, name, text, run=True)) < 3000, (name, text)
