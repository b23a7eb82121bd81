"""Every notebook runs, solutions included, and what it says is true."""

import ast
import re

import pytest

import explorer as ex
from tests.notebooks import course
from tests.notebooks.prose import Prose

SEEDS = [pytest.param(1, marks=pytest.mark.lab_page), *(pytest.param(seed, marks=pytest.mark.long) for seed in (2, 3))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("lesson", course.LESSONS)
def test_lesson_runs_and_its_claims_hold(lesson, seed):
    notebook = course.worked(lesson, seed)
    course.run_and_check(notebook, lesson)
    for cell in notebook.cells:
        if cell.cell_type == "code" and (statements := ast.parse(cell.source).body):
            shown = [output for output in cell.outputs if output.get("name") != "stderr"]
            assert shown or not isinstance(statements[-1], ast.Expr), cell.source
            assert not any("Warning" in output.text for output in cell.outputs if output not in shown), cell.outputs


@pytest.mark.parametrize("lesson", course.LESSONS)
def test_lesson_is_ready_to_hand_out(lesson):
    cells = course.read(lesson).cells
    text = "\n".join(cell.source for cell in cells)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    assert 2 <= text.count("### Exercise") == len(course.SOLUTION.findall(text)) <= 4
    assert set(re.findall(r"\bex\.(\w+)", text)) <= set(ex.__all__)
    assert not re.search(r"from explorer|import explorer\.", text)
    assert all((course.FOLDER / target).is_file() for target in re.findall(r"\]\(([\w./-]+)\)", text))
    assert f"({lesson}.ipynb)" in (course.FOLDER / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "value", "faults"),
    [
        ("mean is −2.4", -2.44, 0),
        ("mean is −2.4", -2.46, 1),
        ("mean is −2.4", 2.4, 1),
        ("mean is −2.4", ex.Estimate(-2.6, 0.05), 0),
        ("mean is −2.4", ex.Estimate(-2.7, 0.05), 1),
        ("mean is −2.4", float("nan"), 1),
        ("in 36%", 0.364, 0),
        ("in 36%", 0.366, 1),
        ("in 37%", 0.37, 1),
    ],
)
def test_a_misquoted_number_is_noticed(words, value, faults):
    prose = Prose("The mean is −2.4 in 36% of runs.")
    prose.quotes(words, value)
    assert len(prose.faults) == faults
