"""Pages for the methods that only simulate, without a browser."""

import numpy as np
import pytest
from scipy import stats

import explorer as ex
from explorer.labs.tolerance import LAB
from explorer.ui.content.readouts import readouts
from explorer.ui.panels.upload import UploadDialog
from explorer.ui.parts.widgets import Control
from explorer.ui.running.pace import Pace
from tests.support import run, wait_for
from tests.ui.visits import at_once, next_result, watched


@pytest.fixture
def session():
    return watched(LAB)


def test_reporting_settings_refilter_the_table_mid_run_and_the_script_repeats_that(session):
    session.restart(Pace.ONE_MINUTE)
    job = session.job
    next_result(session, lambda result: result.steps)
    session.change({"tolerance": 0.5}, dragged=True)
    assert session.dragging
    assert not next_result(session, lambda result: result.extras["tolerance"] == 0.5).finished
    session.set_pace(Pace.FULL_SPEED)
    wait_for(lambda: job.current_audit and job.current_audit.finished)
    session.change({"summaries": ["mean", "noise"], "distance": "largest", "adjust": True})
    audit = wait_for(lambda: job.current_audit)
    assert session.job is job
    assert (audit.extras["summaries"], audit.extras["adjusted"]) == (["mean", "noise"], True)
    exec(audit.script((job.run.problem, job.run.method)), names := {})
    assert np.array_equal(names["result"].points, audit.points)


def test_a_tolerance_needs_a_new_run_of_smc_and_does_not_carry_over_to_another_problem(session):
    session.change({"tolerance": 3})
    session.change({"problem": "ma2"})
    assert session.method.tolerance == LAB.opening("ma2")[1].tolerance
    session.change({"problem": "normal-mean"})
    assert session.method.tolerance == 3
    session.change({"method": "abc-smc"})
    job = session.job
    session.change({"tolerance": 1})
    assert session.job is not job


def test_a_failed_run_starts_again_once_its_summaries_are_put_right(session):
    session.change({"summaries": []})
    wait_for(lambda: (shot := session.take()) and shot.error)
    session.change({"summaries": ["mean"]})
    next_result(session, lambda result: result.finished)


def control(owner, name):
    heard = []
    return Control(owner.declared()[name], getattr(owner, name), lambda read, _: heard.append(read)), heard


def test_the_widgets_offer_zero_auto_and_tick_boxes():
    assert control(ex.ABCRejection(), "tolerance")[0].widget.values[:3] == [None, 0, 0.005]
    adjust, heard = control(ex.ABCRejection(), "adjust")
    for text, value in (("no", False), ("yes", True), ("auto", None)):
        adjust.widget.value = text
        assert heard[-1]() is value
    model = ex.Model({"mu": stats.norm()}, simulate=lambda theta, rng: rng.normal(theta[0], 1, 2), data=[0.0, 1.0])
    boxes, heard = control(model, "summaries")
    assert boxes.widget.value == boxes.widget.options
    boxes.widget.value = []
    with pytest.raises(ex.InputError, match="at least one"):
        heard[-1]()
    lab = ex.explore(model).lab
    assert {"tolerance", "summaries", "simulations"} <= set(lab.knobs)
    assert lab.drawable(*lab.opening())[0] == "summary-space"


def test_an_evidence_of_summaries_has_no_exact_one_beside_it_and_its_script_names_the_likelihood():
    method = ex.SMC(likelihood=ex.ABCKernel(tolerance=0.5), particles=200)
    for steps in (1, None):
        labels = dict(readouts(LAB, result := run(ex.NormalMean(), method, steps=steps)))
        assert "log evidence of summaries" in labels
        assert "exact" not in labels
    exec(result.script(), names := {})
    assert np.array_equal(names["result"].points, result.points)


@pytest.mark.parametrize("problem", [ex.MA2, ex.GAndK, ex.Ricker])
def test_an_upload_passes_over_a_clock_and_a_second_column_replaces_the_first(problem):
    applied = []
    dialog = UploadDialog(problem, applied.append, at_once)
    dialog.paste.value_input = "year,voles,mice\n" + "".join(
        f"{1900 + i},{i * i % 23},{i * 5 % 17}\n" for i in range(40)
    )
    assert dialog.columns.value == ["voles"]
    dialog.columns.value = ["voles", "mice"]
    dialog.use.clicks += 1
    assert applied[0].used_columns() == ("mice",)
