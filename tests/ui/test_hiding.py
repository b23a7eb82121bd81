"""While the exact answer is hidden, nothing on any lab's page gives it away."""

import re
from dataclasses import replace

import numpy as np
import pytest

import explorer as ex
from explorer.core.plotting import plot_class, plot_name
from explorer.core.registry import LABS
from explorer.plots.layers import EXACT
from explorer.ui.content import hiding
from explorer.ui.content.exports import RunFiles
from explorer.ui.content.readouts import readouts
from explorer.ui.pages.dashboard import Dashboard
from tests.support import wait_for
from tests.ui.visits import watched, workers

TELLING = re.compile(r"\b(exact(?! match)|truth|true)\b|★", re.IGNORECASE)
#: Dashes that are the same whatever the answer is: a target, a threshold or a slope.
GUIDES = {
    "alive-simulations": "cap",
    "best-temperature": "exact",
    "coverage": "exact",
    "coverage-by-size": "exact",
    "coverage-ladder": "claimed",
    "criteria-errors": "exact",
    "distance-by-size": "exact",
    "effect-coverage": "claimed",
    "kernel-widths": "slope",
    "periodogram": "bar",
    "ranks": "even",
    "weights-bias": "exact",
}


def words_in(frame):
    on_paper = frame.note, *(panel.title for panel in frame.panels)
    return [*on_paper, *(text for marks in frame.marks.values() for text in marks.get("text", ()))]


@pytest.mark.parametrize("name", list(LABS))
def test_every_dashed_layer_is_hidden_or_else_a_known_guide(name):
    for listed in LABS[name].plots:
        plot = plot_class(listed)
        answers = {key for key, layer in plot.layers.items() if layer is EXACT or key in ("exact", "truth")}
        assert answers - set(plot.exact_layers) == {GUIDES.get(plot_name(listed))} - {None}, listed
        assert set(plot.exact_layers) - {"exact", "truth"} | set(plot.exact_parts) <= set(plot.layers), listed


def assert_nothing_tells(lab, settings):
    result = ex.run(*lab.setup(settings), seed=1, seconds=0.05, threads=1, progress=False)
    summary = hiding.HiddenSummary(result)._printout()
    for table in [*summary.tables, *(table for _, table, _ in summary.asides)]:
        assert all((table[name] == hiding.HIDDEN).all() for name in table.columns if TELLING.search(str(name)))
    said = [*summary.heading[1:-1], *summary.closing, summary.verdict.text, *(end for *_, end in summary.asides)]
    figures = readouts(lab, result, hidden=True)
    assert all(text == hiding.HIDDEN for label, text in figures if TELLING.search(label))
    for listed in lab.drawable(result.problem, result.method):
        plot = plot_class(listed)()
        frame = hiding.hidden_frame(plot, result)
        assert not set(frame.marks) & set(plot.exact_layers), listed
        for key, marks in frame.marks.items():
            assert len({len(column) for column in plot.all_layers[key].source_data(marks).values()}) == 1, listed
        said += [] if frame.blank else words_in(frame)
    assert [text for text in said if TELLING.search(text)] == []


@pytest.mark.parametrize("name", list(LABS))
def test_no_lab_opens_with_the_answer_in_its_plots_readouts_summary_or_verdict(name):
    assert_nothing_tells(LABS[name], {})


@pytest.mark.long
@pytest.mark.parametrize("name", list(LABS))
def test_nor_does_any_other_problem_or_experiment(name):
    lab = LABS[name]
    for settings in [{"problem": each.key} for each in lab.other_problems] + [e.settings for e in lab.experiments]:
        assert_nothing_tells(lab, settings)


def test_the_race_is_no_longer_measured_from_the_exact_evidence():
    result = ex.run(*LABS["evidence"].setup({"repeats": 1}), seed=1, progress=False)
    plot, exact = plot_class("race"), result.exact.log_evidence
    shown, hidden = plot().frame(result), hiding.hidden_frame(plot(), result)
    assert (shown.y.low + shown.y.high) / 2 == pytest.approx(exact, abs=1e-9)
    assert (hidden.y.low + hidden.y.high) / 2 != pytest.approx(exact, abs=1e-9)
    assert len(words_in(hidden)) == len(words_in(shown)) - 1
    assert np.array_equal(hidden.marks["courses"]["ys"][0], shown.marks["courses"]["ys"][0])


def test_a_wrong_evidence_is_not_betrayed_but_other_doubts_remain():
    right = ex.run(ex.Gaussian(), "smc", seed=1, progress=False)
    wrong = replace(right, log_evidence=replace(right.log_evidence, value=right.log_evidence.value + 3))
    assert "misses the exact one" in wrong.verdict.text
    assert hiding.unvouched(wrong).verdict.text == hiding.unvouched(right).verdict.text == hiding.WITHHELD
    assert right.verdict.text not in repr(hiding.HiddenSummary(wrong)) and "misses" not in repr(
        hiding.HiddenSummary(wrong)
    )
    doubted = replace(right, doubts=["It stuck. Spreads are 1.4 times the exact ones. So beware."])
    assert hiding.unvouched(doubted).verdict == (False, "It stuck.")
    assert wrong.exact and not wrong.verdict.trusted


def test_a_page_hides_it_from_its_link_and_reveals_it_with_no_new_run():
    lab = ex.Lab(question="?", problem=ex.Gaussian(), methods=[ex.SMC()], plots=["marginals", "evidence"])
    page = Dashboard(session := watched(lab), {"hide-exact": "1", "run-pace": "Full speed"})
    page._connected()

    def on_show():
        wait_for(lambda: session.job.finished and not workers())
        page.board.summary.visible = True  # it is written only while it is on show
        page._draw()
        layers = [layer for frame in page._snapshot.picture.values() for layer in frame.filled(frame.marks)]
        return "exact" in layers, page.toolbar.readouts.object, page.board.summary.object, page.frames.link.query

    drawn, figures, summary, query = on_show()
    job, exact = session.job, session.job.audit.exact.log_evidence
    assert not drawn and "exact" not in figures and f"exact log evidence: {exact:.4f}" not in summary
    assert "hide-exact=1" in query and hiding.NOTICE in page.status.object and "good" not in page.status.object
    page.toolbar.exact.clicks += 1
    drawn, figures, summary, query = on_show()
    assert drawn and f"{exact:.3f}" in figures and f"exact log evidence: {exact:.4f}" in summary
    assert "hide-exact" not in query and session.job is job and "status good" in page.status.object

    page.board.feature("evidence", enlarged=True)
    page.toolbar.exact.clicks += 1
    assert page.board.cards["marginals"]._holder.styles["opacity"] == "0"  # its last picture has the answer
    page.board.feature("marginals", enlarged=False)
    assert not on_show()[0] and page.board.cards["marginals"]._holder.styles["opacity"] == "1"


def test_the_lesson_studies_and_downloads_keep_it_until_the_reveal():
    lab = ex.Lab(question="?", problem=ex.Gaussian(), methods=[ex.SMC()], plots=["marginals"], lesson="It is 3.")
    page = Dashboard(session := watched(lab), {"hide-exact": "1", "run-pace": "Full speed"})
    page._connected()
    wait_for(lambda: session.job.finished and not workers())
    for link in page.links[:2]:
        link.clicks += 1
        assert f"{link.label.lower()} would give the exact answer away" in page.status.object
    assert not (page.lesson.open or page.study.open)
    files = page._share_dialog._files()
    for make in files.summary_csv, files.summary_latex, files.report, files.run:
        with pytest.raises(ex.InputError, match="Reveal answer"):
            make()
    for plot in "marginals", "corner":  # each paints itself afresh from the result
        assert b"stroke-dasharray" in RunFiles(session).figure(plot, "svg", "3in").content
        assert b"stroke-dasharray" not in files.figure(plot, "svg", "3in").content
    page.toolbar.exact.clicks += 1
    page.links[0].clicks += 1
    assert page.lesson.open and b"exact" in page._share_dialog._files().report().content
    page.toolbar.exact.clicks += 1
    assert not page.lesson.open
