"""A user's names stay text in every output of every family."""

import json

import numpy as np
import pytest

import explorer as ex
from explorer.datasets import parse_table
from explorer.storage.opening import Saved
from explorer.storage.saving import to_bytes
from tests import awkward
from tests.awkward import COLUMNS, FILE, problem_with_awkward_names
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
