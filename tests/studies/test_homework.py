import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import explorer as ex
from explorer.core.registry import LABS
from explorer.core.script import source_of
from explorer.datasets import Table
from explorer.studies.homework.assignment import number_of
from explorer.studies.homework.recipes import IN_PLACE_OF

WITH_DATA = [name for name in LABS if name != "kernels"]


def contents(problem):
    return {
        name: {column: value.words(column).tolist() for column in value} if isinstance(value, Table) else value
        for name, value in problem.values().items()
    }


@pytest.mark.parametrize("name", WITH_DATA)
def test_each_problem_has_a_students_own_data_which_a_script_repeats_or_it_says_why_not(name):
    lab, ada, again, grace = LABS[name], *(ex.homework(name, each) for each in ("Ada", " ADA ", 20260417))
    for common, own, same, other in zip(*(each.problems for each in (lab, ada.lab, again.lab, grace.lab)), strict=True):
        if common.key in ada.unchanged:
            assert own is common and not common.generative and ada.unchanged[common.key] == common.no_data
            continue
        assert ada.truths[own.key]
        assert contents(common) != contents(own) == contents(same) != contents(other)
        assert contents(eval(source_of(own), {"ex": ex})) == contents(own)


def test_a_lab_with_no_data_says_why():
    with pytest.raises(ex.InputError, match="the same for everyone: its likelihood is a shape"):
        ex.homework("kernels", "Ada")


def test_homework_that_has_been_set_stays_as_it_was():
    """These were recorded, not derived. If one moves, a teacher can no longer mark against a student's data."""
    assert number_of("Ada Lovelace") == 209757213
    mixture, series = ex.homework("label-switching", "Ada"), ex.homework("particle-filter", "Ada")
    assert mixture.truth["mean"] == [9.92, 21.62, 33.04]
    assert mixture.problem.data["velocity"][:2].tolist() == [9.6774, 22.7135]
    assert series.truth == {"noise_sd": 134.3, "level_sd": 49.9}
    assert series.problem.data["volume"][-2:].tolist() == [1126.18, 1271.98]


@given(st.text("abcéñ 0123456789'-", min_size=1, max_size=30).filter(str.strip))
def test_capitals_spaces_and_the_way_an_accent_is_typed_make_no_difference(name):
    assert number_of(f" {name.upper().replace(' ', '  ')}\t") == number_of(name.replace("é", "e\u0301")) < 10**9


@pytest.mark.parametrize("student", ["", "  ", "x" * 81, "a\0b", None, 1.5, True])
def test_what_is_no_seed_is_refused(student):
    with pytest.raises(ex.InputError, match="A student's seed is"):
        ex.homework("first-steps", student)


def test_a_number_is_the_same_seed_typed_or_not():
    assert number_of(20260417) == number_of("20260417") == number_of(np.int64(20260417)) != number_of(20260418)


def test_the_truth_is_what_made_the_data():
    """Least squares knows nothing of the package. Over students, its errors must be standard normal."""
    scores = []
    for student in range(40):
        homework = ex.homework("evidence", student)
        table, truth = homework.lab.opening("linear-regression")[0].data, homework.truths["linear-regression"]
        fit = stats.linregress(table["eruptions"], table["waiting"])
        scores.append((fit.slope - truth["eruptions"]) / fit.stderr)
    assert abs(np.mean(scores)) < 4 / np.sqrt(40)
    assert abs(np.std(scores) - 1) < 4 / np.sqrt(2 * 40)


def test_a_saved_run_and_its_script_hold_the_students_data(tmp_path):
    result = ex.run(ex.homework("label-switching", "Ada").problem, "gibbs", seed=1, steps=60)
    result.save(tmp_path / "run.nc")
    assert contents(ex.load(tmp_path / "run.nc").problem) == contents(result.problem)
    exec(result.script().replace("print(result)", ""), script := {})
    np.testing.assert_array_equal(script["result"].points, result.points)


def teachers_lab(data, **fields):
    def log_likelihood(theta, data):
        return -0.5 * np.sum((data["y"] - theta["slope"] * data["x"]) ** 2)

    def simulate(theta, rng, data):
        return theta["slope"] * data["x"] + rng.standard_normal(len(data["x"]))

    model = ex.Model(
        {"slope": stats.norm(0, 1000)}, log_likelihood, simulate=simulate, data=data, observed="y", compile=False
    )
    return ex.Lab(question="How steep?", problem=model, methods=[ex.Metropolis()], **fields)


def test_a_teachers_own_model_is_simulated_within_their_ranges_at_its_own_covariates():
    x = np.linspace(1, 10, 50)
    with pytest.raises(ex.InputError, match="states no truths"):
        ex.homework(teachers_lab({"x": x, "y": x}), "Ada")
    homework = ex.homework(teachers_lab({"x": x, "y": x}, truths={"slope": (2, 3)}), "Ada")
    seen = homework.problem.definition.data
    np.testing.assert_array_equal(seen["x"], x)
    assert 2 <= homework.truth["slope"] <= 3
    assert abs(seen["y"] @ x / (x @ x) - homework.truth["slope"]) < 4 / np.sqrt(x @ x)


@pytest.mark.long
@pytest.mark.parametrize("name", WITH_DATA)
def test_a_class_of_a_hundred_can_all_set_up_every_experiment(name):
    for student in range(100):
        lab = ex.homework(name, student).lab
        for experiment in lab.experiments[: None if student < 3 else 1]:
            assert lab.setup(experiment.settings)


def test_every_recipe_is_for_data_that_a_lab_has():
    tables = {(each.key, each.describe().get("data")) for name in LABS for each in LABS[name].problems}
    assert set(IN_PLACE_OF) <= tables
