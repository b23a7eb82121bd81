"""A user's names stay text in every output of every family."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import explorer as ex
from explorer.core.registry import LABS
from explorer.datasets import parse_table
from explorer.storage.opening import Saved
from explorer.storage.saving import to_bytes
from explorer.ui.content.worksheet import Worksheet
from explorer.ui.running.effort import Effort
from tests import awkward
from tests.awkward import COLUMNS, FILE, A, B, problem_with_awkward_names
from tests.browsing import FIGURES
from tests.support import run

#: Between them they have named parameters, items and levels.
QUICK = ex.LinearRegression, ex.Mallows, ex.TreatmentEffect
FAMILIES = [pytest.param(kind, id=kind.key, marks=[pytest.mark.long] * (kind not in QUICK)) for kind in COLUMNS]


def short_run(kind, name):
    return run(problem_with_awkward_names(kind, name), steps=120, seconds=2)


@pytest.mark.parametrize("kind", FAMILIES)
def test_tables_scripts_and_run_files(kind):
    result = short_run(kind, "pasted text")
    awkward.assert_inert_in_a_terminal(str(result))
    awkward.assert_inert_html(result._repr_html_() + result.problem.data._repr_html_())
    awkward.assert_inert_latex(result.to_latex())
    awkward.assert_inert_csv(result.table_csv() + result.to_csv())
    if kind is ex.ProfileRegression:
        awkward.assert_inert_csv(result.partition_csv())
    json.dumps(result.to_dict(), allow_nan=False)
    assert len(result.to_arviz()["posterior"].data_vars) == len(result.posterior)
    assert str(Saved(to_bytes(result)).result()) == str(result)

    exec(result.script(), names := {})
    assert names["result"].table().equals(result.table())


@pytest.mark.long
@pytest.mark.parametrize("kind", COLUMNS, ids=lambda kind: kind.key)
def test_reports_and_their_figures(kind):
    report = short_run(kind, FILE).report()
    assert "&lt;blink&gt;" in report
    awkward.assert_inert_html(report)
    awkward.assert_inert_in_a_terminal(report)


@pytest.mark.long
def test_a_students_report():
    lab = replace(LABS["label-switching"], problem=problem_with_awkward_names(ex.Mixture, FILE))
    result = short_run(ex.Mixture, FILE)
    sent = {"name": A + B, "entries": [{"prediction": A, "answer": B, "ran": None} for _ in lab.experiments]}
    sent["entries"][0]["ran"] = {"seed": "1", "student": B}
    file = Worksheet.from_browser(lab, sent).report(lab, A, Effort(), lambda *_: result)
    assert re.fullmatch(r"[\w-]+\.html", file.name)
    assert b"<figure>" in file.content
    awkward.assert_inert_html(file.content.decode())


@pytest.mark.browser
@pytest.mark.lab_page
def test_an_exported_scene(tab, tmp_path):
    data = problem_with_awkward_names(ex.Mixture, FILE).data
    ex.export(
        "label-switching", path := tmp_path / "scene.html", settings={"data": data, "sweeps": 100}, slider="", note=B
    )
    awkward.assert_inert_html(path.read_text(encoding="utf-8"))
    tab.open_lab(path.as_uri())
    labels = tab.page.evaluate(f"{FIGURES}.map((view) => view.model.below[0].axis_label?.text ?? '')")
    assert any(label.startswith("=<blink>$$") for label in labels)
    assert tab.page.locator("blink, [loose]").count() == 0


def test_columns_may_have_the_names_of_our_own_quantities():
    names = "intercept", "sigma", "chain", "draw", "warnings", "y"
    data = dict(zip(names, np.random.default_rng(1).normal(size=(6, 30)), strict=True))
    result, plain = (
        run(ex.LinearRegression(data=each), steps=50) for each in (data, np.column_stack(list(data.values())))
    )
    assert result.summary()["mean"].tolist() == plain.summary()["mean"].tolist()
    assert len(result.to_arviz()["posterior"].data_vars) == len(result.posterior)
    assert result.to_csv().count("\n") == 1 + result.log_likelihood.size


def test_a_script_names_its_file_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / (name := "it's $x + '''.csv")).write_text(text := "x\n1.5\n2.5\n4\n")
    result = ex.start(ex.Mixture(data=parse_table(text, name)), seed=1).result()
    exec(result.script().partition("\nresult = ")[0], names := {})
    assert np.array_equal(names["problem"].data["x"], [1.5, 2.5, 4])
