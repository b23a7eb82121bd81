"""An analyst's own table."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import explorer as ex
from explorer.cli.main import main
from explorer.core.settings import from_text
from explorer.labs.doubly_robust.effects import Effects
from explorer.ui.content.own_data import first_trial
from tests.families.causal.oracle import binary_estimates, raw, study
from tests.support import run

TABLE = study()
TREATED, EFFECT = TABLE["treatment"] == 1, binary_estimates(*raw(TABLE), np.ones(600))[0]
NOISE = np.random.default_rng(5).standard_normal(600)


def solved(table, steps=400, **settings):
    return run(ex.TreatmentEffect(data=table, **settings), steps=steps, threads=1)


def estimate(table, **settings):
    return solved(table, 1, **settings).extras["estimates"]["effect"]


def said(result):
    return " ".join(result.warnings)


def renamed(table, **names):
    return {names.get(name, name): values for name, values in table.items()}


@pytest.mark.parametrize(
    "words",
    ["yes no", "Y N", "TRUE FALSE", "treated untreated", "drug placebo", "exposed unexposed", "aspirin none", "2 1"],
)
def test_the_treated_are_known_by_their_name(words):
    table = TABLE | {"treatment": np.where(TREATED, *words.split())}
    assert estimate(table) == pytest.approx(EFFECT)
    assert ("Set treated" in said(solved(table, 1))) == (words == "2 1")


@pytest.mark.parametrize("names", [("smoker", "non-smoker"), ("new care", "usual care"), (True, False)])
def test_or_by_the_name_of_the_others(names):
    assert estimate(pd.DataFrame(TABLE | {"treatment": np.where(TREATED, *names)})) == pytest.approx(EFFECT)


def test_names_that_say_nothing_are_remarked_on_and_can_be_settled():
    table = TABLE | {"treatment": np.where(TREATED, "A", "B")}
    assert "treated where treatment is 'B'" in said(solved(table, 1))
    assert [estimate(table), estimate(table, treated="a"), estimate(table, control="B")] == pytest.approx(
        [-EFFECT, EFFECT, EFFECT]
    )


@pytest.mark.parametrize(
    ("treated", "control", "remarked"),
    [
        ("nonoxynol", "vehicle", False),
        ("vaccine", "wait-list", False),
        ("medication", "without_treatment", False),
        ("treated", "treatment-naive", False),
        ("with", "without", False),
        ("insured", "uninsured", False),
        ("university educated", "other", True),
        ("high", "low", True),
        ("Ja", "Nein", True),
    ],
)
def test_the_sign_follows_the_meaning_of_the_words_and_is_stated(treated, control, remarked):
    result = solved(TABLE | {"treatment": np.where(TREATED, treated, control)}, 1)
    assert result.extras["estimates"]["effect"] == pytest.approx(EFFECT)
    assert f"({treated} against {control})" in result.extras["question"]
    assert ("Set treated" in said(result)) == remarked


def test_a_weak_hint_or_a_choice_among_columns_is_remarked_on():
    assert "Set treated" in said(solved(TABLE | {"treatment": np.where(TREATED, "surgery", "drug")}, 1))
    assert "Of 'arm', 'treatment', the treatment is 'treatment'" in said(solved({"arm": NOISE} | TABLE, 1))


def test_an_arm_called_none_can_be_typed():
    table = TABLE | {"treatment": np.where(TREATED, "high", np.where(NOISE > 0, "none", "low"))}
    control = from_text(ex.TreatmentEffect.param.control, "none")
    assert solved(table, 1, treated="high", control=control).problem.sample.treatment.levels == ("none", "high")


def test_two_of_several_arms_can_be_compared():
    table = {name: np.r_[values, values[:90]] for name, values in TABLE.items()}
    table["treatment"] = np.r_[np.where(TREATED, "high", "placebo"), ["low"] * 90]
    with pytest.raises(ex.InputError, match=r"has 3 values.*Set treated and control"):
        solved(table)
    result = solved(table, treated="high", control="placebo")
    assert result.extras["estimates"]["effect"] == pytest.approx(EFFECT)
    assert "Left out 90 rows with another value" in said(result)


def test_a_binary_outcome_in_words_gives_a_difference_in_risk():
    table = study(events=True)
    worded, wanted = table | {"outcome": np.where(table["outcome"], "died", "survived")}, estimate(table)
    assert [estimate(worded), estimate(worded, event="survived")] == pytest.approx([wanted, -wanted])
    assert solved(worded, 1).extras["question"] == "effect of treatment on the chance that outcome is died"


def test_identifiers_dates_constants_and_remarks_are_passed_over():
    extras = {
        "patient_id": np.arange(600) * 7 + 1000,
        "name": [f"P{row}x" for row in range(600)],
        "seen": np.datetime64("2024-01-01") + np.arange(600),
        "VISITID": np.arange(600) * 3,
        "wave": np.ones(600),
        "remark": ["moved", "late"] * 10 + [""] * 580,
    }
    result = solved(pd.DataFrame(extras | TABLE))
    assert result.extras["estimates"]["effect"] == pytest.approx(EFFECT)
    assert "Skipped 6 columns" in said(result) and "'remark' (mostly empty)" in said(result)


def test_numbers_are_codes_if_they_are_few_or_so_named_or_so_listed():
    codes = np.random.default_rng(1).integers(12, size=600) * 10
    wanted = estimate(TABLE | {"ward": [f"w{code}" for code in codes]})
    assert estimate(TABLE | {"hospital_id": codes}) == pytest.approx(wanted)
    assert estimate(TABLE | {"ward": codes}, categorical=["ward"]) == pytest.approx(wanted)
    assert "If its numbers are codes" in said(solved(TABLE | {"ward": codes}, 1))
    assert estimate(TABLE | {"site": np.unique(TABLE["site"], return_inverse=True)[1] ** 2}) == pytest.approx(EFFECT)


def test_collinear_columns_change_nothing():
    result = solved(TABLE | {"months": 12 * TABLE["age"], "is_east": 1.0 * (TABLE["site"] == "east")})
    np.testing.assert_allclose(result.points, solved(TABLE).points, atol=1e-6)
    assert "collinear" in said(result) and "'months', 'is_east=1'" in said(result)


def test_rows_with_gaps_are_left_out_and_counted():
    table = pd.DataFrame(TABLE)
    for name, rows in {"age": [3, 4, 500], "site": [4, 9], "treatment": [20], "outcome": [590]}.items():
        table.loc[rows, name] = None
    result = solved(table)
    np.testing.assert_array_equal(result.points, solved(table.dropna()).points)
    assert result.verdict.trusted and "Left out 6 of 600 rows with a missing value: 'age' in 3" in said(result)
    table.loc[::3, "income"] = None
    assert "Missing values cost 34%" in solved(table).verdict.text


@pytest.mark.parametrize("events", [False, True])
def test_rare_categories_are_named_and_do_no_harm(events):
    table = study(events=events)
    site = table["site"].astype(object)
    site[[0, 1, -1]] = "isle", "isle", "reef"
    plain, result = solved(table), solved(table | {"site": site})
    assert "'site=isle', 'site=reef': the treatment of 3 rows" in said(result) and result.verdict.trusted
    for summary in (np.mean, np.std):
        assert abs(summary(result.draws["effect"]) - summary(plain.draws["effect"])) < plain.draws["effect"].std() / 4


def test_a_large_group_with_no_treated_spoils_the_effect_on_everyone_but_not_that_on_the_treated():
    isle = np.isin(np.arange(600), np.arange(80) * 3)
    table = TABLE | {"site": np.where(isle, "isle", TABLE["site"])}
    assert solved(table).verdict.text.startswith("Separation by 'site=isle': the treatment of 80 rows")
    rest = {name: values[~isle] for name, values in table.items()}
    whole, part = (solved(each, population="treated") for each in (table, rest))
    assert whole.extras["estimates"]["weighting"] == pytest.approx(part.extras["estimates"]["weighting"], rel=1e-5)
    assert whole.verdict.trusted and "Separation" not in said(whole)


@pytest.mark.parametrize("correction", ["residuals", "covariate"])
@pytest.mark.parametrize(
    ("pull", "cause"),
    [(TABLE["age"] - 45, "'age'"), (TABLE["age"] - TABLE["income"] / 500, "a combination of covariates")],
)
def test_complete_separation_is_named(pull, cause, correction):
    problem = ex.TreatmentEffect(data=TABLE | {"treatment": 1.0 * (pull > 0)})
    result = run(problem, ex.DoublyRobust(draws=60, correction=correction), threads=1)
    assert not result.verdict.trusted and result.verdict.text.startswith(f"Separation by {cause}:")
    assert np.isfinite(result.points).all()


def test_poor_overlap_is_named_but_a_rare_treatment_is_not_mistaken_for_it():
    steep = 1.0 * (np.random.default_rng(1).random(600) < expit((TABLE["age"] - 45) / 2.5))
    verdict = solved(TABLE | {"treatment": steep}).verdict
    assert verdict.text.startswith("Poor overlap") and "'age'" in verdict.text
    rare = study(6000) | {"treatment": 1.0 * (np.random.default_rng(1).random(6000) < 0.015)}
    assert solved(rare).verdict.trusted
    assert solved(TABLE | {"treatment": TABLE["age"] + NOISE}).verdict.text.startswith("Poor overlap")


def test_separation_of_a_binary_outcome_is_named():
    result = solved(TABLE | {"outcome": 1.0 * (TABLE["age"] > 45)}, 30)
    assert result.verdict.text.startswith("Separation in the outcome model, by 'age'")


def test_an_outcome_that_copies_the_treatment_can_still_be_drawn():
    result = solved(TABLE | {"outcome": TABLE["treatment"]}, 30)
    assert result.extras["interval"] == pytest.approx([1, 1]) and not result.verdict.trusted
    assert not Effects().frame(result).blank


def test_two_wrong_models_are_noticed_and_squares_mend_them():
    rng = np.random.default_rng(1)
    x = rng.standard_normal(8000)
    d = 1.0 * (rng.random(8000) < expit(x - 0.4 * x**2))
    table = {"x": x, "treat": d, "y": d + 2 * x + x**2 + rng.standard_normal(8000)}
    assert "miss a curve in 'x'" in solved(table).verdict.text
    mended = solved(table, squares=["x"]).draws["effect"]
    assert abs(mended.mean() - 1) < 4 * mended.std()


def test_two_models_that_miss_an_interaction_are_noticed():
    rng = np.random.default_rng(1)
    x, sign = rng.standard_normal(8000), rng.choice([-1, 1], 8000)
    d = 1.0 * (rng.random(8000) < expit(0.5 * x + sign + 0.5 * x * sign))
    table = {"x": x, "sign": sign, "treat": d, "y": d + 2 * x * sign + rng.standard_normal(8000)}
    assert "both models may be wrong" in said(solved(table))


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({}, {"treatment": "treatmnet"}, "Did you mean 'treatment'"),
        ({}, {"treatment": "age", "outcome": "age"}, "both the treatment and the outcome"),
        ({}, {"outcome": "site"}, "needs numbers or two values"),
        ({}, {"treated": "maybe"}, "no value of 'treatment' 'maybe'"),
        ({}, {"treated": "1", "control": "1"}, "must differ"),
        ({}, {"treated": 1}, "text, in quotes"),
        ({"income": [f"${each:,.2f}" for each in TABLE["income"]]}, {}, "'income'.*currency sign"),
        ({"treatment": np.where(NOISE > 2, 9, TREATED)}, {}, "has 3 values.*leave the cell empty"),
        ({"outcome": np.where(NOISE > 2, -99, NOISE > 0)}, {}, "has 3.*leave the cell empty"),
        ({}, {"event": "1"}, "is continuous"),
        ({}, {"squares": ["site"]}, "has no square"),
        ({}, {"modifiers": ["outcome"]}, "not among the covariates"),
        ({}, {"treatment": "age", "population": "treated"}, "is a dose"),
        ({"treatment": np.ones(600)}, {}, "the same in every row"),
        ({"arm2": np.where(TREATED, "a", "b")}, {}, "complete separation.*'arm2'"),
        ({"age": np.where(TREATED, np.nan, TABLE["age"])}, {"columns": ["age"]}, "does not vary"),
        ({"age": ["12..5", *map(str, TABLE["age"][1:])]}, {}, "12..5"),
        ({"name": [f"P{row}" for row in range(600)]}, {"columns": ["name"]}, "an identifier"),
        ({f"x{j}x": NOISE for j in range(400)}, {}, "at most .* 300 terms"),
    ],
)
def test_mistakes_are_explained(changes, settings, message):
    with pytest.raises(ex.InputError, match=message):
        solved(TABLE | changes, 1, **settings)


def test_an_upload_keeps_a_wrongly_guessed_treatment_as_a_covariate():
    table = {"sex": 1.0 * (NOISE > 0)} | renamed(TABLE, treatment="quit", outcome="gain")
    problem = first_trial(ex.TreatmentEffect(), ex.TreatmentEffect(data=table).data).problem
    assert "No treatment was named, so it is 'sex'" in " ".join(problem.notes())
    assert list(problem.replace(treatment="quit").sample.covariates) == ["sex", "income", "age", "site"]


@pytest.mark.parametrize("columns", ["income,age,site", "quit,income,age,site,gain"])
def test_the_command_line(columns, tmp_path, capsys):
    table = renamed(TABLE | {"treatment": np.where(TREATED, "Yes", "No")}, treatment="quit", outcome="gain")
    pd.DataFrame(table | {"other": NOISE}).to_csv(file := tmp_path / "study.csv", index=False, sep=";", decimal=",")
    roles = ["--set", "treatment=quit", "--set", "outcome=gain", "--columns", columns]
    main(["run", "treatment-effect", "--data", str(file), *roles, "--seed", "1", "--threads", "1", "--json"])
    answer = json.loads(capsys.readouterr().out)
    assert answer["method"] == "doubly-robust" and answer["extras"]["estimates"]["effect"] == pytest.approx(EFFECT)
    assert abs(answer["posterior"]["effect"]["mean"] - EFFECT) < answer["posterior"]["effect"]["sd"] / 4
