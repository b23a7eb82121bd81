"""A user's table: which column plays which role, and what comes back."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer as ex
from explorer.cli.main import main
from explorer.ui.content.own_data import first_trial
from tests.support import run

ROWS = 60
QUICK = ex.Gibbs(sweeps=60, warmup=30, chains=2)


def survey(**changes):
    """The first half are one kind of person, and the second half another."""
    rng, kind = np.random.default_rng(1), np.arange(ROWS) >= ROWS // 2
    columns = {
        "patient_id": 1000 + 7 * np.arange(ROWS),
        "name": [f"person {row}" for row in range(ROWS)],
        "seen": [f"2024-01-{1 + row % 28:02}" for row in range(ROWS)],
        "country": ["Peru"] * ROWS,
        "smoker": np.where(kind, "Yes", "no"),
        "grade": np.where(kind, 3, rng.integers(1, 3, ROWS)),
        "mass / kg": np.round(60 + 40 * kind + rng.normal(0, 3, ROWS), 1),
        "age": rng.integers(20, 80, ROWS),
        "site": rng.choice(["east", "north", "west"], ROWS),
        "status": np.where(rng.random(ROWS) < 0.1 + 0.8 * kind, "case", "control"),
    }
    return {name: np.array(values) for name, values in (columns | changes).items()}


def written(path, columns):
    path.write_text("\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]))
    return path


def test_the_command_reads_an_untidy_file_and_reports_every_role(tmp_path, capsys):
    columns = {name: values.astype(object) for name, values in survey().items()}
    columns["smoker"][[2, 40]], columns["mass / kg"][5], columns["status"][7], columns["age"][9] = (
        ("NA", "yes"),
        "",
        "",
        "?",
    )
    words = ["run", "profile-regression", "--data", str(written(tmp_path / "s.csv", columns)), "--seed", "1", "--json"]
    main([*words, "--set", "fixed_effects=age,Site", "--set", "sweeps=200", "--set", "warmup=50"])
    said = json.loads(capsys.readouterr().out)
    extras, warnings = said["extras"], " ".join(said["warnings"])
    assert extras["roles"] == {
        "outcome": "status",
        "event": "case",
        "discrete": ["smoker", "grade"],
        "continuous": ["mass / kg"],
        "fixed_effects": ["age", "site=north", "site=west"],
    }
    for part in (
        "'patient_id' (an identifier), 'name' (an identifier), 'seen' (dates or times), 'country' (the same",
        "missing in 2 of 60 rows",
        "have 2 gaps",
        "few whole values: 'grade'",
        "No outcome was named, so it is 'status'",
    ):
        assert part in warnings
    assert said["method"] == "gibbs" and sum(extras["clusters"].values()) == pytest.approx(1)
    first, second = extras["partition"][0], extras["partition"][-1]
    assert extras["partition"] == [first] * 30 + [second] * 30
    assert extras["groups"]["risk"][first] < 0.3 < 0.7 < extras["groups"]["risk"][second]
    assert extras["profiles"]["mass / kg"][second] == pytest.approx(survey()["mass / kg"][30:].mean(), abs=0.5)
    assert min(extras["selection"].values()) > 0.9


def test_rows_come_back_in_the_order_of_a_long_sorted_file_and_a_saved_run_says_the_same(tmp_path):
    columns = {name: np.repeat(values, 6) for name, values in survey().items()}
    columns["mass / kg"] += np.random.default_rng(1).normal(0, 3, 6 * ROWS)
    problem = ex.ProfileRegression(data=written(tmp_path / "long.csv", columns), columns=["smoker", "mass / kg"])
    table = (result := run(problem, QUICK)).partition()
    assert list(table.index) == list(range(2, 6 * ROWS + 2))
    assert not set(table["group"][:180]) & set(table["group"][180:])
    result.save(tmp_path / "run.nc")
    assert repr(loaded := ex.load(tmp_path / "run.nc")) == repr(result) and "The best partition has" in repr(result)
    assert loaded.partition().equals(table)


def test_answers_follow_the_users_units():
    def fitted(age, score):
        data = survey(age=age * survey()["age"], score=score * (survey()["mass / kg"] + survey()["age"] / 2))
        return run(ex.ProfileRegression(data=data, columns=["smoker"], fixed_effects=["age"]), QUICK)

    plain, scaled = fitted(1, 1), fitted(2.0**-300, 2.0**600)
    assert abs(plain.posterior["effect[age]"].mean() - 0.5) < 4 * plain.posterior["effect[age]"].std() < 0.2
    assert scaled.posterior["effect[age]"] == pytest.approx(plain.posterior["effect[age]"] * 2.0**900)
    assert scaled.posterior["noise_sd"] == pytest.approx(plain.posterior["noise_sd"] * 2.0**600)
    assert scaled.extras["groups"]["risk"] == pytest.approx(plain.extras["groups"]["risk"] * 2.0**600)


def test_wishes_overrule_guesses():
    def cohort(data=None, **wishes):
        return ex.ProfileRegression(data=data or survey(), **wishes).cohort

    assert cohort(event="Control").outcome == pytest.approx(1 - cohort().outcome)
    assert "grade" in cohort(continuous=["grade"]).continuous
    assert "age" in cohort(categorical=["age"]).discrete
    assert cohort(columns=["patient_id", "status"]).covariates == ("patient_id",)
    assert not cohort(outcome="age").binary and "status" in cohort(outcome="age").discrete
    assert cohort({"Outcome": survey()["age"]} | survey()).outcome_name == "Outcome"
    assert "such as 'smoker', 'status'" in cohort(survey(score=np.sin(np.arange(ROWS)))).notes[0]
    assert "Set event" in " ".join(cohort(survey(status=["left", "right"] * (ROWS // 2))).notes)


@pytest.mark.parametrize(
    ("wishes", "message"),
    [
        ({"outcome": "site"}, "needs numbers or two values, but 'site' has 3"),
        ({"outcome": "statsu"}, "Did you mean 'status'"),
        ({"outcome": "country"}, "cannot be the outcome .the same in every row"),
        ({"outcome": "age", "fixed_effects": ["age"]}, "both the outcome and a fixed effect"),
        ({"outcome": "age", "event": "case"}, "'age' is continuous"),
        ({"event": "ill"}, "value of 'status'"),
        ({"columns": ["name"]}, "cannot be a covariate .an identifier"),
        ({"columns": ["status"]}, "no column of data is left"),
        ({"fixed_effects": ["seen"]}, "cannot be a fixed effect .dates"),
        ({"continuous": ["site"]}, "holds text"),
        ({"continuous": ["grade"], "categorical": ["grade"]}, "both categorical and continuous"),
        ({"data": survey(age=["4O", *range(ROWS - 1)])}, "'4O'.*list it under categorical"),
        ({"data": {"name": survey()["name"], "site": survey()["site"]}}, "No column of data can be the outcome"),
        ({"data": np.zeros((200_001, 2))}, "at most 200,000 rows"),
        ({"data": None, "columns": ["age"]}, "no data were given"),
    ],
)
def test_refusals(wishes, message):
    with pytest.raises(ex.InputError, match=message):
        ex.ProfileRegression(**{"data": survey()} | wishes).check()


def test_pima_needs_no_remark_and_an_upload_keeps_its_text_columns(tmp_path):
    assert ex.ProfileRegression(data="pima").notes() == []
    assert ex.ProfileRegression(outcome="age").notes() == ["outcome has no effect until you give data."]
    tried = first_trial(ex.ProfileRegression(), ex.read_table(written(tmp_path / "s.csv", survey())))
    assert tried.columns == ["smoker", "grade", "site", "mass / kg", "age"]
    assert "Outcome: status (binary, the event being case)" in tried.problem.provenance()[0]


CELLS = [["a", "b", "c", ""], [0.0, 1.0, np.nan], [-3.5, 0.0, 1e-9, 2.0, 7e150, np.nan]]


@settings(max_examples=40, deadline=None)
@given(st.data(), st.integers(2, 12), st.lists(st.sampled_from(CELLS), min_size=2, max_size=5), st.booleans())
def test_any_small_table_is_fitted_or_refused(data, rows, kinds, with_effect):
    drawn = (data.draw(st.lists(st.sampled_from(cells), min_size=rows, max_size=rows)) for cells in kinds)
    columns = {f"c{place}": np.array(values) for place, values in enumerate(drawn)}
    try:
        result = run(
            ex.ProfileRegression(data=columns, fixed_effects=["c0"] * with_effect), ex.Gibbs(sweeps=8, warmup=4)
        )
    except ex.InputError:
        return
    assert np.isfinite(result.points).all() and np.isfinite(result.log_likelihood).all()
    assert len(result.extras["partition"]) == result.extras["groups"]["rows"].sum() == rows
    for name in result.problem.cohort.discrete:
        assert sum(result.extras["profiles"][name].values()) == pytest.approx(1)
