"""A lesson, and every lab, is live in a real JupyterLab."""

import pytest
from bokeh.document import Document
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect
from pyviz_comms import Comm

from explorer.ui.pages.cell import CellPaper
from explorer.ui.parts.widgets import Box
from tests.browsing import NO_REHEARSAL, PATIENCE, plots_on_show
from tests.notebooks import course
from tests.ui.jupyter import Cell, opened

#: Cells, each with one of its sliders.
OTHER_LABS = {'lab("first-steps")': "Step size", 'lab("evidence")': "Prior width", 'lab("temperatures")': "Thickness"}
OTHER_LABS |= {'lab("kernels")': "Left step", 'lab("label-switching")': "Components"}
SIMULATION_LABS = {'lab("tolerance")': "Tolerance", 'lab("synthetic-likelihood")': "Sample sd"}
PARTICLE_LABS = {f'lab("{name}")': "Particles" for name in ("particle-filter", "particle-mcmc", "diffusions")}
COUNTING_LABS = {
    'lab("overfitting")': "Concentration",
    'lab("how-many-components")': "Mean spread",
    'lab("singular-criteria")': "Signal",
    'lab("profile-regression")': "Separation",
    'lab("intrinsic-dimension")': "Sample size",
    'lab("doubly-robust")': "Confounding",
    'lab("vague-priors")': "Vagueness",
}
CONSTANT_LABS = {'lab("rankings")': "Assessors", 'lab("noisy-hmc")': "Draws", 'lab("potts")': "Temperature"}
NOISY_LABS = {
    'lab("counts")': "Particles",
    'lab("noisy-nested")': "Particles",
    'lab("missing-data")': "Missing swabs",
    'lab("tracking")': "Targets",
    'lab("planets")': "Strength",
}
DEAR_LABS = {
    'lab("surrogates")': "Sample size",
    'lab("tangent-kernel")': "Width",
    'lab("ratio-estimation")': "Simulations",
    'lab("bayesian-gans")': "Sharpness",
    'lab("abc-gibbs")': "Groups",
    'lab("abc-asymptotics")': "Tolerance",
    'lab("scientific-models")': "Sample variance",
}
GROUPS = {
    "general": OTHER_LABS,
    "simulation": SIMULATION_LABS | {'lab("yeast")': "Effect size"},
    "particle": PARTICLE_LABS,
    "counting": COUNTING_LABS,
    "constants": CONSTANT_LABS,
    "noisy": NOISY_LABS,
    "dear": DEAR_LABS,
}
THREADS = "import threading; print('computing:', sum(each.name == 'explorer-worker' for each in threading.enumerate()))"


def run_all(tab):
    tab.page.get_by_role("menuitem", name="Run", exact=True).click()
    tab.page.get_by_text("Run All Cells", exact=True).click()


def test_typing_reaches_a_text_box_through_a_notebooks_comm():
    box, document = Box("Values", "1"), Document()
    root = CellPaper(box, on_cleared=lambda: None).get_root(document, Comm())
    box._models[root.ref["id"]][0].data.value_input = "1, 2"
    assert box.text == "1, 2"


@pytest.mark.browser
@pytest.mark.lab_page
def test_the_first_lesson_is_live_in_jupyterlab(browser, tmp_path):
    notebook = course.read("01-first-tour")
    notebook.cells = [new_code_cell(NO_REHEARSAL), *notebook.cells, new_code_cell(THREADS)]
    with opened(browser, notebook, tmp_path) as tab:
        run_all(tab)
        tab.expect_text("computing:")
        Cell(tab, 'result.plot("marginals")').wait_for_plots(1)

        coin = Cell(tab, "ex.lab(")
        coin.wait_for_plots(4)
        before = coin.pixels()
        tab.until(lambda: coin.pixels()[0] != before[0])  # it walks by itself
        coin.move("Flips", "End")
        tab.until(lambda: tab.readout("exact") == f"{72 / 104:.3f}")
        tab.until(lambda: all(old != new for old, new in zip(before, coin.pixels(), strict=True)))

        own = Cell(tab, "ex.explore(")
        own.wait_for_plots(3)
        own.element.get_by_role("button", name="Extend").wait_for()
        before = own.pixels()
        own.move("rate.scale", "Home")
        tab.until(lambda: own.pixels()[0] != before[0])

        tab.button("Sweep this: rate.scale").click()
        tab.fill("Values", "1, 2")
        tab.fill("Repeats", "1")
        tab.in_dialog("Start").click()
        tab.expect_text("2 of 2 runs in")
        assert tab.download("CSV")[1].startswith(b"rate.scale,")
        tab.close_dialog()

        for _ in range(2):  # each new view walks step by step for many minutes, unless it is replaced
            coin.run()
            tab.until(lambda: coin.element.get_by_text("0.643").count() > 0)
            coin.move("Flips", "End")
            tab.until(lambda: tab.readout("exact") == f"{72 / 104:.3f}")
            coin.element.get_by_role("button", name="Restart").click()
            coin.element.get_by_role("button", name="Pause").wait_for()
        Cell(tab, "computing:").run()
        counted = tab.page.locator(".jp-OutputArea-output", has_text="computing:")
        expect(counted).to_have_text("computing: 1", timeout=PATIENCE)

        solution = tab.page.locator("details").get_by_text("The probability is 0.72")
        expect(solution).to_be_hidden()
        tab.page.locator("summary", has_text="Solution").first.click()
        expect(solution).to_be_visible()


@pytest.mark.browser
@pytest.mark.long
@pytest.mark.parametrize("group", GROUPS)
def test_labs_are_live_side_by_side_in_one_notebook(browser, tmp_path, group):
    sources = [f"{NO_REHEARSAL}; import explorer as ex", *(f"ex.{call}" for call in GROUPS[group])]
    notebook = new_notebook(cells=list(map(new_code_cell, sources)), metadata=course.read(course.LESSONS[0]).metadata)
    with opened(browser, notebook, tmp_path) as tab:
        Cell(tab, "import explorer").run()
        for call, knob in GROUPS[group].items():
            cell = Cell(tab, call)
            cell.run()
            cell.wait_for_plots(plots_on_show(call.split('"')[1]))
            lead = cell.pixels()[0]
            cell.move(knob)
            tab.until(lambda cell=cell, lead=lead: cell.pixels()[0] != lead)
