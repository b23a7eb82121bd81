"""The walk-through's method and lab, as one file outside the package."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import explorer as ex
from explorer.ui.content.exports import RunFiles
from explorer.ui.pages.dashboard import Dashboard
from explorer.ui.pages.model_file import ModelFile
from explorer.ui.running.session import Session
from tests.support import assert_mean, run, wait_for

HERE = {"seed": 1, "workers": 1, "progress": False}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    text = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(encoding="utf-8")
    path = tmp_path_factory.mktemp("walk-through") / "steps.py"
    path.write_text("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def own(file):
    return SimpleNamespace(**runpy.run_path(str(file)))


def test_the_method_finds_the_exact_posterior(own):
    assert own.result.verdict.trusted
    grid = np.linspace(-10, 10, 2001)
    for index, draws in enumerate(own.result.draws.values()):
        for power in 1, 2:
            assert_mean(draws**power, np.trapezoid(grid**power * own.problem.exact_density(index, grid), grid))


def test_it_finds_a_skewed_posterior_of_a_users_model(own):
    def three_events(theta, data):
        return 3 * np.log(theta["rate"]) - 4 * theta["rate"]

    model = ex.Model({"rate": stats.gamma(2)}, three_events, compile=False)
    rate = run(model, own.CrankNicolson(sweeps=400)).draws["rate"]
    assert_mean(rate, stats.gamma(5, scale=1 / 5).mean())
    assert_mean(rate**2, stats.gamma(5, scale=1 / 5).moment(2))


def test_its_script_repeats_it_and_its_file_opens(own, tmp_path):
    result = run(own.problem, own.CrankNicolson(sweeps=50), steps=120)  # so it was extended twice
    exec(result.script(), names := {"CrankNicolson": own.CrankNicolson})
    result.save(tmp_path / "run.nc")
    for again in names["result"], ex.load(tmp_path / "run.nc"):
        assert (again.method.key, again.steps) == ("crank-nicolson", 120)
        assert np.array_equal(again.points, result.points)


def test_it_takes_part_in_every_study(own):
    table = ex.sweep(own.problem, own.CrankNicolson(), over={"step_size": [0.01, 0.5]}, repeats=1, **HERE).table
    creeping, striding = table.groupby("step_size")["ess"].max()
    assert striding > 10 * creeping
    rivals = [own.CrankNicolson(), ex.Importance(pilot=500)]
    comparison = ex.compare(own.problem, rivals, work=80_000, repeats=2, **HERE)
    assert (comparison.failures, set(comparison.table["method"])) == ({}, {"crank-nicolson", "importance"})
    assert ex.calibrate(own.problem, own.CrankNicolson(sweeps=400), repeats=30, **HERE).verdict.trusted


def test_a_plot_that_a_method_lists_as_a_class_has_a_name(own, tmp_path):
    method = type("Trailed", (own.CrankNicolson,), {"plots": (own.Trails,)})(sweeps=20)
    problem = type("Trailing", (ex.Gaussian,), {"plots": (own.Trails, "traces")})(dimension=2)
    for result in run(own.problem, method), run(problem, own.CrankNicolson(sweeps=20)):
        assert np.array_equal(result.plot("trails").frame.marks["trails"]["xs"], result.points[:4, :, 0])
        result.save(tmp_path / "run.nc")
        assert ex.load(tmp_path / "run.nc").plot("traces").frame.marks
    assert own.Trails.title in result.report()
    assert own.Trails in ex.Lab(question="Where?", problem=own.problem, methods=[method]).plots
    with pytest.raises(ex.InputError, match="Did you mean 'traces'"):
        ex.Lab(question="Where?", problem=own.problem, plots=["trace"])


@pytest.mark.parametrize("steps", [0, 1, None])
@pytest.mark.parametrize("settings", [{"dimension": 1}, {"dimension": 3, "method": "metropolis"}])
def test_the_plot_draws_whatever_the_page_offers(own, settings, steps):
    assert run(*own.lab.setup(settings), steps=steps).plot(own.Trails).to_bytes("svg")


def test_the_file_is_served_as_its_lab(file):
    page = Dashboard(session := Session(ModelFile(file).stage), {})
    try:
        assert session.lab.question == "How long should a step be?"
        snapshot = wait_for(lambda: (shot := session.take()) and shot.picture and shot)
        page.board.show(snapshot.picture, hold_axes=False, in_turn=False)
        trails = session.lab.plots[0]
        assert list(snapshot.picture) == [trails, "marginals", "traces"]
        assert len(snapshot.picture[trails].marks["trails"]["xs"]) == 4
        assert RunFiles(session).figure(trails, "svg", "85mm").name.endswith("crank-nicolson-trails.svg")
    finally:
        session.close()
