"""A teacher's lab in one file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

import explorer as ex
from explorer.core.plotting import plot_class
from explorer.ui.pages.model_file import ModelFile
from explorer.ui.pages.routes import gallery_routes, own_labs
from explorer.ui.panels.lesson import lesson_html
from explorer.ui.running.links import as_texts, from_query
from tests.support import assert_agrees, run

EXAMPLE = Path(__file__).parents[2] / "assets/models/bus_stop.py"
SHORT = """
import explorer as ex
from scipy import stats

lab = ex.Lab(
    question="Where?",
    problem=ex.Model(dict(x=stats.norm()), lambda theta: -theta[0] ** 2, settings=dict(k=1), compile=False, k=2),
    {}
)
"""


@pytest.fixture(scope="module")
def lab():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("explorer.ui.pages.model_file.is_compiling", lambda *_: False)
        return ModelFile(EXAMPLE).stage.lab


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(ModelFile, "watch", lambda _: None)

    def save(fields="", name="Week 1.py"):
        (tmp_path / name).write_text(SHORT.format(fields))
        return tmp_path / name

    return save


def by_quadrature(problem):
    """The posterior's mean and standard deviation, and the log evidence, with no use of conjugacy."""
    values, rates = problem.values(), np.linspace(1e-6, 60, 3001)
    hours = problem.definition.data[: values["days"], None] / 60
    joint = stats.gamma.pdf(rates, values["rate.a"], scale=values["rate.scale"])
    joint *= stats.expon.pdf(hours, scale=1 / rates).prod(axis=0)
    evidence = integrate.trapezoid(joint, rates)
    assert problem.exact_density(0, rates) == pytest.approx(joint / evidence, abs=1e-6)
    assert problem.exact().log_evidence == pytest.approx(np.log(evidence), abs=1e-6)
    mean = np.average(rates, weights=joint)
    return mean, np.average((rates - mean) ** 2, weights=joint) ** 0.5, np.log(evidence)


def test_the_examples_claims(lab):
    opening = by_quadrature(lab.problem)
    longer, timetable, vague = (by_quadrature(lab.setup(each.settings)[0]) for each in lab.experiments)
    hours = lab.problem.definition.data[:5].sum() / 60
    assert opening[0] == pytest.approx((2 + 5) / (1 / 2 + hours))
    assert opening[1] == pytest.approx(opening[0] / (2 + 5) ** 0.5)
    assert (round(opening[1], 1), round(longer[1], 1)) == (2.1, 1.2)
    assert (round(5 / hours, 1), round(timetable[0])) == (6.5, 11)
    assert (round(opening[0], 1), round(vague[0], 1)) == (5.5, 8.9)
    assert 30 < np.exp(opening[2] - vague[2]) < 35


def test_the_exact_answer_is_drawn_and_a_link_and_a_script_repeat_the_run(lab):
    settings = from_query(lab, as_texts(lab, *lab.setup({"days": 20, "rate.a": 3}), 1))
    seed = settings.pop("seed")
    result = run(*lab.setup(settings), seed=seed)
    assert_agrees(result.log_evidence, by_quadrature(result.problem)[2])
    assert (result.problem.days, lab.plots[0]) == (20, "approximation")
    for name in "approximation", "evidence":
        assert len(plot_class(name)().frame(result).marks["exact"]["xs"]) == 1
    exec(result.script(), names := {})
    assert np.array_equal(names["result"].points, result.points)


def test_a_script_loads_a_model_that_only_its_lab_names_and_undoes_the_files_settings(saved):
    problem = ModelFile(saved()).stage.lab.problem
    assert [eval(each.as_source()).k for each in (problem, problem.replace(k=1))] == [2, 1]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"knobs": ["day"]}, "no knob 'day'. Did you mean 'days'"),
        ({"knobs": "rate.scael"}, "Did you mean 'rate.scale'"),
        ({"knobs": {"days": 5}}, "a label, or"),
        ({"methods": ["nestd"]}, "Did you mean 'nested'"),
        ({"methods": [ex.SMC]}, r"such as ex.SMC\(\)"),
        ({"methods": ["smc", "abc-smc"]}, "needs a simulator.*Methods that would work"),
        ({"problem": len}, "must be an ex.Model"),
        ({"experiments": [ex.Experiment("Go", {"dayz": 2}, "", "")]}, "experiment 'Go'.*Did you mean 'days'"),
        ({"experiments": [ex.Experiment("Go", {"days": 21}, "", "")]}, "experiment 'Go'.*from 1 to 20"),
        ({"experiments": [("Go", {})]}, "must be an ex.Experiment"),
        ({"lesson": "$\theta$"}, "lost a backslash"),
    ],
)
def test_a_mistake_is_refused_at_once(lab, fields, message):
    with pytest.raises(ex.InputError, match=message):
        replace(lab, **fields)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("pace='Full sped'", "Did you mean 'Full speed'"),
        ("name='a/b'", "only letters"),
        ("name='potts'", "/potts is taken"),
        ("after='first-step'", "Did you mean 'first-steps'"),
        ("lesson='$x^$'", r"formula \$x\^\$"),
    ],
)
def test_a_mistake_in_a_file_is_refused_before_it_is_served(saved, fields, message):
    with pytest.raises(ex.InputError, match=message):
        own_labs([saved(fields)])


@pytest.mark.parametrize(
    ("exact", "message"),
    [
        ({"rat": stats.norm()}, "Did you mean 'rate'"),
        ({"rate": stats.norm}, "frozen SciPy"),
        (stats.norm(), "or a dict such as"),
        (lambda data, settings: settings["rate.lok"], "(?s)line.*Did you mean 'rate.loc'"),
    ],
)
def test_a_wrong_kind_of_exact_answer_is_refused(exact, message):
    with pytest.raises(ex.InputError, match=message):
        ex.Model({"rate": stats.norm()}, lambda theta: 0.0, exact=exact)


def test_a_whole_numbers_exact_law_is_as_tall_as_its_histogram():
    model = ex.Model({"n": stats.binom(2, 0.5)}, lambda theta: 0.0, exact={"n": stats.binom(2, 0.5)})
    assert model.exact_density(0, np.linspace(-0.95, 3.05, 41)).max() == pytest.approx(0.5 / 0.2)
    assert model.replace(**{"n.p": 0.4}).exact_density(0, np.zeros(1)) is None


def test_a_lab_words_its_knobs_for_itself_alone(lab):
    declared = lab.problem.declared()
    days, shape = (lab.worded(name, declared[name]) for name in ("days", "rate.a"))
    assert (days.label, days.doc) == ("Days of waiting", declared["days"].doc)
    assert (shape.label, shape.doc) == lab.knobs["rate.a"]
    assert lab.problem.declared()["rate.a"].label == "rate.a"


def test_an_indented_lesson_is_prose(lab):
    assert lesson_html(lab.lesson).startswith("<h2>The idea</h2>\n<p>Buses")


def test_files_join_the_gallery_under_their_names(saved):
    own = own_labs([saved(), saved("name='later', after='week-1'", "b.py")])
    assert list(gallery_routes(own=own))[:4] == ["/", "/week-1", "/later", "/first-steps"]
    assert own["week-1"].stage.lab.knobs == ["k", "x.scale", "x.loc"]
