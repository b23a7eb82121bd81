import re
from dataclasses import replace
from html import escape

import pytest
from playwright.sync_api import expect

import explorer as ex
from explorer.core.registry import LABS
from explorer.ui.content import students
from explorer.ui.content.worksheet import LONGEST_TEXT, Worksheet
from explorer.ui.running.effort import Effort
from explorer.ui.running.links import as_texts
from tests.browsing import PATIENCE
from tests.ui.visits import next_result, watched

WORDS = 'It <b>narrows</b> & "moves"\n</p><script>alert(1)</script>'
LAB = replace(LABS["first-steps"], experiments=LABS["first-steps"].experiments[:2])


def sheet(name="Ada <L>", **changes):
    first = {"prediction": WORDS, "answer": "It did.", "ran": {"seed": "3", "student": "Ada"}} | changes
    return {"name": name, "entries": [first, {"prediction": "", "answer": "", "ran": None}]}


def test_a_seed_keeps_the_other_settings_reaches_the_experiments_and_can_be_given_up():
    session = watched(LABS["label-switching"])
    session.change({"components": 2})
    students.switch(session, students.drawn_for(session, "Ada"))
    own = ex.homework("label-switching", "Ada").problem.data["velocity"].tolist()
    result = next_result(session)
    assert result.problem.data["velocity"].tolist() == own and result.problem.components == 2
    assert session.stage.address == {"student": "Ada"}
    assert as_texts(session.lab, session.problem, session.method, 1) == {"components": "2", "seed": "1"}
    session.try_settings({"temperature": 2})
    assert session.job.problem.data["velocity"].tolist() == own
    students.switch(session, students.drawn_for(session, ""))
    assert session.job.problem.data.name == "galaxy" and session.stage.address == {}


def test_the_report_has_their_words_as_text_and_the_figures_of_their_own_run():
    file = Worksheet.from_browser(LAB, sheet()).report(LAB, "Ada", Effort(), lambda *_: None)
    html = file.content.decode()
    assert file.name == "first-steps-Ada-L.html"
    assert escape(WORDS) in html and "Ada &lt;L&gt;" in html and "<script" not in html
    result = ex.run(*ex.homework(LAB, "Ada").lab.setup(LAB.experiments[0].settings), seed=3)
    figures = [readout(result) for readout in LAB.readouts]
    assert all(f"<dt>{label}</dt><dd>{text}</dd>" in html for label, text in filter(None, figures))
    assert re.findall(r'(?:src|href)="([^,]*)', html) == ["data:image/svg+xml;base64"]
    assert html.count("This experiment was not run.") == 1


@pytest.mark.parametrize(
    ("sent", "complaint"),
    [
        (sheet(name=" "), "Type your name"),
        (sheet(answer="x" * (LONGEST_TEXT + 1)), "at most 5,000 characters"),
        (sheet(answer=3), "do not fit this lab"),
        (sheet(ran={"seed": "one", "student": ""}), "do not fit this lab"),
        ({"name": "Ada", "entries": []}, "do not fit this lab"),
        (None, "do not fit this lab"),
    ],
)
def test_a_sheet_that_is_amiss_is_refused(sent, complaint):
    with pytest.raises(ex.InputError, match=complaint):
        Worksheet.from_browser(LAB, sent)


@pytest.mark.browser
@pytest.mark.lab_page
def test_a_student_predicts_runs_answers_reloads_and_hands_in(tab, server):
    lab, page = tab.open_lab(server.url + "first-steps"), tab.page
    lab.button("Pause").click()
    lab.turn_to("Try this")
    lab.fill("Your name", "Ada Lovelace")
    lab.fill("Your seed", "20260417")
    page.get_by_role("button", name="Use", exact=True).click()
    page.wait_for_url(re.compile("student=20260417"))
    lab.fill("Your prediction", WORDS)
    lab.button("Run it").click()
    expect(page.get_by_role("textbox", name="Your prediction").first).not_to_be_editable(timeout=PATIENCE)
    lab.finish()
    exact = lab.readout("exact")
    problem, _ = ex.homework("first-steps", 20260417).lab.setup(LAB.experiments[0].settings)
    assert exact == f"{problem.shapes()[0] / sum(problem.shapes()):.3f}"
    lab.fill("Your answer", "It did.")

    lab.open_lab(page.url)
    lab.until(lambda: lab.readout("exact") == exact)
    lab.turn_to("Try this")
    expect(page.get_by_role("textbox", name="Your answer").first).to_have_value("It did.", timeout=PATIENCE)
    with page.expect_download() as waiting:
        lab.button("Download my report").click()
    report = waiting.value.path().read_text(encoding="utf-8")
    assert all(text in report for text in ("Ada Lovelace", "20260417", escape(WORDS), "It did.", f"<dd>{exact}</dd>"))

    lab.button("Share").click()
    lab.in_dialog("Scene as HTML").click()
    lab.in_dialog("Cancel").click()
    expect(lab.in_dialog("Scene as HTML")).to_be_enabled(timeout=PATIENCE)
    lab.choose("Slider", "No slider")
    name, content = lab.download("Scene as HTML")
    assert name == "coin-random-walk-scene.html" and LAB.question.encode() in content
